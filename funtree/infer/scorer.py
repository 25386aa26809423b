"""The one held-out scorer: the mean loss of each of a sequence of trees, and its standard error.

The trees are the *steps* of a pruning path, or any others. Rows are routed once for a whole path. A
node is a leaf for one run of steps, so the losses of its rows enter a running total at the first of
those steps and leave it after the last.

Each loss is a float, but their sums are exact. So they do not depend on the order of the rows or on
the blocks of a Scan, and two steps differ by just the losses that entered or left between them,
which no outlier elsewhere can drown. Where that difference is within the rounding of those losses,
they are replaced by the exact ones. Steps that truly tie thus get equal errors, and no others do.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import partial, reduce
from math import isqrt
from operator import add
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import tree_table
from funtree.core.stats_column import Positions
from funtree.data.dataset import Stored
from funtree.data.decimals import Integers
from funtree.errors import DataError
from funtree.infer.exact_sums import BEYOND_FLOATS
from funtree.infer.holdout import HeldRows, Holdout, added
from funtree.infer.losses import ROUNDING, Visits, visits
from funtree.objectives.plain import Floats
from funtree.support.digits import Digits
from funtree.support.ratios import Ratios

# For each step, whether the losses that enter or leave on the way to it are to be made exact.
Changes: TypeAlias = NDArray[np.bool_]
# Given those, and a unit 2**k by its k: each step's exact losses less its floats.
Corrections: TypeAlias = Callable[[Changes, int], Integers]

# The common denominator of all nodes' exact losses would be as long as the tree. So they are added
# with this many binary places more than the floats have, which is beyond the range of any float.
_PLACES = 1200
_GUARD = 64  # further places, which hold what cutting off has added up to and are rounded away


class StepLeaves(NamedTuple):
    """The node at `positions[i]` of a tree is a leaf from step `first[i]` until step `end[i]`."""

    subject: TreeOrModel
    positions: Positions
    first: Positions
    end: Positions
    steps: int


def along_path(subject: TreeOrModel, collapse_steps: Positions) -> list[StepLeaves]:
    """The steps of a pruning path. A node is a leaf from its own collapse until its parent's."""
    steps = int(collapse_steps[0]) + 1
    end = np.append(collapse_steps, steps)[tree_table(tree_of(subject)).parents]
    positions = np.flatnonzero(collapse_steps < end)
    return [StepLeaves(subject, positions, collapse_steps[positions], end[positions], steps)]


def one_step_each(subjects: Sequence[TreeOrModel]) -> list[StepLeaves]:
    """Trees as steps. They need have nothing in common."""

    def as_step(step: int, subject: TreeOrModel) -> StepLeaves:
        leaves = tree_table(tree_of(subject)).leaves
        first = np.full(len(leaves), step)
        return StepLeaves(subject, leaves, first, first + 1, len(subjects))

    return [as_step(*each) for each in enumerate(subjects)]


class LossSums(NamedTuple):
    """Sums over rows of weight w, and for each step, of their loss e. Those of blocks add up."""

    weight: int  # Σ w
    weight_squares: int  # Σ w²
    rounded: int  # 0 if every loss is known to be exact
    turnover: Digits  # all the we that has entered the total so far, and all that has left
    losses: Digits  # Σ we
    cross: Digits  # Σ w²e
    squares: Digits  # Σ w²e²

    def __add__(self, other: Any) -> "LossSums":
        return LossSums(*added(self, other))


class Measured(NamedTuple):
    """The sums of some steps, and a way to get what rounding has taken from their losses."""

    sums: LossSums
    corrections: Corrections

    def at(self, steps: Positions) -> "Measured":
        """Some of the steps, in order. They may repeat."""
        picked = (each[steps] for each in self.sums[3:])
        corrections = partial(_corrections_at, self.corrections, steps, len(self.sums.losses))
        return Measured(LossSums(*self.sums[:3], *picked), corrections)


class _Visited(NamedTuple):
    """The visits to those `StepLeaves` that have any."""

    visits: Visits
    first: Positions
    end: Positions
    steps: int

    def step_sums(self) -> list[Any]:
        """The fields of `LossSums` that depend on the tree."""
        by_node, rounded = self.visits.sums(for_se=True)
        turnover = by_node[0].map(partial(self.running, leaving=np.add))
        losses, squares, *cross = (each.map(self.running) for each in by_node)
        return [int(rounded), turnover, losses, cross[0] if cross else losses, squares]

    def running(self, amounts: Integers, leaving: np.ufunc = np.subtract) -> Integers:
        """For each step, the total amount of its leaves; or with `np.add`, the turnover so far."""
        change = np.zeros(self.steps + 1, amounts.dtype)
        np.add.at(change, self.first, amounts)
        leaving.at(change, self.end, amounts)
        return np.cumsum(change[:-1])


def measured(trees: Sequence[StepLeaves], held: Holdout) -> Measured:
    """One pass over the rows. In memory the visits are kept; a Scan is read again if need be."""
    if not isinstance(held.data, Stored):
        visited = _visit(trees, rows := held.in_memory())
        return Measured(_sums(rows, visited), partial(_corrections, visited))
    subjects = [each.subject for each in trees]

    def corrections(changes: Changes, unit: int) -> Integers:
        of_block = partial(_block_corrections, trees, changes, unit)
        return np.array(held.sums(subjects, of_block), object)

    return Measured(LossSums(*held.sums(subjects, partial(_block_sums, trees))), corrections)


def tree_sums(subject: TreeOrModel, rows: HeldRows, reached: Positions) -> LossSums:
    """The sums of a single tree, on rows that it has already routed."""
    (leaves,) = one_step_each([subject])
    return _sums(rows, [_visited(leaves, rows, reached)])


def total_loss(subject: TreeOrModel, rows: HeldRows, reached: Positions) -> Fraction:
    """Just the Σ we of those sums, where no standard error is wanted."""
    (losses,), _ = visits(subject, tree_table(tree_of(subject)).leaves, rows, reached).sums()
    return losses.total()


def pooled(parts: Iterable[Measured]) -> Measured:
    """The same steps over the rows of all the parts, each of which is let go once it is added."""
    sums, corrections = None, []
    for part in parts:
        sums = part.sums if sums is None else sums + part.sums
        corrections.append(part.corrections)
    assert sums is not None
    return Measured(sums, lambda *asked: reduce(add, (each(*asked) for each in corrections)))


def mean_losses(found: Measured) -> Floats:
    """Each step's Σ we / Σ w. They are ordered as the true means are, and tie only if those do."""
    sums, unit = found.sums, found.sums.losses.finest
    means = Ratios.over(sums.losses.in_units(unit), sums.weight << -unit).nearest()
    near = _near_another(means, np.abs(sums.turnover.over(sums.weight)).max())
    losses, turnover = (each[near].integers(unit) for each in (sums.losses, sums.turnover))
    if sums.rounded and _in_doubt(losses, turnover, np.zeros(len(near), bool)).any():
        return _means(*_settled(found), sums.weight)
    means[near] = _means(losses, unit, sums.weight)
    return means


def estimate(sums: LossSums) -> tuple[float, float]:
    """The mean loss of a single tree, and its standard error."""
    unit = sums.losses.finest
    means = _means(sums.losses.integers(unit), unit, sums.weight)
    return means.item(), standard_errors(sums, means).item()


def standard_errors(sums: LossSums, means: Floats) -> Floats:
    """For each step's mean loss m, its standard error √(Σ w²(e - m)²) / Σ w."""
    unit = min(sums.losses.finest, sums.cross.finest, sums.squares.finest // 2)
    columns = sums.losses.in_units(unit), sums.cross.in_units(unit), sums.squares.in_units(2 * unit)
    weight, weight_squares = sums.weight, sums.weight_squares

    def relative_variance(losses: Any, cross: Any, squares: Any, is_zero: Any) -> tuple[Any, Any]:
        """Σ w²(e - m)² over (Σ we)². It is at most 2, unless losses of both signs cancel."""
        spread = squares * weight**2 + losses * (losses * weight_squares - cross * (2 * weight))
        return spread, losses * losses * weight**2 + is_zero

    variances = Ratios(relative_variance, (*columns, (means == 0).astype(np.int64)))
    relative = variances.nearest().clip(min=0)
    cancels = np.flatnonzero((relative > 2) | (means == 0))
    relative[cancels] = 0
    found = np.where(relative > ROUNDING**2, np.sqrt(relative) * np.abs(means), 0.0)
    for step, spread in zip(cancels, variances.take(cancels).exact()[0], strict=True):
        found[step] = isqrt(max(spread, 0) << 128) / (weight**2 << 64 - unit)
    return found


def _block_sums(trees: Sequence[StepLeaves], rows: HeldRows) -> LossSums:
    return _sums(rows, _visit(trees, rows))


def _block_corrections(
    trees: Sequence[StepLeaves], changes: Changes, unit: int, rows: HeldRows
) -> Any:
    return _corrections(_visit(trees, rows), changes, unit)


def _visit(trees: Sequence[StepLeaves], rows: HeldRows) -> list[_Visited]:
    return [_visited(each, rows, rows.reach(each.subject)) for each in trees]


def _visited(leaves: StepLeaves, rows: HeldRows, reached: Positions) -> _Visited:
    found = visits(leaves.subject, leaves.positions, rows, reached)
    return _Visited(found, leaves.first[found.nodes], leaves.end[found.nodes], leaves.steps)


def _sums(rows: HeldRows, visited: Sequence[_Visited]) -> LossSums:
    weight = rows.total()
    squares = weight if rows.float_weights is None else rows.total(rows.float_weights)
    by_step = reduce(added, (each.step_sums() for each in visited))
    return LossSums(int(weight), int(squares), *by_step)


def _near_another(means: Floats, turnover: float) -> Positions:
    """The steps that floats alone cannot be trusted with. In a long path they are few."""
    order = np.argsort(means, kind="stable")
    sizes = np.abs(means[order])
    with np.errstate(all="ignore"):  # rounding may move a mean, and so may parting it from a tie
        reach = 4 * ROUNDING * turnover + 4 * len(means) * np.spacing(sizes)
        gaps = np.diff(means[order], prepend=-np.inf, append=np.inf)
    is_clear = (gaps[:-1] > reach) & (gaps[1:] > reach) & (sizes >= sys.float_info.min)
    return np.sort(order[~is_clear])


def _settled(found: Measured) -> tuple[Integers, int]:
    """Each step's Σ we in units of a power of two, exact enough to put the steps in order."""
    sums, unit = found.sums, found.sums.losses.finest
    losses, settled = sums.losses.integers(unit), np.zeros(len(sums.losses), bool)
    while sums.rounded:
        doubtful = _in_doubt(losses, sums.turnover.integers(unit), settled)
        if not doubtful.any():
            break
        settled, unit = settled | doubtful, sums.losses.finest - _PLACES
        exact = sums.losses.integers(unit - _GUARD) + found.corrections(settled, unit - _GUARD)
        losses = (exact + (1 << _GUARD - 1)) >> _GUARD
    return losses, unit


def _in_doubt(losses: Integers, turnover: Integers, settled: Changes) -> Changes:
    """The unsettled changes that lie between two steps whose order could be due to rounding.

    If each step is surely in order with the next best, then all are.
    """
    if settled.any():
        turnover = np.cumsum(np.where(settled, 0, np.diff(turnover, prepend=0)))
    order = np.argsort(losses, kind="stable")
    differences, rounded = np.diff(losses[order]), np.abs(np.diff(turnover[order]))
    close = np.flatnonzero((rounded > 0) & (differences * int(1 / ROUNDING) <= rounded))
    start, stop = np.sort([order[close], order[close + 1]], axis=0) + 1
    count = len(losses) + 1
    between = np.cumsum(np.bincount(start, minlength=count) - np.bincount(stop, minlength=count))
    return np.asarray((between[:-1] > 0) & ~settled)


def _corrections(visited: Sequence[_Visited], changes: Changes, unit: int) -> Integers:
    """For each step, the exact losses less the floats, of its leaves that are in these changes."""
    changes, total = np.append(changes, False), np.zeros(len(changes), object)
    for each in visited:
        if (wanted := changes[each.first] | changes[each.end]).any():
            chosen, amounts = each.visits.only(wanted), np.zeros(len(wanted), object)
            (floats,), _ = chosen.sums()
            above, below = (part[wanted] for part in chosen.exact_losses())
            amounts[wanted] = (above << -unit) // below - floats.integers(unit)
            total += each.running(amounts)
    return total


def _corrections_at(
    corrections: Corrections, steps: Positions, count: int, changes: Changes, unit: int
) -> Integers:
    """A change between two of the chosen steps is made of all the changes that it passes over."""
    passed_over = np.append(changes, False)[np.searchsorted(steps, np.arange(count))]
    return corrections(passed_over, unit)[steps]


def _means(losses: Integers, unit: int, weight: int) -> Floats:
    """Each amount's nearest float, moved up where that would tie it with a lesser amount."""
    order = np.argsort(losses, kind="stable")
    ordered = losses[order]
    try:
        means = (ordered / (weight << -unit)).astype(float)
    except OverflowError:
        raise DataError(BEYOND_FLOATS) from None
    if ((np.abs(means) < sys.float_info.min) & (ordered != 0)).any():
        raise DataError(BEYOND_FLOATS)
    ranks = np.cumsum(np.append(False, ordered[1:] != ordered[:-1]))[: len(losses)]
    bits = means.view(np.int64)  # read as integers, consecutive floats are consecutive
    bits[order] = _in_order(np.maximum.accumulate(_in_order(bits) - ranks) + ranks)
    return means


def _in_order(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """The bits of floats, with those of negative ones turned so that they too count upwards."""
    return bits ^ (bits >> 63 & (2**63 - 1))
