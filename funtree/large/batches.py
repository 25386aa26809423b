"""A source in pieces, each of which can be read by itself, a batch of rows at a time."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar, final

import pyarrow as pa
from attrs import evolve, frozen

from funtree.core.schema import Feature, Schema
from funtree.data.frames import is_dask_frame
from funtree.data.notation import Clues, merge_clues
from funtree.data.opening import file_name, is_many
from funtree.data.parquet import Part, parquet_file, parquet_table, parts_in, with_index
from funtree.data.rows import clues_for
from funtree.data.sources import located
from funtree.data.text import Notation, Style
from funtree.errors import DataError, counting_from, naming
from funtree.large.engines import Budget, Engine, Job, Shard, Threads
from funtree.large.store import is_measure

T = TypeVar("T")

_SHARD_BYTES = 512_000_000  # of blocks. Dask spills and moves a shard as a whole


@final
@frozen
class RowGroups:
    """Consecutive row groups of a Parquet file, which begin at its row `start`."""

    part: Part
    groups: range
    start: int
    rows: int

    def anchored(self) -> Self:
        """With an absolute path, since a cluster's workers have working folders of their own."""
        return evolve(self, part=evolve(self.part, path=str(Path(self.part.path).absolute())))

    def tables(self, names: Sequence[str], rows: int) -> Iterator[Any]:
        part = evolve(self.part, schema=pa.schema(map(self.part.schema.field, names)))
        part = evolve(part, keys=tuple(key for key in part.keys if key[0] in names))
        start = self.start
        with parquet_file(part.path, pre_buffer=False, buffer_size=1 << 16) as file:
            stored = file.schema_arrow.names
            wanted = [name for name in stored if name in names] or stored[:1]
            for batch in file.iter_batches(rows, list(self.groups), wanted, use_threads=False):
                yield part.conformed(with_index(pa.Table.from_batches([batch]), start))
                start += batch.num_rows


class LargeSource(NamedTuple):
    """A table's name, Arrow schema and pieces: `RowGroups`, or a Dask frame's partitions."""

    name: str
    schema: Any
    pieces: Sequence[Any]

    def shards(self, engine: Engine) -> list[Shard]:
        """The pieces in order, in runs of about equal size: at least one for each thread."""
        if not self.pieces:
            raise DataError(f"{self.name}: the table has no rows")
        sizes = [p.rows if isinstance(p, RowGroups) else 1 for p in self.pieces]
        pieces, count = self.pieces, engine.width
        if not isinstance(engine, Threads):
            files = isinstance(pieces[0], RowGroups)
            pieces = [piece.anchored() for piece in pieces] if files else pieces
            needed = 10 * sum(sizes) * len(self.schema) // _SHARD_BYTES if files else len(sizes)
            count = max(count, needed)
        places = (before * count // sum(sizes) for before in accumulate([0, *sizes[:-1]]))
        runs = groupby(zip(pieces, places, strict=False), key=lambda pair: pair[1])
        return [engine.placed([piece for piece, _ in run]) for _, run in runs]

    def reader(self, names: Collection[str | None], rows: int) -> "BatchReader":
        """A reader of these columns alone, so many rows at a time."""
        return BatchReader(pa.schema(field for field in self.schema if field.name in names), rows)

    def notations(
        self, wanted: Schema, engine: Engine, budget: Budget, style: Style
    ) -> dict[str, Notation]:
        """The notation of each column that holds a tree's numbers or dates as text.

        That takes a pass over those columns, but there are seldom any. Of the `style`, only the
        cells that are listed as missing apply to Parquet.
        """
        measures = {field.name for field in self.schema if is_measure(field.type)}
        features = {
            place: wanted[name]
            for name, place in located(wanted, self.schema.names, wanted).items()
            if wanted[name].kind not in ("text", "boolean", None) and place not in measures
        }
        if not features or not self.pieces:
            return {}
        work = partial(_clues, self.reader(features, budget.block(len(features))), features, style)
        (clues,) = engine.run([Job(work, merge_clues)], self.shards(engine))
        return {name: each.notation() for name, each in clues.items()}

    @contextmanager
    def naming_parts(self) -> Iterator[None]:
        """Have an error about a row of the whole table name that row's file, and count in it."""
        try:
            yield
        except DataError as error:
            if error.row is None:
                raise
            name, before, rows = self.name, 0, 0
            for piece in self.pieces:
                if isinstance(piece, RowGroups) and rows < error.row:
                    name, before, rows = piece.part.path, rows - piece.start, rows + piece.rows
            with naming(name), counting_from(rows=-before):
                raise


def source_of(source: Any, rows: Callable[[int], int]) -> LargeSource:
    """Parquet files or a Dask frame. `rows` gives the least size of a piece, by the columns."""
    if is_dask_frame(source):
        empty = source.dtypes.to_frame().T.iloc[:0].astype(dict(source.dtypes))
        schema = pa.Schema.from_pandas(empty.rename(columns=str), preserve_index=False)
        return LargeSource("the Dask DataFrame", schema, source.to_delayed())
    if not isinstance(source, str | os.PathLike) and not is_many(source):
        raise DataError(
            "a large table is a folder, pattern or list of Parquet files, or a Dask DataFrame, "
            f"not {type(source).__name__}: for a table in memory, use dataset()"
        )
    parts = parts_in(source)
    schema = parts[0].schema
    pieces = [piece for part in parts for piece in _row_groups(part, rows(len(schema)))]
    return LargeSource(file_name(source), schema, pieces)


@final
@frozen
class BatchReader:
    """Some columns of a source, so many rows at a time."""

    schema: Any
    rows: int

    def map(self, function: Callable[[Any], T], pieces: Iterable[Any]) -> Iterator[T]:
        """A function of each batch, as an Arrow table. An error says where that batch is."""
        for piece in pieces:
            if isinstance(piece, RowGroups):
                name, start = piece.part.path, piece.start
                tables = piece.tables(self.schema.names, self.rows)
            else:
                name, start, tables = "a partition of the Dask DataFrame", 0, self._tables(piece)
            with naming(name):
                for table in tables:
                    with counting_from(rows=start):
                        result = function(table)
                    start += table.num_rows
                    yield result

    def _tables(self, partition: Any) -> Iterator[Any]:
        frame = partition.compute() if hasattr(type(partition), "compute") else partition
        frame = frame.rename(columns=str)[self.schema.names]
        for start in range(0, len(frame), self.rows):
            try:
                table = pa.Table.from_pandas(frame.iloc[start : start + self.rows], None, False)
                yield pa.table({f.name: _as_declared(table[f.name], f) for f in self.schema})
            except pa.ArrowException as error:
                raise DataError(f"it does not fit the frame's dtypes ({error})") from None


def _clues(
    reader: BatchReader, features: Mapping[str, Feature], style: Style, pieces: Iterable[Any]
) -> dict[str, Clues]:
    each = reader.map(lambda arrow: clues_for(parquet_table(arrow, style), features), pieces)
    return reduce(merge_clues, each, {})


def _as_declared(cells: Any, field: Any) -> Any:
    if is_measure(field.type):
        return cells.cast(field.type)
    if is_measure(cells.type):
        message = f"column {field.name!r} holds {cells.type} values: give it their dtype"
        raise DataError(message, column=field.name)
    return cells


def _row_groups(part: Part, least: int) -> Iterator[RowGroups]:
    with naming(part.path), parquet_file(part.path) as file:
        sizes = [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)]
    first = start = rows = 0
    for end, size in enumerate(sizes, 1):
        rows += size
        if rows >= least or (rows and end == len(sizes)):
            yield RowGroups(part, range(first, end), start, rows)
            first, start, rows = end, start + rows, 0
