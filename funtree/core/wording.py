"""Categories and predictions in words, for rules, printed trees, pictures and witnesses alike."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import accumulate
from math import ceil, log10

from funtree.core.spelling import spell
from funtree.core.stats import Counts, Moments, Stats
from funtree.core.values import Value, in_order
from funtree.support.figures import figure, percent

MARK = "*"
MARK_NOTE = f"{MARK} also takes missing and unseen values"
ROOM = 120  # the characters that a list of categories may take, where people are to read it


def listing(values: Iterable[Value], room: int | None = None) -> str:
    """Categories in order, with commas between them. Those that overflow the room are counted.

    >>> listing(["red", "green", "blue", "black"], 12)
    'black, blue, … 2 more'
    """
    words = list(map(spell, in_order(values)))
    if room is None:
        return ", ".join(words)
    kept = max(1, sum(end <= room + 2 for end in accumulate(len(word) + 2 for word in words)))
    more = [f"… {len(words) - kept:,} more"] if kept < len(words) else []
    return ", ".join([*(_clipped(word, room) for word in words[:kept]), *more])


def outcome(stats: Stats) -> str:
    """The prediction: a label, or a number rounded only as far as its rows' spread makes harmless.

    >>> outcome(Moments(3, 1, 1)), outcome(Moments(2, 2001, 2002001))
    ('0.3333', '1,000.5')
    """
    if isinstance(stats, Counts):
        return spell(stats.prediction)
    return figure(stats.prediction, _telling_digits(stats))


def rate(stats: Counts) -> str:
    """The share of a node's weight that its prediction is right for, and any stated probability."""
    seen = Fraction(stats.mass[stats.predicted], stats.n)
    return percent(seen) + stated(stats)


def stated(stats: Counts) -> str:
    """The probability that a verdict gives its label, unless it reads as the share of the rows."""
    if stats.verdict is None or stats.verdict.shares is None:
        return ""
    given, seen = (percent(each.shares[stats.predicted]) for each in (stats, stats.bare))
    return "" if given == seen else f", probability {given}"


def support(stats: Stats) -> str:
    """A leaf's size, and for classes its rate."""
    if not stats.n:
        return "no rows"
    return f"n = {figure(stats.n)}" + (f", {rate(stats)}" if isinstance(stats, Counts) else "")


def spell_cell(feature: str, cell: Value) -> str:
    """That a feature holds this cell."""
    return f"{spell(feature)} {'is' if cell is None else '='} {spell(cell)}"


def spell_row(row: Mapping[str, Value]) -> str:
    """A row on one line.

    >>> spell_row({"age": 20.0, "job": None})
    '{age = 20, job is missing}'
    """
    return "{" + ", ".join(spell_cell(name, cell) for name, cell in row.items()) + "}"


def _clipped(text: str, room: int) -> str:
    """Both ends stay, since long answers often differ only at one of them."""
    if len(text) <= room:
        return text
    start, end = text[: room * 2 // 3], text[-room // 3 :]
    return f"{start.rsplit(' ', 1)[0]} … {end.split(' ', 1)[-1]}"


def _telling_digits(stats: Moments) -> int:
    """At least four, and enough to show a hundredth of the standard deviation."""
    if not stats.n or not stats.estimate:
        return 6
    variance = Fraction(*stats.bare.error_ratio()) / stats.n + (stats.estimate - stats.mean) ** 2
    if not variance:
        return 6
    ratio = stats.estimate**2 / variance
    return min(17, max(4, 3 + ceil((log10(ratio.numerator) - log10(ratio.denominator)) / 2)))
