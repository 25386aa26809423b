import copy
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import pairwise
from math import inf

import pytest
from attrs import evolve
from attrs.exceptions import FrozenInstanceError
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree.core.nodes import tree_from, tree_table
from funtree.costs import entropy, gini
from funtree.pruning.schedule import Replay, schedule
from tests import oracle, reference
from tests.pruning.cases import grown, holding, joined, priced_trees, staircase
from tests.samples import chain, leaf


def outline(tree, **options):
    return [(step.alpha, step.leaves) for step in ft.pruning_path(tree, **options)]


@given(priced_trees)
def test_the_path_equals_brute_force(case):
    tree, cost = case
    path = list(ft.pruning_path(tree, cost=cost))
    assert [(step.alpha, step.until, step.tree) for step in path] == oracle.path(tree, cost)
    for step in path:
        assert (step.cost, step.leaves) == (oracle.loss(step.tree, 0, cost), oracle.size(step.tree))
        assert type(step.alpha) is type(step.cost) is Fraction


@given(priced_trees)
def test_prune_gives_each_step_throughout_its_interval(case):
    tree, cost = case
    for step in ft.pruning_path(tree, cost=cost):
        width = min(step.until - step.alpha, 10**6)
        for alpha in (step.alpha, step.alpha + width * Fraction(999, 1000)) if width else ():
            assert ft.prune(tree, alpha=alpha, cost=cost) == step.tree


@given(priced_trees)
def test_a_step_cuts_its_collapsed_addresses_and_shares_the_rest(case):
    tree, cost = case
    path = list(ft.pruning_path(tree, cost=cost))
    assert path[0].tree is tree
    assert path[0].collapsed == ()
    for before, after in pairwise(path):
        old = dict(ft.walk(before.tree))
        new = dict(ft.walk(after.tree))
        cuts = [at for at, node in new.items() if old[at].children and not node.children]
        assert list(after.collapsed) == cuts
        assert all(node is old[at] for at, node in new.items() if node == old[at])


@given(priced_trees, st.randoms(use_true_random=False))
def test_steps_can_be_read_in_any_order(case, random):
    tree, cost = case
    shuffled = list(enumerate(ft.pruning_path(tree, cost=cost)))
    random.shuffle(shuffled)
    expected = list(ft.pruning_path(tree, cost=cost))
    assert all(step == expected[index] for index, step in shuffled)


def test_steps_can_be_read_from_many_threads():
    path = list(ft.pruning_path(staircase(200)))
    mixed = path[::2] + path[::-2]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda step: (ft.leaf_count(step.tree), step.cost), mixed))
    assert found == [(step.leaves, ft.loss(step.tree)) for step in mixed]


@given(priced_trees)
def test_the_schedule_tells_in_which_steps_each_node_splits(case):
    tree, cost = case
    path = list(ft.pruning_path(tree, cost=cost))
    plan = path[-1].schedule
    assert plan == schedule(tree, cost)
    assert plan.tree is tree
    splits = [{at for at, node in ft.walk(step.tree) if node.children} for step in path]
    assert list(plan.collapse_steps) == [
        sum(at in each for each in splits) for at, _ in ft.walk(tree)
    ]


def test_reading_alphas_makes_no_tree_cost_or_address(monkeypatch):
    for name in ("tree", "cost", "collapsed"):
        monkeypatch.delattr(Replay, name)
    path = list(ft.pruning_path(staircase(4)))
    assert [step.leaves for step in pickle.loads(pickle.dumps(path))] == [5, 4, 3, 2, 1]
    assert len(set(path)) == 5


def test_a_step_is_a_frozen_value():
    step = list(ft.pruning_path(staircase(3)))[1]
    by_hand = ft.Step(step.alpha, step.until, step.cost, step.leaves, step.collapsed, step.tree)
    for twin in (by_hand, evolve(step), copy.deepcopy(step), pickle.loads(pickle.dumps(by_hand))):
        assert twin == step
        assert hash(twin) == hash(step)
    assert step.tree is step.tree
    with pytest.raises(FrozenInstanceError):
        step.tree = leaf(1)
    with pytest.raises(AttributeError, match="trees"):
        _ = step.trees
    match step:
        case ft.Step(alpha, _, cost, leaves, collapsed):
            assert (alpha, cost, leaves, collapsed) == (0.5, 0.5, 3, ((0, 0),))


def test_an_evolved_step_is_on_its_own():
    step = evolve(ft.pruning_path(staircase(3))[0], tree=leaf(1), alpha=7)
    twin = pickle.loads(pickle.dumps(step))
    assert (twin.tree, twin.alpha, twin.leaves, twin.schedule) == (leaf(1), 7, 4, None)


def test_alphas_too_close_or_too_large_for_floats_stay_apart():
    gaps = [10**200 + 1, 10**200, 10**20, 10**20 + 1, 1 + Fraction(1, 10**30), 1]
    twigs = [
        joined([holding(i * 10**300), holding(i * 10**300 + gap)]) for i, gap in enumerate(gaps)
    ]
    alphas = [alpha for alpha, _ in outline(joined(twigs))]
    assert alphas[1:-1] == sorted(Fraction(gap**2, 2) for gap in gaps)


def test_tied_links_fall_in_one_step():
    tree = grown(range(8), [0, 1, 10, 11, 20, 21, 30, 31])
    assert outline(tree) == [(0, 8), (Fraction(1, 2), 4), (100, 2), (800, 1)]


def test_tied_links_of_different_sizes_fall_in_one_step():
    pair = joined([holding(0), holding(2)])
    quartet = joined([holding(100), holding(100), holding(101), holding(103)])
    assert outline(joined([pair, quartet]))[:-1] == [(0, 6), (2, 2)]


def test_links_tied_in_decimals_fall_in_one_step():
    tree = grown(range(4), [0.1, 0.2, 10.1, 10.2])
    assert outline(tree) == [(0, 4), (Fraction(1, 200), 2), (100, 1)]


def test_a_split_that_saves_nothing_falls_at_zero():
    tree = grown([2, 2, 0, 2], [0.3, 1.1, 0.7, 0.7])
    assert outline(tree) == [(0, 2), (0, 1)]
    assert {ft.prune(tree, alpha=alpha) for alpha, _ in outline(tree)} == {ft.Leaf(tree.stats)}


def test_a_leaf_has_one_step():
    assert list(ft.pruning_path(leaf(3, 1))) == [ft.Step(0, inf, 1, 1, (), leaf(3, 1))]


def test_deep_trees():
    path = list(ft.pruning_path(staircase(5000)))
    assert [step.leaves for step in path] == list(range(5001, 0, -1))
    assert path[1].collapsed == ((0,) * 4999,)
    assert ft.depth(pickle.loads(pickle.dumps(path))[2].tree) == 4998
    tree = chain(5000)
    middle = list(ft.pruning_path(tree, cost=gini))[-2]
    assert ft.prune(tree, alpha=middle.alpha, cost=gini) == middle.tree


def test_alternating_labels_grow_a_chain_that_has_a_path():
    tree = grown(range(1500), "ab" * 750)
    assert ft.depth(tree) == 1499
    assert outline(tree) == [(0, 1500), (Fraction(1, 2), 2), (1, 1)]


def test_a_cost_that_does_not_suit_the_tree_is_refused_at_once():
    with pytest.raises(ft.TreeError, match="regression"):
        ft.pruning_path(staircase(2), cost=gini)


def test_the_loan_path():
    tree = ft.id3(ft.example("loan16"), min_gain=0.1)
    alphas, leaves = zip(*outline(tree, cost=entropy), strict=True)
    assert leaves == (6, 3, 1)
    assert list(map(float, alphas)) == pytest.approx([0, 0.462274, 5.564617], abs=5e-7)


def test_the_ten_point_regression_path():
    alphas = [alpha for alpha, _ in outline(ft.cart(ft.example("steps")))]
    expected = [0, 0.0128, 0.045, 0.0726, 0.1058, 0.256267, 0.36125, 0.867, 1.638003, 24.27364]
    assert list(map(float, alphas)) == pytest.approx(expected, abs=5e-7)
    assert alphas[1] == Fraction(8, 625)


@pytest.mark.parametrize("name", reference.COMPLETE)
def test_rpart_has_the_same_path_and_predictions(name):
    data, answers = reference.load(name)
    tree = ft.cart(data, min_split=20, min_leaf=7, max_depth=30)
    path = [step.record() for step in ft.pruning_path(tree) if step.alpha < step.until]
    assert [(row["alpha"], row["leaves"], row["cost"]) for row in path] == [
        pytest.approx((row["alpha"], row["leaves"], row["risk"]), rel=1e-9)
        for row in answers["rpart"]["exact_path"]
    ]
    predictions = ft.predict(ft.prune(tree, alpha=0), data).tolist()
    expected = answers["rpart"]["predictions"]
    assert predictions == (pytest.approx(expected, 1e-9) if data.task == "regression" else expected)


@given(priced_trees)
def test_a_steps_table_is_that_of_its_nodes(case):
    tree, cost = case
    for step in ft.pruning_path(tree, cost=cost):
        assert tree_from(tree_table(step.tree)) == step.tree


def test_predicting_with_every_step_keeps_only_a_few_tables():
    path = ft.pruning_path(staircase(30))
    tables = [weakref.ref(tree_table(step.tree)) for step in path]
    assert len(tables) == 31
    assert sum(table() is not None for table in tables) <= 5
