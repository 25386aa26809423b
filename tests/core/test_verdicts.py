import json
import pickle
from fractions import Fraction

import pytest

import funtree as ft
from funtree import Counts, Leaf, Moments, Verdict, objectives
from tests.objectives.naive import EVERY, table

LABELS = ("approve", "deny")
HALVES = Fraction(1, 2), Fraction(1, 2)

# Counts(("a", "b"), (1, 2)) as 0.1.0 pickled it.
RELEASED = (
    b"\x80\x02cfuntree.core.stats\nCounts\n)\x81}(X\x06\x00\x00\x00labelsX\x01\x00\x00\x00a"
    b"X\x01\x00\x00\x00b\x86X\x04\x00\x00\x00massK\x01K\x02\x86ub."
)


def test_the_cost_is_that_of_what_the_node_says():
    counts, moments = Counts(LABELS, (9, 1), Verdict("deny")), Moments(2, 4, 10, Verdict(0))
    assert (counts.prediction, ft.costs.error(counts), counts.shares[1]) == (
        "deny",
        9,
        Fraction(1, 10),
    )
    assert (moments.prediction, ft.costs.error(moments), moments.mean) == (0.0, 10, 2)
    assert counts != counts.bare == Counts(LABELS, (9, 1))


def test_a_node_without_rows_predicts_as_its_parent_and_adds_nothing():
    for parent in Counts(LABELS, (1, 99)), Moments(2, 3, 5):
        empty = parent.emptied()
        assert (empty.n, empty.prediction, ft.costs.error(empty)) == (0, parent.prediction, 0)
        assert parent + empty == parent == empty + parent
    assert Counts(LABELS, (1, 99)).emptied().shares[1] == Fraction(99, 100)
    with pytest.raises(ft.TreeError, match="no rows"):
        _ = Moments(0, 0, 0).prediction


@pytest.mark.parametrize(
    "home",
    [
        *(f"decisions {name}" for name in ("Matrix", "Balanced", "Priors")),
        *(f"numbers {name}" for name in ("Poisson", "Absolute", "Quantile")),
        *(f"probabilities {name}" for name in ("Brier", "LogLoss")),
    ],
)
def test_objectives_stay_where_saved_pickles_look_for_them(home):
    named = "cfuntree.objectives.{}\n{}\n.".format(*home.split())
    assert issubclass(pickle.loads(named.encode()), ft.objectives.Objective)


def test_counts_pickled_before_verdicts_still_load():
    assert pickle.loads(RELEASED) == Counts(("a", "b"), (1, 2))


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: Counts(LABELS, (1, 1), Verdict("defer")),
        lambda: Counts(LABELS, (1, 1), Verdict("deny", (1,))),
        lambda: Counts(LABELS, (1, 1), Verdict("deny", (1, 1))),
        lambda: Counts(LABELS, (1, 1), "deny"),
        lambda: Counts(LABELS, (1, 1), Verdict("deny", objective=objectives.poisson)),
        lambda: Moments(1, 1, 1, Verdict("deny")),
        lambda: Moments(1, 1, 1, Verdict(float("nan"))),
        lambda: Moments(1, 1, 1, Verdict(1, HALVES)),
    ],
)
def test_a_verdict_must_suit_its_stats(attempt):
    with pytest.raises(ft.TreeError):
        attempt()


@pytest.mark.parametrize("name", ["matrix", "balanced", "priors", "brier", "log_loss", "poisson"])
def test_a_sum_is_judged_by_the_objective(name):
    root = ft.cart(table(name, 1)[0], max_depth=1)
    assert root.left.stats + root.right.stats == root.stats
    with pytest.raises(ft.TreeError, match=r"plain error.*\.bare"):
        root.left.stats + root.right.stats.bare


def test_a_sum_of_stated_predictions_is_their_average():
    assert (Moments(3, 0, 0, Verdict(1)) + Moments(1, 5, 25)).prediction == 2
    assert (Counts(LABELS, (3, 0), Verdict("deny")) + Counts(LABELS, (1, 0))).prediction == "deny"


def test_a_graft_judges_the_ancestors_afresh():
    data, _ = table("matrix", 0)
    tree, more = ft.cart(data, max_depth=1), ft.stats_of(data.take([2] * 200))
    assert tree.stats.prediction != "c" == ft.graft(tree, (0,), Leaf(more)).stats.prediction
    with pytest.raises(ft.TreeError, match="plain error"):
        ft.graft(tree, (0,), Leaf(tree.left.stats.bare))


def test_a_median_that_an_edit_has_lost_has_no_cost_until_a_refit():
    data, _ = table("absolute", 0)
    tree = ft.cart(data, max_depth=2)
    assert ft.collapse(tree, (0,)).stats == tree.stats
    edited = ft.graft(tree, (0,), tree.left.left)
    with pytest.raises(ft.TreeError, match="refit"):
        ft.costs.error(edited.stats)
    assert ft.refit(edited, data=data).stats == tree.stats


@pytest.mark.parametrize("name", EVERY)
def test_simplifying_keeps_the_predictions_and_the_objective(name):
    tree = ft.cart(table(name, 1)[0])
    for each in [tree] if name in ("absolute", "quantile") else [tree, ft.shrink(tree)]:
        simple = ft.simplify(each)
        assert ft.counterexample(each, simple) is None and ft.laws.additive(simple) is None
        assert {node.stats.objective for _, node in ft.walk(simple)} == {tree.stats.objective}


def test_merged_leaves_keep_a_label_that_their_objective_would_not_choose():
    stats = Counts(LABELS, (5, 0), Verdict("deny", objective=objectives.matrix({})))
    tree = ft.branch(ft.AtMost("x", 1), Leaf(stats), Leaf(stats))
    assert ft.simplify(tree).stats.prediction == "deny"


@pytest.mark.parametrize("predicted", [("deny", "approve"), (0.5, 2.0)])
def test_every_export_says_the_verdict(predicted):
    policy = ft.branch(ft.AtMost("x", 1), *map(ft.leaf, predicted))
    rows = ft.dataset(
        {"x": [0, 0], "y": [predicted[1]] * 2}, task="regression" if predicted[0] == 0.5 else None
    )
    for tree in policy, ft.refit(policy, data=rows, keep_predictions=True):
        assert ft.predict(tree, {"x": [0, 2]}).tolist() == list(predicted)
        assert ft.from_json(ft.to_json(tree)) == tree
        for export in ft.to_text, ft.to_svg, ft.to_dot, ft.to_python, ft.to_sql:
            assert str(predicted[0]) in export(tree)
        assert ft.to_html(tree)


def test_blend_mixes_the_verdicts_shares():
    tree = ft.shrink(ft.cart(ft.dataset({"x": [1, 2], "y": ["a", "b"]})), strength=2)
    assert ft.blend(tree, {"x": [1, None]}).tolist() == [[0.75, 0.25], [0.5, 0.5]]


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.update(version=1),
        lambda file: file.update(objectives=[]),
        lambda file: file.update(objectives=[{"name": "hinge"}]),
        lambda file: file["objectives"][0].update(prices=[["a", "b", -1]]),
        lambda file: file["objectives"][0].update(prices=[["a", 1]]),
        lambda file: file["nodes"][1].update(verdict=None),
        lambda file: file["nodes"][1]["verdict"].update(prediction="z"),
        lambda file: file["nodes"][1]["verdict"].update(shares=[1, 1, 1]),
    ],
)
def test_a_damaged_verdict_is_refused(damage):
    file = json.loads(ft.to_json(ft.cart(table("matrix", 0)[0], max_depth=1)))
    damage(file)
    with pytest.raises(ft.TreeError):
        ft.from_json(json.dumps(file))
