"""The table has a column for all that takes a model, and a row for all that makes one.

Both are found from the package, so something new fails here until it has its place in the table.
"""

import inspect
import json
import re
from importlib import import_module
from pathlib import Path

import pytest

import funtree as ft
from funtree.cli.grammar import parse
from funtree.export.tree_file import VERSION
from tests.export.engines import QUICK, SLOW
from tests.pairs import plain
from tests.pairs.kinds import KINDS

# A signature names a model, or something that is made of one and holds it or its figures.
MODEL = re.compile(r"\b(Leaf|Tree|Model|TreeOrModel|Step|Scored|Rule|Evaluation)\b")
ESTIMATORS = {"sklearn.TreeClassifier", "sklearn.TreePolicy", "sklearn.TreeRegressor"}
WITHOUT_A_MODEL = {
    *("c45", "cart", "id3", "leaf", "optimal_tree", "search", "unfold", "sklearn.from_sklearn"),
    *("textbook.c45", "textbook.cart", "textbook.id3", "strategies.datasets", "strategies.trees"),
    *("strategies.models", "strategies.objectives_for"),
    *("dataset", "example", "read", "scan", "pipe", "stage"),
    *("candidates", "gains", "keep_features", "partition", "stats_of"),
    *("costs.entropy", "costs.error", "costs.gini"),
    *("objectives.additive", "objectives.survival", "objectives.tweedie"),
    *("objectives.linear", "objectives.matrix", "objectives.priors", "objectives.quantile"),
    *("measures.conditional_entropy", "measures.entropy", "measures.gain", "measures.gain_ratio"),
    *("measures.gini", "measures.split_information", "measures.squared_error"),
    *("funtree demo", "funtree fit", "funtree gains", "funtree stability", "plot.stability"),
}


def public_functions():
    """By their names within funtree, such as `cart` and `laws.nested`."""
    lazy = [path.parent.name for path in Path(ft.__file__).parent.glob("*/__init__.py")]
    modules = {name for name in ft.__all__ if inspect.ismodule(getattr(ft, name))}
    modules |= {name for name in lazy if is_loaded_on_demand(name)}
    for prefix, module in [("", ft), *((f"{name}.", getattr(ft, name)) for name in modules)]:
        for name in module.__all__:
            if inspect.isfunction(function := getattr(module, name)):
                yield prefix + name, inspect.signature(function)


def is_loaded_on_demand(name):
    try:
        return bool(ft.__getattr__(name))
    except AttributeError:
        return False


def takes_a_model(signature):
    return any(MODEL.search(str(each.annotation)) for each in signature.parameters.values())


def option_choices(command, flag):
    (option,) = (each for each in commands()[command]._actions if flag in each.option_strings)
    return set(option.choices)


def commands():
    (action,) = (each for each in parse([]).parser._actions if each.metavar == "COMMAND")
    return action.choices


def columns():
    """Each test that has `@column`."""
    names = (path.stem for path in Path(__file__).parent.glob("test_*.py"))
    modules = (import_module(f"tests.pairs.{name}") for name in names)
    return [test for module in modules for test in vars(module).values() if is_column(test)]


def is_column(test):
    return inspect.isfunction(test) and hasattr(test, "columns")


def test_every_function_and_command_has_a_column_or_takes_no_model():
    functions = dict(public_functions())
    public = {*functions, *ESTIMATORS, *(f"funtree {name}" for name in commands())}
    public |= {f"funtree export --to {name}" for name in option_choices("export", "--to")}
    entered = [*{name for test in columns() for name in test.columns}, *WITHOUT_A_MODEL]
    assert sorted(entered) == sorted(public - {"funtree export"})
    assert not any(takes_a_model(functions[name]) for name in WITHOUT_A_MODEL & set(functions))
    assert {*QUICK, *SLOW} == option_choices("export", "--dialect")


def test_each_builder_and_objective_has_a_row():
    builders = {
        name
        for name, signature in public_functions()
        if re.search(r"\b(Leaf|Binary|Optimum)\b", str(signature.return_annotation))
        if not takes_a_model(signature) and not name.startswith("strategies.")
    }
    assert builders - {"from_json"} <= {kind.name.partition(",")[0] for kind in KINDS}
    objectives = set(ft.objectives.__all__) - {"Objective"}
    assert objectives <= {kind.objective for kind in KINDS}


def test_each_earlier_format_of_file_has_a_row():
    """The row of `funtree fit` is of today's format, and every command loads its subject."""
    saved = Path(__file__).parent.glob("saved/*.json")
    versions = {json.loads(path.read_text())["version"] for path in saved}
    assert versions == set(range(1, VERSION))
    assert {f"load, format {n}" for n in versions} <= {kind.name for kind in KINDS}


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_each_row_is_what_it_says(kind):
    assert set(kind.has.split()) <= kind.traits
    assert "one_leaf" in kind.has or len(plain.asked(kind.tree)) > 1


def test_each_listed_refusal_is_of_some_row():
    traits = set().union(*(kind.traits for kind in KINDS))
    assert all(set(test.refusals) <= traits for test in columns())
