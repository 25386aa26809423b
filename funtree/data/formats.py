"""The table in a file, whose format is known by its content: whole, or a batch of rows at a time.

Parquet and ARFF name and type their columns. Separated text and workbooks give only a grid of text.

Of a file that is read in batches, the opening gives the dialect. Whatever else depends on all of
its cells is summarised in passes over it before the first batch is given, so the batches are read
as the whole would be. A question is put only to the columns that leave it open.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, TypeAlias

from attrs import evolve
from toolz import keyfilter

from funtree.core.schema import Schema
from funtree.data.columns import Categories
from funtree.data.delimited import check_unsplit, delimited, last_row_end
from funtree.data.layout import (
    Grid,
    Later,
    NamedColumns,
    has_header,
    occupied_columns,
    top_row,
    training_table,
)
from funtree.data.notation import Clues, are_codes, as_categorical, as_numbers, notation_from
from funtree.data.opening import (
    ZIP,
    FileOptions,
    Source,
    content,
    decoded,
    file_name,
    is_many,
    unpacked_blocks,
)
from funtree.data.parquet import arrow_table, is_parquet, parquet_table, parts_in, whole_table
from funtree.data.parsing import satisfying, strings
from funtree.data.rows import clues_for, is_header
from funtree.data.sources import RawTable, cells_of, located
from funtree.data.text import (
    FEW,
    Notation,
    Style,
    Text,
    Words,
    cell_text,
    is_code,
    is_number,
    text_of,
)
from funtree.data.workbook import WORKBOOK, chosen_sheet
from funtree.errors import DataError, counting_from, naming, option

_ARFF_OPENING = re.compile(rb"(?i)(?:\s|%[^\n]*)*+@relation\s")
# liac-arff knows no dates, nor a comment after a declaration, nor a tab after a keyword.
_ARFF_DATE = re.compile(r"""(?im)^( *@attribute\s+('[^']*'|"[^"]*"|\S+)\s+)date\b(.*)""")
_ARFF_COMMENT = re.compile(
    r"(?im)^( *@attribute\s.*(?:\}|\s(?:numeric|real|integer|string)))\s+%[^'}\n]*$"
)
_ARFF_KEYWORD = re.compile(r"(?im)^[ \t]*(@attribute|@relation)\t")

Blocks: TypeAlias = Callable[[], Iterator[bytes]]  # a file's bytes, from its start at each call
_LONGEST_ROW = 1 << 22  # bytes


def file_table(
    source: Source, options: FileOptions, names: Collection[str] = (), *, every_row: bool = False
) -> RawTable:
    """The table in a file or in the parts of a Parquet table.

    `names` are known to be among its columns', which helps to find the sheet and the header. They
    may be a tree's Schema, which tells more. With `every_row`, empty rows and totals are kept.
    """
    style = options.style()
    if is_many(source):
        return parquet_table(whole_table(parts_in(source)), style)
    data = content(source)
    grid: Grid
    notes: list[str] = []
    if data.startswith(WORKBOOK):
        rows, notes = chosen_sheet(data, options, names)
        grid = occupied_columns(list(map(strings, zip(*rows, strict=True))))
    elif options.sheet is not None:
        raise DataError(option("sheet") + " is for workbooks, and this is not one")
    elif is_parquet(data):
        return parquet_table(arrow_table(data), style)
    elif is_arff(data := decoded(data, options.encoding)):
        return _arff_table(data.decode(), style)
    else:
        grid = occupied_columns(delimited(data, options, names)[0])
        if len(grid) == 1 and options.separator is None and not isinstance(names, Schema):
            check_unsplit(grid[0])
    header, header_notes = header_in(grid, options, names)
    if every_row:
        (table,) = NamedColumns(grid, header, style)
    else:
        table = training_table(grid, header, style)
    return evolve(table, notes=(*notes, *header_notes, *table.notes))


def header_in(
    grid: Grid, options: FileOptions, names: Collection[str], later: Later = tuple
) -> tuple[bool, list[str]]:
    """Whether there is a header, as the options, a schema or else the cells say, and notes."""
    header = options.header
    if header is None and isinstance(names, Schema):
        header = is_header(top_row(grid), names)
    return has_header(grid, names, later) if header is None else (header, [])


def is_arff(data: bytes) -> bool:
    """Whether the text opens as an ARFF file does."""
    return _ARFF_OPENING.match(data) is not None


def _arff_table(text: str, style: Style) -> RawTable:
    """The table in an ARFF file."""
    import arff

    text = _ARFF_COMMENT.sub(r"\1", _ARFF_KEYWORD.sub(r"\1 ", text))
    dates = {name.strip("'\""): pattern for _, name, pattern in _ARFF_DATE.findall(text)}
    try:
        document = arff.loads(_ARFF_DATE.sub(r"\1string", text))
    except (arff.ArffException, ValueError) as error:
        raise DataError(f"it is a damaged ARFF file ({error})") from None
    rows, attributes = document["data"], document["attributes"]

    def column(i: int) -> Any:
        name, declared = attributes[i]
        day, month = (dates.get(name, "").find(letter) for letter in "dM")
        day_first = style.day_first if min(day, month) < 0 else day < month
        written = evolve(style, decimal=".", day_first=day_first)
        found = text_of(name, [cell_text(row[i]) for row in rows], written)
        if isinstance(declared, list):
            return as_categorical(found)
        return found.as_written() if declared == "STRING" and name not in dates else found

    return RawTable(len(rows), tuple(name for name, _ in attributes), column)


def with_numbers(table: RawTable, numeric: Collection[str], settled: Collection[str]) -> RawTable:
    """The table with the `numeric` columns as numbers, and notes on others that may be such.

    Numbers with leading zeros are read as codes, such as zip codes, unless they are `numeric`.
    The caller has already said what the `settled` columns are.
    """

    def column(i: int) -> Any:
        name = table.names[i]
        if name not in numeric:
            return table.at(i)
        cells = cells_of(name, table.at(i))
        if isinstance(cells, Categories) and cells.kind == "text":
            cells = Text(name, cells)
        why = ": correct it, or list it in " + option("missing")
        return as_numbers(cells, why) if isinstance(cells, Text) else cells

    notes = [
        f"column {name!r} has leading zeros, so it is read as codes: if it holds amounts, give "
        + option("numeric", name)
        for i, name in enumerate(table.names)
        if name not in numeric and name not in settled and _may_be_amounts(table.at(i))
    ]
    return evolve(table, at=column, notes=(*table.notes, *notes))


def _may_be_amounts(text: object) -> bool:
    if not isinstance(text, Text) or not all(map(is_number, text.opening)):
        return False
    if not isinstance(text.cells, Categories) and not satisfying(text.cells[:200], is_code).any():
        return False  # the first cells spare most columns the cost of listing their words
    words = text.unmarked
    return len(words) > FEW and are_codes(words) and all(map(is_number, words.values()))


def batches_in(path: str, wanted: Schema, options: FileOptions, size: int) -> Iterator[RawTable]:
    """The rows of `read_rows`, from about `size` bytes at a time. There is at least one batch.

    Only separated text can be cut at a byte, so a file of any other kind comes all at once.
    """
    with naming(file_name(path)), _rereadable(path, size) as blocks:
        stretches = _stretches(blocks())
        first, second = next(stretches), next(stretches, None)
        if second is None or options.sheet is not None or is_arff(decoded(first, options.encoding)):
            whole = BytesIO(b"".join([first, second or b"", *stretches]))
            table = file_table(whole, options, wanted, every_row=True)
            located(wanted, table.names, wanted)
            yield table
        else:
            del stretches, second
            columns = _columns(blocks, first, wanted, options)
            notations = _notations(columns, wanted)
            yield from (evolve(table, notations=notations) for table in columns)


def _columns(blocks: Blocks, first: bytes, wanted: Schema, options: FileOptions) -> NamedColumns:
    """The columns of separated text that goes on after its `first` stretch."""
    opening = decoded(first, options.encoding)
    grid, dialect = delimited(opening, options, wanted)
    after_first = len(first), opening.count(b"\n"), len(grid[0]) - 1

    def later() -> Iterator[Grid]:
        start, lines, rows = after_first
        for stretch in islice(_stretches(blocks()), 1, None):
            text = decoded(stretch, options.encoding, start)
            with counting_from(rows=rows, lines=lines):
                cells = dialect.rows(text)
            yield cells
            start += len(stretch)
            lines += text.count(b"\n")
            rows += len(cells[0])

    grid = occupied_columns(grid, later)
    header, _ = header_in(grid, options, wanted, later)
    return NamedColumns(grid, header, options.style(), later)


def _notations(columns: NamedColumns, wanted: Schema) -> dict[str, Notation]:
    """The notation of each feature's column. The pass ends once no column is left in question."""
    features = {at: wanted[name] for name, at in located(wanted, columns.names, wanted).items()}
    style, commas = columns.style, {columns.names[i] for i in columns.commas}
    clues = dict.fromkeys(features, Clues())

    def is_open(name: str) -> bool:
        if features[name].kind == "number":
            return style.decimal is None and (style.commas_elsewhere or name in commas)
        return features[name].kind != "boolean" and clues[name].words is not Words.TEXT

    for table in columns:
        for name, found in clues_for(table, keyfilter(is_open, features)).items():
            clues[name] += found
        if not any(map(is_open, features)):
            break
    return {name: notation_from(each, style) for name, each in clues.items()}


@contextmanager
def _rereadable(path: str, size: int) -> Iterator[Blocks]:
    """A file's blocks. Those of a pipe can be read only once, so they are copied."""
    if path != "-" and Path(path).expanduser().is_file():
        yield partial(unpacked_blocks, path, size)
        return
    with SpooledTemporaryFile(size) as copy:
        for block in unpacked_blocks(path, size):
            copy.write(block)

        def blocks() -> Iterator[bytes]:
            copy.seek(0)
            return iter(partial(copy.read, size), b"")

        yield blocks


def _stretches(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Whole rows of text at a time. What is no text, or has wide characters, comes all at once."""
    blocks = iter(blocks)
    pending = next(blocks, b"")
    if b"\0" in pending or pending.startswith(ZIP):
        pending = b"".join([pending, *blocks])
    for block in blocks:
        end = last_row_end(pending)
        if len(pending) - end > _LONGEST_ROW:  # a quote never closes, which reading will report
            end = pending.rfind(b"\n") + 1
        if end:
            yield pending[:end]
        pending = pending[end:] + block
    yield pending
