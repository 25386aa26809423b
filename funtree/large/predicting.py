"""Predictions for a source of any size, a batch at a time: into a folder, or to a caller.

The notation of every column is settled before the first batch, so the answers are those that the
whole table would get. Whatever loads Arrow is imported only when it is needed.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, final

from attrs import evolve, frozen

from funtree.core.model import TreeOrModel, needs, tree_of
from funtree.core.schema import Schema
from funtree.data.opening import FileOptions, file_name, is_many, is_parquet
from funtree.data.parts import would_join
from funtree.data.sources import Names, RawTable, located, resolve_all, table_of
from funtree.data.text import Notation, Style
from funtree.errors import DataError, counting_from, naming, option
from funtree.infer.covering import covering_columns
from funtree.infer.novelty import Novelty
from funtree.infer.predict import by_label, root_counts, routed, with_kept
from funtree.large.engines import MEMORY, Budget, engine_for
from funtree.stage import stage
from funtree.support.writing import FileName, real_path, whole_folder

if TYPE_CHECKING:
    from funtree.large.batches import BatchReader

T = TypeVar("T")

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

    `executor` and `memory` are as for `scan`. The Parquet files in `folder` hold the columns named
    in `keep`, then `prediction`, and with `proba` a `p_LABEL` for each class. A Model that
    `conformal` has calibrated adds `low` and `high`, or `set`. In the order of their names, the
    files' rows are in the source's order. They appear only once all are complete. The folder may
    exist if it is empty, and may not lie among the source's parts. A cluster's workers must all be
    able to write it.
    """
    from funtree.large.batches import source_of

    budget = Budget(memory)
    engine = engine_for(executor, budget)
    classes = root_counts(tree_of(tree), "proba").labels if proba else ()
    found, wanted = source_of(source, budget.block), needs(tree)
    if is_many(source) and would_join(real_path(folder) / _PART.format(0, 0), source):
        raise DataError(f"files in {folder} would be parts of the source: name another folder")
    names = found.schema.names
    places, kept = located(wanted, names, wanted), resolve_all("keep", keep, names)
    used = {*places.values(), *kept} or names[:1]
    reader = found.reader(used, budget.block(len(used) + len(classes)), budget)
    engine = found.engine_within(reader, engine)
    with whole_folder(folder) as draft:
        found = found.computed(reader, engine)
        shards = found.shards(engine)
        notations = found.notations(wanted, engine, budget, Style())
        answers = _Answers(tree, notations, [name for name in names if name in kept], proba)
        works = [partial(_write, reader, answers, draft, i) for i in range(len(shards))]
        total = sum(engine.each(works, shards), Novelty())
    total.note()
    return total.rows


def answered(
    path: str, wanted: Schema, options: Mapping[str, Any], answer: Callable[[RawTable], T]
) -> Iterator[T]:
    """The answer to each batch of a file's rows. There is at least one."""
    by_row_groups = path != "-" and (is_many(path) or _is_parquet_file(path))
    answer_batches = _of_parquet if by_row_groups else _of_file
    return answer_batches(path, wanted, FileOptions(**options), answer)


@final
@frozen
class _Answers:
    """The output for one batch: the kept columns, the prediction, and perhaps probabilities."""

    tree: TreeOrModel
    notations: Mapping[str, Notation]
    kept: Sequence[str]
    shares: bool

    def __call__(self, table: Any) -> tuple[Any, Novelty]:
        import pyarrow as pa

        found = routed(self.tree, evolve(table_of(table), notations=self.notations))
        root = tree_of(self.tree).stats
        predicted = pa.array(root.labels).type if root.task == "classification" else pa.float64()
        answers = {"prediction": pa.array(found.predictions(), predicted)}
        if self.shares:
            answers |= by_label(root, found.shares().T)
        for name, cells in covering_columns(self.tree, found, list).items():
            answers[name] = pa.array(cells, pa.list_(predicted) if name == "set" else predicted)
        kept = ((name, table[name]) for name in self.kept)
        return pa.table(with_kept(answers, kept)), found.novelty


def _write(
    reader: "BatchReader", answers: _Answers, folder: Path, shard: int, pieces: Iterable[Any]
) -> Novelty:
    """A file for each piece. Writing one again, as after a worker's death, gives the same file."""
    from pyarrow.parquet import ParquetWriter

    total = Novelty()
    for i, piece in enumerate(pieces):
        batches = reader.map(answers, [piece])
        if (first := next(batches, None)) is not None:
            with ParquetWriter(folder / _PART.format(shard, i), first[0].schema) as writer:
                for table, new in chain([first], batches):
                    writer.write_table(table)
                    total += new
    return total


def _of_file(
    path: str, wanted: Schema, options: FileOptions, answer: Callable[[RawTable], T]
) -> Iterator[T]:
    from funtree.data.formats import batches_in

    done = 0
    for rows in batches_in(path, wanted, options, BATCH):
        with naming(file_name(path)), counting_from(rows=done):
            answers = answer(rows)
        yield answers
        done += len(rows)


def _of_parquet(
    path: str, wanted: Schema, options: FileOptions, answer: Callable[[RawTable], T]
) -> Iterator[T]:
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

    def answers(arrow: Any) -> T:
        return answer(evolve(parquet_table(arrow, style), notations=notations))

    if source.pieces:
        yield from source.reader(names, rows(len(names)), budget).map(answers, source.pieces)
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
