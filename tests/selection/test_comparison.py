from concurrent.futures import ProcessPoolExecutor
from math import sqrt
from statistics import fmean, variance

import numpy as np
import pytest
from hypothesis import given, settings

import funtree as ft
from tests import oracle
from tests.pruning.cases import tables, tasks

METHODS = {"full": ft.cart, "stump": ft.cart(max_depth=1), "root": ft.cart(max_depth=0)}
LENSES = ft.example("lenses")


@settings(max_examples=25)
@given(tasks.flatmap(lambda task: tables(task, min_rows=4)))
def test_each_figure_is_that_of_growing_and_predicting(data):
    folds = np.arange(len(data)) % 2
    for row, grow in zip(
        ft.compare(data, methods=METHODS, folds=folds), METHODS.values(), strict=True
    ):
        trees = [grow(data.take(folds != k)) for k in range(2)]
        losses = [oracle.row_losses(tree, data.take(folds == k)) for k, tree in enumerate(trees)]
        assert row.fold_errors == pytest.approx([oracle.estimate(each)[0] for each in losses])
        assert row.error == pytest.approx(oracle.estimate(losses[0] + losses[1])[0])
        assert row.fold_leaves == tuple(map(ft.leaf_count, trees))
        assert row.leaves == fmean(row.fold_leaves)


def test_standard_errors_allow_for_the_overlap():
    full, stump, root = ft.compare(LENSES, methods=METHODS, folds=4)
    widening = 1 / 4 + 6 / 18  # six rows are held out, and eighteen train
    gaps = np.subtract(root.fold_errors, full.fold_errors)
    assert variance(gaps) > 0
    assert full.se == pytest.approx(sqrt(widening * variance(full.fold_errors)))
    assert root.difference == pytest.approx(root.error - full.error)
    assert root.difference_se == pytest.approx(sqrt(widening * variance(gaps)))
    assert root.versus(full) == (root.difference, root.difference_se)
    assert stump.versus(root).mean == pytest.approx(stump.error - root.error)
    assert (full.difference, full.difference_se) == (0, 0)


def test_the_folds_are_those_of_cross_validation_on_any_executor():
    table = ft.compare(LENSES, methods=METHODS, folds=5, seed=3)
    root = ft.cross_validate(LENSES, folds=5, seed=3)[-1]
    assert table[-1].fold_errors == root.fold_errors
    assert table[-1].error == pytest.approx(root.error)
    assert table.records()[0]["fold_leaves"] == list(table[0].fold_leaves)
    with ProcessPoolExecutor(1) as pool:
        assert ft.compare(LENSES, methods=METHODS, folds=5, seed=3, executor=pool) == table


@settings(max_examples=25)
@given(tasks.flatmap(lambda task: tables(task, min_rows=4)))
def test_a_steps_error_is_the_weighted_mean_of_its_folds(data):
    folds = np.arange(len(data)) % 2
    shares = ft.compare(data, methods={"any": ft.cart}, folds=folds)[0].fold_shares
    for score in ft.cross_validate(data, folds=folds):
        assert fmean(score.fold_errors, shares) == pytest.approx(score.error)
    assert ft.validate(ft.cart(data), data=data)[0].fold_errors == ()


def test_what_is_refused():
    for methods in {}, [ft.cart], {"tree": ft.cart(LENSES)}:
        with pytest.raises(ValueError, match="methods must name"):
            ft.compare(LENSES, methods=methods)
    with pytest.raises(ft.TreeError, match="'scores' gave Table"):
        ft.compare(LENSES, methods={"scores": ft.cross_validate(folds=2)})
    a, b = (ft.compare(LENSES, methods=METHODS, folds=k)[0] for k in (2, 3))
    with pytest.raises(ValueError, match="same folds"):
        a.versus(b)


def test_a_method_may_give_a_model():
    data = ft.dataset({"x": range(30), "z": range(30), "y": list("aab" * 5 + "b" * 15)})
    methods = {"tree": ft.cart, "model": lambda rows: ft.model(ft.cart(rows), data=rows)}
    tree, model = ft.compare(data, methods=methods, folds=3)
    assert (model.fold_errors, model.fold_leaves) == (tree.fold_errors, tree.fold_leaves)
    filling = {"filled": lambda rows: ft.model(ft.cart(rows), data=rows, fill=True)}
    assert ft.compare(data, methods=filling, folds=3)[0].fold_errors == tree.fold_errors
