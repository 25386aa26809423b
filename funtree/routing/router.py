"""Many rows through a tree at once, exactly as `core.route` takes each one.

Every column that the tree asks about is filled in, if a Model has a filler for it, and read as
floats. Rows then go through a kernel in blocks, on several threads if there are many.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np

from funtree.core.model import TreeOrModel, fillers_of, needs, tree_of
from funtree.core.nodes import Tree, tree_table
from funtree.core.schema import Feature, implied_schema
from funtree.core.stats_column import Positions
from funtree.data.columns import Categories, Column, Numbers, as_categories, from_codes
from funtree.data.rows import columns_for
from funtree.routing.descend import Cells, descend, new_lanes
from funtree.routing.layout import Floats, Layout, layout_of
from funtree.support.jit import is_loaded, runner
from funtree.support.threads import started, stop_if_abandoned, thread_count

BLOCK = 1 << 14  # the most rows; fewer would have threads queue for the interpreter between blocks
_FEW = 32  # rows, which are copied sooner than they are found in their matrix
_BLOCK_CELLS = 1 << 19
_BLOCK_STEPS = 1 << 26  # Ctrl-C is heard only between blocks
_STEPS_PER_CELL = 10  # routing steps that take about as long as growing does for one cell

Blocks = Iterator[tuple[slice, Cells]]


def reach(subject: TreeOrModel, rows: Any) -> Positions:
    """For each row, the position in the tree's table of the leaf that it reaches."""
    count, columns = complete_columns(subject, rows)  # first, since it refuses a malformed tree
    return route(layout_of(tree_table(tree_of(subject))), count, columns)


def complete_columns(subject: TreeOrModel, rows: Any) -> tuple[int, dict[str, Column]]:
    """The number of rows, and the columns that a tree asks about, after any fillers' work."""
    count, columns = columns_for(rows, needs(subject))
    return count, filled(subject, columns)


def route(layout: Layout, count: int, columns: Mapping[str, Column]) -> Positions:
    """`reach`, for a tree that is already laid out and rows that are already read."""
    work = count * layout.depth
    run = runner(descend, work=work * (100 if is_loaded() else 1))
    reached = np.zeros(count, np.uint32)

    def serve(blocks: Blocks) -> None:
        lanes = new_lanes()
        for span, cells in blocks:
            run(layout.routes, cells, lanes, reached[span])

    if work:
        share_out(serve, layout, count, columns, work=work)
    return reached.astype(np.intp)


def share_out(
    serve: Callable[[Blocks], None],
    layout: Layout,
    count: int,
    columns: Mapping[str, Column],
    *,
    work: int,
) -> None:
    """Call `serve` once per thread, with its blocks: a span of rows, and their cells."""
    readings = layout.read(columns)
    most = min(BLOCK, _BLOCK_CELLS // (len(readings) + 1) + 1)
    most = min(most, _BLOCK_STEPS * count // (work + 1) + 1)
    threads = min(thread_count(None, cells=work // _STEPS_PER_CELL), ceil(count / most) or 1)
    size = ceil(count / threads / (ceil(count / threads / most) or 1)) or 1  # an equal share each
    spans = [slice(start, start + size) for start in range(0, count, size)]
    matrix = _in_place(readings) if count > _FEW else None

    def block(span: slice) -> tuple[slice, Cells]:
        stop_if_abandoned()
        if matrix is None:
            return span, packed([reading[span] for reading in readings])
        return span, matrix._replace(starts=matrix.starts + np.uint64(span.start) * matrix.row_step)

    own, *others = (map(block, spans[i::threads]) for i in range(threads))
    with started(serve, others, threads) as finish:
        serve(own)
        for blocks in others:
            finish(blocks)


def packed(readings: Sequence[Floats]) -> Cells:
    """A copy of the slots' readings, in one array."""
    floats = np.concatenate([np.empty(0), *readings])
    return _cells(floats, np.cumsum([0, *map(len, readings)])[:-1], 1)


def surely_complete(columns: Iterable[Column]) -> bool:
    """True only if no column of numbers has a missing cell, as one pass over their matrix shows.

    A pass down each column of a matrix of rows would take as long as routing the rows does.
    """
    readings = [column.values for column in columns if isinstance(column, Numbers)]
    matrix = _in_place(readings) if readings and len(readings[0]) > _FEW else None
    if matrix is None or len(matrix.values) > 4 * sum(map(len, readings)):
        return False
    return not np.isnan(matrix.values.min())


def _in_place(readings: Sequence[Floats]) -> Cells | None:
    """The readings where they lie, if they are columns of one matrix.

    Copying the columns out of a matrix of rows would take longer than routing the rows does.
    """
    matrix = readings[0].base if readings else None
    if not isinstance(matrix, np.ndarray) or matrix.dtype != np.float64 or not matrix.flags.forc:
        return None
    (stride,) = readings[0].strides
    if stride <= 0 or any(r.base is not matrix or r.strides != (stride,) for r in readings):
        return None
    places = np.array([stride, *(r.ctypes.data - matrix.ctypes.data for r in readings)])
    if (places % matrix.itemsize).any():
        return None
    row_step, *starts = places // matrix.itemsize
    return _cells(np.asarray(matrix).ravel("K"), starts, row_step)


def _cells(floats: Floats, starts: Any, row_step: int) -> Cells:
    floats.flags.writeable = False  # or each kernel would be compiled for both kinds of array
    return Cells(floats, np.array(starts, np.uint64), np.uint64(row_step))


def filled(subject: TreeOrModel, columns: dict[str, Column]) -> dict[str, Column]:
    """The columns after filling. Every filler reads them as they were before."""
    return columns | {
        name: _filled(needs(subject)[name], filler, columns)
        for name, filler in fillers_of(subject).items()
        if columns[name].missing().any()
    }


def _filled(feature: Feature, filler: Tree, columns: Mapping[str, Column]) -> Column:
    column, table = columns[feature.name], tree_table(filler)
    rows = np.flatnonzero(column.missing())
    asked = {name: columns[name].take(rows) for name in implied_schema(filler)}
    positions = route(layout_of(table), len(rows), asked)
    predicted = [stats.prediction for stats in table.stats]
    if isinstance(column, Numbers) and all(type(value) is float for value in predicted):
        values = column.values.copy()
        values[rows] = np.array(predicted)[positions]
        return Numbers(column.name, values)
    known = as_categories(column)
    codes, cells = known.codes.copy(), [*known.levels, *predicted]
    codes[rows] = len(known.levels) + positions
    if feature.ordered and feature.kind != "text":
        return from_codes(column.name, codes, cells)
    # Levels are left unsorted, since a coded column may hold words among its numbers.
    places = {value: place for place, value in enumerate(dict.fromkeys(cells))}
    return Categories(
        column.name, np.array([places[c] for c in cells], np.int32)[codes], (*places,)
    )
