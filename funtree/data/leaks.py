"""The column that a target was made from, when the target is given as values of its own.

A tree that splits on that column fits its training rows perfectly, and learns nothing. Finding it
takes all the rows side by side, so only a table in memory may have such a target.
"""

from collections.abc import Sequence, Set
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funtree.data.columns import Categories, Column, is_nominal, keys
from funtree.data.dataset import Dataset, Unnamed
from funtree.data.plan.table import Leaks

_COPY_ROWS = 20  # in fewer rows, a feature may well mirror the target by chance
_COPY_VALUES = 5  # distinct numbers that even a few rows do not share by chance
_STEPS = 20  # a target that follows a column in more steps than these was computed from it


def leaks_in(data: Dataset, kept: Set[str]) -> Leaks:
    """The features that the target seems to be made from, and those that it only may be."""
    target, named = data.target, not isinstance(data.header, Unnamed)
    sources, suspects = [], []
    for column in _deciders(target, [each for each in data.features if each.name not in kept]):
        if _is_source(target, column, named=named):
            sources.append(column.name)
        elif named and len(data.features) > 1 and _is_suspect(target, column):
            suspects.append(column.name)
    return Leaks(sources, suspects)


def _deciders(target: Column, features: Sequence[Column]) -> Sequence[Column]:
    """The features that settle the target alone: it rises or falls with one, or is its bands."""
    # A few rows rule out nearly every column.
    ends = keys(target).argmin(), keys(target).argmax()
    for size in _COPY_ROWS, 50 * _COPY_ROWS, len(target):
        if features:
            spread = np.linspace(0, len(target) - 1, min(size, len(target))).astype(np.intp)
            rows = np.append(spread, ends)
            cells = np.array([keys(column)[rows] for column in features], dtype=np.float64)
            features = list(compress(features, _decide(cells, target.take(rows))))
    return features


def _is_source(target: Column, decider: Column, *, named: bool) -> bool:
    """Whether the target is a copy of a column that decides it, or surely computed from it.

    An array without names is scikit-learn's X, beside which only a copy is a mistake.
    """
    distinct = len(np.unique(keys(target)))
    if len(target) < _COPY_ROWS:
        telling = distinct >= _COPY_VALUES or (distinct > 1 and target.kind == "text")
        return named and telling and decider.cells() == target.cells()
    if not named:
        return distinct > 1 and decider.cells() == target.cells()
    return is_recoding(target, decider) or (distinct > _STEPS and _are_amounts(target, decider))


def _is_suspect(target: Column, decider: Column) -> bool:
    """Whether the target may be bands of a column, such as `price > 100`, as a true rule may."""
    return len(target) >= _COPY_ROWS and np.ptp(keys(target)) > 0 and not is_nominal(decider)


def is_recoding(target: Column, column: Column) -> bool:
    """Whether one column has other names for the other's classes, or rises or falls with it."""
    mine, theirs = keys(target), keys(column)
    if not _one_to_one(mine, theirs):
        return False
    # Any two columns of distinct values are one to one, so there the order must agree too.
    repeats = isinstance(target, Categories) and 2 * len(target.levels) <= len(target)
    return repeats or (not is_nominal(column) and _in_step(mine, theirs))


def _decide(cells: NDArray[np.float64], target: Column) -> NDArray[np.bool_]:
    """For each feature, which is a row of `cells`, whether it settles the target."""
    cells[np.isnan(cells)] = np.inf  # so that missing cells are equal
    order = cells.argsort()
    cells, along = np.take_along_axis(cells, order, 1), keys(target)[order]
    rises, falls = along[:, 1:] > along[:, :-1], along[:, 1:] < along[:, :-1]
    torn = ((rises | falls) & (cells[:, 1:] == cells[:, :-1])).any(1)
    if isinstance(target, Categories):
        in_order = (rises | falls).sum(1) < len(np.unique(target.codes))
    else:
        in_order = ~(rises.any(1) & falls.any(1))
    return np.asarray(in_order & ~torn)


def _are_amounts(*columns: Column) -> bool:
    return not any(isinstance(column, Categories) for column in columns)


def _one_to_one(first: NDArray[Any], second: NDArray[Any]) -> bool:
    a, b = first.tolist(), second.tolist()
    return 1 < len(set(a)) == len(set(b)) == len(set(zip(a, b, strict=True)))


def _in_step(first: NDArray[Any], second: NDArray[Any]) -> bool:
    """Whether one array only rises, or only falls, with the other."""
    along = second[first.argsort()]
    return bool((along[1:] >= along[:-1]).all() or (along[1:] <= along[:-1]).all())
