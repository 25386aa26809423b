"""Limits on a model's size, and on what `evaluate` measures of it on held-out rows.

A limit that cannot be judged is an error. It neither holds nor is broken.
"""

import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cached_property
from itertools import count
from math import inf
from typing import Any, NamedTuple

import numpy as np

from funtree.core.counted import check_counts
from funtree.core.model import TreeOrModel
from funtree.core.values import Value
from funtree.core.walk import depth, leaf_count, leaves
from funtree.core.wording import format_value
from funtree.data.columns import Numbers
from funtree.data.dataset import Dataset
from funtree.data.labels import label_meant
from funtree.errors import DataError, option
from funtree.infer.evaluate import evaluate
from funtree.infer.evaluation import Evaluation
from funtree.infer.holdout import holdout
from funtree.infer.training_rows import has_learnt_from
from funtree.support.figures import counted, figure
from funtree.support.numbers import Exact, exact, nearest

_COMPARISONS = {  # each with its sign, and the sign of its failure
    "above": (operator.gt, ">", "<="),
    "at_least": (operator.ge, ">=", "<"),
    "at_most": (operator.le, "<=", ">"),
    "below": (operator.lt, "<", ">="),
}


def _smallest_leaf(model: TreeOrModel) -> Exact:
    check_counts(model, "smallest_leaf")
    return min(leaf.stats.n for leaf in leaves(model))


OF_TREE: Mapping[str, Callable[[TreeOrModel], Exact]] = {
    "leaves": leaf_count,
    "depth": depth,
    "smallest_leaf": _smallest_leaf,
}
_OF_A_LABEL = ("precision", "recall")
_ON_ROWS = (
    *("rows", "loss", "se", "accuracy", "auc", "log_loss", "brier", *_OF_A_LABEL),
    *("rmse", "mae", "r2", "concordance", "level", "coverage", "mean_size"),
    *("reward", "best_action_reward", "advantage", "advantage_se"),
)
_SHARES = ("accuracy", "auc", *_OF_A_LABEL, "concordance", "level", "coverage")
_UNDEFINED = {
    "auc": "it needs rows that have a label, and rows that do not",
    "precision": "no row is predicted to have that label",
    "recall": "no row has that label",
    "r2": "their target is constant",
    "concordance": "no two of them can be compared",
}


class Ruling(NamedTuple):
    statement: str
    fault: str  # empty if the limits hold
    measured: float


class Measures:
    """A model with any held-out rows, which are evaluated once, when that is first called for."""

    def __init__(self, model: TreeOrModel, data: Dataset | None) -> None:
        self.model, self._data = model, data

    @cached_property
    def evaluation(self) -> Evaluation:
        if self._data is None:
            raise DataError("this measure needs held-out rows: give them with " + option("data"))
        if has_learnt_from(self.model, self._data):
            raise DataError(
                "the tree was trained or chosen on these very rows, which flatter it: give "
                + option("data")
                + " rows that were held out"
            )
        return evaluate(self.model, self._data)

    def on_rows(self, measure: str, label: Value) -> tuple[str, float]:
        """A figure of the evaluation, and what to call it."""
        found = self.evaluation
        figures: dict[str, Any] = {k: v for k, v in found.record().items() if k in _ON_ROWS}
        figures |= dict.fromkeys(_OF_A_LABEL if found.labels else ())
        if found.rmse is None:  # of a tree that predicts something other than its target
            figures = {k: v for k, v in figures.items() if k not in ("rmse", "mae", "r2")}
        if measure not in figures:
            raise DataError(f"this kind of tree has no {measure}, but {', '.join(figures)}")
        title, value = measure, figures[measure]
        if measure in _OF_A_LABEL:
            label = self._label(label)
            title, value = f"{measure} of {format_value(label)}", getattr(found, measure)[label]
        if value is None or value != value or (measure == "r2" and self._has_constant_target()):
            cause = f": {_UNDEFINED[measure]}" if measure in _UNDEFINED else ""
            raise DataError(f"{title} is undefined on these rows{cause}")
        return title, value

    def _label(self, label: Value) -> Value:
        known = self.evaluation.known
        if label is None and len(known) <= 2:
            return known[-1]
        try:
            return label_meant(self.evaluation.labels, label)
        except ValueError:
            labels = ", ".join(map(format_value, known))
            raise DataError(f"give the claim a label, as one of {labels}") from None

    def _has_constant_target(self) -> bool:
        """`evaluate` then gives R² as 0 or 1, by a convention that would let a limit hold."""
        target = holdout([self.model], self._data).in_memory().data.target
        return isinstance(target, Numbers) and not np.ptp(target.values)


def ruling(measures: Measures, measure: str, label: Value, limits: Mapping[str, Any]) -> Ruling:
    """Whether a measure keeps to some limits, which have the keys of a Condition's bounds."""
    _check(measure := measure.casefold(), label, limits)
    value: Any
    if measure == "smallest_leaf":
        _check_is_no_share(measures.model, limits)
    if measure in OF_TREE:
        title, value, rows = measure, OF_TREE[measure](measures.model), ""
    else:
        title, value = measures.on_rows(measure, label)
        rows = f" on {counted(measures.evaluation.rows, 'row')}"
    ends = {key: exact(end) for key, end in limits.items()}
    number = value if abs(value) == inf else exact(value)
    shown, claims, faults = _telling_figure(number, list(ends.values())), [], []
    for key, end in ends.items():
        holds, sign, opposite = _COMPARISONS[key]
        claims.append(f"{title} {sign} {figure(end, 17)}")
        faults += [] if holds(number, end) else [f"{shown} {opposite} {figure(end, 17)}"]
    statement = f"{' and '.join(claims)} (measured {shown}{rows})"
    return Ruling(
        statement, " and ".join(faults), nearest(value) if type(value) is Fraction else value
    )


def _check(measure: str, label: Value, limits: Mapping[str, Any]) -> None:
    if measure not in (known := [*OF_TREE, *_ON_ROWS]):
        raise DataError(f"{measure!r} is no measure: the measures are {', '.join(known)}")
    if label is not None and measure not in _OF_A_LABEL:
        raise DataError(f"label is for {' and '.join(_OF_A_LABEL)}, and not for {measure}")
    if not limits:
        raise DataError(f"{measure} has no limit: give it one of {', '.join(_COMPARISONS)}")
    for key, end in limits.items():
        if type(end) not in (int, float) or not abs(end) < inf:
            raise DataError(f"{key} must be a finite number, not {end!r}")
        if measure in _SHARES and not 0 <= end <= 1:
            raise DataError(f"{measure} lies from 0 to 1, unlike {end}")


def _check_is_no_share(model: TreeOrModel, limits: Mapping[str, Any]) -> None:
    """`min_leaf` takes 0.05 for a share of the rows. As a count, any leaf would reach it."""
    shares = [end for end in limits.values() if 0 < end < 1]
    if shares and _smallest_leaf(model) >= 1:
        raise DataError(f"smallest_leaf is a number of rows, and no share such as {shares[0]}")


def _telling_figure(value: Exact | float, ends: list[Exact]) -> str:
    """A figure to four digits, or as many more as show on which side of each limit it lies.

    >>> print(*(_telling_figure(exact(x), [exact(0.8)]) for x in (0.81234, 0.799996, 0.8)))
    0.8123 0.799996 0.8
    """

    def sides(number: Exact | float) -> list[tuple[bool, bool]]:
        return [(number < end, number > end) for end in ends]

    if isinstance(value, float):  # which is infinite
        return figure(value)
    texts = (figure(value, digits) for digits in count(4))
    return next(text for text in texts if sides(Fraction(text.replace(",", ""))) == sides(value))
