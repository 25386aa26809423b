"""Separated text as a grid of cells.

Python's `csv` reads any layout, and names the line of a fault. A large file whose rows are all
alike goes through Arrow's reader instead, which gives the same grid several times faster.
"""

import csv
import re
from collections.abc import Iterator
from io import StringIO
from itertools import chain, islice, repeat

import numpy as np

from funtree.data.grid import grid_of
from funtree.data.layout import SAMPLE, extent, separator_of, title_rows
from funtree.data.text import Text
from funtree.errors import DataError

LARGE = 1 << 18  # characters; Arrow takes longer to load than `csv` does to read fewer
_HEAD = 1 << 19  # characters in which the layout is sought


def delimited(text: str, separator: str | None) -> list[Text]:
    """The cells of the table in some text whose lines end in a line feed, header included."""
    head = text if len(text) <= _HEAD else text[: text.rfind("\n", 0, _HEAD) + 1] or text
    separator = separator or separator_of(head)
    if separator == " ":
        text, head = text.replace("\t", " "), head.replace("\t", " ")
    reader = csv.reader(StringIO(head), delimiter=separator, skipinitialspace=True)
    try:
        sample = [(reader.line_num, row) for row in islice(reader, SAMPLE)]
    except csv.Error as error:
        raise _malformed(reader.line_num, error) from None
    titles = title_rows([row for _, row in sample])
    above = sample[titles - 1][0] if titles else 0
    body = text.split("\n", above)[-1]
    if len(body) > LARGE and (grid := _by_arrow(body, separator, len(sample[titles][1]))):
        return grid
    return grid_of(list(_rectangle(_rows(body, separator, above))))


def _rows(body: str, separator: str, above: int) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line that it starts on."""
    if separator != " " and '" ' in body:  # strict reading allows nothing after a closing quote
        edge = rf"[^\n{re.escape(separator)}]"
        body = re.sub(rf'(?<!{edge})( *+"(?:[^"]++|"")*+") *+(?!{edge})', r"\1", body)
    padded = separator == " " or ' "' in body
    reader = csv.reader(StringIO(body), delimiter=separator, skipinitialspace=padded, strict=True)
    line = above + 1
    try:
        for row in reader:
            yield line, row
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise _malformed(line, error) from None


def _rectangle(rows: Iterator[tuple[int, list[str]]]) -> Iterator[list[str]]:
    """Rows as wide as the first. They may differ from it only by empty cells at the end."""
    top, first = next(((line, row) for line, row in rows if extent(row)), (0, []))
    width, least = len(first), extent(first)
    yield first
    for line, row in rows:
        if len(row) == width:
            yield row
        elif extent(row) and (len(row) < least or extent(row) > width):
            raise DataError(
                f"line {line} has {len(row)} cell{'s' * (len(row) > 1)}, but line {top} has "
                f"{width}: correct the row, or give separator= if the cells were split wrongly"
            )
        elif extent(row) or len(row) > 1 or width == 1:  # else a blank line, which is no row
            yield list(islice(chain(row, repeat("")), width))


def _malformed(line: int, error: csv.Error) -> DataError:
    return DataError(
        f"the row on line {line} has a quote that does not close at the end of its cell ({error})"
    )


def _by_arrow(body: str, separator: str, width: int) -> list[Text] | None:
    """The grid, unless the text has a form that Arrow refuses or would read otherwise."""
    import pyarrow as pa
    from pyarrow import csv as arrow

    data = body.encode()
    quoted = b'"' in data
    if width < 2 or separator == " " or not separator.isascii():
        return None
    if quoted and not _plainly_quoted(data, separator):
        return None
    names = list(map(str, range(width)))
    try:
        table = arrow.read_csv(
            pa.BufferReader(data),
            arrow.ReadOptions(column_names=names, block_size=1 << 21),
            arrow.ParseOptions(delimiter=separator, newlines_in_values=quoted),
            arrow.ConvertOptions(
                column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string())),
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = (column.combine_chunks() for column in table.columns)
    # Arrow's own `to_numpy` would load pandas.
    return [
        Text("", np.asarray(np.from_dlpack(c.indices), np.int32), c.dictionary.to_pylist())
        for c in columns
    ]


def _plainly_quoted(data: bytes, separator: str) -> bool:
    """Whether every quote opens a cell, closes one, or is doubled inside one."""
    text = np.frombuffer(b"\n" + data + b"\n", dtype=np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    outside = np.concatenate([text[quotes[::2] - 1], text[quotes[1::2] + 1]])
    return len(quotes) % 2 == 0 and bool(np.isin(outside, list(f'"\n{separator}'.encode())).all())
