from datetime import date, datetime, time, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from funtree.core.wording import format_value


@pytest.mark.parametrize("text", ["R&D <5", r"C:\new", '12" pipe', "O'Hara", "007", "NA", "青年"])
def test_plain_text_is_literal(text):
    assert format_value(text) == text


@pytest.mark.parametrize("text", ["", " a", "a ", "a, b", "a or b", "a and b", "unseen", "{a}"])
def test_text_that_could_be_misread_is_quoted(text):
    assert format_value(text) == f'"{text}"'


def test_times_are_spelt_at_full_precision():
    assert (
        format_value(np.datetime64("2024-01-01T00:00:00.000000001"))
        == "2024-01-01 00:00:00.000000001"
    )
    assert format_value(datetime(2024, 1, 1, 0, 0, 0, 5)) == "2024-01-01 00:00:00.000005"
    assert format_value(timedelta(hours=-25)) == "-1 day 1:00:00"


@given(st.floats(allow_nan=False))
def test_floats_lose_nothing(number):
    assert float(format_value(number)) == number


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, -3, 0.5, 1e300, 1e-9, float("inf"), "a\nb", "", np.timedelta64(5, "ns")),
        *(date(2024, 1, 1), datetime(2024, 1, 1), time(1), timedelta(2), timedelta(hours=-1)),
    ],
)
def test_text_never_passes_for_another_value(value):
    assert format_value(format_value(value)) != format_value(value)


@given(st.text())
def test_any_text_is_one_printable_line(text):
    assert format_value(text).isprintable()
