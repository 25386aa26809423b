"""Exact sums over a stored table. Stats add up, so each is a sum over the blocks."""

from functools import partial
from operator import add

from funtree.core.stats import Stats
from funtree.core.verdicts import Objective
from funtree.grow.refit import stats_of
from funtree.large.passes import extent_of
from funtree.large.store import Block, BlockLayout, Store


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
