"""Parquet: one file, or a table stored as many, perhaps by different writers.

Its columns have types of their own. Those of several parts are widened to one that fits them all.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, final
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from attrs import evolve, frozen

from funtree.core.values import Value
from funtree.data.ids import is_unnamed_index
from funtree.data.notation import as_categorical
from funtree.data.parts import files_in
from funtree.data.sources import RawTable, listed, table_of, without_listed
from funtree.data.text import Style, text_of
from funtree.errors import DataError, naming, option

_NULL_KEY = Style(missing=frozenset({"__HIVE_DEFAULT_PARTITION__"}))


@contextmanager
def parquet_file(source: bytes | str, **options: Any) -> Iterator[Any]:
    """Arrow's reader of a file's bytes or of a local path. Any damage is a `DataError`."""
    from pyarrow.parquet import ParquetFile

    try:
        with pa.BufferReader(source) if isinstance(source, bytes) else pa.OSFile(source) as file:
            yield ParquetFile(
                file,
                coerce_int96_timestamp_unit="us",  # Spark's nanoseconds wrap round after 2262
                page_checksum_verification=True,
                **options,
            )
    except (FileNotFoundError, PermissionError) as error:
        raise DataError(f"it cannot be opened ({os.strerror(error.errno or 0)})") from None
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "filename", None):  # Arrow names none, so this is about another file
            raise
        raise DataError(f"it is a damaged Parquet file, or none ({str(error).strip()})") from None


def arrow_table(source: bytes | str) -> Any:
    """One Parquet file as an Arrow table, with a named pandas index first."""
    with parquet_file(source) as file:
        return with_index(file.read())


def parquet_table(arrow: Any, style: Style) -> RawTable:
    """An Arrow table from Parquet, in which the cells listed as missing are so."""
    table = table_of(arrow)

    def column(i: int) -> Any:
        field = arrow.field(i)
        extension = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
        if getattr(field.type, "extension_name", extension).startswith("pandas."):
            raise DataError(
                f"column {field.name!r} holds pandas periods or intervals: "
                "save them as dates or text, or name it in " + option("ignore"),
                column=field.name,
            )
        return without_listed(field.name, table.at(i), style) if style.missing else table.at(i)

    return evolve(table, at=column)


def with_index(arrow: Any, start: int = 0) -> Any:
    """pandas stores its index last, where the target is looked for, and a range only as a note."""
    index = (arrow.schema.pandas_metadata or {}).get("index_columns", ())
    kept = [i for i, name in enumerate(arrow.column_names) if not is_unnamed_index(name)]
    arrow = arrow.select(sorted(kept, key=lambda i: arrow.field(i).name not in index))
    for span in index:
        name = span["name"] if isinstance(span, dict) else None
        if name not in (None, *arrow.column_names) and not is_unnamed_index(name):
            numbers = span["start"] + span["step"] * np.arange(start, start + arrow.num_rows)
            arrow = arrow.add_column(0, str(name), pa.array(numbers))
    return arrow.replace_schema_metadata()


@final
@frozen
class Part:
    """One file of a table. It holds no data and pickles, so it can be sent to where it is read."""

    path: str
    keys: tuple[tuple[str, Value], ...]  # the columns that folders such as year=2024 stand for
    schema: Any  # Arrow's, and the same for all the parts

    def table(self) -> Any:
        """The part as an Arrow table, with its keys as the first columns."""
        with naming(self.path):
            return self.conformed(arrow_table(self.path))

    def conformed(self, arrow: Any) -> Any:
        """Some of the file's rows, with the columns and types of the whole table."""
        for name, value in self.keys:
            cell = pa.scalar(value, self.schema.field(name).type)
            arrow = arrow.append_column(name, pa.repeat(cell, arrow.num_rows))
        try:
            columns = [_as_type(arrow[field.name], field.type) for field in self.schema]
            return pa.table(columns, self.schema)
        except pa.ArrowException as error:
            raise DataError(f"it does not fit the types of the other parts ({error})") from None


def parts_in(source: Any) -> tuple[Part, ...]:
    """The parts in a folder, pattern or list of either, in order. Only their footers are read.

    Their columns may be in any order, and types are widened to fit all: whole numbers to floats,
    say. A part in which a column is empty has no say in its type, since writers guess one. Any
    other disagreement is an error that names the file.
    """
    folders = files_in(source)
    paths = list(folders)
    schema = _common_schema(paths)
    keys = [{k: v for k, v in _keys(folders[p]).items() if k not in schema.names} for p in paths]
    for path, found in zip(paths, keys, strict=True):
        _check_names(path, list(found), paths[0], list(keys[0]))
    texts = [text_of(name, [found[name] for found in keys], _NULL_KEY) for name in keys[0]]
    values = {text.name: as_categorical(text).cells() for text in texts}
    schema = pa.schema([*(pa.field(k, pa.array(v).type) for k, v in values.items()), *schema])
    return tuple(
        Part(path, tuple((name, cells[i]) for name, cells in values.items()), schema)
        for i, path in enumerate(paths)
    )


def whole_table(parts: Sequence[Part]) -> Any:
    """All the parts as one Arrow table."""
    return pa.concat_tables([part.table() for part in parts])


def _keys(folders: Sequence[str]) -> dict[str, str]:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return {unquote(name): unquote(value) for name, value in pairs}


def _common_schema(paths: Sequence[str]) -> Any:
    first, types = _footer(paths[0])[0], defaultdict[str, dict[Any, str]](dict)
    for path in paths:
        schema, blank = _footer(path)
        _check_names(path, schema.names, paths[0], first.names)
        for field in schema:
            if field.name not in blank:
                types[field.name].setdefault(field.type, path)
    common = {name: _common_type(name, seen) for name, seen in types.items()}
    return pa.schema(f.with_type(common.get(f.name, f.type)).with_nullable(True) for f in first)


def _footer(path: str) -> tuple[Any, set[str]]:
    """A file's Arrow schema, and the columns in which every cell is known to be missing.

    A pandas index comes first, or is left out if unnamed.
    """
    with naming(path), parquet_file(path) as file:
        schema = with_index(pa.Table.from_batches([], file.schema_arrow)).schema
        if repeated := [name for name, n in Counter(schema.names).items() if n > 1]:
            raise DataError(f"it has more than one column named {listed(repeated)}")
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        filled = [group for group in groups if group.num_rows]
        places = {file.schema.column(i).path: i for i in range(len(file.schema))}
        return schema, {name for name, i in places.items() if all(_is_blank(g, i) for g in filled)}


def _is_blank(group: Any, column: int) -> bool:
    statistics = group.column(column).statistics
    return statistics is not None and statistics.null_count == group.num_rows


def _check_names(path: str, names: Sequence[str], first: str, expected: Sequence[str]) -> None:
    if odd := sorted(set(names) ^ set(expected)):
        raise DataError(f"{path} disagrees with {first}: only one of them has {listed(odd)}")


def _common_type(name: str, types: Mapping[Any, str]) -> Any:
    """The type that fits all of a column's types, each given with the first file that has it."""
    common = pa.null()
    for own, path in types.items():
        fitting = (_wider(common, own), _wider(_plain(common), _plain(own)))
        if (wider := next((each for each in fitting if each is not None), None)) is None:
            raise DataError(
                f"{path} disagrees with the parts before it: "
                f"its column {name!r} holds {_plain(own)}, and theirs {_plain(common)}",
                column=name,
            )
        common = wider
    return common


def _as_type(cells: Any, arrow_type: Any) -> Any:
    """Cells as their column's common type. If all are missing, their own type does not matter."""
    if cells.type != arrow_type and cells.null_count == len(cells):
        return pa.nulls(len(cells), arrow_type)
    return cells.cast(arrow_type)


def _wider(one: Any, other: Any) -> Any:
    schemas = [pa.schema({"": each}) for each in (one, other)]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return None


def _plain(arrow_type: Any) -> Any:
    """The type without what a writer is free to choose: how text is held, and the time zone."""
    if pa.types.is_dictionary(arrow_type) and not arrow_type.ordered:
        return _plain(arrow_type.value_type)
    if arrow_type == pa.string_view():
        return pa.large_string()
    if pa.types.is_timestamp(arrow_type) and arrow_type.tz:
        return pa.timestamp(arrow_type.unit, "UTC")
    return arrow_type
