"""Columns that send new rows through a model."""

import pickle

import polars as pl

import funtree as ft
from tests.pairs import plain, sums
from tests.pairs.table import close, column


def grid_shares(kind):
    return [plain.shares(plain.leaf_stats(kind.subject, row)) for row in kind.grid]


@column("predict")
def test_predict(kind):
    assert ft.predict(kind.subject, kind.grid).tolist() == kind.predictions
    assert ft.predict(kind.subject, kind.frame(kind.grid)).tolist() == kind.predictions


@column("predict_one")
def test_predict_one(kind):
    assert [ft.predict_one(kind.subject, row) for row in kind.grid] == kind.predictions


@column("predictor")
def test_predictor(kind):
    predictor = pickle.loads(pickle.dumps(ft.predictor(kind.subject)))
    assert predictor(kind.grid).tolist() == kind.predictions


@column("proba", regression="needs classes", rewards="only rewards")
def test_proba(kind):
    assert ft.proba(kind.subject, kind.grid).tolist() == close(grid_shares(kind))


@column("blend", rewards="only rewards")
def test_blend(kind):
    expected = [plain.blend(kind.tree, plain.filled(kind.subject, row)) for row in kind.grid]
    assert ft.blend(kind.subject, kind.grid).reshape(len(expected), -1).tolist() == close(expected)


@column("leaf_ids")
def test_leaf_ids(kind):
    assert ft.leaf_ids(kind.subject, kind.grid).tolist() == plain.leaf_ids(kind.subject, kind.grid)


@column("needs")
def test_needs(kind):
    assert set(ft.needs(kind.subject)) == plain.needed(kind.subject)


@column("read_rows")
def test_read_rows(kind, files):
    rows = ft.read_rows(files / "grid.csv", kind.subject)
    assert ft.predict(kind.subject, rows).tolist() == kind.predictions


@column("read_for")
def test_read_for(kind, files):
    """A Model knows which columns hold the target and the weights."""
    roles = kind.weighing if "no_target" in kind.traits else {}
    data = ft.read_for(files / "held.csv", kind.subject, **roles)
    assert ft.evaluate(kind.subject, data).loss == close(sums.held_out_error(kind, kind.subject)[0])


@column("predict_into")
def test_predict_into(kind, files):
    source, folder = files / "grid.parquet", files / "predictions"
    count = ft.predict_into(kind.subject, source=source, folder=folder, proba=kind.has_shares)
    found = pl.read_parquet(folder / "*.parquet")
    assert (count, found["prediction"].to_list()) == (len(kind.grid), kind.predictions)
    if kind.has_shares:
        assert list(map(list, found.drop("prediction", *kind.covering).rows())) == close(
            grid_shares(kind)
        )


@column("sklearn.TreeClassifier", "sklearn.TreePolicy", "sklearn.TreeRegressor")
def test_estimators(kind):
    estimator = ft.sklearn.TreeClassifier if kind.labels else ft.sklearn.TreeRegressor
    options = {
        name: kind.roles[name] for name in ("categorical", "objective") if name in kind.roles
    }
    options |= {"objective": ft.objectives.poisson} if kind.name == "exposure" else {}
    table = kind.frame(kind.training)
    weights = [float(kind.row_weight(row)) for row in kind.training]
    truths = list(map(kind.truth, kind.training))
    if not kind.labels:
        truths = table[[kind.target, kind.event]] if kind.event else list(map(float, truths))
    if kind.rewards:
        estimator, truths = ft.sklearn.TreePolicy, table.select(**kind.rewards)
    fitted = estimator(kind.grow, **options).fit(table[kind.names], truths, weights)
    assert fitted.predict(kind.frame(kind.grid)).tolist() == kind.predictions
    assert fitted.apply(kind.frame(kind.grid)).tolist() == plain.leaf_ids(kind.subject, kind.grid)
