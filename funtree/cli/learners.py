"""The five learners, the options that belong to each, and the builder that they describe."""

from collections.abc import Callable
from typing import Any, TypeAlias

from toolz import concat

import funtree as ft
from funtree.cli.arguments import Arguments, flag
from funtree.grow.builders import tree_built

Builder: TypeAlias = Callable[..., Any]

# The options of each learner.
LEARNERS = {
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
SCORES = {"gain": ft.measures.gain, "gain_ratio": ft.measures.gain_ratio}
OPTIMAL_DEPTH = 3

_BUILDERS: dict[str, Any] = {
    "cart": ft.cart,
    "id3": ft.id3,
    "c45": ft.c45,
    "optimal": ft.optimal_tree,
}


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
