"""`cart` under `objectives.linear`: fit a node, split it where two fits do better, and go on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from funtree.core.questions import IsKnown, OneOf, Question
from funtree.core.tree_table import TreeTable
from funtree.data.columns import Column, Mask, is_nominal, keys
from funtree.data.decimals import Integers
from funtree.grow.cuts import questions_between
from funtree.grow.linear_search import Cut, Limits, Search
from funtree.grow.regressions import DIGITS
from funtree.grow.ridge import Regression, regression, screened_design
from funtree.grow.sums import node_stats
from funtree.grow.training import Training, presorted
from funtree.kernels.tally import ROW, Floats, Keys, Settings
from funtree.routing.spans import Indices, Spans
from funtree.support.threads import stop_if_abandoned


class _Pending(NamedTuple):
    rows: Indices  # of the design, rising
    keys: Keys  # each feature's, with the rows numbered within the node
    inherited: Floats | None
    start: int  # of its span
    depth: int


def default_min_leaf(rows: int) -> int:
    """Enough rows that a few outliers do not get an equation of their own."""
    return min(max(rows // 10, 3), 20)


def linear_table(
    rows: Training, settings: Settings, least_weight: int, crowded: Sequence[int]
) -> TreeTable:
    """The tree of these rows, in which no leaf weighs less than `least_weight`."""
    features = rows.data.features
    design = screened_design(rows)
    source, weights = rows.source[design.order], rows.weight[design.order]
    nominal, fewest = rows.nominal.tolist(), max(settings.min_split, 2 * settings.min_leaf)
    min_levels = [settings.min_level * (place in crowded) for place in range(len(features))]
    arities, bounds, tests, defaults, in_leaves = [], [], [], [], []
    pending = [_Pending(np.arange(len(rows)), presorted(features, source, 1), None, 0, 0)]
    while pending:
        stop_if_abandoned()
        node, cut = pending.pop(), None
        if node.depth < settings.max_depth and len(node.rows) >= fewest:
            fit = regression(design, node.rows, node.inherited)
            limits = Limits(settings.min_leaf, least_weight, weights[node.rows])
            search = Search(design, fit, node.keys, nominal, min_levels, settings, limits)
            cut = None if _is_exact(fit) else search.best()
        arities.append(2 if cut else 0)
        bounds.append((node.start, node.start + len(node.rows)))
        if cut is None:
            in_leaves.append(design.order[node.rows])
            continue
        column = features[feature := cut.ordering.feature].take(source[node.rows])
        test, goes_left = _question(column, cut)
        tests.append(test)
        defaults.append(_default(column, goes_left, limits.weights, min_levels[feature]))
        starts = node.start + int(goes_left.sum()), node.start
        for side, start in zip((~goes_left, goes_left), starts, strict=True):
            own = _keys_of(node.keys, side)
            pending.append(_Pending(node.rows[side], own, fit.raw, start, node.depth + 1))
    spans = Spans(np.concatenate(in_leaves), np.array(bounds).T)
    return TreeTable(arities, node_stats(rows, spans), tests, defaults)


def _is_exact(fit: Regression) -> bool:
    """Whether the residuals are within the rounding of an equation's numbers."""
    return bool(np.ptp(fit.residual) <= np.ptp(fit.node.target) / 10**DIGITS)


def _question(column: Column, cut: Cut) -> tuple[Question, Mask]:
    """The test of a cut in a node's column, and the rows that it sends left."""
    known = ~column.missing()
    left, right = (side[known[side]] for side in np.split(cut.ordering.order, [cut.place]))
    if not len(left) or not len(right):
        return IsKnown(column.name), known
    goes_left = np.zeros(len(column), bool)
    goes_left[cut.ordering.order[: cut.place]] = True
    if not is_nominal(column):
        return questions_between(column, left[-1:], right[:1])[0], goes_left
    one, other = ({column.levels[c] for c in np.unique(column.codes[s])} for s in (left, right))
    return OneOf(column.name, one, other), goes_left


def _default(column: Column, goes_left: Mask, weights: Integers, min_level: int) -> int:
    """The side of the missing cells or rare levels, or if there are none, the heavier side."""
    is_odd = column.missing()
    if min_level and not is_odd.any():
        is_odd = np.bincount(keys(column))[keys(column)] < min_level
    if is_odd.any():
        return int(not goes_left[is_odd.argmax()])
    return int(weights[goes_left].sum() < weights[~goes_left].sum())


def _keys_of(keys: Keys, side: Mask) -> Keys:
    """The keys of some of a node's rows, numbered afresh."""
    kept = keys[side[keys & ROW]].reshape(len(keys), -1)
    return np.asarray(kept & ~ROW | (np.cumsum(side) - 1)[kept & ROW])
