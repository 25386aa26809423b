"""An objective on numbers, or a monotone constraint, as the kernels take it."""

from collections.abc import Mapping

import numpy as np

from funtree.grow.training import Training, float_targets
from funtree.kernels.losses import ENTROPY, PINBALL, POISSON, SQUARED, Loss
from funtree.kernels.tally import Floats
from funtree.objectives.plain import numeric_objective_of, objective_of


def loss_for(rows: Training, criterion: str | None, trends: Mapping[str, int]) -> Loss | None:
    """The criterion's loss, or else the objective's. `None` if the plain kernel can lower it."""
    split_loss = criterion or objective_of(rows.data).split_loss
    by_feature = np.array([trends.get(name, 0) for name in rows.data.names], dtype=np.int64)
    if split_loss == "pinball":
        level = numeric_objective_of(rows.data).level
        return Loss(PINBALL, max(float(level or 0), 1e-100), by_feature)
    if split_loss == "poisson":
        return Loss(POISSON, 0.0, by_feature)
    return Loss(ENTROPY if criterion == "entropy" else SQUARED, 0.0, by_feature) if trends else None


def targets_for(rows: Training, loss: Loss) -> Floats:
    """The targets as floats, in a unit that keeps their squares in range."""
    if rows.classes:
        return rows.label.astype(np.float64)
    if loss.kind == POISSON:
        return np.asarray(rows.target / int(rows.target[-1]), dtype=np.float64)
    targets = float_targets(rows)
    return np.asarray(np.ldexp(targets, -np.frexp(np.abs(targets).max())[1]))
