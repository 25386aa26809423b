"""What held-out rows lose under an objective that is stated by terms.

A node loses `loss(n, totals, prediction)`, of its held-out totals and its own prediction. Where
those totals leave that undefined, as when they lack a control row, the node's rows are taken to be
like those of the nearest node above it where it is defined.

A standard error needs a loss for each row, and such a loss need not be a sum over rows. So a row is
charged its node's mean loss, and what its own terms add to that to first order: the delta method.
If the loss is a sum over rows, that is just the row's own loss.

Some losses cannot judge new rows. `squares - total² / n` takes no notice of the prediction, and a
Gaussian likelihood fits its variance to whatever rows it is given, so under either a larger tree
would always seem better. The tangent is then taken at the node's *training* totals, which holds
fixed all that the node learnt. For those two, that gives the squared error and the likelihood.
"""

from typing import Any, NamedTuple

import numpy as np

from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import tree_table
from funtree.core.stats_column import Positions
from funtree.core.sum_arrays import float_sums
from funtree.core.terms import Floats, slopes_of
from funtree.core.tree_table import TreeTable
from funtree.data.dataset import Dataset, scaled_weights
from funtree.errors import DataError, TreeError
from funtree.grow.totals import nearest_defined, span_totals, weighted_terms
from funtree.infer.holdout import Holdout
from funtree.objectives.terms import OnTerms, terms_objective
from funtree.routing.router import reach
from funtree.routing.spans import ListedRows, Spans


class Tangents(NamedTuple):
    """Each node's loss for a unit of weight, as a linear function of a row's terms."""

    terms: Floats  # term by row
    means: Floats  # term by node
    slopes: Floats  # term by node
    mean_losses: Floats

    def losses(self, batch: ListedRows) -> Floats:
        """The loss of each visit."""
        losses = batch.each(self.mean_losses)
        for term, mean, slope in zip(self.terms, self.means, self.slopes, strict=True):
            losses += batch.each(slope) * (term[batch.rows] - batch.each(mean))
        return losses


def visiting_sums(table: TreeTable, terms: Floats, data: Dataset, reached: Positions) -> Floats:
    """The sums of the rows that visit each node, given the leaf that each row reaches."""
    order, bounds = Spans.of(reached, np.stack([np.arange(len(table)), table.ends]))
    visited = np.flatnonzero(bounds[0] < bounds[1])
    by_row = weighted_terms(terms, *scaled_weights(data))
    sums = np.zeros((len(terms) + 1, len(table)))
    sums[:, visited] = span_totals(by_row, Spans(order, bounds[:, visited])).floats()
    return sums


def leaf_values(tree: TreeOrModel, held: Holdout | None) -> list[float]:
    """What the objective predicts for all the rows, and then for those of each leaf."""
    table = tree_table(tree_of(tree))
    places = np.append(0, table.leaves)
    if held is None:
        return list(table.stats.take(places).numbers().tolist())
    if not (objective := terms_objective(held.objective)):
        own = table.stats.objective
        raise TreeError(f"a tree under {own} has no segments under {held.objective}")
    data = held.in_memory().data
    sums = visiting_sums(table, data.terms(objective), data, reach(tree, data))
    return list(objective.judge(sums[:, places])[0].tolist())


def tangents(
    table: TreeTable, positions: Positions, data: Dataset, reached: Positions, objective: OnTerms
) -> Tangents:
    """Those of the nodes at some positions, each of which some row visits."""
    if table.has_equations:
        raise DataError(f"the objective {objective} cannot judge a tree with linear leaves")
    terms, predictions = data.terms(objective), table.stats.numbers()
    # A total may be 0 although its terms are not, so their mean size sets the least step.
    typical = np.append(1.0, np.sort(np.abs(terms)).mean(axis=1))[:, None] / 1024
    if table.stats.objective == objective and (
        learnt := _learnt_tangents(table, typical, objective)
    ):
        return Tangents(terms, *(each[..., positions] for each in learnt))
    sums = visiting_sums(table, terms, data, reached)
    losses = objective.losses_at(sums, predictions)
    _check_finite(losses[:1], predictions, objective)

    own, predictions = sums[:, positions], predictions[positions]
    alike = sums[:, nearest_defined(losses, table.parents)[positions]]
    alike *= own[0] / alike[0]
    losses = objective.losses_at(alike, predictions)
    _check_finite(losses, predictions, objective)
    slopes = objective.slopes(alike, predictions, np.maximum(np.abs(alike), typical * own[0]))
    return Tangents(terms, own[1:] / own[0], slopes[1:], losses / own[0])


def _learnt_tangents(
    table: TreeTable, typical: Floats, objective: OnTerms
) -> tuple[Floats, Floats, Floats] | None:
    """Every node's, at its training totals; or `None` if the loss can judge new rows itself."""
    nodes: Any = table.stats
    root = float_sums(nodes[:1])
    if len(root) != len(typical) or not np.isfinite(objective.judge(root)[1]).all():
        return None
    is_proper = _punishes_errors(objective, root)
    if is_proper and not _is_concave(objective, root):
        return None

    def losses(moved: Floats) -> Floats:
        return (
            objective.losses_at(moved, nodes.numbers()) if is_proper else objective.judge(moved)[1]
        )

    sums = float_sums(nodes)
    slopes = slopes_of(losses, sums, np.maximum(np.abs(sums), typical * sums[0]))
    if not np.isfinite(slopes[:, 0]).all():
        raise DataError(
            f"the objective {objective} cannot judge held-out rows, since its loss is not finite "
            "just beside the root's totals: subtract any large offset from the target"
        )
    above = nearest_defined(slopes.sum(axis=0), table.parents)
    n = sums[0, above]
    return sums[1:, above] / n, slopes[1:, above], losses(sums)[above] / n


def _punishes_errors(objective: OnTerms, node: Floats) -> bool:
    """Whether some prediction on each side of a node's best one loses more.

    One side is enough for a choice, such as 0 or 1, which does not move with the totals.
    """
    best, least = objective.judge(node)
    steps = (np.abs(best) or 1.0) * 2.0 ** np.arange(-30, 90)
    copies, limit = node.repeat(len(steps), axis=1), least + objective.tolerances(node, best, least)
    sides = [(objective.losses_at(copies, best + step) > limit).any() for step in (steps, -steps)]
    moves = slopes_of(lambda moved: objective.judge(moved)[0], node, np.abs(node) + node[0]).any()
    return all(sides) if moves else any(sides)


def _is_concave(objective: OnTerms, node: Floats) -> bool:
    """Whether parting a node's totals can lower the loss of its prediction, and never raises it."""
    best, least = objective.judge(node)
    sizes = 2.0 ** -np.linspace(3, 24, 128)
    shifts = node * sizes * np.random.default_rng(0).uniform(-1, 1, (len(node), len(sizes)))
    one, other = (
        objective.losses_at(node + by, best.repeat(len(sizes))) for by in (shifts, -shifts)
    )
    rises, rounding = (one + other) / 2 - least, 2**10 * objective.tolerances(node, best, least)
    return bool((rises < -rounding).any() and not (rises > rounding).any())


def _check_finite(losses: Floats, predictions: Floats, objective: OnTerms) -> None:
    if not np.isfinite(losses).all():
        first = np.isfinite(losses).argmin()
        raise DataError(
            f"under the objective {objective}, the held-out rows lose {losses[first]} by a node "
            f"that predicts {predictions[first]:.6g}, but a loss must be finite: if they are too "
            "few for that, hold out more, or use fewer folds"
        )
