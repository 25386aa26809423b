"""The regions of a tree on two features, as the exact rectangles that its questions cut."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from numpy.typing import NDArray
from toolz import groupby

from funtree.core.model import TreeOrModel, needs, tree_of
from funtree.core.nodes import Leaf, Tree
from funtree.core.schema import Feature
from funtree.core.stats import Counts
from funtree.core.wording import spell
from funtree.data.columns import Categories, Column
from funtree.data.dataset import Dataset, check_dataset
from funtree.data.rows import columns_for, labels_for
from funtree.errors import DataError, TreeError
from funtree.export.picture.palette import INK, LINE, PAPER, RAMP, classes, tint
from funtree.export.picture.typeset import Font
from funtree.plot.figures import canvas, literal
from funtree.plot.scales import Scale, Span, scale
from funtree.stage import stage

Corners = list[tuple[float, float]]

_MARKERS = "os^Dv<>Pph*"  # shapes tell classes apart where colour does not
_FONT = Font(10)


@stage
def regions(
    tree: TreeOrModel,
    /,
    *,
    data: Dataset,
    x: str | None = None,
    y: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """What a tree predicts over the plane of two features, under the points of `data`.

    `x` and `y` default to the features that the tree asks about, then to the first in `data`.
    Categories stand side by side, and missing cells get a band at the end of their axis; points in
    a band are spread out so that they show. Dates, times and integers too large for a float are
    spaced by rank.
    """
    check_dataset(data)
    wanted, tree = needs(tree), tree_of(tree)
    if len(wanted) > 2:
        names = ", ".join(map(repr, wanted))
        raise TreeError(f"regions needs a tree of at most two features, and this one asks {names}")
    columns = _columns(data, wanted)
    across, up = (scale(columns[name], wanted.get(name)) for name in _pair(columns, wanted, x, y))
    found, rectangles = zip(*_rectangles(tree, across, up), strict=True)
    figure, axes = canvas(ax)
    patches = PolyCollection(rectangles, linewidths=0.6 if len(rectangles) < 500 else 0)
    if isinstance(tree.stats, Counts):
        _classes(axes, patches, found, tree.stats, data, across, up)
    else:
        _means(axes, patches, found, data, across, up)
    axes.add_collection(patches)
    axes.set_xlim(across.spans[0].low, across.spans[-1].high)
    axes.set_ylim(up.spans[0].low, up.spans[-1].high)
    _label(axes.xaxis, across)
    _label(axes.yaxis, up)
    if max(map(_FONT.width, across.ticks.values())) * len(across.ticks) > 330:
        for label in axes.get_xticklabels():
            label.set(rotation=40, horizontalalignment="right", rotation_mode="anchor")
    return figure


def _columns(data: Dataset, wanted: Mapping[str, Feature]) -> dict[str, Column]:
    """Every feature, as the tree reads it, but with declared orders of categories kept."""
    own = {column.name: column for column in data.features}
    for name, column in columns_for(data, wanted)[1].items():
        given = own.get(name)
        if not (isinstance(given, Categories) and given.ordered and given.kind == column.kind):
            own[name] = column
    return own


def _pair(
    columns: Mapping[str, Column], wanted: Mapping[str, Feature], x: str | None, y: str | None
) -> tuple[str, str]:
    if len(columns) < 2:
        raise DataError("regions needs data with at least two features")
    for name in (x, y):
        if name is not None and name not in columns:
            raise DataError(f"the data has no feature {name!r}")
    spare = iter(sorted((n for n in columns if n not in (x, y)), key=lambda n: n not in wanted))
    pair = next(spare) if x is None else x, next(spare) if y is None else y
    if x is not None and x == y:
        raise ValueError(f"x and y must differ, but both are {x!r}")
    if left_out := wanted.keys() - set(pair):
        raise ValueError(f"the tree asks about {min(left_out)!r}, so x or y must be that feature")
    return pair


def _rectangles(tree: Tree, across: Scale, up: Scale) -> Iterator[tuple[Leaf, Corners]]:
    pending: list[tuple[Tree, Sequence[Span], Sequence[Span]]] = [(tree, across.spans, up.spans)]
    while pending:
        node, xs, ys = pending.pop()
        if isinstance(node, Leaf):
            for x, y in product(xs, ys):
                yield node, [(x.low, y.low), (x.high, y.low), (x.high, y.high), (x.low, y.high)]
            continue
        sideways = node.feature == across.feature
        parts = across.divided(node, xs) if sideways else up.divided(node, ys)
        for index, group in groupby(0, parts).items():
            spans = [span for _, span in group]
            child = node.children[index]
            pending.append((child, spans, ys) if sideways else (child, xs, spans))


def _classes(
    axes: Axes,
    patches: PolyCollection,
    found: Sequence[Leaf],
    root: Counts,
    data: Dataset,
    across: Scale,
    up: Scale,
) -> None:
    colours = classes(root)
    patches.set(facecolor=[tint(colours.colour(leaf.stats)) for leaf in found], edgecolor=LINE)
    labels = labels_for(data, root.labels)
    hues = np.array([*colours.colours, PAPER])[labels]  # a label that the tree never saw is -1
    key = colours.key() + ([(PAPER, "not in the tree")] if (labels < 0).any() else [])
    xs, ys, size = _scattered(across, 0), _scattered(up, 1), _dot_size(data)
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


def _means(
    axes: Axes,
    patches: PolyCollection,
    found: Sequence[Leaf],
    data: Dataset,
    across: Scale,
    up: Scale,
) -> None:
    if data.task != "regression":
        raise DataError(f"the tree predicts numbers, but {data.target.name!r} holds classes")
    means = np.array([leaf.stats.prediction for leaf in found])
    targets = np.array(data.target.cells(), dtype=np.float64)
    both = np.concatenate([means, targets])
    ramp, norm = LinearSegmentedColormap.from_list("means", RAMP), Normalize(both.min(), both.max())
    patches.set(array=means, cmap=ramp, norm=norm, edgecolor=PAPER)
    xs, ys, size = _scattered(across, 0), _scattered(up, 1), _dot_size(data)
    axes.scatter(xs, ys, size, targets, cmap=ramp, norm=norm, ec=PAPER, lw=0.5, zorder=2)
    axes.figure.colorbar(patches, ax=axes).set_label(_wrapped(spell(data.target.name)), **literal())


def _scattered(axis: Scale, seed: int) -> NDArray[np.float64]:
    """The rows' places, spread within each band, where they would otherwise hide each other."""
    places = axis.places
    shifts = np.random.default_rng(seed).uniform(-0.3, 0.3, len(places))
    lows = np.array([span.low for span in axis.spans])
    widths = np.array([0 if span.is_range else span.high - span.low for span in axis.spans])
    shifts *= widths[np.searchsorted(lows, places, side="right") - 1]
    return places + shifts


def _dot_size(data: Dataset) -> float:
    return float(np.clip(8000 / len(data), 3, 30))


def _label(axis: Axis, along: Scale) -> None:
    axis.set_ticks(list(along.ticks), list(map(_wrapped, along.ticks.values())), **literal())
    axis.set_label_text("\n".join(_FONT.wrap(spell(along.feature), 260, lines=3)), **literal())


def _wrapped(name: str) -> str:
    return "\n".join(_FONT.wrap(name, 120, lines=3))
