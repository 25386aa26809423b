from fractions import Fraction
from math import e, log

import pytest

import funtree as ft
from funtree import measures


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
