"""The Kaplan–Meier curve of each node's rows."""

from math import inf

import numpy as np
from numpy.typing import NDArray

from funtree.core.bulk import trusted
from funtree.core.curves import SurvivalCurve
from funtree.grow.training import Training
from funtree.kernels.survival import product_limits
from funtree.objectives.hazards import Survival
from funtree.routing.spans import Spans
from funtree.support.jit import runner

KEPT_LEVELS = 50  # a tree's own curves are right to within one of this many equal drops


def node_curves(
    rows: Training, spans: Spans, objective: Survival, levels: float = inf
) -> NDArray[np.object_]:
    """A curve for each node that has rows, and `None` for the others. All medians are exact."""
    target, status = rows.data.arrays([rows.data.target.name, objective.event])
    time, events = np.asarray(target, float)[rows.source], objective.happened(status)[rows.source]
    weight = (
        np.ones(len(rows)) if rows.data.weights is None else rows.data.weights.values[rows.source]
    )
    curves = np.full(spans.bounds.shape[1], None, object)
    for batch in spans.batches():
        offsets = batch.each(np.arange(len(curves)) * len(rows))
        ordered = np.sort(offsets + batch.rows) - offsets  # rows are numbered by their time
        ends, times, shares = np.cumsum(batch.sizes), time[ordered], np.empty(len(ordered))
        run = runner(product_limits, work=3 * len(ordered))
        run(times, events[ordered], weight[ordered], ends, float(levels), shares)
        steps = np.flatnonzero(shares >= 0)
        edges = np.searchsorted(steps, np.append(0, ends)).tolist()
        at, left = tuple(times[steps].tolist()), tuple(shares[steps].tolist())
        curves[batch.nodes] = [
            trusted(SurvivalCurve, at[first:last], left[first:last], end)
            for first, last, end in zip(edges, edges[1:], times[ends - 1].tolist(), strict=False)
        ]
    return curves
