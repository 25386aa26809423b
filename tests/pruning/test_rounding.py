"""Short thresholds that send the same rows the same way."""

from datetime import UTC, date, datetime, time, timedelta
from math import inf

import numpy as np
import polars as pl
import pytest

import funtree as ft


def stump(threshold, low=None, high=None):
    return ft.branch(ft.AtMost("x", threshold), low or ft.leaf("a"), high or ft.leaf("b"))


def thresholds(tree):
    return [node.test.threshold for _, node in ft.walk(tree) if node.children]


def at(*clock, **zone):
    return datetime(2024, 3, *clock, **zone)


@pytest.mark.parametrize(
    ("low", "old", "high", "new"),
    [
        (42590, 42606.5, 42623, 42600),
        (42590, 42595, 42600, 42590),  # 42600 itself must go right
        (-42623, -42606.5, -42590, -42600),
        (-42600, -42595.5, -42591, -42600),
        (3, 7.2, 11, 7),
        (2, 3.5, 5, 3),  # of two equally near, the one that keeps every whole number's side
        (0.1, 0.15, 0.2, 0.1),
        (-3, 120, 500, 0),
        (-1, -0.45, 0, -0.5),
        (9.1, 9.96, 10.3, 10),
        (1.2e-300, 1.73e-300, 2.1e-300, 2e-300),
        (1.2e308, 1.73e308, inf, 1.7e308),
        (-inf, -inf, 3, -inf),
        (0.1 + 0.2, 0.1 + 0.2, 0.3000000000000001, 0.1 + 0.2),
        (2**60 + 1, 2**60 + 20, 2**60 + 39, 1152921504606847000),
        (date(2023, 5, 1), date(2024, 2, 9), date(2024, 9, 1), date(2024, 2, 9)),
        (at(1, 22), at(2, 3, 30), at(2, 9), at(2)),
        tuple(at(1, *clock, tzinfo=UTC) for clock in [(9, 5), (9, 22), (9, 50), (9, 22)]),
        tuple(at(1, *clock, tzinfo=UTC) for clock in [(9, 5), (9, 42), (11, 0), (10, 0)]),
        (time(22, 10), time(23, 4, 30), time(23, 59), time(23)),
        tuple(timedelta(seconds=s) for s in (-130, -115.5, -101, -120)),
        tuple(np.timedelta64(n, "ns") for n in (1234, 1287, 1341, 1300)),
    ],
)
def test_one_threshold(low, old, high, new):
    rows = {"x": [low, None, high]}
    found = ft.round_thresholds(stump(old), data=rows)
    assert found == stump(new) == ft.round_thresholds(found, data=rows)


@pytest.mark.parametrize(("cells", "new"), [([0.1, 0.2], 0.15), ([0.7, 0.8], 0.7)])
def test_float32_cells_keep_their_sides_as_the_decimals_that_print_them(cells, new):
    data = ft.dataset({"x": np.float32(cells), "y": ["a", "b"]})
    found = ft.round_thresholds(ft.cart(data), data)
    assert found.test.threshold == new
    assert ft.predict(found, data).tolist() == ft.predict(found, {"x": cells}).tolist() == [*"ab"]


def test_only_the_rows_that_reach_a_node_hold_its_threshold():
    tree = ft.branch(ft.AtMost("z", 0), stump(42606.5), stump(42606.5))
    rows = {"z": [0, 0, 1, 1], "x": [100, 90000, 42606, 42607]}
    assert thresholds(ft.round_thresholds(tree, rows)) == [0, 40000, 42606]


@pytest.mark.parametrize(("inner", "outer"), [(41000.5, 43000), (42606.5, 42606.5), (42900, 40000)])
def test_a_threshold_without_rows_on_one_side_stays_and_is_not_crossed(inner, outer):
    found = ft.round_thresholds(stump(42606.5, stump(inner)), {"x": [100, 45000]})
    assert thresholds(found) == [outer, inner]


def test_no_rows_change_nothing():
    assert ft.round_thresholds(stump(1.25), {"x": []}) == stump(1.25)


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 80)).round(3)
    y = np.where(x + z + random.normal(size=80) > 0, "yes", "no")
    return {"x": np.where(random.random(80) < 0.3, np.nan, x), "z": z, "y": y}


def test_the_parts_of_a_row_that_c45_shared_out_keep_their_sides(table):
    data = ft.dataset(table)
    tree = ft.c45(data, min_cases=1)
    found = ft.round_thresholds(tree, data)
    assert found != tree
    assert (ft.blend(found, data) == ft.blend(tree, data)).all()


def test_a_monotone_tree_stays_so(table):
    data = ft.dataset(table)
    tree = ft.cart(data, monotone={"z": +1}, max_depth=4)
    found = ft.round_thresholds(tree, data)
    assert found != tree and ft.monotonicity_violation(found, feature="z", label="yes") is None


def test_a_filled_cell_holds_a_threshold_and_the_filler_is_rounded_too():
    schema = ft.dataset({"x": [1, 99], "z": [1, 99], "y": ["a", "b"]}).schema
    filler = ft.branch(ft.AtMost("z", 31.5), ft.leaf(44.0), ft.leaf(46.5))
    rows = {"x": [1, 99, None, None], "z": [1, 99, 1, 99]}
    found = ft.round_thresholds(ft.Model(stump(45.25), schema, {"x": filler}), rows)
    assert (thresholds(found), thresholds(found.fillers["x"])) == ([45], [30])


def test_a_guarantee_ends_and_the_rows_count_as_seen(table):
    data = ft.dataset(table)
    model = ft.honest(data.take(slice(60)), grow=ft.cart(max_depth=2))
    with pytest.warns(ft.DataWarning, match="no longer honest"):
        found = ft.round_thresholds(model, data)
    with pytest.raises(ft.DataError, match="learnt from"):
        ft.honest_refit(found, data)


def test_rows_of_no_weight_hold_no_threshold_in_memory_or_in_a_scan(tmp_path):
    frame = pl.DataFrame({"x": [42590, 42603, 42623], "w": [1, 0, 1], "y": [*"aab"]})
    frame.write_parquet(file := tmp_path / "t.parquet")
    for table in ft.read(file, weight="w"), ft.scan(file, weight="w"):
        assert thresholds(ft.round_thresholds(ft.cart(table), table)) == [42600]


def test_a_model_with_fractional_weights_is_not_taken_to_have_shared_rows():
    rows = {"z": [0, 0, 9, 9, None], "x": [42590, 42623, 1, 90000, 42603], "y": [*"abccc"]}
    data = ft.dataset(rows, weight=[0.3, 0.3, 1.1, 1.1, 1.1])
    assert thresholds(ft.round_thresholds(ft.model(ft.cart(data), data), rows)) == [0, 42600]


def test_a_scan_in_parts_gives_the_same_tree(table, tmp_path):
    frame = pl.DataFrame(table).with_columns(z=pl.duration(seconds=pl.col("z") * 10_000))
    frame[:40].write_parquet(tmp_path / "a.parquet")
    frame[40:].write_parquet(tmp_path / "b.parquet")
    tree = ft.cart(ft.dataset(frame), max_depth=3)
    assert ft.round_thresholds(tree, ft.scan(tmp_path)) == ft.round_thresholds(tree, frame) != tree
