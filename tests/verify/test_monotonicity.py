from itertools import combinations

import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree.core.schema import Feature
from funtree.core.values import sort_key
from funtree.laws import BudgetExceeded
from tests import grids
from tests.samples import binary, chain, leaf, split

A, B = leaf(1, 0), leaf(0, 1)


@given(grids.cases(), st.booleans(), st.booleans(), st.sampled_from("ab"), st.data())
def test_agrees_with_exhaustive_search(case, increasing, missing, label, data):
    features, tree = case
    tree, (feature, *others) = grids.asking(features, tree), features
    cells = grids.FEATURES[feature][1]
    order = data.draw(st.permutations(cells)) if feature == "word" else None
    cells = order or cells
    classes, sign = isinstance(tree.stats, ft.Counts), 1 if increasing else -1

    def height(row):
        stats = ft.explain(tree, row).stats
        return sign * (stats.shares["ab".index(label)] if classes else ft.predict_one(tree, row))

    lines = [[height(row | {feature: c}) for c in cells] for row in grids.grid(others, missing)]
    found = ft.monotonicity_violation(
        tree,
        feature=feature,
        increasing=increasing,
        missing=missing,
        order=order,
        label=label if classes else None,
    )
    assert (found is not None) == any(a > b for line in lines for a, b in combinations(line, 2))
    if found:
        low, high = found
        assert height(low) > height(high)
        assert low | {feature: 0} == high | {feature: 0}
        rank = order.index if order else sort_key
        assert rank(low[feature]) < rank(high[feature])
        assert missing or None not in [*low.values(), *high.values()]


def test_the_default_is_a_rise_in_the_second_label_over_all_rows():
    rising, falling = binary(ft.AtMost("x", 1), A, B), binary(ft.AtMost("x", 1), B, A)
    tree = binary(ft.IsKnown("z"), rising, falling, 1)
    assert ft.monotonicity_violation(tree, feature="x", missing=False) is None
    assert ft.monotonicity_violation(tree, feature="x") == (
        {"z": None, "x": 1},
        {"z": None, "x": 2},
    )


def test_probabilities_count_even_where_the_label_stays():
    tree = binary(ft.AtMost("x", 1), leaf(1, 3), leaf(1, 2))
    assert ft.monotonicity_violation(tree, feature="x") == ({"x": 1}, {"x": 2})


def test_a_feature_named_like_the_copy():
    tree = binary(ft.AtMost("x'", 1), binary(ft.AtMost("x", 1), A, B), A)
    assert ft.monotonicity_violation(tree, feature="x") is None
    assert ft.monotonicity_violation(tree, feature="x'") == ({"x'": 1, "x": 2}, {"x'": 2, "x": 2})


def test_categories_are_taken_in_the_order_given():
    tree = split("size", {"large": B, "medium": leaf(1, 1), "small": A})
    sizes = ["small", "medium", "large"]
    assert ft.monotonicity_violation(tree, feature="size", order=sizes) is None
    assert ft.monotonicity_violation(tree, feature="size", order=["tiny", *sizes]) == (
        {"size": "tiny"},
        {"size": "medium"},
    )
    codes = split("grade", {1: A, 2: B})
    assert ft.monotonicity_violation(codes, feature="grade", order=[1, 2]) is None
    assert ft.monotonicity_violation(codes, feature="grade") == ({"grade": 2}, {"grade": 3})
    with pytest.raises(ValueError, match="order lacks large, a category of 'size'"):
        ft.monotonicity_violation(tree, feature="size", order=sizes[:2])
    for order in ("large", ["small"], [*sizes, None], [*sizes, "small"]):
        with pytest.raises(ValueError, match="order must list"):
            ft.monotonicity_violation(tree, feature="size", order=order)


def test_an_order_and_missing_cells_together():
    tree = binary(ft.IsKnown("z"), A, split("c", {"p": B, "q": A}), 1)
    found = ft.monotonicity_violation(tree, feature="c", order=["p", "q"], missing=True)
    assert found == ({"z": None, "c": "p"}, {"z": None, "c": "q"})


def test_a_tree_of_one_class():
    assert ft.monotonicity_violation(grids.asking(["x"], leaf(1)), feature="x", label="a") is None


def test_refusals():
    three = binary(ft.AtMost("x", 1), leaf(1, 0, 0), leaf(0, 0, 1))
    for label in (None, "z"):
        with pytest.raises(ValueError, match=f"label must be one of a, b, c, not {label!r}"):
            ft.monotonicity_violation(three, feature="x", label=label)
    with pytest.raises(ValueError, match="one of 0, 1, not True"):
        ft.monotonicity_violation(leaf(1, 1, labels=[0, 1]), feature="x", label=True)
    with pytest.raises(ValueError, match="regression"):
        ft.monotonicity_violation(ft.Leaf(ft.Moments(1, 1, 1)), feature="x", label="a")
    with pytest.raises(ft.TreeError, match="'c' is text"):
        ft.monotonicity_violation(split("c", {"p": A, "q": B}), feature="c")
    with pytest.raises(ft.TreeError, match="a node below has"):
        ft.monotonicity_violation(evolve(three, left=A), feature="x", label="a")
    with pytest.raises(BudgetExceeded):
        ft.monotonicity_violation(chain(9), feature="x", budget=3)


def test_deep_trees():
    rightward = leftward = leaf(1, 5000)
    for x in reversed(range(5000)):
        rightward = binary(ft.AtMost("x", x), leaf(1, x), rightward)
        leftward = binary(ft.AtMost("x", -x), leftward, leaf(1, x))
    assert ft.monotonicity_violation(rightward, feature="x", budget=100_000) is None
    assert (
        ft.monotonicity_violation(leftward, feature="x", increasing=False, budget=100_000) is None
    )


def test_the_decision_can_be_monotone_where_the_probability_is_not():
    tree = binary(ft.AtMost("x", 1), leaf(1, 3), binary(ft.AtMost("x", 2), leaf(1, 2), A))
    early = ft.Condition("x", at_most=2)
    assert ft.monotonicity_violation(tree, feature="x", where=early) == ({"x": 1}, {"x": 2})
    assert ft.monotonicity_violation(tree, feature="x", where=early, decision=True) is None
    assert ft.monotonicity_violation(tree, feature="x", decision=True)[1] == {"x": 3}


def test_a_model_brings_its_order_and_its_gaps():
    falling = split("size", {"large": A, "medium": B, "small": B})
    rising = split("size", {"large": B, "medium": B, "small": A})
    size = Feature("size", "text", True, ("small", "medium", "large"), gaps=False)

    def prove(gaps, **options):
        schema = ft.Schema([size, Feature("z", "number", True, range=(0, 1), gaps=gaps)])
        model = ft.Model(binary(ft.IsKnown("z"), rising, falling, 1), schema)
        return ft.monotonicity_violation(model, feature="size", **options)

    assert prove(gaps=False, scope="seen") is None
    assert prove(gaps=False) == prove(gaps=True, scope="seen") == prove(gaps=True)
    assert prove(gaps=False, scope="seen", missing=True) == prove(gaps=True)
    assert prove(gaps=True, missing=False) is None
    low, high = prove(gaps=True)
    assert (low["z"], high) == (None, {"z": None, "size": "large"})
    with pytest.raises(ft.DataError, match="no category 'hueg'"):
        prove(gaps=False, order=[*size.levels, "hueg"])


def test_a_region_without_comparable_rows_is_no_proof():
    blank = ft.Condition("x", among=(), missing=True)
    with pytest.raises(ValueError, match="none would be compared"):
        ft.monotonicity_violation(chain(2), feature="x", where=blank, missing=True)
