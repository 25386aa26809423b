"""The three forms in which a Dataset holds a column, and what is done with their codes.

Their arrays are read-only.
"""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any, Self, TypeAlias, TypeGuard, final

import numpy as np
from attrs import cmp_using, evolve, field, frozen
from attrs.converters import optional
from numpy.typing import NDArray

from funtree.core.schema import Feature
from funtree.core.values import Value, category, kind, plain, sort_key, typed

MISSING = -1  # the code of a missing cell
_OPENING = 4096  # rows

Codes: TypeAlias = NDArray[np.int32]
Mask: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = Mask | NDArray[np.intp]  # a mask, or row numbers


def sealed(array: NDArray[Any]) -> NDArray[Any]:
    """The same array, made read-only. It must not be one that a user holds."""
    array.flags.writeable = False
    return array


def _same(a: NDArray[Any], b: NDArray[Any]) -> bool:
    if a.dtype != b.dtype and {a.dtype.kind, b.dtype.kind} & {"M", "m"}:
        return False  # a day is not its midnight
    return np.array_equal(a, b, equal_nan=a.dtype.kind == "f")


_CELLWISE = cmp_using(eq=_same)


class _Column:
    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        """Go through the constructor, so that a copy's arrays are read-only too."""
        return type(self), tuple(getattr(self, name) for name in type(self).__match_args__)  # type: ignore[attr-defined]


@final
@frozen
class Numbers(_Column):
    """Numbers that float64 holds exactly. NaN is missing.

    `ranks`, if given, are codes that order the rows as the values do, and are quicker to sort.
    `exact` holds the fractions of a target or weights that the floats only approximate.
    `scaled`, if given, holds the values as integers and their common denominator.
    """

    name: str
    values: NDArray[np.float64] = field(converter=sealed, eq=_CELLWISE, hash=False)
    ranks: NDArray[np.int32] | None = field(default=None, eq=False, repr=False)
    exact: NDArray[np.object_] | None = field(
        default=None, converter=optional(sealed), eq=cmp_using(eq=np.array_equal), hash=False
    )
    scaled: tuple[NDArray[Any], int] | None = field(default=None, eq=False, repr=False)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def kind(self) -> str | None:
        return "number"

    def missing(self) -> Mask:
        return np.isnan(self.values)

    def take(self, rows: Rows) -> Self:
        ranks = None if self.ranks is None else self.ranks[rows]
        exact = None if self.exact is None else self.exact[rows]
        scaled = None if self.scaled is None else (sealed(self.scaled[0][rows]), self.scaled[1])
        return evolve(self, values=self.values[rows], ranks=ranks, exact=exact, scaled=scaled)

    def cells(self) -> list[Value]:
        return [None if cell != cell else cell for cell in self.values.tolist()]


@final
@frozen
class Categories(_Column):
    """Codes into `levels`, which are sorted, or in their declared order if `ordered`.

    A level need not occur in any row.
    """

    name: str
    codes: Codes = field(converter=sealed, eq=_CELLWISE, hash=False)
    levels: tuple[Value, ...] = field(eq=typed)
    ordered: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def kind(self) -> str | None:
        return kind(self.levels[0]) if len(self.levels) else None

    def missing(self) -> Mask:
        return self.codes < 0

    def take(self, rows: Rows) -> Self:
        return evolve(self, codes=self.codes[rows])

    def cells(self) -> list[Value]:
        return _decoded(self.codes, list(self.levels))


@final
@frozen
class Ranks(_Column):
    """Ordered values that float64 would round: dates, times, durations and huge integers.

    The codes index `levels`, a sorted array of distinct values.
    """

    name: str
    codes: Codes = field(converter=sealed, eq=_CELLWISE, hash=False)
    levels: NDArray[Any] = field(converter=sealed, eq=_CELLWISE, hash=False)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def kind(self) -> str | None:
        return kind(plain(self.levels[0])) if len(self.levels) else None

    def missing(self) -> Mask:
        return self.codes < 0

    def take(self, rows: Rows) -> Self:
        return evolve(self, codes=self.codes[rows])

    def cells(self) -> list[Value]:
        return _decoded(self.codes, list(map(plain, self.levels)))


Column: TypeAlias = Numbers | Categories | Ranks


def is_nominal(column: Column) -> TypeGuard[Categories]:
    """Whether a column is categories in no order."""
    return isinstance(column, Categories) and not column.ordered


def keys(column: Column) -> NDArray[Any]:
    """Numbers that are equal, and in order, as the cells are."""
    return column.values if isinstance(column, Numbers) else column.codes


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
    return Feature(column.name, column.kind, True, range=(plain(low), plain(high)), gaps=gaps)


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


def _decoded(codes: Codes, levels: list[Value]) -> list[Value]:
    return list(map([*levels, None].__getitem__, codes.tolist()))
