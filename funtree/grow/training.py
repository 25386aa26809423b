"""A Dataset as the kernels want it: rows of positive weight in a canonical order, and sorted keys.

Rows are ordered by target and weight, and presorting orders equal cells by row. Rows that
still tie add the same amounts, so every float sum is the same however the table was shuffled.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from math import ceil, inf
from typing import Any, TypeGuard, cast, final

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from funtree.data.columns import (
    MISSING,
    Categories,
    Codes,
    Column,
    Numbers,
    is_nominal,
    keys,
)
from funtree.data.dataset import Dataset, check_dataset
from funtree.data.decimals import Integers, scaled, scaled_digits, summable, wide_enough
from funtree.errors import DataError, whole
from funtree.kernels.limits import DIGIT_BITS
from funtree.kernels.pooling import MANY_LEVELS
from funtree.kernels.sorting import sort_by_rank
from funtree.kernels.tally import MISSING_RANK, Floats, Keys, Sample
from funtree.objectives.plain import objective_of
from funtree.routing.spans import Spans
from funtree.support.digits import Digits
from funtree.support.jit import is_loaded, runner
from funtree.support.numbers import Number, non_negative, with_common_denominator
from funtree.support.ratios import Ratios
from funtree.support.threads import mapped

NO_LIMIT = 2**62  # more rows or levels than any tree has, in a number that a kernel can hold

SHORT = 1024  # rows. In fewer, calling numpy for each column would take longer than sorting it
_BLOCK_CELLS = 1 << 17


@final
@frozen(eq=False)
class Training:
    """The rows that count. Arrays here are indexed by canonical row."""

    data: Dataset
    source: NDArray[np.intp]  # each row's number in the Dataset
    label: NDArray[np.int32]  # the class, or the rank of a numeric target
    scaled_weight: Digits  # exact, in units of 1 / denominator
    denominator: int
    scaled_target: Callable[[], tuple[Integers, int]]  # cached, since long decimals are slow

    def __len__(self) -> int:
        return len(self.source)

    @cached_property
    def weight(self) -> Integers:
        """The same weights in one array, of a type that can hold their sum."""
        return summable(self.scaled_weight.array())

    @property
    def target(self) -> Integers:
        """The class, or a numeric target exactly, in units of 1 / scale."""
        return self.scaled_target()[0]

    @property
    def scale(self) -> int:
        return self.scaled_target()[1]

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
    if data.sorting is not None:
        source = data.sorting.source
    elif data.weights is None:
        source = Spans.grouped(target, labels).order if labels else np.argsort(target)
    else:
        source = np.argsort(data.weights.values)
        source = source[data.weights.values[source] > 0]
        narrow = target.astype(np.min_scalar_type(labels)) if labels else target  # for a radix sort
        source = source[np.argsort(narrow[source], kind="stable")]
    if not len(source):
        raise DataError("there are no rows of positive weight to learn from")
    weight, denominator = Digits.of(np.ones(len(source), np.int64)), 1
    if data.weights is not None:
        weight, denominator = scaled_digits(data.weights.take(source))
    if isinstance(data.target, Categories):
        label = data.target.codes[source]
        return Training(data, source, label, weight, denominator, lambda: (label, 1))
    label = _dense_ranks(target[source]).astype(np.int32)
    scaled_target = cache(partial(scaled, data.target.take(source)))
    return Training(data, source, label, weight, denominator, scaled_target)


def has_many_levels(column: Column) -> TypeGuard[Categories]:
    """Whether a column is unordered, and has more than `MANY_LEVELS` levels, with rows or not."""
    return is_nominal(column) and len(column.levels) > MANY_LEVELS


def level_sizes(rows: Training, column: Categories) -> NDArray[np.intp]:
    """The number of rows of each level."""
    return np.bincount(column.codes[rows.source] + 1, minlength=len(column.levels) + 1)[1:]


def is_crowded(sizes: NDArray[np.integer], min_level: int) -> bool:
    """Whether more than `MANY_LEVELS` levels have rows, and some have fewer than `min_level`."""
    return bool(np.count_nonzero(sizes) > MANY_LEVELS and sizes[sizes > 0].min() < min_level)


def crowded_features(rows: Training, min_level: int) -> list[int]:
    """The features whose rare levels are pooled at each node of this table's tree."""
    return [
        feature
        for feature, column in enumerate(rows.data.features)
        if has_many_levels(column) and is_crowded(level_sizes(rows, column), min_level)
    ]


def without_zero_weights(data: Dataset) -> Dataset:
    """The table without its rows of weight zero."""
    check_dataset(data)
    if data.weights is None or data.weights.values.all():
        return data
    return data.part(data.weights.values > 0)


def feature_named(data: Dataset, name: str) -> Column:
    """The column of a feature. The target is not one."""
    column = data.column(name)
    if column is data.target:
        raise DataError(f"{name!r} is the target, and a tree asks only about features")
    return column


def depth_limit(max_depth: int | None) -> int:
    """`max_depth` as a number that a kernel can hold."""
    return NO_LIMIT if max_depth is None else min(whole("max_depth", max_depth, least=0), NO_LIMIT)


def class_factors(data: Dataset) -> list[int] | None:
    """The objective's class weights as whole numbers, or `None` if all classes count alike."""
    labels = data.target.levels if isinstance(data.target, Categories) else ()
    class_weights = objective_of(data).class_weights(labels)
    return with_common_denominator(class_weights)[:-1] if len(set(class_weights)) > 1 else None


def with_class_weights(rows: Training) -> Training:
    """The rows with the weights by which splits are chosen. Stats are never counted with these."""
    if (factors := class_factors(rows.data)) is None:
        return rows
    bound = int(rows.weight.sum()) * max(factors)
    by_label = wide_enough(np.array(factors, object), bound=bound)
    weight = wide_enough(rows.weight, bound=bound) * by_label[rows.label]
    return evolve(rows, scaled_weight=Digits.of(weight))


def kernel_weights(rows: Training) -> Floats:
    """The weights in a unit that makes their sums exact, or failing that keeps them in range."""
    digits = rows.scaled_weight
    total = int(digits.with_room().map(partial(np.sum, keepdims=True)).total())
    most = int(np.gcd.reduce(digits[:64].array()))  # no common factor is larger
    if total // most >= 2**63:  # the last line's result, without an object for each row
        rough = digits.over(total)
        heaviest = int(digits[rough > rough.max() * (1 - 2**-40)].array().max())
        return Ratios.over(digits, heaviest).nearest().clip(min=1e-280)
    weight = rows.weight // np.gcd.reduce(rows.weight) if most > 1 else rows.weight
    if weight.sum() < 2**52:
        return np.asarray(weight, dtype=np.float64)
    return np.asarray(weight / weight.max(), dtype=np.float64).clip(min=1e-280)


def least_weight(rows: Training, min_weight: Number) -> int:
    """`min_weight` in the unit of `rows.weight`. A leaf is allowed if it weighs this or more."""
    return ceil(non_negative("min_weight", min_weight) * rows.denominator)


def weight_digits(rows: Training, min_weight: Number) -> tuple[Floats, Floats]:
    """The digits of each row's weight and of `min_weight`; none, if every row weighs enough."""
    least = min(least_weight(rows, min_weight), int(rows.weight.sum()) if min_weight else 0)
    count = ceil(least.bit_length() / DIGIT_BITS) if least and least > rows.weight.min() else 0
    digits = np.zeros((len(rows) + 1, count))
    if count:  # a row that is enough by itself need weigh no more than that
        capped = np.append(np.minimum(rows.weight, least), np.array([least], rows.weight.dtype))
        for k in range(count):
            digits[:, k] = capped >> DIGIT_BITS * k & (1 << DIGIT_BITS) - 1
    return digits[:-1], digits[-1]


def kernel_targets(rows: Training) -> Floats:
    """The targets as floats, in the form that keeps the most of their differences.

    Ties among decimals such as 1000000.1 survive only if they are scaled to whole numbers, so that
    is done wherever floats can hold those.
    """
    column, ends = rows.data.target, [0, len(rows) // 2, -1]
    if isinstance(column, Numbers):
        column = evolve(column, scaled=None)  # a larger table's unit might choose otherwise
        # Three rows have no more decimal places than all do, and may spare scaling the others.
        for some in rows.source[ends], rows.source:
            target, _ = scaled(column.take(some))
            if _bits_from_middle(target) > 53:
                values = column.values[rows.source]
                return values / 2 if np.abs(values).max() > 1e307 else values  # a finite range
    else:
        target = rows.target
    centred, excess = target - target[ends[1]], _bits_from_middle(target) - 1000
    return np.asarray(centred / (1 << excess) if excess > 0 else centred, dtype=np.float64)


def _bits_from_middle(ordered: Integers) -> int:
    low, middle, high = ordered[[0, len(ordered) // 2, -1]].tolist()
    return int(max(middle - low, high - middle)).bit_length()


def kernel_sample(
    rows: Training, keys: Keys, target: Floats, weight: Floats, crowded: Sequence[int] = ()
) -> Sample:
    """The rows as the kernels of binary splits take them."""
    codes = np.empty((len(crowded), len(rows)), np.int32)
    for place, feature in enumerate(crowded):
        codes[place] = cast("Categories", rows.data.features[feature]).codes[rows.source]
    order, features = np.arange(len(rows), dtype=np.int32), np.array(crowded, np.int64)
    highest = int(rows.label.searchsorted(rows.label[-1]))
    boundary = highest if rows.label[0] == rows.label[highest - 1] else 0
    return Sample(keys, rows.nominal, rows.label, target, weight, boundary, order, features, codes)


def presorted(features: Sequence[Column], source: NDArray[np.intp], threads: int) -> Keys:
    """Each feature's keys in order, for the rows that `source` lists."""
    keys = np.empty((len(features), len(source)), dtype=np.int64)
    size = _BLOCK_CELLS // (len(source) + 1) + 1
    blocks = [slice(start, start + size) for start in range(0, len(features), size)]
    sort = _sort_each if len(source) > SHORT else _sort_together
    mapped(lambda block: sort(features[block], source, keys[block]), blocks, threads)
    return keys


def sorted_features(rows: Training, threads: int) -> Keys:
    """The `presorted` keys of the rows' features."""
    if rows.data.sorting is not None:
        return cast("Keys", rows.data.sorting.keys())
    return presorted(rows.data.features, rows.source, threads)


def _dense_ranks(ordered: NDArray[np.generic]) -> NDArray[np.int64]:
    """For sorted values, how many distinct ones come before each."""
    ranks = np.zeros(len(ordered), dtype=np.int64)
    np.cumsum(ordered[1:] != ordered[:-1], out=ranks[1:])
    return ranks


def _sort_each(columns: Sequence[Column], source: NDArray[np.intp], keys: Keys) -> None:
    """Write the keys of some long columns. One call of a kernel sorts all that have codes."""
    codes: list[Any] = list(map(_codes, columns))
    coded = [i for i, each in enumerate(codes) if each is not None]
    for i in set(range(len(columns))).difference(coded):
        _sort_floats(cast("Numbers", columns[i]).values[source], keys[i])
    if coded and is_loaded():
        ranks = np.array([codes[i] for i in coded], np.int32).take(source, axis=1)
        tops = ranks.max(axis=1)
        places = np.empty(tops.max() + 2, np.int32)
        return runner(sort_by_rank, work=inf)(ranks, tops, np.array(coded), places, keys)
    for i in coded:  # the code of a missing cell is all ones, and so becomes the highest rank
        keys[i] = (codes[i][source] & MISSING_RANK).astype(np.int64) << 32 | np.arange(len(source))
        keys[i].sort()


def _codes(column: Column) -> Codes | None:
    """Codes in the order of the cells. Whole numbers that lie close together are their own."""
    if not isinstance(column, Numbers):
        return column.codes
    values = column.values
    if (np.floor(values[:16]) < values[:16]).any():
        return None
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if not high - low < 4 * len(values) < 2**30 or ((codes := np.floor(values)) < values).any():
        return None
    codes -= low  # in place, since fresh memory would take longer than the arithmetic
    return np.asarray(np.fmax(codes, MISSING, out=codes), np.int32)


def _sort_together(columns: Sequence[Column], source: NDArray[np.intp], keys: Keys) -> None:
    """Write the keys of several short columns at once."""
    floats = [i for i, column in enumerate(columns) if isinstance(column, Numbers)]
    cells = np.array([c.values if isinstance(c, Numbers) else c.codes for c in columns], float)
    cells = cells.take(source, axis=1)
    order = np.argsort(cells, axis=1)
    cells = np.take_along_axis(cells, order, axis=1)
    ranks = np.zeros(cells.shape, np.int64)
    np.cumsum(cells[:, 1:] != cells[:, :-1], axis=1, out=ranks[:, 1:])
    ranks[np.isnan(cells)] = MISSING_RANK
    coded = np.setdiff1d(np.arange(len(columns)), floats, assume_unique=True)
    ranks[coded] = cells[coded].astype(np.int64) & MISSING_RANK
    np.bitwise_or(ranks << 32, order, out=keys)
    keys.sort(axis=1)


def _sort_floats(values: Floats, keys: Keys) -> None:
    """A float's high bits and its row fit one integer, which sorts faster than `argsort` does."""
    missing = np.isnan(values)
    row_mask, known = (1 << len(values).bit_length()) - 1, len(values) - np.count_nonzero(missing)
    bits = (values + 0.0).view(np.int64)  # -0.0 becomes 0.0
    np.bitwise_xor(bits, bits >> 63 & (2**63 - 1), out=keys)  # now in order as the floats are
    keys[missing] = 2**63 - 1
    keys &= ~row_mask
    keys |= np.arange(len(values))
    keys.sort()
    keys &= row_mask
    ordered = values[keys[:known]]
    if (ordered[1:] < ordered[:-1]).any():  # a few differ only in their low bits
        again = np.argsort(ordered, kind="stable")
        keys[:known], ordered = keys[again], ordered[again]
    keys[:known] |= _dense_ranks(ordered) << 32
    keys[known:] |= MISSING_RANK << 32
