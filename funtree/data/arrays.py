"""Arrays and Python cells as columns.

Anything but plain numbers is first reduced to its distinct values. Those are understood one by
one, and the result is spread back over the rows by their codes.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from fractions import Fraction
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funtree.core.values import Value, category, is_missing, kind, kind_of, plain
from funtree.data.columns import (
    Categories,
    Codes,
    Column,
    Numbers,
    Ranks,
    categories,
    compacted,
    factorised,
    first_row,
    ranked,
    spread,
)
from funtree.data.words import is_marker
from funtree.errors import DataError, at_row

EXACT = 2**53  # float64 holds every integer up to here

_PLAIN_NUMBERS = {int, float, np.int64, np.float64, NoneType}
# Members of enums, among others, are stored as the plain values that they equal.
_SUBCLASSED: Any = ((str, str.__str__), (int, int), (float, float))
_READY = {str, int, bool, date, NoneType}  # `scalar` would return these as they are
_UNITS = {"date": "M8[D]", "datetime": "M8", "duration": "m8"}


def scalar(name: str, cell: Any) -> Value:
    """One cell as a value that a tree can hold, or `None` if it is missing."""
    value = plain(cell)
    if isinstance(value, Decimal | Fraction | np.floating):
        whole = EXACT < abs(float(value)) < np.inf and not isinstance(value, np.floating)
        value = int(value) if whole else float(value)
    if kind_of(value) is None and (hasattr(value, "__len__") or not is_missing(value)):
        raise DataError(
            f"column {name!r} holds a value of type {type(cell).__name__}, but a cell must be "
            "text, a boolean, a number, a date or a time",
            column=name,
        )
    if is_missing(value):
        return None
    if isinstance(value, datetime) and value.tzinfo is not None:
        try:
            return value.astimezone(UTC)
        except OverflowError:
            message = f"column {name!r} holds {value}, which has no date in UTC"
            raise DataError(message, column=name) from None
    for base, exactly in _SUBCLASSED:
        if isinstance(value, base) and type(value) not in (base, bool):
            return exactly(value)
    return value


def from_array(name: str, array: NDArray[Any]) -> Column:
    """A 1-D array as a column. One of float64 is viewed, not copied."""
    match array.dtype.kind:
        case "i" | "u" if len(array) and max(int(array.max()), -int(array.min())) > EXACT:
            return Ranks(name, *ranked(array))
        case "f" | "i" | "u":
            return Numbers(name, array.astype(np.float64, copy=False).view())
        case "b":
            return compacted(Categories(name, array.astype(np.int32), (False, True)))
        case "M" | "m":
            codes, levels = ranked(array)
            _check_years(name, codes, levels)
            return Ranks(name, codes, _in_standard_unit(levels))
        case _:
            return from_cells(name, array.tolist())


def zoned(name: str, universal: NDArray[Any]) -> Ranks:
    """Instants that are given in UTC without a zone, as a column that has one."""
    codes, exact = ranked(universal)
    _check_years(name, codes, exact)
    levels = exact.astype("M8[us]")
    if (levels[1:] == levels[:-1]).any():
        raise DataError(
            f"column {name!r} has a time zone and instants within a microsecond of each other, "
            "which a tree cannot tell apart: convert it to UTC without a zone",
            column=name,
        )
    instants = levels.tolist()
    return Ranks(name, codes, np.array([i.replace(tzinfo=UTC) for i in instants], dtype=object))


def from_cells(name: str, cells: Sequence[Any]) -> Column:
    """Python values as a column. They must be of one kind."""
    types = set(map(type, cells))
    if types <= _PLAIN_NUMBERS:
        with suppress(OverflowError):
            values = np.array(cells, dtype=np.float64)
            if types.isdisjoint({int, np.int64}) or not (abs(values) >= EXACT).any():
                return Numbers(name, values)
    # True equals 1, so only their types keep them apart.
    typed = len(types) > 1 and not types.isdisjoint({bool, np.bool_})
    try:
        codes, distinct = factorised(
            list(zip(map(type, cells), cells, strict=True)) if typed else cells
        )
    except TypeError:  # an unhashable cell, which `scalar` names
        codes, distinct, typed = np.arange(len(cells), dtype=np.int32), list(cells), False
    return from_codes(name, codes, [cell for _, cell in distinct] if typed else distinct)


def from_codes(name: str, codes: NDArray[Any], cells: Sequence[Any]) -> Column:
    """The column whose rows are codes into `cells`, which may repeat or be missing."""
    values = [cell if type(cell) in _READY else scalar(name, cell) for cell in cells]
    kinds = _kinds(values)
    if len(kinds) > 1:
        values = [None if isinstance(v, str) and is_marker(v) else v for v in values]
        kinds = _kinds(values)
    if kinds == {"date", "datetime"}:
        kinds = {"datetime"}
    if len(kinds) > 1:
        raise _mixture(name, codes, values)
    return spread(_alike(name, values, next(iter(kinds), None)), codes)


def _kinds(values: list[Value]) -> set[str | None]:
    samples = dict(zip(map(type, values), values, strict=True))
    zones_matter = datetime in samples or time in samples
    return {kind(v) for v in (values if zones_matter else samples.values()) if v is not None}


def _alike(name: str, values: list[Value], common: str | None) -> Column:
    """Values that are all of the `common` kind, or `None`."""
    if common in _UNITS:
        array = np.array(values, dtype=_UNITS[common])
        if np.datetime_data(array.dtype)[0] == "ns":  # numpy wraps round what is out of range
            coarse = np.array(values, dtype=f"{array.dtype.kind}8[us]")
            if (far := abs(array.astype(coarse.dtype) - coarse) > np.timedelta64(1, "us")).any():
                raise DataError(
                    f"column {name!r} has nanoseconds, and {values[far.argmax()]} is too large or "
                    "small to be held that finely: round the column to microseconds",
                    column=name,
                )
        return from_array(name, array)
    if common is None or (
        common == "number" and not any(isinstance(v, int) and abs(v) > EXACT for v in values)
    ):
        return Numbers(name, np.array(values, dtype=np.float64))
    column = categories(name, np.arange(len(values)), values)
    if common in ("text", "boolean"):
        return column
    if common != "number":
        return Ranks(name, column.codes, np.array(column.levels, dtype=object))
    numbers = list(map(category, column.levels))
    fits = all(type(number) is int and abs(number) < 2**63 for number in numbers)
    return Ranks(name, column.codes, np.array(numbers, dtype=np.int64 if fits else object))


def _check_years(name: str, codes: Codes, levels: NDArray[Any]) -> None:
    """Refuse dates that Python cannot hold, such as a database's 'infinity'."""
    if levels.dtype.kind != "M" or not len(levels):
        return
    if np.datetime_data(levels.dtype)[0] in ("ns", "ps", "fs", "as"):  # they reach no such year
        return
    first, beyond = np.array(["0001", "10000"], dtype="M8[Y]").astype(levels.dtype)
    if levels[0] < first or levels[-1] >= beyond:
        row = first_row(codes, np.flatnonzero((levels < first) | (levels >= beyond)).tolist())
        raise DataError(
            at_row(row + 1) + f" of column {name!r} holds a date that is infinite, or outside the "
            "years 1 to 9999: make it missing, or a date such as 9999-12-31",
            column=name,
        )


def _in_standard_unit(levels: NDArray[Any]) -> NDArray[Any]:
    """Days for dates, and otherwise microseconds, unless those would round."""
    if levels.dtype.kind == "M" and np.datetime_data(levels.dtype)[0] in "YMWD":
        return levels.astype("M8[D]")
    coarse = levels.astype(f"{levels.dtype.kind}8[us]")
    return coarse if (coarse == levels).all() else levels


def _mixture(name: str, codes: NDArray[Any], values: list[Value]) -> DataError:
    firsts = {kind(v): code for code, v in reversed(list(enumerate(values))) if v is not None}
    first, *others = (
        f"{values[code]!r} in " + at_row(first_row(codes, [code]) + 1)
        for code in sorted(firsts.values())
    )
    message = f"column {name!r} mixes kinds of value, such as " + first
    for example in others:
        message += " and " + example
    return DataError(message + ": make them alike", column=name)
