"""The table in a file, whose format is known by its content: whole, or a batch of rows at a time.

Parquet and ARFF name and type their columns. Separated text and workbooks give only a grid of text.

Of a file that is read in batches, the opening gives the dialect. Whatever else depends on all of
its cells is summarised in passes over it before the first batch is given, so the batches are read
as the whole would be. A question is put only to the columns that leave it open.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, TypeAlias

from attrs import evolve
from toolz import keyfilter

from funtree.core.schema import Schema
from funtree.data.arff import ARFF, arff_tables
from funtree.data.asides import kept_asides
from funtree.data.columns import Categories, Written
from funtree.data.dates import is_moment
from funtree.data.delimited import delimited, last_row_end
from funtree.data.layout import (
    Grid,
    Later,
    NamedColumns,
    has_header,
    occupied_columns,
    top_row,
    training_table,
)
from funtree.data.notation import Clues, are_codes, as_numbers, merge_clues
from funtree.data.opening import (
    ZIP,
    FileOptions,
    Source,
    content,
    decoded,
    file_name,
    is_many,
    is_parquet,
    unpacked_blocks,
)
from funtree.data.parquet import arrow_table, parquet_table, parts_in, whole_table
from funtree.data.rows import clues_for, is_header
from funtree.data.separators import check_unsplit
from funtree.data.sources import RawTable, cells_of, located
from funtree.data.strings import strings
from funtree.data.text import (
    FEW,
    Notation,
    Text,
    Words,
    is_code,
    is_number,
    parse_number,
)
from funtree.data.workbook import WORKBOOK, as_stored, chosen_sheet
from funtree.errors import DataError, counting_from, naming, option, warn

_LONGEST_ROW = 1 << 22  # bytes
# A spreadsheet's numbers for the days of 1930 to 2099, and of 2000 to 2035.
_LIFETIME, _RECENT = (10_959, 73_051), (36_526, 49_675)
_DATE_NAME = re.compile(r"(?<![a-z])(?i:date|datum|dob|timestamp)|Date|DATE|日期")

# Each call of these is a pass over a file, from its start.
Blocks: TypeAlias = Callable[[], Iterator[bytes]]
Texts: TypeAlias = Callable[[], Iterator[tuple[int, bytes]]]  # whole rows, after so many lines


def file_table(
    source: Source, options: FileOptions, names: Collection[str] = (), *, every_row: bool = False
) -> RawTable:
    """The table in a file or in the parts of a Parquet table.

    `names` are known to be among its columns', which helps to find the sheet and the header. They
    may be a tree's Schema, which tells more. With `every_row`, empty rows and totals are kept.
    """
    style = options.style()
    if isinstance(names, Schema):  # for its target and weights, since a feature has its own
        style = evolve(style, trained=Written(names.decimal_mark))
    if is_many(source):
        return parquet_table(whole_table(parts_in(source)), style)
    data = content(source)
    grid: Grid
    if sheet := chosen_sheet(data, options, names) if data.startswith(WORKBOOK) else None:
        style = evolve(style, printed=True)
        grid = occupied_columns(list(map(strings, zip(*sheet.rows, strict=True))))
    elif options.sheet is not None:
        raise DataError(option("sheet") + " is for workbooks, and this is not one")
    elif is_parquet(data):
        return parquet_table(arrow_table(data), style)
    elif ARFF.match(data := decoded(data, options.encoding)):
        return next(arff_tables([(0, data)], style))
    else:
        grid, dialect = delimited(data, options, names)
        grid, style = occupied_columns(grid), evolve(style, semicolons=dialect.separator == ";")
        if len(grid) == 1 and options.separator is None and not isinstance(names, Schema):
            check_unsplit(grid[0])
    header, notes = _header_in(grid, options, names)
    if every_row:
        (table,) = columns = NamedColumns(grid, header, style)
        notes += [*columns.notes, *(kept_asides(grid, style) if header else ())]
    else:
        table = training_table(grid, header, style)
    if sheet:
        table, notes = as_stored(table, sheet, header), sheet.notes + notes
    return evolve(table, notes=(*notes, *table.notes))


def rows_in(source: Source, wanted: Schema, options: FileOptions) -> RawTable:
    """Every row of a file, which must have the columns that a tree asks about."""
    table = file_table(source, options, wanted, every_row=True)
    located(wanted, table.names, wanted)
    for note in table.notes if wanted else ():  # without a feature, only the names are wanted
        warn(note)
    return table


def batches_in(path: str, wanted: Schema, options: FileOptions, size: int) -> Iterator[RawTable]:
    """The rows of `read_rows`, from about `size` bytes at a time. There is at least one batch.

    Only text can be cut at a byte, so a file of any other kind comes all at once.
    """
    with naming(file_name(path)), _rereadable(path, size) as blocks:
        first, *more = islice(_stretches(blocks()), 2)
        if not more or options.sheet is not None:
            yield rows_in(BytesIO(first), wanted, options)
            return
        del more  # which each pass reads for itself
        opening, texts = decoded(first, options.encoding), partial(_texts, blocks, options.encoding)
        tables: Callable[[], Iterator[RawTable]]
        marked: Mapping[str, Set[int]]
        if ARFF.match(opening):
            tables, marked = lambda: arff_tables(texts(), options.style()), {}
        else:
            columns = _delimited_batches(opening, texts, wanted, options)
            tables, marked = columns.__iter__, columns.marked
        notations = _notations(tables(), marked, wanted)
        yield from (evolve(table, notations=notations) for table in tables())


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
        note
        for i, name in enumerate(table.names)
        if name not in numeric and name not in settled
        for note in _doubts(name, table.at(i))
    ]
    return evolve(table, at=column, notes=(*table.notes, *notes))


def _doubts(name: str, text: object) -> Iterator[str]:
    """Notes on a column of digits that may have been taken for the wrong kind."""
    if not isinstance(text, Text) or not all(map(is_number, text.opening)):
        return
    way_out = "if it holds amounts, give " + option("numeric", name)
    if _may_be_amounts(text):
        yield f"column {name!r} has leading zeros, so it is read as codes: " + way_out
    elif _may_be_days(text):
        yield (
            f"column {name!r} is read as numbers, but they may be a spreadsheet's days since 1900: "
            "save it as dates, or " + way_out
        )


def _may_be_days(text: Text) -> bool:
    """Whether the numbers are all recent days as a spreadsheet counts them.

    Amounts seldom keep to so narrow a range, so many of them need no name that says so.
    """
    is_named = _DATE_NAME.search(text.name) is not None
    first, last = _LIFETIME if is_named else _RECENT

    def are_days(words: Iterable[str]) -> bool:
        return all(first <= (parse_number(w) or parse_number(w, ",") or 0) < last for w in words)

    if not text.opening or not are_days(text.opening):
        return False
    return are_days(words := text.unmarked.values()) and (is_named or len(words) > FEW)


def _may_be_amounts(text: Text) -> bool:
    cells = text.cells
    if not isinstance(cells, Categories) and not any(map(is_code, cells[:200].to_pylist())):
        return False  # the first cells spare most columns the cost of listing their words
    words = text.unmarked
    if len(words) <= FEW or not are_codes(words):
        return False
    return all(map(is_number, words.values())) and not all(map(is_moment, words.values()))


def _header_in(
    grid: Grid, options: FileOptions, names: Collection[str], later: Later = tuple
) -> tuple[bool, list[str]]:
    """Whether there is a header, as the options, a schema or else the cells say, and notes."""
    header = options.header
    if header is None and isinstance(names, Schema):
        header = is_header(top_row(grid), names)
    return has_header(grid, names, later) if header is None else (header, [])


def _delimited_batches(
    opening: bytes, texts: Texts, wanted: Schema, options: FileOptions
) -> NamedColumns:
    """The columns of separated text, whose first stretch is its `opening`."""
    first, dialect = delimited(
        opening, options, wanted, lambda: (text for _, text in islice(texts(), 1, None))
    )

    def later() -> Iterator[Grid]:
        rows = len(first[0]) - 1
        for lines, text in islice(texts(), 1, None):
            with counting_from(rows=rows, lines=lines):
                cells = dialect.rows(text)
            yield cells
            rows += len(cells[0])

    grid = occupied_columns(first, later)
    header, notes = _header_in(grid, options, wanted, later)
    style = evolve(options.style(), semicolons=dialect.separator == ";")
    columns = NamedColumns(grid, header, style, later)
    for note in notes + columns.notes if wanted else ():
        warn(note)
    return columns


def _notations(
    tables: Iterator[RawTable], marked: Mapping[str, Set[int]], wanted: Schema
) -> dict[str, Notation]:
    """The notation of each feature's column that leaves it in question.

    `marked` has the places of the columns that may hold a point, and a comma. The pass ends once no
    column is left in question.
    """
    first = next(tables)
    features = {at: wanted[name] for name, at in located(wanted, first.names, wanted).items()}
    clues: dict[str, Clues] = {}

    def is_open(name: str) -> bool:
        kind, trained, cells = features[name].kind, features[name].decimal_mark, first.source(name)
        if not isinstance(cells, Text):  # text that has a type is parsed only as a number or moment
            return kind not in ("text", "boolean", None) and cells.kind in ("text", None)
        if kind == "number":
            marks = {mark for mark, places in marked.items() if first.places[name] in places}
            commas = "," in marks or cells.style.commas_elsewhere or trained == ","
            proven = trained or (name in clues and clues[name].votes.total())
            return cells.style.decimal is None and (commas or ("." in marks and not proven))
        return kind != "boolean" and not (name in clues and clues[name].words is Words.TEXT)

    for table in chain([first], tables):
        clues = merge_clues(clues, clues_for(table, keyfilter(is_open, features)))
        if not any(map(is_open, features)):
            break
    return {name: each.notation() for name, each in clues.items()}


def _texts(blocks: Blocks, encoding: str) -> Iterator[tuple[int, bytes]]:
    start = lines = 0
    for stretch in _stretches(blocks()):
        text = decoded(stretch, encoding, start)
        yield lines, text
        start += len(stretch)
        lines += text.count(b"\n")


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
