"""Objectives for drawn tables, and verdicts for drawn trees.

A verdict is what sets a node's prediction or loss apart from what its sums alone would give, so
these are the cases in which code that reads only the sums goes wrong.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from fractions import Fraction
from functools import partial
from itertools import permutations
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from attrs import evolve
from hypothesis import reject
from hypothesis import strategies as st

from funtree import objectives
from funtree.core.nodes import Tree, tree_from, tree_table
from funtree.core.schema import Feature, Task, implied_schema
from funtree.core.stats import Stats
from funtree.core.values import Value
from funtree.core.verdicts import Objective, Verdict
from funtree.data.columns import Categories, Column, Numbers, from_cells
from funtree.data.dataset import Dataset, check_dataset
from funtree.errors import DataError
from funtree.grow.refit import stats_of
from funtree.grow.sums import node_stats
from funtree.grow.training import training
from funtree.objectives.hazards import survival_objective
from funtree.objectives.plain import Floats, OnNumbers, normalised
from funtree.routing.spans import Spans

Objectives: TypeAlias = st.SearchStrategy[Objective]
Judge: TypeAlias = Callable[[Tree], st.SearchStrategy[Tree]]

_PRICES = st.sampled_from([5, 1, 2, 10, 0.5, 0])
_AMOUNTS = st.sampled_from([1.0, 0.0, 2.0, 3.0, 10.0, 0.1, 2.5])
_WEIGHTS = st.sampled_from([1.0, 2.0, 3.0, 7.0, 0.5])
_ROWS = st.lists(st.tuples(_AMOUNTS, _WEIGHTS), min_size=1, max_size=3)


def _matrices(labels: Sequence[Value]) -> Objectives:
    prices = dict.fromkeys(permutations(labels, 2), _PRICES)
    return st.fixed_dictionaries(prices).map(objectives.matrix)


def _priors(labels: Sequence[Value]) -> Objectives:
    parts = st.tuples(*[st.sampled_from([1, 9, 2])] * len(labels)).map(normalised)
    return parts.map(lambda shares: objectives.priors(dict(zip(labels, shares, strict=True))))


def _quantiles(_: Sequence[Value]) -> Objectives:
    return st.sampled_from([0.9, 0.25]).map(objectives.quantile)


class Family(NamedTuple):
    """An objective that suits the labels a and b, and how to draw others of its name for any."""

    example: Objective
    others: Callable[[Sequence[Value]], Objectives] | None = None


def _terms(y: Any) -> tuple[Any, ...]:
    return (y,)


def _mean(n: Any, totals: Any) -> Any:
    return totals[0] / n


def _signed_squares(n: Any, totals: Any, prediction: Any) -> Any:
    """Squared error less the squared targets, so that losses are negative, as a user's may be."""
    return prediction * (n * prediction - 2 * totals[0])


OBJECTIVES: Mapping[str, Family] = {
    "matrix": Family(objectives.matrix({("a", "b"): 5}), _matrices),
    "balanced": Family(objectives.balanced),
    "priors": Family(objectives.priors({"a": 0.1}), _priors),
    "log_loss": Family(objectives.log_loss),
    "brier": Family(objectives.brier),
    "absolute": Family(objectives.absolute),
    "quantile": Family(objectives.quantile(0.9), _quantiles),
    "poisson": Family(objectives.poisson),
    "tweedie": Family(objectives.tweedie(1.5)),
    "gamma": Family(objectives.gamma),
    "survival": Family(objectives.survival(event="event")),
    "linear": Family(objectives.linear()),
    "additive": Family(
        objectives.additive(name="signed squares", terms=_terms, best=_mean, loss=_signed_squares)
    ),
}


def objective_names(wanted: bool | Collection[str]) -> list[str]:
    """The objectives that an option asks for: all for `True`, or else those that it names."""
    known = list(OBJECTIVES)
    if isinstance(wanted, bool):
        return known * wanted
    if isinstance(wanted, str) or not set(wanted) <= set(known):
        raise ValueError(f"objectives must be True, False or some of {known}, not {wanted!r}")
    return list(wanted)


def objectives_for(data: Dataset, *, among: Collection[str] | None = None) -> Objectives:
    """The objectives that suit a table, with prices and priors for its labels.

    `among` keeps to some of `funtree.objectives`, by name.
    """
    check_dataset(data)
    names = of_task(data.task, objective_names(True if among is None else among))
    if isinstance(data.target, Categories):
        return _named(names, data.target.levels)
    return _named([name for name in names if _suits(data, OBJECTIVES[name].example)])


def _suits(data: Dataset, objective: Objective) -> bool:
    try:
        data.with_objective(objective)
    except DataError:
        return False
    return True


def adapted(data: Dataset, objective: Objective | None) -> Dataset:
    """The table with what few drawn ones have: targets above 0 or events, if those are needed."""
    timed = survival_objective(objective)
    if not timed and not (isinstance(objective, OnNumbers) and objective.power >= 2):
        return data
    y = np.array(data.target.cells(), float)
    data = evolve(data, target=Numbers(data.target.name, np.abs(y).clip(0.01, 1e9)))
    if not timed:
        return data
    weights = np.ones(len(data)) if data.weights is None else data.weights.values
    ends = (y >= 0) & (y != 2)  # by the row's own draw, so that a table shrinks row by row
    ends[weights.argmax()] |= not (ends * weights).any()
    event, other = (1, 0) if timed.value is None else (timed.value, timed.censored)
    cells = [event if has_ended or other is None else other for has_ended in ends]
    return evolve(data, auxiliary=(from_cells(timed.event, cells),))


def of_task(task: Task, names: Collection[str]) -> list[str]:
    """Those of some objectives that are for a task."""
    return [name for name in names if OBJECTIVES[name].example.task == task]


def _named(names: Sequence[str], labels: Sequence[Value] = ()) -> Objectives:
    families = (OBJECTIVES[name] for name in names)
    return st.one_of([others(labels) if others else st.just(one) for one, others in families])


def tables_under(data: Dataset, names: Sequence[str]) -> st.SearchStrategy[Dataset]:
    """The table under one of the named objectives, or as it is if none of them suits it."""
    tables = {name: adapted(data, OBJECTIVES[name].example) for name in of_task(data.task, names)}
    found = st.one_of(
        [objectives_for(own, among=[name]).map(own.with_objective) for name, own in tables.items()]
    )
    return st.just(data) if found.is_empty else found


@st.composite
def tables_for(
    draw: st.DrawFn, tables: st.SearchStrategy[Dataset], objective: Objective
) -> Dataset:
    """Those of some tables that suit an objective, with 0 or 1 in each column that it reads."""
    data = draw(tables)
    cells = st.lists(st.sampled_from([0.0, 1.0]), min_size=len(data), max_size=len(data))
    columns = tuple(Numbers(name, np.array(draw(cells))) for name in objective.columns)
    kept = tuple(each for each in data.features if each.name not in objective.columns)
    target = evolve(data.target, name="_".join(["y", *objective.columns]))
    try:
        data = evolve(data, features=kept, target=target, auxiliary=columns)
        stats_of(data := data.with_objective(objective))
    except DataError:
        reject()
    return data


def judges(task: Task, names: Sequence[str], *, verdicts: bool) -> st.SearchStrategy[Judge]:
    """Ways to judge a tree: not at all, by `verdicts` of its own, or by one of these objectives.

    Draw the way before the tree, since a draw that comes after it hinders its shrinking.
    """
    ways: list[Judge] = [st.just, *[_stated] * verdicts]
    if own := of_task(task, names):
        way = partial(_on_classes if task == "classification" else _on_numbers, names=own)
        ways += [way, way]  # so that each of the several objectives is met often
    return st.sampled_from(ways)


@st.composite
def _on_classes(draw: st.DrawFn, tree: Any, names: Sequence[str]) -> Tree:
    table = tree_table(tree)
    objective = draw(_named(names, tree.stats.labels)).settled(tree.stats, len(table.leaves))
    return tree_from(table.with_stats(objective.judged(list(table.stats), None)))


@st.composite
def _on_numbers(draw: st.DrawFn, tree: Tree, names: Sequence[str]) -> Tree:
    """These losses do not follow from sums, so each leaf is given rows."""
    table = tree_table(tree)
    leaves, y, w = np.array([(leaf, *row) for leaf in table.leaves for row in draw(_ROWS)]).T
    y[0] += not y.any()  # a rate needs some event
    cells = (_following(y, each) for each in implied_schema(tree).features)  # for any equations
    data = Dataset(tuple(filter(None, cells)), Numbers("y", y), Numbers("w", w))
    objective = draw(_named(names))
    rows = training(adapted(data, objective).with_objective(objective))
    runs = np.stack([np.arange(len(table)), table.ends])
    spans = Spans.of(leaves.astype(np.intp)[rows.source], runs)
    return tree_from(table.with_stats(node_stats(rows, spans)))


def _following(y: Floats, feature: Feature) -> Column | None:
    """Cells of a category or number that go with the targets, more or less."""
    cells = y + np.arange(len(y)) % 2
    if feature.levels:
        return Categories(
            feature.name, cells.astype(np.int32) % len(feature.levels), feature.levels
        )
    return Numbers(feature.name, cells) if feature.kind == "number" else None


@st.composite
def _stated(draw: st.DrawFn, tree: Tree) -> Tree:
    """Some nodes predict what their sums would not, as in a policy or a shrunk tree."""

    def verdict(stats: Stats) -> Verdict:
        if stats.task == "regression":
            return Verdict(draw(_AMOUNTS))
        label = draw(st.sampled_from(stats.labels))
        shares = normalised([Fraction(1 + (each == label)) for each in stats.labels])
        return Verdict(label, shares if draw(st.booleans()) else None)

    table = tree_table(tree)
    stats = [s.with_verdict(verdict(s)) if draw(st.booleans()) else s for s in table.stats]
    return tree_from(table.with_stats(stats))
