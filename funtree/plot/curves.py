"""Cost and validation error along the pruning path.

A step holds for a whole interval of alpha, so against alpha a curve is a staircase. Alphas span
many powers of ten and start at 0, so their scale is logarithmic but for a linear stretch near 0.
"""

from collections.abc import Iterable, Sequence
from math import floor, log10, nan
from typing import Literal, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter
from numpy.typing import NDArray

from funtree.costs import Cost
from funtree.export.picture.course import Course, Subject, course
from funtree.export.picture.palette import HUES, MUTED, WASH
from funtree.objectives.plain import objective_of
from funtree.plot.figures import canvas, literal, new_figure
from funtree.selection import Scored
from funtree.stage import stage
from funtree.support.figures import counted
from funtree.support.figures import figure as written
from funtree.support.numbers import Number, nearest, non_negative

Against: TypeAlias = Literal["alpha", "leaves"]

_BLUE, _ORANGE = HUES[:2]
_MOST_DOTS = 60
_MOST_DECADES = 8


@stage
def cost(
    subject: Subject,
    /,
    *,
    against: Against | None = None,
    cost: Cost | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The training cost along a tree's path, a family of sizes, or whichever scores came from.

    `against` is "alpha" by default. A family is drawn only against "leaves". Against alpha the
    curve is a staircase, on a scale that is logarithmic if the alphas span a wide range. Costs
    beyond the range of a float cannot be drawn.
    """
    path = course(subject, cost)
    against = _axis(path, against)
    figure, axes = canvas(ax)
    _draw_cost(axes, path, against)
    return figure


@stage
def validation(
    scores: Iterable[Scored],
    /,
    *,
    against: Against | None = None,
    within_se: Number = 0,
    ax: Axes | None = None,
) -> Figure:
    """Each step's error and standard error, the 1-SE line, and the step that `select` gives.

    A squared error is drawn as its root. `against` is as for `cost`.
    """
    path = course(scores, None)
    against = _axis(path, against)
    if not path.scores:
        raise ValueError(
            "a tree has no validation error: pass what validate or cross_validate give"
        )
    figure, axes = canvas(ax)
    _draw_validation(axes, path, against, within_se)
    return figure


@stage
def pruning(subject: Subject, /, *, cost: Cost | None = None, within_se: Number = 0) -> Figure:
    """The cost, and for scores the validation error, against size and any alphas."""
    path = course(subject, cost)
    rows = 2 if path.scores else 1
    columns = _axes(path)
    figure = new_figure(2.4 + 3.6 * len(columns), 0.4 + 3 * rows)
    grid = figure.subplots(rows, len(columns), sharey="row", squeeze=False)
    for column, against in enumerate(columns):
        _draw_cost(grid[0, column], path, against)
        if path.scores:
            _draw_validation(grid[1, column], path, against, within_se)
    for axes in grid[:, 1:].flat:
        axes.set_ylabel("")
    return figure


def _axes(path: Course) -> tuple[Against, ...]:
    """Most trees of a family are the best for no alpha."""
    return ("alpha", "leaves") if path.schedule else ("leaves",)


def _axis(path: Course, against: Against | None) -> Against:
    if against not in (None, *_axes(path)):
        choices = " or ".join(map(repr, _axes(path))) + ("" if path.schedule else " for a family")
        raise ValueError(f"against must be {choices}, not {against!r}")
    return against or _axes(path)[0]


def _draw_cost(axes: Axes, path: Course, against: Against) -> None:
    xs = _across(axes, path, against)
    _curve(axes, xs, path.totals, against, "cost")
    axes.set_ylabel(f"training cost ({path.cost_name})", **literal())


def _draw_validation(axes: Axes, path: Course, against: Against, within_se: Number) -> None:
    reach = non_negative("within_se", within_se)
    xs = _across(axes, path, against)
    scores = [path.scores.get(index) for index in range(len(path.steps))]
    pairs = [path.plotted(score.error, score.se) if score else (nan, nan) for score in scores]
    errors, ses = [error for error, _ in pairs], [se for _, se in pairs]
    _curve(axes, xs, errors, against, "error ± 1 SE")
    middle, spread = _extended(errors, xs), _extended(ses, xs)
    stairs: Literal["post"] | None = "post" if against == "alpha" else None
    axes.fill_between(xs, middle - spread, middle + spread, step=stairs, fc=_BLUE, alpha=0.15, lw=0)

    rule = f"least + {written(reach or 1)} SE"
    axes.axhline(path.limit(reach or 1), color=MUTED, linestyle="--", linewidth=1, label=rule)
    index = path.selected(reach)
    leaves = path.steps[index].leaves
    label = "selected: " + f"T{index}, " * bool(path.schedule) + counted(leaves, "leaf", "leaves")
    axes.plot(xs[index], errors[index], "o", ms=11, mfc="none", mec=_ORANGE, mew=2, label=label)
    axes.set_ylabel(f"validation {objective_of(path.root).score_title}")
    axes.legend(loc="best", frameon=False, fontsize="small")


def _curve(axes: Axes, xs: list[float], ys: list[float], against: Against, label: str) -> None:
    axes.plot(
        xs,
        _extended(ys, xs),
        drawstyle="steps-post" if against == "alpha" else "default",
        color=_BLUE,
        marker="o" if len(ys) <= _MOST_DOTS else "",
        markersize=4,
        markevery=slice(len(ys)),
        label=label,
    )


def _extended(ys: Sequence[float], xs: Sequence[float]) -> NDArray[np.float64]:
    """The last step holds for ever, so on the alpha axis its value runs on to the edge."""
    return np.array([*ys, ys[-1]][: len(xs)], dtype=np.float64)


def _across(axes: Axes, path: Course, against: Against) -> list[float]:
    """Set up the x axis, and give each step's place on it."""
    axes.set_xlabel(against)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    axes.grid(axis="y", color=WASH)
    return _alphas(axes, path) if against == "alpha" else _sizes(axes, path)


def _alphas(axes: Axes, path: Course) -> list[float]:
    alphas = [nearest(step.alpha) for step in path.steps]
    end = 2 * alphas[-1] or 1
    least = max(next(filter(None, alphas), end), end / 10**_MOST_DECADES)
    if end > 20 * least:
        # At exactly 1000, matplotlib's logarithm rounds down, and a tick for 100 lands on the 0.
        axes.set_xscale("symlog", linthresh=10.0 ** floor(log10(least)) * (1 + 1e-9))
        if least >= 0.01 and end < 5000:  # longer numbers would collide, and stay powers of ten
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    return [*alphas, end]


def _sizes(axes: Axes, path: Course) -> list[float]:
    most = path.steps[0].leaves
    if most > 30:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1,) if most > 500 else (1, 2, 5)))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return [step.leaves for step in path.steps]
