"""Stats and trees measured on a stored table. Each block is a Dataset, and their results add up."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from operator import add
from typing import TypeVar

from funtree.core.model import TreeOrModel, needs, tree_of
from funtree.core.nodes import Leaf, Tree
from funtree.core.stats import Stats
from funtree.core.verdicts import Objective
from funtree.data.dataset import NO_ROWS, Dataset, Stored, check_stored_objective
from funtree.data.rows import columns_for
from funtree.errors import DataError, counting_from
from funtree.grow.refit import in_common, restated, rows_of_nodes, stats_of
from funtree.grow.sums import bare_stats
from funtree.infer.holdout import added, census_of, check_target
from funtree.large.passes import extent_of
from funtree.large.store import Block, BlockLayout, Store
from funtree.objectives.plain import objective_of

T = TypeVar("T")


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


def sum_blocks(
    store: Store,
    trees: Sequence[TreeOrModel] | None,
    measure: Callable[[Dataset], T],
    merge: Callable[[T, T], T],
) -> T:
    """One pass, which merges the measure of each block that has rows of positive weight."""
    specimen = store.layout.specimen(None)
    names = {name for tree in trees or () for name in columns_for(specimen, needs(tree))[1]}
    if trees is None or not names <= set(specimen.names):  # as some are written another way
        names = set(specimen.names)
    each = partial(_measured, store.layout, names, measure)
    results: list[T] = store.sum(each, partial(_merged, merge))
    if not results:
        raise DataError(NO_ROWS)
    return results[0]


def _measured(
    layout: BlockLayout, names: Collection[str], measure: Callable[[Dataset], T], block: Block
) -> list[T]:
    data = layout.dataset(block, block.weight > 0, names)
    with counting_from(rows=block.start):
        return [measure(data)] if len(data) else []


def _merged(merge: Callable[[T, T], T], a: list[T], b: list[T]) -> list[T]:
    return [merge(a[0], b[0])] if a and b else a or b


def refitted(tree: TreeOrModel, data: Stored, specimen: Dataset, keep_predictions: bool) -> Tree:
    """`refit`. The tree first gets every label, so that all the blocks count the same ones."""
    root = tree_of(tree).stats
    objective, census = data.objective or root.objective, census_of(data)
    if root.task == data.task or objective is not None:
        check_target([tree], census)
    check_stored_objective(objective)
    common, _ = in_common(tree_of(tree), specimen, is_block=True)
    counted = data.sum_blocks([tree], partial(_counted, tree, Leaf(common.stats)), added)
    if data.objective is None and objective is not None:  # it is settled on all those labels
        objective = objective.settled(counted[0], int(census.by_class.sum()))
    objective = objective or objective_of(data)
    return restated(common, objective.judged(counted, None), objective, None, keep_predictions)


def _counted(tree: TreeOrModel, labelled: Leaf, block: Dataset) -> list[Stats]:
    return list(bare_stats(*rows_of_nodes(tree, in_common(labelled, block, is_block=True)[1])))
