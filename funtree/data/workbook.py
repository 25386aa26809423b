"""A workbook's sheet as text, so that its columns are understood as a CSV file's are.

calamine reads the cells. What it does not tell or do for an xlsx sheet is taken from its XML. What
the cells' own types tell is kept in the style of each column.
"""

import re
from collections.abc import Collection, Sequence
from io import BytesIO
from itertools import accumulate, pairwise
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError, fromstring
from zipfile import BadZipFile, ZipFile

from attrs import evolve

from funtree.data.layout import extent, has_names, title_rows
from funtree.data.opening import ZIP, FileOptions
from funtree.data.sources import RawTable, listed, unnamed
from funtree.data.text import Text, cell_text
from funtree.errors import DataError, at_row, missing_extra, option
from funtree.support.figures import figure

WORKBOOK = (ZIP, b"\xd0\xcf\x11\xe0")
_CLOCK = re.compile(r"\d\d:\d\d:\d\d(\.\d+)?")

_EMPTY_RUN = 1000  # empty rows that are kept of a longer run
_AREA = 50_000_000  # cells in the rectangle around a sheet's values, all of which calamine holds
_VALUELESS = {
    "errors such as #DIV/0!": rb'<c r="(\w+)"[^>]* t="e"',
    "formulas that were saved without their values": (
        rb'<c r="(\w+)"(?![^>]*"str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
    ),
}


class Sheet(NamedTuple):
    """A sheet, with its `cells` as it stores them and its `rows` as text."""

    name: str
    source: Any  # calamine's sheet
    merged: list[Any]
    xml: bytes
    cells: list[list[Any]]
    rows: list[list[str]]
    notes: list[str]


def chosen_sheet(data: bytes, options: FileOptions, names: Collection[str]) -> Sheet:
    """One sheet, from its header down.

    By default it is the first visible sheet whose header has the `names`. Failing that, covers and
    summaries are passed over: it is the first that has at least half as many rows as any other.
    """
    try:
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
    except ImportError:
        raise missing_extra("reading a workbook", "xlsx") from None
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        wanted = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if options.sheet is not None:
            wanted = [_sheet_name(options.sheet, book.sheet_names)]
        sheets = [_sheet(book, data, name, options.decimal or ".") for name in wanted]
    except CalamineError as error:
        raise DataError(
            f"it is a damaged workbook, or an archive of several files ({error})"
        ) from None
    if not (sheets := [sheet for sheet in sheets if sheet.rows]):
        every = listed(book.sheet_names)
        raise DataError(
            f"no rows in {listed(wanted)}: choose one of {every} with " + option("sheet")
        )
    named = [s for s in sheets if has_names(s.rows[title_rows(s.rows, names, True)], names)]
    most = max(len(sheet.rows) for sheet in sheets)
    chosen = (named or [s for s in sheets if 2 * len(s.rows) >= most])[0]
    name, rows, notes = chosen.name, chosen.rows, chosen.notes
    if others := [sheet.name for sheet in sheets if sheet.name != name]:
        notes = [f"sheet {name!r} is read: for {listed(others)}, give " + option("sheet"), *notes]
    top = title_rows(rows, names, options.header is not None)
    _fill_merged(chosen, top)
    _check_dates(chosen, top)
    return chosen._replace(cells=chosen.cells[top:], rows=rows[top:], notes=notes)


def as_stored(table: RawTable, sheet: Sheet, header: bool) -> RawTable:
    """A sheet's table, in which each column's style says what types its cells have."""
    top = [name.strip() for name in sheet.rows[0]] if header else unnamed(len(sheet.rows[0]))
    stored = dict(zip(top, zip(*sheet.cells[header:], strict=True), strict=False))
    columns = [_styled(table.at(i), stored.get(name, ())) for i, name in enumerate(table.names)]
    return evolve(table, at=columns.__getitem__)


def _styled(text: Text, cells: Sequence[Any]) -> Text:
    """A fraction was printed with a known decimal mark, which no text cell may outvote."""
    numbers, style = [cell for cell in cells if type(cell) in (int, float)], text.style
    if any(number % 1 for number in numbers):
        style = evolve(style, decimal=style.decimal or ".")
    return evolve(text, style=evolve(style, stored_as_text=bool(cells) and not numbers))


def _sheet_name(sheet: str | int, names: list[str]) -> str:
    if isinstance(sheet, int):
        found = names[sheet : sheet + 1]
    else:
        found = (
            [sheet] if sheet in names else [n for n in names if n.casefold() == sheet.casefold()]
        )
    if not found:
        raise DataError(f"it has no sheet {sheet!r}; its sheets are {listed(names)}")
    return found[0]


def _sheet(book: Any, data: bytes, name: str, decimal: str) -> Sheet:
    xml = _sheet_xml(data, name)
    if (smaller := _without_empty_runs(data, name, xml)) is not None:
        book = type(book).from_filelike(BytesIO(smaller))
    source, merged = _with_merged(book, name)
    cells = source.to_python()
    rows = [[c if type(c) is str else cell_text(c, decimal) for c in row] for row in cells]
    while rows and not extent(rows[-1]):
        rows.pop()
    return Sheet(name, source, merged, xml, cells, rows, _valueless_cells(xml))


def _with_merged(book: Any, name: str) -> tuple[Any, list[Any]]:
    """A sheet, and the corners of its merged cells."""
    from python_calamine import CalamineError

    try:
        source = book.get_sheet_by_name(name, load_merged_cells=True)
    except TypeError:  # an older calamine, which loads them unasked
        source = book.get_sheet_by_name(name)
    except CalamineError:  # it knows of none in an OpenDocument file
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return source, source.merged_cell_ranges or []


def _fill_merged(sheet: Sheet, header: int) -> None:
    """Give merged cells their value, unless they are a title or note across the whole table."""
    rows, (down, across) = sheet.rows, sheet.source.start
    for (top, left), (bottom, right) in sheet.merged:
        top, left, bottom, right = top - down, left - across, bottom - down + 1, right - across + 1
        right = min(right, len(rows[0]))
        if header < top < len(rows) and 0 <= left < right < left + max(2, extent(rows[header])):
            for row in rows[top:bottom]:
                row[left:right] = [rows[top][left]] * (right - left)


def _check_dates(sheet: Sheet, header: int) -> None:
    """Refuse dates from before Excel's calendar begins, of which calamine keeps only the time."""
    columns = zip(*sheet.rows[header:], strict=True)
    for place, (name, *cells) in enumerate(columns, sheet.source.start[1]):
        times = [cell for cell in cells if cell[2:3] == ":" and _CLOCK.fullmatch(cell)]
        if times and (set(times) == {"00:00:00"} or _has_negatives(sheet.xml, place)):
            raise DataError(
                at_row(cells.index(times[0]) + 1)
                + f" of column {name!r} holds a date before 1900, "
                "or a time of 00:00 among no other times: store the column as text",
                column=name,
            )


def _sheet_xml(data: bytes, sheet: str) -> bytes:
    """A sheet's XML. It is empty for a workbook of another format."""
    try:
        archive = ZipFile(BytesIO(data))
        return archive.read(_member(archive, sheet))
    except (BadZipFile, KeyError, ParseError):
        return b""


def _valueless_cells(xml: bytes) -> list[str]:
    """Notes on the cells that are read as missing, though they are not empty."""
    return [
        f"cells that hold {what} are read as missing: {figure(len(found))}, "
        f"from {found[0].decode()} on"
        for what, pattern in _VALUELESS.items()
        if (found := re.findall(pattern, xml))
    ]


def _has_negatives(xml: bytes, column: int) -> bool:
    """Whether a column, counted from 0, stores a number below zero, as a date before 1900 is."""
    found = set(re.findall(rb'<c r="([A-Z]+)[^>]*+><v>-', xml))
    return column + 1 in map(_column_number, found)


def _without_empty_runs(data: bytes, sheet: str, xml: bytes) -> bytes | None:
    """The workbook with a sheet's long runs of empty rows shortened, if it has any.

    One stray space in the last row would otherwise cost a million rows of memory.
    """
    rows = sorted(set(map(int, re.findall(rb'<row r="(\d+)"[^>]*(?<!/)>', xml))))
    steps = [min(below - above, _EMPTY_RUN) for above, below in pairwise([0, *rows])]
    columns = set(re.findall(rb'<c r="([A-Z]+)[^>]*+(?<!/)>', xml))
    if sum(steps) * max(map(_column_number, columns), default=0) > _AREA:
        last = max(columns, key=_column_number).decode()
        raise DataError(
            f"sheet {sheet!r} reaches column {last} and spans over {figure(_AREA)} cells: "
            "clear any stray cells, or save the table as CSV"
        )
    if not rows or sum(steps) == rows[-1]:
        return None
    moved = dict(zip(rows, accumulate(steps), strict=True))
    xml = re.sub(rb'( r="[A-Z]*)(\d+)', lambda m: b"%s%d" % (m[1], moved.get(int(m[2]), 1)), xml)
    source, copy = ZipFile(BytesIO(data)), BytesIO()
    with ZipFile(copy, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, xml if name == _member(source, sheet) else source.read(name))
    return copy.getvalue()


def _member(archive: ZipFile, sheet: str) -> str:
    """The name of the archive's file that holds a sheet."""
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    ids = {s.get("name"): value for s in sheets for key, value in s.items() if key.endswith("}id")}
    return "xl/" + targets[ids[sheet]].removeprefix("/xl/")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))
