from hypothesis import given

import funtree as ft
from tests import oracle
from tests.pruning.cases import priced_trees


@given(priced_trees)
def test_the_path_equals_brute_force(case):
    tree, cost = case
    path = list(ft.pruning_path(tree, cost=cost))
    assert [(step.alpha, step.until, step.tree) for step in path] == oracle.path(tree, cost)
    for step in path:
        assert (step.cost, step.leaves) == (oracle.loss(step.tree, 0, cost), oracle.size(step.tree))
    for step in path[1:]:
        assert ft.prune(tree, alpha=step.alpha, cost=cost) == step.tree
