"""The exact numbers that a target or weights stand for, as integers over one denominator.

A float stands for the shortest decimal that prints it. Fractions and long decimals, which a float
would round, are kept beside their floats.
"""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from math import isfinite, lcm
from typing import Any, TypeAlias

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from funtree.data.columns import Column, Numbers, Ranks
from funtree.errors import DataError
from funtree.support.digits import Digits
from funtree.support.digits import magnitude as magnitude
from funtree.support.numbers import exact
from funtree.support.ratios import exact_product

Integers: TypeAlias = NDArray[Any]  # of int64, or of Python ints where those would overflow
POWERS = np.array([float(10**places) for places in range(23)])  # all that a float holds exactly

_DIGITS = 300  # of the common denominator, by which every sum of a tree is multiplied


def scaled(column: Numbers | Ranks) -> tuple[Integers, int]:
    """The numerators and common denominator of a column of finite numbers.

    >>> scaled(Numbers("y", np.array([0.1, 2.25])))
    (array([ 10, 225]), 100)
    """
    if isinstance(column, Ranks):
        return column.levels.astype(object)[column.codes], 1
    if column.scaled is not None:
        numerators, common = column.scaled
        return numerators.array() if isinstance(numerators, Digits) else numerators, common
    if column.exact is not None:
        common = lcm(*{number.denominator for number in column.exact})
        whole = np.array([n.numerator * (common // n.denominator) for n in column.exact], object)
        return wide_enough(whole, bound=magnitude(whole)), common
    digits, tens, which, denominator = _decimals(column.values)
    return (digits if which is None else digits.astype(object) * tens[which]), denominator


def scaled_digits(column: Numbers | Ranks) -> tuple[Digits, int]:
    """The same numbers as `scaled` gives, for adding up without an object for each."""
    if isinstance(column, Numbers) and column.scaled is not None:
        return Digits.of(column.scaled[0]), column.scaled[1]
    if isinstance(column, Ranks) or column.exact is not None:
        numerators, denominator = scaled(column)
        return Digits.of(numerators), denominator
    digits, tens, which, denominator = _decimals(column.values)
    whole = Digits.of(digits)
    return (whole if which is None else whole * Digits.of(tens)[which]), denominator


def _decimals(values: NDArray[np.float64]) -> tuple[Integers, Integers, Any, int]:
    """Digits, powers of ten, which one each is to be multiplied by if any, and a denominator."""
    largest = float(np.abs(values).max(initial=0))
    for places, power in enumerate(POWERS.tolist()):
        if largest * power >= 1e15:  # two decimals of 15 digits never round to the same float
            break
        if _fits(values[:16], power) and _fits(values, power):
            return np.rint(values * power).astype(np.int64), np.empty(0), None, 10**places
    digits, each = _shortest(values)
    most = max(int(each.max()), 0)
    tens = np.array([10**k for k in range(most - int(each.min()) + 1)], dtype=object)
    return digits, tens, most - each, 10**most


def binary_fractions(floats: Sequence[float] | NDArray[np.float64]) -> tuple[Integers, int]:
    """Floats exactly, as numerators and their common denominator."""
    mantissas, exponents = np.frexp(floats)
    lowest = min(int(exponents.min()) - 53, 0)
    numerators = np.ldexp(mantissas, 53).astype(np.int64).astype(object)
    return numerators << (exponents - 53 - lowest).astype(object), 1 << -lowest


def wide_enough(numbers: Integers, *, bound: int) -> Integers:
    """The same integers, in a type that can hold results as large as `bound`."""
    return numbers.astype(np.int64 if bound < 2**63 else object, copy=False)


def summable(numbers: Integers) -> Integers:
    """The same integers, in a type that can hold their sum."""
    return wide_enough(numbers, bound=magnitude(numbers) * len(numbers))


def _fits(values: NDArray[np.float64], power: float) -> bool:
    return bool((np.rint(values * power) / power == values).all())


def _shortest(values: NDArray[np.float64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each value's shortest decimal as digits and places: what `repr` finds, many at a time.

    Scaled exactly to 17 digits, a value stands for the nearest multiple of 100, else of 10, else
    of 1, that lies within half the gap to the next float. Close calls are left to `repr`.
    """
    sure = (np.abs(values) > 1e-5) & (np.abs(values) < 1e15)
    size = np.where(sure, np.abs(values), 1.5)
    places = 16 - np.floor(np.log10(size)).astype(np.int64)
    high, low = exact_product(size, POWERS[places])
    sure &= (high > 1e16) & (high < 1e17) & (np.frexp(size)[0] != 0.5)
    reach = np.spacing(size) / 2 * POWERS[places]
    whole = high.astype(np.int64)
    digits = whole
    for step in (1, 10, 100):
        excess = whole % step + low
        nearest = np.rint(excess / step) * step
        miss = np.abs(excess - nearest)
        sure &= (np.abs(miss - reach) > 1e-6) & (np.abs(miss - step / 2) > 1e-6)
        digits = np.where(miss < reach, whole - whole % step + nearest.astype(np.int64), digits)
    digits = np.where(values < 0, -digits, digits)
    if not sure.all():
        distinct, which = np.unique(values[~sure], return_inverse=True)
        digits[~sure], places[~sure] = np.array(list(map(_printed, distinct.tolist())))[which].T
    return digits, places


def _printed(value: float) -> tuple[int, int]:
    mantissa, _, exponent = repr(value).partition("e")
    whole, _, fraction = mantissa.partition(".")
    return int(whole + fraction), len(fraction) - int(exponent or 0)


def unrounded(column: Column, source: Any) -> Column:
    """The column with the exact numbers that it was read from, if any differs from its float."""
    if not isinstance(column, Numbers):
        return column
    cells = _objects(source)
    if {Fraction, Decimal}.isdisjoint(map(type, cells)):
        return column
    # A cell that is missing or infinite is refused or left out later.
    pairs = list(zip(cells, column.values.tolist(), strict=True))
    numbers = {pair: exact(pair[0]) for pair in set(pairs) if isfinite(pair[1])}
    if all(number == exact(rounded) for (_, rounded), number in numbers.items()):
        return column
    common = 1
    for number in numbers.values():
        if (common := lcm(common, number.denominator)) > 10**_DIGITS:
            raise DataError(
                f"the fractions in {column.name!r} have no common denominator of up to {_DIGITS} "
                "digits, so exact sums of them would be too slow: convert them to floats",
                column=column.name,
            )
    return evolve(column, exact=np.array([numbers.get(pair, 0) for pair in pairs], dtype=object))


def _objects(source: Any) -> Any:
    """The cells as Python's own objects, unless their type shows them to be plain numbers."""
    if isinstance(source, list | tuple):
        return source
    declared = str(getattr(source, "dtype", getattr(source, "type", ""))).lower()
    if not declared.startswith(("object", "decimal")):
        return ()
    return np.asarray(source, dtype=object).reshape(-1).tolist()
