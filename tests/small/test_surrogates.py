"""`search` with another model for its teacher."""

import pickle
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import funtree as ft
from funtree.data.native import as_frame

small = ft.search(max_leaves=3)
ROWS = 30


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    x = random.permutation(ROWS)
    return pd.DataFrame({"x": x, "colour": random.choice(["red", "blue"], ROWS)}).assign(
        y=np.where(x + random.integers(-9, 9, ROWS) > 15, "yes", "no")
    )


@pytest.fixture(scope="module")
def data(frame):
    return ft.dataset(frame)


def rule(rows):
    return np.where((rows["x"] > 9) & (rows["colour"] == "red"), "yes", "no")


def test_trees_predict_as_the_teacher_and_count_the_table(frame, data):
    found = small(data, teacher=rule)
    rows = {"x": np.array([0, 29, 0, 29]), "colour": np.array(["red", "red", "blue", "blue"])}
    assert ft.predict(found[3], rows).tolist() == rule(rows).tolist()
    for place, leaf in enumerate(ft.leaves(found[3])):
        truths = frame.y[ft.leaf_ids(found[3], frame) == place].tolist()
        assert leaf.stats.mass == (truths.count("no"), truths.count("yes"))
    held = frame.iloc[list(found.held_back)]
    agreed = {size: np.mean(ft.predict(tree, held) == rule(held)) for size, tree in found.items()}
    assert found.agreement == agreed and agreed[1] < agreed[3] and len(held) == ROWS / 5
    assert [1 - each.error for each in found.scores][-1] == pytest.approx(agreed[1])
    assert ft.select(found.scores) in found.values()
    copy = pickle.loads(pickle.dumps(found))
    assert (copy, copy.agreement, repr(copy)) == (found, agreed, repr(found))


def test_numbers_are_imitated_and_held_back_rows_have_no_say(frame):
    data = ft.dataset(frame.assign(y=frame.x % 4 * 1.5), objective=ft.objectives.poisson)
    given = []

    def teacher(rows):
        given.append(rows["x"].tolist())
        return np.where(rows["x"] > 14, 7.5, 2.5)

    found = ft.search(data, teacher=teacher, max_leaves=2)
    assert ft.predict(found[2], {"x": [0, 29]}).tolist() == pytest.approx([2.5, 7.5])
    assert found.agreement[1] <= 0 < found.agreement[2]
    assert found[2].stats.objective == data.objective and found[2].stats.n == ROWS
    assert set(given[1]) == set(frame.x) - set(frame.x[list(found.held_back)])


def test_neither_the_order_of_rows_nor_a_teacher_that_edits_its_frame_matters(frame, data):
    def editing(rows):
        answers = pd.Series(rule(rows))[::-1]  # which is paired by its index
        rows.loc[:, "x"] = 0
        del rows["colour"]
        return answers

    copy = frame[::-1].copy()
    backwards = ft.dataset(copy)
    expected = small(data, teacher=rule, taught=False)
    found = small(backwards, teacher=editing, taught=False)
    assert (found, found.agreement) == (expected, expected.agreement)
    assert backwards == ft.dataset(frame[::-1]) and copy.equals(frame[::-1])


def test_a_model_teaches_by_its_predictor(data):
    model = ft.model(ft.cart(data, max_depth=1), data)
    assert small(data, teacher=ft.predictor(model), taught=False).agreement[2] == 1
    with pytest.raises(ValueError, match=r"not a Model: give .* predictor\(tree\)"):
        small(data, teacher=model)
    assert not hasattr(small(data, taught=False), "agreement")


@pytest.mark.parametrize(
    ("teacher", "message"),
    [
        (lambda rows: rule(rows)[1:], "gave 29 predictions for 30 rows"),
        (lambda rows: None, "gave a NoneType for 30 rows"),
        (lambda rows: np.ones((len(rows), 2)), "2 values for each row, as predict_proba"),
        (lambda rows: np.full(len(rows), 0.25), "0.25 for row 1, .* not probabilities"),
        (lambda rows: [*rule(rows)[1:], None], "a missing value for row 30"),
        (lambda rows: ["maybe"] * len(rows), "'maybe' for row 1, but the labels are no, yes"),
        (lambda rows: rule(rows) if len(rows) == ROWS else [1] * len(rows), "made-up row {x = "),
    ],
)
def test_bad_answers_are_refused(data, teacher, message):
    with pytest.raises(ft.DataError, match=message):
        small(data, teacher=teacher)


@pytest.mark.parametrize(("answer", "message"), [(np.inf, "finite"), ("a", "needs numbers")])
def test_bad_numbers_are_refused(answer, message):
    data = ft.dataset({"x": [1, 2, 3], "y": [0.5, 1.5, 4.5]})
    with pytest.raises(ft.DataError, match=message):
        small(data, teacher=lambda rows: [answer] * len(rows))


def test_a_teacher_that_fails_is_told_what_it_was_given(frame):
    with pytest.raises(KeyError) as caught:
        small(ft.dataset(frame, ignore="colour"), teacher=rule)
    assert "pandas DataFrame of 'x'. The Dataset has left out 'colour'" in caught.value.__notes__[0]


@pytest.mark.parametrize(
    ("table", "given"),
    [({"x0": [1, 2, 2, 7], "x1": [1, 1, 5, 5]}, pd.DataFrame), (np.eye(4)[:, :2], np.ndarray)],
)
def test_only_a_table_without_names_comes_as_an_array(table, given):
    def teacher(rows):
        assert type(rows) is given
        return ["a"] * len(rows)

    assert small(ft.dataset(table, target=[*"abba"]), teacher=teacher).agreement[1] == 1


def again(table):
    data = pickle.loads(pickle.dumps(ft.dataset(table, target=["a", "b", "b", "a"])))
    return as_frame(data.features, data.native_types, named=data.schema.named)


CELLS = {
    "whole": [3, 1, 3, 2],
    "gappy": [1, None, 7, 7],
    "huge": [2**60 + 1, None, 5, 5],
    "real": [0.5, None, 1.5, 0.5],
    "文字": ["a", None, "b", "a"],
    "truth": [True, None, False, True],
    "day": [date(2024, 1, 2), None, date(2024, 1, 1), date(2024, 1, 2)],
    "at": [datetime(2024, 1, 2, 3), None, datetime(2024, 1, 1), datetime(2024, 1, 1)],
    "wait": [timedelta(1), None, timedelta(0, 5), timedelta(1)],
}


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
def test_a_pandas_frame_comes_back_as_it_was():
    plain = pd.DataFrame(CELLS)
    table = plain.assign(
        narrow=plain.real.astype("float32"),
        nullable=plain.gappy.astype("Int16"),
        flag=plain.whole > 1,
        none=pd.Series(CELLS["文字"], dtype=object),
        nan=pd.Series(["a", np.nan, "b", "a"], dtype=object),
        blank=["a", "", "b", "a"],
        declared=pd.Categorical(CELLS["文字"], ["unused", "b", "a"]),
        coded=plain.whole.astype("category"),
        bins=pd.cut(plain.real, [0, 1, 2]),
        zoned=plain["at"].dt.tz_localize("Asia/Tokyo"),
        arrow=plain.gappy.astype("int64[pyarrow]"),
    )
    pd.testing.assert_frame_equal(again(table), table)
    assert again(table)["none"][1] is None
    numbered = pd.DataFrame([[1, 0.5], [2, 0.5], [2, 1.5], [7, 0.5]])
    pd.testing.assert_frame_equal(again(numbered), numbered)


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
def test_so_do_polars_arrow_and_numpy():
    table = pl.DataFrame(CELLS).with_columns(
        narrow=pl.col("real").cast(pl.Float32),
        nan=pl.col("real").fill_null(np.nan),
        declared=pl.col("文字").cast(pl.Enum(["b", "a"])),
        category=pl.col("文字").cast(pl.Categorical),
        zoned=pl.col("at").dt.replace_time_zone("Asia/Tokyo"),
    )
    assert again(table).equals(table) and again(table).schema == table.schema
    arrow = pa.table(CELLS | {"category": pa.array(CELLS["文字"]).dictionary_encode()})
    assert again(arrow).equals(arrow)
    matrix = np.array([[1, 0.5], [2, np.nan], [2, 1.5], [7, 0.5]])
    np.testing.assert_array_equal(again(matrix), matrix, strict=True)


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
def test_any_other_table_comes_as_pandas_would_read_it():
    types = again(CELLS).dtypes.astype(str)[["whole", "gappy", "文字", "at"]]
    assert types.tolist() == ["int64", "float64", "category", "datetime64[us]"]


@pytest.mark.slow
@pytest.mark.parametrize("library", ["sklearn", "lightgbm"])
def test_a_model_of_another_library_needs_no_wrapper(library):
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

    random = np.random.default_rng(0)
    x = pd.DataFrame(
        {
            "size": random.choice([1, 2, 3, np.nan], 300),
            "job": pd.Series(random.choice(["clerk", "cook", None], 300), dtype=object),
            "town": pd.Categorical(random.choice(["a", "b"], 300), ["b", "c", "a"]),
            "day": pd.to_datetime(random.integers(365, size=300), unit="D"),
        }
    )
    y = (x.job.isna() | (x["size"] > 2) & (x.town == "a")).astype(int).rename("y")
    if library == "lightgbm":
        x = x.drop(columns="day").astype({"job": "category"})
        model = pytest.importorskip("lightgbm").LGBMClassifier(n_jobs=1, verbose=-1)
    else:
        month = FunctionTransformer(lambda days: days.dt.month.to_frame())
        parts = (OneHotEncoder(), ["job", "town"]), (month, "day"), ("passthrough", ["size"])
        model = make_pipeline(make_column_transformer(*parts), HistGradientBoostingClassifier())
    found = ft.search(ft.dataset(x, target=y), teacher=model.fit(x, y).predict, max_leaves=6)
    assert found.agreement[6] == 1
