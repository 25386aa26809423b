"""Confidence intervals for a leaf's rate or mean, from rows that did not choose its questions."""

from fractions import Fraction
from math import asinh, exp, sqrt
from typing import Any, NamedTuple

from funtree.core.guarantees import Honesty
from funtree.core.model import TreeOrModel, guarantee_of, tree_of
from funtree.core.nodes import tree_table
from funtree.core.stats import Moments
from funtree.core.values import Value
from funtree.core.verdicts import Objective
from funtree.infer.samples import Sample
from funtree.objectives.plain import objective_of
from funtree.support.figures import figure, percent
from funtree.support.numbers import Number, finite, nearest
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


def student(
    rows: Moments, size: float, level: float, *, skewness: float = 0, is_rate: bool = False
) -> Interval | None:
    """The mean, give or take t standard errors. It needs two effective rows that differ.

    Under `skewness` γ, the variance grows by γσ for each unit that the true mean lies towards the
    long tail. Solving for that mean, as Wilson does for a share, moves the end on that side out.
    If it `is_rate`, the variance grows at least as a count's does, which keeps both ends positive.

    >>> [round(end, 3) for end in student(Moments(4, 10, 30), 4, 0.95)]
    [0.446, 4.554]
    """
    if size < 2:
        return None
    mean, squares = nearest(rows.mean), Fraction(rows.squares) / rows.n
    if squares == rows.mean**2:  # equal targets show nothing of how others vary
        return None
    unit = _about_root(squares)  # in which no square overflows
    deviation = sqrt((squares - rows.mean**2) / unit**2) * nearest(unit)
    t = student_reach(level, size - 1) / sqrt(size - 1)

    def reach(skew: float) -> float:
        return t * deviation * exp(asinh(t * skew / 2))  # solves d² = t²(σ² + γσd)

    if not is_rate:
        return Interval(mean - reach(max(-skewness, 0)), mean + reach(max(skewness, 0)))
    above = reach(deviation / mean)
    return Interval(mean / (1 + above / mean), mean + max(above, reach(skewness)))


def _about_root(number: Fraction) -> Fraction:
    return Fraction(2) ** ((number.numerator.bit_length() - number.denominator.bit_length()) // 2)


def predicts_rates(subject: TreeOrModel, data: Any = None) -> bool:
    """Whether the targets are counts or amounts, never negative, and any weights are exposures."""
    return _objective(subject, data).weights_are_exposure


def _objective(subject: TreeOrModel, data: Any) -> Objective:
    return getattr(data, "objective", None) or objective_of(tree_of(subject).stats)


def honest_samples(subject: TreeOrModel) -> list[Sample] | None:
    """Each leaf's own rows, if the Model's counts are honest."""
    if (honesty := guarantee_of(subject, Honesty)) is None:
        return None
    table = tree_table(tree_of(subject))
    leaves = table.stats.take(table.leaves)
    return [
        Sample(size if stats.n else 0, stats if isinstance(stats, Moments) else None, skewness)
        for stats, size, skewness in zip(
            leaves, honesty.effective_sizes, honesty.skewnesses, strict=True
        )
    ]


def interval_of(
    sample: Sample, rate: float | None, level: float, *, is_rate: bool
) -> Interval | None:
    """Wilson's interval for a label's rate, or else Student's for the mean."""
    if sample.moments is not None:
        return student(
            sample.moments, sample.size, level, skewness=sample.skewness, is_rate=is_rate
        )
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
