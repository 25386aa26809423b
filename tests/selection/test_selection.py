import gc
import pickle
import weakref
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
import polars as pl
import pytest
from attrs import evolve
from distributed import Client, LocalCluster
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree.costs import error, gini
from funtree.selection import chosen
from funtree.selection.folds import NO_FOLD, assign
from tests import oracle, reference
from tests.pruning.cases import (
    grown,
    held_out,
    holding,
    joined,
    squared_weight,
    staircase,
    tables,
    tasks,
)
from tests.samples import chain, leaf

RPART = ft.cart(min_split=20, min_leaf=7, max_depth=30)


def noisy(task="classification", rows=90, weights=None):
    random = np.random.default_rng(0)
    x, z = random.integers(0, 8, (2, rows))
    y = np.round(x + z + 2 * random.normal(size=rows), 1)
    table = {"x": x, "z": z, "y": y if task == "regression" else np.digitize(y, [6, 11])}
    if weights is None:
        return ft.dataset(table, task=task)
    return ft.dataset({"w": weights} | table, task=task, weight="w")


def figures(scores):
    return [(score.error, score.se) for score in scores]


def close_to(estimates):
    return [pytest.approx((float(error), se), rel=1e-13, abs=1e-15) for error, se in estimates]


@given(held_out(), st.sampled_from([error, squared_weight]))
def test_validate_equals_predicting_with_each_tree(case, cost):
    tree, data = case
    scores, path = ft.validate(tree, data=data, cost=cost), list(ft.pruning_path(tree, cost=cost))
    expected = [oracle.estimate(oracle.row_losses(step.tree, data)) for step in path]
    assert [score.step for score in scores] == path
    assert figures(scores) == close_to(expected)
    least = min(range(len(path)), key=lambda i: (expected[i][0], -i))
    assert ft.select(scores) == path[least].tree


@given(tasks.flatmap(lambda task: tables(task, min_rows=4, max_rows=8)), st.data())
def test_cross_validate_equals_pruning_each_fold_afresh(data, more):
    folds = np.arange(len(data)) % more.draw(st.integers(2, 3))
    cost = more.draw(st.sampled_from([error, gini] if data.task == "classification" else [error]))
    scores = ft.cross_validate(data, folds=folds, cost=cost)
    assert [score.step for score in scores] == list(ft.pruning_path(ft.cart(data), cost=cost))
    assert figures(scores) == close_to(oracle.cross_validate(data, ft.cart, folds, cost))


def test_an_unseen_label_is_an_error():
    scores = ft.validate(grown([0, 1], "ab"), data=ft.dataset({"x": [0, 1], "y": ["0", "b"]}))
    assert [score.error for score in scores] == [0.5, 1]


def test_a_tie_that_floats_would_break_goes_to_the_smaller_tree():
    tree = grown([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1])  # the left mean is 1/3, the root's 2/3
    scores = ft.validate(tree, data=ft.dataset({"x": [0], "y": [0.5]}, task="regression"))
    assert [score.error for score in scores] == [1 / 36, 1 / 36]
    assert ft.select(scores) == ft.Leaf(tree.stats)


def test_an_outlier_does_not_drown_the_differences():
    tree = joined([holding(-1), holding(1), holding(0)])  # the last predicts 0, as the root does
    data = ft.dataset({"c": [0, 1, 2], "y": [-1, 1, 1e12]}, task="regression", categorical=["c"])
    assert ft.select(ft.validate(tree, data=data)) is tree


@pytest.mark.parametrize(("scale", "shift"), [(1e-100, 0), (1e100, 0), (1, 1e15)])
def test_the_units_of_the_target_do_not_matter(scale, shift):
    tree = grown([0, 1], [shift, shift + 2 * scale])
    data = ft.dataset({"x": [0, 1], "y": [shift, shift]}, task="regression")
    expected = [(2 * scale**2, 2**0.5 * scale**2), (scale**2, 0)]
    assert figures(ft.validate(tree, data=data)) == [pytest.approx(e, abs=0) for e in expected]


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_errors_that_no_float_can_hold_are_refused(scale):
    data = ft.dataset({"x": [0, 1], "y": [0, scale]}, task="regression")
    with pytest.raises(ft.DataError, match="rescale the target"):
        ft.validate(ft.cart(data), data=data)


def test_a_leaf_and_a_deep_chain():
    data = ft.dataset({"x": list(range(5001)), "y": list("ab" * 2501)[:-1]})
    assert ft.select(ft.validate(leaf(1, 2), data=data)) == leaf(1, 2)
    assert ft.depth(ft.select(ft.validate(chain(5000), data=data))) == 5000
    pure = ft.dataset({"x": [1, 2, 3], "y": ["a"] * 3})
    assert figures(ft.cross_validate(pure, folds=3)) == [(0, 0)]


def by_hand(*estimates):
    path = ft.pruning_path(staircase(len(estimates) - 1))
    return [ft.Scored(step, *estimate) for step, estimate in zip(path, estimates, strict=True)]


@pytest.mark.parametrize(("within_se", "leaves"), [(0, 4), (0.5, 3), (1, 2), (1.9, 2), (2, 1)])
def test_select_takes_the_smallest_tree_within_reach_of_the_best(within_se, leaves):
    scores = by_hand((0.7, 9), (0.7, 0.1), (0.72, 9), (0.8, 9), (0.9, 9))  # 0.7 + 0.1 < 0.8
    assert ft.leaf_count(ft.select(scores, within_se=within_se)) == leaves
    assert chosen(reversed(scores), within_se=within_se) is scores[-leaves]


@pytest.mark.parametrize("scores", [[], leaf(1), [leaf(1)]])
def test_select_needs_scores(scores):
    with pytest.raises(ValueError, match="one or more scores"):
        ft.select(scores)


def test_a_selected_tree_is_its_steps_and_keeps_nothing_of_the_whole_one():
    random = np.random.default_rng(0)
    x = random.random((120, 2))
    data = ft.dataset(x, target=5 * x[:, 0] + random.normal(size=120))
    scores = ft.cross_validate(data, folds=2)
    tree, step = ft.select(scores), chosen(scores).step
    assert 1 < step.leaves < 20
    assert tree == step.tree
    sums = weakref.ref(step.schedule.table.stats._sums)
    del scores, step
    gc.collect()
    assert sums() is None


@pytest.mark.filterwarnings("ignore:.*differ only in letter case")
@pytest.mark.parametrize("rare", ["d", "A"])
def test_cart_is_scored_as_a_builder_that_wraps_it_is(rare):
    """A fold's tree that has never seen "A" takes it for "a"."""
    rows = {"x": ["a"] * 4 + ["b"] * 8 + [rare], "y": [9.0] * 4 + [0.0] * 8 + [9.0]}
    data = ft.dataset(rows, target="y", task="regression")
    own, wrapped = (ft.cross_validate(data, grow=g, folds=3) for g in (ft.cart, partial(ft.cart)))
    assert own == wrapped
    assert (own[0].error == 0) == (rare == "A")


def test_select_refuses_a_negative_reach():
    with pytest.raises(ValueError, match="within_se"):
        ft.select(by_hand((0, 0)), within_se=-1)


def test_scores_print_record_and_pickle():
    data = ft.dataset({"x": [0, 0, 1, 1], "y": list("aabb")})
    scores = ft.validate(ft.cart(data), data=data)
    assert repr(scores).splitlines() == [
        "alpha  cp  leaves  error    se  chosen",
        "    0   0       2      0     0  *",
        "    2   1       1    0.5  0.25",
    ]
    assert scores.records()[0] == {
        "alpha": 0,
        "until": 2,
        "leaves": 2,
        "cost": 0,
        "error": 0,
        "se": 0,
    }
    assert pickle.loads(pickle.dumps(scores)) == scores


@given(tables("classification", min_rows=6, max_rows=30), st.integers(2, 6), st.integers(0, 9))
def test_folds_are_even_within_each_class(data, count, seed):
    data = evolve(data, weights=None)
    folds = assign(data, count, seed)
    for rows in (slice(None), *(data.target.codes == code for code in range(3))):
        assert np.ptp(np.bincount(folds[rows], minlength=count)) <= 1


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_seed_matters_and_the_row_order_does_not(task):
    data = noisy(task, weights=np.arange(90) % 4)
    scores = ft.cross_validate(data, folds=4)
    assert ft.cross_validate(data.take(np.arange(90)[::-1]), folds=4, seed=0) == scores
    assert figures(ft.cross_validate(data, folds=4, seed=1)) != figures(scores)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_weightless_rows_and_the_unit_of_weight_change_nothing(task):
    weights = np.arange(90) % 4
    data = noisy(task, weights=weights)
    expected = figures(ft.cross_validate(data, folds=4))
    assert figures(ft.cross_validate(data.take(weights > 0), folds=4)) == expected
    assert figures(ft.cross_validate(noisy(task, weights=weights / 1000), folds=4)) == expected
    assert ((assign(data, 4, 0) == NO_FOLD) == (weights == 0)).all()


@pytest.mark.parametrize("container", [tuple, iter, np.array, pd.Series, pl.Series])
def test_fold_labels_come_in_any_container(container):
    data, groups = noisy(rows=12), list("cabcabccaabb")
    expected = ft.cross_validate(data, folds=list(map(ord, groups)))
    assert ft.cross_validate(data, folds=container(groups)) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 4}, "4 folds need as many rows of positive weight, but the table has 3"),
        ({"folds": 1}, "folds must be a whole number of at least 2"),
        ({"folds": 2.0}, "folds must be a whole number"),
        ({"folds": "abab"}, "no column .abab."),
        ({"folds": {0, 1}}, "one label per row, not a set"),
        ({"folds": [0, 1]}, "2 labels, but the table has 4 rows"),
        ({"folds": [0, 1, 1, 1]}, "at least two labels"),
        ({"folds": [0, 1, None, 2]}, "row 2 needs a fold label"),
        ({"folds": [[0], [1], [0], [1]]}, "row 0 needs a fold label"),
        ({"folds": 2, "seed": None}, "seed must be a whole number"),
        ({"folds": 2, "grow": leaf(1)}, "grow must be a builder"),
        ({"folds": 2, "executor": 4}, "executor must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ft.cross_validate(noisy(rows=4, weights=[0, 1, 1, 1]), **options)


@pytest.mark.parametrize("builder", ["id3", "c45", "cart"])
def test_any_builder_will_do(builder):
    data, grow = ft.example("lenses"), getattr(ft, builder)(max_depth=3)
    folds = np.arange(len(data)) % 3
    scores = ft.cross_validate(data, grow=grow, folds=folds)
    assert figures(scores) == close_to(oracle.cross_validate(data, grow, folds))


def fussy(data):
    if len(data) == 20:
        raise ft.DataError("this fold fails")
    return ft.cart(data)


def on_threads():
    with ThreadPoolExecutor(3) as pool:
        yield pool


def on_processes():
    with ProcessPoolExecutor(2, mp_context=get_context("spawn")) as pool:
        yield pool


def on_dask():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client.get_executor()


@pytest.fixture(params=[on_threads, on_processes, on_dask])
def executor(request):
    yield from request.param()


def test_executors_give_the_same_scores_and_the_same_errors(executor):
    for task in ("classification", "regression"):
        run = {"grow": ft.cart(min_leaf=2), "folds": 3}
        data = noisy(task)
        assert ft.cross_validate(data, **run, executor=executor) == ft.cross_validate(data, **run)
    with pytest.raises(ft.DataError, match="this fold fails"):
        ft.cross_validate(noisy(), grow=fussy, folds=[0] * 20 + [1] * 70, executor=executor)


def test_a_dask_client_serves_as_an_executor_again_and_again():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "processes": False,
        "protocol": "tcp",
    }
    data = noisy()
    expected = ft.cross_validate(data, folds=3)
    with LocalCluster(n_workers=1, **options) as cluster, Client(cluster) as client:
        for _ in range(8):
            assert ft.cross_validate(data, folds=3, executor=client) == expected


def test_a_failure_cancels_the_folds_that_have_not_started():
    class Idle(ThreadPoolExecutor):
        def submit(self, work):
            futures.append(Future())
            return futures[-1]

    futures = []
    with pytest.raises(ft.DataError, match="this fold fails"):
        ft.cross_validate(noisy(rows=20), grow=fussy, folds=3, executor=Idle())
    assert [future.cancelled() for future in futures] == [True] * 3


def split_off(data, answers):
    testing = np.isin(np.arange(len(data)), answers["holdout"]["test_rows"])
    return data.take(~testing), data.take(testing)


@pytest.mark.parametrize("name", ["Hitters", "iris"])
def test_rpart_has_the_same_cross_validated_errors(name):
    data, answers = reference.load(name)
    training, _ = split_off(data, answers)
    scores = ft.cross_validate(training, grow=RPART, folds=np.arange(len(training)) % 10)
    scale = len(training) / float(scores[-1].step.cost)
    assert [
        (score.step.leaves - 1, score.error * scale, score.se * scale)
        for score in reversed(scores)
        if score.step.alpha < score.step.until
    ] == [
        pytest.approx((row["nsplit"], row["xerror"], row["xstd"]), rel=1e-9)
        for row in answers["holdout"]["rpart_1se_cptable"]
    ]


def test_the_default_choice_matches_rpart_with_half_the_leaves_of_scikit_learn():
    ours, theirs = [], []
    for name in ("credit-g", "diabetes", "iris", "soybean", "stagec", "vote"):
        data, answers = reference.load(name)
        training, testing = split_off(data, answers)
        tree, peers = ft.select(ft.cross_validate(training)), answers["holdout"]
        ours.append((ft.score(tree, testing), ft.leaf_count(tree)))
        theirs.append((peers["rpart_default"], peers["leaves"]["sklearn"]))
    (accuracy, leaves), (rpart_accuracy, sklearn_leaves) = np.mean([ours, theirs], axis=1)
    print(f"{accuracy=:.3f} {leaves=:.1f} {rpart_accuracy=:.3f} {sklearn_leaves=:.1f}")
    assert accuracy >= rpart_accuracy
    assert leaves < sklearn_leaves / 2


def test_scores_that_are_not_numbers_are_refused():
    steps = ft.pruning_path(ft.cart(ft.example("lenses")))
    with pytest.raises(ValueError, match="NaN"):
        ft.select(ft.Scored(step, float("nan"), 0) for step in steps)
