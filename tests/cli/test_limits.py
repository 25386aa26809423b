"""Claims that limit a tree's size, or a measure on the table of `check --data`."""

import pytest
from attrs import fields

import funtree as ft
from tests.cli.files import write, write_tree

CHECK = "check model.json --properties limits.toml"
TRAINING = "x,y\n1,no\n2,no\n3,no\n8,yes\n9,yes\n"


@pytest.fixture(autouse=True)
def model(cli):
    write("training.csv", TRAINING)
    write("held.csv", "x,y\n0,no\n4,no\n5,yes\n7,yes\n8,yes\n6,no\n")
    write("one.csv", "x,y\n0,no\n4,no\n")
    data = ft.read("training.csv")
    ft.save(ft.model(ft.cart(data), data), path="model.json")


def limit(measure, keys):
    write("limits.toml", f"[[claim]]\nmeasure = {measure!r}\n" + keys.replace("; ", "\n"))


@pytest.mark.parametrize(
    ("measure", "keys", "statement", "fault"),
    [
        ("leaves", "at_most = 2", "leaves <= 2 (measured 2)", None),
        ("Depth", "below = 1", "depth < 1 (measured 1)", "1 >= 1"),
        ("smallest_leaf", "above = 2", "smallest_leaf > 2 (measured 2)", "2 <= 2"),
        ("AUC", "at_least = 0.6", "auc >= 0.6 (measured 0.6667 on 6 rows)", None),
        (
            "accuracy",
            "at_least = 0.66667",
            "accuracy >= 0.66667 (measured 0.666667 on 6 rows)",
            "0.666667 < 0.66667",
        ),
        (
            "recall",
            "label = 'no'; above = 0.1; at_most = 0.5",
            "recall of no > 0.1 and recall of no <= 0.5 (measured 0.6667 on 6 rows)",
            "0.6667 > 0.5",
        ),
    ],
)
def test_a_verdict_has_the_figure_beside_the_limit(cli, measure, keys, statement, fault):
    limit(measure, keys)
    status, out, err = cli(f"{CHECK} --data held.csv")
    expected = f"broken  claim 1: {statement}\n        {fault}" if fault else None
    assert (status, out.rstrip()) == (bool(fault), expected or f"holds   claim 1: {statement}")
    assert ("--data plays no part" in err) == ("rows" not in statement)


@pytest.mark.parametrize(
    ("measure", "keys", "table", "message"),
    [
        ("auc", "at_least = 0.5", None, "needs held-out rows: give them with --data"),
        ("auc", "at_least = 0.5", "training", "trained or chosen on these very rows"),
        ("auc", "at_most = 1", "one", "auc is undefined on these rows"),
        ("recall", "at_most = 1", "one", "recall of yes is undefined"),
        ("precision", "at_most = 1", "one", "precision of yes is undefined"),
        ("recall", "at_most = 1; label = 'si'", "held", "as one of no, yes"),
        ("rmse", "at_most = 1", "held", "has no rmse"),
        ("coverage", "at_most = 1", "held", "has no coverage"),
        ("acu", "at_least = 0.5", "held", "'acu' is no measure"),
        ("auc", "at_lest = 0.5", "held", "'at_lest' is no key"),
        ("auc", "at_least = 0.5; where.x.above = 1", "held", "'where' is no key"),
        ("auc", "at_least = 0.5; label = 'no'", "held", "label is for precision and recall"),
        ("auc", "at_most = 80", "held", "lies from 0 to 1"),
        ("smallest_leaf", "at_least = 0.5", None, "a number of rows, and no share"),
        ("leaves", "", None, "has no limit"),
        ("leaves", "at_most = nan", None, "must be a finite number"),
        ("leaves", "at_least = true", None, "must be a finite number"),
        (3, "at_most = 3", None, "measure must be text"),
    ],
)
def test_a_limit_that_cannot_be_judged_is_an_error(cli, measure, keys, table, message):
    limit(measure, keys)
    error = cli.error(CHECK + f" --data {table}.csv" * bool(table))
    assert "limits.toml: claim 1: " in error and message in error


def test_a_constant_target_leaves_r2_undefined(cli):
    write_tree("model.json", ft.leaf(1.5))
    write("held.csv", "x,y\n1,1.5\n2,1.5\n")
    limit("r2", "at_least = 0.9")
    assert "r2 is undefined" in cli.error(f"{CHECK} --data held.csv")


def test_every_figure_of_an_evaluation_is_a_measure(cli):
    for each in fields(ft.Evaluation):
        if each.type in (int, float, float | None):
            limit(each.name, "at_least = 0")
            assert "needs held-out rows" in cli.error(CHECK)


def test_options_for_a_table_need_one(cli):
    assert "--data is for the claims" in cli.error("check model.json --data held.csv")
    assert "--target is for the table of --data" in cli.error(f"{CHECK} --target y")
