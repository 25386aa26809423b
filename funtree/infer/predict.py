"""What a tree predicts: for one row and for many, with notes on cells that training never met."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast, final

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from funtree.core.model import Model, TreeOrModel, needs, tree_of
from funtree.core.nodes import Tree, check_tree, tree_from, tree_table
from funtree.core.schema import Feature
from funtree.core.stats import Counts, Stats
from funtree.core.stats_column import Positions
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value, kind, plain, sort_key
from funtree.core.wording import format_value, listing
from funtree.data.columns import Categories, Column, Numbers, Ranks
from funtree.data.rows import cell_for
from funtree.data.text import cell_text
from funtree.errors import DataError, TreeError, option, warn
from funtree.routing.layout import layout_of
from funtree.routing.one_row import leaf_of, row_for
from funtree.routing.router import complete_columns, route
from funtree.stage import stage
from funtree.support.figures import counted, figure

Mask: TypeAlias = NDArray[np.bool_]
Asked: TypeAlias = Callable[[str, Mask], int]  # how many of some rows were asked about a feature
T = TypeVar("T")

_SAMPLE = 256  # cells


@stage
def predict(tree: TreeOrModel, rows: Any) -> NDArray[Any]:
    """The label, or the mean, of the leaf that each row reaches.

    A `DataWarning` counts the rows that took a default branch for a missing cell or a category that
    a Model's training never met, and tells of a column that lies mostly outside its training range.
    A bare tree warns only if a whole column is blank or new.

    >>> from funtree import cart, dataset
    >>> tree = cart(dataset({"x": [1, 2, 9], "y": ["a", "a", "b"]}))
    >>> predict(tree, {"x": [0, 7, None]}).tolist()
    ['a', 'b', 'a']
    """
    table, positions = reached(tree, rows)
    return table.derived(_leaf_predictions).take(positions)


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
    needs(tree)  # which refuses a tree that cannot be laid out
    layout_of(table)
    table.derived(_leaf_predictions)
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

    Without `asked`, the note says only what the column holds. A column that lies mostly outside its
    training range gets a note too.
    """
    for name, column in columns.items():
        _note_range(features[name], column)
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
        warn(note, topic=(name, *topics))


def _note_range(feature: Feature, column: Column) -> None:
    """Such a column is likely in another unit, and its rows all take the same branches."""
    if feature.gaps is None or feature.range is None or isinstance(column, Categories):
        return  # the range of a bare tree's feature is only that of its thresholds
    if len(column) > 16 * _SAMPLE:  # a sample clears nearly every column
        rows = np.random.default_rng(0).integers(len(column), size=_SAMPLE)
        outside, known = _outside(feature.range, column.take(rows))
        if 4 * outside < known and 2 * known > _SAMPLE:
            return
    outside, known = _outside(feature.range, column)
    if 2 * outside > known:
        span = " to ".join(map(format_value, feature.range))
        warn(
            f"column {feature.name!r} is outside its training range, {span}, in {figure(outside)} "
            f"of {counted(len(column), 'row')}, and the tree takes such a cell for the nearer end",
            topic=(feature.name, "range"),
        )


def _outside(ends: tuple[Value, Value], column: Numbers | Ranks) -> tuple[Any, Any]:
    """How many cells lie outside a range, and how many are known."""
    if isinstance(column, Numbers):
        cells, (low, high) = column.values, ends
        outside = np.count_nonzero(cells < low) + np.count_nonzero(cells > high)
        return outside, np.count_nonzero(cells == cells) if outside else len(cells)
    codes = column.codes[column.codes >= 0]
    low, high = (
        search(column.levels, sort_key(end), key=lambda level: sort_key(plain(level)))
        for search, end in zip((bisect_left, bisect_right), ends, strict=True)
    )
    return np.count_nonzero((codes < low) | (codes >= high)), len(codes)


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


def _leaf_predictions(table: TreeTable) -> NDArray[Any]:
    """What each leaf predicts, by its position. The array's type depends on the root alone.

    The entries of inner nodes mean nothing.
    """
    stats = table.stats.take(table.leaves)
    nearest_leaf: Positions = np.cumsum(table.arities == 0) - 1
    if table.stats.task == "regression":
        return stats.numbers()[nearest_leaf]
    root = cast("Counts", table.stats[0])
    places: Positions = stats.each(lambda each: of_same_labels(each, root).predicted, np.intp)
    return _label_array(root.labels)[places[nearest_leaf]]


def shares(root: Counts, stats: Sequence[Stats]) -> NDArray[np.float64]:
    """A row of class shares for each, rounded once."""
    rows = [proportions(of_same_labels(each, root).odds) for each in stats]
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


def of_same_labels(stats: Stats, root: Counts) -> Counts:
    """A node's stats, which in a tree made by hand may not count the root's labels."""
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
