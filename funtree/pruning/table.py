"""Sequences of steps, scores or links that print in columns and turn into records."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from math import inf, nextafter
from typing import Protocol, TypeAlias, TypeVar, final, overload

from funtree.core.numbers import exact
from funtree.pruning.pricing import nearest
from funtree.tabular import aligned

Record: TypeAlias = dict[str, object]

# A fraction with more digits than this above or below the line would swamp a table.
_LONGEST = 12


class Row(Protocol):
    def record(self) -> Record:
        """The row in values that any DataFrame can hold."""

    def cells(self) -> Record:
        """The row as it is printed."""


R = TypeVar("R", bound=Row, covariant=True)


@final
class Table(Sequence[R]):
    """An immutable sequence of steps, scores or links, which prints as an aligned table."""

    __slots__ = ("_rows",)

    def __init__(self, rows: Iterable[R]) -> None:
        self._rows = tuple(rows)

    @overload
    def __getitem__(self, index: int) -> R: ...
    @overload
    def __getitem__(self, index: slice) -> "Table[R]": ...
    def __getitem__(self, index: int | slice) -> "R | Table[R]":
        return Table(self._rows[index]) if isinstance(index, slice) else self._rows[index]

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[R]:
        return iter(self._rows)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Table | tuple | list):
            return NotImplemented
        return self._rows == tuple(other)

    def __hash__(self) -> int:
        return hash(self._rows)

    def __repr__(self) -> str:
        return aligned(row.cells() for row in self) or "(no rows)"

    def records(self) -> list[Record]:
        """One dict per row, for a DataFrame."""
        return [row.record() for row in self]


def rounded_up(alpha: Fraction | float) -> float:
    """The least float that stands for no less than alpha, and so still selects alpha's tree.

    >>> rounded_up(Fraction(1, 10)), rounded_up(Fraction(1, 3))
    (0.1, 0.33333333333333337)
    """
    close = nearest(alpha)
    return nextafter(close, inf) if abs(close) < inf and exact(close) < alpha else close


def legible(alpha: Fraction, until: Fraction | float = inf) -> Fraction | Decimal:
    """An alpha to print: itself, or if it is long, the first float in `[alpha, until)`.

    >>> print(legible(Fraction(1, 3)), legible(Fraction(10**20 + 1, 3 * 10**20)))
    1/3 0.33333333333333337
    """
    if max(map(abs, alpha.as_integer_ratio())) < 10**_LONGEST:
        return alpha
    close = rounded_up(alpha)
    return Decimal(repr(close)) if abs(close) < inf and exact(close) < until else alpha
