"""Tables in files and folders are read whole and as written, and no output harms one."""

import copy
import os
import pickle
import re
import signal
import stat
import subprocess
import sys
from datetime import UTC, date, datetime, time
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import funtree as ft
from funtree.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")
posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and signals")

INPUTS = Path(__file__).parents[1] / "inputs"
ROWS = pa.table({"x": [1.5, 2.5, 3.5, 4.5], "y": ["u", "u", "v", "v"]})


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*names, table=ROWS, **options):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(table, path, **options)


def everything():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def cells(data):
    return {column.name: column.cells() for column in (*data.features, data.target)}


# ARFF. The expected cells are those that Weka 3.6.14 reads.


def arff_cells(declared, *words):
    rows = "".join(f"{word},u\n" for word in words)
    text = f"@relation r\n@attribute x {declared}\n@attribute y {{u}}\n@data\n{rows}"
    return cells(ft.read(BytesIO(text.encode())))["x"]


def test_an_arff_file_has_the_dates_and_numbers_that_weka_reads():
    found = cells(ft.read(INPUTS / "dates.arff"))
    assert (found["day"], found["dose"]) == ([date(2024, 1, 2), date(2023, 3, 4)], [1.5, 2])


def test_a_percent_sign_starts_a_comment_only_outside_quotes():
    assert cells(ft.read(INPUTS / "percent.arff")) == {
        "rate": ["5%", "10%"],
        "taken": ["no", "yes"],
    }


@pytest.mark.parametrize(
    ("declared", "word", "expected"),
    [
        ("date yyyyMMdd", "20240102", date(2024, 1, 2)),
        ("date 'yy/MM/dd'", "24/01/02", date(2024, 1, 2)),
        ("date 'yy/MM/dd'", "65/01/02", date(1965, 1, 2)),
        ("date 'yyyy年dd日MM月'", "2024年02日01月", date(2024, 1, 2)),
        ("date 'yyyy-MM'", "2024-03", date(2024, 3, 1)),
        ("date 'yyyy-dd-MM h:mm a'", "'2024-02-01 1:05 PM'", datetime(2024, 1, 2, 13, 5)),
        ("date 'mm:ss.S'", "10:30.5", time(0, 10, 30, 5000)),
        ("date 'yyyyMMddHHZ'", "2024010203+0100", datetime(2024, 1, 2, 2, tzinfo=UTC)),
        ("integer [1,9]", "2.5", 2.5),
        ("{NA,1}", "NA", "NA"),
        ("{'?',a} % it's {so}", "'?'", "?"),
        ("string", r"'it\'s \q'", "it's q"),
    ],
)
def test_an_arff_cell_is_what_its_declaration_says(declared, word, expected):
    assert arff_cells(declared, word, "?") == [expected, None]


# Workbooks


def workbook(column):
    book = openpyxl.Workbook()
    for row in [("x", "y"), *((cell, "uv"[i % 2]) for i, cell in enumerate(column * 2))]:
        book.active.append(row)
    book.save("book.xlsx")
    return "book.xlsx"


@pytest.mark.parametrize(
    "column",
    [
        ["1.1", "1.10"],
        [1.1, "1.10"],
        ["1.2", "1.10", "2"],
        ["1000", "1E3", "5", "+5"],
        [f"1.{minor}" for minor in range(30)],
    ],
)
def test_text_cells_that_numbers_would_garble_are_categories(column):
    file, written = workbook(column), list(map(str, column * 2))
    assert cells(ft.read(file))["x"] == cells(ft.read(file, target="x"))["x"] == written
    assert cells(ft.read(file, numeric="x"))["x"] == list(map(float, written))
    data = ft.read(file, target="y")
    model = ft.model(ft.cart(data), data=data)
    assert ft.predict(model, ft.read_rows(file, model)).tolist() == ft.predict(model, data).tolist()


@pytest.mark.parametrize("column", [["1.50", "2.25", "3"], ["1.0", "2.25"], [1.5, 2.25, "3.10"]])
def test_amounts_in_text_cells_are_numbers(column):
    assert cells(ft.read(workbook(column)))["x"] == list(map(float, column * 2))


@pytest.mark.parametrize(
    ("column", "words", "options", "expected"),
    [
        ([*range(11), 1.1, "1.10"], "row 13 .* numeric= or categorical=", {"numeric": "x"}, 1.1),
        ([1.234, "2,5"], "row 2 .* same decimal= mark", {"decimal": ","}, 1.234),
    ],
)
def test_text_cells_at_odds_with_the_numbers_are_asked_about(column, words, options, expected):
    with pytest.raises(ft.DataError, match=words):
        ft.read(workbook(column))
    assert cells(ft.read("book.xlsx", **options))["x"][-2] == expected


# The parts of a folder


@pytest.mark.parametrize("load", [ft.read, ft.scan])
def test_a_part_is_known_by_its_content(load):
    write("t/a.parquet", "t/b.PARQUET", "t/c.snappy", "t/part.0")
    Path("t/notes.txt").write_text("no table")
    assert len(load("t")) == 16


@posix
@pytest.mark.parametrize("source", ["t", "t/*", "t/*/*.parquet"])
def test_a_linked_folder_is_read_once(source):
    write("t/old/a.parquet", "elsewhere/b.parquet")
    for link, target in {"new": "../elsewhere", "latest": "old", "old/again": "."}.items():
        Path("t", link).symlink_to(target)
    assert len(ft.read(source)) == 8


def test_a_folder_that_a_pattern_matches_stands_for_its_parts():
    write("t/a.parquet", "t/b.parquet/part-0.parquet")
    assert len(ft.read("t/*.parquet")) == 8


@posix
def test_rows_that_cannot_be_read_are_named():
    write("t/a.parquet", "u/a.parquet")
    Path("t/b.csv").write_text("x,y\n1,u\n")
    Path("u/2024").symlink_to("unmounted")
    for folder, name in ("t", r"b\.csv"), ("u", "2024"):
        with pytest.raises(ft.DataError, match=name):
            ft.read(folder)
    assert len(ft.read("t/*.parquet")) == 4


def test_the_index_that_dask_or_pandas_stores_is_no_column():
    dd = pytest.importorskip("dask.dataframe")
    frame = ROWS.to_pandas().set_axis([7, 3, 9, 1])
    dd.from_pandas(frame, npartitions=2, sort=False).to_parquet("t")
    frames = pl.read_parquet("t"), pq.read_table("t"), pa.Table.from_pandas(frame)
    for data in ft.read("t"), ft.scan("t"), *map(ft.dataset, frames):
        assert data.schema.columns == ("x", "y")


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/x", "metadata/v1.metadata.json"])
def test_no_piece_of_a_versioned_table_is_read(log, capsys):
    part = "lake/t/data/k=1/a.parquet"
    write(part, f"lake/t/{log}", "lake/export/a.parquet")
    for source in "lake/t/**/*.parquet", "lake/t/data/k=1", "lake", part, [part]:
        for load in ft.read, ft.scan:
            with pytest.raises(ft.DataError, match="deleted rows"):
                load(source)
    ft.save(ft.cart(ft.read("lake/export")), path="tree.json")
    assert main(["predict", "tree.json", part]) == 2
    assert "deleted rows" in capsys.readouterr().err


# Outputs


@pytest.mark.parametrize(
    "line",
    [
        "fit t/ --save t/a.parquet",
        "fit t --report t/k=2/../a.parquet",
        "fit t/*.parquet --save ./t/a.parquet",
        "fit t --memory 1MB --save t/a.parquet",
        "fit one.parquet --validate t --save t/a.parquet",
        "path t --certificate t/a.parquet",
        "fit t --save t/new.parquet",
    ],
)
def test_no_output_replaces_a_part_or_becomes_one(line, cli):
    write("t/a.parquet", "one.parquet")
    before = everything()
    assert "a part of t" in cli.error(line)
    assert everything() == before


def test_a_tree_may_be_saved_beside_the_parts(cli):
    write("t/a.parquet")
    for _ in range(2):
        assert "4 rows" in cli.out("fit t --no-prune --save t/tree.json --report t/tree.html")


@pytest.mark.parametrize("source", ["t", "t/**/*.parquet", "*/*", ["t"]])
def test_predictions_do_not_join_their_source(source):
    write("t/a.parquet")
    with pytest.raises(ft.DataError, match="parts of the source"):
        ft.predict_into(ft.leaf("u"), source=source, folder="t/out")
    assert ft.predict_into(ft.leaf("u"), source="t/*.parquet", folder="t/out") == 4


@posix
def test_an_empty_folder_keeps_its_mode():
    write("t/a.parquet")
    Path("out").mkdir(mode=0o700)
    ft.predict_into(ft.leaf("u"), source="t", folder="out")
    assert stat.S_IMODE(Path("out").stat().st_mode) == 0o700
    assert [path.suffix for path in Path("out").iterdir()] == [".parquet"]


def test_an_empty_folder_is_filled_where_none_can_be_replaced(monkeypatch):
    def as_on_windows(source, destination, rename=os.rename):
        if os.path.isdir(destination):
            raise PermissionError(13, "Access is denied")
        rename(source, destination)

    monkeypatch.setattr(os, "replace", as_on_windows)
    monkeypatch.setattr(os, "rename", as_on_windows)
    write("t/a.parquet")
    Path("out").mkdir()
    ft.predict_into(ft.leaf("u"), source="t", folder="out")
    assert pq.read_table("out").to_pydict() == {"prediction": ["u"] * 4}


def test_predictions_are_kept_if_their_name_is_taken_meanwhile(monkeypatch):
    def writing(*arguments, write_table=pq.ParquetWriter.write_table):
        Path("out/other").mkdir(parents=True)
        write_table(*arguments)

    write("t/a.parquet")
    monkeypatch.setattr(pq.ParquetWriter, "write_table", writing)
    with pytest.raises(OSError, match="the files are in") as caught:
        ft.predict_into(ft.leaf("u"), source="t", folder="out")
    assert pq.read_table(caught.value.strerror.partition(" are in ")[2]).num_rows == 4


@posix
@pytest.mark.parametrize(
    "work",
    [
        "os.fsync = terminate; ft.save(ft.leaf('u'), path='tree.json')",
        "import pyarrow.parquet as pq; pq.ParquetWriter.write_table = terminate\n"
        "ft.predict_into(ft.leaf('u'), source='t', folder='out')",
    ],
    ids=["file", "folder"],
)
def test_sigterm_leaves_no_draft(work):
    write("t/a.parquet")
    before = everything()
    script = "import os, funtree as ft\ndef terminate(*_): os.kill(os.getpid(), 15)\n" + work
    package = {"PYTHONPATH": str(Path(ft.__file__).parents[1])}
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | package)
    assert (done.returncode, everything()) == (-signal.SIGTERM, before)


# Scans


def test_a_scan_says_why_it_cannot_be_pickled():
    write("t/a.parquet")
    data = ft.scan("t", memory=1)
    with pytest.raises(ft.DataError, match="a Scan cannot be pickled"):
        pickle.dumps(data)
    assert ft.stats_of(copy.deepcopy(data)) == ft.stats_of(data)


def test_a_shuffled_dask_frame_is_computed_once():
    dd = pytest.importorskip("dask.dataframe")
    rows, computed = pa.concat_tables([ROWS] * 10).to_pandas(), []
    frame = dd.from_pandas(rows, npartitions=4)
    frame = frame.map_partitions(lambda part: computed.append(1) or part, meta=frame).shuffle("x")
    tree = ft.cart(ft.scan(frame))
    assert (tree, len(computed)) == (ft.cart(ft.dataset(rows)), 4)
    assert ft.predict_into(tree, source=frame.astype(str), folder="out", keep="y") == len(rows)
    assert len(computed) == 8
    answers = pq.read_table("out").to_pydict()
    assert answers["prediction"] == answers["y"]


@pytest.fixture
def held(monkeypatch):
    """The bytes that Arrow holds as each batch comes from a Parquet file."""
    sizes, before = [], pa.total_allocated_bytes()

    def watched(*arguments, iter_batches=pq.ParquetFile.iter_batches, **options):
        for batch in iter_batches(*arguments, **options):
            sizes.append(pa.total_allocated_bytes() - before)
            yield batch

    monkeypatch.setattr(pq.ParquetFile, "iter_batches", watched)
    return sizes


@pytest.mark.parametrize(("distinct", "features"), [(3, ("x", "text")), (12_000, ("x",))])
def test_long_text_is_scanned_within_the_memory(distinct, features, held):
    n = np.arange(12_000)
    text = [f"{i:x<5000}" for i in n % distinct]
    write("t/a.parquet", table=pa.table({"x": n % 2, "text": text, "y": n > 99}))
    assert ft.scan("t", memory="50MB").names == features
    assert max(held) < 50e6


def test_long_categories_that_do_not_fit_are_refused():
    n = np.arange(6000)
    write("t/a.parquet", table=pa.table({"text": [f"{i:x<9000}" for i in n // 2], "y": n > 99}))
    with pytest.raises(ft.DataError, match=r"'text' has 3,000 categories.* more memory="):
        ft.scan("t", memory="60MB")


def test_pages_that_do_not_fit_are_refused_unless_their_column_is_left_out():
    table = pa.table({"text": ["x" * 30_000] * 1000, "x": range(1000), "y": [0, 1] * 500})
    options = {"use_dictionary": False, "data_page_size": 10**8, "write_statistics": False}
    write("t/a.parquet", table=table, **options)
    with pytest.raises(
        ft.DataError, match="'text' is stored in pages of 30 MB: give memory='61MB'"
    ):
        ft.scan("t", memory="50MB")
    assert len(ft.scan("t", memory="50MB", ignore="text")) == len(ft.scan("t", memory="61MB"))


def test_many_columns_are_scanned_within_the_memory(held):
    n = np.arange(40_000)
    write("t/a.parquet", table=pa.table({f"x{i}": n + i for i in range(100)} | {"y": n > 99}))
    data = ft.scan("t", memory="50MB")
    assert max(held) < 50e6
    assert (
        ft.evaluate(
            ft.branch(ft.AtMost("x99", 198), *map(ft.leaf, [False, True])), data=data
        ).accuracy
        == 1
    )


def test_many_levels_in_many_classes_are_refused_with_the_memory_that_they_need():
    n = np.arange(40_000)
    write("t/a.parquet", table=pa.table({"shop": n % 4000, "y": n % 500}))
    scan = partial(ft.scan, "t", categorical=["shop", "y"])
    with pytest.raises(ft.DataError, match="4,000 levels of column 'shop' in 500") as caught:
        ft.cart(scan(memory="10MB"), max_depth=1)
    (needed,) = re.findall(r"\d+MB", str(caught.value))
    assert ft.leaf_count(ft.cart(scan(memory=needed), max_depth=1)) == 2
