import sys
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from math import inf, nan, nextafter
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree.core.model import needs
from funtree.strategies import KINDS
from tests.export.cases import (
    EAST,
    HOSTILE,
    NOON,
    TICK,
    VALUES,
    balanced,
    comb,
    labelled,
    stays_text,
    stump,
    trees_with_rows,
    valued,
)
from tests.export.engines import DIALECTS, QUICK, SLOW, engine_for
from tests.samples import binary, chain, leaf, split

EVERY = QUICK + SLOW
TYPES = {
    None: "float8",
    "number": "float8",
    "text": "text",
    "boolean": "boolean",
    "date": "date",
    "datetime": "timestamp",
    "zoned datetime": "timestamptz",
    "time": "time",
    "duration": "interval",
}


@pytest.fixture(scope="module", params=DIALECTS)
def engine(request):
    with engine_for(request.param) as started:
        yield started


def agrees(engine, tree, sql_type, cells):
    rows = [{"x": cell} for cell in cells if engine.holds(cell)]
    expected = [ft.predict_one(tree, row) for row in rows]
    assert engine.predict(tree, {"x": sql_type}, rows) == expected


def every_test_of(values):
    """A stump for each question that can be put about these values."""
    other = values[0]
    for value in values:
        for default in (0, 1):
            yield stump(ft.AtMost("x", value), default)
        if value != other:
            yield stump(ft.OneOf("x", {other}, {value}))
    yield stump(ft.OneOf("x", values[1:], {other}), 1)


def agrees_on_every_test(engine, values, sql_type, cells):
    rows = [{"x": cell} for cell in [*cells, None] if engine.holds(cell)]
    engine.load({"x": sql_type}, rows)
    trees = list(every_test_of(values))
    answers = engine.select_each([ft.to_sql(tree, dialect=engine.dialect) for tree in trees])
    for tree, found in zip(trees, answers, strict=True):
        assert found == [ft.predict_one(tree, row) for row in rows], tree.test


@pytest.mark.parametrize("engine", QUICK, indirect=True)
@given(data=st.data())
def test_the_engine_agrees_with_predict(engine, data):
    kinds = [kind for kind in KINDS if (engine.dialect, kind) != ("sqlite", "duration")]
    tree, rows = data.draw(trees_with_rows(kinds))
    types = {name: TYPES[need.kind] for name, need in needs(tree).items()}
    for name in types:
        if any(type(row[name]) is int and row[name] > 2**52 for row in rows):
            types[name] = "bigint"
        elif types[name] == "float8":
            rows = [*rows, rows[0] | {name: nan}]
    assert engine.predict(tree, types, rows) == ft.predict(tree, rows).tolist()


NUMBERS = [
    *[-inf, -(10**400), -1e308, -(2**63) - 1, -(2**53) - 1, -2.5, 0, 5e-324, 0.1, 2.45, 5],
    *[2**24, 2**24 + 1, 2**53, 2**53 + 1, 2**53 + 3, 2**63 - 1, 2**63, 2**64 + 1, 1e300, inf],
]
FLOATS = [
    near
    for number in NUMBERS
    if abs(number) != 10**400
    for near in (float(number), nextafter(number, -inf), nextafter(number, inf))
]
INTEGERS = [int(n) + d for n in NUMBERS if abs(n) < 2**65 for d in (-1, 0, 1)]


@pytest.mark.parametrize(
    ("sql_type", "cells"),
    [
        ("float8", [*FLOATS, nan]),
        ("float4", [float(np.float32(x)) for x in [*FLOATS, inf, nan] if not 1e38 < abs(x) < inf]),
        ("bigint", [n for n in INTEGERS if abs(n) < 2**63]),
        ("smallint", [-3, -2, 0, 1, 5, 6]),
        ("decimal(9, 3)", [Decimal(n) for n in ("-2.5", "0.1", "0.101", "2.45", "2.451", "5")]),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_numbers_compare_exactly_in_every_type_of_column(engine, sql_type, cells):
    if (engine.dialect, sql_type) == ("mysql", "float4"):  # whose cells print with six digits
        printed = [float(f"{cell:.6g}") for cell in cells]
        agrees_on_every_test(engine, [-2.5, 0, 5e-324, 0.1, 2.45, 5], sql_type, printed)
    elif (engine.dialect, sql_type) == ("postgres", "float4"):  # whose cells are read as they print
        singles = [n for n in NUMBERS if abs(n) < 1e38 and float(np.float32(n)) == n]
        agrees_on_every_test(engine, singles, sql_type, cells)
        printed = [float(str(np.float32(cell))) for cell in cells]
        agrees_on_every_test(engine, [n for n in NUMBERS if n not in singles], sql_type, printed)
    else:
        agrees_on_every_test(engine, NUMBERS, sql_type, cells)


@pytest.mark.parametrize("grow", [ft.c45, ft.cart, ft.id3], ids=["c45", "cart", "id3"])
def test_a_tree_grown_on_a_fetched_real_column_agrees_on_that_table(engine, grow):
    tenths = [n / 10 for n in range(1, 10) for _ in range(8)]
    engine.load({"x": "real"}, [{"x": x} for x in tenths])
    rows = {"x": engine.select("x"), "y": ["ab"[x in (0.1, 0.7, 0.8, 0.9)] for x in tenths]}
    tree = grow(ft.dataset(rows, categorical=["x"] * (grow is ft.id3)))
    found = engine.select(ft.to_sql(tree, dialect=engine.dialect))
    assert found == ft.predict(tree, rows).tolist() == rows["y"]


def test_every_float_is_written_exactly(engine):
    random = Random(0)
    means = [round(random.uniform(-99, 99), random.randrange(17)) for _ in range(400)]
    means += [random.random() * 10.0 ** random.randrange(-323, 308) for _ in range(400)]
    agrees(engine, comb([*map(valued, means)]), "integer", range(len(means)))


def test_a_whole_mean_is_still_a_float(engine):
    assert repr(engine.predict(valued(3), {}, [{}])) == "[3.0]"


@pytest.mark.parametrize("kind", ["date", "datetime", "zoned datetime", "time", "duration"])
def test_dates_and_times(engine, kind):
    if (engine.dialect, kind) == ("sqlite", "duration"):
        with pytest.raises(ft.TreeError, match="SQLite cannot express a duration"):
            ft.to_sql(stump(ft.AtMost("x", timedelta(1))), dialect="sqlite")
        return
    cells = values = VALUES[kind]
    if (engine.dialect, kind) == ("mysql", "duration"):
        values = [value / 12 for value in values]
    if kind == "time":
        cells = [*values, time(0, 0, 0, 1), time(10, 30, 0, 499999), time(10, 3), time(1)]
    elif kind != "date":
        cells = [v + timedelta(microseconds=d) for v in values for d in (-1, 0, 1)]
    agrees_on_every_test(engine, values, TYPES[kind], cells)


def test_dates_and_timestamps_stand_for_each_other(engine):
    days = [date(2024, 2, 28), date(2024, 2, 29)]
    midnights = [datetime(2024, 2, 28), datetime(2024, 2, 29)]
    agrees_on_every_test(engine, days, "timestamp", [*midnights, NOON, datetime(2024, 3, 1)])
    agrees_on_every_test(engine, [*midnights, NOON], "date", [*days, date(2024, 3, 1)])


def test_nanoseconds(engine):
    values = VALUES["fine datetime"]
    cells = [NOON + timedelta(microseconds=d) for d in (0, 1)] + VALUES["datetime"]
    agrees_on_every_test(engine, values, "timestamp", cells)
    if engine.dialect in ("sqlite", "duckdb"):
        cells = [value + d * TICK for value in values for d in (-1, 0, 1)]
        agrees_on_every_test(engine, values, "timestamp_ns", cells)
        agrees_on_every_test(engine, VALUES["datetime"], "timestamp_ns", cells)
    if engine.dialect != "sqlite":
        cells = [timedelta(microseconds=d) for d in (-1, 0, 1, 2)]
        agrees_on_every_test(engine, VALUES["fine duration"], "interval", cells)


def test_sqlite_reads_the_text_that_an_import_leaves():
    with engine_for("sqlite") as engine:
        agrees_on_every_test(engine, [2.5, 10], "text", ["2", "2.5", "9", "10", "100", ""])
        spellings = ["2024-02-29T12:00", "2024-02-29 12:00:00.000", "2024-02-29T12:00:01", ""]
        agrees_on_every_test(engine, VALUES["datetime"], "text", spellings)
        zoned = ["2024-02-29T04:00:00Z", "2024-02-29 07:00:00.9996-05:00", ""]
        agrees_on_every_test(engine, VALUES["zoned datetime"], "text", zoned)


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ([0, 2, 2.5], ["2.0", "2", "02", "2.50", "0", "3"]),
        ([False, True], ["true", "FALSE", "True", " false"]),
        (VALUES["date"], list(map(str, VALUES["date"]))),
        (VALUES["datetime"], list(map(str, VALUES["datetime"]))),
        (VALUES["zoned datetime"], list(map(str, VALUES["zoned datetime"]))),
        (VALUES["time"], list(map(str, VALUES["time"]))),
    ],
    ids=["number", "boolean", "date", "datetime", "zoned", "time"],
)
def test_sqlite_reads_imported_text_as_predict_does(values, cells):
    cells = [*cells, "NA", "#N/A", "null", "?", ""]
    named = [stump(ft.OneOf("x", values[:1], values[1:]), default) for default in (0, 1)]
    with engine_for("sqlite") as engine:
        for tree in named:
            agrees(engine, tree, "text", cells)
            agrees(engine, binary(ft.IsKnown("x"), tree, leaf(0, 1), 1), "text", cells)
        if values != [False, True]:
            agrees_on_every_test(engine, values, "text", cells)


def test_what_is_known(engine):
    spaces = [c for c in map(chr, range(sys.maxunicode + 1)) if c.isspace()]
    nans = ["NaN", "nan"] * (engine.dialect != "spark")  # in Spark they are missing
    words = ["", "".join(spaces), *spaces, *nans, " a ", "\u200b", "\x08", "\x7f", None]
    known = stump(ft.IsKnown("x"), 1)
    agrees(engine, known, "text", words)
    agrees(engine, known, "float8", [0.0, inf, -inf, nan, None])
    agrees(engine, known, "float4", [0.0, nan])
    agrees(engine, known, "date", [date(2024, 1, 1), None])
    agrees(engine, known, "boolean", [False, None])
    named = stump(ft.OneOf("x", {" ", "a"}, {"b"}))
    agrees(engine, binary(ft.IsKnown("x"), named, leaf(0, 1), 1), "text", words)


def test_null_takes_the_default_and_not_the_else(engine):
    tree = ft.cart(ft.dataset({"x": [1, 2, 3, 9], "y": list("aaab")}))
    assert engine.predict(tree, {"x": "integer"}, [{"x": None}, {"x": 9}]) == ["a", "b"]


def test_users_text_stays_text(engine):
    stays_text(engine, HOSTILE)


def test_text_of_many_lines(engine):
    text = "line\n" * (200 if engine.dialect == "spark" else 2000)
    agrees(engine, stump(ft.OneOf("x", {"a"}, {text})), "text", [text, text[1:]])


def test_postgres_under_other_settings_and_types():
    with engine_for("postgres") as engine:
        engine.connection.execute("CREATE DOMAIN score AS float8")
        engine.connection.execute("SET standard_conforming_strings = off")
        engine.connection.execute("SET IntervalStyle = sql_standard")
        engine.connection.execute("SET TimeZone = 'Asia/Shanghai'")
        agrees(engine, stump(ft.OneOf("x", {"a"}, {"\\'%"})), "text", ["\\'%", "a"])
        agrees(engine, stump(ft.IsKnown("x"), 1), "score", [1.0, nan])
        agrees(engine, stump(ft.IsKnown("x"), 1), "numeric", [1.0, nan])
        agrees_on_every_test(engine, NUMBERS, "numeric", [*INTEGERS, nan])
        hours = [timedelta(hours=h) for h in (1, 2)]
        agrees(engine, stump(ft.AtMost("x", -timedelta(1, 1))), "interval", hours)
        agrees_on_every_test(
            engine, VALUES["zoned datetime"], "timestamptz", VALUES["zoned datetime"]
        )


@pytest.mark.parametrize(
    "labels", [(False, True), (-1, 2**62 + 1), (0.1, 1, inf), ("1", "2.0")], ids=repr
)
def test_labels_keep_their_value(engine, labels):
    labels = tuple(filter(engine.holds, labels))
    agrees(engine, labelled(labels), "integer", range(len(labels)))


def test_labels_that_are_durations():
    with engine_for("duckdb") as engine:
        agrees(engine, labelled(tuple(VALUES["duration"])), "integer", range(4))


def test_labels_that_are_dates(engine):
    days = tuple(VALUES["date"])
    found = engine.predict(labelled(days), {"x": "integer"}, [{"x": x} for x in range(3)])
    assert list(map(str, found)) == list(map(str, days))


@pytest.mark.parametrize(
    "test", [ft.AtMost("gone", 1), ft.OneOf("gone", {"gone"}, {"z"}), ft.IsKnown("gone")]
)
def test_an_absent_column_is_an_error(engine, test):
    with pytest.raises(engine.errors, match="gone"):
        engine.predict(stump(test, 1), {"x": "integer"}, [{"x": 1}])


@pytest.mark.parametrize("name", ["user", "current_date", "oid", "ROWID", "xmin", "tableoid"])
def test_an_absent_column_is_not_supplied_by_the_engine(engine, name):
    refused = {"sqlite": ("oid", "ROWID"), "postgres": ("tableoid",)}.get(engine.dialect, ())
    for test in ft.OneOf(name, {"a"}, {"b"}), ft.OneOf(name, {1}, {2}), ft.IsKnown(name):
        with pytest.raises(ft.TreeError if name in refused else engine.errors):
            engine.predict(stump(test, 1), {"x": "integer"}, [{"x": 1}])
    if name not in refused:
        tree = stump(ft.AtMost(name, 1), 0)
        query = f'SELECT {ft.to_sql(tree, dialect=engine.dialect)} FROM (SELECT 2 AS "{name}") AS t'
        if engine.dialect in SLOW:
            assert engine.predict(tree, {name: "integer"}, [{name: 2}]) == ["b"]
        else:  # PostgreSQL allows some of these names only in a query
            assert engine.connection.execute(query).fetchone() == ("b",)


@pytest.mark.parametrize(
    "shape",
    [
        lambda: chain(1499),
        lambda: chain(5000),
        lambda: comb([valued(y) for y in range(1500)]),
        lambda: balanced(11),
        lambda: split("x", {x: valued(x) for x in range(5000)}, 7),
        lambda: stump(ft.OneOf("x", range(0, 5000, 2), range(1, 5000, 2))),
    ],
    ids=["chain", "longer chain", "shallow defaults", "complete", "wide split", "long sets"],
)
@pytest.mark.slow
def test_large_trees(engine, shape):
    agrees(engine, shape(), "integer", [*range(-1, 5002, 61), 1498, 1499, 4999, 5000, None])


def test_sqlite_parses_its_longest_condition_at_its_deepest_nesting():
    noon = NOON.replace(tzinfo=EAST)
    tree = split("x", {noon + timedelta(day): valued(day) for day in range(3)})
    for _ in range(8):
        tree = split("x", {noon: tree, noon + timedelta(1): valued(7), noon + timedelta(2): tree})
    tree = binary(ft.IsKnown("x"), tree, valued(9), 1)
    lines = ft.to_sql(tree, dialect="sqlite").splitlines()
    assert max(len(line) - len(line.lstrip()) for line in lines) == 2 * 8
    with engine_for("sqlite") as engine:
        agrees(engine, tree, "text", [None, *(noon + timedelta(day) for day in range(4))])


def twins(first, second):
    return binary(ft.IsKnown(first), stump(ft.IsKnown(second), 1), leaf(1, 0), 1)


@pytest.mark.parametrize(
    ("dialects", "tree", "message"),
    [
        (SLOW, twins("é", "É"), "takes 'é' and 'É' for the same column"),
        (["mysql"], twins("😀", "🙂"), "for the same column"),
        (["mysql"], twins("a ", "b"), "with no space last"),
        (["mysql"], twins("a" * 65, "b"), "up to 64 characters"),
        (["mysql"], twins("_rowid", "b"), "may mean the table's key"),
        (["mysql"], labelled((0.5, inf)), "an infinite number"),
        (["mysql"], stump(ft.AtMost("x", timedelta(35))), "a TIME is under 839 hours"),
        (["mysql"], labelled((NOON.replace(1968, tzinfo=EAST),)), "from 1970 to 2038"),
        (["spark"], twins("${a}", "b"), "holds a variable"),
        (["sqlite", "duckdb", *SLOW], twins("a", "A"), "takes 'a' and 'A' for the same column"),
        (["postgres"], twins("年" * 21 + "a", "年" * 21 + "b"), "for the same column"),
        (["duckdb", "postgres", *SLOW], twins("", "a"), "a column without a name"),
        (EVERY, twins("\0", "a"), "cannot express the text"),
        (EVERY, labelled(("a", "\ud800")), "cannot express the text"),
        (["postgres"], labelled(("\0", "a")), "cannot express the text"),
        (EVERY, labelled((0.5, 2**53 + 1)), "not exactly a float"),
        (["postgres", *SLOW], labelled(tuple(VALUES["fine datetime"])), "finer than"),
        (EVERY, stump(ft.AtMost("x", time(1, tzinfo=EAST))), "cannot express a .*time"),
    ],
    ids=range(18),
)
def test_what_a_dialect_cannot_express(dialects, tree, message):
    for dialect in dialects:
        with pytest.raises(ft.TreeError, match=message):
            ft.to_sql(tree, dialect=dialect)


def test_an_unknown_dialect():
    with pytest.raises(ValueError, match="sqlite, duckdb, postgres, mysql, spark, not 'oracle'"):
        ft.to_sql(leaf(1), dialect="oracle")
