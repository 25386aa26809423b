import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_iris
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import mean_absolute_error, mean_poisson_deviance
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import funtree as ft
from funtree.sklearn import TreeClassifier, TreeRegressor, from_sklearn

TABLE = {"colour": ["red", "red", None, "green", "blue"], "size": [1.0, None, 3.0, 4.0, 5.0]}
LABELS = ["a", "a", "b", "b", "c"]


@parametrize_with_checks([TreeClassifier(), TreeRegressor()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_with_text_and_missing_cells(frame):
    weight = [1, 2, 0.5, 1, 1]
    model = TreeClassifier().fit(frame(TABLE), LABELS, sample_weight=weight)
    assert model.tree_ == ft.cart(ft.dataset(TABLE, target=LABELS, weight=weight))
    assert pickle.loads(pickle.dumps(model)).predict(frame(TABLE)).tolist() == LABELS
    assert model.feature_importances_.tolist() == [1, 0]


def test_one_number_weighs_every_row():
    assert TreeRegressor().fit([[1, 1], [2, 2]], [0, 1], sample_weight=3).tree_.stats.n == 6


def test_rows_of_mixed_cells_keep_their_numbers():
    model = TreeRegressor().fit([["p", 1], ["p", 2], ["p", 10]], [0, 0, 1])
    assert model.tree_.test == ft.AtMost("x1", 6)


def test_columns_go_by_position_where_either_side_has_no_names():
    x = np.array([[0, 0], [0, 9]])
    named = pd.DataFrame(x, columns=["x1", "x0"])
    for fitted, asked in [(named, x), (x, named)]:
        with pytest.warns(UserWarning, match="feature names"):
            assert TreeClassifier().fit(fitted, [3, 4]).predict(asked).tolist() == [3, 4]


def test_any_builder_and_pruner():
    x, y = np.array([[0], [1], [2], [2]]), list("abcc")
    model = TreeClassifier(ft.id3, ft.prune(alpha=0), categorical=["x0"])
    assert clone(model).fit(x, y).tree_.values == (0, 1, 2)
    assert isinstance(model.set_params(prune__alpha=9).fit(x, y).tree_, ft.Leaf)


def test_a_grid_search_over_the_stages_options_in_a_pipeline():
    x = np.random.default_rng(0).normal(size=(90, 2))
    y = (x > 0).all(axis=1)
    pipeline = make_pipeline(SimpleImputer(), TreeClassifier(ft.cart(min_leaf=2), ft.prune))
    grid = {"treeclassifier__grow__max_depth": [1, 2], "treeclassifier__prune__alpha": [0, 99]}
    best = GridSearchCV(pipeline, grid, cv=3).fit(x, y).best_estimator_[-1]
    assert (best.grow, best.prune) == (ft.cart(min_leaf=2, max_depth=2), ft.prune(alpha=0))
    assert best.get_params()["grow__max_depth"] == 2


@pytest.mark.parametrize("name", ["grow__depth", "prune__alpha"])
def test_an_option_that_the_stage_lacks_is_refused(name):
    with pytest.raises(ValueError, match=name.split("__")[1]):
        TreeClassifier().set_params(**{name: 1})


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(),
        DecisionTreeClassifier(class_weight="balanced", min_samples_leaf=4),
        DecisionTreeClassifier(class_weight={0: 0.1, 1: 0.3, 2: 0.2}, min_samples_leaf=3),
        DecisionTreeClassifier(max_leaf_nodes=20, ccp_alpha=0.005),
        ExtraTreeClassifier(min_samples_leaf=2),
        DecisionTreeRegressor(),
        DecisionTreeRegressor(criterion="poisson", min_samples_leaf=3),
        DecisionTreeRegressor(criterion="absolute_error", min_samples_leaf=3),
    ],
    ids=str,
)
def test_an_imported_tree_predicts_exactly_as_the_original(estimator, weighted):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 3)) * [1, 1e-3, 1e17]
    if estimator.__sklearn_tags__().input_tags.allow_nan:
        x[:, :2][rng.random((300, 2)) < 0.2] = np.nan
    y = rng.integers(3, size=300) if is_classifier(estimator) else rng.random(300)
    original = clone(estimator).set_params(random_state=0)
    original.fit(x, y, sample_weight=rng.random(300) if weighted else None)
    tree = from_sklearn(original)

    # Rows that reach each node, with their cell on and around its threshold.
    rows, visits = [x], original.decision_path(x).toarray()
    for node in np.flatnonzero(
        np.isfinite(original.tree_.threshold) & (original.tree_.feature >= 0)
    ):
        near = np.float32(original.tree_.threshold[node])
        edges = (float(near) + np.nextafter(near, np.float32([-np.inf, np.inf])).astype(float)) / 2
        cells = [near, *edges, *np.nextafter(edges, np.inf), *np.nextafter(edges, -np.inf)]
        rows.append(np.tile(x[visits[:, node].argmax()], (len(cells), 1)))
        rows[-1][:, original.tree_.feature[node]] = cells
    rows = np.concatenate(rows)

    assert (ft.predict(tree, rows) == original.predict(rows)).all()
    if is_classifier(original):
        assert ft.proba(tree, rows) == pytest.approx(original.predict_proba(rows))
    for _, node in ft.walk(tree):
        if node.children:
            assert node.stats.bare == node.left.stats.bare + node.right.stats.bare


def test_imported_stats_are_the_training_rows():
    x = pd.DataFrame({"gappy": [7, 7, 7, np.nan, np.nan]})
    tree = from_sklearn(DecisionTreeClassifier().fit(x, list("aabbb")))
    assert (tree.test, tree.left.stats.mass) == (ft.IsKnown("gappy"), (2, 1))
    grown = DecisionTreeRegressor().fit([[0], [1], [2], [3]], [0.1, 0.2, 10.1, 10.2])
    assert [s.alpha for s in ft.pruning_path(from_sklearn(grown))] == [0, Fraction(1, 200), 100]


@pytest.mark.parametrize(
    ("criterion", "metric"),
    [("poisson", mean_poisson_deviance), ("absolute_error", mean_absolute_error)],
)
def test_other_criteria_keep_their_own_losses(criterion, metric):
    rng = np.random.default_rng(0)
    x = rng.integers(9, size=(80, 2))
    y = rng.poisson(1 + x[:, 0]) / 10
    original = DecisionTreeRegressor(criterion=criterion, max_depth=3).fit(x, y)
    counted = from_sklearn(original, data=ft.dataset(x, target=y, task="regression"))
    for step in (*ft.pruning_path(from_sklearn(original)), *ft.pruning_path(counted)):
        assert float(step.cost) == pytest.approx(80 * metric(y, ft.predict(step.tree, x)))
    assert float(counted.stats.squares) == pytest.approx((y**2).sum())


def noisy(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(200, 3))
    return x, x[:, 0] + 2 * x[:, 1] + rng.normal(size=200)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("seed", range(3))
def test_a_monotone_classifier_has_its_true_counts_and_its_clipped_shares(criterion, seed):
    x, y = noisy(seed)
    original = DecisionTreeClassifier(criterion=criterion, monotonic_cst=[1, 0, 0], max_depth=5)
    tree = from_sklearn(original.set_params(random_state=0).fit(x, y > 0))
    assert any(leaf.stats.verdict for leaf in ft.leaves(tree))
    true = ft.refit(tree, data=ft.dataset(x, target=y > 0))
    assert [n.stats.bare for _, n in ft.walk(tree)] == [n.stats for _, n in ft.walk(true)]
    assert ft.proba(tree, x) == pytest.approx(original.predict_proba(x))
    assert ft.loss(tree) == (original.predict(x) != (y > 0)).sum()


def test_a_monotone_regressor_needs_its_rows():
    x, y = noisy(0)
    original = DecisionTreeRegressor(monotonic_cst=[1, 0, 0], max_depth=5, random_state=0).fit(x, y)
    with pytest.raises(ft.TreeError, match=r"clipped.*data="):
        from_sklearn(original)
    assert (ft.predict(from_sklearn(original, ignore_spread=True), x) == original.predict(x)).all()
    tree = from_sklearn(original, data=ft.dataset(x, target=y))
    assert (ft.predict(tree, x) == original.predict(x)).all()
    assert float(ft.loss(tree)) == pytest.approx(((original.predict(x) - y) ** 2).sum())


def test_columns_are_named_by_the_caller_or_the_pipeline():
    x, y = pd.DataFrame({"flat": [0, 0], "age": [1, 9]}), ["a", "b"]
    pipeline = make_pipeline(SimpleImputer(), DecisionTreeClassifier()).fit(x, y)
    assert from_sklearn(pipeline).feature == "age"
    assert from_sklearn(pipeline[-1], feature_names=["p", "q"]).feature == "q"
    with pytest.raises(ft.TreeError, match="2 distinct names"):
        from_sklearn(pipeline, feature_names=["p"])


def test_a_pruned_tree_boosts():
    x, y = load_iris(return_X_y=True)
    boosted = AdaBoostClassifier(TreeClassifier(prune=ft.prune(alpha=2)), n_estimators=3)
    assert boosted.fit(x, y).score(x, y) > 0.95


def test_large_integers_round_as_in_the_original():
    for low in (2**60, 2**60 + 2**37):
        original = DecisionTreeClassifier().fit([[low], [low + 2**37]], ["a", "b"])
        rows = low + 2**36 + np.array([[-1], [0], [1]])
        assert ft.predict(from_sklearn(original), rows).tolist() == original.predict(rows).tolist()


def test_a_tree_that_never_split_imports_as_a_leaf():
    fitted = DecisionTreeClassifier().fit([[0], [0]], ["a", "b"])
    assert from_sklearn(fitted) == ft.Leaf(ft.Counts(("a", "b"), (1, 1)))


def test_a_deep_tree_imports():
    x = np.arange(1500)[:, None]
    assert ft.depth(from_sklearn(DecisionTreeClassifier().fit(x, x[:, 0] % 2))) == 1499


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (DecisionTreeClassifier(), "fit it first"),
        (RandomForestClassifier(), "not RandomForestClassifier"),
        (DecisionTreeRegressor().fit([[0]], [[1, 2]]), "one target"),
    ],
)
def test_what_cannot_be_imported_is_refused(estimator, message):
    with pytest.raises(ft.TreeError, match=message):
        from_sklearn(estimator)


def test_an_imported_tree_reads_the_dummies_it_was_fitted_on():
    x = pd.get_dummies(pd.DataFrame({"colour": list("rgbrgb"), "size": [1, 2, 3, 4, 5, 6]}))
    original = DecisionTreeClassifier(random_state=0).fit(x, list("abaaba"))
    tree = from_sklearn(original)
    assert tree.feature == "colour_g"
    assert ft.predict(tree, x).tolist() == original.predict(x).tolist()
    assert ft.predict_one(tree, {"colour_g": True}) == "b"


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
def test_the_estimators_take_an_objective_shrinkage_and_fillers():
    x, y = noisy(0)
    grow, objective = ft.cart(max_depth=3), ft.objectives.log_loss
    fitted = clone(TreeClassifier(grow, objective=objective, shrink=5, fill=True)).fit(x, y > 0)
    data = ft.dataset(x, target=y > 0, objective=objective)
    expected = ft.model(ft.shrink(grow(data), strength=5), data=data, fill=True)
    blank = np.where([True, False, False], np.nan, x)
    assert fitted.tree_ == expected.tree
    assert (fitted.predict_proba(blank) == ft.proba(expected, blank)).all()
    assert (fitted.apply(blank) == ft.leaf_ids(expected, blank)).all()


def test_a_constraint_that_clips_nothing_leaves_whole_counts():
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 1))
    y = (x[:, 0] > 0) ^ (random.random(400) < 0.05)
    fitted = DecisionTreeClassifier(max_depth=3, monotonic_cst=[1]).fit(x, y)
    assert from_sklearn(fitted).stats.mass == (400 - y.sum(), y.sum())


def test_the_model_knows_a_named_target(tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 8, 9], "churn": [0, 0, 1, 1]})
    for estimator in TreeClassifier(), TreeRegressor():
        model = estimator.fit(frame[["x"]], frame.churn).model_
        ft.save(model, path=tmp_path / "model.json")
        assert ft.load(tmp_path / "model.json").schema.target == "churn"
        assert ft.evaluate(model, data=frame).loss == 0
        assert estimator.fit(frame[["x"]], frame.churn.rename("x")).model_.schema.target is None


def test_neither_fillers_nor_shrinkage_break_a_trend():
    X = pd.DataFrame({"debt": range(40), "savings": range(40, 0, -1)})
    estimator = TreeRegressor(ft.cart(monotone={"debt": +1}), fill=True).fit(X, X.savings)
    blank = X.assign(savings=np.nan)
    with pytest.warns(ft.DataWarning, match="filled in"):
        assert (np.diff(estimator.predict(blank)) >= 0).all()
    with pytest.raises(ValueError, match="shrink cannot be combined with monotone"):
        estimator.set_params(shrink=10).fit(X, X.savings)


def test_a_builder_that_gives_a_model_keeps_its_fillers_through_pruning():
    x, y = noisy(0)
    data = ft.dataset(x, target=y > 0)
    grown = ft.model(ft.cart(data, max_depth=3), data, fill=True)
    fitted = TreeClassifier(lambda _: grown, ft.prune(alpha=1), shrink=5).fit(x, y > 0)
    assert fitted.model_.fillers
    assert fitted.model_ == ft.shrink(ft.prune(grown, alpha=1), strength=5)


@pytest.mark.parametrize(
    "grow", [ft.search(max_leaves=4, taught=False), ft.optimal_tree(max_depth=2)], ids=str
)
def test_the_searches_for_small_trees_are_builders_too(grow):
    x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], list("noon")
    assert TreeClassifier(grow).fit(x, y).predict(x).tolist() == y


@pytest.mark.parametrize(
    ("grow", "prune"),
    [
        (ft.optimal_tree(max_depth=1), lambda best: best.tree),
        (ft.search(max_leaves=3, taught=False), lambda trees: trees[2]),
        (ft.cross_validate(folds=3), ft.select),
    ],
)
def test_prune_is_given_whatever_grow_gives(grow, prune):
    x, y = [[1], [2], [9]] * 6, list("aab" * 6)
    assert TreeClassifier(grow, prune).fit(x, y).predict(x).tolist() == y


def test_a_replaced_tree_is_the_one_that_predicts_and_is_saved():
    fitted = TreeClassifier().fit([[1], [2], [9]], ["a", "a", "b"])
    fitted.tree_ = ft.prune(fitted.tree_, alpha=5)
    assert fitted.predict([[9]]).tolist() == ["a"]
    assert fitted.model_.tree == fitted.tree_
