from datetime import UTC, date, datetime, time, timedelta
from math import inf
from sys import float_info

import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree.core.cells import between
from funtree.core.conditions import BOUNDS, Condition
from tests import grids
from tests.samples import binary, leaf


@given(st.sampled_from(list(grids.FEATURES)), st.data())
def test_and_is_intersection(name, data):
    a, b = (data.draw(grids.conditions_on([name])) for _ in "ab")
    cells = [*grids.FEATURES[name][1], None]
    both = a & b
    assert [both.takes(cell) for cell in cells] == [a.takes(c) and b.takes(c) for c in cells]


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({}, "x is known"),
        ({"above": 1}, "x > 1"),
        ({"at_least": 1}, "x >= 1"),
        ({"at_least": 1, "below": 2}, "1 <= x < 2"),
        ({"above": 0, "at_least": 1, "below": 2}, "x > 0 and x >= 1 and x < 2"),
        ({"at_most": 0.002, "missing": True}, "x <= 0.002 or missing"),
        ({"among": (), "missing": True}, "x is missing"),
        ({"among": ()}, "x is impossible"),
        ({"among": {"b", "a"}}, "x in {a, b}"),
        ({"excluding": {"a"}}, "x != a"),
        ({"above": 0, "excluding": {1, 2}}, "x > 0 and x not in {1, 2}"),
        ({"among": (), "excluding": {"a"}, "unseen": True}, "x is unseen"),
        ({"among": {"missing"}, "missing": True}, 'x = "missing" or missing'),
    ],
)
def test_words_and_repr(parts, words):
    condition = Condition("x", **parts)
    assert str(condition) == words
    assert eval(repr(condition)) == condition


@pytest.mark.parametrize(
    "parts",
    [
        {"above": "a"},
        {"above": float("nan")},
        {"among": "ab"},
        {"among": {1, "a"}},
        {"above": 1, "at_most": date.max},
        {"above": datetime(2024, 1, 1), "at_most": datetime(2024, 1, 1, tzinfo=UTC)},
    ],
)
def test_impossible_conditions_are_refused(parts):
    with pytest.raises(ft.TreeError):
        Condition("x", **parts)


def test_only_conditions_on_one_feature_merge():
    with pytest.raises(ft.TreeError, match="'x' and 'y'"):
        Condition("x").meet(Condition("y"))
    with pytest.raises(ft.TreeError, match="as number and as text"):
        Condition("x", above=1) & Condition("x", among={"p"})


@given(grids.names, st.data())
def test_regions_are_an_algebra_of_sets(features, data):
    written, takes = data.draw(grids.regions_over(features))
    region, rows = ft.Region(written.parts), grids.grid(features)
    expected = list(map(takes, rows))
    assert list(map(region.takes, rows)) == expected
    assert written.is_empty == (not any(expected))
    pieces = [ft.Region([part]) for part in region.disjoint().parts]
    assert [sum(piece.takes(row) for piece in pieces) for row in rows] == expected


def test_regions_in_words():
    adult = Condition("age", at_least=18, below=65)
    assert str(~adult) == "(age < 18 or missing) or (age >= 65)"
    assert str(adult & Condition("job", excluding={"none"})) == "18 <= age < 65 and job != none"
    assert str(adult & Condition("age", above=18, at_most=65)) == "18 < age < 65"
    assert (str(adult & ~adult), str(~(adult & ~adult))) == ("no row", "any row")


def test_the_words_and_or_and_not_do_not_pass_for_set_operations():
    for written in Condition("x"), ~Condition("x"):
        with pytest.raises(TypeError, match="with &"):
            _ = written and Condition("y")


@pytest.mark.parametrize("name", ["a, b", "2020", "x or y", "two\nlines"])
def test_rules_and_printed_trees_quote_a_name_alike(name):
    tree = binary(ft.AtMost(name, 1), leaf(1, 0), leaf(0, 1), 1)
    phrase = str(next(iter(ft.rules(tree))).conditions[0])
    assert phrase.startswith('"')
    assert phrase in ft.to_text(tree)


def test_true_is_not_one():
    assert Condition("x", among={True}) != Condition("x", among={1})


@pytest.mark.parametrize(
    ("low", "high", "exists"),
    [
        (inf, None, False),
        (None, -inf, False),
        (-inf, None, True),
        (-inf, -5, True),
        (-inf, inf, True),
        (-inf, -float_info.max, True),
        (float_info.max, inf, True),
        (10**400, 10**400 + 2, True),
        (10**400, 10**400 + 1, False),
        (2**51, 2**51 + 1, True),
        (2**52, 2**52 + 1, False),
        (0, 5e-324, False),
        (date.max, None, False),
        (None, date.min, False),
        (time.max, None, False),
        (timedelta.max, None, False),
        (timedelta(0), timedelta(microseconds=1), True),
        (datetime.max, None, False),
        (datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 1, 1, 0, 0, 0, 2, tzinfo=UTC), True),
    ],
)
def test_what_lies_between(low, high, exists):
    value = between(low, high)
    assert (value is not None) == exists
    if exists:
        assert value != high
        assert Condition("x", above=low, at_most=high).takes(value)


@given(st.tuples(*[st.sampled_from([None, 1, 2.5, 4])] * 4))
def test_the_run_within_bounds_is_what_the_condition_takes(ends):
    cells, condition = [0, 1, 2, 3, 4, 5], Condition("x", **dict(zip(BOUNDS, ends, strict=True)))
    run = condition.run_within(cells)
    assert cells[run] == list(filter(condition.takes, cells))
    assert run.start <= run.stop
