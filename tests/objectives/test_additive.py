"""Objectives that a user states by terms, held to the built-in squared error and to definitions."""

import pickle
from copy import deepcopy
from fractions import Fraction
from math import sqrt
from operator import truediv

import numpy as np
import polars as pl
import pytest

import funtree as ft
from funtree import objectives
from funtree.grow import term_search
from funtree.support.jit import forcing

pytestmark = [
    pytest.mark.filterwarnings("ignore::funtree.DataWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]


def squares(**changes):
    parts = {
        "name": "squares",
        "terms": lambda y: (y, y * y),
        "best": lambda n, totals: totals[0] / n,
        "loss": lambda n, totals, p: totals[1] - 2 * p * totals[0] + n * p**2,
    }
    return objectives.additive(**parts | changes)


def effect(n, totals):
    treated, on_treated, on_controls = totals
    return on_treated / treated - on_controls / (n - treated)


def uplift_terms(y, treated):
    return treated, y * treated, y * (1 - treated)


def uplift_loss(n, totals, p):
    return n * p * (p - 2 * effect(n, totals))


UPLIFT = objectives.additive(
    name="uplift", columns=["treated"], terms=uplift_terms, best=effect, loss=uplift_loss
)


def features(rng, size):
    def gappy(cells):
        return [None if rng.random() < 0.15 else cell for cell in cells.tolist()]

    return {
        "a": gappy(rng.integers(6, size=size)),
        "c": gappy(rng.choice(list("abcde"), size)),
        "b": rng.normal(size=size).round(1),
        "many": [f"k{code}" for code in rng.zipf(1.1, size) % 60],
    }


def amounts(seed, size=90):
    rng = np.random.default_rng(seed)
    weight = rng.choice([0, 0.1, 0.2, 0.3, 2.5], size) if seed % 2 else None
    table = features(rng, size) | {"y": rng.integers([2, 5, 100][seed % 3], size=size) / 2}
    return ft.dataset(table, target="y", task="regression", weight=weight, keep=["many"])


def trial(seed, size=40, objective=UPLIFT):
    rng = np.random.default_rng(seed)
    table, treated = features(rng, size), rng.integers(2, size=size)
    y = (3 * treated * (table["b"] > 0) + rng.normal(size=size)).round(2)
    weight = rng.choice([0.1, 0.2, 0.7], size) if seed % 2 else None
    table |= {"treated": treated, "y": y}
    return ft.dataset(table, target="y", weight=weight, keep=["many"], objective=objective)


def outline(tree):
    return [
        (getattr(node, "test", None), getattr(node, "default", None), ft.costs.error(node.stats))
        for _, node in ft.walk(tree)
    ]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"categories": "one", "min_weight": 0.6},
        {"min_leaf": 3, "min_weight": 2.7, "min_split": 9},
        {"min_impurity": 0.1, "max_depth": 4},
    ],
)
def test_least_squares_gives_carts_own_tree_costs_and_path(seed, options):
    data = amounts(seed)
    own, stated = (ft.cart(each, **options) for each in (data, data.with_objective(squares())))
    assert outline(stated) == outline(own)
    assert ft.predict(stated, data) == pytest.approx(ft.predict(own, data), rel=1e-15)
    assert [s.alpha for s in ft.pruning_path(stated)] == [s.alpha for s in ft.pruning_path(own)]


@pytest.mark.parametrize("seed", range(2))
def test_functions_that_are_not_plain_arithmetic_give_the_same_tree(seed):
    opaque = squares(best=lambda n, totals: np.asarray(totals[0]) / n)
    own, stated = ft.cart(amounts(seed)), ft.cart(amounts(seed).with_objective(opaque))
    assert [each[:2] for each in outline(stated)] == [each[:2] for each in outline(own)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "best",
    [lambda n, t: np.where(n > 0, t[0] / np.maximum(n, 0), 0), lambda n, t: np.asarray(t[0]) / n],
    ids=["recorded", "not recorded"],
)
def test_the_compiled_search_gives_the_same_tree(best, seed):
    data = amounts(seed, size=2000)
    with forcing(compiled=True):
        own, stated = ft.cart(data), ft.cart(data.with_objective(squares(best=best)), threads=2)
    assert [each[:2] for each in outline(stated)] == [each[:2] for each in outline(own)]


@pytest.mark.parametrize("divide", [truediv, lambda a, b: np.asarray(a) / b])
def test_a_side_without_a_finite_prediction_is_skipped_whatever_its_loss(divide):
    inverse = squares(
        best=lambda n, totals: divide(n, totals[0]),
        loss=lambda n, totals, p: totals[1] - totals[0] ** 2 / n,
    )
    data = ft.dataset({"x": [1, 2, 3], "y": [0.0, 1.0, 1.0]}, objective=inverse)
    assert ft.predict(ft.cart(data), data).tolist() == [2, 2, 1]


@pytest.mark.parametrize("seed", range(4))
def test_cart_takes_the_first_of_the_candidates_that_lose_least(seed):
    options = {"categories": "one" if seed > 1 else "subsets"}

    def least(rows):
        splits = list(ft.candidates(rows, min_level=1, **options))
        best = min(splits, key=lambda each: sum(map(ft.costs.error, each.parts)), default=None)
        own = ft.costs.error(ft.stats_of(rows))
        return best if best and sum(map(ft.costs.error, best.parts)) <= own else None

    data = trial(seed, 30)
    tree = ft.cart(data, max_depth=3, min_level=1, **options)
    assert tree == ft.unfold(data, choose=least, max_depth=3)
    assert all(0 < leaf.stats.totals[0] < leaf.stats.n for leaf in ft.leaves(tree))
    assert ft.leaf_count(tree) > 3 and ft.laws.additive(tree) is None


def test_neither_row_order_nor_batches_nor_threads_change_the_tree(monkeypatch):
    data = trial(1, 80)
    tree = ft.cart(data)
    monkeypatch.setattr(term_search, "_BATCH_ROWS", 16)
    monkeypatch.setattr(term_search, "_CANDIDATES", 8)
    assert ft.cart(data.take(np.random.default_rng(0).permutation(80)), threads=2) == tree


def test_a_split_that_raises_the_loss_is_not_made():
    priced = squares(loss=lambda n, totals, p: totals[1] - p * totals[0] + 5)
    data = ft.dataset({"x": [1, 2, 3, 4], "y": [0.0, 1.0, 8.0, 9.0]}, objective=priced)
    assert ft.predict(ft.cart(data), data).tolist() == [0.5, 0.5, 8.5, 8.5]


def test_a_node_is_pure_if_it_loses_only_rounding():
    data = ft.dataset({"x": [1, 2, 3], "y": [0.3, 0.1 + 0.2, 7.5]}, objective=squares())
    assert ft.leaf_count(ft.cart(data)) == 2


def test_a_loss_that_is_not_plain_arithmetic_is_its_float():
    logs = squares(loss=lambda n, totals, p: n * p - totals[0] * np.log(p))
    data = ft.dataset({"x": [1, 2, 3, 4], "y": [0.0, 1.0, 0.0, 5.0]}, objective=logs)
    assert ft.costs.error(ft.stats_of(data)) == Fraction(6 - 6 * np.log(1.5))
    assert ft.predict(ft.cart(data), data).tolist() == [1 / 3, 1 / 3, 1 / 3, 5]


def test_what_is_not_finite_is_named_with_its_row():
    table = {"x": [1, 2, 3], "y": [1.5, 0.0, 2.0]}
    logs = squares(terms=lambda y: (y, np.log(y)))
    with pytest.raises(ft.DataError, match=r"term 2 of .*'squares'.* is -inf in row 2"):
        ft.dataset(table, objective=logs)
    with pytest.raises(ft.DataError, match="-inf in row 3"):
        ft.dataset(table | {"y": [None, 1, 0]}, objective=logs, drop_unlabelled=True)
    with pytest.raises(ft.DataError, match="too large to add"):
        ft.cart(ft.dataset(table | {"y": [1e154, 1.1e154, 1e154]}, objective=squares()))
    assert ft.stats_of(ft.dataset(table, weight=[1, 0, 1], objective=logs)).n == 2
    with pytest.raises(ft.DataError, match=r"'uplift'.* at the root.* row 1 to row 3"):
        ft.cart(ft.dataset({"treated": [1, 1, 1]} | table, objective=UPLIFT))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"terms": lambda y: y}, "must give a tuple of arrays"),
        ({"terms": lambda y: (y[1:], y)}, "a number for each cell"),
        ({"best": lambda n, totals: None}, "best of additive"),
        ({"best": lambda n, totals: 1 if n > 1 else 0}, "write np.where for if"),
        ({"loss": 3}, "loss must be a function"),
        ({"name": ""}, "name must be"),
    ],
)
def test_faulty_functions_are_named(changes, words):
    with pytest.raises(ValueError, match=words):
        ft.cart(amounts(0, 10).with_objective(squares(**changes)))


def test_held_out_scores_of_least_squares_are_the_built_in_ones():
    data = amounts(5)
    own, stated = (
        [(each.error, each.se) for each in ft.cross_validate(table, grow=ft.cart, folds=3)]
        for table in (data, data.with_objective(squares()))
    )
    assert np.array(stated) == pytest.approx(np.array(own), rel=1e-9)


def test_the_standard_error_of_uplift_is_that_of_a_difference_of_means():
    tree, held = ft.cart(trial(0), max_depth=0), trial(2)
    y, treated = held.arrays(["y", "treated"])
    arms, p = [y[treated == arm] for arm in (0, 1)], tree.stats.prediction
    found = ft.evaluate(tree, held)
    assert found.loss == pytest.approx(p * p - 2 * p * (arms[1].mean() - arms[0].mean()))
    assert found.se == pytest.approx(2 * abs(p) * sqrt(sum(a.var() / len(a) for a in arms)))
    assert found.r2 is None
    with pytest.raises(ft.TreeError, match="does not predict"):
        ft.score(tree, held)


def test_a_mean_loss_of_zero_has_a_standard_error():
    signed = squares(loss=lambda n, totals, p: p * (n * p - 2 * totals[0]))
    tree = ft.cart(ft.dataset({"x": [1, 1], "y": [1.0, 3.0]}, objective=signed))
    found = ft.evaluate(tree, ft.dataset({"x": [1, 1], "y": [0.0, 2.0]}, task="regression"))
    assert (found.loss, found.se) == (0, pytest.approx(sqrt(8)))


def test_rows_that_lack_an_arm_are_taken_to_be_like_those_above():
    def table(treated, y):
        cells = {"x": [0, 0, 1, 1], "treated": treated, "y": y}
        return ft.dataset(cells, objective=UPLIFT)

    tree, held = ft.cart(table([0, 1, 0, 1], [0, 1, 0, 3])), table([0, 1, 1, 1], [0, 4, 1, 1])
    assert ft.evaluate(tree, held).loss == pytest.approx((1 * (1 - 2 * 4) + 3 * (3 - 2 * 2)) / 2)
    assert [each.value for each in ft.segments(tree, held)] == [4, None]
    again = ft.refit(tree, held)
    assert (again.right.stats.prediction, ft.costs.error(again.right.stats)) == (2, -8)
    with pytest.raises(ft.DataError, match="held-out rows lose nan"):
        ft.evaluate(tree, table([1, 1, 1, 1], [0, 4, 1, 1]))


def test_a_saved_tree_needs_the_functions_only_for_new_rows():
    tree, held = ft.cart(trial(0)), trial(2)
    loaded = ft.from_json(ft.to_json(tree))
    assert loaded == tree and ft.prune(loaded, alpha=5) == ft.prune(tree, alpha=5) != tree
    assert ft.regrow(loaded, trial(0), at=[0]) == tree
    assert ft.evaluate(loaded, held) == ft.evaluate(tree, held)
    with pytest.raises(ft.TreeError, match="needs the functions"):
        ft.refit(loaded, trial(2, objective=None))


def test_a_pickle_keeps_the_functions_that_it_can():
    tree, plain = ft.cart(trial(0)), trial(2, objective=None)
    assert ft.refit(pickle.loads(pickle.dumps(tree)), plain) == ft.refit(tree, plain)
    tree, plain = ft.cart(amounts(0, 20).with_objective(squares())), amounts(2, 20)
    assert ft.refit(deepcopy(tree), plain) == ft.refit(tree, plain)
    opened = pickle.loads(pickle.dumps(tree))
    assert opened == tree
    with pytest.raises(ft.TreeError, match="needs the functions"):
        ft.refit(opened, plain)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"stats": [1, 1, 1]', '"stats": [1, 1]'),
        ('"stats": [1, 1, 1]', '"stats": [1]'),
        ('"title": "squares"', '"title": 3'),
        ('"columns": []', '"columns": null'),
        ('1.0, "objective": 0, "loss": 0', "1.0"),
        ('"version": 3', '"version": 2'),
    ],
)
def test_a_damaged_file_is_refused(old, new):
    data = ft.dataset({"x": [1, 2], "y": [1.0, 2.5]}, objective=squares())
    text = ft.to_json(ft.cart(data)).replace('"prediction": 1,', '"prediction": 1.0,')
    assert old in text
    with pytest.raises(ft.TreeError):
        ft.from_json(text.replace(old, new))


def test_a_written_leaf_can_join_a_tree_of_sums():
    tree = ft.graft(ft.cart(trial(0), max_depth=1), [0], ft.leaf(0.5))
    assert tree.stats == tree.right.stats and ft.laws.additive(tree) is None
    assert ft.from_json(ft.to_json(tree)) == tree


@pytest.mark.parametrize(
    "grow", [ft.search, ft.optimal_tree(max_depth=1), ft.cart(monotone={"b": 1})]
)
def test_builders_that_cannot_lower_the_loss_refuse_it(grow):
    with pytest.raises(ft.DataError, match="uplift"):
        grow(trial(0))


def test_the_regressor_scores_uplift_by_its_loss():
    from sklearn.base import clone

    data = trial(0)
    X = {name: data.column(name).cells() for name in ("b", "treated")}
    X, y = pl.DataFrame(X), data.target.cells()
    fitted = clone(
        ft.sklearn.TreeRegressor(grow=ft.cart(max_depth=1), prune=None, objective=UPLIFT)
    )
    assert fitted.fit(X, y).score(X, y) == pytest.approx(float(-ft.loss(fitted.tree_) / len(y)))
    assert fitted.tree_.feature == "b"


def _step_table(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(40, size=200)
    return {"x": x, "y": 3.0 * (x < 20) + rng.normal(size=200)}


@pytest.mark.parametrize(
    "loss",
    [
        lambda n, totals, p: totals[1] - totals[0] ** 2 / n,
        lambda n, totals, p: totals[1] - n * p**2,
    ],
    ids=["ignores the prediction", "takes it for the best"],
)
def test_a_loss_that_assumes_its_prediction_still_judges_new_rows(loss):
    own, plain = (
        ft.validate(
            ft.cart(ft.dataset(_step_table(0), objective=objective), max_depth=4),
            ft.dataset(_step_table(1), objective=objective),
        )
        for objective in (squares(loss=loss), None)
    )
    assert [each.error for each in own] == pytest.approx([each.error for each in plain])


def test_a_gaussian_likelihood_judges_new_rows_by_the_training_variance():
    gaussian = squares(loss=lambda n, t, p: n / 2 * np.log((t[1] - 2 * p * t[0]) / n + p**2))
    table, later = _step_table(0), _step_table(1)
    tree = ft.cart(ft.dataset(table, objective=gaussian), max_depth=2, min_leaf=10)
    trained = [table["y"][ft.leaf_ids(tree, table) == leaf] for leaf in ft.leaf_ids(tree, later)]
    means, variances = np.array([(each.mean(), each.var()) for each in trained]).T
    expected = (np.log(variances) + (later["y"] - means) ** 2 / variances - 1) / 2
    found = ft.evaluate(tree, ft.dataset(later, objective=gaussian))
    assert found.loss == pytest.approx(expected.mean())


def test_a_choice_is_judged_by_its_own_loss_even_on_a_tie():
    choice = squares(best=lambda n, t: t[0] > 0, loss=lambda n, t, p: -p * t[0])
    table = {"x": [1, 1, 2, 3], "y": [1, -1, 5, -9]}
    tree = ft.cart(ft.dataset(table, objective=choice, task="regression"))
    tree = ft.refit(tree, ft.dataset(table | {"y": [1, -1, 0, -9]}, objective=choice))
    assert ft.evaluate(tree, ft.dataset({"x": [1, 2], "y": [4, 6]}, objective=choice)).loss == 0


def test_an_effect_is_not_passed_off_as_the_target():
    table = {"x": [1, 1, 2, 2], "treated": [0, 1, 0, 1], "spend": [1.5, 2, 1, 9]}
    data = ft.dataset(table, objective=UPLIFT)
    assert "Predicting uplift, from spend" in ft.to_dot(ft.model(ft.cart(data), data))
    with pytest.raises(ft.DataError, match=r"additive\('uplift'\) does not predict"):
        ft.keep_features(data, top=1)


def test_an_offset_that_would_hide_a_split_is_refused():
    x = np.arange(40)
    near, far = (
        ft.dataset({"x": x, "y": offset + 10.5 * (x > 19)}, objective=squares())
        for offset in (1e5, 1.7e9)
    )
    assert ft.cart(near).test == ft.AtMost("x", 19.5)
    with pytest.raises(ft.DataError, match="subtract any large offset"):
        ft.cart(far)
