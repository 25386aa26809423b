"""Sums of floats that round nothing, so that the order and grouping of the terms never matter.

A float is a whole number times a power of two. So it has a few `Digits`, which add exactly.

>>> terms = Scaled(np.array([1e30, 0.5, -1e30, 0.25]), 0)
>>> exact_total([terms])
Fraction(3, 4)
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from math import frexp, isfinite
from operator import add
from typing import NamedTuple

import numpy as np

from funtree.core.stats_column import Positions
from funtree.errors import DataError
from funtree.objectives.plain import Floats
from funtree.support.digits import BITS, Digits, shifted
from funtree.support.ratios import exact_product

BEYOND_FLOATS = "the squared errors are beyond the range of floats: rescale the target"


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
        return Scaled(shifted(self.values, -shift), self.exponent + shift)


def exact_sums(
    factors: Sequence[Scaled], starts: Positions, repeats: Positions | None = None
) -> Digits:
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


def joined(parts: Sequence[Digits]) -> Digits:
    """Arrays of sums, end to end."""
    blanks = [np.zeros(len(part), np.int64) for part in parts]
    return Digits(
        {
            at: np.concatenate([p.digits.get(at, b) for p, b in zip(parts, blanks, strict=True)])
            for at in {exponent for part in parts for exponent in part.digits}
        }
    )


def _digit_sums(terms: Scaled, starts: Positions, repeats: Positions | None) -> Digits:
    """Take the whole part of each term for a digit, shift the rest up, and go on until it is 0."""
    top = terms.exponent + frexp(np.abs(terms.values).max())[1]
    exponent = top // BITS * BITS
    rest, digits = shifted(terms.values, terms.exponent - exponent), {}
    running, edges = np.zeros(len(rest) + 1, np.int64), np.append(starts, len(rest))
    while True:
        whole = rest.astype(np.int64)
        np.cumsum(whole if repeats is None else whole * repeats, out=running[1:])
        digits[exponent] = np.diff(running[edges])  # for short runs, quicker than `reduceat`
        rest -= whole
        if not rest.any():
            return Digits(digits)
        rest *= 1 << BITS
        exponent -= BITS
