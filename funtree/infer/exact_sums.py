"""Sums of floats that round nothing, so that the order and grouping of the terms never matter.

A float is a whole number times a power of two. Written in base 2³⁰ it has only a few digits, and
digits are added as integers, place by place, with no carrying until the sum is read.

>>> terms = Scaled(np.array([1e30, 0.5, -1e30, 0.25]), 0)
>>> exact_total([terms])
Fraction(3, 4)
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from math import frexp, isfinite
from operator import add
from typing import NamedTuple, final

import numpy as np
from attrs import frozen

from funtree.core.stats_column import Positions
from funtree.data.decimals import Integers, exact_product, magnitude, wide_enough
from funtree.errors import DataError
from funtree.objectives.plain import Floats

BEYOND_FLOATS = "the squared errors are beyond the range of floats: rescale the target"

_BITS = 30  # of a digit, so that 2³³ of them add up in an int64


class Scaled(NamedTuple):
    """The numbers `values` × 2**`exponent`, which need not be within the range of floats."""

    values: Floats
    exponent: int

    def normalised(self) -> "Scaled":
        """The same numbers with the largest value just under 1, so that products are safe."""
        largest = max(self.values.max(), -self.values.min())
        if not isfinite(largest):
            raise DataError(BEYOND_FLOATS)
        _, shift = frexp(largest)
        return Scaled(_shifted(self.values, -shift), self.exponent + shift)


@final
@frozen(eq=False)
class ExactSums:
    """An array of sums. `digits[exponent]` holds their multiples of 2**exponent."""

    digits: dict[int, Integers]

    def __len__(self) -> int:
        return len(next(iter(self.digits.values())))

    def __add__(self, other: "ExactSums") -> "ExactSums":
        digits = self.digits | other.digits
        for exponent in self.digits.keys() & other.digits.keys():
            a, b = self.digits[exponent], other.digits[exponent]
            digits[exponent] = wide_enough(a, bound=magnitude(a) + magnitude(b)) + b
        return ExactSums(digits)

    def map(self, linear: Callable[[Integers], Integers]) -> "ExactSums":
        """The result of a function that only picks, adds and subtracts the sums."""
        return ExactSums({exponent: linear(each) for exponent, each in self.digits.items()})

    @property
    def finest(self) -> int:
        """An exponent, not above 0, such that every sum is a whole multiple of 2**exponent."""
        return min(0, *self.digits)

    def integers(self, unit: int) -> Integers:
        """The sums as Python's integers, in units of 2**unit, which is `finest` or finer."""
        shifted = (each.astype(object) << exponent - unit for exponent, each in self.digits.items())
        return np.asarray(reduce(add, shifted))

    def total(self) -> Fraction:
        """All the sums together."""
        return Fraction(self.integers(self.finest).sum(), 1 << -self.finest)

    def over(self, divisor: int) -> Floats:
        """Each sum of terms of one sign, divided by a whole number, to within a few roundings."""
        bits = divisor.bit_length()
        parts = (np.ldexp(self.digits[at].astype(float), at - bits) for at in sorted(self.digits))
        with np.errstate(over="ignore"):
            return np.asarray(sum(parts) / (divisor / (1 << bits)))


def exact_sums(
    factors: Sequence[Scaled], starts: Positions, repeats: Positions | None = None
) -> ExactSums:
    """The sum of the products of some arrays, over each run from one of `starts` to the next.

    Each product counts once, or as many times as `repeats` says.
    """
    first, *others = (factor.normalised() for factor in factors)
    terms, exponent = [first.values], first.exponent
    for factor in others:  # the product of two floats is exactly the sum of two floats
        terms = [part for term in terms for part in exact_product(term, factor.values)]
        exponent += factor.exponent
    return reduce(add, (_digit_sums(Scaled(term, exponent), starts, repeats) for term in terms))


def exact_total(factors: Sequence[Scaled]) -> Fraction:
    """The sum of all the products."""
    return exact_sums(factors, np.zeros(1, np.intp)).total()


def joined(parts: Sequence[ExactSums]) -> ExactSums:
    """Arrays of sums, end to end."""
    blanks = [np.zeros(len(part), np.int64) for part in parts]
    return ExactSums(
        {
            at: np.concatenate([p.digits.get(at, b) for p, b in zip(parts, blanks, strict=True)])
            for at in {exponent for part in parts for exponent in part.digits}
        }
    )


def _digit_sums(terms: Scaled, starts: Positions, repeats: Positions | None) -> ExactSums:
    """Take the whole part of each term for a digit, shift the rest up, and go on until it is 0."""
    top = terms.exponent + frexp(np.abs(terms.values).max())[1]
    exponent = top // _BITS * _BITS
    rest, digits = _shifted(terms.values, terms.exponent - exponent), {}
    while True:
        whole = rest.astype(np.int64)
        digits[exponent] = np.add.reduceat(whole if repeats is None else whole * repeats, starts)
        rest -= whole
        if not rest.any():
            return ExactSums(digits)
        rest *= 1 << _BITS
        exponent -= _BITS


def _shifted(values: Floats, bits: int) -> Floats:
    """`values` × 2**`bits`. Where that power is a float, a product is far quicker than `ldexp`."""
    return values * 2.0**bits if abs(bits) < 1000 else np.ldexp(values, bits)
