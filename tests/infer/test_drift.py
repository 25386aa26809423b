"""`drift`: the index, what sampling explains, and where a shift enters."""

import pickle
from math import isfinite, log

import numpy as np
import polars as pl
import pytest

import funtree as ft
from funtree.export.tree_file import model_from_json
from funtree.infer.arrivals import arrivals
from funtree.routing import router

pytestmark = pytest.mark.filterwarnings("error::funtree.DataWarning")


def cells(counts):
    """So many rows of each pair of a and b."""
    pairs = [
        pair
        for pair, n in zip([(0, 0), (0, 1), (1, 0), (1, 1)], counts, strict=False)
        for _ in range(n)
    ]
    return dict(zip("ab", map(list, zip(*pairs, strict=True)), strict=True))


def grid_tree(rows, **roles):
    """It asks about a, and then about b on both sides."""
    data = ft.dataset(rows | {"y": ["no", "yes"] * (len(rows["a"]) // 2)}, target="y", **roles)
    by_b = ft.branch(ft.AtMost("b", 0.5), ft.leaf("no"), ft.leaf("yes"))
    return ft.model(ft.refit(ft.branch(ft.AtMost("a", 0.5), by_b, by_b), data), data)


TRAINING = cells([100, 100, 100, 100])
MODEL = grid_tree(TRAINING)


def test_the_index_is_the_textbook_sum_and_divides_among_leaves_and_splits():
    found = ft.drift(MODEL, cells([20, 100, 200, 80]))
    expected = [(q - 0.25) * log(q / 0.25) for q in (0.05, 0.25, 0.5, 0.2)]
    assert [leaf.psi for leaf in found.leaves] == pytest.approx(expected)
    assert [leaf.moved for leaf in found.leaves] == [True, False, True, False]
    assert found.psi == pytest.approx(sum(expected))
    assert found.psi == pytest.approx(sum(split.psi for split in found.splits))
    assert found.drifted and found == pickle.loads(pickle.dumps(found))


@pytest.mark.parametrize(
    ("counts", "address", "branch", "among"),
    [
        ([40, 40, 160, 160], (), "a > 0.5", "all rows"),
        ([100, 100, 160, 40], (1,), "b <= 0.5", "a > 0.5"),
    ],
)
def test_only_the_split_where_a_shift_enters_has_moved(counts, address, branch, among):
    (split,) = ft.drift(MODEL, cells(counts)).splits
    assert (split.address, split.branch, split.rule) == (address, branch, among)
    assert (split.before, split.now) == (0.5, 0.8)


def test_empty_leaves_on_either_side_leave_the_index_finite():
    gone = ft.drift(MODEL, cells([400, 0, 0, 0]))
    assert gone.psi == pytest.approx(0.75 * log(4) + 3 * (0.25 - 1 / 800) * log(200))
    new = ft.drift(grid_tree(cells([400, 0, 0, 0])), TRAINING)
    assert new.psi == pytest.approx(gone.psi) and isfinite(new.noise) and new.drifted


def test_many_leaves_or_few_rows_raise_no_false_alarm():
    random = np.random.default_rng(0)
    tree = ft.cart(ft.dataset({"x": random.random(120), "y": random.random(120)}))
    for rows in 1, 10, 100, 1000:
        found = ft.drift(tree, {"x": random.random(rows)})
        assert found.psi > 0.1 and not found.drifted and not found.splits
    assert ft.drift(tree, {"x": random.random(1000) / 4}).drifted


@pytest.mark.parametrize("role", ["weight", "exposure"])
def test_rows_are_weighed_as_the_training_rows_were(role):
    rows = TRAINING | {"w": [0.1 + 5 * a for a in TRAINING["a"]]}
    data = ft.dataset(
        rows | {"y": [a + b for a, b in zip(*TRAINING.values(), strict=False)]},
        target="y",
        task="regression",
        **{role: "w"},
    )
    model = ft.model(ft.cart(data), data)
    assert ft.drift(model, rows).psi == ft.drift(model, data).psi == 0
    assert ft.drift(model, {k: v[::-1] for k, v in rows.items()}) == ft.drift(model, rows)
    with pytest.raises(ft.DataError, match=r"totals of 'w', which these rows lack.*baseline="):
        ft.drift(model, TRAINING)
    assert ft.drift(model, TRAINING, baseline=rows).psi == 0
    with pytest.raises(ft.DataError, match=f"the {role} 'w' is -1 in row 2"):
        ft.drift(model, rows | {"w": [1, -1] * 200})


@pytest.mark.parametrize("weight", [[0.5, 2], [0.3, 1.7], [1e-200, 3e-200]])
def test_a_bare_tree_with_fractions_of_weight_needs_weighted_rows(weight):
    data = ft.dataset({"x": [1, 9], "y": ["a", "b"]}, weight=weight)
    assert ft.drift(ft.cart(data), data).psi == 0
    with pytest.raises(ft.DataError, match="totals of weights"):
        ft.drift(ft.cart(data), {"x": [1, 9]})


@pytest.mark.parametrize("weight", [None, [0.3, 1, 2, 1, 1] * 41])
def test_c45_divides_new_rows_as_it_divided_its_own_but_not_newly_missing_ones(weight):
    x, z = [1, 1, 9, None, None] * 41, [0, 1] * 102 + [0]
    y = ["abc"[2 if a == 9 else b] for a, b in zip(x, z, strict=True)]
    data = ft.dataset({"x": x, "z": z, "y": y}, weight=weight)
    model = ft.model(ft.c45(data), data)
    assert any(leaf.stats.n % 1 for leaf in ft.leaves(model))
    assert ft.drift(model, data).psi < 1e-12
    assert ft.drift(
        model, ft.dataset({"x": x, "z": [None] * len(x), "y": y}, weight=weight)
    ).drifted


def test_a_model_knows_of_whole_weights_that_were_given_as_values():
    weights = [1 + 9 * a for a in TRAINING["a"]]
    model = model_from_json(ft.to_json(grid_tree(TRAINING, weight=weights)))
    with pytest.raises(ft.DataError, match=r"totals of weights.*baseline="):
        ft.drift(model, TRAINING)
    data = ft.dataset(TRAINING | {"y": ["no", "yes"] * 200})
    assert ft.drift(model, data.with_weights(weights)).psi == 0
    assert ft.drift(ft.refit(model, data), TRAINING).psi == 0
    assert ft.drift(grid_tree(TRAINING, weight=[1] * 400), TRAINING).psi == 0


def with_missing(count, **roles):
    known = (200 - count) // 2
    return ft.dataset({"x": [None] * count + [1, 9] * known, "y": [*"ab"] * 100}, **roles)


@pytest.mark.parametrize("grow", [ft.cart, ft.c45])
def test_a_rise_in_missing_cells_is_reported(grow):
    model = model_from_json(ft.to_json(ft.model(grow(data := with_missing(10)), data)))
    found = ft.drift(model, with_missing(60))
    assert [(c.missing, c.missing_before) for c in found.columns] == [(60, 0.05)]
    assert "was missing in 5%" in found.text()
    assert not ft.drift(model, with_missing(16)).columns
    assert not ft.drift(model, with_missing(60), baseline=with_missing(56)).columns


def test_rows_are_never_divided_for_a_tree_of_whole_ones():
    weight = [0.00001] + [0.005] * 198 + [0.00999]  # far finer than their sum, which is 1
    data = with_missing(10, weight=weight)
    assert ft.drift(ft.model(ft.cart(data), data), with_missing(160, weight=weight)).drifted


@pytest.mark.parametrize("baseline", [None, TRAINING])
def test_one_leaf_could_never_show_a_shift(baseline):
    with pytest.raises(ft.TreeError, match="a tree of one leaf"):
        ft.drift(ft.collapse(MODEL), TRAINING, baseline=baseline)


def test_a_tree_without_counts_needs_a_baseline():
    rule = ft.branch(ft.AtMost("a", 0.5), ft.leaf("no"), ft.leaf("yes"))
    with pytest.raises(ft.TreeError, match=r"counted no rows.*baseline="):
        ft.drift(rule, TRAINING)
    assert ft.drift(rule, cells([80, 0, 20, 0]), baseline=TRAINING).splits[0].now == 0.8
    with pytest.raises(ft.DataError, match="no rows"):
        ft.drift(MODEL, {"a": [], "b": []})


@pytest.mark.parametrize("fill", [False, True])
def test_new_kinds_of_cell_are_counted_by_column(fill):
    table = {"x": [1, 1, 9, 9] * 3, "kind": [*"abab"] * 3, "y": [*"nyyy"] * 3}
    model = ft.model(ft.cart(data := ft.dataset(table)), data, fill=fill)
    found = ft.drift(model, {"x": [None, 0, 10, 5], "kind": ["c", "c", "d", "a"]})
    by_name = {c.feature: (c.missing, c.unseen, c.outside, c.categories) for c in found.columns}
    assert by_name == {"x": (1, 0, 2, ()), "kind": (0, 3, 0, ("c", "d"))}
    assert "new: c, d" in found.text() and "was 1 to 9" in found.text()


def test_a_scan_gives_the_figures_of_its_rows(tmp_path):
    rows = cells([20, 100, 200, 80])
    pl.DataFrame(rows | {"y": ["no", "yes"] * 200}).write_parquet(tmp_path / "part.parquet")
    assert ft.drift(MODEL, ft.scan(tmp_path)) == ft.drift(MODEL, rows)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_divided_rows_add_up_alike_in_any_order_and_on_any_number_of_threads(scale, monkeypatch):
    data = ft.dataset(
        {"x": [1, 1, 9, None] * 50, "y": list("aabb") * 50}, weight=[0.3, 1, 2, 1] * 50
    )
    model, weights = ft.model(ft.c45(data), data), np.random.default_rng(0).random(200) * scale
    rows = data.with_weights(weights)
    with np.errstate(over="ignore"):
        found = arrivals(model, rows, weighed=True)
        monkeypatch.setattr(router, "BLOCK", 16)
        monkeypatch.setattr(router, "thread_count", lambda *_, **__: 3)
        again = arrivals(model, rows.take(slice(None, None, -1)), weighed=True)
    assert (found.weights == again.weights).all()
    assert (found.squares == again.squares).all()
    right = weights[2::4].sum() + weights[3::4].sum() * 2 / 3.3
    assert found.weights[2] == pytest.approx(right, rel=1e-9, abs=0)
