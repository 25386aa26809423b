"""From rows to the exact `Rewards` of a policy tree's nodes."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np

from funtree.core.bulk import many
from funtree.core.rewards import Rewards
from funtree.core.stats_column import StatsColumn, stats_column
from funtree.data.decimals import Integers, magnitude, wide_enough
from funtree.grow.training import Training
from funtree.objectives.plain import objective_of
from funtree.routing.spans import Spans
from funtree.support.numbers import Exact, quotient


def row_rewards(rows: Training) -> tuple[Integers, int]:
    """The rewards, by canonical row and action, and their denominator."""
    rewards, unit = rows.data.rewards()
    return rewards[rows.source], unit


def node_rewards(rows: Training, spans: Spans) -> StatsColumn:
    """The stats of some nodes, without verdicts."""
    rewards, unit = row_rewards(rows)
    bound = int(rows.weight.sum()) * max(magnitude(rewards), 1)
    weighted = wide_enough(rewards, bound=bound) * wide_enough(rows.weight, bound=bound)[:, None]

    def summed(amounts: Integers, per: int) -> Iterator[Exact]:
        return map(quotient, spans.sums(amounts).tolist(), repeat(per * rows.denominator))

    made = many(
        Rewards,
        spans.bounds.shape[1],
        labels=repeat(objective_of(rows.data).actions),
        n=summed(rows.weight, 1),
        totals=zip(*(summed(each, unit) for each in weighted.T), strict=True),
        best=summed(np.max(weighted, axis=1), unit),
    )
    return stats_column(made)
