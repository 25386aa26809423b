"""The five learners, the options that belong to each, and the builder that they describe."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from fractions import Fraction
from operator import attrgetter
from typing import Any, get_args

from toolz import compose, concat, partition, unique

from funtree import measures
from funtree.cli.options import amount, cost_from, flag, given, whole_number
from funtree.grow.cart import Criterion, cart
from funtree.grow.multiway import c45, id3
from funtree.pruning.by_size import best_by_size
from funtree.selection.cross_validation import Builder
from funtree.small.optimal import optimal_tree
from funtree.small.search import search

OPTIMAL_DEPTH = 3

_BUILDERS: dict[str, Any] = {"cart": cart, "id3": id3, "c45": c45, "optimal": optimal_tree}
_GREEDY = ("cart", "id3", "c45")
_OPTIONS = {
    "cart": (
        "max_depth",
        "criterion",
        "min_split",
        "min_leaf",
        "min_impurity",
        "categories",
        "min_level",
        "monotone",
        "threads",
    ),
    "id3": ("max_depth", "score", "min_gain"),
    "c45": ("max_depth", "min_cases"),
    "search": ("min_leaf", "no_teacher"),
    "optimal": ("max_depth", "budget"),
}
_SCORES = {"gain": measures.gain, "gain_ratio": measures.gain_ratio}
_TRENDS = {"up": 1, "+1": 1, "1": 1, "down": -1, "-1": -1}

GROWING = ("learner", *unique(concat(_OPTIONS.values())))


def add_growing(parser: ArgumentParser, *, small_trees: bool = False) -> None:
    """The options of the greedy learners, and perhaps of those that search for `small_trees`."""
    add = parser.add_argument_group("growing").add_argument
    learners = tuple(_OPTIONS) if small_trees else _GREEDY
    add("--learner", choices=learners, help="the algorithm (default: cart)")
    add("--max-depth", type=whole_number(0), metavar="N", help="ask at most N questions of a row")
    add("--criterion", choices=get_args(Criterion), help="cart: the impurity to lower")
    add("--min-split", type=whole_number(1), metavar="N", help="cart: split no node of fewer rows")
    add(
        "--min-leaf",
        type=_leaf_size,
        metavar="N",
        help="cart, search: a leaf's fewest rows, or 1%%",
    )
    add("--min-impurity", type=amount, metavar="X", help="cart: split no node this pure or purer")
    add("--categories", choices=("subsets", "one"), help="cart: test sets of levels, or one level")
    add(
        "--min-level", type=whole_number(1), metavar="N", help="cart: pool rarer levels, of over 32"
    )
    add("--monotone", type=_trends, action="extend", metavar="COL=up", help="cart: or COL=down")
    add("--threads", type=whole_number(1), metavar="N", help="cart: how many (default: every core)")
    add("--score", choices=_SCORES, help="id3: how to rank features (default: gain)")
    add("--min-gain", type=amount, metavar="X", help="id3: make no split of a lower score")
    add("--min-cases", type=amount, metavar="X", help="c45: the least in two branches (default: 2)")
    if not small_trees:
        return
    add = parser.add_argument_group("small trees").add_argument
    add(
        "--max-leaves", type=whole_number(1), metavar="N", help="choose a size up to N (search: 32)"
    )
    add("--no-teacher", action="store_const", const=True, help="search: fit the real rows alone")
    add("--budget", type=whole_number(1), metavar="N", help="optimal: stop after this many steps")


def learner_name(args: Namespace) -> str:
    """The learner that was asked for, or the default."""
    return args.learner or "cart"


def is_by_size(args: Namespace) -> bool:
    """Whether the choice is among the best trees of each size, and not along a path."""
    return args.learner == "search" or args.max_leaves is not None


def builder_from(args: Namespace) -> Builder:
    """The learner with its options. It gives a tree for each size if `is_by_size`."""
    if args.learner == "search":
        _check_options(args)
        return search(taught=not args.no_teacher, **given(args, ("max_leaves", "min_leaf", "seed")))
    grow = tree_builder_from(args)
    if args.learner == "optimal":
        grow = compose(attrgetter("tree"), grow)
    if args.max_leaves is None:
        return grow
    return lambda data: best_by_size(grow(data), max_leaves=args.max_leaves, cost=cost_from(args))


def tree_builder_from(args: Namespace) -> Callable[..., Any]:
    """A learner of one tree, with its options."""
    _check_options(args)
    name = learner_name(args)
    options = given(args, _OPTIONS[name])
    if name == "optimal":
        options.setdefault("max_depth", OPTIMAL_DEPTH)
    if args.monotone:
        options["monotone"] = dict(args.monotone)
        if len(options["monotone"]) < len(set(args.monotone)):
            raise ValueError("--monotone sends one column both up and down")
    if args.min_cases == 0:
        raise ValueError("--min-cases must be above 0")
    if args.score:
        options["score"] = _SCORES[args.score]
    grow: Callable[..., Any] = _BUILDERS[name](**options)
    return grow


def _check_options(args: Namespace) -> None:
    """Refuse an option that belongs to another learner."""
    name = learner_name(args)
    for option in given(args, concat(_OPTIONS.values())):
        if option not in _OPTIONS[name]:
            owner = next(other for other, options in _OPTIONS.items() if option in options)
            raise ValueError(f"{flag(option)} is for --learner {owner}, not for {name}")


def _leaf_size(text: str) -> int | Fraction:
    """A number of rows, or a share of them.

    >>> _leaf_size("5"), _leaf_size("0.01"), _leaf_size("2%")
    (5, Fraction(1, 100), Fraction(1, 50))
    """
    if text.lstrip("-").isdecimal():
        return whole_number(1)(text)
    share = amount(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 < share < 1:
        raise ArgumentTypeError(f"must be a whole number, or a share such as 1%, not {text!r}")
    return share


def _trends(text: str) -> list[tuple[str, int]]:
    """Columns with their directions. A comma separates them only after a direction.

    >>> _trends("size, cm=up,age=down")
    [('size, cm', 1), ('age', -1)]
    """
    *parts, rest = re.split(r"=(up|down|[+-]?1)(?:, *|$)", text)
    if rest or not parts:
        raise ArgumentTypeError(f"must be COL=up or COL=down, not {text!r}")
    return [(name, _TRENDS[way]) for name, way in partition(2, parts)]
