"""Columns that plot a model. The figures are read, and never rendered."""

from functools import cache

import numpy as np
import pytest
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.figure import Figure

import funtree as ft
from tests import oracle
from tests.objectives import naive_survival
from tests.pairs import plain, sums
from tests.pairs.table import NO_COUNTS, close, column

NEEDS_CLASSES = {"regression": "need classes", "rewards": "only rewards"}


@cache
def one_axes():
    return Figure().add_subplot()


@pytest.fixture
def ax():
    """Empty axes. New ones would take longer than most plots do."""
    axes = one_axes()
    for artist in [*axes.lines, *axes.collections]:
        artist.remove()
    return axes


def curve(axes, label):
    (line,) = (line for line in axes.lines if line.get_label() == label)
    return line.get_xydata().tolist()


def costs_by_size(kind):
    return [[oracle.size(tree), sums.total_cost(kind, tree)] for *_, tree in sums.path(kind)]


@column("plot.cost", **NO_COUNTS)
def test_cost(kind, ax):
    ft.plot.cost(kind.subject, against="leaves", ax=ax)
    assert curve(ax, "cost") == close(costs_by_size(kind))


@column("plot.pruning", **NO_COUNTS)
def test_pruning(kind):
    by_alpha, by_size = ft.plot.pruning(kind.subject).axes
    assert curve(by_size, "cost") == close(costs_by_size(kind))
    expected = [[alpha, sums.total_cost(kind, tree)] for alpha, _, tree in sums.path(kind)]
    assert curve(by_alpha, "cost")[:-1] == close(expected)


@column("plot.validation")
def test_validation(kind, ax):
    """A squared error is drawn as its root."""
    ft.plot.validation(ft.validate(kind.subject, kind.held_data), against="leaves", ax=ax)
    power = 1 if kind.labels or kind.objective not in (None, "linear") else 0.5
    steps = zip(sums.path(kind), sums.validation(kind), strict=True)
    expected = [[oracle.size(tree), error**power] for (*_, tree), (error, _) in steps]
    assert curve(ax, "error ± 1 SE") == close(expected)


@cache
def evaluation(kind):
    return ft.evaluate(kind.subject, kind.held_data)


@column("plot.roc", **NEEDS_CLASSES)
def test_roc(kind, ax):
    ft.plot.roc(evaluation(kind), label=kind.last_label, ax=ax)
    assert ax.lines[-1].get_xydata().tolist() == close(sums.roc(kind))


@column("plot.calibration", **NEEDS_CLASSES)
def test_calibration(kind, ax):
    ft.plot.calibration(evaluation(kind), label=kind.last_label, bins=2, ax=ax)
    assert ax.lines[-1].get_xydata().tolist() == close(sums.calibration(kind))


@column("plot.regions", three_features="at most two features")
def test_regions(kind):
    """Under each row's point lies a region, which is painted for the row's prediction alone.

    There may be none where a filler reads a third feature. An equation is painted in tiles, each
    for its middle.
    """

    def best(row):
        return kind.truth(row).index(max(kind.truth(row)))

    rows = kind.held_out  # points are drawn by class, or by their own best action
    rows = sorted(rows, key=best if kind.rewards else kind.truth) if kind.labels else rows
    axes = ft.plot.regions(kind.subject, kind.dataset(rows)).axes[0]
    (regions,) = (each for each in axes.collections if isinstance(each, PolyCollection))
    points = np.concatenate(
        [each.get_offsets().data for each in axes.collections if isinstance(each, PathCollection)]
    )
    paints = list(map(tuple, regions.get_facecolor())) if kind.labels else regions.get_array()
    corners = np.array([path.vertices for path in regions.get_paths()])
    low, high = corners.min(axis=1), corners.max(axis=1)
    pairs, axis_names = set(), (axes.get_xlabel(), axes.get_ylabel())
    for row, point in zip(rows, points, strict=True):
        under = np.flatnonzero(((low < point) & (point <= high)).all(axis=1)).tolist()
        if not under and len(kind.names) > 2 and plain.filled(kind.subject, row) != row:
            continue
        (paint,) = (paints[i] for i in under)
        if "equations" in kind.traits:
            middle = dict(zip(axis_names, (low[under[0]] + high[under[0]]) / 2, strict=True))
            row = row | {n: at for n, at in middle.items() if isinstance(row[n], int | float)}
            assert paint == close(plain.predict(kind.subject, row))
        else:
            pairs.add((plain.predict(kind.subject, row), paint))
    assert len(pairs) == len(dict(pairs)) == len({paint for _, paint in pairs})
    assert kind.labels or all(prediction == paint for prediction, paint in pairs)


@column("plot.survival", uncensored="grown under objectives.survival")
def test_survival(kind, ax):
    for data, rows in (None, kind.training), (kind.held_data, kind.held_out):
        before = len(ax.lines)
        *lines, _ = ft.plot.survival(kind.subject, data, ax=ax).axes[0].lines[before:]
        reaching = sums.rows_by_node(kind.subject, rows)
        leaves = sorted(
            plain.leaves(kind.subject), key=lambda leaf: plain.prediction(leaf[1].stats)
        )
        parts = [sums.timed(kind, reaching[address]) for address, _ in leaves if reaching[address]]
        steps = [list(map(list, naive_survival.kaplan_meier(part).items())) for part in parts]
        assert [line.get_xydata()[1:-1].tolist() for line in lines] == close(steps)
