"""A source in pieces, each of which can be read by itself, a batch of rows at a time."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from importlib import import_module
from itertools import accumulate, groupby
from math import ceil
from operator import itemgetter
from typing import Any, NamedTuple, Self, TypeVar, final

import pyarrow as pa
from attrs import evolve, frozen
from toolz import concat

from funtree.core.schema import Feature, Schema
from funtree.data.frames import is_dask_frame
from funtree.data.notation import Clues, merge_clues
from funtree.data.opening import file_name, is_many
from funtree.data.parquet import parquet_table, parts_in
from funtree.data.rows import clues_for
from funtree.data.sources import located
from funtree.data.text import Notation, Style
from funtree.errors import DataError, counting_from, naming, option
from funtree.large.engines import Budget, Engine, Job, Shard, Threads
from funtree.large.row_groups import RowGroups, joined, row_groups
from funtree.large.shelf import Shelf, Shelved
from funtree.large.store import is_measure
from funtree.support.figures import figure

T = TypeVar("T")

_PARTITION = "a partition of the Dask DataFrame"
_SHARD_BYTES = 512_000_000  # of blocks. Dask spills and moves a shard as a whole


class LargeSource(NamedTuple):
    """A table's name, Arrow schema and pieces: `RowGroups`, or a Dask frame's partitions."""

    name: str
    schema: Any
    pieces: Sequence[Any]

    def engine_within(self, reader: "BatchReader", engine: Engine) -> Engine:
        """The engine, with no more threads than have room for the largest page and the next."""
        pages = (p.large_pages.items() for p in self.pieces if isinstance(p, RowGroups))
        needed = (page for page in concat(pages) if page[0] in reader.schema.names)
        name, size = max(needed, key=itemgetter(1), default=("", 0))
        if not (threads := reader.budget.copies(2 * size)):
            way_out = option("memory", f"{ceil(2 * size / 1e6)}MB") + ", or leave the column out"
            fault = f"column {name!r} is stored in pages of {figure(round(size / 1e6))} MB"
            raise DataError(f"{self.name}: {fault}: give " + way_out, column=name)
        if isinstance(engine, Threads):
            return evolve(engine, width=min(engine.width, threads))
        return engine

    def computed(self, reader: "BatchReader", engine: Engine) -> Self:
        """With the partitions of a Dask frame computed together, once for all passes.

        One at a time, each would repeat the work that it shares with the rest, such as a shuffle.
        A cluster sees to that itself. Otherwise the reader's columns wait on a shelf.
        """
        if not isinstance(engine, Threads) or not any(map(_is_delayed, self.pieces)):
            return self
        dask: Any = import_module("dask")
        scheduler = getattr(dask.base.get_scheduler(), "__self__", None)
        if hasattr(scheduler, "nthreads"):  # a default Client, which may hold the frame's inputs
            return self._replace(pieces=dask.persist(*self.pieces))
        tasks = map(dask.delayed(partial(reader.shelved, Shelf())), self.pieces)
        shelved = dask.compute(*tasks, scheduler="threads", num_workers=engine.width)
        return self._replace(pieces=shelved)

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

    def reader(self, names: Collection[str | None], rows: int, budget: Budget) -> "BatchReader":
        """A reader of these columns alone."""
        return BatchReader(pa.schema(f for f in self.schema if f.name in names), rows, budget)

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
        reader = self.reader(features, budget.block(len(features)), budget)
        work = partial(_clues, reader, features, style)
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
    pieces = [piece for part in parts for piece in row_groups(part, rows(len(schema)))]
    return LargeSource(file_name(source), schema, pieces)


@final
@frozen
class BatchReader:
    """Some columns of a source, so many rows at a time, or fewer if their cells are long."""

    schema: Any
    rows: int
    budget: Budget

    def map(self, function: Callable[[Any], T], pieces: Iterable[Any]) -> Iterator[T]:
        """A function of each batch, as an Arrow table. An error says where that batch is."""
        for piece in pieces:
            if isinstance(piece, RowGroups):
                name, start = piece.part.path, piece.start
                tables = piece.tables(self.schema.names, self.rows, self.budget)
            else:
                name, start = _PARTITION, 0
                tables = joined(self._batches(piece), self.rows, self.budget)
            with naming(name):
                for table in tables:
                    with counting_from(rows=start):
                        result = function(table)
                    start += table.num_rows
                    yield result

    def shelved(self, shelf: Shelf, frame: Any) -> Shelved:
        """A partition, put on the shelf."""
        with naming(_PARTITION):
            table = self._converted(frame)
        return shelf.put(self._sliced(table), table.schema)

    def _batches(self, partition: Any) -> Iterator[Any]:
        if callable(partition) and not _is_delayed(partition):
            yield from (batch.select(self.schema.names) for batch in partition())
        else:
            frame = partition.compute() if _is_delayed(partition) else partition
            yield from self._sliced(self._converted(frame))

    def _converted(self, frame: Any) -> Any:
        try:
            table = pa.Table.from_pandas(frame.rename(columns=str)[self.schema.names], None, False)
            return pa.table({f.name: _as_declared(table[f.name], f) for f in self.schema})
        except pa.ArrowException as error:
            raise DataError(f"it does not fit the frame's dtypes ({error})") from None

    def _sliced(self, table: Any) -> Iterator[Any]:
        rows = min(self.rows, self.budget.rows_of(table.nbytes / max(table.num_rows, 1)))
        return (batch for batch in table.to_batches(rows) if batch.num_rows)


def _is_delayed(piece: Any) -> bool:
    return hasattr(type(piece), "compute")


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
