"""The AUC or Harrell's C from cross-validation, for any step, once the trees of the folds are gone.

Both are the share of pairs of rows that a tree puts in the right order. A pair is judged by one
tree, so each fold has its own figure, and those are averaged. A fold keeps the leaf of each row,
from which follows its leaf at any step: in preorder, that is the last one at or before it.
"""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import tree_table
from funtree.core.stats_column import Positions, StatsColumn
from funtree.data.columns import Categories
from funtree.data.decimals import Integers
from funtree.infer.holdout import HeldRows, Holdout, weights_by
from funtree.infer.predict import proportions
from funtree.infer.scorer import StepLeaves
from funtree.infer.survival import harrells_c, lifetimes
from funtree.objectives.hazards import survival_objective

# Given the positions and stats of some leaves; `None` if no pair of rows has a known order.
_Measure: TypeAlias = Callable[[Positions, StatsColumn], float | None]


class _Ranking(NamedTuple):
    """What `StepLeaves` says of one tree, and how to measure any of its steps."""

    positions: Positions
    first: Positions
    end: Positions
    stats: StatsColumn
    measure: _Measure


class FoldRankings(NamedTuple):
    """A fold's share of the weight, and the ranking along its path or of each of its sizes."""

    weight: float
    trees: Sequence[_Ranking]

    def at(self, step: int) -> float | None:
        positions, first, end, stats, measure = self.trees[0 if len(self.trees) == 1 else step]
        leaves = positions[(first <= step) & (step < end)]
        return measure(leaves, stats.take(leaves))


def rankings(trees: Sequence[StepLeaves], held: Holdout, weight: float) -> FoldRankings | None:
    """What a fold keeps, if its rows have two classes or censored times."""
    target = held.census.columns.target
    if survival_objective(held.objective):
        measure = _of_lifetimes
    elif isinstance(target, Categories) and len(target.levels) == 2 and not held.objective.actions:
        measure = _of_two_classes
    else:
        return None

    def ranking(leaves: StepLeaves) -> _Ranking:
        stats = tree_table(tree_of(leaves.subject)).stats
        return _Ranking(*leaves[1:4], stats, measure(leaves.subject, held))

    return FoldRankings(weight, list(map(ranking, trees)))


def mean_concordance(folds: Sequence[tuple[FoldRankings, Positions]], step: int) -> float | None:
    """The weighted mean over the folds that have a figure. Each comes with its stand-ins."""
    found = [(fold.at(stand_ins[step]), fold.weight) for fold, stand_ins in folds]
    known = [(figure, weight) for figure, weight in found if figure is not None]
    return fmean(*zip(*known, strict=True)) if known else None


def _of_two_classes(subject: TreeOrModel, held: Holdout) -> _Measure:
    (weights,) = held.sums([subject], partial(_class_weights, subject))
    return partial(_auc, weights.reshape(-1, 2))


def _class_weights(subject: TreeOrModel, rows: HeldRows) -> list[Integers]:
    target: Any = rows.data.target
    cells = 2 * rows.reach(subject) + target.codes
    return [weights_by(cells, rows.weights, 2 * len(tree_table(tree_of(subject))))]


def _auc(by_node: Integers, leaves: Positions, stats: StatsColumn) -> float | None:
    """For each row of the second class, the weight of the first that ranks lower. Ties halve."""
    risks, rank = np.unique(stats.each(_risk, float), return_inverse=True)
    by_leaf = np.add.reduceat(by_node, leaves)
    misses, hits = (weights_by(rank, weights, len(risks)) for weights in by_leaf.T)
    pairs = misses.sum() * hits.sum()
    return (hits * (2 * np.cumsum(misses) - misses)).sum() / (2 * pairs) if pairs else None


def _risk(stats: Any) -> float:
    return proportions(stats.odds)[-1]


def _of_lifetimes(subject: TreeOrModel, held: Holdout) -> _Measure:
    rows = held.in_memory()
    return partial(_harrells_c, rows.reach(subject), lifetimes(rows))


def _harrells_c(
    reached: Positions, outcomes: Sequence[Any], leaves: Positions, stats: StatsColumn
) -> float | None:
    return harrells_c(stats.numbers()[np.searchsorted(leaves, reached, "right") - 1], *outcomes)
