"""Ids, and the column that a target was made from, are no features unless they are kept."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import funtree as ft
from funtree.errors import DataWarning
from funtree.sklearn import TreeClassifier

RANDOM = np.random.default_rng(0)
HOMES = {
    "area": RANDOM.uniform(30, 200, 60),
    "town": RANDOM.choice(["Bern", "Rome"], 60),
    "price": RANDOM.uniform(100, 900, 60),
    "sold": RANDOM.choice(["no", "yes"], 60),
}
PANDAS, POLARS, ARROW = pd.DataFrame(HOMES), pl.DataFrame(HOMES), pa.table(HOMES)


def beside(name, cells, **options):
    rows = range(len(cells))
    table = {name: cells, "other": [i % 3 for i in rows], "y": ["ab"[i % 2] for i in rows]}
    return ft.dataset(table, **options)


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
@pytest.mark.parametrize(
    ("table", "target", "source"),
    [
        (PANDAS, np.log(PANDAS.price), "price"),
        (PANDAS, np.log(PANDAS.price.to_numpy()), "price"),
        (PANDAS, PANDAS.price > 500, "price"),
        (PANDAS, PANDAS[["sold"]], "sold"),
        (PANDAS, PANDAS.sold.tolist(), "sold"),
        (PANDAS, pd.factorize(PANDAS.sold)[0], "sold"),
        (PANDAS, (PANDAS.sold == "yes").rename("label"), "sold"),
        (POLARS, POLARS["price"] / POLARS["area"], "price"),
        (ARROW, ARROW["sold"], "sold"),
        (ARROW, pc.negate(ARROW["price"]), "price"),
        (HOMES, HOMES["price"], "price"),
        (PANDAS, np.log(HOMES["price"]).round(2), "price"),
        (PANDAS, HOMES["price"].clip(200, 800), "price"),
        (PANDAS[:6], HOMES["price"][:6], "price"),
        (PANDAS[:8], list(HOMES["sold"][:8]), "sold"),
    ],
    ids=range(15),
)
def test_the_column_that_a_target_is_made_from_is_no_feature(table, target, source):
    assert ft.dataset(table, target=target).names == tuple(n for n in HOMES if n != source)


def test_a_column_of_an_array_is_no_feature_of_its_own_copy():
    grid = RANDOM.random((30, 3))
    with pytest.warns(DataWarning, match="'x1' is left out"):
        assert ft.dataset(grid, target=grid[:, 1].copy()).names == ("x0", "x2")
    assert ft.dataset(grid, target=grid[:, 1] ** 2).names == ("x0", "x1", "x2")


@pytest.mark.parametrize("labels", [[False, True, True], ["low", "mid", "high"]])
def test_a_feature_that_merely_decides_the_target_stays_with_a_note(labels):
    bands = np.array(labels)[np.digitize(HOMES["price"], [300, 600])]
    with pytest.warns(DataWarning, match="'price' alone settles the target.*ignore='price'"):
        data = ft.dataset(PANDAS, target=bands)
    assert (data.names, len(data.notes)) == (tuple(HOMES), 1)
    for advice in "ignore", "keep":
        assert ft.dataset(PANDAS, target=bands, **{advice: "price"}).notes == ()


def test_a_feature_that_nearly_decides_the_target_gets_no_note():
    table = {"x": np.arange(5000.0), "gaps": np.full(5000, np.nan), "halves": [0, 1] * 2500}
    target = table["x"] > 2500
    target[1] = True
    assert ft.dataset(table, target=target).notes == ()


def test_a_truth_table_keeps_the_input_that_its_output_copies():
    assert ft.dataset({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, target=[0, 0, 1, 1]).notes == ()


def test_a_source_can_be_kept():
    tomorrow = PANDAS.price.shift(-1, fill_value=0)
    with pytest.warns(DataWarning, match="give keep='price'"):
        ft.dataset(PANDAS, target=tomorrow)
    data = ft.dataset(PANDAS, target=tomorrow, keep="price")
    assert (data.names, data.notes) == (tuple(HOMES), ())
    assert data.column("price").cells() == PANDAS.price.tolist() != data.target.cells()


def test_pandas_series_are_paired_by_their_index():
    frame = pd.DataFrame({"x": [3, 1, 4, 2], "y": list("baba"), "w": [30, 10, 40, 20]})
    expected = ft.dataset(frame.sort_values("x"), target="y", weight="w")
    assert ft.dataset(frame.sort_values("x"), target=frame.y, weight=frame.w) == expected
    assert ft.dataset(frame[["x"]].sort_values("x"), target=frame.y, weight=frame.w) == expected
    assert (
        ft.dataset({"x": frame.x.sort_values(), "w": frame.w, "y": frame.y}, weight="w") == expected
    )
    assert ft.dataset(frame[frame.x > 2], target=frame.y).target.cells() == ["b", "b"]


def test_series_that_cannot_be_paired_are_refused():
    frame = pd.DataFrame({"x": [2, 1]}, index=["p", "q"])
    target = pd.Series(["b", "a"], name="y")
    with pytest.raises(ft.DataError, match=r"index of 'y'.*\.to_numpy\(\)"):
        ft.dataset(frame, target=target)
    assert ft.predict_one(ft.cart(ft.dataset(frame, target=target.to_numpy())), {"x": 2}) == "b"


@pytest.mark.parametrize(
    ("table", "target"),
    [
        (POLARS.sort("area"), POLARS["sold"]),
        (ARROW.sort_by("area"), ARROW["sold"]),
        (PANDAS.sort_values("area", ignore_index=True), PANDAS.sold),
    ],
    ids=["polars", "arrow", "pandas"],
)
def test_a_column_in_another_order_is_refused(table, target):
    with pytest.raises(ft.DataError, match="in another order: give target='sold'"):
        ft.dataset(table, target=target)


def test_an_estimator_uses_every_column_of_x():
    x = pd.DataFrame({"amount": [1, 2, 8, 9], "id": [4, 1, 3, 2]}, index=[3, 2, 1, 0])
    fitted = TreeClassifier().fit(x, list("aabb"), sample_weight=x["amount"])
    assert fitted.tree_.test == ft.AtMost("amount", 5)
    assert fitted.tree_.stats.mass == (3, 17)
    assert TreeClassifier().fit(x, list("baba")).tree_.test.feature == "id"


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("customer", [f"C-{n}" for n in range(14)]),
        ("customer", [f"C-{n % 38}" for n in range(40)]),
        *[(name, [3, 1, 2, 7]) for name in ("ID", "PassengerId", "row_no", "userid", "Unnamed: 0")],
        *[(name, range(1, 18)) for name in ("编号", "序号", "用户ID", "Sample code number")],
        *[(name, range(1, 18)) for name in ("policy_number", "Loan Number", "Sl No", "listingid")],
    ],
)
def test_an_id_is_left_out_unless_it_is_kept(name, cells):
    with pytest.warns(DataWarning, match=f"looks like an id: to use it, give keep={name!r}"):
        assert beside(name, cells).names == ("other",)
    for kept in beside(name, cells, keep=name), beside(name, cells, categorical=name):
        assert (kept.names, kept.notes) == ((name, "other"), ())


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *[(name, range(1, 11)) for name in ("x", "paid", "price index", "atomic number")],
        ("store_id", [1, 2, 3] * 5),
        ("id", [0.5, 1.5, 2.5]),
        ("colour", list("pqrstu")),
        ("model", [f"M{n % 30}" for n in range(40)]),
    ],
)
def test_what_is_no_id(name, cells):
    assert beside(name, cells).names == (name, "other")


def test_the_only_feature_stays():
    assert ft.dataset({"id": [1, 2, 3], "y": list("aab")}).names == ("id",)


def test_a_column_cannot_be_both_kept_and_ignored():
    with pytest.raises(ft.DataError, match="both keep= and ignore="):
        beside("id", [1, 2], keep="id", ignore="ID")
