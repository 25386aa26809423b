"""Least squares, where each node predicts by a regularised linear model of its own."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, Protocol, final

from attrs import field, frozen
from numpy.typing import NDArray

from funtree.core.equations import Equation
from funtree.core.stats import Moments
from funtree.core.verdicts import Verdict
from funtree.objectives.plain import Floats, NodeRows, OnNumbers, SquaredError
from funtree.support.numbers import Exact, quotient

_SQUARED = SquaredError()


class LinearRows(Protocol):
    """The training rows of some nodes, as linear models ask about them."""

    def equations(self, means: Sequence[float]) -> Iterable[tuple[Equation, Exact] | None]:
        """Each node's equation and its exact squared error; `None` if the mean does as well."""


def _names(features: Iterable[str] | None) -> tuple[str, ...] | None:
    if features is None:
        return None
    is_many = isinstance(features, Iterable) and not isinstance(features, str)
    names = list(features) if is_many else [features]
    if not all(isinstance(name, str) for name in names):
        raise ValueError(f"features must be a list of columns' names, not {features!r}")
    return tuple(sorted(set(map(str, names))))


@final
@frozen(repr=False)
class Linear(OnNumbers):
    """The squared error of a node's equation. A node without one predicts a constant."""

    title = "squared error"
    score_title = "RMSE"
    prediction_title = "mean"
    degree = 2
    additive = False
    fits_equations = True

    features: tuple[str, ...] | None = field(default=None, converter=_names)

    def __repr__(self) -> str:
        return "linear()" if self.features is None else f"linear({list(self.features)})"

    @property
    def equation_features(self) -> tuple[str, ...] | None:
        return self.features

    def losses(self, truth: Floats, predicted: Floats) -> Floats:
        return _SQUARED.losses(truth, predicted)

    def exact_losses(self, residuals: NDArray[Any]) -> tuple[NDArray[Any], int]:
        return _SQUARED.exact_losses(residuals)

    def judged(self, nodes: Sequence[Moments], rows: LinearRows) -> list[Moments]:
        fits = rows.equations([each.prediction if each.n else 0.0 for each in nodes])
        return [self.fitted(sums, *fit or ()) for sums, fit in zip(nodes, fits, strict=True)]

    def fitted(
        self, sums: Moments, equation: Equation | None = None, loss: Exact | None = None
    ) -> Moments:
        """Bare stats under an equation that loses so much, or else under their mean."""
        if not sums.n:
            return sums
        return sums.with_verdict(Verdict(sums.prediction, None, self, loss, equation))

    def node_losses(self, predictions: Sequence[float], rows: NodeRows) -> Iterable[None]:
        return repeat(None)

    def loss(self, stats: Moments) -> Exact:
        if stats.equation is not None:
            return super().loss(stats)
        # The squared error of a constant follows from the moments.
        return quotient(*stats.with_verdict(Verdict(stats.prediction)).error_ratio())

    def pooled(self, total: Moments, one: Moments, other: Moments) -> Verdict:
        """Only the rows could tell the equation of both, unless they share one."""
        if one.equation is None or one.equation != other.equation:
            return Verdict(total.prediction, None, self)
        known = all(each.verdict and each.verdict.loss is not None for each in (one, other))
        loss = self.loss(one) + self.loss(other) if known else None
        return Verdict(total.prediction, None, self, loss, one.equation)


def linear(features: Iterable[str] | None = None) -> Linear:
    """Least squares with a ridge regression in each node, where a plain tree has a mean.

    The equations read the named `features`, or else every number and category. Splits may ask about
    any feature.
    """
    return Linear(features)
