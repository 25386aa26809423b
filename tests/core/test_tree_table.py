"""A tree that is stored as a table, and the same tree built by hand, are one value."""

import copy
import gc
import pickle
import sys
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Barrier
from unittest.mock import patch

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree import strategies
from funtree.core import nodes
from funtree.core.nodes import tree_from, tree_table
from funtree.core.tree_table import NO_PARENT
from tests.routes import leaf_of, trees_with_rows
from tests.samples import chain


@given(trees_with_rows())
def test_the_arrays_say_what_a_walk_finds(case):
    tree, _ = case
    table, addresses = tree_table(tree), [address for address, _ in ft.walk(tree)]
    at = addresses.index
    assert table.parents.tolist() == [at(a[:-1]) if a else NO_PARENT for a in addresses]
    assert table.ends.tolist() == [at(a) + len(ft.walk(node)) for a, node in ft.walk(tree)]
    assert table.children == [
        [at((*a, i)) for i in range(len(node.children))] for a, node in ft.walk(tree)
    ]
    assert list(map(table.address, range(len(table)))) == addresses
    assert table.depth == max(map(len, addresses))
    assert [tree_from(table, i) for i in range(len(table))] == [node for _, node in ft.walk(tree)]


def test_a_deep_tree_goes_there_and_back():
    table = tree_table(chain(5000))
    assert (table.depth, tree_from(table)) == (5000, chain(5000))
    assert pickle.loads(pickle.dumps(tree_from(table))) == chain(5000)


def by_hand(tree):
    """The same tree through the public constructors alone."""

    def made(node, below):
        match node:
            case ft.Binary(stats, test, _, _, default):
                return ft.Binary(stats, test, *below, default)
            case ft.Split(stats, feature, values, _, default):
                return ft.Split(stats, feature, values, below, default)
        return ft.Leaf(node.stats)

    return ft.fold(tree, made)


@contextmanager
def made_together(count):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nodes, "_MADE_TOGETHER", count)
        yield


def is_frozen(tree):
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        tree.stats = None
    return not hasattr(tree, "__dict__") and not hasattr(tree, "nonsense")


def round_trip(tree):
    return pickle.loads(pickle.dumps(tree))


# Each is the first thing that is done to a tree, none of whose nodes has yet been read.
OBSERVATIONS = [
    *(type, hash, repr, copy.copy, copy.deepcopy, round_trip, attrs.evolve, is_frozen, by_hand),
    *(ft.leaf_count, ft.depth, ft.needs, ft.to_json, ft.to_text, ft.pruning_path),
    ft.prune(alpha=1),
    lambda tree: attrs.astuple(tree, recurse=False),
    lambda tree: [hasattr(tree, name) for name in ("left", "values", "feature", "children")],
    lambda tree: list(ft.walk(tree)),
    lambda tree: [(ft.leaf_count(n), ft.depth(n), ft.needs(n)) for _, n in ft.walk(tree)],
]


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
@given(trees_with_rows(), st.sampled_from([1, 3, 512]))
def test_a_stored_tree_behaves_as_one_built_by_hand(case, together):
    tree, rows = case
    table = tree_table(by_hand(tree))
    with made_together(together):
        for observe in OBSERVATIONS:
            assert observe(tree_from(table)) == observe(by_hand(tree))
        assert tree_from(table) == tree == tree_from(table)
        expected = [leaf_of(tree, row).stats.prediction for row in rows]
        assert ft.predict(tree_from(table), rows).tolist() == expected
        assert [ft.predict_one(tree_from(table), row) for row in rows] == expected


@given(strategies.datasets(), st.sampled_from([1, 512]))
def test_a_grown_tree_behaves_as_one_built_by_hand(data, together):
    with made_together(together):
        twin = by_hand(ft.cart(data))
        for observe in OBSERVATIONS:
            assert observe(ft.cart(data)) == observe(twin)


def from_threads(work, count=4):
    """The results of some threads that start together, and are switched as often as can be."""
    barrier, interval = Barrier(count), sys.getswitchinterval()

    def together(_):
        barrier.wait()
        return work()

    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(together, range(count)))
    finally:
        sys.setswitchinterval(interval)


@given(strategies.trees(kinds=strategies.KINDS), st.sampled_from([1, 3, 512]))
def test_threads_that_race_to_read_a_tree_get_the_same_nodes(tree, together):
    stored = tree_from(tree_table(by_hand(tree)))
    with made_together(together):
        walks = from_threads(lambda: [(node, node.stats) for _, node in ft.walk(stored)])
    assert [node for node, _ in walks[0]] == [node for _, node in ft.walk(tree)]
    assert len({tuple(id(each) for pair in walk for each in pair) for walk in walks}) == 1


def noise(rows):
    random = np.random.default_rng(0)
    return random.random((rows, 3)), random.random(rows)


def test_threads_may_walk_prune_and_predict_with_one_large_tree():
    x, y = noise(1500)

    def use(tree):
        path = ft.pruning_path(tree)
        return ft.predict(tree, x[:50]).tolist(), path[len(path) // 2].tree, hash(tree)

    stored, twin = ft.cart(ft.dataset(x, target=y)), by_hand(ft.cart(ft.dataset(x, target=y)))
    assert from_threads(lambda: use(stored)) == [use(twin)] * 4


def test_growing_predicting_and_finding_the_path_make_no_node(monkeypatch):
    x, y = noise(300)
    monkeypatch.delattr(nodes, "_read")
    tree = ft.cart(ft.dataset(x, target=y))
    assert ft.predict(tree, x).tolist() == y.tolist()
    assert ft.leaf_count(tree) == ft.pruning_path(tree)[0].leaves == 300


def test_a_pickled_subtree_holds_only_itself():
    x, y = noise(3000)
    tree = ft.cart(ft.dataset(x, target=y))
    small = next(n for _, n in ft.walk(tree) if 2 <= ft.leaf_count(n) <= 400)
    assert len(pickle.dumps(small)) <= len(pickle.dumps(by_hand(small)))
    assert len(pickle.dumps(small)) < len(pickle.dumps(tree)) / 5


@given(strategies.trees(kinds=strategies.KINDS), st.sampled_from([1, 2, 256]))
def test_a_table_hashes_and_pickles_as_its_nodes_do(tree, hashed):
    stored = tree_from(tree_table(by_hand(tree)))
    with made_together(1), patch.object(nodes, "_HASHED", hashed):
        for own, twin in zip(nodes.nodes(stored), nodes.nodes(by_hand(tree)), strict=True):
            loaded = pickle.loads(pickle.dumps(own))
            assert (loaded, hash(loaded), hash(own)) == (twin, hash(twin), hash(twin))


@pytest.mark.parametrize("classes", [0, 3, 70])
def test_a_grown_tree_hashes_and_pickles_without_making_a_node(classes, monkeypatch):
    x, y = noise(600)
    columns = {"x": x[:, 0], "c": np.char.mod("c%d", x[:, 1] * 9), "d": x[:, 2] > 0.5}
    target = np.char.mod("k%d", y * classes) if classes else y
    tree = ft.cart(ft.dataset(columns, target=target, weight=x[:, 2].round(2) + 1))
    with made_together(1):
        parts = [tree, tree.left, tree.right]
        with monkeypatch.context() as patched:
            patched.delattr(nodes, "_read")
            pickles, hashes = list(map(pickle.dumps, parts)), list(map(hash, parts))
    assert list(map(pickle.loads, pickles)) == parts
    assert hashes == [hash(by_hand(part)) for part in parts]
    assert max(map(len, pickles[1:])) < len(pickles[0])


def test_a_pickled_table_drops_the_lambdas_of_its_objective():
    mean = ft.objectives.additive(
        name="mean",
        terms=lambda y: (y, y * y),
        best=lambda n, totals: totals[0] / n,
        loss=lambda n, totals, p: totals[1] - 2 * p * totals[0] + n * p * p,
    )
    x, y = noise(12)
    tree = ft.cart(ft.dataset(x, target=y, objective=mean))
    with made_together(1):
        assert pickle.loads(pickle.dumps(tree)) == tree


def test_a_tree_is_freed_without_the_garbage_collector():
    x, y = noise(1500)
    gc.disable()
    try:
        tree = ft.cart(ft.dataset(x, target=y))
        ft.predict(tree, x), hash(tree)
        table = weakref.ref(tree_table(tree))
        del tree
        assert table() is None
    finally:
        gc.enable()


@given(strategies.trees(kinds=strategies.KINDS), st.data())
def test_collapsing_a_table_is_collapsing_its_tree(tree, data):
    table, addresses = tree_table(tree), [address for address, _ in ft.walk(tree)]
    where = data.draw(st.lists(st.booleans(), min_size=len(table), max_size=len(table)))
    expected = tree
    for address, cut in reversed(list(zip(addresses, where, strict=True))):
        expected = ft.collapse(expected, address) if cut else expected
    assert tree_from(table.collapsed(np.array(where))) == expected


def bytes_kept(make):
    make()  # so that loading a kernel is not counted
    tracemalloc.start()
    try:
        _kept = make()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def test_a_small_tree_does_not_keep_its_training_targets():
    x, y = noise(5000)
    data = ft.dataset(x, target=y)
    assert bytes_kept(lambda: ft.cart(data, max_depth=1)) < y.nbytes / 2


def test_the_tree_of_a_step_does_not_keep_the_whole_table():
    x, y = noise(300)
    path = ft.pruning_path(ft.cart(ft.dataset(x, target=y)))
    tree, whole = path[-5].tree, weakref.ref(tree_table(path[0].tree))
    expected = ft.predict(tree, x).tolist(), ft.leaf_count(tree), ft.depth(tree)
    del path
    assert whole() is None
    assert (ft.predict(tree, x).tolist(), ft.leaf_count(tree), ft.depth(tree)) == expected
