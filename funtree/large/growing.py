"""`cart` as a fold over a table's blocks: a level at a time, until its nodes fit in memory."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np
from toolz import partition_all

from funtree.core.nodes import Tree
from funtree.core.verdicts import Objective
from funtree.data.dataset import Dataset
from funtree.errors import DataError, option
from funtree.grow.candidates import one_against_rest
from funtree.grow.cart import criterion_for, grown, leaf_size, stop_at
from funtree.grow.rare import MANY_LEVELS, Mask
from funtree.grow.training import training
from funtree.kernels.tally import Ints
from funtree.large.choosing import Rules, best_forks
from funtree.large.counting import added, extent_of
from funtree.large.finishing import Small, assembled, leaves_at, subtrees_at
from funtree.large.frontier import Fork, frontier_of, scale_for
from funtree.large.kernels import Census
from funtree.large.passes import batch_of, census
from funtree.large.store import Block, Store, is_unordered
from funtree.support.figures import counted
from funtree.support.numbers import non_negative

# Searching one node's histograms takes about as long as sorting this many of its rows.
_ROWS_PER_NODE = 2500

_report: ContextVar[Callable[[str], object]] = ContextVar("report", default=lambda _: None)


@contextmanager
def reporting(callback: Callable[[str], object]) -> Iterator[None]:
    """Have `callback` told of each level as work on it starts."""
    token = _report.set(callback)
    try:
        yield
    finally:
        _report.reset(token)


def cart_on(store: Store, objective: Objective | None, options: Mapping[str, Any]) -> Tree:
    """The tree that `cart` would grow on these rows in memory. `options` are all of its own."""
    layout, criterion = store.layout, _checked(store.layout.specimen(objective), options)
    if not (extent := extent_of(store)).rows:
        raise DataError("there are no rows of positive weight to learn from")
    rules = Rules(
        entropy=criterion == "entropy",
        min_leaf=leaf_size(options["min_leaf"], extent.rows),
        one_against_rest=one_against_rest(options["categories"]),
        classes=int(np.count_nonzero(extent.by_class)),
        rare=_rare_levels(store, options["min_level"]),
    )
    scale, max_depth = scale_for(extent, layout, objective), options["max_depth"]
    least = max(options["min_split"], 2 * rules.min_leaf)
    at_once = store.budget.share // (8 * layout.channels * int(layout.offsets[-1]) + 1) or 1

    forks: dict[int, Fork] = {}
    ends: dict[int, tuple[int, int]] = {}  # of each node, in the feature that its parent asks about
    small: list[Small] = []
    level, depth = range(1), 0
    while level:
        frontier = frontier_of(forks, depth)
        _report.get()(f"level {depth}, {counted(len(level), 'node')}")
        asked = np.repeat([fork.feature for fork in forks.values()], 2)[level.start - 1 :]
        nodes = census(store, frontier.at(level), scale, asked)
        keys = zip(nodes.least_key.tolist(), nodes.greatest_key.tolist(), strict=True)
        ends |= zip(level, keys, strict=True)
        below = None if max_depth is None else max_depth - depth
        splits = (nodes.rows >= least) & (nodes.low < nodes.high) & (below != 0)
        splits &= bool(layout.codings)
        fits = nodes.rows <= _worth_gathering(store, below)
        small += [Small(level[i], int(nodes.rows[i]), below) for i in np.flatnonzero(splits & fits)]
        for slots in map(list, partition_all(at_once, np.flatnonzero(splits & ~fits).tolist())):
            these = [level[slot] for slot in slots]
            own = Census._make(each[slots] for each in nodes)
            batch = batch_of(layout, frontier.at(these), own, scale)
            found = zip(these, best_forks(store, batch, rules), strict=True)
            forks |= {node: fork for node, fork in found if fork is not None}
        level, depth = range(level.stop, 2 * len(forks) + 1), depth + 1

    if small:
        _report.get()(f"finishing {counted(len(small), 'node')} in memory")
    whole = {"min_leaf": rules.min_leaf, "classes": rules.classes, "rare": rules.rare}
    grow = partial(grown, **{**options, **whole, "min_impurity": 0})
    trees = subtrees_at(store, frontier, small, objective, grow)
    leaves = [node for node in ends if node not in forks and node not in trees]
    trees |= leaves_at(store, frontier, leaves, objective)
    tree = assembled(layout, forks, ends, trees, rules.rare)
    floor = non_negative("min_impurity", options["min_impurity"])
    return stop_at(floor, criterion, tree) if floor else tree


def _checked(specimen: Dataset, options: Mapping[str, Any]) -> str:
    """The criterion, once the options have been tried on a few rows."""
    if options["monotone"]:
        raise DataError(option("monotone") + " needs the rows in memory: use read(), not scan()")
    grown(specimen, **options)
    return criterion_for(options["criterion"], training(specimen))


def _worth_gathering(store: Store, below: int | None) -> int:
    """The most rows of a node that is finished in memory, if it may grow `below` more levels."""
    fitting = store.budget.gathered(len(store.layout.codings))
    return fitting if below is None else min(fitting, _ROWS_PER_NODE << min(below, 64))


def _rare_levels(store: Store, least: int) -> dict[int, Mask]:
    """`grow.rare.rare_levels`, in one pass if any column has many levels."""
    layout = store.layout
    sizes = {i: len(layout.edges[i]) for i, each in enumerate(layout.codings) if is_unordered(each)}
    sizes = {feature: bins for feature, bins in sizes.items() if bins - 1 > MANY_LEVELS}
    counts = store.sum(partial(_level_counts, sizes), added) if sizes else []
    rare = ((count > 0) & (count < least) for count in counts)
    return {
        feature: mask
        for feature, count, mask in zip(sizes, counts, rare, strict=True)
        if np.count_nonzero(count) > MANY_LEVELS and mask.any()
    }


def _level_counts(sizes: Mapping[int, int], block: Block) -> list[Ints]:
    rows = block.weight > 0
    return [np.bincount(block.bins[i][rows], minlength=bins)[1:] for i, bins in sizes.items()]
