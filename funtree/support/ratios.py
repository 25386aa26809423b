"""Arrays of fractions, given by a formula in integers that is worked out only as far as needed.

Mostly, just the nearest floats are wanted. The formula is then run on pairs of floats, which have
twice the precision and carry a bound on their error. Where that bound leaves the nearest float in
doubt, it is run again on Python's integers. So the floats are always those of exact arithmetic.

>>> halves = Ratios(lambda a, b: (a * a - b, b * 2), (np.array([3, 10**9]), np.array([4, 1])))
>>> halves.nearest().tolist(), halves.take([1]).exact()[0].tolist()
([0.625, 5e+17], [999999999999999999])
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, TypeAlias, final

import numpy as np
from attrs import define
from numpy.typing import NDArray

from funtree.support.digits import Digits, magnitude, shifted
from funtree.support.numbers import nearest

Floats: TypeAlias = NDArray[np.float64]

_ROUNDING = 2.0**-100  # more than one operation on pairs can lose, relative to what it is given
_FEW = 1500  # Python's integers take less time for so many than numpy's calls would
_BATCH = 1 << 15  # few enough to stay in the processor's cache


class Ratios(NamedTuple):
    """`formula(*columns)` gives numerators and denominators. It may add, subtract and multiply.

    A column holds whole numbers, as an array or as `Digits`. It comes first in any operation with
    a constant.
    """

    formula: Callable[..., tuple[Any, Any]]
    columns: Sequence[Any]

    @classmethod
    def of(cls, above: NDArray[Any], below: NDArray[Any]) -> Self:
        return cls(_as_given, (above, below))

    @classmethod
    def over(cls, above: Any, below: int) -> Self:
        return cls(lambda each: (each, below), [above])

    def take(self, rows: Any) -> Self:
        return self._replace(columns=[column[rows] for column in self.columns])

    def exact(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The numerators and denominators, as Python's integers. They may have common factors."""
        return self.formula(*map(_as_integers, self.columns))

    def nearest(self) -> Floats:
        """The nearest floats; infinite beyond them."""
        found = np.full(count := len(self.columns[0]), np.nan)
        if count > _FEW and all(isinstance(c, Digits) or c.dtype != object for c in self.columns):
            with np.errstate(all="ignore"):  # what overflows ends as NaN, which is in doubt
                for batch in (slice(start, start + _BATCH) for start in range(0, count, _BATCH)):
                    pairs = (_Pair.of(column[batch]) for column in self.columns)
                    found[batch] = _sure_quotients(*map(_Pair.of, self.formula(*pairs)))
        if len(doubtful := np.flatnonzero(np.isnan(found))):
            above, below = (self if len(doubtful) == count else self.take(doubtful)).exact()
            try:
                found[doubtful] = above / below  # Python rounds that once, whatever their size
            except OverflowError:
                found[doubtful] = np.frompyfunc(nearest, 2, 1)(above, below)
        return found


def exact_product(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The rounded product and its rounding error, by Dekker's method."""
    (a1, a2), (b1, b2) = _halves(a), _halves(b)
    product = a * b
    return product, a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2


def _halves(x: Floats) -> tuple[Floats, Floats]:
    spread = x * (2**27 + 1)
    high = spread - (spread - x)
    return high, x - high


def _exact_sum(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The rounded sum and its rounding error, by Knuth's method."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _as_given(above: Any, below: Any) -> tuple[Any, Any]:
    return above, below


def _as_integers(column: Any) -> NDArray[Any]:
    return column.integers() if isinstance(column, Digits) else column.astype(object, copy=False)


@final
@define
class _Pair:
    """Numbers within `error` of `high + low`, where `low` is below the last place of `high`."""

    high: Any
    low: Any
    error: Any

    @classmethod
    def of(cls, whole: Any) -> Self:
        if isinstance(whole, cls):
            return whole
        if isinstance(whole, int):
            high = nearest(whole)
            low = nearest(whole - int(high)) if np.isfinite(high) else high
            return cls(np.float64(high), low, _ROUNDING * abs(high))
        parts = []  # floats that add up to the numbers
        for exponent, digit in Digits.of(whole).digits.items():
            halves = [digit] if magnitude(digit) < 2**53 else [digit >> 32 << 32, digit & 2**32 - 1]
            parts += [shifted(half.astype(float), exponent) for half in halves]
        total, errors, size = parts[0], np.zeros(1), np.zeros(1)
        for part in parts[1:]:
            total, lost = _exact_sum(total, part)
            errors, size = errors + lost, size + abs(lost)
        if len(parts) <= 2:
            return cls(total, errors, 0.0)
        return cls(*_exact_sum(total, errors), size * (len(parts) * 2.0**-52))

    def __add__(self, other: Any) -> Self:
        other = _Pair.of(other)
        high, lost = _exact_sum(self.high, other.high)
        error = self.error + other.error + _ROUNDING * (abs(self.high) + abs(other.high))
        return _Pair(*_exact_sum(high, lost + (self.low + other.low)), error)

    def __sub__(self, other: Any) -> Self:
        other = _Pair.of(other)
        return self + _Pair(-other.high, -other.low, other.error)

    def __mul__(self, other: Any) -> Self:
        other = _Pair.of(other)
        product, low = exact_product(self.high, other.high)
        low += self.high * other.low + self.low * other.high
        size, high = abs(other.high), product + low
        error = abs(self.high) * (other.error + _ROUNDING * size)
        error += self.error * (size + other.error)
        return _Pair(high, low - (high - product), error)


def _sure_quotients(above: _Pair, below: _Pair) -> Floats:
    """The nearest float to each quotient, or NaN where the error could make it another."""
    first = above.high / below.high
    rest = above - below * _Pair(first, 0.0, 0.0)
    high, low = _exact_sum(first, rest.high / below.high)
    size = abs(below.high)
    error = (4 * rest.error + 2.0**-40 * abs(rest.high)) / size
    sure = (high + (low + error) == high) & (high + (low - error) == high)
    return np.where(sure & (below.error < 2.0**-50 * size) & (size < 2.0**800), high, np.nan)
