"""What a tree's actions earn on rows that have a reward for each, in all and by leaf."""

from collections.abc import Mapping
from fractions import Fraction
from math import hypot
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
from funtree.grow.refit import rows_of_nodes
from funtree.grow.rewards import node_rewards
from funtree.infer.holdout import HeldRows, Holdout
from funtree.infer.predict import routed
from funtree.infer.regrets import actions_taken
from funtree.infer.samples import Sample, power_sums, samples_of
from funtree.support.figures import figure, plus_minus
from funtree.support.numbers import nearest


def earnings(tree: TreeOrModel, rows: HeldRows, reached: Positions) -> dict[str, Any]:
    """The mean reward of a tree and of the best single action, as fields of an `Evaluation`."""
    (rewards, unit), weights = rows.data.rewards(), rows.weights.astype(object)
    taken = actions_taken(tree_table(tree_of(tree)).stats.take(reached), rows.data)
    earned, totals = rewards[np.arange(len(taken)), taken], weights @ rewards.astype(object)
    best, weight = totals.argmax(), weights.sum()
    own, single = (Fraction(total, weight * unit) for total in (weights @ earned, totals[best]))
    ahead = np.asarray((earned - rewards[:, best]) / unit, float)
    deviations = np.asarray(weights / weight, float) * (ahead - nearest(own - single))
    return {
        "reward": nearest(own),
        "best_action": rows.objective.actions[best],
        "best_action_reward": nearest(single),
        "advantage": nearest(own - single),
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
    taken = np.array(list(map(rows.objective.actions.index, actions)))[leaf]
    rewards = np.array(rows.data.arrays(rows.objective.columns), float)
    earned = evolve(rows.data, target=Numbers("reward", rewards[taken, np.arange(len(leaf))]))
    sums = power_sums(rows._replace(data=earned), leaf, len(actions))
    nodes: Any = node_rewards(*rows_of_nodes(tree, rows.data))
    return list(nodes.take(tree_table(tree_of(tree)).leaves)), samples_of(sums)
