"""Objectives that a user states by terms."""

from functools import partial

import numpy as np

import funtree as ft
from tests.benchmarks.timing import against, timed, used

SQUARES = ft.objectives.additive(
    name="squares",
    terms=lambda y: (y, y * y),
    best=lambda n, totals: totals[0] / n,
    loss=lambda n, totals, p: totals[1] - 2 * p * totals[0] + n * p * p,
)
GUARDED = ft.objectives.additive(
    name="guarded squares",
    terms=lambda y: (y, y * y),
    best=lambda n, totals: np.where(n > 0, totals[0] / n, 0),
    loss=lambda n, totals, p: np.maximum(totals[1] - 2 * p * totals[0] + n * p * p, 0),
)
# An array hides the arithmetic, so that every candidate's loss is asked of Python.
OPAQUE = ft.objectives.additive(
    name="opaque squares",
    terms=lambda y: (y, y * y),
    best=lambda n, totals: np.asarray(totals[0]) / n,
    loss=lambda n, totals, p: totals[1] - 2 * p * totals[0] + n * p * p,
)


def grown(name, data, limits):
    return timed(name, lambda: used(ft.cart(data, **limits), data), ft.leaf_count)


def additive():
    """Least squares, built in and written with additive, on 100,000 × 20."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100_000, 20))
    y = x[:, 0] + x[:, 1] * x[:, 2] + np.sin(x[:, 3]) + rng.normal(size=len(x))
    data = ft.dataset(x, target=y)
    stated, guarded, opaque = map(data.with_objective, [SQUARES, GUARDED, OPAQUE])
    for limits in {"threads": 1}, {}, {"max_depth": 8}:
        yield f"cart({', '.join(f'{name}={value}' for name, value in limits.items())})"

        yield from against(
            grown("built in", data, limits),
            partial(grown, "additive, plain arithmetic", stated, limits),
            partial(grown, "additive, with where and maximum", guarded, limits),
            partial(grown, "additive, not recorded", opaque, limits),
        )


BENCHMARKS = (additive,)
