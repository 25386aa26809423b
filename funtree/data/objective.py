"""An objective, checked against a table and settled on its totals."""

from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from funtree.core.schema import Task
from funtree.core.stats import Counts, Moments, Stats
from funtree.core.verdicts import Objective
from funtree.data.columns import Categories
from funtree.data.decimals import scaled, scaled_weights
from funtree.errors import DataError, option

if TYPE_CHECKING:
    from funtree.data.dataset import Dataset


def task_for(objective: Objective | None) -> Task | None:
    """The task that an objective implies."""
    if not isinstance(objective, Objective | None):
        raise ValueError(
            "objective must be one of funtree.objectives, such as objectives.log_loss or "
            f"objectives.quantile(0.9), not {objective!r}"
        )
    return None if objective is None else objective.task


def settled(objective: Objective, data: "Dataset", *, checked: bool) -> Objective:
    """The objective for these rows. Unless `checked`, they may lack labels that it names."""
    if task_for(objective) != data.task:
        raise DataError(
            f"the objective {objective} is for {objective.task}, but {data.target.name!r} was "
            f"read for {data.task}: give " + option("task", objective.task)
        )
    weight, per_weight = scaled_weights(data)
    totals: Stats
    if isinstance(data.target, Categories):
        mass = np.zeros(len(data.target.levels), weight.dtype)
        np.add.at(mass, data.target.codes, weight)
        totals = Counts(data.target.levels, [Fraction(m, per_weight) for m in mass.tolist()])
    elif objective.needs_totals:
        y, per_target = scaled(data.target)
        objective.check_targets(data.target.name, y, per_target)
        powers = ((weight * y.astype(object) ** k).sum() for k in range(3))
        n, total, squares = (Fraction(s, per_weight * per_target**k) for k, s in enumerate(powers))
        totals = Moments(n, total, squares)
    else:
        return objective
    if checked:
        objective.check(totals)
    return objective.settled(totals, int(np.count_nonzero(weight)))
