import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree.strategies import trees
from tests.samples import binary, chain, leaf, split

TREE = binary(ft.AtMost("x", 1), split("c", {"p": leaf(1, 0), "q": leaf(0, 2)}), leaf(3, 0))


def test_walk_is_preorder_and_fold_sees_children_in_order():
    assert [address for address, _ in ft.walk(TREE)] == [(), (0,), (0, 0), (0, 1), (1,)]
    assert ft.fold(TREE, lambda node, below: list(below) or node.stats.n) == [[1, 2], 3]
    assert (ft.leaf_count(TREE), ft.depth(TREE)) == (3, 2)


@given(st.data(), trees())
def test_grafting_undoes_collapsing(draw, tree):
    address, node = draw.draw(st.sampled_from(list(ft.walk(tree))))
    cut = ft.collapse(tree, address)
    assert ft.subtree_at(tree, address) is node
    assert ft.subtree_at(cut, address) == ft.Leaf(node.stats)
    assert ft.graft(cut, address, node) == tree


def test_a_graft_keeps_parents_the_sums_of_their_children_and_shares_the_rest():
    tree = ft.graft(TREE, (0, 1), leaf(5, 5))
    assert (tree.stats.mass, tree.left.stats.mass) == ((9, 5), (6, 5))
    assert tree.right is TREE.right


def test_depth_is_no_limit():
    tree = chain(5000)
    assert (ft.depth(tree), ft.leaf_count(tree)) == (5000, 5001)
    assert max(len(address) for address, _ in ft.walk(tree)) == 5000


@pytest.mark.parametrize("address", [(2,), (-1,), (1, 0)])
def test_an_address_off_the_tree_is_refused(address):
    with pytest.raises(ft.TreeError, match="has no child"):
        ft.subtree_at(TREE, address)
