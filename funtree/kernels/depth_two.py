"""The optimal tree of depth two: the bisection of `small.solver`, several cuts at a time.

A first test gives two sets of rows, and so two lanes, whose best stumps are found together.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from funtree.kernels.stumps import LaneArrays, RowLosses, clear_lanes, open_lanes, try_column
from funtree.kernels.tally import ROW, Floats, Ints, Keys, Records
from funtree.support.jit import kernel

ORDERED, NOMINAL, STAND_IN = range(3)  # a stand-in orders the levels of a nominal column
EXHAUSTIVE = 12  # above a stump, every subset is tried up to this many levels

# A column's cuts from `low` to `high`, which lie between the solved cuts a and b. Each of those has
# the most that the rows on its left can lose, and the least costs of its two sides.
CUT_RANGE = np.dtype(
    [(name, np.int64) for name in ("column", "low", "high", "cut")]
    + [(f"{what}_{end}", np.float64) for end in "ab" for what in ("worst", "left", "right")]
)


class ColumnArrays(NamedTuple):
    """Working arrays, by column."""

    kind: NDArray[np.int8]
    runs: Ints  # how many distinct values the rows have
    edges: Ints  # where each of those begins, and where the last ends
    worst: Floats  # by edge: the most that the rows before it can lose
    stretches: Ints  # the same as `runs` and `edges`, with neighbours of one label joined
    stretch_edges: Ints
    queue: Records  # CUT_RANGE, in a ring
    probes: Records  # CUT_RANGE, for each pair of lanes
    costs: Floats  # by lane


@kernel
def find_runs(keys: Keys, column: int, losses: RowLosses, columns: ColumnArrays) -> None:
    """No best stump cuts between rows of one label. Equal cells are in order of label."""
    edges, worst = columns.edges[column], columns.worst[column]
    joined = columns.stretch_edges[column]
    runs, total = 0, 0.0
    for i in range(len(keys)):
        if not i or keys[i] > keys[i - 1] | ROW:
            edges[runs], worst[runs], runs = i, total, runs + 1
        total += losses.worst[keys[i] & ROW]
    edges[runs], worst[runs], stretches, label = len(keys), total, 0, losses.label
    for run in range(runs + 1):
        alike = 0 < run < runs and columns.kind[column] == ORDERED
        for i in (edges[run - alike], edges[run] - 1, edges[run + alike] - 1):
            alike = alike and label[keys[i] & ROW] == label[keys[edges[run]] & ROW]
        joined[stretches] = edges[run]
        stretches += not alike
    columns.runs[column], columns.stretches[column] = runs, stretches - 1


@kernel
def fill_lanes(keys: Keys, edges: Ints, nominal: bool, cut: int, lane: int, losses: RowLosses,
         arrays: LaneArrays, costs: Floats) -> None:  # fmt: skip
    """Put a test's two sides in this lane and the next. For levels, `cut` has a bit for each."""
    for run in range(len(edges) - 1 if nominal else 2):
        if nominal:
            rows, side = keys[edges[run] : edges[run + 1]], lane + 1 - (cut >> run & 1)
        else:
            rows, side = keys[edges[cut] :] if run else keys[: edges[cut]], lane + run
        baseline = 0.0
        for key in rows:
            arrays.member[key & ROW, side & ROW] = losses.weight[key & ROW]
            arrays.member[key & ROW, (side ^ 1) & ROW] = 0
            baseline += losses.baseline[key & ROW]
        costs[side] += baseline


@kernel
def solve_lanes(
    keys: Keys, alpha: float, losses: RowLosses, arrays: LaneArrays, columns: ColumnArrays
) -> int:
    """Turn each lane's baseline into its least cost at depth one. Returns the steps."""
    open_lanes(keys[0], losses, arrays)
    steps = 2 * keys.shape[1]
    for column in range(len(keys)):
        stretches, kind = columns.stretches[column], columns.kind[column]
        if stretches > 1 and kind != STAND_IN:
            edges = columns.stretch_edges[column, : stretches + 1]
            try_column(keys[column], edges, kind == NOMINAL, losses, arrays)
            steps += keys.shape[1] + stretches * (len(arrays.pairs) ** 2 + 8 if kind else 1)
    for lane in range(len(columns.costs)):
        saving = max(float(arrays.leaf[lane]), float(arrays.best[lane]) - alpha)
        columns.costs[lane] += alpha - saving
    return int(steps)


@kernel
def is_hopeless(cuts: Records, worst: float, bar: float) -> bool:
    """Whether the similarity bound, which `small.solver` derives, rules a cut out."""
    left = max(cuts["left_a"], cuts["left_b"] - (cuts["worst_b"] - worst))
    right = max(cuts["right_b"], cuts["right_a"] - (worst - cuts["worst_a"]))
    return bool(left + right >= bar)


@kernel
def narrow(cuts: Records, columns: ColumnArrays, bar: float) -> bool:
    """Drop the cuts at either end that cannot get under the bar, and say whether any are left."""
    worst, low, high = columns.worst[cuts["column"]], cuts["low"], cuts["high"]
    if columns.kind[cuts["column"]] != NOMINAL:
        while low <= high and is_hopeless(cuts, worst[low], bar):
            low += 1
        while low <= high and is_hopeless(cuts, worst[high], bar):
            high -= 1
    cuts["low"], cuts["high"], cuts["cut"] = low, high, (low + high) // 2
    return bool(low <= high)


@kernel
def depth_two(
    keys: Keys, losses: RowLosses, arrays: LaneArrays, columns: ColumnArrays, alpha: float,
    cap: float, tolerance: float, budget: int,
) -> tuple[float, int, int, int, bool]:  # fmt: skip
    """The least cost found, its column and cut, the steps, and whether the search was finished.

    Trees that cost `cap` or more may be passed over. Column -1 stands for the best stump.
    """
    queue, probes, costs = columns.queue, columns.probes, columns.costs
    for column in range(len(keys)):
        find_runs(keys[column], column, losses, columns)
    clear_lanes(costs)
    fill_lanes(keys[0], columns.edges[0], False, 0, 0, losses, arrays, costs)
    steps = solve_lanes(keys, alpha, losses, arrays, columns)
    best, best_column, best_cut, head, tail = costs[1], -1, 0, 0, len(keys)
    for column in range(len(keys)):
        cuts, runs = queue[column], columns.runs[column]
        cuts["column"], cuts["low"], cuts["high"] = column, 1, runs - 1
        if columns.kind[column] == NOMINAL:
            cuts["high"] = (1 << runs - 1) - 1 if runs <= EXHAUSTIVE else 0
        cuts["worst_a"], cuts["left_a"], cuts["right_a"] = 0.0, alpha, best
        cuts["worst_b"], cuts["left_b"], cuts["right_b"] = columns.worst[column, runs], best, alpha
    while head < tail:
        bar = min(best, cap) - tolerance
        if bar <= 3 * alpha:  # which is the least that any deeper tree costs
            break
        if steps >= budget:
            return best, best_column, best_cut, steps, False
        clear_lanes(costs)
        count = 0
        while head < tail and count < len(probes):
            probes[count], head = queue[head % len(queue)], head + 1
            if narrow(probes[count], columns, bar):
                column, cut = probes[count]["column"], probes[count]["cut"]
                edges = columns.edges[column, : columns.runs[column] + 1]
                nominal = columns.kind[column] == NOMINAL
                fill_lanes(keys[column], edges, nominal, cut, 2 * count, losses, arrays, costs)
                count += 1
        steps += solve_lanes(keys, alpha, losses, arrays, columns) if count else 0
        for i in range(count):
            column, cut = probes[i]["column"], probes[i]["cut"]
            left, right = costs[2 * i], costs[2 * i + 1]
            if left + right < best - tolerance:
                best, best_column, best_cut = left + right, column, cut
            worst = columns.worst[column, min(cut, columns.runs[column])]
            if probes[i]["low"] < cut:
                queue[tail % len(queue)] = probes[i]
                cuts, tail = queue[tail % len(queue)], tail + 1
                cuts["high"], cuts["worst_b"] = cut - 1, worst
                cuts["left_b"], cuts["right_b"] = left, right
            if cut < probes[i]["high"]:
                queue[tail % len(queue)] = probes[i]
                cuts, tail = queue[tail % len(queue)], tail + 1
                cuts["low"], cuts["worst_a"] = cut + 1, worst
                cuts["left_a"], cuts["right_a"] = left, right
    return best, best_column, best_cut, steps, True
