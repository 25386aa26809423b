"""`funtree demo`, `gains`, and `path`, whose alphas can all be typed back in."""

from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree.cli.arguments import amount
from funtree.support.figures import legible, ratio
from tests.cli.files import noisy, write, write_tree


def rows_of(out):
    header, *lines = map(str.split, out.splitlines())
    return [dict(zip(header, line, strict=True)) for line in lines]


@pytest.mark.parametrize("table", ["steps.csv", "loan16.csv --learner id3 --cost entropy"])
def test_every_printed_alpha_selects_its_step(cli, table):
    rows = rows_of(cli.out(f"path {table}"))
    assert len(rows) > 2
    for row in rows:
        assert cli.json(f"fit {table} --alpha {row['alpha']}")["leaves"] == int(row["leaves"])


@given(st.fractions(min_value=0), st.integers(0, 60))
def test_both_forms_lie_in_the_interval_however_narrow(alpha, narrowness):
    until = alpha + Fraction(1, 10**narrowness)
    assert amount(ratio(alpha)) == alpha <= amount(str(legible(alpha, until, floats=False))) < until


def test_alphas_may_have_more_digits_than_python_prints():
    alpha = Fraction(3**10_000, 2**10_000)
    assert amount(ratio(alpha)) == alpha


def test_json_is_exact(cli):
    steps = cli.json("path steps.csv")
    assert (len(steps), steps[1]["alpha"], steps[-1]["until"]) == (10, "8/625", "inf")
    assert steps[-1]["cost"] == 27.63236


def test_json_is_strict_beyond_the_range_of_floats(cli):
    write("huge.csv", "x,y\n1,-1.5e300\n2,1.5e300\n3,0.5\n")
    assert cli.json("path huge.csv")[-1]["cost"] == "inf"


def test_a_step_that_no_alpha_selects_is_pointed_out(cli):
    assert "alpha 0 selects step 1" in cli("path loan16.csv").err
    assert cli("path loan15.csv").err == ""


def test_a_saved_tree_is_known_by_its_content(cli):
    write_tree("model", ft.cart(ft.example("loan16")))
    expected = cli.out("path loan16.csv --cost gini")
    assert cli.out("path model --cost gini") == expected
    assert cli.out("path - --cost gini", stdin=Path("model").read_bytes()) == expected


@pytest.mark.parametrize("scoring", ["--folds 3 --seed 1", "--validate test.csv --within-se 1"])
def test_the_marked_step_is_the_one_that_fit_keeps(cli, scoring):
    noisy(), noisy("test.csv", seed=1)
    (marked,) = (row for row in cli.json(f"path noisy.csv {scoring}") if row.pop("chosen"))
    assert marked == cli.json(f"fit noisy.csv {scoring}")["chosen"]
    (line,) = (line for line in cli.out(f"path noisy.csv {scoring}").splitlines() if "*" in line)
    assert int(line.split()[0]) == marked["step"]


def test_folds_may_come_from_a_column(cli):
    write("t.csv", "shop,x,y\n" + "".join(f"s{i % 3},{i},{'ab'[i % 3 == 0]}\n" for i in range(12)))
    scores = ft.cross_validate(ft.read("t.csv"), folds="shop")
    assert [row["error"] for row in cli.json("path t.csv --folds shop")] == [
        score.error for score in scores
    ]
    assert "no column 'shoq'" in cli.error("path t.csv --folds shoq")
    assert "at least 2" in cli.error("path t.csv --folds 1")


def test_a_saved_tree_can_be_validated(cli):
    write_tree("tree.json", ft.cart(ft.example("loan15")))
    assert cli.json("path tree.json --validate loan16.csv --target 类别")[0]["error"] == 1 / 16


def test_a_long_path_is_shortened_only_on_a_screen(cli):
    write("long.csv", "x,y\n" + "".join(f"{x},{x * x}\n" for x in range(80)))
    whole, short = cli.out("path long.csv"), cli.out("path long.csv", screen=True)
    steps = len(whole.splitlines()) - 1
    assert steps == len(list(ft.pruning_path(ft.cart(ft.read("long.csv")))))
    assert f"{steps - 30} steps hidden: --all" in short
    assert short.splitlines()[-2].split() == whole.splitlines()[-1].split()
    assert cli.out("path long.csv --all", screen=True) == whole


def test_regression_is_scored_by_rmse_and_r2(cli):
    write("t.csv", "x,y\n1,0.5\n2,0.5\n3,6.5\n4,6.5\n")
    write("new.csv", "x,y\n1,1.5\n4,5.5\n")
    assert cli.out("path t.csv --validate new.csv").splitlines() == [
        "step  alpha  cp  leaves  cost  rmse  se    r2  chosen",
        "   0      0   0       2     0     1   0  0.75  *",
        "   1     36   1       1    36     2   0     0",
    ]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("tree.json --min-leaf 2", "--min-leaf is for a table"),
        ("tree.json --target y", "--target is for a table"),
        ("tree.json --folds 2", "--folds is for a table"),
        ("tree.json --cost gini", "needs classes"),
        ("steps.csv --seed 0", "--seed needs --folds"),
        ("steps.csv --within-se 1", "--within-se needs --folds or --validate"),
        ("steps.csv --validate steps.csv --folds 2", "cannot be combined"),
    ],
)
def test_bad_options_are_refused(cli, line, words):
    write_tree("tree.json", ft.cart(ft.example("steps")))
    assert words in cli.error(f"path {line}")


@pytest.mark.parametrize("options", ["", "--folds 2", "--learner id3 --cost gini --json"])
def test_a_certificate_is_written_and_checked(cli, options):
    printed = cli.out(f"path loan16.csv {options} --certificate proof.json --save full.json")
    assert printed == cli.out(f"path loan16.csv {options}")
    under = "gini" if "gini" in options else "error"
    assert f"pruning path under {under}" in cli.out("check proof.json")
    assert "T0 is this tree" in cli.out("check full.json --certificate proof.json")
    assert ft.load("full.json").schema.target == "类别"
    proof = Path("proof.json")
    proof.write_text(proof.read_text().replace('"leaves": 1,', '"leaves": 2,'))
    (finding,) = cli.json("check proof.json", status=1)
    assert "count of leaves is wrong" in finding["message"]


def test_a_certificate_overwrites_no_input_and_takes_no_cost(cli):
    assert "overwrite an input" in cli.error("path steps.csv --certificate steps.csv")
    cli.out("path steps.csv --certificate proof.json")
    assert "is a certificate" in cli.error("check proof.json --cost gini")


def test_demo_gives_the_textbook_s_figures(cli):
    out = cli.out("demo")
    for figure in "0.970951", "0.419973", "4/15", "0.46227", "5.564618", "否, by the rule":
        assert figure in out
    assert ft.to_text(ft.id3(ft.example("loan16"), min_gain=0.1)) in out


def test_gains(cli):
    table = ft.gains(ft.example("loan15"))
    assert str(table) in cli.out("gains loan15.csv")
    assert cli.json("gains loan15.csv") == table.records()


@pytest.mark.parametrize("learner", ["", "--max-leaves 2"])
def test_fit_validates_with_the_fillers_that_path_and_score_use(cli, learner):
    rows = [f"{x},{x},{'ab'[x > 5]}" for x in range(20)]
    write("train.csv", "\n".join(["x,twin,y", *rows]))
    write("held.csv", "x,twin,y\n,0,a\n0,0,a\n19,19,b\n")
    fitted = cli.json(f"fit train.csv {learner} --validate held.csv --fill-gaps --save tree.json")
    errors = [step["error"] for step in cli.json("path tree.json --validate held.csv")]
    assert [score["error"] for score in fitted["scores"]] == errors == [0, 2 / 3]
    assert cli.json("score tree.json held.csv")["loss"] == 0
