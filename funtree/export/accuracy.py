"""A tree's mean loss as people read it. A mean squared error becomes RMSE and R²."""

from math import isfinite

from funtree.core.stats import Stats, is_squared
from funtree.objectives.plain import objective_of
from funtree.support.figures import figure
from funtree.support.numbers import root_mean


def loss_name(root: Stats) -> str:
    """What the figure that `loss_text` gives is called."""
    return objective_of(root).score_title


def r_squared(error: float, baseline: float) -> float | None:
    """The share of the root's own squared error, on the same rows, that a tree removes."""
    return round(1 - error / baseline, 4) if baseline and isfinite(error / baseline) else None


def loss_text(
    root: Stats, error: float, se: float | None = None, baseline: float | None = None
) -> str:
    """A mean loss with its standard error. `baseline` is the loss of the root alone.

    >>> from funtree import Moments
    >>> loss_text(Moments(2, 3, 5), 1190704902, 78511492, 6.38e9)
    '34,507 ± 1,138 (R² 0.813)'
    """
    explained = None
    if is_squared(root):
        explained = r_squared(error, baseline or 0)
        error, spread = root_mean(error, se or 0)
        se = None if se is None else spread
    text = figure(error, 4) + ("" if se is None else f" ± {figure(se, 2)}")
    return text if explained is None else f"{text} (R² {explained:.3f})"
