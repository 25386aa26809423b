from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from funtree.data.columns import Numbers
from funtree.data.decimals import scaled


def check(values):
    numerators, denominator = scaled(Numbers("y", np.array(values)))
    found = [Fraction(n, denominator) for n in numerators.tolist()]
    assert found == [Fraction(repr(value)) for value in values]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_any_floats_are_their_shortest_decimals(values):
    check(values)


def test_every_magnitude_and_length():
    random = np.random.default_rng(0)
    values = (random.normal(size=30_000) * 10.0 ** random.integers(-8, 18, 30_000)).tolist()
    check(values)
    for digits in (3, 14, 15, 16):
        check([float(f"{value:.{digits}g}") for value in values[:5000]])
    edges = np.concatenate([10.0 ** np.arange(-7, 18), 2.0 ** np.arange(-25, 60)])
    check([*edges.tolist(), *np.nextafter(edges, 0).tolist(), *np.nextafter(edges, 1e99).tolist()])
