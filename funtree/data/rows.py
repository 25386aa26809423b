"""New rows, read as a tree knows their columns.

Nothing is inferred here: the tree says what each column is, and one that cannot be that is an
error rather than a trip down the default branches.
"""

from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from funtree.core.values import Value, category
from funtree.data.arrays import as_categories, categories, compacted, from_codes
from funtree.data.columns import MISSING, Categories, Column, kind
from funtree.data.dates import is_moment
from funtree.data.model import Dataset, check_dataset
from funtree.data.needs import Need, cell_for, needs, parsed
from funtree.data.numerals import is_number
from funtree.data.sources import (
    Cells,
    cells_of,
    column_of,
    names_of,
    no_such_columns,
    table_of,
    unnamed,
)
from funtree.data.text import TRUTHS, Text, as_written
from funtree.errors import DataError

__all__ = ["Need", "cell_for", "columns_for", "conformed", "labels_for", "named_cells", "needs"]


def columns_for(rows: Any, needs: Mapping[str, Need]) -> tuple[int, dict[str, Column]]:
    """The number of rows, and the needed columns.

    A feature with thresholds is `Numbers` or `Ranks`, even if the tree also tests it for
    categories. One with categories alone is `Categories`. The arrays may be views of the rows.
    """
    table = table_of(rows)
    if not table.rows and not table.names:
        return 0, {name: conformed(need, np.empty(0)) for name, need in needs.items()}
    if absent := [name for name in needs if name not in table.names]:
        raise absent_columns(absent, table.names)
    return table.rows, {
        name: conformed(need, cells_of(name, table.source(name))) for name, need in needs.items()
    }


def absent_columns(absent: Sequence[str], names: Sequence[str]) -> DataError:
    """The error for rows that lack features of the tree."""
    return DataError(
        f"the tree needs what the rows lack: there is {no_such_columns(absent, names)}"
    )


def conformed(need: Need, cells: Cells) -> Column:
    """One column as the tree knows it."""
    column = _from_file(need, cells) if isinstance(cells, Text) else column_of(need.feature, cells)
    if isinstance(column, Categories):
        column = compacted(column)
        if column.kind == "text" and need.kind not in ("text", None):
            column = parsed(need, Text(column.name, column.codes, column.levels))
    elif need.kind is None or (need.ordered and column.kind == need.kind):
        return column
    found = as_categories(column)
    values = [cell_for(need, level) for level in found.levels]
    if need.ordered:
        return from_codes(need.feature, found.codes, values)
    return categories(
        need.feature, found.codes, values if need.kind == "text" else map(category, values)
    )


def named_cells(row: Any) -> Mapping[str, Any]:
    """One row, given as a dict, list, tuple, 1-D array or pandas Series, as cells by name."""
    if type(row) is dict and type(next(iter(row), "")) is str:
        return row
    if isinstance(row, Mapping) or (hasattr(row, "to_dict") and getattr(row, "ndim", 0) == 1):
        pairs = list(row.items())
        return dict(zip(names_of([k for k, _ in pairs]), [v for _, v in pairs], strict=True))
    if isinstance(row, np.ndarray) and row.ndim == 1:
        row = list(row) if row.dtype.kind in "Mm" else row.tolist()
    if isinstance(row, np.void) and row.dtype.names:
        return {name: row[name] for name in row.dtype.names}
    if not isinstance(row, Sequence) or isinstance(row, str | bytes | Set):
        shape = f" of shape {row.shape}" if hasattr(row, "shape") else ""
        raise DataError(
            f"one row is a dict, a list, a 1-D array or a Series, not {type(row).__name__}{shape}"
        )
    return dict(zip(getattr(row, "_fields", None) or unnamed(len(row)), row, strict=True))


def labels_for(data: Dataset, labels: Sequence[Value]) -> NDArray[np.intp]:
    """Each row's index in a tree's labels, or -1 for a label that the tree never saw."""
    check_dataset(data)
    target = as_categories(data.target)
    need = Need(target.name, kind(labels[0]), categories=frozenset(labels))
    index = {label: position for position, label in enumerate(labels)}
    positions, refusals = [], 0
    for level in target.levels:
        try:
            positions.append(index.get(cell_for(need, level), MISSING))
        except DataError:
            positions.append(MISSING)
            refusals += 1
    if refusals == len(positions):
        raise DataError(
            f"the target {target.name!r} holds values such as {target.levels[0]!r}, "
            f"which cannot match the tree's labels, such as {labels[0]!r}"
        )
    return np.array(positions, dtype=np.intp)[target.codes]


def _from_file(need: Need, text: Text) -> Column:
    if need.kind not in ("text", None):
        return parsed(need, text)
    words = text.unmarked
    if need.kind is None:  # only missingness matters, and NA is missing unless it is among text
        typed = (is_number(w) or is_moment(w) or w.lower() in TRUTHS for w in words.values())
        return text.holding(words) if all(typed) else as_written(text)
    column = as_written(text)
    spelt = {level.strip(): level for level in need.categories} | {c: c for c in need.categories}
    numeric = words and all(map(is_number, words.values()))
    if numeric and not any(map(is_number, spelt)):
        text.refuse(list(words), "and other numbers only, but the tree tests it for text")
    return evolve(column, levels=tuple(spelt.get(level, level) for level in column.levels))
