"""The best cut of an ordered column: one pass, moving rows from right to left.

A cut is the number of known rows on its left. Each scan looks at the cuts from `first` to `last`
that lie between unequal cells, and returns the first whose score clears `bar` and is not beaten by
more than the tolerance; or cut 0 if there is none. `tally.left` and `weight` hold what is on the
left to begin with.
"""

from math import log2

from funtree.kernels.limits import allowed_cuts, is_limited
from funtree.kernels.tally import (
    EPSILON,
    NOTHING,
    ROW,
    Floats,
    Ints,
    Keys,
    Missing,
    OpenNode,
    Tally,
    clear,
    count_higher,
    position_after,
    split_score,
    xlogx,
)
from funtree.support.jit import inlined, kernel

LOG2_E = 1.4426950408889635  # rounded up
BLOCK = 32  # rows that are counted together


@inlined
def scan_means(
    column: Keys, tally: Tally, node: OpenNode, weight: float, first: int, last: int, bar: float
) -> tuple[float, int]:
    """The scan for one slot, where the score is sum² · total weight / (left · right weight)."""
    amount, best, cut = tally.left[0], NOTHING, 0
    height = bar / node.weight
    for i in range(last):
        key = column[i]
        amount += tally.amount[key & ROW]
        weight += tally.weight[key & ROW] if node.weighted else 1.0
        spread = weight * (node.weight - weight)
        if amount * amount > height * spread and column[i + 1] > key | ROW and i + 1 >= first:
            best, cut = amount * amount / spread * node.weight, i + 1
            height = (best + node.tolerance) / node.weight
    return best, cut


@kernel
def scan_counts(
    column: Keys, tally: Tally, node: OpenNode, weight: float, first: int, last: int, bar: float
) -> tuple[float, int]:
    """`scan_means` for two targets and no weights, which passes over most rows a block at a time.

    If h of a block's b rows have the higher target, the sum within the block lies beyond its
    values at the two ends by at most h(b - h) / b.
    """
    amount, best, cut = tally.left[0], NOTHING, 0
    height = max(bar, -1.0) / node.weight
    for start in range(0, last, BLOCK):
        block = column[start : min(start + BLOCK, last)]
        size, higher = len(block), count_higher(block, node.boundary)
        after, heavier = amount + (higher - node.mean * size), weight + size
        reach = max(abs(amount), abs(after)) + higher * (size - higher) / size
        spread = min(weight * (node.weight - weight), heavier * (node.weight - heavier))
        if reach * reach < height * spread or column[start + size] <= block[0] | ROW:
            amount, weight = after, heavier
            continue
        for i in range(start, start + size):
            key = column[i & ROW]
            amount += int(key & ROW >= node.boundary) - node.mean
            weight += 1.0
            spread = weight * (node.weight - weight)
            if amount * amount > height * spread and column[i + 1] > key | ROW and i + 1 >= first:
                best, cut = amount * amount / spread * node.weight, i + 1
                height = (best + node.tolerance) / node.weight
    return best, cut


@kernel
def scan_gini(
    column: Keys, tally: Tally, node: OpenNode, weight: float, first: int, last: int, bar: float
) -> tuple[float, int]:
    """The Gini scan for several slots, in constant time a row.

    Moving a row changes one term of |left|², and of left · total, from which |right|² follows.
    Without weights those are exact. With them they drift, and only pick the cuts to be scored.
    """
    on_left = shared = whole = 0.0
    for k in range(node.width):
        on_left += tally.left[k] * tally.left[k]
        shared += tally.left[k] * tally.total[k]
        whole += tally.total[k] * tally.total[k]
    cube = node.weight * node.weight * node.weight  # numba would compile a loop for the power
    slack, best, cut = 16 * (node.rows + node.width) * EPSILON * cube, NOTHING, 0
    for i in range(last):
        key = column[i]
        slot, moved = tally.slot[key & ROW] & ROW, tally.weight[key & ROW] if node.weighted else 1.0
        before = tally.left[slot]
        tally.left[slot] = before + moved
        on_left += moved * (2 * before + moved)
        shared += moved * tally.total[slot]
        weight += moved
        on_right, rest = whole - 2 * shared + on_left, node.weight - weight
        if on_left * rest + on_right * weight + slack < bar * weight * rest:
            continue
        if column[i + 1] > key | ROW and i + 1 >= first:
            found = on_left / weight + on_right / rest
            if node.weighted or whole > 2.0**52:
                found = split_score(tally, node, weight, 0.0)
            if found > bar:
                best, cut, bar = found, i + 1, found + node.tolerance
    return best, cut


@kernel
def scan_two_classes(
    column: Keys, tally: Tally, logs: Floats, node: OpenNode, weight: float, first: int, last: int,
    bar: float,
) -> tuple[float, int]:  # fmt: skip
    """The entropy scan for two slots. Two bounds on a cut's gain spare most logarithms.

    A side whose share is p gains a divergence from the node's share m. That is at most
    (p - m)² / v nats a unit, both for v = m(1 - m) and for v = 2·min(m(1 - m), p(1 - p)).
    """
    share, second = tally.total[1] / node.weight, tally.left[1]
    variance = share * (tally.total[0] / node.weight)
    unsplit = xlogx(tally.total[0], logs) + xlogx(tally.total[1], logs)
    unsplit += node.tolerance + 2.0**-40 * node.weight - xlogx(node.weight, logs)
    tabled = not node.weighted and node.weight < len(logs)
    best, cut, needed = NOTHING, 0, max(bar - unsplit, 0.0) / LOG2_E
    for i in range(last):
        key = column[i]
        moved = tally.weight[key & ROW] if node.weighted else 1.0
        weight, second = weight + moved, second + moved * tally.slot[key & ROW]
        excess, rest = second - share * weight, node.weight - weight
        if excess * excess * node.weight < needed * variance * weight * rest:
            continue
        if column[i + 1] <= key | ROW or i + 1 < first:
            continue
        others = tally.total[1] - second
        if tabled:
            on_left = logs[int(weight - second) & ROW] + logs[int(second) & ROW]
            on_right = logs[int(rest - others) & ROW] + logs[int(others) & ROW]
            found = (on_left - logs[int(weight) & ROW]) + (on_right - logs[int(rest) & ROW])
        else:
            p, q = second / weight, others / rest
            left, right = weight * min(variance, p * (1 - p)), rest * min(variance, q * (1 - q))
            if excess * excess * (left + right) < 2 * needed * left * right:
                continue
            tally.left[0], tally.left[1] = weight - second, second
            found = split_score(tally, node, weight, 0.0)
        if found > bar:
            best, cut, bar = found, i + 1, found + node.tolerance
            needed = (bar - unsplit) / LOG2_E
    return best, cut


@kernel
def gains_at_most(limit: float, moved: float, tally: Tally, node: OpenNode, weight: float) -> bool:
    """Whether moving this much more weight to the left must gain no more than `limit` bits.

    A unit of a class gains log2(x), which is at most (x - 1)·log2(e), where x is the class's share
    on the left over its share on the right.
    """
    most = (1 + limit / (moved * LOG2_E)) * (weight + moved) / (node.weight - weight)
    for k in range(node.width):
        right = tally.total[k] - tally.left[k]
        if right > 0 and tally.left[k] + moved > most * (right - moved):
            return False
    return True


@kernel
def scan_entropy(
    column: Keys, tally: Tally, logs: Floats | None, node: OpenNode, weight: float, first: int,
    last: int, bar: float,
) -> tuple[float, int]:  # fmt: skip
    """The entropy scan, which scores only the cuts that could clear the bar.

    Moving weight m across raises the score by at most m·log2(e·total / m). So after a poor cut,
    the next few need no look. A longer stride is usually safe too, and is found by doubling and
    halving the last one.
    """
    if logs is None:  # numba settles this when it compiles, and a default fit waits the less
        return NOTHING, 0
    if node.width == 2:
        return scan_two_classes(column, tally, logs, node, weight, first, last, bar)
    mean_weight = node.weight / node.rows
    slope = log2(3.0 * node.rows)
    best, cut, hopeless, stride = NOTHING, 0, 0.0, mean_weight
    for i in range(last):
        key = column[i]
        moved = tally.weight[key & ROW] if node.weighted else 1.0
        tally.left[tally.slot[key & ROW] & ROW] += moved
        weight += moved
        if weight >= hopeless and column[i + 1] > key | ROW and i + 1 >= first:
            found = split_score(tally, node, weight, 0.0)
            if found > bar:
                best, cut, bar = found, i + 1, found + node.tolerance
                continue
            short = bar - node.tolerance - found
            safe = short / slope if short > slope * mean_weight else 0.0
            stride *= 2
            while stride > mean_weight and not gains_at_most(short, stride, tally, node, weight):
                stride /= 2
            safe = max(safe, stride) if stride > mean_weight else safe
            hopeless = weight + safe
    return best, cut


@inlined
def best_threshold(
    column: Keys, counts: Ints | None, known: int, missing: Missing, min_leaf: int, tally: Tally,
    node: OpenNode, bar: float,
) -> tuple[float, int, int]:  # fmt: skip
    """The score, the cut, and the side for missing cells, which are tried on both."""
    best, cut, side = NOTHING, 0, 1
    for missing_left in range(2 if missing.rows else 1):
        clear(tally.left, node.width)
        for k in range(node.width * missing_left):
            tally.left[k] = tally.missing[k]
        rows, weight = missing.rows * missing_left, missing.weight * missing_left
        first = position_after(min_leaf - rows, counts)
        last = min(known, position_after(node.rows - min_leaf - rows + 1, counts)) - 1
        if is_limited(tally.limit):
            moved = (len(column) - known) * missing_left
            first, last = allowed_cuts(column, moved, first, last, tally.limit)
        if node.boundary:
            found, at = scan_counts(column, tally, node, weight, first, last, bar)
        elif node.width == 1:
            found, at = scan_means(column, tally, node, weight, first, last, bar)
        elif node.entropy:
            found, at = scan_entropy(column, tally, tally.logs, node, weight, first, last, bar)
        else:
            found, at = scan_gini(column, tally, node, weight, first, last, bar)
        if at and found > best + (node.tolerance if at > cut else -node.tolerance):
            best, cut, side = found, at, 1 - missing_left
    return best, cut, side
