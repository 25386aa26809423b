from decimal import Decimal
from fractions import Fraction
from math import inf, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree import strategies
from tests.samples import binary, chain, leaf

OBJECTIVES = ["balanced", "matrix", "quantile"]
TREES = strategies.trees(max_leaves=4, max_features=1, verdicts=True, objectives=OBJECTIVES)
KINDS = [["p", "q", "r"], [False, True], [1, 2, 3], [0.5, 1.0, 2.5]]
THREE = binary(ft.AtMost("x", 1), leaf(3, 2, 2), leaf(0, 1, 4))


def functions():
    """Any function whose results are all of one kind."""
    return st.sampled_from(KINDS).flatmap(
        lambda results: st.functions(like=lambda _: _, returns=st.sampled_from(results), pure=True)
    )


def predictions(tree):
    return [each.stats.prediction for each in ft.leaves(tree)]


@given(TREES)
def test_the_identity_changes_nothing(tree):
    assert ft.map_leaves(tree, using=lambda predicted: predicted) == tree


@given(TREES, functions(), functions())
def test_two_maps_are_one(tree, f, g):
    """They are equal trees, unless the first map dropped what the two together can keep."""
    first = ft.map_leaves(tree, using=f)
    twice, once = ft.map_leaves(first, using=g), ft.map_leaves(tree, using=lambda p: g(f(p)))
    assert predictions(twice) == predictions(once) == [g(f(p)) for p in predictions(tree)]
    assert twice.stats.task != once.stats.task or ft.counterexample(twice, once) is None
    tasks = [each.stats.task for each in (tree, first, once)]
    are_whole = type(g(f(predictions(tree)[0]))) is int
    is_back = tasks[0] == tasks[2] == "classification"
    if once != tree and (tasks[0] == tasks[1] or not (are_whole or is_back)):
        assert twice == once
    assert ft.laws.additive(twice) is None


def test_renaming_labels_and_naming_them_back_gives_the_tree():
    tied = binary(ft.AtMost("x", 1), leaf(2, 2), leaf(0, 1))
    swap = ft.map_leaves(using={"a": "b", "b": "a"}.get)
    assert swap(tied).left.stats == ft.Counts(("a", "b"), (2, 2), ft.Verdict("b"))
    assert swap(swap(tied)) == tied


def test_merged_labels_add_their_counts_and_the_prediction_stays():
    merged = ft.map_leaves(THREE, using=lambda label: "甲" if label == "a" else "乙")
    assert ft.to_text(merged).splitlines()[:3] == [
        "all rows  [乙: 9, 甲: 3]",
        "├─ x <= 1* → 甲  [3 of 7]",
        "└─ x > 1 → 乙  [5 of 5]",
    ]
    assert ft.proba(merged, {"x": [0]}).tolist() == [[4 / 7, 3 / 7]]


def test_under_an_objective_only_the_probabilities_follow():
    table = {"x": [1, 1, 1, 2, 2], "y": ["a", "a", "b", "a", "a"]}
    tree = ft.cart(ft.dataset(table, objective=ft.objectives.balanced))
    mapped = ft.map_leaves(tree, using=str.upper)
    assert (mapped.stats.n, mapped.stats.objective) == (0, None)
    assert ft.predict(mapped, table).tolist() == list("BBBAA")
    assert ft.proba(mapped, table).tolist() == ft.proba(tree, table).tolist()


def test_new_amounts_have_no_counts_and_only_leaves_are_asked_for():
    tree = ft.cart(ft.dataset({"x": [1, 2]}, target=[1.5, 2.5]))
    mapped = ft.map_leaves(tree, using={1.5: 0, 2.5: Fraction(1, 4)}.__getitem__)
    assert mapped == ft.branch(tree.test, ft.leaf(0.0), ft.leaf(0.25), tree.default)


@pytest.mark.parametrize("using", [round, np.int64, lambda y: max(y, 9), lambda y: 0])
def test_whole_amounts_are_amounts(using):
    data = ft.dataset({"x": [1, 2], "y": [1.5, 3.5]})
    model = ft.model(ft.cart(data), data)
    for made in ft.map_leaves(model, using=using), ft.combine([model], using=lambda y: using(*y)):
        assert made.schema == model.schema
        assert ft.predict(made, {"x": [1, 2]}).tolist() == [using(1.5), using(3.5)]


def test_a_flag_or_another_tree_s_label_is_a_label():
    score = ft.branch(ft.AtMost("x", 1), ft.leaf(-0.5), ft.leaf(0.5))
    for using in lambda y: int(y > 0), lambda y: np.where(y > 0, 1, 0):
        assert ft.map_leaves(score, using=using).stats.labels == (0, 1)
    grade = ft.branch(ft.AtMost("z", 1), ft.leaf(3), ft.leaf(4))
    either = ft.combine([score, grade], using=lambda each: 3 if each[0] < 0 else each[1])
    assert either.stats.labels == (3, 4)


def test_a_model_of_another_task_has_no_target():
    data = ft.dataset(np.array([[1.0], [2.0]]), target=[1.5, 2.5])
    model = ft.model(ft.cart(data), data)
    assert ft.map_leaves(model, using=lambda amount: 2 * amount).schema == model.schema
    flags = ft.map_leaves(model, using=lambda amount: np.greater(amount, 2))
    assert (flags.schema.target, flags.schema.task) == (None, "classification")
    assert ft.predict(flags, np.array([[1.0], [2.0]])).tolist() == [False, True]


@pytest.mark.parametrize("bad", [None, nan, inf, Decimal("nan"), ("a",), ft.leaf("a")], ids=str)
def test_a_result_that_no_leaf_can_predict_is_refused(bad):
    with pytest.raises(ft.TreeError, match=r"using gave .* for 'c', but a leaf predicts"):
        ft.map_leaves(THREE, using=lambda label: bad if label == "c" else 1.0)


@pytest.mark.parametrize("other", ["one", True])
def test_results_of_two_kinds_are_refused(other):
    with pytest.raises(ft.TreeError, match="the results of using mix kinds"):
        ft.map_leaves(THREE, using=lambda label: 1 if label == "a" else other)


def test_using_is_a_function():
    with pytest.raises(ValueError, match="using must be a function"):
        ft.map_leaves(THREE, using={"a": "b"})


def test_any_depth():
    assert ft.depth(ft.map_leaves(chain(1500), using=str.upper)) == 1500
