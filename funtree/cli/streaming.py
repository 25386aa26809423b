"""Answers for the rows of a file of any size, a batch at a time.

Each batch of a text file is read behind the file's opening lines, whose own answers are then
dropped. So the separator, header and styles are judged for every batch as they were for the first.
"""

import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, TypeAlias

from funtree.cli.reading import naming
from funtree.core.schema import Schema
from funtree.core.values import Value
from funtree.data.files.opening import ZIP, FileOptions, file_name, is_many, unpacked_blocks
from funtree.data.places import located
from funtree.data.read import read_rows
from funtree.data.sources import RawTable
from funtree.errors import DataError, DataWarning, Message, message_of, option, parts_of

Columns: TypeAlias = dict[str, list[Value]]
Answer: TypeAlias = Callable[[RawTable], Columns]

BATCH = 1 << 23  # bytes
_OPENING = 1 << 17
_LONGEST_ROW = 1 << 22
# A quote after a letter or digit, as in 5" pipe, opens nothing.
_ROWS = re.compile(rb'(?:(?:[^"\n]++|(?<=\w)"++|(?:"[^"]*+")++)*+\n)*+')
_PARTICULARS = re.compile(r"(?<= holds ).*|(?:[\d,]+ of )?[\d,]+ rows?\b")  # of one batch
# What a message quotes is the user's own text.
_PLACE = re.compile(r"""\b(line|row) (\d+)\b|(?<!\w)(?:'[^']*'|"[^"]*")""")


def answered(
    path: str, wanted: Schema, options: Mapping[str, Any], answer: Answer
) -> Iterator[Columns]:
    """At least one batch of answers. A note that later batches repeat is given once."""
    name = file_name(path)
    told: set[str] = set()
    is_parquet = path != "-" and (is_many(path) or _is_parquet_file(path))
    batches = (_of_parquet if is_parquet else _of_file)(path, wanted, options, answer)
    for number in range(sys.maxsize):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", DataWarning)
            batch = next(batches, None)
        for each in caught:
            gist = _PARTICULARS.sub("", str(each.message))
            if not number or gist not in told:
                warnings.warn(each.message, stacklevel=2)
            told.add(gist)
        if batch is None:
            break
        yield batch
    if told and number > 1:
        said = f"{name} was read in {number:,} batches: a note counts the first that it is about"
        warnings.warn(said, DataWarning, stacklevel=2)


def _is_parquet_file(path: str) -> bool:
    file = Path(path).expanduser()
    try:
        if not file.is_file() or file.stat().st_size <= BATCH // 64:
            return False
        with file.open("rb") as stream:
            opening = stream.read(1024)
    except OSError:  # which reading it will report
        return False
    return opening.startswith(b"PAR1") and b"\0" in opening


def _of_parquet(
    path: str, wanted: Schema, options: Mapping[str, Any], answer: Answer
) -> Iterator[Columns]:
    from funtree.data.files.parquet import parquet_table
    from funtree.large.pieces import Reader, source_of

    if "sheet" in options:
        raise DataError(f"{path}: " + option("sheet") + " is for workbooks, and this is not one")
    style = FileOptions(**options).style()

    def answers(arrow: Any) -> Columns:
        located(wanted, arrow.column_names, wanted)
        return answer(parquet_table(arrow, style))

    def rows(columns: int) -> int:
        return BATCH // (8 * columns + 8) + 1

    _, schema, pieces = source_of(path, rows)
    if pieces:
        yield from Reader(schema, rows(len(schema))).map(answers, pieces)
    else:
        with naming(path):
            yield answers(schema.empty_table())


def _of_file(
    path: str, wanted: Schema, options: Mapping[str, Any], answer: Answer
) -> Iterator[Columns]:
    def read(data: bytes, name: str) -> RawTable:
        file = BytesIO(data)
        file.name = name
        return read_rows(file, wanted, **options)

    name, first, opening = file_name(path), b"", b""
    skipped, before = 0, Counter[str]()  # the opening's rows, and the lines and rows that are done
    for text in _named(name, _stretches(path)):
        if first and not opening:
            opening = first[: _last_break(first[:_OPENING]) or len(first)]
            with warnings.catch_warnings(action="ignore"):
                skipped = len(read(opening, name))
        with _renumbering({"line": opening.count(b"\n"), "row": skipped}, before):
            rows = read(opening + text, name)
            with naming(name):
                answers = answer(rows)
        yield {column: cells[skipped:] for column, cells in answers.items()}
        first = text
        before.update(line=text.count(b"\n"), row=len(rows) - skipped)


@contextmanager
def _renumbering(opening: Mapping[str, int], before: Mapping[str, int]) -> Iterator[None]:
    """Have an error count lines and rows from the start of the file, and not of the batch."""

    def in_file(found: re.Match[str]) -> str:
        unit, number = found[1], int(found[2] or 0)
        is_later = unit and number > opening[unit]
        return f"{unit} {number - opening[unit] + before[unit]}" if is_later else found[0]

    try:
        yield
    except DataError as error:
        said = message_of(error)
        parts = (_PLACE.sub(in_file, p) if isinstance(p, str) else p for p in parts_of(said))
        raise DataError(Message(_PLACE.sub(in_file, said), tuple(parts))) from None


def _named(name: str, stretches: Iterator[bytes]) -> Iterator[bytes]:
    with naming(name):
        yield from stretches


def _stretches(path: str) -> Iterator[bytes]:
    """Whole rows of text at a time. A file of any other kind comes all at once."""
    blocks = unpacked_blocks(path, BATCH)
    pending = next(blocks, b"")
    if b"\0" in pending or pending.startswith(ZIP):
        pending = b"".join([pending, *blocks])
    for block in blocks:
        end = _last_break(pending)
        if len(pending) - end > _LONGEST_ROW:  # a quote never closes, which reading will report
            end = pending.rfind(b"\n") + 1
        if end:
            yield pending[:end]
        pending = pending[end:] + block
    yield pending


def _last_break(text: bytes) -> int:
    """The end of the last line that is not blank and leaves no quote open; 0 if there is none."""
    rows = _ROWS.match(text)
    filled = len(rows[0].rstrip()) if rows else 0
    return filled and text.index(b"\n", filled) + 1
