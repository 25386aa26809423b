"""New rows, read as a schema knows their columns.

Nothing is inferred here: the schema says what each column is, and one that cannot be that is an
error rather than a trip down the default branches.
"""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from funtree.core.model import needs
from funtree.core.nodes import Tree
from funtree.core.schema import Feature, Schema, task_of
from funtree.core.values import Value, category, kind
from funtree.data.arrays import from_codes
from funtree.data.columns import (
    MISSING,
    Categories,
    Column,
    as_categories,
    categories,
    compacted,
    factorised,
)
from funtree.data.dataset import Dataset, Unnamed, check_dataset
from funtree.data.needs import Reader, cell_for, is_coded, parsed, strays
from funtree.data.places import absent_columns, layout, located
from funtree.data.plan.notation import as_written
from funtree.data.sources import Cells, cells_of, column_of, names_of, table_of, unnamed
from funtree.data.text import Text
from funtree.data.words import TRUTHS, is_code, is_marker, is_moment, is_number, number
from funtree.errors import DataError, DataWarning, listed, option
from funtree.support.figures import counted

__all__ = [
    "absent_columns",
    "cell_of",
    "check_task",
    "columns_for",
    "conformed",
    "in_blocks",
    "label_places",
    "labels_for",
    "named_cells",
    "needs",
]

_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.0)?")
_in_blocks = ContextVar("in_blocks", default=False)


def columns_for(rows: Any, wanted: Mapping[str, Feature]) -> tuple[int, dict[str, Column]]:
    """The number of rows, and a column for each wanted feature.

    A feature with thresholds is `Numbers` or `Ranks`, even if the tree also tests it for
    categories. One with categories alone is `Categories`. The arrays may be views of the rows.
    """
    table = table_of(rows)
    if not table.rows and not table.names:
        return 0, {name: conformed(feature, np.empty(0)) for name, feature in wanted.items()}
    places = located(wanted, table.names, _schema(wanted))
    return table.rows, {
        name: _column(feature, table.source(places[name])) for name, feature in wanted.items()
    }


def conformed(feature: Feature, cells: Cells) -> Column:
    """One column as the schema knows it."""
    name = feature.name
    column = _from_file(feature, cells) if isinstance(cells, Text) else column_of(name, cells)
    if isinstance(column, Categories):
        column = compacted(column)
        if column.kind == "text" and feature.kind not in ("text", None):
            column = _parsed(feature, Text(name, column))
    elif feature.kind is None or (feature.ordered and column.kind == feature.kind):
        return column if column.name == name else evolve(column, name=name)
    found = as_categories(column)
    return _holding(feature, found.codes, found.levels)


def named_cells(row: Any, schema: Schema | None = None) -> Mapping[str, Any]:
    """One row, given as a dict, list, tuple, 1-D array or pandas Series, as cells by name.

    Cells without names get those of their places in the schema's table.
    """
    if type(row) is dict and type(next(iter(row), "")) is str:
        return row
    if isinstance(row, Mapping) or (hasattr(row, "to_dict") and getattr(row, "ndim", 0) == 1):
        pairs = list(row.items())
        return _by_name(names_of([k for k, _ in pairs]), [v for _, v in pairs], schema)
    if isinstance(row, np.ndarray) and row.ndim == 1:
        row = list(row) if row.dtype.kind in "Mm" else row.tolist()
    if isinstance(row, np.void) and row.dtype.names:
        return {name: row[name] for name in row.dtype.names}
    if not isinstance(row, Sequence) or isinstance(row, str | bytes | Set):
        shape = f" of shape {row.shape}" if hasattr(row, "shape") else ""
        raise DataError(
            f"one row is a dict, a list, a 1-D array or a Series, not {type(row).__name__}{shape}"
        )
    return _by_name(getattr(row, "_fields", None) or unnamed(len(row)), row, schema)


def cell_of(name: str, cells: Mapping[str, Any], wanted: Mapping[str, Feature]) -> Any:
    """A feature's cell in one row, as the row holds it."""
    if name in cells:
        return cells[name]
    return cells[located([name], list(cells), _schema(wanted))[name]]


def labels_for(data: Dataset, labels: Sequence[Value]) -> NDArray[np.intp]:
    """Each row's index in a tree's labels, or -1 for a label that the tree never saw.

    A few such rows get a note. If they are most of the rows, this is some other target.
    """
    check_dataset(data)
    target = as_categories(data.target)
    rows = np.bincount(target.codes, minlength=len(target.levels))
    return label_places(target, rows * (not _in_blocks.get()), labels)[target.codes]


def label_places(
    target: Categories, rows: NDArray[Any], labels: Sequence[Value]
) -> NDArray[np.intp]:
    """`labels_for` by level, given how many rows have each."""
    read = Reader(Feature(target.name, kind(labels[0]), levels=labels))
    index = {label: position for position, label in enumerate(labels)}

    def position(level: Value) -> int:
        try:
            return index.get(read(level), MISSING)
        except DataError:
            return MISSING

    positions = np.array(list(map(position, target.levels)), dtype=np.intp)
    unknown, total = np.flatnonzero((positions == MISSING) & (rows > 0)), int(rows.sum())
    if count := int(rows[unknown].sum()):
        strange = listed([str(target.levels[code]) for code in unknown])
        said = (
            f"the target {target.name!r} holds {strange} in {count:,} of "
            f"{counted(total, 'row')}, which cannot match the tree's labels, "
            f"{listed(list(map(str, labels)))}"
        )
        if 2 * count > total:
            raise DataError(f"{said}: spell them alike, or name another " + option("target"))
        warnings.warn(f"{said}: those rows count as misses", DataWarning, stacklevel=4)
    return positions


@contextmanager
def in_blocks() -> Iterator[None]:
    """Take each Dataset for a block of a larger table, whose labels have been judged as a whole."""
    token = _in_blocks.set(True)
    try:
        yield
    finally:
        _in_blocks.reset(token)


def check_task(tree: Tree, data: Dataset) -> None:
    """Refuse a target of classes for a regression tree, and the reverse."""
    if data.task != (task := task_of(tree)):
        raise DataError(
            f"the tree is for {task}, but the target {data.target.name!r} was read for "
            f"{data.task}: read it with " + option("task", task, python=f'task="{task}"')
        )


def _schema(wanted: Mapping[str, Feature]) -> Schema:
    return wanted if isinstance(wanted, Schema) else Schema(wanted.values())


def _by_name(names: Sequence[str], cells: Sequence[Any], schema: Schema | None) -> dict[str, Any]:
    if isinstance(names, Unnamed) and schema is not None and schema.columns:
        names = layout(len(names), schema)
    return dict(zip(names, cells, strict=True))


def _column(feature: Feature, source: Any) -> Column:
    try:
        return conformed(feature, cells_of(feature.name, source))
    except DataError:
        # Python's own cells may mix codes with words, as [10115, "UNKNOWN"] does.
        if not is_coded(feature) or isinstance(source, Text | Column):
            raise
        return _holding(feature, *factorised([cell_for(feature, cell) for cell in source]))


def _holding(feature: Feature, codes: NDArray[Any], cells: Sequence[Any]) -> Column:
    """The column whose rows are codes into these cells, once each is read."""
    values = list(map(Reader(feature), cells))
    if feature.kind == "text":
        return categories(feature.name, codes, values)
    if feature.ordered:
        return from_codes(feature.name, codes, values)
    words = [value if isinstance(value, str) and is_coded(feature) else None for value in values]
    values = [None if word else category(value) for word, value in zip(words, values, strict=True)]
    column = categories(feature.name, codes, values)
    return _with_strays(column, categories(feature.name, codes, words)) if any(words) else column


def _with_strays(column: Categories, words: Categories) -> Categories:
    """A coded column whose gaps hold these words, as further levels after its own."""
    codes = np.where(words.missing(), column.codes, words.codes + len(column.levels))
    return Categories(column.name, codes, (*column.levels, *words.levels))


def _parsed(feature: Feature, text: Text) -> Column:
    if not is_coded(feature) or not (odd := strays(feature, text.unmarked.values())):
        return parsed(feature, text)
    style = evolve(text.style, missing=text.style.missing | odd)
    words = categories(text.name, text.codes, (w if w in odd else None for w in _stripped(text)))
    return _with_strays(as_categories(parsed(feature, evolve(text, style=style))), words)


def _stripped(text: Text) -> list[str]:
    return list(map(str.strip, text.words))


def _from_file(feature: Feature, text: Text) -> Column:
    if feature.kind not in ("text", None):
        return _parsed(feature, text)
    words = text.unmarked
    if feature.kind is None:  # only gaps matter, and NA is missing unless it is among text
        typed = (is_number(w) or is_moment(w) or w.lower() in TRUTHS for w in words.values())
        return text.holding(words) if all(typed) else as_written(text)
    numeric = words and all(map(is_number, words.values()))
    if numeric and not any(is_number(level.strip()) for level in feature.levels):
        text.refuse(list(words), "and other numbers only, but the tree tests it for text")
    return _respelt(feature, as_written(text))


def _respelt(feature: Feature, column: Categories) -> Categories:
    """A file's words as the categories that they stand for.

    A program that took the whole column for numbers may have saved `007` as `7` or `7.0`, which is
    then that category, unless it could be two.
    """
    if not all(is_marker(w) or (is_number(w) and not is_code(w)) for w in column.levels):
        return column
    read, spelt = Reader(feature), {}
    for word in filter(_WHOLE.fullmatch, column.levels):
        known = feature.level_meant(word) in feature.categories
        if not known and number(word) in read.spellings.get("number", ()):
            spelt[word] = read(number(word))
    return categories(column.name, column.codes, (spelt.get(w, w) for w in column.levels))
