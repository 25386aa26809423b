"""From rows to `Sums`, under an objective that is stated by terms.

A term is a float, which stands for its shortest decimal as a target does. Totals are then exact.
"""

from fractions import Fraction
from typing import Any

import numpy as np

from funtree.core.sum_arrays import SumArrays
from funtree.core.sums import Sums
from funtree.core.terms import Floats, TermLoss
from funtree.core.tree_table import TreeTable
from funtree.core.verdicts import Verdict
from funtree.data.columns import Numbers
from funtree.data.decimals import Integers, magnitude, scaled, wide_enough
from funtree.errors import DataError, at_row
from funtree.grow.training import Training
from funtree.objectives.terms import OnTerms, terms_objective
from funtree.routing.spans import Indices, Spans


def row_terms(rows: Training, loss: TermLoss) -> Floats:
    """The terms, with a column for each canonical row."""
    return rows.data.terms(loss)[:, rows.source]


def weighted_terms(terms: Floats, weight: Integers, per_weight: int) -> SumArrays:
    """The sums of each row alone, in a type that can hold those of any rows together."""
    numerators, denominators = [weight], [per_weight]
    for term in terms:
        whole, per_term = scaled(Numbers("", term))
        bound = int(weight.sum()) * max(magnitude(whole), 1)
        numerators.append(wide_enough(whole, bound=bound) * wide_enough(weight, bound=bound))
        denominators.append(per_term * per_weight)
    return SumArrays.bare(numerators, denominators)


def span_totals(by_row: SumArrays, spans: Spans) -> SumArrays:
    """The sums of some nodes, without verdicts."""
    return SumArrays.bare(list(map(spans.sums, by_row.numerators)), by_row.denominators)


def row_sums(rows: Training, loss: TermLoss) -> SumArrays:
    """`weighted_terms` of the training rows."""
    return weighted_terms(row_terms(rows, loss), rows.weight, rows.denominator)


def node_sums(rows: Training, spans: Spans, objective: OnTerms) -> SumArrays:
    """`span_totals` of the training rows."""
    return span_totals(row_sums(rows, objective), spans)


def completed(table: TreeTable, rows: Training) -> TreeTable:
    """The tree of these rows, with a verdict even for a node whose own rows give no finite loss.

    It predicts as the nearest node above it that has one, and has its weight's share of that loss.
    """
    stats, objective = table.stats, terms_objective(rows.data.objective)
    if not objective or not isinstance(stats, SumArrays) or np.isfinite(stats.losses).all():
        return table
    if not np.isfinite(stats.losses[0]):
        raise _no_root_loss(rows, objective)
    nodes: list[Any] = list(stats)

    def inherited(node: Sums, above: int) -> Sums:
        if node.verdict or not node.n:
            return node
        loss = Fraction(objective.loss(nodes[above]) * node.n, nodes[above].n)
        return node.with_verdict(Verdict(nodes[above].prediction, None, objective, loss))

    above = nearest_defined(stats.losses, table.parents).tolist()
    return table.with_stats(map(inherited, nodes, above))


def nearest_defined(losses: Floats, parents: Indices) -> Indices:
    """For each node, the nearest at or above it whose loss is finite, as the root's must be."""
    above = np.where(np.isfinite(losses), np.arange(len(losses)), parents)
    while not np.isfinite(losses[above]).all():  # by jumps that double in length
        above = above[above]
    return above


def _no_root_loss(rows: Training, objective: OnTerms) -> DataError:
    root = node_sums(rows, Spans.of_all(len(rows)), objective).floats()
    prediction, loss = objective.judge(root)
    alone = np.vstack([np.ones(len(rows)), row_terms(rows, objective)])
    bad = ~np.isfinite(objective.losses_at(alone, prediction.repeat(len(rows))))
    numbers = rows.data.row_numbers()[rows.source]
    if bad.any() and not bad.all():
        where = ", first of all in " + at_row(numbers[bad].min())
    else:
        where = ", from " + at_row(numbers.min()) + " to " + at_row(numbers.max())
    return DataError(
        f"the objective {objective} needs a finite loss at the root, but it predicts "
        f"{prediction.item():.6g} and loses {loss.item():.6g}" + where
    )
