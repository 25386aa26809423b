"""Dask frames, and a real cluster of separate processes on the loopback interface."""

import os
import signal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import funtree as ft
from funtree.cli import main
from funtree.large import choosing, predict_into
from tests.large.folders import mixed, written

dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

SMALL = 200_000  # bytes: the top levels are streamed, and the rest gathered
GROW = ft.cart(max_depth=4)


@pytest.fixture(scope="module")
def client():
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return written(tmp_path_factory.mktemp("parts"), mixed(800), [0, 200, 450, 600])


@pytest.fixture(scope="module")
def frame():
    pandas = pa.table(mixed(500, classes=0)).to_pandas()
    return pandas.astype({"colour": "category", "count": "Int32"}).query("w > 0")


@pytest.mark.slow
def test_the_whole_job_on_a_cluster(client, folder, tmp_path):
    loaded = ft.read(folder, weight="w")
    local, remote = (ft.scan(folder, weight="w", memory=SMALL, executor=e) for e in (None, client))
    tree = GROW(remote)
    assert (tree, remote.schema) == (GROW(loaded), loaded.schema)
    assert ft.refit(tree, data=remote) == tree
    assert ft.evaluate(tree, data=remote) == ft.evaluate(tree, data=loaded)
    scores = ft.cross_validate(grow=ft.cart(max_depth=1), folds=2)
    assert list(scores(remote)) == list(scores(local))
    assert predict_into(tree, source=folder, folder=tmp_path / "out", executor=client) == 800
    said = pq.read_table(tmp_path / "out")["prediction"].to_pylist()
    assert said == ft.predict(tree, loaded).tolist()


def test_a_dask_frame_with_a_client_and_without(client, frame):
    parts = dd.from_pandas(frame, npartitions=4)
    parts = parts[parts.index.to_series() > 150]  # which leaves a partition empty
    loaded = ft.dataset(frame[frame.index > 150])
    for executor in None, client:
        scanned = ft.scan(parts, memory=SMALL, executor=executor)
        assert (scanned.schema, GROW(scanned)) == (loaded.schema, GROW(loaded))


@pytest.mark.filterwarnings("error")
def test_a_dask_frame_is_not_loaded(frame):
    with pytest.raises(ft.DataError, match=r"give it to scan\(\)"):
        ft.dataset(dd.from_pandas(frame, npartitions=2))


def test_a_workers_error_names_the_part_and_its_options(client, tmp_path):
    written(tmp_path, {"x": [1, 2, 3], "y": ["a", "b", None]}, [1])
    with pytest.raises(ft.DataError, match=r"part-1\.parquet: 1 row has no target") as caught:
        ft.scan(tmp_path, executor=client)
    assert ("drop_unlabelled", True) in caught.value.args[0].parts


@pytest.mark.slow
def test_killing_a_worker_during_a_fit_changes_nothing(client, folder, monkeypatch):
    scanned, fetch, killed = ft.scan(folder, memory=SMALL, executor=client), choosing.fetch, []

    def fetch_after_a_death(*arguments):
        if not killed:  # between the two passes of the first level, a worker that holds blocks
            holder = next(worker for worker, keys in client.has_what().items() if keys)
            killed.append(client.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        return fetch(*arguments)

    monkeypatch.setattr(choosing, "fetch", fetch_after_a_death)
    assert GROW(scanned) == GROW(ft.read(folder))
    assert killed


@pytest.mark.slow
def test_fit_on_a_scheduler(client, folder, capsys, monkeypatch):
    monkeypatch.chdir(folder.parent)  # which is not where the workers are
    line = ["fit", folder.name, "--max-depth", "2", "--no-prune"]
    assert main(line) == 0
    local = capsys.readouterr().out
    assert main([*line, "--scheduler", client.scheduler.address]) == 0
    assert capsys.readouterr().out == local


@pytest.mark.parametrize("address", ["tpc://127.0.0.1:1", "127.0.0.1"])
def test_a_mistyped_scheduler_is_refused_at_once(folder, capsys, address):
    assert main(["fit", str(folder), "--scheduler", address]) == 2
    assert "must be like tcp://HOST:8786" in capsys.readouterr().err


def test_workers_read_numbers_in_text_as_the_last_part_shows(client, tmp_path):
    tree = ft.branch(ft.AtMost("x", 1000), ft.leaf("low"), ft.leaf("high"))
    cells = {"x": ["1.500"] * 9 + ["2,5"]}
    sources = written(tmp_path / "in", cells, [3, 6]), dd.from_pandas(pd.DataFrame(cells), 3)
    for i, source in enumerate(sources):
        predict_into(tree, source=source, folder=tmp_path / f"out{i}", executor=client)
        found = pq.read_table(tmp_path / f"out{i}")["prediction"].to_pylist()
        assert found == ["high"] * 9 + ["low"]
