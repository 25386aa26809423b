"""The regions of a tree on two features, as the exact rectangles that its rules describe.

Each feature is laid along an axis, so that every cell has a place and every threshold too.
Numbers stand at their values. Dates, times and huge integers stand at their ranks, and categories
side by side. Missing cells get a band of their own at the far end.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import cycle, pairwise, product
from math import ceil
from typing import TypeAlias

import numpy as np
from attrs import evolve, field, frozen
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from toolz import concat

from funtree.core.labels import for_table
from funtree.core.model import TreeOrModel, needs, tree_of
from funtree.core.rewards import Rewards
from funtree.core.schema import Feature, Schema
from funtree.core.stats import Counts, Stats
from funtree.core.values import Value
from funtree.core.wording import format_value
from funtree.data.columns import Categories, Column, Numbers
from funtree.data.dataset import Dataset, check_dataset
from funtree.data.rows import columns_for, labels_for
from funtree.errors import DataError, TreeError
from funtree.export.layout import Font
from funtree.export.palette import INK, LINE, PAPER, RAMP, class_colours, tint
from funtree.infer.predict import predict_one
from funtree.infer.rules import Rule, leaf_paths
from funtree.plot.canvas import canvas, literal
from funtree.stage import stage
from funtree.support.figures import ungrouped

Floats: TypeAlias = NDArray[np.float64]
Interval: TypeAlias = tuple[float, float]
Points: TypeAlias = tuple[Floats, Floats, float]  # the rows' xs and ys, and the size of a marker

_MARKERS = "os^Dv<>Pph*"  # shapes tell classes apart where colour does not
_FONT = Font(10)
_MOST_NAMES = 24
_MOST_RANKS = 5
_TILES = 60  # along an axis, where equations are shaded


@frozen(eq=False)
class _Dimension:
    """A feature along an axis: a `line` of ordered values, `bands` of one cell each, or both.

    `places` has each row's place, and `ranked` the values that stand on the line at their ranks.
    """

    feature: str
    places: Floats
    ticks: dict[float, str]
    line: Interval | None = None
    bands: dict[Value, Interval] = field(factory=dict)
    ranked: Sequence[Value] | None = None

    @property
    def parts(self) -> list[Interval]:
        return [*filter(None, [self.line]), *self.bands.values()]

    def within(self, rule: Rule) -> list[Interval]:
        """The parts of the axis whose cells meet what a rule asks of its feature."""
        asked = next((each for each in rule.conditions if each.feature == self.feature), None)
        if asked is None:
            return self.parts
        cells = self.bands if asked.listed is None else self.bands.keys() & {None, *asked.listed}
        parts = sorted(self.bands[cell] for cell in cells if asked.takes(cell))
        if self.line is None or asked.listed is not None:
            return parts
        low, high = self.line
        low = low if asked.above is None else max(low, self._place(asked.above))
        high = high if asked.at_most is None else min(high, self._place(asked.at_most))
        return [(low, high), *parts] if low < high else parts

    def tiles(self, part: Interval) -> list[tuple[Interval, Value]]:
        """A part of the axis in narrow pieces, each with the cell at its middle."""
        if cells := [cell for cell, band in self.bands.items() if band == part]:
            return [(part, cells[0])]
        assert self.line is not None
        count = ceil(_TILES * (part[1] - part[0]) / (self.line[1] - self.line[0]))
        pieces = list(pairwise(np.linspace(*part, count + 1).tolist()))
        middles = ((low + high) / 2 for low, high in pieces)
        cells = [at if self.ranked is None else self.ranked[round(at)] for at in middles]
        return list(zip(pieces, cells, strict=True))

    def jittered(self, seed: int) -> Floats:
        """The rows' places, spread within each band, where they would otherwise hide each other."""
        lows, highs = np.transpose(self.parts)
        widths = highs - lows
        if self.line:
            widths[0] = 0
        shifts = np.random.default_rng(seed).uniform(-0.3, 0.3, len(self.places))
        shifts *= widths[np.searchsorted(lows, self.places, side="right") - 1]
        return self.places + shifts

    def _place(self, threshold: Value) -> float:
        return threshold if self.ranked is None else bisect_right(self.ranked, threshold) - 0.5


@stage
def regions(
    tree: TreeOrModel,
    /,
    data: Dataset,
    *,
    x: str | None = None,
    y: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """What a tree predicts over the plane of two features, under the points of `data`.

    `x` and `y` default to the features that the tree asks about, then to the first in `data`.
    Categories stand side by side, and missing cells get a band at the end of their axis; points in
    a band are spread out so that they show. Dates, times and integers too large for a float are
    spaced by rank. A band shows what a Model's fillers lead to, and is blank where that turns on a
    third feature. A linear leaf is shaded by its equation, whose features count as asked about.
    """
    check_dataset(data)
    tree = for_table(tree, data)
    wanted, root = needs(tree), tree_of(tree).stats
    if len(asked := needs(tree_of(tree))) > 2:
        names = ", ".join(map(repr, asked))
        raise TreeError(f"regions needs a tree of at most two features, and this one asks {names}")
    columns = _columns(data, wanted)
    pair = _pair(columns, asked, wanted, x, y)
    across, up = (_dimension(columns[name], wanted.get(name)) for name in pair)
    leaves, areas = [], []
    for rule in concat(way.rules(lambda step: step.feature in pair) for way in leaf_paths(tree)):
        assert rule.stats is not None
        for area in product(across.within(rule), up.within(rule)):
            leaves.append(rule.stats)
            areas.append(area)
    rectangles = [_corners(*area) for area in areas]
    figure, axes = canvas(ax)
    patches = PolyCollection(rectangles, linewidths=0.6 if len(rectangles) < 500 else 0)
    points = across.jittered(0), up.jittered(1), np.clip(8000 / len(data), 3, 30)
    if root.task == "classification":
        _draw_classes(axes, patches, leaves, root, data, points)
    elif any(leaf.equation for leaf in leaves):
        tiles, values = zip(
            *concat(_shaded(tree, across, up, *area) for area in areas), strict=True
        )
        patches = PolyCollection(tiles, linewidths=0, antialiased=False)
        outlines = [[*each, each[0]] for each in rectangles]
        axes.add_collection(LineCollection(outlines, colors=PAPER, linewidths=1, zorder=1.5))
        _draw_means(axes, patches, values, data, points)
    else:
        _draw_means(axes, patches, [leaf.prediction for leaf in leaves], data, points)
    axes.add_collection(patches)
    axes.set_xlim(across.parts[0][0], across.parts[-1][1])
    axes.set_ylim(up.parts[0][0], up.parts[-1][1])
    _label(axes.xaxis, across)
    _label(axes.yaxis, up)
    if max(map(_FONT.width, across.ticks.values())) * len(across.ticks) > 330:
        for label in axes.get_xticklabels():
            label.set(rotation=40, horizontalalignment="right", rotation_mode="anchor")
    return figure


def _corners(wide: Interval, high: Interval) -> list[tuple[float, float]]:
    (left, right), (bottom, top) = wide, high
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


def _shaded(
    tree: TreeOrModel, across: _Dimension, up: _Dimension, wide: Interval, high: Interval
) -> Iterator[tuple[list[tuple[float, float]], float]]:
    """A rectangle in tiles, each with the prediction at its middle."""
    for (column, x), (row, y) in product(across.tiles(wide), up.tiles(high)):
        with suppress(DataError):  # a filler asks for a third feature
            yield _corners(column, row), predict_one(tree, {across.feature: x, up.feature: y})


def _columns(data: Dataset, wanted: Mapping[str, Feature]) -> dict[str, Column]:
    """Every feature, as the tree reads it, but with declared orders of categories kept."""
    own = {column.name: column for column in data.features}
    for name, column in columns_for(data, wanted)[1].items():
        given = own.get(name)
        if not (isinstance(given, Categories) and given.ordered and given.kind == column.kind):
            own[name] = column
    return own


def _pair(
    columns: Mapping[str, Column], asked: Schema, wanted: Schema, x: str | None, y: str | None
) -> tuple[str, str]:
    if len(columns) < 2:
        raise DataError("regions needs data with at least two features")
    for name in (x, y):
        if name is not None and name not in columns:
            raise DataError(f"the data has no feature {name!r}")
    unchosen = (name for name in columns if name not in (x, y))
    spare = iter(sorted(unchosen, key=lambda name: (name not in asked, name not in wanted)))
    pair = next(spare) if x is None else x, next(spare) if y is None else y
    if x is not None and x == y:
        raise ValueError(f"x and y must differ, but both are {x!r}")
    if left_out := asked.keys() - set(pair):
        raise ValueError(f"the tree asks about {min(left_out)!r}, so x or y must be that feature")
    return pair


def _draw_classes(
    axes: Axes,
    patches: PolyCollection,
    leaves: Sequence[Stats],
    root: Counts | Rewards,
    data: Dataset,
    points: Points,
) -> None:
    colours = class_colours(root)
    patches.set(facecolor=[tint(colours.colour(leaf)) for leaf in leaves], edgecolor=LINE)
    labels = labels_for(data, root)
    hues = np.array([*colours.colours, PAPER])[labels]  # a label that the tree never saw is -1
    key = colours.key() + ([(PAPER, "not in the tree")] if (labels < 0).any() else [])
    xs, ys, size = points
    handles = [
        axes.scatter(xs[rows], ys[rows], size, hue, marker=marker, ec=INK, lw=0.3, zorder=2)
        for (hue, _), marker in zip(key, cycle(_MARKERS))
        for rows in [hues == hue]
    ]
    legend = axes.legend(
        handles,
        [""] * len(key),  # matplotlib would drop a name that starts with an underscore
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        markerscale=(24 / size) ** 0.5,
    )
    for text, (_, name) in zip(legend.get_texts(), key, strict=True):
        text.set(text=_wrapped(name), **literal())


def _draw_means(
    axes: Axes, patches: PolyCollection, values: Sequence[float], data: Dataset, points: Points
) -> None:
    if data.task != "regression":
        raise DataError(f"the tree predicts numbers, but {data.target.name!r} holds classes")
    means = np.array(values)
    targets = np.array(data.target.cells(), dtype=np.float64)
    both = np.concatenate([means, targets])
    ramp, norm = LinearSegmentedColormap.from_list("means", RAMP), Normalize(both.min(), both.max())
    patches.set(array=means, cmap=ramp, norm=norm, edgecolor=PAPER)
    axes.scatter(*points, targets, cmap=ramp, norm=norm, ec=PAPER, lw=0.5, zorder=2)
    axes.figure.colorbar(patches, ax=axes).set_label(
        _wrapped(format_value(data.target.name)), **literal()
    )


def _label(axis: Axis, along: _Dimension) -> None:
    axis.set_ticks(list(along.ticks), list(map(_wrapped, along.ticks.values())), **literal())
    axis.set_label_text(
        "\n".join(_FONT.wrap(format_value(along.feature), 260, lines=3)), **literal()
    )


def _wrapped(name: str) -> str:
    return "\n".join(_FONT.wrap(name, 120, lines=3))


def _dimension(column: Column, feature: Feature | None) -> _Dimension:
    """The axis for a column. One that the tree tests for categories is shown as categories."""
    cells = column.cells()
    missing = np.array([cell is None for cell in cells])
    by_category = isinstance(column, Categories) or bool(feature and feature.levels) or all(missing)
    if isinstance(column, Numbers) and not by_category:
        known = _numbers(column)
    else:
        known = _levels(column, cells, by_category)
    if not missing.any():
        return known
    start, end = (known.parts[0][0], known.parts[-1][1]) if known.parts else (0, 0)
    width = 1 if by_category else (end - start) / 8
    middle = end + width / 2
    ticks = {at: name for at, name in known.ticks.items() if at <= end - width / 2}
    return evolve(
        known,
        places=np.where(missing, middle, known.places),
        ticks=ticks | {middle: "missing"},
        bands=known.bands | {None: (end, end + width)},
    )


def _numbers(column: Numbers) -> _Dimension:
    finite = column.values[np.isfinite(column.values)]
    least, most = (float(finite.min()), float(finite.max())) if len(finite) else (0, 0)
    margin = (most - least) / 20 or abs(most) / 20 or 0.5
    low, high = least - margin, most + margin
    values = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low, high)
    ticks = {value: ungrouped(value, 12) for value in values if low <= value <= high}
    return _Dimension(column.name, column.values.clip(low, high), ticks, line=(low, high))


def _levels(column: Column, cells: list[Value], by_category: bool) -> _Dimension:
    present = set(cells) - {None}
    order = column.levels if isinstance(column, Categories) else sorted(present)
    levels = [level for level in order if level in present]
    rank = {level: index for index, level in enumerate(levels)}
    places = np.array([rank.get(cell, np.nan) for cell in cells], dtype=np.float64)
    stride = 1 + (len(levels) - 1) // (_MOST_NAMES if by_category else _MOST_RANKS) or 1
    ticks = {float(index): format_value(levels[index]) for index in range(0, len(levels), stride)}
    if by_category:
        bands = {level: (index - 0.5, index + 0.5) for level, index in rank.items()}
        return _Dimension(column.name, places, ticks, bands=bands)
    return _Dimension(column.name, places, ticks, line=(-0.5, len(levels) - 0.5), ranked=levels)
