"""Imported pipelines and the estimators give the figures that scikit-learn gives."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, load_wine
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, VotingClassifier
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import funtree as ft
from funtree.sklearn import TreeClassifier, TreeRegressor, from_sklearn
from tests.export.engines import DIALECTS, engine_for

objectives = ft.objectives


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (StandardScaler(), "standardscaler"),
        (make_pipeline(SimpleImputer(), StandardScaler()), "standardscaler"),
        (make_column_transformer((StandardScaler(), [2, 3])), "columntransformer"),
        (SimpleImputer(add_indicator=True), "simpleimputer"),
        (SimpleImputer(missing_values=1.4), "simpleimputer"),
    ],
)
def test_a_step_that_changes_cells_is_refused_by_name(step, name):
    pipeline = make_pipeline(step, DecisionTreeClassifier()).fit(*load_iris(return_X_y=True))
    with pytest.raises(ft.TreeError, match=name):
        from_sklearn(pipeline)


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_pipeline_that_selects_and_imputes_predicts_from_raw_rows(output):
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 6))
    y = x[:, 3] + x[:, 5] + random.normal(size=200) > 0
    x[random.random(x.shape) < 0.2] = np.nan
    x[:, 0], x[:, 1] = np.nan, 7
    rows = pd.DataFrame(x, columns=list("abcdef")) if output == "pandas" else x
    steps = "passthrough", SimpleImputer(), VarianceThreshold(), SelectKBest(k=3)
    pipeline = make_pipeline(*steps, DecisionTreeClassifier(random_state=0))
    pipeline.set_output(transform=output).fit(rows, y)
    assert (ft.predict(from_sklearn(pipeline), rows) == pipeline.predict(rows)).all()


def skewed(classes=2):
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 3)).astype(np.float32)
    return x, np.digitize(x @ [1, 0.7, 0.4] + random.normal(size=300), [1.5, 2.5][: classes - 1])


@pytest.mark.parametrize(
    ("objective", "class_weight", "classes"),
    [
        (objectives.balanced, "balanced", 3),
        (objectives.matrix({(1, 0): 10}), {0: 1, 1: 10}, 2),
    ],
)
def test_an_objective_acts_as_class_weight_does(objective, class_weight, classes):
    x, y = skewed(classes)
    ours = TreeClassifier(ft.cart(max_depth=2), objective=objective).fit(x, y)
    theirs = DecisionTreeClassifier(max_depth=2, class_weight=class_weight).fit(x, y)
    assert ours.predict_proba(x) == pytest.approx(theirs.predict_proba(x))
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_)


@pytest.mark.parametrize("shrink", [0, 10])
def test_the_likeliest_label_is_the_prediction_under_any_matrix(shrink):
    x, y = skewed(3)
    prices = objectives.matrix({(2, 0): 20, (1, 0): 3, (0, 2): 9, (1, 1): 0.5})
    fitted = TreeClassifier(ft.cart(min_leaf=9), objective=prices, shrink=shrink).fit(x, y)
    assert (fitted.predict_proba(x).argmax(axis=1) == fitted.predict(x)).all()


@pytest.mark.parametrize(
    "ensemble",
    [
        partial(BaggingClassifier, random_state=0),
        lambda tree: VotingClassifier([("tree", tree)], voting="soft"),
    ],
)
def test_prices_hold_in_an_ensemble_that_recodes_labels(ensemble):
    x, y = [[0]] * 30, ["no", "no", "yes"] * 10
    coded = TreeClassifier(objective=objectives.matrix({(1, 0): 10}))
    assert ensemble(coded).fit(x, y).predict([[0]]).tolist() == ["yes"]
    named = TreeClassifier(objective=objectives.matrix({("yes", "no"): 10}))
    with pytest.raises(ft.DataError, match="its place in the sorted labels"):
        ensemble(named).fit(x, y)


def test_a_booster_keeps_the_labels_and_their_prices():
    x, y = skewed()
    y = np.array(["no", "yes"])[y]
    tree = TreeClassifier(ft.cart(max_depth=2), objective=objectives.matrix({("yes", "no"): 3}))
    (first,) = AdaBoostClassifier(tree, n_estimators=1).fit(x, y).estimators_
    assert (
        first.classes_[first.predict_proba(x).argmax(axis=1)] == tree.fit(x, y).predict(x)
    ).all()


@pytest.mark.parametrize(
    "estimator",
    [
        TreeClassifier(ft.cart(criterion="entropy", max_depth=2)),
        TreeClassifier(partial(ft.cart, criterion="entropy", max_depth=2)),
        TreeClassifier(ft.cart(max_depth=2), objective=objectives.log_loss),
    ],
)
def test_importances_are_by_the_criterion_that_grew_the_tree(estimator):
    shares = estimator.fit(*load_wine(return_X_y=True)).feature_importances_
    assert sorted(shares)[-3:] == pytest.approx([0.167, 0.359, 0.473], abs=1e-3)


def test_importances_of_c45_are_by_entropy():
    fitted = TreeClassifier(ft.c45).fit(*skewed())
    by_entropy = ft.importances(fitted.tree_, cost=ft.costs.entropy)
    assert fitted.feature_importances_.tolist() == [by_entropy[f"x{i}"] for i in range(3)]


@pytest.mark.parametrize(
    "options",
    [
        {"grow": ft.cart(max_depth=3), "shrink": 50},
        {"grow": ft.cart(max_depth=3, criterion="squared_error"), "objective": objectives.absolute},
    ],
)
def test_a_regressors_importances_are_by_the_squared_error_that_grew_it(options):
    x, y = skewed()
    y = y + x[:, 2]
    theirs = DecisionTreeRegressor(max_depth=3).fit(x, y).feature_importances_
    assert TreeRegressor(**options).fit(x, y).feature_importances_ == pytest.approx(theirs)


def with_a_dummy():
    """A tree that was fitted on a column of booleans, as `pd.get_dummies` makes."""
    X = pd.DataFrame({"owns": [False, False, True, True], "age": [20.0, 60.0, 20.0, 60.0]})
    y = ["no", "no", "no", "yes"]
    return from_sklearn(DecisionTreeClassifier().fit(X, y)), X, y


def test_an_imported_tree_takes_booleans_in_python_and_as_a_model():
    tree, X, y = with_a_dummy()
    model = ft.model(tree, ft.dataset(X, target=y))
    assert "owns = True" in str(ft.rules(model)[-1])
    for subject in tree, model:
        exec(ft.to_python(subject), module := {})
        assert [module["predict"](row) for row in X.to_dict("records")] == y


@pytest.mark.parametrize("dialect", DIALECTS)
def test_an_imported_tree_takes_booleans_or_numbers_in_sql(dialect):
    tree, X, y = with_a_dummy()
    with engine_for(dialect) as engine:
        for sql_type, kind in ("boolean", bool), ("integer", int), ("float8", float):
            rows = X.astype({"owns": kind}).to_dict("records")
            assert engine.predict(tree, {"owns": sql_type, "age": "float8"}, rows) == y
