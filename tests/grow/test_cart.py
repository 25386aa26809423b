import copy
import pickle
from datetime import date, datetime, time
from fractions import Fraction
from functools import partial
from math import inf, nextafter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import funtree as ft
from funtree.core.question_column import Subsets
from funtree.grow import sums
from funtree.grow.sorted_once import sorted_once, subset
from funtree.grow.sums import sparse_counts
from funtree.grow.training import training
from funtree.routing.spans import Spans
from funtree.support.jit import forcing
from tests.grow import splits
from tests.grow.tables import as_data, records, shuffles, tables, taken


def grown(x, y, task=None, **options):
    return ft.cart(ft.dataset({"x": x, "y": y}, task=task), **options)


def noisy(rows, classes, seed=0):
    """Ties, missing cells, categories and a target that depends on them."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3))
    signal = x[:, 0] + x[:, 1] * x[:, 2] + random.normal(size=rows)
    return {
        "x0": np.where(random.random(rows) < 0.1, np.nan, x[:, 0]),
        "x1": x[:, 1].round(1),
        "x2": np.char.mod("v%d", x[:, 2] * 4),
        "w": random.random(rows),
        "y": np.array(list("abcd"))[signal.astype(int) % classes] if classes else signal,
    }


@settings(max_examples=400)
@given(tables(), st.booleans(), st.integers(1, 3), st.sampled_from(["subsets", "one"]))
def test_each_split_is_the_first_best_candidate(table, entropy, min_leaf, categories):
    data = as_data(table)
    name = ("entropy" if entropy else "gini") if data.task == "classification" else None
    cost = getattr(ft.costs, name or "error")
    tree = ft.cart(data, criterion=name, min_leaf=min_leaf, categories=categories)
    labels = tree.stats.labels if name else ()
    for node, rows in splits.populated(tree, [r for r in records(table) if splits.weight(r)]):
        assert node.stats == splits.stats(rows, labels)
        offers = list(
            splits.candidates(rows, labels, min_leaf=min_leaf, singly=categories == "one")
        )
        if isinstance(node, ft.Leaf):
            assert not offers or len({row["y"] for row in rows}) == 1
            continue
        costs = [sum(cost(splits.stats(side, labels)) for side in sides) for _, *sides in offers]
        feature, left, _ = offers[costs.index(min(costs))]
        assert cost(node.left.stats) + cost(node.right.stats) == min(costs)
        assert node.feature == feature
        if isinstance(node.test, ft.AtMost):
            assert node.left.stats == splits.stats(left, labels)
        if all(row[feature] is not None for row in rows):
            assert node.default == (node.right.stats.n > node.left.stats.n)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.97, 0.03), (0.6, 0.3, 0.1)])
def test_skipping_hopeless_cuts_loses_none_on_long_columns(criterion, shares):
    cost, labels = getattr(ft.costs, criterion), tuple("abc"[: len(shares)])
    for seed in range(8):
        random = np.random.default_rng(seed)
        y = random.choice(len(shares), 400, p=shares)
        weight = random.choice([1, 1, 2, 30], 400) if seed % 2 else np.ones(400, dtype=int)
        x = random.normal(size=(2, 400)) + y * seed / 8
        table = {"x0": x[0], "x1": x[1], "y": np.array(labels)[y], "w": weight}
        mass = np.eye(len(shares), dtype=int)[y] * weight[:, None]
        best = min(
            cost(ft.Counts(labels, left)) + cost(ft.Counts(labels, mass.sum(axis=0) - left))
            for column in x
            for left in mass[column.argsort()].cumsum(axis=0)
        )
        assert ft.loss(ft.cart(as_data(table), criterion=criterion, max_depth=1), cost=cost) == best


@given(st.data(), tables())
def test_row_order_threads_and_compilation_change_nothing(draw, table):
    before = copy.deepcopy(table)
    with forcing(compiled=False):
        tree = ft.cart(as_data(table))
    with forcing(compiled=True):
        assert ft.cart(as_data(draw.draw(shuffles(table))), threads=3) == tree
    assert table == before


@given(st.data(), tables())
def test_sorting_a_table_beforehand_changes_no_tree_of_its_rows(draw, table):
    data = as_data(table)
    rows = np.array([True, *(draw.draw(st.booleans()) for _ in range(len(data) - 1))])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("funtree.grow.sorted_once.SHORT", 0)
        assert (shared := sorted_once(data)) == data
    assert ft.cart(subset(shared, rows)) == ft.cart(data.take(rows))


@pytest.mark.parametrize(
    ("classes", "criterion"), [(0, None), (2, None), (4, None), (3, "entropy")]
)
def test_the_same_holds_where_sums_are_rounded(classes, criterion):
    table, grow = noisy(20_000, classes), ft.cart(criterion=criterion, threads=1)
    order = np.random.default_rng(1).permutation(20_000)
    tree = grow(as_data(table))
    shuffled = as_data({name: cells[order] for name, cells in table.items()})
    assert ft.cart(shuffled, criterion=criterion, threads=4) == tree
    assert ft.laws.additive(tree) is None
    unique = ~np.isnan(table["x0"])
    assert (ft.predict(tree, table)[unique] == table["y"][unique]).all()
    few = as_data({name: cells[:200] for name, cells in table.items()})
    with forcing(compiled=False):
        slow = grow(few)
    assert grow(few) == slow


@settings(max_examples=200)
@given(tables(weights=st.integers(1, 3)))
def test_a_weight_is_that_many_copies(table):
    copies = [i for i, row in enumerate(records(table)) for _ in range(row.get("w", 1))]
    repeated = {name: cells for name, cells in taken(table, copies).items() if name != "w"}
    assert ft.cart(as_data(repeated)) == ft.cart(as_data(table))


@given(tables(), st.integers(0, 3), st.integers(2, 6), st.sampled_from([0, 0.25, 0.5]))
def test_limits_cut_the_full_tree_where_they_bite(table, max_depth, min_split, min_impurity):
    data = as_data(table)
    cost = ft.costs.gini if data.task == "classification" else ft.costs.error

    def limited(node, rows, depth):
        pure_enough = cost(node.stats) <= Fraction(str(min_impurity)) * node.stats.n
        if depth == max_depth or len(rows) < min_split or pure_enough or not node.children:
            return ft.Leaf(node.stats)
        sides = [
            [r for r in rows if splits.child_index(node, r[node.feature]) == i] for i in (0, 1)
        ]
        return ft.with_children(
            node,
            [limited(c, side, depth + 1) for c, side in zip(node.children, sides, strict=True)],
        )

    tree = ft.cart(data, max_depth=max_depth, min_split=min_split, min_impurity=min_impurity)
    assert tree == limited(ft.cart(data), [r for r in records(table) if splits.weight(r)], 0)


def test_textbook_trees():
    for categories in ("subsets", "one"):
        loan = ft.cart(ft.example("loan15"), categories=categories)
        assert (loan.feature, loan.left.feature) == ("有自己的房子", "有工作")
        assert loan.test.left == {"否"}
        assert ft.leaf_count(loan) == 3
    points = ft.cart(ft.example("points"))
    assert points.test == ft.AtMost("x0", 5.301665354)
    assert ft.leaf_count(points) == 2
    steps = ft.cart(ft.example("steps"), max_depth=1)
    assert steps.test.threshold == 5.5
    assert [leaf.stats.prediction for leaf in ft.leaves(steps)] == [5.06, 8.176]
    assert ft.loss(steps) == Fraction("3.35872")


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True).map(sorted))
def test_any_two_numbers_are_separated(pair):
    assert pair[0] <= grown(pair, ["a", "b"]).test.threshold < pair[1]


@pytest.mark.parametrize(
    ("x", "threshold"),
    [
        ([1e-9, 3e-9], 2e-9),
        ([1700000000, 1700000030], 1700000015),
        ([1e308, 1.7e308], 1.35e308),
        ([0.1, 0.2], 0.15),
        ([nextafter(1, 0), 1.0], nextafter(1, 0)),
        ([1.0, inf], 1.0),
        ([2**60, 2**60 + 4], 2**60 + 2),
        ([date(2020, 1, 1), date(2020, 1, 4)], date(2020, 1, 2)),
        ([datetime(2020, 1, 1), datetime(2020, 1, 2)], datetime(2020, 1, 1, 12)),
        ([time(9), time(10)], time(9, 30)),
        (np.array([1, 5], dtype="M8[ns]"), np.datetime64(3, "ns")),
    ],
)
def test_thresholds_are_midpoints_in_the_columns_own_terms(x, threshold):
    assert grown(x, ["a", "b"]).test.threshold == threshold


def test_an_ordered_categorical_is_cut_over_all_its_levels():
    x = pd.Categorical(["low", "high"], categories=["low", "mid", "high", "top"], ordered=True)
    tree = ft.cart(ft.dataset(pd.DataFrame({"x": x, "y": ["a", "b"]})))
    assert tree.test == ft.OneOf("x", {"low", "mid"}, {"high", "top"})


@pytest.mark.parametrize(
    ("y", "leaves"),
    [
        ([0, 0, 1e-9, 1e-9], 2),
        ([1234.56] * 10, 1),
        ([-1e308, -1e308, 1.7e308, 1.7e308], 2),
        ([0, 0, 5e-324, 5e-324], 2),
        ([1e15, 1e15, 1e15 + 0.125, 1e15 + 0.125], 2),
        ([1e-300, 1e-300, 2e-300, 2e-300, 1e300], 3),
        ([2**60, 2**60, 2**60 + 1, 2**60 + 1], 2),
    ],
)
def test_no_scale_of_target_is_special(y, leaves):
    tree = grown(list(range(len(y))), y, "regression")
    assert (ft.leaf_count(tree), ft.loss(tree)) == (leaves, 0)


@pytest.mark.parametrize("offset", [0, 1_000_000])
def test_a_decimal_tie_takes_the_lowest_threshold(offset):
    x, y = np.repeat([0, 1, 2], 3), np.array([1, 2, 3, 7, 7, 7, 2, 2, 2])
    for seed in range(10):
        order = np.random.default_rng(seed).permutation(9)
        tree = grown(x[order], (y[order] + 10 * offset) / 10, max_depth=1)
        assert tree.test.threshold == 0.5


def test_zero_gain_does_not_hide_xor():
    tree = ft.cart(ft.dataset([[0, 0, "a"], [0, 1, "b"], [1, 0, "b"], [1, 1, "a"]]))
    assert (ft.leaf_count(tree), ft.loss(tree)) == (4, 0)


def test_weightless_rows_move_no_threshold():
    table = {"x": [1, 2, 9], "y": ["a", "a", "b"], "w": [1, 0, 1]}
    assert ft.cart(as_data(table)).test.threshold == 5


@pytest.mark.parametrize("unit", [1e-300, 1 / 3, 1e300])
def test_no_scale_of_weight_is_special(unit):
    table = {name: cells[:60] for name, cells in noisy(60, 3).items() if name != "w"}
    plain, heavy = ft.cart(as_data(table)), ft.cart(as_data(table | {"w": [unit] * 60}))
    assert ft.counterexample(plain, heavy) is None
    assert heavy.stats.n == 60 * Fraction(str(unit))


def test_missingness_can_be_the_signal():
    tree = grown([7, 7, None, None], list("aabb"))
    assert (tree.test, tree.default, ft.loss(tree)) == (ft.IsKnown("x"), 1, 0)


@pytest.mark.parametrize("levels", [12, 13, 40, 5000])
def test_many_categories_and_classes(levels):
    codes = np.random.default_rng(0).permutation(3 * levels) % levels
    tree = grown([f"v{code}" for code in codes], ["abc"[code % 3] for code in codes], min_level=1)
    assert (ft.leaf_count(tree), ft.loss(tree)) == (3, 0)


def test_root_only_trees():
    assert grown([1], ["a"]) == ft.Leaf(ft.Counts(("a",), (1,)))
    assert grown([1, 2], ["a", "a"]) == ft.Leaf(ft.Counts(("a",), (2,)))
    assert grown([1, 1], ["a", "b"]) == ft.Leaf(ft.Counts(("a", "b"), (1, 1)))


def test_alternating_labels_make_a_chain():
    assert ft.depth(grown(list(range(1500)), ["a", "b"] * 750)) == 1499


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "gain"}, "criterion must be one of"),
        ({"criterion": "squared_error"}, "does not suit classification"),
        ({"max_depth": -1}, "max_depth"),
        ({"min_leaf": 1.5}, "min_leaf"),
        ({"min_impurity": -1}, "min_impurity"),
        ({"categories": "all"}, "categories"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ft.cart(ft.example("loan15"), **options)


def test_a_bare_table_is_refused():
    with pytest.raises(ft.DataError, match="dataset"):
        ft.cart({"x": [1], "y": ["a"]})


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("whole", [True, False])
def test_a_mirrored_column_never_wins_a_tie_under_skewed_weights(classes, whole):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(2, 2000))
    weight = np.exp(random.normal(size=2000) * 3)
    y = np.array(list("abc"))[random.integers(classes, size=2000)] if classes else y
    table = {"x0": x, "x1": -x, "y": y, "w": np.ceil(weight) if whole else weight}
    assert set(ft.importances(ft.cart(as_data(table)))) == {"x0"}


@pytest.mark.parametrize("heavy", [1e17, 1e200])
@pytest.mark.parametrize("grow", [ft.cart, ft.id3])
def test_light_rows_are_split_well_once_they_are_alone(heavy, grow):
    table = {"g": list("hllll"), "u": list("ppqpp"), "v": list("ppppq"), "y": list("cabab")}
    tree = grow(as_data(table | {"w": [heavy, 1, 1, 1, 5]}))
    assert [child.feature for child in tree.children if child.children] == ["v"]


def test_small_targets_stay_apart_beside_large_ones():
    tree = grown(list(range(9)), [0, 0, 0, 1e-9] + [1e9] * 5, "regression", max_depth=2)
    assert tree.left.test.threshold == 2.5


def test_a_weightless_class_does_not_change_the_search():
    table = {"x": list("pqqp"), "y": list("baac"), "w": [1, 1, 1, 0]}
    assert ft.cart(as_data(table)).test == grown(list("pqq"), list("baa")).test


@pytest.mark.parametrize("dtype", ["m8[ps]", "M8[ps]", "m8[as]"])
@pytest.mark.parametrize("grow", [ft.cart, ft.c45(min_cases=1)])
def test_times_finer_than_a_nanosecond_stay_apart(dtype, grow):
    x = np.repeat([1500, 1800, 2500, 9600], 20).astype(dtype)
    data = ft.dataset({"x": x, "y": np.repeat(list("abab"), 20)})
    tree = grow(data)
    assert ft.score(tree, data) == 1
    assert [ft.predict_one(tree, {"x": cell}) for cell in x[::20]] == list("abab")
    assert ft.laws.exclusive_and_complete(ft.rules(tree)) is None
    assert ft.from_json(ft.to_json(tree)) == tree


@pytest.mark.parametrize("spread", [0, 3, 12])
@pytest.mark.parametrize(("criterion", "classes"), [("gini", 5), ("entropy", 2)])
def test_no_shortcut_passes_over_the_best_of_two_close_cuts(criterion, classes, spread):
    """Mirrored rows tie every cut with its image, until the last row's weight tips the balance."""
    for seed in range(8):
        rng = np.random.default_rng(seed)
        y, weight = rng.integers(classes, size=20), np.round(10 ** (spread * rng.random(20)))
        y, weight = np.append(y, y[::-1]), np.append(weight, weight[::-1])
        weight[-1] += 1e-7 * weight.sum()
        data = ft.dataset({"x": range(40)}, target=y, weight=weight, task="classification")
        cost = getattr(ft.costs, criterion)
        least = min(sum(map(cost, each.parts)) for each in ft.candidates(data))
        stump = ft.cart(data, criterion=criterion, max_depth=1)
        assert ft.loss(stump, cost=cost) - least <= 1e-11 * weight.sum()


@pytest.mark.parametrize("weighted", [False, True])
def test_counts_of_many_classes_made_a_node_at_a_time_are_the_same(weighted):
    rng = np.random.default_rng(0)
    weight = rng.integers(1, 4, 200) / 4 if weighted else None
    y = rng.integers(100, size=200)
    data = ft.dataset({"x": range(200)}, target=y, weight=weight, task="classification")
    rows, first, end = training(data), np.array([0, 0, 3, 3, 5, 9]), np.array([200, 2, 4, 4, 5, 90])
    spans = Spans(rng.permutation(200), np.stack([first, end]))
    found = sparse_counts(rows, spans)
    full = list(sums.as_stats(rows, sums.span_sums(rows, spans)))
    assert list(found) == full == pickle.loads(pickle.dumps(list(found)))
    brier = partial(ft.objectives.brier.prices, full[0].labels)
    for read in hash, repr, brier, lambda each: (each.n, each.prediction, each.error_ratio()):
        assert list(map(read, found)) == list(map(read, full))
    assert found[2] is found[3]


@pytest.mark.parametrize("y", [["a", "b"], [0.5, 1.5]])
@pytest.mark.parametrize("heavy", [5.0, 50.0])
@pytest.mark.parametrize("light", [0.012345678901234567, 0.12345678901234566])
def test_missing_cells_go_to_the_heavier_side_when_the_weights_fill_64_bits(y, heavy, light):
    data = ft.dataset({"x": [1, 2], "w": [heavy, light], "y": y}, target="y", weight="w")
    assert ft.cart(data).default == 0


@pytest.mark.parametrize("options", [{}, {"min_leaf": 40}, {"categories": "one"}])
def test_two_classes_counted_in_blocks_give_the_tree_of_equal_weights(options):
    for seed in range(3):
        table = noisy(500, 4, seed)
        table["y"] = table["y"] == "abc"[seed]
        data = ft.dataset(table, target="y")
        weighted = data.with_weights(np.ones(len(data)))
        assert ft.cart(data, max_depth=4, **options) == ft.cart(weighted, max_depth=4, **options)


def test_a_tree_predicts_before_its_subsets_are_made(monkeypatch):
    data = ft.dataset(noisy(60, 3), target="y", weight="w")
    with monkeypatch.context() as patched:
        patched.delattr(Subsets, "questions")
        tree = ft.cart(data)
        predicted = ft.predict(tree, data).tolist()
    assert any(isinstance(getattr(node, "test", None), ft.OneOf) for _, node in ft.walk(tree))
    assert predicted == [ft.predict_one(tree, row) for row in records(noisy(60, 3))]


def test_rows_with_the_same_one_of_two_targets_are_split_if_their_terms_differ():
    table = {"x": range(6), "died": [0, 1, 1, 0, 0, 0], "days": [9, 1, 1, 1, 1, 1]}
    data = ft.dataset(table, target="days", objective=ft.objectives.survival(event="died"))
    assert ft.leaf_ids(ft.cart(data), data).tolist() == [0, 1, 1, 2, 2, 2]
