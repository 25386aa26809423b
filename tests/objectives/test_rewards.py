"""Policy trees, against sums and searches that are written out in fractions."""

import pickle
from fractions import Fraction
from itertools import combinations
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

import funtree as ft

REWARDS = {"call": "called", "skip": "skipped"}
TABLE = {
    "age": [20, 30, 40, 50, 60],
    "called": [-1, -0.5, 0.1, 9, -0.3],
    "skipped": [0, 0, 0.3, 0, 0],
}


def made_up(seed, count):
    """Rows with gaps, levels and weights, and rewards that are whole, short or long decimals."""
    random = Random(seed)
    actions, places = "abcd"[: 2 + seed % 3], [0, 1, 17][seed // 3 % 3]
    rows = [
        {
            "x": random.choice([None, *range(6)]) if seed % 2 else random.randrange(6),
            "z": random.randrange(4),
            "kind": random.choice("pqr"),
            "w": random.choice([0, 0.5, 1, 3]) if seed % 4 > 1 else 1,
            **{action: round(random.gauss(0, 2), places) for action in actions},
        }
        for _ in range(count)
    ]
    return rows, actions


def dataset(rows, actions):
    return ft.dataset(rows, rewards={action: action for action in actions}, weight="w")


def regret(row, action, actions):
    best = max(Fraction(str(row[each])) for each in actions)
    return Fraction(str(row["w"])) * (best - Fraction(str(row[action])))


def divisions(rows):
    """The rows on one side of every possible question."""
    for name in "xz":
        gaps = {i for i, row in rows.items() if row[name] is None}
        for limit in range(-1, 6):
            low = {i for i, row in rows.items() if i not in gaps and row[name] <= limit}
            yield from (low, low | gaps)
    for levels in [*combinations("pqr", 1)]:
        yield {i for i, row in rows.items() if row["kind"] in levels}


def brute_force(rows, actions, depth, alpha):
    regrets = [[regret(row, action, actions) for action in actions] for row in rows]
    known = {}

    def least(chosen, depth):
        if (chosen, depth) not in known:
            costs = [alpha + min(map(sum, zip(*(regrets[i] for i in chosen), strict=True)))]
            for left in map(frozenset, divisions({i: rows[i] for i in chosen}) if depth else ()):
                if left and left != chosen:
                    costs.append(least(left, depth - 1) + least(chosen - left, depth - 1))
            known[chosen, depth] = min(costs)
        return known[chosen, depth]

    return least(frozenset(range(len(rows))), depth)


@pytest.mark.parametrize("seed", range(36))
def test_an_optimal_policy_tree_equals_brute_force(seed):
    rows, actions = made_up(seed, 18)
    depth, alpha = 2 if seed < 30 else 1 + seed % 2 * 2, Fraction(seed % 5 // 3, 2)
    found = ft.optimal_tree(dataset(rows, actions), max_depth=depth, alpha=alpha)
    assert found.proven
    assert found.loss == brute_force(rows, actions, depth, alpha)
    taken = ft.predict(found.tree, rows)
    lost = sum(regret(row, action, actions) for row, action in zip(rows, taken, strict=True))
    assert lost + alpha * ft.leaf_count(found.tree) == found.loss


@pytest.mark.parametrize("seed", [0, 3, 7, 10])
def test_the_order_of_the_rows_changes_no_tree(seed):
    rows, actions = made_up(seed, 14)
    one, other = dataset(rows, actions), dataset(rows[::-1], actions[::-1])
    for grow in ft.cart, ft.optimal_tree(max_depth=2), ft.search(max_leaves=3, taught=False):
        assert grow(one) == grow(other)


def test_a_node_takes_the_action_that_gains_most_and_not_that_of_most_rows():
    stats = ft.stats_of(ft.dataset(TABLE, rewards=REWARDS))
    assert stats.bare == ft.Rewards(("call", "skip"), 5, (7.3, 0.3), 9.3)
    assert (stats.prediction, ft.costs.error(stats)) == ("call", 2)
    assert pickle.loads(pickle.dumps(stats)) == stats


def test_a_tie_goes_to_the_first_action_in_order():
    data = ft.dataset({"b": [0.1, 0.2], "a": [0.3, 0]}, rewards={"stay": "b", "go": "a"})
    assert ft.cart(data).stats.prediction == "go"


def test_rewards_of_0_and_1_give_the_tree_of_the_gini_index():
    random = np.random.default_rng(0)
    table = {"x": random.random(40), "kind": random.choice(list("pqrs"), 40)}
    y = random.random(40) < table["x"]
    by_label, by_reward = (
        ft.dataset(table, target=y),
        ft.dataset(table, rewards={False: ~y, True: y}),
    )
    one, other = (list(ft.rules(ft.cart(data))) for data in (by_label, by_reward))
    assert [(r.conditions, r.prediction) for r in one] == [
        (r.conditions, r.prediction) for r in other
    ]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (None, "the reward 'called' is missing in row 4"),
        (-np.inf, "the reward 'called' is infinite in row 4"),
    ],
)
def test_a_bad_reward_is_named_by_its_row(cell, message):
    with pytest.raises(ft.DataError, match=message):
        ft.dataset(TABLE | {"called": [1, 2, 3, cell, 5]}, rewards=REWARDS)


def test_rows_that_lack_a_reward_can_be_dropped():
    table = TABLE | {"called": [None, 2, 3, 4, 5]}
    data = ft.dataset(table, rewards=REWARDS, drop_unlabelled=True)
    assert ft.stats_of(data).bare == ft.Rewards(("call", "skip"), 4, (14, 0.3), 14)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "age"}, "cannot be combined with target="),
        ({"objective": ft.objectives.balanced}, "cannot be combined with objective="),
        ({"task": "regression"}, "cannot be combined with task="),
        ({"rewards": {"call": "called"}}, "two or more actions"),
        ({"rewards": {"call": "called", "skip": 0}}, "give a column of it"),
        ({"rewards": {"call": [10**20 + 1] * 5, "skip": "skipped"}}, "more digits than a float"),
        ({"rewards": {"call": "caled", "skip": "skipped"}}, "no column 'caled'"),
        ({"rewards": {"call": list("abcde"), "skip": "skipped"}}, "must be numbers"),
    ],
)
def test_what_cannot_go_with_rewards_is_refused(options, message):
    with pytest.raises(ft.DataError, match=message):
        ft.dataset(TABLE, **{"rewards": REWARDS} | options)


@pytest.mark.parametrize("builder", [ft.cart, ft.search(max_leaves=3, taught=False)])
def test_the_builders_are_lawful(builder):
    objective = ft.dataset(TABLE, rewards=REWARDS).objective
    ft.strategies.check_builder(builder, objective=objective, max_examples=8)


def test_pruning_on_held_out_rewards_is_optimal():
    trees = st.just(ft.cart(dataset(*made_up(4, 12))))
    ft.strategies.check_pruner(ft.prune_reduced_error, optimal=True, trees=trees, max_examples=8)


def test_evaluate_sets_the_mean_reward_beside_the_best_single_action():
    by_age = ft.branch(ft.AtMost("age", 45), ft.leaf("skip"), ft.leaf("call"))
    data = ft.dataset(TABLE, rewards=REWARDS, weight=[1, 1, 1, 1, 6])
    found = ft.evaluate(by_age, data)
    assert (found.reward, found.best_action, found.best_action_reward) == (0.75, "call", 0.58)
    assert (found.loss, found.advantage) == pytest.approx((0.18, 0.17))
    ahead = np.array([1, 0.5, 0.2, 0, 0]) - 0.17
    assert found.advantage_se == pytest.approx(np.linalg.norm(ahead * [1, 1, 1, 1, 6]) / 10)
    assert (found.accuracy, found.auc, ft.score(by_age, data)) == (None, None, 0.75)
    with pytest.raises(ft.DataError, match="the tree has the action 'write'"):
        ft.evaluate(ft.leaf("write"), data)


def test_a_hand_written_leaf_joins_a_policy_tree():
    tree = ft.cart(ft.dataset(TABLE, rewards=REWARDS))
    guarded = ft.branch(ft.AtMost("age", 17), ft.leaf("skip"), tree)
    assert ft.from_json(ft.to_json(guarded)) == guarded
    assert guarded.stats == tree.stats
    with pytest.raises(ft.TreeError, match="cannot have the rewards"):
        ft.branch(ft.AtMost("age", 17), ft.leaf("write"), tree)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"93/10"', "1"),
        ('["call", "skip"], "columns"', '["skip", "call"], "columns"'),
        ('["call", "skip"], "columns"', '["call", "wait"], "columns"'),
        ('["called", "skipped"]', '["called"]'),
        ('["called", "skipped"]', "null"),
        ('"version": 3', '"version": 2'),
    ],
)
def test_a_damaged_file_is_refused(old, new):
    text = ft.to_json(ft.cart(ft.dataset(TABLE, rewards=REWARDS), max_depth=0))
    assert old in text
    with pytest.raises(ft.TreeError, match="damaged"):
        ft.from_json(text.replace(old, new))


def test_the_estimator_can_be_tuned_by_its_mean_reward():
    from sklearn.model_selection import GridSearchCV

    X = pd.DataFrame({"age": [20, 60, 25, 65] * 3})
    y = pd.DataFrame({"call": X["age"] - 40, "skip": 0}).set_axis(range(50, 62))
    grid = GridSearchCV(ft.sklearn.TreePolicy(), {"grow__max_depth": [0, 1]}, cv=3).fit(X, y)
    assert (grid.best_params_, grid.best_score_) == ({"grow__max_depth": 1}, 11.25)
    assert grid.predict(X[:2]).tolist() == ["skip", "call"]


def test_search_finds_what_no_greedy_split_shows():
    a, b, c = [0, 0, 1, 1] * 2, [0, 1] * 4, [0, 1, 1, 0, 0, 1, 0, 1]
    rewards = {"go": [-2, 3, 1, -2] * 2, "stay": [0] * 8, "leave": [-9] * 8}
    data = ft.dataset({"a": a, "b": b, "c": c}, rewards=rewards)
    assert ft.loss(ft.cart(data, max_depth=2)) > ft.loss(ft.search(data, taught=False)[4]) == 0


def test_a_classifier_is_judged_by_what_its_labels_earn():
    data = ft.dataset(TABLE, rewards=REWARDS)
    classifier = ft.cart(data.with_objective(None))
    assert ft.score(classifier, data) == 1.86
    assert [each.mean for each in ft.segments(classifier, data)] == [0.1, 9, 0]
    assert ft.refit(classifier, data).stats == ft.stats_of(data)
