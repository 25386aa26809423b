"""Values and predictions in words, for rules, printed trees, pictures and messages alike.

A value is written without loss, and bare unless it could be misread. A prediction is rounded only
as far as the spread of its rows makes harmless.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate
from typing import TypeAlias

import numpy as np

from funtree.core.rewards import Rewards
from funtree.core.stats import Counts, Moments, Stats, is_squared
from funtree.core.sums import Sums
from funtree.core.values import Value, in_order, is_missing, plain
from funtree.support.figures import figure, fixed, percent, plus_minus, r_squared
from funtree.support.numbers import root_mean
from funtree.support.table import printable

Order: TypeAlias = Mapping[Value, int]  # the rank of each level of an ordinal feature

MARK = "*"
MARK_NOTE = f"{MARK} also takes missing and unseen values"
ROOM = 120  # the characters that a list of categories may take, where people are to read it

_ANOTHER_VALUE = re.compile(
    r"True|False|missing|unseen|known"
    r"|-?(inf|(0|[1-9][0-9]*)(\.[0-9]+)?(e[+-][0-9]+)?)"
    r"|[0-9]{4}-[0-9]{2}-[0-9]{2}( [0-9:.+-]+)?"
    r"|-?([0-9]+ days? )?[0-9]+:[0-9]{2}:[0-9:.+-]+|-?[0-9]+ nanoseconds"
)
_PUNCTUATION = re.compile(r'^$|^[ "]|[ *]$|  |[,{}]| (and|or|then)( |$)')


def format_value(value: Value) -> str:
    r"""A category, threshold or label on one line.

    >>> print(*map(format_value, [0.1, 5.0, None, True, "O'Hara", r"C:\new"]))
    0.1 5 missing True O'Hara C:\new

    Text is quoted where it would pass for another value or for the sentence around it.

    >>> print(*map(format_value, ["5", "missing", "", "a, b", "this or that", "two\nlines"]))
    "5" "missing" "" "a, b" "this or that" "two\nlines"
    """
    if is_missing(value):
        return "missing"
    match value := plain(value):
        case str():
            return quoted(value) if _misreadable(value) else value
        case float():
            return repr(value).removesuffix(".0")
        case timedelta():
            return ("-" if value.days < 0 else "") + str(abs(value)).replace(",", "")
        case np.datetime64():
            return str(value).replace("T", " ")
        case _:
            return str(value)


def format_stats(stats: Stats) -> str:
    """Stats on one line, exactly.

    >>> from funtree import Counts
    >>> format_stats(Counts(("no", "yes"), (1, 0.5)))
    '{no: 1, yes: 1/2}'
    """
    if isinstance(stats, Rewards):
        return f"{{n: {stats.n}, totals: {', '.join(map(str, stats.totals))}, best: {stats.best}}}"
    if stats.task == "classification":
        pairs = zip(stats.labels, stats.mass, strict=True)
        return "{" + ", ".join(f"{format_value(label)}: {mass}" for label, mass in pairs) + "}"
    if isinstance(stats, Sums):
        return f"{{n: {stats.n}, totals: {', '.join(map(str, stats.totals))}}}"
    return f"{{n: {stats.n}, total: {stats.total}, squares: {stats.squares}}}"


def format_cell(feature: str, cell: Value) -> str:
    """That a feature holds this cell."""
    return f"{format_value(feature)} {'is' if cell is None else '='} {format_value(cell)}"


def format_filling(feature: str, cell: Value) -> str:
    """That a filler gave a feature this cell."""
    given = figure(cell) if isinstance(cell, float) else format_value(cell)
    return f"{format_value(feature)} was missing, and was filled in as {given}"


def format_row(row: Mapping[str, Value]) -> str:
    """A row on one line.

    >>> format_row({"age": 20.0, "job": None})
    '{age = 20, job is missing}'
    """
    return "{" + ", ".join(format_cell(name, cell) for name, cell in row.items()) + "}"


def listing(values: Iterable[Value], room: int | None = None, order: Order | None = None) -> str:
    """Categories, sorted or in a declared order. Those that overflow the room are counted.

    >>> listing(["red", "green", "blue", "black"], 12)
    'black, blue, … 2 more'
    """
    listed = in_order(values)
    if order:
        listed.sort(key=lambda value: order.get(value, len(order)))
    return within_room(list(map(format_value, listed)), room)


def within_room(words: Sequence[str], room: int | None) -> str:
    """The same for words that are already in their order."""
    if room is None:
        return ", ".join(words)
    kept = max(1, sum(end <= room + 2 for end in accumulate(len(word) + 2 for word in words)))
    more = [f"… {figure(len(words) - kept)} more"] if kept < len(words) else []
    return ", ".join([*(_clipped(word, room) for word in words[:kept]), *more])


def outcome(stats: Stats) -> str:
    """The prediction: a label, or a number rounded only as far as its rows' spread makes harmless.

    >>> outcome(Moments(3, 1, 1)), outcome(Moments(2, 2001, 2002001))
    ('0.3333', '1,000.5')
    """
    if stats.task == "classification":
        return format_value(stats.prediction)
    return figure(stats.prediction, _telling_digits(stats))


def accuracy(stats: Counts) -> str:
    """The share of a node's weight that its prediction is right for."""
    return percent(Fraction(stats.mass[stats.predicted], stats.n))


def stated(stats: Counts) -> str:
    """The probability that a verdict gives its label, unless it reads as the share of the rows."""
    if stats.verdict is None or stats.verdict.shares is None:
        return ""
    given, seen = (percent(each.shares[stats.predicted]) for each in (stats, stats.bare))
    return "" if given == seen else f", probability {given}"


def facts(stats: Stats) -> tuple[str, ...]:
    """What its objective tells of a node that has rows, such as their events."""
    return stats.objective.facts(stats) if stats.objective else ()


def mean_rewards(stats: Rewards) -> list[tuple[str, str]]:
    """Each action with its mean reward: the prediction, and then the rest from the best down.

    There are as many digits as it takes to tell the first two apart.

    >>> mean_rewards(Rewards(("call", "skip"), 3, (30001, 30002), 30003))
    [('skip', '10,001'), ('call', '10,000')]
    """
    means = stats.means
    actions = sorted(means, key=lambda action: (action != stats.prediction, -means[action]))
    first = {means[action] for action in actions[:2]}
    digits = next((d for d in range(4, 17) if len({figure(x, d) for x in first}) == len(first)), 17)
    return [(format_value(action), figure(means[action], digits)) for action in actions]


def support(stats: Stats) -> str:
    """A leaf's size, and for classes its accuracy and any stated probability, or its rewards."""
    if not stats.n:
        return "no rows"
    size = ", ".join([f"n = {figure(stats.n)}", *facts(stats)])
    if isinstance(stats, Rewards):
        rewards = list(map(" ".join, mean_rewards(stats)))
        return f"{size}, mean reward: {within_room(rewards, ROOM // 2)}"
    return f"{size}, {accuracy(stats)}{stated(stats)}" if stats.task == "classification" else size


def loss_text(
    root: Stats, error: float, se: float | None = None, baseline: float | None = None
) -> str:
    """A tree's mean loss with its standard error. A squared error is given as RMSE and R².

    `baseline` is the loss of the root alone, on the same rows.

    >>> loss_text(Moments(2, 3, 5), 1190704902, 78511492, 6.38e9)
    '34,507 ± 1,138 (R² 0.813)'
    """
    if not is_squared(root):
        return plus_minus(error, se)
    rmse, rmse_se = root_mean(error, se or 0)
    text = plus_minus(rmse, None if se is None else rmse_se)
    explained = r_squared(error, baseline or 0)
    return text if explained is None else f"{text} (R² {fixed(explained)})"


@lru_cache(1024)  # a tree's every line names a feature
def _misreadable(text: str) -> bool:
    return bool(
        not text.isprintable() or _ANOTHER_VALUE.fullmatch(text) or _PUNCTUATION.search(text)
    )


def quoted(text: str) -> str:
    """Text in double quotes, on one line."""
    return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _clipped(text: str, room: int) -> str:
    """Both ends stay, since long answers often differ only at one of them."""
    if len(text) <= room:
        return text
    start, end = text[: room * 2 // 3], text[-room // 3 :]
    return f"{start.rsplit(' ', 1)[0]} … {end.split(' ', 1)[-1]}"


def _telling_digits(stats: Moments | Sums) -> int:
    """At least four, and enough to show a hundredth of the standard deviation, if that is known."""
    if isinstance(stats, Sums):
        return 4
    n = stats.n
    if not n or not (estimate := stats.estimate):
        return 6
    error, per = stats.bare.error_ratio()
    above, below = error * n.denominator, per * n.numerator  # of the variance
    if stats.verdict:  # the rows' spread is about the prediction, which is then not their mean
        above, below = (Fraction(above, below) + (estimate - stats.mean) ** 2).as_integer_ratio()
    if not above:
        return 6
    square, variance = estimate.numerator**2 * below, estimate.denominator**2 * above
    digits = 4
    while digits < 17 and square > variance * 100 ** (digits - 3):
        digits += 1
    return digits
