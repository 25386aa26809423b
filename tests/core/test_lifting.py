"""Model in, Model out, for every public function of a tree. A new one must be listed here."""

import inspect
import pickle
from collections.abc import Mapping, Sequence
from math import sqrt

import numpy as np
import pytest

import funtree as ft

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

random = np.random.default_rng(0)
X, NOISE = random.integers(0, 10, 80), random.integers(0, 3, 80)
Y = np.where((X > 4) ^ (random.random(80) < 0.15), "b", "a")
DATA = ft.dataset({"x": X, "twice": 2 * X, "noise": NOISE, "y": Y})
TREE = ft.cart(DATA, max_depth=3)
MODEL = ft.model(TREE, DATA, fill=True)
ROW = {"x": 7, "twice": 14, "noise": 1}
SMALL = ft.Condition("noise", at_most=1)

# Each with the arguments that follow the tree.
GIVE_TREES = {
    "best_by_size": {"max_leaves": 4},
    "collapse": {"address": (0,)},
    "graft": {"address": (0,), "subtree": TREE.right},
    "prune": {"alpha": 1},
    "prune_bottom_up": {"alpha": 1},
    "prune_critical_value": {"critical": 3.84},
    "prune_mdl": {},
    "prune_minimum_error": {},
    "prune_pessimistic": {"data": DATA},
    "prune_quinlan": {},
    "prune_reduced_error": {"data": DATA.take(slice(30))},
    "pruned_subtrees": {},
    "pruning_path": {},
    "refit": {"data": DATA.take(slice(30))},
    "regrow": {"data": DATA, "at": (0,)},
    "restrict": {"where": SMALL},
    "shrink": {},
    "simplify": {},
    "subtree_at": {"address": (1,)},
    "validate": {"data": DATA},
    "with_children": {"children": TREE.children[::-1]},
}
# These look at a tree, and find the same in its Model.
LOOK = {
    "blend": {"rows": DATA},
    "certificate": {},
    "count_pruned_subtrees": {},
    "depth": {},
    "evaluate": {"data": DATA},
    "fold": {"combine": lambda node, below: 1 + sum(below)},
    "importances": {},
    "is_pruning_of": {"big": MODEL},
    "leaf_count": {},
    "leaf_ids": {"rows": DATA},
    "leaves": {},
    "loss": {"alpha": 1},
    "predict": {"rows": DATA},
    "predict_one": {"row": ROW},
    "proba": {"rows": DATA},
    "score": {"data": DATA},
    "walk": {},
    "weakest_links": {},
}
# These use what a Model knows beyond its tree, so their own modules' tests try them on one.
READ_THE_SCHEMA = {
    *("bounds", "counterexample", "counterfactual", "dependence", "diff", "explain", "model"),
    *("monotonicity_violation", "needs", "predict_into", "predictor", "rules", "save", "segments"),
    *("sufficient_reason", "to_dot", "to_html", "to_json", "to_python", "to_sql", "to_svg"),
    *("to_text", "violation"),
}


def held(result):
    """The trees or Models in any result."""
    if isinstance(result, Mapping | Sequence):
        items = result.values() if isinstance(result, Mapping) else result
        return [each for item in items for each in held(item)]
    if isinstance(result, ft.Scored):
        return [result.step.tree]
    return [result.tree if isinstance(result, ft.Step) else result]


def test_every_public_function_of_a_tree_is_listed():
    def takes_a_tree(function):
        subject, *_ = inspect.signature(function).parameters.values()
        return "nodes.Leaf" in str(subject.annotation) and "Callable" not in str(subject.annotation)

    functions = {name: f for name in ft.__all__ if inspect.isfunction(f := getattr(ft, name))}
    found = {name for name, function in functions.items() if takes_a_tree(function)}
    assert found == {*GIVE_TREES, *LOOK, *READ_THE_SCHEMA}


@pytest.mark.parametrize("name", GIVE_TREES)
def test_a_model_in_gives_models_of_the_same_trees(name):
    function, options = getattr(ft, name), GIVE_TREES[name]
    trees = held(function(TREE, **options))
    assert all(isinstance(tree, ft.Tree) for tree in trees)
    plain = ft.model(TREE, DATA)
    assert held(function(plain, **options)) == [plain.with_tree(tree) for tree in trees]
    for model in held(function(MODEL, **options)):
        assert model.schema == MODEL.schema
        assert model.fillers == {name: MODEL.fillers[name] for name in ft.needs(model.tree)}


@pytest.mark.parametrize("name", LOOK)
def test_what_looks_at_a_tree_finds_the_same_in_its_model(name):
    function, options = getattr(ft, name), LOOK[name]
    of_tree, of_model = function(TREE, **options), function(MODEL, **options)
    if isinstance(of_tree, np.ndarray):
        of_tree, of_model = of_tree.tolist(), of_model.tolist()
    assert of_tree == of_model


@pytest.mark.parametrize("name", [name for name, o in (GIVE_TREES | LOOK).items() if "data" in o])
def test_data_may_be_given_by_position_or_to_a_waiting_stage(name):
    function, options = getattr(ft, name), (GIVE_TREES | LOOK)[name]
    others = {key: value for key, value in options.items() if key != "data"}
    waiting = pickle.loads(pickle.dumps(function(**options)))
    assert function(MODEL, options["data"], **others) == waiting(MODEL)


def test_rows_pass_through_the_fillers_first():
    blank = ft.dataset({"x": [None] * 79 + [X[-1]], "twice": 2 * X, "noise": NOISE, "y": Y})
    stump = ft.model(ft.cart(DATA, max_depth=1), DATA, fill=True)
    assert ft.refit(stump, blank).tree == stump.tree != ft.refit(stump.tree, blank)
    assert ft.prune_reduced_error(stump, blank) == stump
    assert ft.prune_pessimistic(stump, blank) == stump
    assert ft.select(ft.validate(stump, blank)) == stump
    assert ft.leaf_count(ft.select(ft.validate(stump.tree, blank))) == 1


@pytest.mark.parametrize("penalty", [None, sqrt, lambda leaves: leaves**2])
def test_a_models_path_is_a_value(penalty):
    path = ft.pruning_path(MODEL, penalty=penalty)
    assert pickle.loads(pickle.dumps(path)) == path != ft.pruning_path(TREE, penalty=penalty)
    assert path.records() == ft.pruning_path(TREE, penalty=penalty).records()
    assert ft.laws.optimal(path, penalty=penalty) is None


def test_anything_else_is_refused_by_name():
    with pytest.raises(ft.TreeError, match="not Dataset"):
        ft.prune(DATA, alpha=1)
