"""`optimal_tree` against trying every tree."""

from fractions import Fraction
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import funtree as ft
from funtree.data.columns import is_nominal
from funtree.strategies import check_builder, datasets
from funtree.support.jit import forcing
from funtree.support.numbers import exact
from tests.grow.mixed import mixed

MATRIX = ft.objectives.matrix({(0, 1): 5, (2, 0): Fraction(1, 3), (1, 1): Fraction(1, 2)})


def every_test(data):
    """The rows on the left of each test, as bits."""
    found = set()
    for column in data.features:
        cells = column.cells()
        values = (
            [v for v in getattr(column, "levels", ()) if v in cells]
            if hasattr(column, "ordered")
            else sorted(set(cells) - {None})
        )
        sides = [values[:size] for size in range(len(values) + 1)]
        if is_nominal(column):
            sides = [side for size in range(len(values) + 1) for side in combinations(values, size)]
        for side in sides:
            for left in [*side], [*side, None]:
                found.add(sum(1 << row for row, cell in enumerate(cells) if cell in left))
    return found


def brute_force(data, depth, alpha):
    tests, targets = every_test(data), data.target.cells()
    weights = list(map(exact, data.weights.cells() if data.weights else [1] * len(data)))

    @cache
    def as_leaf(rows):
        pairs = [
            (w, y) for i, (w, y) in enumerate(zip(weights, targets, strict=True)) if rows >> i & 1
        ]
        if data.task == "regression":
            sums = (sum(w * exact(y) ** power for w, y in pairs) for power in range(3))
            return ft.costs.error(ft.Moments(*sums))
        labels = data.target.levels
        counts = ft.Counts(labels, [sum(w for w, y in pairs if y == label) for label in labels])
        return ft.costs.error(
            counts.with_verdict(data.objective and data.objective.verdict(counts))
        )

    @cache
    def least(rows, depth):
        lefts = {rows & test for test in tests if depth} - {0, rows}
        splits = (least(left, depth - 1) + least(rows ^ left, depth - 1) for left in lefts)
        return min([as_leaf(rows) + alpha, *splits])

    return least(sum(1 << row for row, weight in enumerate(weights) if weight), depth)


def assert_optimal(data, depth, alpha):
    found = ft.optimal_tree(data, max_depth=depth, alpha=alpha)
    assert found.proven
    assert found.loss == found.lower_bound == brute_force(data, depth, alpha)
    assert found.loss == ft.loss(ft.refit(found.tree, data=data), alpha=alpha)
    assert ft.depth(found.tree) <= depth


@settings(max_examples=settings().max_examples // 2)
@given(datasets(max_rows=12, max_features=3), st.integers(0, 4), st.sampled_from([0, 0.5, 1.5]))
def test_it_equals_brute_force_on_drawn_tables(data, depth, alpha):
    assert_optimal(data, depth, exact(alpha))


@pytest.mark.parametrize(("depth", "alpha"), [(1, 0), (2, 0), (3, 0), (3, Fraction(2, 3))])
@pytest.mark.parametrize(
    "kind",
    [
        {"classes": 2},
        {"classes": 3, "weighted": True},
        {"classes": 3, "objective": MATRIX},
        {"classes": 2, "objective": ft.objectives.balanced},
        {"classes": 0, "weighted": True},
    ],
    ids=str,
)
def test_it_equals_brute_force_on_noisy_tables(kind, depth, alpha):
    with forcing(compiled=True):
        assert_optimal(mixed(24, seed=depth, **kind), depth, alpha)


@pytest.mark.parametrize("classes", [0, 3])
def test_a_search_that_is_cut_short_brackets_the_optimum(classes):
    data = mixed(200, classes=classes)
    best = ft.optimal_tree(data, max_depth=3)
    budgets = [1, *(int(1.5**power) for power in range(24, 40))]
    short = [ft.optimal_tree(data, max_depth=3, budget=budget) for budget in budgets]
    for found in short:
        assert found.lower_bound <= best.loss <= found.loss <= ft.loss(ft.cart(data, max_depth=3))
        assert found.proven == (found.lower_bound == found.loss)
        assert ft.depth(found.tree) <= 3
    assert best.proven
    assert not short[0].proven
    assert any(short[0].lower_bound < found.lower_bound < best.loss for found in short)


def test_labels_beyond_the_leaves_are_lost_by_any_tree():
    data = ft.dataset({"x": range(21), "y": list("abbcccddddeeeeeffffff")})
    assert_optimal(data, 2, 0)
    # Four leaves name at most four labels, so the three rows of the two rarest are errors.
    assert ft.optimal_tree(data, max_depth=2, budget=1).lower_bound == 3


def test_a_budget_that_ends_within_the_last_open_cut_gives_no_false_proof():
    # A multiplexer: `switch` says which pair's parity is the label. Only a tree that asks about it
    # first is perfect at depth 3, and as the last column it is the last first test to be tried.
    a, b, c, d, switch = np.array(list(product([0, 1], repeat=5))).T
    table = {"a": a, "b": b, "c": c, "d": d, "switch": switch}
    data = ft.dataset(table | {"y": np.where(switch, a ^ b, c ^ d) == 1})
    budgets = range(1, 70_000, 2_000)  # closer together than the steps that any one cut takes
    found = [ft.optimal_tree(data, max_depth=3, budget=budget) for budget in budgets]
    assert found[0].loss > found[-1].loss == 0
    assert all(each.lower_bound == 0 for each in found)
    assert all(each.proven == (each.loss == 0) for each in found)


def test_progress_never_claims_too_much():
    data, heard = mixed(100, classes=2), []
    best = ft.optimal_tree(data, max_depth=3, progress=heard.append)
    assert heard
    assert all(0 <= done <= 1 and bound <= best.loss <= loss for done, loss, bound in heard)


def test_many_levels_allow_a_proof_only_for_one_split():
    random = np.random.default_rng(0)
    table = {"town": [f"t{i % 15}" for i in range(300)], "x": random.integers(0, 9, 300)}
    data = ft.dataset(table | {"y": random.choice(["a", "b"], 300)})
    stump, deeper = (ft.optimal_tree(data, max_depth=depth) for depth in (1, 2))
    by_town = [ft.stats_of(data.take(np.arange(300) % 15 == i)) for i in range(15)]
    assert stump.proven
    assert stump.loss == sum(map(ft.costs.error, by_town))
    assert not deeper.proven
    assert deeper.lower_bound < deeper.loss < stump.loss


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_neither_row_order_nor_compiling_changes_the_tree(classes):
    data = mixed(30, classes=classes, weighted=True)
    with forcing(compiled=True):
        expected = ft.optimal_tree(data, max_depth=2)
    with forcing(compiled=False):
        assert ft.optimal_tree(data.take(np.arange(30)[::-1]), max_depth=2) == expected


def test_it_is_a_lawful_builder():
    check_builder(lambda data: ft.optimal_tree(data, max_depth=2).tree, max_examples=20)


def test_an_objective_without_a_proof_is_refused():
    with pytest.raises(ft.DataError, match="not log_loss"):
        ft.optimal_tree(mixed(20, classes=2, objective=ft.objectives.log_loss), max_depth=2)


@pytest.mark.parametrize("classes", [0, 3])
def test_a_row_that_drowns_the_rest_in_rounding_gets_no_false_proof(classes):
    x, z, y = np.random.default_rng(1).integers(0, 3, (3, 24)).astype(float)
    weight = np.ones(24)
    x[0] = -1
    (weight if classes else y)[0] = 1e15
    task = "classification" if classes else "regression"
    data = ft.dataset({"x": x, "z": z, "y": y}, weight=weight, task=task)
    found = ft.optimal_tree(data, max_depth=3)
    assert found.lower_bound <= brute_force(data, 3, 0) <= found.loss
    assert not found.proven
