"""What `fit` can grow beyond the greedy builders: trees by size, and optimal trees."""

from argparse import ArgumentParser, Namespace
from typing import Any

from funtree.cli.growing import builder, check_options
from funtree.cli.options import cost, given, whole
from funtree.cli.output import working
from funtree.core.nodes import Tree
from funtree.data.dataset import Dataset
from funtree.pruning.by_size import best_by_size
from funtree.selection.cross_validation import Builder
from funtree.small.optimal import Optimum, Progress, optimal_tree
from funtree.small.search import search
from funtree.support.figures import percent

SEARCHES = {"search": ("min_leaf", "no_teacher"), "optimal": ("max_depth", "budget")}
DEPTH = 3

_PARTS = 100


def add_searching(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("small trees").add_argument
    add("--max-leaves", type=whole(1), metavar="N", help="choose a size up to N (search: 32)")
    add("--no-teacher", action="store_const", const=True, help="search: fit the real rows alone")
    add("--budget", type=whole(1), metavar="N", help="optimal: stop after this many steps")


def is_by_size(args: Namespace) -> bool:
    """Whether the choice is among the best trees of each size, and not along a path."""
    return args.learner == "search" or args.max_leaves is not None


def any_builder(args: Namespace) -> Builder:
    """The chosen learner with its options, which gives a tree or one for each size."""
    check_options(args, SEARCHES)
    if args.learner == "search":
        return search(taught=not args.no_teacher, **given(args, ("max_leaves", "min_leaf", "seed")))

    def optimal(data: Dataset) -> Tree:
        return optimal_tree(data, **_limits(args)).tree

    grow = optimal if args.learner == "optimal" else builder(args)
    if args.max_leaves is None:
        return grow
    return lambda data: best_by_size(grow(data), max_leaves=args.max_leaves, cost=cost(args))


def optimum(data: Dataset, args: Namespace) -> Optimum:
    """The optimal tree, with a bar that shows how much is done, and the gap that is left."""
    with working("proving", parts=_PARTS) as tick:
        shown = 0

        def show(progress: Progress) -> None:
            nonlocal shown
            while shown < int(progress.done * _PARTS):
                shown += 1
                tick(f"proving, gap {percent(1 - progress.lower_bound / progress.loss)}")

        return optimal_tree(data, alpha=args.alpha or 0, progress=show, **_limits(args))


def _limits(args: Namespace) -> dict[str, Any]:
    return {"max_depth": DEPTH} | given(args, SEARCHES["optimal"])
