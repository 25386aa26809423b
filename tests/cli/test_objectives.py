"""Objectives on the command line, from `fit` through `score`, `predict` and `export`."""

import csv
import io

import pytest

import funtree as ft
from funtree import objectives

ROWS = [(1, 0)] * 8 + [(1, 1)] * 2 + [(2, 0)] * 10


@pytest.fixture
def churn(folder):
    (folder / "churn.csv").write_text("age,left\n" + "".join(f"{x},{y}\n" for x, y in ROWS))
    return "fit churn.csv --no-prune --save tree.json"


@pytest.mark.parametrize(
    ("options", "objective"),
    [
        ("--price 1:0=10 --price 0:1=1/2", objectives.matrix({(1, 0): 10, (0, 1): 0.5})),
        ("--prior 1=0.4", objectives.priors({1: 0.4})),
        ("--objective log_loss", objectives.log_loss),
        ("--objective poisson", objectives.poisson),
        ("--quantile 0.9", objectives.quantile(0.9)),
    ],
)
def test_an_objective_is_the_librarys(cli, churn, options, objective):
    cli.out(f"{churn} {options}")
    data = ft.read("churn.csv", objective=objective)
    assert ft.load("tree.json").tree == ft.cart(data)
    assert (
        cli.json("score tree.json churn.csv")["loss"] == ft.evaluate(ft.cart(data), data=data).loss
    )


def test_a_label_may_hold_a_colon(cli, folder):
    (folder / "times.csv").write_text("x,y\n1,a:b\n1,c\n1,c\n")
    cli.out("fit times.csv --no-prune --save tree.json --price a:b:c=5")
    assert ft.load("tree.json").tree.stats.prediction == "a:b"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--price 1:0=-1", "1:0 must not be negative"),
        ("--price 1=3", "such as yes:no=10"),
        ("--price 1:7=3", "names the label '7'"),
        ("--prior 1", "needs = and a number"),
        ("--quantile 90", "between 0 and 1"),
        ("--objective brier --quantile 0.5", "not allowed with"),
    ],
)
def test_a_bad_objective_is_named(cli, churn, options, message):
    assert message in cli.error(f"{churn} {options}")


def test_score_measures_and_lists_segments(cli, churn):
    cli.out(f"{churn} --price 1:0=10")
    shown = cli.out("score tree.json churn.csv --segments")
    assert shown.startswith("20 rows: mean cost 0.4 ± 0.11\naccuracy 0.6, AUC 0.7778")
    assert "20%   2.00  age <= 1.5" in shown
    found = cli.json("score tree.json churn.csv --segments --label 0 --price 0:1=3")
    assert (found["loss"], [each["rate"] for each in found["segments"]]) == (1.2, [0.8, 1])
    assert found["labels"][1] == {"label": 1, "precision": 0.2, "recall": 1}


def test_predict_gives_leaves_and_rules_and_blends_under_the_objective(cli, churn, folder):
    cli.out(f"{churn} --price 1:0=10")
    (folder / "new.csv").write_text("age,id\n2,a\n1,b\n,c\n")
    rows = list(csv.reader(io.StringIO(cli.out("predict tree.json new.csv --leaf --rule"))))
    assert rows[:3] == [
        ["prediction", "leaf", "rule"],
        ["0", "1", "age > 1.5"],
        ["1", "0", "age <= 1.5"],
    ]
    assert cli.json("predict tree.json new.csv --blend")[2] == {
        "prediction": 1,
        "p_0": 0.9,
        "p_1": 0.1,
    }


def test_export_passes_on_its_options(cli, churn):
    cli.out(f"{churn} --price 1:0=10")
    assert cli.out("export tree.json --to sql --gives proba --label 0 --readable") == (
        "CASE\n  WHEN `age` > 1.5 THEN 1.0  -- leaf 1, n = 10\n  ELSE 0.8  -- leaf 0, n = 10\nEND\n"
    )
    leaves = ft.to_python(ft.load("tree.json"), output="leaf")
    assert cli.out("export tree.json --to python --gives leaf") == leaves
    assert "--label is for --gives proba" in cli.error("export tree.json --to sql --label 1")


@pytest.fixture
def planes(folder):
    rows = ((x, z, z % 3, x * (3 if z < 4 else -1)) for x in range(6) for z in range(8))
    text = "x,z,junk,y\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    (folder / "planes.csv").write_text(text)
    return "fit planes.csv --objective linear --folds 2 --save tree.json"


def test_linear_leaves_read_the_named_terms(cli, planes):
    assert "RMSE: 0 (R² 1.000) in training" in cli.out(f"{planes} --terms x,junk")
    tree = ft.load("tree.json").tree
    assert tree.stats.objective == objectives.linear(["x", "junk"])
    assert [leaf.stats.equation.terms[0].coefficient for leaf in ft.leaves(tree)] == [3, -1]


def test_one_equation_is_explained_and_not_blamed_on_the_table(cli, folder):
    (folder / "line.csv").write_text("x,y\n" + "".join(f"{x},{2 * x}.5\n" for x in range(30)))
    assert "No two equations fit the rows better" in cli.out("fit line.csv --objective linear")


def test_options_that_do_not_go_with_linear_leaves(cli, planes):
    assert "--terms needs --objective linear" in cli.error("fit planes.csv --terms x")
    assert "already shrunk" in cli.error(f"{planes} --shrink 5")
