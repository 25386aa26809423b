import warnings

import pytest
from attrs import evolve
from hypothesis import assume, given

import funtree as ft
from funtree import Region, laws, strategies
from tests import grids
from tests.samples import binary, chain, leaf, split
from tests.verify.searching import INCOMPLETE_ROWS, cases, filling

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


@given(cases())
def test_a_restriction_keeps_just_the_leaves_that_the_region_reaches(case):
    assume(case.inside)
    small = ft.restrict(case.subject, where=case.where)
    assert laws.additive(small) is None
    assert all(ft.explain(small, r).stats == ft.explain(case.tree, r).stats for r in case.inside)
    assert ft.leaf_count(small) == len({ft.explain(case.tree, r).conditions for r in case.inside})


TASKS = ["classification", "regression"]


def predictions(model, rows):
    """By both routers, which must agree."""
    one_by_one = [ft.predict_one(model, row) for row in rows]
    with warnings.catch_warnings(action="ignore", category=ft.DataWarning):
        assert ft.predict(model, rows).tolist() == one_by_one
    return one_by_one


@pytest.mark.parametrize("task", TASKS)
def test_a_simplified_model_fills_cells_as_before(task):
    _, model = filling(task)
    model = model.with_tree(binary(ft.AtMost("size", 100), model.tree, model.tree))
    simple = ft.simplify(model)
    assert (simple.schema, simple.fillers) == (model.schema, model.fillers)
    assert simple.tree == ft.simplify(model.tree) != model.tree
    assert ft.pipe(model, ft.simplify(budget=10_000)) == simple
    expected = predictions(model, INCOMPLETE_ROWS)
    assert predictions(simple, INCOMPLETE_ROWS) == expected
    assert predictions(simple.tree, INCOMPLETE_ROWS) != expected


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "where",
    [
        ft.Condition("size", above=4),
        ft.Condition("weight", above=4, missing=True),
        ft.Condition("colour", among={"q"}),
        ft.Condition("weight", below=8) | ft.Condition("colour", among={"r"}),
        ft.Condition("size", at_most=3) & ft.Condition("weight", above=5),
    ],
    ids=str,
)
def test_a_restricted_model_fills_cells_as_before(task, where):
    _, model = filling(task)
    small, inside = (
        ft.restrict(model, where=where),
        list(filter(Region(where.parts).takes, INCOMPLETE_ROWS)),
    )
    assert small.schema == model.schema
    assert small.fillers == {name: model.fillers[name] for name in ft.importances(small)}
    assert any(None in row.values() for row in inside)
    assert predictions(small, inside) == predictions(model, inside)


def test_a_restricted_model_keeps_the_branch_that_only_a_filler_leads_to():
    tree = binary(ft.OneOf("c", {"p"}, {"q"}), A, split("c", {"q": A, "r": B}), 1)
    schema = ft.Schema([ft.Feature("c", "text", levels=("p", "q"), gaps=False)])
    model = ft.Model(tree, schema, {"c": ft.Leaf(ft.Counts(("r",), (1,)))})
    assert ft.predict_one(ft.restrict(model, where=()), {"c": None}) == "b"


def test_removing_a_leaf_without_rows_keeps_the_verdicts_above_it():
    data = ft.dataset(
        {"x": [1, 2, 3, 4], "y": [0.5, 1.5, 9.5, 99.5]}, objective=ft.objectives.absolute
    )
    grown = ft.cart(data, max_depth=1)
    empty = ft.Leaf(grown.right.stats.emptied())
    tree = evolve(
        grown, right=ft.Binary(grown.right.stats, ft.AtMost("x", 0), empty, grown.right, 1)
    )
    assert ft.restrict(tree, where=()) == grown
    wide = ft.Split(grown.stats, "c", "pqr", [grown.left, grown.right, empty], 0)
    assert ft.restrict(wide, where=ft.Condition("c", among={"p", "q"})).stats == grown.stats


def test_running_out_of_budget_is_a_public_error():
    assert ft.BudgetExceeded is laws.BudgetExceeded
