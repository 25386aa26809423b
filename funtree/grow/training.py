"""A Dataset as the kernels want it: rows of positive weight, in a canonical order.

Rows are ordered by target and weight, and presorting orders equal cells by row. Rows that
still tie add the same amounts, so every float sum is the same however the table was shuffled.
"""

from functools import cache
from math import gcd
from typing import final

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from funtree.data.columns import Categories, Column, Numbers, is_nominal, keys
from funtree.data.dataset import Dataset, check_dataset, scaled_weights
from funtree.data.decimals import Integers, magnitude, scaled, wide_enough
from funtree.errors import DataError, whole
from funtree.grow.presort import dense_ranks
from funtree.kernels.tally import Floats, Tally


@final
@frozen(eq=False)
class Training:
    """The rows that count. Arrays here are indexed by canonical row."""

    data: Dataset
    source: NDArray[np.intp]  # each row's number in the Dataset
    label: NDArray[np.int32]  # the class, or the rank of a numeric target
    weight: Integers  # exact, in units of 1 / denominator
    denominator: int
    target: Integers  # the class, or a numeric target exactly, in units of 1 / scale
    scale: int

    def __len__(self) -> int:
        return len(self.source)

    @property
    def classes(self) -> int:
        """How many labels there are; 0 for regression."""
        return len(self.data.target.levels) if isinstance(self.data.target, Categories) else 0

    @property
    def nominal(self) -> NDArray[np.bool_]:
        return np.array([is_nominal(column) for column in self.data.features], dtype=bool)

    @property
    def levels(self) -> int:
        """The most levels that any node can see in one column."""
        counts = (len(c.levels) for c in self.data.features if isinstance(c, Categories))
        return min(max(counts, default=0), len(self))


def training(data: Dataset) -> Training:
    """The rows of positive weight, in canonical order."""
    check_dataset(data)
    target = keys(data.target)
    labels = len(data.target.levels) if isinstance(data.target, Categories) else 0
    if data.weights is None:
        source = _by_class(target, labels) if labels else np.argsort(target)
    else:
        source = np.lexsort((data.weights.values, target))
        source = source[data.weights.values[source] > 0]
    if not len(source):
        raise DataError("there are no rows of positive weight to learn from")
    weight, denominator = scaled_weights(data)
    weight = weight[source]
    if isinstance(data.target, Categories):
        label = data.target.codes[source]
        return Training(data, source, label, weight, denominator, label, 1)
    label = dense_ranks(target[source]).astype(np.int32)
    return Training(data, source, label, weight, denominator, *scaled(data.target.take(source)))


def weighty(data: Dataset) -> Dataset:
    """The table without its rows of weight zero."""
    check_dataset(data)
    if data.weights is None or data.weights.values.all():
        return data
    return data.take(data.weights.values > 0)


def feature_named(data: Dataset, name: str) -> Column:
    """The column of a feature. The target is not one."""
    column = data.column(name)
    if column is data.target:
        raise DataError(f"{name!r} is the target, and a tree asks only about features")
    return column


def as_cases(rows: Training) -> Training:
    """The rows with weights that count cases, for methods whose rules are stated in cases.

    Weights that average less than half a case are shares and not counts, so they are scaled to a
    mean of 1. Any others are taken as they are.
    """
    total = int(rows.weight.sum())
    if total > 10**100 * rows.denominator:
        raise DataError("C4.5 counts weights as cases, and more than 1e100 are too many")
    if 2 * total >= len(rows) * rows.denominator:
        return rows
    weight = rows.weight // np.gcd.reduce(rows.weight)
    total = int(weight.sum())
    common = gcd(total, len(rows))
    weight = wide_enough(weight, bound=total * len(rows)) * (len(rows) // common)
    return evolve(rows, weight=weight, denominator=total // common)


def depth_limit(max_depth: int | None, rows: Training) -> int:
    """`max_depth` as a number that a kernel can hold."""
    deepest = len(rows) * (len(rows.data.features) + 1)
    return deepest if max_depth is None else min(whole("max_depth", max_depth, least=0), deepest)


def float_weights(rows: Training) -> Floats:
    """The weights in a unit that makes their sums exact, or failing that keeps them in range."""
    coprime = np.gcd.reduce(rows.weight[:64]) == 1  # which spares two passes over long integers
    weight = rows.weight if coprime else rows.weight // np.gcd.reduce(rows.weight)
    if weight.sum() < 2**52:
        return np.asarray(weight, dtype=np.float64)
    return np.asarray(weight / weight.max(), dtype=np.float64).clip(min=1e-280)


def float_targets(rows: Training) -> Floats:
    """The targets as floats, in the form that keeps the most of their differences."""
    # Ties among decimals such as 1000000.1 survive only if they are scaled to whole numbers.
    centred = rows.target - rows.target[len(rows) // 2]
    bits = magnitude(centred[[0, -1]]).bit_length()
    if bits <= 53:
        return np.asarray(centred, dtype=np.float64)
    if isinstance(rows.data.target, Numbers):
        values = rows.data.target.values[rows.source]
        return values / 2 if np.abs(values).max() > 1e307 else values  # the range must be finite
    return np.asarray(centred / (1 << max(bits - 1000, 0)), dtype=np.float64)


def blank_tally(rows: int, classes: int) -> Tally:
    """A thread's working arrays."""
    total, left, gaps = np.zeros((3, classes + 16))  # padded, so that threads share no cache line
    slot = np.empty(rows, dtype=np.int32)
    return Tally(np.ones(rows), np.empty(rows), slot, total, left, gaps, _logs())


@cache
def _logs() -> Floats:
    counts = np.arange(2.0**17)
    return np.asarray(counts * np.log2(counts.clip(min=1)))


def _by_class(codes: NDArray[np.generic], labels: int) -> NDArray[np.intp]:
    return np.argsort(codes.astype(np.min_scalar_type(labels)), kind="stable")  # a radix sort
