"""What an objective answers about itself must agree with what its trees do."""

import numpy as np
import pytest

import funtree as ft
from funtree.objectives.plain import objective_of
from tests.objectives.naive import EVERY, LABELS, ON_CLASSES, ON_NUMBERS, nodes_with_rows, table


def grown(name, *, plain):
    data, rows = table(name, seed=1)
    tree = ft.cart(data.with_objective(None) if plain else data, max_depth=3)
    return objective_of(tree.stats), list(nodes_with_rows(tree, rows))


def cases(names):
    """Each objective, and the plain one for its kind of table."""
    return pytest.mark.parametrize(
        ("name", "plain"), [*((name, False) for name in names), (next(iter(names)), True)]
    )


@cases(ON_CLASSES)
def test_the_losses_of_labels_add_up_to_each_nodes_cost(name, plain):
    objective, nodes = grown(name, plain=plain)
    stats = [node.stats for node, _ in nodes]
    for own in stats:
        assert np.dot(objective.prices(LABELS, own), own.mass) == ft.costs.error(own)
        assert objective.prices([], own) == []


@cases(ON_CLASSES)
def test_only_an_objective_that_judges_labels_has_a_price_matrix(name, plain):
    objective, nodes = grown(name, plain=plain)
    matrix = objective.price_matrix(LABELS, LABELS)
    assert objective.judges_labels == (matrix is not None)
    for node, _ in nodes if matrix else ():
        assert [row[node.stats.predicted] for row in matrix] == objective.prices(LABELS, node.stats)
    mistakes = [{*row[:truth], *row[truth + 1 :]} for truth, row in enumerate(matrix or [])]
    assert objective.mistakes_differ == any(len(each) > 1 for each in mistakes)


@cases(ON_NUMBERS)
def test_the_losses_of_rows_add_up_to_each_nodes_cost(name, plain):
    objective, nodes = grown(name, plain=plain)
    for node, rows in nodes:
        truth, weight = np.array([row[1:] for row in rows], float).T
        lost = objective.losses(truth, np.array(node.stats.prediction)) @ weight
        assert lost == pytest.approx(float(ft.costs.error(node.stats)), abs=1e-12)
        assert objective.loss(node.stats) == ft.costs.error(node.stats)


@pytest.mark.parametrize("name", EVERY)
def test_a_verdict_at_a_nodes_own_outputs_predicts_as_it_does(name):
    objective, nodes = grown(name, plain=False)
    for node, _ in nodes:
        moved = node.stats.with_verdict(objective.verdict_at(node.stats, node.stats.outputs))
        assert (moved.prediction, moved.objective) == (node.stats.prediction, objective)
        assert moved.outputs == pytest.approx(node.stats.outputs)


@pytest.mark.parametrize("name", ["matrix", "poisson"])
def test_a_plain_objective_leaves_no_trace_on_a_tree(name):
    objective, nodes = grown(name, plain=True)
    stats = [node.stats for node, _ in nodes]
    assert objective.recorded is None
    assert objective.task == stats[0].task
    assert objective.judged(stats, None) == stats
    assert objective.verdict_at(stats[0], stats[0].outputs).objective is None


@pytest.mark.parametrize("name", EVERY)
def test_the_sums_of_either_kind_of_stats_add_up(name):
    for node, _ in grown(name, plain=False)[1]:
        if node.children:
            below = zip(node.left.stats.sums, node.right.stats.sums, strict=True)
            assert node.stats.sums == tuple(map(sum, below))
