"""The roles that options give to columns. The target and weights may also be given as values."""

from collections.abc import Iterable, Sequence, Set
from typing import Any, NamedTuple, get_args

import numpy as np

from funtree.core.schema import Task
from funtree.data.columns import Column, Numbers, keys, tidied
from funtree.data.dataset import Unnamed
from funtree.data.decimals import unrounded
from funtree.data.leaks import is_recoding
from funtree.data.plan.notation import as_categorical, as_numbers, understood
from funtree.data.sources import (
    Names,
    RawTable,
    aligned,
    cells_of,
    column_of,
    is_name,
    resolve,
    resolve_all,
    table_of,
)
from funtree.data.targets import check_opening
from funtree.data.text import Text
from funtree.errors import DataError, listed, option


class Named(NamedTuple):
    """The columns in the options `ignore`, `categorical` and `keep`."""

    ignored: set[str]
    nominal: set[str]
    kept: set[str]


def named_in(names: Sequence[str], ignore: Names, categorical: Names, keep: Names) -> Named:
    """The columns that these options name."""
    ignored = resolve_all("ignore", ignore, names)
    nominal = resolve_all("categorical", categorical, names)
    kept = resolve_all("keep", keep, names)
    if both := sorted(kept & ignored):
        either = option("keep") + " and " + option("ignore")
        raise DataError(f"{listed(both)} cannot be in both " + either)
    return Named(ignored, nominal, kept)


def target_in(names: Sequence[str], target: Any, ignored: Set[str], weight: str | None) -> str:
    """The column that `target` names, or for `None` the last that has no other role."""
    free = [name for name in names if name not in ignored and name != weight]
    if target is None and not free:
        raise DataError("the table has no column left to be the target")
    name = free[-1] if target is None else resolve("target", target, names)
    if name not in free:
        role = "the weight" if name == weight else "ignored"
        raise DataError(f"column {name!r} cannot be both the target and {role}")
    return name


def check_task_name(task: Task | None) -> None:
    """Refuse a task that there is not."""
    if task is not None and task not in get_args(Task):
        raise ValueError(f"task must be 'classification' or 'regression', not {task!r}")


def column_for(role: str, given: Any, table: RawTable, task: Task | None) -> tuple[Column, bool]:
    """The target or the weights, and whether that is the table's own column of the same name."""
    if is_name(given):
        name = resolve(role, given, table.names)
        return _measured(name, table.source(name), task), True
    if not hasattr(given, "__len__"):
        given = list(given) if isinstance(given, Iterable) else np.asarray(given)
    name = _label(given, table) or f"({role})"
    column = _measured(name, aligned(name, given, table.index), task)
    if len(column) != table.rows:
        raise DataError(
            f"the table has {table.rows:,} rows, but "
            + option(role)
            + f" has {len(column):,} values"
        )
    if name not in table.places:
        return column, False
    try:
        namesake = _measured(name, table.source(name), task)
    except DataError:  # such as words, from which the amounts were derived
        return column, False
    if namesake == column:
        return column, True
    # An index shows that a recoding, such as `~y`, is no shuffle. Nothing else does.
    indexed = table.index is not None and hasattr(given, "iloc")
    if _sorted(namesake) == _sorted(column) and not (indexed and is_recoding(namesake, column)):
        raise DataError(
            option(role)
            + f" holds the values of column {name!r} in another order: give "
            + option(role, name)
            + " for the table's own, or pair them by position with .to_numpy()"
        )
    return column, False


def _label(values: Any, table: RawTable) -> str | None:
    """The name that a series, or a frame of one column, brings along."""
    label = getattr(values, "name", None)
    if len(getattr(values, "shape", ())) == 2 and hasattr(values, "columns"):
        label = next(iter(table_of(values).names), None)
    elif hasattr(values, "num_chunks"):
        label = getattr(values, "_name", None)  # Arrow has no public word for it
    elif isinstance(label, int | np.integer) and isinstance(table.names, Unnamed):
        label = f"x{label}" if f"x{label}" in table.places else None
    return label if isinstance(label, str) else None


def _sorted(column: Column) -> Column:
    return column.take(keys(column).argsort())


def _measured(name: str, values: Any, task: Task | None) -> Column:
    """A target or weights. A narrow float stands for the decimal that prints it."""
    if task != "regression":
        check_opening(name, values)
    cells = cells_of(name, values)
    if isinstance(cells, Text):
        if task == "regression":
            return as_numbers(cells, ": correct it, or list it in " + option("missing"))
        return as_categorical(cells) if task else understood(cells)
    if isinstance(cells, np.ndarray) and cells.dtype.kind == "f":
        if cells.itemsize < 8:
            distinct, codes = np.unique(cells, return_inverse=True)
            return Numbers(name, distinct.astype(str).astype(np.float64)[codes])
        cells = cells.copy()
    column = tidied(column_of(name, cells))
    return column if task == "classification" else unrounded(column, values)
