"""Censored times: Kaplan–Meier curves, and the pairs that a risk puts in the right order."""

from math import ceil

from funtree.core.curves import HALF_TOLERANCE
from funtree.kernels.tally import Floats, Ints
from funtree.support.jit import kernel


@kernel
def product_limits(
    time: Floats, events: Floats, weight: Floats, ends: Ints, levels: float, shares: Floats
) -> None:
    """Write each curve's share at the rows where it is to fall, and -1 at all others.

    The rows of a curve stop at one of `ends`, and are in order of time. Where a curve has more
    than `levels` steps, it keeps the last, those at a half and those that pass a multiple of
    1 / levels.
    """
    start = 0
    for end in ends:
        at_risk, lost, steps, last = 0.0, 0.0, 0, -1
        for i in range(end - 1, start - 1, -1):  # first the part that each time's events leave
            at_risk, lost, shares[i] = at_risk + weight[i], lost + weight[i] * events[i], -1.0
            if lost and (i == start or time[i - 1] != time[i]):
                shares[i], steps, last = 1 - lost / at_risk, steps + 1, max(last, i)
                lost = 0.0
        share = 1.0
        for i in range(start, end):
            if shares[i] >= 0:
                before, share = share, share * shares[i]
                is_middle = before >= 0.5 - HALF_TOLERANCE and share <= 0.5 + HALF_TOLERANCE
                is_kept = steps <= levels or i == last or is_middle
                is_kept = is_kept or ceil(share * levels) < ceil(before * levels)
                shares[i] = share if is_kept else -1.0
        start = end


@kernel
def weight_below(rank: int, fenwick: Floats) -> float:
    total = 0.0
    while rank > 0:
        total += fenwick[rank]
        rank -= rank & -rank
    return total


@kernel
def ordered_pairs(
    time: Floats, events: Floats, weight: Floats, rank: Ints, fenwick: Floats
) -> tuple[float, float]:
    """The weight of the pairs whose earlier event has the higher rank, and of all that have one.

    Pairs of equal rank count half. Rows come latest first, and at one time the censored first. An
    event is paired with the rows in the Fenwick tree: all before it, but for events at its time.
    """
    right, pairs, entered, outlasting = 0.0, 0.0, 0, 0.0
    for i in range(len(time)):
        if not events[i]:
            continue
        while entered < i and not (events[entered] and time[entered] == time[i]):
            place = rank[entered] + 1
            while place < len(fenwick):
                fenwick[place] += weight[entered]
                place += place & -place
            entered, outlasting = entered + 1, outlasting + weight[entered]
        lower = weight_below(rank[i], fenwick) + weight_below(rank[i] + 1, fenwick)
        right, pairs = right + weight[i] * lower / 2, pairs + weight[i] * outlasting
    return right, pairs
