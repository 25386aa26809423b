"""The best way to divide a column's categories in two.

With one slot or two classes, the best subset is a prefix of the levels in order of their means
(Breiman). With more classes no order is sure to hold it, so a few levels are searched exhaustively,
and many in the order of each heavy class. `grow.candidates` lists the same subsets plainly.

Each search returns the score and the side for missing cells, and leaves in `levels.side` the side
of each level present at the node, in order. It changes that only when it clears `bar`.
"""

from typing import NamedTuple

import numpy as np

from funtree.kernels.limits import allows_levels, is_limited, move_level, weigh_levels
from funtree.kernels.tally import (
    NOTHING,
    ROW,
    Floats,
    Ints,
    Keys,
    Missing,
    OpenNode,
    Settings,
    Tally,
    add_rows,
    clear,
    count_higher,
    rows_before,
    run_end,
    sort,
    split_score,
)
from funtree.support.jit import inlined, kernel

EXHAUSTIVE = 12  # every subset is tried up to this many levels
ORDERINGS = 16  # above that, levels are ordered by each of this many heaviest classes
LEVEL = 2**26 - 1  # ordering key & LEVEL is the level


class LevelArrays(NamedTuple):
    """Working arrays, with a cell for each level present at the node."""

    start: Ints  # where the level's keys begin in the column
    rows: Ints
    weight: Floats
    amount: Floats
    order: Ints  # ordering keys
    side: Ints
    sums: Floats  # level by slot, for the exhaustive search


def blank_levels(levels: int, classes: int) -> LevelArrays:
    """Working arrays for a column of up to this many levels."""
    start, rows, order, side = np.zeros((4, levels + 1), dtype=np.int64)
    weight, amount = np.zeros((2, levels + 1))
    sums = np.zeros((EXHAUSTIVE, classes + 1))
    return LevelArrays(start, rows, weight, amount, order, side, sums)


@kernel
def ordering_key(mean: float, level: int) -> int:
    """An integer that sorts levels by a mean within ±1, and then by their number.

    Rounding makes equal means equal keys, whatever noise their sums picked up.
    """
    return int((mean + 1) * 2**35 + 0.5) << 26 | level


@kernel
def is_heavy(total: Floats, slot: int, most: int) -> bool:
    """Whether a class is among the `most` heaviest. Of equal ones, the earlier is the heavier."""
    heavier = 0
    for k in range(len(total)):
        heavier += total[k] > total[slot] or (total[k] == total[slot] and k < slot)
        if heavier == most:
            return False
    return True


@kernel
def find_levels(column: Keys, levels: LevelArrays) -> int:
    """Note each level's place and size in a column of known cells, and return their number."""
    count = levels.start[0] = 0
    while levels.start[count] < len(column):
        start = levels.start[count]
        levels.start[count + 1] = end = run_end(column, start)
        levels.rows[count] = end - start
        count += 1
    return count


@inlined
def add_levels(
    column: Keys, counts: Ints | None, levels: LevelArrays, tally: Tally, node: OpenNode
) -> tuple[int, float]:
    """`find_levels`, and in the same pass the sums of each level, if there is one slot.

    Also returns the score of giving every level a branch, which no subset of them can exceed.
    """
    count, end, ceiling = 0, 0, 0.0
    while end < len(column):
        start, last, amount, weight = end, column[end] | ROW, 0.0, 0.0
        if node.boundary:
            end = run_end(column, start)
            weight = float(end - start)
            amount = count_higher(column[start:end], node.boundary) - node.mean * weight
        while end < len(column) and column[end & ROW] <= last:
            key = column[end & ROW]
            amount += tally.amount[key & ROW] if node.width == 1 else 0.0
            weight += tally.weight[key & ROW] if node.weighted else 1.0
            end += 1
        levels.start[count], levels.amount[count], levels.weight[count] = start, amount, weight
        levels.rows[count] = rows_before(end, counts) - rows_before(start, counts)
        count, ceiling = count + 1, ceiling + amount * amount / weight
    levels.start[count] = end
    return count, ceiling if node.width == 1 else np.inf


@kernel
def place_missing(
    rows: int, weight: float, missing: Missing, min_leaf: int, tally: Tally, node: OpenNode
) -> tuple[float, int]:
    """The score of splitting off `tally.left`, with missing cells on their better side."""
    best, side = NOTHING, 1
    if min_leaf <= rows <= node.rows - min_leaf and allows_levels(tally.limit, 0.0):
        best = split_score(tally, node, weight, 0.0)
    if missing.rows and min_leaf <= rows + missing.rows <= node.rows - min_leaf:
        found = split_score(tally, node, weight + missing.weight, 1.0)
        if found > best - node.tolerance and allows_levels(tally.limit, 1.0):
            best, side = found, 0
    return best, side


@kernel
def by_ordering(
    column: Keys, count: int, slot: int, missing: Missing, min_leaf: int, levels: LevelArrays,
    tally: Tally, node: OpenNode, bar: float,
) -> tuple[float, int]:  # fmt: skip
    """Order the levels by their mean in one slot, and try each prefix."""
    for g in range(count):
        if node.width > 1:
            clear(tally.left, node.width)
            add_rows(column[levels.start[g] : levels.start[g + 1]], tally, node, tally.left)
            levels.amount[g] = tally.left[slot]
        levels.order[g] = ordering_key(levels.amount[g] / levels.weight[g], g)
    sort(levels.order[:count])
    clear(tally.left, node.width)
    best, side, prefix, rows, weight = NOTHING, 1, 0, 0, 0.0
    for i in range(count - 1):
        g = levels.order[i] & LEVEL
        if node.width == 1:
            tally.left[0] += levels.amount[g]
        else:
            add_rows(column[levels.start[g] : levels.start[g + 1]], tally, node, tally.left)
        move_level(tally.limit, g, 1, i == 0)
        rows += levels.rows[g]
        weight += levels.weight[g]
        found, missing_side = place_missing(rows, weight, missing, min_leaf, tally, node)
        if found > bar:
            best, side, prefix, bar = found, missing_side, i + 1, found + node.tolerance
    for i in range(count if prefix else 0):
        levels.side[levels.order[i] & LEVEL] = i >= prefix
    return best, side


@kernel
def exhaustively(
    column: Keys, count: int, missing: Missing, min_leaf: int, levels: LevelArrays, tally: Tally,
    node: OpenNode, bar: float,
) -> tuple[float, int]:  # fmt: skip
    """Try every subset that leaves out the last level, in Gray-code order: one move each."""
    for g in range(count):
        clear(levels.sums[g], node.width)
        keys = column[levels.start[g] : levels.start[g + 1]]
        levels.weight[g] = add_rows(keys, tally, node, levels.sums[g])
    clear(tally.left, node.width)
    best, side, chosen, subset, rows, weight = NOTHING, 1, 0, 0, 0, 0.0
    for step in range(1, 1 << (count - 1)):
        g = 0
        while not step >> g & 1:
            g += 1
        subset ^= 1 << g
        sign = 1 if subset >> g & 1 else -1
        for k in range(node.width):
            tally.left[k] += sign * levels.sums[g, k]
        move_level(tally.limit, g, sign, step == 1)
        rows += sign * levels.rows[g]
        weight += sign * levels.weight[g]
        found, missing_side = place_missing(rows, weight, missing, min_leaf, tally, node)
        if found > bar:
            best, side, chosen, bar = found, missing_side, subset, found + node.tolerance
    for g in range(count if chosen else 0):
        levels.side[g] = 1 - (chosen >> g & 1)
    return best, side


@kernel
def one_at_a_time(
    column: Keys, count: int, missing: Missing, min_leaf: int, levels: LevelArrays, tally: Tally,
    node: OpenNode, bar: float,
) -> tuple[float, int]:  # fmt: skip
    """Try each level against all the others."""
    best, side, chosen = NOTHING, 1, -1
    for g in range(count):
        clear(tally.left, node.width)
        weight = add_rows(column[levels.start[g] : levels.start[g + 1]], tally, node, tally.left)
        move_level(tally.limit, g, 1, True)
        found, missing_side = place_missing(levels.rows[g], weight, missing, min_leaf, tally, node)
        if found > bar:
            best, side, chosen, bar = found, missing_side, g, found + node.tolerance
    for g in range(count if chosen >= 0 else 0):
        levels.side[g] = g != chosen
    return best, side


@inlined
def best_subset(
    column: Keys, counts: Ints | None, known: int, missing: Missing, settings: Settings,
    levels: LevelArrays, tally: Tally, node: OpenNode, bar: float,
) -> tuple[float, int]:  # fmt: skip
    """Search a column's known cells in the way that suits its levels and the classes."""
    count, ceiling = add_levels(column[:known], counts, levels, tally, node)
    ceiling += tally.missing[0] * tally.missing[0] / missing.weight if missing.rows else 0.0
    if count < 2 or 1.01 * ceiling + 1000 * node.tolerance < bar:  # however scores are rounded
        return NOTHING, 1
    min_leaf = settings.min_leaf
    if is_limited(tally.limit):
        weigh_levels(column, levels.start[: count + 1], tally.limit)
    if settings.one_against_rest:
        return one_at_a_time(column, count, missing, min_leaf, levels, tally, node, bar)
    if settings.classes > 2 and count <= EXHAUSTIVE:
        return exhaustively(column, count, missing, min_leaf, levels, tally, node, bar)
    best, side = NOTHING, 1
    for slot in range(1 if node.width == 2 else 0, node.width):
        if is_heavy(tally.total[: node.width], slot, ORDERINGS):
            found, missing_side = by_ordering(
                column, count, slot, missing, min_leaf, levels, tally, node, bar
            )
            if found > NOTHING:
                best, side, bar = found, missing_side, found + node.tolerance
    return best, side
