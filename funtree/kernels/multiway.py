"""Growing a tree by information, as ID3 and C4.5 do. Gains are in bits per unit of weight.

In C4.5 a case with a missing cell enters every branch. A case is therefore a row and the fraction
of it that has reached a node, counted in 1/WHOLE. The parts of a divided case add up to it exactly.
Its weight is rounded to a grid on which every sum is exact, so the order of the rows cannot matter.

Since nodes share cases, a node cannot be a stretch of its parent's columns. Each waiting node is a
block on a stack instead: its sorted columns, its rows and their fractions. Children take the place
of their parent, so memory follows the cases that are alive.
"""

from math import log2
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from funtree.kernels.binary import open_node
from funtree.kernels.tally import (
    ROW,
    Floats,
    Ints,
    Keys,
    OpenNode,
    Records,
    Sample,
    Settings,
    Tally,
    add_missing,
    add_rows,
    clear,
    count_known,
    is_constant,
    record,
    round_weights,
    run_end,
    tally_classes,
    weigh_classes,
    xlogx,
)
from funtree.kernels.thresholds import scan_entropy
from funtree.support.jit import kernel
from funtree.support.threads import Flag

GAIN, RATIO, C45 = range(3)  # the methods
WHOLE = 2**40
EVERY = -1  # the branch of a case that is shared among them all
SLACK = 1e-6  # C4.5 treats weights, gains and ratios this close as equal

NODE = record(
    "value",  # the code of the value that leads to it
    "feature",  # -1 for a leaf
    "children",
    "row_below", "row_above",  # for a threshold: rows that hold the values on either side of it
)  # fmt: skip
CASE = record("leaf", "row", "fraction")  # `leaf` is a place in `MultiwayWork.nodes`
BLOCK = record("size", "depth", "value")  # a node whose block is on the stack


class MultiwaySettings(NamedTuple):
    """The method and its limits."""

    method: int
    classes: int
    weighted: bool
    max_depth: int
    min_gain: float
    min_cases: float


class FeatureScores(NamedTuple):
    """By feature: what it is, and how it scores at the node in hand."""

    nominal: NDArray[np.bool_]
    averaged: NDArray[np.bool_]  # whether C4.5 counts it in the average gain
    gain: Floats  # negative where the feature cannot split the node
    ratio: Floats
    cut: Ints  # the cases below its best threshold; 0 for a branch per value


class MultiwayWork(NamedTuple):
    """The rows, working arrays and output."""

    label: NDArray[np.int32]  # by row
    weight: Floats  # by row, when whole
    grid: float  # weights are rounded to multiples of this
    seen: Ints  # for `tally_classes`
    branch: NDArray[np.int32]  # by row
    starts: Ints  # by branch: where its known cases begin in the chosen column
    before: Floats  # by branch: the known weight in earlier branches
    cursors: Ints  # by branch: where its next key goes
    pending: Records  # BLOCK, in the order of their blocks
    nodes: Records  # NODE, parents first
    cases: Records  # CASE
    stop: Flag  # once it is raised, the output is not wanted


@kernel
def weigh(weight: float, fraction: int, grid: float) -> float:
    """The weight of a case, on the grid."""
    return max(int(weight * (fraction / WHOLE) / grid + 0.5), 1) * grid


@kernel
def part_of(fraction: int, before: float, through: float, known: float) -> int:
    """A branch's part of a case, given the known weight before that branch and through it."""
    return int(fraction * (through / known) + 0.5) - int(fraction * (before / known) + 0.5)


@kernel
def open_cases(
    rows: Keys, fractions: Ints, settings: MultiwaySettings, work: MultiwayWork, tally: Tally
) -> OpenNode:
    """Weigh a node's cases, and tally their classes."""
    weighted = settings.weighted
    if settings.method == C45:
        for i in range(len(rows)):
            tally.weight[rows[i]] = weigh(work.weight[rows[i]], fractions[i], work.grid)
            weighted |= fractions[i] != WHOLE
    else:
        round_weights(rows, work.weight, tally)
    width = tally_classes(rows, work.label, tally, work.seen)
    return weigh_classes(len(rows), width, True, weighted, tally)


@kernel
def bits(vector: Floats, weight: float, tally: Tally, node: OpenNode) -> float:
    """Weight times entropy."""
    total = xlogx(weight, tally.logs)
    for k in range(node.width):
        total -= xlogx(vector[k], tally.logs)
    return total


@kernel
def by_value(column: Keys, tally: Tally, node: OpenNode, least: float) -> tuple[float, float, int]:
    """With a branch per value: the bits left, Σ w·log2(w), and how many weigh `least`."""
    left, spread, large, start = 0.0, 0.0, 0, 0
    while start < len(column):
        end = run_end(column, start)
        clear(tally.left, node.width)
        weight = add_rows(column[start:end], tally, node, tally.left)
        left += bits(tally.left, weight, tally, node)
        spread += xlogx(weight, tally.logs)
        large += weight > least - SLACK
        start = end
    return left, spread, large


@kernel
def enough(column: Keys, least: float, tally: Tally) -> int:
    """How many of the first cases it takes to weigh `least`; at least one, and at most all."""
    weight = 0.0
    for i in range(len(column)):
        weight += tally.weight[column[i] & ROW]
        if weight > least - SLACK:
            return i + 1
    return len(column)


@kernel
def by_threshold(
    column: Keys, before: float, tally: Tally, node: OpenNode, least: float
) -> tuple[float, float, int]:
    """At the best cut that leaves `least` on each side: the bits gained, Σ w·log2(w), and the cut.

    The bits are less those that it takes to say which of the cuts was chosen.
    """
    first = enough(column, least, tally)
    last = len(column) - enough(column[::-1], least, tally)
    below, above, cuts = column[first - 1 : last], column[first : last + 1], 0
    for i in range(len(above)):
        cuts += above[i] > below[i] | ROW
    price = log2(max(cuts, 1))
    clear(tally.left, node.width)
    found, cut = scan_entropy(column, tally, tally.logs, node, 0.0, first, last, price - before)
    if cut == 0:
        return 0.0, 0.0, 0
    weight = 0.0 if node.weighted else float(cut)
    for i in range(cut if node.weighted else 0):
        weight += tally.weight[column[i] & ROW]
    spread = xlogx(weight, tally.logs) + xlogx(node.weight - weight, tally.logs)
    return before + found - price, spread, cut


@kernel
def choose_id3(columns: Keys, settings: MultiwaySettings, tally: Tally, node: OpenNode) -> int:
    """The first feature of the highest gain or ratio, if that reaches the minimum; else -1."""
    before = bits(tally.total, node.weight, tally, node)
    best, bar = -1, 0.0
    for feature in range(len(columns) // node.rows):
        column = columns[feature * node.rows : (feature + 1) * node.rows]
        if not is_constant(column):
            left, spread, _ = by_value(column, tally, node, 0.0)
            unit = (
                xlogx(node.weight, tally.logs) - spread if settings.method == RATIO else node.weight
            )
            unit = max(unit, node.tolerance)
            score, noise = (before - left) / unit, node.tolerance / unit
            if score + noise >= settings.min_gain and (best < 0 or score - noise > bar):
                best, bar = feature, score + noise
    return best


@kernel
def score_feature(
    column: Keys,
    feature: int,
    settings: MultiwaySettings,
    scores: FeatureScores,
    tally: Tally,
    node: OpenNode,
) -> None:
    """C4.5's gain and ratio for one feature, judged on the cases where it is known."""
    known = count_known(column)
    missing = add_missing(column[known:], len(column) - known, tally, node).weight
    for k in range(node.width):
        tally.total[k] -= tally.missing[k]
    weight = node.weight - missing
    some = OpenNode(known, weight, node.width, True, node.weighted, SLACK * node.weight, 0, 0.0)
    before = bits(tally.total, weight, tally, some)
    gained, spread, valid = 0.0, 0.0, False
    if scores.nominal[feature]:
        left, spread, large = by_value(column[:known], tally, some, settings.min_cases)
        gained = before - left if (before - left) * weight >= SLACK * node.weight else 0.0
        valid = large >= 2
    else:
        least = 0.1 * weight / settings.classes
        least = settings.min_cases if least < settings.min_cases + SLACK else min(least, 25.0)
        # J48 asks for that many rows, and so will not split a table of few rows and large counts.
        if known > 1 and weight > 2 * (least - SLACK):
            gained, spread, scores.cut[feature] = by_threshold(
                column[:known], before, tally, some, least
            )
            valid = gained >= SLACK * node.weight
    for k in range(node.width):
        tally.total[k] += tally.missing[k]
    spent = xlogx(node.weight, tally.logs) - spread - xlogx(missing, tally.logs)
    scores.gain[feature] = gained / node.weight if valid else -1.0
    scores.ratio[feature] = gained / spent if valid and spent >= SLACK else 0.0


@kernel
def choose_c45(
    columns: Keys, settings: MultiwaySettings, scores: FeatureScores, tally: Tally, node: OpenNode,
    stop: Flag,
) -> int:  # fmt: skip
    """The first feature of the highest ratio among those of at least average gain; else -1."""
    heaviest = 0.0
    for k in range(node.width):
        heaviest = max(heaviest, tally.total[k])
    if node.weight < 2 * settings.min_cases - SLACK or node.weight - heaviest < SLACK:
        return -1
    total, count = 0.0, 0
    for feature in range(len(scores.gain)):
        if stop[0]:
            return -1
        column = columns[feature * node.rows : (feature + 1) * node.rows]
        score_feature(column, feature, settings, scores, tally, node)
        if scores.gain[feature] >= 0 and scores.averaged[feature]:
            total, count = total + scores.gain[feature], count + 1
    best, bar = -1, SLACK
    for feature in range(len(scores.gain) if count else 0):
        if scores.gain[feature] >= total / count - 0.001 and scores.ratio[feature] > bar:
            best, bar = feature, scores.ratio[feature] + SLACK
    return best


@kernel
def assign_branches(column: Keys, known: int, cut: int, work: MultiwayWork, tally: Tally) -> int:
    """Note each case's branch: one per value, or two at a cut. Return how many there are."""
    count, start = 0, 0
    while start < known:
        end = run_end(column, start) if cut == 0 else cut if start < cut else known
        weight = work.before[count]
        for i in range(start, end):
            work.branch[column[i] & ROW] = count
            weight += tally.weight[column[i] & ROW]
        count, start = count + 1, end
        work.starts[count], work.before[count] = end, weight
    for i in range(known, len(column)):
        work.branch[column[i] & ROW] = EVERY
    return count


@kernel
def deal(column: Keys, stack: Ints, count: int, work: MultiwayWork) -> None:
    """Append a column's keys to the children's blocks."""
    for i in range(len(column)):
        branch = work.branch[column[i] & ROW]
        if branch != EVERY:
            stack[work.cursors[branch]] = column[i]
            work.cursors[branch] += 1
            continue
        for b in range(count):
            stack[work.cursors[b]] = column[i]
            work.cursors[b] += 1


@kernel
def deal_in_two(column: Keys, left: Keys, right: Keys, branch: NDArray[np.int32]) -> None:
    """`deal` without branching. It may write one key too many on each side."""
    on_left = on_right = 0
    for i in range(len(column)):
        left[on_left & ROW] = right[on_right & ROW] = key = column[i]
        on_left += branch[key & ROW] != 1
        on_right += branch[key & ROW] != 0


@kernel
def deal_fractions(
    rows: Keys, fractions: Ints, stack: Ints, count: int, work: MultiwayWork
) -> None:
    for i in range(len(rows)):
        branch = work.branch[rows[i]]
        for b in range(max(branch, 0), count if branch == EVERY else branch + 1):
            part = part_of(fractions[i], work.before[b], work.before[b + 1], work.before[count])
            stack[work.cursors[b]] = part if branch == EVERY else fractions[i]
            work.cursors[b] += 1


@kernel
def child_size(branch: int, shared: int, work: MultiwayWork) -> int:
    return work.starts[branch + 1] - work.starts[branch] + shared  # type: ignore[no-any-return]


@kernel
def deal_block(
    block: Ints, size: int, shared: int, count: int, stack: Ints, work: MultiwayWork
) -> None:
    """Write the children's blocks, each from its cursor on. `shared` cases enter them all."""
    for start in range(0, len(block) - size, size):
        keys = block[start : start + size]
        if count > 2:
            deal(keys, stack, count, work)
            continue
        deal_in_two(keys, stack[work.cursors[0] :], stack[work.cursors[1] :], work.branch)
        for b in range(2):
            work.cursors[b] += child_size(b, shared, work)
    deal_fractions(block[-2 * size : -size], block[-size:], stack, count, work)


@kernel
def split_blocks(
    stack: Ints, top: int, height: int, settings: MultiwaySettings, work: MultiwayWork,
    scores: FeatureScores, tally: Tally, budget: int,
) -> tuple[int, int, int, int, int]:  # fmt: skip
    """Split the `height` pending nodes, until the budget, the output or the stack is used up.

    Returns the new top and height, the nodes and cases written, and the size that the stack needs.
    """
    width, nodes, cases = len(scores.gain) + 2, 0, 0
    while height and budget > 0 and nodes < len(work.nodes):
        pending, made = work.pending[height - 1], work.nodes[nodes]
        size, depth = pending["size"], pending["depth"]
        if cases + size > len(work.cases):
            break
        base, budget = top - width * size, budget - width * size
        block = stack[base:top]
        columns, rows, fractions = block[: -2 * size], block[-2 * size : -size], block[-size:]
        node = open_cases(rows, fractions, settings, work, tally)
        if node.width < 2 or depth >= settings.max_depth:
            feature = -1
        elif settings.method == C45:
            feature = choose_c45(columns, settings, scores, tally, node, work.stop)
        else:
            feature = choose_id3(columns, settings, tally, node)
        made["value"], made["feature"], made["children"] = pending["value"], feature, 0
        if feature < 0:
            for i in range(size):
                case = work.cases[cases + i]
                case["leaf"], case["row"], case["fraction"] = nodes, rows[i], fractions[i]
            top, height, nodes, cases = base, height - 1, nodes + 1, cases + size
            continue

        column, cut = columns[feature * size : (feature + 1) * size], scores.cut[feature]
        known = count_known(column) if settings.method == C45 else size
        count = assign_branches(column, known, cut, work, tally)
        needed = top + width * (known + count * (size - known))
        if needed > len(stack):
            return top, height, nodes, cases, needed
        made["children"] = count
        made["row_below"], made["row_above"] = column[cut - 1] & ROW, column[cut] & ROW
        end, height = top, height - 1
        for b in range(count - 1, -1, -1):  # the first child ends up on top
            child = work.pending[height]
            child["size"], child["depth"] = child_size(b, size - known, work), depth + 1
            child["value"] = column[work.starts[b]] >> 32
            work.cursors[b] = end
            end, height = end + width * child["size"], height + 1
        deal_block(block, size, size - known, count, stack, work)
        children, place = stack[top:end], stack[base:]
        for i in range(len(children)):
            place[i] = children[i]
        top, nodes = base + end - top, nodes + 1
    return top, height, nodes, cases, 0


@kernel
def bits_by_value(
    column: Keys, sample: Sample, settings: Settings, tally: Tally, seen: Ints
) -> tuple[float, float]:
    """The entropy of the classes given the column, and that of the column itself."""
    node = open_node(column, sample, settings, tally, seen)
    left, spread, _ = by_value(column, tally, node, 0.0)
    return left / node.weight, (xlogx(node.weight, tally.logs) - spread) / node.weight
