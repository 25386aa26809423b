"""What a tree predicts: for one row, for many, and for a batch of more."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar, cast, final

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from funtree.core.bulk import renumbered
from funtree.core.model import Model, TreeOrModel, needs, tree_of
from funtree.core.nodes import Tree, check_tree, tree_from, tree_table
from funtree.core.rewards import Rewards
from funtree.core.stats import Counts, Stats
from funtree.core.stats_column import Positions
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value
from funtree.data.columns import Column, Mask
from funtree.data.rows import columns_for
from funtree.data.text import cell_text
from funtree.errors import NeedsClasses, TreeError
from funtree.infer.novelty import Novelty, novelty
from funtree.routing.equations import equation_arrays, equation_values
from funtree.routing.layout import layout_of
from funtree.routing.one_row import leaf_of, prediction_at, row_for
from funtree.routing.router import filled, route
from funtree.stage import stage
from funtree.support.figures import figure

T = TypeVar("T")


@stage
def predict(tree: TreeOrModel, rows: Any) -> NDArray[Any]:
    """The label, the mean or the equation's value, of the leaf that each row reaches.

    A `DataWarning` counts the rows that took a default branch for a missing cell or a category that
    a Model's training never met, and tells of a column that lies mostly outside its training range.
    A bare tree warns only if a whole column is blank or new.

    >>> from funtree import cart, dataset
    >>> tree = cart(dataset({"x": [1, 2, 9], "y": ["a", "a", "b"]}))
    >>> predict(tree, {"x": [0, 7, None]}).tolist()
    ['a', 'b', 'a']
    """
    return reached(tree, rows).predictions()


@stage
def proba(tree: TreeOrModel, rows: Any) -> NDArray[np.float64]:
    """The class shares of each row's leaf, with columns in the order of `tree.stats.labels`."""
    root_counts(tree_of(tree), "proba")
    return reached(tree, rows).shares()


@stage
def predict_one(tree: TreeOrModel, row: Any) -> Value:
    """The prediction for one row, as a plain value. Only the cells that it takes are read.

    >>> from funtree import cart, dataset
    >>> predict_one(cart(dataset({"x": [1, 2, 9], "y": ["a", "a", "b"]})), {"x": 7})
    'b'
    """
    root, (cells, features) = tree_of(tree), row_for(tree, row)
    return prediction_at(leaf_of(root, cells, features), cells, features)


@final
@frozen(repr=False)
class Predictor:
    """`predict` for one tree, with all the work that depends on the tree alone already done."""

    tree: TreeOrModel
    _prepared: TreeOrModel = field(eq=False)

    def __call__(self, rows: Any, /) -> NDArray[Any]:
        return predict(self._prepared, rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return predictor, (self.tree,)

    def __repr__(self) -> str:
        size = figure(len(tree_table(tree_of(self._prepared))))
        return f"<predictor of {size} nodes on {list(needs(self._prepared))}>"


@stage
def predictor(tree: TreeOrModel, /) -> Predictor:
    """A picklable function of rows that equals `predict(tree, rows)`, and is ready at once."""
    table = tree_table(tree_of(tree))
    needs(tree)  # which refuses a tree that cannot be laid out
    layout_of(table)
    if table.has_equations:
        equation_arrays(table)
    table.derived(_leaf_predictions)
    # The steps of a path let go of their tables, so the predictor holds a twin that does not.
    twin = tree_from(table)
    return Predictor(tree, tree.with_tree(twin) if isinstance(tree, Model) else twin)


@final
@frozen
class Routed:
    """Some rows, by the position in a tree's table of the leaf that each reaches."""

    table: TreeTable
    positions: Positions
    columns: Mapping[str, Column]  # as the tree reads them, before any filling
    novelty: Novelty
    completed: Mapping[str, Column]  # and after it

    def predictions(self) -> NDArray[Any]:
        if self.table.has_equations:
            return equation_values(self.table, self.completed, self.positions)
        return self.table.derived(_leaf_predictions).take(self.positions)

    def shares(self) -> NDArray[np.float64]:
        # With many classes, all the leaves' shares would be too many.
        visited, places = renumbered(self.positions)
        root = cast("Counts", self.table.stats[0])
        return shares(root, self.table.stats.take(visited)).take(places, axis=0)

    def leaf_ids(self) -> NDArray[np.intp]:
        return (np.cumsum(self.table.arities == 0, dtype=np.intp) - 1).take(self.positions)


def reached(subject: TreeOrModel, rows: Any) -> Routed:
    """All the rows routed, with notes on cells that are new."""
    found = routed(subject, rows, is_batch=False)
    found.novelty.note()
    return found


def routed(subject: TreeOrModel, rows: Any, *, is_batch: bool = True) -> Routed:
    """A batch of rows routed. The notes wait until the novelty of all batches is added up."""
    table = tree_table(tree_of(subject))
    count, given = columns_for(rows, needs(subject))
    columns = filled(subject, given)
    positions = route(layout_of(table), count, columns)

    def asked(feature: str, among: Mask) -> int:
        return int(table.below(feature)[positions[among]].sum())

    new = novelty(subject, count, given, columns, asked, is_batch)
    return Routed(table, positions, given, new, columns)


def _leaf_predictions(table: TreeTable) -> NDArray[Any]:
    """What each leaf predicts, by its position. The array's type depends on the root alone.

    The entries of inner nodes mean nothing.
    """
    stats = table.stats.take(table.leaves)
    nearest_leaf: Positions = np.cumsum(table.arities == 0) - 1
    if table.stats.task == "regression":
        return stats.numbers()[nearest_leaf]
    root = cast("Counts", table.stats[0])
    return _label_array(root.labels)[stats.predicted()[nearest_leaf]]


def shares(root: Counts, stats: Sequence[Any]) -> NDArray[np.float64]:
    """A row of class shares for each, rounded once."""
    rows = [proportions(each.odds) for each in stats]
    return np.array(rows, np.float64).reshape(len(stats), len(root.labels))


def proportions(amounts: Sequence[Any]) -> list[float]:
    """Each exact amount's share of their sum; equal shares of nothing."""
    total = sum(amounts)
    return [float(each / total) if total else 1 / len(amounts) for each in amounts]


def root_counts(tree: Tree, function: str) -> Counts:
    """The stats of a tree that `function` needs to be a classifier."""
    check_tree(tree)
    if tree.stats.task != "classification":
        raise TreeError(f"{function} needs classes, and this is a regression tree: use predict")
    if isinstance(tree.stats, Rewards):
        raise NeedsClasses(f"{function} needs probabilities, and a policy tree has only rewards")
    return tree.stats


def _label_array(labels: tuple[Value, ...]) -> NDArray[Any]:
    """Booleans and numbers in numpy's own types where those hold them exactly; else objects.

    numpy's text would drop trailing NULs, and make every cell as wide as the longest label.
    """
    if isinstance(labels[0], int | float):
        native = np.array(labels)
        if native.tolist() == list(labels) and (
            native.dtype != float or float in map(type, labels)
        ):
            return native
    return np.fromiter(labels, object, len(labels))


def by_label(root: Stats, columns: Iterable[T]) -> dict[str, T]:
    """The columns of `proba`, under the names that they have in a file of predictions."""
    return dict(zip((f"p_{cell_text(label)}" for label in root.labels), columns, strict=True))


def with_kept(answers: Mapping[str, T], kept: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Columns of the input and then the answers. A column whose name is taken is renamed.

    >>> with_kept({"leaf": [0]}, [("id", [7]), ("leaf", ["oak"])])
    {'id': [7], 'input_leaf': ['oak'], 'leaf': [0]}
    """
    columns: dict[str, T] = {}
    for name, column in kept:
        while name in columns or name in answers:
            name = f"input_{name}"
        columns[name] = column
    return {**columns, **answers}
