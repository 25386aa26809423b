import pickle
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import funtree as ft
from funtree.data.parquet import parts_in, whole_table
from tests.data.saved import cells, read


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


def test_sparks_last_date_does_not_wrap_round(tmp_path):
    table = {"end": [datetime(9999, 12, 31), datetime(2024, 1, 1)], "y": ["u", "v"]}
    pq.write_table(pa.table(table), tmp_path / "t", use_deprecated_int96_timestamps=True)
    assert cells(read(tmp_path / "t")) == table


def test_a_narrow_float_may_be_listed_as_missing(tmp_path):
    path = write(tmp_path / "t", x=np.float32([-999.9, 1.5]), y=["u", "v"])
    assert cells(read(path, missing=[-999.9]))["x"] == [None, 1.5]


def test_a_named_range_index_is_a_column():
    frame = pd.DataFrame({"y": ["u", "v"]}, index=pd.RangeIndex(2000, 2010, 5, name="year"))
    assert cells(read(frame.to_parquet())) == {"year": [2000, 2005], "y": ["u", "v"]}


def test_periods_are_not_read_as_ordinals():
    months = pd.period_range("2024-01", periods=2, freq="M")
    saved = pd.DataFrame({"month": months, "x": [1, 2], "y": ["u", "v"]}).to_parquet()
    with pytest.raises(ft.DataError, match=r"'month' holds pandas periods.*ignore="):
        read(saved)
    assert list(cells(read(saved, ignore="month"))) == ["x", "y"]


def test_a_folder_a_pattern_and_a_list_are_one_table(tmp_path):
    paths = [
        write(tmp_path / "part-1.parquet", x=[1, 2], t=[None, None], y=["u", "v"]),
        write(tmp_path / "part-2.parquet", x=pa.array([], "int8"), t=[], y=[]),
        write(tmp_path / "part-10.parquet", y=["u"], t=["p"], x=[2.5]),
    ]
    for name in "_SUCCESS", ".part-1.parquet.crc", "README.md":
        (tmp_path / name).write_text("no table")
    for source in tmp_path, tmp_path / "*.parquet", paths:
        assert cells(read(source)) == {"x": [1, 2, 2.5], "t": [None, None, "p"], "y": [*"uvu"]}


@pytest.mark.parametrize("writer", ["arrow", "polars"])
def test_hive_folders_are_columns(tmp_path, writer):
    table = {"year": [9, 10, None], "zip": ["007", "a/b c", "007"], "y": ["u", "v", "w"]}
    if writer == "arrow":
        pq.write_to_dataset(pa.table(table), tmp_path, ["year", "zip"])
    else:
        pl.DataFrame(table).write_parquet(tmp_path, partition_by=["year", "zip"])
    assert cells(read(tmp_path)) == cells(read(tmp_path / "**" / "*.parquet")) == table
    assert whole_table(pickle.loads(pickle.dumps(parts_in(tmp_path)))).to_pydict() == table


@pytest.mark.parametrize(
    "name, columns, message",
    [
        ("b.parquet", {"x": ["p"], "y": ["u"]}, r"b\.parquet disagrees .*\bx\b"),
        ("b.parquet", {"y": ["u"]}, r"b\.parquet disagrees with .*a\.parquet.*'x'"),
        ("k=1/b.parquet", {"x": [1], "y": ["u"]}, r"b\.parquet disagrees .*'k'"),
    ],
)
def test_a_part_that_disagrees_is_named(tmp_path, name, columns, message):
    write(tmp_path / "a.parquet", x=[1], y=["u"])
    write(tmp_path / name, **columns)
    with pytest.raises(ft.DataError, match=message):
        read(tmp_path)


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:4] + bytes(40) + b[44:]])
def test_a_damaged_part_is_named(tmp_path, damage):
    whole = write(tmp_path / "a.parquet", x=[1], y=["u"]).read_bytes()
    (tmp_path / "b.parquet").write_bytes(damage(whole))
    with pytest.raises(ft.DataError, match=r"b\.parquet: it is a damaged Parquet file"):
        read(tmp_path)


def test_what_is_no_table_of_parts_is_refused(tmp_path):
    with pytest.raises(ft.DataError, match="no Parquet files"):
        read(tmp_path)
    with pytest.raises(ft.DataError, match=r"gone\.parquet: it cannot be opened \(No such file"):
        read([tmp_path / "gone.parquet"])
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(ft.DataError, match="Delta table"):
        read(tmp_path)
