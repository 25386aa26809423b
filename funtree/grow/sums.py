"""From rows to exact stats.

Rows are added up in integers: one sum for each class, or the weight, total and squares of a numeric
target. A node's rows are a span, and its sums are a difference of two running totals, so a parent
is exactly the sum of its children. The table's objective then gives each node its verdict.
"""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import pairwise, repeat
from sys import float_info
from typing import Any, NamedTuple

import numpy as np
from toolz import identity

from funtree.core.bulk import many
from funtree.core.equations import Equation
from funtree.core.masses import MANY_LABELS, Places
from funtree.core.stats import Counts, Moments, Stats, many_moments
from funtree.core.stats_column import CountArrays, DistinctStats, MomentArrays, StatsColumn
from funtree.data.columns import Categories, Numbers
from funtree.data.dataset import Dataset
from funtree.data.decimals import (
    Integers,
    binary_fractions,
    magnitude,
    scaled,
    scaled_digits,
    wide_enough,
)
from funtree.grow.curves import KEPT_LEVELS, node_curves
from funtree.grow.regressions import node_equations
from funtree.grow.rewards import node_rewards
from funtree.grow.totals import node_sums
from funtree.grow.training import Training
from funtree.kernels.tally import Floats
from funtree.objectives.hazards import Survival
from funtree.objectives.numbers import integral
from funtree.objectives.plain import numeric_objective_of, objective_of
from funtree.objectives.terms import terms_objective
from funtree.routing.spans import Indices, Spans
from funtree.support.digits import Digits
from funtree.support.numbers import Exact, quotient, with_common_denominator

# Sums that wait keep their rows' targets alive. A small tree is summed at once, and stays small.
_ROWS_KEPT_PER_NODE = 32


def node_stats(rows: Training, spans: Spans) -> Sequence[Stats]:
    """The stats of some nodes, each with the verdict that is best for its rows, if it has any."""
    stats = bare_stats(rows, spans)
    if rows.data.objective is None:
        return stats
    if objective := terms_objective(rows.data.objective):
        return objective.judged(stats, RowsOfNodes(rows, spans))
    return rows.data.objective.judged(list(stats), RowsOfNodes(rows, spans))


def bare_stats(rows: Training, spans: Spans) -> StatsColumn:
    """The stats of some nodes, without verdicts."""
    if objective := terms_objective(rows.data.objective):
        return node_sums(rows, spans, objective)
    if objective_of(rows.data).actions:
        return node_rewards(rows, spans)
    if rows.classes > MANY_LABELS:
        return sparse_counts(rows, spans)
    if rows.classes:
        return counts(rows.data, span_sums(rows, spans), rows.denominator)
    n, places = spans.sums(rows.weight), np.arange(spans.bounds.shape[1])
    sums = _power_sums(rows, spans)  # the tree keeps this, so it holds nothing of the features
    stats = MomentArrays(n, rows.denominator, _constants(rows, spans), sums, places)
    return stats.detached() if len(rows) > _ROWS_KEPT_PER_NODE * len(n) else stats


def predicting(
    stats: Sequence[Moments], predictions: Sequence[float], rows: Training, spans: Spans
) -> list[Moments]:
    """These nodes with these predictions, and what their rows lose by them under the objective."""
    return numeric_objective_of(rows.data).predicting(stats, predictions, RowsOfNodes(rows, spans))


def span_sums(rows: Training, spans: Spans) -> Integers:
    """A row of sums for each node."""
    if not rows.classes:
        summed = _power_sums(rows, spans)
        return np.stack([spans.sums(rows.weight), *(summed(p)[0].array() for p in (1, 2))], axis=1)
    edges, (before, after) = spans.pieces()
    piece = np.repeat(np.arange(1, len(edges)), np.diff(edges))
    label = rows.label.take(spans.order)

    def masses(weight: Integers) -> Integers:
        running = class_masses(piece, label, weight.take(spans.order), (len(edges), rows.classes))
        np.cumsum(running, axis=0, out=running)
        return np.ravel(running.take(after, axis=0) - running.take(before, axis=0))

    return rows.scaled_weight.with_room().map(masses).array().reshape(-1, rows.classes)


def _power_sums(rows: Training, spans: Spans) -> Callable[[int], tuple[Digits, int]]:
    """The function from p, which is 1 or 2, to each node's Σ w·yᵖ and the denominator of y."""
    target: Any = rows.data.target.take(rows.source)
    scaled_target = cache(partial(scaled_digits, target))
    weight = None if rows.data.weights is None else rows.scaled_weight

    @cache
    def summed(power: int) -> tuple[Digits, int]:
        terms, scale = scaled_target()
        terms = terms * terms if power == 2 else terms
        terms = terms if weight is None else terms * weight
        sums = terms.with_room().map(spans.sums)
        return sums.packed() if power == 2 else sums, scale  # squares are read only as integers

    return summed


def _constants(rows: Training, spans: Spans) -> Floats:
    """The target of each node whose rows all have the same one, and NaN for the others."""
    target, (start, end) = rows.data.target, spans.bounds
    if not isinstance(target, Numbers) or target.exact is not None:
        return np.full(len(start), np.nan)
    # A float is the nearest one to its own shortest decimal, and so to the mean of such rows.
    values = np.append(target.values[rows.source[spans.order]] + 0.0, np.nan)
    run = np.cumsum(np.append(False, values[1:] != values[:-1]))
    return np.where((start < end) & (run[start] == run[end - 1]), values[start], np.nan)


def weight_of_sums(rows: Training, sums: Integers) -> Integers:
    """The scaled weight behind each row of sums."""
    return sums.sum(axis=1) if rows.classes else sums[:, 0]


def as_stats(rows: Training, sums: Integers) -> Sequence[Stats]:
    """Each row of sums as `Counts` or `Moments`."""
    if rows.classes:
        return counts(rows.data, sums, rows.denominator)
    n, total, squares = sums.T.tolist()
    return many_moments(n, total, squares, per_weight=rows.denominator, per_target=rows.scale)


def class_masses(
    group: Indices, label: Integers, weight: Integers, shape: tuple[int, int]
) -> Integers:
    """The weight of each class in each group."""
    masses = np.zeros(shape[0] * shape[1], dtype=weight.dtype)
    np.add.at(masses, group * shape[1] + label, weight)
    return masses.reshape(shape)


def counts(data: Dataset, masses: Integers, denominator: int) -> CountArrays:
    """A `Counts` of the table's labels for each row of masses. Equal ones are nearly always one."""
    assert isinstance(data.target, Categories)
    first, which = _distinct(masses)
    return CountArrays(data.target.levels, masses[first], denominator, which)


def _distinct(masses: Integers) -> tuple[Indices, Indices]:
    """One row number for each distinct row, and for every row, which of those it equals."""
    if masses.dtype == object:  # weights of many digits, whose sums are seldom equal
        return np.arange(len(masses)), np.arange(len(masses))
    hashes = masses @ np.random.default_rng(0).integers(2**63, size=masses.shape[1])
    distinct, which = np.unique(hashes, return_inverse=True)
    first = np.empty(len(distinct), np.intp)
    first[which] = np.arange(len(which))  # any will do, and finding the first needs a slower sort
    if (masses.take(first[which], axis=0) != masses).any():
        _, first, which = np.unique(masses, axis=0, return_index=True, return_inverse=True)
    return first, which.reshape(-1)


def sparse_counts(rows: Training, spans: Spans) -> StatsColumn:
    """Each node's counts of just the classes that its rows have. Equal ones are one object."""
    assert isinstance(rows.data.target, Categories)
    narrow = np.min_scalar_type(rows.classes).char
    distinct: dict[tuple[Places, tuple[Exact, ...]], int] = {}
    which, shared = np.full(spans.bounds.shape[1], -1), cache(identity)  # equal tuples are one
    for batch in spans.batches(1 << 14):  # small ones, since each row takes a dozen words here
        node = np.repeat(np.arange(len(batch.nodes)), batch.sizes)
        pairs, pair = np.unique(node * rows.classes + rows.label[batch.rows], return_inverse=True)
        sums = np.zeros(len(pairs), rows.weight.dtype)
        np.add.at(sums, pair, rows.weight[batch.rows])
        classes, amounts = (pairs % rows.classes).astype(narrow), tuple(sums.tolist())
        if rows.denominator != 1:
            amounts = tuple(map(quotient, amounts, repeat(rows.denominator)))
        edges = pairs.searchsorted(np.arange(len(batch.nodes) + 1) * rows.classes).tolist()
        own = (
            (Places(narrow, classes[start:end].tobytes()), shared(amounts[start:end]))
            for start, end in pairwise(edges)
        )
        which[batch.nodes] = [distinct.setdefault(each, len(distinct)) for each in own]
    no_rows = Places(narrow, [0]), (0,)
    which[which < 0] = distinct.setdefault(no_rows, len(distinct))
    made = many(Counts, len(distinct), labels=repeat(rows.data.target.levels), _sparse=distinct)
    return DistinctStats(np.fromiter(made, object, len(made)), which)


class RowsOfNodes(NamedTuple):
    """The training rows of some nodes. They answer an objective's questions, as `NodeRows`."""

    rows: Training
    spans: Spans

    def equations(self, means: Sequence[float]) -> Iterable[tuple[Equation, Exact] | None]:
        """Each node's linear model, and its exact squared error."""
        return node_equations(self.rows, self.spans, means)

    def curves(self, objective: Survival) -> Any:
        """Each node's Kaplan–Meier curve, in as few steps as a tree keeps."""
        return node_curves(self.rows, self.spans, objective, KEPT_LEVELS)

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
        low, high, parts = with_common_denominator(slopes)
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

    def deviances(self, power: float, predictions: Sequence[float]) -> list[Exact]:
        """2 Σ w (y·(F(y) - F(p)) - (G(y) - G(p))), with F and G as in `objectives.numbers`."""
        rows, spans = self
        means = [max(p, 0) or float_info.epsilon for p in predictions]
        targets = rows.target[np.flatnonzero(np.diff(rows.label, prepend=-1))].tolist()
        distinct = [y / rows.scale for y in targets]
        bound = int(rows.weight.sum()) * max(magnitude(rows.target), 1)
        events = wide_enough(rows.weight, bound=bound) * wide_enough(rows.target, bound=bound)
        n, total = spans.sums(rows.weight).astype(object), spans.sums(events).astype(object)

        def rises(exponent: float, by_row: Integers, by_node: Integers) -> tuple[Integers, int]:
            values = [integral(x, exponent) if x or exponent > 0 else 0.0 for x in distinct + means]
            whole, unit = binary_fractions(values)
            return spans.sums(whole[rows.label] * by_row) - whole[len(distinct) :] * by_node, unit

        f, per_f = rises(1 - power, events, total)
        if power == 1:  # G is the number itself
            a, b = _decimals(means)
            g, per_g = total * b - n * a * rows.scale, b * rows.scale
        else:
            g, per_g = rises(2 - power, rows.weight, n)
        deviances = np.maximum(f * (2 * per_g) - g * (2 * per_f * rows.scale), 0)
        return list(map(quotient, deviances, repeat(per_f * per_g * rows.scale * rows.denominator)))


def _decimals(predictions: Sequence[float]) -> tuple[Integers, int]:
    numerators, denominator = scaled(Numbers("", np.array(predictions, np.float64)))
    return numerators.astype(object), denominator
