"""The sides of a split as rows of integer sums, which `candidates` adds and subtracts.

What the sums are, the stats that they make and the order in which they put a category's levels all
depend on the loss that splits lower.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np

from funtree.core.stats import Stats
from funtree.core.sum_arrays import SumArrays
from funtree.core.terms import TermLoss
from funtree.data.decimals import Integers
from funtree.grow.rewards import as_rewards, weighted_rewards
from funtree.grow.sums import as_stats, span_sums, weight_of_sums
from funtree.grow.totals import row_sums, span_totals
from funtree.grow.training import Training
from funtree.kernels.subsets import EXHAUSTIVE, ORDERINGS, blank_levels
from funtree.kernels.tally import ROW
from funtree.kernels.terms import order_levels
from funtree.objectives.plain import objective_of
from funtree.objectives.terms import terms_objective
from funtree.routing.spans import Indices, Spans
from funtree.support.jit import runner


class PlainSides(NamedTuple):
    """The weight of each class, or the moments of a number. Their stats have no verdicts."""

    rows: Training

    def sums(self, spans: Spans) -> Integers:
        return span_sums(self.rows, spans)

    def weights(self, sums: Integers) -> Integers:
        return weight_of_sums(self.rows, sums)

    def stats(self, sums: Integers) -> Sequence[Stats]:
        return as_stats(self.rows, sums)

    def orderings(self, sums: Integers) -> list[Indices] | None:
        """The levels by their mean, or by their share of each of the heaviest classes.

        `None` if they are few and the classes many, so that every subset is tried.
        """
        slots = [1]
        if self.rows.classes:
            mass = sums.sum(axis=0)
            present = np.flatnonzero(mass).tolist()
            if len(present) > 2 and len(sums) <= EXHAUSTIVE:
                return None
            heaviest = sorted(present, key=lambda k: -mass[k])[:ORDERINGS]
            slots = sorted(heaviest) if len(present) > 2 else present[-1:]
        weights = self.weights(sums).tolist()
        means = (list(map(Fraction, sums[:, slot].tolist(), weights)) for slot in slots)
        return [np.array(sorted(range(len(sums)), key=mean.__getitem__)) for mean in means]


class TermSides(NamedTuple):
    """The sums that a node's stats hold, and then those that the split loss reads.

    The stats have verdicts, unless their loss is not finite.
    """

    rows: Training
    loss: TermLoss
    held: SumArrays  # by row
    read: SumArrays

    def sums(self, spans: Spans) -> Integers:
        parts = (span_totals(each, spans).numerators for each in (self.held, self.read))
        return np.array([each.astype(object) for part in parts for each in part], object).T

    def weights(self, sums: Integers) -> Integers:
        return sums[:, 0]

    def stats(self, sums: Integers) -> Sequence[Stats]:
        units, objective = self.held.denominators, objective_of(self.rows.data)
        bare = SumArrays.bare(list(sums.T[: len(units)]), units)
        nodes = list(as_rewards(objective.actions, bare)) if objective.actions else bare
        return objective.judged(nodes, None)

    def orderings(self, sums: Integers) -> list[Indices]:
        units, count = self.read.denominators, len(sums)
        floats = SumArrays.bare(list(sums.T[-len(units) :]), units).floats()
        keys, scores = np.arange(count) << 32 | np.arange(count), self.loss.level_scores(floats)
        ordered, levels = np.empty(scores.shape, np.int64), blank_levels(count, 0)
        for each, order in zip(scores, ordered, strict=True):
            runner(order_levels, work=8 * count)(keys, each, levels, order)
        return list(ordered & ROW)


Sides: TypeAlias = PlainSides | TermSides


def sides_of(rows: Training) -> Sides:
    """The sums that suit the rows' objective."""
    if (loss := objective_of(rows.data).term_loss) is None:
        return PlainSides(rows)
    objective = terms_objective(rows.data.objective)
    held = row_sums(rows, objective) if objective else weighted_rewards(rows)
    return TermSides(rows, loss, held, held if loss is objective else row_sums(rows, loss))
