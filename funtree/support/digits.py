"""Arrays of numbers too long for an int64, on which numpy can still work.

Python's integers cost an object each, and hold the interpreter's lock. Written in base 2³⁰, such a
number is a few small digits, and digits are added place by place, with no carrying until it is due.

>>> big = Digits.of(np.array([10**20, -3], object))
>>> (big * big + big).integers().tolist()
[10000000000000000000100000000000000000000, 6]
"""

from collections.abc import Callable
from fractions import Fraction
from operator import itemgetter
from typing import Any, Self, TypeAlias, final

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

Words: TypeAlias = NDArray[np.int64]

BITS = 30  # of a digit, so that 2³³ of them add up in an int64
_MANY = 500  # numbers, for which packing repays its calls
_MASK = (1 << BITS) - 1


@final
@frozen(eq=False)
class Digits:
    """`digits[exponent]` holds the numbers' multiples of 2**exponent. Exponents go up by `BITS`."""

    digits: dict[int, Words]

    @classmethod
    def of(cls, integers: NDArray[Any] | Self) -> Self:
        """Integers of any size."""
        if not isinstance(integers, np.ndarray):
            return integers
        digits, exponent = {}, 0
        while integers.dtype == object and magnitude(integers) >= 2**62:
            digits[exponent] = (integers & (1 << 2 * BITS) - 1).astype(np.int64)
            integers, exponent = integers >> 2 * BITS, exponent + 2 * BITS
        return cls(digits | {exponent: integers.astype(np.int64, copy=False)})

    def __len__(self) -> int:
        return len(next(iter(self.digits.values())))

    def __getitem__(self, rows: Any) -> Self:
        return self.map(itemgetter(rows))

    def __add__(self, other: Self) -> Self:
        fits = self._largest() + other._largest() < 2**63
        a, b = (self.digits, other.digits) if fits else (self._carried(), other._carried())
        return Digits(a | b | {exponent: a[exponent] + b[exponent] for exponent in a.keys() & b})

    def __mul__(self, other: Self) -> Self:
        terms = min(len(self.digits), len(other.digits))
        fits = self._largest() * other._largest() * terms < 2**63
        a, b = (self.digits, other.digits) if fits else (self._carried(), other._carried())
        product: dict[int, Any] = {}
        for row, (exponent, digit) in enumerate(a.items(), 1):
            for shift, factor in b.items():
                product[exponent + shift] = product.get(exponent + shift, 0) + digit * factor
            if not fits and row % 7 == 0:  # eight products of two digits could overflow
                product = Digits(product)._carried()
        return Digits(product)

    def map(self, linear: Callable[[Words], Words]) -> Self:
        """The result of a function that only picks, adds and subtracts, and has room to."""
        return Digits({exponent: linear(each) for exponent, each in self.digits.items()})

    def with_room(self) -> Self:
        """The same numbers, in digits so small that all of them can be added up."""
        return self if self._largest() * len(self) < 2**63 else Digits(self._carried())

    @property
    def finest(self) -> int:
        """An exponent, not above 0, such that every number is a whole multiple of 2**exponent."""
        return min(0, *self.digits)

    def in_units(self, unit: int) -> Self:
        """The numbers over 2**unit."""
        return Digits({exponent - unit: each for exponent, each in self.digits.items()})

    def packed(self) -> Self:
        """The same numbers with two digits to a word, which become integers twice as fast."""
        if all(exponent + BITS not in self.digits for exponent in self.digits):
            return self
        digits = self._carried()
        return Digits(
            {at: digits[at] + (digits.get(at + BITS, 0) << BITS) for at in [*digits][::2]}
        )

    def integers(self, unit: int = 0) -> NDArray[Any]:
        """The numbers as Python's integers, in units of 2**unit, which is `finest` or finer."""
        digits = (self.packed() if len(self) > _MANY else self).digits
        place, *lower = sorted(digits, reverse=True)
        whole = digits[place].astype(object)
        for exponent in lower:
            whole, place = (whole << place - exponent) + digits[exponent], exponent
        return whole << place - unit if place > unit else whole

    def array(self) -> NDArray[Any]:
        """Whole numbers in one array, which is of int64 if they have just one digit."""
        return self.digits[0] if self.digits.keys() == {0} else self.integers()

    def total(self) -> Fraction:
        """All the numbers together."""
        return Fraction(self.integers(self.finest).sum(), 1 << -self.finest)

    def over(self, divisor: int) -> NDArray[np.float64]:
        """Each sum of terms of one sign, divided by a whole number, to within a few roundings."""
        bits = divisor.bit_length()
        parts = (shifted(self.digits[at].astype(float), at - bits) for at in sorted(self.digits))
        with np.errstate(over="ignore"):
            return np.asarray(sum(parts) / (divisor / (1 << bits)))

    def _largest(self) -> int:
        return max(map(magnitude, self.digits.values()))

    def _carried(self) -> dict[int, Words]:
        """Digits of `BITS` bits, from the lowest up. Only the highest has a sign."""
        digits, carry = {}, np.zeros(len(self), np.int64)
        for exponent in range(min(self.digits), max(self.digits) + 1, BITS):
            digit = self.digits.get(exponent, 0)
            carry += digit & _MASK
            digits[exponent], carry = carry & _MASK, (carry >> BITS) + (digit >> BITS)
        while ((carry + 1) >> 1).any():  # until it is only the sign, 0 or -1
            exponent += BITS
            digits[exponent], carry = carry & _MASK, carry >> BITS
        digits[exponent] += carry << BITS
        return digits


def magnitude(numbers: NDArray[Any]) -> int:
    """The largest absolute value."""
    return max(int(numbers.max(initial=0)), -int(numbers.min(initial=0)))


def shifted(values: NDArray[np.float64], bits: int) -> NDArray[np.float64]:
    """`values` × 2**`bits`. Where that power is a float, a product is far quicker than `ldexp`."""
    return values * 2.0**bits if abs(bits) < 1000 else np.ldexp(values, bits)
