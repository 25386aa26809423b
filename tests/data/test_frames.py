from datetime import date

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import funtree as ft
from funtree.errors import DataWarning


def feature(values):
    return ft.dataset({"x": values, "y": ["ab"[i % 2] for i in range(len(values))]}).features[0]


def ordered(*dictionaries):
    chunks = [
        pa.DictionaryArray.from_arrays(range(len(levels)), levels, ordered=True)
        for levels in dictionaries
    ]
    return pa.chunked_array(chunks)


def test_a_polars_categorical_has_no_order():
    column = feature(pl.Series(["c", "a", "b"], dtype=pl.Categorical))
    assert (column.ordered, column.levels) == (False, ("a", "b", "c"))


def test_polars_text_that_is_all_null_is_missing():
    assert feature(pl.Series([None, None], dtype=pl.String)).cells() == [None, None]


def test_a_stream_of_arrow_batches_is_a_table():
    table = pa.table({"x": [1, 2, 9], "y": list("aab")})
    assert ft.dataset(table.to_reader(max_chunksize=2)) == ft.dataset(table)


def test_ordered_chunks_take_the_order_that_they_share():
    column = feature(ordered(["low", "high"], ["low", "mid", "high"]))
    assert (column.ordered, column.levels) == (True, ("low", "mid", "high"))
    assert column.cells() == ["low", "high", "low", "mid", "high"]


@pytest.mark.parametrize("second", [["high", "low"], ["mid", "high"]])
def test_ordered_chunks_without_one_order_are_refused(second):
    with pytest.raises(ft.DataError, match="'x' is ordered, but its chunks declare different"):
        feature(ordered(["low", "high"], second))


@pytest.mark.parametrize("sql_type", ["DATE", "TIMESTAMP", "TIMESTAMPTZ"])
@pytest.mark.parametrize("cell", ["infinity", "-infinity"])
def test_an_infinite_date_is_refused(sql_type, cell):
    rows = f"('2024-01-01'::{sql_type}, 'a'), ('{cell}'::{sql_type}, 'b')"
    with pytest.raises(ft.DataError, match="row 2 of column 'x' holds a date that is infinite"):
        ft.dataset(duckdb.sql(f"SELECT * FROM (VALUES {rows}) t(x, y)"))


def test_the_first_and_last_dates_are_read():
    assert feature(pa.array([date.min, date.max])).cells() == [date.min, date.max]


def test_labels_that_differ_in_a_full_stop_are_pointed_out():
    with pytest.warns(DataWarning, match=r"punctuation that ends them.*'no', 'no\.'"):
        ft.dataset(pd.DataFrame({"x": [1, 2, 3], "y": ["no", "no.", "yes"]}))
