import pickle
import warnings
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import funtree as ft
from funtree.core.model import needs, schema_of
from funtree.export.tree_file import model_from_json
from funtree.strategies import datasets, prunings_of

SIZES = pd.Categorical(["s", "l", "m", "s"], categories=["s", "m", "l"], ordered=True)
TABLE = {
    "y": [*"abba"],
    "note": [*"wxyz"],
    "age": [30, None, 61, 18],
    "size": SIZES,
    "zip": [10115, 80331, 10115, 80331],
    "day": [date(2024, 1, day) for day in (9, 2, 5, 5)],
}
DATA = ft.dataset(TABLE, target="y", ignore="note", categorical="zip")


def fitted(table, **options):
    data = ft.dataset(table, **options)
    return ft.model(ft.cart(data), data=data)


def test_a_dataset_knows_its_table():
    assert DATA.schema == ft.Schema(
        [
            ft.Feature("age", "number", True, range=(18, 61), gaps=True, decimals=0),
            ft.Feature("size", "text", True, ("s", "m", "l"), gaps=False),
            ft.Feature("zip", "number", False, (10115, 80331), gaps=False),
            ft.Feature("day", "date", True, range=(date(2024, 1, 2), date(2024, 1, 9)), gaps=False),
        ],
        target="y",
        task="classification",
        columns=tuple(TABLE),
        ignored=("note",),
    )
    bare = pickle.loads(pickle.dumps(ft.dataset(np.eye(2), target=["a", "b"]))).schema
    assert (bare.target, bare.columns, bare.named) == (None, ("x0", "x1"), False)


def test_a_bare_tree_implies_a_poorer_schema():
    tree = ft.cart(ft.dataset({"x": [1, 3, 5, 7], "unused": [0] * 4, "y": [*"abba"]}))
    implied = ft.Feature("x", "number", True, range=(2, 6))
    assert schema_of(tree) == needs(tree) == ft.Schema([implied], task="classification")


def test_a_model_is_a_value():
    model = ft.model(data=DATA)(
        ft.id3(ft.dataset({"zip": [1, 2], "y": [*"ab"]}, categorical="zip"))
    )
    assert pickle.loads(pickle.dumps(model)) == model == ft.Model(model.tree, DATA.schema)
    assert len({model, ft.model(model, data=DATA), model.with_tree(ft.collapse(model.tree))}) == 2
    assert ft.predict(model, {"zip": [2, 1]}).tolist() == ["b", "a"]  # levels of the tree's own


@pytest.mark.parametrize(
    "table, said",
    [
        ({"height": [1, 2], "y": [*"ab"]}, "asks about 'height', which is no feature"),
        ({"size": [1, 2], "y": [*"ab"]}, "tests 'size' as number, but its table has it as text"),
        ({"age": [1, 2], "y": [0.5, 1.5]}, "is for regression, but its table for classification"),
    ],
)
def test_a_tree_of_another_table_is_refused(table, said):
    with pytest.raises(ft.TreeError, match=said):
        ft.model(ft.cart(ft.dataset(table)), data=DATA)


def test_what_edits_a_tree_edits_a_model():
    model = fitted({"x": [1, 2], "y": [*"ab"]})
    assert ft.prune(model, alpha=1) == model.with_tree(ft.Leaf(model.tree.stats))


def test_what_only_looks_at_a_tree_takes_a_model():
    data = ft.example("loan15")
    tree = ft.id3(data)
    model, row = ft.model(tree, data=data), data.rows()[0]
    looks = [ft.leaf_count, ft.depth, ft.leaves, ft.rules, ft.importances, ft.to_text, ft.to_sql]
    looks += [ft.to_python, ft.score(data=data)]
    looks += [ft.predict_one(row=row), ft.explain(row=row)]
    for look in looks:
        assert look(model) == look(tree)
    for draw in ft.to_svg, ft.to_dot, ft.to_html:  # a Model's picture also names its target
        assert data.target.name in draw(model) and data.target.name not in draw(tree)
    for look in ft.predict, ft.proba, ft.blend, lambda x, rows: ft.predictor(x)(rows):
        assert np.array_equal(look(model, data), look(tree, data))


def test_booleans_stand_for_numbers_by_the_table_and_not_by_the_thresholds():
    flags = fitted({"x": [0, 0, 1, 1], "y": [*"aabb"]})
    assert ft.predict(flags, {"x": [True, False]}).tolist() == ["b", "a"]
    amounts = fitted({"x": [0, 0, 1, 900], "y": [*"aabb"]})
    assert amounts.tree == flags.tree
    with pytest.raises(ft.DataError, match="holds the boolean"):
        ft.predict(amounts, {"x": [True, False]})


def test_rows_without_names_are_matched_by_place():
    rows = [["a", 7, 1, 5], ["b", 8, 2, 5], ["a", 9, 1, 5]]
    model = fitted(rows, target=0, ignore=1)
    for row in ["?", 0, 2, 5], [0, 2, 5], [2, 5]:
        assert ft.predict(model, [row])[0] == ft.predict_one(model, row) == "b"
        assert ft.explain(model, row).prediction == "b"
    assert ft.predict(model, {"x0": [1], "x1": [1], "x2": [2]})[0] == "b"  # these are names
    for predict, rows in (ft.predict, [[2]]), (ft.predict_one, [2] * 5):
        with pytest.raises(ft.DataError, match="has 4, or 3 without 'x0', or 2 without 'x0', 'x1'"):
            predict(model, rows)
    named = fitted({"y": [*"ab"], "same": [0, 0], "x": [1, 2]}, target="y")
    assert ft.predict(named, np.array([[0, 2], [2, 0]])).tolist() == ["b", "a"]


@pytest.mark.parametrize("bare", [False, True])
def test_names_and_categories_match_in_any_case_where_one_can_be_meant(bare):
    model = fitted({"plan": ["monthly", "yearly", "yearly"], "y": [*"abb"]})
    subject, row = model.tree if bare else model, {"PLAN ": "Monthly"}
    assert ft.predict(subject, [row] * 100)[0] == ft.predict_one(subject, row) == "a"
    assert ft.explain(subject, row).prediction == "a"
    assert [rule.prediction for rule in ft.rules(subject) if rule.covers(row)] == ["a"]
    with pytest.raises(ft.DataError, match="could be any of 'PLAN', 'Plan'"):
        ft.predict(subject, {"PLAN": ["monthly"], "Plan": ["yearly"]})


def test_one_column_of_the_table_does_not_stand_for_another():
    model = fitted({"x": [1, 2], "X": [0, 0], "y": [*"ab"]})
    with pytest.raises(ft.DataError, match="no column 'x'"):
        ft.predict(model, {"X": [2]})


def test_exported_python_reads_categories_as_predict_does():
    table = {"plan": ["monthly", "yearly"] * 3, "zip": [1, 1, 2, 2, 2, 2], "y": [*"abcccc"]}
    model, module = fitted(table, categorical="zip"), {}
    exec(ft.to_python(model), module)
    rows = [{"plan": p, "zip": z} for p in ("Monthly", " YEARLY", "new") for z in (1, "UNKNOWN")]
    expected = [ft.predict_one(model, row) for row in rows]
    assert list(map(module["predict"], rows)) == expected
    assert expected[:4] == [*"acbc"]


ODD = [
    None,
    True,
    0,
    7,
    1.5,
    "",
    "7",
    "007",
    "NA",
    "A",
    "true",
    date(2024, 1, 1),
    datetime(2024, 1, 1),
]


def accepts(model, rows):
    with warnings.catch_warnings(action="ignore", category=ft.DataWarning):
        try:
            ft.predict(model, rows)
        except ft.DataError:
            return False
    return True


@settings(max_examples=40)
@given(datasets(), st.data())
def test_a_model_accepts_the_same_rows_after_pruning_and_after_saving(data, draw):
    whole = ft.model(ft.cart(data), data=data)
    pruned = whole.with_tree(draw.draw(prunings_of(whole.tree)))
    loaded = model_from_json(ft.to_json(pruned))
    assert loaded == pruned
    usual = data.rows()[0]
    for name in data.names:
        for cell in ODD:
            rows = [usual | {name: cell}]
            # A column that no question is left to ask about is not read at all.
            expected = accepts(whole, rows) or name not in pruned.needs
            assert accepts(pruned, rows) == accepts(loaded, rows) == expected
