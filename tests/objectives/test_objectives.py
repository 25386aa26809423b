import pickle
from fractions import Fraction
from itertools import pairwise
from math import log, sqrt

import numpy as np
import pytest

import funtree as ft
from funtree import objectives
from funtree.routing import spans
from tests.objectives import naive
from tests.objectives.naive import EVERY, LABELS, ON_CLASSES, mass, nodes_with_rows, table

SEEDS = range(4)
CHURN = {"age": [1, 1, 1, 1, 1, 2, 2], "churn": ["no"] * 4 + ["yes", "no", "no"]}


def same(name, expected):
    """Exactly equal, unless the loss is a logarithm."""
    return pytest.approx(expected, abs=1e-12) if name in ("log_loss", "poisson") else expected


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", EVERY)
def test_a_node_costs_what_its_rows_lose_and_counts_them_as_they_are(name, seed):
    data, rows = table(name, seed)
    tree = ft.cart(data)
    plain = ft.refit(ft.fold(tree, _bare), data=data.with_objective(None))
    assert [n.stats.bare for _, n in ft.walk(tree)] == [n.stats for _, n in ft.walk(plain)]
    for node, reaching in nodes_with_rows(tree, rows):
        lost = naive.total(name, rows, ft.Leaf(node.stats), reaching)
        assert ft.costs.error(node.stats) == same(name, lost)
    assert ft.stats_of(data) == tree.stats
    assert ft.refit(tree, data=data.with_objective(None)) == tree
    assert ft.from_json(ft.to_json(tree)) == tree == pickle.loads(pickle.dumps(tree))


def _bare(node, below):
    stats = node.stats.bare
    return ft.Binary(stats, node.test, *below, node.default) if below else ft.Leaf(stats)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["matrix", "balanced", "priors", "absolute", "quantile"])
def test_no_other_prediction_loses_less(name, seed, monkeypatch):
    monkeypatch.setattr(spans, "_BATCH", 30)
    data, rows = table(name, seed)
    for node, reaching in nodes_with_rows(ft.cart(data), rows):
        others = LABELS if name in ON_CLASSES else {y for _, y, _ in reaching}
        least = min(
            sum(w * naive.loss(name, rows, y, predicted) for _, y, w in reaching)
            for predicted in others
        )
        assert ft.costs.error(node.stats) == least


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ON_CLASSES)
def test_each_split_leaves_the_least_impurity_as_the_objective_weighs_it(name, seed):
    data, rows = table(name, seed)

    def stake(label):
        if name in ("brier", "log_loss"):
            return 1
        prices = [naive.loss(name, rows, label, predicted) for predicted in LABELS]
        return sum(price - min(prices) for price in prices)

    def impurity(part):
        masses = [m for label in LABELS if (m := stake(label) * mass(part, label))]
        n = sum(masses)
        return sum(-m * log(m / n) if name == "log_loss" else m * (1 - m / n) for m in masses)

    def after(part, feature, cut):
        left = [row for row in part if row[0][feature] <= cut]
        return impurity(left) + impurity([row for row in part if row not in left])

    for node, part in nodes_with_rows(ft.cart(data), rows):
        if node.children:
            least = min(after(part, feature, cut) for feature in data.names for cut in range(4))
            assert after(part, node.feature, node.test.threshold) == same(name, least)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", EVERY)
def test_each_step_is_the_best_of_all_prunings(name, seed):
    data, rows = table(name, seed)
    tree = ft.cart(data, max_depth=3)
    every = [(naive.total(name, rows, t, rows), ft.leaf_count(t)) for t in ft.pruned_subtrees(tree)]
    path = ft.pruning_path(tree)
    ends = [*(step.alpha for step in path), 2 * path[-1].alpha + 1]
    # The path starts from the whole tree, whose last splits may cost more than they save.
    assert path[0].tree == tree
    for step, (start, end) in list(zip(path, pairwise(ends), strict=True))[ends[1] == 0 :]:
        alpha = (start + end) / 2
        least = min(lost + alpha * leaves for lost, leaves in every)
        assert step.cost + alpha * step.leaves == same(name, least)
    assert ft.laws.additive(tree) is None
    assert ft.laws.nested(path) is ft.laws.monotone(path) is ft.laws.optimal(path) is None
    assert ft.laws.exclusive_and_complete(ft.rules(tree)) is None


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", EVERY)
def test_held_out_rows_are_scored_by_the_objective(name, seed):
    tree, (held, rows) = ft.cart(table(name, seed)[0], max_depth=3), table(name, seed + 2)
    scores = ft.validate(tree, data=held)
    assert ft.validate(tree, data=held.with_objective(None)) == scores
    for score in scores:
        lost = naive.losses(name, rows, score.step.tree, rows)
        mean = sum(w * e for w, e in lost) / mass(rows)
        spread = sqrt(sum((w * (e - mean)) ** 2 for w, e in lost)) / mass(rows)
        assert (score.error, score.se) == pytest.approx((mean, spread))
        each = [ft.evaluate(score.step.tree, held.part([row])).loss for row in range(len(held))]
        assert sorted(each) == pytest.approx(sorted(float(e) for _, e in lost))
    least = min(naive.total(name, rows, t, rows) for t in ft.pruned_subtrees(tree))
    pruned = ft.prune_reduced_error(tree, data=held)
    assert naive.total(name, rows, pruned, rows) == same(name, least)


@pytest.mark.parametrize("name", EVERY)
def test_cross_validation_scores_each_fold_by_the_objective(name):
    data, rows = table(name, 1)
    folds = np.arange(len(data)) % 3
    lost = 0
    for fold in range(3):
        root = ft.Leaf(ft.stats_of(data.take(folds != fold)))
        lost += naive.total(name, rows, root, rows[fold::3])
    scores = ft.cross_validate(data, folds=folds)
    assert scores[-1].error == pytest.approx(lost / mass(rows))


@pytest.mark.parametrize("name", EVERY)
def test_kept_predictions_are_charged_for_the_new_rows(name):
    tree, (data, rows) = ft.cart(table(name, 0)[0], max_depth=3), table(name, 1)
    kept = ft.refit(tree, data=data, keep_predictions=True)
    assert ft.counterexample(tree, kept) is None
    assert ft.loss(kept) == same(name, naive.total(name, rows, kept, rows))


@pytest.mark.parametrize("name", EVERY)
def test_row_order_changes_nothing(name):
    data, _ = table(name, 1)
    shuffled = data.take(np.random.default_rng(0).permutation(len(data)))
    assert ft.cart(shuffled.with_objective(EVERY[name])) == ft.cart(data)


def test_a_cost_matrix_changes_the_label_and_not_the_probability():
    tree = ft.cart(ft.dataset(CHURN, objective=objectives.matrix({("yes", "no"): 10})))
    assert ft.predict(tree, {"age": [1, 2]}).tolist() == ["yes", "no"]
    assert ft.proba(tree, {"age": [1]}).tolist() == [[0.8, 0.2]]
    assert "→ yes  [1 of 5]" in ft.to_text(tree)


def test_a_label_that_costs_nothing_is_still_grown_on():
    tree = ft.cart(ft.dataset(CHURN, objective=objectives.matrix({("no", "yes"): 0})))
    assert (ft.loss(tree), tree.stats.prediction) == (0, "yes")


def test_priors_give_the_probabilities_of_their_population():
    stats = ft.stats_of(ft.dataset(CHURN, objective=objectives.priors({"yes": 0.6})))
    assert (stats.shares, stats.mass) == ((Fraction(2, 5), Fraction(3, 5)), (6, 1))


@pytest.mark.parametrize("objective", [objectives.brier, objectives.log_loss])
def test_probabilities_are_never_certain_whatever_the_scale_of_the_weights(objective):
    data = ft.dataset(CHURN, objective=objective)
    predicted = ft.proba(ft.cart(data), CHURN)
    assert ((predicted > 0) & (predicted < 1)).all()
    assert (ft.proba(ft.cart(data.with_weights([0.001] * 7)), CHURN) == predicted).all()


def test_log_loss_finds_a_cut_that_changes_no_label():
    rng = np.random.default_rng(0)
    x = rng.integers(100, size=(600, 1))
    y = rng.random(600) < np.where(x[:, 0] > 85, 0.35, 0.005)
    chosen = [
        ft.select(ft.cross_validate(ft.dataset(x, target=y, objective=aim), folds=3), within_se=1)
        for aim in (None, objectives.log_loss)
    ]
    assert list(map(ft.leaf_count, chosen)) == [1, 2]
    assert 84 < chosen[1].test.threshold < 88


def test_a_poisson_node_predicts_events_over_exposure_and_never_zero():
    rates = {"x": [0, 1, 1], "rate": [0, 1, 4]}
    with pytest.warns(ft.DataWarning, match="taken as a rate"):
        data = ft.dataset(rates, weight=[2, 3, 1], objective=objectives.poisson)
    quiet, busy = ft.predict(ft.cart(data), {"x": [0, 1]})
    assert 0 < quiet < 1 / 2 and busy == 7 / 4


def test_an_even_count_has_its_median_between_the_middle_two():
    data = ft.dataset({"x": [0] * 4, "y": [1, 2, 5, 90]}, objective=objectives.absolute)
    assert ft.stats_of(data).prediction == 3.5


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (
            lambda: objectives.matrix({("a", "b"): -1}),
            "predicting 'b' for 'a' must not be negative",
        ),
        (lambda: objectives.matrix({"a": 1}), r"pair \(truth, predicted\)"),
        (lambda: objectives.matrix([[0, 1], [1, 0]]), "expected a mapping"),
        (lambda: objectives.priors({"a": 0}), "prior of 'a' must be positive"),
        (lambda: objectives.quantile(90), "between 0 and 1"),
        (lambda: ft.dataset(CHURN, objective="log_loss"), "one of funtree.objectives"),
        (lambda: ft.dataset(CHURN, objective=objectives.matrix({("Yes", "no"): 2})), "'Yes'"),
        (lambda: ft.dataset(CHURN, objective=objectives.priors({"yes": 1})), "nothing for 'no'"),
        (lambda: ft.dataset(CHURN).with_objective(objectives.poisson), "is for regression"),
        (lambda: ft.dataset([[1], [2]], target=[1, -2], objective=objectives.poisson), "is -2"),
        (lambda: ft.dataset([[1], [2]], target=[0, 0], objective=objectives.poisson), "events"),
        (lambda: ft.id3(ft.example("lenses").with_objective(objectives.brier)), "id3.*brier"),
        (lambda: ft.c45(ft.dataset(CHURN, objective=objectives.brier)), "c45.*brier"),
        (lambda: ft.prune_pessimistic(ft.cart(table("balanced", 0)[0])), "balanced"),
    ],
)
def test_what_cannot_be_honoured_is_refused(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
