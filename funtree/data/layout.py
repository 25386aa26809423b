"""Where the table lies in a grid of text, and what its columns are called.

Titles and notes may lie above it, its first row may or may not be a header, and a column of row
names is no data. Nor are the rows that `asides` finds.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from copy import copy
from itertools import chain, pairwise
from math import prod
from operator import countOf
from typing import TypeAlias

import numpy as np
from attrs import evolve

from funtree.core.schema import Schema
from funtree.data.asides import without_asides
from funtree.data.columns import Mask, is_marker
from funtree.data.dates import is_moment
from funtree.data.notation import ProvenWays, has_decimal_commas
from funtree.data.sources import RawTable, listed, unnamed
from funtree.data.strings import blank, holds, may_contain, row_of, sample_of, selected
from funtree.data.text import Strings, Style, Text, is_code, is_number, is_quantity, parse_number
from funtree.errors import DataError, option
from funtree.support.figures import counted

Row: TypeAlias = Sequence[str]
# Columns that have no names yet, and whose first row may be a header.
Grid: TypeAlias = Sequence[Strings]
# Each call is a pass over the rest of a file that is read in batches. A whole grid has none.
Later: TypeAlias = Callable[[], Iterable[Grid]]

OPENING_ROWS = 200  # that show how a file is laid out

_TITLES = 30  # the most rows above a header
_INDEX_NAMES = ("", "Unnamed: 0", "rownames")
_SELDOM = 0.005


def title_rows(written: Sequence[Row], names: Collection[str] = (), certain: bool = False) -> int:
    """How many of the first rows lie above the table.

    General sniffers skip whatever precedes the commonest width, and so take the header of a ragged
    file for a title. Here a row of several cells is skipped only above a row that is plainly names.
    `names` are known to be in the header. With `certain`, a full first row is never questioned.

    >>> title_rows([["Sales"], [], ["a", "b"], ["1", "2"]])
    2
    """
    rows = [list(map(str.strip, row)) for row in written[:OPENING_ROWS]]
    widths = Counter(width for width in map(extent, rows) if width > 1)
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    filled = [i for i, row in enumerate(rows) if any(row)][:_TITLES]
    start = next((i for i in filled if not _is_caption(rows, i, width)), min(filled, default=0))
    if not filled:
        return start
    if has_names(rows[start], names):
        if not certain and _is_second_header(rows, start + 1, width, names):
            raise _two_headers(rows[start], rows[start + 1])
        return start
    for i in (i for i in filled if i > start and extent(rows[i]) >= width):
        if _is_names(rows, i, width):
            prose = _is_prose(written[start]) and not _is_prose(written[i])
            if has_names(rows[i], names) or _are_notes(rows, start, i, width, prose):
                return i
            second = width > 1 and not any(map(any, rows[start + 1 : i]))
            if second and not certain and (prose or _stands_out(rows, start, i)):
                raise _two_headers(rows[start], rows[i])
        if extent(rows[i - 1]) == width:
            break
    return start


def occupied_columns(grid: Grid, later: Later = tuple) -> Grid:
    """The grid without its empty columns on the right."""
    named = extent(top_row(grid))
    empty = _empty_columns(grid, range(named, len(grid)), later)
    width = next((n for n in range(len(grid), 0, -1) if n - 1 not in empty), 0)
    if not width:
        raise DataError("it has no rows")
    return grid[:width]


def has_header(grid: Grid, names: Collection[str], later: Later = tuple) -> tuple[bool, list[str]]:
    """Whether the first row names the columns, and a note if that is uncertain.

    `names` are known to be among the columns'. A word over numbers or dates is a name. Failing one,
    each cell votes: it is like data if it recurs below, or is a number over numbers. An id or a
    rare category is outvoted in that way.
    """
    top, below = top_row(grid), [column[1:] for column in grid]
    recurs = [holds(column, cell) for cell, column in zip(top, below, strict=True)]
    for more in later():
        recurs = [recurs[i] or holds(more[i], cell) for i, cell in enumerate(top)]
    odd = [i for i, cell in enumerate(top) if not (recurs[i] or _is_alike(cell, below[i]))]
    if not top[0] and 0 not in odd and not recurs[0]:  # a header leaves its corner empty
        return True, []
    if not odd:
        return False, []
    if 2 * len(odd) > len(top) or (names and set(names) <= set(top)):
        return True, []
    if any(_mostly(fits, below[i]) for i in odd for fits in (is_number, is_moment)):
        return True, []
    numbers = [found for found in map(parse_number, top) if found is not None]
    is_series = len(numbers) > 1 and _is_monotone(numbers)  # such as years or wavelengths
    worded = any(found and not is_number(cell) for cell, found in zip(top, recurs, strict=True))
    if names and set(names) <= set(unnamed(len(top))):
        return False, []
    if 2 * len(odd) < len(top) and (worded or not is_series):
        advice = option("header", True)
        return False, ["the first row is read as data: if it names the columns, give " + advice]
    note = "the first row is read as the header: if it is data, give " + option("header", False)
    return True, [note]


class NamedColumns:
    """A file's columns under their names, in the style that all their cells show.

    Iterating gives a table for the first grid, and one for each of the `later` ones. Below a
    header, a wholly empty column is only a space between others, and is left out.
    """

    def __init__(self, grid: Grid, header: bool, style: Style, later: Later = tuple) -> None:
        self._places, self.names = list(range(len(grid))), unnamed(len(grid))
        if header:
            empty = _empty_columns(grid, self._places, later)
            self._places = [i for i in self._places if i not in empty]
            top = top_row([grid[i] for i in self._places])
            spare = (f"({name})" if name in top else name for name in self.names)
            self.names = tuple(name or other for name, other in zip(top, spare, strict=False))
            grid = [column[1:] for column in grid]
        self._first, self._later, self.style = grid, later, style
        # For a point and a comma, the places of the columns in which a cell may hold one.
        self.marked: dict[str, set[int]] = {".": set(), ",": set()}
        self._empty_rows = 0
        for table in self:
            columns = [table.at(i).cells for i in range(len(self.names))]
            for mark, places in self.marked.items():
                places.update(i for i, cells in enumerate(columns) if may_contain(cells, mark))
            self._empty_rows += int(_empty_rows(columns).sum()) if len(columns) > 1 else 0
        if style.decimal is None:
            self.style = evolve(style, commas_elsewhere=has_decimal_commas(self, self.marked[","]))
        # With a copy there is no cycle, which would keep the file's text in memory.
        self.style = evolve(self.style, elsewhere=ProvenWays(copy(self)))

    @property
    def notes(self) -> list[str]:
        """A note on rows that are only separators, as a spreadsheet leaves below its table."""
        rows = counted(self._empty_rows, "row")
        note = f"every cell is empty in {rows}, but each row gets a prediction"
        return [note] * bool(self._empty_rows)

    def __iter__(self) -> Iterator[RawTable]:
        for grid in chain([self._first], self._later()):
            pairs = zip(self.names, self._places, strict=True)
            columns = [Text(name, grid[i], self.style) for name, i in pairs]
            yield RawTable(len(grid[0]), self.names, columns.__getitem__)


def training_table(grid: Grid, header: bool, style: Style) -> RawTable:
    """A whole grid as a table, without empty rows, rows of units or totals, or row names."""
    occupied = ~_empty_rows(grid)
    grid = [selected(column, occupied) for column in grid]
    grid, notes = without_asides(grid, style) if header else (grid, [])
    if header and len(grid) > 2 and _is_index(grid[0]):
        notes.append("the first column has no name and labels the rows, so it is left out")
        grid = grid[1:]
    (table,) = NamedColumns(grid, header, style)
    return evolve(table, notes=tuple(notes))


def top_row(grid: Grid) -> list[str]:
    """The first row's cells, stripped."""
    return row_of(grid, 0)


def extent(row: Row) -> int:
    """The length of a row without its trailing empty cells."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return length


def has_names(row: Row, names: Collection[str]) -> bool:
    """Whether there are names, and the row holds them all, in any letter case."""
    cells = {cell.strip().casefold() for cell in row}
    return bool(names) and all(name.strip().casefold() in cells for name in names)


def _cells_below(rows: Sequence[Row], i: int, column: int) -> list[str]:
    return [row[column] for row in rows[i + 1 :] if column < len(row) and row[column]]


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_moment(cell)


def _is_caption(rows: Sequence[Row], i: int, width: int) -> bool:
    """Whether a row is one cell above a wider table, and no row of it."""
    if width == 1 or extent(rows[i]) != 1:
        return False
    first, *padding = rows[i]
    return not padding or not (_is_value(first) or first in _cells_below(rows, i, 0))


def _is_prose(row: Row) -> bool:
    """Whether a space follows each separator, as one follows a comma in a sentence."""
    return len(row) > 1 and all(cell.startswith(" ") for cell in row[1:])


def _is_names(rows: Sequence[Row], i: int, width: int) -> bool:
    """Whether a row is full, but for its corner, and nothing in it is like data."""
    return all(rows[i][1:width]) and not any(
        _is_value(name) or is_quantity(name) or is_marker(name) or name in _cells_below(rows, i, at)
        for at, name in enumerate(rows[i])
        if name
    )


def _columns(rows: Sequence[Row], i: int) -> list[list[str]]:
    return [_cells_below(rows, i, at) for at, name in enumerate(rows[i]) if name]


def _over_values(rows: Sequence[Row], i: int) -> bool:
    """Whether a row lies over a column of numbers or dates."""
    cells = ([cell for cell in column if not is_marker(cell)] for column in _columns(rows, i))
    return any(c and all(map(_is_value, c)) and not any(map(is_code, c)) for c in cells)


def _stands_out(rows: Sequence[Row], start: int, i: int) -> bool:
    """Whether the names in row `i` make a likelier header than the row `start` above them."""
    tallies = [Counter(column).values() for column in _columns(rows, i)]
    recurring = sum(len(tally) > 1 and min(tally) > 1 for tally in tallies)
    if _over_values(rows, i) or any(map(_is_value, rows[start])):
        return True
    return 2 * recurring >= len(tallies) or _is_unlike_the_rest(rows, i)


def _is_unlike_the_rest(rows: Sequence[Row], i: int) -> bool:
    """Whether a row of data would seldom have a word of its own in every column, as this one has.

    By Good and Turing's estimate, a cell is new as often as the others occur only once.
    """
    tallies = (Counter(column) for column in _columns(rows, i))
    return prod((countOf(t.values(), 1) + 1) / (t.total() + 1) for t in tallies) < _SELDOM


def _is_second_header(rows: Sequence[Row], i: int, width: int, names: Collection[str]) -> bool:
    """Whether the row below a known header is more names, such as a survey's questions.

    Over numbers or dates it is left out later, as units are. A tree's own categories are data.
    """
    if width == 1 or i == len(rows) or extent(rows[i]) < width or not _is_names(rows, i, width):
        return False
    features = names.features if isinstance(names, Schema) else ()
    known = any(each.level_meant(c) in each.categories for each in features for c in rows[i])
    return not known and not _over_values(rows, i) and _is_unlike_the_rest(rows, i)


def _two_headers(first: Row, second: Row) -> DataError:
    return DataError(
        f"the header may be {listed(first, 3)} or the next row, {listed(second, 3)}: remove the "
        "one that is a title or note, or give " + option("header", True) + " if the second is data"
    )


def _are_notes(rows: Sequence[Row], start: int, i: int, width: int, prose: bool) -> bool:
    """Whether the rows from `start` to the names in row `i` are no part of the table."""
    notes = [row for row in rows[start:i] if any(row)]
    set_apart = not any(rows[i - 1]) or all(row[0].startswith("#") for row in notes)
    widest = max(map(extent, notes))
    if _over_values(rows, i):
        misfit = all(extent(row) < width or len(row) > len(rows[i]) for row in notes)
        return set_apart or misfit or (prose and len(notes) == 1)
    over_repeats = all(len(set(column)) < len(column) for column in _columns(rows, i))
    if widest >= width:
        return set_apart and prose
    return set_apart or over_repeats or 2 * widest <= width


def _is_alike(cell: str, below: Strings) -> bool:
    """Whether a cell is a number over numbers, a date over dates, or NA over either."""
    return any((is_marker(cell) or f(cell)) and _mostly(f, below) for f in (is_number, is_moment))


def _is_monotone(numbers: list[float]) -> bool:
    return all(a < b for a, b in pairwise(numbers)) or all(a > b for a, b in pairwise(numbers))


def _mostly(fits: Callable[[str], bool], column: Strings) -> bool:
    """Whether a column is of one kind, perhaps with strays, which are reported later."""
    words = sample_of(column)
    return bool(words) and 2 * sum(map(fits, words)) >= len(words)


def _empty_columns(grid: Grid, among: Iterable[int], later: Later) -> set[int]:
    top = top_row(grid)
    empty = {i for i in among if not top[i] and blank(grid[i]).all()}
    for more in later() if empty else ():
        if not (empty := {i for i in empty if blank(more[i]).all()}):
            break
    return empty


def _empty_rows(grid: Grid) -> Mask:
    empty = np.ones(len(grid[0]), dtype=bool)
    for column in reversed(grid):  # the last is usually the target, and full
        empty &= blank(column)
        if not empty.any():
            break
    return empty


def _is_index(column: Strings) -> bool:
    """Whether a column is the index that pandas and R write."""
    if top_row([column])[0] not in _INDEX_NAMES:
        return False
    labels = Text("", column[1:]).known.values()
    whole = all(label.isdigit() or not (is_number(label) or is_moment(label)) for label in labels)
    return whole and len(labels) == len(column) - 1
