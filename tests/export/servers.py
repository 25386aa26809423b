"""Throwaway servers for the tests of SQL. Each keeps its files in a folder of its own."""

import getpass
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest

running = ExitStack()


@cache
def shared(server):
    """A server that is slow to start, and so lasts until the tests end."""
    return running.enter_context(server())


@contextmanager
def mysql():
    """The path of the socket that is the only way to a server. `mysqld` may be MariaDB's."""
    if not shutil.which("mysqld"):
        pytest.skip("MySQL is not installed: mysqld is not on the PATH")
    with tempfile.TemporaryDirectory(prefix="funtree-") as folder:
        socket, log = Path(folder, "socket"), Path(folder, "log")
        command = ["mysqld", "--no-defaults", f"--datadir={folder}/data", f"--log-error={log}"]
        command += [f"--user={getpass.getuser()}", f"--tmpdir={folder}"]
        if b"MariaDB" in subprocess.check_output(["mysqld", "--version"]):
            Path(folder, "data").mkdir()
            command += ["--skip-grant-tables"]
        else:
            subprocess.run([*command, "--initialize-insecure"], check=True)
            command += ["--mysqlx=OFF", "--skip-log-bin"]
        command += ["--skip-networking", f"--socket={socket}", "--innodb-flush-log-at-trx-commit=0"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                while not socket.exists():
                    assert server.poll() is None, log.read_text()
                    time.sleep(0.1)
                yield str(socket)
            finally:
                server.kill()


@contextmanager
def spark():
    """A session on one thread, which listens only on this machine."""
    sql = pytest.importorskip("pyspark.sql", reason="Spark is not installed: pyspark is missing")
    if not shutil.which("java"):
        pytest.skip("Spark is not installed: java is not on the PATH")
    with tempfile.TemporaryDirectory(prefix="funtree-") as folder:
        settings = {
            "spark.master": "local[1]",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "OFF",
            "spark.local.dir": folder,
            "spark.sql.warehouse.dir": folder,
            "spark.sql.session.timeZone": "UTC",
            # The second compiler costs more than such small queries gain from it.
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        }
        with patch.dict(os.environ, SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost"):
            session = sql.SparkSession.builder.config(map=settings).getOrCreate()
        try:
            yield session
        finally:
            session.stop()


@contextmanager
def postgres():
    """A server of its own, reached only through a socket in its own folder."""
    psycopg = pytest.importorskip("psycopg")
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
