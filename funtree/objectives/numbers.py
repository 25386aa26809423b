"""Medians and quantiles. Their losses need the rows, so each verdict carries its own."""

from abc import abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, final

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from funtree.core.stats import Moments
from funtree.core.verdicts import Verdict
from funtree.objectives.plain import Floats, NodeRows, OnNumbers
from funtree.support.numbers import Exact, Number, finite, with_common_denominator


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
