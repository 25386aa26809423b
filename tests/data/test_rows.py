import pickle
from datetime import UTC, date, datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree.core.model import needs
from funtree.data.columns import Categories, Numbers
from funtree.data.rows import cell_for, columns_for, labels_for, named_cells
from tests.samples import binary, chain, leaf, split


def among(*values):
    return needs(split("x", {value: leaf(1, 1) for value in values}))["x"]


def at_most(threshold):
    return needs(binary(ft.AtMost("x", threshold), leaf(1, 0), leaf(0, 1)))["x"]


KNOWN = ft.Feature("x", None)
NOON = datetime(2024, 1, 1, 12)


def cells(need, values):
    return columns_for({"x": values}, {"x": need})[1]["x"].cells()


def test_needs():
    below = binary(ft.OneOf("c", {"p"}, {"q"}), leaf(1, 0), chain(5000))
    tree = binary(ft.IsKnown("k"), split("c", {None: leaf(1, 1), "r": below}), leaf(0, 1), 1)
    found = needs(tree)
    assert list(found.values()) == [
        ft.Feature("k", None),
        ft.Feature("c", "text", levels="pqr"),
        ft.Feature("x", "number", ordered=True, range=(0.5, 4999.5)),
    ]
    assert pickle.loads(pickle.dumps(found)) == found
    assert not needs(leaf(1))


def test_a_tree_that_tests_one_feature_as_two_kinds_is_refused():
    with pytest.raises(ft.TreeError, match="tests 'x' as number and as text"):
        needs(split("x", {"p": leaf(1, 1), "q": chain(1)}))


@pytest.mark.parametrize(
    "need, values, expected",
    [
        (among("1", "A"), [1, None, 2.0], ["1", None, "2"]),
        (among("007", "1.50"), [7, 1.5], ["007", "1.50"]),
        (among("TRUE", "maybe"), [True, False], ["TRUE", "False"]),
        (among("2024-01-01", "never"), [date(2024, 1, 1)], ["2024-01-01"]),
        (among("p", "q"), ["NA", "", "blue"], ["NA", None, "blue"]),
        (among("", "q"), ["", "q"], ["", "q"]),
        (among(1, 2), [1.0, 3], [1, 3]),
        (among(1, 2), ["1", "UNKNOWN", "NA"], [1, "UNKNOWN", None]),
        (among(1, 2), [1, "UNKNOWN", None], [1, "UNKNOWN", None]),
        (among("monthly", "a b"), ["Monthly", " A  B", "weekly"], ["monthly", "a b", "weekly"]),
        (among("ab", "AB"), ["Ab", "AB "], ["Ab", "AB"]),
        (among(1, 2), ["1", "2.0", "NA"], [1, 2, None]),
        (among(2**60, 2**60 + 1), [2**60 + 1], [2**60 + 1]),
        (among(False, True), ["true", "FALSE", None], [True, False, None]),
        (at_most(1.5), ["1", " 2.5 ", "?"], [1, 2.5, None]),
        (at_most(1.5), [2**60 + 1], [2**60 + 1]),
        (at_most(NOON), [date(2024, 1, 1)], [datetime(2024, 1, 1)]),
        (at_most(NOON), ["2024-01-01 12:00"], [NOON]),
        (at_most(NOON.date()), [pd.Timestamp(NOON), pd.NaT], [NOON.date(), None]),
        (at_most(time(9)), ["09:30"], [time(9, 30)]),
        (KNOWN, ["NA", "", None], ["NA", None, None]),
        (KNOWN, [1.5, np.nan], [1.5, None]),
    ],
)
def test_columns_and_cells_are_read_as_the_tree_knows_them(need, values, expected):
    assert cells(need, values) == [cell_for(need, value) for value in values] == expected


@pytest.mark.parametrize(
    "need, value",
    [
        (among("p", "q"), 1.5),
        (among("p", "1"), True),
        (among("007", "7"), 7),
        (among(False, True), "maybe"),
        (among(0, 1), True),
        (among(False, True), 1),
        (at_most(1.5), "12 kg"),
        (at_most(1.5), "2024-01-01"),
        (at_most(1.5), NOON),
        (at_most(1.5), [1]),
        (at_most(NOON), 5),
        (at_most(NOON), "09:30"),
        (at_most(NOON), "01/02/2024"),
        (at_most(NOON), NOON.replace(tzinfo=UTC)),
        (at_most(NOON.replace(tzinfo=UTC)), NOON),
    ],
)
def test_what_cannot_match_is_an_error_that_names_the_column(need, value):
    with pytest.raises(ft.DataError, match="column 'x'"):
        cells(need, [value])
    with pytest.raises(ft.DataError, match="column 'x'"):
        cell_for(need, value)


NEEDS = [among("p", "1"), among(1, 2), among(False, True), at_most(1.5), at_most(NOON), KNOWN]


@pytest.mark.parametrize("need", NEEDS)
@pytest.mark.parametrize("rows", [0, 2])
def test_missing_columns_match_anything(need, rows):
    blanks = [
        [None] * rows,
        np.full(rows, np.nan),
        pd.Series([pd.NaT] * rows, dtype="M8[ns]"),
        pd.Series([None] * rows, dtype="M8[ns, UTC]"),
        pd.Categorical([None] * rows, categories=["z"]),
        pl.Series([None] * rows),
        pl.Series([None] * rows, dtype=pl.String),
        pl.Series([None] * rows, dtype=pl.Boolean),
        pa.nulls(rows),
        pa.array([None] * rows, type=pa.string()),
    ]
    assert [cells(need, blank) for blank in blanks] == [[None] * rows] * len(blanks)
    assert columns_for([], {"x": need})[0] == 0


CELLS = [
    st.floats(),
    st.integers(-(2**70), 2**70),
    st.booleans(),
    st.sampled_from(["p", "1", "2.0", "true", "NA", "", "2024-01-01"]),
    st.dates(),
    st.datetimes(),
]


@given(st.sampled_from(NEEDS), st.one_of([st.lists(st.none() | kind) for kind in CELLS]))
def test_a_column_is_read_as_its_cells_are(need, values):
    try:
        expected = [cell_for(need, value) for value in values]
    except ft.DataError:
        with pytest.raises(ft.DataError):
            cells(need, values)
    else:
        assert cells(need, values) == expected


def test_the_form_of_a_column_follows_the_tests():
    ordered = pd.Categorical([2, 1], categories=[2, 1], ordered=True)
    assert columns_for({"x": ordered}, {"x": at_most(1)})[1]["x"] == Numbers(
        "x", np.array([2.0, 1])
    )
    assert isinstance(columns_for({"x": [1.0]}, {"x": among(1, 2)})[1]["x"], Categories)


def test_a_float_array_is_viewed_and_left_writable():
    array, single = np.ones((3, 4)), np.ones(3)
    _, columns = columns_for(array, {"x2": ft.Feature("x2", "number", ordered=True)})
    assert np.shares_memory(columns["x2"].values, array)
    assert not columns["x2"].values.flags.writeable
    cells(at_most(1), single)
    assert array.flags.writeable and single.flags.writeable


def test_only_needed_columns_matter():
    frame = pd.DataFrame([[object(), 1, 2]], columns=["junk", "x", "junk"])
    assert columns_for(frame, {"x": at_most(1)}) == (1, {"x": Numbers("x", np.ones(1))})
    assert columns_for(frame, {}) == (1, {})
    with pytest.raises(ft.DataError, match="no column 'x', 'z'; the columns are 'a'"):
        columns_for({"a": [1]}, {"x": at_most(1), "z": ft.Feature("z", None)})


def test_a_dataset_offers_its_target_and_weights_too():
    assert ft.predict(chain(1), ft.dataset({"a": [5, 5], "x": [0, 1]})).tolist() == ["a", "b"]
    weighted = ft.dataset({"x": [0, 1], "y": ["u", "v"]}, weight="x")
    assert ft.predict(chain(1), weighted).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    "row", [[1, 2], (1, 2), np.array([1.0, 2]), pd.Series([1, 2]), {"x0": 1, "x1": 2}, {0: 1, 1: 2}]
)
def test_one_row_by_name(row):
    assert named_cells(row) == {"x0": 1, "x1": 2}


@pytest.mark.parametrize("row", ["ab", 5, {1, 2}, np.ones((1, 2)), pd.DataFrame({"a": [1]})])
def test_what_is_not_one_row_is_refused(row):
    with pytest.raises(ft.DataError, match="one row is a dict"):
        named_cells(row)


def test_labels():
    def positions(target, labels):
        data = ft.dataset({"y": target}, task="classification")
        return labels_for(data, ft.Counts(labels, [1] * len(labels))).tolist()

    assert positions(["b", "z", "a"], ("a", "b")) == [1, -1, 0]
    assert positions([7, 1, 3], ("007", "1", "x")) == [0, 1, -1]
    assert positions(["1", "x"], (0, 1)) == [1, -1]
    with pytest.raises(ft.DataError, match="cannot match the tree's labels"):
        positions([0, 1], ("no", "yes"))
