import pytest

import funtree as ft
from funtree.grow.builders import tree_built, trees_built

DATA = ft.example("lenses")
TREE = ft.cart(DATA)


def test_a_tree_or_a_model_is_taken_as_it_is():
    for result in TREE, ft.model(TREE, DATA):
        assert trees_built(result) is tree_built(result) is result


def test_an_optimum_gives_its_tree():
    optimum = ft.optimal_tree(DATA, max_depth=1)
    assert trees_built(optimum) is tree_built(optimum) is optimum.tree


def test_a_family_loses_its_repeats_and_its_largest_stands_for_it():
    root, model = ft.collapse(TREE), ft.model(TREE, DATA)
    family = {1: root, 2: root, 30: model, 40: TREE}
    assert list(trees_built(family).items()) == [(30, model), (1, root)]
    assert tree_built(family) is model


@pytest.mark.parametrize(
    ("result", "message"),
    [(None, "mine gave NoneType, not a tree"), ({}, "at least one tree"), ({1: None}, "NoneType")],
)
def test_anything_else_is_refused(result, message):
    with pytest.raises(ft.TreeError, match=message):
        tree_built(result, "mine")
