"""Selection over a family of sizes, and folds that a column gives."""

from fractions import Fraction

import numpy as np
import pytest

import funtree as ft
from funtree.selection.folds import assign
from tests import oracle
from tests.selection.test_selection import noisy

TASKS = ["classification", "regression"]


def row_losses(tree, data):
    return np.array([loss for _, loss in oracle.row_losses(tree, data)], float)


def family(data):
    return ft.best_by_size(ft.cart(data), max_leaves=7)


def with_column(name, cells):
    data = noisy()
    table = {column.name: column.cells() for column in (*data.features, data.target)}
    return ft.dataset({name: cells} | table, task="classification", keep=[name])


@pytest.mark.parametrize("task", TASKS)
def test_each_size_is_scored_by_its_own_predictions(task):
    data = noisy(task)
    trees, held = family(data.take(slice(60))), data.take(slice(60, None))
    scores = ft.validate(trees, data=held)
    assert [score.step.tree for score in scores] == [trees[k] for k in range(7, 0, -1)]
    for score in scores:
        losses = row_losses(score.step.tree, held)
        assert score.error == pytest.approx(losses.mean())
        assert score.se == pytest.approx(losses.std() / np.sqrt(len(held)))
    assert row_losses(ft.select(scores), held).mean() == pytest.approx(min(s.error for s in scores))


@pytest.mark.parametrize("task", TASKS)
def test_a_step_holds_for_the_alphas_at_which_it_is_cheapest(task):
    data = noisy(task)
    steps = [score.step for score in ft.validate(family(data), data=data)]
    for alpha in [step.alpha + nudge for step in steps for nudge in (0, Fraction(1, 999))]:
        cheapest = min(steps, key=lambda step: (step.cost + alpha * step.leaves, step.leaves))
        assert [step for step in steps if step.alpha <= alpha < step.until] == [cheapest]


@pytest.mark.parametrize("task", TASKS)
def test_each_fold_lends_its_largest_tree_within_the_size(task):
    data, folds = noisy(task), np.arange(90) % 3

    def grow(rows):  # the folds lack the even sizes
        return {k: t for k, t in family(rows).items() if k % 2 or len(rows) == 90}

    for score in ft.cross_validate(data, grow=grow, folds=folds):
        odd = score.step.leaves - 1 | 1
        losses = [
            row_losses(family(data.take(folds != k))[odd], data.take(folds == k)).mean()
            for k in range(3)
        ]
        assert score.fold_errors == pytest.approx(losses)
        assert score.error == pytest.approx(np.mean(losses))


def test_a_tree_that_serves_several_sizes_is_one_step():
    trees = family(noisy())
    scores = ft.validate({1: trees[1], 2: trees[2], 3: trees[2], 9: trees[4]}, data=noisy())
    assert [score.step.leaves for score in scores] == [4, 2, 1]
    with pytest.raises(ft.TreeError, match="at least one tree"):
        ft.validate({}, data=noisy())


def test_a_column_gives_the_folds_and_is_no_feature():
    labels = ["abc"[i % 3] for i in range(90)]
    data, methods = with_column("site", labels), {"cart": ft.cart}
    assert ft.cross_validate(data, folds="site") == ft.cross_validate(noisy(), folds=labels)
    assert ft.compare(data, methods=methods, folds="site") == ft.compare(
        noisy(), methods=methods, folds=labels
    )


def test_many_groups_are_dealt_whole_into_ten_folds():
    folds = assign(with_column("customer", np.arange(90) // 3), "customer", 0).reshape(30, 3)
    assert (folds == folds[:, :1]).all()
    assert np.bincount(folds[:, 0]).tolist() == [3] * 10


@pytest.mark.parametrize(
    ("cells", "name", "message"),
    [
        ([None] + [1, 2] * 44 + [1], "site", "'site' is missing in row"),
        ([1] * 90, "site", "two values in 'site'"),
        ([1, 2] * 45, "sight", "did you mean 'site'"),
        ([1, 2] * 45, "y", "names the target"),
    ],
)
def test_a_column_that_cannot_give_folds_is_refused(cells, name, message):
    with pytest.raises(ft.DataError, match=message):
        ft.cross_validate(with_column("site", cells), folds=name)
