"""Pruning against rows that the tree was not grown on, with no price on leaves.

From the leaves up, a node is collapsed if it loses no more as a leaf than the best prunings of its
children do together. Floats decide that where they can, and exact losses decide the rest.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funtree.core.lifting import lifted
from funtree.core.model import Model, TreeOrModel, tree_of
from funtree.core.nodes import Tree, tree_from, tree_table
from funtree.core.tree_table import TreeTable
from funtree.infer.holdout import holdout
from funtree.infer.losses import ROUNDING, visits
from funtree.routing.router import reach
from funtree.support.numbers import Exact, quotient


@lifted(Model.with_tree, sees_model=True)
def prune_reduced_error(tree: TreeOrModel, /, data: Any) -> Tree:
    """The smallest pruned subtree with the least error on `data`. Predictions stay as trained.

    `data` is a Dataset. A Model also takes a plain table that holds its target.
    """
    rows, table = holdout([tree], data).in_memory(), tree_table(tree_of(tree))
    everywhere = visits(table, np.arange(len(table)), rows, reach(tree, rows.data))
    (floats, rounded), losses = everywhere.float_losses(), np.zeros(len(table), object)
    losses[everywhere.nodes] = floats.integers(floats.finest)
    gains = _gains(table, losses.tolist())
    if rounded:
        # Where the two sides are close, each is within `ROUNDING` of about the node's own loss.
        doubtful = (losses > 0) & (np.abs(gains) * int(1 / (2 * ROUNDING)) <= losses)
        affected = table.within(table.inner[doubtful[table.inner]])
        ratios = everywhere.only(affected[everywhere.nodes]).exact_losses()
        losses[everywhere.nodes] = list(map(quotient, *ratios))
        gains = np.where(affected, _gains(table, losses.tolist()), gains)
    pruned = table.collapsed(gains <= 0)  # a tie goes to the smaller tree
    return tree_of(tree) if pruned is table else tree_from(pruned)


def _gains(table: TreeTable, as_leaf: Sequence[Exact]) -> NDArray[Any]:
    """How much less each node loses over its children's best prunings than it does as a leaf."""
    least, gains = list(as_leaf), np.zeros(len(table), object)
    for position in table.inner[::-1].tolist():
        as_branch = sum(least[child] for child in table.children[position])
        gains[position] = as_leaf[position] - as_branch
        least[position] = min(as_leaf[position], as_branch)
    return gains
