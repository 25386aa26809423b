"""What only MySQL and Spark need: their settings, types of column, and places for an expression."""

from datetime import UTC, date, datetime, timedelta
from math import nan, nextafter
from zoneinfo import ZoneInfo

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import funtree as ft
from funtree.core.model import needs
from funtree.strategies import models, rows_for
from tests.export.cases import HOSTILE, NOON, VALUES, hostile_text, labelled, stays_text, stump
from tests.export.engines import SLOW, engine_for
from tests.export.test_sql import TYPES, agrees, agrees_on_every_test
from tests.linear_trees import long_equation
from tests.samples import binary, leaf, split

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::funtree.DataWarning")]

TEXTS = [*HOSTILE, "é", "e", "a ", "'", "a''b", "\\%_", "$", "${", "fills", "a.b", ":x"]
ALIKE = ("A", "a", "a ", "ss", "ß", "á", "😀", "🙂")
OLD_SPARK = {
    "spark.sql.ansi.enabled": "false",
    "spark.sql.parser.escapedStringLiterals": "true",
    "spark.sql.legacy.consecutiveStringLiterals.enabled": "true",
}
# By default Spark works out a query on so few rows while it plans it, and compiles nothing.
COMPILED = {
    "spark.sql.optimizer.excludedRules": (
        "org.apache.spark.sql.catalyst.optimizer.ConvertToLocalRelation"
    )
}
ANSI_SPARK = {"spark.sql.ansi.enabled": "true", "spark.sql.ansi.doubleQuotedIdentifiers": "true"}
SETTINGS = {
    "no backslash escapes": ("mysql", {"sql_mode": "NO_BACKSLASH_ESCAPES,ANSI,TRADITIONAL"}),
    "another collation": ("mysql", {"collation": "utf8mb4_unicode_ci", "sql_mode": ""}),
    "old Spark": ("spark", OLD_SPARK),
    "ANSI Spark": ("spark", ANSI_SPARK | COMPILED),
}


@pytest.fixture(params=SLOW)
def engine(request):
    with engine_for(request.param) as started:
        yield started


@pytest.fixture(params=SETTINGS)
def unusual(request):
    dialect, options = SETTINGS[request.param]
    with engine_for(dialect, **options) as started:
        yield started


@pytest.fixture
def mysql():
    with engine_for("mysql") as started:
        yield started


@pytest.fixture
def spark():
    with engine_for("spark", **COMPILED) as started:
        yield started


def echo(labels):
    """A tree that predicts its cell, or else the first label."""
    leaves = {y: ft.Leaf(ft.Counts(labels, [int(k == y) for k in labels])) for y in labels}
    return split("x", leaves)


def filled(name="plan"):
    """A Model with its rows, in which each of two features is filled in from the other."""
    table = {name: ["Free", "Free", "O'Pro"], "age": [20.5, 30, 40], "y": ["否", "否", "是"]}
    data = ft.dataset({column: cells * 9 for column, cells in table.items()})
    tree = binary(ft.OneOf(name, {"Free"}, {"O'Pro"}), leaf(1, 0), stump(ft.AtMost("age", 35)))
    rows = [{name: plan, "age": age} for plan in (None, "Free", "o'pro") for age in (None, 20, 50)]
    return ft.model(tree, data, fill=True), {name: "text", "age": "float8"}, rows


@pytest.mark.parametrize("dialect", SLOW)
@settings(max_examples=settings().max_examples // 2, phases=[Phase.generate])
@given(data=st.data())
def test_models_of_every_kind_of_feature(dialect, data):
    with engine_for(dialect) as engine:
        model = data.draw(models(text=hostile_text.filter(engine.names)))
        rows = data.draw(st.lists(rows_for(model), min_size=8, max_size=16))
        types = {name: TYPES[need.kind] for name, need in needs(model).items()}
        for name in types:
            if any(type(row[name]) is int and row[name] > 2**52 for row in rows):
                types[name] = "bigint"
                rows = [row for row in rows if type(row[name]) is not float]
        if rows := [row for row in rows if all(map(engine.holds, row.values()))]:
            assert engine.predict(model, types, rows) == ft.predict(model, rows).tolist()


@pytest.mark.parametrize("readable", [False, True], ids=["exact", "readable"])
def test_text_stays_text_under_other_settings(unusual, readable):
    # In readable SQL for MySQL, a percent sign is written as it is.
    stays_text(unusual, [t for t in TEXTS if not (readable and "%" in t)], readable=readable)


def test_numbers_fillers_and_spellings_under_other_settings(unusual):
    agrees_on_every_test(unusual, [0, 2.45, 2**53 + 1], "float8", [-0.0, 2.45, 2.5, 2.0**53, nan])
    agrees_on_every_test(unusual, [2, 2**53, 2**53 + 1], "bigint", [2, 3, 2**53, 2**53 + 1])
    agrees_on_every_test(unusual, [2, 10], "text", ["2", "2.5", "9", "100"])
    agrees(unusual, stump(ft.OneOf("x", {"a"}, {"b c"})), "text", ["\tB \u3000c\n", "bc", "s"])
    model, types, rows = filled()
    assert unusual.predict(model, types, rows) == ft.predict(model, rows).tolist()


@pytest.mark.parametrize("readable", [False, True], ids=["exact", "readable"])
def test_a_collation_does_not_merge_categories(engine, readable):
    sql_type = {"mysql": "varchar(9)", "spark": "string COLLATE UNICODE_CI_AI"}[engine.dialect]
    engine.load({"x": sql_type}, [{"x": cell} for cell in (*ALIKE, "à", "🙃")])
    written = ft.to_sql(echo(tuple(sorted(ALIKE))), dialect=engine.dialect, readable=readable)
    assert engine.select(written) == [*ALIKE, "A", "A"]


@pytest.mark.parametrize("name", ["fills", "fill_1", "user"])
def test_fillers_hide_no_column(engine, name):
    model, types, rows = filled(name)
    assert engine.predict(model, types, rows) == ft.predict(model, rows).tolist()


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("zoned datetime", VALUES["zoned datetime"]),
        ("datetime", VALUES["datetime"][1:]),
        ("time", VALUES["time"][1:3]),
        ("duration", [timedelta(-2, 1, 1), timedelta(-2, 1, 2)]),
        ("number", [2**60, 2**60 + 1]),
        ("number", [0.1 + 0.2, nextafter(0.1 + 0.2, 1)]),
    ],
    ids=["zoned", "datetime", "time", "duration", "huge", "float"],
)
def test_a_filled_cell_keeps_every_digit(engine, kind, values):
    schema = ft.Schema([ft.Feature("x", "number"), ft.Feature("v", kind)])
    model = ft.Model(stump(ft.AtMost("v", values[0])), schema, {"v": labelled(tuple(values))})
    rows = [{"x": x, "v": None} for x in (0, 1)]
    assert engine.predict(model, {"x": "integer", "v": TYPES[kind]}, rows) == ["a", "b"]


def test_many_terms(engine):
    tree = ft.leaf(long_equation(299))
    types = dict.fromkeys(tree.stats.equation.features, "float8")
    rows = [dict.fromkeys(types, 0.3)]
    assert engine.predict(tree, types, rows) == ft.predict(tree, rows).tolist()


@pytest.mark.parametrize("connection", ["latin1", "utf8mb3", "gbk"])
def test_mysql_in_other_character_sets(connection):
    labels = ("Café", "a", "cafe", "年", "😀")
    written = ft.to_sql(echo(labels), dialect="mysql")
    assert written.isascii()
    with engine_for("mysql") as engine:
        for column, cells in ("latin1", "Café"), ("utf8mb3", "年"), ("gbk", "年"), ("utf16", "😀"):
            engine.connection.execute("SET NAMES utf8mb4")
            engine.load({"x": f"text CHARACTER SET {column}"}, [{"x": cells}, {"x": " CAFE"}])
            engine.connection.execute(f"SET character_set_client = {connection}")
            engine.connection.execute(f"SET character_set_connection = {connection}")
            assert engine.select(written) == [cells, "cafe"]


@pytest.mark.parametrize("labels", [("A", "a"), ("e", "é"), ("😀", "🙂")], ids="".join)
def test_mysql_groups_labels_apart(mysql, labels):
    mysql.load({"x": "integer"}, [{"x": 0}, {"x": 1}])
    written = ft.to_sql(labelled(labels), dialect="mysql")
    mysql.connection.execute(f"SELECT {written} AS y FROM t GROUP BY y ORDER BY y")
    assert mysql.connection.fetchall() == tuple((label,) for label in labels)


def test_the_text_that_an_import_leaves(engine):
    gaps = ["NA", "null", "?", "", " "]
    agrees_on_every_test(engine, [-1, 0, 2.45], "text", ["-2", "0", "0.0", "2.45", "10", *gaps])
    agrees_on_every_test(engine, VALUES["date"], "text", ["2024-02-29", "2024-03-01", *gaps])
    for default in (0, 1):
        truths = stump(ft.OneOf("x", {False}, {True}), default)
        agrees(engine, truths, "text", ["true", "FALSE", " True", *gaps])


@pytest.mark.parametrize(("level", "expected"), [("b", "abaa"), ("Nan", "abbb")])
def test_spark_takes_the_text_nan_for_missing_unless_it_is_a_category(spark, level, expected):
    tree = ft.branch(ft.IsKnown("x"), ft.leaf("b"), ft.leaf("a"))
    model = ft.model(tree, ft.dataset({"x": ["a", level, "a"], "y": ["a", "b", "b"]}))
    rows = [{"x": cell} for cell in (None, "a", "NaN", "nan")]
    assert spark.predict(model, {"x": "text"}, rows) == list(expected)


def test_mysql_reads_bits_enums_and_zero_dates(mysql):
    slope = ft.leaf(ft.Equation(0, [ft.Slope("x", 3, -1, 2, 7)], -9, 9))
    for default in (0, 1):
        agrees(mysql, stump(ft.OneOf("x", {False}, {True}), default), "bit(1)", [False, True, None])
        agrees(mysql, stump(ft.AtMost("x", 0.5), default), "bit(1)", [0, 1, None])
    agrees(mysql, slope, "bit(1)", [0, 1, None])
    agrees(mysql, slope, "float4", [0.1, 0.7])
    agrees(mysql, echo(("1", "2", "a")), "enum('2', 'a', '1')", ["1", "2", "a"])
    mysql.connection.execute("SET sql_mode = ''")
    mysql.load({"x": "date"}, [{"x": "0000-00-00"}, {"x": date(2000, 1, 1)}])
    written = ft.to_sql(stump(ft.AtMost("x", date(2024, 1, 1)), 1), dialect="mysql")
    assert mysql.select(written) == ["b", "a"]


def test_mysql_in_another_time_zone(mysql):
    instants = [NOON.replace(tzinfo=UTC) + timedelta(microseconds=d) for d in (-1, 0, 1)]
    mysql.load({"x": "timestamptz"}, [{"x": each} for each in instants])
    mysql.connection.execute("SET time_zone = '-05:00'")
    written = ft.to_sql(stump(ft.AtMost("x", instants[1])), dialect="mysql")
    assert mysql.select(written) == list("aab")


def test_mysql_keeps_the_expression_in_a_view_and_in_a_table(mysql):
    model, types, rows = filled()
    mysql.load(types, rows)
    query = f"SELECT `row number` AS i, {ft.to_sql(model, dialect='mysql')} AS y FROM t"
    for kind in ("VIEW", "TABLE"):
        mysql.connection.execute(f"CREATE {kind} scored AS {query}")
        mysql.connection.execute("SELECT y FROM scored ORDER BY i")
        assert [y for (y,) in mysql.connection.fetchall()] == ft.predict(model, rows).tolist()
        mysql.connection.execute(f"DROP {kind} scored")


def test_spark_replaces_no_variable_in_a_category(spark):
    spark.connection.conf.set("price", "5")
    agrees(spark, echo(("$", "${price}", "5")), "text", ["${price}", "5", "$"])


def test_spark_when_the_clocks_change():
    """In New York one hour of this March is never shown, and one of this November twice."""
    with engine_for("spark", **{"spark.sql.session.timeZone": "America/New_York"}) as spark:
        skipped = [datetime(2024, 3, 10, hour, 30) for hour in (1, 2, 3)]
        agrees_on_every_test(spark, skipped, "timestamp", skipped)
        twice = [datetime(2024, 11, 3, hour, 30, tzinfo=UTC) for hour in (4, 5, 6)]
        agrees_on_every_test(spark, twice, "timestamptz", twice)
        shown = twice[0].astimezone(ZoneInfo("America/New_York")).replace(tzinfo=None)
        written = ft.to_sql(stump(ft.AtMost("x", shown)), dialect="spark")
        assert spark.select(written) == list("abba")


def test_spark_takes_the_expression_in_a_data_frame(spark):
    from pyspark.sql.functions import expr

    model, types, rows = filled()
    spark.load(types, rows)
    frame = spark.connection.table("t")
    for subject in (model, model.tree):
        expected = ft.predict(subject, rows).tolist()
        written = ft.to_sql(subject, dialect="spark")
        assert [row.y for row in frame.withColumn("y", expr(written)).collect()] == expected
        assert [row.y for row in frame.selectExpr(f"{written} AS y").collect()] == expected
        assert frame.where(f"{written} = 'b'").count() == expected.count("b")
        counts = frame.groupBy(expr(written)).count().collect()
        assert dict(counts) == {label: expected.count(label) for label in expected}
    readable = ft.to_sql(model, dialect="spark", readable=True)
    assert frame.selectExpr(readable).first()[0] == ft.predict_one(model, rows[0])
