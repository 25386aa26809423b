"""Shapley values as pictures: a waterfall for one row, and a beeswarm for a table."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from funtree.core.wording import format_value
from funtree.data.columns import Categories, Column, is_nominal, keys
from funtree.errors import whole
from funtree.export.palette import HUES, INK, LINE, MUTED, RAMP
from funtree.infer.shapley import Contributions
from funtree.plot.canvas import canvas, literal, shortened
from funtree.routing.layout import Floats
from funtree.stage import stage
from funtree.support.figures import counted, figure, ungrouped

_BLUE, _ORANGE = HUES[:2]
_MOST_DOTS = 2000  # on one line
_BINS = 100


@stage
def waterfall(
    found: Contributions, /, *, row: int = 0, max_features: int = 10, ax: Axes | None = None
) -> Figure:
    """A waterfall plot of one `row` of `shapley`'s result, from the base value to the prediction.

    The `max_features` largest values get a bar each, and the rest share one.
    """
    _check(found, max_features)
    if whole("row", row, least=0) >= len(found.values):
        raise ValueError(f"row must be below {len(found.values)}, the number of rows, not {row}")
    values, text = found.values[row], literal()
    order = np.argsort(-np.abs(values), kind="stable")[: np.count_nonzero(values)]
    shown, rest = order[:max_features], order[max_features:]
    names = [_cell_text(found.columns[place], row) for place in shown]
    steps = values[shown].tolist()
    if len(rest):
        names.append(counted(len(rest), "other feature"))
        steps.append(values[rest].sum())
    ends = found.base + np.cumsum([0, *steps])

    picture, axes = _lines(ax, ["base", *names, "this row"])
    places = np.arange(len(ends) + 1)
    colours = [_BLUE if step > 0 else _ORANGE for step in steps]
    axes.barh(places[1:-1], steps, 0.6, left=ends[:-1], color=colours)
    axes.vlines(ends, places[:-1], places[1:], color=LINE, linewidth=1, zorder=0)
    axes.plot(ends[[0, -1]], places[[0, -1]], "o", color=INK)
    amounts = ["+" * bool(step > 0) + figure(float(step), 3) for step in steps]
    amounts = [figure(found.base), *amounts, figure(_total(ends))]
    for place, amount in enumerate(amounts):
        axes.text(1.02, place, amount, transform=axes.get_yaxis_transform(), va="center")
    axes.use_sticky_edges = False
    axes.set_xlabel(found.quantity, **text)
    return picture


@stage
def beeswarm(found: Contributions, /, *, max_features: int = 15, ax: Axes | None = None) -> Figure:
    """A beeswarm plot of `shapley`'s result: a line for each feature, with a dot for each row.

    It shows the `max_features` features with the largest mean absolute values.

    A dot's colour is the rank of its cell, or grey if that is missing. Categories in no order are
    grey too, and those of the least and greatest mean value are named. Of over 2,000 rows, that
    many are drawn, evenly spaced among the feature's values.
    """
    _check(found, max_features)
    sizes, text = np.abs(found.values).mean(axis=0), literal()
    shown = np.argsort(-sizes, kind="stable")[:max_features]
    picture, axes = _lines(ax, [shortened(found.features[place]) for place in shown])
    colours = LinearSegmentedColormap.from_list("ranks", RAMP).with_extremes(bad=LINE)
    spaced = np.linspace(0, len(found.values) - 1, min(len(found.values), _MOST_DOTS)).astype(int)
    bins = np.histogram_bin_edges(found.values, _BINS)
    area, is_coloured = 24 if len(spaced) < 200 else 9, False
    for line, place in enumerate(shown):
        values, column = found.values[:, place], found.columns[place]
        ranks = _ranks(column)
        rows = np.lexsort([ranks, values])[spaced]
        rows = np.random.default_rng(0).permutation(rows)  # or the high cells would hide the low
        heights = line + _swarmed(np.digitize(values[rows], bins))
        axes.scatter(values[rows], heights, area, colours(ranks[rows]), linewidths=0)
        is_coloured |= not np.isnan(ranks).all()
        if is_nominal(column):
            _name_extremes(axes, line, column, values)
    axes.axvline(0, color=MUTED, linewidth=0.8, zorder=0)
    axes.set_xlabel(f"contribution to the {found.quantity}", **text)
    if is_coloured:
        key = picture.colorbar(ScalarMappable(cmap=colours), ax=axes, aspect=30)
        key.set_ticks([0, 1], labels=["low", "high"])
        key.set_label("the feature's value")
    return picture


def _check(found: Contributions, max_features: int) -> None:
    if not isinstance(found, Contributions):
        raise ValueError(f"expected what funtree.shapley gives, not {type(found).__name__}")
    if not len(found.values):
        raise ValueError("these contributions are of no rows, so there is nothing to draw")
    whole("max_features", max_features, least=1)


def _lines(ax: Axes | None, names: list[str]) -> tuple[Figure, Axes]:
    """Axes with a line for each name, from the top down."""
    picture, axes = canvas(ax)
    if ax is None:
        picture.set_size_inches(7.6, max(2.8, 1 + 0.42 * len(names)))
    axes.set_yticks(range(len(names)), names, **literal())
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    axes.tick_params(left=False)
    axes.spines[["top", "right", "left"]].set_visible(False)
    return picture, axes


def _cell_text(column: Column, row: int) -> str:
    (cell,) = column.take(np.array([row])).cells()
    if cell is None:
        return f"{shortened(column.name)} is missing"
    value = ungrouped(cell, 8) if isinstance(cell, float) else format_value(cell)
    return f"{shortened(column.name)} = {shortened(value)}"


def _total(ends: Floats) -> float:
    """The last of some running totals, without the rounding that would make 0 into 1e-17."""
    return float(ends[-1] if abs(ends[-1]) > 1e-12 * np.abs(ends).max() else 0)


def _ranks(column: Column) -> Floats:
    """Each cell's mean rank, from 0 for the least to 1 for the greatest; NaN if it has none."""
    ranks, known = np.full(len(column), np.nan), ~column.missing()
    if known.any() and not is_nominal(column):
        _, places, counts = np.unique(keys(column)[known], return_inverse=True, return_counts=True)
        middles = np.cumsum(counts) - counts / 2
        ranks[known] = np.interp(middles, middles[[0, -1]], [0, 1])[places]
    return ranks


def _name_extremes(axes: Axes, line: int, column: Categories, values: Floats) -> None:
    """Name the categories of the least and the greatest mean value, outwards from those means."""
    codes, places, counts = np.unique(column.codes, return_inverse=True, return_counts=True)
    means = np.bincount(places, values) / counts
    for at, side in {means.argmin(): "right", means.argmax(): "left"}.items():
        name = shortened(format_value((*column.levels, None)[codes[at]]))
        axes.text(means[at], line - 0.12, name, ha=side, size="small", color=INK, **literal())


def _swarmed(bins: Floats) -> Floats:
    """Heights that spread the dots of each bin to either side, as far as its share calls for."""
    order = np.argsort(bins, kind="stable")
    turn = np.empty(len(bins))
    turn[order] = np.arange(len(bins)) - np.searchsorted(bins[order], bins[order])
    return 0.4 * np.ceil(turn / 2) * (-1) ** turn / max(turn.max() / 2, 4)
