"""Each dialect's real engine, behind one way to run a tree on rows."""

import re
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from math import inf

import duckdb
import psycopg
import pytest
from attrs import frozen

import funtree as ft
from tests.export import servers

QUICK = ["sqlite", "duckdb", "postgres"]
SLOW = ["mysql", "spark"]
DIALECTS = [*QUICK, *(pytest.param(each, marks=pytest.mark.slow) for each in SLOW)]


@frozen
class Engine:
    dialect: str
    connection: object

    errors = (sqlite3.Error, duckdb.Error, psycopg.Error)

    def holds(self, cell):
        """Whether a column can hold this."""
        return True

    def names(self, text):
        """Whether a column can be named so."""
        return True

    def load(self, types, rows):
        """Make the table `t`. Outside SQLite cells go in as text, which no driver reinterprets."""
        names = ["row number", *types]
        declared = ["integer", *types.values()]
        columns = ", ".join(
            '"{}" {}'.format(name.replace('"', '""'), sql_type)
            for name, sql_type in zip(names, declared, strict=True)
        )
        self.connection.execute("DROP TABLE IF EXISTS t")
        self.connection.execute(f"CREATE TABLE t ({columns})")
        mark = "%s" if self.dialect == "postgres" else "?"
        places = ", ".join(["(" + ", ".join([mark] * len(names)) + ")"] * len(rows))
        cells = [c for i, row in enumerate(rows) for c in (i, *(row[name] for name in types))]
        self.connection.execute(f"INSERT INTO t VALUES {places}", list(map(self._stored, cells)))

    def select(self, expression):
        """The expression for each row, in a statement that has a parameter and a subquery."""
        mark = "%s" if self.dialect == "postgres" else "?"
        inner = f'SELECT "row number" AS i, {expression} AS y FROM t'
        query = f"SELECT y FROM ({inner}) AS scored WHERE i >= {mark} ORDER BY i"
        return [y for (y,) in self.connection.execute(query, [0]).fetchall()]

    def select_each(self, expressions):
        return list(map(self.select, expressions))

    def run(self, tree, forms):
        """The tree's answers under each set of options."""
        return self.select_each([ft.to_sql(tree, dialect=self.dialect, **each) for each in forms])

    def predict(self, tree, types, rows):
        self.load(types, rows)
        return self.select(ft.to_sql(tree, dialect=self.dialect))

    def _stored(self, cell):
        if cell is None or (self.dialect == "sqlite" and isinstance(cell, int | float)):
            return cell
        if isinstance(cell, timedelta):
            return f"{cell.days} days {cell.seconds} seconds {cell.microseconds} microseconds"
        return cell.isoformat(" ") if isinstance(cell, datetime) else str(cell)


class MySQL(Engine):
    """Its `connection` is a cursor. Types have PostgreSQL's names, and NaN is stored as NULL."""

    TYPES = (
        ("float4", "float"),
        ("real", "float"),
        ("timestamp", "datetime(6)"),
        ("timestamptz", "timestamp(6) NULL"),
        ("time", "time(6)"),
        ("interval", "time(6)"),
    )

    @property
    def errors(self):
        return self.connection.connection.Error

    def holds(self, cell):
        if isinstance(cell, datetime) and cell.tzinfo:
            return 1970 < cell.year < 2038
        if isinstance(cell, timedelta):
            return abs(cell) < timedelta(hours=839)
        return cell not in (inf, -inf)

    def names(self, text):
        return text == text.rstrip(" \t\n\v\f\r") and max(text) <= "\uffff"

    def load(self, types, rows):
        declared = (f"{ticked(name)} {dict(self.TYPES).get(t, t)}" for name, t in types.items())
        self.connection.execute("DROP TABLE IF EXISTS t")
        self.connection.execute(f"CREATE TABLE t ({', '.join(['`row number` int', *declared])})")
        cells = [(i, *(self._stored(row[name]) for name in types)) for i, row in enumerate(rows)]
        self.connection.executemany(f"INSERT INTO t VALUES (%s{', %s' * len(types)})", cells)

    def select(self, expression):
        """A percent sign in a name is doubled, as the manual says. None may stand elsewhere."""
        expression = re.sub("`[^`]*`|'[^']*'", self._doubled, expression)
        inner = f"SELECT `row number` AS i, {expression} AS y FROM t"
        self.connection.execute(f"SELECT y FROM ({inner}) AS scored WHERE i >= %s ORDER BY i", [0])
        return [y for (y,) in self.connection.fetchall()]

    def _doubled(self, quoted):
        return quoted[0].replace("%", "%%") if quoted[0].startswith("`") else quoted[0]

    def _stored(self, cell):
        if isinstance(cell, datetime) and cell.tzinfo:
            return cell.astimezone(UTC)
        if isinstance(cell, timedelta):  # the driver miswrites a negative one
            seconds, fraction = divmod(abs(cell) // timedelta(microseconds=1), 10**6)
            clock = f"{seconds // 3600}:{seconds // 60 % 60}:{seconds % 60}.{fraction:06}"
            return "-" * (cell < timedelta(0)) + clock
        return None if cell != cell else cell


class Spark(Engine):
    """Its `connection` is a session. Types have PostgreSQL's names, and cells go in as text."""

    TYPES = (
        ("float8", "double"),
        ("float4", "float"),
        ("text", "string"),
        ("time", "string"),
        ("timestamp", "timestamp_ntz"),
        ("timestamptz", "timestamp_ltz"),
        ("interval", "interval day to second"),
    )

    @property
    def errors(self):
        return pytest.importorskip("pyspark.errors").PySparkException

    def load(self, types, rows):
        cells = (
            [str(i), *(self._stored(row[name]) for name in types)] for i, row in enumerate(rows)
        )
        values = ", ".join(f"({', '.join(each)})" for each in cells)
        columns = [
            f"CAST(CAST(col{place} AS string) AS {dict(self.TYPES).get(t, t)}) AS {ticked(name)}"
            for place, (name, t) in enumerate({"row number": "int", **types}.items(), 1)
        ]
        table = self.connection.sql(f"SELECT {', '.join(columns)} FROM VALUES {values}")
        table.createOrReplaceTempView("t")

    def select(self, expression):
        return self.select_each([expression])[0]

    def select_each(self, expressions):
        """In one statement, since each takes long to plan."""
        named = ", ".join(f"{each} AS y{place}" for place, each in enumerate(expressions))
        rows = self.connection.sql(f"SELECT `row number`, {named} FROM t").collect()
        return list(map(list, zip(*sorted(rows), strict=True)))[1:]

    def _stored(self, cell):
        if isinstance(cell, timedelta):
            rest = abs(cell) % timedelta(1)
            cell = f"{'-' * (cell < timedelta(0))}{abs(cell).days} {rest}"
        return "NULL" if cell is None else f"X'{str(cell).encode().hex()}'"


def ticked(name):
    return "`" + name.replace("`", "``") + "`"


@contextmanager
def engine_for(dialect, **options):
    """The options are those of MySQL's connection, or Spark's settings."""
    if dialect == "spark":
        session = servers.shared(servers.spark).newSession()
        for setting in options.items():
            session.conf.set(*setting)
        yield Spark(dialect, session)
    elif dialect == "mysql":
        driver = pytest.importorskip("pymysql", reason="MySQL's driver is not installed: pymysql")
        address = {"unix_socket": servers.shared(servers.mysql), "user": "root"}
        with driver.connect(**address, **options, autocommit=True) as connection:
            cursor = connection.cursor()
            cursor.execute("CREATE DATABASE IF NOT EXISTS tests CHARACTER SET utf8mb4")
            cursor.execute("USE tests")
            cursor.execute("SET time_zone = '+00:00'")
            yield MySQL(dialect, cursor)
    elif dialect == "postgres":
        with servers.postgres() as connection:
            yield Engine(dialect, connection)
    else:
        connect = sqlite3.connect if dialect == "sqlite" else duckdb.connect
        with closing(connect(":memory:")) as connection:
            yield Engine(dialect, connection)
