import pytest
from attrs import evolve
from hypothesis import strategies as st
from hypothesis.errors import FailedHealthCheck, Unsatisfiable

import funtree as ft
from funtree.strategies import LawBroken, check_builder, check_pruner, datasets
from tests.samples import binary, leaf

STUMP = binary(ft.AtMost("x", 0), leaf(1, 0), leaf(0, 1))


def raised(data):
    return ft.prune_pessimistic(ft.c45(data), data=data)


@pytest.mark.parametrize(
    "builder", [ft.id3, ft.c45, ft.cart, ft.cart(categories="one", min_leaf=2), raised]
)
def test_every_builder_is_lawful(builder):
    check_builder(builder)


@pytest.mark.parametrize(
    "pruner",
    [
        ft.pruning_path(cost=ft.costs.entropy),
        ft.prune_bottom_up,
        ft.prune_reduced_error,
        ft.prune_pessimistic,
        ft.best_by_size,
    ],
)
def test_every_pruner_is_lawful(pruner):
    check_pruner(pruner)


def test_prune_is_optimal():
    check_pruner(ft.prune, optimal=True, cost=ft.costs.gini)
    check_pruner(ft.prune(alpha=0.5), optimal=True)


def test_a_builder_is_checked_on_all_that_it_accepts():
    seen = set()

    def spy(data):
        tree = ft.c45(data)
        seen.update({ft.depth(tree), type(tree), "weights" if data.weights else None})
        seen.update("gaps" for column in data.features if None in column.cells())
        return tree

    check_builder(spy, max_examples=150)
    assert seen >= {2, ft.Split, ft.Binary, "weights", "gaps"}


def swapped(data):
    tree = ft.cart(data)
    return ft.with_children(tree, tree.children[::-1])


def weightless(data):
    return ft.cart(evolve(data, weights=None))


def miscounted(data):
    tree = ft.cart(data)
    return evolve(tree, stats=tree.stats + tree.stats) if tree.children else tree


@pytest.mark.parametrize(
    ("builder", "law", "rows"),
    [(swapped, "faithful", 2), (weightless, "faithful", 1), (miscounted, "additive", 2)],
)
def test_faulty_builders_are_caught_on_tiny_tables(builder, law, rows):
    with pytest.raises(LawBroken, match="x0") as caught:
        check_builder(builder)
    assert (caught.value.violation.law, len(caught.value.case)) == (law, rows)


def test_refusing_is_no_way_to_pass():
    def refusing(data):
        raise ft.DataError("not today")

    with pytest.raises(AssertionError, match="nothing was checked: not today"):
        check_builder(refusing)
    with pytest.raises(AssertionError, match="nothing was checked: not today"):
        check_pruner(refusing)
    with pytest.raises((FailedHealthCheck, Unsatisfiable)):
        check_builder(ft.c45, datasets=datasets(task="regression"))


def test_a_crash_is_not_a_refusal():
    def fragile(data):
        if any(None in column.cells() for column in data.features):
            raise ValueError("cannot convert float NaN to integer")
        return ft.cart(data)

    with pytest.raises(ValueError, match="NaN"):
        check_builder(fragile)


@pytest.mark.parametrize(
    ("pruner", "law"),
    [
        (lambda tree: tree.left, "pruning"),
        (lambda tree: evolve(tree, stats=tree.left.stats), "additive"),
        (lambda tree: None, "pruner"),
        (lambda tree: [], "pruner"),
        (lambda tree: {1: tree.left}, "pruning"),
        (lambda tree: ft.pruning_path(ft.collapse(tree)), "pruner"),
        (lambda tree: list(ft.pruning_path(tree))[:1], "optimal"),
        (lambda tree, alpha: ft.prune(tree, alpha=alpha * 0.999), "optimal"),
    ],
)
def test_faulty_pruners_are_caught(pruner, law):
    with pytest.raises(LawBroken) as caught:
        check_pruner(pruner, optimal=True, trees=st.just(STUMP))
    assert (caught.value.violation.law, caught.value.case) == (law, STUMP)


def test_optimal_needs_an_alpha():
    with pytest.raises(ValueError, match="optimal=True needs"):
        check_pruner(ft.collapse, optimal=True, trees=st.just(STUMP))
