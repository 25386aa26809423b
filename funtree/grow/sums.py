"""From rows to exact stats.

Rows are added up in integers, a group at a time: one sum for each class, or the weight, total and
squares of a numeric target. In a tree the groups are the leaves, and a node's sums are those of
its run of leaves, so a parent is exactly the sum of its children.
"""

from collections.abc import Sequence
from functools import cache, partial
from itertools import repeat
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from funtree.core.bulk import many
from funtree.core.stats import Counts, Stats, many_moments
from funtree.core.stats_column import MomentArrays
from funtree.core.values import Value
from funtree.data.columns import Categories
from funtree.data.decimals import Integers, magnitude, wide_enough
from funtree.grow.judging import judged
from funtree.grow.sparse import MANY_CLASSES, sparse_counts
from funtree.grow.training import Training
from funtree.routing.spans import Spans
from funtree.support.numbers import quotient

Indices: TypeAlias = NDArray[Any]


class Groups(NamedTuple):
    """Canonical rows in groups, which may be empty: group i is `order[edges[i] : edges[i + 1]]`."""

    order: Indices
    edges: Indices

    def spans(self, first: Indices, end: Indices) -> Spans:
        """The rows of nodes, where node i holds groups `first[i] : end[i]`."""
        return Spans(self.order, self.edges[np.stack([first, end])])


def grouped(group: Indices, count: int) -> Groups:
    """The rows in `count` groups, given the group of each."""
    order = np.argsort(group.astype(np.min_scalar_type(count)), kind="stable")
    return Groups(order, np.append(0, np.cumsum(np.bincount(group, minlength=count))))


def node_stats(
    rows: Training, leaves: Groups, first: Indices, end: Indices
) -> tuple[Sequence[Stats], Integers]:
    """The stats and scaled weight of each node, where node i holds leaves `first[i] : end[i]`."""
    if not rows.classes and rows.data.objective is None:
        terms = _Terms(rows.target, rows.weight, rows.data.weights is not None)

        def summed(power: int) -> Integers:  # it holds no features, since the tree will keep it
            return over_runs(_power_sums(terms, leaves, power), first, end)

        units = rows.denominator, rows.scale
        columns = MomentArrays(summed(0), summed(1), cache(partial(summed, 2)), *units)
        return columns, columns.n
    if rows.classes > MANY_CLASSES:
        spans = leaves.spans(first, end)
        return judged(sparse_counts(rows, spans), rows, spans), spans.sums(rows.weight)
    sums = over_runs(group_sums(rows, leaves), first, end)
    return judged(as_stats(rows, sums), rows, leaves.spans(first, end)), weight_of(rows, sums)


def group_sums(rows: Training, groups: Groups) -> Integers:
    """A row of sums for each group."""
    if not rows.classes:
        terms = _Terms(rows.target, rows.weight, rows.data.weights is not None)
        return np.stack([_power_sums(terms, groups, power) for power in range(3)], axis=1)
    order, sizes = groups.order, np.diff(groups.edges)
    group = np.repeat(np.arange(len(sizes)), sizes)
    return class_masses(group, rows.label[order], rows.weight[order], (len(sizes), rows.classes))


class _Terms(NamedTuple):
    target: Integers
    weight: Integers
    weighted: bool


def _power_sums(rows: _Terms, groups: Groups, power: int) -> Integers:
    """Each group's Σ w·yᵖ."""
    ends = rows.target[[0, -1]]  # the rows are in order of target
    bound = int(rows.weight.sum()) * max(magnitude(ends), 1) ** power
    terms = wide_enough(rows.target if power else rows.weight, bound=bound)[groups.order]
    terms = terms * terms if power == 2 else terms
    if power and rows.weighted:
        terms = terms * wide_enough(rows.weight, bound=bound)[groups.order]
    filled = np.flatnonzero(np.diff(groups.edges))
    sums = np.zeros(len(groups.edges) - 1, terms.dtype)
    sums[filled] = np.add.reduceat(terms, groups.edges[filled])
    return sums


def weight_of(rows: Training, sums: Integers) -> Integers:
    """The scaled weight behind each row of sums."""
    return sums.sum(axis=1) if rows.classes else sums[:, 0]


def as_stats(rows: Training, sums: Integers) -> Sequence[Stats]:
    """Each row of sums as `Counts` or `Moments`."""
    if isinstance(rows.data.target, Categories):
        return counts(rows.data.target.levels, sums, rows.denominator)
    n, total, squares = sums.T.tolist()
    return many_moments(n, total, squares, per_weight=rows.denominator, per_target=rows.scale)


def class_masses(
    leaf: Indices, label: Indices, weight: Integers, shape: tuple[int, int]
) -> Integers:
    """The weight of each class in each leaf."""
    masses = np.zeros(shape[0] * shape[1], dtype=weight.dtype)
    np.add.at(masses, leaf * shape[1] + label, weight)
    return masses.reshape(shape)


def over_runs(by_leaf: Integers, first: Indices, end: Indices) -> Integers:
    """The sums of `by_leaf[first:end]`, for each pair."""
    running = np.cumsum(np.concatenate([by_leaf[:1] * 0, by_leaf]), axis=0)
    sums, longer = by_leaf[first.clip(max=len(by_leaf) - 1)], np.flatnonzero(end - first != 1)
    sums[longer] = running[end[longer]] - running[first[longer]]
    return np.asarray(sums)


def counts(labels: tuple[Value, ...], masses: Integers, denominator: int) -> list[Counts]:
    """A `Counts` for each row of masses. Equal ones are nearly always one object."""
    first, which = _distinct(masses)
    columns = masses[first].T.tolist()
    if denominator != 1:
        columns = [list(map(quotient, column, repeat(denominator))) for column in columns]
    mass = zip(*columns, strict=True)
    made = many(Counts, len(first), labels=repeat(labels), mass=mass)
    return list(map(made.__getitem__, which.tolist()))


def _distinct(masses: Integers) -> tuple[Indices, Indices]:
    """One row number for each distinct row, and for every row, which of those it equals."""
    if masses.dtype == object:  # weights of many digits, whose sums are seldom equal
        return np.arange(len(masses)), np.arange(len(masses))
    hashes = masses @ np.random.default_rng(0).integers(2**63, size=masses.shape[1])
    _, first, which = np.unique(hashes, return_index=True, return_inverse=True)
    if (masses[first][which] != masses).any():
        _, first, which = np.unique(masses, axis=0, return_index=True, return_inverse=True)
    return first, which.reshape(-1)
