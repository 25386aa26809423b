"""Reasons: true of the row, against the label, and in words."""

from datetime import date, datetime

import pytest

import funtree as ft
from tests.samples import binary, leaf, split

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")


def words(tree, rows, label="b", **options):
    return [list(map(str, row)) for row in ft.reasons(tree, rows, label=label, **options)]


def test_branches_that_counted_against_are_merged_and_those_that_helped_are_left_out():
    def by_age(*leaves):
        older = binary(ft.AtMost("age", 40), *leaves[1:])
        return binary(ft.AtMost("age", 30), leaves[0], older)

    rows = {"age": [35]}
    dip, slope = (
        by_age(leaf(1, 9), leaf(9, 1), leaf(1, 9)),
        by_age(leaf(3, 0), leaf(8, 2), leaf(1, 29)),
    )
    assert words(dip, rows) == [["age is more than 30 and at most 40"]]
    assert words(slope, rows) == [["age is at most 40"]]


def test_a_feature_off_the_row_s_own_path_is_a_reason_too():
    tree = binary(
        ft.AtMost("income", 20), leaf(9, 1), binary(ft.AtMost("debt", 5), leaf(0, 9), leaf(5, 4))
    )
    rows = {"income": [10, 10, 30], "debt": [9, 1, 1]}
    income, debt = "income is at most 20", "debt is more than 5"
    assert words(tree, rows) == [[income, debt], [income], []]
    assert words(tree, rows, count=1) == [[income], [income], []]


def test_a_branch_that_helped_on_the_path_is_not_blamed_for_one_off_it():
    poor = binary(ft.AtMost("income", 10), leaf(10, 0), leaf(9, 1))
    rich = binary(ft.AtMost("income", 80), leaf(10, 0), leaf(0, 30))
    tree = binary(ft.OneOf("home", {"rented"}, {"owned"}), poor, rich)
    assert words(tree, [{"home": "rented", "income": 50}]) == [
        ["income is at most 80", "home is rented"]
    ]


@pytest.mark.parametrize(
    ("test", "cell", "expected"),
    [
        (ft.AtMost("x", 1), None, "x is missing"),
        (ft.IsKnown("x"), 3, "x is known"),
        (ft.AtMost("x", date(2024, 3, 1)), date(2020, 1, 1), "x is no later than 2024-03-01"),
        (ft.OneOf("x", {"u", "v"}, {"w"}), "v", "x is v"),
        (ft.OneOf("x", {"u", "v"}, {"w"}), "new", "x is new"),
        (ft.OneOf("x", {"missing"}, {"w"}), "missing", 'x is "missing"'),
        (ft.OneOf("年龄", {"青年"}, {"老年"}), "青年", "年龄 is 青年"),
    ],
)
def test_each_kind_of_cell_has_its_words(test, cell, expected):
    tree = binary(test, leaf(3, 1), leaf(1, 3), default=int(isinstance(test, ft.IsKnown)))
    assert words(tree, {test.feature: [cell]}) == [[expected]]


@pytest.mark.parametrize(
    ("low", "high", "under", "over"),
    [
        (1, 2, "less than 2", "more than 1"),
        (1, 3, "at most 2", "more than 2"),
        (-0.4, -0.39, "less than -0.39", "more than -0.4"),
        (1000 / 3, 2000 / 7 + 100, "less than 359.524", "more than 359.523"),
        (
            datetime(2024, 3, 1),
            datetime(2024, 3, 1, 0, 0, 1),
            "before 2024-03-01 00:00:01",
            "after 2024-03-01 00:00:00",
        ),
    ],
)
def test_a_bound_has_the_decimals_of_its_column_and_holds_of_any_cell(low, high, under, over):
    data = ft.dataset({"x": [low, high] * 2, "y": list("abab")})
    model = ft.model(ft.cart(data), data)
    assert words(model, {"x": [low, model.tree.test.threshold]}) == [[f"x is {under}"]] * 2
    assert words(model, {"x": [high]}, "a") == [[f"x is {over}"]]


def test_a_row_that_is_refused_has_a_reason_though_its_chance_is_above_the_mean():
    tree = binary(ft.AtMost("x", 1), leaf(90, 0), binary(ft.AtMost("x", 2), leaf(6, 4), leaf(1, 9)))
    assert ft.shapley(tree, {"x": [2]}).values[0, 0] > 0
    assert words(tree, {"x": [1, 2, 3]}) == [["x is at most 1"], ["x is at most 2"], []]


def test_a_filled_cell_is_told_as_it_came():
    data = ft.dataset({"x": [1, 2, 8, 9], "y": list("aabb")})
    model = ft.Model(ft.cart(data), data.schema, {"x": ft.leaf(1.5)})
    ((reason,),) = ft.reasons(model, {"x": [None]}, label="b")
    assert str(reason) == "x was missing, and was filled in as 1.5"
    assert reason == ft.Reason(ft.Condition("x", among=(), missing=True), -0.5, filled=1.5)


def test_a_written_policy_is_explained_by_its_labels_and_not_by_the_outcomes():
    """The young repay more often, and yet their age is why they are denied."""
    data = ft.dataset({"age": [17, 17, 40, 40], "y": ["approve"] * 3 + ["deny"]})
    policy = ft.branch(ft.AtMost("age", 20), ft.leaf("deny"), ft.leaf("approve"))
    counted = ft.refit(policy, data, keep_predictions=True)
    assert words(counted, {"age": [17, 40]}, "approve") == [["age is at most 20"], []]


def test_a_number_s_reasons_lowered_it_or_else_raised_it():
    tree, rows = ft.cart(ft.dataset({"x": [1, 3], "y": [0.5, 2.5]})), {"x": [0, 9]}
    assert words(tree, rows, None) == words(tree, rows, "high") == [["x is at most 2"], []]
    assert words(tree, rows, "low") == [[], ["x is more than 2"]]
    with pytest.raises(ValueError, match="give label= as high or low, not 'up'"):
        words(tree, rows, "up")


def test_blocks_of_rows_change_nothing(monkeypatch):
    tree = split("k", {"u": binary(ft.AtMost("x", 1), leaf(3, 1), leaf(1, 1)), "v": leaf(0, 4)})
    rows = [{"k": k, "x": x} for k in "uvu" for x in (0, 2, None)]
    alone = tuple(ft.reasons(tree, [row], label="b")[0] for row in rows)
    monkeypatch.setattr("funtree.infer.reasons._CREDITS", 10)
    assert ft.reasons(tree, rows, label="b") == alone
    assert words(tree, {"k": [], "x": []}) == []
    assert words(leaf(1, 2), rows[:1]) == [[]]


def test_the_label_has_no_default():
    with pytest.raises(ValueError, match="give label= as one of a, b"):
        ft.reasons(leaf(1, 2), [])
    with pytest.raises(ValueError, match="count"):
        ft.reasons(leaf(1, 2), [], label="a", count=0)
