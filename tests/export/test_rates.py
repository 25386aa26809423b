"""A picture for a slide, with the rate of one label in every leaf; and what else leaves show."""

import numpy as np
import pytest

import funtree as ft
from tests.export.test_svg import groups, parsed
from tests.samples import binary, leaf


def table(**options):
    left = [True] * 2 + [False] * 18 + [True] * 15 + [False] * 5
    return ft.dataset({"x": [0] * 20 + [1] * 20, "left": left}, **options)


def lines(picture, kind):
    return [[text.text for text in box.findall("{*}text")] for box in groups(picture, kind)]


@pytest.mark.parametrize(
    ("label", "overall", "rates"), [(True, "42%", ["10%", "75%"]), (False, "58%", ["90%", "25%"])]
)
def test_every_box_has_the_rate_of_the_same_label(label, overall, rates):
    model = ft.model(ft.cart(table()), table())
    picture = parsed(model, label=label)
    assert lines(picture, "question") == [["x", f"{overall} of 40"]]
    assert lines(picture, "leaf") == [[rate, "n = 20"] for rate in rates]
    assert f"Rate of left = {label}" in picture.itertext()
    assert all(f'label="{rate}\\nn = 20"' in ft.to_dot(model, label=label) for rate in rates)


@pytest.mark.parametrize("label", [True, False])
def test_rates_and_honest_intervals_are_those_of_segments(label):
    under_priors = ft.cart(table(objective=ft.objectives.priors({True: 0.1})))
    for model in (
        under_priors,
        ft.honest_refit(ft.model(ft.cart(table()), table()), table().take(slice(1, None))),
    ):
        shown = lines(parsed(model, label=label), "leaf")
        for (rate, _, *interval), segment in zip(
            shown, ft.segments(model, label=label), strict=True
        ):
            ends = [word for line in interval for word in line.split()[1::2]]
            expected = [segment.rate, *filter(None, (segment.low, segment.high))]
            assert [float(each[:-1]) / 100 for each in (rate, *ends)] == pytest.approx(
                expected, abs=0.005
            )


def test_a_leaf_without_rows_has_no_rate():
    picture = parsed(binary(ft.AtMost("x", 1), leaf(3, 0), leaf(0, 0)), label="b")
    assert lines(picture, "leaf") == [["0%", "n = 3"], ["–", "no rows"]]


@pytest.mark.parametrize(
    ("tree", "words"),
    [
        (leaf(1, 2), "'z' is no label: give label.* as one of a, b"),
        (ft.Leaf(ft.Moments(1, 1, 1)), "is for classes, and this is a regression tree"),
        (ft.leaf("z"), "a picture of rates needs counts"),
    ],
)
def test_a_tree_without_that_rate_is_refused(tree, words):
    with pytest.raises(ValueError, match=words):
        ft.to_svg(tree, label="z")


@pytest.mark.parametrize("export", [ft.to_svg, ft.to_dot])
def test_a_picture_gives_prices_and_a_calibration_s_intervals(export):
    priced = ft.cart(table(objective=ft.objectives.matrix({(True, False): 12})))
    assert "predicting False when the truth is True costs 12" in export(priced)
    assert "any other mistake costs 1" in export(priced)

    x = np.arange(80) % 2
    data = ft.dataset({"x": x, "y": 100.5 * x + np.arange(80) // 2 % 5}, task="regression")
    model = ft.model(ft.cart(data.take(slice(40))), data.take(slice(40)))
    model = ft.conformal(model, data=data.take(slice(40, 70)))
    (low,), (high,) = ft.predict_interval(model, {"x": [1]})
    assert f"90%: {low:g} to {high:g}" in export(model)
    assert "90% intervals were calibrated on 30 held-out rows" in export(model)
