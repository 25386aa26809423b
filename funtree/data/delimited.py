"""Separated text as a grid of cells. `separators` finds the mark, and Arrow parses the text.

Arrow reads rows of one width. So it is first shown the opening lines, for `title_rows` to say
where the table starts, and then reads all the rest in one call.

A writer that quotes all text, as R does, leaves a missing cell bare. In such a file `NA` is read as
an empty cell, and `"NA"` is text.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, final

import pyarrow as pa
from attrs import frozen
from pyarrow import csv
from toolz import groupby

from funtree.data.layout import OPENING_ROWS, Grid, Row, extent, title_rows
from funtree.data.opening import FileOptions
from funtree.data.separators import QUOTED, after_lines, first_lines, separator_of
from funtree.data.strings import blank, has_pair, may_contain, spells, strings
from funtree.data.text import Strings
from funtree.errors import DataError, at_line, at_row, option
from funtree.support.figures import figure

_BLOCK = 1 << 21  # bytes that one thread parses at a time, and so the longest row
_WAY_OUT = "or give " + option("separator") + " if the cells were split wrongly"

# A quote after a letter or digit, as in 5" pipe, opens nothing.
_ROWS = re.compile(rb'(?:(?:[^"\n]++|(?<=\w)"++|(?:"[^"]*+")++)*+\n)*+')
_NULLS = ("NA", "N/A", "NULL", "null", "NaN", "nan", "NaT", "<NA>", "#N/A", "?", "\\N")


@final
@frozen
class Dialect:
    """How a file's rows are written, as its opening lines show."""

    separator: str
    commented: bool  # whether rows end as C4.5's cases do, as in `ill.|3733`
    titles: int  # the lines above the table
    top: Row  # its first row, which may be a header
    width: int  # the cells in each of the others
    nulls: Sequence[str]  # the words that are missing cells where they have no quotes

    def rows(self, data: bytes) -> Grid:
        """The columns of some later lines of the file."""
        data = _unpadded(_uncommented(data) if self.commented else data, self.separator)
        return _columns(data, self, start=0, table_start=0)


def delimited(
    data: bytes,
    options: FileOptions,
    names: Collection[str],
    later: Callable[[], Iterable[bytes]] = tuple,
) -> tuple[Grid, Dialect]:
    """The table's cells, header included, in UTF-8 text whose lines end in a line feed.

    `names` are known to be in its header. Each call of `later` is a pass over the rest of the file.
    """
    commented = _has_comments(data)
    data = _uncommented(data) if commented else data
    separator = options.separator or separator_of(data, names)
    data = _unpadded(data, separator)
    rows = _opening(data, separator)
    if not any(map(extent, rows)):
        raise DataError("it has no rows")
    at = title_rows(rows, names, certain=options.header is not None)
    top, below, titles = rows[at], rows[at + 1 :], _lines(rows[:at])
    table_start = after_lines(data, titles)
    body_start = after_lines(data, _lines([top]), table_start)
    nulls = _nulls_in(data, separator, body_start, later)
    if nulls and _quotes_all_text(line := data[table_start:body_start], separator):
        top = [cells[0].as_py() for cells in _parsed(line, separator, len(top), str, nulls=nulls)]
    if _lacks_corner(top, below, quoted=data.startswith(b'"', table_start)):
        top = ("", *top)
    dialect = Dialect(separator, commented, titles, top, _width(top, below), nulls)
    body = _columns(data, dialect, body_start, table_start)
    if any(mark in cell for cell in top for mark in '"\n'):
        _check_quotes(data, separator, table_start)
    columns = zip(top, body, strict=False)
    return [
        pa.chunked_array(strings([cell]).chunks + rest.chunks) for cell, rest in columns
    ], dialect


def last_row_end(data: bytes) -> int:
    """The end of the last line that is not blank and leaves no quote open; 0 if there is none."""
    rows = _ROWS.match(data) if b'"' in data else None
    filled = len(data[: rows.end() if rows else data.rfind(b"\n") + 1].rstrip())
    return filled and data.index(b"\n", filled) + 1


def _columns(data: bytes, dialect: Dialect, start: int, table_start: int) -> Grid:
    """The cells from the byte `start` on. Quotes are checked from `table_start` on."""
    separator, width, count, odd = dialect.separator, dialect.width, len(dialect.top), []
    expected = f"but line {dialect.titles + 1} has {count}: correct the row, " + _WAY_OUT

    def on_odd(row: Any) -> str:
        if all(cell.strip() in ("", '""') for cell in row.text.split(separator)):
            return "skip"
        odd.append(row)
        return "error"

    try:
        found = _parsed(
            data, separator, width, on_odd, start=start, blank_lines=width == 1, nulls=dialect.nulls
        )
    except pa.ArrowInvalid as error:
        _check_quotes(data, separator, table_start)
        if not odd:
            raise DataError(
                f"it has a row of over {figure(_BLOCK)} bytes, or is no table"
            ) from error
        line, cells = min((_line_of(data, row.text, start), row.actual_columns) for row in odd)
        raise DataError(
            at_line(line) + f" has {cells} cell{'s' * (cells > 1)}, " + expected
        ) from None
    columns = found[:count]
    for cells, extra in enumerate(found[count:], count + 1):
        if not (empty := blank(extra)).all():
            raise DataError(at_row(empty.argmin() + 1) + f" has {cells} cells, " + expected)
    # A quote that fails to close leaves a line break or a quote in some cell, or is in the last.
    if b'"' in data and (
        b'"' in data[data.rfind(b"\n") + 1 :]
        or any(may_contain(column, mark) for column in columns for mark in '"\n')
    ):
        _check_quotes(data, separator, table_start)
    return columns


def _nulls_in(
    data: bytes, separator: str, start: int, later: Callable[[], Iterable[bytes]]
) -> Sequence[str]:
    """The words for a missing cell, if the file has some, and quotes all its other text."""
    opening = data[: after_lines(data, OPENING_ROWS, start)]
    if b'"' not in opening or not _quotes_all_text(opening, separator, start):
        return ()
    starts = dict.fromkeys(
        f"{mark}{null[0]}".encode() for null in _NULLS for mark in separator + "\n\t"
    )
    some = any(
        has_pair(part, pair)
        for text in chain([data], later())
        for pair in starts
        for part in (b"\n" + text[:1], text)
    )
    quoted = some and _quotes_all_text(data, separator, start)
    return _NULLS if quoted and all(_quotes_all_text(t, separator) for t in later()) else ()


def _quotes_all_text(data: bytes, separator: str, start: int = 0) -> bool:
    """Whether only numbers, dates, booleans and missing cells lack quotes."""
    mark, words = rf"\x{ord(separator):02x}", "|".join(map(re.escape, _NULLS))
    first = re.escape("-+.0123456789".replace(separator, ""))
    bare = rf'[{first}][^"\n{mark}]*|(?:{words}|(?i:true|false|inf))(?:[ \n{mark}]|$)'
    return spells(data, rf'(?:[ \n{mark}]|"[^"]*"|{bare})*', start)


def _has_comments(data: bytes) -> bool:
    lines = first_lines(data, 60, 1 << 13).splitlines()
    return bool(lines) and all(re.fullmatch(rb"[^|]*,[^|]*\.\| ?\d+ *|", line) for line in lines)


def _uncommented(data: bytes) -> bytes:
    return re.sub(rb"\.\|.*", b"", data)


def _parsed(
    data: bytes,
    separator: str,
    width: int,
    on_odd: Callable[[Any], str],
    *,
    start: int = 0,
    blank_lines: bool = True,
    block: int = _BLOCK,
    nulls: Sequence[str] = (),
) -> list[Strings]:
    """The columns of the rows that have this many cells. `on_odd` hears of other rows."""
    names = list(map(str, range(width)))
    if start == len(data):
        return [pa.chunked_array([], pa.string())] * width
    table = csv.read_csv(
        pa.BufferReader(pa.py_buffer(data)[start:]),
        csv.ReadOptions(column_names=names, block_size=block, use_threads=len(data) > block),
        csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=b'"' in data,
            ignore_empty_lines=not blank_lines,
            invalid_row_handler=on_odd,
        ),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            check_utf8=False,
            null_values=nulls,
            strings_can_be_null=bool(nulls),
            quoted_strings_can_be_null=False,
        ),
    )
    return [cells.fill_null(strings([""])[0]) if cells.null_count else cells for cells in table]


def _opening(data: bytes, separator: str) -> list[Row]:
    """The first rows, whatever their widths."""
    odd: list[Any] = []

    def on_odd(row: Any) -> str:
        odd.append(row)
        return "skip"

    def rows_of(text: bytes, width: int) -> list[Row]:
        columns = _parsed(text, separator, width, on_odd, block=len(text) + 1)
        return list(zip(*(cells.to_pylist() for cells in columns), strict=True))

    rows = rows_of(first_lines(data, OPENING_ROWS, 1 << 17), 1)
    wider: dict[int, Row] = {}
    for width, alike in groupby(attrgetter("actual_columns"), odd).items():
        text = "\n".join(row.text for row in alike).encode()
        wider |= dict(zip((row.number for row in alike), rows_of(text, width), strict=True))
    for number in sorted(wider):
        rows.insert(number - 1, wider[number])
    return rows


def _lines(rows: Sequence[Row]) -> int:
    return len(rows) + sum(cell.count("\n") for row in rows for cell in row)


def _line_of(data: bytes, row: str, start: int) -> int:
    found = re.compile(b"(?m)^%s$" % re.escape(row.encode())).search(data, start)
    return data.count(b"\n", 0, found.start() if found else start) + 1


def _lacks_corner(first: Row, below: Sequence[Row], *, quoted: bool) -> bool:
    """Whether every row starts with a name that the header has no cell for, as R writes tables."""
    rows = [row for row in below if extent(row)]
    labels = [row[0] for row in rows]
    return (
        {len(row) for row in rows} == {len(first) + 1} == {max(map(extent, rows), default=0)}
        and len(set(labels)) == len(labels) > 1
        and (quoted or labels == [str(n) for n in range(1, len(labels) + 1)])
    )


def _width(first: Row, below: Sequence[Row]) -> int:
    """How wide the rows are: as the first, unless they all differ from it by empty last cells."""
    rows = [row for row in below if extent(row)]
    widths = Counter(map(len, rows))
    if not rows or len(first) in widths or max(map(extent, rows)) > len(first):
        return len(first)
    ((width, _),) = widths.most_common(1)
    return width if width >= extent(first) else len(first)


def _unpadded(data: bytes, separator: str) -> bytes:
    """The text without the spaces that Arrow has no option to skip.

    It would take each space of a run for a separator, and a quote after a space for no quote.
    """
    if separator == " ":
        pattern = rb"(?m)(?<![^ \n])(?:(%s)| +)| +$" % QUOTED
        return re.sub(pattern, rb"\1", data.replace(b"\t", b" "))
    if has_pair(data, b' "'):
        return re.sub(rb"%s *+(%s)" % (_opens(separator), QUOTED), rb"\1", data)
    return data


def _check_quotes(data: bytes, separator: str, start: int) -> None:
    """Refuse a quote that does not close, to which Arrow would lose rows without a word."""
    closes = rb" *+(?![^\n%s])" % re.escape(separator.encode()) if separator != " " else rb"(?!\S)"
    opens = _opens(separator)
    sound = re.compile(rb'(?:[^"]++|%s%s%s|(?!%s)")*+' % (opens, QUOTED, closes, opens))
    if (found := sound.match(data, start)) and found.end() < len(data):
        line = data.count(b"\n", 0, found.end()) + 1
        raise DataError(
            at_line(line) + " has a quote that does not close at the end of its cell: "
            "correct it, " + _WAY_OUT
        )


def _opens(separator: str) -> bytes:
    """A pattern for the start of a cell."""
    return rb"(?<![^\n%s])" % re.escape(separator.encode())
