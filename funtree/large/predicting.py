"""Predictions for a large table, written part by part into a folder that appears when complete."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from itertools import chain
from pathlib import Path
from typing import Any, final

import pyarrow as pa
from attrs import evolve, frozen
from pyarrow.parquet import ParquetWriter

from funtree.core.model import TreeOrModel, needs, tree_of
from funtree.core.schema import Feature, Schema
from funtree.data.notation import Clues, notation_from
from funtree.data.parquet import parquet_table
from funtree.data.rows import clues_for
from funtree.data.sources import Names, located, resolve_all, table_of
from funtree.data.text import Notation, Style
from funtree.infer.predict import by_label, predict, proba, root_counts, with_kept
from funtree.large.batches import BatchReader, LargeSource, source_of
from funtree.large.engines import Budget, Engine, Job
from funtree.large.store import is_measure
from funtree.support.writing import FileName, real_path


@final
@frozen
class _Answers:
    """The output for one batch: the kept columns, the prediction, and perhaps probabilities."""

    tree: TreeOrModel
    notations: Mapping[str, Notation]
    kept: Sequence[str]
    shares: bool

    def __call__(self, table: Any) -> Any:
        rows = evolve(table_of(table), notations=self.notations)
        root = tree_of(self.tree).stats
        predicted = pa.array(root.labels).type if root.task == "classification" else pa.float64()
        answers = {"prediction": pa.array(predict(self.tree, rows), predicted)}
        if self.shares:
            answers |= by_label(root, proba(self.tree, rows).T)
        return pa.table(with_kept(answers, ((name, table[name]) for name in self.kept)))


def written(
    tree: TreeOrModel,
    source: Any,
    folder: FileName,
    keep: Names,
    shares: bool,
    engine: Engine,
    budget: Budget,
) -> int:
    """The work of `predict_into`."""
    if shares:
        root_counts(tree_of(tree), "proba")
    found, wanted = source_of(source, budget.block), needs(tree)
    names = found.schema.names
    places, kept = located(wanted, names, wanted), resolve_all("keep", keep, names)
    used = {*places.values(), *kept} or names[:1]
    reader, shards = found.reader(used, budget.block(len(used))), found.shards(engine)
    with _drafted(real_path(folder)) as draft:
        notations = notations_in(found, wanted, engine, budget, Style())
        answers = _Answers(tree, notations, [name for name in names if name in kept], shares)
        works = [
            partial(_write, reader, answers, str(draft / f"part-{i:05}"))
            for i in range(len(shards))
        ]
        return sum(engine.each(works, shards))


def notations_in(
    source: LargeSource, wanted: Schema, engine: Engine, budget: Budget, style: Style
) -> dict[str, Notation]:
    """The notation of each column that holds a tree's numbers or dates as text.

    That takes a pass over those columns, but there are seldom any. Of the `style`, only the cells
    that are listed as missing apply to Parquet.
    """
    measures = {field.name for field in source.schema if is_measure(field.type)}
    features = {
        place: wanted[name]
        for name, place in located(wanted, source.schema.names, wanted).items()
        if wanted[name].kind not in ("text", "boolean", None) and place not in measures
    }
    if not features or not source.pieces:
        return {}
    work = partial(_clues, source.reader(features, budget.block(len(features))), features, style)
    (clues,) = engine.run([Job(work, _added)], source.shards(engine))
    return {place: notation_from(each, Style()) for place, each in clues.items()}


def _clues(
    reader: BatchReader, features: Mapping[str, Feature], style: Style, pieces: Iterable[Any]
) -> dict[str, Clues]:
    each = reader.map(lambda arrow: clues_for(parquet_table(arrow, style), features), pieces)
    return reduce(_added, each, dict.fromkeys(features, Clues()))


def _added(a: Mapping[str, Clues], b: Mapping[str, Clues]) -> dict[str, Clues]:
    return {place: a[place] + b[place] for place in a}


def _write(reader: BatchReader, answers: _Answers, stem: str, pieces: Iterable[Any]) -> int:
    """A file for each piece. Writing one again, as after a worker's death, gives the same file."""
    rows = 0
    for i, piece in enumerate(pieces):
        tables = reader.map(answers, [piece])
        if (first := next(tables, None)) is not None:
            with ParquetWriter(f"{stem}-{i:05}.parquet", first.schema) as writer:
                for table in chain([first], tables):
                    writer.write_table(table)
                    rows += table.num_rows
    return rows


@contextmanager
def _drafted(folder: Path) -> Iterator[Path]:
    """A spare folder that takes this name once it is complete, and is otherwise removed."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(errno.EEXIST, "it exists, and is no empty folder", str(folder))
    draft = folder.with_name(f".funtree-{os.urandom(8).hex()}")
    try:
        draft.mkdir()
        yield draft
        draft.replace(folder)
    except OSError as error:  # which would name the draft, or nothing
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise OSError(error.errno, reason, str(folder)) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
