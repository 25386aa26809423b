"""Where two trees predict differently, decided over every possible row.

The two are laid over each other, and each pair of leaves that meet and differ is a region. A
subtree that predicts one thing throughout counts as one leaf, so that there are fewer regions.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from operator import attrgetter, itemgetter
from typing import Any, final

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray
from toolz import concat, unique

from funtree.core.branches import branch_conditions, path_finder
from funtree.core.conditions import Condition, Part, conjunction, one_per_feature
from funtree.core.filling import Demand, demands_of, unfilled
from funtree.core.model import TreeOrModel
from funtree.core.nodes import Tree, tree_table
from funtree.core.schema import Feature
from funtree.core.values import Value
from funtree.core.wording import format_row, format_value
from funtree.errors import TreeError
from funtree.infer.rules import premise
from funtree.infer.selectors import Scope, Where, meets
from funtree.stage import stage
from funtree.support.budget import DEFAULT_BUDGET, StepBudget
from funtree.support.lazy import Lazy
from funtree.verify.domain import Domain
from funtree.verify.excess import Excess, Worthwhile, first_excess
from funtree.verify.filled import as_seen, by_entry, meeting
from funtree.verify.overlay import Diagram, Terminal, may_differ, overlay, prediction_number
from funtree.verify.space import Box, Row, within
from funtree.verify.terms import TermReader, greatest, least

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
        start = premise(conjunction(self.conditions))
        return f"{start} {format_value(self.a)} becomes {format_value(self.b)}"


@stage
def counterexample(
    a: TreeOrModel,
    b: TreeOrModel,
    *,
    where: Where | None = None,
    tolerance: float = 0,
    scope: Scope = "all",
    budget: int = DEFAULT_BUDGET,
) -> Row | None:
    """A row of `where` for which the trees predict differently, or `None` if there is none.

    Amounts differ if they are more than `tolerance` apart. Two leaves that differ give the empty
    row, so test the result with `is None`. Between linear leaves, a few claims are too close to
    decide, and are refused.

    `scope` and `budget` are as for `violation`.
    """
    steps, domain = StepBudget(budget), Domain([a, b], where, scope)
    _check_tolerance(domain.trees, tolerance)
    if domain.has_equations:
        return _linear_counterexample(domain, tolerance, steps)
    ours, theirs = _diagrams(domain)
    apart = partial(may_differ, tolerance=tolerance)

    def search(boxes: list[Box]) -> tuple[Row] | None:
        found = concat(meeting(ours, theirs, box, domain.readers, apart, steps) for box in boxes)
        return next(((domain.space.row(box),) for *_, box in found), None)

    witness = domain.plainest(search, domain.boxes)
    return witness and witness[0]


@stage
def diff(
    a: TreeOrModel,
    b: TreeOrModel,
    *,
    where: Where | None = None,
    tolerance: float = 0,
    scope: Scope = "all",
    budget: int = DEFAULT_BUDGET,
) -> Lazy[Difference]:
    """Where two trees disagree: disjoint regions that hold exactly the rows predicted differently.

    The regions are found as they are read, and the options are those of `counterexample`. Under
    `scope="seen"`, a region limits only the columns that it names. It may thus hold rows outside
    the scope too, and on those the trees differ in the same way.

    Trees with linear leaves are refused if they differ, since no such regions describe where.
    """
    StepBudget(budget)  # a bad budget is refused now, and not when the result is read
    domain = Domain([a, b], where, scope, disjoint=True)
    _check_tolerance(domain.trees, tolerance)
    if domain.has_equations and (
        (row := _linear_counterexample(domain, tolerance, StepBudget(budget))) is not None
    ):
        raise TreeError(
            "diff needs constant leaves: linear leaves do not differ by one amount throughout a "
            f"region. These trees do differ, as counterexample shows, on {format_row(row)}"
        )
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


def _diagrams(domain: Domain) -> Iterator[Diagram]:
    outcome = prediction_number(*domain.trees)
    for side, tree in enumerate(domain.trees):
        yield domain.diagram(outcome, side, as_leaves=uniform_subtrees(tree))


def _linear_counterexample(domain: Domain, tolerance: float, budget: StepBudget) -> Row | None:
    """A row that gets more from the first tree, or else from the second."""
    if any(tree.stats.task != "regression" for tree in domain.trees):
        raise TreeError("a tree with linear leaves can be compared only with a regression tree")
    drawn = [domain.diagram(least, side, upper=greatest) for side in (0, 1)]
    terms = [TermReader(domain, *each) for each in enumerate(domain.readers)]

    def pairs(
        side: int, boxes: list[Box], worthwhile: Worthwhile
    ) -> Iterator[tuple[Terminal, Terminal, Box]]:
        for box in boxes:
            yield from meeting(
                drawn[side], drawn[1 - side], box, domain.readers, worthwhile, budget
            )

    searches = [
        Excess(terms[side], terms[1 - side], partial(pairs, side), budget, tolerance=tolerance)
        for side in (0, 1)
    ]
    found = first_excess(searches, domain.boxes)
    return found and found[0]


def _differences(domain: Domain, tolerance: float, budget: int) -> Iterator[Difference]:
    if domain.has_equations:  # `diff` has proved that there are none
        return
    tables, axes, steps = list(map(tree_table, domain.trees)), domain.space.axes, StepBudget(budget)
    paths = [path_finder(table, branch_conditions(table)) for table in tables]
    old, new = (table.stats.each(attrgetter("prediction")) for table in tables)
    meet = lru_cache(_CACHED_MEETS)(lambda one, other: one if one == other else one.meet(other))

    def narrow(rows: tuple[Box, Part], step: Condition) -> tuple[Box, Part] | None:
        steps.spend(1)
        (box, conditions), name = rows, step.feature
        atoms = box[name] & axes[name].atoms(step)
        return ({**box, name: atoms}, (*conditions, step)) if atoms else None

    def regions(part: Part, positions: tuple[int, int], seen: Box) -> Iterable[tuple[Box, Part]]:
        """The rows of a part that reach a node of each tree."""
        conditions, demands = list[Condition](), list[Demand[Condition]]()
        for side, position in enumerate(positions):
            own, left = demands_of(paths[side](position), domain.fillers[side])
            conditions += map(domain.restate[side], own.values())
            demands += left
        box = within(domain.parts[part], domain.space.box(conditions)) if demands else seen
        return () if box is None else unfilled((box, (*conditions, *part)), demands, narrow)

    ours, theirs = _diagrams(domain)
    apart = partial(may_differ, tolerance=tolerance)
    for part, box in domain.parts.items():
        pairs = overlay(ours, theirs, as_seen(box, by_entry(domain.readers)), apart, steps)
        # Past a fork, two nodes can meet again. Their regions are all found the first time.
        for x, y, seen in unique(pairs, key=itemgetter(0, 1)) if any(domain.fillers) else pairs:
            for rows, conditions in regions(part, (x.position, y.position), seen):
                named = {each.feature for each in conditions}
                limits = (each for each in domain.limits if each.feature in named)
                region = one_per_feature([*conditions, *limits], meet)
                row = domain.space.row(rows)
                yield Difference(region, old[x.position], new[y.position], row, domain.features)
