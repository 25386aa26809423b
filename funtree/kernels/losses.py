"""The best cut under a loss that a mean or a quantile minimises.

Squared error, Poisson deviance and the entropy of two classes are each a divergence D(y, p). Rows
of weight w and mean a lose w·D(a, p) more by the prediction p than by their own mean. So the score
of a split is the sum of w·D(a, p) over its sides, where p is the node's mean.

The pinball loss has no such form. Rows of weight W, of which those up to the quantile p have weight
w and sum s, lose p·(w - level·W) - s, beside a term that no cut changes. Each scan needs that for
every prefix and every suffix of a column. Without weights, the rows are unlinked one by one from a
list in order of target, and the quantile moves a step at most: O(n) in all. With weights it could
move any distance, so it is looked up in a Fenwick tree: O(n log n).
"""

from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from funtree.kernels.tally import EPSILON, NOTHING, ROW, Floats, Ints, Keys, Tally
from funtree.support.jit import kernel

SQUARED, POISSON, ENTROPY, PINBALL, TWEEDIE = range(5)
TINY = 1e-300


class Loss(NamedTuple):
    """What splits are to lower, and under which constraints."""

    kind: int
    level: float  # the quantile that the pinball loss asks for, or the power of a Tweedie deviance
    trends: Ints  # by feature: +1 if predictions must not fall with it, -1 if not rise, or 0


class BoundedNode(NamedTuple):
    """The node in hand. `tally.amount` holds each row's weight times its distance from `mean`."""

    kind: int
    level: float
    weighted: bool
    weight: float
    mean: float  # or under the pinball loss, the quantile
    low: float
    high: float
    tolerance: float  # scores closer than this are tied


class Ranking(NamedTuple):
    """A node's rows in order of target, where they have the places 1 to n."""

    place: NDArray[np.int32]  # by row
    target: Floats  # by place
    weight: Floats  # by place
    below: NDArray[np.int32]  # by place: the links of the list
    above: NDArray[np.int32]
    weights: Floats  # by place: the Fenwick trees
    totals: Floats
    scores: Floats  # by cut
    lefts: Floats  # by cut: the quantile of each side
    rights: Floats


@kernel
def clip(value: float, node: BoundedNode) -> float:
    return min(max(value, node.low), node.high)


@kernel
def deviance(mean: float, predicted: float) -> float:
    return mean * log(mean / max(predicted, TINY)) - mean + predicted if mean > 0 else predicted


@kernel
def divergence(kind: int, mean: float, predicted: float) -> float:
    return deviance(mean, predicted) + (
        deviance(1 - mean, 1 - predicted) if kind == ENTROPY else 0.0
    )


@kernel
def follows(trend: int, left: float, right: float, node: BoundedNode) -> bool:
    """Whether sides that predict these keep to the trend, if any, and then to the node's bounds."""
    lower, upper = (left, right) if trend > 0 else (right, left)
    return trend == 0 or node.low <= lower <= upper <= node.high


@kernel
def mean_of(keys: Keys, target: Floats, tally: Tally) -> tuple[float, float]:
    """The weight of some rows, and their mean."""
    origin, weight, total = target[keys[0] & ROW], 0.0, 0.0
    for i in range(len(keys)):
        row = keys[i] & ROW
        weight += tally.weight[row]
        total += tally.weight[row] * (target[row] - origin)
    return weight, origin + total / weight


@kernel
def open_means(
    keys: Keys, target: Floats, tally: Tally, kind: int, weighted: bool, low: float, high: float
) -> BoundedNode:
    """Centre a node's targets. Its tolerance covers the rounding of sums and of logarithms."""
    weight, mean = mean_of(keys, target, tally)
    spread = 0.0
    for i in range(len(keys)):
        row = keys[i] & ROW
        tally.amount[row] = amount = tally.weight[row] * (target[row] - mean)
        spread += abs(amount) * (abs(target[row] - mean) if kind == SQUARED else 1.0)
    size = 0.0 if kind == SQUARED else weight * (1.0 if kind == ENTROPY else mean)
    tolerance = (4 * (64 + len(keys)) * spread + 16 * size) * EPSILON
    return BoundedNode(kind, 0.0, weighted, weight, mean, low, high, tolerance)


@kernel
def scan_divergence(
    column: Keys, first: int, last: int, trend: int, tally: Tally, node: BoundedNode, bar: float
) -> tuple[float, int]:
    """The best of the cuts from `first` to `last` that follow the trend and clear `bar`, or 0.

    No score exceeds Pearson's statistic, which needs no logarithm and rules out most cuts.
    """
    variance = 1.0 if node.kind == SQUARED else max(node.mean, TINY)
    variance *= (1 - node.mean if node.kind == ENTROPY else 1.0) / node.weight
    amount, weight, best, cut, height = 0.0, 0.0, NOTHING, 0, bar * variance
    for i in range(last):
        key = column[i]
        amount += tally.amount[key & ROW]
        weight += tally.weight[key & ROW] if node.weighted else 1.0
        rest = node.weight - weight
        if amount * amount < height * weight * rest:
            continue
        left, right = node.mean + amount / weight, node.mean - amount / rest
        if (
            i + 1 >= first
            and column[i + 1] >> 32 != key >> 32
            and follows(trend, left, right, node)
        ):
            if node.kind == SQUARED:
                found = amount * amount / (weight * rest * variance)
            else:
                found = weight * divergence(node.kind, left, node.mean)
                found += rest * divergence(node.kind, right, node.mean)
            if found > bar:
                best, cut, bar = found, i + 1, found + node.tolerance
                height = bar * variance
    return best, cut


@kernel
def quantile_of(keys: Keys, target: Floats, tally: Tally, level: float) -> float:
    """The quantile of rows that are in order of target; the midpoint, if a range is as good."""
    weight = 0.0
    for i in range(len(keys)):
        weight += tally.weight[keys[i] & ROW]
    short = level * weight
    for i in range(len(keys) - 1):
        short -= tally.weight[keys[i] & ROW]
        if short <= 0:
            return (target[keys[i] & ROW] + target[keys[i + (short == 0)] & ROW]) / 2  # type: ignore[no-any-return]
    return target[keys[-1] & ROW]  # type: ignore[no-any-return]


@kernel
def open_quantiles(
    keys: Keys, target: Floats, tally: Tally, ranking: Ranking, level: float, node: BoundedNode
) -> BoundedNode:
    """Rank a node's rows, which are in order of target, and centre them on their quantile."""
    centre, whole, spread = quantile_of(keys, target, tally, level), 0.0, 0.0
    for i in range(len(keys)):
        row = keys[i] & ROW
        y, weight = target[row] - centre, tally.weight[row]
        ranking.place[row], ranking.target[i + 1], ranking.weight[i + 1] = i + 1, y, weight
        whole, spread = whole - weight * min(y, 0.0), spread + weight * abs(y)
    ranking.scores[0] = whole  # less the costs of a cut's sides
    tolerance = 4 * (64 + len(keys)) * spread * EPSILON
    weighted, weight = node.weighted, node.weight
    return BoundedNode(PINBALL, level, weighted, weight, centre, node.low, node.high, tolerance)


@kernel
def unlinking(column: Keys, of_left: bool, least: int, ranking: Ranking, level: float) -> None:
    """Charge each cut the cost of one side, from all the rows down to `least` of them."""
    n, target, below, above = len(column), ranking.target, ranking.below, ranking.above
    for place in range(n + 1):
        below[place], above[place] = place - 1, place + 1
    at, count, total = 0, 0, 0.0  # the quantile's place, and the rows up to it
    for size in range(n - 1, least - 1, -1):
        cut = size if of_left else n - size
        gone = int(ranking.place[column[(cut if of_left else cut - 1) & ROW] & ROW]) & ROW
        before, after = below[gone], above[gone]
        above[before & ROW], below[after & ROW] = after, before
        count -= int(gone <= at)
        total -= target[gone] * (gone <= at)
        at = int(before) & ROW if gone == at else at
        goal = level * size
        while count < goal:
            at = int(above[at]) & ROW
            count, total = count + 1, total + target[at]
        while count - 1 >= goal:
            count, total = count - 1, total - target[at]
            at = int(below[at]) & ROW
        charge(cut, of_left, target[at] * (count - goal) - total, target[at], ranking)


@kernel
def accumulating(column: Keys, of_left: bool, most: int, ranking: Ranking, level: float) -> None:
    """Charge each cut the cost of one side, from one row up to `most` of them."""
    n, weights, totals = len(column), ranking.weights, ranking.totals
    for place in range(n + 1):
        weights[place] = totals[place] = 0.0
    longest, weight = 1, 0.0
    while 2 * longest < n:
        longest *= 2
    for size in range(1, most + 1):
        place = int(ranking.place[column[size - 1 if of_left else n - size] & ROW])
        w, y = ranking.weight[place], ranking.target[place]
        weight += w
        while place <= n:
            weights[place & ROW] += w
            totals[place & ROW] += w * y
            place += place & -place
        at, short, total, step = 0, level * weight, 0.0, longest  # the rows below the quantile
        while step:
            if at + step < n and weights[(at + step) & ROW] < short:
                at += step
                short, total = short - weights[at & ROW], total + totals[at & ROW]
            step >>= 1
        predicted = ranking.target[at + 1]
        charge(
            size if of_left else n - size, of_left, -predicted * short - total, predicted, ranking
        )


@kernel
def charge(cut: int, of_left: bool, cost: float, predicted: float, ranking: Ranking) -> None:
    """Take a side's cost from a cut's score, and note its quantile. Left sides come first."""
    ranking.scores[cut & ROW] = ranking.scores[0 if of_left else cut & ROW] - cost
    if of_left:
        ranking.lefts[cut & ROW] = predicted
    else:
        ranking.rights[cut & ROW] = predicted


@kernel
def scan_pinball(
    column: Keys, first: int, last: int, trend: int, ranking: Ranking, node: BoundedNode, bar: float
) -> tuple[float, int]:
    """The best of the cuts from `first` to `last` that follow the trend and clear `bar`, or 0."""
    for side in range(2):
        if node.weighted:
            most = len(column) - first if side else last
            accumulating(column, side == 0, most, ranking, node.level)
        else:
            least = len(column) - last if side else first
            unlinking(column, side == 0, least, ranking, node.level)
    best, cut = NOTHING, 0
    for i in range(first, last + 1):
        found = ranking.scores[i & ROW]
        if found > bar and column[i] >> 32 != column[i - 1] >> 32:
            left, right = node.mean + ranking.lefts[i], node.mean + ranking.rights[i]
            if follows(trend, left, right, node):
                best, cut, bar = found, i, found + node.tolerance
    return best, cut
