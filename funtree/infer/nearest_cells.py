"""The room that some rows leave around each threshold: the nearest cell on either side of it."""

from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from toolz import merge_with

from funtree.core.model import TreeOrModel, schema_of, tree_of
from funtree.core.nodes import tree_table
from funtree.core.questions import AtMost
from funtree.core.values import Value, plain, sort_key
from funtree.data.columns import Numbers, keys
from funtree.data.dataset import Dataset, Stored
from funtree.grow.training import without_zero_weights
from funtree.infer.arrivals import has_divided_rows
from funtree.infer.blend import Mixing, mixing_of
from funtree.routing.descend import Array, Cells, Routes, cell_at, step
from funtree.routing.layout import layout_of
from funtree.routing.router import complete_columns, packed
from funtree.support.jit import kernel, runner


class NearestCells(NamedTuple):
    """By the position of a threshold's node, if a row reaches it with a known cell on that side."""

    left: dict[int, Value]  # the greatest that is at most the threshold
    right: dict[int, Value]  # the least that is above it


def nearest_cells(subject: TreeOrModel, rows: Any) -> NearestCells:
    """Of any rows or a Scan, once filled in. If the tree shared rows among branches, these are too.

    Rows of weight zero in a Dataset or Scan are ignored.

    >>> from funtree import AtMost, branch, leaf
    >>> nearest_cells(branch(AtMost("x", 5), leaf("a"), leaf("b")), {"x": [1, 2, None, 8, 9]})
    NearestCells(left={0: 2.0}, right={0: 8.0})
    """
    if isinstance(rows, Stored):
        return rows.sum_blocks([subject], partial(nearest_cells, subject), _merged)
    schema = schema_of(subject)
    is_weighted = bool(schema.weight or schema.exposure or schema.unnamed_weights)
    if isinstance(rows, Dataset) and rows.weights is not None:
        rows, is_weighted = without_zero_weights(rows), True
    count, columns = complete_columns(subject, rows)
    table = tree_table(tree_of(subject))
    layout, mixing = layout_of(table), mixing_of(table, np.ones(len(table)))
    np.logical_and(mixing.mixes, has_divided_rows(table, is_weighted=is_weighted), out=mixing.mixes)
    cells = packed(layout.read(columns))
    places = packed([keys(columns[slot.feature]) for slot in layout.slots])
    nearest = np.full((2, len(table)), np.nan)
    run = runner(_narrow, work=count * layout.depth)
    run(layout.routes, cells, places, mixing, count, np.empty(len(table), np.intp), nearest)

    found = NearestCells({}, {})
    for (kind, feature), at in table.tests.by_topic.items():
        column, positions = columns[feature], table.inner[at]
        for side, own in zip(found, nearest, strict=True) if kind is AtMost else ():
            met = positions[~np.isnan(own[positions])]
            values = own[met]
            if not isinstance(column, Numbers):
                values = cast("Array", column.levels)[values.astype(np.intp)]
            side.update(zip(met.tolist(), map(plain, values), strict=True))
    return found


def _merged(some: NearestCells, more: NearestCells) -> NearestCells:
    return NearestCells(
        merge_with(partial(max, key=sort_key), some.left, more.left),
        merge_with(partial(min, key=sort_key), some.right, more.right),
    )


@kernel
def _narrow(
    routes: Routes,
    cells: Cells,
    places: Cells,
    mixing: Mixing,
    rows: int,
    pending: Array,
    nearest: Array,
) -> None:
    """Keep each node's nearest `places` on the left and right. Those are in the cells' order."""
    mixes, first, heads, _ = mixing
    for row in range(rows):
        pending[0], top = 0, 1
        while top:
            top -= 1
            node = pending[top]
            if first[node] == first[node + 1]:
                continue
            cell, place = cell_at(node, row, routes, cells), cell_at(node, row, routes, places)
            if cell <= routes.limits[node] and not place <= nearest[0, node]:
                nearest[0, node] = place
            if cell > routes.limits[node] and not place >= nearest[1, node]:
                nearest[1, node] = place
            if cell == cell or not mixes[node]:
                pending[top] = step(node, cell, routes)
                top += 1
                continue
            for edge in range(first[node], first[node + 1]):
                pending[top] = heads[edge]
                top += 1
