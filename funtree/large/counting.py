"""Exact sums over a stored table. Stats add up, so each is a sum over the blocks."""

from functools import partial
from math import lcm
from operator import add
from typing import NamedTuple

import numpy as np

from funtree.core.stats import Stats
from funtree.core.verdicts import Objective
from funtree.data.columns import Numbers
from funtree.data.decimals import scaled
from funtree.grow.refit import stats_of
from funtree.kernels.tally import Floats, Ints
from funtree.large.store import Block, BlockLayout, Store


class Extent(NamedTuple):
    """The rows of positive weight: how many, of which classes, and the size of their numbers."""

    rows: int
    by_class: Ints
    per_weight: int  # the common denominator of the weights
    per_target: int
    heaviest: float
    largest: float  # of the targets, in size


def extent_of(store: Store) -> Extent:
    """One pass."""
    return store.sum(partial(_extent, store.layout), _wider)


def _extent(layout: BlockLayout, block: Block) -> Extent:
    rows = block.weight > 0
    target, weight = block.target[rows], block.weight[rows]
    codes = target.astype(np.intp) if layout.labels else np.empty(0, np.intp)
    return Extent(
        len(target),
        np.bincount(codes, minlength=len(layout.labels)),
        1 if layout.weight is None else _denominator(weight),
        1 if layout.labels else _denominator(target),
        float(weight.max(initial=0)),
        float(np.abs(target).max(initial=0)),
    )


def _denominator(values: Floats) -> int:
    return scaled(Numbers("", values))[1]


def _wider(a: Extent, b: Extent) -> Extent:
    units = lcm(a.per_weight, b.per_weight), lcm(a.per_target, b.per_target)
    sizes = max(a.heaviest, b.heaviest), max(a.largest, b.largest)
    return Extent(a.rows + b.rows, a.by_class + b.by_class, *units, *sizes)


def total_stats(store: Store) -> Stats:
    """The stats of all the rows, without a verdict."""
    total: Stats = store.sum(partial(_block_stats, store.layout), add)
    return total


def _block_stats(layout: BlockLayout, block: Block) -> Stats:
    return stats_of(layout.dataset(block, block.weight > 0, ()))


def settled_on(store: Store, objective: Objective) -> Objective:
    """`data.objective.settled`, for an objective on classes."""
    store.layout.specimen(None).under(objective)  # refuses a numeric target
    totals = total_stats(store)
    objective.check(totals)
    return objective.settled(totals, extent_of(store).rows)
