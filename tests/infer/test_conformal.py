"""Conformal intervals and sets keep their promise, and are no larger than they need be."""

import json
import pickle
from datetime import date, timedelta
from math import ceil

import numpy as np
import pytest
from attrs import evolve

import funtree as ft
from tests.linear_trees import GRID, linear_model

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(default branch|training range):funtree.DataWarning"
)


def amounts(seed, count=200, noise=5):
    """A large step at x = 0.5, beyond which the noise is greater."""
    random = np.random.default_rng(seed)
    x = random.random(count)
    y = 100 * (x > 0.5) + random.normal(size=count) * np.where(x > 0.5, noise, 1)
    return ft.dataset({"x": x, "y": y})


def labels(seed, count=200, feature="x"):
    """Either half of x has a label of its own, in about 60% of its rows."""
    random = np.random.default_rng(seed)
    x = random.random(count)
    y = np.where(random.random(count) < 0.4, (x > 0.5) + 0, random.integers(3, size=count))
    cells = {
        "x": x,
        "whole": (x * 6).astype(int),
        "gappy": np.where(random.random(count) < 0.4, np.nan, x),
        "day": [date(2024, 1, 1) + timedelta(int(12 * each)) for each in x],
        "level": ["abcdefgh"[int(8 * each)] for each in x],
    }
    columns = {name: cells[name] for name in feature.split()}
    return ft.dataset(columns | {"y": ["pqr"[each] for each in y]}, keep=list(columns))


def stump(data):
    return ft.model(ft.cart(data, max_depth=1), data)


def on_both(data):
    """Two leaves, and questions about a level and a number."""
    by_level = ft.branch(ft.OneOf("level", {*"abcd"}, {*"efgh"}), ft.leaf("p"), ft.leaf("q"))
    return ft.refit(ft.branch(ft.AtMost("whole", 9), by_level, ft.leaf("r")), data)


def covers(model, data):
    return ft.evaluate(model, data).coverage


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
@pytest.mark.parametrize(
    ("draw", "grow", "surplus"),
    [
        (amounts, stump, 0),
        (amounts, ft.cart, 0),
        (labels, stump, 0),
        (labels, ft.cart, 1),
        (lambda seed, count: labels(seed, count, "whole"), stump, 4),
        (lambda seed, count: labels(seed, count, "gappy"), stump, 4),
        (lambda seed, count: labels(seed, count, "day"), stump, 4),
        (lambda seed, count: labels(seed, count, "level"), stump, 4),
        (lambda seed, count: labels(seed, count, "whole level"), on_both, 4),
    ],
)
def test_each_row_in_turn_is_covered_by_the_others_as_often_as_the_theorem_says(
    draw, grow, surplus
):
    """The rows are exchangeable by construction, so the count is certain."""
    tree, rows = grow(draw(0, 60)), draw(1, 31)
    each = np.eye(31, dtype=bool)
    hits = sum(
        covers(ft.conformal(tree, data=rows.take(~one), level=0.75), rows.take(one)) for one in each
    )
    assert 0 <= hits - ceil(31 * 0.75) <= surplus


def test_one_width_for_all_is_that_of_crepes():
    crepes = pytest.importorskip("crepes")
    policy = ft.branch(ft.AtMost("x", 0.5), ft.leaf(0.0), ft.leaf(100.0))
    held, rows = amounts(1, 137), amounts(2, 5)
    peer = crepes.ConformalRegressor().fit(held.target.values - ft.predict(policy, held))
    for level in 0.5, 0.9, 0.99:
        found = ft.predict_interval(ft.conformal(policy, data=held, level=level), rows)
        expected = peer.predict_int(ft.predict(policy, rows), confidence=level)
        assert np.transpose(found) == pytest.approx(expected, rel=1e-12)


def widths(model, cells):
    low, high = ft.predict_interval(model, {"x": cells})
    return high - low


def test_a_noisy_leaf_is_wider_however_far_apart_the_leaves_lie():
    tree, held = stump(amounts(0, 600)), amounts(1, 600)
    quiet, noisy = widths(ft.conformal(tree, data=held), [0, 1])
    assert 2 < noisy / quiet < 5
    one_width = 2 * np.quantile(abs(held.target.values - ft.predict(tree, held)), 0.9)
    assert (quiet + noisy) / 2 < 0.9 * one_width


def test_a_leaf_of_one_row_borrows_the_noise_around_it():
    model = ft.conformal(ft.cart(amounts(0, 400)), data=amounts(1))
    assert 0 < widths(model, [0.1, 0.2, 0.3]).max() < widths(model, [0.7, 0.8, 0.9]).min()


@pytest.mark.parametrize("trained", [[2.5] * 4, [2.5, 2.5, 2.5, 7.5]])
def test_leaves_without_any_variance(trained):
    tree = ft.cart(ft.dataset({"x": [1, 2, 3, 4], "y": trained}))
    held = ft.dataset({"x": [1, 4] * 10, "y": np.linspace(0, 9, 20)})
    assert covers(ft.conformal(tree, data=held), held) >= 0.95


def test_rounding_leaves_out_no_target_that_scores_just_the_limit():
    for target in np.random.default_rng(0).random(30):
        held = ft.dataset({"x": [1] * 9, "y": [target] * 9})
        assert covers(ft.conformal(ft.leaf(0.1 + 7 * target), data=held), held) == 1


@pytest.mark.parametrize("unit", [1e-140, 1e140])
def test_the_unit_of_the_target_plays_no_part(unit):
    def found(factor):
        tables = amounts(0, 60), amounts(1, 60)
        train, held = (
            ft.dataset({"x": t.column("x").values}, target=t.target.values * factor) for t in tables
        )
        return widths(ft.conformal(stump(train), data=held), [0, 1]) / factor

    assert found(unit) == pytest.approx(found(1))


def test_a_count_is_never_negative():
    counts = ft.dataset({"x": range(20), "y": [0, 0, 0, 9] * 5}, objective=ft.objectives.poisson)
    model = ft.conformal(ft.cart(counts.take(slice(8)), max_depth=0), data=counts)
    assert np.ravel(ft.predict_interval(model, {"x": [0]})) == pytest.approx([0, 9])


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
def test_an_interval_follows_an_equation():
    model, rows = linear_model(3, fill=True), GRID[100::37]
    noise = np.random.default_rng(0).normal(size=len(rows))
    held = [row | {"y": y} for row, y in zip(rows, ft.predict(model, rows) + noise, strict=True)]
    model, module = ft.conformal(model, data=held), {}
    low, high = ft.predict_interval(model, rows)
    assert (low + high) / 2 == pytest.approx(ft.predict(model, rows))
    exec(ft.to_python(model, output="interval"), module)
    assert list(map(module["predict"], rows)) == list(zip(low, high, strict=True))


def test_pure_leaves_do_not_give_every_label():
    found = ft.evaluate(ft.conformal(ft.cart(labels(0)), data=labels(1), level=0.7), labels(2))
    assert found.mean_size < 2.2


def test_two_leaves_stay_at_the_level_and_sets_grow_with_it():
    tree, held, rows = stump(labels(0)), labels(1, 999), labels(2, 50)
    models = {level: ft.conformal(tree, data=held, level=level) for level in (0.7, 0.8, 0.9)}
    for level, model in models.items():
        assert covers(model, held) == pytest.approx(1000 * level / 999)
    small, middle, large = (ft.predict_set(model, rows) for model in models.values())
    assert all(small <= middle) and all(middle <= large)


def test_no_set_is_empty():
    tree, rows = stump(labels(0)), labels(2, 20)
    sets = ft.predict_set(ft.conformal(tree, data=labels(1), level=0.1), rows)
    assert sets.tolist() == [{label} for label in ft.predict(tree, rows)]


def test_the_seed_alone_breaks_ties():
    tree, held = stump(labels(0, feature="level")), labels(1, feature="level")
    backwards = held.take(slice(None, None, -1))
    assert ft.conformal(tree, data=held) == ft.conformal(tree, data=backwards)
    assert len({ft.conformal(tree, data=held, seed=seed) for seed in range(5)}) > 1


def test_labels_that_training_never_met_are_misses():
    def with_new(count):
        return [*labels(1, 100 - count).rows(), *[{"x": 0.1, "y": "s"}] * count]

    tree = stump(labels(0))
    with pytest.warns(ft.DataWarning, match="count as misses"):
        assert covers(ft.conformal(tree, data=with_new(5)), with_new(5)) == 0.91
        with pytest.raises(
            ft.DataError, match="10 of 100 rows have a label that the tree does not"
        ):
            ft.conformal(tree, data=with_new(10))


@pytest.mark.parametrize(("level", "needed"), [(0.9, 9), (0.95, 19), (0.975, 39), (0.7, 3)])
def test_too_few_rows(level, needed):
    tree = ft.leaf(0.5)
    assert ft.conformal(tree, data=amounts(1, needed), level=level).calibration.rows == needed
    with pytest.raises(ft.DataError, match=f"{100 * level:g}% takes at least {needed} rows"):
        ft.conformal(tree, data=amounts(1, needed - 1), level=level)


@pytest.mark.parametrize("level", [0, 1, 90, "high", float("nan")])
def test_a_level_is_a_share(level):
    with pytest.raises(ValueError, match="level must"):
        ft.conformal(ft.leaf(0.5), data=amounts(1), level=level)


@pytest.mark.parametrize("draw", [amounts, labels])
def test_the_training_rows_are_refused(draw):
    data = draw(0, 40)
    for subject in stump(data), stump(data).tree:
        with pytest.raises(ft.DataError, match="rows that the tree was trained on"):
            ft.conformal(subject, data=data)


def test_rows_of_no_weight_are_left_out_and_equal_weights_do_no_harm():
    tree, held = stump(amounts(0, 40)), amounts(1, 40)
    weighted = held.with_weights([0] * 10 + [2.5] * 30)
    assert ft.conformal(tree, data=weighted) == ft.conformal(tree, data=held.take(slice(10, None)))


def test_asking_for_what_a_model_lacks():
    plain, rows = stump(amounts(0, 40)), {"x": [0]}
    model = ft.conformal(plain, data=amounts(1, 40))
    for ask, words in [
        (lambda: ft.predict_interval(plain, rows), "predict_interval needs a calibration"),
        (lambda: ft.to_python(plain.tree, output="low"), "output='low' needs a calibration"),
        (lambda: ft.predict_set(model, rows), "a regression tree gives intervals"),
        (lambda: ft.to_sql(model, output="interval"), "ask for each end"),
    ]:
        with pytest.raises(ValueError, match=words):
            ask()


@pytest.fixture(scope="module")
def sets():
    data = labels(0, 60, "x level")
    model = ft.model(ft.cart(data, max_depth=2), data, fill=True)
    return ft.conformal(model, data=labels(1, 60, "x level"))


@pytest.mark.parametrize(
    "change",
    [
        ft.prune(alpha=99),
        ft.shrink,
        ft.refit(data=labels(2, 60, "x level")),
        lambda model: ft.graft(model, [0], ft.leaf("r")),
        lambda model: ft.model(model, labels(0, 60, "x level")),
        lambda model: evolve(model, fillers={}),
        lambda model: evolve(model, tree=evolve(model.tree, default=1 - model.tree.default)),
    ],
)
def test_a_change_ends_the_calibration(sets, change):
    with pytest.warns(ft.DataWarning, match="its calibration has ended"):
        assert change(sets).calibration is None


def test_what_changes_nothing_keeps_it(sets):
    assert sets.with_tree(pickle.loads(pickle.dumps(sets.tree))) == sets
    assert ft.predictor(sets).tree.calibration == sets.calibration


def reopened(model, tmp_path, edit):
    document = json.loads(ft.to_json(model))
    edit(document)
    (tmp_path / "tree.json").write_text(json.dumps(document, indent=1, sort_keys=True))
    return ft.load(tmp_path / "tree.json")


def test_an_edit_of_the_file_ends_it(sets, tmp_path):
    assert reopened(sets, tmp_path, lambda document: None) == sets
    for edit in (
        lambda document: document["nodes"][0].update(default=1 - sets.tree.default),
        lambda document: document.pop("fillers"),
    ):
        with pytest.warns(ft.DataWarning, match="its calibration has ended"):
            assert reopened(sets, tmp_path, edit).calibration is None


def an_exit(**changes):
    own = {"kind": "at_most", "feature": "x", "threshold": 0.5, "side": 0, "in": False}
    return {"labels": [[0]] * 2, "tie": {"leaf": 0, "label": 1, "exits": [own | changes]}}


@pytest.mark.parametrize(
    ("draw", "damage"),
    [
        *((amounts, {"level": level}) for level in (1, "0", 0.9, "99/100", None)),
        *((amounts, {"rows": rows}) for rows in (-1, True, "9")),
        *((amounts, {"margins": each}) for each in ([1], [1, -1], [1, "2"], [1, 10**400], 1)),
        (amounts, {"seed": 0}),
        *((labels, {"labels": [[0], each]}) for each in ([], [3], [-1], [0, 0], ["p"], 0)),
        (labels, {"tie": {"leaf": 2, "label": 0, "exits": []}}),
        (labels, {"tie": []}),
        *((labels, an_exit(**each)) for each in ({"feature": "z"}, {"side": 2}, {"kind": "split"})),
        (labels, an_exit(threshold={"date": "2024-01-01"})),
    ],
)
def test_a_damaged_calibration(draw, damage, tmp_path):
    model = ft.conformal(stump(draw(0, 20)), data=draw(1, 20))
    key = "sets" if draw is labels else "intervals"
    with pytest.raises(ft.TreeError, match="damaged at its guarantees"):
        reopened(model, tmp_path, lambda document: document["guarantees"][key].update(damage))


def test_the_estimators():
    from funtree.sklearn import TreeClassifier, TreeRegressor

    def arrays(data):
        return data.column("x").values[:, None], data.target.cells()

    for estimator, draw, name in (
        (TreeRegressor, amounts, "predict_interval"),
        (TreeClassifier, labels, "predict_set"),
    ):
        fitted = estimator(ft.cart(max_depth=1)).fit(*arrays(draw(0, 60)))
        found = getattr(fitted.calibrate(*arrays(draw(1, 60)), level=0.8), name)([[0.2], [0.7]])
        model = ft.conformal(stump(draw(0, 60)), data=draw(1, 60), level=0.8)
        assert np.array_equal(found, getattr(ft, name)(model, {"x": [0.2, 0.7]}))
