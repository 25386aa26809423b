"""What every kind of stats does with its verdict: checks it, shows it, and pools it in a sum."""

from collections.abc import Sized
from fractions import Fraction
from itertools import pairwise
from sys import float_info
from typing import Any, Self

from attrs import evolve

from funtree.core.curves import SurvivalCurve
from funtree.core.equations import Equation
from funtree.core.values import Value, check_alike, sort_key
from funtree.core.verdicts import Objective, Verdict
from funtree.errors import TreeError


class Judged:
    """What stats of every kind do with a verdict."""

    __slots__ = ()
    verdict: Verdict | None

    @property
    def objective(self) -> Objective | None:
        """The objective behind the verdict, if there is one."""
        return self.verdict.objective if self.verdict else None

    @property
    def equation(self) -> Equation | None:
        """The linear model by which the node predicts, if it has one."""
        return self.verdict.equation if self.verdict else None

    @property
    def curve(self) -> SurvivalCurve | None:
        """The survival curve of the node's rows, if it is known."""
        return self.verdict.curve if self.verdict else None

    @property
    def bare(self) -> Self:
        """The same sums, without a verdict."""
        return self.with_verdict(None) if self.verdict else self

    def with_verdict(self, verdict: Verdict | None) -> Self:
        """The same sums, under another verdict."""
        raise NotImplementedError


def checked_verdict(verdict: object, task: str) -> Verdict:
    """The verdict, if it suits stats of this task."""
    if not isinstance(verdict, Verdict):
        raise TreeError(f"a verdict is a Verdict, not {verdict!r}")
    if verdict.objective is not None and verdict.objective.task != task:
        raise TreeError(f"{verdict.objective} is not an objective for {task}")
    return verdict


def check_labelled(name: str, labels: tuple[Value, ...], amounts: Sized, unit: str) -> None:
    """Refuse labels that are unlike or out of order, or that do not each have one amount."""
    check_alike(name, labels)
    if not labels or len(labels) != len(amounts):
        raise TreeError(f"{len(labels)} {name} cannot have {len(amounts)} {unit}")
    if not all(a < b for a, b in pairwise(map(sort_key, labels))):
        raise TreeError(f"{name} must be sorted and distinct, unlike {labels!r}")


def label_verdict(verdict: Verdict, labels: tuple[Value, ...]) -> Verdict:
    """The verdict, if it predicts one of these labels."""
    if checked_verdict(verdict, "classification").prediction not in labels:
        raise TreeError(f"the verdict {verdict.prediction!r} is not among {labels!r}")
    return verdict


def numeric_verdict(verdict: Verdict) -> Verdict:
    """The verdict with a float for its prediction, as every regression tree predicts."""
    predicted = checked_verdict(verdict, "regression").prediction
    if verdict.shares is not None:
        raise TreeError("a verdict on a numeric target has no shares")
    if isinstance(predicted, bool) or not isinstance(predicted, int | float | Fraction):
        raise TreeError(f"a verdict on a numeric target is a number, not {predicted!r}")
    if not -float_info.max <= predicted <= float_info.max:
        raise TreeError(f"a verdict must be finite, unlike {predicted!r}")
    return verdict if type(predicted) is float else evolve(verdict, prediction=float(predicted))


def verdict_repr(verdict: Verdict | None) -> str:
    """The end of the `repr` of stats."""
    return "" if verdict is None else f", verdict={verdict!r}"


def pooled_verdict(total: Any, one: Any, other: Any) -> Verdict | None:
    """The verdict on the rows of two nodes together. A node without rows has no say.

    An objective judges the rows afresh. Without one, the two predictions are averaged by weight.
    """
    verdict: Verdict | None = None
    if not total.n:
        verdict = one.verdict or other.verdict
    elif not one.n or not other.n:
        verdict = one.verdict if one.n else other.verdict
    elif one.objective != other.objective:
        first, second = (each.objective or "plain error" for each in (one, other))
        raise TreeError(f"stats under {first} do not add to stats under {second}: add their .bare")
    elif one.objective is not None:
        objective: Objective = one.objective
        verdict = objective.pooled(total, one, other)
    else:
        verdict = one.verdict if one.verdict == other.verdict else one.averaged(other)
    return verdict


def mean_verdict(one: Any, other: Any) -> Verdict:
    """The mean of two nodes' numeric predictions, by weight."""
    both = one.n * one.estimate + other.n * other.estimate
    return Verdict(float(both / (one.n + other.n)))
