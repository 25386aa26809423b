"""`fit` on a table that is not loaded, and `predict` in batches."""

import sys
import tempfile

import pytest

from funtree.large import predicting
from tests.large.folders import mixed, written


@pytest.fixture(autouse=True)
def parts(folder):
    written(folder / "parts", mixed(200), [90])


@pytest.mark.parametrize(
    "options",
    ["--no-prune --weight w --ignore flag,when", "--alpha 1 --price a:b=3", "--validate parts"],
)
def test_fit_says_the_same_with_a_memory_budget(cli, options):
    line = f"fit parts --max-depth 3 {options}"
    assert cli.out(f"{line} --memory 100kB") == cli.out(line)
    assert cli.json(f"{line} --memory 100kB") == cli.json(line)


def test_a_terminal_is_told_of_each_level(cli, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    status, out, err = cli("fit parts --max-depth 2 --folds 2 --memory 50kB")
    assert (status, err.count("level 1, 2 nodes")) == (0, 3)
    assert "2-fold cross-validation" in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--memory 1", "--memory must be a size such as 1GB"),
        ("--memory 1GB --learner c45", "--learner c45 needs the rows in memory"),
        ("--memory 1GB --max-leaves 4", "--max-leaves cannot be combined with --memory"),
        ("--memory 1GB --missing x", "--missing cannot be combined with --memory"),
        ("--memory 1GB --target w --objective absolute", "absolute needs the rows in memory"),
    ],
)
def test_what_cannot_be_scanned(cli, options, message):
    assert message in cli.error(f"fit parts {options}")


@pytest.mark.parametrize("options", ["--keep-all --proba", "--json"])
def test_predict_prints_the_same_in_batches(cli, monkeypatch, options):
    cli.out("fit parts --max-depth 3 --no-prune --save tree.json")
    whole = cli.out(f"predict tree.json parts {options}")
    monkeypatch.setattr(predicting, "BATCH", 2000)
    assert cli.out(f"predict tree.json parts {options}") == whole


@pytest.mark.parametrize("options", ["", "--json"])
def test_predict_prints_nothing_before_a_late_error(cli, folder, monkeypatch, options):
    (folder / "train.csv").write_text("x,y\n1,a\n2,b\n")
    (folder / "rows.csv").write_text("x\n" + "1.5\n" * 2000 + "oops\n")
    cli.out("fit train.csv --no-prune --save tree.json")
    monkeypatch.setattr(predicting, "BATCH", 2000)
    status, out, err = cli(f"predict tree.json rows.csv {options}")
    assert (status, out) == (2, "")
    assert "rows.csv: row 2001 of column 'x' holds 'oops'" in err


def test_predict_names_the_folder_that_has_no_room(cli, folder, monkeypatch):
    cli.out("fit parts --max-depth 1 --no-prune --save tree.json")
    monkeypatch.setattr("funtree.cli.writing.BATCH", 10)
    monkeypatch.setattr(tempfile, "tempdir", str(folder / "gone"))
    assert "gone: No such file or directory: set TMPDIR" in cli.error("predict tree.json parts")
