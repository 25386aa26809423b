"""Monotone constraints: what was asked for, whether the rows agree, and a tree that keeps to it.

Of two labels, one's probability rises where the other's falls. So whichever the user names, trends
are restated for the last, and all that follows knows only that one.
"""

from collections.abc import Mapping, Sequence
from math import inf
from operator import mul
from typing import Any

import numpy as np

from funtree.core.questions import IsKnown
from funtree.core.stats import Stats
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value
from funtree.core.wording import format_value
from funtree.data.columns import Categories, is_nominal
from funtree.data.dataset import NAMELESS, Dataset
from funtree.data.labels import label_meant
from funtree.errors import DataError, option, warn
from funtree.grow.sums import predicting
from funtree.grow.training import Training, feature_named
from funtree.kernels.tally import MISSING_RANK, ROW, Keys, Sample
from funtree.objectives.plain import class_objective_of, objective_of
from funtree.routing.spans import Spans
from funtree.support.numbers import exact
from funtree.support.table import printable

_YES = ("yes", "y", "true", "t", "1", "是")  # labels that anybody would take for the positive one


def trends_of(
    monotone: Mapping[str, int] | None, data: Dataset, label: Value = None
) -> dict[str, int]:
    """The constrained features, each with +1 or -1. For classes, that is the last label's trend."""
    if monotone is None and label is not None:
        raise ValueError(
            option("label")
            + " names the class whose trend is constrained, so it needs "
            + option("monotone")
        )
    if not isinstance(monotone, Mapping | None):
        raise ValueError(f'monotone must be a mapping such as {{"age": +1}}, not {monotone!r}')
    trends = {}
    for name, trend in (monotone or {}).items():
        column = feature_named(data, name)
        if isinstance(trend, bool) or trend not in (-1, 0, 1):
            raise ValueError(f"the trend of {name!r} must be +1, -1 or 0, not {trend!r}")
        if trend and is_nominal(column) and column.kind not in ("boolean", None):
            raise DataError(f"{name!r} cannot be monotone, as its categories have no order")
        if trend:
            trends[name] = int(trend)
    if trends and isinstance(data.target, Categories) and len(data.target.levels) > 2:
        raise DataError(
            f"a monotone tree needs numbers or two classes, and {data.target.name!r} has "
            f"{len(data.target.levels)} classes"
        )
    if label is None or label_followed(data, label) == label_followed(data, None):
        return trends
    return {name: -trend for name, trend in trends.items()}


def label_followed(data: Dataset, label: Value) -> Value:
    """The label whose probability has the trends; `None` for regression."""
    if isinstance(data.target, Categories):
        return label_meant(data.target.levels, label)
    if label is not None:
        raise DataError(option("label") + f" is for classes, and {data.target.name!r} is numbers")
    return None


def other_label(data: Dataset, label: Value) -> Value:
    """The one of two labels that the trends do not follow; `None` for regression."""
    labels = data.target.levels if isinstance(data.target, Categories) else ()
    return next((each for each in labels if each != label_followed(data, label)), None)


def outcome_text(data: Dataset, label: Value) -> str:
    """What the trends constrain, in words."""
    name = "the target" if data.target.name == NAMELESS else printable(data.target.name)
    followed = label_followed(data, label)
    return name if followed is None else f"the probability of {name} = {format_value(followed)}"


def note_contrary(data: Dataset, sample: Sample, trends: Mapping[str, int], label: Value) -> None:
    """Warn of each trend that the rows run against. The sample's columns must still be sorted.

    If they bear out none, and only the alphabet chose the label, the other was probably meant.
    """
    found = {name: _direction(sample.keys[data.names.index(name)], sample) for name in trends}
    for name, trend in trends.items():
        if found[name] != -trend:
            continue
        is_last = label_followed(data, label) == label_followed(data, None)
        seen, allowed = ("falls", "rise") if (trend > 0) == is_last else ("rises", "fall")
        conflict = (
            f"in these rows {outcome_text(data, label)} {seen} as {name!r} rises, but "
            + option("monotone", python="monotone")
            + f" lets it only {allowed}"
        )
        if (other := other_label(data, label)) is not None:
            conflict += ": if you meant the other label, give " + option("label", other)
        followed = label_followed(data, label)
        is_a_guess = label is None and isinstance(followed, str) and followed.lower() not in _YES
        if is_a_guess and not found.items() & trends.items():
            raise DataError(conflict + ", and otherwise " + option("label", followed))
        warn(conflict)


def _direction(column: Keys, sample: Sample) -> int:
    """The sign of the targets' correlation with a column's ranks, or 0 if it may well be chance."""
    keys = column[: column.searchsorted(MISSING_RANK << 32)]
    if len(keys) < 2:
        return 0
    ranks, target, weight = keys >> 32, sample.target[keys & ROW], sample.weight[keys & ROW]
    if not np.ptp(ranks) or not np.ptp(target):
        return 0
    x, y = (each - np.average(each, weights=weight) for each in (ranks, target))
    xy, xx, yy = (np.average(each, weights=weight) for each in (x * y, x * x, y * y))
    # Student's t is at least 2 where r² · (n + 2) is at least 4.
    return int(np.sign(xy)) if xy * xy * (len(keys) + 2) >= 4 * xx * yy else 0


def within_bounds(
    table: TreeTable, rows: Training, spans: Spans, trends: Mapping[str, int]
) -> TreeTable:
    """The tree made monotone: a verdict holds each node within bounds that its ancestors set.

    At a split on a constrained feature, a boundary between the children's predictions becomes the
    upper bound of all on one side and the lower bound of all on the other. It divides their
    difference as the split divides the weight, which is where a straight line would cross. Inner
    nodes keep to their bounds as leaves do, so every pruning is monotone too.

    The kernel follows such bounds to choose its splits. They are worked out again here from the
    nodes' own stats, so the guarantee does not depend on its rounding.
    """
    stats = list(table.stats)
    outcomes = _clipped(table, stats, trends) if len(table) > 1 else {}
    if not (held := list(outcomes)):
        return table
    own: list[Any] = [stats[position] for position in held]
    if rows.classes:
        objective, labels = class_objective_of(rows.data), own[0].labels
        shares = {p: (1 - exact(p), exact(p)) for p in outcomes.values()}
        verdicts = {p: objective.verdict_with(labels, both) for p, both in shares.items()}
        moved = [stats[position].with_verdict(verdicts[p]) for position, p in outcomes.items()]
    else:
        their_rows = Spans(spans.order, spans.bounds[:, held])
        moved = list(predicting(own, list(outcomes.values()), rows, their_rows))
    for position, each in zip(held, moved, strict=True):
        stats[position] = each
    return table.with_stats(stats)


def _outcome(stats: Stats) -> float:
    """What a trend constrains: the prediction, or the probability of the second label."""
    if stats.task == "classification":
        first, second = stats.odds
        return float(second / (first + second))
    return float(stats.prediction)


def _clipped(
    table: TreeTable, stats: Sequence[Stats], trends: Mapping[str, int]
) -> dict[int, float]:
    """By position, the outcome of each node that is held to one of its bounds."""
    outcomes = list(map(_outcome, stats))
    bounds = [(-inf, inf)] * len(table)
    below = table.heads.reshape(-1, 2).tolist()
    for parent, test, (a, b) in zip(table.inner.tolist(), table.tests, below, strict=True):
        low, high = bounds[a] = bounds[b] = bounds[parent]
        outcomes[a] = min(max(outcomes[a], low), high)
        outcomes[b] = min(max(outcomes[b], low), high)
        if (trend := trends.get(test.feature)) and not isinstance(test, IsKnown):
            lower, upper = (a, b) if trend > 0 else (b, a)
            middle = _boundary(outcomes[a], outcomes[b], stats[a], stats[parent])
            middle = min(max(middle, low), high)
            bounds[lower], bounds[upper] = (low, middle), (middle, high)
            outcomes[lower] = min(outcomes[lower], middle)
            outcomes[upper] = max(outcomes[upper], middle)
    # An exact share may be just past a bound that its float is on, so that one is held too.
    return {position: own for position, own in enumerate(outcomes) if own in bounds[position]}


def _boundary(a: float, b: float, left: Stats, both: Stats) -> float:
    """The boundary between two outcomes, on the scale on which the split was chosen."""
    objective = both.objective
    weighted = objective is not None and both.task == "classification"
    if not weighted or not all(weights := objective_of(both).class_weights(both.labels)):
        share = float(left.n / both.n)
        return a * (1 - share) + b * share
    share = sum(map(mul, left.mass, weights)) / sum(map(mul, both.mass, weights))
    first, second = class_objective_of(both).decision_weights(both.labels)
    stakes = float(second / first)
    a, b = (stakes * p / (stakes * p + 1 - p) for p in (a, b))
    middle = float(a + (b - a) * share)
    return middle / (middle + stakes * (1 - middle))
