"""`fit --honest`, the intervals of `score --segments`, and the importances of `fit`."""

import numpy as np
import pandas as pd
import pytest

import funtree as ft


@pytest.fixture
def table(cli):
    random = np.random.default_rng(0)
    x, noise = random.random((2, 300)).round(4)
    frame = pd.DataFrame({"x": x, "noise": noise, "site": np.arange(300) // 10})
    frame["y"] = np.where(random.random(300) < 0.1 + 0.8 * (x > 0.5), "yes", "no")
    frame[:200].to_csv("t.csv", index=False)
    frame[200:].to_csv("later.csv", index=False)
    return ft.read("t.csv")


def test_it_saves_what_the_library_gives_and_says_whose_figures_are_whose(cli, table):
    shown = cli.out("fit t.csv --honest --share 0.6 --seed 2 --save tree.json --report page.html")
    assert ft.load("tree.json") == ft.honest(table, share=0.6, seed=2)
    assert "of the 120 rows that chose the questions" in shown and "the other 80, held" in shown
    assert "held-out Brier score that each saves:\n  x " in shown
    found = cli.json("fit t.csv --honest")
    assert found["honest"] == {"choosing_rows": 100, "answering_rows": 100}
    assert found["rows"] == 200 and found["importances"]["x"] > 0.4


@pytest.mark.parametrize(
    "options",
    [
        "--shrink --fill-gaps --cover 0.8",
        "--learner c45 --seed 1",
        "--max-leaves 3",
        "--validate later.csv",
        "--forward site",
        "--folds site",
    ],
)
def test_with_other_options(cli, table, options):
    cli(f"fit t.csv --honest {options} --save tree.json")
    model = ft.load("tree.json")
    assert model.honest and model.tree.children
    assert bool(model.calibration) == ("cover" in options)
    assert cli("score tree.json t.csv --segments").out.count("from training rows") == 1
    later = cli("score tree.json later.csv --segments").out
    assert ("from training rows" in later) == ("validate" in options)


def test_score_has_intervals_at_any_level(cli, table):
    cli.out("fit t.csv --ignore site --save tree.json")
    found = cli.json("score tree.json later.csv --segments --level 80%")["segments"]
    expected = ft.segments(ft.load("tree.json"), ft.read("later.csv"), level=0.8)
    assert found == expected.records() and found[0]["low"] < found[0]["rate"] < found[0]["high"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit t.csv --share 0.5", "--share needs --honest"),
        ("fit t.csv --honest --monotone x=up", "--monotone cannot be combined with --honest"),
        ("fit t.csv --honest --folds site --share 0.05", "leaves only one to cross-validate on"),
        ("score tree.json t.csv --level 0.9", "--level needs --segments"),
    ],
)
def test_refusals(cli, table, line, words):
    assert words in cli(line).err
