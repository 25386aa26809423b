"""What commands are made of: the options that several share, and the readers of their values.

An option that is not given is `None`, whatever its default. A command can therefore refuse one
that would have no effect, and the library's own defaults apply to the rest.
"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from funtree import costs, objectives
from funtree.core.schema import Task
from funtree.core.values import Value
from funtree.core.verdicts import Objective
from funtree.costs import Cost
from funtree.infer.outcomes import as_label

COSTS = {"error": costs.error, "gini": costs.gini, "entropy": costs.entropy}

_OBJECTIVES = ("balanced", "brier", "log_loss", "poisson", "absolute")
_LARGEST_EXPONENT = 10_000  # 1e999999999 is short to type, and takes hours to make exact


class Command(NamedTuple):
    """A subcommand. The docstring of `run` is its help, and `run` may give an exit status."""

    name: str
    configure: Callable[[ArgumentParser], None]
    run: Callable[[Namespace], int | None]
    examples: str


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


def whole_number(least: int) -> Callable[[str], int]:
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


def cost_from(args: Namespace) -> Cost:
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
        "--budget", type=whole_number(1), metavar="N", help="give up a search after this many steps"
    )


def add_objective(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("objective (default: the error rate, or squared error)")
    add = group.add_mutually_exclusive_group().add_argument
    add("--objective", choices=_OBJECTIVES, help="the loss to minimise")
    add(
        "--price",
        action="append",
        type=_priced,
        metavar="TRUTH:SAID=X",
        help="what that mistake costs, where others cost 1; repeatable",
    )
    add(
        "--prior",
        action="append",
        type=_assigned,
        metavar="LABEL=X",
        help="a label's share of the population; repeatable",
    )
    add("--quantile", type=amount, metavar="Q", help="predict this quantile, such as 0.9")


def task_meant(args: Namespace) -> Task | None:
    """The task that the options imply."""
    if getattr(args, "price", None) or getattr(args, "prior", None):
        return "classification"
    objective = objective_meant(args, ())
    return objective.task if objective else None


def objective_meant(args: Namespace, labels: tuple[Value, ...]) -> Objective | None:
    """The objective that the options name, for a target with these labels."""
    if prices := getattr(args, "price", None):
        return objectives.matrix({_pair(text, labels): price for text, price in prices})
    if priors := getattr(args, "prior", None):
        return objectives.priors({_label(text, labels): share for text, share in priors})
    if getattr(args, "quantile", None) is not None:
        return objectives.quantile(args.quantile)
    name = getattr(args, "objective", None)
    return getattr(objectives, name) if name else None


def _assigned(text: str) -> tuple[str, Fraction]:
    name, sign, number = text.rpartition("=")
    if not sign:
        raise ArgumentTypeError(f"needs = and a number at its end, unlike {text!r}")
    try:
        return name, amount(number)
    except ArgumentTypeError as error:
        raise ArgumentTypeError(f"{name} {error}") from None


def _priced(text: str) -> tuple[str, Fraction]:
    if ":" not in text:
        raise ArgumentTypeError(f"must be such as yes:no=10, for a missed yes, not {text!r}")
    return _assigned(text)


def _label(text: str, labels: tuple[Value, ...]) -> Value:
    return as_label(labels, text) if labels else text


def _pair(text: str, labels: tuple[Value, ...]) -> tuple[Value, Value]:
    """Parted at the colon that leaves a label on each side, since labels may hold colons too."""
    colons = (i for i, character in enumerate(text) if character == ":")
    pairs = [(_label(text[:i], labels), _label(text[i + 1 :], labels)) for i in colons]
    return max(pairs, key=lambda pair: sum(each in labels for each in pair))
