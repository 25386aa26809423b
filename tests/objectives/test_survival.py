"""Survival trees, against their definitions."""

import json
import pickle
from fractions import Fraction

import numpy as np
import pytest

import funtree as ft
from funtree.objectives import survival
from funtree.support.jit import forcing
from tests.objectives import naive_survival as naive

DIED = survival(event="died")


def table(seed, size=40, longest=12):
    """Times tie, and some are 0."""
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 6, size)
    true, left = rng.exponential(longest / (1 + x)), rng.uniform(0, longest, size)
    return {
        "x": x,
        "arm": rng.choice(list("abc"), size),
        "w": rng.integers(1, 5, size) / 2,
        "days": np.minimum(true, left).astype(int),
        "died": (true <= left).astype(int),
    }


def patients(columns, objective=DIED, **roles):
    return ft.dataset(columns, objective=objective, weight="w", **roles)


def rows_of(columns, chosen=slice(None)):
    cells = (columns[name][chosen].tolist() for name in ("days", "died", "w"))
    return [(time, event, Fraction(w)) for time, event, w in zip(*cells, strict=True)]


def by_leaf(tree, columns):
    ids = ft.leaf_ids(tree, columns)
    return [rows_of(columns, ids == leaf) for leaf in range(ft.leaf_count(tree))]


def total_deviance(rows, hazard, predicted):
    return float(sum(row[2] * naive.deviance(row, hazard, predicted) for row in rows))


@pytest.mark.parametrize("seed", range(3))
def test_a_leaf_has_the_hazard_deviance_and_curve_of_its_rows(seed):
    columns = table(seed)
    tree, hazard = ft.cart(patients(columns), max_depth=2), naive.baseline(rows_of(columns))
    assert tree.stats.prediction == pytest.approx(1)
    for leaf, rows in zip(ft.leaves(tree), by_leaf(tree, columns), strict=True):
        predicted, curve = naive.relative_hazard(rows, hazard), leaf.stats.curve
        assert leaf.stats.prediction == pytest.approx(predicted)
        assert float(ft.loss(leaf)) == pytest.approx(total_deviance(rows, hazard, predicted))
        steps = dict(zip(curve.times, curve.shares, strict=True))
        assert steps == pytest.approx(naive.kaplan_meier(rows))


@pytest.mark.parametrize("seed", range(3))
def test_the_split_has_the_least_deviance_of_plain_ratios(seed):
    columns = table(seed)
    hazard, x, arm = naive.baseline(rows_of(columns)), columns["x"], columns["arm"]

    def lost(left):
        sides = rows_of(columns, left), rows_of(columns, ~left)
        return sum(total_deviance(s, hazard, naive.relative_hazard(s, hazard, 0)) for s in sides)

    least = min(map(lost, [*(x <= cut for cut in range(5)), *(arm == each for each in "abc")]))
    stump = ft.cart(patients(columns), max_depth=1)
    assert lost(ft.leaf_ids(stump, columns) == 0) == pytest.approx(least)


def test_held_out_rows_are_scored_against_the_training_baseline():
    columns, held = table(0), table(1, longest=30)
    model = ft.model(ft.cart(data := patients(columns), max_depth=2), data)
    hazard, rows, risks = naive.baseline(rows_of(columns)), rows_of(held), ft.predict(model, held)
    lost = sum(total_deviance([row], hazard, risk) for row, risk in zip(rows, risks, strict=True))
    for given in held, patients(held), patients(held, None, target="days", task="regression"):
        found = ft.evaluate(model, given)
        assert found.loss == pytest.approx(lost / held["w"].sum())
        assert found.concordance == pytest.approx(naive.concordance(rows, risks.tolist()))
        assert ft.score(model, given) == found.concordance
        assert ft.validate(model, given)[0].error == pytest.approx(found.loss)
    assert list(found.record()) == ["rows", "loss", "se", "concordance"]


def test_a_rule_written_by_hand_is_measured_on_censored_times_too():
    rule, held = ft.branch(ft.AtMost("x", 2), ft.leaf(0.5), ft.leaf(2.0)), table(1)
    expected = naive.concordance(rows_of(held), (held["x"] > 2).tolist())
    assert ft.score(rule, patients(held)) == pytest.approx(expected)
    medians = [each.median for each in ft.segments(rule, patients(held))]
    assert medians == list(map(naive.median, by_leaf(rule, held)))


def test_rows_without_an_event_have_a_loss_but_no_concordance():
    model = ft.model(ft.cart(data := patients(table(0)), max_depth=1), data)
    found = ft.evaluate(model, table(1) | {"died": np.zeros(40)})
    assert found.loss > 0
    assert found.concordance is None


def test_segments_give_events_and_medians_with_or_without_data():
    columns, held = table(2), table(3)
    tree = ft.from_json(ft.to_json(ft.cart(patients(columns), max_depth=2)))
    for found, rows in (ft.segments(tree), columns), (ft.segments(tree, patients(held)), held):
        parts = by_leaf(tree, rows)
        assert [each.events for each in found] == [sum(e * w for _, e, w in p) for p in parts]
        assert [each.median for each in found] == list(map(naive.median, parts))
        assert {each.mean for each in found} == {None}


def test_a_long_curve_is_kept_in_few_steps_with_its_exact_median():
    columns = table(4, size=300, longest=10_000)
    curve, exact = ft.stats_of(patients(columns)).curve, naive.kaplan_meier(rows_of(columns))
    assert len(curve.times) <= 53 < len(exact)
    assert max(abs(curve(time) - share) for time, share in exact.items()) < 0.02
    assert curve.median == naive.median(rows_of(columns))


def test_a_median_on_a_step_at_a_half_is_its_midpoint():
    columns = {"days": np.arange(1, 201), "died": np.ones(200), "w": np.ones(200)}
    assert ft.stats_of(patients(columns)).curve.median == 100.5


def test_an_edit_that_merges_leaves_asks_for_data():
    data = patients(table(0))
    tree = ft.cart(data, max_depth=1)
    merged = ft.Leaf(tree.left.stats + tree.right.stats)
    with pytest.raises(ft.TreeError, match="curve unknown: give data="):
        ft.segments(merged)
    assert ft.segments(merged, data)[0].curve == tree.stats.curve


def test_the_tree_is_the_same_in_any_order_compiled_or_not_and_when_refitted():
    columns, order = table(5), np.random.default_rng(0).permutation(40)
    with forcing(compiled=False):
        tree = ft.cart(data := patients(columns))
        found = ft.evaluate(tree, data)
    assert ft.cart(patients({name: cells[order] for name, cells in columns.items()})) == tree
    assert pickle.loads(pickle.dumps(tree)) == tree
    with forcing(compiled=True):
        assert ft.refit(tree, data) == ft.refit(tree, data, keep_predictions=True) == tree
        assert ft.evaluate(tree, data.take(order)).concordance == found.concordance


@pytest.mark.parametrize(
    ("censored", "event", "value"),
    [
        (False, True, None),
        (1, 2, None),
        ("0", "1", None),
        ("No", "Yes", None),
        ("n", "y", None),
        ("alive", "dead", "dead"),
        (2, 1, 1),
        (1, 0, "0"),
    ],
)
def test_an_event_is_read_as_people_write_it(censored, event, value):
    columns = table(0)
    written = columns | {"died": [event if each else censored for each in columns["died"]]}
    tree = ft.cart(data := patients(written, survival("died", value=value)), max_depth=2)
    assert np.array_equal(
        *(ft.predict(t, data) for t in (tree, ft.cart(patients(columns), max_depth=2)))
    )
    assert ft.from_json(ft.to_json(tree)) == tree


def test_held_out_rows_keep_the_coding_of_the_training_table():
    columns = table(0)
    tree = ft.cart(patients(columns | {"died": columns["died"] + 1}), max_depth=1)
    ones = patients(columns | {"died": np.ones(40)})  # alone, these would all be events
    assert [each.events for each in ft.segments(tree, ones)] == [0, 0]
    with pytest.raises(ft.DataError, match=r"is 0 in row \d+, but .* 2 and 1"):
        ft.evaluate(tree, patients(columns))


@pytest.mark.parametrize(
    ("name", "cells", "value", "message"),
    [
        ("died", ["alive", "dead", "dead", "alive"], None, r"not clear.*value='dead'\)"),
        ("died", [0, 2, 2, 0], None, "not clear .* holds 0 and 2"),
        ("censored", [0, 1, 1, 0], None, "not clear which value of 'censored'"),
        ("died", [1, 7, 0, 0, 1], None, "is 7 in row 2, but it must have just two values"),
        ("died", [1, 0, 0, 2], 1, "is 2 in row 4"),
        ("died", [1, 0, None, 1], None, "missing in row 3"),
        ("died", ["no", "yes", "no"], "dead", "has no dead: it holds no and yes"),
        ("died", [0, 0, 0], None, "every time is censored"),
    ],
)
def test_a_doubtful_event_column_is_refused(name, cells, value, message):
    columns = {"days": range(1, len(cells) + 1), name: cells}
    with pytest.raises(ft.DataError, match=message):
        ft.dataset(columns, objective=survival(name, value=value))


@pytest.mark.parametrize(
    ("days", "roles", "message"),
    [
        ([None, 3, -2], {"drop_unlabelled": True}, "'days' is -2 in row 3"),
        ([0, 0, 0], {}, "every time is 0"),
        ([1, 2, 3], {"exposure": "x"}, "exposure= does not work with the objective survival"),
    ],
)
def test_impossible_times_are_refused(days, roles, message):
    with pytest.raises(ft.DataError, match=message):
        ft.dataset({"x": [1, 2, 3], "days": days, "died": [1, 0, 1]}, objective=DIED, **roles)


@pytest.mark.parametrize(
    ("part", "key", "content"),
    [
        ("objective", "times", [2, 1]),
        ("objective", "hazards", "many"),
        ("objective", "event", 3),
        ("curve", "shares", [2.0]),
        ("curve", "end", None),
    ],
)
def test_a_damaged_file_is_refused(part, key, content):
    def damaged(record):
        is_part = "hazards" in record if part == "objective" else "end" in record
        return record | {key: content} if is_part else record

    text = ft.to_json(ft.cart(patients(table(0)), max_depth=1))
    with pytest.raises(ft.TreeError):
        ft.from_json(json.dumps(json.loads(text, object_hook=damaged)))
