"""From nodes' rows to their equations, in the columns' own units, and what those lose exactly.

A node keeps its parent's equation if its own would lose more on its rows. So no split is harmful,
whoever chose it, and the pruning path is lawful.
"""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from math import floor, log, log10, sqrt
from typing import NamedTuple

import numpy as np

from funtree.core.equations import Effects, Equation, Slope, Term, constant_equation
from funtree.core.stats import Stats
from funtree.core.verdicts import Objective, Verdict
from funtree.data.columns import Categories, Column, Mask, Numbers
from funtree.data.decimals import Integers, scaled
from funtree.grow.design import Design
from funtree.grow.ridge import Regression, regression, screened_design
from funtree.grow.training import Training
from funtree.kernels.tally import Floats
from funtree.routing.equations import EquationArrays
from funtree.routing.spans import Indices, Spans
from funtree.support.threads import stop_if_abandoned

DIGITS = 8  # of the target's standard deviation, to which each number of an equation is rounded
_SLIGHT = 0.02  # of that deviation, so that such a term explains under 0.04% of the variance


class RowLosses(NamedTuple):
    """What each of some rows loses, exactly. They are numbered as in the `Training`."""

    numerators: Integers
    denominator: int

    def total(self, places: Indices | slice = slice(None)) -> Fraction:
        return Fraction(self.numerators[places].sum(), self.denominator)


def row_losses(
    equation: Equation, rows: Training, own: Indices, columns: Mapping[str, Column]
) -> RowLosses:
    """The weighted squared errors of the very floats that the equation predicts."""
    arrays, each = EquationArrays.of([equation]), np.arange(len(own))
    readings = arrays.read({f: columns[f].take(rows.source[own]) for f in equation.features})
    above, below = scaled(Numbers("", arrays.values(readings, 0 * each, each)))
    misses = rows.target[own].astype(object) * below - above.astype(object) * rows.scale
    squares = misses * misses
    weighted = squares if rows.data.weights is None else squares * rows.weight[own].astype(object)
    return RowLosses(weighted, rows.denominator * (below * rows.scale) ** 2)


class _Fitted(NamedTuple):
    """A node, as those below it need it."""

    span: range
    rows: Indices
    coefficients: Floats
    equation: Equation
    losses: RowLosses


def node_equations(
    rows: Training, spans: Spans, means: Sequence[float]
) -> Iterator[tuple[Equation, Fraction] | None]:
    """Each node's equation and its loss; `None` if it has no rows, or just predicts their mean.

    The nodes are in preorder, so a node's parent is the latest whose span holds its own.
    """
    design, columns = screened_design(rows), {c.name: c for c in rows.data.features}
    renumbered, above = np.argsort(design.order)[spans.order], list[_Fitted]()
    for (start, end), mean in zip(spans.bounds.T.tolist(), means, strict=True):
        stop_if_abandoned()
        if start == end:
            yield None
            continue
        while above and not (start in above[-1].span and end - 1 in above[-1].span):
            above.pop()
        own, parent = np.sort(renumbered[start:end]), above[-1] if above else None
        fit = regression(design, own, parent and parent.coefficients)
        equation = _equation(design, fit) or constant_equation(mean)
        losses = row_losses(equation, rows, design.order[own], columns)
        if parent is not None:
            kept = parent.losses.numerators[np.searchsorted(parent.rows, own)]
            if (inherited := RowLosses(kept, parent.losses.denominator)).total() < losses.total():
                equation, losses = parent.equation, inherited
        above.append(_Fitted(range(start, end), own, fit.raw, equation, losses))
        yield (equation, losses.total()) if equation.terms or equation.low != mean else None


def with_equations_of(
    olds: Sequence[Stats], news: Sequence[Stats], objective: Objective, rows: Training, spans: Spans
) -> Iterator[Stats]:
    """The stats of some nodes on new rows, predicting as the old ones did."""
    columns = {column.name: column for column in rows.data.features}
    for old, new, own in zip(olds, news, spans.each(), strict=True):
        equation = old.equation
        loss = row_losses(equation, rows, own, columns).total() if equation and new.n else None
        yield new.with_verdict(Verdict(old.prediction, None, objective, loss, equation))


def _equation(design: Design, fit: Regression) -> Equation | None:
    """The model in the columns' own units, without its negligible terms.

    A cell that is unlike any in the node's rows, by its level or by being missing, gets the mean of
    the term over those rows.
    """
    node, terms = fit.node, list[Term]()
    if not (spread := sqrt(node.mean((node.target - node.mean(node.target)) ** 2))):
        return None
    by_row = node.terms(fit.standard)
    means = node.mean(by_row)
    sizes = np.sqrt(node.mean((by_row - means) ** 2))
    is_met = np.bincount(node.columns.ravel(), minlength=design.starts[-1]) > 0
    intercept = float(node.mean(node.target))
    for place in np.flatnonzero(sizes > _negligible(design, fit, is_met, spread)).tolist():
        block, column = slice(*design.starts[place : place + 2]), design.features[place]
        amounts = np.where(is_met[block], fit.standard[block] - means[place], 0.0).tolist()
        size = _rounded(sizes[place], spread)
        if isinstance(column, Categories):
            missing, other, *own = (_rounded(amount, spread) for amount in amounts)
            named = zip(design.levels[place], own, is_met[block][2:], strict=True)
            if levels := {level: amount for level, amount, met in named if met}:
                terms.append(Effects(column.name, levels, other, missing, size))
            continue
        low, high, mean, deviation = (float(each[place]) for each in node.scales)
        slope = _rounded(fit.raw[block][1], spread / deviation) if deviation else 0.0
        intercept -= (average := slope * mean + means[place])
        missing = _rounded(average + amounts[0], spread)
        terms.append(Slope(column.name, slope, low, high, missing, size))
    ends = node.target.min(), node.target.max()
    return Equation(_rounded(intercept, spread), terms, *ends) if terms else None


def _negligible(design: Design, fit: Regression, is_met: Mask, spread: float) -> Floats:
    """The size up to which each term is left out: it is slight, and noise could have made it."""
    rows, noise = len(fit.residual), fit.node.mean(fit.residual**2)
    columns = np.diff(np.searchsorted(np.flatnonzero(is_met), design.starts))
    by_chance = np.sqrt(noise / rows * (columns + log(rows)))
    return np.asarray(by_chance.clip(spread / 10**DIGITS, spread * _SLIGHT))


def _rounded(number: float, scale: float) -> float:
    return round(float(number), DIGITS - 1 - floor(log10(scale)))
