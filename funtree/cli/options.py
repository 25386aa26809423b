"""What options of all commands share. One that is not given is `None`, so none can be ignored."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from funtree import costs
from funtree.costs import Cost

COSTS = {"error": costs.error, "gini": costs.gini, "entropy": costs.entropy}

_LARGEST_EXPONENT = 10_000  # 1e999999999 is short to type, and takes hours to make exact


def flag(name: str) -> str:
    """An option as it is typed.

    >>> flag("min_leaf")
    '--min-leaf'
    """
    return "--" + name.replace("_", "-")


def given(args: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Those of the named options that were given."""
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def refuse(args: Namespace, names: Iterable[str], reason: str) -> None:
    """Stop if any of the named options was given. `reason` follows its name."""
    for name in given(args, names):
        raise ValueError(f"{flag(name)} {reason}")


def whole(least: int) -> Callable[[str], int]:
    """The reader of a whole number of at least `least`."""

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


def cost(args: Namespace) -> Cost:
    """The cost that `--cost` names."""
    return COSTS[args.cost or "error"]


def add_cost(parser: ArgumentParser, about: str) -> None:
    parser.add_argument("--cost", choices=COSTS, help=f"{about} (default: error)")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead")


def add_all(parser: ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="shorten nothing, even on a terminal")


def add_budget(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--budget", type=whole(1), metavar="N", help="give up a search after this many steps"
    )
