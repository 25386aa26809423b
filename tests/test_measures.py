from fractions import Fraction
from math import e, log, log2

import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree import costs, measures


def counts(*mass):
    return ft.Counts(tuple(range(len(mass))), mass)


def test_the_loan_table():
    data = ft.example("loan15")
    labels, features = data.target.cells(), [column.cells() for column in data.features]
    assert round(measures.entropy(labels), 6) == 0.970951
    gains = [round(measures.gain(values, labels), 6) for values in features]
    ratios = [round(measures.gain_ratio(values, labels), 6) for values in features]
    assert gains == [0.083007, 0.323650, 0.419973, 0.362990]
    assert ratios == [0.052372, 0.352447, 0.432538, 0.231854]
    assert measures.squared_error(ft.example("steps").target.cells()) == Fraction("27.63236")


def test_nats_weights_and_missing_values():
    assert measures.entropy("ab", base=e) == pytest.approx(log(2))
    assert measures.gain("xy", "ab", weights=[3, 1]) == measures.gain("xxxy", "aaab")
    assert measures.split_information([None, float("nan"), "x", "x"]) == 1
    assert measures.entropy([True, 1]) == 1


@pytest.mark.parametrize(
    "measure",
    [
        lambda: measures.entropy([]),
        lambda: measures.gain("x", "ab"),
        lambda: measures.gini("ab", weights=[1]),
        lambda: measures.gini("ab", weights=[2, -1]),
        lambda: measures.squared_error([1, float("inf")]),
    ],
)
def test_bad_sequences_are_refused(measure):
    with pytest.raises(ft.DataError):
        measure()


@given(st.lists(st.integers(1, 10**9), min_size=1, max_size=4), st.fractions(1, 100))
def test_the_entropy_cost_is_right_and_exactly_proportional(mass, scale):
    bits = sum(m * log2(sum(mass) / m) for m in mass)
    assert float(costs.entropy(counts(*mass))) == pytest.approx(bits)
    assert costs.entropy(counts(*(m * scale for m in mass))) == scale * costs.entropy(counts(*mass))


@given(st.integers(1, 5000), st.integers(1, 5000), st.integers(1, 5000))
def test_entropies_equal_in_the_reals_tie(a, b, c):
    in_two_steps = costs.entropy(counts(a + b, c)) + costs.entropy(counts(a, b))
    assert costs.entropy(counts(a, b, c)) == in_two_steps


@pytest.mark.parametrize("cost", [costs.gini, costs.entropy])
def test_class_costs_refuse_regression(cost):
    with pytest.raises(ft.TreeError, match="regression"):
        cost(ft.Moments(1, 1, 1))
