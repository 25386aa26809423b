"""Intervals for leaves, and where they are shown. tests/pairs holds them to their formulas."""

import numpy as np
import pytest
from scipy.stats import t

import funtree as ft
from funtree.export.tree_file import model_from_json
from funtree.support.student import student_reach
from tests.pictures import tab, texts  # noqa: F401

DATA = ft.dataset({"x": [1, 9] * 20, "y": ["a", "b"] * 20})
MODEL = ft.honest(DATA)


def by_cell(y, weights=None, cells=300):
    """The segments of a tree with a leaf for each equal run of the rows."""
    leaf = ft.Leaf(ft.Counts((False, True), (0, 0))) if y.dtype == bool else ft.leaf(0.5)
    tree = ft.Split(leaf.stats, "cell", range(cells), [leaf] * cells, 0)
    data = ft.dataset({"cell": np.arange(cells).repeat(len(y) // cells), "y": y})
    return tree, data.with_weights(weights)


@pytest.mark.parametrize("level", [0.1, 0.95, 1 - 1e-9])
def test_students_quantiles(level):
    freedoms = [1, 1.3, 7, 55.5, 9e3, 2e4, 1e12]
    expected = t.isf((1 - level) / 2, freedoms)
    assert [student_reach(level, each) for each in freedoms] == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(("classes", "weighted"), [(True, True), (False, False)])
def test_intervals_hold_the_truth_about_as_often_as_they_say(classes, weighted):
    random, cells = np.random.default_rng(0), np.arange(600).repeat(70)
    truths = np.linspace(0.1, 0.9, 600)
    noise = random.random(len(cells)) if classes else random.normal(size=len(cells)).round(2)
    y = noise < truths[cells] if classes else noise + truths[cells].round(3)
    weights = random.integers(1, 4, len(cells)) if weighted else None
    found = ft.segments(*by_cell(y, weights, 600))
    assert 0.93 <= np.mean([each.low <= truths[each.leaf] <= each.high for each in found]) <= 0.97


def coverage(truth, tree, data):
    return np.mean([each.low <= truth <= each.high for each in ft.segments(tree, data)])


@pytest.mark.parametrize("rows", [15, 70])
def test_weights_may_depend_on_the_label(rows):
    y = np.random.default_rng(0).random(300 * rows) < 0.05
    assert coverage(0.5 / 1.45, *by_cell(y, 1 + 9 * y)) >= 0.93


def test_the_noise_may_be_very_skewed():
    y = np.random.default_rng(0).lognormal(0, 1.5, 600 * 40).round(2)
    assert 0.93 <= coverage(np.exp(1.125), *by_cell(y, cells=600)) <= 0.97


@pytest.mark.parametrize("sign", [1, -1])
def test_only_the_end_towards_a_long_tail_moves_out(sign):
    y = sign * np.random.default_rng(0).lognormal(0, 1.5, 400).round(2)
    tree, data = by_cell(y, cells=2)
    model = model_from_json(ft.to_json(ft.honest_refit(tree, data)))
    ends = [
        [(s.low, s.high) for s in each] for each in (ft.segments(model), ft.segments(tree, data))
    ]
    assert ends[0] == ends[1]
    plain = t.interval(0.95, 199, y[:200].mean(), y[:200].std(ddof=1) / 200**0.5)
    short, long = (sign * (np.array(ends[0][0]) - plain))[::sign]
    assert short == pytest.approx(0) and long > 0


def test_an_honest_leaf_without_events_has_no_interval():
    data = ft.dataset({"x": [0, 1] * 20, "y": [0, 1, 0, 3] * 10, "t": [1] * 40}, exposure="t")
    none, some = ft.segments(model := ft.honest(data, grow=ft.cart))
    assert none.low is None and some.low < 2 < some.high and ft.to_text(model)


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 10**12)])
def test_the_targets_unit_and_the_weights_do_not_matter(scale, offset):
    def ends(values, weight):
        data = ft.dataset({"x": [0] * 4, "y": values}, task="regression").with_weights([weight] * 4)
        (leaf,) = ft.segments(ft.leaf(0.5), data)
        assert leaf.cells()["low"] != leaf.cells()["high"]
        return np.array([leaf.low, leaf.high])

    moved = ends([scale * y + offset for y in (1, 2, 3, 4)], 1e-30)
    assert (moved - offset) / scale == pytest.approx(ends([1, 2, 3, 4], 1), rel=1e-3)


@pytest.mark.parametrize("target", [0, 2.5])
def test_equal_targets_do_not_make_a_mean_certain(target):
    data = ft.dataset({"x": [0] * 3, "y": [target] * 3}, task="regression")
    (leaf,) = ft.segments(ft.leaf(0.5), data)
    assert (leaf.mean, leaf.low, leaf.high) == (target, None, None)


def test_a_table_says_which_rows_it_is_of():
    tree, other = ft.cart(DATA), DATA.take(slice(10))
    assert "from training rows, with no intervals" in str(ft.segments(tree))
    assert str(ft.segments(tree, other, level=0.999)).endswith(
        "held-out rows, with 99.9% intervals"
    )
    assert "from honest counts" in ft.segments(MODEL)._repr_html_()
    priors = other.with_objective(ft.objectives.priors({"a": 0.9, "b": 0.1}))
    assert "no intervals: under priors" in ft.segments(tree, priors).text()


@pytest.mark.parametrize("export", [ft.to_svg, ft.to_dot])
def test_so_does_a_picture(export):
    assert "rate 65% to 100%" in export(MODEL) and "training" not in export(MODEL)
    assert "counts are of training rows" in export(ft.cart(DATA))
    assert "rate" not in export(ft.cart(DATA))


def test_the_explorer_has_intervals_until_it_prunes(tab, tmp_path):  # noqa: F811
    data = ft.dataset({"x": [1, 5, 9] * 20, "y": [*"abc"] * 20})
    for step, words in enumerate(
        ["honest counts, with 95% intervals", "counts are of training rows"]
    ):
        model = ft.honest(data.with_weights([1, 2, 4] * 20), grow=ft.cart)
        (page := tmp_path / f"{step}.html").write_text(ft.to_html(model, step=step), "utf-8")
        tab.goto(page.as_uri())
        tab.wait_for_selector(".node")
        assert words in texts(tab, "#legend li")
        assert sum(line.startswith("rate") for line in texts(tab, ".leaf small")) == 3 * (not step)
