"""Columns by which a tree fits its rows perfectly, and learns nothing."""

from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import funtree as ft
from tests.large.folders import both, written

INPUTS = Path(__file__).parents[1] / "inputs"

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

ROWS = 120
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=ROWS).round(2)
LEFT = RANDOM.random(ROWS) < 0.3
PRICE = RANDOM.uniform(100, 900, ROWS).round(2)


def nameless(*columns):
    rows = (",".join(map(str, row)) for row in zip(*columns, strict=False))
    return ft.read(BytesIO("\n".join(rows).encode()))


@pytest.mark.parametrize(("file", "name"), [("numbered.data", "x0"), ("pid.csv", "pid")])
def test_a_row_or_patient_number_is_left_out_with_a_note(cli, file, name):
    data = ft.read(INPUTS / file)
    assert name not in data.names
    assert data.notes == (
        f"column {name!r} is left out, as it looks like an id: to use it, give keep={name!r}",
    )
    assert name in ft.read(INPUTS / file, keep=name).names
    cli.out(f"fit {INPUTS / file} --no-prune --save tree.json")
    assert name not in ft.load("tree.json").schema
    assert len(cli.out(f"predict tree.json {INPUTS / file}").split()[1:]) == len(data)


@pytest.mark.parametrize(
    "counter",
    [range(11), range(1, 61), range(60, 0, -1), range(5000, 5180, 3), RANDOM.permutation(150)],
    ids=["eleven", "rising", "falling", "by threes", "shuffled, with gaps"],
)
def test_a_nameless_counter_is_left_out_wherever_it_stands(counter):
    assert nameless(NOISE, counter, LEFT).names == ("x0",)
    frame = pd.DataFrame(list(zip(counter, NOISE, LEFT, strict=False)))
    assert ft.dataset(frame) == nameless(counter, NOISE, LEFT)


@pytest.mark.parametrize(
    "cells",
    [range(1, 11), range(1990, 2025), RANDOM.integers(18, 90, 40), RANDOM.integers(0, 10**6, 99)],
    ids=["the textbook's", "years", "ages", "incomes"],
)
def test_other_nameless_whole_numbers_stay(cells):
    assert nameless(cells, NOISE, LEFT).names == ("x0", "x1")


def test_a_counter_stays_as_the_only_feature_under_a_plain_name_or_in_an_x():
    assert nameless(range(ROWS), LEFT).names == ("x0",)
    assert ft.dataset({"x": range(ROWS), "z": NOISE, "y": LEFT}).names == ("x", "z")
    assert ft.dataset(np.c_[range(ROWS), NOISE], target=LEFT).names == ("x0", "x1")


def test_an_id_is_known_by_many_names_in_a_scan_too(tmp_path):
    ids = "hhid|SUBJID|jobid|patient|Roll No|Case #|MRN|...1|Unnamed: 0.1|病历号|Kundennummer"
    amounts = "unpaid|bid|lipid|centroid|covid|loan|patients|votes_no|信号"
    names = f"{ids}|{amounts}".split("|")
    table = {name: RANDOM.permutation(9000)[:ROWS] for name in names} | {"y": LEFT}
    for data in both(written(tmp_path, table, [40])):
        assert data.names == tuple(amounts.split("|"))


def test_an_id_that_is_the_target_by_being_last_gets_a_note():
    table = {"x": NOISE, "id": range(ROWS)}
    assert "the target 'id' looks like an id" in "".join(ft.dataset(table).notes)
    assert ft.dataset(table, task="regression").notes == ()


def test_a_column_that_restates_the_target_stays_with_a_note():
    data = ft.read(INPUTS / "restated.csv")
    assert [note.split(" settles")[0] for note in data.notes] == ["column 'alive' alone"]
    assert data.names == ("age", "alive")
    for advice in "ignore", "keep":
        assert f"{advice}='alive'" in data.notes[0]
        assert ft.read(INPUTS / "restated.csv", **{advice: "alive"}).notes == ()


@pytest.mark.parametrize(
    ("cells", "target"),
    [
        (np.where(LEFT, np.where(NOISE > 0, "moved", "died"), "stays"), LEFT),
        (np.where(NOISE > 1, None, np.where(LEFT, "no", "yes")).tolist(), LEFT),
        (np.where(LEFT, PRICE, 0), LEFT),
        (np.where(LEFT, PRICE, np.nan), LEFT),
        (PRICE, np.array(["b", "c", "a"])[np.digitize(PRICE, [300, 600])]),
        (np.log(PRICE), PRICE),
    ],
    ids=["finer", "with gaps", "a refund", "known only afterwards", "bands", "another scale"],
)
def test_any_column_that_gives_the_target_away_gets_a_note_in_a_scan_too(tmp_path, cells, target):
    table = {"noise": NOISE, "leak": cells, "y": target}
    loaded, scanned = both(written(tmp_path, table, [40]))
    assert scanned.notes == loaded.notes
    assert [note.split(" alone")[0] for note in loaded.notes] == ["column 'leak'"]


def test_several_such_columns_share_a_note():
    notes = ft.dataset({"a": LEFT, "noise": NOISE, "b": ~LEFT, "y": LEFT}).notes
    assert [note.split(" alone")[0] for note in notes] == ["each of the columns 'a', 'b'"]


@pytest.mark.parametrize(
    ("cells", "target"),
    [
        (np.append(LEFT[:-1], ~LEFT[-1]), LEFT),
        (np.where(np.arange(ROWS) < 60, LEFT, ~LEFT), LEFT),
        (np.where(np.arange(ROWS) < 60, PRICE, -PRICE), PRICE),
        (PRICE, PRICE.max() == PRICE),
        (np.arange(ROWS) // 2 * 1.5, [f"c{n // 2}" for n in range(ROWS)]),
    ],
    ids=["one exception", "parts that disagree", "two slopes", "a rare class", "tiny classes"],
)
def test_chance_or_an_exception_gets_no_note(tmp_path, cells, target):
    for data in both(written(tmp_path, {"noise": NOISE, "x": cells, "y": target}, [60])):
        assert data.notes == ()
