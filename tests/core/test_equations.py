"""An equation as a value: its arithmetic, its checks, and its place in a tree and a file."""

import json
import pickle
from math import inf, nan

import pytest

import funtree as ft

AREA = ft.Slope("area", 2, low=10, high=90, missing=70, size=1)
TOWN = ft.Effects("town", {"York": 12, "Leeds": -5}, other=1, missing=3, size=4)
PRICE = ft.Equation(50, [AREA, TOWN], low=70, high=235)
TREE = ft.branch(ft.AtMost("age", 5), ft.leaf(PRICE), ft.leaf(1.5))


@pytest.mark.parametrize(
    ("area", "town", "expected"),
    [
        (30, "York", 122),
        (30, "Hull", 111),
        (None, None, 123),
        (inf, "Leeds", 225),  # the cell is clipped
        (10**400, "York", 235),  # and so is the sum
        (-inf, "Leeds", 70),
    ],
)
def test_one_row_and_many_get_the_same_value(area, town, expected):
    row = {"age": 1, "area": area, "town": town}
    assert PRICE(row) == ft.predict_one(TREE, row) == expected
    others = [{"age": 9, "area": 1, "town": "York"}, {"age": 1, "area": 10, "town": "York"}]
    assert ft.predict(TREE, [*others, row]).tolist() == [1.5, 82, expected]


def test_terms_are_added_largest_first_and_rounded_one_at_a_time():
    slopes = {"c": (1, 1), "b": (-1e16, 2), "a": (1e16, 3)}
    terms = [ft.Slope(name, slope, 0, 1, size=size) for name, (slope, size) in slopes.items()]
    equation, row = ft.Equation(0.5, terms, -9, 9), dict.fromkeys("abc", 1)
    assert equation.features == ("a", "b", "c")
    assert equation(row) == ft.predict(ft.leaf(equation), [row])[0] == 1  # the half is lost


def test_a_tree_needs_what_its_equations_read():
    needs = ft.needs(TREE)
    assert list(needs) == ["age", "town", "area"]
    assert (needs["town"].levels, needs["area"].range) == (("Leeds", "York"), (10, 90))
    with pytest.raises(ft.DataError, match="area"):
        ft.predict(TREE, {"age": [1], "town": ["York"]})


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ft.Slope("x", nan, 0, 1), "finite numbers"),
        (lambda: ft.Slope("x", 1, 0, inf), "finite numbers"),
        (lambda: ft.Slope("x", 1, 1, 0), "from 1.0 down to 0.0"),
        (lambda: ft.Effects("x", {}), "at least one level"),
        (lambda: ft.Effects("x", {"a": 1, 2: 1}), "mix kinds"),
        (lambda: ft.Equation(0, [AREA, AREA], 0, 1), "at most one term"),
        (lambda: ft.Equation(0, ["area"], 0, 1), "a Slope or Effects"),
        (lambda: ft.Equation(0, [ft.Slope("x", 1e300, 0, 1e300)], 0, 1), "range of floats"),
        (lambda: ft.Verdict(1.0, equation=PRICE), "needs the objective"),
        (lambda: ft.Model(TREE, ft.needs(TREE), {"age": ft.leaf(PRICE)}), "constant leaves"),
    ],
)
def test_what_could_not_be_evaluated_is_refused(make, words):
    with pytest.raises(ft.TreeError, match=words):
        make()


def test_it_survives_a_file_and_a_pickle():
    assert json.loads(ft.to_json(TREE))["version"] == 3
    assert ft.from_json(ft.to_json(TREE)) == pickle.loads(pickle.dumps(TREE)) == TREE


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"version": 3', '"version": 2'),
        ('"features": null', '"features": [1]'),
        ('"intercept": 50.0', '"intercept": "50"'),
        ('"intercept": 50.0', '"intercept": true'),
        ('"intercept": 50.0', '"intercept": 1e999'),
        ('"intercept": 50.0, ', ""),
        ('"coefficient": 2.0', '"slope": 2.0'),
        ('["York", 12.0]', '["Leeds", 12.0]'),
        ('["York", 12.0]', '[["York"], 12.0]'),
        ('["York", 12.0]', '"York"'),
        ('"feature": "area"', '"feature": null'),
        ('"objective": 0, ', ""),
    ],
)
def test_a_damaged_equation_is_a_tree_error(old, new):
    text = ft.to_json(TREE)
    assert old in text
    with pytest.raises(ft.TreeError, match="damaged"):
        ft.from_json(text.replace(old, new))
