"""A recorded function gives what it gives itself: in a kernel's floats, and in fractions."""

from itertools import product

import numpy as np
import pytest

from funtree.core.formulas import traced
from funtree.kernels.programs import program_of, run_program

A, B = np.array(list(product([-3, -1, 0, 1, 2, 8], repeat=2))).T
RECORDED = [
    lambda a, b: np.float64(2) * np.divide(a, b) - np.square(a) + np.negative(b) ** 3,
    lambda a, b: np.maximum(a / b, 1) - np.minimum(2, b / a),
    lambda a, b: abs(a / b) + np.abs(a - b),
    lambda a, b: np.where(b > 0, a / b, 7),
    lambda a, b: np.where(a / b >= 1, 5, b),
    lambda a, b: np.where(a / b <= 0, a, 2),
    lambda a, b: np.where((a < b) & ~(a >= 1) | (b > 7), a, np.inf),
    lambda a, b: np.where(a < 0, np.nan, a),
]


@pytest.mark.parametrize("function", RECORDED)
def test_a_formula_agrees_with_its_function(function):
    formula, floats = traced(function, 2), np.array([A, B], float)
    program = program_of(formula, 2)
    with np.errstate(all="ignore"):
        expected = function(*floats)
        run_program(program, floats, 0, len(A))
    np.testing.assert_array_equal(program.registers[-1, : len(A)], expected)
    above, below = formula.at([(A, 1), (B, 1)])
    defined = below != 0
    assert defined.sum() > len(A) / 3
    assert list(above[defined] / below[defined]) == pytest.approx(expected[defined])


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: np.log(a),
        lambda a, b: a**0.5,
        lambda a, b: a if a > b else b,
        lambda a, b: max(a, b),
        lambda a, b: np.where(a == b, a, b),
        lambda a, b: np.where(a != b, a, b),
        lambda a, b: np.where(a, a, b),
        lambda a, b: (a > 0) + (b > 0),
        lambda a, b: np.add.reduce(a),
        lambda a, b: np.divide(a, b, where=True),
    ],
)
def test_anything_else_is_not_recorded(function):
    assert traced(function, 2) is None
