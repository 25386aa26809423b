import copy
import pickle
from collections import namedtuple
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import IntEnum, StrEnum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import funtree as ft
from funtree.data.columns import Categories, Numbers, Ranks
from funtree.data.plan import MAX_CLASSES
from funtree.errors import DataWarning


def feature(values, **options):
    labels = ["ab"[i % 2] for i in range(len(values))]
    return ft.dataset({"x": values, "y": labels}, **options).features[0]


def names(data):
    return [column.name for column in data.features]


def test_every_form_of_table_gives_the_same_dataset():
    columns = {"x0": [1.5, None, 3], "x1": ["p", "q", None], "x2": [0, 1, 1]}
    rows = list(zip(*columns.values(), strict=True))
    forms = [
        rows,
        iter(rows),
        [list(row) for row in rows],
        [namedtuple("Row", columns)(*row) for row in rows],
        [{k: v for k, v in zip(columns, row, strict=True) if v is not None} for row in rows],
        np.array(rows, dtype=object),
        pd.DataFrame(rows),
        pd.DataFrame(columns).astype(object),
        pd.DataFrame(columns).convert_dtypes(),
        pd.DataFrame(columns).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame(columns).to_records(index=False),
        [row for _, row in pd.DataFrame(columns).iterrows()],
        pl.DataFrame(columns, strict=False),
        pl.DataFrame(columns, strict=False).lazy(),
        pa.table(columns),
        pa.record_batch(columns),
    ]
    assert [ft.dataset(form) for form in forms] == [ft.dataset(columns)] * len(forms)


@pytest.mark.parametrize(
    "values",
    [
        ["b", None, "a"],
        ["b", "", "a"],
        ["b", float("nan"), "a"],
        ["b", pd.NA, "a"],
        ["b", pd.NaT, "a"],
        pd.Categorical(["b", None, "a"], categories=["z", "b", "a"]),
        pd.array(["b", None, "a"], dtype="string"),
        pd.Series(["b", None, "a"], dtype=pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))),
        pl.Series(["b", None, "a"], dtype=pl.Categorical),
        pl.Series(["b", None, "a"], dtype=pl.Object),
        pa.array(["b", None, "a"]).dictionary_encode(),
        pa.array(["b", None, "a"], type=pa.string_view()),
        pa.chunked_array([pa.array(part).dictionary_encode() for part in (["b", None], ["a"])]),
        np.ma.masked_equal(["b", "c", "a"], "c"),
        [StrEnum("E", "b").b, None, np.str_("a")],
    ],
)
def test_text_is_alike_however_it_is_held(values):
    column = feature(values)
    assert column == Categories("x", np.array([1, -1, 0], np.int32), ("a", "b"))
    assert set(map(type, column.levels)) == {str}


@pytest.mark.parametrize(
    "values",
    [
        [2, None, 1],
        [2, "NA", 1],
        [2.0, "", np.int8(1)],
        [Decimal(2), Decimal("NaN"), IntEnum("E", "a").a],
        [2, pd.NA, 1],
        pd.array([2, None, 1], dtype="Int8"),
        pd.array([2, None, 1], dtype="Float32"),
        pd.arrays.SparseArray([2, np.nan, 1]),
        pl.Series([2, None, 1], dtype=pl.UInt64),
        pl.Series([2, None, 1], dtype=pl.Int128),
        pl.Series([2, None, 1], dtype=pl.Decimal(5, 2)),
        pa.array([2, None, 1]),
        np.array([2, np.nan, 1], dtype=np.float16),
        np.ma.masked_equal([2, 0, 1], 0),
    ],
)
def test_numbers_are_alike_however_they_are_held(values):
    assert feature(values) == Numbers("x", np.array([2, np.nan, 1]))


@pytest.mark.parametrize(
    "values",
    [
        pd.Categorical(["high", None, "low"], categories=["low", "mid", "high"], ordered=True),
        pl.Series(["high", None, "low"], dtype=pl.Enum(["low", "mid", "high"])),
        pa.DictionaryArray.from_arrays([2, None, 0], ["low", "mid", "high"], ordered=True),
    ],
)
def test_an_order_keeps_all_its_levels(values):
    codes = np.array([2, -1, 0], np.int32)
    assert feature(values) == Categories("x", codes, ("low", "mid", "high"), ordered=True)


def test_bins_are_an_order():
    column = feature(pd.cut([1, 15], [0, 5, 10, 20]))
    assert (column.levels, column.ordered) == (("(0, 5]", "(5, 10]", "(10, 20]"), True)


@pytest.mark.parametrize(
    "low, high",
    [
        (2**53, 2**53 + 1),
        (-(2**63) + 1, 2**63 - 1),
        (date(1600, 1, 1), date(2024, 2, 29)),
        (datetime(2024, 1, 1), datetime(2024, 1, 1, 0, 0, 0, 1)),
        (datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 1, 1, 0, 0, 0, 1, tzinfo=UTC)),
        (time(9, 30), time(9, 30, 0, 1)),
        (timedelta(-1), timedelta(microseconds=1)),
        (False, True),
    ],
)
@pytest.mark.parametrize(
    "held",
    [list, pd.array, pl.Series, pa.array, lambda v: pd.arrays.ArrowExtensionArray(pa.array(v))],
)
def test_values_that_floats_would_round_lose_nothing(low, high, held):
    column = feature(held([high, None, low]))
    assert column.cells() == [high, None, low]
    assert column == feature([high, None, low])
    assert isinstance(column, Categories if low is False else Ranks)


def test_integers_and_instants_beyond_every_native_type():
    assert feature([10**400, 1, 10**400 + 1]).cells() == [10**400, 1, 10**400 + 1]
    assert feature(np.array([2**64 - 1, 2**64 - 2], np.uint64)).cells() == [2**64 - 1, 2**64 - 2]
    instants = pd.to_datetime([0, 1, None], unit="ns")
    expected = [datetime(1970, 1, 1), np.datetime64(1, "ns"), None]
    assert feature(instants).cells() == feature(list(instants)).cells() == expected
    with pytest.raises(ft.DataError, match="'x' has a time zone and instants within a microsecond"):
        feature(instants.tz_localize("UTC"))


def test_zoned_instants_are_ordered_as_instants():
    early = datetime(2024, 1, 1, 12, tzinfo=timezone(timedelta(hours=8)))
    assert feature([datetime(2024, 1, 1, 5, tzinfo=UTC), early]).codes.tolist() == [1, 0]


@pytest.mark.parametrize("held", [list, lambda v: pd.Series(v, dtype=object)])
@pytest.mark.parametrize(
    "values",
    [[1, "1"], [True, 1], [0.0, False], [datetime(2024, 1, 1), datetime(2024, 1, 1, tzinfo=UTC)]],
)
def test_a_mixture_of_kinds_is_refused(values, held):
    with pytest.raises(ft.DataError, match=r"column 'x' mixes .* row 1 and .* row 2"):
        feature(held(values))
    with pytest.raises(ft.DataError, match="column 'y' mixes"):
        ft.dataset({"x": [1, 2], "y": held(values)})


@pytest.mark.parametrize("held", [list, pd.Series])
@pytest.mark.parametrize("cell", [[1], {"a": 1}, b"raw", 1j, np.ones(2), object()])
def test_a_cell_of_no_known_kind_is_refused(cell, held):
    with pytest.raises(ft.DataError, match="column 'x' holds a value of type"):
        feature(held([cell, cell]))


@pytest.mark.parametrize("order", "CF")
def test_a_dataset_neither_follows_nor_freezes_its_source(order):
    array = np.array([[1.5, 2.5, 3.5], [4.5, 5.5, 6.5]], order=order)
    frame = pd.DataFrame(array, copy=False)
    made = [
        ft.dataset(array),
        ft.dataset(frame),
        ft.dataset({"x": array[:, 0]}, target=array[:, 1], weight=array[:, 2]),
    ]
    before = copy.deepcopy(made)
    array[:] = 0
    assert made == before
    for data in made + before + pickle.loads(pickle.dumps(made)):
        assert not data.target.values.flags.writeable
        assert data.features[0].values.flags.c_contiguous


def test_datasets_are_values():
    assert hash(ft.example("loan15")) == hash(ft.example("loan15"))
    assert ft.example("loan15") != ft.example("loan16")
    assert feature([True, False]) != feature([1, 0], categorical="x")
    assert feature([date(2024, 1, 1)]) != feature([datetime(2024, 1, 1)])


@pytest.mark.parametrize(
    "target, task",
    [
        (["a", "b", "c"], "classification"),
        ([True, False, True], "classification"),
        ([5, 7.0, 5], "classification"),
        (pd.Categorical([1, 2, 3]), "classification"),
        ([0.5, 1, 0.5], "regression"),
        (list(range(21)), "regression"),
        ([2**60 + i for i in range(21)], "regression"),
    ],
)
def test_the_task_follows_from_the_target(target, task):
    assert ft.dataset({"x": range(len(target))}, target=target).task == task


@pytest.mark.parametrize("count", [3, 20])
def test_a_few_whole_numbers_need_a_task(count):
    table = {"x": range(count), "y": range(count)}
    with pytest.raises(ft.DataError, match=f"'y' holds {count} distinct whole numbers.*task="):
        ft.dataset(table)
    assert ft.dataset(table, task="regression").task == "regression"
    assert ft.dataset(table, categorical="y").target.levels == tuple(range(count))


def test_labels_are_sorted_whatever_their_declared_order():
    target = pd.Categorical(["low", "high"], categories=["low", "mid", "high"], ordered=True)
    expected = Categories("(target)", np.array([1, 0], np.int32), ("high", "low"))
    assert ft.dataset([[1], [2]], target=target).target == expected


@pytest.mark.parametrize("held", [np.asarray, list, pd.Series, pl.Series, pa.array])
def test_narrow_targets_and_weights_mean_their_decimals(held):
    narrow = held(np.array([0.1, 0.7], dtype=np.float32))
    data = ft.dataset({"x": narrow}, target=narrow, weight=narrow)
    assert data.target.cells() == data.weights.cells() == [0.1, 0.7]
    assert data.features[0].cells() == [float(np.float32(0.1)), float(np.float32(0.7))]


def test_roles():
    table = {"Id": [1, 2], "Zip": [10.0, 7.0], "Label": ["a", "b"], "W": [2, 0.5]}
    data = ft.dataset(table, ignore="id", categorical=["ZIP"], weight="w")
    assert (names(data), data.target.name, data.weights.cells()) == (["Zip"], "Label", [2, 0.5])
    assert repr(data.features[0].levels) == "(7, 10)"


def test_a_column_given_as_values_is_no_feature():
    frame = pd.DataFrame({"x": [1, 2], "y": ["a", "b"], "w": [1, 2]})
    assert names(ft.dataset(frame, target=frame["y"], weight=frame["w"])) == ["x"]


def test_unlabelled_rows_are_counted_or_dropped():
    table = {"x": ["p", "q", "r", "p"], "w": [1, None, -1, 2], "y": ["a", None, "", "b"]}
    with pytest.raises(ft.DataError, match=r"2 rows have no target 'y'.*row 2.*drop_unlabelled"):
        ft.dataset(table, weight="w")
    clean = ft.dataset({"x": ["p", "p"], "w": [1, 2], "y": ["a", "b"]}, weight="w")
    assert ft.dataset(table, weight="w", drop_unlabelled=True) == clean


XY = {"x": [1, 2], "y": ["a", "b"]}


@pytest.mark.parametrize(
    "table, options, message",
    [
        ([], {}, "no rows"),
        (pd.DataFrame({"x": []}), {}, "no rows"),
        ([[1, 2], [3]], {}, "row 2 has 1 cells, but row 1 has 2"),
        ([[1, 2], {"a": 1}], {}, "row 2 is of type dict"),
        ([1, 2], {}, "row 1 is of type int"),
        ({"x": [1, 2], "y": [1]}, {}, "'y' has 1 rows, but 'x' has 2"),
        ({"x": 1, "y": 2}, {}, "'x' must be a list of cells"),
        (np.ones(3), {}, "two dimensions"),
        ("table.csv", {}, r"use read\(\)"),
        (pd.DataFrame([[1, 2, 3]], columns=list("aay")), {}, "2 columns are named 'a'"),
        (XY, {"target": "z"}, "no column 'z'; the columns are 'x', 'y'"),
        (XY, {"ignore": ["x", "q"]}, "for ignore=, there is no column 'q'"),
        ({"ab": [1], "AB": [2]}, {"target": "Ab"}, "could be any of 'ab', 'AB'"),
        (XY, {"target": "y", "ignore": "y"}, "both the target and ignored"),
        (XY, {"target": [1]}, "2 rows, but target= has 1"),
        (XY, {"target": np.ones((2, 2))}, "a tree has one target"),
        (XY, {"target": [0.5, np.inf]}, "infinite in row 2"),
        (XY, {"target": [None, None], "drop_unlabelled": True}, "missing in all 2 rows"),
        (XY, {"target": [date(2024, 1, 1)] * 2}, "holds date values"),
        (XY, {"task": "regression"}, "regression needs numbers"),
        (XY, {"weight": [1, -1]}, "is -1 in row 2"),
        (XY, {"weight": [None, 1]}, "is missing in row 1"),
        (XY, {"weight": [0, 0]}, "all zero"),
        (XY, {"weight": ["a", "b"]}, "must be numbers"),
    ],
)
def test_bad_tables_get_a_sentence(table, options, message):
    with pytest.raises(ft.DataError, match=message):
        ft.dataset(table, **options)


def test_an_unknown_task_is_refused():
    with pytest.raises(ValueError, match="task must be"):
        ft.dataset(XY, task="ranking")


def test_classes_are_limited():
    def classes(count):
        return ft.dataset(np.zeros((count, 1)), target=np.arange(count), task="classification")

    assert len(classes(MAX_CLASSES).target.levels) == MAX_CLASSES
    with pytest.raises(ft.DataError, match="has 1,000,000 classes, and the limit is 5,000"):
        classes(1_000_000)


@pytest.mark.parametrize("held", [list, np.array, pd.Series, pl.Series, pa.array])
def test_a_long_text_target_is_judged_on_its_opening(held):
    rows = np.zeros((25_000, 1))
    with pytest.raises(ft.DataError, match="over 10,000 classes, and the limit is 5,000"):
        ft.dataset(rows, target=held([f"c{i}" for i in range(len(rows))]))
    labels = held([f"c{i % MAX_CLASSES}" for i in range(len(rows))])
    assert len(ft.dataset(rows, target=labels).target.levels) == MAX_CLASSES


def test_numbers_that_a_frame_holds_as_text():
    figures = [str(n) for n in range(30)] * 2
    with pytest.raises(ft.DataError, match=r"row 61 of column 'x' holds '\?'.*categorical="):
        feature(pd.Series([*figures, "?"]))
    with pytest.raises(ft.DataError, match="row 3 of column 'x' holds '12 kg'"):
        feature(["10", "11", "12 kg", "13"])
    assert len(feature([*figures, "?"], categorical="x").levels) == 31
    assert len(feature(pd.Categorical([*figures, "?"])).levels) == 31
    with pytest.warns(DataWarning, match="'x' holds numbers as text"):
        feature(figures)


def test_notes_are_warned_of_and_printed():
    table = {"id": list("pqrst"), "gene": ["Aa", "aa", "Aa", "b", "b"], "y": list("ababa")}
    with pytest.warns(DataWarning) as caught:
        data = ft.dataset(table)
    assert [str(warning.message) for warning in caught] == list(data.notes)
    assert {warning.filename for warning in caught} == {__file__}
    assert "only in letter case, and they are kept apart: 'Aa', 'aa'" in repr(data)
    assert "'id' is left out, as it looks like an id: to use it, give keep='id'" in repr(data)
    assert data.features[0].levels == ("Aa", "aa", "b")


@pytest.mark.parametrize("pair", [["a b", "a\xa0b"], ["a", "a "], ["\xe9", "e\u0301"]])
def test_categories_that_look_the_same_are_pointed_out(pair):
    with pytest.warns(DataWarning, match="'x' has categories that differ only in spaces or Uni"):
        assert feature(pair).cells() == pair


def test_printing():
    table = {
        "size": [1, 2.5, None],
        "day": [date(2024, 1, 2), None, date(2024, 1, 1)],
        "grade": pl.Series(["b", "a", "b"], dtype=pl.Enum(["b", "a"])),
        "blank": [None] * 3,
        "y": ["no", "yes\x1b", "no"],
    }
    assert str(ft.dataset(table)).splitlines() == [
        "3 rows, 4 features, target y (classification, 2 classes)",
        "column  kind               levels  missing  values",
        "size    number                           1  1 to 2.5",
        "day     date                             1  2024-01-01 to 2024-01-02",
        "grade   ordered                 2        0  b < a",
        "blank   empty                            3",
        "y       category (target)       2        0  no, yes\\x1b",
    ]
