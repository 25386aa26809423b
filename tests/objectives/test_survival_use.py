"""Survival trees, amounts and least weights on the command line, in pictures and in estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

import funtree as ft
from funtree.sklearn import TreeRegressor
from tests.objectives import test_deviances
from tests.objectives.test_survival import DIED, patients, table

STUMP = "--max-depth 1 --no-prune --save tree.json"


@pytest.fixture(scope="module")
def model():
    columns = {"x": [1, 1, 1, 2, 2], "days": [2, 4, 6, 5, 9], "died": [1, 1, 1, 0, 0]}
    data = ft.dataset(columns, objective=DIED)
    return ft.model(ft.cart(data), data)


def test_text_and_pictures_give_events_and_medians(model):
    assert "[n = 3, 3 events, median 4]" in ft.to_text(model)
    assert "[n = 2, 0 events, median > 9]" in str(ft.rules(model)[1])
    for picture in ft.to_svg(model), ft.to_dot(model):
        assert "median 4" in picture
        assert "Predicting the relative hazard of died" in picture


def test_the_plot_has_a_curve_for_each_leaf_from_the_lowest_hazard(model):
    (axes,) = ft.plot.survival(model).axes
    spared, ill = (line.get_xydata().tolist() for line in axes.lines[:2])
    assert spared == [[0, 1], [9, 1]]
    assert np.allclose(ill, [[0, 1], [2, 2 / 3], [4, 1 / 3], [6, 0], [6, 0]])
    assert axes.get_legend().get_texts()[1].get_text() == "0: x <= 1.5\nn = 3, 3 events, median 4"


def test_the_plot_refuses_more_curves_than_can_be_told_apart():
    with pytest.raises(ft.TreeError, match="prune the tree to 20 leaves"):
        ft.plot.survival(
            ft.cart(ft.dataset(table(0, 80) | {"x": range(80)}, objective=DIED, keep="x"))
        )


def test_an_estimator_takes_the_time_and_the_event_as_y():
    frame = pd.DataFrame(table(0)).iloc[::-1]
    X, y = frame[["x", "arm"]], frame[["died", "days"]]
    estimator = TreeRegressor(ft.cart(max_depth=2), objective=DIED)
    tree = ft.cart(data := patients(table(0)), max_depth=2)
    for given in y, y.to_records(index=False):
        assert estimator.fit(X, given, frame.w).tree_ == tree
        assert estimator.score(X, given, frame.w) == ft.evaluate(tree, data).concordance
    assert cross_val_score(estimator, X, y, cv=2).min() > 0.5
    with pytest.raises(ft.DataError, match="y must hold the target and what the objective"):
        estimator.fit(X, frame[["days", "w"]])


def test_an_estimator_keeps_small_weights_in_the_unit_of_min_weight():
    fitted = TreeRegressor(ft.cart(min_weight=0.2)).fit(np.c_[:6], np.arange(6.0), [0.1] * 6)
    assert min(leaf.stats.n for leaf in ft.leaves(fitted.tree_)) * 5 >= 1 > fitted.tree_.stats.n


def test_fit_takes_an_event_and_asks_which_value_it_is(cli, folder):
    columns = table(0)
    words = columns | {"died": np.where(columns["died"], "dead", "alive")}
    pd.DataFrame(words).to_csv("table.csv", index=False)
    fit = f"fit table.csv --weight w --event died {STUMP}"
    assert "as in --event-value dead" in cli.error(fit)
    cli(f"{fit} --event-value dead")
    assert ft.load("tree.json").tree == ft.cart(
        patients(words, ft.objectives.survival("died", value="dead")), max_depth=1
    )
    assert "concordance" in cli("score tree.json table.csv --segments").out
    assert "--event names" in cli.error("fit table.csv --event-value dead")


@pytest.mark.parametrize(("option", "power"), [("--tweedie 1.5", 1.5), ("--objective gamma", 2)])
def test_fit_takes_a_deviance_and_a_least_exposure(cli, folder, option, power):
    pd.DataFrame(test_deviances.table(power)).to_csv("table.csv", index=False)
    cli(f"fit table.csv --exposure w {option} --min-weight 20.5 {STUMP}")
    data = test_deviances.claims(power, exposure="w")
    assert ft.load("tree.json").tree == ft.cart(data, min_weight=20.5, max_depth=1)
    assert "as --min-weight asks" in cli(f"fit table.csv --exposure w {option} --min-weight 99").out
    assert "is for --learner cart" in cli.error("fit table.csv --learner search --min-weight 2")
