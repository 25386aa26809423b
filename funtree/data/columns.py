"""The three forms in which a Dataset holds a column, and how arrays and Python cells become one.

Anything but plain numbers is first reduced to its distinct values. Those are understood one by
one, and the result is spread back over the rows by their codes. A column's arrays are read-only.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from fractions import Fraction
from itertools import count
from types import NoneType
from typing import Any, NamedTuple, Self, TypeAlias, TypeGuard, final

import numpy as np
from attrs import cmp_using, evolve, field, frozen
from attrs.converters import optional
from numpy.typing import NDArray

from funtree.core.schema import Feature
from funtree.core.values import (
    Value,
    category,
    is_missing,
    kind,
    kind_of,
    kinds_among,
    plain,
    sort_key,
    typed,
)
from funtree.errors import DataError, at_row
from funtree.support.digits import Digits

MISSING = -1  # the code of a missing cell
EXACT = 2**53  # float64 holds every integer up to here
MARKERS = frozenset({"", "na", "n/a", "nan", "null", "?", "#n/a", "<na>", "nat"})

Codes: TypeAlias = NDArray[np.int32]
Mask: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = Mask | NDArray[np.intp]  # a mask, or row numbers

_OPENING = 4096  # rows
_MOST_DECIMALS = 8
_PLAIN_NUMBERS = {int, float, np.int64, np.float64, NoneType}
# Members of enums, among others, are stored as the plain values that they equal.
_SUBCLASSED: Any = ((str, str.__str__), (int, int), (float, float))
_READY = {str, int, bool, date, NoneType}  # `scalar` would return these as they are
_UNITS = {"date": "M8[D]", "datetime": "M8", "duration": "m8"}


def sealed(array: NDArray[Any]) -> NDArray[Any]:
    """The same array, made read-only. It must not be one that a user holds."""
    array.setflags(write=False)
    return array


def _same(a: NDArray[Any], b: NDArray[Any]) -> bool:
    if a.dtype != b.dtype and {a.dtype.kind, b.dtype.kind} & {"M", "m"}:
        return False  # a day is not its midnight
    return np.array_equal(a, b, equal_nan=a.dtype.kind == "f")


_CELLWISE = cmp_using(eq=_same)


class Written(NamedTuple):
    """How a file wrote a column, as far as it showed or its reader was told. See `Feature`."""

    decimal_mark: str | None = None
    day_first: bool | None = None
    century: int | None = None


class _Column:
    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        """Go through the constructor, so that a copy's arrays are read-only too."""
        return type(self), tuple(getattr(self, name) for name in type(self).__match_args__)  # type: ignore[attr-defined]


@final
@frozen
class Numbers(_Column):
    """Numbers that float64 holds exactly. NaN is missing.

    `exact` holds the fractions of a target or weights that the floats only approximate.
    `scaled`, if given, holds the values as integers and their common denominator.
    """

    name: str
    values: NDArray[np.float64] = field(converter=sealed, eq=_CELLWISE, hash=False)
    scaled: tuple[NDArray[Any] | Digits, int] | None = field(default=None, eq=False, repr=False)
    exact: NDArray[np.object_] | None = field(
        default=None, converter=optional(sealed), eq=cmp_using(eq=np.array_equal), hash=False
    )
    written: Written = field(default=Written(), eq=False, repr=False)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def kind(self) -> str | None:
        return "number"

    def missing(self) -> Mask:
        return np.isnan(self.values)

    def take(self, rows: Rows) -> Self:
        exact = None if self.exact is None else self.exact[rows]
        scaled = None if self.scaled is None else (self.scaled[0][rows], self.scaled[1])
        return Numbers(self.name, self.values[rows], scaled, exact, self.written)

    def cells(self) -> list[Value]:
        return [None if cell != cell else cell for cell in self.values.tolist()]


@frozen
class _Coded(_Column):
    name: str
    codes: Codes = field(converter=sealed, eq=_CELLWISE, hash=False)

    def __len__(self) -> int:
        return len(self.codes)

    def missing(self) -> Mask:
        return self.codes < 0


@final
@frozen
class Categories(_Coded):
    """Codes into `levels`, which are sorted, or in their declared order if `ordered`.

    A level need not occur in any row.
    """

    levels: tuple[Value, ...] = field(eq=typed)
    ordered: bool = False

    @property
    def kind(self) -> str | None:
        return kind(self.levels[0]) if len(self.levels) else None

    def take(self, rows: Rows) -> Self:
        return Categories(self.name, self.codes[rows], self.levels, self.ordered)

    def cells(self) -> list[Value]:
        return _decoded(self.codes, list(self.levels))


@final
@frozen
class Ranks(_Coded):
    """Ordered values that float64 would round: dates, times, durations and huge integers.

    The codes index `levels`, a sorted array of distinct values.
    """

    levels: NDArray[Any] = field(converter=sealed, eq=_CELLWISE, hash=False)
    written: Written = field(default=Written(), eq=False, repr=False)

    @property
    def kind(self) -> str | None:
        return kind(plain(self.levels[0])) if len(self.levels) else None

    def take(self, rows: Rows) -> Self:
        return Ranks(self.name, self.codes[rows], self.levels, self.written)

    def cells(self) -> list[Value]:
        return _decoded(self.codes, list(map(plain, self.levels)))


Column: TypeAlias = Numbers | Categories | Ranks


def is_nominal(column: Column) -> TypeGuard[Categories]:
    """Whether a column is categories in no order."""
    return isinstance(column, Categories) and not column.ordered


def keys(column: Column) -> NDArray[Any]:
    """Numbers that are equal, and in order, as the cells are."""
    return column.values if isinstance(column, Numbers) else column.codes


def as_array(column: Column) -> NDArray[Any]:
    """The cells as floats, as booleans if none is missing, or else as objects.

    >>> as_array(Categories("arm", np.array([1, 0, -1]), ("a", "b")))
    array(['b', 'a', None], dtype=object)
    """
    if isinstance(column, Numbers):
        return column.values
    found = as_categories(column)
    cells = np.array([*found.levels, None], object)[found.codes]
    if found.kind == "boolean" and not found.missing().any():
        return cells.astype(bool)
    return cells.astype(float) if found.kind == "number" else cells


def feature_of(column: Column) -> Feature:
    """The column's kind, its levels or range, and whether any cell is missing."""
    missing = column.missing()
    gaps = bool(missing.any())
    if isinstance(column, Categories):
        return Feature(column.name, column.kind, column.ordered, column.levels, gaps=gaps)
    if missing.all():
        return Feature(column.name, gaps=gaps)
    if isinstance(column, Numbers):
        low, high = np.nanmin(column.values), np.nanmax(column.values)
    else:
        codes = column.codes[~missing]
        low, high = column.levels[codes.min()], column.levels[codes.max()]
    ends = plain(low), plain(high)
    facts = {"decimals": decimals_of(column), **column.written._asdict()}
    return Feature(column.name, column.kind, True, (), ends, gaps, **facts)


def decimals_of(column: Column) -> int | None:
    """The most decimal places that a number in the column has, if that is only a few.

    >>> decimals_of(Numbers("x", np.array([3, 0.25]))), decimals_of(Numbers("x", np.array([1 / 3])))
    (2, None)
    """
    if not isinstance(column, Numbers):
        return 0 if column.kind == "number" else None
    if len(_unrounded_at(_MOST_DECIMALS, column.values[:64])):
        return None
    places = 0
    for values in column.values[:64], column.values:  # the first few nearly always settle it
        while len(values := _unrounded_at(places, values)):
            if (places := places + 1) > _MOST_DECIMALS:
                return None
    return places


def most_decimals(some: int | None, others: int | None) -> int | None:
    """The `decimals_of` two runs of rows together."""
    return None if some is None or others is None else max(some, others)


def _unrounded_at(places: int, values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The values that have further places, within the 15 digits that a float is sure to keep."""
    with np.errstate(over="ignore"):
        further: NDArray[np.float64] = values[values.round(places) != values]
    return further[np.abs(further) < 10.0 ** (15 - places)]


def factorised(cells: Sequence[Any]) -> tuple[Codes, list[Any]]:
    """Each cell's code, and the distinct cells in order of appearance."""
    index = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    return np.fromiter(map(index.__getitem__, cells), np.int32, len(cells)), list(index)


def ranked(array: NDArray[Any]) -> tuple[Codes, NDArray[Any]]:
    """Each cell's rank among the sorted distinct values, and those. NaN and NaT are missing."""
    known = array == array
    levels = np.unique(array[known])
    return np.where(known, np.searchsorted(levels, array), MISSING).astype(np.int32), levels


def spread(column: Column, codes: NDArray[Any]) -> Column:
    """The column's cells at these codes."""
    if isinstance(column, Numbers):
        return Numbers(column.name, np.append(column.values, np.nan).take(codes))
    return evolve(column, codes=np.append(column.codes, np.int32(MISSING)).take(codes))


def categories(name: str, codes: NDArray[Any], values: Iterable[Value]) -> Categories:
    """Codes into values of one kind, which may repeat or be `None`, as sorted categories."""
    cells = list(values)
    distinct = dict.fromkeys(cells)  # unlike a set, it keeps any order that sorting can use
    distinct.pop(None, None)
    textual = isinstance(next(iter(distinct), ""), str)
    levels = sorted(distinct, key=None if textual else sort_key)
    index = dict(zip([None, *levels], count(MISSING)))
    recode = np.array([*map(index.__getitem__, cells), MISSING], dtype=np.int32)
    return Categories(name, recode.take(codes), tuple(levels))


def as_categories(column: Column) -> Categories:
    """The same cells, with each distinct value a category."""
    if isinstance(column, Categories):
        return column
    codes, levels = (
        ranked(column.values) if isinstance(column, Numbers) else (column.codes, column.levels)
    )
    return Categories(column.name, codes, tuple(map(category, levels)))


def compacted(column: Categories) -> Categories:
    """The column without the levels that no row holds."""
    used = np.zeros(len(column.levels) + 1, dtype=bool)
    used[column.codes[:_OPENING]] = True
    if not used[:-1].all():  # usually the first rows hold them all
        used[column.codes[_OPENING:].astype(np.intp)] = True
    return keeping(column, used[:-1].tolist())


def tidied(column: Column) -> Column:
    """The column with empty text missing, and no unused level unless it is one of an order."""
    if not isinstance(column, Categories):
        return column
    if column.kind == "text":
        column = keeping(column, [bool(level.strip()) for level in column.levels])
    return column if column.ordered else compacted(column)


def keeping(column: Categories, kept: Sequence[bool]) -> Categories:
    """The column with only some of its levels. Cells of the others become missing."""
    if all(kept):
        return column
    recode = np.where([*kept, False], np.cumsum([*kept, False]) - 1, MISSING).astype(np.int32)
    levels = tuple(level for level, keep in zip(column.levels, kept, strict=True) if keep)
    return evolve(column, codes=recode.take(column.codes), levels=levels)


def first_row(codes: NDArray[Any], among: Iterable[int]) -> int:
    """The first row that holds one of these codes, counting from 0."""
    return int(np.isin(codes, list(among)).argmax())


def scalar(name: str, cell: Any) -> Value:
    """One cell as a value that a tree can hold, or `None` if it is missing."""
    value = plain(cell)
    if isinstance(value, Decimal | Fraction | np.floating):
        whole = EXACT < abs(float(value)) < np.inf and not isinstance(value, np.floating)
        value = int(value) if whole else float(value)
    if kind_of(value) is None and (hasattr(value, "__len__") or not is_missing(value)):
        raise DataError(
            f"column {name!r} holds a value of type {type(cell).__name__}, but a cell must be "
            "text, a boolean, a number, a date or a time: put one such value in each cell",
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
    if types <= {str, NoneType}:
        return categories(name, *factorised(cells))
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
    kinds = kinds_among(values)
    if len(kinds) > 1:
        values = [None if isinstance(v, str) and is_marker(v) else v for v in values]
        kinds = kinds_among(values)
    if kinds == {"date", "datetime"}:
        kinds = {"datetime"}
    if len(kinds) > 1:
        raise _mixture(name, codes, values)
    return spread(_alike(name, values, next(iter(kinds), None)), codes)


def is_marker(text: str) -> bool:
    """Whether text stands for a missing cell when it is found among numbers or dates."""
    return text.strip().lower() in MARKERS


def _decoded(codes: Codes, levels: list[Value]) -> list[Value]:
    return list(map([*levels, None].__getitem__, codes.tolist()))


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
