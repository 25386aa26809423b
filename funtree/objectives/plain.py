"""What the objectives of each task answer, and the plain ones: the error rate and squared error.

A table or a tree under a plain objective has `None` for its `objective`, and its nodes need no
verdicts. `objective_of` puts the plain one in the place of that `None`, so a caller has one case.

>>> objective_of(Moments(2, 3, 5)).title
'squared error'
"""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import repeat
from operator import mul
from typing import Any, ClassVar, Literal, Protocol, TypeAlias, cast, final

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from funtree.core.bulk import once_each
from funtree.core.stats import Counts, Moments, with_predictions
from funtree.core.values import Value
from funtree.core.verdicts import Objective, Verdict
from funtree.errors import TreeError
from funtree.support.numbers import Exact, compact, exact, quotient, with_common_denominator

Floats: TypeAlias = NDArray[np.float64]
Prices: TypeAlias = list[list[Exact]]


class OnClasses(Objective):
    """An objective of classification. Its verdicts and losses follow from a node's counts."""

    __slots__ = ()
    task = "classification"
    criterion: ClassVar[Literal["gini", "entropy"]] = "gini"
    # Whether two wrong labels can cost a row different amounts, which no class weight can express.
    mistakes_differ: ClassVar[bool] = False

    @abstractmethod
    def verdict(self, counts: Counts) -> Verdict:
        """The best prediction for a node with these counts."""

    @abstractmethod
    def prices(self, truths: Sequence[Value], node: Counts) -> list[Exact]:
        """What a row of each true label loses by what the node predicts, exactly."""

    def whole_prices(self, truths: Sequence[Value], node: Counts) -> list[int]:
        """The numerators of the `prices`, and then their least common denominator."""
        return with_common_denominator(self.prices(truths, node))

    def price_matrix(self, truths: Sequence[Value], labels: Sequence[Value]) -> Prices | None:
        """What each truth loses by each predicted label; `None` if probabilities are judged."""
        return None

    def decision_weights(self, labels: Sequence[Value]) -> list[Exact]:
        """The class weights, but for any that a verdict's probabilities hold already."""
        return self.class_weights(labels)

    def best(self, labels: tuple[Value, ...], odds: Sequence[Exact]) -> Value:
        """The label to predict, where the labels' probabilities are in proportion to `odds`."""
        return labels[odds.index(max(odds))]

    def verdict_with(self, labels: tuple[Value, ...], shares: Sequence[Fraction]) -> Verdict:
        """The verdict that states these probabilities."""
        return Verdict(self.best(labels, shares), shares, self.recorded)

    def verdict_at(self, stats: Counts, outputs: Sequence[float]) -> Verdict:
        return self.verdict_with(stats.labels, normalised(list(map(exact, outputs))))

    def judged(self, nodes: Sequence[Counts], rows: object = None) -> Sequence[Counts]:
        def with_best(counts: Counts) -> Counts:
            return counts.with_verdict(self.verdict(counts)) if counts.n else counts

        return once_each(with_best, nodes)

    def loss(self, stats: Counts) -> Exact:
        present = [label for label, mass in zip(stats.labels, stats.mass, strict=True) if mass]
        return compact(sum(map(mul, filter(None, stats.mass), self.prices(present, stats))))

    def pooled(self, total: Counts, one: Counts, other: Counts) -> Verdict:
        return self.verdict(total)


class OnLabels(OnClasses):
    """An objective that judges only the predicted label, and not the probabilities."""

    __slots__ = ()
    judges_labels = True

    @abstractmethod
    def price(self, truth: Value, predicted: Value) -> Exact:
        """What one row loses."""

    def verdict(self, counts: Counts) -> Verdict:
        return Verdict(self.best(counts.labels, counts.mass), None, self.recorded)

    def prices(self, truths: Sequence[Value], node: Counts) -> list[Exact]:
        predicted = node.prediction
        return [self.price(truth, predicted) for truth in truths]

    def price_matrix(self, truths: Sequence[Value], labels: Sequence[Value]) -> Prices:
        return [[self.price(truth, predicted) for predicted in labels] for truth in truths]


def normalised(amounts: Sequence[Exact]) -> list[Fraction]:
    """Each amount's share of their sum; equal shares if that is 0."""
    total = sum(amounts)
    return [exact(each) / total if total else Fraction(1, len(amounts)) for each in amounts]


class NodeRows(Protocol):
    """The training rows of some nodes, as an objective may ask about them. Answers are by node."""

    def quantiles(self, level: Fraction) -> list[float]:
        """The weighted quantile of the targets; the midpoint, where a range is as good."""

    def pinball_losses(
        self, slopes: tuple[Exact, Exact], predictions: Sequence[float]
    ) -> list[Exact]:
        """The pinball loss of these predictions."""

    def deviances(self, power: float, predictions: Sequence[float]) -> list[Exact]:
        """The Tweedie deviance of these predictions."""


class OnNumbers(Objective):
    """An objective of regression."""

    __slots__ = ()
    task = "regression"
    criterion = "squared_error"
    needs_totals = False
    # If the loss depends only on the residual, the truth less the prediction, this is its degree:
    # a residual k times as large loses k**degree times as much.
    degree: ClassVar[int | None] = None
    least_target: ClassVar[float] = -np.inf

    # Its deviance is that of a target whose variance is the mean to this power, if it has one.
    power: Exact = 0

    @property
    def level(self) -> Fraction | None:
        """Which quantile a node predicts; `None` if it predicts a mean."""
        return None

    @property
    def equation_features(self) -> tuple[str, ...] | None:
        """If it `fits_equations`, the features that those may read; `None` for any."""
        return None

    @abstractmethod
    def losses(self, truth: Floats, predicted: Floats) -> Floats:
        """What each row loses. The arrays broadcast."""

    def exact_losses(self, residuals: NDArray[Any]) -> tuple[NDArray[Any], int]:
        """`losses` of whole residuals, as numerators and a denominator, if there is a `degree`."""
        raise NotImplementedError

    @abstractmethod
    def node_losses(self, predictions: Sequence[float], rows: NodeRows) -> Iterable[Exact | None]:
        """The loss that each node's verdict must carry, if it makes this prediction."""

    def predicting(
        self, nodes: Sequence[Moments], predictions: Sequence[float], rows: NodeRows
    ) -> list[Moments]:
        """The stats of some nodes, under these predictions. A node without rows stays as it is."""
        losses = self.node_losses(predictions, rows)
        judged = with_predictions(nodes, predictions, self.recorded, losses)
        return [new if old.n else old for old, new in zip(nodes, judged, strict=True)]

    def verdict_at(self, stats: Moments, outputs: Sequence[float]) -> Verdict:
        return Verdict(outputs[0], None, self.recorded)

    def loss(self, stats: Moments) -> Exact:
        if stats.verdict is None or stats.verdict.loss is None:
            raise TreeError(
                f"a node's loss under {self} is known only from its rows: refit the tree"
            )
        return stats.verdict.loss


@final
@frozen
class ErrorRate(OnLabels):
    """Every wrong label costs 1. A node predicts its heaviest label."""

    title = "error"
    total_title = "misclassified"
    score_title = "error rate"
    recorded = None

    def price(self, truth: Value, predicted: Value) -> Exact:
        return int(truth != predicted)

    def judged(self, nodes: Sequence[Counts], rows: object = None) -> Sequence[Counts]:
        return nodes


@final
@frozen
class SquaredError(OnNumbers):
    """The squared distance from the truth. A node predicts its mean."""

    title = "squared error"
    degree = 2
    score_title = "RMSE"
    recorded = None

    def losses(self, truth: Floats, predicted: Floats) -> Floats:
        return np.square(truth - predicted)

    def exact_losses(self, residuals: NDArray[Any]) -> tuple[NDArray[Any], int]:
        return residuals * residuals, 1

    def judged(self, nodes: Sequence[Moments], rows: object = None) -> Sequence[Moments]:
        return nodes

    def node_losses(self, predictions: Sequence[float], rows: NodeRows) -> Iterable[None]:
        return repeat(None)  # the squared error of any prediction follows from the moments

    def loss(self, stats: Moments) -> Exact:
        return quotient(*stats.error_ratio())

    def pooled(self, total: Moments, one: Moments, other: Moments) -> Verdict:
        return one.averaged(other)


PLAIN_OBJECTIVES: dict[str, Objective] = {
    "classification": ErrorRate(),
    "regression": SquaredError(),
}


class HasObjective(Protocol):
    """Stats, or a table."""

    @property
    def task(self) -> str: ...

    @property
    def objective(self) -> Objective | None: ...


def objective_of(subject: HasObjective) -> Objective:
    """The objective of some stats or of a table: its own, or else the plain one for its task."""
    return subject.objective or PLAIN_OBJECTIVES[subject.task]


def class_objective_of(subject: HasObjective) -> OnClasses:
    """`objective_of`, where the task is known to be classification."""
    return cast("OnClasses", objective_of(subject))


def numeric_objective_of(subject: HasObjective) -> OnNumbers:
    """`objective_of`, where the task is known to be regression."""
    return cast("OnNumbers", objective_of(subject))
