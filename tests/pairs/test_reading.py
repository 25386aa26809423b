"""The table for reading: the same cells give the same Dataset and predictions from every source.

Down one side are the styles of a column, each with the values that its words stand for. Those are
the oracle. Along the other are the sources. Most cells of a column leave its style open, and
hypothesis places the one that settles it, a run of missing cells, and the ends of the parts.
"""

import csv
import json
from contextlib import chdir, redirect_stderr, redirect_stdout
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from io import StringIO
from itertools import pairwise
from operator import add, itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from attrs import evolve, frozen
from hypothesis import given, settings
from hypothesis import strategies as st

import funtree as ft
from funtree.cli import main
from funtree.data.rows import columns_for
from funtree.large import predicting
from tests.large.folders import TINY

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

ROWS = 32  # and a Scan's block has sixteen
BATCH = 100  # bytes, so that a text file has four batches or more


class Style(NamedTuple):
    """Words and their values. The last word is in one row alone, and settles the others."""

    values: dict
    gap: str = ""
    categorical: tuple = ()


JAN, FEB = date(2024, 1, 2), date(2024, 2, 1)
STYLES = {
    "decimal comma": Style({"1.500": 1500, "2,250": 2.25, "7": 7, "2,5": 2.5}),
    "decimal point": Style({"1.500": 1.5, "2,250": 2250, "7": 7, "2.5": 2.5}, "NA"),
    "groups by points": Style({"1.500": 1500, "20": 20, "1.234.567": 1234567, "0,5": 0.5}),
    "groups by commas": Style({"1,500": 1500, "20": 20, "1,234,567": 1234567}),
    "a fraction": Style({"1": 1, "2": 2, "1.5": 1.5}, "?"),
    "an infinity": Style({"1": 1, "-2": -2, "inf": float("inf")}),
    "a huge integer": Style({"1": 1, str(2**53): 2**53, str(2**53 + 1): 2**53 + 1}),
    "one number": Style({"5": 5}),
    "day first": Style({"02/01/2024": JAN, "01/02/2024": FEB, "13/01/2024": date(2024, 1, 13)}),
    "month first": Style({"01/02/24": JAN, "02/01/24": FEB, "01/13/24": date(2024, 1, 13)}, "NA"),
    "months": Style({"2010-11": date(2010, 11, 1), "2012-03": date(2012, 3, 1)}),
    "a time of day": Style(
        {"2024-01-02": datetime(2024, 1, 2), "2024-01-02 09:30": datetime(2024, 1, 2, 9, 30)}
    ),
    "time zones": Style(
        {
            "2024-01-02T10:00Z": datetime(2024, 1, 2, 10, tzinfo=UTC),
            "2024-01-02T10:00+01:00": datetime(2024, 1, 2, 9, tzinfo=UTC),
        }
    ),
    "times": Style({"1:00": time(1), "9:30": time(9, 30), "1:00 PM": time(13)}),
    "durations": Style({"0 days 03:00:00": timedelta(hours=3), "2 days 00:00:00": timedelta(2)}),
    "booleans": Style({"TRUE": True, "FALSE": False}, "NA"),
    "codes": Style({"7": "7", "12": "12", "007": "007"}),
    "NA among words": Style({"NA": "NA", "null": "null", "EU": "EU"}),
    "true among words": Style({"true": "true", "false": "false", "maybe": "maybe"}),
    "letter case": Style({"a": "a", "b": "b", "A": "A"}),
    "quotes": Style({"a": "a", "b": "b", 'c;"d"\ne': 'c;"d"\ne'}),
    "versions": Style({"1.1": "1.1", "1.2": "1.2", "1.10": "1.10"}, categorical=("x",)),
    "zip codes": Style({"10115": 10115, "80331": 80331, "99": 99}, categorical=("x",)),
}


# The styles whose values a source has no type for. pandas makes floats of integers beside a gap.
UNABLE = {"workbook": {"an infinity", "a huge integer", "time zones"}, "pandas": {"a huge integer"}}


@frozen(slots=False)
class Table:
    """A column x in some style, and the target y, which names each value of x.

    A constant column is ignored. Without it, a first row unlike all others may be a second header.
    """

    style: str
    settling: int  # the row of the word that settles the style
    gaps: range  # the rows whose cell is missing, but for that one
    cuts: list  # the rows at which a new part begins

    @cached_property
    def words(self):
        (*usual, settling), gap, _ = STYLES[self.style]
        usual = usual or [gap]
        words = [gap if row in self.gaps else usual[row % len(usual)] for row in range(ROWS)]
        words[self.settling] = settling
        names = {word: f"value {i}" for i, word in enumerate(dict.fromkeys(words))}
        cells = [word or None for word in words]
        return {"shop": ["a"] * ROWS, "x": cells, "y": list(map(names.get, words))}

    @cached_property
    def values(self):
        return self.words | {"x": list(map(STYLES[self.style].values.get, self.words["x"]))}

    @property
    def options(self):
        return {"ignore": "shop", "categorical": STYLES[self.style].categorical}

    def frames(self, columns):
        arrow = pa.table(columns)
        frames = {"rows": arrow.to_pylist(), "Arrow": arrow, "Polars": pl.from_arrow(arrow)}
        frames["pandas"] = pd.DataFrame(columns)
        frames["pandas on Arrow"] = arrow.to_pandas(types_mapper=pd.ArrowDtype)
        return {name: each for name, each in frames.items() if self.fits(name)}

    def files(self):
        """The words as `text.csv` and in `words/`; the values in `parts/` and a workbook."""
        with open("text.csv", "w", newline="") as file:
            csv.writer(file, delimiter=";").writerows(lines(self.words))
        for folder, columns in ("parts", self.values), ("words", self.words):
            Path(folder).mkdir()
            # Each part has the types that its own cells suggest, as if separate jobs wrote them.
            for start, end in pairwise([0, *self.cuts, ROWS]):
                part = pa.table({name: cells[start:end] for name, cells in columns.items()})
                pq.write_table(part, f"{folder}/{start}-{end}.parquet", row_group_size=8)
        if not self.fits("workbook"):
            return ["text.csv", "parts"]
        book = openpyxl.Workbook()
        for line in lines(self.values):
            book.active.append(line)
        book.save("book.xlsx")
        return ["text.csv", "parts", "book.xlsx"]

    def fits(self, source):
        return self.style not in UNABLE.get(source, ())


def lines(columns):
    return [tuple(columns), *zip(*columns.values(), strict=True)]


def without_style(schema):
    plain = (evolve(each, decimal_mark=None, day_first=None) for each in schema.features)
    return evolve(schema, features=plain, decimal_mark=None)


def in_batches(path, schema):
    """The cells of x, as the batches of a source give them to a tree."""
    batches = list(predicting.answered(path, schema, {}, lambda rows: columns_for(rows, schema)[1]))
    assert len(batches) > 2
    return [cell for batch in batches for cell in batch["x"].cells()]


def by_command(model, path):
    ft.save(model, path="tree.json")
    with redirect_stdout(StringIO()) as out, redirect_stderr(StringIO()) as err:
        assert main(["predict", "tree.json", path, "--json"]) == 0, err.getvalue()
    return list(map(itemgetter("prediction"), json.loads(out.getvalue())))


def same_dataset(table):
    expected = ft.dataset(table.values, **table.options)
    found = {name: ft.dataset(f, **table.options) for name, f in table.frames(table.values).items()}
    found |= {path: ft.read(path, **table.options) for path in table.files()}
    for source, data in found.items():
        assert data.column("x").cells() == table.values["x"], source
        assert (data, data.notes) == (expected, expected.notes), source
        assert without_style(data.schema) == expected.schema, source
    assert in_batches("text.csv", expected.schema) == table.values["x"]
    assert in_batches("parts", expected.schema) == table.values["x"]

    scan, tree = ft.scan("parts", memory=TINY, **table.options), ft.cart(expected)
    assert (scan.schema, scan.notes, ft.cart(scan)) == (expected.schema, expected.notes, tree)
    rows = scan.sum_blocks([tree], lambda block: list(block.rows()), add)
    assert sorted(rows, key=repr) == sorted(expected.rows(), key=repr)


def same_predictions(table):
    data = ft.dataset(table.values, **table.options)  # which gives the Model no hint of a style
    model, labels = ft.model(ft.cart(data), data=data), table.values["y"]
    for columns in table.values, table.words:
        for source, frame in table.frames(columns).items():
            assert ft.predict(model, frame).tolist() == labels, source
    for path in *table.files(), "words":
        assert ft.predict(model, ft.read_rows(path, model)).tolist() == labels, path
        assert ft.score(model, ft.read_for(path, model)) == 1, path
    assert by_command(model, "text.csv") == labels
    ft.predict_into(model, source="words", folder="answers", memory=TINY)
    assert pq.read_table("answers")["prediction"].to_pylist() == labels
    scan = ft.scan("words", memory=TINY, ignore="shop", categorical="x")
    assert ft.refit(model, data=scan).tree == model.tree


ROW = st.sampled_from(range(ROWS))
TABLES = st.builds(
    Table,
    st.sampled_from(list(STYLES)),
    ROW,
    st.builds(lambda start, length: range(start, start + length), ROW, st.integers(0, 24)),
    st.lists(ROW, max_size=2).map(sorted),
)


@pytest.fixture(scope="module", params=[same_dataset, same_predictions])
def check(request):
    """One of the two checks, in an empty folder and with small batches."""

    def checked(table):
        with TemporaryDirectory() as folder, chdir(folder):
            request.param(table)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(predicting, "BATCH", BATCH)
        yield checked


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.slow
def test_the_last_row_settles_a_column_that_opens_with_gaps(check, style):
    check(Table(style, settling=ROWS - 1, gaps=range(12), cuts=[12, ROWS - 1]))


@settings(max_examples=settings().max_examples // 3)
@given(TABLES)
def test_any_row_may_settle_a_column(check, table):
    check(table)
