"""A least weight for each side of a split, held exactly.

The weights by which splits are scored are rounded, and may hold class weights. So the limit has
weights of its own: whole numbers of any length, written in digits so short that their sums are
exact in floats. A sum is compared with the limit by carrying from digit to digit.

Where the limit is `None`, numba leaves all of this out, so that default growth pays nothing for it.
"""

from math import floor

import numpy as np

from funtree.kernels.tally import ROW, Floats, Ints, Keys, WeightLimit
from funtree.support.jit import inlined, kernel

DIGIT_BITS = 21  # so that the digits of 2**31 rows add up to less than 2**52
BASE = 2.0**DIGIT_BITS

# The rows of `WeightLimit.sums`. Those of a column's levels follow from LEVELS on.
LEAST, WHOLE, LEFT, MISSING, LEVELS = range(5)


def weight_limit(digits: Floats, least: Floats, levels: int) -> WeightLimit | None:
    """One thread's limit, given the digits of each row's weight and of the least, lowest first."""
    if not len(least):
        return None
    sums = np.zeros((LEVELS + levels + 1, len(least)))
    sums[LEAST] = least
    return WeightLimit(digits, sums)


@inlined
def is_limited(limit: WeightLimit | None) -> bool:
    return limit is not None


@kernel
def outweighs(limit: WeightLimit, whole: float, left: float, missing: float) -> bool:
    """Whether these multiples of the sums WHOLE, LEFT and MISSING add up to the least or more."""
    sums, carry = limit.sums, 0.0
    for k in range(sums.shape[1]):
        digit = whole * sums[WHOLE, k] + left * sums[LEFT, k] + missing * sums[MISSING, k]
        carry = floor(carry / BASE) + (digit - sums[LEAST, k])
    return carry >= 0


@kernel
def weigh(keys: Keys, limit: WeightLimit, place: int) -> None:
    """Add up some rows in one of the sums."""
    for k in range(limit.sums.shape[1]):
        total = 0.0
        for i in range(len(keys)):
            total += limit.digits[keys[i] & ROW, k]
        limit.sums[place, k] = total


@kernel
def rows_needed(column: Keys, start: int, step: int, limit: WeightLimit) -> int:
    """How many keys weigh enough, from `start` on and around the end. All of them, if none do."""
    limit.sums[LEFT] = 0.0
    for count in range(1, len(column)):
        row = column[(start + step * (count - 1)) % len(column)] & ROW
        for k in range(limit.sums.shape[1]):
            limit.sums[LEFT, k] += limit.digits[row, k]
        if outweighs(limit, 0.0, 1.0, 0.0):
            return count
    return len(column)


@kernel
def allowed_cuts(
    column: Keys, moved: int, first: int, last: int, limit: WeightLimit | None
) -> tuple[int, int]:
    """Those of the cuts from `first` to `last` that leave enough weight on both sides.

    The column's last `moved` keys are on the left, and a cut does not count them.
    """
    if limit is None:
        return first, last
    end = len(column) - moved
    first = max(first, rows_needed(column, end, 1, limit) - moved)
    return first, min(last, end - rows_needed(column, end - 1, -1, limit))


@kernel
def allows_cut(column: Keys, cut: int, limit: WeightLimit | None) -> bool:
    """Whether the keys before a cut weigh enough, and so do the rest."""
    if limit is None:
        return True
    return (
        rows_needed(column, 0, 1, limit) <= cut <= len(column) - rows_needed(column, -1, -1, limit)
    )


@kernel
def weigh_levels(column: Keys, starts: Ints, limit: WeightLimit | None) -> None:
    """Add up the levels of a column, which begin at `starts`, and its missing cells after them."""
    if limit is None:
        return
    for g in range(len(starts) - 1):
        weigh(column[starts[g] : starts[g + 1]], limit, LEVELS + g)
    weigh(column[starts[-1] :], limit, MISSING)
    weigh(column, limit, WHOLE)


@inlined
def move_level(limit: WeightLimit | None, level: int, sign: int, fresh: bool) -> None:
    """Move a level to the left, or back for the sign -1. If `fresh`, nothing else is there."""
    if limit is None:
        return
    for k in range(limit.sums.shape[1]):
        before = 0.0 if fresh else limit.sums[LEFT, k]
        limit.sums[LEFT, k] = before + sign * limit.sums[LEVELS + level, k]


@inlined
def allows_levels(limit: WeightLimit | None, missing: float) -> bool:
    """Whether both sides weigh enough, with `missing` (0 or 1) times the missing cells left."""
    if limit is None:
        return True
    return outweighs(limit, 0.0, 1.0, missing) and outweighs(limit, 1.0, -1.0, -missing)
