"""A file's bytes, and the formats that are not plain text. A format is known by its content."""

import codecs
import gzip
import os
import sys
import zlib
from datetime import date, datetime, time, timedelta
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from attrs import evolve

from funtree.core.values import Value
from funtree.data.arrays import as_categories, keeping, spread
from funtree.data.columns import MISSING, Categories
from funtree.data.grid import grid_of
from funtree.data.layout import title_rows
from funtree.data.numerals import number
from funtree.data.sources import Table, cells_of, column_of, listed, table_of
from funtree.data.text import Style, Text
from funtree.errors import DataError, missing_extra

File: TypeAlias = str | os.PathLike[str] | IO[bytes]

PARQUET = b"PAR1"
WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_GZIP = b"\x1f\x8b"


def file_name(path: File) -> str:
    """What to call a file in a message."""
    if isinstance(path, str | os.PathLike):
        return "standard input" if path == "-" else os.fspath(path)
    name = getattr(path, "name", None)
    return name if isinstance(name, str) else "the input"


def content(path: File) -> bytes:
    """The bytes of a local file, an open binary file or standard input ("-"), decompressed."""
    if not isinstance(path, str | os.PathLike) and not hasattr(path, "read"):
        raise DataError(
            f"read() takes a file, not {type(path).__name__}: for a table in memory, use dataset()"
        )
    try:
        if isinstance(path, str | os.PathLike):
            data = sys.stdin.buffer.read() if path == "-" else Path(path).expanduser().read_bytes()
        else:
            data = path.read()
        if not isinstance(data, bytes):
            raise DataError("it is open as text, and must be open in binary mode")
        return gzip.decompress(data) if data.startswith(_GZIP) else data
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"its gzip compression is damaged ({error})") from None
    except OSError as error:
        raise DataError(f"it cannot be opened ({error.strerror or error})") from error


def decoded(data: bytes, encoding: str) -> str:
    """The bytes as text, without a byte order mark, and with every line ending a line feed."""
    way_out = "give its encoding with encoding=, such as encoding='gb18030'"
    try:
        text = TextIOWrapper(BytesIO(data), encoding=encoding).read().removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"encoding={encoding!r} is not a known text encoding") from None
    except UnicodeError as error:
        where = f" (at byte {error.start:,})" if isinstance(error, UnicodeDecodeError) else ""
        name = codecs.lookup(encoding).name.upper()
        raise DataError(f"it is not {name} text{where}: {way_out}") from None
    if "\0" in text:
        raise DataError(f"it holds NUL characters, which no table does: if it is text, {way_out}")
    return text


def parquet(data: bytes, style: Style) -> Table:
    """A Parquet file, whose columns have types of their own."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        arrow = ParquetFile(pa.BufferReader(data)).read()
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"it is a damaged Parquet file ({str(error).strip()})") from None
    # pandas stores an index that has no name as a column with a made-up one.
    table = table_of(
        arrow.drop_columns([n for n in arrow.column_names if n.startswith("__index_")])
    )
    if not style.missing:
        return table
    return evolve(table, at=lambda i: _without(table.names[i], table.at(i), style.missing))


def worksheet(data: bytes, sheet: str | int | None, style: Style) -> list[Text]:
    """One sheet of a workbook as a grid: by default, the first that is not empty."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise missing_extra("reading a workbook", "xlsx") from None
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        names = book.sheet_names if sheet is None else [_sheet_name(sheet, book.sheet_names)]
        cells = next(filter(None, (book.get_sheet_by_name(n).to_python() for n in names)), [])
    except CalamineError as error:
        raise DataError(f"it is an archive or a damaged workbook ({error})") from None
    rows = [[spelt(cell, style.decimal or ".") for cell in row] for row in cells]
    return grid_of(rows[title_rows(rows) :])


def spelt(cell: Value, decimal: str = ".") -> str:
    """A typed cell as text that reads back as the same value."""
    match cell:
        case None:
            return ""
        case float():
            return repr(cell).removesuffix(".0").replace(".", decimal)
        case timedelta():
            clock = datetime.combine(date.min, time()) + cell % timedelta(days=1)
            return f"{cell.days} days {clock.time()}"
        case _:
            return str(cell)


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


def _without(name: str, values: Any, missing: frozenset[str]) -> Any:
    """A typed column in which the cells listed as missing are so."""
    cells = cells_of(name, values)
    assert not isinstance(cells, Text)
    column = column_of(name, cells)
    figures = set(map(number, missing))
    found = as_categories(column)
    kept = [
        str(level) not in missing and (found.kind != "number" or level not in figures)
        for level in found.levels
    ]
    if all(kept):
        return values
    if isinstance(column, Categories):
        return keeping(column, kept)
    return spread(column, np.where(keeping(found, kept).missing(), MISSING, np.arange(len(column))))
