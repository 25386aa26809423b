import subprocess
import sys
from datetime import date, timedelta
from decimal import Decimal
from math import inf, nan
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import funtree as ft
from tests.export.cases import (
    HOSTILE,
    NOON,
    ORDERED,
    TICK,
    VALUES,
    balanced,
    comb,
    labelled,
    stump,
    trees_with_rows,
    valued,
)
from tests.samples import binary, chain, leaf, split

MISSING_CELLS = [None, nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "ns"), "", " "]


def exported(tree):
    module = {}
    exec(ft.to_python(tree), module)
    return module["predict"]


def agrees(tree, cells):
    predict, rows = exported(tree), [{"x": cell} for cell in cells]
    assert [predict(row) for row in rows] == [ft.predict_one(tree, row) for row in rows]


@given(trees_with_rows())
def test_the_module_agrees_with_predict(case):
    tree, rows = case
    assert list(map(exported(tree), rows)) == ft.predict(tree, rows).tolist()


@pytest.mark.parametrize("kind", VALUES)
def test_every_kind_of_value(kind):
    first, *others = values = VALUES[kind]
    tests = [ft.OneOf("x", {first}, others), ft.OneOf("x", others, {first})]
    tests += [ft.AtMost("x", value) for value in values if kind in ORDERED]
    for test in tests:
        agrees(stump(test, 0), values + MISSING_CELLS)
        agrees(stump(test, 1), values + MISSING_CELLS)
    agrees(binary(ft.IsKnown("x"), stump(tests[0]), leaf(0, 1), 1), values + MISSING_CELLS)


@pytest.mark.parametrize(
    ("threshold", "cells"),
    [
        (0.1, [np.float32(0.1), np.float16(0.1), Decimal("0.1"), "0.1", " 1e-1", "2", "NA", "?"]),
        (2.0**53, [np.int64(2**53 + 1), Decimal(2**53 + 1), str(2**53 + 1), 2**53]),
        (date(2024, 2, 29), [NOON, pd.Timestamp(NOON), np.datetime64("2024-03-01"), "2024-03-01"]),
        (NOON, [date(2024, 2, 29), date(2024, 3, 1), "2024-02-29T12:00", "2024-02-29 12:00:01"]),
        (NOON, [pd.Timestamp(NOON), np.datetime64(NOON, "s"), np.datetime64(NOON, "ns")]),
        (
            np.datetime64(NOON) + TICK,
            [pd.Timestamp(NOON) + 2 * TICK, "2024-02-29 12:00:00.000000002"],
        ),
        (timedelta(1), [pd.Timedelta(days=1), np.timedelta64(25, "h")]),
        (
            NOON.replace(tzinfo=ZoneInfo("Asia/Shanghai")),
            [pd.Timestamp("2024-02-29 04:00Z"), "2024-02-29 05:00:01+01:00"],
        ),
    ],
    ids=range(8),
)
def test_cells_from_frames_and_files(threshold, cells):
    agrees(stump(ft.AtMost("x", threshold), 0), cells)
    agrees(stump(ft.AtMost("x", threshold), 1), cells)


def test_booleans_as_text():
    agrees(stump(ft.OneOf("x", {False}, {True})), [np.True_, "TRUE", "false", "NA"])


@pytest.mark.parametrize(
    ("test", "cell"),
    [
        (ft.AtMost("x", 1), "12 kg"),
        (ft.AtMost("x", 2), True),
        (ft.AtMost("x", NOON), 5),
        (ft.AtMost("x", NOON), VALUES["zoned datetime"][0]),
        (ft.OneOf("x", {"a"}, {"b"}), 1),
        (ft.OneOf("x", {False}, {True}), 1),
    ],
)
def test_a_cell_of_another_kind_is_an_error_and_not_the_default(test, cell):
    with pytest.raises(ValueError, match="'x' holds"):
        exported(stump(test))({"x": cell})


def test_only_the_cells_on_the_route_are_needed():
    predict = exported(binary(ft.AtMost("x", 1), leaf(0, 1), stump(ft.AtMost("y", 1))))
    assert predict({"x": 0}) == "b"
    with pytest.raises(ValueError, match="needs 'y'"):
        predict({"x": 2})


@pytest.mark.parametrize("kind", [kind for kind in VALUES if not kind.startswith("fine")])
def test_labels_keep_their_value_and_type(kind):
    tree = labelled(tuple(VALUES[kind]))
    found = [exported(tree)({"x": x}) for x in range(len(VALUES[kind]))]
    assert repr(found) == repr(list(tree.stats.labels))


def test_a_label_that_needs_numpy():
    with pytest.raises(ft.TreeError, match="without numpy"):
        ft.to_python(labelled(tuple(VALUES["fine duration"])))


def test_users_text_stays_text():
    for text in [*HOSTILE, "", "\0", "\ud800", "'); raise SystemExit #"]:
        tree = split(text, {text: leaf(0, 1), "other": leaf(1, 0)}, 1)
        assert exported(tree)({text: text}) == "b"
        assert exported(ft.Leaf(ft.Counts((text,), (1,))))({}) == text


@pytest.mark.parametrize(
    "shape",
    [
        lambda: chain(5000),
        lambda: comb([valued(y) for y in range(5000)]),
        lambda: balanced(10),
        lambda: split("x", {x: valued(x) for x in range(5000)}, 7),
    ],
    ids=["chain", "shallow defaults", "complete", "wide split"],
)
def test_large_trees(shape):
    agrees(shape(), [*range(-1, 5002, 97), 4999, 5000, inf, None])


def test_the_module_runs_without_any_package(tmp_path):
    tree = binary(ft.AtMost("时间", NOON), stump(ft.AtMost("x", 1.5)), leaf(1, 0))
    script = tmp_path / "model.py"
    call = "print(predict({'时间': '2024-01-01', 'x': 2}))"
    script.write_text(ft.to_python(tree) + call, encoding="utf-8")
    assert subprocess.check_output([sys.executable, "-I", "-S", script], text=True) == "b\n"
