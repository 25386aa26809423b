import pickle
from datetime import date, datetime
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, r2_score

import funtree as ft
from tests.routes import leaf_of, trees_with_rows
from tests.samples import binary, chain, leaf, split

A, B = leaf(1, 0), leaf(0, 1)
BY_SIZE = binary(ft.AtMost("x", 5), A, B)
BY_COLOUR = split("x", {"red": A, "green": B})
WAYS = {
    "few": lambda tree, rows: ft.predict(tree, rows).tolist(),
    "many": lambda tree, rows: ft.predict(tree, rows * 65).tolist()[: len(rows)],
    "predictor": lambda tree, rows: ft.predictor(tree)(rows).tolist(),
    "one": lambda tree, rows: [ft.predict_one(tree, row) for row in rows],
}
every_way = pytest.mark.parametrize("predict", WAYS.values(), ids=WAYS)


def cells(*values):
    return [{"x": value} for value in values]


def means(low, high):
    return binary(BY_SIZE.test, *(ft.Leaf(ft.Moments(1, y, y * y)) for y in (low, high)))


@given(trees_with_rows())
def test_every_way_to_predict_takes_the_one_route(case):
    tree, rows = case
    expected = [leaf_of(tree, row).stats.prediction for row in rows]
    assert [predict(tree, rows) for predict in WAYS.values()] == [expected] * len(WAYS)


@given(trees_with_rows("classification"), st.sampled_from([1, 65]))
def test_probabilities_are_the_leafs_shares(case, copies):
    tree, rows = case
    expected = [list(map(float, leaf_of(tree, row).stats.shares)) for row in rows]
    assert ft.proba(tree, rows * copies).tolist() == expected * copies


@every_way
@pytest.mark.parametrize(
    "labels",
    [
        ("a", "a\0"),
        (False, True),
        (0, 1),
        (0.5, 1.5),
        (-1, 2**63 + 1),
        (-1, 2**63),
        (0.5, 2**53 + 1),
        (1, 10**400),
        (date(2024, 1, 1), date(2024, 1, 2)),
        (datetime(1970, 1, 1), datetime(9999, 1, 1)),
    ],
)
def test_labels_come_back_as_they_are(predict, labels):
    tree = binary(BY_SIZE.test, leaf(1, 0, labels=labels), leaf(0, 1, labels=labels))
    assert [(type(y), y) for y in predict(tree, cells(0, 9))] == [(type(y), y) for y in labels]


@every_way
def test_a_near_tie_is_settled_exactly(predict):
    assert predict(leaf(10**30, 10**30 + 1), cells(0)) == ["b"]


@every_way
def test_missing_and_unseen_cells_take_the_default(predict):
    assert predict(BY_COLOUR, cells("green", "blue", None, np.nan, pd.NA, "")) == list("baaaaa")
    assert predict(BY_SIZE, cells(9, None, np.nan, pd.NA)) == list("baaa")


@every_way
def test_cells_are_read_as_the_tree_knows_them(predict):
    assert predict(split("x", {"A1": A, "007": B}), cells(7)) == ["b"]
    assert predict(BY_SIZE, cells("9", "NA")) == ["b", "a"]
    assert predict(BY_SIZE, cells(np.float32(9), np.int8(1))) == ["b", "a"]


@every_way
@pytest.mark.parametrize(
    ("tree", "row"),
    [
        (BY_SIZE, {"y": 1}),
        (BY_SIZE, {"x": "big"}),
        (BY_SIZE, {"x": True}),
        (BY_SIZE, {"x": [1]}),
        (BY_SIZE, {"x": date(2024, 1, 1)}),
        (BY_COLOUR, {"x": 1.5}),
        (split("x", {0: A, 1: B}), {"x": True}),
        (binary(ft.IsKnown("x"), A, B, 1), {"y": 1}),
    ],
)
def test_a_cell_that_is_absent_or_cannot_match_is_refused(predict, tree, row):
    with pytest.raises(ft.DataError, match="'x'"):
        predict(tree, [row])


@every_way
def test_numpys_scalars_do_not_round_the_threshold(predict):
    assert predict(binary(ft.AtMost("x", 0.1), A, B), cells(np.float32(0.1))) == ["b"]
    assert predict(binary(ft.AtMost("x", 2**60 - 1), A, B), cells(np.float64(2**60))) == ["b"]


def test_a_table_needs_even_the_columns_that_its_rows_would_not_reach():
    with pytest.raises(ft.DataError, match="'x'"):
        ft.predict(binary(ft.AtMost("z", 0), A, BY_SIZE), [{"z": -1}])


@every_way
def test_a_deep_chain(predict):
    assert predict(chain(5000), cells(0, 4999, 5000)) == list("aba")


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_matched_by_name(frame):
    rows = frame({"other": [1, 2, 3], "x": ["green", None, "red"]})
    assert ft.predict(BY_COLOUR, rows).tolist() == list("baa")


def test_unnamed_rows_which_stay_the_users_own():
    tree, rows = binary(ft.AtMost("x1", 5), A, B), np.array([[9.0, 0], [0, 9]])
    assert ft.predict(tree, rows).tolist() == [ft.predict_one(tree, row) for row in rows]
    assert ft.predict(tree, rows.tolist()).tolist() == ["a", "b"]
    assert rows.flags.writeable


def test_no_rows():
    assert ft.predict(BY_SIZE, []).shape == ft.predictor(BY_SIZE)([]).shape == (0,)
    assert ft.proba(BY_SIZE, []).shape == (0, 2)


def test_a_predictor_is_a_value():
    made = ft.pipe(chain(5000), ft.predictor())
    copy = pickle.loads(pickle.dumps(made))
    made(cells(1))[0] = "changed"
    assert copy == made
    assert copy(cells(1)).tolist() == made(cells(1)).tolist() == ["b"]


def test_trees_of_the_wrong_kind_are_refused():
    with pytest.raises(ft.TreeError, match="regression"):
        ft.proba(means(0, 1), cells(0))
    with pytest.raises(ft.TreeError, match="labels"):
        ft.predict(ft.Binary(A.stats, BY_SIZE.test, A, leaf(0, 1, labels="xy"), 0), cells(9))
    with pytest.raises(ft.DataError, match='task="regression"'):
        ft.score(means(0, 1), ft.dataset({"x": [0, 9], "y": ["a", "b"]}))
    for function in (ft.predict, ft.predict_one, ft.proba, ft.score):
        with pytest.raises(ft.TreeError, match="not list"):
            function(cells(0), BY_SIZE)


def test_scores_equal_scikit_learns():
    rng = np.random.default_rng(0)
    table, weight = {"x": rng.uniform(0, 10, 200)}, rng.random(200) * (rng.random(200) > 0.2)
    for tree, y, metric in [
        (BY_SIZE, rng.choice(["a", "b", "never seen"], 200), accuracy_score),
        (means(2, 7), table["x"] + rng.normal(size=200), r2_score),
    ]:
        for w in (None, weight):
            expected = metric(y, ft.predict(tree, table), sample_weight=w)
            assert ft.score(tree, ft.dataset(table, target=y, weight=w)) == pytest.approx(expected)


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-200, 0), (1e200, 0), (1, 2**60)], ids=str)
def test_r_squared_has_no_unit_or_origin(unit, origin):
    y = [origin + unit * k for k in (-1, 1, 1023, 1025)]
    data = ft.dataset({"x": [0, 1, 8, 9]}, target=y, task="regression")
    tree = means(origin, origin + 1024 * Fraction(unit))
    assert 1 - ft.score(tree, data) == pytest.approx(1 / (512**2 + 1))


def test_r_squared_of_a_constant_target():
    data = ft.dataset({"x": [0, 1, 9], "y": [0.1] * 3})
    tenth = Fraction(1, 10)
    assert (ft.score(means(tenth, tenth), data), ft.score(means(tenth, 1), data)) == (1, 0)
