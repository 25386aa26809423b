"""A Scan understands its table as `read` does, and says what it cannot use."""

import errno
import gc
import os
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import funtree as ft
from funtree import DataError, objectives
from funtree.large import engines
from funtree.large.engines import Budget
from tests.large.folders import TINY, both, mixed, written

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

N = np.arange(60)
DOUBTFUL = {
    "customer_id": N * 3,
    "row_no": N // 2,
    "order id": N + 0.5,
    "name": [f"person {n}" for n in N],
    "town": np.array(["Oslo", "oslo", "Bergen", " ", None])[N % 5],
    "late": [None] * 40 + ["x", "y"] * 10,
    "price": (N % 15 * 1.5).astype(str),
    "nothing": pa.nulls(60),
    "w": N % 4,
    "y": np.array(["yes", "Yes", "no"])[N % 3],
}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"keep": ["NAME", "customer_id"], "ignore": "town"},
        {"categorical": ["customer_id", "price"], "weight": "w"},
        {"target": "late", "drop_unlabelled": True, "weight": "w", "keep": "w"},
        {"target": "row_no"},
        {"target": "w", "task": "classification", "objective": objectives.balanced},
        {"ignore": list(DOUBTFUL)[1:-1]},
    ],
)
def test_the_same_columns_levels_ids_and_notes_as_read(tmp_path, options):
    loaded, scanned = both(written(tmp_path, DOUBTFUL, [0, 7, 33]), **options)
    assert (scanned.schema, scanned.notes) == (loaded.schema, loaded.notes)
    assert (scanned.summary, scanned.names) == (loaded.summary, loaded.names)
    assert scanned.missing == tuple(column.missing().sum() for column in loaded.features)
    assert ft.stats_of(scanned) == ft.stats_of(loaded)
    assert ft.model(ft.cart(scanned), data=scanned) == ft.model(ft.cart(loaded), data=loaded)


def test_notes_are_warnings_and_are_printed(tmp_path):
    with pytest.warns(ft.DataWarning) as caught:
        scanned = ft.scan(written(tmp_path, DOUBTFUL))
    assert tuple(str(each.message) for each in caught) == scanned.notes
    assert {each.filename for each in caught} == {__file__}
    assert "note: column 'name' is left out" in repr(scanned)


def test_hive_folders_patterns_lists_and_widened_types(tmp_path):
    for year, size in (2023, [1, 2, 3]), (2024, [1.5, None, 9.0]):
        written(tmp_path / f"year={year}", {"size": size, "y": list("aab")}, [1], row_group_size=1)
    files = sorted(map(str, tmp_path.rglob("*.parquet")))
    for source in tmp_path, f"{tmp_path}/*/*.parquet", files, files[1]:
        scanned = ft.scan(source, memory=TINY)
        loaded = ft.read([source] if source == files[1] else source)
        assert scanned.names == ("year", "size")
        assert (scanned.schema, ft.cart(scanned)) == (loaded.schema, ft.cart(loaded))


def test_files_that_pandas_and_polars_wrote(tmp_path):
    sizes = pd.Categorical.from_codes(N // 25, ["small", "medium", "large", "huge"], ordered=True)
    frame = pd.DataFrame({"size": sizes, "kind": pd.Categorical(list("pq") * 30), "y": N / 7})
    frame.rename_axis("place").to_parquet(tmp_path / "pandas.parquet", row_group_size=25)
    pl.from_pandas(frame).write_parquet(tmp_path / "polars.parquet", row_group_size=25)
    for file in tmp_path.iterdir():
        loaded, scanned = both(file)
        assert scanned.schema == loaded.schema
        assert ft.cart(scanned, max_depth=3) == ft.cart(loaded, max_depth=3)


def test_ids_are_known_without_holding_all_their_values(tmp_path, monkeypatch):
    monkeypatch.setattr(Budget, "levels", 5000)
    n = np.arange(12_000)
    table = {"id": n, "user id": n // 2, "name": n.astype(str) + "x", "y": n % 2}
    folder = written(tmp_path, table | {"town": (n // 2).astype(str) + "x"}, [5000])
    loaded, scanned = both(folder, "10MB", target="y", ignore="town")
    assert (scanned.names, scanned.notes) == (("user id",), loaded.notes)
    with pytest.raises(DataError, match=r"'town' has over 5,000 categories.*ignore="):
        ft.scan(folder, target="y")
    with pytest.raises(DataError, match=r"'id' .* may be an id: name it in ignore= or keep="):
        ft.scan(written(tmp_path / "doubt", {"id": n * 9 // 10, "x": n, "y": n % 2}))


WORDS = pa.array(["u", "v"])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (WORDS, WORDS.dictionary_encode()),
        (WORDS.dictionary_encode(), WORDS.cast(pa.large_string())),
        (WORDS, pa.array(["v", "w"], pa.string_view())),
        (pa.nulls(2, pa.float64()), WORDS),  # as pandas writes a chunk that has only gaps there
        (WORDS.dictionary_encode(), pa.nulls(2, pa.int32())),  # and DuckDB
        (pa.array([], pa.float64()), WORDS),
        (pa.array([2**60 + 1, 2**60 + 2]), pa.nulls(2, pa.float64())),
        (pa.array([1, 2], pa.timestamp("ms", "UTC")), pa.array([3, 4], pa.timestamp("us", "CET"))),
    ],
)
def test_parts_that_hold_one_kind_of_cell_in_different_ways(tmp_path, one, other):
    for i, x in enumerate([one, other]):
        y = WORDS[: len(x)]
        pq.write_table(pa.table({"x": x, "y": y}), tmp_path / f"{i}.parquet")
    cells = {"x": one.to_pylist() + other.to_pylist()}
    expected = ft.dataset(cells | {"y": WORDS[: len(one)].to_pylist() + WORDS.to_pylist()})
    for data in both(tmp_path):
        assert (data.schema, ft.cart(data)) == (expected.schema, ft.cart(expected))


GOOD = {"x": [1.0, 2.0], "w": [1.0, 0.0], "y": [0.5, 1.5]}


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ({"z": [1, 2]}, "only one of them has 'z'"),
        ({"x": ["a", "b"]}, "disagrees .*: its column 'x' holds string, and theirs double"),
        ({"y": [1.0, None]}, "1 row has no target 'y', the first being row 2"),
        ({"y": [1.0, np.inf]}, "is infinite in row 2"),
        ({"w": [0.0, -1.0]}, "the weight 'w' is -1 in row 2"),
    ],
)
def test_an_error_names_the_part(tmp_path, odd, message):
    pq.write_table(pa.table(GOOD | odd), written(tmp_path, GOOD) / "part-1.parquet")
    with pytest.raises(DataError, match=rf"part-1\.parquet.*{message}"):
        ft.scan(tmp_path, weight="w")


@pytest.mark.parametrize("damage", [lambda b: b[:-20], lambda b: b[:4] + b"\xff" * 60 + b[64:]])
def test_a_damaged_part_is_named(tmp_path, damage):
    file = written(tmp_path, mixed(50), [25]) / "part-1.parquet"
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(DataError, match=r"part-1\.parquet: it is a damaged Parquet file"):
        ft.scan(tmp_path)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (GOOD, {"target": [1, 2]}, "target= is one column's name"),
        (GOOD, {"target": "q"}, "no column 'q'"),
        (GOOD, {"objective": objectives.absolute}, "absolute needs the rows in memory"),
        (GOOD, {"objective": objectives.brier, "task": "regression"}, "is for classification"),
        (GOOD, {"memory": "lots"}, "a size such as 1GB"),
        (GOOD, {"executor": map}, "must be a Dask Client"),
        (GOOD | {"w": [0, 0]}, {"weight": "w"}, "are all zero"),
        ({"x": [1, 2, 3], "y": [1, 2, 3]}, {}, "may be classes or amounts"),
        ({"x": pa.array([], "int8"), "y": pa.array([], "int8")}, {}, "has no rows"),
        ({"x": [*map(str, N[1:]), "?!"], "y": N % 2}, {}, r"row 60 .* holds '\?!', among numbers"),
        ({"x": [[1], [2]], "y": [0, 1]}, {}, "a value of type list"),
        ({"x": [0, 1], "y": [2**60 + 1, 0]}, {"task": "regression"}, "more digits than a float"),
    ],
)
def test_what_a_scan_refuses(tmp_path, table, options, message):
    with pytest.raises(ValueError, match=message):
        ft.scan(written(tmp_path, table), **options)


def test_what_needs_the_rows_says_so_at_once(tmp_path):
    loaded, scanned = both(written(tmp_path, GOOD))
    tree, medians = ft.cart(loaded), ft.cart(loaded.with_objective(objectives.absolute))
    for call in (
        *(ft.c45, ft.id3, ft.gains, ft.candidates, ft.dataset, ft.search),
        ft.cart(monotone={"x": 1}),
        ft.cross_validate(grow=ft.id3, folds=2),
        lambda data: ft.predict(tree, data),
        lambda data: ft.prune_reduced_error(tree, data=data),
        lambda data: ft.refit(medians, data=data),
        lambda data: ft.model(tree, data=data, fill=True),
    ):
        with pytest.raises(DataError, match="needs the rows in memory"):
            call(scanned)
    with pytest.raises(DataError, match=r"not dict: for a table in memory, use dataset\(\)"):
        ft.scan(GOOD)


def test_a_lazy_frame_is_not_loaded_in_silence():
    with pytest.warns(ft.DataWarning, match="lazy frame is loaded into memory"):
        assert len(ft.dataset(pl.LazyFrame(GOOD))) == 2


def test_the_temporary_file_has_no_name_and_goes_with_the_scan(tmp_path, monkeypatch):
    files, make = [], tempfile.TemporaryFile
    (spare := tmp_path / "spare").mkdir()

    def opened(**options):
        files.append(make(dir=spare, **options))
        return files[-1]

    monkeypatch.setattr(engines.tempfile, "TemporaryFile", opened)
    scanned = ft.scan(written(tmp_path / "table", mixed(100)), memory=TINY)
    (file,) = files
    assert os.fstat(file.fileno()).st_size > 100 * 7 * 10
    assert not list(spare.iterdir())
    del scanned
    gc.collect()
    assert file.closed


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(engines.tempfile, "TemporaryFile", lambda **_: open("/dev/full", "wb"))  # noqa: SIM115
    with pytest.raises(OSError, match="set TMPDIR") as caught:
        ft.scan(written(tmp_path, mixed(100)), memory=TINY)
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, tempfile.gettempdir())


def test_a_page_that_fails_its_checksum_is_damage(tmp_path):
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    file = written(tmp_path, GOOD, write_page_checksum=True, **plain) / "part-0.parquet"
    file.write_bytes(file.read_bytes().replace(np.float64(2).tobytes(), np.float64(3).tobytes()))
    for door in ft.read, ft.scan:
        with pytest.raises(DataError, match=r"part-0\.parquet: it is a damaged"):
            door(tmp_path)


def test_a_pattern_passes_over_the_drafts_of_a_writer(tmp_path):
    written(written(tmp_path / "_mine", GOOD) / "_temporary", GOOD)
    assert len(ft.scan(tmp_path / "_mine" / "**" / "*.parquet")) == 2


@pytest.mark.parametrize("log", [".hoodie/hoodie.properties", "metadata/v1.metadata.json"])
def test_tables_that_keep_their_history_are_refused(tmp_path, log):
    (written(tmp_path, GOOD) / log).parent.mkdir()
    (tmp_path / log).touch()
    with pytest.raises(DataError, match="deleted rows"):
        ft.scan(tmp_path)
