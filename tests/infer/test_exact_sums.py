from fractions import Fraction
from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree.infer.exact_sums import Scaled, exact_sums, exact_total, joined

sizes = st.floats(1e-30, 1e30)
numbers = st.just(0.0) | sizes | sizes.map(lambda x: -x)


def fractions(sums):
    return [Fraction(each, 2**-sums.finest) for each in sums.integers(sums.finest)]


@given(st.lists(st.tuples(numbers, numbers, numbers), min_size=2), st.integers(1, 3), st.data())
def test_sums_of_products_are_those_of_fractions(rows, factors, more):
    cut, exponent = more.draw(st.integers(1, len(rows) - 1)), more.draw(st.integers(-3000, 3000))
    arrays = [Scaled(column, exponent) for column in np.array(rows).T[:factors]]
    terms = [prod(Fraction(x) * Fraction(2) ** exponent for x in row[:factors]) for row in rows]
    sums = exact_sums(arrays, np.array([0, cut]))
    assert fractions(sums) == [sum(terms[:cut]), sum(terms[cut:])]
    assert sums.total() == exact_total(arrays) == sum(terms)


def test_sums_of_unlike_sizes_add_and_join():
    small, large = (exact_sums([Scaled(np.array([x, 3]), 0)], np.arange(2)) for x in (1e-9, 1e40))
    assert fractions(small + large) == [Fraction(1e-9) + Fraction(1e40), 6]
    assert fractions(joined([small, large])) == [Fraction(1e-9), 3, Fraction(1e40), 3]
    assert (small + large).over(3).tolist() == pytest.approx([1e40 / 3, 2], rel=1e-15)


@pytest.mark.parametrize("bad", [np.inf, -np.inf, np.nan])
def test_a_term_that_has_overflowed_is_refused(bad):
    with pytest.raises(ft.DataError, match="rescale the target"):
        exact_total([Scaled(np.array([1, bad]), 0)])
