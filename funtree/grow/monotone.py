"""Monotone trees: each node's prediction is held within bounds that its ancestors set.

At a split on a constrained feature, a boundary between the children's predictions becomes the upper
bound of all on one side and the lower bound of all on the other. It divides their gap as the split
divides the weight, which is where a straight line would cross. Inner nodes keep to their bounds as
leaves do, so every pruning is monotone too.

The kernel follows such bounds to choose its splits. They are worked out again here from the nodes'
own stats, so the guarantee does not depend on its rounding.
"""

from collections.abc import Mapping, Sequence
from itertools import repeat
from math import inf
from operator import mul
from typing import Any

import numpy as np
from attrs import evolve

from funtree.core.nodes import tree_from
from funtree.core.questions import IsKnown
from funtree.core.stats import Counts, Stats, with_predictions
from funtree.core.tree_table import TreeTable
from funtree.core.verdicts import Verdict
from funtree.data.columns import Categories, is_nominal
from funtree.data.dataset import Dataset
from funtree.errors import DataError
from funtree.grow.judging import predicting
from funtree.grow.training import Training, feature_named
from funtree.objectives.classes import OnClasses
from funtree.objectives.plain import class_objective_of, objective_of
from funtree.routing.router import reach
from funtree.routing.spans import Spans
from funtree.support.numbers import exact


def trends_of(monotone: Mapping[str, int] | None, data: Dataset) -> dict[str, int]:
    """The features that are constrained, each with +1 or -1."""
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
    return trends


def bounded(table: TreeTable, rows: Training, trends: Mapping[str, int]) -> TreeTable:
    """The tree with a verdict wherever a node's own prediction is out of its bounds."""
    if len(table) == 1:
        return table
    said, held = _clipped(table, trends)
    stats = list(table.stats)
    for position, own in zip(held, _saying(table, held, said, rows), strict=True):
        stats[position] = own
    return evolve(table, stats=stats)


def _outcome(stats: Any) -> float:
    if isinstance(stats, Counts):
        first, second = stats.odds
        return float(second / (first + second))
    return float(stats.prediction)


def _clipped(table: TreeTable, trends: Mapping[str, int]) -> tuple[list[float], list[int]]:
    """Each node's outcome within its bounds, and the positions of those that are on one."""
    said = list(map(_outcome, table.stats))
    bounds = [(-inf, inf)] * len(table)
    below = table.heads.reshape(-1, 2).tolist()
    for parent, test, (a, b) in zip(table.inner.tolist(), table.tests, below, strict=True):
        low, high = bounds[a] = bounds[b] = bounds[parent]
        said[a], said[b] = min(max(said[a], low), high), min(max(said[b], low), high)
        if (trend := trends.get(test.feature)) and not isinstance(test, IsKnown):
            lower, upper = (a, b) if trend > 0 else (b, a)
            middle = _boundary(said[a], said[b], table.stats[a], table.stats[parent])
            middle = min(max(middle, low), high)
            bounds[lower], bounds[upper] = (low, middle), (middle, high)
            said[lower], said[upper] = min(said[lower], middle), max(said[upper], middle)
    # An exact share may be just past a bound that its float is on, so that one is held too.
    return said, [position for position, own in enumerate(said) if own in bounds[position]]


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


def _saying(
    table: TreeTable, held: list[int], said: Sequence[float], rows: Training
) -> Sequence[Stats]:
    stats: list[Any] = [table.stats[position] for position in held]
    outcomes, objective = [said[position] for position in held], rows.data.objective
    if rows.classes:
        verdicts = {
            p: _verdict(stats[0].labels, p, class_objective_of(rows.data)) for p in set(outcomes)
        }
        return [own.with_verdict(verdicts[p]) for own, p in zip(stats, outcomes, strict=True)]
    if objective is None or not held:
        return with_predictions(stats, outcomes, None, repeat(None))
    spans = Spans.of(
        reach(tree_from(table), rows.data)[rows.source], np.array([held, table.ends[held]])
    )
    return predicting(stats, outcomes, rows, spans)


def _verdict(labels: tuple[Any, ...], second: float, objective: OnClasses) -> Verdict:
    return objective.verdict_with(labels, (1 - exact(second), exact(second)))
