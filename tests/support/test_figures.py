from fractions import Fraction
from math import inf

import numpy as np
import pytest

from funtree.support import figures


@pytest.mark.parametrize("count", [0, 999, 1000, 10**15 - 1, np.int64(12_345)])
def test_a_count_is_grouped_and_never_rounded(count):
    assert figures.figure(count) == f"{count:,}"
    assert figures.counted(count, "row") == f"{count:,} rows"


def test_fixed_places_line_up_and_nothing_is_a_dash():
    assert list(map(figures.fixed, [0, 1, 0.0004, None])) == ["0.000", "1.000", "0.000", "-"]


def test_a_standard_error_of_zero_is_still_shown():
    assert figures.plus_minus(34507.2, 0) == "34,507 ± 0"


def test_a_root_beyond_the_range_of_floats():
    assert figures.square_root(Fraction(4, 10**800)) == "2e-400"


@pytest.mark.parametrize(
    ("error", "baseline", "share"), [(1, 3, 0.6667), (2, 1, -1), (1, 0, None), (inf, inf, None)]
)
def test_r_squared_needs_a_baseline_that_can_be_divided_by(error, baseline, share):
    assert figures.r_squared(error, baseline) == share
