"""How much of a tree's work each feature does."""

from collections import defaultdict
from fractions import Fraction
from math import fsum

from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import Leaf, nodes
from funtree.costs import Cost, exactly, impurity
from funtree.stage import stage


@stage
def importances(tree: TreeOrModel, /, *, cost: Cost | None = None) -> dict[str, float]:
    """Each tested feature's share of the cost that the splits save, the largest first.

    The cost is by default what `cart`'s splits lower under the tree's objective: for a plain tree,
    Gini or squared error. A tree does not record another criterion, so give `costs.entropy` for
    one that was grown by entropy. The shares sum to 1, or are all 0 if the tree saves nothing.
    """
    tree = tree_of(tree)
    price = exactly(impurity(tree.stats) if cost is None else cost)
    savings: defaultdict[str, list[Fraction]] = defaultdict(list)
    for node in nodes(tree):
        if not isinstance(node, Leaf):
            saved = price(node.stats) - sum(price(child.stats) for child in node.children)
            savings[node.feature].append(saved)
    # Exact sums have enormous denominators, and unscaled squared errors can overflow a float.
    unit = max((abs(saved) for each in savings.values() for saved in each), default=0) or 1
    totals = {name: fsum(saved / unit for saved in each) for name, each in savings.items()}
    whole = fsum(totals.values())
    ranked = sorted(totals, key=totals.__getitem__, reverse=True)
    return {name: totals[name] / whole if whole else 0.0 for name in ranked}
