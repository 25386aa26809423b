"""Trees measured on a stored table. Each block is measured as a Dataset, and the results add up."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from operator import add
from typing import NamedTuple, TypeVar

from attrs import evolve

from funtree.core.model import TreeOrModel, needs, tree_of
from funtree.core.nodes import Leaf, Tree, nodes, tree_from, tree_table
from funtree.core.stats import Counts, Stats
from funtree.core.verdicts import Objective
from funtree.data.columns import Categories
from funtree.data.dataset import Dataset
from funtree.data.rows import check_task, columns_for, in_blocks, label_places
from funtree.errors import DataError
from funtree.grow.refit import in_common, refit, stats_of
from funtree.infer.evaluation import Evaluation, evaluation
from funtree.infer.tally import tallied
from funtree.large.counting import Extent, extent_of, total_stats
from funtree.large.store import Block, Layout, Store
from funtree.large.table import check_objective

T = TypeVar("T")


class Rows(NamedTuple):
    """A stored table, made ready for some trees: their features and objective alone."""

    store: Store
    extent: Extent
    names: Collection[str]
    objective: Objective | None

    def sum(self, measure: Callable[[Dataset], T], merge: Callable[[T, T], T]) -> T:
        """One pass, which merges the measure of each block that has rows of positive weight."""
        each = partial(_measured, self.store.layout, self.names, self.objective, measure)
        (result,) = self.store.sum(each, partial(_merged, merge))
        return result  # type: ignore[no-any-return]


def _measured(
    layout: Layout,
    names: Collection[str],
    objective: Objective | None,
    measure: Callable[[Dataset], T],
    block: Block,
) -> list[T]:
    data = evolve(layout.dataset(block, block.weight > 0, names), objective=objective)
    with in_blocks():
        return [measure(data)] if len(data) else []


def _merged(merge: Callable[[T, T], T], a: list[T], b: list[T]) -> list[T]:
    return [merge(a[0], b[0])] if a and b else a or b


def rows_for(trees: Sequence[TreeOrModel], store: Store, objective: Objective | None) -> Rows:
    """The table under its own objective or else the trees', once it is seen to suit them."""
    specimen, root = store.layout.specimen(objective), tree_of(trees[0]).stats
    names = {name for tree in trees for name in columns_for(specimen, needs(tree))[1]}
    if not names <= set(specimen.names):  # some are spelt another way
        names = set(specimen.names)
    if not (extent := extent_of(store)).rows:
        raise DataError("there are no rows of positive weight to measure the tree on")
    if isinstance(root, Counts) and isinstance(specimen.target, Categories):
        label_places(specimen.target, extent.by_class, root.labels)
    if objective is None and root.objective is not None:
        check_task(Leaf(root), specimen)
        objective = root.objective.settled(total_stats(store), extent.rows)
    return Rows(store, extent, names, objective)


def evaluated(subject: TreeOrModel, store: Store, objective: Objective | None) -> Evaluation:
    """`evaluate`."""
    check_task(tree_of(subject), store.layout.specimen(None))
    rows = rows_for([subject], store, objective)._replace(objective=objective)
    return evaluation(subject, rows.sum(partial(tallied, subject), add))


def refitted(tree: Tree, store: Store, objective: Objective | None, keep_predictions: bool) -> Tree:
    """`refit`. The tree first gets every label, so that all the blocks count the same ones."""
    rows = rows_for([tree], store, objective)
    check_objective(rows.objective)
    with in_blocks():
        tree, _ = in_common(tree, store.layout.specimen(None))
    if objective is None and rows.objective is not None:  # it is settled on all those labels
        whole = rows.sum(partial(_over_labels_of, tree), add)
        rows = rows._replace(objective=rows.objective.settled(whole, rows.extent.rows))
    table = tree_table(tree)
    # The inner nodes of a policy never had a prediction of their own.
    kept = [keep_predictions and bool(node.stats.n or not node.children) for node in nodes(tree)]
    counted = rows.sum(partial(_recounted, tree, keep_predictions), partial(_pooled, kept))
    stats: list[Stats] = []
    for new, parent, keep in zip(counted, table.parents.tolist(), kept, strict=True):
        stats.append(new if new.n or keep else stats[parent].emptied())
    return tree_from(table.with_stats(stats))


def _over_labels_of(tree: Tree, data: Dataset) -> Stats:
    return stats_of(in_common(tree, data)[1]).bare


def _recounted(tree: Tree, keep_predictions: bool, data: Dataset) -> list[Stats]:
    return [node.stats for node in nodes(refit(tree, data=data, keep_predictions=keep_predictions))]


def _pooled(kept: Sequence[bool], some: list[Stats], more: list[Stats]) -> list[Stats]:
    def both(a: Stats, b: Stats, keep: bool) -> Stats:
        if not a.n or not b.n:
            return a if a.n else b
        return (a.bare + b.bare).with_verdict(a.verdict) if keep else a + b

    return list(map(both, some, more, kept))
