"""The command as a whole: how it starts, and how its process behaves."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import funtree as ft
from tests.cli.files import noisy, saved, write, write_tree
from tests.samples import chain

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, pipes and terminals")


def start(*arguments, env=(), **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    home = {"PYTHONPATH": str(Path(ft.__file__).parents[1])}
    return subprocess.Popen(
        [sys.executable, *arguments], env={**os.environ, **home, **dict(env)}, **streams
    )


def test_no_arguments_give_help_and_a_wrong_command_an_error(cli):
    assert cli.out("") == cli.out("--help")
    assert "invalid choice: 'grow'" in cli.error("grow")


def test_version(cli, monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", {"funtree": "1.2.3"}.get)
    assert cli.out("--version") == "funtree 1.2.3\n"


def test_a_missing_extra_gives_the_command_that_installs_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    workbook = Path(__file__).parents[1] / "inputs" / "cover-sheet.xlsx"
    assert "pip install" in cli.error("fit -", stdin=workbook.read_bytes())


def test_a_fault_of_funtree_s_own_is_not_taken_for_a_finding(cli, monkeypatch):
    write_tree("tree.json", chain(1))
    monkeypatch.setattr("funtree.diff", lambda *_, **__: 1 / 0)
    status, _, err = cli("diff tree.json tree.json")
    assert status == 2 and "ZeroDivisionError" in err


def test_the_handler_of_ctrl_c_is_put_back(cli):
    before = signal.getsignal(signal.SIGINT)
    cli.error("fit loan15.csv --folds 99")
    assert signal.getsignal(signal.SIGINT) is before


def test_demo_loads_nothing_heavy_and_writes_utf8_in_any_locale():
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    process = start("-X", "importtime", "-m", "funtree", "demo", env=ascii_only)
    out, err = process.communicate()
    loaded = {line.split("|")[-1].strip() for line in err.decode().splitlines()}
    assert process.returncode == 0 and "有自己的房子" in out.decode()
    assert "numpy" in loaded
    assert not loaded & {"numba", "rich", "pandas", "polars", "duckdb", "sklearn", "matplotlib"}


@posix
def test_a_closed_pipe_is_quiet_and_loses_no_file(folder):
    reader, writer = os.pipe()
    os.close(reader)
    process = start("-m", "funtree", "fit", "loan15.csv", "--save", "tree.json", stdout=writer)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == (b"", 141)
    assert ft.leaf_count(saved()) == 3


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_one_sentence():
    with open("/dev/full", "wb") as full:
        process = start("-m", "funtree", "demo", stdout=full)
    (message,) = process.communicate()[1].decode().splitlines()
    assert process.returncode == 2 and "cannot be written" in message


@posix
def test_ctrl_c_ends_long_work_at_once_and_quietly(folder):
    write("tree.json", "old")
    script = """
import signal, time
from funtree.cli import arguments, main
signal.signal(signal.SIGINT, signal.default_int_handler)
arguments._BUILDERS["cart"] = lambda: lambda data: (print("growing", flush=True), time.sleep(60))
main(["fit", "loan15.csv", "--save", "tree.json"])
"""
    process = start("-c", script)
    assert process.stdout.readline() == b"growing\n"
    process.send_signal(signal.SIGINT)
    assert (process.communicate(), process.returncode) == ((b"", b""), -signal.SIGINT)
    assert Path("tree.json").read_text() == "old"


def test_progress_is_only_for_a_terminal(cli, monkeypatch):
    noisy()
    monkeypatch.setattr("funtree.cli.fit.builder_from", lambda _: lambda data: ft.cart(data))
    piped = cli("fit noisy.csv --folds 3")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shown = cli("fit noisy.csv --folds 3")
    assert (piped.err, piped.out) == ("", shown.out)
    assert "cross-validating" in shown.err and "100%" in shown.err


def test_even_a_pipe_is_told_of_compiling_and_only_once(folder):
    Path("sums.py").write_text("def double(x): return 2 * x\ndef halve(x): return x / 2\n")
    script = """
import funtree as ft, sums
from funtree.cli import arguments, main
from funtree.support import jit, threads

def compiling(data):
    threads.mapped(lambda each: jit.runner(each, work=1e9)(1), [sums.double, sums.halve], 2)
    return ft.cart(data)

arguments._BUILDERS["cart"] = lambda: compiling
for _ in range(2):
    jit._dispatchers.clear()  # as in a new process
    assert main(["fit", "loan15.csv"]) == 0
"""
    process = start("-c", script, env={"NUMBA_CACHE_DIR": "cache"})
    told = process.communicate()[1].decode()
    assert (process.returncode, told.count("funtree: note: compiling")) == (0, 1), told
