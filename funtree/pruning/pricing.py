"""Costs as the pruners use them: exact, whatever kind of number a user's function returns."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from math import inf

from funtree.core.numbers import exact
from funtree.core.stats import Stats
from funtree.costs import Cost, error


def exactly(cost: Cost) -> Cost:
    """The same cost, always as a fraction. A float stands for its shortest decimal."""
    if not callable(cost):
        raise ValueError(f"cost must be a function, such as funtree.costs.gini, not {cost!r}")

    def exact_cost(stats: Stats) -> Fraction:
        amount = cost(stats)
        try:
            return exact(amount)
        except ValueError:
            raise ValueError(f"the cost of {stats} is {amount!r}, not a finite number") from None

    return exact_cost


def in_integers(cost: Cost) -> Callable[[Stats], tuple[int, int]]:
    """The same cost as a numerator and a positive denominator, not always in lowest terms."""
    if cost is error:  # making a Fraction for every node would be half the work of a path
        return lambda stats: stats.error_ratio()
    exact_cost = exactly(cost)
    return lambda stats: exact_cost(stats).as_integer_ratio()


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
