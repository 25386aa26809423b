"""What held-out rows forgo by the actions of the nodes that they visit."""

from typing import NamedTuple

import numpy as np

from funtree.core.stats_column import Positions, StatsColumn
from funtree.data.dataset import Dataset
from funtree.data.decimals import Integers
from funtree.infer.exact_sums import Scaled
from funtree.objectives.plain import Floats, objective_of
from funtree.routing.spans import ListedRows


class Regrets(NamedTuple):
    """The losses of visits under rewards, as `infer.losses` asks for them."""

    numerators: Integers  # by row and action
    denominator: int
    nearest: Floats
    actions: Positions  # by node

    def floats(self, batch: ListedRows) -> tuple[Scaled, bool]:
        return Scaled(self.nearest[batch.rows, batch.each(self.actions)], 0), self.denominator == 1

    def exactly(self, batch: ListedRows) -> tuple[Integers, Integers]:
        above = self.numerators[batch.rows, batch.each(self.actions)].astype(object)
        return above, np.full(len(above), self.denominator, object)


def regrets(nodes: StatsColumn, data: Dataset) -> Regrets:
    """The regrets of a table's rows at some nodes."""
    rewards, unit = data.rewards()
    forgone = rewards.max(axis=1, keepdims=True) - rewards
    return Regrets(forgone, unit, np.asarray(forgone / unit, float), actions_taken(nodes, data))


def actions_taken(nodes: StatsColumn, data: Dataset) -> Positions:
    """The place of each node's prediction among the table's actions."""
    places = {action: place for place, action in enumerate(objective_of(data).actions)}
    return nodes.each(lambda stats: places[stats.prediction], np.intp)
