"""Predictions for a source of any size, a batch at a time: into a folder, or to a caller.

The notation of every column is settled before the first batch, so the answers are those that the
whole table would get. Whatever loads Arrow is imported only when it is needed.
"""

import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, final

from attrs import evolve, frozen

from funtree.core.model import TreeOrModel, needs, tree_of
from funtree.core.schema import Schema
from funtree.core.values import Value
from funtree.data.opening import FileOptions, file_name, is_many, is_parquet
from funtree.data.parts import would_join
from funtree.data.sources import Names, RawTable, located, resolve_all, table_of
from funtree.data.text import Notation, Style
from funtree.errors import DataError, DataWarning, counting_from, naming, option
from funtree.infer.predict import by_label, predict, proba, root_counts, with_kept
from funtree.large.engines import MEMORY, Budget, engine_for
from funtree.stage import stage
from funtree.support.figures import figure
from funtree.support.writing import FileName, real_path, whole_folder

if TYPE_CHECKING:
    from funtree.large.batches import BatchReader

Columns: TypeAlias = dict[str, list[Value]]
Answer: TypeAlias = Callable[[RawTable], Columns]

BATCH = 1 << 23  # bytes

_PART = "part-{:05}-{:05}.parquet"  # by shard and piece


@stage
def predict_into(
    tree: TreeOrModel,
    /,
    *,
    source: Any,
    folder: FileName,
    keep: Names = (),
    proba: bool = False,
    executor: Any = None,
    memory: int | str = MEMORY,
) -> int:
    """Predict the rows of a source that `scan` would take into a new folder, and count them.

    Its Parquet files hold the columns named in `keep`, then `prediction`, and with `proba` a
    `p_LABEL` for each class. In the order of their names, their rows are in the source's order.
    They appear only once all are complete. The folder may exist if it is empty, and may not lie
    among the source's parts. A cluster's workers must all be able to write it.
    """
    from funtree.large.batches import source_of

    budget = Budget(memory)
    engine = engine_for(executor, budget)
    if proba:
        root_counts(tree_of(tree), "proba")
    found, wanted = source_of(source, budget.block), needs(tree)
    if is_many(source) and would_join(real_path(folder) / _PART.format(0, 0), source):
        raise DataError(f"files in {folder} would be parts of the source: name another folder")
    names = found.schema.names
    places, kept = located(wanted, names, wanted), resolve_all("keep", keep, names)
    used = {*places.values(), *kept} or names[:1]
    reader, shards = found.reader(used, budget.block(len(used))), found.shards(engine)
    with whole_folder(folder) as draft:
        notations = found.notations(wanted, engine, budget, Style())
        answers = _Answers(tree, notations, [name for name in names if name in kept], proba)
        works = [partial(_write, reader, answers, draft, i) for i in range(len(shards))]
        return sum(engine.each(works, shards))


def answered(
    path: str, wanted: Schema, options: Mapping[str, Any], answer: Answer
) -> Iterator[Columns]:
    """At least one batch of answers. A note that later batches repeat is given once."""
    topics: set[Hashable] = set()
    by_row_groups = path != "-" and (is_many(path) or _is_parquet_file(path))
    answer_batches = _of_parquet if by_row_groups else _of_file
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


@final
@frozen
class _Answers:
    """The output for one batch: the kept columns, the prediction, and perhaps probabilities."""

    tree: TreeOrModel
    notations: Mapping[str, Notation]
    kept: Sequence[str]
    shares: bool

    def __call__(self, table: Any) -> Any:
        import pyarrow as pa

        rows = evolve(table_of(table), notations=self.notations)
        root = tree_of(self.tree).stats
        predicted = pa.array(root.labels).type if root.task == "classification" else pa.float64()
        answers = {"prediction": pa.array(predict(self.tree, rows), predicted)}
        if self.shares:
            answers |= by_label(root, proba(self.tree, rows).T)
        return pa.table(with_kept(answers, ((name, table[name]) for name in self.kept)))


def _write(
    reader: "BatchReader", answers: _Answers, folder: Path, shard: int, pieces: Iterable[Any]
) -> int:
    """A file for each piece. Writing one again, as after a worker's death, gives the same file."""
    from pyarrow.parquet import ParquetWriter

    rows = 0
    for i, piece in enumerate(pieces):
        tables = reader.map(answers, [piece])
        if (first := next(tables, None)) is not None:
            with ParquetWriter(folder / _PART.format(shard, i), first.schema) as writer:
                for table in chain([first], tables):
                    writer.write_table(table)
                    rows += table.num_rows
    return rows


def _of_file(path: str, wanted: Schema, options: FileOptions, answer: Answer) -> Iterator[Columns]:
    from funtree.data.formats import batches_in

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

    if options.sheet is not None:
        raise DataError(f"{path}: " + option("sheet") + " is for workbooks, and this is not one")

    def rows(columns: int) -> int:
        return BATCH // (8 * columns + 8) + 1

    source, style, budget = source_of(path, rows), options.style(), Budget(MEMORY)
    names = source.schema.names
    with naming(path):
        located(wanted, names, wanted)
    notations = source.notations(wanted, engine_for(None, budget), budget, style)

    def answers(arrow: Any) -> Columns:
        return answer(evolve(parquet_table(arrow, style), notations=notations))

    if source.pieces:
        yield from source.reader(names, rows(len(names))).map(answers, source.pieces)
    else:
        with naming(path):
            yield answers(source.schema.empty_table())


def _is_parquet_file(path: str) -> bool:
    """Whether it is one that is large enough to be worth reading in batches."""
    file = Path(path).expanduser()
    try:
        if not file.is_file() or file.stat().st_size <= BATCH // 64:
            return False
        with file.open("rb") as stream:
            return is_parquet(stream.read(1024))
    except OSError:  # which reading it will report
        return False
