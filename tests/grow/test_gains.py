import json
import pickle
from datetime import date
from fractions import Fraction as F

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree import measures
from funtree.support.numbers import exact
from funtree.support.table import width

WEIGHTS = st.sampled_from([1, 1, 2, 0, 0.1, 1 / 3, 1e-30])
CLASSES = st.sampled_from("abc")
AMOUNTS = st.sampled_from([0.1, 0.2, 3.0, -7.5, 1e9 + 0.5, 1 / 3])
TASKS = pytest.mark.parametrize("targets", [CLASSES, AMOUNTS], ids=["classes", "amounts"])


def tables(cells, targets):
    rows = st.lists(st.tuples(cells | st.none(), targets, WEIGHTS), min_size=1, max_size=12)
    return rows.filter(lambda rows: any(w and x is not None for x, _, w in rows))


def measured(rows):
    x, y, w = map(list, zip(*rows, strict=True))
    task = "classification" if isinstance(y[0], str) else "regression"
    return ft.gains(ft.dataset({"x": x}, target=y, weight=w, task=task))["x"]


def left_by(rows, part):
    """The Gini index, or the squared error, once the rows are parted."""
    total = 0
    for key in {part(x) for x, _, _ in rows}:
        y, w = zip(*[(y, w) for x, y, w in rows if part(x) == key], strict=True)
        if isinstance(y[0], str):
            share = sum(map(exact, w)) / sum(exact(w) for _, _, w in rows)
            total += share * measures.gini(y, weights=w)
        else:
            total += measures.squared_error(y, weights=w)
    return total


def gain_of(rows, part):
    x, y, w = zip(*rows, strict=True)
    if isinstance(y[0], str):
        return measures.gain(list(map(part, x)), y, weights=w)
    before = measures.squared_error(y, weights=w)
    return float(1 - left_by(rows, part) / before) if before else 0


@TASKS
@given(st.data())
def test_categories_against_the_definitions(targets, data):
    rows = data.draw(tables(st.sampled_from("pqr"), targets))
    found, rows = measured(rows), [row for row in rows if row[2]]
    x, _, w = zip(*rows, strict=True)
    assert found.gain == pytest.approx(gain_of(rows, str), abs=1e-25)
    assert found.split_information == pytest.approx(measures.split_information(x, weights=w))
    assert (found.gini or found.squared_error) == {
        value: left_by(rows, lambda x, value=value: x == value) for value in x
    }


@TASKS
@given(st.data())
def test_numbers_against_every_threshold(targets, data):
    rows = data.draw(tables(st.integers(0, 5), targets))
    found, rows = measured(rows), [row for row in rows if row[2]]
    cuts = sorted({x for x, _, _ in rows} - {None})[:-1]

    def at(cut, gap=None):
        return lambda x: gap if x is None else x <= cut

    gains = [gain_of(rows, at(cut)) for cut in cuts or [9]]
    assert found.gain == pytest.approx(max(gains), abs=1e-25)
    if cuts:
        assert gain_of(rows, at(found.threshold)) == pytest.approx(found.gain, abs=1e-25)
        (cut, left), *_ = (found.gini or found.squared_error).items()
        least = {c: min(left_by(rows, at(c, gap)) for gap in (False, True)) for c in [*cuts, cut]}
        assert left == least[cut] == min(least.values())
    assert measured(rows[::-1]) == found


def test_the_loan_table():
    table = ft.gains(ft.example("loan15"))
    assert round(table.entropy, 6) == 0.970951
    assert [round(row.gain, 6) for row in table] == [0.083007, 0.32365, 0.419973, 0.36299]
    assert [round(row.gain_ratio, 6) for row in table] == [0.052372, 0.352447, 0.432538, 0.231854]
    assert [row.gini for row in table] == [
        {"青年": F(11, 25), "中年": F(12, 25), "老年": F(11, 25)},
        {"是": F(8, 25), "否": F(8, 25)},
        {"是": F(4, 15), "否": F(4, 15)},
        {"一般": F(8, 25), "好": F(64, 135), "非常好": F(4, 11)},
    ]


def test_the_other_textbook_tables():
    def rounded(data, places):
        return [round(row.gain, places) for row in ft.gains(data)]

    loan = ft.example("loan15")
    no_house = loan.take(np.array(loan.features[2].cells()) == "否")
    assert rounded(no_house, 4) == [0.2516, 0.9183, 0, 0.4739]
    assert rounded(ft.example("loan16"), 6) == [0.050409, 0.271038, 0.34759, 0.265712]
    assert rounded(ft.example("lenses"), 4) == [0.0394, 0.0395, 0.377, 0.5488]
    assert 3.961043357 <= ft.gains(ft.example("points"))["x0"].threshold < 6.642287351
    assert ft.gains(ft.example("steps"))["x"].squared_error == {5.5: F("3.35872")}


def test_thresholds_are_in_their_columns_own_terms():
    table = {
        "day": [date(2024, 1, day) for day in (1, 2, 6)],
        "big": [2**60, 2**60 + 1, 2**60 + 2],
        "size": pd.Categorical(["small", "medium", "large"], ["small", "medium", "large"], True),
        "flat": [7, 7, None],
    }
    found = ft.gains(ft.dataset(table, target=["a", "a", "b"]))
    assert [row.threshold for row in found] == [date(2024, 1, 4), 2**60 + 1, "medium", None]
    assert [row.gain for row in found] == [found.entropy] * 4
    assert found["flat"].gini == {None: 0}
    assert pl.DataFrame(json.loads(json.dumps(found.records())))["test"][3] == "is missing"


def test_a_tie_goes_to_the_lowest_threshold_and_no_information_is_exactly_zero():
    tied = ft.dataset(
        {"x": [0, 0, 0, 1, 1, 1, 2, 2, 2], "y": [0.1, 0.2, 0.3, *[0.7] * 3, 0.1, 0.2, 0.3]}
    )
    assert ft.gains(tied)["x"].threshold == 0.5
    idle = ft.dataset({"x": list("pqr") * 7, "y": ["a"] * 6 + ["b"] * 15})
    assert ft.gains(idle)["x"].gain == 0


def test_a_column_of_ids_under_fractional_weights():
    rng = np.random.default_rng(0)
    table = {"id": np.arange(6000), "y": rng.choice(["a", "b"], 6000)}
    found = ft.gains(ft.dataset(table, categorical="id", weight=rng.random(6000)))
    assert found["id"].gain == pytest.approx(found.entropy)
    assert repr(found).endswith("and 5,996 more")


def test_the_table_is_a_sequence_that_prints_aligned():
    table = ft.gains(ft.example("loan15"))
    assert table["有工作"] is table[1]
    assert "有工作" in table
    assert pickle.loads(pickle.dumps(table)) == table
    assert len({width(line[: line.index("=")]) for line in repr(table).splitlines()[2:]}) == 1
    assert list(pd.DataFrame(table.records())["gini"]) == [11 / 25, 8 / 25, 4 / 15, 8 / 25]


def test_keep_features():
    loan = ft.example("loan15")

    def kept(**options):
        return [loan.features.index(c) for c in ft.keep_features(**options)(loan).features]

    assert kept() == [0, 1, 2, 3]
    assert kept(min_gain=ft.gains(loan)[1].gain) == [1, 2, 3]
    assert kept(min_gain=0.1, top=2) == [2, 3]
    assert kept(min_gain=1) == []
    twins = ft.dataset({"p": [0, 1], "q": [0, 1], "y": ["a", "b"]})
    assert ft.keep_features(twins, top=1).features == twins.features[:1]
    for options in ({"min_gain": -1}, {"top": 0}):
        with pytest.raises(ValueError, match=next(iter(options))):
            kept(**options)
