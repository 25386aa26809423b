"""The rows of many nodes at once. Sorted by the leaf that they reach, a node's rows are a span."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Indices: TypeAlias = NDArray[np.intp]

_BATCH = 1 << 18  # rows listed at a time, so that memory does not grow with a tree's depth


class Batch(NamedTuple):
    """Some nodes that have rows, and the rows of each in turn."""

    nodes: Indices
    rows: Indices
    sizes: Indices

    def each(self, by_node: NDArray[Any]) -> NDArray[Any]:
        """For each listed row, its node's entry in an array over all nodes."""
        return np.repeat(by_node[self.nodes], self.sizes)

    def sums(self, listed: NDArray[Any]) -> NDArray[Any]:
        """Each node's sum of an array over the listed rows."""
        return np.asarray(np.add.reduceat(listed, np.cumsum(self.sizes) - self.sizes))


class Spans(NamedTuple):
    """Node i has the rows `order[bounds[0, i] : bounds[1, i]]`."""

    order: Indices
    bounds: Indices

    @classmethod
    def of(cls, keys: Indices, limits: Indices) -> Self:
        """For each node, the rows whose key is from `limits[0]` up to but not `limits[1]`."""
        order = np.argsort(keys)
        return cls(order, np.searchsorted(keys[order], limits))

    def sums(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each node's sum of an array over all rows: a difference of two running totals."""
        before, after = np.append(0, np.cumsum(values[self.order]))[self.bounds]
        return np.asarray(after - before)

    def batches(self) -> Iterator[Batch]:
        """Every node's rows, listed. That is as many as there are rows on each level."""
        start, end = self.bounds
        filled = np.flatnonzero(end > start)
        sizes = (end - start)[filled]
        firsts = np.flatnonzero(np.diff(np.cumsum(sizes) // _BATCH, prepend=-1))
        for first, last in pairwise([*firsts.tolist(), len(filled)]):
            nodes, counts = filled[first:last], sizes[first:last]
            shifts = np.repeat(end[nodes] - np.cumsum(counts), counts)
            yield Batch(nodes, self.order[np.arange(len(shifts)) + shifts], counts)
