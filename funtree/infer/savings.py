"""What each feature saves of a tree's loss, at every step of its pruning path.

A split saves its node's loss less its children's, so the savings add up to the whole tree's. On
held-out rows those losses are the scorer's, and a split that fitted noise saves less than nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from math import fsum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from toolz import valmap

from funtree.core.equations import Equation
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import tree_from, tree_table
from funtree.core.stats import Stats
from funtree.core.stats_column import Positions
from funtree.core.tree_table import TreeTable
from funtree.core.verdicts import Objective, Verdict
from funtree.errors import DataError
from funtree.infer.exact_sums import BEYOND_FLOATS
from funtree.infer.holdout import HeldRows, Holdout
from funtree.infer.losses import visits
from funtree.objectives.plain import Floats
from funtree.objectives.probabilities import brier
from funtree.support.digits import Digits
from funtree.support.ratios import Ratios


class Savings(NamedTuple):
    """Amounts that a feature saves, each at some depth, from one step of a path until another."""

    feature: str
    amounts: NDArray[Any]
    depths: Positions
    first: Positions | int
    end: Positions | int

    def at(self, step: int) -> tuple[Positions, NDArray[Any]]:
        """The depths and the amounts of one step."""
        counts = ((self.first <= step) & (step < self.end)) | np.zeros(len(self.depths), bool)
        return self.depths[counts], self.amounts[counts]


def savings(
    table: TreeTable, costs_of: Callable[[TreeTable], NDArray[Any]], collapse_steps: Positions
) -> list[Savings]:
    """Amounts that add up, at each step, to what the tree saves over one constant.

    Splits and equations can do each other's work. So each gets the mean of its due if the root's
    equation comes first and then the splits, and if the splits do and then the leaves' equations.
    """
    costs, count = costs_of(table), len(table)
    depths = np.arange(count) - np.bincount(table.ends).cumsum()[:count]
    if not table.has_equations:
        return _of_splits(table, costs, depths, collapse_steps)
    of_means, steps = costs_of(without_equations(table)), int(collapse_steps[0]) + 1
    found = _of_splits(table, (costs + of_means) / 2, depths, collapse_steps)
    ends = np.append(collapse_steps, steps)[table.parents]
    as_leaves = zip(range(len(table)), collapse_steps.tolist(), ends.tolist(), strict=True)
    for position, first, end in [(0, 0, steps), *as_leaves]:
        if first < end and (equation := table.stats[position].equation):
            saved = (of_means[position] - costs[position]) / 2
            found += (
                Savings(name, np.array([saved * share]), depths[[position]], first, end)
                for name, share in _term_shares(equation)
            )
    return found


def between_means(table: TreeTable) -> Ratios | None:
    """The squared error that each split saves, if the tree is binary and predicts plain means.

    Two children of weights l and r save l·r / (l + r) times the squared gap of their means.
    """
    if (table.arities[table.inner] != 2).any() or not (columns := table.stats.as_moments()):
        return None
    left, right = columns.take(table.heads[::2]), columns.take(table.heads[1::2])
    unit = columns.per_weight * columns.per_target**2

    def saved(l: Any, r: Any, left_total: Any, right_total: Any) -> tuple[Any, Any]:  # noqa: E741
        gap = left_total * r - right_total * l
        return gap * gap, l * r * (l + r) * unit

    return Ratios(saved, (left.n, right.n, left.total, right.total))


def unpruned(table: TreeTable) -> Positions:
    """Collapse steps under which the whole tree is step 0."""
    return np.sign(table.arities)


def without_equations(table: TreeTable) -> TreeTable:
    """The same tree, with each node predicting its mean."""

    def constant(stats: Stats) -> Stats:
        return stats.with_verdict(Verdict(stats.prediction, None, stats.objective))

    return table.with_stats(map(constant, table.stats))


def _of_splits(
    table: TreeTable, costs: NDArray[Any], depths: Positions, collapse_steps: Positions
) -> list[Savings]:
    if not len(inner := table.inner):
        return []
    saved = costs[inner] - np.add.reduceat(costs[table.heads], table.first_edges[inner])
    return [
        Savings(
            topic.feature, saved[places], depths[inner[places]], 0, collapse_steps[inner[places]]
        )
        for topic, places in table.tests.by_topic.items()
    ]


def _term_shares(equation: Equation) -> Iterator[tuple[str, Fraction]]:
    squares = [Fraction(term.size) ** 2 for term in equation.terms]
    whole = sum(squares)
    for feature, square in zip(equation.features, squares, strict=True):
        yield feature, square / whole if whole else Fraction(1, len(squares))


class HeldSavings(NamedTuple):
    """The savings of mean loss on held-out rows, and the `scale` that makes shares of them."""

    savings: Sequence[Savings]
    scale: float


def impurity_loss(objective: Objective) -> Objective:
    """What judges splits on new rows. The error rate is too coarse, and Gini's twin is Brier's."""
    return brier if objective.task == "classification" and not objective.recorded else objective


def held_savings(subject: TreeOrModel, held: Holdout, collapse_steps: Positions) -> HeldSavings:
    """The savings under the rows' objective. Their scale is the loss of one constant.

    A loss that can be negative has no natural zero, and so no shares: its scale is 1.
    """
    table, roots = tree_table(tree_of(subject)), []

    def mean_losses(own: TreeTable) -> Floats:
        judged = subject if own is table else tree_from(own)
        (sums,) = held.sums([subject], partial(_node_losses, subject, judged))
        weight = int(held.census.weight / held.census.unit) << -sums.finest
        met = np.flatnonzero(np.any(list(sums.digits.values()), axis=0))
        losses = np.zeros(len(sums))
        losses[met] = Ratios.over(sums[met].in_units(sums.finest), weight).nearest()
        if np.isinf(losses).any():
            raise DataError(BEYOND_FLOATS)
        roots.append(losses.item(0))
        return losses

    found = savings(table, mean_losses, collapse_steps)
    return HeldSavings(found, 1.0 if held.objective.signed else roots[-1])


def _node_losses(subject: TreeOrModel, judged: TreeOrModel, rows: HeldRows) -> list[Digits]:
    """What the rows that reach each node lose by its prediction."""
    count = len(tree_table(tree_of(subject)))
    found = visits(judged, np.arange(count), rows, rows.reach(subject))

    def spread(amounts: NDArray[Any]) -> NDArray[Any]:
        every = np.zeros(count, amounts.dtype)
        every[found.nodes] = amounts
        return every

    return [found.sums()[0][0].map(spread)]


def shares_saved(parts: Iterable[tuple[float, HeldSavings, int]]) -> dict[str, float]:
    """Each feature's share over some sets of rows, each with its weight and step; largest first.

    A feature's splits count down to the depth at which they have saved the most. Deeper ones have
    fitted noise, which is the tree's fault and not the feature's, and could undo all the rest.
    """
    found_at, scales = defaultdict[str, list[tuple[Positions, Floats]]](list), []
    for weight, found, step in parts:
        scales.append(weight * found.scale)
        for each in found.savings:
            depths, amounts = each.at(step)
            if len(depths):
                found_at[each.feature].append((depths, weight * amounts))
    totals, scale = valmap(_at_best_depth, found_at), fsum(scales)
    ranked = sorted(totals, key=totals.__getitem__, reverse=True)
    return {name: max(0.0, totals[name]) / scale if scale else 0.0 for name in ranked}


def _at_best_depth(parts: Sequence[tuple[Positions, Floats]]) -> float:
    depths, amounts = map(np.concatenate, zip(*parts, strict=True))
    return float(np.bincount(depths, amounts).cumsum()[depths.min() :].max())
