"""An equation in words: in brief for outlines and pictures, or in full and without rounding.

Each function gives the equation's summands, the intercept first and then the largest term. They
can be joined by spaces, or stand one on a line.
"""

import re
from collections.abc import Callable
from itertools import accumulate
from math import ceil, log10

from funtree.core.equations import Effects, Equation, Slope, Term
from funtree.core.values import Value
from funtree.core.wording import format_value, quoted, within_room
from funtree.support.figures import counted, figure

EQUATION_NOTE = "an equation clips its inputs and its result to the leaf's training range"

_LEVELS_ROOM = 50  # the characters of a category's amounts
_OPERATORS = re.compile(r"[×…]|[:;]( |$)|(^| )[-+]( |$)|^else\b")


def summands(
    equation: Equation, *, terms: int | None = None, room: int | None = _LEVELS_ROOM
) -> list[str]:
    """The intercept and so many terms, rounded, and a count of the others.

    A category's amounts come largest first, and end after `room` characters.

    >>> town = Effects("town", {"Leeds": -5, "York": 12})
    >>> price = Equation(50, [Slope("age", -1 / 3, 0, 90), town], 0, 100)
    >>> print(*summands(price))
    50 - 0.3333 × age + town {York: 12, Leeds: -5}
    >>> print(*summands(price, terms=1))
    50 - 0.3333 × age + … 1 more term
    """
    shown = equation.terms[:terms]
    words = [_rounding(equation, abs(equation.intercept))(equation.intercept)]
    words += (_term(each, _rounding(equation, _reach(each)), room) for each in shown)
    if more := len(equation.terms) - len(shown):
        words.append(f"+ … {counted(more, 'more term')}")
    return words


def summands_within(equation: Equation, room: int | None) -> list[str]:
    """The `summands` of as many terms as fit in so many characters; of all, without a limit."""
    if room is None:
        return summands(equation, room=None)
    ends = accumulate(len(each) + 1 for each in summands(equation))
    return summands(equation, terms=max(1, sum(end <= room for end in ends) - 1))


def summands_in_full(equation: Equation) -> list[str]:
    """All that it takes to work out a prediction, with the range of the sum at the end.

    >>> print(*summands_in_full(Equation(50, [Slope("age", -0.5, 0, 90, -20)], 0, 100)), sep="\\n")
    50
    - 0.5 × age (clipped to [0, 90]; add -20 if missing)
    all clipped to [0, 100]
    """
    terms = (f"{_term(each, format_value, None)} ({_limits(each)})" for each in equation.terms)
    return [format_value(equation.intercept), *terms, f"all {_clipping(equation)}"]


def format_prediction(prediction: Value | Equation) -> str:
    """What a leaf predicts, without loss."""
    if isinstance(prediction, Equation):
        return " ".join(summands_in_full(prediction))
    return format_value(prediction)


def _term(term: Term, number: Callable[[float], str], room: int | None) -> str:
    name = _word(term.feature)
    if isinstance(term, Slope):
        return f"{'-' if term.coefficient < 0 else '+'} {number(abs(term.coefficient))} × {name}"
    ranked = sorted(term.amounts, key=lambda pair: -abs(pair[1] - term.other))
    words = [f"{_word(level)}: {number(amount)}" for level, amount in ranked]
    rest = [f"else {number(term.other)}"] if term.other else []
    return f"+ {name} {{{', '.join([within_room(words, room), *rest])}}}"


def _limits(term: Term) -> str:
    clipping = "" if isinstance(term, Effects) else f"{_clipping(term)}; "
    return f"{clipping}add {format_value(term.missing)} if missing"


def _clipping(owner: Slope | Equation) -> str:
    return f"clipped to [{format_value(owner.low)}, {format_value(owner.high)}]"


def _word(value: Value) -> str:
    """A name or a level, in quotes too if it could pass for some of the arithmetic."""
    word = format_value(value)
    return quoted(value) if word == value and _OPERATORS.search(word) else word


def _reach(term: Term) -> float:
    return max(map(abs, term.extremes))


def _rounding(equation: Equation, reach: float) -> Callable[[float], str]:
    """Rounding that moves a summand of this size by under a thousandth of the equation's range.

    A year has a large term that the intercept all but cancels, so both need more digits.
    """
    span = equation.high - equation.low
    digits = 4 + ceil(log10(min(max(reach / span, 1), 1e13))) if span else 4
    return lambda number: figure(number, digits)
