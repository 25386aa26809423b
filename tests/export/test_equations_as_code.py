"""SQL and Python give the very floats that `predict` does for a tree with equations."""

from decimal import Decimal
from math import nan

import pytest

import funtree as ft
from tests.export.cases import HOSTILE
from tests.export.engines import DIALECTS, engine_for
from tests.linear_trees import GRID, linear_model, long_equation

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

TYPES = {"a": "float8", "b": "float8", "c": "text"}
ROWS = GRID[::7]
UNTIDY = [{"a": nan, "b": 0.3, "c": " RED"}, {"a": 0.7, "b": nan, "c": " "}]
MODELS = [linear_model(seed, fill=seed % 2) for seed in range(6)]


@pytest.fixture(scope="module", params=DIALECTS)
def engine(request):
    with engine_for(request.param) as started:
        yield started


def expected(tree, rows):
    return [ft.predict_one(tree, row) for row in rows]


def held(engine, rows):
    return [row for row in rows if all(map(engine.holds, row.values()))]


def in_python(tree, rows):
    module = {}
    exec(ft.to_python(tree), module)
    return list(map(module["predict"], rows))


def test_missing_unseen_and_far_out_cells_in_python():
    for model in MODELS:
        assert in_python(model, ROWS + UNTIDY) == expected(model, ROWS + UNTIDY)


def test_missing_unseen_and_far_out_cells_in_sql(engine):
    rows = held(engine, ROWS + UNTIDY)
    engine.load(TYPES, rows)
    for model in MODELS:
        found = engine.select(ft.to_sql(model, dialect=engine.dialect))
        assert found == expected(model, rows)


def test_readable_sql_calculates_in_floats(engine):
    rows = held(engine, ROWS)
    engine.load(TYPES, rows)
    for model in MODELS:
        found = engine.select(ft.to_sql(model, dialect=engine.dialect, readable=True))
        assert found == pytest.approx(expected(model, rows), rel=1e-12)


@pytest.mark.parametrize("sql_type", ["integer", "bigint", "decimal(18, 3)"])
def test_whole_and_decimal_columns(engine, sql_type):
    tree = ft.leaf(ft.Equation(1, [ft.Slope("x", 3, -4, 2e9), ft.Slope("y", 0.1, 0, 9)], 0, 1e10))
    cell = Decimal("7.125") if "," in sql_type else 7
    rows = [{"x": x, "y": cell} for x in (2_000_000_000, -5, 0, None)]
    assert engine.predict(tree, dict.fromkeys("xy", sql_type), rows) == expected(tree, rows)


def test_hostile_names(engine):
    names = [name for name in HOSTILE if "%" not in name and engine.names(name)]
    equation = long_equation(len(HOSTILE), names)
    tree, types = ft.leaf(equation), dict.fromkeys(equation.features, "float8")
    rows = [dict.fromkeys(types, x) for x in (0.3, None)]
    assert engine.predict(tree, types, rows) == in_python(tree, rows) == expected(tree, rows)


def test_neither_many_terms_nor_a_deep_tree_pass_the_limits_of_sqlite():
    equation = long_equation(1100)
    town = ft.Effects("town", {"New York": 0.1, "O'Hara": 0.7}, 0.2, 0.3)
    deep = ft.leaf(ft.Equation(0, [town], 0, 1))
    for x in range(8):
        deep = ft.branch(ft.AtMost("x0", x), deep, deep)
    types = dict.fromkeys(equation.features, "float8") | {"town": "text"}
    rows = [dict.fromkeys(types, 0.3) | {"town": "new  york"}]
    with engine_for("sqlite") as engine:
        for tree in (ft.leaf(equation), deep):
            assert engine.predict(tree, types, rows) == pytest.approx(expected(tree, rows), 1e-12)
