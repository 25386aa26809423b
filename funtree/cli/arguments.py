"""What was typed, as values: the `Arguments` of a command, and the parser of each kind of value."""

import re
import sys
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from toolz import partition

import funtree as ft
from funtree.core.schema import Task
from funtree.core.values import Value
from funtree.core.verdicts import Objective
from funtree.infer.outcomes import as_label

COSTS = {"error": ft.costs.error, "gini": ft.costs.gini, "entropy": ft.costs.entropy}

_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " "}
_TRENDS = {"up": 1, "+1": 1, "1": 1, "down": -1, "-1": -1}
_LARGEST_EXPONENT = 10_000  # 1e999999999 is short to type, and takes hours to make exact


class Arguments(Namespace):
    """The options of one command, and what follows from them."""

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the named options that were given."""
        return {name: value for name in names if (value := getattr(self, name, None)) is not None}

    def refuse(self, names: Iterable[str], reason: str) -> None:
        """Stop if any of the named options was given. `reason` follows its name."""
        for name in self.given(*names):
            raise ValueError(f"{flag(name)} {reason}")

    def replace(self, **changes: object) -> "Arguments":
        return Arguments(**vars(self) | changes)

    @property
    def input_paths(self) -> list[str]:
        """The main input, and then the held-out file if there is one."""
        return list(self.given("file", "validate").values())

    @property
    def on_screen(self) -> bool:
        """Whether long results are to be shortened."""
        return not self.all and sys.stdout is not None and sys.stdout.isatty()

    @property
    def learner_name(self) -> str:
        return self.learner or "cart"

    @property
    def is_by_size(self) -> bool:
        """Whether the choice is among the best trees of each size, and not along a path."""
        return self.learner == "search" or self.max_leaves is not None

    @property
    def cost_function(self) -> ft.Cost:
        return COSTS[self.cost or "error"]

    @property
    def implied_task(self) -> Task | None:
        """The task of the objective, which is known before the table's labels are."""
        if self.price or self.prior:
            return "classification"
        objective = self.objective_for(())
        return objective.task if objective else None

    def objective_for(self, labels: tuple[Value, ...]) -> Objective | None:
        """The objective. Labels are typed as text, and are matched here to the target's own."""
        if self.price:
            return ft.objectives.matrix({_pair(text, labels): x for text, x in self.price})
        if self.prior:
            return ft.objectives.priors({_label(text, labels): x for text, x in self.prior})
        if self.quantile is not None:
            return ft.objectives.quantile(self.quantile)
        return getattr(ft.objectives, self.objective) if self.objective else None


def _label(text: str, labels: tuple[Value, ...]) -> Value:
    return as_label(labels, text) if labels else text


def _pair(text: str, labels: tuple[Value, ...]) -> tuple[Value, Value]:
    """Split at the colon that leaves a label on each side, since labels may hold colons too."""
    colons = (i for i, character in enumerate(text) if character == ":")
    pairs = [(_label(text[:i], labels), _label(text[i + 1 :], labels)) for i in colons]
    return max(pairs, key=lambda pair: sum(each in labels for each in pair))


def flag(name: str) -> str:
    """An option as it is typed.

    >>> flag("min_leaf")
    '--min-leaf'
    """
    return "--" + name.replace("_", "-")


def at_least(least: int) -> Callable[[str], int]:
    """The parser of a whole number of at least `least`."""

    def number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise ArgumentTypeError(f"must be a whole number of at least {least}, not {text!r}")
        return int(text)

    return number


def amount(text: str) -> Fraction:
    """A decimal or a fraction that is not negative, read exactly.

    >>> amount("0.1"), amount("8/625"), amount("1e3")
    (Fraction(1, 10), Fraction(8, 625), Fraction(1000, 1))
    """
    above, slash, below = text.partition("/")
    try:
        value = _decimal(above) / _decimal(below if slash else "1")
    except (ArithmeticError, ValueError):
        raise ArgumentTypeError(f"must be a number such as 0.5 or 1/2, not {text!r}") from None
    if value < 0:
        raise ArgumentTypeError(f"must not be negative, but is {text}")
    return value


def _decimal(text: str) -> Fraction:
    number = Decimal(text)  # which, unlike int, reads any number of digits
    if abs(int(number.as_tuple().exponent)) > _LARGEST_EXPONENT:
        raise OverflowError
    return Fraction(number)


def confidence(text: str) -> Fraction:
    if not 0 < (level := amount(text)) <= Fraction(1, 2):
        raise ArgumentTypeError(f"must be above 0 and at most 0.5, not {text}")
    return level


def folds(text: str) -> int | str:
    """A count, or else the name of the column that holds each row's fold or group."""
    return at_least(2)(text) if text.lstrip("-").replace(".", "", 1).isdecimal() else text


def row_count(text: str) -> int | Fraction:
    """A number of rows, or a share of them.

    >>> row_count("5"), row_count("0.01"), row_count("2%")
    (5, Fraction(1, 100), Fraction(1, 50))
    """
    if text.lstrip("-").isdecimal():
        return at_least(1)(text)
    share = amount(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 < share < 1:
        raise ArgumentTypeError(f"must be a whole number, or a share such as 1%, not {text!r}")
    return share


def trends(text: str) -> list[tuple[str, int]]:
    """Columns with their directions. A comma separates them only after a direction.

    >>> trends("size, cm=up,age=down")
    [('size, cm', 1), ('age', -1)]
    """
    *parts, rest = re.split(r"=(up|down|[+-]?1)(?:, *|$)", text)
    if rest or not parts:
        raise ArgumentTypeError(f"must be COL=up or COL=down, not {text!r}")
    return [(name, _TRENDS[way]) for name, way in partition(2, parts)]


def assignment(text: str) -> tuple[str, Fraction]:
    """The two sides of NAME=X. The name may hold = too."""
    name, sign, number = text.rpartition("=")
    if not sign:
        raise ArgumentTypeError(f"needs = and a number at its end, unlike {text!r}")
    try:
        return name, amount(number)
    except ArgumentTypeError as error:
        raise ArgumentTypeError(f"{name} {error}") from None


def priced_mistake(text: str) -> tuple[str, Fraction]:
    """An `assignment` to a pair of labels, which is split once the target's labels are known."""
    if ":" not in text:
        raise ArgumentTypeError(f"must be such as yes:no=10, for a missed yes, not {text!r}")
    return assignment(text)


def separator(text: str) -> str:
    return _SEPARATORS.get(text, text)
