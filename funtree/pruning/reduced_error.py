"""Pruning against rows that the tree was not grown on, with no price on leaves."""

from collections.abc import Sequence

import numpy as np

from funtree.core.nodes import Tree, tree_table
from funtree.core.walk import fold
from funtree.data.dataset import Dataset
from funtree.pruning.holdout import Sum, holdout, node_sums
from funtree.pruning.optimal import Priced, cheaper
from funtree.stage import stage
from funtree.support.numbers import quotient


@stage
def prune_reduced_error(tree: Tree, /, *, data: Dataset) -> Tree:
    """The smallest pruned subtree with the least error on `data`. Predictions stay as trained."""
    table = tree_table(tree)
    everywhere = np.arange(len(table))
    (errors,) = node_sums(
        table, everywhere, holdout(data, tree.stats.objective), [Sum(weights=1, losses=1)]
    )
    as_leaf = [quotient(above, below) for above, below in zip(*errors, strict=True)]

    def cheapest(node: Tree, below: Sequence[Priced]) -> Priced:
        return cheaper(node, as_leaf.pop(), below)  # fold meets the last position first

    return fold(tree, cheapest).tree
