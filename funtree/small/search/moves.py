"""The local search: a graph of all that has been found, and two moves that add to it.

A vertex is a set of rows, with the splits that have been tried on it and its cheapest tree of each
size. Two routes to the same rows meet in one vertex, so that what is found on one serves the other.
A vertex's table follows from its children's by a min-plus convolution, as in `best_by_size`.

`_try_splits` tries other first tests on a set of rows, and completes each greedily. `_retest`
chooses a subtree's first test again with all below it fixed, as alternating optimisation does.
Effort is counted in steps and never in time, so that the result is the same on every machine.
"""

from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from funtree.kernels.drafts import EXTENT, Draft, DraftArrays, complete, send_rows, share_leaves
from funtree.kernels.histograms import (
    CUT,
    FEATURE,
    REAL,
    SIDES,
    WEIGHT,
    BinnedRows,
    LeafCost,
    RankTest,
    RowNumbers,
    partition_rows,
)
from funtree.kernels.pooling import MIN_LEVEL
from funtree.kernels.tally import NOTHING, Floats, Ints
from funtree.small.ranks import Ranks, blank_splits
from funtree.support.jit import runner

RowsKey: TypeAlias = tuple[int, int]  # how many rows, and their hash

_FEATURES = 8  # whose splits are tried at a vertex; 2 if the best trees have it only as a leaf
_QUANTILES = np.array([0.25, 0.5, 0.75])
_LONGEST = 64  # leaves in a greedy completion
_MOST_SUMS = 2**25  # in all the histograms of one completion
_CALL = 20_000  # the steps that a kernel could take while Python prepares a call
_SPLITTING = 0.7  # the share of the steps after which tests are only chosen again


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


class Located(NamedTuple):
    """Where a subtree is in one of the best trees: its rows, and the vertices above it."""

    rows: RowNumbers
    above: tuple[Vertex, ...]


class LocalSearch:
    """One search of a table. It starts from a binary tree, whose tests `test_of` gives in ranks."""

    def __init__(
        self, table: BinnedRows, cost: LeafCost, max_leaves: int, start: Any,
        test_of: Callable[[Any], Sequence[int]],
    ) -> None:  # fmt: skip
        self.table, self._cost, self._max_leaves, self._steps = table, cost, max_leaves, 0
        affordable = _MOST_SUMS // table.width // len(table.top_rank)
        self._longest = max(2, min(max_leaves, _LONGEST, affordable))
        self._arrays = _draft_arrays(table, 2 * max(max_leaves, 2), self._longest)
        self._growing = self._blank_draft(2 * self._longest)
        self._savings = np.zeros(len(table.weight))
        work = 300 * table.ranks.size
        self._graph = SplitGraph(max_leaves, cost.tolerance, work)
        self._complete, self._send_rows = runner(complete, work=work), runner(send_rows, work=work)
        self._partition = runner(partition_rows, work=work)
        everything = np.arange(len(table.weight), dtype=np.uint32)
        self.root = self._add(self._draft(start, test_of), everything)
        self.rows = {self.root: everything}  # of each vertex of the best trees

    def improve(self, steps: float) -> Sequence[BestTree]:
        """Go on until nothing changes or the steps are spent. Gives the best trees' subtrees.

        Other splits are tried at each vertex from the top down, and then each test is chosen again.
        """
        tried: dict[Vertex, bool] = {}  # whether widely
        retested: set[tuple[BestTree, float]] = set()
        while True:
            best = self._best_subtrees()
            used = {self.root: self._max_leaves}  # the most leaves that each vertex has in them
            for vertex, leaves in best:
                used[vertex] = max(leaves, used.get(vertex, 0))
            waiting = {v for v in used if v not in tried or (used[v] > 1 and not tried[v])}
            changed = [t for t in best if t.leaves > 1 and (t, t.cost) not in retested]
            if self._steps >= steps or not (waiting or changed):
                return list(best)
            if waiting and (self._steps < _SPLITTING * steps or not changed):
                for (vertex, _), (rows, above) in best.items():
                    ready = vertex in waiting and waiting.isdisjoint(above)
                    if ready and tried.get(vertex) != (used[vertex] > 1) and self._steps < steps:
                        tried[vertex] = used[vertex] > 1
                        room = min(self._max_leaves - len(above), used[vertex] * 5 // 4 + 2)
                        self._try_splits(vertex, rows, max(room, 2), widely=tried[vertex])
            else:
                for tree in changed:
                    if self._steps < steps:
                        retested.add((tree, tree.cost))
                        self._retest(tree, best[tree].rows)

    def sums(self, rows: RowNumbers) -> Floats:
        """The vector of sums of some rows."""
        self._send(rows, self._blank_draft(1))
        return np.array(self._arrays.sums[0])

    def _best_subtrees(self) -> dict[BestTree, Located]:
        """Every subtree of the best tree of every size, with parents before their children."""
        self._steps += _CALL // 2 * self._graph.update()
        rows = self.rows
        found = dict.fromkeys(self.root.by_size(), Located(rows[self.root], ()))
        pending = list(found)
        for tree in pending:
            (own, above), children = found[tree], tree.children
            if any(child.vertex not in rows for child in children):
                rows[tree.edge.left], rows[tree.edge.right] = self._divided(own, tree.edge.test)
            for child in children:
                if child not in found:
                    found[child] = Located(rows[child.vertex], (*above, tree.vertex))
                    pending.append(child)
        self._steps += _CALL // 5 * len(found)
        self.rows = {tree.vertex: place.rows for tree, place in found.items()}
        return found

    def _try_splits(self, vertex: Vertex, rows: RowNumbers, leaves: int, *, widely: bool) -> None:
        """Try promising first tests, complete each greedily, and keep the best of each size."""
        leaves = min(leaves, self._longest)
        self._grow(rows, 1)
        costs = vertex.costs.take(np.arange(leaves), mode="clip")
        winners: dict[int, Draft] = {}
        for test in list(self._promising(widely)):
            self._growing.tests[0] = test
            nodes = self._grow(rows, leaves)
            found = self._arrays.cheapest[0, : nodes // 2 + 1]
            better = np.flatnonzero(found < costs[: len(found)] - self._cost.tolerance)
            if len(better):
                costs[better] = found[better]
                draft = Draft(self._growing.tests[:nodes].copy(), self._growing.left[:nodes].copy())
                winners |= dict.fromkeys(better.tolist(), draft)
        for draft in {id(draft): draft for draft in winners.values()}.values():
            self._add(draft, rows)

    def _promising(self, widely: bool) -> Iterator[RankTest]:
        """The best features' own splits; if `widely`, with their cuts at the quartiles too."""
        table, splits, least = self.table, self._arrays.splits, self._cost.min_leaf
        best_first = np.argsort(-splits.score, kind="stable").tolist()
        for feature in best_first[: _FEATURES if widely else 2]:
            if splits.score[feature] == NOTHING:
                return
            yield (best := splits.tests[feature].copy())
            if widely and not table.nominal[feature]:
                first, end = table.first_bin[feature : feature + 2]
                bins = self._arrays.histograms[0, first:end]
                real, weight = bins[1:, REAL].cumsum(), bins[1:, WEIGHT].cumsum()
                for at in dict.fromkeys(weight.searchsorted(weight[-1] * _QUANTILES).tolist()):
                    cut = table.top_rank[first + 1 + at]
                    if cut != best[CUT] and least <= real[at] <= real[-1] - least:
                        yield self._test(feature, cut, best[SIDES:])

    def _retest(self, tree: BestTree, rows: RowNumbers) -> None:
        """Choose a tree's first test again, with its subtrees and their predictions fixed."""
        draft, test = self._draft(tree, lambda node: node.edge.test), tree.edge.test
        self._send(rows, draft, with_savings=True)
        self._steps += len(rows) * (len(self.table.nominal) + 40) + 5 * _CALL
        savings, (left, _) = self._savings.take(rows), self._divided(rows, test)
        bar = self._savings.take(left).sum() + 2**20 * self._cost.tolerance
        for feature in dict.fromkeys([int(test[FEATURE]), int(self._arrays.splits.score.argmax())]):
            for saved, other, swapped in self._most_saving(feature, rows, savings):
                if saved > bar:
                    order = [0, 1 + swapped, 2 - swapped, *range(3, len(draft.left))]
                    changed = Draft(draft.tests[order], draft.left[order])
                    changed.tests[0], bar = other, saved
                    self._add(changed, rows)

    def _most_saving(
        self, feature: int, rows: RowNumbers, savings: Floats
    ) -> Iterator[tuple[float, RankTest, bool]]:
        """The tests that save most, over every threshold, and whether the subtrees trade places."""
        ranks = self.table.ranks[feature].take(rows)
        if self.table.nominal[feature]:
            group = self._groups(feature, ranks, rows)
            by_group = np.bincount(group[ranks], savings, len(group))
            yield by_group.clip(min=0).sum(), self._test(feature, 0, by_group[group] < 0), False
            return
        by_rank = np.bincount(ranks, savings)
        missing, by_rank[0] = by_rank[0], 0
        running = by_rank.cumsum()
        high, low, saved = int(running.argmax()), int(running.argmin()), max(missing, 0)
        yield running[high] + saved, self._test(feature, high, [missing < 0]), False
        yield running[-1] - running[low] + saved, self._test(feature, low, [missing > 0]), True

    def _groups(self, feature: int, ranks: Ranks, rows: RowNumbers) -> Ints:
        """By rank, the level that it is searched as: itself, or the pool if it is rare here."""
        pool, count = self.table.pool[feature], np.diff(self.table.first_bin)[feature]
        rare = np.bincount(ranks, self.table.real.take(rows), count) < MIN_LEVEL
        rare[0] = False  # missing cells are no level
        return np.where(rare & (pool > 0), pool, np.arange(count))

    def _add(self, draft: Draft, rows: RowNumbers) -> Vertex:
        """Put a tree into the graph, less the splits that leave too few rows. Gives its root."""
        self._send(rows, draft)
        count, arrays = len(draft.left), self._arrays
        found = zip(arrays.extents[:count].tolist(), arrays.cost[:count].tolist(), strict=True)
        vertices = [self._graph.vertex((b - a, key), cost) for (a, b, _, key), cost in found]
        enough = (arrays.sums[:count, REAL] >= self._cost.min_leaf).tolist()
        for node, left in enumerate(draft.left.tolist()):
            if left and enough[left] and enough[left + 1]:
                edge = Edge(draft.tests[node].copy(), vertices[left], vertices[left + 1])
                self._graph.connect(vertices[node], edge)
        return vertices[0]

    def _grow(self, rows: RowNumbers, leaves: int) -> int:
        self._arrays.rows[: len(rows)] = rows
        given = self.table, self._cost, self._growing, self._arrays
        nodes, steps = self._complete(*given, len(rows), leaves)
        self._steps += int(steps) + _CALL
        return nodes

    def _send(self, rows: RowNumbers, draft: Draft, *, with_savings: bool = False) -> None:
        self._arrays.rows[: len(rows)] = rows
        savings = self._savings if with_savings else self._savings[:0]
        self._send_rows(self.table, self._cost, draft, self._arrays, len(rows), savings)
        self._steps += 20 * len(rows) + _CALL * (2 + len(draft.left) // 4)

    def _divided(self, rows: RowNumbers, test: RankTest) -> tuple[RowNumbers, RowNumbers]:
        moved = rows.copy()
        middle = self._partition(self.table, test, moved, self._arrays.spare)
        return moved[:middle], moved[middle:]

    def _test(self, feature: int, cut: int, sides: ArrayLike) -> RankTest:
        test = np.zeros(self._growing.tests.shape[1], np.int32)
        test[FEATURE], test[CUT], test[SIDES : SIDES + np.size(sides)] = feature, cut, sides
        return test

    def _draft(self, tree: Any, test_of: Callable[[Any], Sequence[int]]) -> Draft:
        """Any binary tree whose nodes have `children`, level by level."""
        nodes = [tree]
        for node in nodes:
            nodes += node.children
        draft = self._blank_draft(len(nodes))
        inner = [place for place, node in enumerate(nodes) if node.children]
        draft.left[inner] = range(1, len(nodes), 2)
        for place in inner:
            test = test_of(nodes[place])
            draft.tests[place, : len(test)] = test
        return draft

    def _blank_draft(self, nodes: int) -> Draft:
        width = self._arrays.splits.tests.shape[1]
        return Draft(np.zeros((nodes, width), np.int32), np.zeros(nodes, np.int64))


def _draft_arrays(table: BinnedRows, nodes: int, longest: int) -> DraftArrays:
    rows = len(table.weight)
    return DraftArrays(
        rows=np.empty(rows, np.uint32),
        spare=np.empty(rows, np.uint32),
        features=np.arange(len(table.nominal), dtype=np.uint32),
        tags=np.random.default_rng(0).integers(2**63, size=rows),
        extents=np.zeros(nodes, EXTENT),
        sums=np.zeros((nodes, table.width)),
        cost=np.zeros(nodes),
        gain=np.zeros(nodes),
        cheapest=np.zeros((2 * longest, longest)),
        histograms=np.zeros((longest + 1, len(table.top_rank), table.width)),
        splits=blank_splits(table),
    )
