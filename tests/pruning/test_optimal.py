from fractions import Fraction
from math import nan

import pytest
from hypothesis import given

import funtree as ft
from funtree.costs import entropy, gini
from tests import oracle
from tests.pruning.cases import alphas, grown, holding, joined, priced_trees
from tests.samples import chain, leaf

PRICED = [ft.prune, ft.prune_bottom_up, ft.loss]


@given(priced_trees, alphas)
def test_prune_and_loss_equal_brute_force(case, alpha):
    tree, cost = case
    assert ft.prune(tree, alpha=alpha, cost=cost) == oracle.prune(tree, alpha, cost)
    assert ft.loss(tree, alpha=alpha, cost=cost) == oracle.loss(tree, alpha, cost)


@given(priced_trees, alphas)
def test_bottom_up_collapses_parents_of_leaves_until_none_pays(case, alpha):
    tree, cost = case

    def one_collapse(tree):
        for at, node in ft.walk(tree):
            if ft.depth(node) == 1:
                small = ft.collapse(tree, at)
                if oracle.loss(small, alpha, cost) <= oracle.loss(tree, alpha, cost):
                    return small

    expected = tree
    while smaller := one_collapse(expected):
        expected = smaller
    assert ft.prune_bottom_up(tree, alpha=alpha, cost=cost) == expected


@pytest.mark.parametrize("prune", [ft.prune, ft.prune_bottom_up])
def test_a_float_alpha_is_its_decimal_and_an_unpruned_tree_is_shared(prune):
    tree = joined([holding(0), holding(0.6)])  # it saves 0.18, which the float 0.18 is just below
    assert prune(tree, alpha=0.18) == ft.Leaf(tree.stats)
    assert prune(tree, alpha=0.17999999999999997) is tree


def test_the_cost_decides_what_is_pruned():
    tree = grown([0] * 4 + [1] * 5, "a" * 7 + "b" * 2)
    assert ft.leaf_count(ft.prune(tree, alpha=0)) == 1
    assert ft.leaf_count(ft.prune(tree, alpha=0, cost=gini)) == 2


def test_the_local_rule_gets_stuck_on_the_loan_table():
    tree = ft.id3(ft.example("loan16"), min_gain=0.1)
    pruned = [
        prune(tree, alpha=alpha, cost=entropy)
        for alpha in (0.5, 0.47)
        for prune in (ft.prune, ft.prune_bottom_up)
    ]
    assert list(map(ft.leaf_count, pruned)) == [3, 3, 3, 6]
    row = {"年龄": "老年", "有工作": "否", "有自己的房子": "否", "信贷情况": "一般"}
    assert {ft.predict_one(each, row) for each in (tree, *pruned)} == {"否"}


def test_a_leaf_and_a_deep_chain():
    assert ft.prune(leaf(2, 1), alpha=5) == ft.prune_bottom_up(leaf(2, 1), alpha=5) == leaf(2, 1)
    assert ft.loss(leaf(2, 1)) == 1
    tree = chain(5000)
    assert ft.loss(tree, alpha=0.5) == Fraction(5001, 2)
    assert ft.prune(tree, alpha=0.4) is ft.prune_bottom_up(tree, alpha=0.4) is tree
    assert ft.prune(tree, alpha=1) == ft.prune_bottom_up(tree, alpha=1) == ft.Leaf(tree.stats)


@pytest.mark.parametrize("function", PRICED)
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": -1}, "alpha must not be negative"),
        ({"alpha": nan}, "alpha must be a finite number"),
        ({"alpha": 0, "cost": "gini"}, "cost must be a function.*'gini'"),
        ({"alpha": 0, "cost": lambda stats: nan}, "the cost of Counts.* is nan"),
    ],
)
def test_bad_options_are_named(function, options, message):
    with pytest.raises(ValueError, match=message):
        function(chain(2), **options)
