"""What a tree predicts: for one row, for many, and how well."""

from collections.abc import Mapping, Sequence
from itertools import compress
from operator import length_hint
from typing import Any, final

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from funtree.core.model import Model, TreeOrModel, needs, tree_of
from funtree.core.schema import Schema
from funtree.core.stats import Counts, Stats
from funtree.core.values import Value
from funtree.data.columns import Column, Numbers, Ranks
from funtree.data.dataset import scaled_weights
from funtree.data.rows import labels_for
from funtree.errors import DataError
from funtree.flat.layout import Layout, lay_out
from funtree.flat.router import route
from funtree.flat.tree import FlatTree, Positions, flatten
from funtree.infer.fillers import complete_columns
from funtree.infer.labelled import labelled
from funtree.infer.novelties import Mask, note_novelties
from funtree.infer.one_row import leaf_of, row_for, steps
from funtree.infer.outcomes import heaviest, predictions, root_counts, shares
from funtree.stage import stage

_FEW = 64  # rows that are quicker to walk one by one than it is to lay a large tree out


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
    stats, which = _reached(tree, rows)
    return predictions(tree_of(tree).stats, stats)[which]


@stage
def proba(tree: TreeOrModel, rows: Any) -> NDArray[np.float64]:
    """The class shares of each row's leaf, with columns in the order of `tree.stats.labels`."""
    root = root_counts(tree_of(tree), "proba")
    stats, which = _reached(tree, rows)
    return shares(root, stats).take(which, axis=0)


@stage
def predict_one(tree: TreeOrModel, row: Any) -> Value:
    """The prediction for one row, as a plain value. Only the cells on its route are read.

    >>> from funtree import cart, dataset
    >>> predict_one(cart(dataset({"x": [1, 2, 9], "y": ["a", "a", "b"]})), {"x": 7})
    'b'
    """
    return leaf_of(tree_of(tree), *row_for(tree, row)).stats.prediction


@stage
def score(tree: TreeOrModel, data: Any) -> float:
    """The accuracy of a classification tree, or the R² of a regression tree, under the weights.

    Where the target is constant, R² is 1 for exact predictions and 0 for any others. A Model also
    takes a plain table that holds its target.
    """
    root, data = tree_of(tree).stats, labelled(tree, data)
    weights = np.ones(len(data)) if data.weights is None else data.weights.values
    if not weights.any():
        raise DataError("there are no rows of positive weight to score")
    if isinstance(root, Counts):
        stats, which = _reached(tree, data)
        right = heaviest(root, stats)[which] == labels_for(data, root.labels)
        amounts = scaled_weights(data)[0]
        return int(amounts[right].sum()) / int(amounts.sum())
    counted = weights > 0
    target: Any = data.target.take(counted)
    return _r_squared(target, predict(tree, data)[counted], weights[counted])


@final
@frozen(repr=False)
class Predictor:
    """`predict` for one tree, with all the work that depends on the tree alone already done."""

    tree: TreeOrModel
    _needs: Schema = field(eq=False)
    _flat: FlatTree = field(eq=False)
    _layout: Layout = field(eq=False)
    _outcomes: NDArray[Any] = field(eq=False)

    def __call__(self, rows: Any, /) -> NDArray[Any]:
        count, columns = complete_columns(self.tree, rows, self._needs)
        return self._outcomes.take(_routed(self._flat, self._layout, self._needs, count, columns))

    def __reduce__(self) -> tuple[Any, ...]:
        return predictor, (self.tree,)

    def __repr__(self) -> str:
        return f"<predictor of {len(self._outcomes):,} nodes on {list(self._needs)}>"


@stage
def predictor(tree: TreeOrModel, /) -> Predictor:
    """A picklable function of rows that equals `predict(tree, rows)`, and is quicker to repeat."""
    flat = flatten(tree_of(tree))
    return Predictor(tree, needs(tree), flat, lay_out(flat), predictions(flat.stats[0], flat.stats))


def reached(subject: TreeOrModel, rows: Any) -> tuple[FlatTree, Positions]:
    """The flat tree, and the position in it of the leaf that each row reaches."""
    flat = flatten(tree_of(subject))
    wanted = subject.needs if isinstance(subject, Model) else flat.needs
    return flat, _routed(flat, lay_out(flat), wanted, *complete_columns(subject, rows, wanted))


def _reached(subject: TreeOrModel, rows: Any) -> tuple[Sequence[Stats], Positions]:
    """The stats of the leaves that the rows reach, and which of those is each row's."""
    tree = tree_of(subject)
    # Many rows call for the flat tree, which then shows a bare tree's needs at little cost.
    flat = flatten(tree) if length_hint(rows) > _FEW else None
    wanted = needs(subject) if flat is None or isinstance(subject, Model) else flat.needs
    count, columns = complete_columns(subject, rows, wanted)
    if count <= _FEW:
        cells = {name: column.cells() for name, column in columns.items()}
        each = [{name: cells[name][row] for name in cells} for row in range(count)]

        def asked(name: str, among: Mask) -> int:
            ways = (steps(tree, row, wanted) for row in compress(each, among))
            return sum(any(node.feature == name for node, _, _ in way) for way in ways)

        note_novelties(wanted, columns, asked)
        return [leaf_of(tree, row, wanted).stats for row in each], np.arange(count)
    flat = flat or flatten(tree)
    positions = _routed(flat, lay_out(flat), wanted, count, columns)
    visited = np.bincount(positions) > 0
    stats = [flat.stats[position] for position in np.flatnonzero(visited).tolist()]
    return stats, (np.cumsum(visited) - 1)[positions]


def _routed(
    flat: FlatTree, layout: Layout, wanted: Schema, count: int, columns: Mapping[str, Column]
) -> Positions:
    positions = route(layout, count, columns)
    note_novelties(wanted, columns, lambda name, rows: flat.below(name)[positions[rows]].sum())
    return positions


def _r_squared(
    target: Numbers | Ranks, predicted: NDArray[np.float64], weights: NDArray[np.float64]
) -> float:
    if isinstance(target, Ranks):  # shifted while still integers, which floats would round
        origin = float(target.levels[target.codes[0]])
        actual = (target.levels.astype(object) - int(origin)).astype(np.float64)[target.codes]
        predicted = predicted - origin
    else:
        actual = target.values
    if actual.min() == actual.max():
        return float((actual == predicted).all())
    # R² has no unit. A power of two rounds nothing, and keeps the squares within a float's range.
    _, exponent = np.frexp(np.abs(actual).max())
    with np.errstate(over="ignore"):
        actual, predicted = np.ldexp(actual, -exponent), np.ldexp(predicted, -exponent)
        weights = weights / weights.max()
        missed = (weights * (actual - predicted) ** 2).sum()
    offsets = actual - actual[0]
    spread = (weights * (offsets - np.average(offsets, weights=weights)) ** 2).sum()
    return float(1 - missed / spread)
