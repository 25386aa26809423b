"""Files for the columns that read them."""

import csv

import pytest

import funtree as ft
from tests.command import Command

pytest.register_assert_rewrite("tests.pairs.printed")


@pytest.fixture
def files(kind, tmp_path_factory):
    """A folder with the saved subject, and its grid and held-out rows. It is written only once."""
    folder = tmp_path_factory.getbasetemp() / f"pairs, {kind.name}"
    if not folder.exists():
        folder.mkdir()
        ft.save(kind.subject, path=folder / "tree.json")
        for name, rows in {"grid": kind.grid, "held": kind.held_out}.items():
            kind.frame(rows).write_parquet(folder / f"{name}.parquet")
            with open(folder / f"{name}.csv", "w", newline="") as file:
                csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    return folder


@pytest.fixture
def command(files, capsys, monkeypatch):
    """Run `funtree` among those files, and give its output. An error is raised, as in Python."""
    monkeypatch.chdir(files)

    def run(line, status=0):
        result = Command(capsys, monkeypatch)(line)
        if result.status == 2 and "Traceback" not in result.err:
            raise ValueError(result.err)
        assert result.status == status, result.err
        return result.out

    return run
