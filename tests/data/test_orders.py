"""A declared order gives the table that an ordered categorical does, however it is read."""

import sqlite3

import pandas as pd
import pytest

import funtree as ft
from funtree.sklearn import TreeRegressor

ORDERS = {"words": ["none", "low", "medium", "high"], "codes": [30, 10, 40, 20]}


def frame(levels):
    places = [0, 1, 3, 3, 1, 0, 3, 1] * 3  # one level never occurs
    cells = [None, *(levels[place] for place in places)]
    return pd.DataFrame({"size": pd.Series(cells, dtype=object), "y": [1.5, *places]})


@pytest.mark.parametrize("levels", ORDERS.values(), ids=ORDERS)
def test_every_source_gives_the_tree_of_an_ordered_categorical(levels, tmp_path):
    table = frame(levels)
    table.to_csv(text := tmp_path / "t.csv", index=False)
    table.to_parquet(parts := tmp_path / "t.parquet")
    typed = ft.dataset(table.astype({"size": pd.CategoricalDtype(levels, ordered=True)}))
    ordered = {"SIZE": [str(level).upper() for level in levels]}
    for data in ft.dataset(table, ordered=ordered), ft.read(text, ordered=ordered):
        assert data.features[0].codes.tolist() == typed.features[0].codes.tolist()
    ordered = {"size": levels}
    for source, data in (ft.dataset, table), (ft.read, text), (ft.scan, parts):
        data = source(data, ordered=ordered)
        assert data.schema["size"].levels == tuple(levels) and data.schema["size"].ordered
        assert ft.cart(data) == ft.cart(typed)


@pytest.mark.parametrize("levels", ORDERS.values(), ids=ORDERS)
def test_the_flag_reaches_a_saved_model_its_proofs_and_its_exports(cli, levels):
    frame(levels).to_csv("t.csv", index=False)
    flag = f"--ordered size={','.join(map(str, levels))}"
    cli.out(f"fit t.csv {flag} --monotone size=up --no-prune --save tree.json")
    assert "size (4 ordered levels, 1 missing)" in cli.out(f"fit t.csv {flag} --no-prune")
    assert "one target: name one of 'y', 'size'" in cli.error("fit t.csv --target y,size")
    model, rows = ft.load("tree.json"), {"size": levels}
    predicted = ft.predict(model, rows).tolist()
    assert predicted == sorted(predicted) and len(set(predicted)) == 3
    pd.DataFrame(rows).to_csv("new.csv", index=False)
    assert [row["prediction"] for row in cli.json("predict tree.json new.csv")] == predicted
    pd.DataFrame(rows).to_sql("t", base := sqlite3.connect(":memory:"))
    answers = base.execute(f"select {cli.out('export tree.json --to sql')} from t").fetchall()
    base.close()
    assert [answer for (answer,) in answers] == pytest.approx(predicted)
    assert ft.monotonicity_violation(model, feature="size") is None


def test_an_empty_column_takes_its_declared_levels(tmp_path):
    table = pd.DataFrame({"size": [None] * 4, "x": range(4), "y": list("aabb")})
    table.to_csv(text := tmp_path / "t.csv", index=False)
    table.to_parquet(parts := tmp_path / "t.parquet")
    for source, given in (ft.dataset, table), (ft.read, text), (ft.scan, parts):
        data = source(given, ordered={"size": ["low", "high"]})
        assert data.schema["size"].levels == ("low", "high")
        assert list(ft.needs(ft.cart(data))) == ["x"]


@pytest.mark.parametrize(
    ("ordered", "cause"),
    [
        ({"size": ["low", "high"]}, "every level of 'size', and lacks 'none'"),
        ({"size": ["none", "low", "Low", "high"]}, "lists 'low' twice"),
        ({"size": ["none", "", "low", "high"]}, "a missing value"),
        ({"size": {"none", "low", "high"}}, "levels in order, as in"),
        ("size", "levels in order, as in"),
        ({"sise": ["low"]}, "no column 'sise'"),
        ({"y": [0, 1]}, "is for features"),
    ],
)
def test_a_faulty_order_is_refused(ordered, cause):
    with pytest.raises(ft.DataError, match=cause):
        ft.dataset(frame(ORDERS["words"]), ordered=ordered)


@pytest.mark.parametrize(
    ("target", "remedy"),
    [
        (["y"], "give target='y', without a list$"),
        (["y", "size"], "give target='y', without a list, and grow a tree for each"),
        (frame(ORDERS["words"]), "2 columns were given: grow a tree for each"),
        ([[1, 2]] * 25, "take one from each list"),
        (["z"], "1 value: give one for each row, or a column's name"),
    ],
)
def test_a_list_as_the_target_is_told_what_to_do(target, remedy):
    with pytest.raises(ft.DataError, match=remedy):
        ft.dataset(frame(ORDERS["words"]), target=target)


def test_a_grid_over_a_missing_pruner_is_told_what_to_do():
    with pytest.raises(ValueError, match=r"prune__alpha.*give it prune=funtree\.prune"):
        TreeRegressor().set_params(prune__alpha=1)
    advised = TreeRegressor(prune=ft.prune).set_params(prune__alpha=100)
    assert ft.leaf_count(advised.fit([[1], [2]], [1.5, 2.5]).tree_) == 1
