from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree import strategies
from funtree.core.branches import branch_conditions, branches, path_finder
from funtree.core.nodes import nodes, tree_table
from funtree.core.route import child_index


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


@given(strategies.trees(reachable=False))
def test_the_path_to_a_leaf_is_its_rule_in_whatever_order_they_are_asked_for(tree):
    table = tree_table(tree)
    path_to = path_finder(table, branch_conditions(table))
    backwards = [tuple(path_to(leaf).values()) for leaf in table.leaves[::-1].tolist()]
    assert backwards[::-1] == [rule.conditions for rule in ft.rules(tree)]
