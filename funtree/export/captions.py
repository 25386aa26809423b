"""What a branch or a node says, in the words that every readable export shares with rules.

A branch is worded by what its question names. The default branch also names any level of a Model's
table that falls to it, since its counts may include such rows. That it takes missing and unseen
cells too is a separate fact.
"""

from fractions import Fraction
from typing import NamedTuple

from attrs import evolve
from toolz import merge_with

from funtree.core.branches import question_branches
from funtree.core.conditions import Condition, briefly, naming, unchecked
from funtree.core.equation_wording import EQUATION_NOTE, summands
from funtree.core.equations import Equation
from funtree.core.model import Model, TreeOrModel, fillers_of, schema_of, tree_of
from funtree.core.nodes import tree_table
from funtree.core.questions import AtMost, IsKnown, Multiway, Question
from funtree.core.rewards import Rewards
from funtree.core.stats import Counts, Stats, is_squared
from funtree.core.values import Value, canonical
from funtree.core.wording import (
    ROOM,
    Order,
    accuracy,
    facts,
    format_value,
    listing,
    mean_rewards,
    outcome,
    stated,
    support,
    within_room,
)
from funtree.costs import error
from funtree.export.covers import calibration_notes, cover_texts
from funtree.infer.intervals import LEVEL, honest_intervals, why_no_intervals
from funtree.infer.premises import Levels, Orders
from funtree.objectives.plain import objective_of
from funtree.support.figures import figure, percent, square_root

DEFAULT_NOTE = "the branch that missing and unseen values take"
TRAINING_NOTE = "counts are of training rows"
BRANCH_ROOM = 96  # the characters of a list of categories on a branch of a picture
BOX_TERMS = 4  # of an equation in a box

_TERM_ROOM = 30  # the characters of a category's amounts there
_PRICES = 6  # under a picture
_TERSE = 5  # the characters of labels such as yes, 0 and False, which mean nothing alone


class Branch(NamedTuple):
    """A branch of a question: the cells that it takes, and the table's levels that go down it.

    `others` are the cells that a default branch takes without naming them, in words.
    """

    condition: Condition
    others: str
    levels: Levels
    order: Order | None

    def phrase(self, room: int | None = None) -> str:
        """Words that can stand alone."""
        return briefly(self.condition, room=room, order=self.order)

    def answer(self, room: int | None = None) -> str:
        """What the question's feature holds on it.

        A sign keeps a category such as "yes" from being read as the answer to a question.
        """
        condition = self.condition
        if condition.at_most is not None:
            return f"≤ {format_value(condition.at_most)}"
        if condition.above is not None:
            return f"> {format_value(condition.above)}"
        if condition.among is None:
            listed = listing(condition.excluding, room, self.order)
            return f"≠ {listed}" if listed else "known"
        listed = listing(condition.among, room, self.order)
        return "= " * (len(condition.among) == 1) + listed or "missing"


def branches_of(
    test: Question | Multiway, default: int, arriving: Levels, orders: Orders | None = None
) -> list[Branch]:
    """The branches of a question that these levels can reach.

    A cut of an ordinal feature names all of its levels, so those that cannot arrive are left out.
    """
    name, found = test.feature, []
    order = orders.get(name) if orders else None
    for index, own in enumerate(question_branches(test, default)):
        condition, levels = canonical_bounds(own), arriving
        if name in arriving:
            condition = naming(condition, arriving[name])
            levels = {**arriving, name: own.taken(arriving[name])}
        others = _others(test, condition) if index == default else ""
        if order and condition.among and levels.get(name):
            condition = evolve(condition, among=levels[name])
        found.append(Branch(condition, others, levels, order))
    return found


def canonical_bounds(branch: Condition) -> Condition:
    """A branch's condition with its threshold in the form that stands for all equal ones."""
    above, at_most = canonical(branch.above), canonical(branch.at_most)
    if above is branch.above and at_most is branch.at_most:
        return branch
    return unchecked(branch.feature, above, at_most, missing=branch.missing)


def _others(test: Question | Multiway, default: Condition) -> str:
    if isinstance(test, AtMost | IsKnown):
        return "missing" if default.bounds else ""
    closed = sum(isinstance(value, bool) for value in default.named) == 2  # no third truth exists
    is_named = default.among == frozenset()  # the branch is for missing cells
    return " or ".join(["missing"] * (not is_named) + ["unseen"] * (not closed))


def filler_notes(*trees: TreeOrModel) -> list[str]:
    """A line on the features whose missing cells are filled in, if any are."""
    names = {name for tree in trees for name in fillers_of(tree)}
    return [f"missing values are first filled in for {listing(names, ROOM)}"] if names else []


def equation_notes(*trees: TreeOrModel) -> list[str]:
    """A line on what the equations leave unsaid in brief, if there are any."""
    return [EQUATION_NOTE] * any(tree_table(tree_of(tree)).has_equations for tree in trees)


def notes(*trees: TreeOrModel) -> list[str]:
    """The lines under a picture or an outline."""
    return [*filler_notes(*trees), *equation_notes(*trees)]


def interval_texts(tree: TreeOrModel, label: Value = None) -> dict[int, str]:
    """By the position of an honest Model's leaf, the interval of a label's rate or its mean."""
    if not (intervals := honest_intervals(tree, label)):
        return {}
    has_classes = tree_of(tree).stats.task == "classification"
    name = "rate" if has_classes or schema_of(tree).exposure else "mean"
    return {
        position: f"{name} {' to '.join(interval.formatted(as_percent=has_classes))}"
        for position, interval in intervals.items()
    }


def interval_lines(tree: TreeOrModel, label: Value = None) -> dict[int, tuple[str, ...]]:
    """By position, a leaf's honest interval, and its calibration's unless it shows a `label`."""
    kinds = [interval_texts(tree, label), cover_texts(tree) if label is None else {}]
    return merge_with(tuple, kinds)  # type: ignore[no-any-return]


def honesty_notes(tree: TreeOrModel) -> list[str]:
    """A line that says that a Model's counts are honest, if they are."""
    if not (isinstance(tree, Model) and tree.honest):
        return []
    return ["honest counts" + f", with {percent(LEVEL)} intervals" * (not why_no_intervals(tree))]


def source_notes(tree: TreeOrModel, label: Value = None) -> list[str]:
    """Lines on the rows behind a picture's counts, and behind the intervals of `interval_lines`."""
    root = tree_of(tree)
    counts = honesty_notes(tree) or [TRAINING_NOTE] * bool(root.stats.n and root.children)
    return [*counts, *calibration_notes(tree)] if label is None else counts


def price_list(root: Stats) -> list[str]:
    """What mistakes cost, if they differ. Without it, a leaf of a minority label looks wrong."""
    return objective_of(root).price_list(root.labels) if isinstance(root, Counts) else []


def price_notes(root: Stats) -> list[str]:
    """The same under a picture, which has room for only a few."""
    prices = price_list(root)
    if len(prices) <= _PRICES + 1:
        return prices
    return [*prices[:_PRICES], f"… {figure(len(prices) - _PRICES)} more prices"]


def box_lines(equation: Equation, terms: int = BOX_TERMS) -> list[str]:
    """An equation as a box shows it: the intercept, the largest terms, and a count of the rest."""
    fits = len(equation.terms) <= terms + 1  # the count would take the last term's line
    return summands(equation, terms=None if fits else terms, room=_TERM_ROOM)


def banner(tree: TreeOrModel) -> str:
    """The line above a picture, which names the target. Only a Model knows that."""
    if not isinstance(tree, Model) or tree.schema.target is None:
        return ""
    names = filter(None, (tree.schema.target, tree.schema.exposure))
    target = " per ".join(map(format_value, names))
    return f"Predicting {objective_of(tree.tree.stats).predicted_of(target)}"


def leaf_prefix(tree: TreeOrModel) -> str:
    """What comes before the label in every leaf: the target, if its labels are too terse."""
    target, root = target_of(tree), tree_of(tree).stats
    if target is None or len(target) > 16 or not isinstance(root, Counts):
        return ""
    terse = all(len(format_value(each)) <= _TERSE for each in root.labels)
    return f"{format_value(target)} = " if terse else ""


def target_of(tree: TreeOrModel) -> str | None:
    """The name of the target, if a Model knows it."""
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
    if isinstance(stats, Rewards):
        (_, own), *others = mean_rewards(stats)
        rivals = (f"{mean} for {within_room([action], _TERM_ROOM)}" for action, mean in others[:1])
        return (f"mean reward {own}", *rivals, f"n = {n}") if leaf else (f"n = {n}",)
    if stats.task == "regression":
        is_heading = leaf and stats.equation is None
        return (f"n = {n}", *facts(stats)) if is_heading else (named_prediction(stats), f"n = {n}")
    return tuple(f"{accuracy(stats)} of {n}{stated(stats)}".split(", ")) if leaf else (f"n = {n}",)


def breakdown(stats: Stats) -> list[str]:
    """The weight and share of each class that is present, the rewards, or the mean and spread."""
    n = stats.n
    if isinstance(stats, Rewards):
        return [f"{action}: mean reward {mean}" for action, mean in mean_rewards(stats)]
    if stats.task == "classification":
        return [
            f"{format_value(label)}: {figure(mass)} ({percent(Fraction(mass, n))})"
            for label, mass in zip(stats.labels, stats.mass, strict=True)
            if mass
        ]
    predicted = named_prediction(stats)
    if not n:
        return [] if stats.equation else [predicted]
    if stats.verdict and stats.objective and stats.verdict.loss is not None:
        loss = Fraction(error(stats) / n)
        score = square_root(loss) if is_squared(stats) else figure(loss, 4)
        return [predicted, *facts(stats), f"{stats.objective.score_title} {score}"]
    return [predicted, f"standard deviation {square_root(error(stats.bare) / n)}"]
