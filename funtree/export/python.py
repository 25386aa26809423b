"""A tree as a Python module that needs only the standard library.

Each clause of the tree's decision list is an `if` of its own, so the code nests very little.
Users' text enters the code only through `repr`.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timezone
from functools import partial
from inspect import getsource, isfunction
from math import isinf

from funtree.core import clock
from funtree.core.equations import Slope, Term
from funtree.core.model import TreeOrModel, fillers_of, needs
from funtree.core.nodes import Tree
from funtree.core.questions import AtMost, IsKnown
from funtree.core.schema import Feature
from funtree.core.stats import Stats
from funtree.core.values import Value, canonical, kind
from funtree.core.wording import format_value
from funtree.data.rows import is_coded, takes_booleans
from funtree.errors import TreeError
from funtree.export import python_runtime
from funtree.export.covers import Covers, covers_for
from funtree.export.decision_list import Clause, DecisionList, Output, decision_list, label_for
from funtree.stage import stage

_LIBRARIES = ("datetime", "re", "unicodedata")
_MODULE = '''\
"""A decision tree, exported by funtree. Call predict(row)."""

{imports}from typing import Any

MISSING = float("nan")


def predict(row):
    """The {what} for a dict of cells by feature. A missing cell is None or NaN."""

    def cell(name):
        return {cell}

{body}


{fillers}{helpers}

FEATURES = {{
{features}}}
{table}'''
_FILLER = """\
def _fill_{number}(row):
    def cell(name):
        return _read(row, name, FEATURES[name])

    if {known}:
        return cell({name!r})
{body}


"""
_READ = "_read(row, name, FEATURES[name])"
_GIVES = {
    "prediction": "prediction",
    "leaf": "leaf's number",
    "proba": "probability",
    "low": "low end of the interval",
    "high": "high end of the interval",
    "interval": "ends of the interval",
    "set": "set of labels",
}


@stage
def to_python(tree: TreeOrModel, /, *, output: Output = "prediction", label: Value = None) -> str:
    """The source of a module whose `predict(row)` answers as `predict_one` does for a dict.

    With `output="leaf"` it gives what `leaf_ids` does. With `"proba"` it gives the probability of
    `label`, or without one a dict of every label's.

    From a Model that `conformal` has calibrated, `"low"` and `"high"` give the ends of the
    interval, and `"interval"` both. `"set"` gives a frozenset, or with a `label`, whether that is
    in it.
    """
    used, covers, fillers = needs(tree), covers_for(tree, output), fillers_of(tree)
    root = covers.tree
    label = label_for(root, output, label, every=True)
    result = partial(_result, used, covers, output, label)
    readers = {name: _reader(feature) for name, feature in used.items()}
    body = "\n".join(_statements(decision_list(root), used, result))
    filling = "".join(_filler(i, name, fillers[name], used) for i, name in enumerate(fillers))
    table = "".join(f"    {name!r}: _fill_{i},\n" for i, name in enumerate(fillers))
    called = {name for each in readers.values() for name in compile(each, "", "eval").co_names}
    called |= {name for name in ("_known", "_equation", "_slope") if f"{name}(" in body + filling}
    helpers = _helpers({"_read", *called})
    modules = [name for name in _LIBRARIES if re.search(rf"\b{name}\.", helpers + body + filling)]
    return _MODULE.format(
        imports="".join(f"import {name}\n" for name in modules),
        what="answer to whether the set holds the label"
        if output == "set" and label is not None
        else _GIVES[output],
        cell=f"FILLERS[name](row) if name in FILLERS else {_READ}" if fillers else _READ,
        body=body,
        fillers=filling,
        table=table and f"FILLERS = {{\n{table}}}\n",
        helpers=helpers,
        features="".join(f"    {name!r}: {reader},\n" for name, reader in readers.items()),
    )


def _reader(feature: Feature) -> str:
    """The source of the function that reads a feature's cells."""
    if feature.kind == "text":
        return f"_levels([{', '.join(map(_literal, feature.levels))}])"
    reader = "_" + (feature.kind or "anything").replace(" ", "_")
    reader = "_grouped_number" if feature.decimal_mark == "," else reader
    reader = f"_or_boolean({reader})" if takes_booleans(feature) else reader
    return f"_codes({reader})" if is_coded(feature) else reader


def _filler(number: int, name: str, filler: Tree, used: Mapping[str, Feature]) -> str:
    """The source of the function that gives a feature's cell, or else its filler's prediction."""
    lines = _statements(
        decision_list(filler), used, lambda end: _comparand(end.otherwise.prediction)
    )
    return _FILLER.format(number=number, name=name, known=_known(used[name]), body="\n".join(lines))


def _statements(
    decisions: DecisionList,
    used: Mapping[str, Feature],
    result: Callable[[DecisionList], str],
    margin: str = "    ",
) -> Iterator[str]:
    for clause in decisions.clauses:
        yield f"{margin}if {_condition(clause, used[clause.test.feature])}:"
        yield from _statements(clause.then, used, result, margin + "    ")
    yield f"{margin}return " + result(decisions).replace("\n", "\n" + margin)


def _result(
    used: Mapping[str, Feature], covers: Covers, output: Output, label: Value, end: DecisionList
) -> str:
    stats = end.otherwise
    if output == "set":
        labels = covers.sets[end.leaf]
        listed = ", ".join(map(_literal, labels))
        return f"frozenset([{listed}])" if label is None else repr(label in labels)
    if covers.margins:
        sides = ("low", "high") if output == "interval" else (output,)
        return ", ".join(covers.end(end, side, _predicted(stats, used), _literal) for side in sides)
    if output != "proba":
        return str(end.leaf) if output == "leaf" else _predicted(stats, used)
    shares = dict(zip(stats.labels, map(float, stats.shares), strict=True))
    if label is not None:
        return repr(shares[label])
    return "{" + ", ".join(f"{_literal(each)}: {share!r}" for each, share in shares.items()) + "}"


def _predicted(stats: Stats, used: Mapping[str, Feature]) -> str:
    """What a leaf predicts, as an expression that needs no brackets."""
    if (equation := stats.equation) is None:
        return _literal(stats.prediction)
    terms = "".join(f"\n    {_term(term, used[term.feature])}," for term in equation.terms)
    limits = f"low={equation.low!r}, high={equation.high!r}"
    return f"_equation(\n    {equation.intercept!r},{terms}\n    {limits},\n)"


def _term(term: Term, feature: Feature) -> str:
    cell = f"cell({term.feature!r})"
    if isinstance(term, Slope):
        limits = f"low={term.low!r}, high={term.high!r}"
        return f"_slope({term.coefficient!r}, {cell}, {limits}, missing={term.missing!r})"
    amounts = ", ".join(f"{_comparand(level)}: {amount!r}" for level, amount in term.amounts)
    rest = f" if {_known(feature)} else {term.missing!r}" * (term.missing != term.other)
    return f"{{{amounts}}}.get({cell}, {term.other!r}{rest})"


def _known(feature: Feature) -> str:
    cell = f"cell({feature.name!r})"
    if blank := feature.blanks:
        return f"(_known({cell}) or {_among(cell, blank, negated=False)})"
    return f"_known({cell})"


def _condition(clause: Clause, feature: Feature) -> str:
    cell = f"cell({clause.test.feature!r})"
    match clause.test:
        case AtMost(threshold=threshold):
            operator = ("<=", ">")[clause.branch ^ clause.negated]
            compared = f"{cell} {operator} {_comparand(threshold)}"
            return f"{compared} or {cell} is MISSING" if clause.negated else compared
        case IsKnown():
            return "not " * clause.negated + _known(feature)
    return _among(cell, clause.categories, negated=clause.negated)


def _among(cell: str, values: Sequence[Value], *, negated: bool) -> str:
    listed = ", ".join(map(_comparand, values))
    if len(values) == 1:
        return f"{cell} {'!=' if negated else '=='} {listed}"
    return f"{cell} {'not in' if negated else 'in'} {{{listed}}}"


def _comparand(value: Value) -> str:
    """A value in the form that the module's readers give to cells."""
    value = canonical(value)
    if kind(value) in ("text", "boolean", "number"):
        return _literal(value)
    if not hasattr(value, "dtype"):
        return f"_ticks({_literal(value)})"
    count = clock.nanoseconds(value)
    nanoseconds = count % clock.MICROSECOND
    if nanoseconds % 1:
        raise TreeError(
            f"the exported module cannot tell {format_value(value)} from its nanosecond"
        )
    coarse = clock.like(value, count - nanoseconds)
    return f"_ticks({_literal(coarse)}) + {nanoseconds}"


def _literal(value: Value) -> str:
    if hasattr(value, "dtype"):
        raise TreeError(f"Python cannot hold the label {format_value(value)} without numpy")
    if isinstance(value, float) and isinf(value):
        return f"float('{value}')"
    if getattr(value, "tzinfo", None) is not None:
        value = value.replace(tzinfo=timezone(value.utcoffset()))
    return str.__repr__(value) if isinstance(value, str) else repr(value)


def _helpers(needed: set[str]) -> str:
    """The source of these helpers and of those that they call."""
    functions = {name: f for name, f in vars(python_runtime).items() if isfunction(f)}
    for name, function in functions.items():  # callers come before the helpers that they call
        if name in needed:
            needed = needed | set(function.__code__.co_names)
    return "\n\n".join(getsource(f) for name, f in functions.items() if name in needed)
