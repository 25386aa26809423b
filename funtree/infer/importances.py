"""How much of a tree's work each feature does, on its training rows or on others."""

from collections import defaultdict
from math import fsum, inf
from typing import Any

from numpy.typing import NDArray

from funtree.core.counted import check_counts
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import tree_table
from funtree.core.tree_table import TreeTable
from funtree.costs import Cost, exactly, impurity, traits
from funtree.errors import warn
from funtree.infer.holdout import holdout
from funtree.infer.savings import (
    between_means,
    held_savings,
    impurity_loss,
    savings,
    shares_saved,
    unpruned,
)
from funtree.infer.training_rows import has_learnt_from
from funtree.objectives.probabilities import brier, log_loss
from funtree.stage import stage

_ON_NEW_ROWS = {"gini": brier, "entropy": log_loss}


@stage
def importances(
    tree: TreeOrModel, /, data: Any = None, *, cost: Cost | None = None
) -> dict[str, float]:
    """Feature importance: each feature's share of what the tree's splits save, the largest first.

    Without `data`, this is scikit-learn's `feature_importances_`. The shares sum to 1, or are all 0
    if the tree saves nothing. `cost` is by default the impurity that `cart` lowers under the tree's
    objective, such as Gini or squared error. A tree does not record its criterion, so give
    `costs.entropy` for one that was grown by entropy. What a linear leaf's equation saves goes to
    its terms, by the squares of their sizes.

    Training rows favour a column that offers many splits, even of noise. With held-out `data`, each
    figure is the share of the root's loss there that the feature saves, or 0 if it saves nothing.
    That loss is the objective's, or for plain classes the Brier score, which is Gini on new rows.
    A feature's splits count down to the depth at which they have saved the most, so that the
    overfitted splits of an unpruned tree do not cancel what the good ones save.
    """
    check_counts(tree, "importances")
    if data is not None:
        return _held_out(tree, data, cost)
    table = tree_table(tree_of(tree))
    amounts: defaultdict[str, list[Any]] = defaultdict(list)
    for name, each in _in_training(table, cost):
        if len(each):
            amounts[name] += each.tolist()
    # Exact sums have enormous denominators, and unscaled squared errors can overflow a float.
    unit = max((abs(saved) for each in amounts.values() for saved in each), default=0) or 1
    totals = {name: fsum(saved / unit for saved in each) for name, each in amounts.items()}
    whole = fsum(totals.values())
    ranked = sorted(totals, key=totals.__getitem__, reverse=True)
    return {name: totals[name] / whole if whole else 0.0 for name in ranked}


def _in_training(table: TreeTable, cost: Cost | None) -> list[tuple[str, NDArray[Any]]]:
    """Amounts that a feature saves: as floats, where that is quicker and floats can hold them."""
    if cost is None and len(table.inner) and (ratios := between_means(table)):
        saved = ratios.nearest()
        if 1e-200 < saved.max() < inf:
            return [(topic.feature, saved[at]) for topic, at in table.tests.by_topic.items()]
    price = exactly(impurity(table.stats[0]) if cost is None else cost)
    found = savings(table, lambda own: own.stats.each(price), unpruned(table))
    return [(each.feature, each.at(0)[1]) for each in found]


def _held_out(tree: TreeOrModel, data: Any, cost: Cost | None) -> dict[str, float]:
    root = tree_of(tree)
    held = holdout([tree], data)
    if cost is None:
        held = held._replace(objective=impurity_loss(held.objective))
    elif (name := traits(cost).name) in _ON_NEW_ROWS:
        cost(root.stats)  # which refuses a tree that has no counts of classes
        held = held._replace(objective=_ON_NEW_ROWS[name])
    elif not traits(cost).is_loss:
        raise ValueError("with data=, cost is error, gini or entropy: no other has a loss by row")
    if has_learnt_from(tree, held.data):
        warn("these are the tree's training rows, on which even a split on noise saves some loss")
    return shares_saved([(1, held_savings(tree, held, unpruned(tree_table(root))), 0)])
