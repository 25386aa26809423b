"""A file's cells as a Table: which row is the header, and which rows and columns are empty."""

from collections.abc import Callable, Sequence

import numpy as np
from attrs import evolve

from funtree.data.arrays import factorised, is_marker
from funtree.data.columns import Rows
from funtree.data.dates import is_moment
from funtree.data.numerals import decimal_mark, is_number
from funtree.data.sources import Table
from funtree.data.text import Style, Text
from funtree.errors import DataError


def grid_of(rows: Sequence[Sequence[str]]) -> list[Text]:
    """Rows of equal length as columns."""
    return [Text("", *factorised(cells)) for cells in zip(*rows, strict=True)]


def has_header(grid: Sequence[Text]) -> bool:
    """Whether the first row is a header: it is, unless every cell is like those below it."""
    return not all(_first_is_data(column, leading=i == 0) for i, column in enumerate(grid))


def first_row(grid: Sequence[Text]) -> list[str]:
    """The first row's cells, stripped."""
    return [column.words[column.codes[0]].strip() for column in grid]


def tabled(
    grid: Sequence[Text],
    *,
    header: bool | Callable[[Sequence[Text]], bool],
    style: Style,
    keep_empty_rows: bool = False,
) -> Table:
    """The grid with its columns named, and without those that have neither a name nor a cell."""
    filled = [_filled(column) for column in grid]
    occupied = np.logical_or.reduce(filled)
    if not occupied.any():
        raise DataError("the file has no rows")
    used = np.flatnonzero([cells.any() for cells in filled])
    rows = np.arange(occupied.argmax(), len(occupied)) if keep_empty_rows else occupied
    grid = grid[: len(grid) if keep_empty_rows else used[-1] + 1]
    if not occupied.all():
        grid = [_take(column, rows) for column in grid]
    if header if isinstance(header, bool) else header(grid):
        names = [name or f"x{i}" for i, name in enumerate(first_row(grid))]
        kept = used.tolist()
        grid = [_take(column, slice(1, None)) for column in grid]
    else:
        names, kept = [f"x{i}" for i in range(len(grid))], list(range(len(grid)))
    style = evolve(style, commas_elsewhere=any(map(_has_decimal_commas, grid)))
    columns = [evolve(grid[i], name=names[i], style=style) for i in kept]
    return Table(len(columns[0]), tuple(column.name for column in columns), columns.__getitem__)


def _filled(column: Text) -> np.ndarray:
    return np.array([bool(word.strip()) for word in column.words], dtype=bool).take(column.codes)


def _take(column: Text, rows: Rows | slice) -> Text:
    """Some rows, without the words that only the others held."""
    codes = column.codes[rows]
    used = np.zeros(len(column.words), dtype=bool)
    used[codes] = True
    words = [word for word, keep in zip(column.words, used.tolist(), strict=True) if keep]
    return evolve(column, codes=(np.cumsum(used, dtype=np.int32) - 1).take(codes), words=words)


def _first_is_data(column: Text, *, leading: bool) -> bool:
    (first,) = first_row([column])
    below = _take(column, slice(1, None))
    if first in map(str.strip, below.words):
        return True
    # An empty corner is how a header leaves its index unnamed.
    gap = is_marker(first) and bool(first or not leading)
    return any((gap or fits(first)) and _mostly(fits, below) for fits in (is_number, is_moment))


def _mostly(fits: Callable[[str], bool], column: Text) -> bool:
    """Whether a column is of one kind, perhaps with strays, which are reported later."""
    words = column.unmarked().values()
    return 2 * sum(map(fits, words)) >= len(words)


def _has_decimal_commas(column: Text) -> bool:
    proven = any("," in word and decimal_mark(word.strip()) == "," for word in column.words)
    return proven and all(map(is_number, column.unmarked().values()))
