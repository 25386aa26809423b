import tracemalloc
from datetime import UTC, date, datetime, timedelta, timezone
from math import inf, nan

import numpy as np
import pytest
from hypothesis import given

import funtree as ft
from funtree.data.columns import Numbers
from funtree.routing import layout
from funtree.routing.descend import LANES
from funtree.routing.router import BLOCK, reach, surely_complete
from funtree.support.jit import forcing
from tests.routes import address_of, trees_with_rows
from tests.samples import binary, chain, leaf, split

A, B = leaf(1, 0), leaf(0, 1)


def slowly(tree, rows):
    positions = {address: i for i, (address, _) in enumerate(ft.walk(tree))}
    return [positions[address_of(tree, row)] for row in rows]


def ladder(thresholds):
    tree = B
    for threshold in reversed(thresholds):
        tree = binary(ft.AtMost("x", threshold), A, tree, 1)
    return tree


@pytest.mark.parametrize("compiled", [False, True])
@given(trees_with_rows())
def test_rows_go_where_the_one_route_takes_them(compiled, case):
    tree, rows = case
    with forcing(compiled=compiled):
        assert reach(tree, rows).tolist() == slowly(tree, rows)


BIG = 2**60
WHOLE = [-(10**400), -BIG - 1, 0, 2**53, 2**53 + 1, BIG - 1, BIG, BIG + 1, 2**64, 10**400]
FLOATS = [-inf, -1e308, -0.0, 5e-324, 2.0**53, 2.0**53 + 2, float(BIG), 1e308, inf]


@pytest.mark.parametrize("thresholds", [WHOLE, FLOATS, sorted(WHOLE + FLOATS)])
@pytest.mark.parametrize("cells", [WHOLE, WHOLE[1:-2], FLOATS])
def test_huge_integers_and_infinities_compare_exactly(thresholds, cells):
    tree, rows = ladder(thresholds), [{"x": x} for x in [*cells, None]]
    assert reach(tree, rows).tolist() == slowly(tree, rows)


@pytest.mark.parametrize(("form", "far"), [("M8[ns]", datetime.max), ("m8[ns]", timedelta.max)])
def test_nanoseconds_compare_with_coarser_and_distant_thresholds(form, far):
    tree = ladder([*np.array([999, 1000, 1001]).astype(form), far])
    cells = np.array([998, 999, 1000, 1001, 1002]).astype(form)
    assert reach(tree, {"x": cells}).tolist() == [1, 1, 3, 5, 7]
    assert ft.predict(binary(tree.right.test, A, B), {"x": cells}).tolist() == list("aaabb")


def test_dates_and_zoned_instants():
    days = np.array(["2024-02-28", "2024-02-29", "2024-03-01", "NaT"], "M8[D]")
    assert reach(ladder([date(2024, 2, 29)]), {"x": days}).tolist() == [1, 1, 2, 2]
    noon = datetime(2024, 1, 1, 12, tzinfo=UTC)
    local = [noon.replace(hour=h, tzinfo=timezone(timedelta(hours=2))) for h in (14, 15)]
    assert reach(ladder([noon]), {"x": local}).tolist() == [1, 2]


def test_one_feature_asked_every_kind_of_question():
    inner = binary(ft.OneOf("x", {1, 2.5}, {0}), A, split("x", {0: A, 2: B, None: A}, 2), 1)
    tree = binary(ft.IsKnown("x"), binary(ft.AtMost("x", 3), inner, B), A, 1)
    rows = [{"x": x} for x in (-0.0, 1, 2, 2.5, 2.75, 4, nan)]
    assert reach(tree, rows).tolist() == slowly(tree, rows)


def test_many_levels_in_a_big_tree_need_no_table_of_both():
    levels = [f"v{i:04}" for i in range(5000)]
    groups = [([level], A) for level in levels]
    while len(groups) > 1:
        (left, a), (right, b), *groups = groups
        groups.append((left + right, binary(ft.OneOf("x", left, right), a, b, 1)))
    tree, rows = groups[0][1], [{"x": x} for x in [*levels[::50], "new", None]]
    with forcing(compiled=False):
        tracemalloc.start()
        reached = reach(tree, rows)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert reached.tolist() == slowly(tree, rows)
    assert peak < 5000 * 5000 / 2


def test_padded_and_sparse_categories_over_several_runs_of_lanes():
    levels = list(range(200))
    sparse = binary(ft.OneOf("x", {150}, {199}), A, B, 1)
    padded = binary(ft.OneOf("x", {1, 4}, {7}), A, binary(ft.AtMost("z", 0.5), A, B), 1)
    tree = binary(ft.OneOf("x", levels[:100], levels[100:]), padded, sparse)
    cells = np.resize([*levels, 500, None], 2 * LANES + 9)
    rows = [{"x": x, "z": i % 2} for i, x in enumerate(cells)]
    with forcing(compiled=True):
        assert reach(tree, rows).tolist() == slowly(tree, rows)


def test_one_pass_finds_a_missing_cell_anywhere_in_a_matrix():
    matrix = np.zeros((100, 3))
    columns = [Numbers(str(i), matrix[:, i]) for i in range(3)]
    assert surely_complete(columns)
    matrix[-1, -1] = nan
    assert not surely_complete(columns)


def test_a_deep_chain_over_several_blocks_of_a_strided_array():
    x = np.arange(2 * BLOCK + 7) % 5001
    table = np.stack([x, x], axis=1).astype(float)
    assert (reach(chain(5000), {"x": table[:, 1]}) == np.minimum(2 * x + 1, 10_000)).all()


def test_a_root_alone_and_no_rows():
    assert reach(A, {"z": [1, 2]}).tolist() == [0, 0]
    assert reach(chain(3), {"x": []}).tolist() == []


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x,
        np.asfortranarray,
        lambda x: x[7::3, 1:],
        lambda x: x[::-1],
        lambda x: x[:, ::-1],
        lambda x: x.astype(np.float32),
        lambda x: x.astype(">f8"),
        lambda x: np.broadcast_to(x[0], x.shape),
        lambda x: {"x0": x[::2, 3], "x2": x[:100, 0]},
    ],
)
def test_a_matrix_is_read_alike_however_it_lies_in_memory(view):
    tree = binary(ft.AtMost("x2", 0.5), binary(ft.AtMost("x0", 0.25), A, B), B)
    matrix = np.random.default_rng(0).random((200, 4))
    rows = view(matrix)
    x0, x2 = rows.values() if isinstance(rows, dict) else rows.T[[0, 2]]
    assert (reach(tree, rows) == np.where(x2 > 0.5, 4, np.where(x0 > 0.25, 3, 2))).all()
    assert matrix.flags.writeable


def test_a_tree_is_laid_out_once(monkeypatch):
    tree, laid_out = chain(50), []

    def counting(table, real=layout.lay_out):
        laid_out.append(len(table))
        return real(table)

    monkeypatch.setattr(layout, "lay_out", counting)
    for rows in 1, 10, 200:
        ft.predict(tree, {"x": range(rows)}), ft.proba(tree, {"x": range(rows)})
    assert laid_out == [101]
