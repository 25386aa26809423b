import inspect
import pickle
from functools import wraps
from math import log2

import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree import costs


def counts(*mass):
    return ft.Counts(tuple(range(len(mass))), mass)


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


@pytest.mark.parametrize("cost", [costs.error, costs.gini, costs.entropy])
def test_a_built_in_cost_is_a_plain_function(cost):
    assert inspect.isfunction(cost)
    assert pickle.loads(pickle.dumps(cost)) is cost
    known = costs.traits(cost)
    assert (known.name, known.thread_safe) == (cost.__name__, True)
    assert known.is_loss == (cost is costs.error)
    assert (known.tolerance(counts(3, 1)) > 0) == (cost is costs.entropy)


def test_nothing_is_assumed_of_any_other_cost():
    @wraps(costs.error)
    def doubled(stats):
        return 2 * costs.error(stats)

    class Unhashable:
        __hash__ = None

        def __eq__(self, other):
            return True

        def __call__(self, stats):
            return 1

    assert costs.traits(doubled) == costs.traits(Unhashable()) == costs.Traits()
    assert costs.cost_title(Unhashable(), counts(1)) == "custom"


def test_the_error_goes_by_its_objectives_title():
    priced = counts(1, 2).with_verdict(ft.Verdict(0, None, ft.objectives.matrix({})))
    roots = counts(1, 2), ft.Moments(1, 1, 1), priced
    titles = [costs.cost_title(costs.error, root) for root in roots]
    assert titles == ["misclassified", "squared error", "priced mistakes"]
    assert costs.cost_title(costs.gini, priced) == "N·Gini"
