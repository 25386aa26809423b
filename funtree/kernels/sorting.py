"""Sorting a column's keys without comparing them, where its cells already have ranks."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from funtree.kernels.tally import MISSING_RANK, ROW, Ints, Keys
from funtree.support.jit import kernel

Codes: TypeAlias = NDArray[np.int32]


@kernel
def sort_by_rank(ranks: Codes, tops: Codes, columns: Ints, places: Codes, keys: Keys) -> None:
    """A counting sort of some columns, given each one's ranks, from -1 (last) up to its top."""
    for i in range(len(ranks)):
        own, counts, out = ranks[i], places[: tops[i] + 2], keys[columns[i]]
        for rank in range(len(counts)):
            counts[rank] = 0
        for row in range(len(own)):
            counts[own[row]] += 1
        before = 0
        for rank in range(len(counts)):
            counts[rank], before = before, before + int(counts[rank])
        for row in range(len(own)):
            out[counts[own[row]] & ROW] = (np.int64(own[row]) & MISSING_RANK) << 32 | row
            counts[own[row]] += 1
