"""The rate of one label in each node, for a picture that shows it in place of the prediction."""

from collections.abc import Iterable
from fractions import Fraction
from operator import mul

from attrs import frozen

from funtree.core.counted import check_counts
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.stats import Counts, Stats
from funtree.core.values import Value
from funtree.core.wording import format_value
from funtree.data.labels import label_meant
from funtree.errors import TreeError, option
from funtree.export.captions import target_of
from funtree.export.palette import OTHER, Slice, ramp
from funtree.objectives.plain import objective_of
from funtree.support.figures import figure, percent


def rated_label(tree: TreeOrModel, label: Value) -> Value:
    """The label that was asked for, as the tree spells it, provided that the tree has rates."""
    root = tree_of(tree).stats
    if not isinstance(root, Counts):
        kind = "regression" if root.task == "regression" else "policy"
        raise TreeError(option("label") + f" is for classes, and this is a {kind} tree")
    check_counts(tree, "a picture of rates")
    return label_meant(root.labels, label)


def rate_of(stats: Stats, label: Value) -> Fraction | None:
    """The label's share of a node's rows, under any priors, as in `segments`."""
    assert isinstance(stats, Counts)
    masses = list(map(mul, stats.mass, objective_of(stats).population_weights(stats.labels)))
    return Fraction(masses[stats.labels.index(label)], sum(masses)) if stats.n else None


def rate_text(stats: Stats, label: Value) -> str:
    """A node's rate, as the heading of a leaf."""
    return "–" if (rate := rate_of(stats, label)) is None else percent(rate)


def rate_remark(stats: Stats, label: Value, *, leaf: bool) -> str:
    """A box's small print: its weight, after its rate unless that is the heading."""
    if not stats.n:
        return "no rows"
    return f"n = {figure(stats.n)}" if leaf else f"{rate_text(stats, label)} of {figure(stats.n)}"


def rate_title(tree: TreeOrModel, label: Value) -> str:
    """The line above the picture."""
    names = [label] if (target := target_of(tree)) is None else [target, label]
    return f"Rate of {' = '.join(map(format_value, names))}"


@frozen
class RateColours:
    """A ramp of colour from 0 to the highest rate shown. A full bar is always a rate of 100%."""

    label: Value
    high: Fraction

    def colour(self, stats: Stats) -> str:
        rate = rate_of(stats, self.label)
        return OTHER if rate is None else ramp(float(rate / self.high))

    def bar(self, stats: Stats) -> list[Slice]:
        return [(self.colour(stats), float(rate_of(stats, self.label) or 0))]


def rate_colours(label: Value, shown: Iterable[Stats]) -> RateColours:
    """Colours for the rates of these nodes."""
    rates = (rate_of(stats, label) for stats in shown)
    return RateColours(label, max(filter(None, rates), default=Fraction(1)))
