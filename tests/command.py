"""The command, run in this process in an empty folder that holds the textbook's tables."""

import io
import json
import shlex
import shutil
import sys
from importlib.resources import files
from typing import NamedTuple

import pytest

from funtree.cli import main


def refuse_constant(word):
    raise AssertionError(f"{word} is not JSON")


class Result(NamedTuple):
    status: int
    out: str
    err: str


class Command:
    def __init__(self, capsys, monkeypatch):
        self.capsys, self.monkeypatch = capsys, monkeypatch

    def __call__(self, line, *, stdin=None, screen=False):
        with self.monkeypatch.context() as patch:
            if stdin is not None:
                patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
            if screen:
                patch.setenv("COLUMNS", "80")
                patch.setattr(sys.stdout, "isatty", lambda: True)
            return Result(main(shlex.split(line)), *self.capsys.readouterr())

    def out(self, line, **options):
        """What a command that succeeds prints."""
        result = self(line, **options)
        assert result.status == 0, result.err
        return result.out

    def json(self, line, *, status=0, **options):
        result = self(f"{line} --json", **options)
        assert result.status == status, result.err
        return json.loads(result.out, parse_constant=refuse_constant)

    def error(self, line, **options):
        """The one line with which a command fails."""
        result = self(line, **options)
        assert (result.status, result.out) == (2, "")
        (message,) = result.err.splitlines()
        assert message.startswith("funtree: error: ")
        return message


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for table in (files("funtree.data") / "tables").iterdir():
        shutil.copyfile(table, tmp_path / table.name)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(folder, capsys, monkeypatch):
    return Command(capsys, monkeypatch)
