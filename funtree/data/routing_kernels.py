"""Rows through a tree laid out in arrays. `cells[slot, row]` is a float, and NaN is missing.

`links[node]` holds the node's slot, then the nodes that come next: LOW for a cell at most
`limits[node]`, HIGH for one above it, and DEFAULT. A node on categories has a NaN limit, and its
LOW and HIGH bound its stretch of `codes`, which is sorted, and of the matching `targets`.
"""

from typing import Any, TypeAlias

from numpy.typing import NDArray

from funtree.jit import kernel

Array: TypeAlias = NDArray[Any]

SLOT, LOW, HIGH, DEFAULT = range(4)
LEAF = -1  # the slot of a leaf
NOWHERE = -1


@kernel
def look_up(code: float, start: int, stop: int, codes: Array, targets: Array) -> Any:
    """The target of a code within a stretch, or NOWHERE."""
    size = stop - start
    while size > 1:
        half = size >> 1
        start += half * (codes[start + half] <= code)
        size -= half
    return targets[start] if codes[start] == code else NOWHERE


@kernel
def step(node: int, cell: float, links: Array, limits: Array, codes: Array, targets: Array) -> Any:
    """The node that a cell goes to next."""
    limit = limits[node]
    if limit == limit:
        return links[node, LOW + int(cell > limit) + 2 * int(cell != cell)]
    child = look_up(cell, int(links[node, LOW]), int(links[node, HIGH]), codes, targets)
    return links[node, DEFAULT] if child == NOWHERE else child


@kernel
def descend(
    cells: Array, links: Array, limits: Array, codes: Array, targets: Array, live: Array, at: Array
) -> None:
    """Write to `at` the leaf that each row reaches. `live` is scratch, one entry per row.

    All rows advance one level at a time. Their steps do not depend on each other, so the
    processor overlaps them, where a single row would wait on each load and each wrong guess.
    """
    for row in range(len(at)):
        live[row] = row
        at[row] = 0
    count = 0 if links[0, SLOT] == LEAF else len(at)
    while count:
        kept = 0
        for i in range(count):
            row = live[i]
            node = at[row]
            node = step(node, cells[links[node, SLOT], row], links, limits, codes, targets)
            at[row] = node
            live[kept] = row
            kept += int(links[node, SLOT] != LEAF)
        count = kept
