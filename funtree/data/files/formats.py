"""The table in a file, whose format is known by its content.

Parquet and ARFF name and type their columns. Separated text and workbooks give only a grid of text.
"""

import re
from collections.abc import Collection
from typing import Any

from attrs import evolve

from funtree.core.schema import Schema
from funtree.data.columns import Categories
from funtree.data.files.delimited import check_unsplit, delimited
from funtree.data.files.layout import (
    Grid,
    Later,
    NamedColumns,
    has_header,
    occupied_columns,
    top_row,
    training_table,
)
from funtree.data.files.opening import FileOptions, Source, content, decoded, is_many
from funtree.data.files.parquet import arrow_table, is_parquet, parquet_table, parts_in, whole_table
from funtree.data.files.workbook import WORKBOOK, chosen_sheet
from funtree.data.parsing import satisfying, strings
from funtree.data.plan.notation import are_codes, as_categorical, as_numbers
from funtree.data.rows import is_header
from funtree.data.sources import RawTable, cells_of
from funtree.data.text import Style, Text, text_of
from funtree.data.words import FEW, cell_text, is_code, is_number
from funtree.errors import DataError, option

_ARFF_OPENING = re.compile(rb"(?i)(?:\s|%[^\n]*)*+@relation\s")
# liac-arff knows no dates, nor a comment after a declaration, nor a tab after a keyword.
_ARFF_DATE = re.compile(r"""(?im)^( *@attribute\s+('[^']*'|"[^"]*"|\S+)\s+)date\b(.*)""")
_ARFF_COMMENT = re.compile(
    r"(?im)^( *@attribute\s.*(?:\}|\s(?:numeric|real|integer|string)))\s+%[^'}\n]*$"
)
_ARFF_KEYWORD = re.compile(r"(?im)^[ \t]*(@attribute|@relation)\t")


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
