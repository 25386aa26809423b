"""What a branch or a node says, in the words that every readable export shares with rules.

A branch is worded by what its question names. That the default branch also takes missing and
unseen cells is a separate fact, which `unnamed_cells` words.
"""

from collections.abc import Collection
from fractions import Fraction

from funtree.core.branches import branches
from funtree.core.conditions import Condition, briefly, unchecked
from funtree.core.model import Model, TreeOrModel, fillers_of, tree_of
from funtree.core.nodes import Binary, Split
from funtree.core.questions import AtMost, IsKnown, Multiway, OneOf, Question
from funtree.core.stats import Stats
from funtree.core.values import Value, canonical
from funtree.core.wording import ROOM, accuracy, format_value, listing, outcome, stated, support
from funtree.costs import error
from funtree.objectives.plain import objective_of
from funtree.support.figures import figure, percent, square_root

DEFAULT_NOTE = "the branch that missing and unseen values take"
BRANCH_ROOM = 96  # the characters of a list of categories on a branch of a picture

_TERSE = 5  # the characters of labels such as yes, 0 and False, which mean nothing alone


def answers(test: Question | Multiway, room: int | None = None) -> tuple[str, ...]:
    """For each branch, what the question's feature holds on it."""
    match test:
        case Multiway(values=values):
            return tuple("missing" if v is None else _among([v], room) for v in values)
        case OneOf(left=left, right=right):
            return _among(left, room), _among(right, room)
        case AtMost(threshold=threshold):
            limit = format_value(canonical(threshold))
            return f"≤ {limit}", f"> {limit}"
    return "known", "missing"


def _among(values: Collection[Value], room: int | None) -> str:
    """The sign keeps a category such as "yes" from being read as the answer to a question."""
    return "= " * (len(values) == 1) + listing(values, room)


def conditions(node: Split | Binary, room: int | None = None) -> list[str]:
    """For each branch, a phrase that can stand alone."""
    return [briefly(branch, room=room) for branch in map(canonical_bounds, branches(node))]


def canonical_bounds(branch: Condition) -> Condition:
    """A branch's condition with its threshold in the form that stands for all equal ones."""
    if not branch.bounds:
        return branch
    above, at_most = canonical(branch.above), canonical(branch.at_most)
    return unchecked(branch.feature, above, at_most, missing=branch.missing)


def unnamed_cells(test: Question | Multiway) -> str:
    """The cells that take the default branch without being named by it; empty if none do."""
    match test:
        case AtMost():
            return "missing"
        case IsKnown():
            return ""
        case OneOf(left=left, right=right):
            named = {*left, *right}
        case Multiway(values=values):
            named = set(values)
    closed = sum(isinstance(value, bool) for value in named) == 2  # no third truth value exists
    return " or ".join(["missing"] * (None not in named) + ["unseen"] * (not closed))


def filler_notes(*trees: TreeOrModel) -> list[str]:
    """A line on the features whose missing cells are filled in, if any are."""
    names = {name for tree in trees for name in fillers_of(tree)}
    return [f"gaps are first filled in for {listing(names, ROOM)}"] if names else []


def banner(tree: TreeOrModel) -> str:
    """The line above a picture, which names the target. Only a Model knows that."""
    target = _target(tree)
    return "" if target is None else f"Predicting {format_value(target)}"


def leaf_prefix(tree: TreeOrModel) -> str:
    """What comes before the label in every leaf: the target, if its labels are too terse."""
    target, root = _target(tree), tree_of(tree).stats
    if target is None or len(target) > 16 or root.task != "classification":
        return ""
    terse = all(len(format_value(each)) <= _TERSE for each in root.labels)
    return f"{format_value(target)} = " if terse else ""


def _target(tree: TreeOrModel) -> str | None:
    return tree.schema.target if isinstance(tree, Model) else None


def prediction_name(stats: Stats) -> str:
    """What the number that a node predicts is called."""
    return "mean" if stats.verdict is None else objective_of(stats).prediction_title


def named_prediction(stats: Stats) -> str:
    """The number that a node predicts, after its name: "median 3.5"."""
    return f"{prediction_name(stats)} {outcome(stats)}"


def remarks(stats: Stats, *, leaf: bool) -> tuple[str, ...]:
    """A box's small print: the weight, with a leaf's accuracy or the mean under a question."""
    if not stats.n:
        return (support(stats),)
    n = figure(stats.n)
    if stats.task == "regression":
        return (f"n = {n}",) if leaf else (named_prediction(stats), f"n = {n}")
    return tuple(f"{accuracy(stats)} of {n}{stated(stats)}".split(", ")) if leaf else (f"n = {n}",)


def breakdown(stats: Stats) -> list[str]:
    """The weight and share of each class that is present, or the mean and its spread."""
    n = stats.n
    if stats.task == "classification":
        return [
            f"{format_value(label)}: {figure(mass)} ({percent(Fraction(mass, n))})"
            for label, mass in zip(stats.labels, stats.mass, strict=True)
            if mass
        ]
    predicted = named_prediction(stats)
    if not n:
        return [predicted]
    if stats.verdict and stats.objective and stats.verdict.loss is not None:
        return [predicted, f"{stats.objective.score_title} {figure(error(stats) / n, 4)}"]
    return [predicted, f"standard deviation {square_root(error(stats.bare) / n)}"]
