"""The exact best split of each node in a group.

The histograms give the gain of every subset, and of every cut between two bins. The best of those
is a floor. Only bins whose ceiling reaches it are fetched, the highest first, and as many at a time
as the budget allows. Each fetch may raise the floor. When no such bin is left, the kernel chooses
among the few splits that are near the floor, just as it would have among all of them.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self, final

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray
from toolz import groupby

from funtree.core.questions import AtMost, IsKnown, OneOf, Question
from funtree.kernels.pooling import POOL
from funtree.kernels.tally import (
    KNOWN,
    MISSING_RANK,
    NO_MISSING,
    NOTHING,
    SUBSET,
    BestSplit,
    Floats,
    Ints,
    Settings,
)
from funtree.large.gains import BinnedNode, LeastWeight, binned_node
from funtree.large.passes import (
    ROWS,
    WEIGHT,
    Fetched,
    KeySplit,
    NodeGroup,
    RowTerms,
    fetch,
    histograms,
)
from funtree.large.store import BlockLayout, CategoryCoding, Coding, Store, is_unordered

_CELLS_AT_ONCE = 1 << 16
_NO_SPLIT = BestSplit(-1, 0, 0, 0, NOTHING)


def best_splits(
    store: Store,
    group: NodeGroup,
    settings: Settings,
    crowded: Sequence[int],
    limits: Sequence[LeastWeight],
) -> list[KeySplit | None]:
    """Each node's split, or `None` if it has none."""
    layout, searches = store.layout, []
    for sums, squares, least in zip(*histograms(store, group), limits, strict=True):
        node = binned_node(sums[: len(layout.edges[0])].sum(axis=0), squares, settings, least)
        columns = [
            _column_search(layout, feature, node, bins.T[node.channels].copy(), feature in crowded)
            for feature, bins in enumerate(np.split(sums, group.offsets[1:-1]))
        ]
        searches.append(_narrowed(columns))
    while (wanted := _wanted(searches, group.offsets, store.budget.fetched)).any():
        cells = _by_node(fetch(store, group, wanted), len(searches))
        searches = list(map(_having_read, searches, cells))
    return list(map(_chosen, searches))


class _KeyCuts(NamedTuple):
    """Cuts of an ordered column, in order. Known keys up to a cut's limit are on its left."""

    limits: Ints
    left: Floats  # by channel and cut: the sums of those cells
    gains: Floats  # by placing of the missing cells, and cut

    def take(self, cuts: Ints) -> "_KeyCuts":
        return _KeyCuts(self.limits[cuts], self.left[:, cuts], self.gains[:, cuts])

    def above(self, floor: float) -> "_KeyCuts":
        """The cuts that reach the floor and beat all before them. No other can be chosen."""
        near = np.flatnonzero(((self.gains >= floor) & (self.gains > NOTHING)).any(axis=0))
        gains = self.gains[:, near]
        beats = gains > NOTHING
        beats[:, 1:] &= gains[:, 1:] > np.maximum.accumulate(gains, axis=1)[:, :-1]
        return self.take(near[beats.any(axis=0)])


@final
@frozen(eq=False)
class _ColumnSearch:
    """What is known so far of the splits of one column at one node.

    An ordered column has `cuts`. Its `unread` bins may hold more, up to their `ceilings` in gain.
    """

    feature: int
    coding: Coding
    edges: Ints
    crowded: bool
    node: BinnedNode
    sums: Floats  # by channel and bin; the missing cells are bin 0
    cuts: _KeyCuts
    unread: Ints
    ceilings: Floats
    best: float  # the greatest gain of any split so far

    def above(self, floor: float) -> Self:
        """Without the cuts and bins that fall short of the floor."""
        kept = (self.ceilings >= floor) & (self.ceilings > NOTHING)
        cuts = self.cuts.above(floor)
        return evolve(self, cuts=cuts, unread=self.unread[kept], ceilings=self.ceilings[kept])

    def having_read(self, keys: Ints, terms: RowTerms, floor: float) -> Self:
        """With the cuts among these cells, which are all that some of the unread bins hold."""
        order = np.argsort(keys)
        keys, terms = keys[order], RowTerms._make(each[order] for each in terms)
        bins = np.searchsorted(self.edges, keys)
        is_cut = np.append((keys[1:] != keys[:-1]) & (bins[1:] == bins[:-1]), False)
        others = self.sums.copy()
        others[:, 0] = others[:, bins] = 0
        found, skipped = [self.cuts], others.cumsum(axis=1)
        for span, running in _running(terms, self.node.channels):
            at = np.flatnonzero(is_cut[span])
            left = running[:, at] + skipped[:, bins[span][at]]
            found.append(_cuts(self.node, self.sums, keys[span][at], left).above(floor))
        cuts = _KeyCuts._make(np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True))
        cuts = cuts.take(np.argsort(cuts.limits))
        best, kept = cuts.gains.max(initial=self.best), ~np.isin(self.unread, bins)
        unread, ceilings = self.unread[kept], self.ceilings[kept]
        return evolve(self, cuts=cuts, unread=unread, ceilings=ceilings, best=best)

    def tried(self, best: BestSplit) -> tuple[BestSplit, Question | None]:
        """The kernel's best split after it has seen this column, and its test if it is on it."""
        name, known, nominal = self.coding.name, self.sums[:, 1:], is_unordered(self.coding)
        if nominal:
            codes = np.flatnonzero(known[ROWS])
            rare = self.crowded & (known[ROWS, codes] < self.node.settings.min_level)
            ranks = np.where(rare, POOL, codes)
            order = np.argsort(ranks, kind="stable")
            codes, ranks, bins = codes[order], ranks[order], known[:, codes[order]]
        else:  # a bin between each two of the cuts that are left
            bins = np.diff(self.cuts.left, prepend=0, append=known.sum(axis=1, keepdims=True))
            ranks = np.arange(bins.shape[1])
        bins, every = np.hstack([bins, self.sums[:, :1]]), np.append(ranks, MISSING_RANK)
        filled = bins[ROWS] > 0
        best, side = self.node.try_bins(self.feature, nominal, every[filled], bins[:, filled], best)
        if best.feature != self.feature:
            return best, None
        if best.kind == KNOWN:
            return best, IsKnown(name)
        if best.kind == SUBSET:
            right = side[np.unique(ranks, return_inverse=True)[1]] == 1
            if best.missing_side == NO_MISSING and ranks[-1] == POOL:  # unseen levels follow it
                best = best._replace(missing_side=int(right[-1]))
            return best, OneOf(name, codes[~right].tolist(), codes[right].tolist())
        return best, AtMost(name, int(self.cuts.limits[best.cut - 1]))


def _column_search(
    layout: BlockLayout, feature: int, node: BinnedNode, sums: Floats, crowded: bool
) -> _ColumnSearch:
    """What a column's histogram shows."""
    coding, edges = layout.codings[feature], layout.edges[feature]
    bins = np.empty(0, np.intp) if is_unordered(coding) else np.flatnonzero(sums[ROWS, 1:]) + 1
    inside = sums[:, bins]
    after = inside.cumsum(axis=1)
    cuts = _cuts(node, sums, edges[bins[:-1]], after[:, :-1])
    # A bin may hide cuts if it spans several keys. Each category has a bin to itself.
    wide = (edges[bins] - 1 > edges[bins - 1]) & (not isinstance(coding, CategoryCoding))
    before, inside = (after - inside)[:, wide], inside[:, wide]
    ceilings = np.max([node.ceiling(before + each, inside) for each in _placings(sums)], axis=0)
    best = cuts.gains.max(initial=node.gain(sums[:, :1])[0] if sums[ROWS, 0] else NOTHING)
    search = _ColumnSearch(
        feature, coding, edges, crowded, node, sums, cuts, bins[wide], ceilings, best
    )
    if is_unordered(coding):
        return evolve(search, best=node.gain_of(search.tried(_NO_SPLIT)[0]))
    return search


def _cuts(node: BinnedNode, sums: Floats, limits: Ints, left: Floats) -> _KeyCuts:
    return _KeyCuts(limits, left, np.array([node.gain(left + each) for each in _placings(sums)]))


def _placings(sums: Floats) -> list[Floats]:
    """What the missing cells add to the left of a cut, on each side that they may take."""
    missing = sums[:, :1]
    return [0 * missing, missing] if missing[ROWS] else [missing]


def _running(terms: RowTerms, channels: Ints) -> Iterator[tuple[slice, Floats]]:
    """The sums of the rows up to each one, a stretch at a time."""
    carried, step = np.zeros((len(channels), 1)), max(_CELLS_AT_ONCE // len(channels), 1)
    for start in range(0, len(terms.weight), step):
        span = slice(start, start + step)
        each = (terms.channel[span] == channels[:, np.newaxis]) * terms.amount[span]
        each[ROWS], each[WEIGHT] = 1, terms.weight[span]
        running = carried + each.cumsum(axis=1)
        carried = running[:, -1:]
        yield span, running


def _floor(columns: Sequence[_ColumnSearch]) -> float:
    """The least gain that can bear on a node's choice."""
    return max((each.best - each.node.margin for each in columns), default=NOTHING)


def _narrowed(columns: Sequence[_ColumnSearch]) -> list[_ColumnSearch]:
    floor = _floor(columns)
    return [each.above(floor) for each in columns if each.ceilings.max(initial=each.best) >= floor]


def _having_read(
    columns: list[_ColumnSearch], cells: Mapping[int, tuple[Ints, RowTerms]]
) -> list[_ColumnSearch]:
    floor = _floor(columns)
    read = [
        each.having_read(*cells[each.feature], floor) if each.feature in cells else each
        for each in columns
    ]
    return _narrowed(read) if cells else columns


def _chosen(columns: Sequence[_ColumnSearch]) -> KeySplit | None:
    best, split = _NO_SPLIT, None
    for each in columns:
        best, test = each.tried(best)
        if test is not None:
            split = KeySplit(best.feature, test, best.missing_side)
    return split


def _wanted(
    searches: Sequence[Sequence[_ColumnSearch]], offsets: Ints, most: int
) -> NDArray[np.bool_]:
    """By node and bin, the most promising that hold `most` cells between them; at least one."""
    wanted = np.zeros((len(searches), offsets[-1]), bool)
    unread = [
        (
            node * offsets[-1] + offsets[each.feature] + each.unread,
            each.sums[ROWS, each.unread],
            (each.ceilings - floor) / (each.node.margin or 1),
        )
        for node, floor in enumerate(map(_floor, searches))
        for each in searches[node]
        if len(each.unread)
    ]
    if unread:
        places, rows, promise = map(np.concatenate, zip(*unread, strict=True))
        order = np.argsort(-promise, kind="stable")
        count = max(1, int(np.searchsorted(rows[order].cumsum(), most, side="right")))
        wanted.flat[places[order[:count]]] = True
    return wanted


def _by_node(found: list[Fetched], count: int) -> list[dict[int, tuple[Ints, RowTerms]]]:
    """The keys and terms of the fetched cells, by node and feature. `found` is used up."""
    cells: list[dict[int, tuple[Ints, RowTerms]]] = [{} for _ in range(count)]
    by_feature = groupby(0, found)
    found.clear()
    while by_feature:
        feature, parts = by_feature.popitem()
        node = np.concatenate([part.node for part in parts])
        order = np.argsort(node.astype(np.min_scalar_type(count)), kind="stable")
        arrays = zip(*((part.keys, *part.terms) for part in parts), strict=True)
        keys, *terms = (np.concatenate(array)[order] for array in arrays)
        ends = np.bincount(node, minlength=count).cumsum().tolist()
        for own, start, end in zip(cells, [0, *ends], ends, strict=False):
            if start < end:
                own[feature] = keys[start:end], RowTerms._make(each[start:end] for each in terms)
    return cells
