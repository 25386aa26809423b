"""Choosing a binary split under any `Loss`: a deviance, pinball, or any that must be monotone.

Every search here is a scan for the best cut of some arrangement of a column: with its missing cells
moved to the front, or with its levels in another order.

A split on a constrained feature must follow its trend. A boundary between its children's
predictions then limits all that is predicted below them, as `grow.monotone` describes.
"""

from math import log
from typing import Any, NamedTuple

import numpy as np

from funtree.kernels.limits import allowed_cuts, is_limited
from funtree.kernels.losses import (
    PINBALL,
    SQUARED,
    TINY,
    TWEEDIE,
    BoundedNode,
    Loss,
    Ranking,
    clip,
    mean_of,
    open_means,
    open_quantiles,
    quantile_of,
    scan_divergence,
    scan_pinball,
)
from funtree.kernels.subsets import LEVEL, LevelArrays, find_levels, ordering_key
from funtree.kernels.tally import (
    KNOWN,
    NO_MISSING,
    NOTHING,
    ROW,
    SUBSET,
    THRESHOLD,
    BestSplit,
    Floats,
    Keys,
    Records,
    Sample,
    Settings,
    Tally,
    count_known,
    is_constant,
    round_weights,
    sort,
)
from funtree.kernels.tweedie import open_ratios, scan_tweedie
from funtree.support.jit import kernel
from funtree.support.threads import Flag, stop_flag

FEW_LEVELS = 5  # no one order of levels is best for quantiles, so up to here all subsets are tried


class BoundedWork(NamedTuple):
    """The loss, and the working arrays that one thread needs for it."""

    loss: Loss
    arranged: Keys  # a column with its levels in another order
    turned: Keys  # a column with its missing cells first
    ranking: Ranking
    stop: Flag  # once it is raised, the result is not wanted


def bounded_work(loss: Loss, rows: int) -> BoundedWork:
    """Working arrays for a table of this size."""
    size = rows + 2 if loss.kind in (PINBALL, TWEEDIE) else 0
    place, below, above = np.zeros((3, size), dtype=np.int32)
    target, weight, weights, totals, *by_cut = np.zeros((7, size))
    ranking = Ranking(place, target, weight, below, above, weights, totals, *by_cut)
    arranged, turned = np.empty((2, rows), dtype=np.int64)
    return BoundedWork(loss, arranged, turned, ranking, stop_flag())


@kernel
def scan_loss(
    column: Keys, first: int, last: int, trend: int, tally: Tally, ranking: Ranking,
    node: BoundedNode, bar: float,
) -> tuple[float, int]:  # fmt: skip
    """The scan that suits the node's loss."""
    if first <= last and is_limited(tally.limit):
        first, last = allowed_cuts(column, 0, first, last, tally.limit)
    if first > last:
        return NOTHING, 0
    if node.kind == PINBALL:
        return scan_pinball(column, first, last, trend, ranking, node, bar)
    if node.kind == TWEEDIE:
        return scan_tweedie(column, first, last, trend, tally, ranking.totals, node, bar)
    return scan_divergence(column, first, last, trend, tally, node, bar)


@kernel
def free_prediction(keys: Keys, target: Floats, tally: Tally, node: BoundedNode) -> float:
    """What these rows, in order of target, would predict without bounds."""
    if node.kind == PINBALL:
        return quantile_of(keys, target, tally, node.level)
    return mean_of(keys, target, tally)[1]


@kernel
def best_cut(
    column: Keys, known: int, min_leaf: int, trend: int, tally: Tally, work: BoundedWork,
    node: BoundedNode, bar: float,
) -> tuple[float, int, int]:  # fmt: skip
    """The score, the known rows on the left, and the better side for missing cells."""
    n, missing = len(column), len(column) - known
    last = min(known - 1, n - min_leaf)
    best, cut = scan_loss(column, min_leaf, last, trend, tally, work.ranking, node, bar)
    if not missing:
        return best, cut, NO_MISSING
    turned = work.turned[:n]
    for i in range(n):
        turned[i] = column[i - missing]
    first, bar = max(min_leaf, missing + 1), max(bar, best + node.tolerance)
    found, at = scan_loss(turned, first, n - min_leaf, trend, tally, work.ranking, node, bar)
    return (found, at - missing, 0) if at else (best, cut, 1)


@kernel
def order_levels(
    column: Keys, target: Floats, tally: Tally, levels: LevelArrays, node: BoundedNode
) -> int:
    """Find the levels in a column of known cells, sort them by prediction, and count them."""
    count, low, high = find_levels(column, levels), np.inf, -np.inf
    for g in range(count):
        keys = column[levels.start[g] : levels.start[g + 1]]
        predicted = free_prediction(keys, target, tally, node)
        if node.kind == TWEEDIE:  # which tells tiny means apart
            predicted = log(max(predicted, TINY))
        levels.amount[g] = predicted
        low, high = min(low, predicted), max(high, predicted)
    for g in range(count):
        share = (levels.amount[g] - low) / (high - low) if high > low else 0.0
        levels.order[g] = ordering_key(share, g)
    sort(levels.order[:count])
    return count


@kernel
def arrange(
    column: Keys, count: int, levels: LevelArrays, one: int, subset: int, into: Keys
) -> None:
    """Copy a column with its levels in a new order, which their ranks then give.

    Level `one` and those in the bit mask `subset` get rank 0, and the rest 1. With neither, each
    level's rank is its place in `levels.order`. `levels.weight` keeps the ranks.
    """
    whole, filled = one < 0 and not subset, 0
    for step in range(count if whole else 2 * count):
        g = levels.order[step] & LEVEL if whole else step % count
        chosen = g == one or (g < FEW_LEVELS and subset >> g & 1 == 1)
        if whole or chosen == (step < count):
            levels.weight[g] = rank = step if whole else step // count
            for i in range(levels.start[g], levels.start[g + 1]):
                into[filled] = rank << 32 | column[i] & ROW
                filled += 1
    for i in range(filled, len(column)):
        into[i] = column[i]


@kernel
def best_levels(
    column: Keys, known: int, trend: int, target: Floats, settings: Settings, tally: Tally,
    levels: LevelArrays, work: BoundedWork, node: BoundedNode, bar: float,
) -> tuple[float, int]:  # fmt: skip
    """The score and the side for missing cells. If it clears `bar`, `levels.side` is set."""
    arranged = work.arranged[: len(column)]
    count = order_levels(column[:known], target, tally, levels, node)
    singly = settings.one_against_rest or trend != 0  # a trend here is from false to true
    every = not singly and node.kind == PINBALL and count <= FEW_LEVELS
    trials = 1 << max(count - 1, 0) if every else count if singly and not trend else 1
    best, side = NOTHING, 1
    for trial in range(int(every), trials if count > 1 else 0):
        if work.stop[0]:
            break
        arrange(column, count, levels, trial if singly else -1, trial * every, arranged)
        found, cut, missing_side = best_cut(
            arranged, known, settings.min_leaf, trend, tally, work, node, bar
        )
        if cut:
            best, side, bar = found, missing_side, found + node.tolerance
            for g in range(count):
                levels.side[g] = levels.weight[g] >= arranged[cut] >> 32
    return best, side


@kernel
def best_under_loss(
    start: int, end: int, sample: Sample, settings: Settings, tally: Tally, levels: LevelArrays,
    work: BoundedWork, node: BoundedNode, bar: float,
) -> BestSplit:  # fmt: skip
    """The best split of a node whose score clears `bar`."""
    best, min_leaf = BestSplit(-1, 0, 0, 0, bar), settings.min_leaf
    free = int(np.int64(0))  # no trend. A literal 0 would have every scan compiled a second time
    for feature in range(len(work.loss.trends)):
        column, trend = sample.keys[feature][start:end], int(work.loss.trends[feature])
        if is_constant(column) or work.stop[0]:
            continue
        known = count_known(column)
        if sample.nominal[feature]:
            kind, cut = SUBSET, 0
            found, side = best_levels(
                column, known, trend, sample.target, settings, tally, levels, work, node, best.bar
            )
        else:
            kind = THRESHOLD
            found, cut, side = best_cut(column, known, min_leaf, trend, tally, work, node, best.bar)
        if found > NOTHING:
            best = BestSplit(feature, kind, cut, side, found + node.tolerance)
        first, last = max(known, min_leaf), min(known, len(column) - min_leaf)
        found, cut = scan_loss(column, first, last, free, tally, work.ranking, node, best.bar)
        if cut:
            best = BestSplit(feature, KNOWN, known, 1, found + node.tolerance)
    return best


@kernel
def is_pinned(keys: Keys, target: Floats, low: float, high: float) -> bool:
    """Whether any part of these rows would be held to one and the same bound."""
    above = below = False
    for i in range(len(keys)):
        above, below = above or target[keys[i] & ROW] > low, below or target[keys[i] & ROW] < high
        if above and below:
            return low >= high
    return True


@kernel
def choose_bounded(
    pending: Any, sample: Sample, settings: Settings, tally: Tally, levels: LevelArrays,
    work: BoundedWork,
) -> tuple[BestSplit, BoundedNode]:  # fmt: skip
    """The best split of a pending node. For the pinball loss, the target is a last column."""
    start, end, low, high = pending["start"], pending["end"], pending["low"], pending["high"]
    rows, loss = sample.keys[pending["feature"]][start:end], work.loss
    if settings.weighted:
        round_weights(rows, sample.weight, tally)
    kind = SQUARED if loss.kind == PINBALL else loss.kind
    means = open_means(rows, sample.target, tally, kind, settings.weighted, low, high)
    if loss.kind == TWEEDIE:
        means = open_ratios(rows, sample.target, tally, loss.level, means)
    node, best = means, BestSplit(-1, 0, 0, 0, NOTHING)
    if is_pinned(rows, sample.target, low, high):
        return best, node
    if loss.kind == PINBALL:
        by_target = sample.keys[-1][start:end]
        node = open_quantiles(by_target, sample.target, tally, work.ranking, loss.level, means)
        bar = node.tolerance
        best = best_under_loss(start, end, sample, settings, tally, levels, work, node, bar)
    # Where no split moves a quantile, as among mostly equal targets, the means show the way.
    if best.feature < 0:
        best = best_under_loss(start, end, sample, settings, tally, levels, work, means, NOTHING)
    return best, node


@kernel
def bound_children(
    split: Any, children: Records, sample: Sample, tally: Tally, loss: Loss, node: BoundedNode
) -> None:
    """Give bounds to those of a split's children that are pending."""
    trend, middle = loss.trends[split["feature"]] * (split["kind"] != KNOWN), 0.0
    if trend and len(children):
        rows, cut = sample.keys[-1 if loss.kind == PINBALL else split["feature"]], split["middle"]
        on_left, on_right = rows[split["start"] : cut], rows[cut : split["end"]]
        left = clip(free_prediction(on_left, sample.target, tally, node), node)
        right = clip(free_prediction(on_right, sample.target, tally, node), node)
        middle = left + (right - left) * mean_of(on_left, sample.target, tally)[0] / node.weight
    for place in range(len(children)):
        child = children[place]
        upward = -trend if child["start"] == split["start"] else trend
        child["low"] = middle if upward > 0 else node.low
        child["high"] = middle if upward < 0 else node.high
