"""`funtree fit` keeps the tree that the library's functions give."""

import json
import re
from pathlib import Path

import pytest

import funtree as ft
from tests.cli.files import noisy, saved, write
from tests.export.test_series import payload


def by_folds(data, within_se=0, **options):
    return ft.select(ft.cross_validate(data, **options), within_se=within_se)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", by_folds),
        ("--folds 4 --seed 3", lambda data: by_folds(data, folds=4, seed=3)),
        ("--within-se 4 --cost gini", lambda data: by_folds(data, 4, cost=ft.costs.gini)),
        ("--alpha 3/2", lambda data: ft.prune(ft.cart(data), alpha=1.5)),
        (
            "--alpha 2 --cost entropy",
            lambda d: ft.prune(ft.cart(d), alpha=2, cost=ft.costs.entropy),
        ),
        ("--no-prune", ft.cart),
        ("--no-prune --criterion entropy --threads 2", ft.cart(criterion="entropy")),
        ("--no-prune --max-depth 0", ft.cart(max_depth=0)),
        ("--no-prune --min-leaf 4 --min-split 20", ft.cart(min_leaf=4, min_split=20)),
        ("--no-prune --min-impurity .3", ft.cart(min_impurity=0.3)),
        ("--no-prune --categories one", ft.cart(categories="one")),
        ("--learner c45", lambda data: ft.prune_pessimistic(ft.c45(data), data=data)),
        ("--learner c45 --no-prune --min-cases 9", ft.c45(min_cases=9)),
        ("--learner c45 --folds 3", lambda data: by_folds(data, grow=ft.c45, folds=3)),
        ("--confidence .01", lambda d: ft.prune_pessimistic(ft.cart(d), confidence=0.01, data=d)),
    ],
)
def test_options_reach_the_library(cli, options, expected):
    tree = expected(noisy())
    out = cli.out(f"fit noisy.csv --save tree.json {options}")
    assert saved() == tree
    assert ft.to_text(tree) in out


def test_id3_takes_its_score_and_threshold(cli):
    cli.out("fit loan16.csv --learner id3 --score gain_ratio --min-gain .3 --no-prune --save t")
    assert saved("t") == ft.id3(ft.example("loan16"), score=ft.measures.gain_ratio, min_gain=0.3)


@pytest.mark.parametrize(
    ("line", "leaves"),
    [
        ("loan15.csv", 3),
        ("loan15.csv --learner id3", 3),
        ("loan15.csv --learner c45", 3),
        ("loan16.csv", 3),
        ("loan16.csv --learner id3 --min-gain 0.1 --no-prune", 6),
        ("loan16.csv --learner id3 --min-gain 0.1 --cost entropy --alpha 0.47", 3),
        ("lenses.txt --learner id3 --alpha 0", 9),
        ("points.csv", 2),
        ("steps.csv --alpha 8/625", 9),
    ],
)
def test_textbook_tables(cli, line, leaves):
    assert cli.json(f"fit {line}")["leaves"] == leaves


def test_a_small_table_has_a_fold_for_each_row_of_positive_weight(cli):
    write("six.csv", "x,w,y\n1,1,a\n2,1,a\n3,1,a\n5,0,a\n7,1,b\n8,1,b\n9,1,b\n")
    assert "6-fold cross-validation: 2 leaves" in cli.out("fit six.csv --weight w")
    assert "7 folds need as many rows" in cli.error("fit six.csv --weight w --folds 7")


def test_one_row_is_one_leaf(cli):
    write("one.csv", "x,y\n1,a\n")
    assert cli.json("fit one.csv --report one.html")["leaves"] == 1


def test_validation_matches_columns_by_name(cli):
    grown, held_out = ft.cart(noisy()), noisy("test.csv", seed=1)
    lines = Path("test.csv").read_text().splitlines()
    write("test.csv", "\n".join(",".join(reversed(line.split(","))) for line in lines))
    result = cli.json("fit noisy.csv --validate test.csv --within-se 1 --save tree.json")
    scores = ft.validate(grown, data=held_out)
    assert saved() == ft.select(scores, within_se=1)
    assert [row["error"] for row in result["scores"]] == [score.error for score in scores]


@pytest.mark.parametrize("options", ["--folds 3", "--learner c45", "--confidence .1"])
def test_json_holds_the_tree_and_the_error_of_its_predictions(cli, options):
    data = noisy()
    result = cli.json(f"fit noisy.csv {options}")
    tree = ft.from_json(json.dumps(result["tree"]))
    assert (result["rows"], result["leaves"]) == (120, ft.leaf_count(tree))
    assert result["training_error"] == pytest.approx(1 - ft.score(tree, data))


def test_the_printed_alpha_gives_the_same_tree(cli):
    noisy()
    out = cli.out("fit noisy.csv --cost entropy --within-se 1 --folds 3 --save tree.json")
    alpha = re.search(r"cost: alpha (\S+) \(cp", out).group(1)
    cli.out(f"fit noisy.csv --cost entropy --alpha {alpha} --save again.json")
    assert saved("again.json") == saved()


def test_what_was_understood_is_a_result_and_doubts_are_notes(cli):
    rows = [f"p{i},{i or ''},{'Aa'[i % 2]},2024-01-1{i},{'ab'[i > 3]}" for i in range(8)]
    write("t.csv", "\n".join(["id,n,kind,day,y", *rows]))
    status, out, err = cli("fit t.csv")
    assert status == 0
    assert out.startswith("8 rows, 3 features, target y (classification, 2 classes)\n")
    assert out.split("The features were read as:\n")[1].splitlines()[:3] == [
        "  number: n (1 missing)",
        "  category: kind (2 levels)",
        "  date: day",
    ]
    identifier, twins = err.splitlines()
    assert "letter case" in twins
    assert identifier.endswith("looks like an id: to use it, give --keep id")


@pytest.mark.parametrize(
    ("options", "page"),
    [
        ("--folds 3", lambda data: (ft.cross_validate(data, folds=3, importances=True), None)),
        (
            "--alpha 1000",
            lambda data: (ft.cart(data), len(list(ft.pruning_path(ft.cart(data)))) - 1),
        ),
        ("--learner c45", lambda data: (ft.prune_pessimistic(ft.c45(data), data=data), 0)),
    ],
)
def test_the_report_opens_at_the_tree_that_was_kept(cli, options, page):
    subject, step = page(noisy())
    cli.out(f"fit noisy.csv --report page.html {options}")
    expected = ft.to_html(subject, step=step, schema=noisy().schema)
    written = Path("page.html").read_text(encoding="utf-8")
    assert payload(written) | {"command": None} == payload(expected)
    assert 'id="about">noisy.csv · grown by c' in written


def test_a_long_tree_is_shortened_only_on_a_screen(cli):
    whole = ft.to_text(ft.cart(noisy()))
    short = cli.out("fit noisy.csv --no-prune", screen=True)
    assert whole not in short and "leaves hidden" in short and "--all" in short
    assert whole in cli.out("fit noisy.csv --no-prune --all", screen=True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--alpha -1/2", "--alpha: must not be negative"),
        ("--alpha 1/0", "--alpha: must be a number"),
        ("--alpha nan", "--alpha: must be a number"),
        ("--alpha inf", "--alpha: must be a number"),
        ("--alpha 1e999999999", "--alpha: must be a number"),
        ("--folds 1", "--folds: must be a whole number of at least 2"),
        ("--folds 16", "16 folds need as many rows"),
        ("--confidence 0.6", "at most 0.5"),
        ("--confidence 0", "above 0"),
        ("--alpha 0 --folds 3", "--folds cannot be combined with --alpha"),
        ("--alpha 1 --seed 0", "--seed cannot be combined with --alpha"),
        ("--no-prune --alpha 0", "--alpha cannot be combined with --no-prune"),
        ("--no-prune --cost gini", "--cost cannot be combined with --no-prune"),
        ("--validate loan16.csv --folds 3", "--folds cannot be combined with --validate"),
        ("--validate-sheet a", "--validate-sheet needs --validate"),
        ("--validate steps.csv", "steps.csv: the tree needs"),
        ("--learner c45 --within-se 1", "add --folds 10"),
        ("--learner c45 --min-cases 0", "--min-cases must be above 0"),
        ("--min-gain 0", "--min-gain is for --learner id3, not for cart"),
        ("--learner id3 --min-leaf 2", "--min-leaf is for --learner cart, not for id3"),
        ("--target age", "for --target, there is no column 'age'"),
        ("--min-le 2", "unrecognised arguments: --min-le 2 (see funtree fit --help)"),
    ],
)
def test_bad_options_are_refused(cli, options, words):
    assert words in cli.error(f"fit loan15.csv {options}")


@pytest.mark.parametrize("options", ["--cost gini", "--confidence .2", "--learner c45"])
def test_regression_refuses_what_needs_classes(cli, options):
    assert "needs classes" in cli.error(f"fit steps.csv {options}")


def test_a_tree_pruned_to_its_root_says_how_to_see_it_grown(cli):
    Path("xor.csv").write_text("a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    assert "Give --no-prune" in cli.out("fit xor.csv")
    assert "--no-prune" not in cli.out("fit loan15.csv")
