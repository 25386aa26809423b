"""The exact best split of each node in a batch.

The histograms give the gain of every subset, and of every cut between two bins. The best of those
is a floor. Only bins whose ceiling reaches it are fetched, the highest first, and as many at a time
as the budget allows. Each fetch may raise the floor.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self, final

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray
from toolz import groupby

from funtree.grow.rare import Mask
from funtree.kernels.binary import KNOWN
from funtree.kernels.tally import NOTHING, Floats, Ints
from funtree.large.frontier import Fork
from funtree.large.gains import Node, node_of
from funtree.large.passes import ROWS, Batch, Fetched, Terms, fetch, histograms
from funtree.large.store import CategoryCoding, Layout, Store, is_unordered
from funtree.large.subsets import Subsets
from funtree.large.thresholds import Thresholds, thresholds_of


class Rules(NamedTuple):
    """The options of `cart`, and the facts about the whole table, that bear on a split."""

    entropy: bool
    min_leaf: int
    one_against_rest: bool
    classes: int  # those that have weight
    rare: Mapping[int, Mask]


@final
@frozen(eq=False)
class Known:
    """The split of a column's known cells from its gaps."""

    feature: int
    best: float

    def chosen(self, bar: float) -> tuple[float, Fork] | None:
        return (self.best, Fork(self.feature, KNOWN, 1)) if self.best > bar else None


@final
@frozen(eq=False)
class Contest:
    """The splits of one node that are still in the running, in the order of the kernel's search."""

    node: Node
    entrants: Sequence[Thresholds | Subsets | Known]
    floor: float = NOTHING

    def narrowed(self) -> Self:
        gains = [each.best for each in self.entrants]
        floor = max(gains, default=NOTHING) - self.node.margin
        entrants = [
            each.above(floor) if isinstance(each, Thresholds) else each
            for each, gain in zip(self.entrants, gains, strict=True)
            if gain >= floor or (isinstance(each, Thresholds) and (each.ceilings >= floor).any())
        ]
        return evolve(self, entrants=entrants, floor=floor)

    def having_read(self, cells: Mapping[int, tuple[Ints, Terms]]) -> Self:
        """With the cuts among these cells, by feature."""
        entrants = [
            each.having_read(*cells[each.feature], self.floor)
            if isinstance(each, Thresholds) and each.feature in cells
            else each
            for each in self.entrants
        ]
        return evolve(self, entrants=entrants).narrowed() if cells else self

    def winner(self) -> Fork | None:
        fork, bar = None, NOTHING
        for each in self.entrants:
            if (found := each.chosen(bar)) is not None:
                fork, bar = found[1], found[0] + self.node.tolerance
        return fork


def best_forks(store: Store, batch: Batch, rules: Rules) -> list[Fork | None]:
    """Each node's split, or `None` if it has none."""
    contests = [
        _contest(store.layout, rules, *sums) for sums in zip(*histograms(store, batch), strict=True)
    ]
    while (wanted := _wanted(contests, batch.offsets, store.budget.fetched)).any():
        cells = _by_node(fetch(store, batch, wanted), len(contests))
        contests = [contest.having_read(own) for contest, own in zip(contests, cells, strict=True)]
    return [contest.winner() for contest in contests]


def _contest(layout: Layout, rules: Rules, sums: Floats, squares: float) -> Contest:
    total = sums[: len(layout.edges[0])].sum(axis=0)
    classes = bool(layout.labels)
    node = node_of(total, squares, classes=classes, entropy=rules.entropy, least=rules.min_leaf)
    return Contest(node, list(_entrants(layout, rules, node, sums))).narrowed()


def _entrants(
    layout: Layout, rules: Rules, node: Node, sums: Floats
) -> Iterator[Thresholds | Subsets | Known]:
    for feature, bins in enumerate(np.split(sums, layout.offsets[1:-1])):
        coding, own = layout.codings[feature], bins.T[node.channels].copy()
        if is_unordered(coding):
            rare = rules.rare.get(feature)
            yield Subsets(feature, node, own, rare, rules.one_against_rest, rules.classes > 2)
        else:
            yield thresholds_of(
                feature, node, own, layout.edges[feature], type(coding) is CategoryCoding
            )
        if own[ROWS, 0]:
            yield Known(feature, float(node.gain(own[:, :1])[0]))


def _wanted(contests: Sequence[Contest], offsets: Ints, most: int) -> NDArray[np.bool_]:
    """By node and bin, the most promising that hold `most` cells between them; at least one."""
    wanted = np.zeros((len(contests), offsets[-1]), bool)
    unread = [
        (
            slot * offsets[-1] + offsets[each.feature] + each.unread,
            each.sums[ROWS, each.unread],
            (each.ceilings - contest.floor) / (contest.node.tolerance or 1),
        )
        for slot, contest in enumerate(contests)
        for each in contest.entrants
        if isinstance(each, Thresholds)
    ]
    if unread:
        places, rows, promise = map(np.concatenate, zip(*unread, strict=True))
        order = np.argsort(-promise, kind="stable")
        count = max(1, int(np.searchsorted(rows[order].cumsum(), most, side="right")))
        wanted.flat[places[order[:count]]] = True
    return wanted


def _by_node(found: list[Fetched], count: int) -> list[dict[int, tuple[Ints, Terms]]]:
    """The keys and terms of the fetched cells, by node and feature. `found` is used up."""
    cells: list[dict[int, tuple[Ints, Terms]]] = [{} for _ in range(count)]
    by_feature = groupby(0, found)
    found.clear()
    while by_feature:
        feature, parts = by_feature.popitem()
        slot = np.concatenate([part.slot for part in parts])
        order = np.argsort(slot.astype(np.min_scalar_type(count)), kind="stable")
        arrays = zip(*((part.keys, *part.terms) for part in parts), strict=True)
        keys, *terms = (np.concatenate(array)[order] for array in arrays)
        ends = np.bincount(slot, minlength=count).cumsum().tolist()
        for own, start, end in zip(cells, [0, *ends], ends, strict=False):
            if start < end:
                own[feature] = keys[start:end], Terms._make(each[start:end] for each in terms)
    return cells
