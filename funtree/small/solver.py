"""Branch and bound over the first test, with each side solved to one level less.

A column's cuts are bisected, and a similarity bound rules out most of them unseen. Let L(t) and
R(t) be the least costs of the rows on either side of cut t. More rows never cost less, and a row
adds no more than the worst that it can lose: for errors, its weight. So for a < t < b,

    L(t) + R(t) ≥ max(L(a), L(b) − worst(t…b)) + max(R(b), R(a) − worst(a…t)).

The range of cuts with the lowest bound goes first, so that a search which is cut short has proved
as much as it could. The last two levels are a kernel's.
"""

from collections.abc import Callable
from hashlib import blake2b
from heapq import heappop, heappush
from math import inf
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from funtree.kernels.depth_two import (
    CUT_RANGE,
    NOMINAL,
    ColumnArrays,
    LaneArrays,
    Lanes,
    SearchState,
    depth_two,
)
from funtree.kernels.subsets import EXHAUSTIVE
from funtree.kernels.tally import ROW, Floats, Keys
from funtree.small.problem import Problem, run_edges
from funtree.support.jit import runner

# Told the depth in hand, the least cost, its bound, and the share of first tests that are settled.
Watch: TypeAlias = Callable[[int, float, float, float], object]

_CALL = 5_000  # the steps that the kernel could take while Python prepares a call
_LANES = 32
_STEPS_PER_CALL = 2_000_000  # a few hundredths of a second, after which Ctrl-C is heard


class CutTree(NamedTuple):
    """A tree, by its column and cut. In its place, `None` is the best tree of at most one split."""

    column: int
    cut: int
    left: "CutTree | None" = None
    right: "CutTree | None" = None


class Solution(NamedTuple):
    """The best tree found, its cost, and a cost that no tree gets under."""

    tree: CutTree | None
    cost: float
    bound: float


class _SolvedCut(NamedTuple):
    """The worst that the rows on a cut's left can lose, and lower bounds on L and R there."""

    worst: float
    left: float
    right: float


class _CutRange(NamedTuple):
    """The open cuts of a column from `low` to `high`. None of them can cost less than `bound`."""

    bound: float
    column: int
    low: int
    high: int
    a: _SolvedCut
    b: _SolvedCut

    def sides_at_least(self, worst: Floats) -> tuple[Floats, Floats]:
        """Lower bounds on L and R, at the cuts between a and b that have these `worst`."""
        a, b = self.a, self.b
        left = np.maximum(a.left, b.left - (b.worst - worst))
        return left, np.maximum(b.right, a.right - (worst - a.worst))

    def narrowed(self, worst: Floats | None, bar: float) -> "_CutRange | None":
        """The range less the cuts at either end that cannot get under the bar, if any are left."""
        if worst is None:
            return self if self.low <= self.high else None
        bounds = np.add(*self.sides_at_least(worst[self.low : self.high + 1]))
        if not len(hopeful := np.flatnonzero(bounds < bar)):
            return None
        low, high = (self.low + hopeful[[0, -1]]).tolist()
        return self._replace(bound=max(self.bound, float(bounds.min())), low=low, high=high)


class Solver:
    """One search. It remembers every set of rows that it has solved."""

    def __init__(
        self, problem: Problem, alpha: float, budget: int, depth: int, watch: Watch | None
    ) -> None:
        self._problem, self._alpha, self._tolerance = problem, alpha, problem.tolerance
        self._depth_two, self._columns = _depth_two_for(problem, depth)
        self._unavoidable, self._watch = problem.unavoidable(), watch
        self._known: dict[tuple[bytes, int], Solution] = {}
        self._standing = 2, inf, 0.0, 0.0  # of the search of all the rows, as `watch` is told it
        self.steps_left = self._told_at = budget

    def floor(self, keys: Keys, depth: int) -> float:
        """What any tree must lose: on rows with equal cells, and on labels beyond its leaves."""
        rows, problem = keys[0] & ROW, self._problem
        floor = float(self._unavoidable.take(rows).sum())
        if problem.table.rows.classes >> depth:
            best_labels = np.sort(problem.savings[rows].sum(axis=0))[-(2**depth) :]
            floor = max(floor, problem.losses.baseline[rows].sum() - best_labels.sum())
        return floor

    def solve(self, keys: Keys, depth: int, cap: float) -> Solution:
        """The best tree within a depth of two or more, unless none costs less than `cap`.

        Each depth is solved in turn, since its best tree is the one for the next depth to beat.
        """
        name, found = blake2b(keys[0].tobytes(), digest_size=16).digest(), Solution(None, inf, inf)
        for level in range(2, depth + 1):
            if level > 2:
                deeper = self.floor(keys, depth) + (level + 1) * self._alpha
                if self.steps_left <= 0 or deeper >= min(found.cost, cap) - self._tolerance:
                    return found._replace(bound=min(found.bound, deeper))
            self.steps_left -= _CALL + keys.size
            known, limit = self._known.get((name, level)), cap if level == depth else inf
            if known and known.bound >= min(known.cost, limit):
                found = known
            elif level == 2:
                found = self._shallow(keys, limit)
            else:
                found = self._bisect(keys, level, limit, found)
            self._known[name, level] = found
        return found

    def _shallow(self, keys: Keys, cap: float) -> Solution:
        """Depth two, in calls of the kernel that are short enough for Ctrl-C and for `watch`."""
        state = SearchState()
        while not state.tail or (state.head < state.tail and self.steps_left > 0):
            budget = min(self.steps_left, _STEPS_PER_CALL)
            found, steps = self._depth_two(keys, self._alpha, cap, self._tolerance, budget, state)
            state = SearchState._make(found)
            self.steps_left -= int(steps)
            if self._is_watched(keys):
                self._tell(2, min(state.cost, cap), 0.0, _settled(self._columns, state))
            elif self._told_at - self.steps_left >= _STEPS_PER_CALL:
                self._tell(*self._standing)
        cost, column, cut, head, tail = state
        bound = min(float(cost), cap if head == tail else self.floor(keys, 2) + 3 * self._alpha)
        return Solution(None if column < 0 else CutTree(int(column), int(cut)), float(cost), bound)

    def _is_watched(self, keys: Keys) -> bool:
        """Whether these are all the rows, and there is a `watch` on their search."""
        return self._watch is not None and keys.shape[1] == len(self._unavoidable)

    def _tell(self, depth: int, cost: float, bound: float, settled: float) -> None:
        self._standing, self._told_at = (depth, cost, bound, settled), self.steps_left
        if self._watch:
            self._watch(*self._standing)

    def _bisect(self, keys: Keys, depth: int, cap: float, shallower: Solution) -> Solution:
        alpha, (tree, cost, whole) = self._alpha, shallower
        counts, worsts = zip(
            *(self._cuts(keys, column) for column in range(len(keys))), strict=True
        )
        floor = self.floor(keys, depth) + (depth + 1) * alpha
        total = float(self._problem.losses.worst.take(keys[0] & ROW).sum())
        ends = _SolvedCut(0, alpha, whole), _SolvedCut(total, whole, alpha)
        heap = [_CutRange(floor, i, 1, count, *ends) for i, count in enumerate(counts) if count]
        unsettled = whole  # the least bound of the trees that were not ruled out
        while heap and self.steps_left > 0:
            bar = min(cost, cap) - self._tolerance
            if heap[0].bound >= bar:
                heap = []
                break
            if self._is_watched(keys):
                still_open = sum(each.high - each.low + 1 for each in heap) / sum(counts)
                self._tell(depth, min(cost, cap), min(unsettled, heap[0].bound), 1 - still_open)
            worst = worsts[heap[0].column]
            if not (cuts := heappop(heap).narrowed(worst, bar)):
                continue
            cut = (cuts.low + cuts.high) // 2
            solved, (left, right) = self._probe(keys, depth, cuts, worst, cut, bar)
            if left and right and (both := left.cost + right.cost) < cost - self._tolerance:
                tree, cost = CutTree(cuts.column, cut, left.tree, right.tree), both
            if self.steps_left <= 0:  # this cut is in neither half, and may not have been solved
                unsettled = min(unsettled, max(cuts.bound, solved.left + solved.right))
            for half in cuts._replace(high=cut - 1, b=solved), cuts._replace(low=cut + 1, a=solved):
                if rest := half.narrowed(worst, bar):
                    heappush(heap, rest)
        return Solution(tree, cost, min(cost, cap, unsettled, heap[0].bound if heap else inf))

    def _probe(
        self, keys: Keys, depth: int, cuts: _CutRange, worst: Floats | None, cut: int, bar: float
    ) -> tuple[_SolvedCut, list[Solution | None]]:
        """Solve the two sides of a cut, as far as that could rule out the rest of its range."""
        here, slack, least = 0.0, 0.0, [self._alpha] * 2
        if worst is not None:
            here = float(worst[cut])
            slack = max(here - worst[cuts.low], worst[cuts.high] - here)
            least = list(map(float, cuts.sides_at_least(worst[cut])))
        sides = self._problem.divided(keys, self._problem.left_of(keys, cuts.column, cut))
        found: list[Solution | None] = [None, None]
        for side in sorted((0, 1), key=lambda side: -sides[side].size):
            cap = float(bar + self._tolerance + slack - least[1 - side])
            if cap > least[side]:
                found[side] = own = self.solve(sides[side], depth - 1, cap)
                least[side] = max(least[side], own.bound)
        return _SolvedCut(here, *least), found

    def _cuts(self, keys: Keys, column: int) -> tuple[int, Floats | None]:
        """How many cuts a column has, and by cut the worst that the rows on its left can lose.

        Subsets of levels are not nested, so the similarity bound says nothing about them.
        """
        edges = run_edges(keys[column])
        values = len(edges) - 1
        if self._problem.orderings[column].kind == NOMINAL:
            return 2 ** (values - 1) - 1 if values <= EXHAUSTIVE else 0, None
        worst = self._problem.losses.worst.take(keys[column] & ROW).cumsum()
        return values - 1, np.append(0, worst)[edges]


def _settled(columns: ColumnArrays, state: SearchState) -> float:
    """The share of the first tests that the kernel has solved or ruled out."""
    waiting = columns.queue.take(np.arange(state.head, state.tail), mode="wrap")
    runs = columns.runs
    subsets = np.where(runs <= EXHAUSTIVE, 2 ** (runs.clip(max=EXHAUSTIVE) - 1), 1)
    tests = np.where(columns.kind == NOMINAL, subsets, runs) - 1
    return float(1 - (waiting["high"] - waiting["low"] + 1).sum() / max(tests.sum(), 1))


def _depth_two_for(problem: Problem, depth: int) -> tuple[Callable[..., Any], ColumnArrays]:
    """The kernel, with working arrays that serve every set of the table's rows."""
    kinds = np.array([each.kind for each in problem.orderings], np.int8)
    values = np.array([each.ranks.max() + 1 for each in problem.orderings], np.int64)
    rows, labels = len(problem.savings), problem.table.rows.classes
    levels = int(values[kinds == NOMINAL].max(initial=0))
    tests = np.where(kinds == NOMINAL, 2 ** values.clip(max=EXHAUSTIVE), values)
    run = runner(depth_two, work=rows * len(kinds) * float(tests.sum()) ** min(depth - 1, 3))
    lanes = 2 if run is depth_two else _LANES  # the interpreter has no vectors

    def by_lane(*shape: int) -> Lanes:
        return np.zeros((*shape, lanes), problem.losses.weight.dtype)

    arrays = LaneArrays(
        member=by_lane(rows),
        sums=by_lane(labels or 2),
        totals=by_lane(labels or 2),
        top=by_lane(),
        earlier=by_lane(max(values.max(), 2 * levels, 2)),
        pairs=by_lane(*[labels if levels else 0] * 2),
        leaf=by_lane(),
        best=by_lane(),
        order=np.zeros(levels, np.int64),
    )
    by_edge = len(kinds), values.max() + 2
    columns = ColumnArrays(
        kind=kinds,
        runs=np.zeros(len(kinds), np.int64),
        edges=np.zeros(by_edge, np.int64),
        worst=np.zeros(by_edge),
        stretches=np.zeros(len(kinds), np.int64),
        stretch_edges=np.zeros(by_edge, np.int64),
        queue=np.empty((tests // 2 + 1).sum(), CUT_RANGE),  # a solved cut lies between any two
        probes=np.zeros(lanes // 2, CUT_RANGE),
        costs=np.zeros(lanes),
    )
    return lambda keys, *rest: run(keys, problem.losses, arrays, columns, *rest), columns
