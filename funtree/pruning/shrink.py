"""Hierarchical shrinkage (Agarwal, Tan, Ronen, Singh and Yu, 2022).

A leaf's prediction is the root's plus the change at each step down. Shrinkage keeps a part
n / (n + strength) of each change, where n is the weight of the node that was split, so the splits
made on few rows count for little. No question changes.
"""

import numpy as np
from numpy.typing import NDArray

from funtree.core.counted import check_counts
from funtree.core.model import Model, lifted
from funtree.core.nodes import Tree, tree_from, tree_table
from funtree.core.stats import Stats
from funtree.errors import TreeError
from funtree.objectives.plain import objective_of
from funtree.support.numbers import Number, non_negative


@lifted(Model.with_tree)
def shrink(tree: Tree, /, *, strength: Number = 10) -> Tree:
    """Hierarchical shrinkage: the same splits, with small leaves drawn towards their ancestors.

    Each split changes the prediction by some amount. If it divides n rows, or a weight of n, the
    share n / (n + `strength`) of that change is kept. So by default a split of 10 rows keeps half
    of its effect, and a split of 1,000 keeps nearly all.

    Counts stay as they are. A label follows from the shrunk probabilities, under the tree's
    objective. The result of shrinking a monotone tree need not be monotone.

    >>> from funtree import cart, dataset, proba
    >>> tree = cart(dataset({"x": [1, 2], "y": ["a", "b"]}))
    >>> proba(shrink(tree, strength=2), {"x": [1]}).tolist()
    [[0.75, 0.25]]
    """
    damping = non_negative("strength", strength)
    if objective_of(tree.stats).fits_equations or tree_table(tree).has_equations:
        raise TreeError("shrink moves means, and linear leaves are already shrunk to their parents")
    if not objective_of(tree.stats).additive:
        raise TreeError("shrink moves means and probabilities, and this tree predicts quantiles")
    check_counts(tree, "shrink")
    if not damping:
        return tree
    table = tree_table(tree)
    stats = list(table.stats)
    own = [np.array(each.outputs) for each in stats]
    # What a node's ancestors add to it, and the part of its own outcome that is kept. As a mixture
    # with weights of one sign, no probability can round to below 0.
    inherited, kept = [0 * own[0]], [1.0]
    for parent in table.parents[1:].tolist():
        kept.append(float(stats[parent].n / (stats[parent].n + damping)))
        inherited.append(inherited[parent] + (kept[parent] - kept[-1]) * own[parent])
    shrunk = [a + k * b for a, k, b in zip(inherited, kept, own, strict=True)]
    below = map(_moved_to, stats[1:], shrunk[1:])
    return tree_from(table.with_stats([stats[0], *below]))


def _moved_to(stats: Stats, outputs: NDArray[np.float64]) -> Stats:
    # Exact shares would lengthen at every level, so they are floats until a verdict scales them.
    return stats.with_verdict(objective_of(stats).verdict_at(stats, outputs.tolist()))
