"""Every kind of table behind one face, the RawTable, and finding a column in it.

A RawTable's columns are converted only when they are asked for. An option finds one by its name in
any letter case. A tree finds its features so too, or by their places if the rows have no names.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from difflib import get_close_matches
from functools import cached_property
from typing import Any, TypeAlias, final

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray
from toolz import groupby

from funtree.core.schema import Schema, folded
from funtree.data.columns import (
    MISSING,
    Categories,
    Column,
    as_categories,
    from_array,
    from_cells,
    from_codes,
    keeping,
    spread,
)
from funtree.data.dataset import NEEDS_ROWS, Dataset, Stored, Unnamed
from funtree.data.text import Notation, Style, Text
from funtree.errors import DataError, at_row, option
from funtree.support.figures import counted, figure

Cells: TypeAlias = NDArray[Any] | Column | Text
_BLOCK = 512  # rows that stay in the cache while they are turned into columns

Names: TypeAlias = str | Iterable[str]


@final
@frozen(eq=False)
class RawTable:
    """Columns as their source holds them. A name may repeat, until it is asked for.

    `index` holds the labels of the rows, if they came from pandas. A batch of a larger table has
    the `notations` that were decided for the whole, by the names of its columns of text.
    """

    rows: int
    names: tuple[str, ...]
    at: Callable[[int], Any]
    notes: tuple[str, ...] = ()
    index: Any = None
    notations: Mapping[str, Notation] = field(factory=dict)

    def __len__(self) -> int:
        return self.rows

    @cached_property
    def places(self) -> Mapping[str, int]:
        """The position of each name."""
        return {name: place for place, name in enumerate(self.names)}

    @cached_property
    def _counts(self) -> Mapping[str, int]:
        return Counter(self.names)

    def source(self, name: str) -> Any:
        """The column of this name, untouched."""
        if self._counts[name] > 1:
            message = f"{self._counts[name]} columns are named {name!r}: rename them"
            raise DataError(message, column=name)
        return self.at(self.places[name])


def table_of(table: object) -> RawTable:
    """A frame, mapping of columns, list of rows, 2-D array or Dataset as a RawTable."""
    match table:
        case RawTable():
            return table
        case np.ndarray():
            return _of_array(table)
        case Dataset():
            columns = [*table.features, table.target, table.weights, *table.auxiliary]
            named = {column.name: column for column in reversed(columns) if column is not None}
            return RawTable(len(table), tuple(named), list(named.values()).__getitem__)
        case Stored():
            raise DataError(NEEDS_ROWS)
        case Mapping():
            return _of_columns(table)
        case list() | tuple():
            return _of_rows(table)
    from funtree.data.frames import as_series, frame_columns

    if (frame := frame_columns(table)) is not None:
        rows, names, series = frame
        return RawTable(rows, names_of(names), series, index=_index_of(table))
    if as_series(table) is None and not hasattr(table, "toarray"):
        if hasattr(table, "__array__"):
            return _of_array(np.asarray(table))
        if isinstance(table, Iterable) and not isinstance(table, str | bytes | Set):
            return _of_rows(list(table))
    hint = (
        ": to open a file, use read()" if isinstance(table, str) or hasattr(table, "open") else ""
    )
    raise DataError(
        "a table is a DataFrame, a mapping of columns, a list of rows or a dense 2-D array, "
        f"not {type(table).__name__}{hint}"
    )


def cells_of(name: str, values: Any) -> Cells:
    """One column of a RawTable, or a target, as a 1-D array or something already encoded."""
    if isinstance(values, Column | Text):
        return values
    if isinstance(values, np.ma.MaskedArray):
        return from_cells(name, values.tolist())
    if isinstance(values, list | tuple | range):
        narrow = len(values) and all(type(cell) is np.float32 for cell in values)
        return np.array(values) if narrow else from_cells(name, values)
    if isinstance(dtype := getattr(values, "dtype", None), np.dtype) and dtype.kind in "fiub":
        values = np.asarray(getattr(values, "values", values))  # pandas' numbers need no more
    if type(dtype).__name__ == "StringDtype":  # and for its text, narwhals would double the time
        codes, words = getattr(values, "array", values).factorize()
        return from_codes(name, codes, words.tolist())
    if not isinstance(values, np.ndarray):
        from funtree.data.frames import as_series, from_series

        if (series := as_series(values)) is not None:
            return from_series(name, series)
    array = np.asarray(values)
    if array.ndim != 1 and array.shape[1:] != (1,):
        message = f"{name!r} must be one column of cells, but has the shape {array.shape}"
        raise DataError(message, column=name)
    return array.reshape(-1)


def column_of(name: str, cells: Cells) -> Column:
    """Cells that have a type of their own, which a file's text has not, as a column."""
    assert not isinstance(cells, Text)
    return from_array(name, cells) if isinstance(cells, np.ndarray) else cells


def without_listed(name: str, values: Any, style: Style) -> Any:
    """A typed column in which the cells listed as missing are so."""
    cells = cells_of(name, values)
    column, numbers = column_of(name, cells), style.missing_numbers
    if isinstance(cells, np.ndarray) and cells.dtype.kind == "f":  # -999.9 as a float32 holds it
        with np.errstate(over="ignore"):
            return np.where(np.isin(cells, np.array(list(numbers), cells.dtype)), np.nan, cells)
    found = as_categories(column)
    kept = [
        str(level) not in style.missing and (found.kind != "number" or level not in numbers)
        for level in found.levels
    ]
    if all(kept):
        return values
    if isinstance(column, Categories):
        return keeping(column, kept)
    return spread(column, np.where(keeping(found, kept).missing(), MISSING, np.arange(len(column))))


def paired(name: str, values: Any, index: Any) -> Any:
    """A pandas column in the order of a table's index, as pandas itself would pair them.

    Anything without an index, on either side, is paired by position.
    """
    own = _index_of(values)
    if own is None or index is None or own.equals(index):
        return values
    if own.is_unique and (places := own.get_indexer(index)).min(initial=0) >= 0:
        return values.take(places)
    raise DataError(
        f"the index of {name!r} does not name each row of the table once, so they cannot be "
        "paired: give both one index, or pair them by position with .to_numpy()",
        column=name,
    )


def by_columns(array: NDArray[Any]) -> NDArray[Any]:
    """A copy of a 2-D array in which each column is contiguous."""
    copy = np.empty(array.shape, dtype=array.dtype, order="F")
    step = len(array) + 1 if array.flags.f_contiguous else _BLOCK
    for start in range(0, len(array), step):
        copy[start : start + step] = array[start : start + step]
    return copy


def names_of(labels: Sequence[Any]) -> tuple[str, ...]:
    """Column labels as text. Those that only count the columns are no names: they become x0, …"""
    counting = all(isinstance(n, int | np.integer) and n == i for i, n in enumerate(labels))
    return unnamed(len(labels)) if counting else tuple(map(str, labels))


def unnamed(count: int) -> tuple[str, ...]:
    """The names of columns that have none."""
    return Unnamed([f"x{i}" for i in range(count)])


def resolve(role: str, wanted: object, names: Sequence[str]) -> str:
    """The column that an option names, in any letter case where that is unambiguous."""
    name = str(wanted)
    if name in names:
        return name
    if isinstance(wanted, int | np.integer) and f"x{wanted}" in names:
        return f"x{wanted}"
    alike = list(dict.fromkeys(n for n in names if n.strip().casefold() == name.strip().casefold()))
    if len(alike) > 1:
        raise DataError(option(role, name) + f" could be any of {listed(alike)}: spell it exactly")
    if not alike:
        message = "for " + option(role) + f", there is {no_such_columns([name], names)}"
        if isinstance(names, Unnamed):
            message += ": if a file's first row names them, give " + option("header", True)
        raise DataError(message, column=name)
    return alike[0]


def resolve_all(role: str, wanted: Any, names: Sequence[str]) -> set[str]:
    """The columns that an option names, one or several."""
    each = [wanted] if is_name(wanted) else () if wanted is None else wanted
    exact = set(names)
    return {str(name) if str(name) in exact else resolve(role, name, names) for name in each}


def is_name(given: object) -> bool:
    """Whether an option holds one column's name or number, and not several, or values."""
    return isinstance(given, str | int | np.integer)


def located(wanted: Collection[str], names: Sequence[str], schema: Schema) -> dict[str, str]:
    """The name that each wanted column of the schema's table has among `names`."""
    found = find_columns(wanted, names, schema)
    if absent := [name for name in wanted if name not in found]:
        lack = f"the tree needs what the rows lack: there is {no_such_columns(absent, names)}"
        raise DataError(lack, column=absent[0])
    return found


def find_columns(wanted: Collection[str], names: Sequence[str], schema: Schema) -> dict[str, str]:
    """`located`, for those of the wanted columns that are there.

    >>> schema = Schema(target="y", columns=("y", "age", "sex"))
    >>> find_columns(["age"], ["SEX", "AGE"], schema), find_columns(["age"], unnamed(2), schema)
    ({'age': 'AGE'}, {'age': 'x0'})
    """
    if isinstance(names, Unnamed) and schema.columns:
        places = dict(zip(nameless_order(len(names), schema), names, strict=True))
        return {name: places[name] for name in wanted if name in places}
    present = set(names)
    found = {name: name for name in wanted if name in present}
    if len(found) < len(wanted):
        # In a table that had both x and X, one does not stand for the other.
        spare = groupby(folded, sorted(present.difference(schema, schema.columns)))
        for name in wanted:
            alike = [] if name in found else spare.get(folded(name), [])
            if len(alike) > 1:
                message = f"the column {name!r} could be any of {listed(alike)}: rename one"
                raise DataError(message, column=name)
            if alike:
                found[name] = alike[0]
    return found


def nameless_orders(schema: Schema) -> dict[int, tuple[str, ...]]:
    """The columns that rows without names may hold, by their number.

    They are the whole table, the table without its target, or its features alone.
    """
    unlabelled = tuple(name for name in schema.columns if name != schema.target)
    ignored = set(schema.ignored)
    features = tuple(name for name in unlabelled if name not in ignored)
    return {len(order): order for order in (schema.columns, unlabelled, features)}


def nameless_order(width: int, schema: Schema) -> tuple[str, ...]:
    """The columns that so many cells without names stand for."""
    orders = nameless_orders(schema)
    if width not in orders:
        lacking = {
            count: " without " + listed(sorted(set(schema.columns).difference(order)))
            for count, order in orders.items()
            if count < len(schema.columns)
        }
        widths = ", or ".join(f"{figure(count)}{lacking.get(count, '')}" for count in orders)
        raise DataError(
            f"the rows have {counted(width, 'column')} and no names, but the tree's table has "
            f"{widths}: give those in their order, or name the columns"
        )
    return orders[width]


def no_such_columns(wanted: Sequence[str], names: Sequence[str]) -> str:
    """The words of an error for absent columns."""
    folded = {name.casefold(): name for name in names}
    close = get_close_matches(wanted[0].casefold(), folded, n=1, cutoff=0.8)
    hint = f" (is it {folded[close[0]]!r}?)" if close and len(wanted) == 1 else ""
    present = f"the columns are {listed(names)}" if names else "there are none"
    return f"no column {listed(wanted)}{hint}; {present}"


def listed(names: Sequence[str], most: int = 12) -> str:
    """Names for a message."""
    more = f" and {figure(len(names) - most)} more" if len(names) > most else ""
    return ", ".join(repr(name[:60]) for name in names[:most]) + more


def _index_of(values: object) -> Any:
    return getattr(values, "index", None) if hasattr(values, "iloc") else None


def _of_array(array: NDArray[Any]) -> RawTable:
    if (fields := array.dtype.names) and array.ndim == 1:
        return RawTable(len(array), fields, lambda i: array[fields[i]])
    if array.ndim != 2:
        raise DataError(
            f"an array of rows has two dimensions, but this one has the shape {array.shape}"
        )
    grid = array if isinstance(array, np.ma.MaskedArray) else np.asarray(array)
    return RawTable(len(grid), unnamed(grid.shape[1]), lambda i: grid[:, i])


def _of_columns(table: Mapping[Any, Any]) -> RawTable:
    names, columns = names_of(list(table)), list(table.values())
    for name, column in zip(names, columns, strict=True):
        if isinstance(column, str | bytes | Mapping | Set) or not hasattr(column, "__len__"):
            raise DataError(
                f"column {name!r} must be a list of cells, not {type(column).__name__}: "
                "a single row goes in a list, as in [row]",
                column=name,
            )
        if len(column) != len(columns[0]):
            raise DataError(
                f"column {name!r} has {figure(len(column))} rows, "
                f"but {names[0]!r} has {figure(len(columns[0]))}",
                column=name,
            )
    index = next((found for found in map(_index_of, columns) if found is not None), None)
    rows = len(columns[0]) if columns else 0
    return RawTable(rows, names, lambda i: paired(names[i], columns[i], index), index=index)


def _of_rows(rows: Sequence[Any]) -> RawTable:
    if not rows:
        return RawTable(0, (), [].__getitem__)
    named = isinstance(rows[0], Mapping)
    for form in set(map(type, rows)):
        sized = hasattr(form, "__len__") and not issubclass(form, str | bytes | Set)
        if not sized or issubclass(form, Mapping) != named:
            number = list(map(type, rows)).index(form) + 1
            raise DataError(
                "rows are all dicts or all lists, but "
                + at_row(number)
                + f" is of type {form.__name__}"
            )
    if hasattr(rows[0], "to_dict"):  # pandas rows, whose cells are named
        return _of_rows([row.to_dict() for row in rows])
    if named:
        keys = list(dict.fromkeys(key for row in rows for key in row))
        return RawTable(len(rows), names_of(keys), lambda i: [row.get(keys[i]) for row in rows])
    width = len(rows[0])
    if len(set(map(len, rows))) > 1:
        number, row = next((n, row) for n, row in enumerate(rows, 1) if len(row) != width)
        raise DataError(at_row(number) + f" has {len(row)} cells, but row 1 has {width}")
    names = getattr(rows[0], "_fields", None) or unnamed(width)
    return RawTable(len(rows), names, lambda i: [row[i] for row in rows])
