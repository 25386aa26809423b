"""Rows that are read in batches get the notes that they would get all at once."""

import warnings

import pandas as pd
import pytest

import funtree as ft

TRAINING = pd.DataFrame(
    {"share": [0, 0, 1, 1] * 3, "plan": [*"pqpq"] * 3, "twin": [1, 1, 2, 2] * 3}
).assign(y=[*"abcc"] * 3)
ROWS = {
    "far at first": {"share": [-9] * 1600 + [0] * 2400},
    "mostly far": {"share": [-9, 0, 0] * 500 + [-9] * 2500},
    "new plans": {"plan": ["p"] * 990 + [f"plan {i}" for i in range(3000)] + [None] * 10},
    "blank at last": {"share": [0] * 2000 + [None] * 2000},
}


def notes(function, *args, **options):
    with warnings.catch_warnings(record=True, action="always", category=ft.DataWarning) as caught:
        function(*args, **options)
    return [str(each.message) for each in caught]


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("kind", ["tree", "model", "filling"])
def test_batches_get_the_notes_of_the_whole(cli, monkeypatch, rows, kind):
    data = ft.dataset(TRAINING)
    model = ft.model(ft.cart(data), data=data, fill=kind == "filling")
    model = model.tree if kind == "tree" else model
    table = pd.DataFrame({"share": 0.0, "plan": "p", "twin": 1, "y": "a"} | ROWS[rows])
    expected = notes(ft.predict, model, table)
    assert bool(expected) == (kind != "tree" and rows != "far at first")

    monkeypatch.setattr("funtree.large.predicting.BATCH", 5000)
    ft.save(model, path="tree.json")
    table.to_csv("rows.csv", index=False)
    printed = cli("predict tree.json rows.csv --proba --leaf").err
    assert printed.splitlines() == [f"funtree: note: {note}" for note in expected]

    for start in range(0, len(table), 1000):
        table[start : start + 1000].to_parquet(f"part-{start}.parquet")
    assert notes(ft.predict_into, model, source="part-*.parquet", folder="out") == expected
    with warnings.catch_warnings(action="ignore"):
        scan = ft.scan("part-*.parquet", keep="plan")
    for measure in ft.evaluate, ft.segments:
        assert notes(measure, model, data=scan) == expected
