"""Predictions for a large table, written part by part."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, final

import pyarrow as pa
from attrs import frozen
from pyarrow.parquet import ParquetWriter

from funtree.core.model import TreeOrModel, needs, tree_of
from funtree.core.stats import Counts
from funtree.data.places import located
from funtree.data.sources import Names, resolve_all
from funtree.data.words import cell_text
from funtree.errors import DataError
from funtree.infer.outcomes import root_counts
from funtree.infer.predict import predict, proba
from funtree.large.budget import Budget
from funtree.large.engines import Engine
from funtree.large.pieces import Reader, source_of
from funtree.support.writing import FileName, real_path


@final
@frozen
class _Answers:
    """The output for one batch: the kept columns, the prediction, and perhaps probabilities."""

    tree: TreeOrModel
    places: Mapping[str, str]  # the column of each feature
    kept: Sequence[str]
    shares: bool

    def __call__(self, table: Any) -> Any:
        rows = {name: table[place] for name, place in self.places.items()} or table
        root = tree_of(self.tree).stats
        said = pa.array(root.labels).type if isinstance(root, Counts) else pa.float64()
        answers = {"prediction": pa.array(predict(self.tree, rows), said)}
        if self.shares:
            names = (f"p_{cell_text(label)}" for label in root.labels)
            answers |= zip(names, proba(self.tree, rows).T, strict=True)
        kept: dict[str, Any] = {}
        for column in self.kept:
            name = column
            while name in kept or name in answers:
                name = f"input_{name}"
            kept[name] = table[column]
        return pa.table(kept | answers)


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
    reader = Reader(pa.schema(f for f in found.schema if f.name in used), budget.block(len(used)))
    answers = _Answers(tree, places, [name for name in names if name in kept], shares)
    if not (shards := found.shards(engine)):
        raise DataError(f"{found.name}: the table has no rows")
    with _drafted(real_path(folder)) as draft:
        works = [
            partial(_write, reader, answers, str(draft / f"part-{i:05}"))
            for i in range(len(shards))
        ]
        return sum(engine.each(works, shards))


def _write(reader: Reader, answers: _Answers, stem: str, pieces: Iterable[Any]) -> int:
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
