"""A table as ranks, which is all that the searches look at, and the way back to questions.

The local search and its teacher go on to put the ranks in bins, with the targets and the objective
in the form that the histogram kernels take.
"""

from collections.abc import Mapping, Sequence
from math import frexp
from typing import NamedTuple, TypeAlias, final

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from funtree.core.questions import IsKnown, OneOf, Question
from funtree.core.values import Value
from funtree.data.columns import Categories, Column, Mask, is_nominal, keys
from funtree.data.decimals import magnitude
from funtree.grow.cuts import questions_between
from funtree.grow.rewards import row_rewards
from funtree.grow.training import (
    Training,
    has_many_levels,
    is_crowded,
    kernel_targets,
    kernel_weights,
    level_sizes,
)
from funtree.kernels.histograms import AMOUNTS, SIDES, BestSplits, BinnedRows, LeafCost
from funtree.kernels.pooling import MIN_LEVEL
from funtree.kernels.tally import NO_MISSING, Floats, Ints
from funtree.objectives.plain import class_objective_of, numeric_objective_of, objective_of

Ranks: TypeAlias = NDArray[np.int32]

_BINS = 64
_MOST_LEVELS = 1024
_LEAST_CLASS_WEIGHT = 1e-100  # that of a class on which nothing can be lost


class Separator(NamedTuple):
    """A question that separates two sets of rows, and its default child."""

    test: Question
    default: int
    swapped: bool = False  # whether its first child holds the rows that were given as `right`


@final
@frozen(eq=False)
class RankedRows:
    """Each cell's rank among its feature's values, from 1. A missing cell has rank 0."""

    rows: Training
    ranks: Ranks  # feature by row
    examples: Sequence[NDArray[np.intp]]  # by feature and rank less one: a row of the Dataset
    rare: Mapping[int, Mask]  # by feature: the levels that share one rank

    @property
    def pool(self) -> Ints:
        """By feature, the rank that its rare levels share, or 0 if it has none."""
        pool = np.zeros(len(self.ranks), np.int64)
        for feature, rare in self.rare.items():
            codes = keys(self.rows.data.features[feature])[self.examples[feature]]
            pool[feature] = np.append(False, rare[codes]).argmax()
        return pool

    def separator(self, feature: int, left: Ranks, right: Ranks, heavier: int) -> Separator:
        """The question that parts these ranks from those. Unseen cells take the heavier side."""
        column, examples = self.rows.data.features[feature], self.examples[feature]
        missing_side = 0 if not left.all() else 1 if not right.all() else NO_MISSING
        left, right = left[left > 0], right[right > 0]
        if not len(left) or not len(right):
            return Separator(IsKnown(column.name), 1, not len(left))
        if is_nominal(column):
            rare = self.rare.get(feature, np.zeros(len(column.levels), bool))
            sides = [column.codes[examples[np.unique(side) - 1]] for side in (left, right)]
            # One example stands for all the rare levels.
            pooled = [side for side in (0, 1) if rare[sides[side]].any()]
            sides = [np.union1d(s, np.flatnonzero(rare)) if rare[s].any() else s for s in sides]
            subset = OneOf(column.name, *([column.levels[code] for code in s] for s in sides))
            unseen_side = pooled[0] if pooled else heavier
            return Separator(subset, unseen_side if missing_side == NO_MISSING else missing_side)
        swapped = bool(left[0] > right[0])
        low, high = (right, left) if swapped else (left, right)
        (test,) = questions_between(column, examples[[low.max() - 1]], examples[[high.min() - 1]])
        default = heavier if missing_side == NO_MISSING else missing_side
        return Separator(test, default ^ swapped, swapped)


def ranked_rows(rows: Training, rare: Mapping[int, Mask]) -> RankedRows:
    """The rows as ranks.

    Rows of one target and weight are put in the order of their cells, so that nothing which is
    drawn at random, or decided by a row's number, depends on the order of the table.
    """
    ranks, examples = np.zeros((len(rows.data.features), len(rows)), np.int32), []
    for feature, column in enumerate(rows.data.features):
        known = np.flatnonzero(~column.missing()[rows.source])
        cells = keys(_rare_as_one(column, rare.get(feature)))[rows.source[known]]
        _, first, inverse = np.unique(cells, return_index=True, return_inverse=True)
        ranks[feature, known] = inverse + 1
        examples.append(rows.source[known[first]])
    ties = (np.diff(rows.label) == 0) & (rows.weight[1:] == rows.weight[:-1])
    auxiliary = (keys(column)[rows.source] for column in rows.data.auxiliary)
    order = np.lexsort((*auxiliary, *ranks, np.append(0, np.cumsum(~ties))))
    ordered = evolve(rows, source=rows.source[order])
    return RankedRows(ordered, np.ascontiguousarray(ranks[:, order]), examples, rare)


def _rare_as_one(column: Column, rare: Mask | None) -> Column:
    """The column with all its rare levels under the code of the first."""
    if rare is None:
        return column
    assert isinstance(column, Categories)
    is_rare = np.append(rare, False)[column.codes]
    return evolve(column, codes=np.where(is_rare, np.int32(rare.argmax()), column.codes))


def labels_of(rows: Training) -> tuple[Value, ...]:
    """The labels of the classes; none for a numeric target."""
    return rows.data.target.levels if isinstance(rows.data.target, Categories) else ()


class SoftRows(NamedTuple):
    """Rows, each with one or more entries: its share of a class, or its target within ±1."""

    ranks: Ranks  # feature by row
    pool: Ints  # by feature
    weight: Floats  # by row
    row: Ints  # by entry, in order
    slot: Ints  # by entry
    value: Floats  # by entry


def pooled_levels(rows: Training) -> dict[int, Mask]:
    """The levels that `cart` pools at the root, and more where a histogram would be too long."""
    rare = {}
    for feature, column in enumerate(rows.data.features):
        if has_many_levels(column):
            sizes = level_sizes(rows, column)
            rarest = np.argsort(-sizes, kind="stable").argsort() >= _MOST_LEVELS
            few = (sizes < MIN_LEVEL) & is_crowded(sizes, MIN_LEVEL)
            rare[feature] = (rarest | few) & (sizes > 0)
    return rare


def real_rows(table: RankedRows) -> SoftRows:
    """The table's own rows, with one entry each.

    Each class has a slot. But the Gini index of two classes is the squared error of 0 and 1, so
    a single slot serves for them, as it does for a number.
    """
    rows, each = table.rows, np.arange(len(table.rows))
    weight = kernel_weights(rows)
    weight = weight / weight.max()
    if objective_of(rows.data).actions:
        return _rewarded_rows(table, weight)
    if _slot_count(rows) > 1:
        slot, value = rows.label.astype(np.int64), np.ones(len(rows))
    else:
        slot, value = 0 * each, unit_targets(rows)
    return SoftRows(table.ranks, table.pool, weight, each, slot, value)


def _rewarded_rows(table: RankedRows, weight: Floats) -> SoftRows:
    """Each action is a class, which has as much of a row as it gains there over the row's worst.

    The weight that a leaf misclassifies is then its regret, and a sum that no tree changes.
    """
    rewards, _ = row_rewards(table.rows)
    exact = rewards - rewards.min(axis=1, keepdims=True)
    gains = np.asarray(exact / magnitude(exact), float)
    stakes = gains.sum(axis=1)
    shares = (gains / np.where(stakes, stakes, 1)[:, None])[:, -_slot_count(table.rows) :]
    row, slot = np.indices(shares.shape).reshape(2, -1)
    weight = (weight * stakes).clip(min=_LEAST_CLASS_WEIGHT)
    return SoftRows(table.ranks, table.pool, weight, row, slot, shares.ravel())


def _slot_count(rows: Training) -> int:
    by_class = rows.classes > 2 or objective_of(rows.data).split_loss == "entropy"
    return rows.classes if by_class else 1


def unit_targets(rows: Training) -> Floats:
    """Targets that need one slot, brought within ±1. A rate is scaled, but never centred."""
    if objective_of(rows.data).split_loss == "deviance":
        values = np.asarray(rows.target / max(rows.target[-1], 1), float)
    else:
        values = rows.label.astype(float) if rows.classes else kernel_targets(rows)
    return np.asarray(values / (np.abs(values).max() or 1))


def class_weighted(sample: SoftRows, rows: Training) -> SoftRows:
    """The rows with each class weighted by what its objective can lose on it."""
    if not rows.classes or rows.data.objective is None or rows.data.objective.actions:
        return sample
    by_class = np.array(rows.data.objective.class_weights(labels_of(rows)), float)
    by_class = by_class.clip(min=_LEAST_CLASS_WEIGHT)
    if _slot_count(rows) > 1:
        amount = sample.value * by_class[sample.slot]
        factor = np.bincount(sample.row, amount)
    else:
        amount = sample.value * by_class[1]
        factor = amount + (1 - sample.value) * by_class[0]
    return sample._replace(weight=sample.weight * factor, value=amount / factor[sample.row])


def binned(sample: SoftRows, rows: Training) -> BinnedRows:
    """A sample that begins with the real `rows`, with its amounts rounded to whole numbers."""
    nominal, real = rows.nominal, sample.ranks[:, : len(rows)]
    tops = list(map(_top_ranks, real, nominal))
    first_bin = np.cumsum([0, *map(len, tops)])
    bins = np.empty(sample.ranks.shape[::-1], np.uint32)
    for feature, top in enumerate(tops):
        bin_of_rank = first_bin[feature] + top.searchsorted(np.arange(top[-1] + 1))
        bins[:, feature] = bin_of_rank[sample.ranks[feature]]
    weight = np.rint(sample.weight * 2.0 ** (50 - frexp(sample.weight.sum())[1])).clip(min=1)
    every = np.arange(len(weight) + 1)
    return BinnedRows(
        ranks=np.ascontiguousarray(sample.ranks),
        bins=bins,
        first_bin=first_bin,
        top_rank=np.concatenate(tops),
        nominal=nominal,
        pool=sample.pool,
        real=(every[:-1] < len(rows)).astype(float),
        weight=weight,
        first_entry=sample.row.searchsorted(every).astype(np.uint32),
        place=(sample.slot + AMOUNTS).astype(np.uint32),
        amount=np.rint(weight[sample.row] * sample.value),
        width=AMOUNTS + _slot_count(rows),
    )


def _top_ranks(ranks: Ranks, nominal: bool) -> Ints:
    """The highest rank in each bin. Edges that ties leave unused go evenly among the values."""
    distinct = int(ranks.max())
    if nominal or distinct <= _BINS:
        return np.arange(distinct + 1)
    known, steps = np.sort(ranks[ranks > 0]), np.arange(1, _BINS + 1)
    tops = np.unique(known[steps * len(known) // _BINS - 1])
    spare = _BINS - len(tops)
    return np.union1d(tops, np.linspace(0, distinct, spare + 1).astype(np.int64))


def leaf_cost_for(table: BinnedRows, rows: Training, min_leaf: int) -> LeafCost:
    """What the search minimises under the rows' objective."""
    objective = objective_of(rows.data)
    logarithmic = objective.split_loss in ("entropy", "deviance")
    weight = table.weight.repeat(np.diff(table.first_entry))
    scale = table.amount.sum() if logarithmic else (table.amount**2 / weight).sum()
    prices = _relative_prices(rows)
    power = (
        float(numeric_objective_of(rows.data).power) if not rows.classes and logarithmic else 0.0
    )
    if power > 1:
        scale = (weight * ((table.amount.clip(min=1) / weight) ** (2 - power) + 1)).sum()
    tolerance = float(scale) * 2.0**-40
    return LeafCost(logarithmic, objective.judges_labels, prices, min_leaf, tolerance, power)


def _relative_prices(rows: Training) -> Floats:
    """Prediction by truth, for each unit of a weight that already holds the truth's mean price."""
    objective = class_objective_of(rows.data)
    if rows.classes < 3 or objective.actions or not objective.mistakes_differ:
        return np.zeros((0, 0))
    prices = np.array(objective.price_matrix(labels_of(rows), labels_of(rows)), float).T.copy()
    prices -= prices.min(axis=0)
    return np.asarray(prices * (rows.classes - 1) / np.where(prices.any(axis=0), prices.sum(0), 1))


def blank_splits(table: BinnedRows) -> BestSplits:
    """The arrays in which a kernel leaves each feature's best split."""
    features, bins = len(table.nominal), np.diff(table.first_bin)
    return BestSplits(
        score=np.zeros(features),
        tests=np.zeros((features, SIDES + bins[table.nominal].max(initial=1)), np.int32),
        order=np.zeros(bins.max(), np.int64),
        left=np.zeros(table.width),
    )
