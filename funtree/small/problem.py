"""A table as the solver of optimal trees sees it: sorted columns, and what each row can lose.

A set of rows is its part of each sorted column, so a cut of one column divides them all.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations
from typing import Any, NamedTuple, final

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from funtree.data.decimals import Integers, magnitude
from funtree.grow.rewards import row_rewards
from funtree.grow.training import Training
from funtree.kernels.depth_two import NOMINAL, ORDERED, STAND_IN, RowLosses
from funtree.kernels.subsets import EXHAUSTIVE
from funtree.kernels.tally import ROW, Floats, Ints, Keys
from funtree.objectives.plain import class_objective_of
from funtree.small.ranks import RankedRows, Ranks, Separator, labels_of, ranked_rows
from funtree.support.numbers import nearest, with_common_denominator


class Ordering(NamedTuple):
    """One way to line up the rows by a feature. Each is a column to the solver."""

    feature: int
    kind: int
    ranks: Ranks


@final
@frozen(eq=False)
class Problem:
    """A loss of x here is `x * unit + constant` of the table's own."""

    table: RankedRows
    orderings: list[Ordering]
    losses: RowLosses
    savings: Floats  # row by label: what predicting it saves. For regression, the weighted target
    unit: Fraction
    constant: Fraction

    @property
    def keys(self) -> Keys:
        """The set of all the rows."""
        ranks = np.array([each.ranks for each in self.orderings], np.int64)
        return np.sort(ranks << 32 | np.arange(ranks.shape[1]), axis=1)

    @property
    def tolerance(self) -> float:
        """Costs closer than this are tied. Whole numbers below 10¹² never are."""
        return float(self.losses.baseline.sum()) * 2.0**-40

    @property
    def is_exhaustive(self) -> bool:
        """Whether every test can be tried, as it cannot on a column of many levels."""
        return all(each.kind != STAND_IN for each in self.orderings)

    @property
    def is_whole(self) -> bool:
        """Whether every tree's loss is a whole number, known exactly."""
        return bool(self.table.rows.classes) and self.tolerance < 1

    def scaled(self, loss: Fraction) -> float:
        return nearest((loss - self.constant) / self.unit)

    def unscaled(self, loss: float) -> Fraction:
        return Fraction(loss) * self.unit + self.constant

    def unavoidable(self) -> Floats:
        """Each row's part of what rows with equal cells must lose, since no test parts them."""
        _, group, size = np.unique(
            self.table.ranks, axis=1, return_inverse=True, return_counts=True
        )
        weight, most = (np.bincount(group, x) for x in (self.losses.weight, self.losses.baseline))
        sums = np.transpose([np.bincount(group, each) for each in self.savings.T])
        return np.asarray(((most - self._leaf_savings(sums, weight)) / size)[group])

    def left_of(self, keys: Keys, column: int, cut: int) -> Keys:
        """The rows with a column's first `cut` values, or with the levels whose bits `cut` has."""
        edges = run_edges(keys[column])
        if self.orderings[column].kind != NOMINAL:
            return np.asarray(keys[column, : edges[cut]] & ROW)
        chosen = cut >> np.arange(len(edges) - 1) & 1 > 0
        return np.asarray(keys[column, chosen.repeat(np.diff(edges))] & ROW)

    def divided(self, keys: Keys, left: Keys) -> tuple[Keys, Keys]:
        """The set of these rows, and that of the rest."""
        is_left = np.zeros(len(self.savings), bool)
        is_left[left] = True
        mask, shape = is_left.take(keys & ROW).ravel(), (len(keys), -1)
        return keys.compress(mask).reshape(shape), keys.compress(~mask).reshape(shape)

    def separator(self, column: int, left: Keys, right: Keys) -> Separator:
        """The question by which a column divides these two sets."""
        feature, (a, b) = self.orderings[column].feature, (left[0] & ROW, right[0] & ROW)
        ranks, weight = self.table.ranks[feature], self.losses.weight
        heavier = int(weight[b].sum() > weight[a].sum())
        return self.table.separator(feature, ranks[a], ranks[b], heavier)

    def best_stump(self, keys: Keys) -> tuple[int, Keys] | None:
        """The column and left rows of the best single split, whose cost alone the kernel finds."""
        best = max(self._stumps(keys), key=lambda each: each[0], default=None)
        return best and best[1:]

    def _stumps(self, keys: Keys) -> Iterator[tuple[float, int, Keys]]:
        """For each order of a column's values, its best cut: the saving, column and left rows."""
        for column, (own, ordering) in enumerate(zip(keys, self.orderings, strict=True)):
            edges, rows = run_edges(own), own & ROW
            if len(edges) < 3:
                continue
            sums = np.add.reduceat(self.savings[rows], edges[:-1])
            weights = np.add.reduceat(self.losses.weight[rows].astype(float), edges[:-1])
            orders = [np.arange(len(sums))]
            if ordering.kind == NOMINAL:  # by mean, or by how far they favour one label of a pair
                leads = [a - b for a, b in combinations(sums.T, 2)] or [sums[:, 0] / weights]
                orders = [each.argsort(kind="stable") for each in leads]
            for order in orders:
                left, weight = sums[order].cumsum(axis=0), weights[order].cumsum()
                saved = self._leaf_savings(left[:-1], weight[:-1])
                saved += self._leaf_savings(left[-1] - left[:-1], weight[-1] - weight[:-1])
                chosen = order.argsort() <= saved.argmax()
                yield saved.max(), column, rows[chosen.repeat(np.diff(edges))]

    def _leaf_savings(self, sums: NDArray[Any], weight: NDArray[Any]) -> Floats:
        """What leaves with these sums of `savings` save."""
        return np.asarray(sums.max(-1) if self.table.rows.classes else sums[..., 0] ** 2 / weight)


def run_edges(column: Keys) -> Ints:
    """Where each value begins in a sorted column, and where the last ends."""
    ranks = column >> 32
    return np.concatenate([[0], np.flatnonzero(ranks[1:] != ranks[:-1]) + 1, [len(column)]])


def problem_of(rows: Training) -> Problem:
    """The rows under their objective, which prices labels or is squared error."""
    table = ranked_rows(rows, {})
    rows = table.rows
    # Weights become whole numbers whose sums are exact in floats.
    shared = int(np.gcd.reduce(rows.weight))
    shared <<= max(0, (int(rows.weight.sum()) // shared).bit_length() - 52)
    weight = np.asarray(rows.weight // shared, float).clip(min=1)
    losses, savings, scale, constant = (_priced if rows.classes else _squared)(rows, weight)
    by_row = savings[:, int(savings.sum(axis=0).argmax())]
    features = range(len(table.ranks))
    orderings = [each for f in features for each in _orderings(table, f, by_row, weight)]
    unit = Fraction(shared, rows.denominator) * scale
    return Problem(table, orderings, losses, savings, unit, constant)


def _prices(rows: Training) -> tuple[Ints, Integers, int]:
    """Each row's class, and the prices of class by prediction, with their denominator.

    Under rewards, each row is a class of its own, whose prices are its regrets.
    """
    objective, labels = class_objective_of(rows.data), labels_of(rows)
    if objective.actions:
        rewards, below = row_rewards(rows)
        regrets = rewards.max(axis=1, keepdims=True) - rewards
        return np.arange(len(rows)), regrets.astype(object), below
    matrix = objective.price_matrix(labels, labels) or []
    *flat, below = with_common_denominator([price for row in matrix for price in row])
    return rows.label.astype(np.int64), np.array(flat, object).reshape(len(labels), -1), below


def _priced(rows: Training, weight: Floats) -> tuple[RowLosses, Floats, Fraction, Fraction]:
    label, prices, below = _prices(rows)
    least = prices.min(axis=1)
    constant = Fraction(int((least[label] * rows.weight).sum()), below * rows.denominator)
    saved = prices.max(axis=1)[:, None] - prices
    scale = 1 << max(0, magnitude(saved).bit_length() - 52)
    gains = np.asarray(saved / scale, float)
    baseline = weight * gains.max(axis=1)[label]
    lanes: Any = np.float32 if max(baseline.sum(), weight.max()) < 2**24 else np.float64
    truth, predicted = np.nonzero(gains + np.eye(*gains.shape) * ~gains.any(axis=1, keepdims=True))
    losses = RowLosses(
        weight=weight.astype(lanes),
        label=label,
        target=(gains[:, -1] - gains[:, 0]).astype(lanes)[label],
        baseline=baseline,
        worst=baseline,
        first_gain=truth.searchsorted(np.arange(len(gains) + 1)),
        predicted=predicted.copy(),
        gains=gains[truth, predicted].astype(lanes),
    )
    return losses, weight[:, None] * gains[label], Fraction(scale, below), constant


def _squared(rows: Training, weight: Floats) -> tuple[RowLosses, Floats, Fraction, Fraction]:
    middle = int(np.searchsorted(weight.cumsum(), weight.sum() / 2))
    centred = rows.target.astype(object) - int(rows.target[middle])
    scale = 1 << magnitude(centred[[0, -1]]).bit_length()
    target, none = np.asarray(centred / scale, float), np.zeros(0, np.int64)
    farthest = np.maximum(target - target[0], target[-1] - target)
    baseline, worst, label = weight * target**2, weight * farthest**2, rows.label.astype(np.int64)
    losses = RowLosses(weight, label, target, baseline, worst, none, none, target[:0])
    return losses, (weight * target)[:, None], Fraction(scale, rows.scale) ** 2, Fraction(0)


def _orderings(table: RankedRows, feature: int, saving: Floats, weight: Floats) -> list[Ordering]:
    """Missing cells come first, and then again last. Among levels they are one more."""
    ranks = table.ranks[feature]
    values = int(ranks.max()) + (not ranks.all())
    if not table.rows.nominal[feature] or values <= 2:
        missing_last = np.where(ranks, ranks, values).astype(np.int32)
        both = [ranks] if ranks.all() or values <= 2 else [ranks, missing_last]
        return [Ordering(feature, ORDERED, each) for each in both]
    if values <= EXHAUSTIVE:
        return [Ordering(feature, NOMINAL, ranks)]
    means = np.bincount(ranks, saving) / np.bincount(ranks, weight).clip(min=1)
    by_mean = means.argsort(kind="stable").argsort().astype(np.int32)[ranks]
    return [Ordering(feature, NOMINAL, ranks), Ordering(feature, STAND_IN, by_mean)]
