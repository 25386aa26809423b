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


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 1e15), (1e-170, 0), (1e170, 0)])
def test_shares_of_squared_error_are_those_of_exact_arithmetic(scale, offset):
    x = np.random.default_rng(0).normal(size=(60, 3))
    tree = ft.cart(ft.dataset(x, target=x @ [1, 3, 2] * scale + offset, task="regression"))
    exact = ft.importances(tree, cost=ft.costs.error)
    assert ft.importances(tree) == pytest.approx(exact, rel=1e-12)


def weak(seed, rows):
    random = np.random.default_rng(seed)
    real, noise = random.integers(0, 2, rows), random.integers(0, 20, rows)
    table = {"real": real, "noise": noise, "y": random.random(rows) < 0.4 + 0.2 * real}
    return ft.dataset(table, categorical="noise")


def test_noise_that_wins_the_root_saves_nothing_on_other_rows():
    tree = ft.cart(weak(2, 300), max_depth=2)
    assert tree.feature == next(iter(ft.importances(tree))) == "noise"
    (first, real), (_, noise) = ft.importances(tree, data=weak(0, 1000)).items()
    assert first == "real" and 0.01 < real < 0.06 and noise == 0


def test_overfitted_splits_do_not_hide_a_real_feature():
    def table(seed):
        x, noise, luck = np.random.default_rng(seed).random((3, 300))
        return ft.dataset({"x": x, "noise": noise, "y": luck < 0.25 + 0.5 * (x > 0.5)})

    pruned = ft.importances(ft.cart(table(0), max_depth=1), table(1))["x"]
    found = ft.importances(ft.cart(table(0)), table(1))
    assert pruned > 0.1 and found == pytest.approx({"x": pruned, "noise": 0}, abs=0.02)
    found = ft.cross_validate(table(0), folds=3, importances=True)[0].importances
    assert found["x"] > 0.1 and found["noise"] < 0.02


def test_splits_that_change_no_label_still_matter_in_the_unpruned_tree():
    x = np.arange(200) % 2
    data = ft.dataset({"x": x, "y": np.random.default_rng(0).random(200) < 0.02 + 0.3 * x})
    whole, root = ft.cross_validate(data, folds=3, importances=True)
    assert whole.error == root.error and not root.importances
    assert whole.importances["x"] > 0.1 and whole.concordance > 0.7


@pytest.mark.parametrize("cost", [None, ft.costs.error, ft.costs.entropy])
def test_on_the_training_rows_they_are_the_usual_shares_of_less_and_a_note_says_so(cost):
    tree = ft.cart(data := weak(1, 300), max_depth=3)
    with pytest.warns(ft.DataWarning, match="training rows"):
        found = ft.importances(tree, data, cost=cost)
    cost = cost or ft.costs.gini
    saved = 1 - ft.loss(tree, cost=cost) / cost(tree.stats)
    usual = ft.importances(tree, cost=cost)
    assert found == pytest.approx({name: share * saved for name, share in usual.items()})
    with pytest.raises(ValueError, match="cost is error, gini or entropy"):
        ft.importances(tree, data, cost=len)


@pytest.mark.parametrize("objective", [None, ft.objectives.linear()])
@pytest.mark.parametrize("by_size", [False, True])
def test_those_of_folds_add_up_to_what_each_step_saves_there(objective, by_size):
    x = np.random.default_rng(0).random((120, 2))
    y = 4 * np.abs(x[:, 0] - 0.5) + (x[:, 1] > 0.5) + x[:, 1]
    data, grown = ft.dataset(x, target=y, objective=objective), []

    def grow(rows):
        grown.append(tree := ft.cart(rows, max_depth=2))
        return ft.best_by_size(tree, max_leaves=4) if by_size else tree

    scores = ft.cross_validate(data, grow=grow, folds=3, importances=True)
    assert len(grown) == 4 and len(scores) > 2
    constant = ft.cross_validate(data.with_objective(None), folds=3)[-1].error
    for score in scores[:-1]:
        assert sum(score.importances.values()) == pytest.approx(1 - score.error / constant)
    assert ft.cross_validate(data, folds=3)[0].importances is None
