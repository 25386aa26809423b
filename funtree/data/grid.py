"""A file's cells as a Table: which row is the header, and which rows and columns are empty."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from attrs import evolve

from funtree.data.arrays import factorised, is_marker
from funtree.data.dates import is_moment
from funtree.data.numerals import decimal_mark, is_number
from funtree.data.sources import Table, unnamed
from funtree.data.text import Style, Text
from funtree.errors import DataError

# Columns that have no names yet, and whose first row may be a header.
Grid: TypeAlias = Sequence[Text]


def grid_of(rows: Sequence[Sequence[str]]) -> list[Text]:
    """Rows of equal length as columns."""
    return [Text("", *factorised(cells)) for cells in zip(*rows, strict=True)]


def top_row(grid: Grid) -> list[str]:
    """The first row's cells, stripped."""
    return [column.words[column.codes[0]].strip() for column in grid]


def has_header(grid: Grid) -> bool:
    """Whether the first row is a header: it is, unless every cell is like those below it."""
    return not all(_starts_with_data(column, leading=i == 0) for i, column in enumerate(grid))


def for_growing(grid: Grid, header: bool | None, style: Style) -> Table:
    """The table in a grid, without empty rows, and without a column that only numbers the rows."""
    if all(any(not word.strip() for word in column.words) for column in grid):
        blank = [np.array([not word.strip() for word in c.words]).take(c.codes) for c in grid]
        occupied = ~np.logical_and.reduce(blank)
        grid = [evolve(column, codes=column.codes[occupied]) for column in grid]
    grid = occupied_columns(grid)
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
    used = [i for i, column in enumerate(grid) if any(map(str.strip, column.words))]
    if not used:
        raise DataError("it has no rows")
    return grid[: used[-1] + 1]


def tabled(grid: Grid, header: bool, style: Style) -> Table:
    """The grid with its columns named. Below a header, a wholly empty column is only a gap."""
    names = unnamed(len(grid))
    if header:
        grid = [column for column in grid if any(map(str.strip, column.words))]
        top = top_row(grid)
        spare = (f"({name})" if name in top else name for name in names)
        names = tuple(name or other for name, other in zip(top, spare, strict=False))
        grid = list(map(_below_top, grid))
    style = evolve(style, commas_elsewhere=any(map(_has_decimal_commas, grid)))
    columns = [evolve(c, name=name, style=style) for name, c in zip(names, grid, strict=True)]
    return Table(len(grid[0]), names, columns.__getitem__)


def _below_top(column: Text) -> Text:
    """The column without its first row. A word that only that row held becomes empty."""
    top, codes = column.codes[0], column.codes[1:]
    words = list(column.words)
    if top not in codes:
        words[top] = ""
    return evolve(column, codes=codes, words=words)


def _starts_with_data(column: Text, *, leading: bool) -> bool:
    (top,) = top_row([column])
    below = _below_top(column)
    same = [code for code, word in enumerate(column.words) if word.strip() == top]
    if np.isin(below.codes, same).any():
        return True
    gap = is_marker(top) and bool(top or not leading)  # a header leaves its corner empty
    return any((gap or fits(top)) and _mostly(fits, below) for fits in (is_number, is_moment))


def _mostly(fits: Callable[[str], bool], column: Text) -> bool:
    """Whether a column is of one kind, perhaps with strays, which are reported later."""
    words = column.unmarked.values()
    return 2 * sum(map(fits, words)) >= len(words)


def _is_index(column: Text) -> bool:
    """Whether a column is the unnamed index that pandas and R write."""
    if top_row([column]) != [""]:
        return False
    labels = column.known.values()
    whole = all(label.isdigit() or not (is_number(label) or is_moment(label)) for label in labels)
    return whole and len(labels) == len(column) - 1


def _has_decimal_commas(column: Text) -> bool:
    if "," not in "".join(column.words):
        return False
    words = column.unmarked.values()
    return all(map(is_number, words)) and "," in map(decimal_mark, words)
