"""What a tree predicts: for one row and for many, with notes on cells that training never met."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias, final

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from funtree.core.model import Model, TreeOrModel, needs, tree_of
from funtree.core.nodes import tree_from, tree_table
from funtree.core.schema import Feature
from funtree.core.stats_column import Positions
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value
from funtree.core.wording import format_value
from funtree.data.columns import Categories, Column, Numbers
from funtree.errors import DataWarning
from funtree.infer.outcomes import leaf_predictions, root_counts, shares
from funtree.routing.layout import layout_of
from funtree.routing.one_row import leaf_of, row_for
from funtree.routing.router import complete_columns, route
from funtree.stage import stage
from funtree.support.figures import counted, figure

Mask: TypeAlias = NDArray[np.bool_]
Asked: TypeAlias = Callable[[str, Mask], int]  # how many of some rows were asked about a feature


@stage
def predict(tree: TreeOrModel, rows: Any) -> NDArray[Any]:
    """The label, or the mean, of the leaf that each row reaches.

    A `DataWarning` counts the rows that took a default branch for a missing cell or a category that
    a Model's training never met. A bare tree warns only if a whole column is blank or new.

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
    layout_of(table)
    table.derived(leaf_predictions)
    # The steps of a path let go of their tables, so the predictor holds a twin that does not.
    twin = tree_from(table)
    return Predictor(tree, tree.with_tree(twin) if isinstance(tree, Model) else twin)


def reached(subject: TreeOrModel, rows: Any) -> tuple[TreeTable, Positions]:
    """The tree's table and the leaf that each row reaches, with notes on cells that are new."""
    table = tree_table(tree_of(subject))
    count, columns = complete_columns(subject, rows)
    positions = route(layout_of(table), count, columns)
    note_new_cells(needs(subject), columns, lambda name, at: table.below(name)[positions[at]].sum())
    return table, positions


def note_new_cells(
    features: Mapping[str, Feature], columns: Mapping[str, Column], asked: Asked | None
) -> None:
    """Warn once of each column whose missing cells or new categories took a default branch.

    Without `asked`, the note says only what the column holds.
    """
    for name, column in columns.items():
        if features[name].gaps is None and _starts_with_a_number(column):
            continue  # which spares a pass over the column
        found = list(_new_cells(features[name], column))
        if not found:
            continue
        topics, phrases, masks = zip(*found, strict=True)
        rows = np.logical_or.reduce(masks)
        if features[name].gaps is None and not (len(rows) > 1 and rows.all()):
            continue  # a bare tree cannot tell what training met, but it met something
        note = f"column {name!r} {' and '.join(phrases)}"
        if asked is not None:
            if not (count := asked(name, rows)):
                continue
            note += f": {figure(count)} of {counted(len(rows), 'row')} took a default branch"
        warnings.warn(DataWarning(note, topic=(name, *topics)), stacklevel=5)


def _starts_with_a_number(column: Column) -> bool:
    return isinstance(column, Numbers) and not np.isnan(column.values[:1]).any()


def _new_cells(feature: Feature, column: Column) -> Iterator[tuple[str, str, Mask]]:
    """What is new in a column: its topic, the same in words, and the rows that hold it."""
    if feature.kind is not None and not feature.gaps and (missing := column.missing()).any():
        unlike = "" if feature.gaps is None else ", though it was in none in training"
        yield "missing", f"is missing in {counted(int(missing.sum()), 'row')}{unlike}", missing
    if feature.levels and isinstance(column, Categories):
        new = [level not in feature.categories for level in column.levels]
        if any(new):
            example = format_value(column.levels[new.index(True)])[:60]
            what = (
                f"{figure(sum(new))} new categories, such as"
                if sum(new) > 1
                else "the new category"
            )
            yield "categories", f"holds {what} {example}", np.array([*new, False])[column.codes]
