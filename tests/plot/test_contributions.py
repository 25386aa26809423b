"""The waterfall and the beeswarm."""

import numpy as np
import pytest

import funtree as ft
from tests.samples import binary, chain, leaf


def texts(labels):
    return [label.get_text() for label in labels]


def test_a_waterfall_names_the_cells_and_pools_the_rest():
    data = ft.example("loan16")
    (axes,) = ft.plot.waterfall(ft.shapley(ft.cart(data), data), max_features=2).axes
    names = ["base", "有自己的房子 = 否", "有工作 = 否", "2 other features", "this row"]
    assert texts(axes.get_yticklabels()) == names
    assert texts(axes.texts) == ["0.625", "-0.243", "-0.185", "+0.137", "0.333333"]
    assert axes.get_xlabel() == "probability of 是"


def test_a_beeswarm_names_categories_as_they_are():
    tree = binary(ft.OneOf("$x^$", {r"$\u$"}, {"v"}), leaf(3, 1), leaf(1, 3))
    picture = ft.plot.beeswarm(ft.shapley(tree, {"$x^$": [r"$\u$", "v"]}))
    (axes,) = picture.axes
    assert texts(axes.texts) == [r"$\u$", "v"]
    picture.draw_without_rendering()  # which would fail on mathematics


def test_a_long_table_is_thinned_and_keeps_its_extremes():
    tree = binary(ft.AtMost("x", 0), leaf(3, 1), leaf(1, 3))
    (dots,) = ft.plot.beeswarm(ft.shapley(tree, {"x": np.arange(2500)})).axes[0].collections
    assert sorted(dots.get_offsets()[:, 0]) == [-0.25] + [0.25] * 1999


def test_a_lone_leaf_has_nothing_but_its_base():
    found = ft.shapley(leaf(1, 3), {"x": [1]})
    assert texts(ft.plot.waterfall(found).axes[0].texts) == ["0.75", "0.75"]
    assert not ft.plot.beeswarm(found).axes[0].collections


def test_bad_input_is_named():
    with pytest.raises(ValueError, match=r"expected what funtree\.shapley gives, not Binary"):
        ft.plot.beeswarm(chain(1))
    with pytest.raises(ValueError, match="no rows"):
        ft.plot.beeswarm(ft.shapley(chain(1), {"x": []}))
    with pytest.raises(ValueError, match="row must be below 1"):
        ft.plot.waterfall(ft.shapley(chain(1), {"x": [0]}), row=1)
