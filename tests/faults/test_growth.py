"""Growing: crowded columns, monotone labels, limits, interruption, and trees of one leaf."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import funtree as ft
from funtree import objectives
from tests.large.folders import both, written

APPROVE = Path(__file__).parents[1] / "inputs" / "approve.csv"


def job_titles(rows, seed, *, effect=0):
    """Titles drawn from 2,000 by Zipf's law, beside a noisy target that follows some numbers."""
    random = np.random.default_rng(seed)
    chances = 1 / np.arange(1, 2001)
    title, x = random.choice(2000, rows, p=chances / chances.sum()), random.normal(size=(3, rows))
    y = x[0] + 0.7 * (x[1] > 0) + 0.5 * x[2] * (x[0] > 0) + 2 * random.normal(size=rows)
    y += effect * random.normal(size=2000)[title]
    numbers = {f"x{i}": x[i].round(2) for i in range(3)}
    return numbers | {"title": np.char.mod("t%d", title), "y": y.round(3)}


def held_out_score(table, **options):
    data, tested = ft.dataset(table, **options), np.arange(len(table["y"])) >= 3000
    scores = ft.cross_validate(data.take(~tested), grow=ft.cart(min_leaf=5), folds=5)
    return ft.score(ft.select(scores), data.take(tested))


def test_titles_cost_less_than_a_standard_error_and_are_used_if_they_matter():
    tables = [job_titles(4000, seed) for seed in range(6)]
    without = [held_out_score(table, ignore="title") for table in tables]
    error = np.std(without, ddof=1) / len(without) ** 0.5
    assert np.mean([held_out_score(table) for table in tables]) > np.mean(without) - error
    table = job_titles(4000, 0, effect=2)
    assert held_out_score(table) > held_out_score(table, ignore="title") + 0.1


def test_titles_cost_the_search_little():
    data, tested = job_titles(6000, 0), np.arange(6000) >= 3000
    with_titles, without = (
        ft.score(ft.search(each.take(~tested), max_leaves=16, taught=False)[16], each.take(tested))
        for each in (ft.dataset(data), ft.dataset(data, ignore="title"))
    )
    assert with_titles > without - 0.025


@pytest.mark.parametrize(("stalls", "leaves"), [(1, 2), (0, 4)])
def test_a_column_with_rare_levels_is_pooled_at_each_node(tmp_path, stalls, leaves):
    # Each shop has eight rows, but only four on either side of the first split. A stall has one.
    shop = np.append(np.arange(320) % 40, 40 + np.arange(stalls))
    wet = np.arange(len(shop)) >= 160
    table = {"wet": wet, "shop": np.char.mod("s%d", shop), "y": 100.5 * wet + shop % 2}
    for data in both(written(tmp_path, table, [100]), 4000):
        assert ft.leaf_count(ft.cart(data)) == leaves
        assert ft.leaf_count(ft.cart(data, min_level=1)) == 4


@pytest.mark.parametrize(
    "objective", [objectives.absolute, objectives.poisson, objectives.quantile(0.9)], ids=str
)
def test_min_impurity_is_a_variance_under_every_objective(objective):
    data = ft.dataset({"x": [1, 2, 3, 4], "y": [0, 0, 10, 10.5]}, objective=objective)
    variance = np.var([0, 0, 10, 10.5])
    sizes = [ft.leaf_count(ft.cart(data, min_impurity=x)) for x in (10, variance - 0.01, variance)]
    assert sizes == [2, 2, 1]


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_min_impurity_weighs_the_classes_as_the_splits_do(criterion):
    table = {"x": range(100), "y": ["a"] * 98 + ["b"] * 2}
    grow = ft.cart(criterion=criterion, min_impurity=0.4)
    assert ft.leaf_count(grow(ft.dataset(table))) == 1
    assert ft.leaf_count(grow(ft.dataset(table, objective=objectives.balanced))) == 2


def test_a_trend_is_that_of_the_named_label():
    data = ft.read(APPROVE)
    with pytest.raises(ft.DataError, match=r"deny falls.*'approve'.*otherwise label='deny'"):
        ft.cart(data, monotone={"income": +1})
    with pytest.warns(ft.DataWarning, match="loan = deny falls.*label='approve'"):
        assert not ft.cart(data, monotone={"income": +1}, label="deny").children
    with warnings.catch_warnings(action="error"):
        tree = ft.cart(data, monotone={"income": +1}, label="approve")
        assert tree == ft.cart(data, monotone={"income": -1}, label="deny")
    assert tree.children
    assert ft.monotonicity_violation(tree, feature="income", label="approve") is None


def test_numbers_that_run_against_a_trend_get_a_note_and_noise_does_not():
    x = np.arange(40)
    data = ft.dataset({"x": x, "noise": x % 2, "y": (x // 2) + 0.5}, keep="x")
    with pytest.warns(ft.DataWarning, match="y rises as 'x' rises") as caught:
        ft.cart(data, monotone={"noise": -1, "x": -1})
    assert len(caught) == 1
    with pytest.raises(ft.DataError, match="is for classes"):
        ft.cart(data, monotone={"x": +1}, label=1)


def test_yes_is_the_label_that_is_meant_even_if_the_rows_disagree():
    data = ft.dataset({"x": range(12), "y": ["yes"] * 6 + ["no"] * 6}, keep="x")
    with pytest.warns(ft.DataWarning, match="y = yes falls"):
        assert not ft.cart(data, monotone={"x": +1}).children


def test_trends_are_seen_through_cross_validation():
    from funtree.sklearn import TreeRegressor

    X, y = pd.DataFrame({"up": [9, 8, 2, 1] * 6, "other": [1, 2, 8, 9] * 6}), [0, 0, 5.5, 5.5] * 6
    grow = ft.cross_validate(grow=ft.cart(monotone={"up": +1}), folds=2)
    with warnings.catch_warnings(action="ignore", category=ft.DataWarning):
        fitted = TreeRegressor(grow, ft.select, fill=True).fit(X, y).model_
    assert list(fitted.fillers) == ["other"]
    assert ft.monotonicity_violation(fitted, feature="up") is None
    with pytest.raises(ValueError, match="shrink cannot be combined with monotone"):
        TreeRegressor(grow, ft.select, shrink=10).fit(X, y)


def test_an_estimator_follows_the_named_label():
    from funtree.sklearn import TreeClassifier

    X, y = [[1], [2], [3], [4]], ["deny", "deny", "approve", "approve"]
    fitted = TreeClassifier(ft.cart(monotone={"x0": +1}), fill=True)
    assert fitted.set_params(grow__label="approve").fit(X, y).predict(X).tolist() == y


def test_the_command_says_which_label_has_the_trend(cli):
    shutil.copy(APPROVE, "t.csv")
    status, _, err = cli("fit t.csv --monotone income=up")
    assert status == 2 and "--label approve" in err
    _, out, err = cli("fit t.csv --monotone income=up --label deny")
    assert "loan = deny never falls as income rises" in out
    assert "--label approve" in out and "--label approve" in err
    _, out, err = cli("fit t.csv --monotone income=up --label approve")
    assert "loan = approve never falls" in out and "2 leaves" in out and not err
    Path("t.csv").write_text("x,y\n1,1\n2,1\n3,0\n4,0\n")
    found = cli.json("fit t.csv --monotone x=up --label 0 --no-prune")
    assert (found["monotone"], found["leaves"]) == ({"trends": {"x": 1}, "label": 0}, 2)


STEP = "x,y\n" + "".join(f"{'pq'[i % 2]},{'ab'[i % 2]}\n" for i in range(20))
XOR = "u,v,y\n" + "p,p,a\np,q,b\nq,p,b\nq,q,a\n" * 5
RARE = "x,y\n" + "p,a\np,a\np,b\nq,a\n" * 5


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ("x,y\n1,a\n", "", "only one row"),
        ("x,y\n1,a\n2,a\n2,a\n", "", "Every row has y = a"),
        ("x,y\n1,2.5\n3,2.5\n", "--objective absolute", "Every row has y = 2.5"),
        ("x,w,y\n1,1,a\n2,1,a\n2,0,b\n", "--weight w", "of positive weight has y = a"),
        ("x,z,y\n1,,a\n1,,b\n1,,b\n", "", "the same features"),
        (STEP, "--max-depth 0", "--max-depth 0"),
        (STEP, "--learner search --max-leaves 1", "--max-leaves 1"),
        (STEP, "--min-split 21 --min-leaf 2", "lower --min-split."),
        (STEP, "--min-leaf 11", "lower --min-leaf."),
        (STEP, "--min-leaf 11 --min-impurity 0.5", "lower --min-leaf and lower --min-impurity"),
        (STEP, "--learner search --min-leaf 11", "lower --min-leaf."),
        (STEP, "--learner id3 --min-gain 2", "lower --min-gain"),
        (STEP, "--learner c45 --min-cases 11", "lower --min-cases"),
        (STEP, "--learner optimal --alpha 20", "as much as its leaves cost"),
        ("x,y\n" + "".join(f"s{i // 2},{i // 2 % 2}\n" for i in range(80)), "", "--min-level"),
        ("x,y\n1,2.5\n2,1.5\n2,0.5\n", "--monotone x=up", "against --monotone"),
        (XOR, "--learner c45", "gains enough by itself"),
        (XOR, "--learner optimal --max-depth 1", "No tree within depth 1 makes fewer errors"),
        (RARE, "--learner search --no-teacher", "fewer errors"),
    ],
    ids=lambda value: value[:24].replace("\n", " "),
)
def test_fit_says_why_no_split_was_made(cli, table, options, cause):
    Path("t.csv").write_text(table)
    assert cause in cli.out(f"fit t.csv {options}").partition("No split was made.")[2]
    assert cause in cli.json(f"fit t.csv {options}")["reason"]


def test_fit_says_why_a_table_on_disk_gives_one_leaf(cli, tmp_path):
    (parts := tmp_path / "parts").mkdir()
    folder = written(parts, {"x": [0, 1] * 30, "y": list("ab") * 30}, [30])
    assert "lower --min-leaf" in cli.out(f"fit {folder} --memory 100MB --min-leaf 40")
    assert "Give --alpha" in cli.out(f"fit {folder} --memory 100MB --alpha 100")


@pytest.mark.parametrize("depth", [2, 3])
def test_a_long_search_for_the_optimum_reports_as_it_goes(depth):
    random, heard = np.random.default_rng(0), []
    data = ft.dataset(random.random((3000, 20)), target=random.random(3000) < 0.5)
    best = ft.optimal_tree(data, max_depth=depth, budget=2 * 10**7, progress=heard.append)
    assert len(heard) >= 3
    assert heard[0].done < heard[-1].done <= 1
    assert all(each.lower_bound <= best.loss <= each.loss for each in heard)
