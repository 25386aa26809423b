"""The error rate and the squared error, as objectives that answer the same questions as the rest.

A table or a tree under one of these has `None` for its `objective`, and its nodes need no verdicts.
`objective_of` puts the plain objective in the place of that `None`, so that a caller has one case.

>>> from funtree import Moments
>>> objective_of(Moments(2, 3, 5)).title
'squared error'
"""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, Protocol, cast, final

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from funtree.core.stats import Counts, Moments
from funtree.core.values import Value
from funtree.core.verdicts import Objective, Verdict
from funtree.objectives.classes import OnClasses, OnLabels
from funtree.objectives.numbers import Floats, NodeRows, OnNumbers
from funtree.support.numbers import Exact, quotient


@final
@frozen
class ErrorRate(OnLabels):
    """Every wrong label costs 1. A node predicts its heaviest label."""

    title = "error"

    @property
    def total_title(self) -> str:
        return "misclassified"

    @property
    def score_title(self) -> str:
        return "error rate"

    @property
    def recorded(self) -> None:
        return None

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

    @property
    def score_title(self) -> str:
        return "RMSE"

    @property
    def recorded(self) -> None:
        return None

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


PLAIN: dict[str, Objective] = {"classification": ErrorRate(), "regression": SquaredError()}


class HasObjective(Protocol):
    """Stats, or a table."""

    @property
    def task(self) -> str: ...

    @property
    def objective(self) -> Objective | None: ...


def objective_of(subject: HasObjective) -> Objective:
    """The objective of some stats or of a table: its own, or else the plain one for its task."""
    return subject.objective or PLAIN[subject.task]


def class_objective_of(subject: HasObjective) -> OnClasses:
    """`objective_of`, where the task is known to be classification."""
    return cast("OnClasses", objective_of(subject))


def numeric_objective_of(subject: HasObjective) -> OnNumbers:
    """`objective_of`, where the task is known to be regression."""
    return cast("OnNumbers", objective_of(subject))
