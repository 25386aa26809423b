"""What the caller says about a file, and the table that is then in it.

A format is known by its content. Text and workbooks become a grid of text, and Parquet a Table.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property, partial

from attrs import frozen

from funtree.data.files.delimited import delimited, separator_of
from funtree.data.files.grid import (
    Grid,
    for_growing,
    grid_of,
    has_header,
    occupied_columns,
    tabled,
    top_row,
)
from funtree.data.files.opening import File, content, decoded
from funtree.data.files.parquet import PARQUET, parquet
from funtree.data.files.titles import SAMPLE, title_rows
from funtree.data.files.workbook import WORKBOOK, worksheet
from funtree.data.needs import Need, cell_for
from funtree.data.sources import Table, unnamed
from funtree.data.text.column import Strings, Style
from funtree.data.text.dates import is_moment
from funtree.data.text.numerals import is_number
from funtree.data.text.strings import blank, selected
from funtree.errors import DataError


@frozen
class Form:
    """What the caller says about a file."""

    missing: str | float | Iterable[str | float] = ()
    encoding: str = "utf-8"
    separator: str | None = None
    header: bool | None = None
    sheet: str | int | None = None
    decimal: str | None = None
    day_first: bool | None = None

    def __attrs_post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")
        for name, value in ("day_first", self.day_first), ("header", self.header):
            if not isinstance(value, bool | None):
                raise ValueError(f"{name} must be True, False or None, not {value!r}")
        if (mark := self.separator) is not None and (
            not isinstance(mark, str) or len(mark) != 1 or mark in '"\r\n\0' or not mark.isascii()
        ):
            raise ValueError(f"separator must be one ASCII character, such as ';', not {mark!r}")

    @cached_property
    def style(self) -> Style:
        cells = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        return Style(frozenset(str(c).strip() for c in cells or ()), self.decimal, self.day_first)

    def for_growing(self, path: File, names: Collection[str]) -> Table:
        """The table to learn from. `names` are known to be among its columns'."""
        found = self._open(path, names)
        if isinstance(found, Table):
            return found
        if len(occupied_columns(found)) == 1 and self.separator is None:
            _check_unsplit(found[0])
        return for_growing(found, self.header, self.style)

    def for_tree(self, path: File, needs: Mapping[str, Need], *, empty_rows: bool) -> Table:
        """The table to give to a tree with these needs."""
        found = self._open(path, needs.keys())
        if isinstance(found, Table):
            return found
        grid = occupied_columns(found)
        header = self._has_header(grid, needs)
        return (tabled if empty_rows else for_growing)(grid, header, self.style)

    def _open(self, path: File, names: Collection[str]) -> Table | Grid:
        titles = partial(title_rows, names=names, certain=self.header is not None)
        data = content(path)
        if data.startswith(WORKBOOK):
            rows = worksheet(data, self.sheet, self.style.decimal or ".")
            return grid_of(rows[titles(rows) :])
        if self.sheet is not None:
            raise DataError("sheet= is for workbooks, and this is not one")
        if data.startswith(PARQUET) and b"\0" in data:
            return parquet(data, self.style)
        data = decoded(data, self.encoding)
        return delimited(data, self.separator or separator_of(data, names), titles)

    def _has_header(self, grid: Grid, needs: Mapping[str, Need]) -> bool:
        """Whether the first row is a header. A few rows cannot show it, but the tree can."""
        if self.header is not None:
            return self.header
        top = top_row(grid)
        cells = dict(zip(unnamed(len(top)), top, strict=True))
        if needs.keys() - cells.keys() or (needs and set(needs) <= set(top)):
            return True
        fitting = needs and all(_fits(need, cells[name]) for name, need in needs.items())
        return not fitting and has_header(grid)


def _check_unsplit(column: Strings) -> None:
    """Refuse a lone column that looks like several: one mark is in its name and its cells."""
    top, *below = selected(column, ~blank(column))[:SAMPLE].to_pylist()
    marks = [mark for mark in top if not mark.isalnum() and all(mark in cell for cell in below)]
    if marks and below and not (is_number(top) or is_moment(top)):
        raise DataError(
            f"its only column is {top[:60]!r}: if {marks[0]!r} parts its cells, give that as "
            "separator=, and otherwise give separator=','"
        )


def _fits(need: Need, word: str) -> bool:
    if need.kind in ("text", None):
        return not word or word in need.categories or is_number(word)
    try:
        cell_for(need, word)
    except DataError:
        return is_number(word) or is_moment(word)
    return True
