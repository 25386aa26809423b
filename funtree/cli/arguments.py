"""What was typed, as values: a command's `Arguments`, their learner, and each kind of value."""

import csv
import re
import sys
from argparse import Action, ArgumentError, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

from toolz import concat, partition

import funtree as ft
from funtree.core.schema import Task
from funtree.core.values import Value
from funtree.core.verdicts import Objective
from funtree.data.labels import as_label
from funtree.grow.builders import tree_built

Builder: TypeAlias = Callable[..., Any]

COSTS = {"error": ft.costs.error, "gini": ft.costs.gini, "entropy": ft.costs.entropy}
SCORES = {"gain": ft.measures.gain, "gain_ratio": ft.measures.gain_ratio}
OPTIMAL_DEPTH = 3

# The options of each learner.
LEARNERS = {
    "cart": (
        "max_depth",
        "criterion",
        "min_split",
        "min_leaf",
        "min_weight",
        "min_impurity",
        "categories",
        "min_level",
        "monotone",
        "label",
        "threads",
    ),
    "id3": ("max_depth", "score", "min_gain"),
    "c45": ("max_depth", "min_cases"),
    "search": ("min_leaf", "no_teacher"),
    "optimal": ("max_depth", "budget"),
}

_BUILDERS: dict[str, Any] = {
    "cart": ft.cart,
    "id3": ft.id3,
    "c45": ft.c45,
    "optimal": ft.optimal_tree,
}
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
        if self.objective == "linear":
            self.refuse(["event_value"], "plays no part in --objective linear")
            return ft.objectives.linear(self.terms)
        self.refuse(["terms"], "needs --objective linear")
        if self.price:
            return ft.objectives.matrix({_pair(text, labels): x for text, x in self.price})
        if self.prior:
            return ft.objectives.priors({_label(text, labels): x for text, x in self.prior})
        if self.quantile is not None:
            return ft.objectives.quantile(self.quantile)
        if self.tweedie is not None:
            return ft.objectives.tweedie(self.tweedie)
        if self.event is not None:
            return ft.objectives.survival(self.event, value=self.event_value)
        self.refuse(["event_value"], "names a cell of the column that --event names")
        return getattr(ft.objectives, self.objective) if self.objective else None


def builder_from(args: Arguments) -> Builder:
    """The learner with its options. With `--max-leaves` it gives a tree for each size."""
    name = args.learner_name
    for option in args.given(*concat(LEARNERS.values())):
        if option not in LEARNERS[name]:
            owner = next(other for other, options in LEARNERS.items() if option in options)
            raise ValueError(f"{flag(option)} is for --learner {owner}, not for {name}")
    if name == "search":
        return ft.search(taught=not args.no_teacher, **args.given("max_leaves", "min_leaf", "seed"))
    grow: Builder = _BUILDERS[name](**_keywords(args))
    if not args.given("max_leaves"):
        return grow
    by_size = ft.best_by_size(max_leaves=args.max_leaves, cost=args.cost_function)
    return lambda data: by_size(tree_built(grow(data)))


def _keywords(args: Arguments) -> dict[str, Any]:
    """The learner's options, as the library takes them."""
    options = args.given(*LEARNERS[args.learner_name])
    if args.learner == "optimal":
        options.setdefault("max_depth", OPTIMAL_DEPTH)
    if args.monotone:
        options["monotone"] = dict(args.monotone)
        if len(options["monotone"]) < len(set(args.monotone)):
            raise ValueError("--monotone sends one column both up and down")
    if args.min_cases == 0:
        raise ValueError("--min-cases must be above 0")
    if args.score:
        options["score"] = SCORES[args.score]
    return options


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
    return "--" + ("reward" if name == "rewards" else name.replace("_", "-"))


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


def level(text: str) -> Fraction:
    """A share that is neither none nor all, such as that of the rows to cover.

    >>> level("0.9"), level("95%")
    (Fraction(9, 10), Fraction(19, 20))
    """
    if not 0 < (share := _share(text)) < 1:
        raise ArgumentTypeError(f"must lie between 0 and 1, as 0.9 or 90% does, not {text!r}")
    return share


def _share(text: str) -> Fraction:
    return amount(text.removesuffix("%")) / (100 if text.endswith("%") else 1)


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
    if not 0 < (share := _share(text)) < 1:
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


def step(text: str) -> tuple[str, tuple[Fraction, bool]]:
    """An `assignment` of an amount or a percentage, and whether it is the latter.

    >>> step("income=10%")
    ('income', (Fraction(1, 10), True))
    """
    name, size = assignment(text.removesuffix("%"))
    return name, ((size / 100, True) if text.endswith("%") else (size, False))


def cells(text: str) -> list[tuple[str, str]]:
    """Columns with their cells. A comma separates them only before another COL=.

    >>> cells("size, cm=1,5, town=Leeds,age=")
    [('size, cm', '1,5'), ('town', 'Leeds'), ('age', '')]
    """
    if not re.match(r"[^=]+=", text):
        raise ArgumentTypeError(f"must be such as age=30,region=south, not {text!r}")
    pairs = re.findall(r"([^=]+)=(.*?)(?:,(?=[^,=]+=)|,?\Z)", text, re.DOTALL)
    return [(name.strip(), cell.strip()) for name, cell in pairs]


def priced_mistake(text: str) -> tuple[str, Fraction]:
    """An `assignment` to a pair of labels, which is split once the target's labels are known."""
    if ":" not in text:
        raise ArgumentTypeError(f"must be such as yes:no=10, for a missed yes, not {text!r}")
    return assignment(text)


def reward(text: str) -> tuple[str, str]:
    """The two sides of ACTION=COLUMN. The column's name may hold = too."""
    action, _, column = text.partition("=")
    if not (action and column):
        raise ArgumentTypeError(f"must be such as call=gain_if_called, not {text!r}")
    return action, column


def order(text: str) -> tuple[str, list[str]]:
    """A column and its levels, which are quoted as in CSV if they hold commas.

    >>> order('income=<=5, "5,000 or so",more')
    ('income', ['<=5', '5,000 or so', 'more'])
    """
    column, _, rest = text.partition("=")
    levels = next(csv.reader(rest.splitlines(), skipinitialspace=True), [])
    if not column or len(levels) < 2:
        raise ArgumentTypeError(f"must be such as size=low,medium,high, not {text!r}")
    return column, levels


class ByName(Action):
    """Gathers each `reward` or `order` into one mapping."""

    def __call__(self, parser: Any, namespace: Namespace, given: Any, _: object = None) -> None:
        (name, value), known = given, getattr(namespace, self.dest) or {}
        if name in known:
            raise ArgumentError(self, f"names {name!r} twice")
        setattr(namespace, self.dest, known | {name: value})


def separator(text: str) -> str:
    return _SEPARATORS.get(text, text)
