from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree.data.columns import Numbers
from funtree.data.decimals import scaled

TABLE = {"x": [0, 0, 0, 0], "y": list("aaab")}
THIRDS = [Fraction(1, 3)] * 3 + [1]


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


@pytest.mark.parametrize("grow", [ft.cart, ft.id3])
@pytest.mark.parametrize("form", [list, np.array, pd.Series])
def test_fractions_weigh_exactly(grow, form):
    stats = grow(ft.dataset(TABLE, weight=form(THIRDS), categorical="x")).stats
    assert (stats.mass, stats.prediction) == ((1, 1), "a")


@pytest.mark.parametrize("form", [list, pa.array])
def test_long_decimals_weigh_exactly(form):
    nearly = Decimal("0.9999999999999999999999")
    data = ft.dataset(TABLE | {"w": form([nearly, Decimal(0), Decimal(0), Decimal(1)])}, weight="w")
    assert ft.cart(data).stats.mass == (Fraction(nearly), 1)
    assert ft.cart(data.take([0, 0])).stats.mass == (2 * Fraction(nearly), 0)


def test_a_target_of_fractions_has_its_exact_mean():
    data = ft.dataset({"x": [0] * 4, "y": THIRDS})
    assert ft.cart(data).stats.mean == Fraction(1, 2)


def test_fractions_with_no_modest_denominator_are_refused():
    weights = [Fraction(1, n) for n in range(1, 1001)]
    table = {"x": [0] * 1000, "y": ["a"] * 1000}
    with pytest.raises(ft.DataError, match="convert them to floats"):
        ft.dataset(table, weight=weights)
    assert len(ft.dataset(table, weight=list(map(float, weights)))) == 1000


def test_new_weights_are_exact_too():
    assert ft.stats_of(ft.dataset(TABLE).with_weights(THIRDS)).mass == (1, 1)
