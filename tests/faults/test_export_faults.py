"""Exported code reads a padded or differently cased cell as `predict` does."""

import sqlite3
from contextlib import closing
from datetime import date

import pytest

import funtree as ft
from tests.export.engines import DIALECTS, engine_for
from tests.samples import leaf, split

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

LEVELS = [
    "rest",
    "Pro",
    "New York",
    "us",
    "US",
    "ok",
    "ok ",
    "Café",
    "Москва",
    "北京",
    "izmir",
    "οδός",
]
MEANT = {
    **{level: level for level in LEVELS},
    **dict.fromkeys(["pro", " PRO\t", "\xa0pRo\u3000"], "Pro"),
    **dict.fromkeys(["new york", " NEW    york ", "new\t\xa0York"], "New York"),
    **{" us": "us", "US ": "US", "CAFÉ": "Café", " москва": "Москва", "北京\u3000": "北京"},
    **{"ΟΔΌΣ": "οδός", "Cafe": "rest"},
    **dict.fromkeys(["Us", " ok", "OK", "newyork", "p ro", "İzmir", "", "  ", None], "rest"),
}


@pytest.fixture(scope="module", params=DIALECTS)
def engine(request):
    with engine_for(request.param) as started:
        yield started


@pytest.mark.parametrize("grow", [ft.cart, ft.id3])
def test_a_category_matches_in_any_case_or_spacing(engine, grow):
    cells = ["rest"] * 20 + LEVELS
    data = ft.dataset({"x": cells, "y": cells}, keep=["x"])
    rows, expected = [{"x": cell} for cell in MEANT], list(MEANT.values())
    for tree in grow(data), ft.model(grow(data), data):
        assert engine.predict(tree, {"x": "text"}, rows) == expected
        exec(ft.to_python(tree), module := {})
        assert list(map(module["predict"], rows)) == ft.predict(tree, rows).tolist() == expected


def test_only_a_row_in_another_spelling_pays_for_matching_it():
    cells = ["Free", "Pro", "Team"] * 5
    data = ft.dataset({"plan": cells, "y": cells}, keep=["plan"])
    query = f"SELECT {ft.to_sql(ft.model(ft.id3(data), data))} FROM (SELECT ? AS plan)"
    lowered = []
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.create_function("lower", 1, lambda cell: lowered.append(cell) or cell.lower())
        for cell, meant in ("Free", "Free"), ("Pro", "Pro"), ("Team", "Team"), ("TEAM", "Team"):
            assert connection.execute(query, [cell]).fetchone() == (meant,)
        connection.execute(query, [None])
    assert set(lowered) == {"TEAM"}


def test_fillers_read_their_cells_in_the_same_way(engine):
    table = {"plan": ["Free", "Free", "Pro"], "tier": ["Low", "Low", "Very High"], "y": list("aab")}
    data = ft.dataset({name: cells * 9 for name, cells in table.items()})
    model = ft.model(ft.cart(data), data, fill=True)
    rows = [{"plan": plan, "tier": "very  high "} for plan in (" ", None, "PRO", " free")]
    assert engine.predict(model, {"plan": "text", "tier": "text"}, rows) == list("bbba")


def test_sqlite_parses_a_phrase_at_its_deepest_nesting_under_a_filler():
    tree = filler = split("x", {"a b": leaf(1, 0), "c d": leaf(0, 1)})
    for _ in range(9):
        tree = split("x", {"a b": tree, "e f": leaf(1, 0), "c d": tree})
    schema = ft.Schema([ft.Feature("x", "text")])
    with engine_for("sqlite") as engine:
        for each in tree, ft.Model(tree, schema, {"x": filler}):
            assert engine.predict(each, {"x": "text"}, [{"x": "C  D"}]) == ["b"]


def test_sqlite_reads_a_padded_date():
    tree = ft.cart(ft.dataset({"x": [date(2024, 1, 1)] * 2 + [date(2024, 3, 1)], "y": list("aab")}))
    with engine_for("sqlite") as engine:
        assert engine.predict(tree, {"x": "text"}, [{"x": " 2024-03-01 "}]) == ["b"]
