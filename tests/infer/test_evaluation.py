import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

import funtree as ft
from funtree import objectives, plot
from tests.infer.blocks import Blocks
from tests.objectives import naive


def case(classes, weighted=False):
    """A Model, and held-out rows as a frame, with their weights."""
    rng = np.random.default_rng(classes)
    frame = pd.DataFrame({"a": rng.integers(9, size=300), "b": rng.choice(list("pqr"), 300)})
    y = frame.a / 3 + (frame.b == "q") + rng.normal(size=300)
    frame["y"] = pd.qcut(y, classes, labels=False).map("kmz".__getitem__) if classes else y
    data = ft.dataset(frame[:150])
    weight = rng.random(150) * (np.arange(150) > 4) if weighted else None
    return ft.model(ft.cart(data, min_leaf=4), data=data), frame[150:], weight


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
def test_measures_of_classes_are_scikit_learns(classes, weighted):
    model, held, weight = case(classes, weighted)
    found = ft.evaluate(model, data=ft.dataset(held, weight=weight))
    said, shares, by = ft.predict(model, held), ft.proba(model, held), {"sample_weight": weight}
    scores = shares[:, 1] if classes == 2 else shares
    precision, recall, *_ = metrics.precision_recall_fscore_support(held.y, said, **by)
    assert found.accuracy == pytest.approx(metrics.accuracy_score(held.y, said, **by))
    assert found.loss == pytest.approx(1 - found.accuracy)
    assert found.auc == pytest.approx(
        metrics.roc_auc_score(held.y, scores, multi_class="ovr", **by)
    )
    assert found.log_loss == pytest.approx(metrics.log_loss(held.y, shares, **by))
    assert found.brier == pytest.approx(metrics.brier_score_loss(held.y, shares, **by))
    assert list(found.precision.values()) == pytest.approx(precision)
    assert list(found.recall.values()) == pytest.approx(recall)
    matrix = [[found.confusion[truth, each] for each in found.labels] for truth in found.labels]
    assert matrix == pytest.approx(metrics.confusion_matrix(held.y, said, **by))
    *curve, cuts = metrics.roc_curve(held.y == "k", shares[:, 0], drop_intermediate=False, **by)
    assert pytest.approx(np.array([cuts, *curve])) == np.array(found.roc("k")).T


def test_calibration_is_scikit_learns():
    model, held, _ = case(2)
    bins = ft.evaluate(model, data=held).calibration(bins=4)
    observed, predicted = calibration_curve(held.y == "m", ft.proba(model, held)[:, 1], n_bins=4)
    assert [each.observed for each in bins] == pytest.approx(observed)
    assert [each.predicted for each in bins] == pytest.approx(predicted)
    assert sum(each.weight for each in bins) == len(held)


@pytest.mark.parametrize("weighted", [False, True])
def test_measures_of_numbers_are_scikit_learns(weighted):
    model, held, weight = case(0, weighted)
    found = ft.evaluate(model, data=ft.dataset(held, weight=weight))
    measures = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    expected = [each(held.y, ft.predict(model, held), sample_weight=weight) for each in measures]
    assert [found.rmse, found.mae, found.r2] == pytest.approx(expected)
    assert (found.loss, found.auc) == (pytest.approx(found.rmse**2), None)


@pytest.mark.parametrize("name", naive.EVERY)
def test_the_loss_is_the_objectives_as_validation_has_it(name):
    tree, (held, rows) = ft.cart(naive.table(name, 0)[0], max_depth=3), naive.table(name, 1)
    found, whole = ft.evaluate(tree, data=held), ft.validate(tree, data=held)[0]
    assert found.loss == pytest.approx(naive.total(name, rows, tree, rows) / naive.mass(rows))
    assert found.se == pytest.approx(whole.se)
    assert ft.evaluate(tree, data=held.with_objective(None)).loss == found.loss


@pytest.mark.parametrize("classes", [0, 3])
def test_the_parts_of_a_table_add_up_to_it_exactly(classes):
    model, held, weight = case(classes, weighted=True)
    data = ft.dataset(held, weight=weight)
    parts = Blocks([data.take(part) for part in (slice(90, None), slice(3), slice(3, 90))])
    found = ft.evaluate(model, data=data)
    assert ft.evaluate(model, parts) == found == pickle.loads(pickle.dumps(found))


@pytest.mark.parametrize("classes", [0, 2])
def test_a_model_takes_a_plain_table(classes):
    model, held, _ = case(classes)
    data, shuffled = ft.dataset(held), held[["y", "b", "a"]].assign(other=1)
    assert ft.evaluate(model, data=shuffled) == ft.evaluate(model.tree, data=data)
    assert ft.score(model, shuffled) == ft.score(model.tree, data)
    with pytest.raises(ft.DataError, match="predicts 'y', but the table has no such column"):
        ft.evaluate(model, data=held[["a", "b"]])
    with pytest.raises(ft.DataError, match="expected a Dataset"):
        ft.evaluate(model.tree, data=held)


def test_a_new_label_is_a_miss_and_a_lone_label_has_no_auc():
    tree = ft.cart(ft.dataset({"x": [1, 2, 9], "y": ["a", "a", "b"]}))
    with pytest.warns(ft.DataWarning, match="count as misses"):
        found = ft.evaluate(tree, data=ft.dataset({"x": [1, 1, 1, 1], "y": list("aaac")}))
    assert (found.labels, found.accuracy, found.auc) == (("a", "b", "c"), 0.75, None)
    assert found.precision == {"a": 0.75, "b": None, "c": None}
    assert "4 rows: error rate 0.25 ± 0.22" in repr(found)


def test_plots_show_the_curve_and_the_bins():
    model, held, _ = case(2)
    found = ft.evaluate(model, data=held)
    (roc,), (calibration,) = plot.roc(found).axes, plot.calibration(found, bins=5).axes
    assert roc.lines[-1].get_xydata().tolist() == [list(point[1:]) for point in found.roc()]
    assert roc.get_legend().get_texts()[0].get_text() == f"m: AUC {found.auc:.3f}"
    bins = found.calibration(bins=5)
    assert calibration.lines[-1].get_xydata().tolist() == [list(each[3:]) for each in bins]


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_segments_are_the_rows_grouped_by_leaf(classes):
    model, held, weight = case(classes, weighted=True)
    ids, rules = ft.leaf_ids(model, held), list(ft.rules(model))
    assert all(rules[i].covers(row) for i, row in zip(ids, held.to_dict("records"), strict=True))
    found = ft.segments(model, data=ft.dataset(held, weight=weight))
    assert [(each.leaf, each.rule) for each in found] == list(enumerate(rules))
    for each in found:
        at, label = ids == each.leaf, "m" if classes == 2 else each.rule.prediction
        y = (held.y == label if classes else held.y).to_numpy()
        assert (each.size, each.share) == pytest.approx((weight @ at, weight @ at / weight.sum()))
        if each.size:
            own = np.average(y[at], weights=weight[at])
            assert (each.rate if classes else each.mean) == pytest.approx(own)
            assert each.lift == pytest.approx(own / np.average(y, weights=weight))
        else:
            assert each.lift is each.rate is each.mean is None


def test_segments_of_the_training_rows_give_real_rates_whatever_the_verdict():
    table = {"x": [1, 1, 1, 1, 2], "y": ["no", "no", "no", "yes", "no"]}
    data = ft.dataset(table, objective=objectives.balanced)
    found = ft.segments(ft.cart(data))
    assert [(each.size, each.rate, each.lift) for each in found] == [(4, 0.25, 1.25), (1, 0, 0)]
    assert ft.segments(ft.cart(data), data=data) == found
    assert repr(found).split("\n")[1].split()[:6] == ["0", "4", "80%", "yes", "25%", "1.25"]
    with pytest.raises(ValueError, match="'maybe' is no label"):
        ft.segments(ft.cart(data), label="maybe")


def test_a_regression_is_summed_up_in_the_unit_of_its_target():
    tree = ft.cart(ft.dataset({"x": [0, 1], "y": [1e5, 2e5]}, task="regression"))
    held = ft.dataset({"x": [0, 0, 1, 1], "y": [0.9e5, 1.1e5, 1.3e5, 2.7e5]}, task="regression")
    assert repr(ft.evaluate(tree, data=held)) == "4 rows: RMSE 50,000 ± 12,000\nMAE 40,000, R² 0.5"


def test_a_negative_outcome_has_no_poisson_deviance():
    data = ft.dataset({"x": [0, 1], "y": [1, 2]}, objective=objectives.poisson)
    with pytest.raises(ft.DataError, match="0 or more, but 'y' is -3 in row 2"):
        ft.evaluate(ft.model(ft.cart(data), data=data), data={"x": [0, 1], "y": [1, -3]})


def test_among_many_classes_only_the_shares_that_a_leaf_has_are_kept():
    rng = np.random.default_rng(0)
    x, y = rng.random((600, 2)), rng.permutation(600) % 70
    tree = ft.cart(ft.dataset(x[:300], target=y[:300], task="classification"), min_leaf=3)
    held = ft.dataset(x[200:], target=y[200:], task="classification")
    found, shares = ft.evaluate(tree, held), ft.proba(tree, x[200:])
    assert found.known == tuple(range(70))
    assert found.auc == pytest.approx(metrics.roc_auc_score(y[200:], shares, multi_class="ovr"))
    assert found.log_loss == pytest.approx(metrics.log_loss(y[200:], shares))
    rates = metrics.roc_curve(y[200:] == 7, shares[:, 7], drop_intermediate=False)[1]
    assert [point.true_positive_rate for point in found.roc(7)] == pytest.approx(rates)
    assert found == ft.evaluate(ft.from_json(ft.to_json(tree)), held)
    assert len(pickle.dumps(found)) < 100 * 400
