"""Curves: cost and validation error along a pruning path, and an Evaluation's ROC and calibration.

A step holds for a whole interval of alpha, so against alpha a curve is a staircase. Alphas span
many powers of ten and start at 0, so their scale is logarithmic but for a linear stretch near 0.
"""

from collections.abc import Iterable, Sequence
from math import floor, log10
from typing import Literal, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter
from numpy.typing import NDArray

from funtree.core.values import Value
from funtree.core.wording import format_value
from funtree.costs import Cost
from funtree.export.palette import HUES, MUTED, WASH
from funtree.export.series import Series, Subject, series_of
from funtree.infer.evaluation import Evaluation, area, calibrated
from funtree.plot.canvas import canvas, literal, new_figure
from funtree.selection import Scored
from funtree.stage import stage
from funtree.support.figures import counted, fixed
from funtree.support.numbers import Number, nearest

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
    """The training cost of each tree along a pruning path, or of each in a family of sizes.

    `subject` and `cost` are as for `pruning`.

    `against` is "alpha" by default. A family is drawn only against "leaves". Against alpha the
    curve is a staircase, on a scale that is logarithmic if the alphas span a wide range. Costs
    beyond the range of a float cannot be drawn.
    """
    series = series_of(subject, cost)
    against = _x_chosen(series, against)
    figure, axes = canvas(ax)
    _draw_cost(axes, series, against)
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

    `within_se` is as for `select`. A squared error is drawn as its root. `against` is as for
    `cost`.
    """
    series = series_of(scores, None)
    against = _x_chosen(series, against)
    if not series.is_scored:
        raise ValueError(
            "a tree has no validation error: pass what validate or cross_validate give"
        )
    figure, axes = canvas(ax)
    _draw_validation(axes, series, against, within_se)
    return figure


@stage
def pruning(subject: Subject, /, *, cost: Cost | None = None, within_se: Number = 0) -> Figure:
    """The training cost and any validation error, against the number of leaves and against alpha.

    `subject` is a tree, a mapping from sizes to trees, or the scores from `cross_validate` or
    `validate`. `cost` is as for `prune`, and `within_se` as for `select`.
    """
    series = series_of(subject, cost)
    rows = 2 if series.is_scored else 1
    columns = _x_choices(series)
    figure = new_figure(2.4 + 3.6 * len(columns), 0.4 + 3 * rows)
    grid = figure.subplots(rows, len(columns), sharey="row", squeeze=False)
    for column, against in enumerate(columns):
        _draw_cost(grid[0, column], series, against)
        if series.is_scored:
            _draw_validation(grid[1, column], series, against, within_se)
    for axes in grid[:, 1:].flat:
        axes.set_ylabel("")
    return figure


@stage
def roc(evaluation: Evaluation, /, *, label: Value = None, ax: Axes | None = None) -> Figure:
    """The ROC curve of `label` against the rest, from the result of `evaluate`.

    By default that is the second of two labels. Among more, each label gets a curve.
    """
    figure, axes = _square(evaluation, ax, "false positive rate", "true positive rate")
    several = label is None and 2 < len(evaluation.known) <= len(HUES)
    labels = evaluation.known if several else [evaluation.label(label)]
    curves = {each: curve for each in labels if (curve := evaluation.roc(each))}
    if not curves:
        raise ValueError("an ROC curve needs rows that have the label and rows that do not")
    lines = [
        axes.plot(*list(zip(*curve, strict=True))[1:], color=hue, marker=".")[0]
        for curve, hue in zip(curves.values(), HUES, strict=False)
    ]
    names = [f"{format_value(each)}: AUC {fixed(area(curve))}" for each, curve in curves.items()]
    for text in axes.legend(lines, names, loc="lower right", frameon=False).get_texts():
        text.set(**literal())
    return figure


@stage
def calibration(
    evaluation: Evaluation, /, *, label: Value = None, bins: int = 10, ax: Axes | None = None
) -> Figure:
    """A calibration curve: the observed rate of `label` against its predicted probability.

    `evaluation` is the result of `evaluate`. The rows are put into at most `bins` groups, and each
    is a dot as large as its weight. The diagonal is ideal. `label` is by default the second of two,
    or among more, each row's likeliest.
    """
    figure, axes = _square(evaluation, ax, "predicted probability", "observed rate")
    _, _, weights, predicted, observed = zip(*evaluation.calibration(label, bins=bins), strict=True)
    sizes = [10 + 300 * weight / max(weights) for weight in weights]
    axes.plot(predicted, observed, color=HUES[0], linewidth=1)
    axes.scatter(predicted, observed, sizes, color=HUES[0], clip_on=False, zorder=3)
    axes.set_title(calibrated(evaluation, label), **literal())
    return figure


def _x_choices(series: Series) -> tuple[Against, ...]:
    """Most trees of a family are the best for no alpha."""
    return ("alpha", "leaves") if series.schedule else ("leaves",)


def _x_chosen(series: Series, against: Against | None) -> Against:
    choices = _x_choices(series)
    if against not in (None, *choices):
        allowed = "'alpha' or 'leaves'" if series.schedule else "'leaves' for a family"
        raise ValueError(f"against must be {allowed}, not {against!r}")
    return against or choices[0]


def _draw_cost(axes: Axes, series: Series, against: Against) -> None:
    xs = _x_places(axes, series, against)
    _curve(axes, xs, series.costs, against, "cost")
    axes.set_ylabel(f"training cost ({series.cost_name})", **literal())


def _draw_validation(axes: Axes, series: Series, against: Against, within_se: Number) -> None:
    limit, rule = series.limit(within_se)
    xs, (errors, ses) = _x_places(axes, series, against), series.errors()
    _curve(axes, xs, errors, against, "error ± 1 SE")
    middle, spread = _extended(errors, xs), _extended(ses, xs)
    stairs: Literal["post"] | None = "post" if against == "alpha" else None
    axes.fill_between(xs, middle - spread, middle + spread, step=stairs, fc=_BLUE, alpha=0.15, lw=0)

    axes.axhline(limit, color=MUTED, linestyle="--", linewidth=1, label=rule)
    index = series.selected(within_se)
    leaves = series.steps[index].leaves
    label = "selected: " + f"T{index}, " * bool(series.schedule) + counted(leaves, "leaf", "leaves")
    axes.plot(xs[index], errors[index], "o", ms=11, mfc="none", mec=_ORANGE, mew=2, label=label)
    axes.set_ylabel(f"validation {series.error_name}")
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


def _x_places(axes: Axes, series: Series, against: Against) -> list[float]:
    """Set up the x axis, and give each step's place on it."""
    axes.set_xlabel(against)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    axes.grid(axis="y", color=WASH)
    return _alphas(axes, series) if against == "alpha" else _sizes(axes, series)


def _alphas(axes: Axes, series: Series) -> list[float]:
    alphas = [nearest(step.alpha) for step in series.steps]
    end = 2 * alphas[-1] or 1
    least = max(next(filter(None, alphas), end), end / 10**_MOST_DECADES)
    if end > 20 * least:
        # At exactly 1000, matplotlib's logarithm rounds down, and a tick for 100 lands on the 0.
        axes.set_xscale("symlog", linthresh=10.0 ** floor(log10(least)) * (1 + 1e-9))
        if least >= 0.01 and end < 5000:  # longer numbers would collide, and stay powers of ten
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    return [*alphas, end]


def _sizes(axes: Axes, series: Series) -> list[float]:
    most = series.steps[0].leaves
    if most > 30:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1,) if most > 500 else (1, 2, 5)))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return [step.leaves for step in series.steps]


def _square(evaluation: Evaluation, ax: Axes | None, across: str, up: str) -> tuple[Figure, Axes]:
    if not isinstance(evaluation, Evaluation):
        raise ValueError(f"expected what evaluate gives, not {type(evaluation).__name__}")
    figure, axes = canvas(ax or new_figure(4.8, 4.8).add_subplot())
    axes.plot([0, 1], [0, 1], color=MUTED, linestyle="--", linewidth=1)
    axes.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
