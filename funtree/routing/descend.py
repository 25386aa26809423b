"""The compiled twin of `core.route`: rows through a tree, with both laid out in arrays.

Cells and limits are floats. Those of a Scan are 64-bit integers, which floats would round.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from funtree.support.jit import inlined, kernel

Array: TypeAlias = NDArray[Any]

SLOT, LOW, HIGH, DEFAULT = range(4)  # the columns of `Routes.links`
NOWHERE = -1
INTEGER_NAN = -(2**63)  # what stands for NaN where cells and limits are integers
LANES = 512  # rows that travel together
STRIDE = 4  # levels between one dropping of arrived rows and the next

_LINE = 8  # cells in a line of the processor's cache
_WIDE = 128  # cells


class Routes(NamedTuple):
    """Where each node sends a cell.

    `links[node]` holds the node's slot, then the nodes that come next: LOW for a cell at most
    `limits[node]`, HIGH for one above it, and DEFAULT. A node on categories has a NaN limit, and
    its LOW and HIGH bound its stretch of `codes`, which is sorted, and of the matching `targets`.
    A stretch may be padded with halves, which no cell equals, so that code i is in its place i.
    A leaf leads to itself. Indices are unsigned, so that numba tests no index's sign.
    """

    links: NDArray[np.uint32]
    limits: Array
    codes: NDArray[np.float64]
    targets: NDArray[np.uint32]


class Cells(NamedTuple):
    """Rows, in any memory order. NaN is missing."""

    values: Array
    starts: NDArray[np.uint64]  # by slot
    row_step: np.uint64


@kernel
def is_nan(number: Any) -> Any:
    return number != number if isinstance(number, float) else number == INTEGER_NAN


@kernel
def cell_at(node: int, row: int, routes: Routes, cells: Cells) -> Any:
    """The cell of a row that a node asks about."""
    return cells.values[cells.starts[routes.links[node, SLOT]] + np.uint64(row) * cells.row_step]


@inlined
def look_up(node: int, code: float, routes: Routes) -> Any:
    """The place of a code within a node's stretch, or NOWHERE."""
    start = np.int64(routes.links[node, LOW])
    size = np.int64(routes.links[node, HIGH]) - start
    if 0 <= code < size and routes.codes[np.uint64(start + int(code))] == code:
        return start + int(code)
    while size > 1:
        half = size >> 1
        start += half * (routes.codes[start + half] <= code)
        size -= half
    return start if routes.codes[start] == code else NOWHERE


@kernel
def compared(node: int, cell: float, routes: Routes) -> Any:
    """The node that a cell goes to next from one that has a limit."""
    side = LOW + int(cell > routes.limits[node]) + 2 * int(is_nan(cell))
    return routes.links[node, np.uint32(side)]


@inlined
def step(node: int, cell: float, routes: Routes) -> Any:
    """The node that a cell goes to next."""
    if not is_nan(routes.limits[node]):
        return compared(node, cell, routes)
    place = look_up(node, cell, routes)
    return routes.links[node, DEFAULT] if place == NOWHERE else routes.targets[np.uint64(place)]


@kernel
def prefetch(cells: Cells, first: int, count: int) -> float:
    """Read some rows in memory's order, which is several times as quick as in a tree's order.

    The result is only to keep the compiler from dropping the reads. Wide rows are left alone,
    since most of their cells will never be asked about.
    """
    slots, row_step, seen = len(cells.starts), np.int64(cells.row_step), 0.0
    if slots <= _WIDE and row_step <= _WIDE and row_step <= _LINE * slots:
        for slot in range(slots if row_step == 1 else 1):
            start = np.int64(cells.starts[slot]) + first * row_step
            for place in range(start, start + (count - 1) * row_step, _LINE):
                seen += float(cells.values[np.uint64(place)])
    return seen


@kernel
def descend(routes: Routes, cells: Cells, lanes: tuple[Array, ...], at: Array) -> float:
    """Write to `at` the leaf that each row reaches. `lanes` is scratch.

    Many rows advance one level at a time. Their steps do not depend on each other, so the
    processor overlaps them, where a single row would wait on each load and each wrong guess.
    To leave it nothing to guess, every row is `compared`, and those at a node on categories are
    listed and put right afterwards. Rows that have arrived are dropped apart, and seldom.
    """
    (rows, nodes, listed, asking), seen = lanes, 0.0
    for first in range(0, len(at), LANES):
        busy: Any = LANES if first + LANES < len(at) else len(at) - first
        seen += prefetch(cells, first, busy)
        for lane in range(busy):
            rows[lane], nodes[lane] = first + lane, 0
        level = 0
        while busy:
            count, level = np.uint64(0), level + 1
            for lane in range(busy):
                node = nodes[lane]
                nodes[lane] = compared(node, cell_at(node, rows[lane], routes, cells), routes)
                if len(routes.codes):
                    listed[count], asking[count] = lane, node
                    count += np.uint64(is_nan(routes.limits[node]))
            for i in range(count):
                own, node = listed[i], asking[i]
                nodes[own] = step(node, cell_at(node, rows[own], routes, cells), routes)
            if level % STRIDE == 0:
                kept = np.uint64(0)
                for lane in range(busy):
                    row, node = rows[lane], nodes[lane]
                    rows[kept], nodes[kept], at[row] = row, node, node
                    kept += np.uint64(routes.links[node, DEFAULT] != node)
                busy = np.int64(kept)
    return seen


def new_lanes() -> tuple[Array, ...]:
    """Scratch for `descend`."""
    return tuple(np.empty((4, LANES), np.uint32))
