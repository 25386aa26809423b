"""What is measured of a survival tree: each leaf's Kaplan–Meier curve, and the concordance."""

from typing import Any, NamedTuple

import numpy as np
from attrs import evolve

from funtree.core.curves import SurvivalCurve
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import tree_table
from funtree.core.stats_column import Positions
from funtree.core.verdicts import Objective
from funtree.core.walk import leaves
from funtree.data.dataset import Dataset
from funtree.errors import TreeError
from funtree.grow.curves import node_curves
from funtree.grow.sums import bare_stats
from funtree.grow.training import training
from funtree.infer.holdout import HeldRows, Holdout
from funtree.infer.predict import routed
from funtree.kernels.survival import ordered_pairs
from funtree.objectives.hazards import Survival, survival_objective
from funtree.objectives.plain import Floats
from funtree.routing.spans import Spans
from funtree.support.jit import runner
from funtree.support.numbers import Exact


class FollowUp(NamedTuple):
    """The rows of one leaf: their events, those that were expected of them, and their curve."""

    events: Exact
    expected: Exact
    curve: SurvivalCurve | None  # if it has rows


def follow_ups(tree: TreeOrModel, held: Holdout | None) -> list[FollowUp]:
    """By leaf, of some held-out rows or else of those that the tree counted."""
    stats: Any = [leaf.stats for leaf in leaves(tree)]
    curves: Any = [each.curve for each in stats]
    if held is not None:
        objective = _timed(held.objective)
        data = evolve(held.in_memory().data, objective=objective)
        rows, leaf = training(data), routed(tree, data).leaf_ids()
        spans = Spans.grouped(leaf[rows.source], len(stats))
        stats, curves = bare_stats(rows, spans), node_curves(rows, spans, objective)
    elif any(each.n and each.curve is None for each in stats):
        raise TreeError("an edit has left a leaf's survival curve unknown: give data=, or refit")
    return [
        FollowUp(each.totals[0], each.totals[1], curve) if each.n else FollowUp(0, 0, None)
        for each, curve in zip(stats, curves, strict=True)
    ]


def censoring(data: object) -> Survival | None:
    """The objective of a Dataset of censored times, by which any tree is measured on it."""
    return survival_objective(data.objective) if isinstance(data, Dataset) else None


def _timed(objective: Objective) -> Survival:
    if timed := survival_objective(objective):
        return timed
    raise TreeError(f"a survival tree is measured on censored times, and not under {objective}")


def concordance(tree: TreeOrModel, rows: HeldRows, reached: Positions) -> float | None:
    """Harrell's C of a tree, on rows that it has already routed."""
    return harrells_c(tree_table(tree_of(tree)).stats.numbers()[reached], *lifetimes(rows))


def lifetimes(rows: HeldRows) -> tuple[Floats, Floats, Floats]:
    """Each row's time, whether an event ended it, and its weight."""
    data, objective = rows.data, _timed(rows.objective)
    target, status = data.arrays([data.target.name, objective.event])
    weight = np.ones(len(data)) if data.weights is None else data.weights.values
    return np.asarray(target, float), objective.happened(status), weight


def harrells_c(risk: Floats, time: Floats, events: Floats, weight: Floats) -> float | None:
    """Of the pairs whose order of events is known, the share that the risks put in that order.

    Equal risks count half, and a pair weighs the product of its rows' weights. A row that is
    censored at the time of an event outlasts it. `None` if no pair has a known order.
    """
    distinct, rank = np.unique(risk, return_inverse=True)
    order = np.lexsort((weight, rank, events, -time))
    by_row = time[order], events[order], weight[order] / weight.max(), rank[order]
    run = runner(ordered_pairs, work=len(risk) * 3 * len(distinct).bit_length())
    right, pairs = run(*by_row, np.zeros(len(distinct) + 1))
    return min(float(right / pairs), 1.0) if pairs else None
