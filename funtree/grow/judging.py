"""Giving nodes the verdicts of their table's objective. A node without rows gets none."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import repeat
from sys import float_info
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve

from funtree.core.stats import Moments, Stats
from funtree.core.verdicts import Objective
from funtree.data.columns import Categories, Numbers
from funtree.data.decimals import Integers, magnitude, scaled, wide_enough
from funtree.grow.training import Training
from funtree.objectives.numbers import Poisson
from funtree.objectives.plain import numeric_objective_of, objective_of
from funtree.routing.spans import Spans
from funtree.support.numbers import Exact, over_one, quotient


def judged(stats: Sequence[Any], rows: Training, spans: Spans) -> Sequence[Stats]:
    """These nodes, each with the prediction that is best for its rows."""
    return objective_of(rows.data).judged(stats, RowsOfNodes(rows, spans))


def with_verdict(stats: Stats, objective: Objective | None) -> Stats:
    """The stats, predicting what is best under an objective on classes."""
    return stats if objective is None else objective.judged([stats], None)[0]


def predicting(
    stats: Sequence[Moments], predictions: Sequence[float], rows: Training, spans: Spans
) -> list[Moments]:
    """These nodes with these predictions, and what their rows lose by them under the objective."""
    return numeric_objective_of(rows.data).predicting(stats, predictions, RowsOfNodes(rows, spans))


class RowsOfNodes(NamedTuple):
    """The training rows of some nodes, which answer an objective's questions as `NodeRows`."""

    rows: Training
    spans: Spans

    def quantiles(self, level: Fraction) -> list[float]:
        """Each node's weighted quantile: a sort of its rows, which are numbered by target."""
        rows, spans = self
        above, below = level.as_integer_ratio()
        count = spans.bounds.shape[1]
        weight = wide_enough(rows.weight, bound=int(rows.weight.sum()) * count * below)
        ends = np.zeros((2, count), np.intp)  # the rows at either end of the best values
        for batch in spans.batches():
            offsets = batch.each(np.arange(count) * len(rows))
            ordered = np.sort(offsets + batch.rows) - offsets
            totals = batch.sums(weight[ordered])
            goals = (np.cumsum(totals) - totals) * below + totals * above
            running = np.cumsum(weight[ordered]) * below
            ends[0, batch.nodes] = ordered[np.searchsorted(running, goals, side="left")]
            ends[1, batch.nodes] = ordered[np.searchsorted(running, goals, side="right")]
        return [
            (a + b) / (2 * rows.scale) for a, b in zip(*rows.target[ends].tolist(), strict=True)
        ]

    def pinball_losses(
        self, slopes: tuple[Exact, Exact], predictions: Sequence[float]
    ) -> list[Exact]:
        """low · Σ w (y - p) over all rows, and (low + high) · Σ w (p - y) over those below p."""
        rows, spans = self
        low, high, parts = over_one(slopes)
        a, b = _decimals(predictions)
        a = a * rows.scale
        first_above = np.searchsorted(rows.target.astype(object), a // b, side="right")
        bound = int(rows.weight.sum()) * max(magnitude(rows.target), 1)
        weight = wide_enough(rows.weight, bound=bound)
        weighted = weight * wide_enough(rows.target, bound=bound)
        n_below, total_below = np.zeros((2, len(predictions)), object)
        for batch in spans.batches():
            is_below = batch.rows < batch.each(first_above)
            n_below[batch.nodes] = batch.sums(np.where(is_below, weight[batch.rows], 0))
            total_below[batch.nodes] = batch.sums(np.where(is_below, weighted[batch.rows], 0))
        n, total = spans.sums(weight).astype(object), spans.sums(weighted).astype(object)
        losses = low * (b * total - a * n) + (low + high) * (a * n_below - b * total_below)
        return list(map(quotient, losses, repeat(b * parts * rows.scale * rows.denominator)))

    def deviances(self, predictions: Sequence[float]) -> list[Exact]:
        """2 Σ w (y·ln(y / p) - y + p). Logarithms are rounded, and their sums are exact."""
        rows, spans = self
        rates = [max(p, 0) or float_info.epsilon for p in predictions]
        firsts = np.flatnonzero(np.diff(rows.label, prepend=-1))
        logs = [Poisson.log(y / rows.scale) if y else 0 for y in rows.target[firsts].tolist()]
        bound = int(rows.weight.sum()) * max(magnitude(rows.target), 1)
        events = wide_enough(rows.weight, bound=bound) * wide_enough(rows.target, bound=bound)
        n, total = spans.sums(rows.weight).astype(object), spans.sums(events).astype(object)
        y_log_y = spans.sums(np.array(logs, object)[rows.label] * events)
        surprise = y_log_y - total * (
            np.array(list(map(Poisson.log, rates)), object) + Poisson.PER_NAT
        )
        (a, b), unit = _decimals(rates), rows.scale * Poisson.PER_NAT
        deviances = np.maximum(2 * b * surprise + n * a * (2 * unit), 0)
        return list(map(quotient, deviances, repeat(b * unit * rows.denominator)))


def _decimals(predictions: Sequence[float]) -> tuple[Integers, int]:
    numerators, denominator = scaled(Numbers("", np.array(predictions, np.float64)))
    return numerators.astype(object), denominator


def steered(rows: Training) -> Training:
    """The rows with the weights by which splits are chosen. Stats are never counted with these."""
    if not isinstance(target := rows.data.target, Categories):
        return rows
    class_weights = objective_of(rows.data).class_weights(target.levels)
    if len(set(class_weights)) == 1:
        return rows
    *factors, _ = over_one(class_weights)
    bound = int(rows.weight.sum()) * max(factors)
    by_label = wide_enough(np.array(factors, object), bound=bound)
    return evolve(rows, weight=wide_enough(rows.weight, bound=bound) * by_label[rows.label])
