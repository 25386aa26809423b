"""Every way in which a number is written for people, each defined once.

`figure` is the usual way, for counts too. The functions from `legible` on write an alpha so that,
typed back in, it selects the same step. Exact numbers may lie beyond the range of a float.
"""

from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import count
from math import inf, isfinite, nextafter

from funtree.support.numbers import Exact, Number, exact, nearest

_EVERYDAY = range(-4, 15)  # the powers of ten that are written without an exponent
_COUNTABLE = range(-4, 9)  # the same, where there can be no commas
_SHORT = 8  # the characters of a fraction that is still easy to read
_ALIKE = 4  # the digits with which an alpha or a cp, rounded up, still looks like itself


def figure(number: Number, digits: int = 6) -> str:
    """A number to so many significant digits, or to the unit if that takes more.

    >>> print(*map(figure, [1190704902.3, Fraction(2, 3), 2.5, 10**400]))
    1,190,704,902 0.666667 2.5 1e+400
    """
    if isinstance(number, float) and not isfinite(number):
        return str(number)
    value: Exact | Decimal
    if type(number) is float and not number.is_integer():  # a fraction would take far longer
        value = Decimal(repr(number))
        close = value.normalize(_context(digits, ROUND_HALF_EVEN))
    else:
        value = number if isinstance(number, int) else exact(number)
        if value.denominator == 1 and abs(value) < 10**_EVERYDAY.stop:
            return f"{value.numerator:,}"
        close = _rounded(value, digits)
    if close.adjusted() not in _EVERYDAY:
        return f"{close:e}"
    return f"{round(value):,}" if close.adjusted() >= digits else f"{close:,f}"


def counted(number: int, one: str, many: str = "") -> str:
    """A number with its noun.

    >>> counted(1, "leaf", "leaves"), counted(1200, "row")
    ('1 leaf', '1,200 rows')
    """
    return f"{figure(number)} {one if number == 1 else many or one + 's'}"


def fixed(number: float | None, places: int = 3) -> str:
    """A number to so many decimal places, so that a column lines up; a dash if there is none.

    >>> fixed(0.5), fixed(2 / 3, 2), fixed(None)
    ('0.500', '0.67', '-')
    """
    return "-" if number is None else f"{number:.{places}f}"


def ungrouped(number: float, digits: int = 6) -> str:
    """A float without commas, as a table would hold it: for a cell's value or an axis's tick.

    >>> ungrouped(-1500.0), ungrouped(0.1 + 0.2, 12)
    ('-1500', '0.3')
    """
    return f"{number:.{digits}g}"


def plus_minus(mean: float, se: float | None) -> str:
    """A mean, with its standard error if it has one.

    >>> plus_minus(0.123456, 0.01234), plus_minus(0.123456, None)
    ('0.1235 ± 0.012', '0.1235')
    """
    return figure(mean, 4) + ("" if se is None else f" ± {figure(se, 2)}")


def square_root(number: Fraction) -> str:
    """The root of an exact number, such as a variance, to four digits.

    >>> square_root(Fraction(2)), square_root(Fraction(10**800))
    ('1.414', '1e+400')
    """
    context = Context(prec=12)
    return figure(context.divide(number.numerator, number.denominator).sqrt(context), 4)


def r_squared(error: float, baseline: float) -> float | None:
    """The share of the root's squared error that a tree removes, to the places that are shown."""
    return round(1 - error / baseline, 4) if baseline and isfinite(error / baseline) else None


def percent(share: Number, digits: int = 2) -> str:
    """A share as a percentage. Only none is 0%, and only all is 100%.

    >>> print(*map(percent, [0.875, 1, 0.9996, 0.0123]))
    88% 100% 99.96% 1.2%
    """
    value = 100 * exact(share)
    shown = (figure(value, each) for each in count(digits))
    return next(text for text in shown if text != "100" or value == 100) + "%"


def ratio(number: Exact | float) -> str:
    """A number exactly, as p/q. Decimal prints any number of digits, which int does not.

    >>> ratio(Fraction(8, 625)), ratio(Fraction(3)), ratio(inf)
    ('8/625', '3', 'inf')
    """
    if isinstance(number, float):
        return str(number)
    return f"{Decimal(number.numerator)}/{Decimal(number.denominator)}".removesuffix("/1")


def legible(
    alpha: Fraction, until: Fraction | float = inf, *, digits: int = _ALIKE, floats: bool = True
) -> Fraction | Decimal:
    """An alpha to print: itself if it is a short fraction, or else `shortest` in `[alpha, until)`.

    Typed into Python, 1/3 is a float just below a third, which selects the step before. Such a
    fraction is given only if the reader has no `floats`, as the command line has none.

    >>> third = Fraction(1, 3)
    >>> print(legible(Fraction(8, 625)), legible(third, 0.35), legible(third, floats=False))
    8/625 0.3334 1/3
    >>> print(legible(Fraction("24.270001"), 50), legible(Fraction("24.270001"), 24.275))
    24.28 24.271
    """
    short = max(abs(alpha.numerator), alpha.denominator) < 10**_SHORT and len(str(alpha)) <= _SHORT
    if short and (not floats or alpha == until or alpha <= exact(float(alpha)) < until):
        return alpha
    return shortest(alpha, until, digits=digits)


def shortest(low: Fraction, until: Fraction | float = inf, *, digits: int = _ALIKE) -> Decimal:
    """The decimal of fewest digits in `[low, until)`: `low` rounded up, to `digits` at least.

    >>> print(shortest(Fraction(18770001), 18800000), shortest(Fraction(1, 3)))
    18780000 0.3334
    """
    decimals = (_rounded(low, each, ROUND_CEILING) for each in count(digits))
    close = next(each for each in decimals if low >= until or Fraction(each) < until)
    return Decimal(f"{close:f}") if close.adjusted() in _COUNTABLE else close


def complexity(alpha: Fraction, until: Fraction | float, root_cost: Fraction) -> Decimal | None:
    """rpart's cp: where a step starts, as a share of the root's cost. It too selects its step."""
    if root_cost <= 0:
        return None
    return shortest(alpha / root_cost, inf if until == inf else until / root_cost)


def step_cells(
    alpha: Fraction, until: Fraction | float, root_cost: Fraction | None, *, floats: bool = True
) -> dict[str, object]:
    """The alpha and cp that select a step; dashes if none does."""
    cells: dict[str, object] = {"alpha": legible(alpha, until, floats=floats)}
    if root_cost is not None:
        cells["cp"] = complexity(alpha, until, root_cost)
    return cells if alpha < until else dict.fromkeys(cells, "-")


def rounded_up(alpha: Fraction | float) -> float:
    """The least float that stands for no less than alpha, and so still selects alpha's tree.

    >>> rounded_up(Fraction(1, 10)), rounded_up(Fraction(1, 3))
    (0.1, 0.33333333333333337)
    """
    close = nearest(alpha)
    return nextafter(close, inf) if abs(close) < inf and exact(close) < alpha else close


def _rounded(number: Exact, digits: int, rounding: str = ROUND_HALF_EVEN) -> Decimal:
    context = _context(digits, rounding)
    return context.divide(number.numerator, number.denominator).normalize(context)


@lru_cache
def _context(digits: int, rounding: str) -> Context:
    return Context(digits, rounding, MIN_EMIN, MAX_EMAX)
