"""A text file of any size as rows to predict, a batch at a time.

The file's opening gives its dialect. Whatever else depends on all of its cells is summarised in
passes over it before the first batch is given, so the batches are read as the whole would be.
Usually that is one pass, since a question is put only to the columns that leave it open.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import TypeAlias

from attrs import evolve

from funtree.core.schema import Feature, Schema
from funtree.data.files.delimited import delimited, last_row_end
from funtree.data.files.formats import header_in, is_arff, table_in
from funtree.data.files.layout import (
    Grid,
    column_names,
    comma_columns,
    empty_columns,
    occupied_columns,
    text_table,
)
from funtree.data.files.opening import ZIP, FileOptions, decoded, file_name, unpacked_blocks
from funtree.data.plan.notation import Clues, has_decimal_commas, notation_from
from funtree.data.rows import clues_for
from funtree.data.sources import RawTable, located
from funtree.data.text import Style, Words
from funtree.errors import counting_from, naming

Blocks: TypeAlias = Callable[[], Iterator[bytes]]  # a file's bytes, from its start at each call

_LONGEST_ROW = 1 << 22  # bytes


def batches_in(path: str, wanted: Schema, options: FileOptions, size: int) -> Iterator[RawTable]:
    """The rows of `read_rows`, from about `size` bytes at a time. There is at least one batch.

    Only separated text can be cut at a byte, so a file of any other kind comes all at once.
    """
    with naming(file_name(path)), _rereadable(path, size) as blocks:
        stretches = _stretches(blocks())
        first, second = next(stretches), next(stretches, None)
        if second is None or options.sheet is not None or is_arff(decoded(first, options.encoding)):
            whole = BytesIO(b"".join([first, second or b"", *stretches]))
            table = table_in(whole, options, wanted, every_row=True)
            located(wanted, table.names, wanted)
            yield table
        else:
            del stretches, second
            yield from _LongFile(blocks, first, wanted, options).batches()


class _LongFile:
    """Separated text of several stretches. Each call of a generator here is a pass over it."""

    def __init__(self, blocks: Blocks, first: bytes, wanted: Schema, options: FileOptions) -> None:
        self._blocks, self._wanted, self._options = blocks, wanted, options
        text = decoded(first, options.encoding)
        self._first_size = len(first), text.count(b"\n")
        self._first, self._dialect = delimited(text, options, wanted)
        empty = empty_columns(self._first, self._later())
        grid = occupied_columns(self._first, empty)
        self._header, _ = header_in(grid, options, wanted, self._later())
        self._places, self._names = column_names(grid, self._header, empty)

    def batches(self) -> Iterator[RawTable]:
        """The batches, each with the style and notations of the whole."""
        style, commas = self._options.style(), set[int]().union(*map(comma_columns, self._grids()))
        if style.decimal is None:
            style = evolve(style, commas_elsewhere=has_decimal_commas(self._tables(style), commas))
        places = located(self._wanted, self._names, self._wanted)
        features = {place: self._wanted[name] for name, place in places.items()}
        clues = self._clues(features, style, {self._names[i] for i in commas})
        notations = {place: notation_from(each, style) for place, each in clues.items()}
        return (evolve(table, notations=notations) for table in self._tables(style))

    def _clues(
        self, features: dict[str, Feature], style: Style, commas: set[str]
    ) -> dict[str, Clues]:
        """The clues in the features' columns, of which those named in `commas` may hold one."""
        clues = dict.fromkeys(features, Clues())

        def is_open(place: str) -> bool:
            if features[place].kind == "number":
                return style.decimal is None and (style.commas_elsewhere or place in commas)
            return features[place].kind != "boolean" and clues[place].words is not Words.TEXT

        tables = self._tables(style)
        while asked := {place: each for place, each in features.items() if is_open(place)}:
            if (table := next(tables, None)) is None:
                break
            for place, found in clues_for(table, asked).items():
                clues[place] += found
        return clues

    def _tables(self, style: Style) -> Iterator[RawTable]:
        return (text_table(grid, self._names, style) for grid in self._grids())

    def _grids(self) -> Iterator[Grid]:
        """The table's own columns, below any header."""
        yield [self._first[i][int(self._header) :] for i in self._places]
        for grid in self._later():
            yield [grid[i] for i in self._places]

    def _later(self) -> Iterator[Grid]:
        """All the cells of each stretch after the first."""
        (start, lines), rows = self._first_size, len(self._first[0]) - 1
        for stretch in islice(_stretches(self._blocks()), 1, None):
            text = decoded(stretch, self._options.encoding, start)
            with counting_from(rows=rows, lines=lines):
                grid = self._dialect.rows(text)
            yield grid
            start, lines, rows = (
                start + len(stretch),
                lines + text.count(b"\n"),
                rows + len(grid[0]),
            )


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
