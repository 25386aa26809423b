"""What held-out rows lose at the nodes that they visit, in floats or exactly.

The rows go through the whole tree once. A subtree's positions are consecutive, so once the rows are
sorted by the leaf that they reach, each node's rows are a span. A *visit* is one row at one node,
and its loss is what the objective charges that row for that node's prediction.

The floats are for everything, and each is within `ROUNDING` of the true loss, relatively. The exact
losses are for the comparisons that those leave in doubt.
"""

from collections.abc import Hashable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import tree_table
from funtree.core.stats import Counts
from funtree.core.stats_column import Positions, StatsColumn
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value
from funtree.data.columns import Categories, Column, Numbers, Ranks
from funtree.data.dataset import Dataset
from funtree.data.decimals import Integers, binary_fractions, scaled
from funtree.infer.exact_sums import Scaled, exact_sums, joined
from funtree.infer.holdout import HeldRows, truths_for
from funtree.infer.regrets import Regrets, regrets
from funtree.infer.term_losses import Tangents, tangents
from funtree.objectives.plain import Floats, OnClasses, OnNumbers
from funtree.objectives.terms import terms_objective
from funtree.routing.equations import EquationArrays, as_floats, equation_arrays
from funtree.routing.router import complete_columns
from funtree.routing.spans import ListedRows, Spans
from funtree.support.digits import Digits
from funtree.support.ratios import Ratios

# A residual that is this many times smaller than its target has lost 8 bits to the subtraction.
# Smaller ones are worked out exactly, so a weighted square is good to 42 of a float's 53 bits.
_CANCELLED = 256
ROUNDING = 2.0**-42

_Ratios: TypeAlias = tuple[Any, Any]  # numerators and denominators, each an array or one integer


class _LabelLosses(NamedTuple):
    """Nodes that forecast alike charge alike, so each price is asked of the objective once."""

    objective: OnClasses
    labels: Sequence[Value]
    truths: Positions  # each row's place in `labels`
    examples: Sequence[Counts]  # a node for each distinct forecast
    forecasts: Positions  # each node's place in `examples`

    def floats(self, batch: ListedRows) -> tuple[Scaled, bool]:
        """Each visit's loss, and whether all of them are whole numbers that need no rounding."""
        above, below, which = self._prices(batch)
        return Scaled(_nearest((above, below))[which], 0), bool((below == 1).all())

    def exactly(self, batch: ListedRows) -> _Ratios:
        """Each visit's loss as a numerator, and a denominator that all of its node shares."""
        above, below, which = self._prices(batch)
        return above[which], below[which]

    def _prices(self, batch: ListedRows) -> tuple[Integers, Integers, Positions]:
        keys = batch.each(self.forecasts) * len(self.labels) + self.truths[batch.rows]
        met, above, below = np.unique(keys), [], []
        pairs = (divmod(key, len(self.labels)) for key in met.tolist())
        for forecast, group in groupby(pairs, itemgetter(0)):
            truths = [self.labels[truth] for _, truth in group]
            *numerators, common = self.objective.whole_prices(truths, self.examples[forecast])
            above += numerators
            below += [common] * len(numerators)
        return np.array(above, object), np.array(below, object), np.searchsorted(met, keys)


class _NumberLosses(NamedTuple):
    """The same two questions, for a numeric target."""

    objective: OnNumbers
    target: Numbers | Ranks
    estimates: Ratios  # each node's exact prediction
    truths: Floats  # these two may be measured from another origin than 0
    predictions: Floats

    def floats(self, batch: ListedRows) -> tuple[Scaled, bool]:
        truths, predictions = self.truths[batch.rows], batch.each(self.predictions)
        with np.errstate(over="ignore", invalid="ignore"):  # it is refused when it is summed
            if self.objective.degree is None:
                return Scaled(self.objective.losses(truths, predictions), 0), False
            residuals = truths - predictions
        close = np.flatnonzero(np.abs(residuals) < np.abs(truths) / _CANCELLED)
        if len(close):
            nodes = np.repeat(batch.nodes, batch.sizes)[close]
            residuals[close] = _nearest(self._residuals(batch.rows[close], nodes))
        if halved := not np.isfinite(residuals).all():  # two floats can differ by more than any
            residuals = np.where(np.isinf(residuals), truths / 2 - predictions / 2, residuals / 2)
        values, exponent = Scaled(residuals, int(halved)).normalised()
        losses = self.objective.losses(values, np.zeros(1))
        return Scaled(losses, exponent * self.objective.degree), False

    def exactly(self, batch: ListedRows) -> _Ratios:
        if self.objective.degree is None:  # an irrational loss is defined as its float
            return _as_ratios(self.floats(batch)[0].values)
        above, below = self._residuals(batch.rows, np.repeat(batch.nodes, batch.sizes))
        losses, parts = self.objective.exact_losses(above)
        return losses, below**self.objective.degree * parts

    def _residuals(self, rows: Positions, nodes: Positions) -> _Ratios:
        return _minus(scaled(self.target.take(rows)), self.estimates.take(nodes).exact())


class _EquationLosses(NamedTuple):
    """Where nodes have equations, each visit is judged as if it were to a node of its own."""

    objective: OnNumbers
    target: Numbers | Ranks
    truths: Floats
    equations: EquationArrays
    readings: Sequence[Floats]
    positions: Positions  # of the nodes, in the tree

    def floats(self, batch: ListedRows) -> tuple[Scaled, bool]:
        return _NumberLosses.floats(*self._singly(batch))

    def exactly(self, batch: ListedRows) -> _Ratios:
        return _NumberLosses.exactly(*self._singly(batch))

    def _singly(self, batch: ListedRows) -> tuple[_NumberLosses, ListedRows]:
        predicted = self.equations.values(self.readings, batch.each(self.positions), batch.rows)
        (above, below), count = scaled(Numbers("", predicted)), len(predicted)
        estimates = Ratios.of(above, np.full(count, below, object))
        losses = _NumberLosses(self.objective, self.target, estimates, self.truths, predicted)
        return losses, ListedRows(np.arange(count), batch.rows, np.ones(count, np.intp))


class _TermLosses(NamedTuple):
    """Under an objective that is stated by terms, a loss is defined as its float."""

    tangents: Tangents

    def floats(self, batch: ListedRows) -> tuple[Scaled, bool]:
        return Scaled(self.tangents.losses(batch), 0), True

    def exactly(self, batch: ListedRows) -> _Ratios:
        return _as_ratios(self.tangents.losses(batch))


class Visits(NamedTuple):
    """Some nodes, and the rows that visit each. It holds only the features that equations read."""

    nodes: Positions  # where they stand among those that were asked for, less any without rows
    spans: Spans
    weights: Integers
    float_weights: Scaled | None  # if it is `None`, `weights` count rows of weight 1
    losses: _LabelLosses | _NumberLosses | _EquationLosses | _TermLosses | Regrets

    def sums(self, *, for_se: bool = False) -> tuple[list[Digits], bool]:
        """For each node that has rows, Σ we of their weights and losses; and whether any rounded.

        A standard error also needs Σ w²e² and, unless every weight is 1, Σ w²e.
        """
        merged = self.float_weights is None and self.weights.max() > 1
        by_batch, rounded = [], False
        for batch in self.spans.batches():
            (losses, whole), weights = self.losses.floats(batch), self.float_weights
            if weights is not None:
                weights = Scaled(weights.values[batch.rows], weights.exponent)
                losses = Scaled(weights.values * losses.values, weights.exponent + losses.exponent)
            rounded |= not (whole and not losses.exponent and losses.values.max() < 2**53)
            products = [[losses]]
            if for_se:
                products += [[losses, other] for other in (losses, weights) if other is not None]
            starts = np.cumsum(batch.sizes) - batch.sizes
            repeats = self.weights[batch.rows] if merged else None
            by_batch.append([exact_sums(factors, starts, repeats) for factors in products])
        return [joined(parts) for parts in zip(*by_batch, strict=True)], rounded

    def exact_losses(self) -> _Ratios:
        """Each node's weighted loss, as a numerator and a denominator."""
        above, below = np.zeros(len(self.nodes), object), np.ones(len(self.nodes), object)
        for batch in self.spans.batches():
            losses, denominators = self.losses.exactly(batch)
            above[batch.nodes] = batch.sums(losses * self.weights[batch.rows].astype(object))
            below[batch.nodes] = denominators[np.cumsum(batch.sizes) - 1]
        return above, below

    def only(self, wanted: NDArray[np.bool_]) -> Self:
        """The same nodes, as if no row visited those outside a mask."""
        return self._replace(spans=self.spans._replace(bounds=self.spans.bounds * wanted))


def visits(tree: TreeOrModel, positions: Positions, rows: HeldRows, reached: Positions) -> Visits:
    """The visits to the nodes at some positions, given the leaf that each row reaches."""
    table, target, weights = tree_table(tree_of(tree)), rows.data.target, rows.weights
    if isinstance(target, Categories) and rows.float_weights is None and not rows.objective.actions:
        # The rows of one label in one leaf lose alike at every node, so one stands for them all.
        cells, weights = np.unique(reached * len(target.levels) + target.codes, return_counts=True)
        reached, codes = np.divmod(cells, len(target.levels))
        target = evolve(target, codes=codes)
    order, bounds = Spans.of(reached, np.stack([positions, table.ends[positions]]))
    nodes = np.flatnonzero(bounds[0] < bounds[1])
    losses: Any
    if objective := terms_objective(rows.objective):
        losses = _TermLosses(tangents(table, positions[nodes], rows.data, reached, objective))
    elif rows.objective.actions:
        losses = regrets(table.stats.take(positions[nodes]), rows.data)
    elif table.has_equations:
        losses = _equation_losses(tree, positions[nodes], rows.data, rows.objective)
    else:
        losses = _losses(table, positions[nodes], target, rows.objective)
    return Visits(nodes, Spans(order, bounds[:, nodes]), weights, rows.float_weights, losses)


def _losses(
    table: TreeTable, positions: Positions, target: Column, objective: Any
) -> _LabelLosses | _NumberLosses:
    if isinstance(target, Categories):
        return _label_losses(table.stats[0], table.stats.take(positions), target, objective)
    estimates = table.stats.take(positions).estimates()
    if objective.degree is not None and (origin := table.derived(_offset)):
        floats = _minus(scaled(target), origin), _minus(estimates.exact(), origin)
        return _NumberLosses(objective, target, estimates, *map(_nearest, floats))
    return _NumberLosses(objective, target, estimates, as_floats(target), estimates.nearest())


def _equation_losses(
    tree: TreeOrModel, positions: Positions, data: Dataset, objective: Any
) -> _EquationLosses:
    assert not isinstance(data.target, Categories)
    equations = equation_arrays(tree_table(tree_of(tree)))
    readings = equations.read(complete_columns(tree, data)[1])
    truths = as_floats(data.target)
    return _EquationLosses(objective, data.target, truths, equations, readings, positions)


def _label_losses(
    root: Any, stats: StatsColumn, target: Categories, objective: OnClasses
) -> _LabelLosses:
    known: dict[Hashable, tuple[int, Counts]] = {}

    def forecast(node: Counts) -> int:
        judged = node.prediction if objective.judges_labels else node.odds_by_place()
        return known.setdefault(judged, (len(known), node))[0]

    forecasts, labels = stats.rescaled().each(forecast, np.intp), truths_for(target, root.labels)
    examples = [node for _, node in known.values()]
    return _LabelLosses(objective, labels, target.codes.astype(np.intp), examples, forecasts)


def _offset(table: TreeTable) -> _Ratios | None:
    """A prediction to measure from, if a few leaves across the tree all predict nearly that.

    From 0, every residual would then be one that cancels, and would take the slow, exact way.
    """
    above, below = table.stats.take(table.leaves[:: len(table.leaves) // 8 + 1]).estimates().exact()
    sample = _nearest((above, below))
    alike = len(sample) > 1 and np.ptp(sample / 2) < abs(sample[0]) / 64
    return (above[0], below[0]) if alike else None


def _as_ratios(floats: Floats) -> _Ratios:
    above, below = binary_fractions(floats)
    return above, np.full(len(above), below, object)


def _minus(a: _Ratios, b: _Ratios) -> _Ratios:
    return a[0].astype(object, copy=False) * b[1] - b[0] * a[1], a[1] * b[1]


def _nearest(ratios: _Ratios) -> Floats:
    return np.asarray(ratios[0] / ratios[1], np.float64)
