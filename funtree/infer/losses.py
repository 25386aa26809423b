"""What held-out rows lose at the nodes that they visit, in floats or exactly.

The rows go through the whole tree once. A subtree's positions are consecutive, so once the rows are
sorted by the leaf that they reach, each node's rows are a span. A *visit* is one row at one node,
and its loss is what the objective charges that row for that node's prediction.

The floats are for everything, and each is within `ROUNDING` of the true loss, relatively. The exact
losses are for the comparisons that those leave in doubt.
"""

from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, Self, cast

import numpy as np

from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import tree_table
from funtree.core.stats import Counts
from funtree.core.stats_column import Positions, StatsColumn
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value
from funtree.data.columns import Categories, Numbers, Ranks
from funtree.data.dataset import Dataset
from funtree.data.decimals import Integers, magnitude, scaled
from funtree.infer.exact_sums import Floats, Scaled
from funtree.infer.holdout import HeldRows, holdout, truths_for
from funtree.objectives.classes import OnClasses
from funtree.objectives.numbers import OnNumbers
from funtree.routing.router import reach
from funtree.routing.spans import ListedRows, Spans
from funtree.support.numbers import with_common_denominator

# A residual that is this many times smaller than its target has lost 8 bits to the subtraction.
# Smaller ones are worked out exactly, so a weighted square is good to 42 of a float's 53 bits.
_CANCELLED = 256
ROUNDING = 2.0**-42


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
        return Scaled((above / below).astype(float)[which], 0), bool((below == 1).all())

    def exactly(self, batch: ListedRows) -> tuple[Integers, Integers]:
        """Each visit's loss as a numerator, and a denominator that all of its node shares."""
        above, below, which = self._prices(batch)
        return above[which], below[which]

    def _prices(self, batch: ListedRows) -> tuple[Integers, Integers, Positions]:
        keys = batch.each(self.forecasts) * len(self.labels) + self.truths[batch.rows]
        met, above, below = np.unique(keys), [], []
        pairs = (divmod(key, len(self.labels)) for key in met.tolist())
        for forecast, group in groupby(pairs, itemgetter(0)):
            truths = [self.labels[truth] for _, truth in group]
            *numerators, common = with_common_denominator(
                self.objective.prices(truths, self.examples[forecast])
            )
            above += numerators
            below += [common] * len(numerators)
        return np.array(above, object), np.array(below, object), np.searchsorted(met, keys)


class _NumberLosses(NamedTuple):
    """The same two questions, for a numeric target."""

    objective: OnNumbers
    target: Numbers | Ranks
    truths: Floats
    estimates: tuple[Integers, Integers]  # each node's exact prediction, as a ratio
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
            residuals[close] = np.divide(*self._residuals(batch.rows[close], nodes))
        values, exponent = Scaled(residuals, 0).normalised()
        losses = self.objective.losses(values, np.zeros(1))
        return Scaled(losses, exponent * self.objective.degree), False

    def exactly(self, batch: ListedRows) -> tuple[Integers, Integers]:
        if self.objective.degree is None:  # an irrational loss is defined as its float
            mantissas, exponents = np.frexp(self.floats(batch)[0].values)
            least = min(int(exponents.min()), 0)
            whole = np.ldexp(mantissas, 53).astype(np.int64).astype(object)
            common = np.full(len(whole), 1 << 53 - least, object)
            return whole << (exponents - least).astype(object), common
        above, below = self._residuals(batch.rows, np.repeat(batch.nodes, batch.sizes))
        losses, parts = self.objective.exact_losses(above)
        return losses, below**self.objective.degree * parts

    def _residuals(self, rows: Positions, nodes: Positions) -> tuple[Integers, Integers]:
        truths, unit = scaled(self.target.take(rows))
        above, below = (each[nodes] for each in self.estimates)
        return truths.astype(object) * below - above * unit, below * unit


class Terms(NamedTuple):
    """The weight and the weighted loss of each visit, where a node's run from one of `starts`."""

    starts: Positions
    weights: Scaled | None  # `None` if they are all 1
    losses: Scaled
    exact: bool  # whether the losses are known not to have been rounded


class Visits(NamedTuple):
    """Some nodes, and the rows that visit each. It holds neither the tree nor the features."""

    nodes: Positions  # where they stand among those that were asked for, less any without rows
    spans: Spans
    weights: Integers
    losses: _LabelLosses | _NumberLosses

    def terms(self) -> Iterator[Terms]:
        """All the visits in floats, node after node, a batch at a time."""
        weights = float_weights(self.weights)
        for batch in self.spans.batches():
            losses, whole = self.losses.floats(batch)
            own = weights and weights._replace(values=weights.values[batch.rows])
            if own:
                losses = Scaled(own.values * losses.values, own.exponent + losses.exponent)
            exact = whole and not losses.exponent and losses.values.max() < 2**53
            yield Terms(np.cumsum(batch.sizes) - batch.sizes, own, losses, exact)

    def only(self, wanted: Any) -> Self:
        """The same nodes, as if no row visited those outside a mask."""
        return self._replace(spans=self.spans._replace(bounds=self.spans.bounds * wanted))

    def exact_losses(self) -> tuple[Integers, Integers]:
        """Each node's weighted loss, as a numerator and a denominator."""
        above, below = np.zeros(len(self.nodes), object), np.ones(len(self.nodes), object)
        for batch in self.spans.batches():
            losses, denominators = self.losses.exactly(batch)
            above[batch.nodes] = batch.sums(losses * self.weights[batch.rows].astype(object))
            below[batch.nodes] = denominators[np.cumsum(batch.sizes) - 1]
        return above, below


def visits(table: TreeTable, positions: Positions, rows: HeldRows, reached: Positions) -> Visits:
    """The visits to the nodes at some positions, given the leaf that each row reaches."""
    order, bounds = Spans.of(reached, np.stack([positions, table.ends[positions]]))
    nodes = np.flatnonzero(bounds[0] < bounds[1])
    losses = _losses(table.stats.take(positions[nodes]), rows)
    return Visits(nodes, Spans(order, bounds[:, nodes]), rows.weights, losses)


def float_weights(weights: Integers) -> Scaled | None:
    """Whole weights as floats, which round those of over 53 bits; `None` if they are all 1."""
    if (heaviest := magnitude(weights)) == 1:
        return None
    exponent = max(heaviest.bit_length() - 63, 0)
    return Scaled((weights / (1 << exponent)).astype(float), exponent)


def row_losses(tree: TreeOrModel, data: Dataset) -> Floats:
    """Each row's loss, unweighted, under the objective of the table or else of the tree.

    Without either it is 0 or 1 for classes, and the squared error for numbers.

    >>> from funtree import Leaf, Moments, dataset, objectives
    >>> data = dataset({"x": [0, 0, 0], "y": [1, 2, 6]}, objective=objectives.absolute)
    >>> row_losses(Leaf(Moments(1, 2, 4)), data).tolist()
    [1.0, 0.0, 4.0]
    """
    rows = HeldRows(data, np.ones(len(data), int), holdout([tree], data).objective)
    table, losses = tree_table(tree_of(tree)), np.empty(len(data))
    at_leaves = visits(table, table.leaves, rows, reach(tree, data))
    for batch in at_leaves.spans.batches():
        losses[batch.rows] = np.ldexp(*at_leaves.losses.floats(batch)[0])
    return losses


def _losses(stats: StatsColumn, rows: HeldRows) -> _LabelLosses | _NumberLosses:
    target = rows.data.target
    if not isinstance(target, Categories):
        truths = target.values if isinstance(target, Numbers) else target.levels[target.codes]
        above, below = stats.estimates()
        floats = np.asarray(truths, float), (above, below), (above / below).astype(float)
        return _NumberLosses(cast("OnNumbers", rows.objective), target, *floats)
    objective, known = cast("OnClasses", rows.objective), dict[Hashable, tuple[int, Counts]]()

    def forecast(node: Counts) -> int:
        judged = node.predicted if objective.judges_labels else node.odds
        return known.setdefault(judged, (len(known), node))[0]

    forecasts, labels = stats.each(forecast, np.intp), truths_for(target, stats[0].labels)
    examples = [node for _, node in known.values()]
    return _LabelLosses(objective, labels, target.codes.astype(np.intp), examples, forecasts)
