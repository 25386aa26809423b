import pytest
from hypothesis import given

import funtree as ft
from tests import oracle
from tests.pruning.cases import grown, held_out
from tests.samples import chain, leaf


@given(held_out())
def test_it_equals_brute_force(case):
    tree, data = case
    assert ft.prune_reduced_error(tree, data=data) == oracle.prune_reduced_error(tree, data)


def test_a_tie_that_floats_would_break_goes_to_the_smaller_tree():
    tree = grown([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1])  # the left mean is 1/3, the root's 2/3
    data = ft.dataset({"x": [0], "y": [0.5]}, task="regression")
    assert ft.prune_reduced_error(tree, data=data) == ft.Leaf(tree.stats)


def test_a_leaf_and_a_deep_chain():
    data = ft.dataset({"x": list(range(5001)), "y": list("ab" * 2501)[:-1]})
    assert ft.prune_reduced_error(leaf(1, 2), data=data) == leaf(1, 2)
    tree = chain(5000)
    assert ft.prune_reduced_error(tree, data=data) is tree


def test_data_must_suit_the_tree():
    with pytest.raises(ft.DataError, match="expected a Dataset"):
        ft.prune_reduced_error(chain(2), data={"x": [1], "y": ["a"]})
    with pytest.raises(ft.DataError, match="no rows"):
        ft.prune_reduced_error(chain(2), data=ft.example("points").take([False] * 10))
    with pytest.raises(ft.DataError, match="classification"):
        ft.prune_reduced_error(chain(2), data=ft.dataset({"x": [1], "y": [0.5]}))
