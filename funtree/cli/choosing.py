"""The ways in which `fit` gets from a grown tree to the one that it keeps."""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Literal, TypeAlias, cast

from attrs import frozen
from toolz import concat, unique

from funtree.cli.options import amount, cost, flag, given, refuse
from funtree.cli.output import working
from funtree.cli.reading import Input, held_out_in
from funtree.cli.searching import is_by_size, optimum
from funtree.cli.validation import cross_validated, fold_count
from funtree.core.model import Model
from funtree.core.nodes import Tree, nodes
from funtree.core.walk import with_children
from funtree.data.dataset import Dataset
from funtree.errors import naming
from funtree.large import Scan
from funtree.pruning.classic import prune_pessimistic
from funtree.pruning.path import Step, pruning_path
from funtree.selection import Scored, chosen, validate
from funtree.selection.cross_validation import Builder
from funtree.selection.sizes import Family, steps_of
from funtree.small.optimal import Optimum

Method: TypeAlias = Literal[
    "none", "alpha", "validation", "pessimistic", "cross-validation", "optimum"
]

CONFIDENCE = Fraction(1, 4)

# The first option of each method asks for it, and the others refine it.
_TAKES: dict[Method, tuple[str, ...]] = {
    "none": ("no_prune",),
    "alpha": ("alpha", "cost"),
    "validation": ("validate", "validate_sheet", "within_se", "cost"),
    "pessimistic": ("confidence",),
    "cross-validation": ("folds", "seed", "within_se", "cost"),
}


@frozen
class Choice:
    """The tree to keep, and how it was found. `step` is its place in the grown tree's path.

    Where the choice was among `sizes`, `grown` is the largest of them.
    """

    method: Method
    grown: Tree
    tree: Tree
    step: tuple[int, Step] | None = None
    scores: Sequence[Scored] = ()
    sizes: Family | None = None
    optimum: Optimum | None = None


def confidence(text: str) -> Fraction:
    """The reader of `--confidence`."""
    if not 0 < (level := amount(text)) <= Fraction(1, 2):
        raise ArgumentTypeError(f"must be above 0 and at most 0.5, not {text}")
    return level


def method_of(args: Namespace) -> Method:
    """The way of pruning that the options ask for. One that plays no part in it is an error."""
    if args.validate is None:
        refuse(args, ["validate_sheet"], "needs --validate")
    method: Method
    if is_by_size(args):
        refuse(args, ["confidence"], "prunes one tree, and cannot choose among sizes")
    asked = [method for method, takes in _TAKES.items() if given(args, takes[:1])]
    if args.learner == "optimal" and not is_by_size(args) and {*asked[:1]} <= {"none", "alpha"}:
        method, reason = "optimum", "plays no part in finding the optimal tree"
        used = {"no_prune"} if args.no_prune else {"alpha"}
    elif asked:
        method, reason = asked[0], f"cannot be combined with {flag(_TAKES[asked[0]][0])}"
        used = set(_TAKES[method])
    elif args.learner == "c45" and not is_by_size(args):
        method, used = "pessimistic", {"confidence"}
        reason = "plays no part in c45's pessimistic pruning: add --folds 10 to cross-validate"
    else:
        return "cross-validation"
    if args.report or (args.max_leaves and args.learner != "search"):
        used.add("cost")
    if args.learner == "search" and not args.no_teacher:
        used.add("seed")
    refuse(args, (name for name in unique(concat(_TAKES.values())) if name not in used), reason)
    return method


def choose(
    method: Method, data: Dataset | Scan, grow: Builder, held_out: Sequence[Input], args: Namespace
) -> Choice:
    """Grow a tree and prune it, or grow one of each size and take one."""
    if method == "pessimistic" and data.task == "regression" and args.learner != "c45":
        raise ValueError(
            f"--confidence needs classes, and {data.schema.target!r} is for regression"
        )
    rows = cast("Dataset", data)  # a Scan gets here only with the options that can take one
    if method == "optimum":
        best = optimum(rows, args)
        return Choice(method, best.tree, best.tree, optimum=best)
    if method == "cross-validation" and fold_count(data, args) > 1:  # one row grows one leaf
        return _best(method, cross_validated(data, grow, args), args)
    with working("growing and pruning"):
        grown = grow(rows)
        if isinstance(grown, Mapping):
            sizes, largest = grown, steps_of(grown)[0].tree
        else:
            sizes, largest = None, grown
        if method == "pessimistic":
            level = args.confidence or CONFIDENCE
            return Choice(method, largest, prune_pessimistic(largest, confidence=level, data=rows))
        if method == "alpha":
            steps = steps_of(sizes, cost(args)) if sizes else pruning_path(largest, cost=cost(args))
            index, step = next((i, step) for i, step in enumerate(steps) if args.alpha < step.until)
            return Choice(method, largest, step.tree, (index, step), sizes=sizes)
    if method == "validation":
        with working("validating"):
            held = held_out_in(held_out[0], _asking_all(largest, sizes, data), args)
            with naming(held_out[0].name):
                return _best(method, validate(grown, data=held, cost=cost(args)), args)
    return Choice("none", largest, largest, sizes=sizes)


def _asking_all(largest: Tree, sizes: Family | None, data: Dataset | Scan) -> Model:
    """A model that needs each column that any of the trees asks about, to read held-out rows by."""
    others = {id(tree): tree for tree in sizes.values()}.values() if sizes else ()
    inner = (node for tree in others for node in nodes(tree) if node.children)
    tree = largest
    for node in unique(inner, key=lambda node: node.feature):
        tree = with_children(node, [tree, *node.children[1:]])
    return Model(tree, data.schema)


def _best(method: Method, scores: Sequence[Scored], args: Namespace) -> Choice:
    index = best_index(scores, args)
    step = scores[index].step
    return Choice(method, scores[0].step.tree, step.tree, (index, step), scores)


def best_index(scores: Sequence[Scored], args: Namespace) -> int:
    """The number of the step that `--within-se` selects."""
    best = chosen(scores, within_se=args.within_se or 0)
    return next(index for index, score in enumerate(scores) if score is best)
