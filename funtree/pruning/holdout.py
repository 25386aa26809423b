"""What each node would lose as a leaf on rows that it was not grown on.

The rows go through the whole tree once. A subtree's positions are consecutive, so once the rows
are sorted by the leaf that they reach, its rows are too, and any sum over them is a difference of
two running totals. Targets and weights are counted in whole units, and every sum is exact.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from math import comb, frexp, isqrt
from typing import Any, NamedTuple, Self, TypeAlias, final

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from funtree.core.bulk import once_each
from funtree.core.nodes import Leaf, tree_from
from funtree.core.stats import Counts, Moments, Stats
from funtree.core.stats_column import MomentArrays
from funtree.core.tree_table import TreeTable
from funtree.core.verdicts import Objective
from funtree.data.columns import Categories, Rows
from funtree.data.dataset import Dataset, check_dataset, scaled_weights
from funtree.data.decimals import scaled
from funtree.data.rows import check_task, labels_for
from funtree.errors import DataError
from funtree.infer.losses import truths_for
from funtree.objectives.classes import OnClasses
from funtree.objectives.numbers import OnNumbers, Pinball
from funtree.pruning.links import Ratios
from funtree.routing.router import reach
from funtree.routing.spans import ListedRows, Spans
from funtree.support.numbers import over_one

Integers: TypeAlias = NDArray[np.object_]  # Python's own, which never overflow
Positions: TypeAlias = NDArray[np.intp]
Losses: TypeAlias = Callable[[ListedRows], Integers]


@final
@frozen(eq=False)
class Holdout:
    """Rows, with their weights and numeric targets as integers. A target of 1 is `unit` here."""

    data: Dataset
    weights: Integers
    targets: Integers
    unit: int

    def take(self, rows: Rows) -> Self:
        """Some of the rows, in the same units."""
        return evolve(
            self, data=self.data.take(rows), weights=self.weights[rows], targets=self.targets[rows]
        )

    def as_fine_as(self, stats: Stats) -> Self:
        """The same rows, in units no coarser than the targets that these stats sum."""
        finest = isqrt(stats.squares.denominator) if isinstance(stats, Moments) else 1
        factor = max(1, finest // self.unit)
        return evolve(self, targets=self.targets * factor, unit=self.unit * factor)


def holdout(data: Dataset, objective: Objective | None = None) -> Holdout:
    """A Dataset made ready for exact sums. The weights' unit cancels out of every mean.

    `objective` is the tree's, which measures the loss unless the data has its own.
    """
    check_dataset(data)
    data = data.under(objective)
    weights = scaled_weights(data)[0]
    if not weights.any():
        raise DataError("there are no rows of positive weight to measure the error on")
    target = data.target
    targets, unit = (target.codes, 1) if isinstance(target, Categories) else scaled(target)
    return Holdout(data, weights.astype(object), targets.astype(object), int(unit))


class Sum(NamedTuple):
    """Σ weight**weights * loss**losses, over a node's rows."""

    weights: int
    losses: int


def node_sums(
    table: TreeTable, positions: Positions, held: Holdout, wanted: Sequence[Sum]
) -> list[Ratios]:
    """Each wanted sum for the nodes at these positions, with losses in units of 1 / unit²."""
    if not isinstance(table.stats, MomentArrays):  # those are a fold's, grown on the same table
        check_task(Leaf(table.stats[0]), held.data)
    limits, reached = (
        np.stack([positions, table.ends[positions]]),
        reach(tree_from(table), held.data),
    )
    rows, objective = Spans.of(reached, limits), held.data.objective
    if held.data.task == "regression" and objective is None:
        return _squares(table, positions, rows, held, wanted)
    stats: list[Any] = list(table.stats.take(positions))
    if isinstance(objective, OnClasses):
        return _priced(objective, stats, rows, held, wanted)
    if isinstance(objective, OnNumbers):
        return _row_by_row(objective, stats, rows, held, wanted)
    labels = labels_for(held.data, stats[0].labels)
    # Setting the labels side by side makes the rows of one label in one subtree consecutive too.
    stride = len(table)
    predicted = np.array([counts.predicted for counts in stats])
    hits = Spans.of(labels.astype(np.intp) * stride + reached, predicted * stride + limits)
    weights = {power: held.weights**power for power, _ in wanted}
    misses = {power: rows.sums(values) - hits.sums(values) for power, values in weights.items()}
    return [Ratios(misses[power], np.ones(len(stats), object)) for power, _ in wanted]


def _priced(
    objective: OnClasses, stats: Sequence[Counts], rows: Spans, held: Holdout, wanted: Sequence[Sum]
) -> list[Ratios]:
    """At a node, the rows of one label all lose the same."""
    truths, which = truths_for(held.data, stats[0].labels)
    priced = once_each(lambda each: over_one(objective.prices(truths, each)), stats)
    *prices, below = np.array(priced, object).T
    masses = {
        power: [
            rows.sums(np.where(which == k, held.weights, 0) ** power) for k in range(len(truths))
        ]
        for power, _ in wanted
    }
    return [
        Ratios(np.sum(np.array(masses[power]) * np.array(prices) ** n, axis=0), below**n)
        for power, n in wanted
    ]


def _row_by_row(
    objective: OnNumbers,
    stats: Sequence[Moments],
    rows: Spans,
    held: Holdout,
    wanted: Sequence[Sum],
) -> list[Ratios]:
    """Every row's loss at every node above it, as a whole number of that node's `worth`."""
    losses, worth = (_pinball if isinstance(objective, Pinball) else _rounded)(
        objective, stats, held
    )
    sums = np.zeros((len(wanted), len(stats)), object)
    for batch in rows.batches():
        weight, loss = held.weights[batch.rows], losses(batch)
        for total, (power, n) in zip(sums, wanted, strict=True):
            total[batch.nodes] = batch.sums(weight**power * loss**n)
    return [
        Ratios(total * worth.above**n, worth.below**n)
        for total, (_, n) in zip(sums, wanted, strict=True)
    ]


def _pinball(objective: Any, stats: Sequence[Moments], held: Holdout) -> tuple[Losses, Ratios]:
    low, high, parts = over_one(objective.slopes)
    a, b = _predictions(stats, held)

    def losses(batch: ListedRows) -> Integers:
        excess = batch.each(b) * held.targets[batch.rows] - batch.each(a)
        return np.asarray(np.where(excess > 0, low * excess, -high * excess))

    return losses, Ratios(np.full(len(stats), held.unit, object), b * parts)


def _rounded(objective: Any, stats: Sequence[Moments], held: Holdout) -> tuple[Losses, Ratios]:
    """An irrational loss is rounded row by row, so that nodes that predict alike tie exactly."""
    truth = (held.targets / held.unit).astype(float)
    said = np.array([each.prediction for each in stats])
    bits = 96 - frexp(max(truth.max(), said.max()))[1]

    def losses(batch: ListedRows) -> Integers:
        found = np.ldexp(objective.losses(truth[batch.rows], batch.each(said)), bits)
        return np.array(list(map(int, found.tolist())), object)

    worth = (held.unit**2 / Fraction(2) ** bits).as_integer_ratio()
    return losses, Ratios(*(np.full(len(stats), each, object) for each in worth))


def _predictions(stats: Sequence[Any], held: Holdout) -> Ratios:
    """Each node's exact prediction, in the units of the targets."""
    a, b = np.array([each.estimate.as_integer_ratio() for each in stats], object).reshape(-1, 2).T
    shared = np.gcd(a * held.unit, b)
    return Ratios(a * held.unit // shared, b // shared)


def _squares(
    table: TreeTable, positions: Positions, rows: Spans, held: Holdout, wanted: Sequence[Sum]
) -> list[Ratios]:
    """Σ w (y - a/b)ⁿ = Σ w (by - a)ⁿ / bⁿ, by the binomial theorem from the sums of w yᵏ."""
    visited = np.flatnonzero(rows.bounds[0] < rows.bounds[1])
    rows, at, stats = rows._replace(bounds=rows.bounds[:, visited]), positions[visited], table.stats
    if isinstance(stats, MomentArrays):
        up, down = Fraction(held.unit, stats.per_target).as_integer_ratio()
        a, b = stats.total[at].astype(object) * up, stats.n[at].astype(object) * down
    else:
        a, b = _predictions([stats[position] for position in at.tolist()], held)
    alike = (held.weights == 1).all()

    @cache
    def moment(power: int, k: int) -> Integers:
        return rows.sums(held.weights**power * held.targets**k)

    @cache
    def about_the_mean(power: int, n: int) -> Ratios:
        above, below = moment(power, 0), b
        for k in range(1, n + 1):
            below = below * b if k > 1 else b
            above = comb(n, k) * below * moment(power, k) - a * above
        found = Ratios(np.zeros(len(positions), object), np.ones(len(positions), object))
        found.above[visited], found.below[visited] = above, below
        return found

    return [about_the_mean(1 if alike else power, 2 * losses) for power, losses in wanted]
