"""A file is written whole or not at all, and never over an input."""

import os
import sys
from pathlib import Path

import pytest

import funtree as ft
from tests.cli.files import saved, write


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--save loan15.csv", "would overwrite an input"),
        ("--report ./loan15.csv", "would overwrite an input"),
        ("--save link.csv", "would overwrite an input"),
        ("--validate loan16.csv --save loan16.csv", "would overwrite an input"),
        ("--save out --report ./out", "--save and --report both name"),
        ("--save nowhere/tree.json", "its folder does not exist"),
        ("--save loan16.csv/tree.json", "cannot be written"),
        ("--save .", "is a folder"),
        ("--save new/", "is a folder"),
        ("--save -", "needs the name of a file"),
        ("--save ''", "needs the name of a file"),
    ],
)
def test_a_bad_destination_is_refused_before_the_table_is_read(cli, folder, options, words):
    Path("link.csv").symlink_to("loan15.csv")
    before = contents(folder)
    assert words in cli.error(f"fit loan15.csv --target absent {options}")
    assert contents(folder) == before


def test_a_file_on_standard_input_is_an_input_too(cli, monkeypatch):
    with open("loan15.csv", encoding="utf-8") as table:
        monkeypatch.setattr(sys, "stdin", table)
        assert "would overwrite an input" in cli.error("fit - --save loan15.csv")


@pytest.mark.parametrize(
    ("failure", "status"), [(OSError(28, "No space left on device"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_failed_write_leaves_the_old_file(cli, folder, monkeypatch, failure, status):
    def fail(_):
        raise failure

    write("tree.json", "old")
    before = contents(folder)
    monkeypatch.setattr(os, "fsync", fail)
    assert cli("fit loan15.csv --save tree.json").status == status
    assert contents(folder) == before


def test_replacing_keeps_a_link_and_the_permissions(cli):
    write("tree.json", "old")
    Path("tree.json").chmod(0o600)
    Path("latest").symlink_to("tree.json")
    cli.out("fit loan15.csv --save latest")
    assert Path("latest").is_symlink() and ft.leaf_count(saved()) == 3
    assert Path("tree.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes here")
def test_a_pipe_is_written_to_and_not_replaced(cli):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        cli.out("fit loan15.csv --save pipe")
        assert ft.leaf_count(ft.from_json(reader.read())) == 3
    assert Path("pipe").is_fifo()
