"""From rows to the exact `Rewards` of a policy tree's nodes."""

from itertools import repeat

import numpy as np

from funtree.core.bulk import many
from funtree.core.rewards import Rewards
from funtree.core.stats_column import StatsColumn, stats_column
from funtree.core.sum_arrays import SumArrays
from funtree.core.values import Value
from funtree.data.decimals import Integers, magnitude, wide_enough
from funtree.grow.totals import span_totals
from funtree.grow.training import Training
from funtree.objectives.plain import objective_of
from funtree.routing.spans import Spans


def row_rewards(rows: Training) -> tuple[Integers, int]:
    """The rewards, by canonical row and action, and their denominator."""
    rewards, unit = rows.data.rewards()
    return rewards[rows.source], unit


def weighted_rewards(rows: Training) -> SumArrays:
    """The sums of each row alone: its weight, each action's reward, and the best of those."""
    rewards, unit = row_rewards(rows)
    bound = int(rows.weight.sum()) * max(magnitude(rewards), 1)
    weighted = wide_enough(rewards, bound=bound) * wide_enough(rows.weight, bound=bound)[:, None]
    totals = [*weighted.T, np.max(weighted, axis=1)]
    units = [unit * rows.denominator] * len(totals)
    return SumArrays.bare([rows.weight, *totals], [rows.denominator, *units])


def as_rewards(actions: tuple[Value, ...], sums: SumArrays) -> StatsColumn:
    """Sums of `weighted_rewards` as stats, without verdicts."""
    n, *totals, best = sums.exact()
    by_node = zip(*totals, strict=True)
    return stats_column(
        many(Rewards, len(sums), labels=repeat(actions), n=n, totals=by_node, best=best)
    )


def node_rewards(rows: Training, spans: Spans) -> StatsColumn:
    """The stats of some nodes, without verdicts."""
    return as_rewards(objective_of(rows.data).actions, span_totals(weighted_rewards(rows), spans))
