import json
import pickle
from datetime import date, timedelta

import numpy as np
import pytest

import funtree as ft
from funtree.data.columns import MARKERS
from tests.export.engines import engine_for

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

TYPES = {"n": "integer", "x": "float8", "word": "text", "flag": "boolean", "day": "date"}
TYPES |= {"zip": "integer", "fill_1": "float8"}


def table(seed, gaps):
    """Features of every kind, each of which says something of the others."""
    rng = np.random.default_rng(seed)
    noisy = rng.random(200) + rng.normal(size=(7, 200)) / 5
    columns = {
        "n": (noisy[0] * 20).astype(int).tolist(),
        "x": noisy[1].tolist(),
        "word": ["it's" if z < 0.3 else "b%" if z < 0.6 else "c" for z in noisy[2]],
        "flag": (noisy[3] > 0.5).tolist(),
        "day": [date(2024, 1, 1) + timedelta(int(z * 300)) for z in noisy[4]],
        "zip": (noisy[5] * 4).astype(int).tolist(),
        "fill_1": [z if z < 0.9 else None for z in noisy[6].tolist()],
    }
    y = np.where((noisy > 0.5).sum(axis=0) % 3 == 1, "yes", "no").tolist()
    blanked = {
        k: [None if rng.random() < gaps else c for c in cells] for k, cells in columns.items()
    }
    return blanked | {"y": y}


@pytest.fixture(scope="module")
def model():
    data = ft.dataset(table(0, gaps=0), categorical=["zip"])
    return ft.model(ft.cart(data), data=data, fill=True)


@pytest.fixture(scope="module")
def rows():
    columns = table(1, gaps=0.3)
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def test_columns_without_gaps_in_training_get_fillers(model):
    assert set(model.fillers) == set(TYPES) - {"fill_1"}
    assert all(ft.depth(each) <= 6 for each in model.fillers.values())
    stump = model.with_tree(ft.collapse(ft.collapse(model.tree, (0,)), (1,)))
    assert set(stump.fillers) == {model.tree.feature} - {"fill_1"}


def test_every_way_of_predicting_fills_first(model, rows):
    def complete(row):
        fills = {k: ft.predict_one(tree, row) for k, tree in model.fillers.items()}
        return row | {name: value for name, value in fills.items() if row[name] is None}

    whole, tree = list(map(complete, rows)), model.tree
    expected = ft.predict(tree, whole).tolist()
    assert expected != ft.predict(tree, rows).tolist()
    assert ft.predict(model, rows).tolist() == ft.predictor(model)(rows).tolist() == expected
    assert ft.predict(model, rows[:9]).tolist() == expected[:9]
    assert [ft.predict_one(model, row) for row in rows] == expected
    for row, filled in zip(rows, whole, strict=True):
        rule = ft.explain(model, row)
        assert rule.covers(row) and rule.stats == ft.explain(tree, filled).stats
    for function in (ft.leaf_ids, ft.proba, ft.blend):
        assert (function(model, rows) == function(tree, whole)).all()
    assert ft.score(model, rows) == ft.evaluate(model, data=rows).accuracy
    assert ft.score(model, rows) == ft.score(model.with_tree(tree), whole)


@pytest.mark.parametrize("name", TYPES)
def test_a_whole_column_may_be_blank(model, rows, name):
    blank = [row | {name: None} for row in rows]
    with pytest.warns(ft.DataWarning) as notes:
        assert ft.predict(model, blank).tolist() == [ft.predict_one(model, row) for row in blank]
    said = f"column {name!r} is missing in 200 rows, and was filled in"
    assert (said in [str(note.message) for note in notes]) == (name in model.fillers)


def test_fillers_are_saved(model, tmp_path):
    ft.save(model, path=tmp_path / "model.json")
    loaded = ft.load(tmp_path / "model.json")
    assert (
        loaded == model == pickle.loads(pickle.dumps(model)) != ft.Model(model.tree, model.schema)
    )
    assert hash(loaded) == hash(model)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda pairs: {"day": pairs[0][1]}, "list of pairs"),
        (lambda pairs: [["other", pairs[0][1]]], "never asks about"),
        (lambda pairs: [["word", pairs[0][1]]], "holds text, but its filler gives date"),
        (lambda pairs: [pairs[0], pairs[0]], "one filler at most"),
        (lambda pairs: [["day", 7]], "not a tree file"),
    ],
)
def test_damaged_fillers_are_named(model, damage, message):
    document = json.loads(ft.to_json(model))
    with pytest.raises(ft.TreeError, match=f"its fillers.*{message}"):
        ft.from_json(json.dumps(document | {"fillers": damage(document["fillers"])}))


def outputs(subject, rows):
    shares = ft.proba(subject, rows)
    yield {}, ft.predict(subject, rows).tolist()
    yield {"output": "leaf"}, ft.leaf_ids(subject, rows).tolist()
    yield {"output": "proba", "label": "no"}, shares[:, 0].tolist()


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres"])
def test_sql_gives_labels_leaves_and_probabilities(model, rows, dialect):
    shrunk = model.with_tree(ft.shrink(model.tree))
    with engine_for(dialect) as engine:
        engine.load(TYPES, rows)
        for subject in (shrunk, shrunk.tree):
            for options, expected in outputs(subject, rows):
                assert engine.select(ft.to_sql(subject, dialect=dialect, **options)) == expected
        short = model.with_tree(ft.prune(model.tree, alpha=1))
        readable = ft.to_sql(short, dialect=dialect, output="leaf", readable=True)
        assert engine.select(readable) == ft.leaf_ids(short, rows).tolist()


def test_python_gives_labels_leaves_and_probabilities(model, rows):
    shrunk = model.with_tree(ft.shrink(model.tree))
    every = [dict(zip(("no", "yes"), row, strict=True)) for row in ft.proba(shrunk, rows)]
    for options, expected in [*outputs(shrunk, rows), ({"output": "proba"}, every)]:
        module = {}
        exec(ft.to_python(shrunk, **options), module)
        assert list(map(module["predict"], rows)) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "odds"}, "output must be one of"),
        ({"output": "proba"}, "more than two labels: give label="),
        ({"output": "proba", "label": "d"}, "'d' is no label"),
        ({"label": "a"}, "label= is for output='proba'"),
    ],
)
def test_an_output_that_cannot_be_given_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ft.to_sql(ft.cart(ft.dataset({"x": [1, 2, 3], "y": ["a", "b", "c"]})), **options)


@pytest.mark.parametrize("codes", [[10, 20, 30], [date(2024, 1, day) for day in (1, 2, 3)]])
@pytest.mark.parametrize("declared", ["integer", "text"])
def test_in_sqlite_a_word_among_codes_is_a_new_category_and_no_gap(codes, declared):
    zones = [codes[0]] * 20 + [codes[1]] * 20 + [codes[2]] * 10
    columns = {"zone": zones, "x": range(50), "y": ["a"] * 40 + ["b"] * 10}
    data = ft.dataset(columns, categorical=["zone"])
    model = ft.model(ft.cart(data), data=data, fill=True)
    gaps = [None, " ", " N/A\t", *sorted(MARKERS)]
    rows = [{"zone": cell, "x": 49} for cell in ["SW1", "other", *map(str, codes), *gaps]]
    expected = ["a", "a", "a", "a", "b"] + ["b"] * len(gaps)
    assert [ft.predict_one(model, row) for row in rows] == expected
    with engine_for("sqlite") as engine:
        assert engine.predict(model, {"zone": declared, "x": "integer"}, rows) == expected


def test_a_trend_survives_filling_if_the_model_is_told_of_it():
    rng = np.random.default_rng(0)
    debt = rng.random(200)
    savings = 1 - debt + rng.normal(size=200) / 10
    data = ft.dataset({"debt": debt, "savings": savings, "y": debt + 5 * savings})
    tree = ft.cart(data, monotone={"debt": +1}, max_depth=4)
    rising = {"debt": np.linspace(0, 1, 20), "savings": [None] * 20}
    untold = ft.model(tree, data=data, fill=True)
    told = ft.model(tree, data=data, fill=True, monotone={"debt": +1})
    assert (np.diff(ft.predict(untold, rising)) < 0).any()
    assert (np.diff(ft.predict(told, rising)) >= 0).all()
    assert "savings" in told.fillers
    with pytest.raises(ft.DataError, match="dept"):
        ft.model(tree, data=data, fill=True, monotone={"dept": +1})
