"""Casts of whole columns, against reading the same cells one by one."""

import io
from datetime import datetime
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree.data.text import kinds
from funtree.data.text.casts import cast_moments, cast_numbers
from funtree.data.text.column import Style, Text
from funtree.data.text.strings import strings
from tests.processes import printed

GAPS = st.sampled_from(["", " ", "NA", "null", "?", "nan"])
ODD = st.sampled_from(
    ["007", "-07", "1.", ".5", "+1", " 2 ", "1e999", "-inf", "1,5", "1.000", "-", "-9.0", "nan(1)"]
)
NUMBERS = [
    st.floats().map(repr),
    st.integers(-(2**64), 2**64).map(str),
    st.integers(-9, 9).map(str),
]
STYLES = [
    Style(),
    Style(decimal=","),
    Style(commas_elsewhere=True),
    Style(missing=frozenset({"-", "-9"})),
    Style(day_first=False),
]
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
NO_MOMENTS = st.sampled_from(
    ["30/02/2024 10:00", "13/01/2024 24:00", "13/01/2024 10:00:60", "2024-02-30", "NA1 10:00", "-"]
)


def text(cells, style=STYLES[0]):
    return Text("x", strings(cells), style)


def outcome(cells, style, long):
    try:
        with patch.object(kinds, "LONG", long):
            return kinds.understood(text(cells, style))
    except ft.DataError as error:
        return str(error)


def stamps(form):
    return st.datetimes(datetime(1000, 1, 1)).map(lambda instant: instant.strftime(form))


def columns(cells, odd):
    pure = [st.lists(kind | GAPS, min_size=1, max_size=6) for kind in cells]
    return st.one_of(*pure, st.lists(st.one_of(*cells, odd), min_size=1, max_size=3))


@given(columns(NUMBERS, ODD), st.sampled_from(STYLES))
def test_numbers_are_cast_as_they_are_read(cells, style):
    assert outcome(cells, style, 0) == outcome(cells, style, 99)


@given(columns(list(map(stamps, FORMATS)), NO_MOMENTS), st.sampled_from(STYLES))
def test_timestamps_are_cast_as_they_are_read(cells, style):
    assert outcome(cells, style, 0) == outcome(cells, style, 99)


@pytest.mark.parametrize("form", FORMATS)
def test_usual_timestamps_are_cast(form):
    cells = [datetime(2024, 3, day, 17, 5, 9, 25).strftime(form) for day in (1, 13)] + ["NA"]
    cast = cast_moments(text(cells), partial(kinds.as_moments, why=""))
    assert cast == outcome(cells, Style(), 99)


def test_distinct_numbers_are_cast_without_loss():
    random = np.random.default_rng(0)
    floats = random.normal(size=5000) * 10.0 ** random.integers(-300, 300, 5000)
    halfway = "1.00000000000000011102230246251565404236316680908203126"
    cells = [*map(repr, floats.tolist()), halfway, "NA"]
    assert cast_numbers(text(cells)).cells() == [*floats, 1 + 2**-52, None]
    huge = range(2**62, 2**62 + 5000)
    assert cast_numbers(text(map(str, huge))).cells() == list(huge)
    codes = [f"{n:04}" for n in range(4999, -1, -1)]
    assert kinds.understood(text(codes)).cells() == codes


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
