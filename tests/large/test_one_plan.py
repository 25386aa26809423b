"""The size of a source changes no answer, even if the cell that settles a column comes last."""

from datetime import date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from toolz import concat

import funtree as ft
from funtree.data.read import raw_cells
from funtree.large import predicting
from tests.large.folders import TINY, both, written

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

ROWS = 300


def model_of(cells, **options):
    """The first of two cells is low, and the second is high."""
    data = ft.dataset({"x": cells, "y": ["low", "high"]}, **options)
    return ft.model(ft.cart(data), data=data)


AMOUNT = model_of([1, 2000])
DAY = model_of([date(2024, 1, 1), date(2024, 2, 1)])
CODE = model_of(["A1", "007"], weight=[2, 1])  # so that a new category is low
WORD = model_of(["a", "b"], weight=[2, 1])
ZIP = model_of([2, 1500], categorical="x")
KNOWN = ft.branch(ft.IsKnown("x"), ft.leaf("high"), ft.leaf("low"))


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(predicting, "BATCH", 400)


def outcome(work):
    """The result, or what the error says and where."""
    try:
        return work()
    except ft.DataError as error:
        return str(error), error.row, error.line, error.column


def in_batches(path, tree, **options):
    def answer(rows):
        assert len(rows) < ROWS
        return {"rows": whole_rows(tree, rows)}

    batches = predicting.answered(str(path), ft.needs(tree), options, answer)
    return list(concat(batch["rows"] for batch in batches))


def whole_rows(tree, rows):
    """Each row's prediction, with the names and text of its cells."""
    texts = zip(*raw_cells(rows), strict=True)
    return [(p, rows.names, text) for p, text in zip(ft.predict(tree, rows), texts, strict=True)]


def at_once(path, tree, **options):
    rows = ft.read_rows(path, tree, **options)
    try:
        return whole_rows(tree, rows)
    except ft.DataError as error:
        raise ft.DataError(f"{path}: " + error.args[0], column=error.column) from None


@pytest.mark.parametrize(
    ("tree", "usual", "last", "expected"),
    [
        (AMOUNT, "1.500;a", "2,5;a", "high"),
        (AMOUNT, "1,500;a", "2.5;a", "high"),
        (AMOUNT, "1,500;a", "2,5;a", "low"),
        (AMOUNT, "1.500;a", "2;a", "low"),
        (AMOUNT, "1,500;1", "2;2,5", "low"),  # another column's decimal comma
        (DAY, "01/02/2024;a", "13/02/2024;a", "high"),
        (DAY, "01/02/2024;a", "02/13/2024;a", "low"),
        (CODE, "7;a", "8;a", "high"),  # a spreadsheet dropped the zeros
        (CODE, "7;a", "007;a", "low"),  # it did not, so 7 is a new category
        (WORD, "1;a", "b;a", "low"),
        (ZIP, "1.500;a", "2,0;a", "high"),
        (KNOWN, "NA;a", "word;a", "high"),
        (KNOWN, "NA;a", "1;a", "low"),
    ],
)
def test_the_last_row_of_a_text_file_settles_the_first(tmp_path, tree, usual, last, expected):
    (file := tmp_path / "rows.csv").write_text("x;other\n" + f"{usual}\n" * ROWS + f"{last}\n")
    found = in_batches(file, tree, separator=";")
    assert found == at_once(file, tree, separator=";")
    assert found[0][0] == expected


@pytest.mark.parametrize(
    ("tree", "usual", "last", "row", "words"),
    [
        (AMOUNT, "1;a", "1,500;a", ROWS + 1, "reads two ways"),
        (AMOUNT, "1.500;a", "2,500;a", 1, "reads two ways"),
        (AMOUNT, "1.500;1", "2;2,5", 1, "reads two ways"),
        (AMOUNT, "1.5;a", "2,5;a", ROWS + 1, "the same decimal= mark"),
        (DAY, "01/01/2024;a", "01/02/2024;a", ROWS + 1, "day or the month"),
        (DAY, "13/01/2024;a", "01/13/2024;a", ROWS + 1, "the same order"),
        (DAY, "2024-01-13;a", "10:00;a", ROWS + 1, "each hold a date"),
        (WORD, ";a", "1;a", ROWS + 1, "other numbers only"),
    ],
)
def test_an_error_in_a_cell_is_that_of_the_whole_file(tmp_path, tree, usual, last, row, words):
    (file := tmp_path / "rows.csv").write_text("x;other\n" + f"{usual}\n" * ROWS + f"{last}\n")
    found = outcome(lambda: in_batches(file, tree, separator=";"))
    assert found == outcome(lambda: at_once(file, tree, separator=";"))
    assert found[1:] == (row, None, "x")
    assert words in found[0]


@pytest.mark.parametrize(
    "data",
    [
        b"x,,\n" + b"1,,\n" * ROWS + b"2,,late\n",  # a nameless column that fills late
        b"Title\n\nx,y\n" + b"1,a\n" * ROWS + b"2,b,c\n",
        b"x,y\n" + b"1,a,\n" * ROWS + b"2,b,c\n",
        b"x,y\n" + b"1,a\n" * ROWS + b"2,\xe9\n",
        b"x   y\n" + b' 1  "a b"\n' * ROWS,
        b"1,low.|1\n" * ROWS,
    ],
    ids=["nameless", "ragged", "extra", "encoding", "spaces", "comments"],
)
def test_the_layout_is_that_of_the_whole_file(tmp_path, data):
    (file := tmp_path / "rows.csv").write_bytes(data)
    assert outcome(lambda: in_batches(file, AMOUNT)) == outcome(lambda: at_once(file, AMOUNT))


def test_a_first_row_that_recurs_late_is_no_header(tmp_path):
    (file := tmp_path / "rows.csv").write_text("a,b\n" + "c,d\n" * ROWS + "a,b\n")
    assert len(in_batches(file, ft.leaf("low"))) == ROWS + 2


ARFF = "% notes\n@relation r\n@attribute x {}\n@attribute other real\n@DATA\n"


@pytest.mark.parametrize(
    ("tree", "declared", "usual", "last"),
    [
        (AMOUNT, "real", "1.5", "2000"),
        (AMOUNT, "real", "1.5", "oops"),  # the error counts lines from the start of the file
        (AMOUNT, "string", "'1,500'", "'2,5'"),
        (DAY, "date", "01/02/2024", "13/02/2024"),
        (DAY, 'date "MM/dd/yyyy"', "01/02/2024", "02/01/2024"),
        (WORD, "{1, b}", "1", "b"),
        (WORD, "{a, b}", "a", "c"),
        (KNOWN, "{NA, 1, word}", "NA", "1"),
        (KNOWN, "{NA, 1, word}", "NA", "word"),
        (KNOWN, "{true, word}", "true", "true"),
        (ZIP, "{" + ", ".join(map(str, range(2000))) + "}\n% long\n" + "\n%" * 400, "2", "1500"),
    ],
    ids=lambda case: case[:16] if isinstance(case, str) else None,
)
def test_an_arff_file_is_read_in_batches_as_it_is_whole(tmp_path, tree, declared, usual, last):
    rows = f"{usual},1\n" * ROWS + f"{last},?\n"
    (file := tmp_path / "rows.arff").write_text(ARFF.format(declared) + rows)
    assert outcome(lambda: in_batches(file, tree)) == outcome(lambda: at_once(file, tree))


def test_a_long_arff_file_without_data_is_refused(tmp_path):
    (file := tmp_path / "rows.arff").write_text("@relation r\n" + "% note\n" * ROWS)
    assert "damaged ARFF" in outcome(lambda: in_batches(file, AMOUNT))[0]


CELLS = ["", "NA", "7", "007", "1.500", "1,500", "2.5", "2,5", "1.234.567", "a", "-9"]
CELLS += ["01/02/2024", "13/02/2024", "02/13/2024", "2024-01-20 10:00", "10:00"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(
    st.sampled_from([AMOUNT, DAY, CODE, WORD, ZIP, KNOWN]),
    st.lists(st.tuples(*[st.sampled_from(CELLS)] * 2), min_size=2, max_size=3),
    st.sampled_from([{}, {"missing": ["a", -9]}, {"decimal": ","}, {"day_first": False}]),
)
def test_any_runs_of_cells_are_read_alike_or_refused_alike(tmp_path, tree, runs, options):
    lines = (f"{x};{other};z\n" * 60 for x, other in runs)
    (file := tmp_path / "rows.csv").write_text("x;other;z\n" + "".join(lines))
    found, whole = (outcome(lambda f=f: f(file, tree, **options)) for f in (in_batches, at_once))
    # Of two faults, a batch may meet the other one first.
    assert found == whole or type(found) is type(whole) is tuple


@pytest.mark.parametrize(
    ("tree", "usual", "last", "expected"),
    [
        (AMOUNT, "1.500", "2,5", "high"),
        (AMOUNT, "1,500", "2,5", "low"),
        (DAY, "01/02/2024", "13/02/2024", "high"),
        (DAY, "01/02/2024", "02/13/2024", "low"),
    ],
)
def test_the_last_part_of_a_folder_settles_the_first(tmp_path, tree, usual, last, expected):
    folder = written(tmp_path / "in", {"x": [usual] * ROWS + [None] * 40 + [last]}, [100, ROWS])
    whole = ft.predict(tree, ft.read_rows(folder, tree)).tolist()
    assert whole[0] == expected
    assert [row[0] for row in in_batches(folder, tree)] == whole
    ft.predict_into(tree, source=folder, folder=tmp_path / "out", memory=TINY)
    assert pq.read_table(tmp_path / "out")["prediction"].to_pylist() == whole


def test_a_row_is_counted_in_its_own_part(tmp_path):
    folder = written(tmp_path / "in", {"x": ["1"] * ROWS + ["oops"]}, [100])
    with pytest.raises(ft.DataError, match=r"part-1\.parquet: row 201 of column 'x'") as caught:
        ft.predict_into(AMOUNT, source=folder, folder=tmp_path / "out", memory=TINY)
    assert (caught.value.row, caught.value.column) == (201, "x")


EVEN = ["p", "q"] * 50
SIZES = pa.DictionaryArray.from_arrays([2, 0] * 50, ["small", "medium", "large"], ordered=True)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ({"id": [*range(99), 0.5], "x": EVEN, "y": EVEN}, {}),
        ({"id": [*range(85), *range(15)], "x": EVEN, "y": EVEN}, {}),
        ({"id": [*range(99), 2**60], "x": EVEN, "y": EVEN}, {}),
        ({"x": [None] * 99 + ["late"], "y": EVEN}, {}),
        ({"x": pa.array([0.1, 0.2] * 50).cast(pa.float16()), "y": EVEN}, {}),
        ({"x": EVEN, "y": [0, 1] * 49 + [1, 0.5]}, {}),
        ({"x": EVEN, "y": SIZES}, {}),
        ({"x": EVEN, "y": [None] * 98 + [True, False]}, {"drop_unlabelled": True}),
        ({"x": [*EVEN[1:], "r"], "y": [*EVEN[1:], None]}, {"drop_unlabelled": True}),
        ({"x": EVEN, "y": [True, False] * 50}, {"task": "regression"}),
        ({"x": EVEN, "w": [0] * 99 + [1], "y": EVEN}, {"weight": "w"}),
        ({"x": EVEN, "w": [True] * 99 + [False], "y": EVEN}, {"weight": "w"}),
    ],
)
def test_a_scan_decides_as_read_does(tmp_path, table, options):
    loaded, scanned = both(written(tmp_path, table, [40]), **options)
    assert (scanned.schema, scanned.notes) == (loaded.schema, loaded.notes)
    assert (scanned.summary, ft.stats_of(scanned)) == (loaded.summary, ft.stats_of(loaded))


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ({"x": [*map(str, range(99)), "oops"], "y": EVEN}, {}),
        ({"x": ["$1", *map(str, [1, 2, 3] * 33)], "y": EVEN}, {}),
        ({"x": EVEN, "y": [0, 1] * 49 + [1, 2]}, {}),
        ({"x": EVEN, "y": ["p"] * 30 + [None] * 70}, {}),
        ({"x": EVEN, "y": pa.nulls(100, pa.string())}, {"drop_unlabelled": True}),
        ({"x": EVEN, "y": [1.5] * 99 + [float("inf")]}, {}),
        ({"x": EVEN, "y": [datetime(2024, 1, 1)] * 100}, {}),
        ({"x": EVEN, "y": EVEN}, {"task": "regression"}),
        ({"x": EVEN, "w": [1] * 99 + [-1], "y": EVEN}, {"weight": "w"}),
        ({"x": EVEN, "w": [date(2024, 1, 1)] * 100, "y": EVEN}, {"weight": "w"}),
        ({"x": pa.array([0] * 99 + [2**31 - 1], pa.date32()), "y": EVEN}, {}),
    ],
)
def test_a_scan_refuses_as_read_does(tmp_path, table, options):
    file = written(tmp_path, table) / "part-0.parquet"
    loaded = outcome(lambda: ft.read(file, **options))
    scanned = outcome(lambda: ft.scan(file, memory=TINY, **options))
    assert loaded[0].endswith(scanned[0])
    assert loaded[1:] == scanned[1:]
