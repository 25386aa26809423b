"""The words on a box, and the fuller ones in its tooltip."""

from decimal import Context
from fractions import Fraction

from funtree.core.model import Model, TreeOrModel
from funtree.core.nodes import Binary, Leaf, Split
from funtree.core.stats import Counts, Moments, Stats
from funtree.core.wording import outcome, spell, stated, support
from funtree.costs import error
from funtree.export.picture.typeset import Font
from funtree.export.picture.view import Box
from funtree.export.wording import measure
from funtree.support.figures import figure, percent

DEFAULT_NOTE = "the branch that missing and unseen values take"

_TERSE = 5  # the characters of labels such as yes, 0 and False, which mean nothing alone


def target_of(subject: TreeOrModel) -> str | None:
    """The name of what is predicted, which only a Model knows."""
    return subject.schema.target if isinstance(subject, Model) else None


def banner(target: str | None) -> str:
    """The line above a picture."""
    return "" if target is None else f"Predicting {spell(target)}"


def prefix(target: str | None, root: Stats) -> str:
    """What comes before the label in every leaf: the target, if its labels are too terse."""
    terse = isinstance(root, Counts) and all(len(spell(each)) <= _TERSE for each in root.labels)
    return f"{spell(target)} = " if terse and target is not None and len(target) <= 16 else ""


def heading(box: Box, font: Font, room: float, lead: str, lines: int | None) -> tuple[str, ...]:
    """A leaf's prediction after `lead`, a question's feature, or what is folded away."""
    if box.node is None or box.hidden:
        return (f"{box.hidden:,} leaves",)
    words = lead + outcome(box.stats) if isinstance(box.node, Leaf) else spell(box.node.feature)
    return font.wrap(words, room, lines=lines)


def remarks(stats: Stats, *, leaf: bool) -> tuple[str, ...]:
    """The small print: the weight, with a leaf's rate or with the mean under a question."""
    if not stats.n:
        return (support(stats),)
    n = figure(stats.n)
    if isinstance(stats, Moments):
        return (f"n = {n}",) if leaf else (f"{measure(stats)} {outcome(stats)}", f"n = {n}")
    if not leaf:
        return (f"n = {n}",)
    right = percent(Fraction(stats.mass[stats.predicted], stats.n))
    return tuple(f"{right} of {n}{stated(stats)}".split(", "))


def tooltip(box: Box) -> list[str]:
    """All that is known of a box, uncut."""
    lines = []
    if branch := box.branch:
        lines.append(branch.condition + (f", or {branch.strays}" if branch.strays else ""))
    if isinstance(box.node, Split | Binary):
        lines.append(f"asks {spell(box.node.feature)}")
    lines += [f"n = {figure(box.stats.n)}", *breakdown(box.stats)]
    if box.hidden:
        lines.append(f"{box.hidden:,} leaves hidden")
    return lines


def breakdown(stats: Stats) -> list[str]:
    """The weight and share of each class that is present, or the mean and its spread."""
    n = stats.n
    if isinstance(stats, Counts):
        return [
            f"{spell(label)}: {figure(mass)} ({percent(Fraction(mass, n))})"
            for label, mass in zip(stats.labels, stats.mass, strict=True)
            if mass
        ]
    said = f"{measure(stats)} {outcome(stats)}"
    if not n:
        return [said]
    if stats.verdict and stats.objective and stats.verdict.loss is not None:
        return [said, f"mean {stats.objective.title} {figure(error(stats) / n, 4)}"]
    variance, context = error(stats.bare) / n, Context(prec=12)
    spread = context.divide(variance.numerator, variance.denominator).sqrt(context)
    return [said, f"standard deviation {figure(spread, 4)}"]
