"""The linear model of one node, in the columns' own units.

An equation has at most one term for a feature, and a term reads that one cell. Its value is

    clip(((intercept + first term) + second term) + ..., low, high)

in float64, added in the stored order, with every product and sum rounded on its own. Whatever
evaluates or exports an equation follows that order, and so gives the very same floats.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from math import isfinite
from typing import Any, TypeAlias, final

from attrs import field, frozen

from funtree.core.questions import feature_name
from funtree.core.values import Value, category, check_alike, is_missing, sort_key, typed
from funtree.errors import TreeError
from funtree.support.numbers import exact, nearest


def _finite(number: Any) -> float:
    if type(number) is float and isfinite(number):
        return number + 0.0  # -0.0 becomes 0.0
    with suppress(ValueError):
        if not isinstance(number, bool) and isfinite(near := nearest(exact(number))):
            return near
    raise TreeError(f"an equation holds finite numbers, not {number!r}")


def _check_range(owner: str, low: float, high: float) -> None:
    if low > high:
        raise TreeError(f"{owner} cannot be clipped to the range from {low} down to {high}")


@final
@frozen(weakref_slot=False)
class Slope:
    """The term of a number: `coefficient` times the cell, once that is clipped to its range.

    `missing` is the whole term for a missing cell. `size` orders the terms of an equation: in a
    fitted one, it is the term's standard deviation over the node's rows.

    >>> area = Slope("area", 2.0, low=10, high=90, missing=80)
    >>> area(30), area(1e9), area(None)
    (60.0, 180.0, 80.0)
    """

    feature: str = field(converter=feature_name)
    coefficient: float = field(converter=_finite)
    low: float = field(converter=_finite)
    high: float = field(converter=_finite)
    missing: float = field(default=0.0, converter=_finite)
    size: float = field(default=0.0, converter=_finite)

    def __attrs_post_init__(self) -> None:
        _check_range(repr(self.feature), self.low, self.high)

    def __call__(self, cell: Value) -> float:
        if is_missing(cell):
            return self.missing
        return self.coefficient * float(min(max(cell, self.low), self.high))

    @property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest value of the term, over every cell."""
        values = self(self.low), self(self.high), self.missing
        return min(values), max(values)


def _by_level(amounts: Mapping[Value, float] | Iterable[Any]) -> tuple[tuple[Value, float], ...]:
    pairs = [(category(level), _finite(each)) for level, each in dict(amounts).items()]
    check_alike("the levels of an equation's term", (level for level, _ in pairs))
    return tuple(sorted(pairs, key=lambda pair: sort_key(pair[0])))


def _typed_levels(amounts: tuple[tuple[Value, float], ...]) -> object:
    return amounts, typed(tuple(level for level, _ in amounts))


@final
@frozen(weakref_slot=False)
class Effects:
    """The term of a category: an amount for each level that it names, and `other` for the rest.

    `amounts` may be given as a mapping, and is kept as (level, amount) pairs in order of level.

    >>> town = Effects("town", {"Leeds": -5, "York": 12}, missing=1)
    >>> town("York"), town("Hull"), town(None)
    (12.0, 0.0, 1.0)
    """

    feature: str = field(converter=feature_name)
    amounts: tuple[tuple[Value, float], ...] = field(converter=_by_level, eq=_typed_levels)
    other: float = field(default=0.0, converter=_finite)
    missing: float = field(default=0.0, converter=_finite)
    size: float = field(default=0.0, converter=_finite)

    def __attrs_post_init__(self) -> None:
        if not self.amounts:
            raise TreeError(f"the term of {self.feature!r} needs at least one level")

    def __call__(self, cell: Value) -> float:
        if is_missing(cell):
            return self.missing
        return next((amount for level, amount in self.amounts if level == cell), self.other)

    @property
    def levels(self) -> tuple[Value, ...]:
        return tuple(level for level, _ in self.amounts)

    @property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest value of the term, over every cell."""
        values = *(amount for _, amount in self.amounts), self.other, self.missing
        return min(values), max(values)


Term: TypeAlias = Slope | Effects


def _largest_first(terms: Iterable[Term]) -> tuple[Term, ...]:
    listed = tuple(terms)
    if not all(isinstance(term, Slope | Effects) for term in listed):
        raise TreeError("each term of an equation is a Slope or Effects")
    if len({term.feature for term in listed}) < len(listed):
        raise TreeError("an equation has at most one term for each feature")
    return tuple(sorted(listed, key=lambda term: -term.size))


@final
@frozen(weakref_slot=False)
class Equation:
    """`intercept` plus the `terms`, clipped to the range from `low` to `high`.

    The terms are kept largest first by their `size`, and those of equal size in the order given.

    >>> price = Equation(50, [Slope("area", 2.0, low=10, high=90)], low=75, high=200)
    >>> price({"area": 30}), price({"area": 0}), price.features
    (110.0, 75.0, ('area',))
    """

    intercept: float = field(converter=_finite)
    terms: tuple[Term, ...] = field(converter=_largest_first)
    low: float = field(converter=_finite)
    high: float = field(converter=_finite)

    def __attrs_post_init__(self) -> None:
        _check_range("a prediction", self.low, self.high)
        reach = (max(map(abs, term.extremes)) for term in self.terms)
        if not isfinite(sum(reach, abs(self.intercept))):
            raise TreeError("the terms of an equation must not add up beyond the range of floats")

    def __call__(self, cells: Mapping[str, Value]) -> float:
        """The prediction for a row of plain values, which has a cell for each of `features`."""
        return self.of_terms(term(cells[term.feature]) for term in self.terms)

    def of_terms(self, values: Iterable[float]) -> float:
        """The prediction where the terms have these values. It never falls when one rises."""
        total = self.intercept
        for value in values:  # `sum` would compensate for rounding, which SQL does not
            total += value
        return min(max(total, self.low), self.high)

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(term.feature for term in self.terms)


def constant_equation(number: float) -> Equation:
    """The equation without terms that predicts this number for every row."""
    return Equation(number, (), number, number)
