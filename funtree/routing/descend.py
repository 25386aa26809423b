"""The compiled twin of `core.route`: rows through a tree, with both laid out in arrays.

Cells and limits are floats. Those of a Scan are 64-bit integers, which floats would round.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from funtree.support.jit import kernel

Array: TypeAlias = NDArray[Any]

SLOT, LOW, HIGH, DEFAULT = range(4)  # the columns of `Routes.links`
NOWHERE = -1
INTEGER_NAN = -(2**63)  # what stands for NaN where cells and limits are integers
LANES = 32  # rows that travel together
STRIDE = 4  # levels between one replacing of arrived rows and the next


class Routes(NamedTuple):
    """Where each node sends a cell.

    `links[node]` holds the node's slot, then the nodes that come next: LOW for a cell at most
    `limits[node]`, HIGH for one above it, and DEFAULT. A node on categories has a NaN limit, and
    its LOW and HIGH bound its stretch of `codes`, which is sorted, and of the matching `targets`.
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


@kernel
def look_up(node: int, code: float, routes: Routes) -> Any:
    """The place of a code within a node's stretch, or NOWHERE."""
    start = np.int64(routes.links[node, LOW])
    size = np.int64(routes.links[node, HIGH]) - start
    while size > 1:
        half = size >> 1
        start += half * (routes.codes[start + half] <= code)
        size -= half
    return start if routes.codes[start] == code else NOWHERE


@kernel
def step(node: int, cell: float, routes: Routes) -> Any:
    """The node that a cell goes to next."""
    limit = routes.limits[node]
    if not is_nan(limit):
        return routes.links[node, np.uint32(LOW + int(cell > limit) + 2 * int(is_nan(cell)))]
    place = look_up(node, cell, routes)
    return routes.links[node, DEFAULT] if place == NOWHERE else routes.targets[place]


@kernel
def descend(routes: Routes, cells: Cells, lanes: Array, at: Array) -> None:
    """Write to `at`, which starts at the root, the leaf that each row reaches. `lanes` is scratch.

    Several rows advance one level at a time. Their steps do not depend on each other, so the
    processor overlaps them, where a single row would wait on each load and each wrong guess.
    Replacing the rows that have arrived does depend on them, so it is done apart, and seldom.
    """
    busy = started = 0
    while busy or started < len(at):
        while busy < len(lanes) and started < len(at):
            lanes[busy] = started
            busy, started = busy + 1, started + 1
        for _ in range(STRIDE):
            for lane in range(busy):
                row = lanes[lane]
                at[row] = step(at[row], cell_at(at[row], row, routes, cells), routes)
        kept = 0
        for lane in range(busy):
            row = lanes[kept] = lanes[lane]
            kept += int(routes.links[at[row], DEFAULT] != at[row])
        busy = kept
