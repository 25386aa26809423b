import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import funtree as ft
from funtree import measures
from tests.grow import splits
from tests.grow.tables import as_data, records, tables

GAPPY = ft.dataset({"x": [1, None, 4, 5], "c": ["p", "q", None, "q"], "y": list("aabb")})
POLICY = ft.branch(ft.AtMost("x", 3), ft.leaf("b"), ft.leaf("c"))


def weighed(table):
    return [row for row in records(table) if splits.weight(row)]


def least_impurity(rows):
    cost = ft.costs.gini if rows.task == "classification" else ft.costs.error
    found = ft.candidates(rows) if cost(ft.stats_of(rows)) else ()
    return min(found, key=lambda split: sum(map(cost, split.parts)), default=None)


def test_a_dataset_shows_its_columns_and_rows():
    assert GAPPY.names == ("x", "c")
    assert GAPPY.column("y").cells() == list("aabb")
    assert GAPPY.rows()[1] == {"x": None, "c": "q", "y": "a"}
    assert GAPPY.take([2, 3]) == GAPPY.take(slice(2, None)) == GAPPY.take([False] * 2 + [True] * 2)
    assert len(GAPPY.take([])) == 0
    assert ft.stats_of(GAPPY.with_weights([1, 0.1, 0, 2])).mass == (Fraction(11, 10), 2)
    assert GAPPY.with_weights([2] * 4).with_weights(None) == GAPPY
    for weights in [1, 2], [1, -1, 1, 1], [0] * 4:
        with pytest.raises(ft.DataError, match="weight"):
            GAPPY.with_weights(weights)
    with pytest.raises(ft.DataError, match="did you mean 'x'"):
        GAPPY.column("xx")


@settings(max_examples=40)
@given(tables(), st.sampled_from(["subsets", "one"]))
def test_candidates_are_the_splits_that_cart_weighs(table, categories):
    data, rows = as_data(table), weighed(table)
    labels = getattr(ft.stats_of(data), "labels", ())
    assert ft.stats_of(data) == splits.stats(rows, labels)
    found = ft.candidates(data, categories=categories)
    assert len(found) == len(list(found))
    for split in found[:6]:
        assert tuple(map(ft.stats_of, ft.partition(data, test=split))) == split.parts
    cost = ft.costs.gini if labels else ft.costs.error
    slowly = splits.candidates(rows, labels, singly=categories == "one")
    expected = (sum(cost(splits.stats(side, labels)) for side in sides) for _, *sides in slowly)
    assert min((sum(map(cost, s.parts)) for s in found), default=0) == min(expected, default=0)


@settings(max_examples=30)
@given(tables().filter(lambda t: not any(isinstance(t[x][0], str) for x in t if x != "y")))
def test_unfolding_the_least_impurity_is_cart(table):
    data = as_data(table)
    assert ft.unfold(data, choose=least_impurity) == ft.cart(data)


def test_unfolding_by_name_is_id3():
    def most_gain(rows):
        y = rows.target.cells()
        gain = {name: measures.gain(rows.column(name).cells(), y) for name in rows.names}
        return max(gain, key=gain.get) if len(set(y)) > 1 else None

    data = ft.example("lenses")
    assert ft.unfold(data, choose=most_gain) == ft.id3(data)
    assert ft.unfold(data, choose=most_gain, max_depth=1) == ft.id3(data, max_depth=1)


def test_unfold_is_safe_at_depth_and_always_ends():
    data = ft.dataset({"x": np.arange(1101), "y": np.arange(1101) / 2})
    chain = ft.unfold(data, choose=lambda rows: ft.AtMost("x", rows.column("x").values[0]))
    assert ft.depth(chain) == 1100
    assert ft.unfold(GAPPY, choose=lambda rows: ft.AtMost("x", 9)) == ft.Leaf(ft.stats_of(GAPPY))


def test_partition():
    def cells(test):
        return [part.column("c").cells() for part in ft.partition(GAPPY, test=test)]

    assert cells("c") == [["p"], ["q", "q"], [None]]
    assert cells(ft.OneOf("c", {"p"}, {"q"})) == [["p"], ["q", None, "q"]]
    assert cells(ft.IsKnown("c")) == [["p", "q", "q"], [None]]
    assert cells(ft.AtMost("x", 0)) == [[], ["p", "q", None, "q"]]
    for test, message in ("y", "target"), (ft.AtMost("z", 1), "no column"), (3, "a test is"):
        with pytest.raises(ValueError, match=message):
            cells(test)


@settings(max_examples=40)
@given(tables())
def test_refitting_on_the_training_rows_changes_nothing(table):
    data = as_data(table)
    tree = ft.cart(data)
    assert ft.refit(tree, data=data) == tree
    assert ft.regrow(ft.collapse(tree), data=data) == tree


@pytest.mark.parametrize("y", [["deny", "deny", "approve"], [1.5, 2.5, 9.5]])
def test_a_leaf_that_no_row_reaches_predicts_as_its_parent(y):
    data = ft.dataset({"x": [1, 2, 9], "y": y})
    honest = ft.refit(ft.cart(data, max_depth=1), data=data.take([0, 1]))
    assert honest.right.stats.n == 0
    assert honest.right.stats.prediction == honest.stats.prediction in ("deny", 2.0)
    assert ft.regrow(honest, data=data.take([0, 1]), at=(1,)) == honest


def test_counting_rows_on_a_policy_can_keep_it():
    counted = ft.refit(POLICY, data=GAPPY, keep_predictions=True)
    assert [leaf.stats.mass for leaf in ft.leaves(counted)] == [(2, 0, 0), (0, 2, 0)]
    assert list(ft.predict(counted, GAPPY)) == list(ft.predict(POLICY, GAPPY)) == list("bbcc")
    assert sum(ft.costs.error(leaf.stats) for leaf in ft.leaves(counted)) == 4
    assert list(ft.predict(ft.refit(POLICY, data=GAPPY), GAPPY)) == list("aabb")
    assert pickle.loads(pickle.dumps(counted)) == counted


def test_a_policy_of_numbers():
    policy = ft.branch(ft.IsKnown("x"), ft.leaf(2), ft.leaf(0.5))
    data = ft.dataset({"x": [1, None], "y": [1.5, 0.25]})
    assert list(ft.predict(ft.refit(policy, data=data, keep_predictions=True), data)) == [2, 0.5]
    with pytest.raises(ft.TreeError, match="both numbers and labels"):
        ft.branch(ft.IsKnown("x"), ft.leaf("a"), ft.leaf(0.5))
    with pytest.raises(ft.DataError, match="regression"):
        ft.refit(policy, data=GAPPY)


def test_regrow_grows_one_node_on_its_own_rows():
    data = ft.dataset({"x": [1, 2, 4, 5], "y": list("abab")})
    tree = ft.regrow(ft.refit(POLICY, data=data), data=data, at=(1,))
    assert (tree.left.children, tree.right.test) == ((), ft.AtMost("x", 4.5))
    assert ft.laws.additive(tree) is None


@settings(max_examples=40)
@given(st.integers(0, 999), st.sampled_from([0, 2, 3, 20]), st.sampled_from([3, 8, 13, 25]))
def test_the_kernel_finds_the_best_of_the_subsets_that_candidates_lists(seed, classes, levels):
    rng = np.random.default_rng(seed)
    x = rng.permutation(np.arange(80) % levels)
    y = rng.integers(classes or 9, size=80)
    task = "classification" if classes else "regression"
    data = ft.dataset({"x": x}, target=y, task=task, categorical="x")
    cost = ft.costs.gini if classes else ft.costs.error
    assert ft.loss(ft.cart(data, max_depth=1), cost=cost) == sum(
        map(cost, least_impurity(data).parts)
    )
