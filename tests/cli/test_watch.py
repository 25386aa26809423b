"""`funtree stability` and `drift`, and folds that go forward by date."""

from pathlib import Path

import pytest

import funtree as ft
from funtree.large import predicting

HEADER = "day,x,w,y\n"
LINES = [
    f"2024-01-{i % 8 + 1:02},{i % 10},{1 + i % 10 // 5},{'ab'[i % 10 > 3 or i == 0]}\n"
    for i in range(80)
]


@pytest.fixture
def table(cli):
    Path("t.csv").write_text(HEADER + "".join(LINES))
    return ft.read("t.csv")


def test_forward_folds_are_those_of_the_library(cli, table):
    expected = ft.cross_validate(table, folds=ft.Forward("day", folds=3))
    steps = cli.json("path t.csv --forward DAY --folds 3")
    assert [(s["error"], s["se"]) for s in steps] == [(s.error, s.se) for s in expected]
    assert "Pruned by 5 forward folds on day" in cli.out("fit t.csv --forward day --learner c45")
    assert "day" not in [f["name"] for f in cli.json("fit t.csv --forward day")["features"]]


@pytest.mark.parametrize("command", ["fit", "path", "stability"])
def test_a_missing_date_is_named_by_its_row(cli, command):
    Path("t.csv").write_text(HEADER + "".join(LINES) + ",1,1,a\n")
    assert "'day' is missing in row 81" in cli.error(f"{command} t.csv --forward day")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit t.csv --forward day --alpha 1", "--forward cannot be combined with --alpha"),
        ("fit t.csv --forward day --folds x", "--folds is a count"),
        ("fit t.csv --forward when", "for --forward, there is no column"),
        ("stability t.csv --plot p.jpg", "--plot needs a .png, .svg or .pdf file"),
        ("drift - -", "only one of the inputs"),
    ],
)
def test_bad_options_are_named(cli, table, line, message):
    assert message in cli.error(line)


def test_stability_grows_as_fit_does(cli, table):
    found = cli.json("stability t.csv --max-depth 1 --no-prune --repeats 3 --seed 2 --plot p.svg")
    assert found == ft.stability(table, grow=ft.cart(max_depth=1), repeats=3, seed=2).record()
    assert "<svg" in Path("p.svg").read_text()


def test_the_limit_sets_the_status(cli, table):
    cli.out("fit t.csv --max-depth 1 --no-prune --save tree.json")
    Path("new.csv").write_text("x\n" + "1\n" * 50)
    assert cli.out("drift tree.json t.csv").startswith("Within the limit")
    assert cli("drift tree.json new.csv").status == 1
    found = cli.json("drift tree.json new.csv --limit 99")
    assert (found["drifted"], found["limit"], found["splits"][0]["now"]) == (False, 99, 1)
    assert cli.json("drift tree.json new.csv --baseline new.csv")["psi"] == 0
    assert "no column 'x'" in cli.error("drift tree.json lenses.txt")


def test_batches_give_the_figures_of_the_whole_file(cli, table, monkeypatch):
    cli.out("fit t.csv --weight w --max-depth 1 --no-prune --save tree.json")
    Path("new.csv").write_text("x,w\n" + "1,0.1\n,0.7\n12,2\n" * 200)
    whole = cli.json("drift tree.json new.csv --limit 0", status=1)
    monkeypatch.setattr(predicting, "BATCH", 512)
    assert cli.json("drift tree.json new.csv --limit 0", status=1) == whole
    assert [(c["missing"], c["outside"]) for c in whole["columns"]] == [(200, 200)]
    Path("new.csv").write_text("x\n1\n")
    assert "totals of 'w', which these rows lack" in cli.error("drift tree.json new.csv")
