"""Floats may propose a path, but never change one."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given

import funtree as ft
from funtree.core.nodes import tree_table
from funtree.costs import error, gini
from funtree.pruning import schedule as scheduling
from funtree.pruning import screening
from funtree.pruning.links import savings
from funtree.pruning.screening import screened
from funtree.support.jit import forcing
from tests import oracle
from tests.pruning.cases import holding, joined, priced_trees


def planned(tree, cost=error, *, screen):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scheduling, "MANY_SPLITS", 1 if screen else 10**9)
        return scheduling.schedule(tree, cost)


def proved(tree, cost=error):
    return screened(table := tree_table(tree), savings(table, cost)) is not None


@given(priced_trees)
def test_screening_changes_no_schedule(case):
    plan = planned(*case, screen=True)
    assert plan == planned(*case, screen=False) == pickle.loads(pickle.dumps(plan))
    assert plan.float_alphas.tolist() == pytest.approx(list(map(float, plan.alphas)), rel=1e-12)


@pytest.mark.parametrize(("places", "cost"), [(None, error), (0, error), (1, error), (0, gini)])
def test_floats_settle_ordinary_trees_ties_and_all(places, cost):
    random = np.random.default_rng(0)
    x = random.random((3000, 3))
    y = 4 * x.sum(axis=1) + random.normal(size=3000)
    task = "classification" if cost is gini else "regression"
    tree = ft.cart(ft.dataset(x, target=y if places is None else y.round(places), task=task))
    with forcing(compiled=True):
        assert proved(tree, cost)
        assert planned(tree, cost, screen=True) == planned(tree, cost, screen=False)


@pytest.mark.parametrize("nudge", [-1, 0, 1])
def test_near_ties_are_left_to_exact_arithmetic(nudge):
    hair = Fraction(nudge, 10**30)
    siblings = joined([joined([holding(0), holding(2)]), joined([holding(50), holding(52 + hair)])])
    # The lower split saves 6, and so does the root's, but for the hair.
    nested = joined([joined([holding(0, 0, 0), holding(2, 2, 2)]), holding(3 + hair, 3)])
    for tree in siblings, nested:
        found = planned(tree, screen=True)
        assert list(found.alphas) == [alpha for alpha, _, _ in oracle.path(tree, error)]
    assert proved(siblings) == (not nudge)
    assert len(planned(nested, screen=True).alphas) == (3 if nudge > 0 else 2)


@pytest.mark.parametrize("scale", [1e-170, 1e170])
def test_savings_beyond_the_floats_are_left_to_exact_arithmetic(scale):
    assert not proved(joined([holding(0), holding(scale)]))


def test_a_step_of_too_many_splits_for_the_promised_precision_is_left_to_exact_arithmetic(
    monkeypatch,
):
    # A rate is a sum with a float for each split of its step, and each may add an error. It takes
    # two million to pass the real bound, so the bound is lowered to what about 50 would reach.
    monkeypatch.setattr(screening, "SLACK", 2.0**-46)

    def tied(count):
        return joined([joined([holding(100 * i), holding(100 * i + 2)]) for i in range(count)])

    assert proved(tied(10))
    assert not proved(tied(100))
    assert planned(tied(100), screen=True) == planned(tied(100), screen=False)
