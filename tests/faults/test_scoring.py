"""Figures that were silently wrong: forgotten weights, stale class shares, priors and exposure."""

import shutil
import warnings
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import funtree as ft

INPUTS = Path(__file__).parents[1] / "inputs"
WEIGHTED = pd.DataFrame({"x": [1, 1, 2, 2], "w": [9, 1, 9, 1], "y": [*"abba"]})
POLICIES = pd.DataFrame(
    {"age": [20, 20, 50, 50], "years": [0.5, 1.5, 1, 3], "claims": [1, 2, 0, 2]}
)


def model_of(table, **roles):
    data = ft.dataset(table, **roles)
    return ft.model(ft.cart(data), data=data)


@pytest.fixture
def quiet():
    with warnings.catch_warnings(action="error", category=ft.DataWarning):
        yield


@pytest.mark.parametrize(
    "rows", [WEIGHTED, ft.dataset(WEIGHTED), WEIGHTED.rename(columns=str.upper)]
)
def test_a_model_weighs_new_rows_as_its_own_were(rows, quiet):
    model = model_of(WEIGHTED, weight="w")
    assert ft.evaluate(model, data=rows).accuracy == 0.9
    assert ft.score(model, rows) == 0.9
    assert [each.size for each in ft.segments(model, data=rows)] == [10, 10]
    assert [each.error for each in ft.validate(model, data=rows)] == [0.1, 0.5]
    assert ft.prune_reduced_error(model, data=rows) == model


def test_a_model_is_refitted_under_its_weights():
    model, plain = model_of(WEIGHTED, weight="w"), ft.dataset(WEIGHTED)
    assert ft.refit(model, data=plain) == ft.regrow(model, data=plain.take([0, 1, 2, 3])) == model


def test_rows_without_the_weights_count_equally_with_a_note():
    model = model_of(WEIGHTED, weight="w")
    for rows in WEIGHTED.drop(columns="w"), ft.dataset(WEIGHTED, ignore="w"):
        with pytest.warns(ft.DataWarning, match="weights in 'w'.*count equally"):
            assert ft.evaluate(model, data=rows).accuracy == 0.5


def test_weights_of_their_own_and_bad_weights():
    model = model_of(WEIGHTED, weight="w")
    assert ft.score(model, ft.dataset(WEIGHTED, weight=[1, 3, 1, 3])) == 0.25
    with pytest.raises(ft.DataError, match="'w' is -1 in row 3"):
        ft.score(model, WEIGHTED.assign(w=[1, 1, -1, 1]))


def test_a_scan_is_not_scored_without_the_weights_that_it_holds(tmp_path):
    WEIGHTED.to_parquet(tmp_path / "a.parquet")
    weighted = ft.scan(tmp_path, weight="w")
    model = ft.model(ft.cart(weighted), data=weighted)
    assert ft.score(model, weighted) == ft.score(model, WEIGHTED) == 0.9
    with pytest.raises(ft.DataError, match="scan with weight='w'"):
        ft.score(model, ft.scan(tmp_path))


def test_the_command_scores_under_the_saved_weights(cli):
    WEIGHTED.to_csv("all.csv", index=False)
    WEIGHTED.drop(columns="w").to_csv("bare.csv", index=False)
    cli.out("fit all.csv --weight w --no-prune --save tree.json")
    assert cli.json("score tree.json all.csv")["accuracy"] == 0.9
    assert cli.json("score tree.json all.csv --ignore w")["accuracy"] == 0.5
    assert cli("score tree.json bare.csv").err.count("count equally") == 1
    assert cli.json("path tree.json --validate all.csv")[0]["error"] == 0.1


OBJECTIVES = [ft.objectives.balanced, ft.objectives.priors({"b": 0.4}), ft.objectives.log_loss]


@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
def test_some_rows_give_the_tree_that_they_would_afresh(objective):
    table = pd.DataFrame({"x": [0] * 12, "z": range(12), "y": [*"a" * 9, *"bbb"]})
    data, rows = ft.dataset(table, objective=objective), [0, 1, 9]
    afresh = ft.dataset(table.iloc[rows], objective=objective)
    chosen = ft.Condition("z", at_most=1) | ft.Condition("z", at_least=9, at_most=9)
    for some in data.take(rows), ft.subset(data, where=chosen):
        assert ft.cart(some, max_depth=0) == ft.cart(afresh, max_depth=0)


def test_a_fold_knows_only_its_own_class_shares():
    """Each fold's root sees a tie, and predicts a. By all the shares, it would always be wrong."""
    data = ft.dataset({"x": [0] * 8, "y": [*"aaaaaabb"]}, objective=ft.objectives.balanced)
    assert ft.cross_validate(data, folds=8)[-1].error == 0.5


def test_the_rows_of_a_node_keep_the_whole_tables_shares():
    table = {"x": [0, 0, 0, 1, 1, 1, 1, 1], "z": [0, 1, 1, 0, 0, 1, 1, 1], "y": [*"aaaaaabb"]}
    data = ft.dataset(table, objective=ft.objectives.balanced)
    tree = ft.cart(data)
    rule = ft.rules(ft.collapse(tree, (1,)))[-1]
    assert ft.cart(ft.subset(data, where=rule)) == tree.right
    assert ft.cart(ft.partition(data, test=tree.test)[1]) == tree.right


def test_every_figure_under_priors_is_for_the_stated_population():
    x, y = np.repeat([0, 0, 1, 1], [40, 10, 4, 46]), np.repeat(["no", "yes"] * 2, [40, 10, 4, 46])
    priors = ft.objectives.priors({"yes": 0.1, "no": 0.9})
    data = ft.dataset({"x": x, "y": y}, objective=priors)
    tree, weights = ft.cart(data), np.where(y == "yes", 10 / 56, 90 / 44)
    found = ft.evaluate(tree, data=ft.dataset({"x": x, "y": y}))
    predicted, p = ft.predict(tree, data), ft.proba(tree, data)[:, 1]

    def expected(metric, answers, **options):
        return pytest.approx(metric(y, answers, sample_weight=weights, **options))

    assert found.accuracy == ft.score(tree, data) == expected(metrics.accuracy_score, predicted)
    assert found.accuracy == pytest.approx(1 - found.loss)
    assert found.log_loss == expected(metrics.log_loss, p)
    assert found.brier == expected(metrics.brier_score_loss, p, pos_label="yes")
    assert found.precision["yes"] == expected(metrics.precision_score, predicted, pos_label="yes")
    assert found.confusion["no", "yes"] == pytest.approx(4 * 90 / 44)
    for each in found.calibration():
        assert each.predicted == pytest.approx(each.observed)
    for leaves in ft.segments(tree), ft.segments(tree, data=data):
        assert [each.rate for each in leaves] == pytest.approx(np.unique(p))
        assert [each.lift for each in leaves] == pytest.approx(np.unique(p) / 0.1)
        assert [each.share for each in leaves] == pytest.approx(np.bincount(x, weights) / 100)
        assert [each.size for each in leaves] == [50, 50]
    assert "reweighted to priors({'no': 0.9, 'yes': 0.1})" in repr(found)


@pytest.mark.parametrize("measure", [ft.evaluate, ft.score, ft.segments])
def test_rows_that_lack_a_class_cannot_stand_for_the_population(measure):
    data = ft.dataset(WEIGHTED, objective=ft.objectives.priors({"b": 0.4}))
    with pytest.warns(ft.DataWarning, match="no row is 'b'"):
        measure(ft.cart(data), data=data.take([0, 3]))


def test_a_blend_under_priors_mixes_branches_as_the_population_does():
    rows = {"x": [0] * 5 + [1] * 5, "y": ["no"] * 4 + ["yes", "no"] + ["yes"] * 4}
    model = model_of(rows, objective=ft.objectives.priors({"yes": 0.1}))
    assert ft.leaf_count(model) == 2
    with pytest.warns(ft.DataWarning, match="'x' is missing"):
        assert ft.blend(model, {"x": [None]})[0] == pytest.approx([0.9, 0.1])


def test_fit_names_a_class_that_is_common_only_in_the_population(cli):
    rows = ["0,no"] * 40 + ["0,yes", "1,no"] * 10 + ["1,yes"] * 40
    Path("t.csv").write_text("\n".join(["x,y", *rows]))
    assert "The class no is 90% of the population" in cli.out("fit t.csv --prior yes=0.1")


SHARES = {"share": [0, 0.2, 0.8, 1], "y": [*"aabb"]}


@pytest.mark.parametrize("repeats", [1, 2000])
@pytest.mark.parametrize("function", [ft.predict, ft.proba, ft.blend, ft.leaf_ids])
def test_a_column_mostly_outside_its_training_range_gets_a_note(function, repeats):
    with pytest.warns(ft.DataWarning, match="'share' is outside its training range, 0 to 1, in"):
        function(model_of(SHARES), {"share": [10, 20, 80, 0.9] * repeats})


def test_dates_outside_the_range_get_a_note_and_a_few_far_cells_do_not(quiet):
    days = [date(2024, 1, day) for day in (1, 2, 8, 9)]
    model = model_of({"day": days, "y": [*"aabb"]})
    with pytest.raises(ft.DataWarning, match="2024-01-01 to 2024-01-09, in 2 of 3 rows"):
        ft.predict(model, {"day": [date(1924, 1, 1), days[0], date(2024, 1, 10)]})
    ft.predict(model, {"day": [days[0], days[-1], date(2024, 1, 10)]})
    ft.predict(model_of(SHARES), {"share": [0, 1, 80, -5]})
    ft.predict(model_of(SHARES).tree, {"share": [0, 1, 0.1]})  # which knows only its thresholds


def test_exposure_gives_events_over_exposure(quiet):
    data = ft.dataset(POLICIES, exposure="years")
    model = ft.model(ft.cart(data), data=data)
    assert (data.names, str(data.objective)) == (("age",), "poisson")
    assert ft.predict(model, {"age": [20, 50]}) == pytest.approx([1.5, 0.5])
    counts = POLICIES.years * [1.5, 1.5, 0.5, 0.5]
    deviance = metrics.mean_poisson_deviance(POLICIES.claims, counts) * 4 / POLICIES.years.sum()
    for rows in data, POLICIES, ft.dataset(POLICIES, task="regression"):
        assert ft.evaluate(model, data=rows).loss == pytest.approx(deviance)


def test_weights_repeat_rows_that_have_an_exposure():
    weighted = ft.dataset(POLICIES, exposure="years", weight=[2, 1, 1, 3])
    repeated = ft.dataset(POLICIES, exposure="years").take([0, 0, 1, 2, 3, 3, 3])
    assert ft.stats_of(weighted).bare == ft.stats_of(repeated).bare
    assert ft.dataset(POLICIES, exposure="years").with_weights([2, 1, 1, 3]) == weighted
    assert weighted.with_weights(None) == ft.dataset(POLICIES, exposure="years")


def test_a_picture_of_rates_names_the_exposure():
    data = ft.dataset(POLICIES, exposure="years")
    assert "Predicting claims per years" in ft.to_dot(ft.model(ft.cart(data), data))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"years": [1, -1, 1, 1]}, {}, "exposure 'years' is -1 in row 2"),
        ({"years": [1, None, 1, 1]}, {}, "exposure 'years' is missing in row 2"),
        ({"years": [1, 0, 1, 1]}, {}, "exposure 'years' is 0 in row 2, but 'claims' is not"),
        ({"years": [1e-320] * 4}, {}, "a rate is infinite"),
        ({"claims": [0, 1, -1, 1]}, {}, "0 or more, but 'claims' is -1 in row 3"),
        ({"claims": [0, -1, 1, 1]}, {}, "0 or more, but 'claims' is -1 in row 2"),
        ({"claims": [*"abab"]}, {}, "needs numbers"),
        ({}, {"objective": ft.objectives.balanced}, "exposure= is for a count"),
        ({}, {"weight": "years"}, "both the weight and the exposure"),
        ({}, {"target": "years"}, "both the target and the exposure"),
    ],
)
def test_an_impossible_exposure_is_refused(change, options, message):
    with pytest.raises(ft.DataError, match=message):
        ft.dataset(POLICIES.assign(**change), exposure="years", **options)


def test_a_scan_refuses_an_exposure(tmp_path):
    POLICIES.to_parquet(tmp_path / "a.parquet")
    with pytest.raises(ft.DataError, match="an exposure needs the rows in memory"):
        ft.scan(tmp_path, exposure="years")
    with pytest.raises(ft.DataError, match="an exposure needs the rows in memory"):
        ft.evaluate(model_of(POLICIES, exposure="years"), ft.scan(tmp_path, task="regression"))


def test_counts_are_not_scored_without_their_exposure():
    with pytest.raises(ft.DataError, match="a rate for each unit of 'years'"):
        ft.evaluate(model_of(POLICIES, exposure="years"), data=POLICIES.drop(columns="years"))


def test_the_command_gives_true_rates_and_notes_counts_with_a_weight(cli):
    table = pd.read_csv(shutil.copy(INPUTS / "claims.csv", "."))
    fit = "fit claims.csv --target claims --max-depth 1 --no-prune --save tree.json"
    noted = cli(f"{fit} --task regression --objective poisson --weight years").err
    assert "--exposure years" in noted
    result = cli(f"{fit} --exposure years")
    assert (result.status, result.err) == (0, "")
    tree = ft.load("tree.json").tree
    sums = table.groupby(table.age > tree.test.threshold).sum()
    assert [each.stats.prediction for each in tree.children] == pytest.approx(
        (sums.claims / sums.years).tolist()
    )
    assert cli.json("score tree.json claims.csv")["loss"] == pytest.approx(
        float(ft.loss(tree)) / table.years.sum()
    )
    assert "--exposure cannot be combined" in cli.error(f"{fit} --exposure years --memory 1GB")


def test_a_constant_is_scored_as_the_baseline(quiet):
    data = ft.dataset({"x": range(4), "y": ["approve"] * 3 + ["deny"]})
    assert ft.score(ft.leaf("deny"), data) == 0.25
    found = ft.evaluate(ft.leaf("deny"), data=data)
    assert (found.accuracy, found.auc, found.brier) == (0.25, 0.5, 0.75)
    assert [each.rate for each in ft.segments(ft.leaf("deny"), data=data, label="approve")] == [
        0.75
    ]
    assert ft.validate(ft.leaf("deny"), data=data)[0].error == 0.75
    assert ft.refit(ft.leaf("deny"), data=data).stats.mass == (3, 1)
    with pytest.raises(ft.DataError, match="spell them alike"):
        ft.score(ft.leaf("denied"), data)


def test_a_tree_that_met_few_of_the_classes_is_scored_with_a_note():
    tree = ft.cart(ft.dataset({"x": [0, 1], "y": [*"ab"]}))
    with pytest.warns(ft.DataWarning, match="count as misses"):
        assert ft.score(tree, ft.dataset({"x": [0, 1, 1, 1, 1], "y": [*"abcde"]})) == 0.4
