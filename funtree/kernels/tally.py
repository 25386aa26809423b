"""Adding up a node's rows, and scoring a division of them.

Classes and regression share one form. Each row adds an amount to one slot of a vector: its weight
to its class's slot, or its weighted, centred target to the only slot. Gini and squared error then
have the same score, the sum over both sides of |vector|² / weight. Gini on two classes is
regression on 0 and 1, and is done that way because one slot fits in a register. Rows are
numbered in order of target, so without weights a sum of zeros and ones needs only the keys.

A key usually stands for one row. In the histogram of a table that is too large to hold, it stands
for many that add to the same slot. Then `counts` gives the rows before each position of the column.
"""

from functools import cache
from math import frexp, ldexp, log2
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from funtree.support.jit import inlined, kernel

Keys: TypeAlias = NDArray[np.int64]
Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Records: TypeAlias = NDArray[Any]  # of a type that `record` made

ROW = 2**31 - 1  # key & ROW is the row
MISSING_RANK = 2**31 - 1  # key >> 32 is the rank, and this one is missing
EPSILON = 2.0**-52
NOTHING = -np.inf  # the score of no split at all

THRESHOLD, SUBSET, KNOWN = range(3)  # the kinds of binary split
NO_MISSING = -1  # the side for missing cells, at a node that has none


def record(*fields: str) -> np.dtype[np.void]:
    """An array type of named integers, which kernels can read and write in place."""
    return np.dtype([(name, np.int64) for name in fields])


class Sample(NamedTuple):
    """The training rows, which all threads share. Each writes only to its own nodes' stretches."""

    keys: Keys  # feature by position
    nominal: NDArray[np.bool_]  # by feature
    label: NDArray[np.int32]  # by row: the class, or the rank of a numeric target
    target: Floats  # by row
    weight: Floats  # by row
    boundary: int  # if there are just two targets, the first row that has the higher; otherwise 0
    order: NDArray[np.int32]  # by position: the rows, once they have reached their leaves
    crowded: Ints  # the features whose rare levels are pooled
    codes: NDArray[np.int32]  # crowded feature by row: the level, which a pooled key has lost


class Settings(NamedTuple):
    """The criterion and the limits of a binary tree."""

    classes: int  # those that have weight; 0 for regression
    entropy: bool
    weighted: bool
    one_against_rest: bool
    max_depth: int
    min_split: int
    min_leaf: int
    min_level: int


class BestSplit(NamedTuple):
    """The best split so far, or feature -1 if there is none. A subset's sides are kept apart."""

    feature: int
    kind: int
    cut: int  # for a threshold: how many known rows lie below it
    missing_side: int
    bar: float  # the score that a later split must exceed: this one's, and the tolerance


class WeightLimit(NamedTuple):
    """The least weight of a side, as `kernels.limits` holds it."""

    digits: Floats  # by row and digit: the rows' own weights
    sums: Floats  # the limit, and working sums, by digit


class Tally(NamedTuple):
    """One thread's working arrays."""

    weight: Floats  # by row
    amount: Floats  # by row
    slot: NDArray[np.int32]  # by row
    total: Floats  # by slot: the node's sums
    left: Floats  # by slot: the sums on the left of the split in hand
    missing: Floats  # by slot: the sums over the missing cells of the column in hand
    logs: Floats | None  # x·log2(x) for small whole numbers; without it, no scan is by entropy
    limit: WeightLimit | None


def blank_tally(
    rows: int, classes: int, limit: WeightLimit | None = None, *, entropy: bool = True
) -> Tally:
    """A tally for a table of this size."""
    total, left, missing = np.zeros((3, classes + 16))  # padded, so threads share no cache line
    slot, logs = np.empty(rows, dtype=np.int32), _logs() if entropy else None
    return Tally(np.ones(rows), np.empty(rows), slot, total, left, missing, logs, limit)


@cache
def _logs() -> Floats:
    counts = np.arange(2.0**17)
    return np.asarray(counts * np.log2(counts.clip(min=1)))


class OpenNode(NamedTuple):
    """What the scans need to know about the node in hand."""

    rows: int
    weight: float
    width: int  # the slots in use
    entropy: bool
    weighted: bool
    tolerance: float  # scores closer than this are tied
    boundary: int  # unless it is 0, a row's amount is not stored, but is `(row >= boundary) - mean`
    mean: float


class Missing(NamedTuple):
    """The missing cells of the column in hand. Their sums are in `Tally.missing`."""

    rows: int
    weight: float


@kernel
def xlogx(x: float, logs: Floats | None) -> float:
    if x <= 0:
        return 0.0
    if logs is not None and x < len(logs) and x == int(x):
        return logs[int(x)]  # type: ignore[no-any-return]
    return x * log2(x)


@kernel
def clear(vector: Floats, width: int) -> None:
    for k in range(width):
        vector[k] = 0.0


@inlined
def count_higher(keys: Keys, boundary: int) -> int:
    """How many of some rows have the higher of two targets. The processor counts many at once."""
    count = 0
    for i in range(len(keys)):
        count += int(keys[i] & ROW >= boundary)
    return count


@kernel
def add_rows(keys: Keys, tally: Tally, node: OpenNode, vector: Floats) -> float:
    """Add rows to a vector, and return their weight."""
    weight = 0.0
    if node.boundary:
        weight = float(len(keys))
        vector[0] += count_higher(keys, node.boundary) - node.mean * weight
    elif node.width == 1:
        amount = 0.0
        for i in range(len(keys)):
            amount += tally.amount[keys[i] & ROW]
            weight += tally.weight[keys[i] & ROW] if node.weighted else 1.0
        vector[0] += amount
    else:
        for i in range(len(keys)):
            row = keys[i] & ROW
            vector[tally.slot[row] & ROW] += tally.weight[row]
            weight += tally.weight[row]
    return weight


@kernel
def split_score(tally: Tally, node: OpenNode, weight: float, missing: float) -> float:
    """How good it is to split off `left`, plus `missing` (0 or 1) times the missing cells."""
    rest = node.weight - weight
    on_left = on_right = 0.0
    for k in range(node.width):
        left = tally.left[k] + missing * tally.missing[k]
        right = tally.total[k] - left
        on_left += xlogx(left, tally.logs) if node.entropy else left * left
        on_right += xlogx(right, tally.logs) if node.entropy else right * right
    if node.entropy:
        return (on_left - xlogx(weight, tally.logs)) + (on_right - xlogx(rest, tally.logs))
    return on_left / weight + on_right / rest


@inlined
def add_missing(keys: Keys, rows: int, tally: Tally, node: OpenNode) -> Missing:
    """Add up the keys of a column's missing cells, which stand for this many rows."""
    clear(tally.missing, node.width)
    return Missing(rows, add_rows(keys, tally, node, tally.missing) if rows else 0.0)


@kernel
def rows_before(position: int, counts: Ints | None) -> int:
    """The rows that a column holds before a position."""
    if counts is None:  # numba settles this when it compiles
        return position
    return counts[position]  # type: ignore[no-any-return]


@kernel
def position_after(rows: int, counts: Ints | None) -> int:
    """The first position of a column that has this many rows before it."""
    if counts is None:
        return rows
    position = 0
    while position < len(counts) and counts[position] < rows:
        position += 1
    return position


@kernel
def is_constant(column: Keys) -> bool:
    return column[0] >> 32 == column[-1] >> 32  # type: ignore[no-any-return]


@kernel
def count_known(column: Keys) -> int:
    known = len(column)
    while known > 0 and column[known - 1] >> 32 == MISSING_RANK:
        known -= 1
    return known


@kernel
def run_end(column: Keys, start: int) -> int:
    """Where the run of equal cells that begins at `start` ends."""
    last, end, stride = column[start] | ROW, start + 1, 32
    while end + stride <= len(column) and column[end + stride - 1] <= last:  # long runs are common
        end += stride
    while end < len(column) and column[end & ROW] <= last:
        end += 1
    return end


@kernel
def sort(numbers: Ints) -> None:
    """Shell sort: what is sorted here is nearly always short, and it needs no memory."""
    step = 1
    while step < len(numbers) // 3:
        step = 3 * step + 1
    while step > 0:
        for i in range(step, len(numbers)):
            moving = numbers[i]
            while i >= step and numbers[i - step] > moving:
                numbers[i] = numbers[i - step]
                i -= step
            numbers[i] = moving
        step //= 3


@kernel
def round_weights(keys: Keys, weight: Floats, tally: Tally) -> None:
    """Round a node's weights to the finest grid on which every sum of them is exact."""
    total = 0.0
    for i in range(len(keys)):
        total += weight[keys[i] & ROW]
    grid = ldexp(EPSILON, frexp(total)[1])
    unit = max(grid, EPSILON)  # a very light node is scaled up, so that no square underflows
    for i in range(len(keys)):
        row = keys[i] & ROW
        tally.weight[row] = max(int(weight[row] / grid + 0.5), 1) * unit


@kernel
def tally_classes(keys: Keys, label: NDArray[np.int32], tally: Tally, seen: Ints) -> int:
    """Give the classes that are present a slot each, in order; return how many there are.

    `seen` has two rows, with a cell for each class, and the first is zero between calls.
    """
    slots, present = seen[0], seen[1]
    width = 0
    for i in range(len(keys)):
        k = label[keys[i] & ROW]
        if slots[k] == 0:
            slots[k] = 1
            present[width] = k
            width += 1
    sort(present[:width])
    for k in range(width):
        slots[present[k]] = k
        tally.total[k] = 0.0
    for i in range(len(keys)):
        row = keys[i] & ROW
        tally.slot[row] = slots[label[row]]
        tally.total[tally.slot[row]] += tally.weight[row]
    for k in range(width):
        slots[present[k]] = 0
    return width


@kernel
def weigh_classes(rows: int, width: int, entropy: bool, weighted: bool, tally: Tally) -> OpenNode:
    """The node whose classes have been tallied. Its tolerance covers a score's rounding error."""
    weight = 0.0
    for k in range(width):
        weight += tally.total[k]
    size = weight * (1 + abs(log2(weight)) if entropy else 1.0)
    return OpenNode(rows, weight, width, entropy, weighted, size * (64 + width) * EPSILON, 0, 0.0)


@kernel
def tally_targets(keys: Keys, target: Floats, weighted: bool, tally: Tally) -> OpenNode:
    """Centre a node's targets and scale them to a range of 1, so that no scale is special."""
    first, last = ROW, 0
    for i in range(len(keys)):
        first, last = min(first, keys[i] & ROW), max(last, keys[i] & ROW)
    low, high = target[first], target[last]  # the rows are in order of target
    span = high - low if high > low else 1.0
    weight = total = 0.0
    for i in range(len(keys)):
        row = keys[i] & ROW
        tally.amount[row] = y = (target[row] - low) / span
        w = tally.weight[row] if weighted else 1.0
        weight, total = weight + w, total + w * y
    mean, drift, error = total / weight, 0.0, 0.0
    for i in range(len(keys) if weighted else 0):  # a heavy row would magnify the mean's rounding
        row = keys[i] & ROW
        drift += tally.weight[row] * (tally.amount[row] - mean)
    drift /= weight
    for i in range(len(keys)):
        row = keys[i] & ROW
        centred = tally.amount[row] - mean - drift
        tally.amount[row] = amount = centred * (tally.weight[row] if weighted else 1.0)
        error += amount * centred
    tally.total[0] = 0.0
    return weigh_targets(len(keys), weight, error, weighted)


@kernel
def count_targets(keys: Keys, boundary: int, tally: Tally) -> OpenNode:
    """`tally_targets` for two targets and no weights, where a row's number tells its target."""
    rows, higher = len(keys), count_higher(keys, boundary)
    mean, tally.total[0] = higher / rows, 0.0
    tolerance = weigh_targets(rows, float(rows), mean * (rows - higher), False).tolerance
    return OpenNode(rows, float(rows), 1, False, False, tolerance, boundary, mean)


@kernel
def weigh_targets(rows: int, weight: float, error: float, weighted: bool) -> OpenNode:
    """The node of one slot, whose centred targets have this squared error."""
    return OpenNode(rows, weight, 1, False, weighted, error * 4 * (64 + rows) * EPSILON, 0, 0.0)
