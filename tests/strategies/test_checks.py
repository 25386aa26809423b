import math
import warnings

import pytest
from attrs import evolve
from hypothesis import strategies as st
from hypothesis.errors import FailedHealthCheck, Unsatisfiable

import funtree as ft
from funtree import textbook
from funtree.strategies import LawBroken, NotChecked, check_builder, check_pruner, datasets
from tests.samples import binary, leaf, split
from tests.verify.searching import filling

pytestmark = pytest.mark.filterwarnings("ignore::funtree.strategies.NotChecked")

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
        ft.prune_pessimistic,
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


@pytest.mark.parametrize(
    "pruner",
    [
        ft.best_by_size,
        ft.best_by_size(max_leaves=3, cost=ft.costs.gini),
        ft.prune_reduced_error,
        lambda tree, max_leaves: min(
            ft.best_by_size(tree, max_leaves=max_leaves).values(), key=ft.loss
        ),
    ],
)
def test_optimal_covers_sizes_and_other_rows(pruner):
    check_pruner(pruner, optimal=True)


# Of its two prunings with three leaves, the one that keeps the left split is cheaper.
TWO_WAYS = binary(
    ft.AtMost("x", 0),
    split("c", {"p": leaf(5, 0), "q": leaf(0, 3)}),
    split("c", {"p": leaf(1, 0), "q": leaf(0, 4)}),
)


def sizes(tree, max_leaves):
    return dict(ft.best_by_size(tree, max_leaves=max_leaves))


@pytest.mark.parametrize(
    ("pruner", "optimal", "said"),
    [
        (lambda tree, alpha: [tree], True, "optimal: at alpha"),
        (lambda tree, alpha: {"best": tree}, True, "optimal: at alpha"),
        (lambda tree, alpha=9: iter([tree]), True, "optimal: at alpha 9"),
        (lambda tree, max_leaves: tree, False, "size: the result has 4 leaves"),
        (lambda tree, max_leaves: [tree], False, "size: the result has 4 leaves"),
        (lambda tree, max_leaves: {2: ft.collapse(tree)}, False, "size: the tree under the key 2"),
        (lambda tree, max_leaves: ft.collapse(tree), True, "optimal: the result's loss is 6"),
        (lambda tree, max_leaves: sizes(tree, 1), True, "lacks a pruning with leaves = 2"),
        (
            lambda tree, max_leaves=3: sizes(tree, 3) | {3: ft.collapse(tree, (0,))},
            True,
            "with leaves = 3 the result costs 3, and another pruning 1",
        ),
        (lambda tree, data: tree, True, "loss on the data"),
        (lambda tree, data: ft.collapse(tree), True, "loss on the data"),
    ],
)
def test_every_tree_of_a_result_answers_to_what_was_asked(pruner, optimal, said):
    with pytest.raises(LawBroken, match=said):
        check_pruner(pruner, optimal=optimal, trees=st.just(TWO_WAYS))


def test_a_value_error_declines_nothing():
    def bits(stats):
        if isinstance(stats, ft.Moments):
            return ft.costs.error(stats)
        return -sum(mass * math.log2(mass / stats.n) for mass in stats.mass)

    def numeric_only(data):
        float(data.features[0].cells()[0] or 0)
        return ft.cart(data)

    with pytest.raises(ValueError, match=r"domain|positive"):
        check_pruner(ft.prune(alpha=1, cost=bits), max_examples=10)
    with pytest.raises(ValueError, match="could not convert"):
        check_builder(numeric_only)


def test_what_is_declined_is_told_unless_it_was_left_out():
    with pytest.warns(NotChecked, match="regression.*needs classes") as told:
        check_pruner(ft.prune_mdl, max_examples=2)
    assert told[0].filename == __file__
    with pytest.warns(NotChecked, match="on number features.*; regression"):
        check_builder(ft.id3, max_examples=2)
    with warnings.catch_warnings(action="error", category=NotChecked):
        check_pruner(ft.prune_mdl, task="classification", max_examples=2)


@pytest.mark.parametrize(
    "builder",
    [
        lambda data: ft.model(ft.cart(data), data=data, fill=True),
        lambda data: ft.best_by_size(ft.model(ft.cart(data), data=data), max_leaves=3),
        ft.optimal_tree(max_depth=2),
        ft.search(max_leaves=3, taught=False),
    ],
)
def test_a_builder_may_give_any_kind_of_result(builder):
    check_builder(builder, max_examples=10)


@pytest.mark.parametrize(
    ("builder", "law"),
    [
        (lambda data: ft.model(swapped(data), data=data), "faithful"),
        (lambda data: {8: ft.cart(data), 9: swapped(data)}, "faithful"),
        (
            lambda data: evolve(ft.optimal_tree(data, max_depth=1), tree=miscounted(data)),
            "additive",
        ),
        (lambda data: {}, "builder"),
        (lambda data: {1: None}, "builder"),
        (lambda data: None, "builder"),
    ],
)
def test_a_fault_is_found_in_any_kind_of_result(builder, law):
    with pytest.raises(LawBroken) as caught:
        check_builder(builder, datasets=st.just(ft.dataset({"x": [1, 2], "y": ["a", "b"]})))
    assert caught.value.violation.law == law


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
@pytest.mark.parametrize(
    "pruner", [ft.prune, ft.pruning_path, ft.best_by_size, ft.prune_reduced_error, textbook.prune]
)
def test_a_pruner_is_checked_on_models(pruner):
    models = st.sampled_from([filling()[1], filling("regression")[1]])
    check_pruner(pruner, optimal=True, trees=models, max_examples=10)


def test_a_faulty_pruner_of_models_is_caught():
    _, model = filling()
    with pytest.raises(LawBroken, match="optimal: at alpha") as caught:
        check_pruner(lambda tree, alpha: tree, optimal=True, trees=st.just(model))
    assert caught.value.case == model
