"""A least weight for a leaf, against the candidates' own exact weights."""

from fractions import Fraction

import numpy as np
import pytest

import funtree as ft
from funtree.support.jit import forcing

HAIR = Fraction(1, 10**40)
WEIGHTS = {
    "tenths": lambda rng, n: rng.integers(1, 9, n) / 10,
    "thirds": lambda rng, n: rng.integers(1, 4, n) / 3,
    "long": lambda rng, n: rng.random(n),
    "far apart": lambda rng, n: rng.random(n) * 10.0 ** rng.choice([-20, 0, 0], n),
}


@pytest.fixture(autouse=True)
def interpreted():
    """Each kernel has a form of its own for a limit, and these tables do not repay compiling it."""
    with forcing(compiled=False):
        yield


def table(seed, weights="thirds", classes=0, rows=24):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random(rows) < 0.2, np.nan, rng.integers(0, 9, rows))
    group = [None if k == 4 else "abcd"[k] for k in rng.integers(0, 5, rows)]
    y = rng.choice(list("pqr")[:classes], rows) if classes else rng.integers(1, 999, rows) / 8
    return {"x": x, "group": group, "w": WEIGHTS[weights](rng, rows), "y": y}


def lightest(tree):
    return min(leaf.stats.n for leaf in ft.leaves(tree))


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize(("classes", "categories"), [(0, "subsets"), (3, "subsets"), (2, "one")])
def test_the_split_is_the_best_of_those_that_weigh_enough(weights, classes, categories):
    data = ft.dataset(table(1, weights, classes), weight="w")
    cost = ft.costs.gini if classes else ft.costs.error
    for name in data.names:
        own = ft.dataset(table(1, weights, classes), weight="w", ignore=set(data.names) - {name})
        sides = [each.parts for each in ft.candidates(own, categories=categories)]
        splits = [(min(a.n, b.n), cost(a) + cost(b)) for a, b in sides]
        for least in {weight + extra for weight, _ in splits for extra in (0, HAIR)}:
            tree = ft.cart(own, max_depth=1, min_weight=least, categories=categories)
            best = min(
                (loss for weight, loss in splits if weight >= least), default=cost(tree.stats)
            )
            assert lightest(tree) >= least
            assert float(ft.loss(tree, cost=cost)) == pytest.approx(float(best), rel=1e-12)


@pytest.mark.parametrize(
    ("objective", "classes", "options"),
    [
        (ft.objectives.poisson, 0, {}),
        (ft.objectives.absolute, 0, {}),
        (None, 0, {"monotone": {"x": 1}}),
        (ft.objectives.log_loss, 3, {}),
        (ft.objectives.matrix({("p", "q"): 30}), 2, {}),
    ],
)
@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
def test_every_kernel_keeps_to_the_limit_and_allows_it(objective, classes, options):
    data = ft.dataset(table(2, classes=classes, rows=60), weight="w", objective=objective)
    tree = ft.cart(data, min_weight=3, **options)
    assert lightest(ft.cart(data, **options)) < 3 <= (least := lightest(tree)) < tree.stats.n
    assert ft.cart(data, min_weight=least, **options) == tree
    assert lightest(ft.cart(data, min_weight=least + HAIR, **options)) > least


@pytest.mark.slow
def test_compiled_and_interpreted_kernels_agree():
    data = ft.dataset(table(3, classes=3, rows=60), weight="w")
    with forcing(compiled=True):
        compiled = ft.cart(data, min_weight=2)
    with forcing(compiled=False):
        assert ft.cart(data, min_weight=2) == compiled


def test_without_weights_each_row_weighs_one():
    data = ft.dataset(table(4), ignore=["w"])
    assert ft.cart(data, min_weight=3.5) == ft.cart(data, min_leaf=4) != ft.cart(data, min_leaf=3)


def test_a_limit_that_no_side_can_meet_leaves_the_root():
    assert not ft.cart(ft.dataset(table(5), weight="w"), min_weight=10**400).children


@pytest.mark.parametrize("least", [-1, float("nan"), "a year"])
def test_a_bad_limit_is_refused(least):
    with pytest.raises(ValueError, match="min_weight must"):
        ft.cart(ft.example("points"), min_weight=least)
