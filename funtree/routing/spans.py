"""The rows of many nodes at once. Sorted by the leaf that they reach, a node's rows are a span."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Indices: TypeAlias = NDArray[np.intp]

_BATCH = 1 << 18  # rows listed at a time, so that memory does not grow with a tree's depth


class ListedRows(NamedTuple):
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
        sizes = np.bincount(keys, minlength=limits.max(initial=0))
        return cls(np.argsort(keys), np.append(0, np.cumsum(sizes))[limits])

    @classmethod
    def between(cls, order: Indices, edges: Indices) -> Self:
        """Nodes side by side, of which node i has the rows `order[edges[i] : edges[i + 1]]`."""
        return cls(order, np.stack([edges[:-1], edges[1:]]))

    @classmethod
    def of_all(cls, rows: int) -> Self:
        """One node, which has every row."""
        return cls.between(np.arange(rows), np.array([0, rows]))

    @classmethod
    def grouped(cls, group: Indices, count: int) -> Self:
        """The rows of `count` groups, each in its own order, given the group of every row."""
        order = np.argsort(group.astype(np.min_scalar_type(count)), kind="stable")  # a radix sort
        return cls.between(order, np.append(0, np.cumsum(np.bincount(group, minlength=count))))

    def each(self) -> list[Indices]:
        """The rows of each node."""
        return [self.order[start:end] for start, end in self.bounds.T.tolist()]

    def sums(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each node's sum of an array over all rows: a difference of two running totals."""
        listed, bounds = values.take(self.order, axis=0), self.bounds
        if listed.dtype == object and len(listed):  # each running total would be a new integer
            edges, bounds = self.pieces()
            listed = np.add.reduceat(listed, edges[:-1])
        before, after = np.append(0, np.cumsum(listed))[bounds]
        return np.asarray(after - before)

    def pieces(self) -> tuple[Indices, Indices]:
        """The edges of the stretches that no node's bound divides, and the bounds among those."""
        is_edge = np.zeros(len(self.order) + 1, bool)
        is_edge[self.bounds] = is_edge[[0, -1]] = True
        return np.flatnonzero(is_edge), np.cumsum(is_edge)[self.bounds] - 1

    def batches(self, size: int = 0) -> Iterator[ListedRows]:
        """Every node's rows, about `size` at a time. In all, those are the rows of each level."""
        start, end = self.bounds
        filled = np.flatnonzero(end > start)
        sizes = (end - start)[filled]
        firsts = np.flatnonzero(np.diff(np.cumsum(sizes) // (size or _BATCH), prepend=-1))
        for first, last in pairwise([*firsts.tolist(), len(filled)]):
            nodes, counts = filled[first:last], sizes[first:last]
            shifts = np.repeat(end[nodes] - np.cumsum(counts), counts)
            yield ListedRows(nodes, self.order[np.arange(len(shifts)) + shifts], counts)
