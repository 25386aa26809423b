"""Finding splits from histograms, for searches that try very many sets of rows.

A set of rows is summed into one vector: its real rows, its weight, and then an amount for each
class, or a single one for a numeric target or the second of two classes. Amounts are whole numbers,
so sums are exact, and a sibling's histogram is its parent's less its own.
"""

from math import log
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from funtree.kernels.pooling import MIN_LEVEL
from funtree.kernels.subsets import LEVEL, ordering_key
from funtree.kernels.tally import NOTHING, ROW, Floats, Ints, sort
from funtree.kernels.tweedie import tweedie
from funtree.support.jit import kernel

RowNumbers: TypeAlias = NDArray[np.uint32]
# A test on ranks: a feature, the highest rank that goes left, and from `SIDES` on the child of a
# missing cell and then that of each level.
RankTest: TypeAlias = NDArray[np.int32]

FEATURE, CUT, SIDES = range(3)  # places in a test
REAL, WEIGHT, AMOUNTS = range(3)  # places in a vector of sums
_ORDERINGS = 4  # levels are ordered by each of this many heaviest classes


class BinnedRows(NamedTuple):
    """Rows, real or made up. Rank 0 is a missing cell, and has each feature's first bin."""

    ranks: NDArray[np.int32]  # feature by row
    bins: RowNumbers  # row by feature
    first_bin: Ints  # by feature, and one more
    top_rank: Ints  # by bin
    nominal: NDArray[np.bool_]  # by feature; a level's bin is its rank
    pool: Ints  # by feature: the rank that the table's rare levels share, or 0 if it has none
    real: Floats  # by row: 1 or 0
    weight: Floats  # by row
    first_entry: RowNumbers  # by row, and one more; every row has an entry
    place: RowNumbers  # by entry: where in a vector of sums it is added
    amount: Floats  # by entry
    width: int  # of a vector of sums


class LeafCost(NamedTuple):
    """What a leaf costs, and the fewest real rows that it may have."""

    logarithmic: bool  # entropy or Poisson deviance, and otherwise Gini or squared error
    errors: bool  # whether the errors of its label are added
    prices: Floats  # prediction by truth; empty if all errors cost the same
    min_leaf: int
    tolerance: float
    power: float  # if it is above 1, the impurity is the Tweedie deviance of this power


class BestSplits(NamedTuple):
    """Each feature's best split of the rows in hand, and working arrays."""

    score: Floats
    tests: RankTest
    order: Ints
    left: Floats


@kernel
def tweedie_score(amount: float, weight: float, power: float) -> float:
    """`leaf_score` under a Tweedie deviance. A positive amount may have been rounded to 0."""
    return weight * tweedie((amount if power < 2 else max(amount, 1.0)) / weight, power)


@kernel
def leaf_score(sums: Floats, cost: LeafCost) -> float:
    """Minus the impurity of a leaf, but for a term that every tree on these rows shares."""
    if cost.power > 1:
        return tweedie_score(sums[AMOUNTS], sums[WEIGHT], cost.power)
    total = 0.0
    for k in range(AMOUNTS, len(sums)):
        if not cost.logarithmic:
            total += sums[k] * sums[k] / sums[WEIGHT]
        elif sums[k] > 0:
            total += sums[k] * log(sums[k] / sums[WEIGHT])
    return total


@kernel
def leaf_cost(sums: Floats, cost: LeafCost) -> float:
    """Impurity, and errors if they count. Errors alone are blind to a split that is half done."""
    impurity = -leaf_score(sums, cost)
    if not cost.errors:
        return impurity
    if len(sums) == AMOUNTS + 1:
        return 2 * impurity + min(float(sums[AMOUNTS]), float(sums[WEIGHT] - sums[AMOUNTS]))
    least = np.inf
    for predicted in range(len(sums) - AMOUNTS):
        errors = 0.0 if len(cost.prices) else -sums[AMOUNTS + predicted]
        for truth in range(len(cost.prices)):
            errors += cost.prices[predicted, truth] * sums[AMOUNTS + truth]
        least = min(least, errors)
    return impurity + least


@kernel
def fill_bins(
    table: BinnedRows, rows: RowNumbers, features: RowNumbers, histogram: Floats, sums: Floats
) -> int:
    """Make the histograms of these features, and the sums of all the rows. Returns the steps."""
    steps, width = 0, len(sums)
    for feature in features:
        own = histogram[table.first_bin[feature] : table.first_bin[feature + 1]].flat
        for i in range(len(own)):
            own[i] = 0.0
    for k in range(width):
        sums[k] = 0.0
    for row in rows:
        bins, real, weight = table.bins[row], table.real[row], table.weight[row]
        first, end = table.first_entry[row], table.first_entry[row + 1]
        place, amount = table.place[first], table.amount[first]
        sums[REAL] += real
        sums[WEIGHT] += weight
        sums[place] += amount
        for feature in features:
            at = bins[feature]
            histogram[at, REAL] += real
            histogram[at, WEIGHT] += weight
            histogram[at, place] += amount
        for entry in range(first + 1, end):
            place, amount = table.place[entry], table.amount[entry]
            sums[place] += amount
            for feature in features:
                histogram[bins[feature], place] += amount
        steps += (int(end - first) + 1) * (len(features) + 4)
    return steps


@kernel
def best_prefix(
    bins: Floats, order: Ints, missing_left: int, sums: Floats, left: Floats, cost: LeafCost
) -> tuple[float, int]:
    """The best score of sending the first few bins of an order left, and how many those are."""
    best, taken, least = NOTHING, 0, cost.min_leaf
    most, width, logarithmic = sums[REAL] - least, len(sums), cost.logarithmic
    for k in range(width):
        left[k] = bins[0, k] * missing_left
    real, weight, amount = left[REAL], left[WEIGHT], left[AMOUNTS]
    for i in range(len(order)):
        at = order[i] & LEVEL
        real, weight = real + bins[at, REAL], weight + bins[at, WEIGHT]
        if real > most:
            break
        rest = sums[WEIGHT] - weight
        if width == AMOUNTS + 1 and not logarithmic:
            amount += bins[at, AMOUNTS]
            on_left, on_right = amount * amount, (sums[AMOUNTS] - amount) ** 2
        elif cost.power > 1:
            amount += bins[at, AMOUNTS]
            on_left = weight * tweedie_score(amount, weight, cost.power)
            on_right = rest * tweedie_score(sums[AMOUNTS] - amount, rest, cost.power)
        else:
            on_left = on_right = 0.0
            for k in range(AMOUNTS, width):
                left[k & ROW] = a = left[k & ROW] + bins[at, k & ROW]
                b = sums[k & ROW] - a
                if logarithmic:
                    on_left += a * weight * log(a / weight) if a > 0 else 0.0
                    on_right += b * rest * log(b / rest) if b > 0 else 0.0
                else:
                    on_left, on_right = on_left + a * a, on_right + b * b
        found = (on_left * rest + on_right * weight) / (weight * rest)
        if found > best and real >= least:
            best, taken = found, i + 1
    return best, taken


@kernel
def next_heaviest(sums: Floats, after: int) -> int:
    """The place of the heaviest class that comes after this one by weight, or 0."""
    found = 0
    for k in range(AMOUNTS, len(sums)):
        later = not after or sums[k] < sums[after] or (sums[k] == sums[after] and k > after)
        if later and (not found or sums[k] > sums[found]):
            found = k
    return found


@kernel
def move_rare(bins: Floats, pool: int, sign: float) -> None:
    """Add the levels that have few real rows here to the pool's bin, or take them out again."""
    for at in range(1, len(bins)):
        if at != pool and bins[at, WEIGHT] > 0 and bins[at, REAL] < MIN_LEVEL:
            for k in range(bins.shape[1]):
                bins[pool, k] += sign * bins[at, k]


@kernel
def split_feature(
    table: BinnedRows, cost: LeafCost, histogram: Floats, sums: Floats, feature: int,
    splits: BestSplits,
) -> None:  # fmt: skip
    """Find a feature's best split. Cells that these rows lack go with a pool, or else by weight."""
    first, nominal, pool = table.first_bin[feature], table.nominal[feature], table.pool[feature]
    bins, test = histogram[first : table.first_bin[feature + 1]], splits.tests[feature]
    test[FEATURE], sides = feature, test[SIDES:]
    count, place, has_missing = 0, 0, bins[0, WEIGHT] > 0
    if pool:
        move_rare(bins, pool, 1.0)
    for at in range(1, len(bins)):
        splits.order[count & ROW] = at
        pooled = pool and at != pool and bins[at & ROW, REAL] < MIN_LEVEL
        count += int(bins[at & ROW, WEIGHT] > 0 and not pooled)
    order, splits.score[feature] = splits.order[:count], NOTHING
    for _ in range(min(_ORDERINGS, len(sums) - AMOUNTS) if nominal and count > 2 else 1):
        if nominal and count > 2:
            place = next_heaviest(sums, place)
            for i in range(count):
                at = order[i] & LEVEL
                order[i] = ordering_key(bins[at, place] / bins[at, WEIGHT], at)
            sort(order)
        for missing_left in range(2 if has_missing else 1):
            found, taken = best_prefix(bins, order, missing_left, sums, splits.left, cost)
            if found > splits.score[feature]:
                splits.score[feature], weight = found, 0.0
                for i in range(taken):
                    weight += bins[order[i] & LEVEL, WEIGHT]
                sides[0] = 1 - missing_left if has_missing else int(2 * weight < sums[WEIGHT])
                if nominal:
                    for at in range(1, len(bins)):
                        sides[at] = sides[0]
                    for i in range(count):
                        sides[order[i] & LEVEL] = i >= taken
                else:
                    above = order[taken] if taken < count else 2 * len(bins)
                    middle = min((order[taken - 1] + above - 1) // 2, len(bins) - 1)
                    test[CUT] = table.top_rank[first + middle]
    if pool:
        move_rare(bins, pool, -1.0)
        for at in range(1, len(bins)):
            sides[at] = sides[pool if bins[at, REAL] < MIN_LEVEL else at]


@kernel
def best_split(
    table: BinnedRows, cost: LeafCost, histogram: Floats, sums: Floats, features: RowNumbers,
    splits: BestSplits,
) -> tuple[int, float]:  # fmt: skip
    """The best of these features, and what its split gains; -1 and 0 if none gains anything."""
    best, gain, own = -1, 0.0, leaf_score(sums, cost)
    for i in range(len(features)):
        feature = features[i] & ROW
        split_feature(table, cost, histogram, sums, feature, splits)
        if splits.score[feature] - own > gain + cost.tolerance:
            best, gain = feature, splits.score[feature] - own
    return best, gain


@kernel
def side_of(rank: int, nominal: bool, cut: int, sides: RankTest) -> int:
    return int(sides[rank & ROW] if nominal or not rank else rank > cut)


@kernel
def partition_rows(table: BinnedRows, test: RankTest, rows: RowNumbers, spare: RowNumbers) -> int:
    """Move the rows that go left to the front, keeping their order, and return how many."""
    ranks, nominal = table.ranks[test[FEATURE]], table.nominal[test[FEATURE]]
    left, cut, sides = 0, test[CUT], test[SIDES:]
    for i in range(len(rows)):
        rows[left & ROW] = spare[(i - left) & ROW] = row = rows[i]
        left += 1 - side_of(ranks[row], nominal, cut, sides)
    rest = rows[left:]
    for i in range(len(rest)):
        rest[i] = spare[i]
    return left
