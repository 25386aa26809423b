"""The optimal tree of depth two: the bisection of `small.solver`, several cuts at a time.

A first test gives two sets of rows, and the best stumps of many such sets are found together. Each
set is a lane: a column of `member`, which holds a row's weight or 0. One pass down a sorted column
serves all the lanes, and the loops over them compile to vector instructions. A leaf's saving is how
far its loss is below its rows' baseline: the best label's gain, or sum² / weight.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from funtree.kernels.subsets import EXHAUSTIVE, LEVEL, ordering_key
from funtree.kernels.tally import ROW, Floats, Ints, Keys, Records, sort
from funtree.support.jit import kernel

Lanes: TypeAlias = NDArray[Any]  # float32 where that is exact, and otherwise float64

ORDERED, NOMINAL, STAND_IN = range(3)  # a stand-in orders the levels of a nominal column

# A column's cuts from `low` to `high`, which lie between the solved cuts a and b. Each of those has
# the most that the rows on its left can lose, and the least costs of its two sides.
CUT_RANGE = np.dtype(
    [(name, np.int64) for name in ("column", "low", "high", "cut")]
    + [(f"{what}_{end}", np.float64) for end in "ab" for what in ("worst", "left", "right")]
)


class RowLosses(NamedTuple):
    """What rows can lose. For regression `gains` is empty."""

    weight: Lanes  # by row: a whole number
    label: Ints  # by row: the class, which under rewards is the row itself; or its target's rank
    target: Lanes  # by row: within ±1; or what the second of two labels gains over the first
    baseline: Floats  # by row: its loss under its dearest label, or under a prediction of 0
    worst: Floats  # by row: the most that it can add to any tree's loss
    first_gain: Ints  # by class, and one more
    predicted: Ints  # by entry: a label that is not the dearest to predict for the class
    gains: Lanes  # by entry: what predicting it saves


class LaneArrays(NamedTuple):
    """Working arrays. The last axis of each is the lane."""

    member: Lanes  # by row
    sums: Lanes  # by label; or the weight and the sum of the targets
    totals: Lanes  # the same, of all the rows
    top: Lanes  # the greatest of the labels' sums
    earlier: Lanes  # by run of rows
    pairs: Lanes  # by pair of labels
    leaf: Lanes  # the saving without a split
    best: Lanes  # the saving of the best split so far
    order: Ints  # by level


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


class SearchState(NamedTuple):
    """The best tree so far, and the stretch of the queue that waits. By default, a new search."""

    cost: float = np.inf
    column: int = -1  # which stands for the best stump
    cut: int = 0
    head: int = 0
    tail: int = 0


@kernel
def clear_lanes(lanes: Lanes) -> None:
    cells = lanes.flat
    for i in range(lanes.size):
        cells[i] = 0


@kernel
def add_labels(keys: Keys, losses: RowLosses, arrays: LaneArrays) -> None:
    """No gain is negative, so the greatest sum can be kept up as rows are added."""
    top = arrays.top
    for key in keys:
        member, label = arrays.member[key & ROW], losses.label[key & ROW] & ROW
        for entry in range(losses.first_gain[label], losses.first_gain[label + 1]):
            sums, gain = arrays.sums[losses.predicted[entry & ROW] & ROW], losses.gains[entry & ROW]
            for lane in range(len(top)):
                sums[lane] = total = sums[lane] + gain * member[lane]
                top[lane] = total if total > top[lane] else top[lane]


@kernel
def cut_labels(keys: Keys, edges: Ints, losses: RowLosses, arrays: LaneArrays) -> None:
    """One pass finds the saving on the left of each edge, and one back that on its right."""
    top, best, runs = arrays.top, arrays.best, len(edges) - 1
    for back in range(2):
        clear_lanes(arrays.sums)
        clear_lanes(top)
        for step in range(runs - 1):
            run = (runs - 1 - step if back else step) & ROW
            add_labels(keys[edges[run] : edges[run + 1]], losses, arrays)
            left = arrays.earlier[(run - back) & ROW]
            if back:
                for lane in range(len(top)):
                    both = left[lane] + top[lane]
                    best[lane] = both if both > best[lane] else best[lane]
            else:
                for lane in range(len(top)):
                    left[lane] = top[lane]


@kernel
def cut_few_values(keys: Keys, edges: Ints, losses: RowLosses, arrays: LaneArrays) -> None:
    """Where edges are far fewer than rows, one pass that looks at every label there is quicker."""
    member, sums, totals, best = arrays.member, arrays.sums, arrays.totals, arrays.best
    left, right = arrays.top, arrays.earlier[0]
    clear_lanes(sums)
    for run in range(len(edges) - 2):
        for key in keys[edges[run] : edges[run + 1]]:
            row, label = key & ROW, losses.label[key & ROW] & ROW
            for entry in range(losses.first_gain[label], losses.first_gain[label + 1]):
                predicted, gain = losses.predicted[entry & ROW] & ROW, losses.gains[entry & ROW]
                for lane in range(len(best)):
                    sums[predicted, lane] += gain * member[row, lane]
        for lane in range(len(best)):
            left[lane] = right[lane] = 0
        for predicted in range(len(sums)):
            for lane in range(len(best)):
                own, rest = sums[predicted, lane], totals[predicted, lane] - sums[predicted, lane]
                left[lane] = own if own > left[lane] else left[lane]
                right[lane] = rest if rest > right[lane] else right[lane]
        for lane in range(len(best)):
            both = left[lane] + right[lane]
            best[lane] = both if both > best[lane] else best[lane]


@kernel
def cut_two_labels(keys: Keys, edges: Ints, losses: RowLosses, arrays: LaneArrays) -> None:
    """With two labels, only the extremes of the second's lead over the first matter."""
    member, leads, best = arrays.member, losses.target, arrays.best
    lead, highest, lowest = arrays.top, arrays.earlier[0], arrays.earlier[1]
    clear_lanes(lead)
    clear_lanes(arrays.earlier[:2])
    for run in range(len(edges) - 2):
        last = edges[run + 1] - 1
        for i in range(edges[run], last):
            row = keys[i & ROW] & ROW
            step = leads[row]
            for lane in range(len(lead)):
                lead[lane] += step * member[row, lane]
        row = keys[last & ROW] & ROW
        step = leads[row]
        for lane in range(len(lead)):
            lead[lane] = now = lead[lane] + step * member[row, lane]
            highest[lane] = now if now > highest[lane] else highest[lane]
            lowest[lane] = now if now < lowest[lane] else lowest[lane]
    for lane in range(len(lead)):
        first, second = arrays.totals[0, lane], arrays.totals[1, lane]
        best[lane] = max(best[lane], first + highest[lane], second - lowest[lane])


@kernel
def group_labels(keys: Keys, edges: Ints, losses: RowLosses, arrays: LaneArrays) -> None:
    """Given the labels of the two leaves, each level takes the one that suits it."""
    sums, best, labels = arrays.sums, arrays.best, len(arrays.sums)
    clear_lanes(arrays.pairs)
    for run in range(len(edges) - 1):
        clear_lanes(sums)
        add_labels(keys[edges[run] : edges[run + 1]], losses, arrays)
        for a in range(labels):
            for b in range(a):
                pair, one, other = arrays.pairs[a, b], sums[a], sums[b]
                for lane in range(len(best)):
                    pair[lane] += one[lane] if one[lane] > other[lane] else other[lane]
                    best[lane] = pair[lane] if pair[lane] > best[lane] else best[lane]


@kernel
def add_targets(keys: Keys, losses: RowLosses, member: Lanes, weight: Lanes, total: Lanes) -> None:
    for key in keys:
        own, target = member[key & ROW], losses.target[key & ROW]
        for lane in range(len(weight)):
            weight[lane] += own[lane]
            total[lane] += own[lane] * target


@kernel
def split_saving(weight: float, total: float, all_weight: float, all_total: float) -> float:
    """The saving of parting so much from the rest. A side with any weight has at least 1."""
    rest = all_total - total
    return total * total / max(weight, 1.0) + rest * rest / max(all_weight - weight, 1.0)


@kernel
def cut_targets(keys: Keys, edges: Ints, losses: RowLosses, arrays: LaneArrays) -> None:
    weight, total, best = arrays.sums[0], arrays.sums[1], arrays.best
    all_weight, all_total = arrays.totals[0], arrays.totals[1]
    clear_lanes(arrays.sums)
    for run in range(len(edges) - 2):
        add_targets(keys[edges[run] : edges[run + 1]], losses, arrays.member, weight, total)
        for lane in range(len(best)):
            found = split_saving(weight[lane], total[lane], all_weight[lane], all_total[lane])
            best[lane] = found if found > best[lane] else best[lane]


@kernel
def group_targets(keys: Keys, edges: Ints, losses: RowLosses, arrays: LaneArrays) -> None:
    """The best subset of levels is a prefix of their order by mean, which differs by lane."""
    levels = len(edges) - 1
    weights, totals, order = arrays.earlier[:levels], arrays.earlier[levels:], arrays.order[:levels]
    clear_lanes(arrays.earlier[: 2 * levels])
    for run in range(levels):
        rows = keys[edges[run] : edges[run + 1]]
        add_targets(rows, losses, arrays.member, weights[run], totals[run])
    for lane in range(len(arrays.best)):
        for run in range(levels):
            order[run] = ordering_key(totals[run, lane] / max(weights[run, lane], 1.0), run)
        sort(order)
        weight = total = 0.0
        for key in order:
            weight, total = weight + weights[key & LEVEL, lane], total + totals[key & LEVEL, lane]
            found = split_saving(weight, total, arrays.totals[0, lane], arrays.totals[1, lane])
            arrays.best[lane] = max(arrays.best[lane], found)


@kernel
def open_lanes(keys: Keys, losses: RowLosses, arrays: LaneArrays) -> None:
    """Find each lane's saving as a leaf, which is the saving for its splits to beat."""
    clear_lanes(arrays.sums)
    clear_lanes(arrays.top)
    if len(losses.gains):
        add_labels(keys, losses, arrays)
    else:
        add_targets(keys, losses, arrays.member, arrays.sums[0], arrays.sums[1])
        for lane in range(len(arrays.top)):
            arrays.top[lane] = split_saving(0.0, 0.0, arrays.sums[0, lane], arrays.sums[1, lane])
    for lane in range(len(arrays.top)):
        arrays.leaf[lane] = arrays.best[lane] = arrays.top[lane]
        for k in range(len(arrays.sums)):
            arrays.totals[k, lane] = arrays.sums[k, lane]


@kernel
def try_column(
    keys: Keys, edges: Ints, nominal: bool, losses: RowLosses, arrays: LaneArrays
) -> None:
    """Raise each lane's best saving by the splits of a column between these edges."""
    if len(losses.gains) and nominal:
        group_labels(keys, edges, losses, arrays)
    elif len(losses.gains) and len(arrays.sums) == 2:
        cut_two_labels(keys, edges, losses, arrays)
    elif len(losses.gains) and len(edges) * len(arrays.sums) < 2 * len(keys):
        cut_few_values(keys, edges, losses, arrays)
    elif len(losses.gains):
        cut_labels(keys, edges, losses, arrays)
    elif nominal:
        group_targets(keys, edges, losses, arrays)
    else:
        cut_targets(keys, edges, losses, arrays)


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
def fill_lanes(
    keys: Keys, edges: Ints, nominal: bool, cut: int, lane: int, losses: RowLosses,
    arrays: LaneArrays, costs: Floats,
) -> None:  # fmt: skip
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
def open_queue(
    keys: Keys, alpha: float, losses: RowLosses, arrays: LaneArrays, columns: ColumnArrays
) -> int:
    """Put the best stump's cost in `costs[1]`, and queue each column's cuts. Returns the steps."""
    for column in range(len(keys)):
        find_runs(keys[column], column, losses, columns)
    clear_lanes(columns.costs)
    fill_lanes(keys[0], columns.edges[0], False, 0, 0, losses, arrays, columns.costs)
    steps, best = solve_lanes(keys, alpha, losses, arrays, columns), columns.costs[1]
    for column in range(len(keys)):
        cuts, runs = columns.queue[column], columns.runs[column]
        cuts["column"], cuts["low"], cuts["high"] = column, 1, runs - 1
        if columns.kind[column] == NOMINAL:
            cuts["high"] = (1 << runs - 1) - 1 if runs <= EXHAUSTIVE else 0
        cuts["worst_a"], cuts["left_a"], cuts["right_a"] = 0.0, alpha, best
        cuts["worst_b"], cuts["left_b"], cuts["right_b"] = columns.worst[column, runs], best, alpha
    return steps


@kernel
def depth_two(
    keys: Keys, losses: RowLosses, arrays: LaneArrays, columns: ColumnArrays, alpha: float,
    cap: float, tolerance: float, budget: int, state: SearchState,
) -> tuple[tuple[float, int, int, int, int], int]:  # fmt: skip
    """Go on with a search for about `budget` steps. Returns its new state, and the steps taken.

    Trees that cost `cap` or more may be passed over.
    """
    queue, probes, costs = columns.queue, columns.probes, columns.costs
    (best, best_column, best_cut, head, tail), steps = state, 0
    if not tail:
        steps = open_queue(keys, alpha, losses, arrays, columns)
        best, tail = costs[1], len(keys)
    while head < tail:
        bar = min(best, cap) - tolerance
        if bar <= 3 * alpha:  # which is the least that any deeper tree costs
            head = tail
        if head == tail or steps >= budget:
            break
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
    return (best, best_column, best_cut, head, tail), steps
