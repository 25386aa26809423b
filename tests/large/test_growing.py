"""A Scan grows the tree that its table grows in memory."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree import objectives
from funtree.large import choosing, loading, passes
from funtree.support import jit
from tests.grow import test_min_weight
from tests.grow.tables import tables
from tests.large.folders import TINY, both, mixed, written

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

OBJECTIVES = [None, None, objectives.balanced, objectives.log_loss, objectives.brier]


@pytest.mark.parametrize("is_limited", [False, pytest.param(True, marks=pytest.mark.slow)])
@given(tables(max_rows=40), st.data())
def test_any_parts_and_a_tiny_budget_give_the_tree_grown_in_memory(is_limited, table, data):
    classes, rows = isinstance(table["y"][0], str), len(table["y"])
    cuts = data.draw(st.lists(st.integers(0, rows), max_size=4), label="cuts")
    memory = data.draw(st.sampled_from([TINY, TINY, 4000]), label="memory")
    roles = {
        "target": "y",
        "task": "classification" if classes else "regression",
        "weight": "w" if "w" in table else None,
        "objective": data.draw(st.sampled_from(OBJECTIVES), label="objective") if classes else None,
    }
    options = st.fixed_dictionaries(
        {"min_weight": st.sampled_from([1, 2.5, 4])} if is_limited else {},
        optional={
            "criterion": st.just("entropy" if classes else None),
            "max_depth": st.integers(0, 3),
            "min_leaf": st.sampled_from([2, 3, 0.1]),
            "min_split": st.integers(2, 6),
            "min_impurity": st.just(0.2),
            "categories": st.just("one"),
        },
    )
    grow = ft.cart(**data.draw(options, label="options"))
    with tempfile.TemporaryDirectory() as folder:
        loaded, scanned = both(written(Path(folder), table, cuts), memory, **roles)
    assert grow(scanned) == grow(loaded)


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("weights", ["tenths", "long", "thirds"])
@pytest.mark.slow
def test_a_least_weight_is_exact_at_its_boundary(tmp_path, weights, classes):
    objective = objectives.balanced if classes else None
    folder = written(tmp_path, test_min_weight.table(6, weights, classes), [9])
    loaded, scanned = both(folder, TINY, weight="w", objective=objective)
    least = test_min_weight.lightest(ft.cart(loaded, max_depth=1, min_weight=1))
    at, over = (ft.cart(max_depth=1, min_weight=least + x) for x in (0, test_min_weight.HAIR))
    assert at(scanned) == at(loaded)
    assert test_min_weight.lightest(over(scanned)) > least
    if weights != "thirds":  # whose sums lie within rounding of the limit on both sides of it
        assert over(scanned) == over(loaded)


@pytest.mark.parametrize(
    ("classes", "roles", "options"),
    [
        (2, {"ignore": "w"}, {}),
        (2, {"weight": "w"}, {"criterion": "entropy", "min_leaf": 30}),
        (5, {"weight": "w"}, {"min_level": 9}),
        (3, {"objective": objectives.matrix({("a", "b"): 7})}, {"categories": "one"}),
        (3, {"objective": objectives.priors({"a": 0.8})}, {"criterion": "entropy"}),
        (0, {"ignore": "w"}, {}),
        (0, {"weight": "w", "categorical": "count"}, {"min_leaf": 0.02}),
    ],
)
def test_a_mixed_table_streamed_at_the_top_and_gathered_below(tmp_path, classes, roles, options):
    folder = written(tmp_path, mixed(1500, classes=classes), [0, 400, 400, 1100])
    loaded, scanned = both(folder, 400_000, **roles)
    grow = ft.cart(max_depth=5, **options)
    assert grow(scanned) == grow(loaded)


def test_the_crowded_columns_are_those_of_the_whole_table(tmp_path):
    table = {name: mixed(600)[name] for name in ("shop", "y")}
    loaded, scanned = both(written(tmp_path, table, [300]), 100_000)
    assert ft.cart(loaded, max_depth=4) != ft.cart(loaded, max_depth=4, min_level=1)
    assert ft.cart(scanned, max_depth=4) == ft.cart(loaded, max_depth=4)


def ordered(codes):
    return pa.DictionaryArray.from_arrays(codes % 5, list("ezcxa"), ordered=True)


@pytest.mark.parametrize(
    "column",
    [
        lambda n: pa.array(n * 3 + 2**60),
        lambda n: pa.array(n.astype(np.uint64) * 2**57),
        lambda n: pa.array(n.astype(np.int8) - 50, mask=n % 7 == 0),
        lambda n: pa.array(n.astype(np.float32) / 10 - 3),
        lambda n: pa.array(np.where(n % 9, np.where(n > 50, np.inf, -0.0), np.nan)),
        lambda n: pa.array(n / 4).cast(pa.decimal128(9, 2)),
        lambda n: pa.array(n.astype("M8[D]"), mask=n % 7 == 0),
        lambda n: pa.array(n * 7 + 10**18, pa.timestamp("ns")),
        lambda n: pa.array(n * 10**6, pa.timestamp("ms", "Europe/Oslo")),
        lambda n: pa.array(n * 10**6, pa.time64("us")),
        lambda n: pa.array(n, pa.duration("s")),
        ordered,
    ],
)
@pytest.mark.parametrize("memory", [TINY, 12_000])
def test_every_type_of_column_gets_the_same_thresholds(tmp_path, column, memory):
    numbers = np.random.default_rng(0).permutation(60)
    table = {"x": column(numbers), "y": numbers % 5 + numbers // 25 * 2.5}
    loaded, scanned = both(written(tmp_path, table, [17]), memory)
    assert scanned.schema == loaded.schema
    assert ft.to_json(ft.cart(scanned, max_depth=3)) == ft.to_json(ft.cart(loaded, max_depth=3))


@pytest.mark.parametrize("scale", [1e-200, 1 / 3, 1e200])
def test_weights_and_targets_that_are_no_short_decimals(tmp_path, scale):
    rng = np.random.default_rng(1)
    x = rng.normal(size=100)
    table = {"x": x, "w": rng.random(100) / scale, "y": (x + rng.normal(size=100)) * scale}
    loaded, scanned = both(written(tmp_path, table, [50]), weight="w")
    assert ft.cart(scanned, max_depth=3) == ft.cart(loaded, max_depth=3)


@pytest.mark.parametrize("classes", [0, 2, 6])
def test_few_cells_are_fetched(tmp_path, monkeypatch, classes):
    table = {name: mixed(20_000, classes=classes)[name] for name in ("real", "count", "when", "y")}
    fetched, fetch = [], choosing.fetch

    def counting(*arguments):
        found = fetch(*arguments)
        fetched.extend(len(each.keys) for each in found)
        return found

    monkeypatch.setattr(choosing, "fetch", counting)
    loaded, scanned = both(written(tmp_path, table), "20MB")
    assert ft.cart(scanned, max_depth=1) == ft.cart(loaded, max_depth=1)
    assert 0 < sum(fetched) < 0.1 * 3 * len(scanned)


def test_threads_change_nothing(tmp_path):
    scanned = ft.scan(written(tmp_path, mixed(300, classes=0), [100]), memory=100_000)
    assert ft.cart(scanned, max_depth=2, threads=1) == ft.cart(scanned, max_depth=2)


def test_many_small_parts_are_as_much_work_as_one_large_part(tmp_path, monkeypatch):
    most = {}

    def runner(kernel, *, work):
        most[kernel] = max(work, most.get(kernel, 0))
        return jit.runner(kernel, work=work)

    def work_of(folder):
        most.clear()
        ft.cart(ft.scan(folder, memory=100_000), max_depth=1)
        return dict(most)

    for module in loading, passes:
        monkeypatch.setattr(module, "runner", runner)
    table = {"x": np.arange(40.0), "y": np.arange(40) % 3 == 0}
    monkeypatch.setattr("funtree.large.growing._ROWS_PER_NODE", 1)
    whole = work_of(written(tmp_path / "one", table))
    assert len(whole) == 4
    assert work_of(written(tmp_path / "many", table, range(5, 40, 5))) == whole


@pytest.mark.parametrize("y", [["a", "b"], [0.5, 2.5]])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("memory", [TINY, 4000])
def test_a_side_may_have_exactly_min_leaf_rows(tmp_path, y, sign, memory):
    """Cuts fall both inside bins and on their edges, at either end of the column."""
    for size in range(1, 13):
        table = {"x": sign * np.arange(40.0), "y": [y[0]] * size + [y[1]] * (40 - size)}
        scanned = ft.scan(written(tmp_path / str(size), table), memory=memory)
        for min_leaf in size, size + 1:
            stump = ft.cart(scanned, min_leaf=min_leaf, max_depth=1)
            assert min(leaf.stats.n for leaf in ft.leaves(stump)) == min_leaf


@pytest.mark.parametrize(
    ("classes", "criterion"), [(0, None), (2, None), (2, "entropy"), (20, None)]
)
def test_many_levels_are_ordered_as_in_memory(tmp_path, classes, criterion):
    rng = np.random.default_rng(2)
    y = rng.integers(classes or 9, size=300)
    shop = pa.array([f"s{code}" for code in rng.integers(18, size=300)], mask=rng.random(300) < 0.1)
    task = "classification" if classes else "regression"
    loaded, scanned = both(written(tmp_path, {"shop": shop, "y": y}, [120]), 4000, task=task)
    grow = ft.cart(max_depth=2, min_leaf=40, criterion=criterion)
    assert grow(scanned) == grow(loaded)
