import pickle
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree.costs import entropy, gini
from tests import oracle
from tests.pruning.cases import joined, priced_trees
from tests.samples import chain, leaf


def check_against_brute_force(tree, most, cost):
    every = oracle.subtrees(tree)
    best = ft.best_by_size(tree, max_leaves=most, cost=cost)
    assert list(best) == sorted({size for size in map(oracle.size, every) if size <= most})
    for size, small in best.items():
        rivals = [each for each in every if oracle.size(each) == size]
        assert small in rivals
        assert oracle.loss(small, 0, cost) == min(oracle.loss(each, 0, cost) for each in rivals)


@given(priced_trees, st.integers(1, 12))
def test_each_size_equals_brute_force(case, most):
    tree, cost = case
    check_against_brute_force(tree, most, cost)


def test_costs_with_no_short_common_denominator():
    tree = joined([chain(3), joined([leaf(1, 3), leaf(4, 1), chain(2)])])
    check_against_brute_force(
        tree, 12, lambda stats: gini(stats) + 1 / (stats.n + Fraction(3**3000))
    )


@given(priced_trees)
def test_the_path_is_the_corners_of_the_lower_convex_hull(case):
    tree, cost = case
    best = ft.best_by_size(tree, max_leaves=12, cost=cost)
    points = [(size, ft.loss(small, cost=cost)) for size, small in best.items()]
    points = points[: points.index(min(points, key=lambda point: point[1])) + 1]
    corners = [
        (n, c)
        for i, (n, c) in enumerate(points)
        if all(
            (c - c0) / (n - n0) < (c1 - c) / (n1 - n)
            for n0, c0 in points[:i]
            for n1, c1 in points[i + 1 :]
        )
    ]
    path = [step for step in ft.pruning_path(tree, cost=cost) if step.alpha < step.until]
    assert [(step.leaves, step.cost) for step in reversed(path)] == corners


def test_the_loan_tree_has_no_subtree_of_four_leaves():
    tree = ft.id3(ft.example("loan16"), min_gain=0.1)
    best = ft.best_by_size(tree, max_leaves=10, cost=entropy)
    costs = {size: float(ft.loss(small, cost=entropy)) for size, small in best.items()}
    expected = {1: 15.270944, 2: 9.709506, 3: 4.141709, 5: 3.245112, 6: 2.754888}
    assert costs == pytest.approx(expected, abs=5e-7)
    assert (len(best), 4 in best, best.get(7)) == (5, False, None)
    assert best[6] is tree
    assert pickle.loads(pickle.dumps(best)) == best
    assert "[1, 2, 3, 5, 6]" in repr(best)


def test_a_leaf_and_a_deep_chain():
    assert ft.best_by_size(leaf(1, 2), max_leaves=10**12) == {1: leaf(1, 2)}
    assert ft.depth(ft.best_by_size(chain(5000), max_leaves=1200)[1200]) == 1199


@pytest.mark.parametrize("most", [0, 2.5, None])
def test_the_limit_is_a_positive_whole_number(most):
    with pytest.raises(ValueError, match="max_leaves"):
        ft.best_by_size(chain(2), max_leaves=most)
