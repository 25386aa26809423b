"""Separated text as a grid of cells. CleverCSV weighs the separators, and Arrow parses the text.

Arrow reads rows of one width. So it is first shown the opening lines, for `title_rows` to say
where the table starts, and then reads all the rest in one call.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from operator import attrgetter
from typing import Any

import pyarrow as pa
from pyarrow import csv
from toolz import groupby

from funtree.data.files.layout import SAMPLE, Grid, Row, extent
from funtree.data.parsing import blank, may_hold, selected, strings
from funtree.data.text import Strings
from funtree.data.words import is_moment, is_number
from funtree.errors import DataError, listed, option

_BLOCK = 1 << 21  # bytes that one thread parses at a time, and so the longest row
_WAY_OUT = "or give " + option("separator") + " if the cells were split wrongly"

QUOTED = rb'"(?:[^"]++|"")*+"'
_ONE_COLUMN = "\x1f"  # a separator that occurs in no text


def delimited(data: bytes, separator: str, titles: Callable[[Sequence[Row]], int]) -> Grid:
    """The table's cells, header included, in UTF-8 text whose lines end in a line feed."""
    data = _unpadded(data, separator)
    rows = _opening(data, separator)
    if not any(map(extent, rows)):
        raise DataError("it has no rows")
    top = titles(rows)
    first, above = rows[top], _lines(rows[:top])
    if _lacks_corner(first, rows[top + 1 :], quoted=data.startswith(b'"', offset(data, above))):
        first = ("", *first)
    body = _below(data, separator, first, above, _width(first, rows[top + 1 :]))
    columns = zip(first, body, strict=False)
    grid = [pa.chunked_array(strings([cell]).chunks + below.chunks) for cell, below in columns]
    # A quote that fails to close leaves a line break or a quote in some cell, or is in the last.
    if b'"' in data and (
        b'"' in data[data.rfind(b"\n") + 1 :]
        or any(may_hold(column, mark) for column in grid for mark in '"\n')
    ):
        _check_quotes(data, separator, above)
    return grid


def _below(data: bytes, separator: str, first: Row, above: int, width: int) -> Grid:
    """The columns under the table's first row, which has `above` lines before it."""
    start, odd = offset(data, above + _lines([first])), []
    expected = f"but line {above + 1} has {len(first)}: correct the row, " + _WAY_OUT

    def on_odd(row: Any) -> str:
        if all(cell.strip() in ("", '""') for cell in row.text.split(separator)):
            return "skip"
        odd.append(row)
        return "error"

    try:
        table = _parsed(data, separator, width, on_odd, start=start, blank_lines=width == 1)
    except pa.ArrowInvalid as error:
        _check_quotes(data, separator, above)
        if not odd:
            raise DataError(f"it has a row of over {_BLOCK:,} bytes, or is no table") from error
        line, cells = min((_line_of(data, row.text, start), row.actual_columns) for row in odd)
        raise DataError(f"line {line} has {cells} cell{'s' * (cells > 1)}, " + expected) from None
    columns: list[Strings] = table.columns
    for cells, column in enumerate(columns[len(first) :], len(first) + 1):
        if not (empty := blank(column)).all():
            raise DataError(f"row {empty.argmin() + 1} has {cells} cells, " + expected)
    return columns[: len(first)]


def _parsed(
    data: bytes,
    separator: str,
    width: int,
    on_odd: Callable[[Any], str],
    *,
    start: int = 0,
    blank_lines: bool = True,
    block: int = _BLOCK,
) -> Any:
    """The rows that have this many cells, as an Arrow table of text. `on_odd` hears of others."""
    names = list(map(str, range(width)))
    if start == len(data):
        return pa.Table.from_batches([], pa.schema(dict.fromkeys(names, pa.string())))
    return csv.read_csv(
        pa.BufferReader(pa.py_buffer(data)[start:]),
        csv.ReadOptions(column_names=names, block_size=block, use_threads=len(data) > block),
        csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=b'"' in data,
            ignore_empty_lines=not blank_lines,
            invalid_row_handler=on_odd,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )


def _opening(data: bytes, separator: str) -> list[Row]:
    """The first rows, whatever their widths."""
    odd: list[Any] = []

    def on_odd(row: Any) -> str:
        odd.append(row)
        return "skip"

    def rows_of(text: bytes, width: int) -> list[Row]:
        table = _parsed(text, separator, width, on_odd, block=len(text) + 1)
        return list(zip(*table.to_pydict().values(), strict=True))

    rows = rows_of(head(data, SAMPLE, 1 << 17), 1)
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
    if b'"' in data and b' "' in data:
        return re.sub(rb"%s *+(%s)" % (_opens(separator), QUOTED), rb"\1", data)
    return data


def _check_quotes(data: bytes, separator: str, above: int) -> None:
    """Refuse a quote that does not close, to which Arrow would lose rows without a word."""
    closes = rb" *+(?![^\n%s])" % re.escape(separator.encode()) if separator != " " else rb"(?!\S)"
    opens = _opens(separator)
    sound = re.compile(rb'(?:[^"]++|%s%s%s|(?!%s)")*+' % (opens, QUOTED, closes, opens))
    if (found := sound.match(data, offset(data, above))) and found.end() < len(data):
        line = data.count(b"\n", 0, found.end()) + 1
        raise DataError(
            f"line {line} has a quote that does not close at the end of its cell: "
            "correct it, " + _WAY_OUT
        )


def _opens(separator: str) -> bytes:
    """A pattern for the start of a cell."""
    return rb"(?<![^\n%s])" % re.escape(separator.encode())


def separator_of(data: bytes, names: Collection[str] = ()) -> str:
    r"""The separator of the first lines. A first line that is the only name heads one column.

    >>> separator_of(b"a;b\n1,5;2,5\n"), separator_of(b"a  b\tc\n1  2\t3\n")
    (';', ' ')
    """
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    if list(names) == [data[: offset(data, 1)].decode().strip().strip('"')]:
        return _ONE_COLUMN
    # What is quoted has no say, even where these lines end before it does.
    text = re.sub(rb"(?<!\w)%s?" % QUOTED, b"q", head(data, 60, 1 << 13)).decode()[:100_000]
    lines = [line for line in text.split("\n") if line.strip()]
    if _are_aligned(lines):
        return " "
    # Spaces are common inside cells, so they are offered only if few lines have anything better.
    marked = sum(bool(re.search(r"[;\t|]|\D,|,\D", line)) for line in lines)
    marks = [mark for mark in ",;\t|" + " " * (2 * marked <= len(lines)) if mark in "".join(lines)]
    sniffer, dialects = ConsistencyDetector(), [SimpleDialect(m, "", "") for m in ("", *marks)]
    scores = sniffer.compute_consistency_scores("\n".join(lines), dialects)
    best = [dialect.delimiter or "" for dialect in sniffer.get_best_dialects(scores)]
    if len(best) > 1:
        ways = listed(best)
        raise DataError(
            f"its cells could be separated by any of {ways}: give " + option("separator")
        )
    return best[0] or _ONE_COLUMN


def check_unsplit(column: Strings) -> None:
    """Refuse a lone column that looks like several: one mark is in its name and its cells."""
    top, *below = selected(column, ~blank(column))[:SAMPLE].to_pylist()
    marks = [mark for mark in top if not mark.isalnum() and all(mark in cell for cell in below)]
    if marks and below and not (is_number(top) or is_moment(top)):
        advice = option("separator", marks[0]) + ", and otherwise " + option("separator", ",")
        raise DataError(f"its only column is {top[:60]!r}: if that is several, give " + advice)


def without_c45_comments(data: bytes) -> bytes:
    """The text without the full stop and comment that end C4.5's cases, as in `ill.|3733`."""
    lines = head(data, 60, 1 << 13).splitlines()
    if lines and all(re.fullmatch(rb"[^|]*,[^|]*\.\| ?\d+ *|", line) for line in lines):
        return re.sub(rb"\.\|.*", b"", data)
    return data


def head(data: bytes, lines: int, size: int) -> bytes:
    """The first lines, or as many as fill `size` bytes if that is fewer, but at least a few."""
    start = next((found.start() for found in re.finditer(rb"\S", data)), 0)
    few, many = offset(data, 5, start), offset(data, lines, start)
    return data[: min(many, max(few, offset(data, 1, size)))]


def offset(data: bytes, lines: int, start: int = 0) -> int:
    """Where the text goes on after so many lines."""
    for _ in range(lines):
        start = data.find(b"\n", start) + 1 or len(data)
    return start


def _are_aligned(lines: list[str]) -> bool:
    """Whether the lines have tabs that are doubled or mixed with spaces, to line words up."""
    tabs = [line.strip().count("\t") for line in lines]
    padded = sum(bool(re.search(r"\S  +\S", line)) for line in lines)
    return (
        2 * sum(map(bool, tabs)) > len(lines)
        and not any(re.search(r"[,;|]\s", line) for line in lines)
        and len({len(line.split()) for line in lines}) == 1
        and (len(set(tabs)) > 1 or 2 * padded > len(lines))
    )
