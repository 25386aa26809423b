"""Exact numbers. A float stands for the shortest decimal that prints it."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from math import inf, lcm, nextafter, sqrt
from numbers import Rational, Real
from sys import float_info
from typing import TypeAlias

Exact: TypeAlias = int | Fraction
Number: TypeAlias = int | float | Fraction | Decimal


def exact(number: Number) -> Fraction:
    """The fraction that a finite number stands for.

    >>> exact(0.1)
    Fraction(1, 10)
    """
    if type(number) is Fraction:
        return number
    if isinstance(number, Rational):
        return Fraction(int(number.numerator), int(number.denominator))
    if isinstance(number, Real | Decimal) and (decimal := Decimal(str(number))).is_finite():
        return Fraction(decimal)
    raise ValueError(f"expected a finite number, not {number!r}")


def compact(number: Number) -> Exact:
    """The same exact number, as an int where it is whole."""
    if type(number) is int:
        return number
    fraction = exact(number)
    return fraction.numerator if fraction.denominator == 1 else fraction


def quotient(above: int, below: int) -> Exact:
    """`above / below` exactly, as an int where it is whole."""
    return Fraction(above, below) if above % below else above // below


def with_common_denominator(amounts: Sequence[Exact]) -> list[int]:
    """The numerators of some fractions, and then their common denominator."""
    below = lcm(*(each.denominator for each in amounts))
    return [*(each.numerator * (below // each.denominator) for each in amounts), below]


def float_below(number: float) -> float:
    """The greatest float that is not above a number."""
    if isinstance(number, float):
        return number
    near = float(min(max(number, -float_info.max), float_info.max))
    return near if near <= number else nextafter(near, -inf)


def finite(name: str, number: Number) -> Fraction:
    """`exact`, with an error that says what was meant to be a number."""
    try:
        return exact(number)
    except ValueError:
        raise ValueError(f"{name} must be a finite number, not {number!r}") from None


def non_negative(name: str, number: Number) -> Fraction:
    """The option `name` as a fraction, or a `ValueError` that says what it must be."""
    fraction = finite(name, number)
    if fraction < 0:
        raise ValueError(f"{name} must not be negative, but is {number}")
    return fraction


def proportion(name: str, number: Number) -> Fraction:
    """The option `name` as a fraction strictly between 0 and 1, or a `ValueError` that says so."""
    if not 0 < (fraction := finite(name, number)) < 1:
        raise ValueError(f"{name} must lie between 0 and 1, and be neither, not {number}")
    return fraction


def float_tuple(numbers: Iterable[float]) -> tuple[float, ...]:
    """The converter of a field that holds some floats."""
    return tuple(map(float, numbers))


def total(amounts: Iterable[Fraction]) -> Fraction:
    """An exact sum. Like denominators go together, which keeps most of the work in integers.

    >>> total([Fraction(1, 3), Fraction(1, 2), Fraction(2, 3)])
    Fraction(3, 2)
    """
    numerators: dict[int, int] = {}
    for amount in amounts:
        above, below = amount.as_integer_ratio()
        numerators[below] = numerators.get(below, 0) + above
    return sum((Fraction(above, below) for below, above in numerators.items()), Fraction(0))


def nearest(above: Fraction | float, below: int = 1) -> float:
    """The float nearest to a ratio; infinite beyond the floats. It never reverses an order.

    >>> nearest(1, 4), nearest(-(10**400))
    (0.25, -inf)
    """
    try:
        return float(above / below)
    except OverflowError:
        return inf if above > 0 else -inf


def root_mean(error: float, se: float) -> tuple[float, float]:
    """The root of a mean squared error, and its standard error by the delta method."""
    return sqrt(error), se / (2 * sqrt(error)) if error else 0.0
