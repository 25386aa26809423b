"""Models, and every kind of builder, through selection."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

import funtree as ft
from tests.large.folders import both, written

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")


def columns(seed, rows=60, *, blank=False):
    """`z` nearly repeats `x`, which decides the label, so a filler can stand in for a blank."""
    rng = np.random.default_rng(seed)
    x = rng.integers(6, size=rows).astype(float)
    y = np.where((x % 3 == 0) != (rng.random(rows) < 0.1), "a", "b")
    z = x + (rng.random(rows) < 0.2)
    return {"x": np.where(blank & (np.arange(rows) % 2 == 0), np.nan, x), "z": z, "y": y}


def filling(rows):
    return ft.model(ft.cart(rows), rows, fill=True)


DATA, HELD = ft.dataset(columns(0)), columns(1, blank=True)
MODEL = filling(DATA)


def error_rate(subject, data):
    return np.mean(ft.predict(subject, data) != data.target.cells())


def test_the_steps_of_a_model_are_models_that_fill_in_the_rows():
    held = ft.dataset(HELD)
    scores = ft.validate(MODEL, held)
    assert [score.step for score in scores] == list(ft.pruning_path(MODEL))
    assert [score.error for score in scores] == [error_rate(s.step.tree, held) for s in scores]
    assert scores[0].error != ft.validate(MODEL.tree, held)[0].error
    assert ft.select(scores) == MODEL.with_tree(ft.select(scores).tree)
    assert ft.pipe(MODEL, ft.validate(data=HELD), ft.select) == ft.select(scores)
    assert pickle.loads(pickle.dumps(scores)) == scores
    assert "chosen" in repr(scores)


def test_a_family_of_models_gives_models_and_reads_every_column_that_any_needs():
    on_z = ft.model(ft.cart(ft.dataset(columns(0), ignore="x"), max_depth=1), DATA)
    family = {2: on_z, 3: ft.model(ft.cart(ft.dataset(columns(0), ignore="z"), max_depth=3), DATA)}
    scores = ft.validate(family, HELD)
    assert [score.step.tree for score in scores] == [family[3], family[2]]
    assert [s.error for s in scores] == [error_rate(s.step.tree, ft.dataset(HELD)) for s in scores]
    assert isinstance(ft.select(scores), ft.Model)
    assert "chosen" in repr(scores)


def test_reduced_error_pruning_of_a_model_is_judged_on_filled_rows():
    blank = HELD | {"x": np.full(60, np.nan)}
    held, pruned = ft.dataset(blank), ft.prune_reduced_error(MODEL, blank)
    every = map(MODEL.with_tree, ft.pruned_subtrees(MODEL.tree))
    assert pruned == min(every, key=lambda each: (error_rate(each, held), ft.leaf_count(each)))
    assert pruned.tree != ft.prune_reduced_error(MODEL.tree, held)


@pytest.mark.parametrize("stage", [ft.validate, ft.evaluate, ft.score, ft.segments])
def test_a_model_fills_in_a_scan_as_it_does_a_dataset_or_a_plain_table(tmp_path, stage):
    loaded, scanned = both(written(tmp_path, HELD, [7, 30]))
    assert stage(MODEL, scanned) == stage(MODEL, loaded) == stage(data=HELD)(MODEL)
    with pytest.raises(ft.DataError, match="expected a Dataset"):
        stage(MODEL.tree, HELD)


def test_a_builder_of_models_is_cross_validated_on_a_scan(tmp_path):
    _, scanned = both(written(tmp_path, columns(0), [20]))
    bare = ft.cross_validate(scanned, folds=2)
    scores = ft.cross_validate(scanned, grow=lambda rows: ft.model(ft.cart(rows), rows), folds=2)
    assert ft.select(scores) == ft.model(ft.select(bare), scanned)


def test_each_fold_is_filled_in_by_its_own_model():
    table, folds = columns(0), np.arange(60) % 3
    table["x"][folds == 0] = np.nan  # so only the model that never sees this fold has a filler
    data = ft.dataset(table)
    expected = [error_rate(filling(data.take(folds != k)), data.take(folds == k)) for k in range(3)]
    filled, bare = ft.compare(data, methods={"filled": filling, "bare": ft.cart}, folds=folds)
    assert list(filled.fold_errors) == expected != list(bare.fold_errors)
    scores = ft.cross_validate(data, grow=lambda rows: {99: filling(rows)}, folds=folds)
    assert list(scores[0].fold_errors) == expected
    scores = ft.cross_validate(data, grow=filling, folds=folds)
    assert [score.step for score in scores] == list(ft.pruning_path(filling(data)))
    assert scores[0].error != ft.cross_validate(data, folds=folds)[0].error


def test_an_optimum_is_its_tree_and_a_family_is_compared_by_its_largest():
    optimal, search = ft.optimal_tree(max_depth=2), ft.search(max_leaves=4, taught=False)
    by_hand = {"optimal": lambda rows: optimal(rows).tree, "search": lambda rows: search(rows)[4]}
    assert ft.cross_validate(DATA, grow=optimal, folds=2) == ft.cross_validate(
        DATA, grow=by_hand["optimal"], folds=2
    )
    methods = {"optimal": optimal, "search": search}
    assert ft.compare(DATA, methods=methods, folds=2) == ft.compare(DATA, methods=by_hand, folds=2)
    with pytest.raises(ft.TreeError, match="grow gave Table, not a tree"):
        ft.cross_validate(DATA, grow=ft.cross_validate(folds=2), folds=2)


def test_near_ties_are_settled_from_what_another_process_sends_back():
    data = ft.dataset(columns(0), objective=ft.objectives.balanced)
    scores = ft.cross_validate(data, grow=filling, folds=3)
    assert len({score.error for score in scores}) < len(scores)
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        assert ft.cross_validate(data, grow=filling, folds=3, executor=pool) == scores
