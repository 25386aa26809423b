from fractions import Fraction
from itertools import pairwise
from math import inf, sqrt

import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree import laws, strategies
from funtree.laws.paths import envelope
from tests.samples import binary, chain, leaf
from tests.verify.searching import filling


def wayward(stats):
    """A cost that splitting can raise."""
    return Fraction(int(stats.n * 10) ** 2 % 7)


COSTS = st.sampled_from([ft.costs.error, wayward])
IDLE = binary(ft.AtMost("x", 0), leaf(4, 0), leaf(3, 2))  # its split saves no error


@pytest.fixture(scope="module")
def path():
    """Alphas 0, 1/2, 100 and 800, with 8, 4, 2 and 1 leaves."""
    table = {"x": range(8), "y": [0, 1, 10, 11, 20, 21, 30, 31]}
    return list(ft.pruning_path(ft.cart(ft.dataset(table, task="regression"))))


def changed(steps, index, **fields):
    return [evolve(step, **fields) if i == index else step for i, step in enumerate(steps)]


def moved(steps, index, alpha):
    return changed(changed(steps, index, alpha=alpha), index - 1, until=alpha)


@given(strategies.trees(), COSTS)
def test_paths_are_lawful(tree, cost):
    steps = list(ft.pruning_path(tree, cost=cost))
    assert laws.nested(steps) is None
    assert laws.monotone(steps) is None
    assert laws.optimal(iter(steps), cost=cost) is None


@given(strategies.trees(max_leaves=8), COSTS)
def test_the_envelope_agrees_with_every_pruning(tree, cost):
    lines = [(ft.loss(each, cost=cost), ft.leaf_count(each)) for each in ft.pruned_subtrees(tree)]
    pieces = envelope(tree, cost)
    ends = [*(piece.alpha for piece in pieces[1:]), 10**9]
    assert pieces[0].alpha == 0
    assert all(a.leaves > b.leaves for a, b in pairwise(pieces))
    for piece, end in zip(pieces, ends, strict=True):
        for alpha in (piece.alpha, end - Fraction(1, 10**20)):
            best = min(lines, key=lambda line: (line[0] + alpha * line[1], line[1]))
            assert best == (piece.cost, piece.leaves)


def test_nested(path):
    assert laws.nested(step.tree for step in path) is None
    violation = laws.nested([path[0], path[2], path[1]])
    assert violation == laws.Violation("nested", "T2 is not a pruning of T1", 2)


@pytest.mark.parametrize(
    ("index", "fields", "fault"),
    [
        (2, {"leaves": 4}, "leaves do not fall: 4, then 4"),
        (2, {"alpha": Fraction(1, 2)}, "alpha does not rise: 1/2, then 1/2"),
        (1, {"alpha": -1}, "alpha does not rise: 0, then -1"),
        (2, {"cost": 1}, "the cost falls: 2, then 1"),
        (1, {"cost": -1}, "the cost falls: 0, then -1"),
        (1, {"alpha": 0, "leaves": 8}, "leaves do not fall: 8, then 8"),
    ],
)
def test_monotone(path, index, fields, fault):
    message = f"from T{index - 1} to T{index} {fault}"
    assert laws.monotone(changed(path, index, **fields)) == laws.Violation(
        "monotone", message, index
    )


def test_only_the_first_two_steps_may_share_an_alpha_and_only_zero(path):
    shared = changed(path, 1, alpha=0, cost=-1)
    assert laws.monotone(shared) is None
    assert laws.monotone(changed(shared, 2, alpha=0)).witness == 2
    assert laws.monotone(changed(path, 0, alpha=Fraction(1, 2))).witness == 1
    assert laws.monotone(changed(path, 2, cost=2)) is None


@pytest.mark.parametrize(
    ("breakage", "index", "fault"),
    [
        (lambda p: p[1:], 0, "starts at alpha 1/2, but should start at 0"),
        (lambda p: [p[0], *p[2:]], 1, "starts at alpha 100, but should start at 1/2"),
        (lambda p: p[:-1], 2, "is the last step, and leaves alphas from 800 uncovered"),
        (lambda p: moved(p, 2, Fraction(1, 2)), 1, "has the empty interval [1/2, 1/2)"),
        (lambda p: moved(p, 1, -1), 0, "has the empty interval [0, -1)"),
        (lambda p: changed(p, 1, leaves=5), 1, "claims 5 leaves, but its tree has 4"),
        (lambda p: changed(p, 1, cost=3), 1, "claims the cost 3, but its tree costs 2"),
        (lambda p: changed(p, 3, tree=p[0].tree.left), 3, "is not a pruning of T0"),
        (lambda p: changed(p, 1, tree=p[0].tree.left), 1, "is not a pruning of T0"),
        (
            lambda p: moved(p, 2, 99),
            2,
            "is not the smallest minimiser at alpha 99: "
            "its loss is 400 with leaves = 2, and another pruning's is 398 with leaves = 4",
        ),
        (
            lambda p: moved(p, 2, 100 + Fraction(1, 10**30)),
            1,
            "is not the smallest minimiser at alpha 100: "
            "its loss is 402 with leaves = 4, and another pruning's is 402 with leaves = 2",
        ),
    ],
)
def test_optimal(path, breakage, index, fault):
    assert laws.optimal(breakage(path)) == laws.Violation("optimal", f"T{index} {fault}", index)


def test_optimal_judges_a_step_that_is_not_nested_by_its_loss(path):
    larger = evolve(path[0], alpha=path[2].alpha, until=path[2].until)
    assert "not the smallest minimiser" in laws.optimal([*path[:2], larger, path[3]]).message


def test_a_split_that_saves_nothing_must_fall_at_zero():
    steps = list(ft.pruning_path(IDLE))
    assert laws.optimal(steps) is None
    assert "at alpha 0" in laws.optimal(moved(steps, 1, 1)).message
    assert "at alpha 0" in laws.optimal([evolve(steps[0], until=inf)]).message


def test_optimal_depends_on_the_cost():
    steps = list(ft.pruning_path(IDLE, cost=ft.costs.gini))
    assert laws.optimal(cost=ft.costs.gini)(steps) is None
    assert laws.optimal(steps).witness == 0


def test_a_used_up_path_never_passes():
    assert str(laws.optimal([])).startswith("optimal: there are no steps")
    assert laws.optimal([]).witness == 0
    for law in (laws.nested, laws.monotone):
        with pytest.raises(ValueError, match="no steps"):
            law(iter([]))


def test_a_deep_chain():
    steps = list(ft.pruning_path(chain(5000)))
    assert (laws.nested(steps), laws.monotone(steps), laws.optimal(steps)) == (None, None, None)


@pytest.mark.parametrize("law", [laws.nested, laws.monotone, laws.optimal])
def test_only_steps_are_taken(law):
    data = ft.example("lenses")
    tree = ft.cart(data)
    with pytest.raises(ValueError, match="item 0 of the path is Scored, not Step"):
        law(ft.validate(tree, data=data))
    with pytest.raises(ValueError, match="the steps of a path, not a Binary"):
        law(tree)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_laws_take_the_path_of_a_model(task):
    _, model = filling(task)
    steps = list(ft.pruning_path(model))
    models = [step.tree for step in steps]
    assert laws.additive(model) is laws.exclusive_and_complete(ft.rules(model)) is None
    assert laws.nested(steps) is laws.nested(models) is None
    assert laws.monotone(steps) is laws.optimal(steps) is None
    assert laws.optimal(ft.pruning_path(model, penalty=sqrt), penalty=sqrt) is None
    assert laws.nested(models[::-1]).witness == 1
    assert laws.optimal([*steps[:-1], evolve(steps[-1], tree=model)]).witness == len(steps) - 1
