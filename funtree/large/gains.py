"""What a node gains by a cut, and the most that it could gain by one inside a bin.

These figures only screen: they say which bins to fetch and which cuts to keep. The kernel that
grows trees in memory then chooses among what is left, by its own scores and its own rule for ties.

The gain is a sum with one term for each class, or a single term for a numeric target. A term is a
convex function of what lies on the left, so over a box it is greatest at a corner (as in CLOUDS
and BOAT).
"""

from fractions import Fraction
from math import ceil
from typing import NamedTuple, final

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from funtree.kernels.binary import search_bins
from funtree.kernels.limits import weight_limit
from funtree.kernels.subsets import EXHAUSTIVE, blank_levels
from funtree.kernels.tally import (
    EPSILON,
    NOTHING,
    BestSplit,
    Floats,
    Ints,
    OpenNode,
    Settings,
    Tally,
    blank_tally,
    weigh_classes,
    weigh_targets,
)
from funtree.large.passes import ROWS, SLOTS, WEIGHT, NodeGroup
from funtree.support.jit import is_loaded, runner
from funtree.support.numbers import nearest

# A tie goes to the earlier split, so a chain of near ties can matter. This many links are followed.
_CHAIN = 16


class LeastWeight(NamedTuple):
    """The least weight of a side, in the unit of one node's histograms."""

    amount: float
    class_weights: Floats | None  # which those hold, and the limit does not


def least_weights(group: NodeGroup, min_weight: Fraction, *, lenient: bool) -> list[LeastWeight]:
    """The limit at each node. Where weights were rounded, it is moved by as much as they can err.

    If `lenient`, no side that weighs enough is refused, and otherwise none that does not is taken.
    """
    units, nodes = group.units, group.nodes
    if not min_weight:
        return [LeastWeight(0.0, None)] * len(nodes.rows)
    whole = nearest(ceil(min_weight * Fraction(units.per_weight)))
    least = whole or nearest(min_weight / Fraction(2) ** units.weight_exponent)
    grid = np.ldexp(EPSILON, np.frexp(nodes.weight)[1])
    error = 4 * nodes.rows * grid / (1 if units.class_weights is None else min(units.class_weights))
    error[(nodes.weight < 2**52) & bool(whole)] = 0
    amounts = (least + (-error if lenient else error)) * (grid.clip(min=EPSILON) / grid)
    return [LeastWeight(amount, units.class_weights) for amount in amounts.tolist()]


@final
@frozen(eq=False)
class BinnedNode:
    """A node of a Scan. Sums here are by channel, and then by bin or cut."""

    total: Floats
    channels: Ints  # those of a histogram that are in use: absent classes have none
    scored: slice  # the channels that have a term: of two classes under Gini, one tells all
    settings: Settings
    tally: Tally  # the node as the kernel takes it
    opened: OpenNode
    least: LeastWeight

    @property
    def margin(self) -> float:
        """Splits this far behind the best play no part."""
        return _CHAIN * self.opened.tolerance

    def gain(self, left: Floats) -> Floats:
        """The gain of each cut, given the sums on its left; NOTHING if a side is too small."""
        if self.opened.width == 1:
            gains = self._between(self._excess(left), left[WEIGHT])
        else:
            gains = self._terms(left[self.scored], left[WEIGHT]).sum(axis=0)
        smaller = np.minimum(left[ROWS], self.total[ROWS] - left[ROWS])
        allowed = (smaller >= self.settings.min_leaf) & self._weigh_enough(left, left)
        return np.where(allowed, gains, NOTHING)

    def ceiling(self, before: Floats, inside: Floats) -> Floats:
        """The most that a cut within each bin can gain, given the sums to the left of the bin."""
        after = before + inside
        if self.settings.classes:
            ends = [(s[self.scored], s[WEIGHT] - s[self.scored]) for s in (before, after)]
            corners = [self._terms(own, own + rest) for own, _ in ends for _, rest in ends]
            most = np.max(corners, axis=0).sum(axis=0)
        else:
            most = self._numeric_ceiling(before, inside, after)
        with_bin = np.minimum(after[ROWS], self.total[ROWS] - before[ROWS])  # on either side
        allowed = (with_bin > self.settings.min_leaf) & (inside[ROWS] > 1)
        return np.where(allowed & self._weigh_enough(after, before), most, NOTHING)

    def try_bins(
        self, feature: int, nominal: bool, ranks: Ints, sums: Floats, best: BestSplit
    ) -> tuple[BestSplit, Ints]:
        """`search_column` on bins that have rows, in order of rank; and the side of each level.

        Each slot of a bin is one key. For a threshold, `cut` comes back as a number of bins.
        """
        if self.opened.width == 1:
            bins = np.arange(len(ranks))
            slot, weight, amount = 0 * bins, sums[WEIGHT].copy(), self._excess(sums)
        else:
            bins, slot = np.nonzero(sums[SLOTS:].T)
            weight = amount = sums[SLOTS + slot, bins]
        limit = self.tally.limit
        if self.least.amount:  # a bin's first key carries its weight, as one long digit
            own = self._own_weight(sums)[bins] * (np.diff(bins, prepend=-1) > 0)
            limit = weight_limit(own.reshape(-1, 1), np.array([self.least.amount]), len(ranks))
        keys, bins = ranks[bins] << 32 | np.arange(len(bins)), np.append(bins, len(ranks))
        counts = np.append(0, sums[ROWS].cumsum()).astype(np.int64)[bins]
        slots = slot.astype(np.int32)
        tally = self.tally._replace(weight=weight, amount=amount, slot=slots, limit=limit)
        levels, width = blank_levels(len(ranks), len(self.total)), self.opened.width
        subsets = 2 ** min(len(ranks), EXHAUSTIVE) if nominal and self.settings.classes > 2 else 0
        run = runner(search_bins, work=(len(keys) + subsets) * width * (100 if is_loaded() else 1))
        found = BestSplit._make(
            run(keys, counts, feature, nominal, self.settings, tally, levels, self.opened, best)
        )
        return best if found == best else found._replace(cut=int(bins[found.cut])), levels.side

    def gain_of(self, split: BestSplit) -> float:
        """The kernel's score of a split, less that of no split."""
        masses, weight = self.tally.total[: self.opened.width], self.opened.weight
        if self.opened.entropy:
            unsplit = masses @ np.log2(masses / weight)
        else:
            unsplit = masses @ masses / weight
        return float(split.bar - self.opened.tolerance - unsplit)

    def _own_weight(self, sums: Floats) -> Floats:
        """The weight of some rows, without any class weights."""
        if (by_class := self.least.class_weights) is None:
            return np.asarray(sums[WEIGHT])
        present = by_class[self.channels[SLOTS:] - SLOTS, np.newaxis]
        return np.asarray((sums[SLOTS:] / present).sum(axis=0))

    def _weigh_enough(self, left: Floats, not_right: Floats) -> NDArray[np.bool_] | bool:
        """Whether the rows of `left` weigh enough, and so do all but those of `not_right`."""
        if not self.least.amount:
            return True
        right = self.total[:, np.newaxis] - not_right
        return np.minimum(self._own_weight(left), self._own_weight(right)) >= self.least.amount

    def _excess(self, sums: Floats) -> Floats:
        """How much more these rows have in the node's one slot than their weight's share."""
        amount, whole = sums[self.scored].sum(axis=0), self.total[self.scored].sum()
        excess = amount - whole / self.total[WEIGHT] * sums[WEIGHT]
        # The slot is the second class's, whose excess is the opposite of the first's.
        return np.asarray(-excess if self.scored.stop == SLOTS + 1 else excess)

    def _numeric_ceiling(self, before: Floats, inside: Floats, after: Floats) -> Floats:
        whole = self.total[WEIGHT]
        drift = abs(self.total[SLOTS:].sum()) / whole * inside[WEIGHT]
        reach = np.abs(self._excess(before) + inside[SLOTS:]).max(axis=0) + drift
        spread = np.minimum(*(s[WEIGHT] * (whole - s[WEIGHT]) for s in (before, after)))
        with np.errstate(all="ignore"):
            # The box of an outermost bin has no bound, but no residual is larger than 1.
            odds = np.minimum(after[WEIGHT] / (whole - after[WEIGHT]), whole / before[WEIGHT] - 1)
            return np.asarray(whole * np.fmin(reach * reach / spread, odds))

    def _terms(self, mass: Floats, weight: Floats) -> Floats:
        whole = self.total[WEIGHT]
        total = self.total[self.scored, np.newaxis]
        if not self.opened.entropy:
            return self._between(mass - total / whole * weight, weight)
        share = total / whole
        return _surprise(mass, share * weight) + _surprise(total - mass, share * (whole - weight))

    def _between(self, excess: Floats, weight: Floats) -> Floats:
        whole = self.total[WEIGHT]
        spread = weight * (whole - weight)
        return np.asarray(excess * excess * whole / np.where(spread > 0, spread, np.inf))


def _surprise(mass: Floats, expected: Floats) -> Floats:
    """mass · log₂(mass / expected). Over both sides and all classes, these add up to the gain."""
    return np.asarray(mass * np.log2(np.where(mass > 0, mass, 1) / np.where(mass > 0, expected, 1)))


def binned_node(
    total: Floats, squares: float, settings: Settings, least: LeastWeight
) -> BinnedNode:
    """The node with these sums, by the channels of a histogram: `open_node` without the rows."""
    channels = np.flatnonzero((total > 0) | (not settings.classes))
    total = total[channels]
    rows, weight, masses = int(total[ROWS]), float(total[WEIGHT]), total[SLOTS:]
    tally, scored = blank_tally(0, len(masses)), slice(SLOTS, None)
    if settings.entropy or len(masses) > 2:
        tally.total[: len(masses)] = masses
        opened = weigh_classes(rows, len(masses), settings.entropy, True, tally)
    elif settings.classes:
        opened = weigh_targets(rows, weight, masses.prod() / weight, True)
        lighter = SLOTS + int(masses.argmin())  # whose excess has the least rounding error
        scored = slice(lighter, lighter + 1)
    else:
        opened = weigh_targets(rows, weight, max(squares - masses.sum() ** 2 / weight, 0.0), True)
    return BinnedNode(total, channels, scored, settings, tally, opened, least)
