"""A teacher labels made-up rows, for a small tree to learn from. By default it is a random forest.

Low in a tree few rows are left, and a search fits their noise. A forest is steadier there. Rows
that it puts close together swap half of their cells, which gives new rows that could have been
real, and it labels those with its probabilities. Any other teacher gets rows made in that way.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, isqrt
from typing import Any

import numpy as np

from funtree.core.verdicts import Verdict
from funtree.data.columns import Categories
from funtree.grow.training import Training
from funtree.kernels.drafts import RANDOM_NODE, random_tree
from funtree.kernels.histograms import AMOUNTS, WEIGHT, RowNumbers
from funtree.kernels.tally import Floats, Ints
from funtree.small.ranks import Ranks, SoftRows, binned, blank_splits, leaf_cost_for, unit_targets
from funtree.small.search.surrogate import Teacher, predictions
from funtree.support.jit import runner

_TREES = 60  # that label the made-up rows
_MOST_ROWS = 50_000  # that one tree is grown on
_NEIGHBOUR_TREES = 10  # that say which rows are close
_NEIGHBOURHOOD = 30  # how far apart two rows may be, in the order of a tree's leaves
_LEAST_SHARE = 0.1  # a smaller share of one of many classes is rounded at random, to this or to 0
_SHARPNESS = 3  # the power to which shares of the votes are raised, among many classes
_SHRINKAGE = 20  # the prediction of a node of this many rows moves half way to the teacher's


class _Forest:
    """A random forest that is never kept: each tree is asked about some rows as it is grown.

    Trees learn from resampled `real` rows. `ranks` begin with those, and may have more to predict.
    """

    def __init__(
        self, rows: Training, real: SoftRows, ranks: Ranks, random: np.random.Generator
    ) -> None:
        # Weights decide which rows are drawn: in leaves so small they would decide nothing.
        self._chances = real.weight / real.weight.sum() if np.ptp(real.weight) else None
        unweighted = real._replace(weight=np.ones_like(real.weight))
        self._table = binned(unweighted, rows)._replace(ranks=ranks)
        self._label, self._random = rows.label.astype(np.int64), random
        self._max_features = max(isqrt(len(ranks)) if rows.classes else 0, ceil(len(ranks) / 3))
        self._cost = leaf_cost_for(self._table, rows, min_leaf=2 if rows.classes else 5)

    def predictions(self, rows: Ints) -> Floats:
        """For each row and slot, the mean of what the trees predict."""
        total = np.zeros((len(rows), self._table.width - AMOUNTS))
        for _ in range(_TREES):
            by_leaf, leaf_of = self._grow(rows.astype(np.uint32))
            total += by_leaf.take(leaf_of[rows], axis=0)
        return total / _TREES

    def leaf_order(self) -> RowNumbers:
        """The real rows in the order of a new tree's leaves, so that neighbours are alike."""
        rows = self._random.permutation(len(self._label)).astype(np.uint32)
        self._grow(rows)
        return rows

    def _grow(self, queries: RowNumbers) -> tuple[Floats, Ints]:
        """A new tree's predictions, and the leaf of each query. The queries get sorted by leaf."""
        table, count = self._table, len(self._label)
        chosen = self._random.choice(count, min(count, _MOST_ROWS), p=self._chances)
        sums = np.empty((len(chosen), table.width))
        leaf_of = np.empty(table.ranks.shape[1], np.int64)
        leaves = runner(random_tree, work=_TREES * table.ranks.size * 10)(
            table,
            self._cost,
            self._label,
            np.sort(chosen).astype(np.uint32),
            queries,
            np.empty(max(len(chosen), len(queries)), np.uint32),
            np.arange(len(table.nominal), dtype=np.uint32),
            self._max_features,
            int(self._random.integers(1, 2**31 - 1)),
            np.empty((len(table.top_rank), table.width)),
            blank_splits(table),
            np.empty(len(chosen) + 1, RANDOM_NODE),
            sums,
            leaf_of,
        )
        return sums[:leaves, AMOUNTS:] / sums[:leaves, [WEIGHT]], leaf_of


def counts_errors(rows: Training) -> bool:
    """Whether there are classes, and no objective but to name the right one."""
    return bool(rows.classes) and rows.data.objective is None


def augmented(real: SoftRows, rows: Training, seed: int, teacher: Teacher | None) -> SoftRows:
    """The real rows, and after them the made-up ones."""
    random, count, many = np.random.default_rng(seed), len(rows), rows.classes > 2
    # Among many classes a small tree is short of leaves more than of rows. It has less to learn
    # from a teacher, and more to gain from the search that fewer rows leave time for.
    times_rows, times_weight = (1, 1.5) if many else (3, 4)
    made = min(max(6_000, times_rows * count), 40_000, 100 * count)
    parents = np.sort(np.resize(random.permutation(count), made))
    partners = _neighbours(_Forest(rows, real, real.ranks, random), parents, random)
    swapped = random.random((len(real.ranks), made)) < 0.5
    origins = np.where(swapped, partners, parents)  # feature by row: the real row of each cell
    ranks = np.hstack([real.ranks, np.take_along_axis(real.ranks, origins, axis=1)])
    if teacher is not None:
        shares = _taught_by(teacher, rows, origins)
    else:
        shares = _Forest(rows, real, ranks, random).predictions(np.arange(count, count + made))
        if counts_errors(rows):  # any other objective needs honest probabilities
            shares = _sharpened(shares)
        if many:
            shares = _thinned(shares, random)
    row, slot = np.nonzero(shares if many else np.ones_like(shares))
    weight = real.weight[parents]
    return SoftRows(
        ranks,
        real.pool,
        np.append(real.weight, weight * (times_weight * real.weight.sum() / weight.sum())),
        np.append(real.row, row + count),
        np.append(real.slot, slot),
        np.append(real.value, shares[row, slot]),
    )


def _taught_by(teacher: Teacher, rows: Training, origins: Ints) -> Floats:
    """For each made-up row and slot, what a user's teacher predicts."""
    pairs = zip(rows.data.features, rows.source[origins], strict=True)
    found = predictions(teacher, rows.data, [column.take(own) for column, own in pairs])
    if isinstance(found, Categories):
        return np.equal.outer(found.codes, range(rows.classes) if rows.classes > 2 else [1]) * 1.0
    return np.interp(found.values, *_ends(rows))[:, None]


def _ends(rows: Training) -> tuple[list[float], Floats]:
    """The least and greatest target, and what `unit_targets` makes of them."""
    return [int(each) / rows.scale for each in rows.target[[0, -1]]], unit_targets(rows)[[0, -1]]


def _neighbours(forest: _Forest, rows: Ints, random: np.random.Generator) -> RowNumbers:
    """For each row, one that some tree puts near it. Steps past either end are reflected."""
    orders = np.array([forest.leaf_order() for _ in range(_NEIGHBOUR_TREES)])
    tree = random.integers(_NEIGHBOUR_TREES, size=len(rows))
    step = random.integers(1, _NEIGHBOURHOOD + 1, len(rows)) * random.choice([-1, 1], len(rows))
    place, last = orders.argsort(axis=1)[tree, rows] + step, orders.shape[1] - 1
    return np.asarray(orders[tree, (last - np.abs(last - np.abs(place))).clip(min=0)])


def _sharpened(shares: Floats) -> Floats:
    """A forest scatters votes over classes that it does not favour, which would blur the search."""
    if shares.shape[1] == 1:  # that of the second of two classes
        return np.asarray(shares**2 / (shares**2 + (1 - shares) ** 2))
    raised = shares**_SHARPNESS
    return np.asarray(raised / raised.sum(axis=1, keepdims=True))


def _thinned(shares: Floats, random: np.random.Generator) -> Floats:
    """Round small shares without bias, so that each row has few entries."""
    small = np.where(shares < _LEAST_SHARE, shares, 0)
    grains = np.floor(np.cumsum(small, axis=1) / _LEAST_SHARE + random.random((len(shares), 1)))
    rounded = shares - small + np.diff(grains, axis=1, prepend=0) * _LEAST_SHARE
    return np.asarray(rounded / rounded.sum(axis=1, keepdims=True))


def shrunk_means(nodes: Sequence[Any], made_up: Sequence[Floats], rows: Training) -> list[float]:
    """Each node's mean, moved towards that of its made-up rows, the more if its own are few.

    `made_up` has the sums of those rows, node by node.
    """
    (low, high), ends = _ends(rows)
    strength = Fraction(_SHRINKAGE * int(rows.weight.sum()), rows.denominator * len(rows))

    def shrunk(own: Any, sums: Floats) -> float:
        if not sums[WEIGHT]:
            return float(own.prediction)
        place = np.interp(sums[AMOUNTS] / sums[WEIGHT], ends, [0, 1])
        trust = float(own.n / (own.n + strength))
        return float(trust * own.prediction + (1 - trust) * ((1 - place) * low + place * high))

    return list(map(shrunk, nodes, made_up))


def voted(counts: Any, sums: Floats) -> tuple[Any, int]:
    """A node's counts under the label with most votes, and the votes against that label.

    Its few real rows may favour a class by luck, so all the rows in `sums` vote, made-up ones too.
    """
    votes = sums[AMOUNTS:]
    if len(votes) == 1:  # those for the second of two classes
        votes = np.append(sums[WEIGHT] - votes, votes)
    if votes[counts.heaviest] < votes.max():
        shares = [Fraction(int(each), int(votes.sum())) for each in votes]
        counts = counts.with_verdict(Verdict(counts.labels[int(votes.argmax())], shares))
    return counts, int(votes.sum() - votes.max())
