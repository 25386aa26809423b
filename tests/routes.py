"""Trees with rows to send through them, and the slow way to send a row."""

from hypothesis import strategies as st

import funtree as ft
from funtree import strategies
from funtree.core.route import child_index


@st.composite
def trees_with_rows(draw, task=None, **cells):
    tree = draw(strategies.trees(task=task, kinds=strategies.KINDS, reachable=False))
    return tree, draw(st.lists(strategies.rows_for(tree, **cells), min_size=1, max_size=8))


def address_of(tree, row):
    address = ()
    while not isinstance(tree, ft.Leaf):
        address += (child_index(tree, row[tree.feature]),)
        tree = tree.children[address[-1]]
    return address


def leaf_of(tree, row):
    return ft.subtree_at(tree, address_of(tree, row))
