import pytest
from hypothesis import given

import funtree as ft
from funtree import laws, strategies
from tests import grids
from tests.samples import binary, chain, leaf, split

A, B = leaf(1, 0), leaf(0, 1)


@given(grids.cases())
def test_predictions_stay_and_every_test_left_is_needed(case):
    features, tree = case
    simple, rows = ft.simplify(tree), grids.grid(features)

    def predictions(tree):
        return [ft.predict_one(tree, row) for row in rows]

    expected = predictions(tree)
    assert predictions(simple) == expected
    assert laws.additive(simple) is None
    assert ft.simplify(simple) is simple
    assert not any("impossible" in str(rule) for rule in ft.rules(simple))
    for address, node in ft.walk(simple):
        for child in node.children:
            assert predictions(ft.graft(simple, address, child)) != expected


@given(strategies.trees())
def test_no_row_is_lost(tree):
    simple = ft.simplify(tree)
    assert simple.stats == tree.stats
    assert ft.counterexample(simple, tree) is None


def test_a_branch_of_one_prediction_collapses():
    assert ft.simplify(binary(ft.AtMost("x", 1), leaf(3, 1), A)) == leaf(4, 1)


def test_twin_branches_merge():
    twin = binary(ft.AtMost("y", 1), A, B)
    merged = binary(ft.AtMost("y", 1), leaf(2, 0), leaf(0, 2))
    assert ft.simplify(binary(ft.AtMost("x", 1), twin, twin)) == merged


def test_a_threshold_between_equal_neighbours_goes():
    tree = binary(ft.AtMost("x", 1), A, binary(ft.AtMost("x", 2), A, B))
    assert ft.simplify(tree) == binary(ft.AtMost("x", 2), leaf(2, 0), B)


def test_children_that_no_row_reaches_go():
    inner = split("c", {"p": A, "q": B, "r": A})
    tree = binary(ft.OneOf("c", {"q", "r"}, {"p"}), inner, binary(ft.IsKnown("x"), B, A, 1), 1)
    assert ft.simplify(tree).left == split("c", {"q": B, "r": A})
    inner = split("c", {"p": A, "q": B, "r": A}, 2)
    tree = binary(ft.OneOf("c", {"q", "r"}, {"p"}), inner, binary(ft.IsKnown("x"), B, A, 1))
    assert ft.simplify(tree).left == split("c", {"q": B, "r": A}, 1)


def test_deep_trees_and_budgets():
    deep = chain(5000)
    assert ft.simplify(deep, budget=100_000) is deep
    with pytest.raises(laws.BudgetExceeded):
        ft.simplify(chain(50), budget=10)
