"""The loops that visit every cell of a large table."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from funtree.kernels.tally import Floats, Ints
from funtree.large.store import GAP
from funtree.support.jit import kernel

ORDERED = -1
_LANES = 512  # searches that advance together, so that the processor overlaps them


class Forks(NamedTuple):
    """A growing tree in terms of keys. Each array has a cell for each node, except `sides`.

    A node's children are `first` and the one after it. A leaf leads to itself.
    """

    feature: Ints
    limit: Ints  # greater keys go right
    gap_side: Ints
    first: Ints
    table: Ints  # ORDERED, or where the side of each code begins in `sides`
    sides: NDArray[np.uint8]


class Census(NamedTuple):
    """Each node's size and targets, and its ends in the feature that its parent asks about."""

    rows: Ints
    weight: Floats
    total: Floats
    low: Floats
    high: Floats
    least_key: Ints
    greatest_key: Ints


@kernel
def follow(forks: Forks, depth: int, keys: Ints, at: NDArray[np.uint32]) -> None:
    """Move each row `depth` levels down from the node that it is `at`."""
    for start in range(0, len(at), _LANES):
        for _ in range(depth):
            for row in range(start, min(start + _LANES, len(at))):
                node = at[np.uint64(row)]
                key = keys[np.uint64(forks.feature[node]), np.uint64(row)]
                side = int(key > forks.limit[node])
                if key == GAP:
                    side = forks.gap_side[node]
                elif forks.table[node] != ORDERED:
                    side = int(forks.sides[forks.table[node] + key])
                at[np.uint64(row)] = forks.first[node] + side


@kernel
def count_rows(slot: Ints, weight: Floats, target: Floats, keys: Ints, census: Census) -> None:
    """Add each row to the census of its node."""
    for i in range(len(slot)):
        node, y, key = np.uint64(slot[i]), target[i], keys[i]
        census.rows[node] += 1
        census.weight[node] += weight[i]
        census.total[node] += weight[i] * y
        census.low[node] = min(census.low[node], y)
        census.high[node] = max(census.high[node], y)
        if key != GAP:
            census.least_key[node] = min(census.least_key[node], key)
            census.greatest_key[node] = max(census.greatest_key[node], key)


@kernel
def add_to_bins(
    bins: NDArray[Any], rows: Ints, place: Ints, channel: Ints, amount: Floats, weight: Floats,
    sums: Floats,
) -> None:  # fmt: skip
    """Add rows to one feature's histograms. Row `rows[i]` has its node's bins from `place[i]`."""
    for i in range(len(rows)):
        at = np.uint64(place[i] + int(bins[np.uint64(rows[i])]))
        moved, own, added = weight[i], np.uint64(channel[i]), amount[i]
        sums[at, 0] += 1.0
        sums[at, 1] += moved
        sums[at, own] += added
