"""Sets of rows, the splits that have been tried on each, and its cheapest tree of each size.

Two routes to the same rows meet in one vertex, so that what is found on one serves the other. A
vertex's table follows from its children's by a min-plus convolution, as in `best_by_size`.
"""

from heapq import heappop, heappush
from typing import NamedTuple, TypeAlias

import numpy as np

from funtree.kernels.drafts import share_leaves
from funtree.kernels.histograms import RankTest
from funtree.support.jit import runner

RowsKey: TypeAlias = tuple[int, int]  # how many rows, and their hash


class Edge(NamedTuple):
    """A test, and the two sets of rows into which it divides a vertex."""

    test: RankTest
    left: "Vertex"
    right: "Vertex"


class Vertex:
    """A set of rows. `costs[k - 1]` is the least known with at most k leaves."""

    def __init__(self, key: RowsKey, cost: float) -> None:
        self.key, self.costs = key, np.array([cost])
        self.shares, self.splits = np.zeros((2, 1), np.int64)  # as `share_leaves` fills them
        self.edges: list[Edge] = []
        self.parents: list[tuple[Vertex, int]] = []  # each with the place of its edge
        self.known_children: dict[int, tuple[BestTree, ...]] = {1: ()}

    def within(self, leaves: int) -> "BestTree":
        """The cheapest tree of at most so many leaves."""
        leaves = min(leaves, len(self.costs))
        while leaves > 1 and not self.shares[leaves - 1]:
            leaves -= 1
        return BestTree(self, leaves)

    def by_size(self) -> list["BestTree"]:
        """The cheapest tree within each size, for as long as more leaves may help."""
        return [self.within(leaves + 1) for leaves in range(len(self.costs))]

    def widen(self, length: int) -> None:
        """Make room in the tables. More leaves can always go unused."""
        if length > len(self.costs):
            self.costs = self.costs.take(np.arange(length), mode="clip")
            wider = np.zeros((2, length), np.int64)
            wider[:, : len(self.shares)] = self.shares, self.splits
            self.shares, self.splits = wider


class BestTree(NamedTuple):
    """The cheapest tree of a vertex and a size."""

    vertex: Vertex
    leaves: int

    @property
    def edge(self) -> Edge:
        return self.vertex.edges[int(self.vertex.splits[self.leaves - 1])]

    @property
    def cost(self) -> float:
        return float(self.vertex.costs[self.leaves - 1])

    @property
    def children(self) -> tuple["BestTree", ...]:
        vertex, leaves = self
        if leaves not in vertex.known_children:
            (_, left, right), share = self.edge, int(vertex.shares[leaves - 1])
            vertex.known_children[leaves] = left.within(share), right.within(leaves - share)
        return vertex.known_children[leaves]


class SplitGraph:
    """All the vertices. After `connect`, tables are out of date until `update`."""

    def __init__(self, max_leaves: int, tolerance: float, work: float) -> None:
        self._max_leaves, self._tolerance = max_leaves, tolerance
        self._share = runner(share_leaves, work=work)
        self._vertices: dict[RowsKey, Vertex] = {}
        self._connected: set[tuple[RowsKey, RowsKey]] = set()
        self._stale: dict[RowsKey, set[int]] = {}
        self._queue: list[RowsKey] = []

    def vertex(self, key: RowsKey, cost: float) -> Vertex:
        """The vertex of some rows, which cost so much as a leaf."""
        if key not in self._vertices:
            self._vertices[key] = Vertex(key, cost)
        return self._vertices[key]

    def connect(self, parent: Vertex, edge: Edge) -> None:
        """Add a split, unless another test is known to divide these rows in the same way."""
        if (division := (parent.key, min(edge.left.key, edge.right.key))) not in self._connected:
            self._connected.add(division)
            for child in edge.left, edge.right:
                child.parents.append((parent, len(parent.edges)))
            self._mark_stale(parent, len(parent.edges))
            parent.edges.append(edge)

    def update(self) -> int:
        """Carry what is new up to the root, fewest rows first. Returns the edges relaxed."""
        relaxed = 0
        while self._queue:
            vertex = self._vertices[heappop(self._queue)]
            vertex.known_children = {1: ()}
            improved = [self._relax(vertex, edge) for edge in sorted(self._stale.pop(vertex.key))]
            relaxed += len(improved)
            for parent, edge in vertex.parents if any(improved) else ():
                self._mark_stale(parent, edge)
        return relaxed

    def _mark_stale(self, vertex: Vertex, edge: int) -> None:
        if vertex.key not in self._stale:
            heappush(self._queue, vertex.key)
        self._stale.setdefault(vertex.key, set()).add(edge)

    def _relax(self, vertex: Vertex, edge: int) -> bool:
        """Lower a vertex's costs by one of its edges, and say whether any fell."""
        _, left, right = vertex.edges[edge]
        vertex.widen(min(len(left.costs) + len(right.costs), self._max_leaves))
        tables = vertex.costs, vertex.shares, vertex.splits
        return self._share(left.costs, right.costs, self._tolerance, *tables, edge)
