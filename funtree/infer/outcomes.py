"""What nodes predict, as arrays that lose nothing."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from funtree.core.nodes import Tree, check_tree
from funtree.core.schema import Feature
from funtree.core.stats import Counts, Stats
from funtree.core.stats_column import Positions, StatsColumn
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value, kind
from funtree.core.wording import listing
from funtree.data.rows import cell_for
from funtree.data.text import cell_text
from funtree.errors import DataError, TreeError, option

T = TypeVar("T")


def predictions(table: TreeTable, positions: Positions | slice) -> NDArray[Any]:
    """What the nodes at some positions predict. The array's type depends on the root alone."""
    stats = table.stats.take(positions)
    if table.stats.task == "regression":
        return stats.numbers()
    root = cast("Counts", table.stats[0])
    return _label_array(root.labels)[predicted_labels(stats, root)]


def leaf_predictions(table: TreeTable) -> NDArray[Any]:
    """What each leaf predicts, by its position. The entries of inner nodes mean nothing."""
    nearest_leaf: Positions = np.cumsum(table.arities == 0) - 1
    return predictions(table, table.leaves)[nearest_leaf]


def predicted_labels(stats: StatsColumn, root: Counts) -> NDArray[np.intp]:
    """Where each node's prediction stands among the root's labels."""
    return stats.each(lambda each: _checked(each, root).predicted, np.intp)


def shares(root: Counts, stats: Sequence[Stats]) -> NDArray[np.float64]:
    """A row of class shares for each, rounded once."""
    rows = [proportions(_checked(each, root).odds) for each in stats]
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
    return tree.stats


def _checked(stats: Stats, root: Counts) -> Counts:
    labels = root.labels
    if type(stats) is not Counts or (stats.labels is not labels and stats.labels != labels):
        raise TreeError(f"the root has the labels {labels!r}, but a node below has {stats!r}")
    return stats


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


def as_label(labels: tuple[Value, ...], value: Value) -> Value:
    """A value as a tree spells its labels; or as it is, if it is none of them."""
    with suppress(DataError):
        meant = cell_for(Feature("label", kind(labels[0]), levels=labels), value)
        if meant in labels:
            return labels[labels.index(meant)]
    return value


def label_meant(labels: tuple[Value, ...], label: Value) -> Value:
    """The label that was asked for, or by default the second of two."""
    if label is None and len(labels) <= 2:
        return labels[-1]
    if (meant := as_label(labels, label)) not in labels:
        start = "there are more than two labels" if label is None else f"{label!r} is no label"
        known = listing(labels, 80)
        raise ValueError(f"{start}: give " + option("label") + f" as one of {known}")
    return meant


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
