import pickle

from hypothesis import given

import funtree as ft
from funtree.core.nodes import tree_from, tree_table
from funtree.core.tree_table import NO_PARENT
from tests.routes import trees_with_rows
from tests.samples import chain


@given(trees_with_rows())
def test_the_arrays_say_what_a_walk_finds(case):
    tree, _ = case
    table, addresses = tree_table(tree), [address for address, _ in ft.walk(tree)]
    at = addresses.index
    assert table.parents.tolist() == [at(a[:-1]) if a else NO_PARENT for a in addresses]
    assert table.ends.tolist() == [at(a) + len(ft.walk(node)) for a, node in ft.walk(tree)]
    assert table.children == [
        [at((*a, i)) for i in range(len(node.children))] for a, node in ft.walk(tree)
    ]
    assert list(map(table.address, range(len(table)))) == addresses
    assert table.depth == max(map(len, addresses))
    assert [tree_from(table, i) for i in range(len(table))] == [node for _, node in ft.walk(tree)]


def test_a_deep_tree_goes_there_and_back():
    table = tree_table(chain(5000))
    assert (table.depth, tree_from(table)) == (5000, chain(5000))
    assert pickle.loads(pickle.dumps(tree_from(table))) == chain(5000)
