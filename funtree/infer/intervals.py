"""Confidence intervals for a leaf's rate or mean, from rows that did not choose its questions.

Weighted rows count as their effective size (Σw)² / Σw², which is Kish's. Exposures are no such
weights, since a longer one gives a steadier rate. There the effective size is whichever gives the
mean the standard error that the rows show, √Σw²(y - m)² / Σw.
"""

from fractions import Fraction
from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from funtree.core.guarantees import Honesty
from funtree.core.model import TreeOrModel, guarantee_of, tree_of
from funtree.core.nodes import tree_table
from funtree.core.stats import Moments
from funtree.core.stats_column import Positions
from funtree.core.values import Value
from funtree.core.verdicts import Objective
from funtree.data.columns import Categories
from funtree.data.decimals import Integers, scaled
from funtree.infer.holdout import HeldRows, weights_by
from funtree.objectives.plain import objective_of
from funtree.support.figures import figure, percent
from funtree.support.numbers import Exact, Number, finite, nearest
from funtree.support.student import normal_reach, student_reach

LEVEL = 0.95


class Interval(NamedTuple):
    low: float
    high: float

    def formatted(self, *, as_percent: bool) -> tuple[str, str]:
        """The two ends, with as many digits as it takes to tell them apart.

        >>> Interval(0.5012, 0.5049).formatted(as_percent=True)
        ('50.1%', '50.5%')
        """
        for digits in range(2 if as_percent else 4, 18):
            low, high = ((percent if as_percent else figure)(end, digits) for end in self)
            if low != high or self.low == self.high:
                break
        return low, high


def checked_level(level: Number) -> float:
    """The option `level` as a float, or a `ValueError` that says what it must be."""
    if not 0 < (near := nearest(finite("level", level))) < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level}")
    return near


def why_no_intervals(subject: TreeOrModel, data: Any = None) -> str | None:
    """What stands in the way of intervals, under the data's objective or else the tree's."""
    objective = _objective(subject, data)
    if objective.states_population:
        return "under priors, a rate is no simple share of its leaf's rows"
    if objective.actions:
        return None if data is not None else "a policy tree's nodes keep no spread of their rewards"
    if objective.term_loss is not None:
        return f"under {objective}, a leaf's figure is no simple rate or mean"
    return None


def wilson(rate: float, size: float, level: float) -> Interval | None:
    """The probabilities from which a share of so many rows is within z standard deviations.

    >>> [round(end, 4) for end in wilson(0.8, 50, 0.95)]
    [0.6696, 0.8876]
    """
    if not size:
        return None
    k = normal_reach(level) ** 2 / size
    centre, reach = rate + k / 2, sqrt(k * rate * (1 - rate) + k * k / 4)
    low, high = (centre - reach) / (1 + k), (centre + reach) / (1 + k)
    return Interval(low if rate > 0 else 0.0, high if rate < 1 else 1.0)


def student(rows: Moments, size: float, level: float, *, is_rate: bool = False) -> Interval | None:
    """The mean, give or take t standard errors. It needs two effective rows that differ.

    If it `is_rate`, of events for each unit of exposure, the variance grows with the true rate as
    a count's does. Solving for that rate, as Wilson does for a share, keeps both ends positive.

    >>> [round(end, 3) for end in student(Moments(4, 10, 30), 4, 0.95)]
    [0.446, 4.554]
    """
    if size < 2 or not rows.error_ratio()[0]:  # equal targets show nothing of how others vary
        return None
    mean, squares = nearest(rows.mean), Fraction(rows.squares) / rows.n
    unit = _about_root(squares)  # in which no square overflows
    deviation = sqrt((squares - rows.mean**2) / unit**2) * nearest(unit)
    reach = student_reach(level, size - 1) * deviation / sqrt(size - 1)
    if not is_rate:
        return Interval(mean - reach, mean + reach)
    k = (reach / mean) ** 2
    factor = 1 + k / 2 + sqrt(k + k * k / 4)
    return Interval(mean / factor, mean * factor)


def _about_root(number: Fraction) -> Fraction:
    return Fraction(2) ** ((number.numerator.bit_length() - number.denominator.bit_length()) // 2)


def predicts_rates(subject: TreeOrModel, data: Any = None) -> bool:
    """Whether the targets are counts or amounts, never negative, and any weights are exposures."""
    return _objective(subject, data).weights_are_exposure


def _objective(subject: TreeOrModel, data: Any) -> Objective:
    return getattr(data, "objective", None) or objective_of(tree_of(subject).stats)


class Sample(NamedTuple):
    """A leaf's rows: their effective size, and for a numeric target, their moments."""

    size: float
    moments: Moments | None


def power_sums(rows: HeldRows, leaf: Positions, count: int, *, is_rate: bool) -> Integers:
    """By leaf: Σw and Σw²; for a numeric target, Σwy and Σwy²; and for rates, Σw²y and Σw²y²."""
    w = rows.weights if rows.float_weights is None else rows.weights.astype(object)
    sums = [weights_by(leaf, each, count) for each in (w, w * w)]
    if isinstance(rows.data.target, Categories):
        return np.stack(sums)
    numerators, unit = scaled(rows.data.target)
    y = numerators.astype(object)
    for first in (w * y, w * w * y) if is_rate else (w * y,):
        sums.append(weights_by(leaf, first, count) / Fraction(unit))
        sums.append(weights_by(leaf, first * y, count) / Fraction(unit**2))
    return np.stack(sums)


def samples_of(sums: Integers) -> list[Sample]:
    """Each leaf's sample, from its `power_sums`."""
    return [_sample(*each) for each in sums.T.tolist()]


def _sample(weight: int, weight_squares: int, *of_targets: Exact) -> Sample:
    size = Fraction(weight**2, weight_squares or 1)
    if not of_targets:
        return Sample(float(size), None)
    moments = Moments(weight, of_targets[0], of_targets[1])
    if weight and of_targets[2:]:
        mean, (cross, squares) = moments.mean, of_targets[2:]
        if scatter := squares - 2 * mean * cross + mean**2 * weight_squares:
            size = Fraction(*moments.error_ratio()) * weight / scatter
    return Sample(float(size), moments)


def honest_samples(subject: TreeOrModel) -> list[Sample] | None:
    """Each leaf's own rows, if the Model's counts are honest."""
    if (honesty := guarantee_of(subject, Honesty)) is None:
        return None
    table = tree_table(tree_of(subject))
    pairs = zip(honesty.effective_sizes, table.stats.take(table.leaves), strict=True)
    return [
        Sample(size if stats.n else 0, stats if isinstance(stats, Moments) else None)
        for size, stats in pairs
    ]


def interval_of(
    sample: Sample, rate: float | None, level: float, *, is_rate: bool
) -> Interval | None:
    """Wilson's interval for a label's rate, or else Student's for the mean."""
    if sample.moments is not None:
        return student(sample.moments, sample.size, level, is_rate=is_rate)
    return None if rate is None else wilson(rate, sample.size, level)


def honest_intervals(subject: TreeOrModel, label: Value = None) -> dict[int, Interval]:
    """By the position of each leaf that has one, the interval of its mean or of a label's share.

    The label is by default the one that the leaf predicts.
    """
    table, samples = tree_table(tree_of(subject)), honest_samples(subject)
    if samples is None or why_no_intervals(subject):
        return {}
    is_rate, found = predicts_rates(subject), {}
    leaves: Any = table.stats.take(table.leaves)
    for position, stats, sample in zip(table.leaves.tolist(), leaves, samples, strict=True):
        rate = None
        if stats.n and stats.task == "classification":
            place = stats.predicted if label is None else stats.labels.index(label)
            rate = float(stats.mass[place] / stats.n)
        if interval := interval_of(sample, rate, LEVEL, is_rate=is_rate):
            found[position] = interval
    return found
