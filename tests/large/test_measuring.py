"""The rest of the job on a Scan gives what it gives in memory."""

import errno

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import funtree as ft
from funtree import DataError, objectives
from funtree.large import predict_into
from funtree.large.store import dealt
from tests.large.folders import both, mixed, written

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

SMALL = 300_000  # bytes: blocks of about 60 rows
CASES = [
    (3, {"ignore": "w"}),
    (2, {"weight": "w", "objective": objectives.log_loss}),
    (3, {"objective": objectives.balanced}),
    (0, {"weight": "w"}),
]


def grown_elsewhere(classes, **options):
    return ft.cart(
        ft.dataset(pa.table(mixed(200, classes=classes, seed=1)), **options), max_depth=4
    )


@pytest.mark.parametrize(("classes", "options"), CASES)
@pytest.mark.parametrize("own_objective", [True, False])
def test_refit_validate_and_evaluate(tmp_path, classes, options, own_objective):
    tree = grown_elsewhere(classes, **options)
    options = options if own_objective else options | {"objective": None}
    folder = written(tmp_path, mixed(150, classes=classes), [3, 3, 80])
    loaded, scanned = both(folder, SMALL, **options)
    family = {ft.leaf_count(each): each for each in (tree, ft.collapse(tree))}
    for call in (
        lambda data: ft.refit(tree, data=data),
        lambda data: ft.refit(tree, data=data, keep_predictions=True),
        lambda data: list(ft.validate(tree, data=data)),
        lambda data: [(each.error, each.se) for each in ft.validate(family, data=data)],
        lambda data: ft.evaluate(ft.model(tree, data=data), data=data),
    ):
        assert call(scanned) == call(loaded)


def test_a_tree_of_medians_is_measured_by_its_own_loss(tmp_path):
    tree = grown_elsewhere(0, objective=objectives.absolute)
    loaded, scanned = both(written(tmp_path, mixed(150, classes=0)), SMALL)
    assert list(ft.validate(tree, data=scanned)) == list(ft.validate(tree, data=loaded))
    assert ft.evaluate(tree, data=scanned) == ft.evaluate(tree, data=loaded)


def test_a_policy_is_counted(tmp_path):
    policy = ft.branch(ft.AtMost("real", 99), ft.leaf("b"), ft.leaf("z"))
    loaded, scanned = both(written(tmp_path, mixed(150, classes=1) | {"y": ["b"] * 150}), SMALL)
    for keep in True, False:
        counted = ft.refit(policy, data=scanned, keep_predictions=keep)
        assert counted == ft.refit(policy, data=loaded, keep_predictions=keep)


@pytest.mark.parametrize("objective", [None, objectives.brier])
def test_an_unseen_label_is_judged_by_the_whole_table_and_not_by_its_part(tmp_path, objective):
    tree, table = grown_elsewhere(2, objective=objective), mixed(100, classes=2)
    table["y"][:10] = "z"
    loaded, scanned = both(written(tmp_path, table, [10]), SMALL)
    for call in ft.evaluate, ft.refit, lambda tree, data: list(ft.validate(tree, data=data)):
        with pytest.warns(ft.DataWarning, match="'z' in 10 of 100 rows") as caught:
            found = call(tree, data=scanned)
        assert len(caught) == 1
        assert found == call(tree, data=loaded)


@pytest.mark.parametrize(("classes", "options"), CASES)
def test_cross_validation_equals_that_in_memory_on_the_same_folds(tmp_path, classes, options):
    loaded, scanned = both(written(tmp_path, mixed(200, classes=classes), [70]), SMALL, **options)
    scores = ft.cross_validate(grow=ft.cart(max_depth=2), seed=4)
    assert list(scores(scanned, folds=3)) == list(scores(loaded, folds=dealt(np.arange(200), 3, 4)))


def test_folds_are_even_and_follow_neither_the_order_of_the_rows_nor_another_seed():
    folds, others = (dealt(np.arange(1000), 5, seed) for seed in (0, 1))
    assert np.bincount(folds).tolist() == [200] * 5
    assert len(set(folds[::5])) == 5
    assert 0.1 < (folds == others).mean() < 0.3


def test_what_cannot_be_measured(tmp_path):
    scanned = ft.scan(written(tmp_path, mixed(20)), ignore="real")
    for call, message in [
        (ft.cross_validate(folds="colour"), "folds= is a count"),
        (ft.cross_validate(folds=21), "21 folds need as many rows"),
        (ft.cross_validate(executor=map), "give scan the executor"),
        (lambda data: ft.validate(grown_elsewhere(0), data=data), "the tree is for regression"),
        (lambda data: ft.evaluate(grown_elsewhere(3), data=data), "no column 'real'"),
    ]:
        with pytest.raises(ValueError, match=message):
            call(scanned)


def test_predictions_are_written_in_the_order_of_the_rows(tmp_path):
    tree, table = grown_elsewhere(3), pa.table(mixed(300)).drop_columns("y")
    table = table.append_column("prediction", pa.array(range(300)))
    source, folder = written(tmp_path / "in", table, [0, 100], row_group_size=90), tmp_path / "out"
    options = {"keep": "prediction", "proba": True, "memory": SMALL}
    assert predict_into(tree, source=source, folder=folder, **options) == 300
    found = pq.read_table(folder)
    assert found.column_names == ["input_prediction", "prediction", "p_a", "p_b", "p_c"]
    assert found["input_prediction"].to_pylist() == list(range(300))
    assert found["prediction"].to_pylist() == ft.predict(tree, table).tolist()
    assert found["p_c"].to_pylist() == ft.proba(tree, table)[:, 2].tolist()
    with pytest.raises(FileExistsError, match="out"):
        predict_into(tree, source=source, folder=folder)
    assert predict_into(ft.leaf(0.5), source=source, folder=tmp_path / "all") == 300
    with pytest.raises(DataError, match="no column 'size'"):
        predict_into(ft.branch(ft.IsKnown("size"), tree, tree), source=source, folder=folder)


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")])
def test_an_unfinished_folder_is_removed(tmp_path, monkeypatch, fault):
    def failing(*_):
        raise fault

    source = written(tmp_path / "in", mixed(9))
    monkeypatch.setattr(pq.ParquetWriter, "write_table", failing)
    with pytest.raises(type(fault)) as caught:
        predict_into(ft.leaf("a"), source=source, folder=tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
    assert getattr(caught.value, "filename", "out").endswith("out")


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
@pytest.mark.parametrize("classes", [0, 3])
def test_a_model_is_refitted_as_in_memory(tmp_path, classes):
    old = ft.read(written(tmp_path / "old", mixed(120, classes=classes, seed=5)), ignore="w")
    old = old.take(~old.column("real").missing())
    model = ft.model(ft.cart(old, max_depth=3), old, fill=True)
    folder = written(tmp_path / "new", mixed(150, classes=classes), [3, 80])
    loaded, scanned = both(folder, SMALL, weight="w")
    refitted = ft.refit(model, scanned)
    assert refitted == ft.refit(model, loaded)
    assert refitted.tree != ft.refit(model.tree, scanned)
    assert (model.schema["real"].gaps, refitted.schema["real"].gaps) == (False, True)
    assert set(model.schema["shop"].levels) < set(refitted.schema["shop"].levels)
