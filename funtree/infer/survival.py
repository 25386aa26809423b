"""What is measured of a survival tree: each leaf's Kaplan–Meier curve, and the concordance."""

from typing import Any

import numpy as np

from funtree.data.dataset import Dataset
from funtree.kernels.survival import ordered_pairs
from funtree.objectives.hazards import Survival
from funtree.support.jit import runner


def concordance(objective: Survival, data: Dataset, risk: Any) -> float | None:
    """Harrell's C: of the pairs whose order of events is known, the share that `risk` gets right.

    Equal risks count half, and a pair weighs the product of its rows' weights. A row that is
    censored at the time of an event outlasts it. `None` if no pair has a known order.
    """
    target, status = data.arrays([data.target.name, objective.event])
    time, events = np.asarray(target, float), objective.happened(status)
    weight = np.ones(len(data)) if data.weights is None else data.weights.values
    distinct, rank = np.unique(risk, return_inverse=True)
    order = np.lexsort((weight, rank, events, -time))
    by_row = time[order], events[order], weight[order] / weight.max(), rank[order]
    run = runner(ordered_pairs, work=len(data) * 3 * len(distinct).bit_length())
    right, pairs = run(*by_row, np.zeros(len(distinct) + 1))
    return min(float(right / pairs), 1.0) if pairs else None
