"""One row's way through a tree. Only the cells on that way are read."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from funtree.core.model import Model, TreeOrModel, needs
from funtree.core.nodes import Binary, Leaf, Split, Tree
from funtree.core.questions import AtMost, IsKnown
from funtree.core.route import answer, child_index
from funtree.core.schema import Feature
from funtree.core.values import Value, kind
from funtree.data.columns import scalar
from funtree.data.rows import cell_for, cell_of, named_cells

Cells = Mapping[str, Any]
Features = Mapping[str, Feature]

_NUMBERS = frozenset({float, int})
_NUMPY_NUMBERS = {np.float64: float, np.float32: float, np.int64: int, np.int32: int}


def row_for(subject: TreeOrModel, row: Any) -> tuple[Cells, Features]:
    """A row's cells by name, and the features as which they are to be read."""
    if isinstance(subject, Model):
        cells = named_cells(row, subject.needs)
        return _Filled(cells, subject) if subject.fillers else cells, subject.needs
    return named_cells(row), _Implied(subject)


def filled_in(cells: Cells) -> dict[str, Value]:
    """Those of the cells from `row_for` that fillers have given so far."""
    return dict(cells.given) if isinstance(cells, _Filled) else {}


def leaf_of(tree: Tree, cells: Cells, features: Features) -> Leaf:
    """The leaf that the row reaches."""
    node = tree
    while not isinstance(node, Leaf):
        # A number against a threshold, the commonest step by far, is taken without any call.
        if type(node) is Binary and type(test := node.test) is AtMost:
            cell: Any = cells.get(test.feature)
            if type(cell) in _NUMPY_NUMBERS:
                cell = _NUMPY_NUMBERS[type(cell)](cell)  # numpy would round the threshold
            if type(cell) in _NUMBERS and type(test.threshold) in _NUMBERS and cell == cell:
                node = node.left if cell <= test.threshold else node.right
                continue
        node = node.children[child_index(node, _cell(node, cells, features))]
    return node


def prediction_at(node: Tree, cells: Cells, features: Features) -> Value:
    """What a node predicts for the row."""
    if (equation := node.stats.equation) is None:
        return node.stats.prediction
    return equation(
        {f: cell_for(features[f], cell_of(f, cells, features)) for f in equation.features}
    )


def steps(
    tree: Tree, cells: Cells, features: Features
) -> Iterator[tuple[Split | Binary, Value, int]]:
    """Each node that asks the row a question, with the cell that answers and the child taken."""
    node = tree
    while not isinstance(node, Leaf):
        cell = _cell(node, cells, features)
        yield node, cell, (index := child_index(node, cell))
        node = node.children[index]


def _cell(node: Split | Binary, cells: Cells, features: Features) -> Value:
    name = node.feature
    cell = cell_of(name, cells, features)
    if type(cell) in _NUMBERS:
        cell = cell if cell == cell else None
    elif cell is not None and type(cell) not in (str, bool):
        cell = scalar(name, cell)
    return cell if _suits(node, cell) else cell_for(features[name], cell)


def _suits(node: Split | Binary, cell: Value) -> bool:
    """Whether a cell is one that the node understands, and so needs no reading."""
    if cell is None:
        return True
    if isinstance(node, Split):
        sample = node.values[node.values[0] is None]
    elif isinstance(node.test, IsKnown):
        return not isinstance(cell, str)  # "NA" is missing among numbers, but not among text
    else:
        test = node.test
        sample = test.threshold if isinstance(test, AtMost) else next(iter(test.left))
    if isinstance(cell, str):
        return isinstance(sample, str) and answer(node, cell) is not None
    return (type(cell) in _NUMBERS and type(sample) in _NUMBERS) or kind(cell) == kind(sample)


class _Filled(Mapping[str, Any]):
    """A row's cells, of which a missing one is filled in when it is read."""

    def __init__(self, cells: Cells, model: Model) -> None:
        self._cells, self._model = cells, model
        self.given: dict[str, Value] = {}

    def __getitem__(self, name: str) -> Any:
        cells, known, filler = self._cells, self._model.needs, self._model.fillers.get(name)
        if filler is None:
            return cells[name]
        cell = cell_of(name, cells, known)
        if cell_for(known[name], cell) is None:
            cell = self.given[name] = leaf_of(filler, cells, known).stats.prediction
        return cell

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)


class _Implied(Mapping[str, Feature]):
    """A bare tree's features. They take a pass over the tree, which one row seldom calls for."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    @cached_property
    def _found(self) -> Features:
        return needs(self._tree)

    def __getitem__(self, name: str) -> Feature:
        return self._found[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)
