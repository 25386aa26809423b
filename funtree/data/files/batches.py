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
from toolz import keyfilter

from funtree.core.schema import Schema
from funtree.data.files.delimited import delimited, last_row_end
from funtree.data.files.formats import file_table, header_in, is_arff
from funtree.data.files.layout import Grid, NamedColumns, occupied_columns
from funtree.data.files.opening import ZIP, FileOptions, decoded, file_name, unpacked_blocks
from funtree.data.plan.notation import Clues, notation_from
from funtree.data.rows import clues_for
from funtree.data.sources import RawTable, located
from funtree.data.text import Notation, Words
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
