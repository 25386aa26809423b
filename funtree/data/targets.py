"""What makes a column fit to be the target."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funtree.core.schema import Task
from funtree.data.arrays import from_array, from_codes
from funtree.data.columns import (
    Categories,
    Column,
    Numbers,
    Ranks,
    as_categories,
    categories,
    compacted,
)
from funtree.data.sources import cells_of
from funtree.data.text import Text
from funtree.data.words import is_number
from funtree.errors import DataError, option

MAX_CLASSES = 5_000  # every node holds a mass for each
_OPENING = 4 * MAX_CLASSES
AMBIGUOUS = range(3, 21)  # so many distinct whole numbers may be classes or amounts


def labelled_rows(target: Column, *, drop: bool) -> NDArray[np.bool_] | None:
    """The mask of rows that have a target; `None` if all do."""
    missing = target.missing()
    count = int(np.count_nonzero(missing))
    if count == len(target):
        raise DataError(f"the target {target.name!r} is missing in all {count:,} rows")
    if count and not drop:
        rows = "1 row has" if count == 1 else f"{count:,} rows have"
        raise DataError(
            f"{rows} no target {target.name!r}, the first being row {missing.argmax() + 1}: "
            "fill the gaps, or leave such rows out with " + option("drop_unlabelled", True)
        )
    return ~missing if count else None


def as_target(column: Column, task: Task | None) -> Column:
    """The column as classes or amounts. Its missing cells play no part."""
    if isinstance(column, Numbers) and (infinite := np.isinf(column.values)).any():
        raise DataError(f"the target {column.name!r} is infinite in row {infinite.argmax() + 1}")
    if (task or _task(column)) == "regression":
        return _amounts(column)
    classes = compacted(as_categories(column))
    if len(classes.levels) > MAX_CLASSES:
        raise _too_many(column.name, f"{len(classes.levels):,}")
    return categories(classes.name, classes.codes, classes.levels) if classes.ordered else classes


def check_opening(name: str, values: Any) -> None:
    """Refuse a long text target whose first cells already hold too many classes, before sorting."""
    cells = values.cells if isinstance(values, Text) else values
    if isinstance(cells, Mapping) or not hasattr(cells, "__getitem__") or len(cells) <= _OPENING:
        return
    head = cells[:_OPENING]
    opening = Text(name, head).encoded if isinstance(values, Text) else cells_of(name, head)
    if isinstance(opening, np.ndarray) and opening.dtype.kind in "OUT":
        opening = from_array(name, opening)
    if isinstance(opening, Categories) and opening.kind == "text":
        words = dict.fromkeys(map(str.strip, compacted(opening).levels))
        if (
            len(words) > 2 * MAX_CLASSES
            and sum(map(is_number, list(words)[::100])) < len(words) / 200
        ):
            raise _too_many(name, f"over {2 * MAX_CLASSES:,}")


def _too_many(name: str, count: str) -> DataError:
    return DataError(
        f"the target {name!r} has {count} classes, and the limit is {MAX_CLASSES:,}: "
        "name another target, or give " + option("task", "regression") + " if it holds amounts"
    )


def _task(column: Column) -> Task:
    if isinstance(column, Categories):
        return "classification"
    if column.kind != "number":
        raise DataError(
            f"the target {column.name!r} holds {column.kind} values: name another target, "
            "or give " + option("task", "classification") + " to make each a class"
        )
    if isinstance(column, Ranks):
        distinct = len(column.levels)
    else:
        values = column.values[~column.missing()]
        if (values != np.floor(values)).any():
            return "regression"
        distinct = len(np.unique(values))
    if distinct in AMBIGUOUS:
        raise DataError(
            f"the target {column.name!r} holds {distinct} distinct whole numbers, which may be "
            "classes or amounts: give "
            + option("task", "classification")
            + " or "
            + option("task", "regression")
        )
    return "classification" if distinct < AMBIGUOUS.start else "regression"


def _amounts(column: Column) -> Column:
    if column.kind not in ("number", "boolean"):
        raise DataError(
            f"regression needs numbers, but the target {column.name!r} holds {column.kind} values"
        )
    if isinstance(column, Categories):
        return as_target(
            from_codes(column.name, column.codes, [+v for v in column.levels]), "regression"
        )
    return column
