"""The arithmetic that a function does, recorded so that it can be done again in exact fractions.

The function is called once, with `Formula`s in the place of numbers. It is not called again, so
the exact work can wait until it is wanted, and a kernel can do the same arithmetic in floats.

>>> formula = traced(lambda a, b: a / b - 0.1, 2)
>>> above, below = formula.at([(np.array([1, 2]), 1), (np.array([3, 5]), 1)])
>>> above.tolist(), below.tolist(), traced(np.log, 1)
([7, 3], [30, 10], None)
"""

import operator
from collections.abc import Callable, Sequence
from math import isfinite
from typing import Any, NoReturn, TypeAlias, final

import numpy as np

from funtree.support.numbers import exact

Ratio: TypeAlias = tuple[Any, Any]  # numerators and denominators, each an array or one integer

_MOST_STEPS = 200  # in a formula written out in full, with which its fractions' digits grow


def _plus(a: Ratio, b: Ratio) -> Ratio:
    return a[0] * b[1] + b[0] * a[1], a[1] * b[1]


def _minus(a: Ratio, b: Ratio) -> Ratio:
    return a[0] * b[1] - b[0] * a[1], a[1] * b[1]


def _times(a: Ratio, b: Ratio) -> Ratio:
    return a[0] * b[0], a[1] * b[1]


def _over(a: Ratio, b: Ratio) -> Ratio:
    return a[0] * b[1], a[1] * b[0]


def _exceeds(a: Ratio, b: Ratio) -> Ratio:
    """1 where a > b, and 0 elsewhere."""
    above, below = _minus(a, b)
    return _choice(above * below > 0, (1, 1), (0, 1), below != 0)


def _larger(a: Ratio, b: Ratio) -> Ratio:
    is_more, is_defined = _exceeds(a, b)
    return _choice(is_more != 0, a, b, is_defined != 0)


def _gated(gate: Ratio, a: Ratio) -> Ratio:
    """0 where the gate is, even if `a` is undefined there; and elsewhere `a`."""
    return _choice(gate[0] != 0, a, (0, 1), gate[1] != 0)


def _choice(is_first: Any, first: Ratio, second: Ratio, is_defined: Any) -> Ratio:
    above, below = (
        np.where(is_defined, np.where(is_first, np.array(x, object), np.array(y, object)), 0)
        for x, y in zip(first, second, strict=True)
    )
    return above, below


STEPS = _plus, _minus, _times, _over, _exceeds, _larger, _gated


def _both_ways(step: Callable[[Ratio, Ratio], Ratio]) -> tuple[Any, Any]:
    return lambda a, b: _joined(step, a, b), lambda b, a: _joined(step, a, b)


@final
class Formula:
    """An argument by its place, a constant, or a step of arithmetic on two `parts`."""

    __slots__ = ("head", "parts", "size")

    def __init__(self, head: Any, *parts: "Formula") -> None:
        self.head, self.parts = head, parts
        self.size: int = 1 + sum(part.size for part in parts)
        if self.size > _MOST_STEPS:
            self._refuse()

    __add__, __radd__ = _both_ways(_plus)
    __sub__, __rsub__ = _both_ways(_minus)
    __mul__, __rmul__ = _both_ways(_times)
    __truediv__, __rtruediv__ = _both_ways(_over)

    def __neg__(self) -> "Formula":
        return _joined(_minus, 0, self)

    def __abs__(self) -> "Formula":
        return _joined(_larger, self, -self)

    def __gt__(self, other: Any) -> "_Condition":
        return _Condition(_joined(_exceeds, self, other))

    def __lt__(self, other: Any) -> "_Condition":
        return _formula(other) > self

    def __ge__(self, other: Any) -> "_Condition":
        gap: Formula = self - other
        return ~(gap < 0) & (gap > -1)  # the second is false of NaN

    def __le__(self, other: Any) -> "_Condition":
        return _formula(other) >= self

    def __pow__(self, power: Any) -> "Formula":
        if power != int(power):
            self._refuse()
        result = _formula(1)
        for _ in range(abs(int(power))):
            result = _joined(_times if power > 0 else _over, result, self)
        return result

    def __array_ufunc__(self, function: Any, method: str, *operands: Any) -> Any:
        if method != "__call__":
            self._refuse()
        return _UFUNCS[function](*map(_formula, operands))

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("this is not plain arithmetic")

    __array__ = __bool__ = __eq__ = __ne__ = _refuse
    __hash__ = object.__hash__

    def at(self, arguments: Sequence[Ratio]) -> Ratio:
        """Its values in lowest terms, as arrays. The denominator is 0 where it is undefined."""
        given = [(above.astype(object), below) for above, below in arguments]
        known: dict[int, Ratio] = {}

        def value(formula: Formula) -> Ratio:
            if not formula.parts:
                return given[formula.head] if isinstance(formula.head, int) else formula.head
            if id(formula) not in known:
                known[id(formula)] = formula.head(*map(value, formula.parts))
            return known[id(formula)]

        above, below = (np.full(len(given[0][0]), each, object) for each in value(self))
        common = np.maximum(np.gcd(above, below), 1) * np.where(below < 0, -1, 1)
        return above // common, below // common


@final
class _Condition:
    """A comparison, as a formula that is 1 or 0. It can be joined to others, and choose."""

    def __init__(self, holds: Formula) -> None:
        self.holds = holds

    def __and__(self, other: "_Condition") -> "_Condition":
        return _Condition(self.holds * other.holds)

    def __or__(self, other: "_Condition") -> "_Condition":
        return _Condition(_joined(_larger, self.holds, other.holds))

    def __invert__(self) -> "_Condition":
        return _Condition(1 - self.holds)

    def __array_function__(self, function: Any, _: Any, arguments: Any, __: Any) -> Formula:
        if function is not np.where or arguments[0] is not self:
            self.holds._refuse()
        _, chosen, other = arguments
        total: Formula = _joined(_gated, self.holds, chosen) + _joined(_gated, (~self).holds, other)
        return total

    __array__ = __bool__ = Formula._refuse


_UFUNCS: dict[Any, Callable[..., Any]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.negative: operator.neg,
    np.absolute: abs,
    np.square: lambda a: a * a,
    np.maximum: lambda a, b: _joined(_larger, a, b),
    np.minimum: lambda a, b: -_joined(_larger, -a, -b),
}


def _formula(value: Any) -> Formula:
    if isinstance(value, Formula):
        return value
    if isinstance(value, float) and not isfinite(value):
        return Formula((int(value > 0) - int(value < 0), 0))
    return Formula(exact(value).as_integer_ratio())


def _joined(step: Callable[[Ratio, Ratio], Ratio], a: Any, b: Any) -> Formula:
    return Formula(step, _formula(a), _formula(b))


def traced(function: Callable[..., Any], count: int) -> Formula | None:
    """A function of so many numbers as a formula, if it only does arithmetic and chooses.

    It may use + - * /, whole powers, `abs`, `np.maximum`, `np.minimum`, and `np.where` on <, <=,
    > and >=.
    """
    try:
        return _formula(function(*map(Formula, range(count))))
    except Exception:  # whatever it does with a formula, it has already worked on floats
        return None
