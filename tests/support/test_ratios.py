"""`Digits` and `Ratios` against Python's integers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from funtree.support import ratios
from funtree.support.digits import Digits
from funtree.support.numbers import nearest
from funtree.support.ratios import Ratios

near_powers = st.builds(
    lambda sign, bits, nudge: sign * (2**bits + nudge),
    st.sampled_from([1, -1]),
    st.sampled_from([0, 30, 31, 53, 60, 62, 63, 90, 106, 300, 1100]),
    st.integers(-2, 2),
)
integers = st.integers() | near_powers
triples = st.lists(st.tuples(integers, integers, integers), min_size=1, max_size=5)


def columns(rows):
    return np.array(rows, object).T


@given(triples, st.sampled_from([1, 101]))
def test_digits_add_and_multiply_as_integers_do(rows, copies):
    a, b, c = given_ = columns(rows * copies)
    x, y, z = map(Digits.of, given_)
    assert (x * y * z + x + x + x).integers().tolist() == (a * b * c + 3 * a).tolist()
    assert (x * y).with_room().map(np.cumsum).integers(-7)[-1] == (a * b).sum() << 7


@given(triples)
def test_the_nearest_floats_are_those_of_exact_arithmetic(rows):
    def formula(a, b, c):
        return (a * b - c) * 3 + a, c * c + 1

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ratios, "_FEW", 0)
        found = Ratios(formula, list(map(Digits.of, columns(rows)))).nearest()
    assert found.tolist() == [nearest(*formula(*row)) for row in rows]


def test_only_quotients_that_lie_midway_between_floats_need_exact_arithmetic():
    odd = np.random.default_rng(0).integers(2**52, 2**53, 3000) * 2 + 1  # one bit too many
    nudges = np.resize([-(2**20), -1, 0, 1, 2**20], 3000)
    exact_rows = []

    def formula(odd, nudge):
        exact_rows.append(len(odd) if isinstance(odd, np.ndarray) else 0)
        return odd * 3**30 + nudge, nudge * 0 + 3**30

    found = Ratios(formula, (odd, nudges)).nearest()
    assert 600 <= sum(exact_rows) <= 1800
    assert found.tolist() == np.divide(*formula(odd.astype(object), nudges.astype(object))).tolist()
