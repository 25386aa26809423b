"""`fit --round`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import funtree as ft
from funtree.selection.holding_back import hold_back
from tests.export.test_series import payload


@pytest.fixture
def table(cli):
    random = np.random.default_rng(0)
    x, z = random.random((2, 400)).round(5)
    frame = pd.DataFrame({"x": x, "z": z, "y": np.where(x + z / 2 > 0.77, "yes", "no")})
    frame[:40].to_csv("t.csv", index=False)
    frame[40:].to_csv("later.csv", index=False)
    return ft.read("t.csv")


@pytest.mark.parametrize(
    "options", ["--folds 2", "--alpha 0 --fill-gaps", "--learner c45", "--max-leaves 3 --folds 2"]
)
def test_what_is_printed_saved_and_reported_is_the_same_tree_rounded(cli, table, options):
    cli.out(f"fit t.csv {options} --save long.json --report long.html")
    shown = cli.out(f"fit t.csv {options} --round --save short.json --report short.html")
    long, short = ft.load("long.json"), ft.load("short.json")
    assert short == ft.round_thresholds(long, table) != long
    assert ft.to_text(short) in shown and "Rounded the thresholds" in shown
    pages = (Path(name).read_text(encoding="utf-8") for name in ("long.html", "short.html"))
    assert [str(long.tree.test.threshold) in str(payload(page)) for page in pages] == [True, False]


def test_the_validation_error_is_that_of_the_rounded_tree(cli, table):
    line = "fit t.csv --validate later.csv"
    before, after = cli.json(line), cli.json(f"{line} --round --save tree.json")
    loss = ft.evaluate(ft.load("tree.json"), ft.read("later.csv")).loss
    assert before["chosen"]["error"] != after["chosen"]["error"] == loss


def test_held_back_rows_have_no_say_and_their_guarantees_hold(cli, table):
    assert not cli("fit t.csv --no-prune --round --honest --save tree.json").err
    choosing, answering = hold_back(table, 0.5, seed=0)
    expected = ft.honest_refit(ft.round_thresholds(ft.cart(choosing), choosing), answering)
    assert ft.load("tree.json").honest and ft.load("tree.json").tree == expected.tree
    cli.out("fit t.csv --no-prune --round --fill-gaps --cover 0.8 --save tree.json")
    assert ft.load("tree.json").calibration
