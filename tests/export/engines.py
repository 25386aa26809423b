"""SQLite, DuckDB and a throwaway PostgreSQL server, behind one way to run a tree on rows."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import duckdb
import psycopg
import pytest
from attrs import frozen

import funtree as ft

ERRORS = (sqlite3.Error, duckdb.Error, psycopg.Error)


@frozen
class Engine:
    dialect: str
    connection: object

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

    def predict(self, tree, types, rows):
        self.load(types, rows)
        return self.select(ft.to_sql(tree, dialect=self.dialect))

    def _stored(self, cell):
        if cell is None or (self.dialect == "sqlite" and isinstance(cell, int | float)):
            return cell
        if isinstance(cell, timedelta):
            return f"{cell.days} days {cell.seconds} seconds {cell.microseconds} microseconds"
        return cell.isoformat(" ") if isinstance(cell, datetime) else str(cell)


@contextmanager
def engine_for(dialect):
    if dialect == "postgres":
        with _postgres() as connection:
            yield Engine(dialect, connection)
    else:
        connect = sqlite3.connect if dialect == "sqlite" else duckdb.connect
        with closing(connect(":memory:")) as connection:
            yield Engine(dialect, connection)


@contextmanager
def _postgres():
    """A server of its own, reached only through a socket in its own folder."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if (
        found is None
        or not (programs := Path(found).resolve().parent).joinpath("postgres").exists()
    ):
        pytest.skip("PostgreSQL is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(prefix="funtree-") as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        run("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        settings = f"-k {folder} -p 5432 -c listen_addresses='' -c fsync=off"
        run("pg_ctl", "start", "-w", "-l", f"{folder}/log", "-o", settings)
        try:
            address = {"host": folder, "port": 5432, "user": "tester", "dbname": "postgres"}
            with psycopg.connect(**address, autocommit=True, prepare_threshold=None) as connection:
                yield connection
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
