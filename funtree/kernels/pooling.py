"""At each node, the levels of a crowded column that are rare there are searched as one.

A column such as a name or a job title has so many levels that some subset of them fits any target.
It then wins every split, and says nothing about new rows. A level that is common in the table is
still rare in a small node, so the pool is made node by node.

A level has no more rows in a child than in its parent, so once it is in the pool it stays there.
The column is therefore changed in place: the pool's keys get one rank, the last before the missing
cells, and every search then sees one level.
"""

import numpy as np
from numpy.typing import NDArray

from funtree.kernels.tally import (
    MISSING_RANK,
    ROW,
    Ints,
    Keys,
    Sample,
    count_known,
    is_constant,
    run_end,
)
from funtree.support.jit import kernel

MANY_LEVELS = 32  # a column is crowded if it has more levels than this, and some of them are rare
MIN_LEVEL = 5  # by default, a level with fewer rows at a node is rare there
POOL = MISSING_RANK - 1  # the rank of the pool


@kernel
def pool_column(column: Keys, min_level: int, spare: Keys) -> int:
    """Move the levels of fewer than `min_level` rows into the pool, and count the rows moved."""
    start, moved = 0, 0
    while start < len(column) and column[start] >> 32 < POOL:
        end = run_end(column, start)
        if end - start < min_level:
            for i in range(start, end):
                spare[moved + i - start] = POOL << 32 | column[i] & ROW
            moved += end - start
        elif moved:
            for i in range(start, end):
                column[i - moved] = column[i]
        start = end
    for i in range(moved):
        column[start - moved + i] = spare[i]
    return moved


@kernel
def sort_pool(column: Keys, by_target: Keys, is_pooled: NDArray[np.uint8]) -> None:
    """Put the pool's rows in order of target, as those of every other level are."""
    place = count_known(column)
    for i in range(len(column)):
        is_pooled[column[i] & ROW] = column[i] >> 32 == POOL
    for i in range(len(by_target) - 1, -1, -1):
        if is_pooled[by_target[i] & ROW]:
            place -= 1
            column[place] = POOL << 32 | by_target[i] & ROW


@kernel
def pool_node(
    start: int, end: int, sample: Sample, min_level: int, spare: Keys, marks: NDArray[np.uint8]
) -> None:
    """Pool the rare levels of each crowded column of a node."""
    has_target = len(sample.keys) > len(sample.nominal)  # only quantiles need the rows in order
    for feature in sample.crowded:
        column = sample.keys[feature][start:end]
        if not is_constant(column) and pool_column(column, min_level, spare) and has_target:
            sort_pool(column, sample.keys[-1][start:end], marks)


@kernel
def has_pool(column: Keys) -> bool:
    """Whether a column without missing cells has any in the pool."""
    return column[-1] >> 32 == POOL  # type: ignore[no-any-return]


@kernel
def list_pool(keys: Keys, feature: int, sample: Sample, codes: Ints) -> int:
    """Write the codes of the levels in a feature's pool, and count them. Some may repeat."""
    place, count = 0, 0
    while sample.crowded[place] != feature:
        place += 1
    for i in range(len(keys)):
        codes[count] = sample.codes[place, keys[i] & ROW]
        count += int(count == 0 or codes[count] != codes[count - 1])
    return count
