"""The folds' AUC and Harrell's C, against each fold's own pruned tree."""

import pickle

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import funtree as ft

ROWS, FOLDS = 150, 3
FOLD = np.arange(ROWS) % FOLDS
DRAW = np.random.default_rng(0)
COLUMNS = {"x": DRAW.integers(0, 9, ROWS), "z": DRAW.integers(0, 9, ROWS)}
WEIGHTS = DRAW.integers(1, 5, ROWS) / 4
LABELS = COLUMNS["x"] + DRAW.normal(0, 3, ROWS) > 5
LIVES = {"died": DRAW.random(ROWS) < 0.7, "t": DRAW.exponential(1 + COLUMNS["x"]).round(2) + 1}


def by_fold(data, grow, measure):
    parts = [(data.take(k != FOLD), k == FOLD) for k in range(FOLDS)]
    figures = [measure(grow(training), held) for training, held in parts]
    return np.average(figures, weights=[WEIGHTS[held].sum() for _, held in parts])


@pytest.mark.parametrize("objective", [None, ft.objectives.log_loss, ft.objectives.balanced])
def test_the_auc_of_each_size_is_that_of_the_trees_in_the_folds(objective):
    data = ft.dataset(COLUMNS, target=LABELS, weight=WEIGHTS, objective=objective)

    def auc(tree, held):
        chances = ft.proba(tree, data.take(held))[:, 1]
        return roc_auc_score(LABELS[held], chances, sample_weight=WEIGHTS[held])

    def grow(rows):
        return {2**depth: ft.cart(rows, max_depth=depth) for depth in range(3)}

    scores = ft.cross_validate(data, grow=grow, folds=FOLD, importances=True)
    expected = [by_fold(data, ft.cart(max_depth=depth), auc) for depth in (2, 1, 0)]
    assert [score.concordance for score in scores] == pytest.approx(expected)
    assert pickle.loads(pickle.dumps(scores[0])).concordance == scores[0].concordance


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
@pytest.mark.parametrize("timed", [False, True])
def test_a_step_is_measured_by_its_stand_ins(timed):
    options = {"objective": ft.objectives.survival("died")} if timed else {"target": LABELS}
    data = ft.dataset(COLUMNS | (LIVES if timed else {}), weight=WEIGHTS, **options)
    grow = ft.cart(max_depth=3)
    scores = ft.cross_validate(data, grow=grow, folds=FOLD, importances=True)
    assert len(scores) > 3 and scores[-1].concordance == pytest.approx(0.5)

    def measure(tree, held):
        share = WEIGHTS[~held].sum() / WEIGHTS.sum()
        pruned = ft.prune(tree, alpha=share * float(step.alpha * step.until) ** 0.5)
        found = ft.evaluate(pruned, data.take(held))
        return found.concordance if timed else found.auc

    for score in scores[-3:-1]:
        step = score.step
        assert score.concordance == pytest.approx(by_fold(data, grow, measure))


def test_there_is_none_without_a_pair_in_any_fold():
    data = ft.example("loan15")
    assert ft.cross_validate(data, folds=15, importances=True)[0].concordance is None
    assert ft.cross_validate(ft.example("lenses"), importances=True)[0].concordance is None
