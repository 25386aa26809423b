"""`cart` as a fold over a table's blocks: a level at a time, until its nodes fit in memory.

The top of the tree is a mapping from addresses to splits, whose tests are about keys. Nodes that
fit are gathered and grown in memory. At the end, their tables and the top's questions fill one.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from operator import add

import numpy as np
from attrs import evolve
from toolz import concat, partition_all

from funtree.core.nodes import Leaf, Tree, tree_from, tree_table
from funtree.core.questions import AtMost, IsKnown, OneOf, Question
from funtree.core.stats import Stats
from funtree.core.tree_table import Address, TreeTable
from funtree.core.verdicts import Objective
from funtree.errors import DataError, option
from funtree.grow.cart import cart_table
from funtree.grow.cart_options import CartOptions
from funtree.grow.cuts import questions_between
from funtree.grow.refit import stats_of
from funtree.grow.sums import bare_stats
from funtree.grow.training import class_factors, is_crowded, training
from funtree.infer.holdout import added
from funtree.kernels.pooling import MANY_LEVELS
from funtree.kernels.tally import NO_MISSING, Ints, Settings
from funtree.large.choosing import best_splits
from funtree.large.engines import Job, packed
from funtree.large.gains import least_weights
from funtree.large.passes import (
    Frontier,
    KeySplit,
    NodeGroup,
    NodeSummaries,
    extent_of,
    frontier_of,
    node_summaries,
    units_for,
)
from funtree.large.store import Block, BlockLayout, Coding, Store, is_unordered
from funtree.objectives.plain import objective_of
from funtree.routing.spans import Spans
from funtree.support.figures import counted
from funtree.support.numbers import exact

# Searching one node's histograms takes about as long as sorting this many of its rows.
_ROWS_PER_NODE = 2500
_CHEAP_HISTOGRAMS = 8_000_000  # bytes, beyond which that takes longer, and may not fit

_report: ContextVar[Callable[[str], object]] = ContextVar("report", default=lambda _: None)


@contextmanager
def reporting(callback: Callable[[str], object]) -> Iterator[None]:
    """Have `callback` told of each level as work on it starts."""
    token = _report.set(callback)
    try:
        yield
    finally:
        _report.reset(token)


def cart_on(
    store: Store, objective: Objective | None, options: CartOptions, *, lenient: bool = True
) -> Tree:
    """The tree that `cart` would grow on these rows in memory.

    Histograms may round the weights, so a side that is within rounding of `min_weight` is at first
    taken to weigh enough. If exact sums then show that one does not, the tree is grown again.
    """
    layout, specimen = store.layout, store.layout.specimen(objective)
    if options.monotone:
        raise DataError(option("monotone") + " needs the rows in memory: use read(), not scan()")
    options.settings(specimen, 1, [])  # refuses a bad option before any pass
    min_weight = exact(options.min_weight if layout.weight is not None else 0)
    if min_weight and 0 in (class_factors(specimen) or ()):
        raise DataError(
            option("min_weight") + " needs the rows in memory where a class counts for nothing: "
            "use read(), not scan()"
        )
    if not (extent := extent_of(store)).rows:
        raise DataError("there are no rows of positive weight to learn from")
    if extent.rows > store.budget.gathered(len(layout.codings)):
        store = store.for_histograms()
    settings = options.settings(specimen, extent.rows, extent.by_class)
    crowded = _crowded_features(store, settings.min_level)
    units = units_for(extent, class_factors(specimen))
    fewest = max(settings.min_split, 2 * settings.min_leaf)
    at_once = store.budget.share // (layout.histogram_bytes + 1) or 1
    facts = units, layout.offsets, layout.channels, bool(layout.labels), settings.weighted

    top: dict[Address, KeySplit] = {}
    ends: dict[Address, tuple[int, int]] = {}  # in the feature that a node's parent asks about
    small: dict[Address, int] = {}  # the nodes that fit in memory, with their numbers of rows
    level: list[Address] = [()]
    while level:
        depth, frontier = len(level[0]), frontier_of(top, layout)
        _report.get()(f"level {depth}, {counted(len(level), 'node')}")
        asked = np.array([top[address[:-1]].feature for address in level if address], np.int64)
        nodes = node_summaries(store, frontier.at(level), units, asked)
        keys = zip(nodes.least_key.tolist(), nodes.greatest_key.tolist(), strict=True)
        ends |= zip(level, keys, strict=True)
        splits = (nodes.rows >= fewest) & (nodes.low < nodes.high)
        splits &= depth < settings.max_depth and bool(layout.codings)
        fits = nodes.rows <= _worth_gathering(store, settings.max_depth - depth)
        small |= {level[i]: int(nodes.rows[i]) for i in np.flatnonzero(splits & fits)}
        for some in map(list, partition_all(at_once, np.flatnonzero(splits & ~fits).tolist())):
            these = [level[i] for i in some]
            summaries = NodeSummaries._make(each[some] for each in nodes)
            group = NodeGroup(frontier.at(these), summaries, *facts)
            limits = least_weights(group, min_weight, lenient=lenient)
            found = zip(these, best_splits(store, group, settings, crowded, limits), strict=True)
            top |= {address: split for address, split in found if split is not None}
        level = [(*address, side) for address in level if address in top for side in (0, 1)]

    if small:
        _report.get()(f"finishing {counted(len(small), 'node')} in memory")
    grow = partial(_grown, layout, objective, options, settings, crowded)
    below = _subtrees(store, frontier, small, grow)
    if leaves := [address for address in ends if address not in top and address not in below]:
        stats = store.sum(partial(_counted, layout, frontier.at(leaves)), added)
        below |= zip(leaves, map(Leaf, objective_of(specimen).judged(stats, None)), strict=True)
    if top and lenient and any(tree.stats.n < min_weight for tree in below.values()):
        return cart_on(store, objective, options, lenient=False)
    return tree_from(options.stopped(_whole_table(layout, top, ends, below), specimen))


def _worth_gathering(store: Store, levels: int) -> int:
    """The most rows of a node that is finished in memory, if it may grow so many more levels."""
    most = store.budget.gathered(len(store.layout.codings))
    is_cheap = store.layout.histogram_bytes < _CHEAP_HISTOGRAMS
    return min(most, _ROWS_PER_NODE << min(levels, 64)) if is_cheap else most


def _crowded_features(store: Store, min_level: int) -> list[int]:
    """The table's `crowded_features`, in one pass if any column has many levels."""
    layout = store.layout
    bins = {i: len(layout.edges[i]) for i, each in enumerate(layout.codings) if is_unordered(each)}
    bins = {feature: count for feature, count in bins.items() if count - 1 > MANY_LEVELS}
    sizes = store.sum(partial(_level_sizes, bins), added) if bins else []
    return [i for i, rows in zip(bins, sizes, strict=True) if is_crowded(rows, min_level)]


def _level_sizes(bins: Mapping[int, int], block: Block) -> list[Ints]:
    rows = block.weight > 0
    return [np.bincount(block.bins[i][rows], minlength=count)[1:] for i, count in bins.items()]


def _counted(layout: BlockLayout, frontier: Frontier, block: Block) -> list[Stats]:
    """The stats of a block's rows at each of some leaves."""
    reached, leaf = frontier.reached(block)
    data = layout.dataset(block, reached, ())
    if not len(data):
        return [stats_of(data)] * frontier.count
    rows = training(data)
    return list(bare_stats(rows, Spans.grouped(leaf[rows.source], frontier.count)))


def _subtrees(
    store: Store, frontier: Frontier, sizes: Mapping[Address, int], grow: Callable[..., list[Tree]]
) -> dict[Address, Tree]:
    """One pass for each budget's worth of rows. On a cluster those go from worker to worker."""
    packs = list(packed(sizes, store.budget.gathered(len(store.layout.codings))))
    jobs = [Job(partial(_gathered, frontier.at(pack)), add, partial(grow, pack)) for pack in packs]
    return dict(zip(concat(packs), concat(store.run(jobs)), strict=True))


def _gathered(frontier: Frontier, blocks: Iterable[Block]) -> list[tuple[Ints, Block]]:
    found = []
    for block in blocks:
        rows, node = frontier.reached(block)
        keys, no_bins = block.keys.take(rows, axis=1), np.empty(0, np.uint16)
        found.append((node, Block(keys, no_bins, block.target[rows], block.weight[rows])))
    return found


def _grown(
    layout: BlockLayout,
    objective: Objective | None,
    options: CartOptions,
    settings: Settings,
    crowded: Sequence[int],
    nodes: Sequence[Address],
    gathered: list[tuple[Ints, Block]],
) -> list[Tree]:
    """The subtree of each node, from the rows that were gathered for them all."""
    groups = [(Spans.grouped(at, len(nodes)).each(), block) for at, block in gathered if len(at)]

    def subtree(i: int) -> Tree:
        keys, target, weight = (
            np.concatenate([getattr(block, name).take(rows[i], -1) for rows, block in groups], -1)
            for name in ("keys", "target", "weight")
        )
        data = layout.dataset(
            Block(keys, groups[0][1].bins, target, weight), np.arange(len(target))
        )
        del keys  # the kernel is about to need the room
        rows = training(evolve(data, objective=objective))
        own = settings._replace(max_depth=settings.max_depth - len(nodes[i]))
        return tree_from(cart_table(rows, options, own, crowded))

    return list(map(subtree, range(len(nodes))))


def _whole_table(
    layout: BlockLayout,
    top: Mapping[Address, KeySplit],
    ends: Mapping[Address, tuple[int, int]],
    below: Mapping[Address, Tree],
) -> TreeTable:
    """The splits at the top, over the subtrees `below` them."""
    tables = {address: tree_table(tree) for address, tree in below.items()}
    if not top:
        return tables[()]
    own = {address: table.stats[0] for address, table in tables.items()}
    for address, split in reversed(list(top.items())):  # children before their parents
        left, right = (*address, 0), (*address, 1)
        neighbours = np.array([ends[left][1], ends[right][0]])
        feature, on_keys, side = split
        test = _question(layout.codings[feature], on_keys, neighbours)
        default = own[right].n > own[left].n if side == NO_MISSING else side
        own[address] = own[left] + own[right]
        tables[address] = TreeTable([2], [own[address]], [test], [default])
    parts = [tables[address] for address in sorted(tables)]  # in preorder
    return TreeTable(
        np.concatenate([part.arities for part in parts]),
        concat(part.stats for part in parts),
        concat(part.tests for part in parts),
        np.concatenate([part.defaults for part in parts]),
    )


def _question(coding: Coding, test: Question, neighbours: Ints) -> Question:
    """A test on keys as one on values. A cut lies between `neighbours`."""
    if isinstance(test, AtMost):
        return questions_between(coding.column(neighbours), np.array([0]), np.array([1]))[0]
    if isinstance(test, IsKnown):
        return test
    sides = (coding.column(np.array(list(codes))).cells() for codes in (test.left, test.right))
    return OneOf(coding.name, *sides)
