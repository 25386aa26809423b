"""The objective of a policy tree: regret, or what the rows forgo beside their own best rewards.

Regret alone cannot guide a greedy search. A split saves none until one side changes its action, so
most splits tie at 0. `cart` lowers a soft minimum of the actions' regrets instead. For two actions
whose rewards are 0 and 1, that is the Gini index.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, final

import numpy as np
from attrs import field, frozen

from funtree.core.rewards import Rewards, no_rewards
from funtree.core.terms import Floats, TermLoss, Totals
from funtree.core.values import Value, category, check_alike, in_order, typed
from funtree.core.verdicts import Objective, Verdict
from funtree.errors import DataError, at_row, option
from funtree.support.numbers import Exact


@final
@frozen
class SoftRegret(TermLoss):
    """The reciprocal of the sum of 1 / regret, which is at most the least regret, and 0 with it."""

    columns: tuple[str, ...]

    def terms(self, y: Any, /, *columns: Any) -> Sequence[Floats]:
        rewards = np.array(columns, float)
        return list(rewards.max(axis=0) - rewards)

    def best(self, n: Floats, totals: Totals, /) -> Floats:
        return np.zeros_like(n)  # the loss is the same whichever action is predicted

    def total_loss(self, n: Floats, totals: Totals, prediction: Floats, /) -> Floats:
        return np.asarray(1 / sum(1 / each for each in totals))

    def orderings(self, n: Floats, totals: Totals, /) -> Sequence[Floats]:
        return [np.arctan2(a, b) for a, b in combinations(totals, 2)]


@final
@frozen(repr=False)
class Regret(Objective):
    """A node takes the action with the greatest total reward; the first in order, on a tie."""

    task = "classification"
    title = "regret"
    criterion = "gini"
    split_loss = "terms"
    judges_labels = True
    needs_totals = False
    takes_exposure = False
    why_no_coverage = "a row has a reward for every action, and no one label for a set to hold"

    actions: tuple[Value, ...] = field(eq=typed)
    columns: tuple[str, ...]

    def __attrs_post_init__(self) -> None:
        if not 2 <= len(self.actions) == len(self.columns or ()):
            raise DataError(option("rewards") + " must map each of two or more actions to a column")
        no_rewards(self.actions)  # which refuses actions that are unlike, or out of order

    def __repr__(self) -> str:
        return f"regret({dict(zip(self.actions, self.columns, strict=True))!r})"

    @property
    def term_loss(self) -> TermLoss:
        return SoftRegret(self.columns)

    def check_rows(self, cells: Mapping[str, Any], used: Any) -> None:
        for name in self.columns:
            if (infinite := np.isinf(cells[name].astype(float)) & used).any():
                where = at_row(infinite.argmax() + 1)
                raise DataError(f"the reward {name!r} is infinite in " + where, column=name)

    def judged(self, nodes: Sequence[Rewards], rows: object = None) -> Sequence[Rewards]:
        verdicts = [Verdict(action, None, self) for action in self.actions]
        return [each.with_verdict(verdicts[each.leading]) if each.n else each for each in nodes]

    def verdict_at(self, stats: Rewards, outputs: Sequence[float]) -> Verdict:
        return Verdict(stats.labels[outputs.index(max(outputs))], None, self)

    def loss(self, stats: Rewards) -> Exact:
        return stats.regret

    def pooled(self, total: Rewards, one: Rewards, other: Rewards) -> Verdict:
        return Verdict(total.labels[total.leading], None, self)


def regret(rewards: Mapping[Any, str]) -> Regret:
    """The objective of the rewards in these columns, by action."""
    columns = {category(action): column for action, column in rewards.items()}
    check_alike("actions", columns)
    actions = tuple(in_order(columns))
    return Regret(actions, tuple(columns[action] for action in actions))
