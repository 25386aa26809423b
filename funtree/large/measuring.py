"""Trees measured on a stored table. Each block is measured as a Dataset, and the results add up."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from operator import add
from typing import TypeVar

from attrs import evolve

from funtree.core.model import TreeOrModel, needs
from funtree.core.nodes import Tree, nodes, tree_from, tree_table
from funtree.core.stats import Stats
from funtree.core.verdicts import Objective
from funtree.data.dataset import Dataset
from funtree.data.rows import columns_for, in_blocks
from funtree.data.stored import NO_ROWS, Stored
from funtree.errors import DataError
from funtree.grow.refit import in_common, refit, stats_of
from funtree.infer.holdout import census_of, check_target
from funtree.large.store import Block, Layout, Store
from funtree.large.table import check_objective

T = TypeVar("T")


def sum_blocks(
    store: Store,
    trees: Sequence[TreeOrModel],
    measure: Callable[[Dataset], T],
    merge: Callable[[T, T], T],
) -> T:
    """One pass, which merges the measure of each block that has rows of positive weight."""
    specimen = store.layout.specimen(None)
    names = {name for tree in trees for name in columns_for(specimen, needs(tree))[1]}
    if not names <= set(specimen.names):  # some are written another way
        names = set(specimen.names)
    each = partial(_measured, store.layout, names, measure)
    results: list[T] = store.sum(each, partial(_merged, merge))
    if not results:
        raise DataError(NO_ROWS)
    return results[0]


def _measured(
    layout: Layout, names: Collection[str], measure: Callable[[Dataset], T], block: Block
) -> list[T]:
    data = layout.dataset(block, block.weight > 0, names)
    with in_blocks():
        return [measure(data)] if len(data) else []


def _merged(merge: Callable[[T, T], T], a: list[T], b: list[T]) -> list[T]:
    return [merge(a[0], b[0])] if a and b else a or b


def refitted(tree: Tree, data: Stored, specimen: Dataset, keep_predictions: bool) -> Tree:
    """`refit`. The tree first gets every label, so that all the blocks count the same ones."""
    objective, census = data.objective or tree.stats.objective, census_of(data)
    if tree.stats.task == data.task or objective is not None:
        check_target(tree, census)
    check_objective(objective)
    with in_blocks():
        tree, _ = in_common(tree, specimen)
    if data.objective is None and objective is not None:  # it is settled on all those labels
        whole = data.sum_blocks((), partial(_over_labels_of, tree), add)
        objective = objective.settled(whole, int(census.by_class.sum()))
    table = tree_table(tree)
    # The inner nodes of a policy never had a prediction of their own.
    kept = [keep_predictions and bool(node.stats.n or not node.children) for node in nodes(tree)]
    recount = partial(_recounted, tree, objective, keep_predictions)
    counted = data.sum_blocks([tree], recount, partial(_pooled, kept))
    stats: list[Stats] = []
    for new, parent, keep in zip(counted, table.parents.tolist(), kept, strict=True):
        stats.append(new if new.n or keep else stats[parent].emptied())
    return tree_from(table.with_stats(stats))


def _over_labels_of(tree: Tree, data: Dataset) -> Stats:
    return stats_of(in_common(tree, data)[1]).bare


def _recounted(
    tree: Tree, objective: Objective | None, keep_predictions: bool, data: Dataset
) -> list[Stats]:
    data = evolve(data, objective=objective)
    return [node.stats for node in nodes(refit(tree, data=data, keep_predictions=keep_predictions))]


def _pooled(kept: Sequence[bool], some: list[Stats], more: list[Stats]) -> list[Stats]:
    def both(a: Stats, b: Stats, keep: bool) -> Stats:
        if not a.n or not b.n:
            return a if a.n else b
        return (a.bare + b.bare).with_verdict(a.verdict) if keep else a + b

    return list(map(both, some, more, kept))
