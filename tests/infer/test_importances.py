import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import funtree as ft
from tests.samples import binary, chain, leaf


@pytest.mark.parametrize("peer", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_shares_match_scikit_learn(peer):
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 3)).astype(np.float32)
    y = x @ [1, 3, 2] + random.normal(size=400)
    y = y > 0 if peer is DecisionTreeClassifier else y
    theirs = peer(max_depth=3, min_samples_leaf=10).fit(x, y).feature_importances_
    ours = ft.importances(ft.cart(ft.dataset(x, target=y), max_depth=3, min_leaf=10))
    assert [ours.get(f"x{i}", 0) for i in range(3)] == pytest.approx(theirs)
    assert list(ours.values()) == sorted(ours.values(), reverse=True)


def test_a_tree_that_saves_nothing():
    tree = binary(ft.AtMost("x", 0), leaf(4, 0), leaf(3, 2))
    assert ft.importances(tree) == {"x": 1}
    assert ft.importances(tree, cost=ft.costs.error) == {"x": 0}
    assert ft.importances(leaf(1, 2)) == {}


def test_huge_targets_and_deep_trees():
    far = ft.Leaf(ft.Moments(1, 10**300, 10**600))
    assert ft.importances(binary(ft.AtMost("x", 0), far, ft.Leaf(ft.Moments(1, 0, 0)))) == {"x": 1}
    assert ft.importances(chain(5000)) == {"x": 1}
