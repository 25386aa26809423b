"""What a tree predicts: for one row, and for many."""

from typing import Any, final

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from funtree.core.model import TreeOrModel, needs, tree_of
from funtree.core.nodes import tree_table
from funtree.core.stats_column import Positions
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value
from funtree.infer.novelties import note_novelties
from funtree.infer.outcomes import leaf_predictions, root_counts, shares
from funtree.routing.layout import layout_of
from funtree.routing.one_row import leaf_of, row_for
from funtree.routing.router import complete_columns, route
from funtree.stage import stage


@stage
def predict(tree: TreeOrModel, rows: Any) -> NDArray[Any]:
    """The label, or the mean, of the leaf that each row reaches.

    A `DataWarning` counts the rows that took a default branch for a gap or category that a Model's
    training never met. A bare tree gives one only if a whole column is blank or new.

    >>> from funtree import cart, dataset
    >>> tree = cart(dataset({"x": [1, 2, 9], "y": ["a", "a", "b"]}))
    >>> predict(tree, {"x": [0, 7, None]}).tolist()
    ['a', 'b', 'a']
    """
    table, positions = reached(tree, rows)
    return table.derived(leaf_predictions).take(positions)


@stage
def proba(tree: TreeOrModel, rows: Any) -> NDArray[np.float64]:
    """The class shares of each row's leaf, with columns in the order of `tree.stats.labels`."""
    root = root_counts(tree_of(tree), "proba")
    table, positions = reached(tree, rows)
    visited = np.bincount(positions) > 0  # with many classes, all the leaves' shares are too many
    by_leaf = shares(root, table.stats.take(np.flatnonzero(visited)))
    return by_leaf.take((np.cumsum(visited) - 1)[positions], axis=0)


@stage
def predict_one(tree: TreeOrModel, row: Any) -> Value:
    """The prediction for one row, as a plain value. Only the cells on its route are read.

    >>> from funtree import cart, dataset
    >>> predict_one(cart(dataset({"x": [1, 2, 9], "y": ["a", "a", "b"]})), {"x": 7})
    'b'
    """
    return leaf_of(tree_of(tree), *row_for(tree, row)).stats.prediction


@final
@frozen(repr=False)
class Predictor:
    """`predict` for one tree, with all the work that depends on the tree alone already done."""

    tree: TreeOrModel
    _table: TreeTable = field(eq=False)  # held here, since the steps of a path let go of theirs

    def __call__(self, rows: Any, /) -> NDArray[Any]:
        return self._table.derived(leaf_predictions).take(_routed(self.tree, self._table, rows))

    def __reduce__(self) -> tuple[Any, ...]:
        return predictor, (self.tree,)

    def __repr__(self) -> str:
        return f"<predictor of {len(self._table):,} nodes on {list(needs(self.tree))}>"


@stage
def predictor(tree: TreeOrModel, /) -> Predictor:
    """A picklable function of rows that equals `predict(tree, rows)`, and is ready at once."""
    table = tree_table(tree_of(tree))
    needs(tree), layout_of(table), table.derived(leaf_predictions)
    return Predictor(tree, table)


def reached(subject: TreeOrModel, rows: Any) -> tuple[TreeTable, Positions]:
    """The tree's table and the leaf that each row reaches, with notes on cells that are new."""
    table = tree_table(tree_of(subject))
    return table, _routed(subject, table, rows)


def _routed(subject: TreeOrModel, table: TreeTable, rows: Any) -> Positions:
    count, columns = complete_columns(subject, rows)
    positions = route(layout_of(table), count, columns)
    note_novelties(
        needs(subject), columns, lambda name, rows: table.below(name)[positions[rows]].sum()
    )
    return positions
