"""Whole columns of numbers and dates, against Python's own reading of each cell."""

import io
from datetime import UTC, datetime
from functools import partial, reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree.data.dates import is_moment
from funtree.data.notation import as_moments, as_numbers, inferred, kind_from, parsed
from funtree.data.strings import strings
from funtree.data.summaries import TableSummary, level_counts, merge_summaries, summarise_target
from funtree.data.text import Style, Text, parse_number, text_of
from tests.processes import printed

GAPS = ["", " ", "NA", "null", "?", "nan"]
NUMERALS = st.one_of(
    st.floats(allow_nan=False).map(repr),
    st.integers(-(2**64), 2**64).map(str),
    st.integers(0, 10**7).map("{:,}".format),
    st.sampled_from(["007", "1.", ".5", "+1", " 2 ", "1e999", "−3", "1 000", "nan(1)", "0x10"]),
    st.text("0123.,-+e", min_size=1, max_size=6),
)
FORMATS = [
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M:%S.%f",
    "%Y-%m-%d %H:%M:%S+05:30",
    "%Y-%m-%dT%H:%MZ",
    "%d/%m/%Y %H:%M",
    "%m/%d/%y %I:%M:%S %p",
    "%d.%m.%Y, %H:%M:%S.%f UTC",
    "%b %d, %Y %I:%M%p",
    "%Y年%m月%d日 %H:%M:%S",
]


def text(cells, **style):
    return Text("x", strings(cells), Style(**style))


@given(st.lists(NUMERALS | st.sampled_from(GAPS), min_size=1, max_size=4), st.sampled_from(".,"))
def test_a_column_of_numbers_is_what_the_grammar_makes_of_each_word(cells, mark):
    expected = [parse_number(cell.strip(), mark) for cell in cells]
    unread = [i for i, cell in enumerate(cells) if expected[i] is None and cell not in GAPS]
    for column in text(cells, decimal=mark), text_of("x", cells, Style(decimal=mark)):
        if unread:
            with pytest.raises(ft.DataError, match=f"row {unread[0] + 1} .* not a number"):
                as_numbers(column, "")
        else:
            assert as_numbers(column, "").cells() == expected


@given(st.lists(st.datetimes(datetime(1969, 1, 1), datetime(2068, 1, 1)), min_size=1), st.data())
def test_a_column_of_timestamps_is_what_strptime_makes_of_each_word(instants, data):
    form = data.draw(st.sampled_from(FORMATS))
    cells = [instant.strftime(form) for instant in instants]
    zoned = form.replace("+05:30", "%z").replace("MZ", "M%z")
    expected = [datetime.strptime(cell, zoned) for cell in cells]
    if form.endswith("UTC"):
        expected = [instant.replace(tzinfo=UTC) for instant in expected]
    if "%M" not in form:
        expected = [instant.date() for instant in expected]
    column = text([*cells, "NA"], day_first=form[1] != "m", century=1969)  # as strptime has it
    assert inferred(column).cells() == [*expected, None]
    assert all(map(is_moment, cells))


@pytest.mark.parametrize(
    "word", ["30/02/2024 10:00", "13/01/2024 24:00", "13/01/2024 10:00:60", "NA 10:00", "2 days"]
)
def test_a_word_that_is_no_moment_is_named(word):
    assert not is_moment(word)
    with pytest.raises(ft.DataError, match=f"row 2 of column 'x' holds '{word}'"):
        as_moments(text(["13/01/2024 10:00", word]), "")


def test_dates_and_times_of_day_do_not_share_a_column():
    with pytest.raises(
        ft.DataError, match=r"row 2 .* '10:00', where the other rows each hold a date"
    ):
        inferred(text(["2024-01-01", "10:00", "2024-01-02"]))


def test_distinct_numbers_are_read_without_loss():
    random = np.random.default_rng(0)
    floats = random.normal(size=5000) * 10.0 ** random.integers(-300, 300, 5000)
    halfway = "1.00000000000000011102230246251565404236316680908203126"
    cells = [*map(repr, floats.tolist()), halfway, "NA"]
    assert inferred(text(cells)).cells() == [*floats, 1 + 2**-52, None]
    with pytest.raises(ft.DataError, match="row 5003 of column 'x' holds 'oops'"):
        as_numbers(text([*cells, "oops"]), "")
    huge = range(2**62, 2**62 + 5000)
    assert inferred(text(map(str, huge))).cells() == list(huge)
    codes = [f"{n:04}" for n in range(4999, -1, -1)]
    assert inferred(text(codes)).cells() == codes


WORDS = [
    "",
    "NA",
    "1",
    " 1",
    "2.5",
    "-3",
    "007",
    "2 kg",
    "true",
    "false",
    "2024-01-02",
    "10:00",
    "a",
]


@given(st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=5), min_size=1, max_size=3))
def test_the_merged_counts_of_batches_give_the_kind_of_the_whole_column(batches):
    def summary(cells):
        column = text(cells).encoded
        return TableSummary(summarise_target(column, "regression"), {"x": level_counts(column)})

    def outcome(work):
        try:
            return work()
        except ft.DataError as error:
            return str(error)

    merged = reduce(partial(merge_summaries, 100), map(summary, batches)).features["x"]
    found = outcome(lambda: kind_from(text_of(merged.name, merged.levels, Style()), lambda: merged))
    whole = text([cell for batch in batches for cell in batch])
    if found in ("number", "moment", "boolean"):
        expected = outcome(lambda: parsed(whole, found, "").cells())
        cells = outcome(lambda: inferred(whole).cells())
        assert cells.startswith(expected) if isinstance(cells, str) else cells == expected
    else:
        assert outcome(lambda: inferred(whole).kind) == (found or "number")


def test_numbers_that_are_all_listed_as_missing_are_no_text():
    assert inferred(text(["-9,0"], missing=frozenset({"-9"}))).cells() == [None]


def test_a_file_of_many_blocks_is_read_whole_and_in_order():
    sizes = np.random.default_rng(0).normal(size=100_000).tolist()
    words = [f'w{i % 997}\n"{i // 50_000}' for i in range(len(sizes))]
    rows = (
        f'{size},"{word.replace(chr(34), chr(34) * 2)}",{size > 0}\n'
        for size, word in zip(sizes, words, strict=True)
    )
    found = ft.read(io.BytesIO(("size,word,y\n" + "".join(rows)).encode()))
    assert found == ft.dataset({"size": sizes, "word": words, "y": [size > 0 for size in sizes]})


def test_reading_a_file_loads_no_pandas():
    script = (
        "import io, sys, funtree as ft\n"
        "rows = (f'{n}.5,13/01/2024 10:{n % 60:02},{n % 2}\\n,,\\n' for n in range(200))\n"
        "print(len(ft.read(io.BytesIO(''.join(rows).encode()))), 'pandas' in sys.modules)"
    )
    assert printed(script) == "200 False\n"
