"""Plots with matplotlib. Each returns a `Figure`, and none touches pyplot or its settings."""

from funtree.errors import missing_extra

try:
    import matplotlib  # noqa: F401
except ImportError:
    raise missing_extra("funtree.plot", "plot") from None

from funtree.plot.contributions import beeswarm, waterfall
from funtree.plot.curves import calibration, cost, pruning, roc, validation
from funtree.plot.lifetimes import survival
from funtree.plot.plane import regions
from funtree.plot.resampled import stability

__all__ = [
    "beeswarm",
    "calibration",
    "cost",
    "pruning",
    "regions",
    "roc",
    "stability",
    "survival",
    "validation",
    "waterfall",
]
