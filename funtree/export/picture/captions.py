"""The words on a box, and the fuller ones in its tooltip."""

from decimal import Context
from fractions import Fraction

from funtree.core.nodes import Binary, Leaf, Split
from funtree.core.numbers import Exact
from funtree.core.questions import AtMost, IsKnown
from funtree.core.spelling import spell
from funtree.core.stats import Counts, Moments, Stats
from funtree.costs import error
from funtree.export.picture.palette import Means, Palette
from funtree.export.picture.typeset import Font
from funtree.export.picture.view import Box
from funtree.export.wording import outcome
from funtree.tabular import printable

DEFAULT_NOTE = "the branch taken by missing and unseen values"

_SIX_DIGITS = Context(prec=6)


def amount(number: Exact) -> str:
    """A weight or cost to six digits, or in full if it is whole. It may be beyond any float.

    >>> amount(1234567), amount(Fraction(2, 3)), amount(10**400)
    ('1,234,567', '0.666667', '1e+400')
    """
    if number.denominator == 1 and abs(number.numerator) < 10**15:
        return f"{number.numerator:,}"
    decimal = _SIX_DIGITS.divide(number.numerator, number.denominator).normalize(_SIX_DIGITS)
    return f"{decimal:,f}" if -5 < decimal.adjusted() < 15 else f"{decimal:e}"


def counted(count: int, one: str, many: str) -> str:
    """A count with its noun."""
    return f"{count:,} {one if count == 1 else many}"


def asked(node: Split | Binary) -> tuple[str, str]:
    """The node's question, as its feature and what is asked of it, which may be nothing."""
    name = printable(node.feature)
    match node:
        case Binary(test=AtMost(threshold=threshold)):
            return name, f"≤ {spell(threshold)}"
        case Binary(test=IsKnown()):
            return name, "is known"
    return name, ""


def predicted(stats: Stats, colours: Palette) -> str:
    """The label, or the mean."""
    if isinstance(stats, Moments) and isinstance(colours, Means):
        return colours.spell(stats.mean)
    return outcome(stats)


def heading(
    box: Box, colours: Palette, font: Font, room: float, *, lines: int | None = None
) -> tuple[str, ...]:
    """The question of an open box, or else its prediction. A threshold is never cut."""
    if box.node is None:
        return ("…",)
    if isinstance(box.node, Leaf) or box.hidden:
        return font.wrap(predicted(box.stats, colours), room, lines=lines)
    name, test = asked(box.node)
    if font.width(together := f"{name} {test}" if test else name) <= room:
        return (together,)
    return font.wrap(name, room, lines=lines) + ((test,) if test else ())


def remarks(box: Box, colours: Palette) -> tuple[str, ...]:
    """The small print: the weight, how much of a leaf's is of its class, and what is hidden."""
    stats, weight = box.stats, f"n = {amount(box.stats.n)}"
    if box.hidden:
        return weight, f"+ {counted(box.hidden, 'leaf', 'leaves')}"
    if isinstance(stats, Counts):
        is_leaf = isinstance(box.node, Leaf)
        return (f"{amount(max(stats.mass))} of {amount(stats.n)}" if is_leaf else weight,)
    return (
        (weight,) if isinstance(box.node, Leaf) else (f"mean {predicted(stats, colours)}", weight)
    )


def tooltip(box: Box) -> list[str]:
    """All that is known of a box, uncut."""
    lines = []
    if branch := box.branch:
        lines.append(branch.condition + (f", or {branch.strays}" if branch.strays else ""))
    if isinstance(box.node, Split | Binary):
        lines.append("asks " + " ".join(filter(None, asked(box.node))))
    lines += [f"n = {amount(box.stats.n)}", *breakdown(box.stats)]
    if box.hidden:
        lines.append(f"{counted(box.hidden, 'leaf', 'leaves')} hidden")
    return lines


def breakdown(stats: Stats) -> list[str]:
    """The weight and share of each class that is present, or the mean and its spread."""
    if isinstance(stats, Moments):
        variance = error(stats) / stats.n
        spread = _SIX_DIGITS.divide(variance.numerator, variance.denominator).sqrt(_SIX_DIGITS)
        return [f"mean {spell(stats.prediction)}", f"standard deviation {amount(Fraction(spread))}"]
    n = stats.n
    return [
        f"{spell(label)}: {amount(mass)} ({float(mass / n):.1%})"
        for label, mass in zip(stats.labels, stats.mass, strict=True)
        if mass
    ]
