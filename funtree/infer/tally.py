"""Exact sums of how a tree fares on some rows. Those of a table's parts add up to the table's."""

from collections.abc import Mapping
from fractions import Fraction
from math import fsum
from typing import Any, NamedTuple, final

import numpy as np
from attrs import frozen
from numpy.typing import NDArray
from toolz import merge_with

from funtree.core.model import TreeOrModel
from funtree.core.stats import Moments
from funtree.core.stats_column import Positions
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value
from funtree.core.verdicts import Objective
from funtree.data.columns import Categories
from funtree.data.dataset import Dataset, scaled_weights
from funtree.data.decimals import magnitude, wide_enough
from funtree.errors import DataError
from funtree.grow.refit import stats_of
from funtree.grow.training import without_zero_weights
from funtree.infer.predict import reached
from funtree.objectives.numbers import OnNumbers
from funtree.support.numbers import Exact, quotient


class Cell(NamedTuple):
    """The rows of one true label that reach one leaf."""

    position: int
    truth: Value


@final
@frozen
class Tally:
    """Sums by name for numbers. For classes, each `Cell` has its Σw and Σw² under `"w"`, `"ww"`.

    In a name, `w` is a row's weight, `y` its target, `e` its error's size and `l` its loss.
    """

    rows: int
    objective: Objective | None  # the table's own
    sums: Mapping[Any, Exact]

    def __add__(self, other: "Tally") -> "Tally":
        sums = merge_with(sum, self.sums, other.sums)
        return Tally(self.rows + other.rows, self.objective, sums)


def tallied(tree: TreeOrModel, data: Dataset) -> Tally:
    """The sums over a table's rows of positive weight."""
    data = without_zero_weights(data)
    if not len(data):
        return Tally(0, data.objective, {})
    add_up = _by_cell if isinstance(data.target, Categories) else _of_errors
    return Tally(len(data), data.objective, add_up(*reached(tree, data), data))


def _by_cell(_: TreeTable, positions: Positions, data: Dataset) -> dict[Any, Exact]:
    assert isinstance(data.target, Categories)
    levels, (weight, unit) = data.target.levels, scaled_weights(data)
    weight = wide_enough(weight, bound=magnitude(weight) ** 2 * len(weight))
    keys, which = np.unique(positions * len(levels) + data.target.codes, return_inverse=True)
    cells = [Cell(key // len(levels), levels[key % len(levels)]) for key in keys.tolist()]
    sums = {}
    for name in ("w", "ww"):
        totals = np.zeros(len(keys), weight.dtype)
        np.add.at(totals, which, weight ** len(name))
        for cell, total in zip(cells, totals.tolist(), strict=True):
            sums[name, cell] = quotient(total, unit ** len(name))
    return sums


def _of_errors(table: TreeTable, positions: Positions, data: Dataset) -> dict[Any, Exact]:
    objective = data.under(table.stats[0].objective).objective
    moments = stats_of(data.with_objective(None))
    assert isinstance(moments, Moments)
    w = np.ones(len(data)) if data.weights is None else data.weights.values
    truth = np.array(data.target.cells(), np.float64)
    said = np.array([stats.prediction for stats in table.stats])[positions]
    with np.errstate(over="ignore", invalid="ignore"):
        e = np.abs(truth - said)
        lost = w * (objective.losses(truth, said) if isinstance(objective, OnNumbers) else e * e)
        terms = {"we": w * e, "wee": w * e * e, "wl": lost, "ww": w * w, "wwl": w * lost}
        terms["wwll"] = lost * lost
    if not all(each.max() < 1e290 for each in terms.values()):
        raise DataError(f"the errors in {data.target.name!r} are too large to add up: rescale it")
    sums = {name: _exact_sum(each) for name, each in terms.items()}
    return {"w": moments.n, "wy": moments.total, "wyy": moments.squares, **sums}


def _exact_sum(terms: NDArray[np.float64]) -> Fraction:
    """The rounded sum, then that of what it left out, until nothing is left."""
    rest, total = terms.tolist(), Fraction(0)
    while part := fsum(rest):
        total += Fraction(part)
        rest.append(-part)
    return total
