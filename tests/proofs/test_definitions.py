"""The Lean definitions that the theorems are about give exactly what the Python functions give."""

from collections import Counter
from fractions import Fraction
from itertools import pairwise
from math import inf
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings

import funtree as ft
from funtree import strategies
from funtree.core.nodes import tree_table
from funtree.costs import entropy, error, gini
from funtree.pruning import schedule
from funtree.pruning.links import savings
from funtree.pruning.screening import screened
from tests.proofs.project import written
from tests.pruning.cases import any_costs, holding, joined
from tests.samples import leaf

pytestmark = pytest.mark.slow

MASSES = [(1, 0), (0, 1), (1, 1), (2, 0), (0, 2), (3, 1), (Fraction(1, 2), Fraction(4, 3))]
TARGETS = [0, 1, 2, 0.1]


def noisy(stats):
    """The weight, give or take 1. In one tree some splits save, some lose and some do neither."""
    return stats.n + Random(repr(stats)).choice([-1, 0, 0, 1])


def priced_tree(random):
    """A tree of up to 16 leaves, of so few different stats that ties are common, and a cost."""
    size, of_classes = random.randint(1, 16), random.random() < 0.7
    forest = [
        leaf(*random.choice(MASSES)) if of_classes else holding(*random.choices(TARGETS, k=2))
        for _ in range(size)
    ]
    while len(forest) > 1:
        arity = min(len(forest), random.choice([2, 2, 2, 3, 5]))
        at = random.randint(0, len(forest) - arity)
        forest[at : at + arity] = [joined(forest[at : at + arity])]
    costs = [noisy, *any_costs]
    return forest[0], random.choice([*costs, gini, entropy] if of_classes else costs)


def compare(lean, tree, cost, more_alphas=(), stride=1):
    """The path, and `prune` at the start and in the middle of each interval, and past the last."""
    path = ft.pruning_path(tree, cost=cost)
    starts = [step.alpha for step in path]
    middles = [(a + b) / 2 for a, b in pairwise(starts)]
    tried = [*starts[::stride], *middles[::stride], starts[-1] + 1, *more_alphas]
    assert lean(tree=written(tree, cost), alphas=tried) == {
        "path": [
            {
                "alpha": str(step.alpha),
                "until": None if step.until == inf else str(step.until),
                "tree": written(step.tree, cost),
            }
            for step in path
        ],
        "prune": [written(ft.prune(tree, alpha=alpha, cost=cost), cost) for alpha in tried],
        "loss": [str(ft.loss(tree, alpha=alpha, cost=cost)) for alpha in tried],
        "g": [str(link.g) for link in ft.weakest_links(tree, cost=cost)],
    }
    return path


def hard_cases(path, cost):
    """Which of the cases that the textbook passes over occur on this path."""
    links = [ft.weakest_links(step.tree, cost=cost) for step in path]
    tied = [
        (a.address, b.address)
        for step, standing in zip(path, links, strict=True)
        for a, b in pairwise(link for link in standing if link.g == step.until > 0)
    ]
    after_zero = {link.address for link in links[min(1, len(path) - 1)]}
    gs = [link.g for link in links[0]]
    cases = {
        "a lone leaf": len(path) == 1,
        "three children": any(len(node.children) > 2 for _, node in ft.walk(path[0].tree)),
        "a tie of separate links": any(b[: len(a)] != a for a, b in tied),
        "a tie with an ancestor": any(b[: len(a)] == a for a, b in tied),
        "a split that saves nothing": 0 in gs,
        "a split that loses": any(g < 0 for g in gs),
        "both of those": 0 in gs and min(gs) < 0,
        "an empty first interval": path[0].until == 0,
        "a link that a cut below rescues": any(
            link.g <= 0 and link.address in after_zero for link in links[0]
        ),
    }
    return {case: int(occurs) for case, occurs in cases.items()}


@pytest.mark.parametrize("many_splits", [schedule.MANY_SPLITS, 1], ids=["exact", "screened"])
def test_small_trees_with_ties_and_splits_that_gain_nothing(lean, monkeypatch, many_splits):
    monkeypatch.setattr(schedule, "MANY_SPLITS", many_splits)
    random, seen = Random(0), Counter()
    for _ in range(1000):
        tree, cost = priced_tree(random)
        path = compare(lean, tree, cost, [Fraction(random.randrange(36), 6)])
        seen.update(hard_cases(path, cost))
    assert min(seen.values()) >= 20, seen


@settings(max_examples=200)
@given(strategies.trees(max_leaves=30, verdicts=True, objectives=True).filter(lambda t: t.stats.n))
def test_trees_under_other_objectives(lean, tree):
    compare(lean, tree, error)


def test_a_grown_tree_large_enough_for_floats_to_propose_its_path(lean):
    random = np.random.default_rng(0)
    x = random.random((6000, 3))
    y = (x.sum(axis=1) + random.normal(size=6000) / 2).round()
    tree = ft.cart(ft.dataset(x, target=y, task="classification"))
    table = tree_table(tree)
    assert len(table.inner) >= schedule.MANY_SPLITS
    assert screened(table, savings(table, error))
    assert len(compare(lean, tree, error, stride=20)) > 20
