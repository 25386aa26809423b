"""What a tree's actions earn on rows that have a reward for each, in all and by leaf."""

from collections.abc import Mapping
from math import fsum, hypot
from typing import Any, cast

import numpy as np
from attrs import evolve

from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import tree_table
from funtree.core.rewards import Rewards
from funtree.core.stats_column import Positions
from funtree.core.values import Value
from funtree.core.walk import leaves
from funtree.core.wording import format_value
from funtree.data.columns import Numbers
from funtree.data.dataset import Dataset
from funtree.grow.refit import rows_of_nodes
from funtree.grow.rewards import node_rewards
from funtree.infer.holdout import HeldRows, Holdout
from funtree.infer.intervals import Sample, power_sums, samples_of
from funtree.infer.predict import routed
from funtree.objectives.plain import Floats, objective_of
from funtree.support.figures import figure, plus_minus
from funtree.support.numbers import nearest


def earnings(tree: TreeOrModel, rows: HeldRows, reached: Positions) -> dict[str, Any]:
    """The mean reward of a tree and of the best single action, as fields of an `Evaluation`."""
    table, (whole, parts) = tree_table(tree_of(tree)), _counted(tree, rows.data)
    actions = [stats.prediction for stats in table.stats.take(table.leaves)]
    pairs = zip(parts, actions, strict=True)
    reward = sum(part.n * part.means[action] for part, action in pairs if part.n) / whole.n
    single = whole.means[whole.prediction]
    advantage, leaf = nearest(reward - single), np.searchsorted(table.leaves, reached)
    ahead = _earned(rows.data, actions, leaf) - _earned(rows.data, [whole.prediction], 0 * leaf)
    weights = np.ones(len(leaf)) if rows.float_weights is None else rows.float_weights.values
    deviations = weights / fsum(weights) * (ahead - advantage)
    return {
        "reward": nearest(reward),
        "best_action": whole.prediction,
        "best_action_reward": nearest(single),
        "advantage": advantage,
        "advantage_se": hypot(*np.sort(deviations).tolist()),
    }


def earnings_text(found: Mapping[str, Any]) -> str:
    """Those fields in a sentence."""
    own, single = (figure(found[name], 4) for name in ("reward", "best_action_reward"))
    return (
        f"mean reward {own}, against {single} for the best single action, "
        f"{format_value(found['best_action'])}: "
        f"an advantage of {plus_minus(found['advantage'], found['advantage_se'])}"
    )


def leaf_rewards(
    tree: TreeOrModel, actions: list[Value], held: Holdout | None
) -> tuple[list[Rewards], list[Sample]]:
    """Each leaf's rewards. Held-out rows also give those of one action in each, as a sample."""
    if held is None:
        return [cast("Rewards", each.stats) for each in leaves(tree)], []
    rows = held.in_memory()
    leaf = routed(tree, rows.data).leaf_ids()
    earned = evolve(rows.data, target=Numbers("reward", _earned(rows.data, actions, leaf)))
    sums = power_sums(rows._replace(data=earned), leaf, len(actions), is_rate=False)
    return _counted(tree, rows.data)[1], samples_of(sums)


def _counted(tree: TreeOrModel, data: Dataset) -> tuple[Rewards, list[Rewards]]:
    """The rewards of all the rows, and of those in each leaf."""
    nodes: Any = node_rewards(*rows_of_nodes(tree, data))
    return nodes[0], list(nodes.take(tree_table(tree_of(tree)).leaves))


def _earned(data: Dataset, actions: list[Value], leaf: Positions) -> Floats:
    """Each row's reward, given its leaf and the action of each leaf."""
    objective = objective_of(data)
    places = np.array(list(map(objective.actions.index, actions)))
    return np.array(data.arrays(objective.columns), float)[places[leaf], np.arange(len(leaf))]
