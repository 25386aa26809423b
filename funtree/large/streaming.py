"""Answers for the rows of a file of any size or of standard input, a batch at a time."""

import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from attrs import evolve

from funtree.core.schema import Schema
from funtree.core.values import Value
from funtree.data.opening import FileOptions, file_name, is_many
from funtree.data.sources import RawTable, located
from funtree.errors import DataError, DataWarning, counting_from, naming, option
from funtree.large.engines import MEMORY, Budget, byte_count, engine_for
from funtree.support.figures import figure

Columns: TypeAlias = dict[str, list[Value]]
Answer: TypeAlias = Callable[[RawTable], Columns]

BATCH = 1 << 23  # bytes


def answered(
    path: str, wanted: Schema, options: Mapping[str, Any], answer: Answer
) -> Iterator[Columns]:
    """At least one batch of answers. A note that later batches repeat is given once."""
    topics: set[Hashable] = set()
    is_parquet = path != "-" and (is_many(path) or _is_parquet_file(path))
    answer_batches = _of_parquet if is_parquet else _of_file
    batches = answer_batches(path, wanted, FileOptions(**options), answer)
    count = 0
    while True:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", DataWarning)
            batch = next(batches, None)
        for warning in (each.message for each in caught):
            topic = warning.topic if isinstance(warning, DataWarning) else str(warning)
            if topic not in topics:
                warnings.warn(warning, stacklevel=2)
            topics.add(topic)
        if batch is None:
            break
        yield batch
        count += 1
    if topics and count > 1:
        text = f"was read in {figure(count)} batches: a note counts the first that it is about"
        warnings.warn(f"{file_name(path)} {text}", DataWarning, stacklevel=2)


def _of_file(path: str, wanted: Schema, options: FileOptions, answer: Answer) -> Iterator[Columns]:
    from funtree.data.formats import batches_in  # which loads Arrow

    done = 0
    for rows in batches_in(path, wanted, options, BATCH):
        with naming(file_name(path)), counting_from(rows=done):
            answers = answer(rows)
        yield answers
        done += len(rows)


def _of_parquet(
    path: str, wanted: Schema, options: FileOptions, answer: Answer
) -> Iterator[Columns]:
    from funtree.data.parquet import parquet_table
    from funtree.large.batches import source_of
    from funtree.large.predicting import notations_in

    if options.sheet is not None:
        raise DataError(f"{path}: " + option("sheet") + " is for workbooks, and this is not one")

    def rows(columns: int) -> int:
        return BATCH // (8 * columns + 8) + 1

    source, style, budget = source_of(path, rows), options.style(), Budget(byte_count(MEMORY))
    names = source.schema.names
    with naming(path):
        located(wanted, names, wanted)
    notations = notations_in(source, wanted, engine_for(None, budget), budget, style)

    def answers(arrow: Any) -> Columns:
        return answer(evolve(parquet_table(arrow, style), notations=notations))

    if source.pieces:
        yield from source.reader(names, rows(len(names))).map(answers, source.pieces)
    else:
        with naming(path):
            yield answers(source.schema.empty_table())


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
