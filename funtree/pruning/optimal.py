"""The loss of a tree, and the pruned subtree that minimises it.

A node is either a leaf or the best of each child, and those choices are independent, so one pass
from the leaves finds the optimum. It shares nothing with the path, which must agree with it.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from funtree.core.counted import check_counts
from funtree.core.model import Model, TreeOrModel, lifted
from funtree.core.nodes import Leaf, Tree
from funtree.core.walk import fold, leaves, with_children
from funtree.costs import Cost, error, exactly, traits
from funtree.stage import stage
from funtree.support.numbers import Exact, Number, compact, non_negative, total


class Priced(NamedTuple):
    tree: Tree
    loss: Exact


@stage
def loss(tree: TreeOrModel, /, *, alpha: Number = 0, cost: Cost = error) -> Fraction:
    """What pruning minimises: the total `cost` of the leaves, plus `alpha` for each leaf.

    By default that is the number of training errors, or for regression the sum of squared errors.
    """
    price, cost = non_negative("alpha", alpha), exactly(cost)
    costs = [cost(leaf.stats) for leaf in leaves(tree)]
    return total(costs) + price * len(costs)


@lifted(Model.with_tree)
def prune(tree: Tree, /, *, alpha: Number, cost: Cost = error) -> Tree:
    """Cost-complexity pruning: the smallest subtree that minimises cost + alpha * leaves.

    `alpha` is the price of a leaf, in the unit of the cost, which is a total over the training
    rows. So by default a subtree stays only if it saves more than `alpha` errors for each leaf that
    it adds. `cost` is what a node costs as a leaf: `costs.error`, `costs.gini`, `costs.entropy` or
    a function of a node's stats.
    """
    check_counts(tree, "pruning")
    tolerance = traits(cost).tolerance(tree.stats)
    price, cost = compact(non_negative("alpha", alpha)), exactly(cost)

    def cheapest(node: Tree, below: Sequence[Priced]) -> Priced:
        return cheaper(node, compact(cost(node.stats)) + price, below, within=tolerance)

    return fold(tree, cheapest).tree


def cheaper(node: Tree, as_leaf: Exact, below: Sequence[Priced], within: Exact = 0) -> Priced:
    """The node as a leaf or over these children, whichever loses less; the leaf on a tie."""
    if not below:
        return Priced(node, as_leaf)
    as_branch = sum(child.loss for child in below)
    if as_leaf <= as_branch + within:
        return Priced(Leaf(node.stats), as_leaf)
    return Priced(with_children(node, [child.tree for child in below]), as_branch)


@lifted(Model.with_tree)
def prune_bottom_up(tree: Tree, /, *, alpha: Number, cost: Cost = error) -> Tree:
    """Collapse parents of leaves, one at a time, until every such collapse would raise the loss.

    This is the textbook's local rule. It can stop above the least loss, because a split that pays
    for itself shields ancestors that do not. `prune` never does.

    `alpha` and `cost` are as for `prune`.
    """
    check_counts(tree, "pruning")
    tolerance = traits(cost).tolerance(tree.stats)
    price, cost = non_negative("alpha", alpha), exactly(cost)

    def merged(node: Tree, below: Sequence[Tree]) -> Tree:
        as_leaf = cost(node.stats) + price - tolerance
        is_twig = below and all(isinstance(child, Leaf) for child in below)
        if is_twig and as_leaf <= sum(cost(child.stats) + price for child in below):
            return Leaf(node.stats)
        return with_children(node, below)

    return fold(tree, merged)
