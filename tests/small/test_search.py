"""`search`: its promises on any table, and its gains where greedy growth is misled."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings

import funtree as ft
from funtree.small.search.trees import greedy_sizes
from funtree.strategies import check_builder, datasets
from funtree.support.jit import forcing
from tests.grow.mixed import mixed

KINDS = [
    {"classes": 2},
    {"classes": 4, "weighted": True},
    {"classes": 0, "weighted": True},
    {"classes": 3, "objective": ft.objectives.matrix({(0, 1): 9, (2, 0): 4})},
    {"classes": 2, "objective": ft.objectives.priors({0: 0.9})},
    {"classes": 2, "objective": ft.objectives.log_loss},
    {"classes": 3, "objective": ft.objectives.brier},
    {"classes": 0, "objective": ft.objectives.poisson},
]


def greedy(data, leaves):
    return ft.best_by_size(ft.cart(data), max_leaves=leaves)


@settings(max_examples=settings().max_examples // 2)
@given(datasets())
def test_untaught_it_never_loses_more_than_cart(data):
    found = ft.search(data, max_leaves=6, taught=False)
    assert list(found) == [1, 2, 3, 4, 5, 6]
    assert all(ft.leaf_count(tree) <= size for size, tree in found.items())
    assert all(ft.loss(found[size]) <= ft.loss(tree) for size, tree in greedy(data, 6).items())


@pytest.mark.parametrize("taught", [False, True])
@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_it_beats_cart_under_each_objective_and_counts_only_real_rows(kind, taught):
    data = mixed(400, **kind)
    found = ft.search(data, max_leaves=6, taught=taught, min_leaf=5)
    rival = 3 if taught else 6  # a teacher gives up some of the fit to these rows
    assert ft.loss(found[6]) < ft.loss(greedy(data, 6)[rival])
    for tree in found.values():
        counted = ft.refit(tree, data=data)
        assert [node.stats.bare for _, node in ft.walk(tree)] == [
            node.stats.bare for _, node in ft.walk(counted)
        ]
        if not taught or not tree.children or (kind["classes"] and "objective" in kind):
            assert tree == counted
        elif not kind["classes"]:
            assert tree != counted
        rows = ft.refit(tree, data=data.with_weights(None))
        assert min(leaf.stats.n for leaf in ft.leaves(rows)) >= 5


def test_it_finds_exact_thresholds_that_no_single_split_reveals():
    x, z, noise = np.random.default_rng(0).random((3, 3000))
    data = ft.dataset({"x": x, "z": z, "noise": noise, "y": (x > 0.47) ^ (z > 0.52)})
    assert ft.loss(greedy(data, 4)[4]) > 0
    assert ft.loss(ft.search(data, max_leaves=4, taught=False)[4]) == 0


def test_the_teacher_helps_on_new_rows():
    def table(seed, rows):
        x = np.random.default_rng(seed).normal(size=(7, rows))
        return ft.dataset({f"x{i}": x[i] for i in range(6)} | {"y": x[0] + x[1] + x[6] > 0})

    def accuracy(taught):
        trees = (ft.search(table(s, 200), max_leaves=16, taught=taught)[16] for s in range(3))
        return np.mean([ft.score(tree, table(9, 5000)) for tree in trees])

    assert accuracy(True) > accuracy(False) + 0.015


@pytest.mark.parametrize("kind", KINDS[:3], ids=str)
def test_only_the_seed_changes_the_trees(kind):
    data, grow = mixed(120, **kind), ft.search(max_leaves=8)
    found = grow(data)
    assert grow(data.take(np.random.default_rng(0).permutation(120))) == found
    assert grow(data, seed=1) != found
    assert pickle.loads(pickle.dumps(found)) == found


@pytest.mark.parametrize("kind", KINDS[:3], ids=str)
def test_compiling_changes_nothing(kind):
    data, grow = mixed(30, **kind), ft.search(max_leaves=5, taught=False)
    with forcing(compiled=True):
        expected = grow(data)
    with forcing(compiled=False):
        assert grow(data) == expected


@pytest.mark.parametrize("taught", [False, True])
def test_it_is_a_lawful_builder(taught):
    check_builder(lambda data: ft.search(data, max_leaves=5, taught=taught)[5], max_examples=15)


@pytest.mark.parametrize("towns", [60, 1500])
def test_rare_levels_are_routed_as_they_were_counted(towns):
    random = np.random.default_rng(0)
    town = np.append(np.arange(6 * towns) % towns, towns + np.arange(100))
    names = [None if random.random() < 0.02 else f"t{i}" for i in town]
    table = {"town": names, "x": random.random(len(town))}
    data = ft.dataset(table | {"y": (town % 3 == 0) ^ (table["x"] > 0.7)}, keep=["town"])
    tree = ft.search(data, max_leaves=4)[4]
    assert "town" in {node.feature for _, node in ft.walk(tree) if node.children}
    assert ft.refit(tree, data=data) == tree


@pytest.mark.parametrize("classes", [0, 3])
def test_the_greedy_sizes_are_those_of_the_whole_tree(classes):
    grown = ft.cart(mixed(600, classes=classes))
    for leaves in 3, 20:
        short, whole = greedy_sizes(grown, leaves), ft.best_by_size(grown, max_leaves=leaves)
        assert list(map(ft.loss, short.values())) == list(map(ft.loss, whole.values()))


def test_sizes_beyond_what_the_rows_can_fill_cost_nothing():
    found = ft.search(ft.example("points"), max_leaves=10**9, taught=False)
    assert ft.loss(found[10**9]) == 0
    assert 0 not in found


@pytest.mark.parametrize(
    ("options", "message"),
    [({"max_leaves": 0}, "max_leaves"), ({"seed": -1}, "seed"), ({"taught": "no"}, "taught")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ft.search(ft.example("points"), **options)


def test_a_loss_that_needs_the_rows_is_refused():
    with pytest.raises(ft.DataError, match="unlike absolute"):
        ft.search(mixed(20, classes=0, objective=ft.objectives.absolute))


def test_the_teacher_honours_the_price_of_a_rare_class():
    def table(seed, rows):
        x, z, luck = np.random.default_rng(seed).random((3, rows))
        columns = {"x": x, "z": z, "y": luck < np.where(x > 0.6, 0.25, 0.02)}
        return ft.dataset(columns, objective=ft.objectives.matrix({(True, False): 10}))

    tree = ft.search(table(0, 1500), max_leaves=2)[2]
    assert tree.feature == "x"
    assert tree.test.threshold == pytest.approx(0.6, abs=0.03)
    assert [leaf.stats.prediction for leaf in ft.leaves(tree)] == [False, True]


def test_a_faint_row_at_the_end_of_the_range_does_not_move_predictions():
    x = np.arange(200)
    table = {"x": x, "y": np.where(x < 100, 10.0, 20.0)}
    table["y"][0], weight = 23, np.where(x, 1, 1e-30)
    tree = ft.search(ft.dataset(table, weight=weight, task="regression"), max_leaves=2)[2]
    assert [leaf.stats.prediction for leaf in ft.leaves(tree)] == pytest.approx([10, 20], abs=0.05)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_teacher_may_overrule_a_leaf_but_leaves_no_idle_split(classes):
    trees = [ft.search(mixed(150, classes=classes, seed=s), max_leaves=32)[32] for s in range(3)]
    nodes = [node for tree in trees for _, node in ft.walk(tree)]
    overruled = [node.stats for node in nodes if node.stats.verdict]
    assert overruled
    for stats in overruled:
        assert stats.predicted != stats.heaviest
        assert stats.shares[stats.predicted] == max(stats.shares)
    for node in nodes:
        predicted = {leaf.stats.prediction for leaf in ft.leaves(node)}
        assert len(predicted) > 1 or not node.children


def test_the_result_keeps_the_class_name_that_saved_pickles_hold():
    found = ft.search(ft.example("loan15"), max_leaves=2, taught=False)
    assert pickle.dumps(found, protocol=2).startswith(
        b"\x80\x02cfuntree.small.search.trees\nSizes\n"
    )
