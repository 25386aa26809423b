"""Where two trees predict differently, decided over every possible row.

The two are laid over each other, and each pair of leaves that meet and differ is a region. A
subtree that predicts one thing throughout counts as one leaf, so that there are fewer regions.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any, final

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from funtree.core.branches import path_finder
from funtree.core.conditions import Condition, Part, one_per_feature
from funtree.core.model import TreeOrModel
from funtree.core.nodes import Tree, tree_table
from funtree.core.schema import Feature
from funtree.core.values import Value
from funtree.core.wording import format_value
from funtree.infer.rules import Where, meets, premise
from funtree.stage import stage
from funtree.support.budget import DEFAULT_BUDGET, StepBudget
from funtree.support.lazy import Lazy
from funtree.verify.domain import Domain
from funtree.verify.overlay import Terminal, may_differ, overlay, prediction_number
from funtree.verify.space import Box, Row

_CACHED_MEETS = 4096  # pairs of conditions; neighbouring regions merge mostly the same ones


@final
@frozen
class Difference:
    """A region in which one tree predicts `a` and the other `b`. `row` is one of its rows."""

    conditions: tuple[Condition, ...]
    a: Value
    b: Value
    row: Row = field(eq=False)
    needs: Mapping[str, Feature] = field(factory=dict, eq=False, repr=False)

    def covers(self, row: Any) -> bool:
        """Whether a row lies in the region."""
        return meets(self, row)

    def __str__(self) -> str:
        return f"{premise(self.conditions)} {format_value(self.a)} becomes {format_value(self.b)}"


@stage
def counterexample(
    a: TreeOrModel,
    b: TreeOrModel,
    *,
    where: Where | None = None,
    tolerance: float = 0,
    budget: int = DEFAULT_BUDGET,
) -> Row | None:
    """A row of `where` for which the trees predict differently, or `None` if there is none.

    Amounts differ if they are more than `tolerance` apart. Two leaves that differ give the empty
    row, so test the result with `is None`.
    """
    steps, domain = StepBudget(budget), Domain([a, b], where)
    _check_tolerance(domain.trees, tolerance)
    found = _disagreements(domain, tolerance, steps)
    return next((domain.space.row(box) for *_, box in found), None)


@stage
def diff(
    a: TreeOrModel,
    b: TreeOrModel,
    *,
    where: Where | None = None,
    tolerance: float = 0,
    budget: int = DEFAULT_BUDGET,
) -> Lazy[Difference]:
    """Disjoint regions that hold exactly the rows that `counterexample` could give, lazily."""
    StepBudget(budget)  # a bad budget is refused now, and not when the result is read
    domain = Domain([a, b], where, disjoint=True)
    _check_tolerance(domain.trees, tolerance)
    return Lazy(_differences, domain, tolerance, budget)


def uniform_subtrees(tree: Tree) -> NDArray[np.bool_]:
    """For each node, by position, whether it and all below it predict the same."""
    table = tree_table(tree)
    predictions = table.stats.each(prediction_number(tree), np.float64)
    changes = np.append(0, np.cumsum(predictions[1:] != predictions[:-1]))
    return np.asarray(changes[table.ends - 1] == changes)


def _check_tolerance(trees: Sequence[Tree], tolerance: float) -> None:
    if not tolerance >= 0:
        raise ValueError(f"tolerance must be 0 or more, not {tolerance!r}")
    if tolerance and any(tree.stats.task == "classification" for tree in trees):
        raise ValueError("a tolerance is for regression trees: labels are the same or they are not")


def _disagreements(
    domain: Domain, tolerance: float, budget: StepBudget
) -> Iterator[tuple[Part, Terminal, Terminal, Box]]:
    """In each part of the region, the uniform subtrees of the two trees that meet and differ."""
    outcome, apart = prediction_number(*domain.trees), partial(may_differ, tolerance=tolerance)
    ours, theirs = (
        domain.diagram(outcome, side, as_leaves=uniform_subtrees(tree))
        for side, tree in enumerate(domain.trees)
    )
    for part, box in domain.parts.items():
        yield from ((part, *found) for found in overlay(ours, theirs, box, apart, budget))


def _differences(domain: Domain, tolerance: float, budget: int) -> Iterator[Difference]:
    tables = list(map(tree_table, domain.trees))
    our_path, their_path = map(path_finder, tables, domain.branches)
    old, new = (table.stats.each(attrgetter("prediction")) for table in tables)
    meet = lru_cache(_CACHED_MEETS)(lambda one, other: one if one == other else one.meet(other))
    for part, x, y, box in _disagreements(domain, tolerance, StepBudget(budget)):
        these, those = our_path(x.position), their_path(y.position)
        conditions = one_per_feature([*these.values(), *those.values(), *part], meet)
        row = domain.space.row(box)
        yield Difference(conditions, old[x.position], new[y.position], row, domain.features)
