from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import funtree as ft
from funtree import plot
from funtree.export.palette import HUES, tint
from tests import pictures
from tests.samples import chain, leaf

CELLS = {
    "numbers": [-1.5, 0.0, 0.25, 7.0],
    "close": [1700000000.0, 1700000030.0, 1700000031.0],
    "huge": [2**60, 2**60 + 1, 2**60 + 2],
    "dates": [date(2020, 1, 1) + timedelta(days) for days in (0, 1, 400)],
    "text": ["a", "b", "c"],
    "truths": [False, True],
}


@st.composite
def tables(draw):
    rows = draw(st.integers(2, 12))

    def column(values):
        return draw(st.lists(st.sampled_from(values), min_size=rows, max_size=rows))

    kinds = st.sampled_from(list(CELLS.values()))
    x, y = (column([*draw(kinds), None]) for _ in "xy")
    return ft.dataset({"x": x, "y": y, "t": column([0.5, 1.5, 4.25])}, task="regression")


@settings(max_examples=40)
@given(tables())
def test_each_point_lies_in_one_region_which_has_its_prediction(data):
    tree = ft.cart(data)
    axes = plot.regions(tree, data=data).axes[0]
    points, regions = axes.collections
    corners = np.array([path.get_extents().get_points() for path in regions.get_paths()])
    for point, predicted in zip(points.get_offsets(), ft.predict(tree, data), strict=True):
        inside = ((corners[:, 0] < point) & (point <= corners[:, 1])).all(axis=1)
        assert regions.get_array()[inside].tolist() == [predicted]
    area = np.prod(corners[:, 1] - corners[:, 0], axis=1).sum()
    assert area == pytest.approx(np.ptp(axes.get_xlim()) * np.ptp(axes.get_ylim()))


def test_classes_have_the_colours_of_the_tree_and_every_point_is_drawn():
    tree = ft.cart(ft.dataset({"x": [1, 3], "y": [0, 0], "t": ["a", "b"]}))
    data = ft.dataset({"y": [5, 6, 7], "x": [0, 4, 4], "t": ["a", "b", "new"]})
    axes = plot.regions(tree, data=data).axes[0]
    *points, regions = axes.collections
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("x", "y")
    assert [dots.get_offsets().tolist() for dots in points] == [[[0, 5]], [[4, 6]], [[4, 7]]]
    assert [text.get_text() for text in axes.get_legend().texts] == ["a", "b", "not in the tree"]
    colours = ["#" + bytes(round(255 * c) for c in rgba[:3]).hex() for rgba in regions.get_fc()]
    by_colour = dict(
        zip(colours, (path.get_extents() for path in regions.get_paths()), strict=True)
    )
    assert by_colour[tint(HUES[0])].x1 == by_colour[tint(HUES[1])].x0 == 2


def test_ordered_categories_keep_their_order():
    levels = ["low", "middle", "high"]
    size = pd.Categorical(levels, categories=levels, ordered=True)
    data = ft.dataset(pd.DataFrame({"size": size, "y": [0, 0, 0], "t": ["a", "b", "b"]}))
    axes = plot.regions(ft.cart(data), data=data).axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == levels


@pytest.mark.parametrize("text", [r"$\nosuch$", "_under", "R&D <5"])
def test_text_stays_text(text):
    data = ft.dataset({text: [text, "other"], "y": [0, 1], "t": [text, "other"]})
    figure = plot.regions(pictures.worded(text), data=data)
    figure.draw_without_rendering()
    axes = figure.axes[0]
    texts = axes.xaxis.label, *axes.get_xticklabels(), *axes.get_legend().texts
    assert [label.get_text() for label in texts].count(text) == 3


@pytest.mark.parametrize("depth", [0, 5000])
def test_any_depth(depth):
    data = ft.dataset({"x": [0, 5000], "y": [0, 1], "t": ["a", "b"]})
    regions = plot.regions(chain(depth), data=data).axes[0].collections[-1]
    assert len(regions.get_paths()) == depth + 1


def test_bad_input_is_named():
    loans, steps = ft.example("loan15"), ft.example("steps")
    with pytest.raises(ft.TreeError, match="at most two features"):
        plot.regions(pictures.balanced(3), data=loans)
    with pytest.raises(ft.DataError, match="at least two features"):
        plot.regions(ft.cart(steps), data=steps)
    with pytest.raises(ft.DataError, match="no feature 'age'"):
        plot.regions(leaf(1), data=loans, x="age")
    with pytest.raises(ValueError, match="x and y must differ"):
        plot.regions(leaf(1), data=loans, x="年龄", y="年龄")
    with pytest.raises(ValueError, match="so x or y must be that feature"):
        plot.regions(ft.cart(loans), data=loans, x="年龄")
    with pytest.raises(ft.DataError, match="holds classes"):
        plot.regions(ft.Leaf(ft.Moments(1, 1, 1)), data=loans)
