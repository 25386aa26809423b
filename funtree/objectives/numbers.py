"""Objectives on a numeric target. Their losses need the rows, so each verdict carries its own.

They are the pinball losses, which quantiles minimise, and the Tweedie deviances, of which Poisson's
and Gamma's are two. Where a target's variance is its mean to some power, predicting p for y loses

    2 · (y · (F(y) - F(p)) - (G(y) - G(p)))

where F' = x^-power and G' = x^(1 - power). The mean minimises that, whatever the power. Values of F
and G are rounded to floats, and all else is exact, so a node's loss is known for any prediction.
"""

from abc import abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from math import expm1, log
from sys import float_info
from typing import Any, Self, final

import numpy as np
from attrs import evolve, field, frozen
from numpy.typing import NDArray

from funtree.core.stats import Moments
from funtree.core.verdicts import Verdict
from funtree.errors import DataError, at_row
from funtree.objectives.plain import Floats, NodeRows, OnNumbers
from funtree.support.figures import ungrouped
from funtree.support.numbers import Exact, Number, exact, finite, with_common_denominator

_MOST_POWER = 10
_MOST_DIGITS = 120  # of F(y) either way from 1, so that a ratio of two such values is a float


def integral(x: float, exponent: float) -> float:
    """An antiderivative of x^(exponent - 1), chosen to keep the digits of its differences."""
    if abs(exponent) > 0.01:
        return float(x**exponent / exponent)
    if not x:
        return -1 / exponent
    return expm1(exponent * log(x)) / exponent if exponent else log(x)


class Deviance(OnNumbers):
    """A Tweedie deviance, to a float's precision. A node predicts its mean.

    A mean of 0 would make any event impossible, so a node without events is given half of one, over
    its own exposure and that which half an event takes overall.
    """

    __slots__ = ()
    needs_totals = True
    weights_are_exposure = True
    split_loss = "deviance"
    least_target = 0.0

    power: Exact
    rate: Exact  # the mean of the whole table
    frequency: Exact  # and its events for each unit of weight

    def check_targets(self, name: str, targets: Any, used: Any) -> None:
        y, allows_zero = np.asarray(targets, float), self.power < 2
        digits = np.abs(np.log10(np.where(y > 0, y, 1))) * float(self.power - 1)
        for bad, needed in (
            (y < 0 if allows_zero else y <= 0, "of 0 or more" if allows_zero else "above 0"),
            (digits > _MOST_DIGITS, "in a unit that brings it nearer to 1"),
        ):
            if len(rows := np.flatnonzero(bad & used)):
                raise DataError(
                    f"the {self} objective needs a target {needed}, but {name!r} "
                    f"is {ungrouped(y[rows[0]])} in " + at_row(rows[0] + 1),
                    column=name,
                )

    def check(self, totals: Moments) -> None:
        if totals.n and not totals.total:
            raise DataError(f"the {self} objective needs some events, but every target is 0")

    def _mean_of(self, sums: Moments) -> float:
        """What a node with these sums predicts."""
        if sums.total:
            return float(sums.mean)
        return float(Fraction(self.rate, 1 + 2 * self.frequency * sums.n))

    def judged(self, nodes: Sequence[Moments], rows: NodeRows) -> list[Moments]:
        means = [(each.n and each.prediction) or self._mean_of(each) for each in nodes]
        return self.predicting(nodes, means, rows)

    def node_losses(self, predictions: Sequence[float], rows: NodeRows) -> list[Exact]:
        return rows.deviances(float(self.power), predictions)

    def verdict_at(self, stats: Moments, outputs: Sequence[float]) -> Verdict:
        if not stats.n:
            return Verdict(outputs[0], None, self)
        return self._verdict(stats, self._saturated(stats), outputs[0])

    def _verdict(self, sums: Moments, saturated: Exact, predicted: float) -> Verdict:
        deviance = 2 * (saturated + self._misfit(sums, predicted))
        return Verdict(predicted, None, self, max(deviance, Fraction(0)))

    def _saturated(self, stats: Moments) -> Exact:
        """Σ w · (y·F(y) - G(y)): the part of half a node's deviance that no prediction changes."""
        return Fraction(self.loss(stats), 2) - self._misfit(stats, stats.prediction)

    def _misfit(self, sums: Moments, predicted: float) -> Fraction:
        """Σ w · (G(p) - y·F(p)): the rest."""
        mean, power = predicted if predicted > 0 else float_info.epsilon, float(self.power)
        level = exact(mean) if power == 1 else Fraction(integral(mean, 2 - power))
        return sums.n * level - sums.total * Fraction(integral(mean, 1 - power))

    def pooled(self, total: Moments, one: Moments, other: Moments) -> Verdict:
        predicted = one.prediction if one.prediction == other.prediction else self._mean_of(total)
        return self._verdict(total, self._saturated(one) + self._saturated(other), predicted)

    def losses(self, truth: Floats, predicted: Floats) -> Floats:
        mean, power = np.where(predicted > 0, predicted, float_info.epsilon), float(self.power)
        logs = np.log(np.where(truth > 0, truth / mean, 1))
        if power == 1:
            return np.maximum(2 * (truth * logs - truth + mean), 0)
        rise = np.expm1((2 - power) * logs) / (2 - power) if power != 2 else logs
        rise = np.where(truth > 0, rise, -1 / (2 - power) if power < 2 else -np.inf)
        half = truth / mean * np.expm1((1 - power) * logs) / (1 - power) - rise
        return np.maximum(2 * mean ** (2 - power) * half, 0)


@final
@frozen(repr=False)
class Poisson(Deviance):
    """The Poisson deviance, for counts. Any weights are exposures, and the target is a rate."""

    title = "Poisson deviance"
    power = 1

    rate: Exact = 1

    def __repr__(self) -> str:
        return "poisson"

    @property
    def frequency(self) -> Exact:  # type: ignore[override]
        return self.rate

    def settled(self, totals: Moments, rows: int) -> Self:
        return evolve(self, rate=totals.mean) if totals.total > 0 else self


@final
@frozen(repr=False)
class Gamma(Deviance):
    """The Gamma deviance, for positive amounts whose spread is in proportion to their size."""

    title = "Gamma deviance"
    power = 2
    rate = frequency = 1  # no node is without events

    def __repr__(self) -> str:
        return "gamma"


def _power(power: Number) -> Fraction:
    if not 1 <= (exactly := finite("power", power)) <= _MOST_POWER:
        hint = "; the power 0 is squared error, which is the default" * (exactly == 0)
        raise ValueError(
            f"a Tweedie power is from 1 to {_MOST_POWER}, unlike {ungrouped(float(exactly))}{hint}"
        )
    return exactly


@final
@frozen(repr=False)
class Tweedie(Deviance):
    """Any other power. Below 2, the target is the total of a Poisson number of Gamma amounts."""

    title = "Tweedie deviance"

    power: Fraction = field(converter=_power)
    rate: Exact = 1
    frequency: Exact = 1

    def __repr__(self) -> str:
        return f"tweedie({ungrouped(float(self.power))})"

    def settled(self, totals: Moments, rows: int) -> Self:
        """Events are not seen, but the spread of the amounts tells how many there are."""
        if self.power >= 2 or totals.total <= 0:
            return self
        spread = (totals.squares - totals.total * totals.mean) * (2 - self.power)
        frequency = totals.mean**2 * rows / spread if spread else Fraction(1, totals.n)
        return evolve(self, rate=totals.mean, frequency=frequency)


poisson = Poisson()
gamma = Gamma()


def tweedie(power: Number) -> Deviance:
    """The Tweedie deviance, for a target whose variance is its mean to this power, from 1 to 10.

    Between 1 and 2 it suits amounts that are often 0, such as the cost of claims. From 2 up the
    target must be positive.

    >>> tweedie(1), tweedie(1.5), tweedie(2)
    (poisson, tweedie(1.5), gamma)
    """
    own = Tweedie(power)
    return poisson if own.power == 1 else gamma if own.power == 2 else own


class Pinball(OnNumbers):
    """A loss in proportion to the distance from the truth, which a quantile minimises."""

    __slots__ = ()
    additive = False
    degree = 1
    split_loss = "pinball"

    @property
    @abstractmethod
    def slopes(self) -> tuple[Exact, Exact]:
        """What each unit costs by which a prediction is too low, and too high."""

    @property
    def level(self) -> Fraction:
        low, high = self.slopes
        return Fraction(low, low + high)

    def judged(self, nodes: Sequence[Moments], rows: NodeRows) -> list[Moments]:
        return self.predicting(nodes, rows.quantiles(self.level), rows)

    def node_losses(self, predictions: Sequence[float], rows: NodeRows) -> list[Exact]:
        return rows.pinball_losses(self.slopes, predictions)

    def pooled(self, total: Moments, one: Moments, other: Moments) -> Verdict:
        """Only the rows could tell the quantile of both, unless they share one."""
        losses = [each.verdict and each.verdict.loss for each in (one, other)]
        known = one.prediction == other.prediction and None not in losses
        loss = self.loss(one) + self.loss(other) if known else None
        return Verdict(one.averaged(other).prediction, None, self, loss)

    def losses(self, truth: Floats, predicted: Floats) -> Floats:
        low, high = map(float, self.slopes)
        return np.maximum(low * (truth - predicted), high * (predicted - truth))

    def exact_losses(self, residuals: NDArray[Any]) -> tuple[NDArray[Any], int]:
        low, high, denominator = with_common_denominator(self.slopes)
        return np.maximum(low * residuals, -high * residuals), denominator


@final
@frozen(repr=False)
class Absolute(Pinball):
    """The absolute error. A node predicts its rows' weighted median."""

    title = "absolute error"
    prediction_title = "median"
    slopes = 1, 1

    def __repr__(self) -> str:
        return "absolute"


def _level(q: Number) -> Fraction:
    if not 0 < (level := finite("q", q)) < 1:
        raise ValueError(f"a quantile lies between 0 and 1, unlike {q}")
    return level


@final
@frozen(repr=False)
class Quantile(Pinball):
    """The pinball loss of the quantile `q`."""

    title = "pinball loss"

    q: Fraction = field(converter=_level)

    def __repr__(self) -> str:
        return f"quantile({float(self.q)})"

    @property
    def prediction_title(self) -> str:
        return f"{float(self.q)}-quantile"

    @property
    def slopes(self) -> tuple[Exact, Exact]:
        return self.q, 1 - self.q


absolute = Absolute()


def quantile(q: Number) -> Quantile:
    """The pinball loss: `q` for each unit that a prediction is too low, and `1 - q` if too high.

    A node predicts its rows' weighted quantile; the midpoint, where a range of values is as good.
    """
    return Quantile(q)
