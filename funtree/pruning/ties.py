"""How far apart two costs may be and still tie."""

from funtree.core.nodes import Tree, check_tree
from funtree.costs import Cost, traits
from funtree.support.numbers import Exact


def rounding(cost: Cost, tree: Tree) -> Exact:
    """A bound on the rounding error in what any part of a tree saves."""
    check_tree(tree)
    return traits(cost).tolerance(tree.stats)
