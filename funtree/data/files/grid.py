"""A file's cells as a Table: which row is the header, and which rows and columns are empty."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from attrs import evolve

from funtree.data.arrays import is_marker
from funtree.data.sources import Table, unnamed
from funtree.data.text.column import Strings, Style, Text
from funtree.data.text.dates import is_moment
from funtree.data.text.numerals import decimal_mark, is_number
from funtree.data.text.strings import among, blank, may_hold, selected, strings
from funtree.errors import DataError

# Columns that have no names yet, and whose first row may be a header.
Grid: TypeAlias = Sequence[Strings]

_ENOUGH = 1000  # filled cells that show what a column mostly holds


def grid_of(rows: Sequence[Sequence[str]]) -> Grid:
    """Rows of equal length as columns."""
    return list(map(strings, zip(*rows, strict=True)))


def top_row(grid: Grid) -> list[str]:
    """The first row's cells, stripped."""
    return [column[0].as_py().strip() for column in grid]


def has_header(grid: Grid) -> bool:
    """Whether the first row is a header: it is, unless every cell is like those below it."""
    return not all(_starts_with_data(column, leading=i == 0) for i, column in enumerate(grid))


def for_growing(grid: Grid, header: bool | None, style: Style) -> Table:
    """The table in a grid, without empty rows, and without a column that only numbers the rows."""
    grid = _occupied_rows(occupied_columns(grid))
    notes = []
    headed = has_header(grid) if header is None else header
    if headed and header is None and 2 * sum(map(is_number, top_row(grid))) >= len(grid):
        notes.append("the first row is read as the header: if it is data, give header=False")
    if headed and len(grid) > 2 and _is_index(grid[0]):
        notes.append("the first column has no name and labels the rows, so it is left out")
        grid = grid[1:]
    return evolve(tabled(grid, headed, style), notes=tuple(notes))


def occupied_columns(grid: Grid) -> Grid:
    """The grid without its trailing empty columns."""
    width = next((n for n in range(len(grid), 0, -1) if not _is_empty(grid[n - 1])), 0)
    if not width:
        raise DataError("it has no rows")
    return grid[:width]


def tabled(grid: Grid, header: bool, style: Style) -> Table:
    """The grid with its columns named. Below a header, a wholly empty column is only a gap."""
    names = unnamed(len(grid))
    if header:
        grid = [column for column in grid if not _is_empty(column)]
        top = top_row(grid)
        spare = (f"({name})" if name in top else name for name in names)
        names = tuple(name or other for name, other in zip(top, spare, strict=False))
        grid = [column[1:] for column in grid]
    commas = style.decimal is None and any(_has_decimal_commas(column, style) for column in grid)
    style = evolve(style, commas_elsewhere=commas)
    columns = [Text(name, column, style) for name, column in zip(names, grid, strict=True)]
    return Table(len(grid[0]), names, columns.__getitem__)


def _is_empty(column: Strings) -> bool:
    return top_row([column]) == [""] and bool(blank(column).all())


def _occupied_rows(grid: Grid) -> Grid:
    empty = np.ones(len(grid[0]), dtype=bool)
    for column in reversed(grid):  # the last is usually the target, and full
        empty &= blank(column)
        if not empty.any():
            return grid
    return [selected(column, ~empty) for column in grid]


def _starts_with_data(column: Strings, *, leading: bool) -> bool:
    (top,), below = top_row([column]), column[1:]
    gap = is_marker(top) and bool(top or not leading)  # a header leaves its corner empty
    if any((gap or fits(top)) and _mostly(fits, below) for fits in (is_number, is_moment)):
        return True
    return may_hold(below, top) and bool(among(below, [top]).any())


def _mostly(fits: Callable[[str], bool], column: Strings) -> bool:
    """Whether a column is of one kind, perhaps with strays, which are reported later."""
    words = Text("", selected(column, ~blank(column))[:_ENOUGH]).unmarked.values()
    return 2 * sum(map(fits, words)) >= len(words)


def _is_index(column: Strings) -> bool:
    """Whether a column is the unnamed index that pandas and R write."""
    if top_row([column]) != [""]:
        return False
    labels = Text("", column).known.values()
    whole = all(label.isdigit() or not (is_number(label) or is_moment(label)) for label in labels)
    return whole and len(labels) == len(column) - 1


def _has_decimal_commas(column: Strings, style: Style) -> bool:
    if not may_hold(column, ","):
        return False
    words = Text("", column, style).unmarked.values()
    return all(map(is_number, words)) and "," in map(decimal_mark, words)
