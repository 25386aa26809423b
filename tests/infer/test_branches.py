from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree import strategies
from funtree.core.nodes import nodes, tree_table
from funtree.core.route import child_index
from funtree.infer.rules import branch_conditions, branches


@given(strategies.trees(), st.data())
def test_a_branch_takes_the_cells_that_the_router_sends_down_it(tree, data):
    table, row = tree_table(tree), data.draw(strategies.rows_for(tree))
    conditions = branch_conditions(table)
    assert sorted(conditions) == list(range(1, len(table)))
    for node, children in zip(nodes(tree), table.children, strict=True):
        if not isinstance(node, ft.Leaf):
            cell = row[node.feature]
            assert [conditions[child] for child in children] == branches(node)
            assert [c for c in children if conditions[c].takes(cell)] == [
                children[child_index(node, cell)]
            ]
