"""Objectives on a numeric target. Their losses need the rows, so each verdict carries its own."""

from abc import abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from math import log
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


@final
@frozen(repr=False)
class Poisson(OnNumbers):
    """The Poisson deviance, to a float's precision. The target is a rate, and weights are exposure.

    A node predicts its mean. A rate of 0 would make any event impossible, so a node without
    events is given half of one, over its own exposure and that which half an event takes overall.
    """

    title = "Poisson deviance"
    needs_totals = True
    weights_are_exposure = True
    split_loss = "poisson"

    rate: Exact = 1  # of the whole table

    def __repr__(self) -> str:
        return "poisson"

    def check_targets(self, name: str, numerators: NDArray[Any], denominator: int) -> None:
        if len(negative := np.flatnonzero(numerators < 0)):
            raise DataError(
                f"the poisson objective needs a target of 0 or more, but {name!r} "
                f"is {ungrouped(int(numerators[negative[0]]) / denominator)} in "
                + at_row(negative[0] + 1),
                column=name,
            )

    def check(self, totals: Moments) -> None:
        if totals.n and not totals.total:
            raise DataError("the poisson objective needs some events, but every target is 0")

    def settled(self, totals: Moments, rows: int) -> Self:
        return evolve(self, rate=totals.mean) if totals.total > 0 else self

    def _rate_of(self, sums: Moments) -> float:
        """What a node with these sums predicts."""
        return float(sums.mean if sums.total else Fraction(self.rate, 1 + 2 * self.rate * sums.n))

    def judged(self, nodes: Sequence[Moments], rows: NodeRows) -> list[Moments]:
        rates = [(each.n and each.prediction) or self._rate_of(each) for each in nodes]
        return self.predicting(nodes, rates, rows)

    def node_losses(self, predictions: Sequence[float], rows: NodeRows) -> list[Exact]:
        return rows.deviances(predictions)

    def verdict_at(self, stats: Moments, outputs: Sequence[float]) -> Verdict:
        if not stats.n:
            return Verdict(outputs[0], None, self)
        return self._verdict(stats, self._y_log_y(stats), outputs[0])

    def _verdict(self, sums: Moments, y_log_y: Exact, predicted: float) -> Verdict:
        """The verdict `predicted`, on rows with these sums and this Σ w·y·ln(y)."""
        deviance = 2 * (y_log_y + _misfit(sums, predicted))
        return Verdict(predicted, None, self, max(deviance, Fraction(0)))

    def _y_log_y(self, stats: Moments) -> Exact:
        """The part of a node's deviance that no prediction changes."""
        return Fraction(self.loss(stats), 2) - _misfit(stats, stats.prediction)

    def pooled(self, total: Moments, one: Moments, other: Moments) -> Verdict:
        predicted = one.prediction if one.prediction == other.prediction else self._rate_of(total)
        return self._verdict(total, self._y_log_y(one) + self._y_log_y(other), predicted)

    def losses(self, truth: Floats, predicted: Floats) -> Floats:
        rate = np.where(predicted > 0, predicted, float_info.epsilon)
        surprise = truth * np.log(np.where(truth > 0, truth / rate, 1))
        return np.maximum(2 * (surprise - truth + rate), 0)


def _misfit(sums: Moments, predicted: float) -> Fraction:
    rate = predicted if predicted > 0 else float_info.epsilon
    return sums.n * exact(rate) - sums.total * (1 + Fraction(log(rate)))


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


poisson = Poisson()
absolute = Absolute()


def quantile(q: Number) -> Quantile:
    """The pinball loss: `q` for each unit that a prediction is too low, and `1 - q` if too high.

    A node predicts its rows' weighted quantile; the midpoint, where a range of values is as good.
    """
    return Quantile(q)
