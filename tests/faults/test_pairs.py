"""Faults that lay between two features, each on the smallest table that shows it."""

from pathlib import Path

import pytest
from attrs import evolve

import funtree as ft

X = [0, 1, 2, 3, 4, 5, 6, 7]
TWINS = ft.dataset({"x": X * 3, "twin": X * 3, "y": list("aaabbbbc") * 3}, keep=["x", "twin"])
FILLED = ft.model(ft.cart(TWINS, max_depth=1), data=TWINS, fill=True)
AMOUNTS = ft.dataset({"x": [1, 2, 3, 4], "z": [1, 2, 1, 2], "y": [0.5, 1.5, 9.5, 10.5]})


def policy(low, high):
    return ft.branch(ft.AtMost("x", 2), ft.leaf(low), ft.leaf(high))


def test_a_saved_models_path_is_validated_through_its_fillers(cli):
    ft.save(FILLED, path="tree.json")
    Path("held.csv").write_text("x,twin,y\n,0,a\n0,0,a\n5,5,b\n")
    assert cli.json("path tree.json --validate held.csv")[0]["error"] == 0


def test_a_printed_tree_says_that_it_has_fillers(cli):
    ft.save(FILLED, path="tree.json")
    assert "first filled in for x" in cli.out("export tree.json --to text")


def test_a_blend_keeps_the_verdict_of_a_row_with_no_missing_cell(cli):
    counted = ft.refit(policy("b", "a"), data=TWINS, keep_predictions=True)
    ft.save(counted, path="tree.json")
    Path("rows.csv").write_text("x\n0\n5\n")
    assert [row["prediction"] for row in cli.json("predict tree.json rows.csv --blend")] == list(
        "ba"
    )


def test_minimum_error_pruning_counts_the_errors_of_a_verdict():
    wrong = ft.refit(policy("b", "a"), data=TWINS, keep_predictions=True)
    assert ft.leaf_count(ft.prune_minimum_error(wrong)) == 1


@pytest.mark.parametrize("name", ["balanced", "brier", "log_loss", "poisson"])
@pytest.mark.parametrize("stated", [True, False])
def test_a_node_is_regrown_on_new_rows_under_the_trees_objective(name, stated):
    def table(targets, objective):
        task = "regression" if name == "poisson" else "classification"
        return ft.dataset({"x": X, "y": targets}, task=task, objective=objective)

    objective = getattr(ft.objectives, name)
    tree = ft.cart(table([0, 0, 0, 0, 0, 1, 1, 1], objective), max_depth=1)
    later = table([1, 1, 1, 1, 1, 1, 0, 1], objective if stated else None)
    grown = ft.regrow(tree, data=later, at=(1,))
    assert (grown.left, ft.leaf_count(grown.right)) == (tree.left, 3)
    assert {node.stats.objective for _, node in ft.walk(grown)} == {tree.stats.objective}


def test_a_regrown_model_ignores_what_its_table_left_out():
    columns = {"x": [0, 0, 1, 1], "leak": list("pqpq"), "y": list("abab")}
    data = ft.dataset(columns, ignore="leak")
    model = ft.model(ft.cart(data), data=data)
    assert "leak" not in ft.needs(ft.regrow(model, data=ft.dataset(columns)))


@pytest.mark.parametrize(
    ("data", "prediction"), [(TWINS, "b"), (TWINS, "refer"), (AMOUNTS, 3), (AMOUNTS, 2.5)]
)
def test_a_leaf_written_by_hand_is_grafted_on_a_grown_tree(data, prediction):
    tree = ft.cart(data, max_depth=1)
    found = ft.graft(tree, (0,), ft.leaf(prediction))
    assert ft.predict(found, {"x": [0, 4]}).tolist() == [prediction, tree.right.stats.prediction]
    assert ft.laws.additive(found) is None


def test_a_grafted_model_brings_its_fillers():
    assert ft.graft(ft.collapse(FILLED), (), FILLED) == FILLED


@pytest.mark.parametrize("host", [FILLED.tree, evolve(FILLED, fillers={})])
def test_fillers_are_not_dropped_where_a_tree_cannot_take_them(host):
    with pytest.raises(ft.TreeError, match="the subtree fills in 'x'"):
        ft.graft(host, (0,), FILLED)


@pytest.mark.parametrize(
    "judge",
    [
        ft.score,
        lambda tree, data: ft.evaluate(tree, data=data),
        lambda tree, data: list(ft.segments(tree, data=data)),
        lambda tree, data: ft.select(ft.validate(tree, data=data)),
        lambda tree, data: ft.model(tree, data=data),
    ],
)
def test_a_policys_whole_numbers_are_amounts_on_a_table_of_amounts(judge):
    assert judge(policy(1, 10), AMOUNTS) == judge(policy(1.0, 10.0), AMOUNTS)


@pytest.mark.parametrize("leaves", [("a", "b"), (3, 4)])
@pytest.mark.parametrize("use", [ft.predict, ft.blend, ft.score])
def test_labels_below_a_regression_root_are_refused(leaves, use):
    mixed = ft.with_children(ft.cart(AMOUNTS, max_depth=1), list(map(ft.leaf, leaves)))
    with pytest.raises(ft.TreeError, match="a node below has Counts"):
        use(mixed, AMOUNTS)
