"""Tweedie and Gamma trees, against scikit-learn's metrics and a search of every cut."""

import numpy as np
import pytest
from sklearn.metrics import mean_tweedie_deviance

import funtree as ft
from funtree.objectives import gamma, poisson, tweedie
from funtree.support.jit import forcing

POWERS = [1, 1.005, 1.5, 1.95, 1.999, 2, 3, 4.5]


def table(power, seed=0, rows=40):
    rng = np.random.default_rng(seed)
    x, group = rng.integers(0, 12, rows), rng.choice(list("abcd"), rows)
    amount = rng.gamma(2, 50 + 40 * x + 300 * (group == "b"))
    amount *= (rng.random(rows) < x / 12) if power < 2 else 1
    return {"x": x, "group": group, "w": rng.integers(1, 9, rows) / 4, "y": amount.round(2)}


def claims(power, seed=0, **roles):
    return ft.dataset(table(power, seed), objective=tweedie(power), **roles or {"weight": "w"})


def deviance(power, y, predicted, w):
    return mean_tweedie_deviance(
        y, np.broadcast_to(predicted, len(y)), sample_weight=w, power=power
    )


@pytest.mark.parametrize("power", POWERS)
def test_deviances_are_scikit_learns(power):
    tree = ft.cart(claims(power), max_depth=3)
    for each in tree, ft.shrink(tree, strength=5):
        rows = table(power)
        expected = deviance(power, rows["y"], ft.predict(each, rows), rows["w"])
        assert float(ft.loss(each) / each.stats.n) == pytest.approx(expected, rel=1e-9)
    rows = table(power, seed=1)
    expected = deviance(power, rows["y"], ft.predict(tree, rows), rows["w"])
    assert ft.evaluate(tree, ft.dataset(rows, weight="w")).loss == pytest.approx(expected, rel=1e-9)
    assert ft.from_json(ft.to_json(tree)) == tree


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("power", POWERS[1:])
def test_the_split_has_the_least_deviance_of_all(power, seed):
    x, group, w, y = table(power, seed).values()

    def lost(left):
        sides = [side for side in (left, ~left) if y[side].any()]  # zeros alone lose nothing
        means = [np.average(y[side], weights=w[side]) for side in sides]
        return sum(
            w[s].sum() * deviance(power, y[s], m, w[s]) for s, m in zip(sides, means, strict=True)
        )

    subsets = (np.isin(group, list(some)) for some in ("a", "b", "c", "d", "ab", "ac", "ad"))
    least = min(map(lost, [*(x <= cut for cut in np.unique(x)[:-1]), *subsets]))
    data = claims(power, seed)
    assert lost(ft.leaf_ids(ft.cart(data, max_depth=1), data) == 0) == pytest.approx(least)


def test_compiled_and_interpreted_kernels_agree():
    with forcing(compiled=True):
        compiled = ft.cart(claims(1.5))
    with forcing(compiled=False):
        assert ft.cart(claims(1.5)) == compiled


def test_an_exposure_makes_the_target_a_rate():
    rows = table(1.5)
    rates = ft.dataset(rows | {"y": rows["y"] / rows["w"]}, weight="w", objective=tweedie(1.5))
    assert ft.cart(claims(1.5, exposure="w"), max_depth=3) == ft.cart(rates, max_depth=3)


def test_a_row_without_claims_has_no_severity():
    rows = {"x": [1, 2, 3], "claims": [2, 0, 1], "cost": [300, 0, 50]}
    tree = ft.model(ft.cart(data := ft.dataset(rows, exposure="claims", objective=gamma)), data)
    assert ft.predict(tree, {"x": [1, 3]}).tolist() == [150, 50]
    assert ft.evaluate(tree, rows).loss == 0


def test_a_node_of_zeros_predicts_a_little_in_any_unit():
    def predicted(unit, zeros):
        rows = {"x": [0] * zeros + [1] * 4, "y": np.array([0] * zeros + [0, 2, 0, 6]) * unit}
        tree = ft.cart(ft.dataset(rows, task="regression", objective=tweedie(1.5)))
        return tree.left.stats.prediction / tree.stats.prediction

    assert 0 < predicted(1, 20) < predicted(1, 2) < 1
    assert predicted(1000, 20) == pytest.approx(predicted(1, 20))


@pytest.mark.parametrize("power", [1.5, 2])
def test_a_monotone_tree_keeps_its_trend(power):
    assert ft.monotonicity_violation(ft.cart(claims(power)), feature="x") is not None
    assert ft.monotonicity_violation(ft.cart(claims(power), monotone={"x": 1}), feature="x") is None


@pytest.mark.parametrize("power", [1.5, 2, 3])
def test_search_lowers_the_objectives_own_deviance(power):
    data = claims(power)
    found, greedy = ft.search(data, max_leaves=2, taught=False)[2], ft.cart(data, max_depth=1)
    assert found == greedy
    assert ft.loss(ft.search(data, max_leaves=4)[4]) < ft.loss(ft.Leaf(greedy.stats))


@pytest.mark.parametrize(
    ("objective", "cell", "needed"),
    [
        (poisson, -3, "of 0 or more"),
        (tweedie(1.5), -3, "of 0 or more"),
        (gamma, 0, "above 0"),
        (tweedie(9), 1e-30, "in a unit"),
    ],
)
def test_an_impossible_target_is_named_by_its_row(objective, cell, needed):
    rows = {"x": [1, 2, 3], "years": [1, 1, 2], "y": [None, 1.5, cell]}
    with pytest.raises(ft.DataError, match=f"needs a target {needed}.* 'y' is {cell} in row 3"):
        ft.dataset(rows, objective=objective, exposure="years", drop_unlabelled=True)


@pytest.mark.parametrize("power", [-1, 0, 0.5, 11])
def test_other_powers_are_refused_by_name(power):
    with pytest.raises(ValueError, match=f"power is from 1 to 10, unlike {power}"):
        tweedie(power)


def test_a_tree_of_equal_amounts_can_be_saved():
    tree = ft.cart(ft.dataset({"x": [1, 2], "y": [3, 3]}, objective=tweedie(1.5)))
    assert ft.from_json(ft.to_json(tree)) == tree
