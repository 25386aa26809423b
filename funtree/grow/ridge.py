"""A node's linear model: its parent's, plus a ridge regression on what that leaves unexplained.

A ridge penalty λ says that each coefficient is expected to differ from the parent's by about
σ / √λ, where σ is the noise. Each node takes the penalty under which its rows are likeliest, once
the coefficients are integrated out and σ is estimated (the restricted marginal likelihood). So a
node of few noisy rows stays near its parent, and one without noise gets plain least squares.
"""

from math import log
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from funtree.data.columns import Categories
from funtree.grow.design import Design, NodeDesign, design_of, node_design
from funtree.grow.training import Training
from funtree.kernels.ridge import Tridiagonal, add_products, ridge_profile, ridge_solution
from funtree.kernels.tally import Floats
from funtree.objectives.plain import numeric_objective_of
from funtree.routing.spans import Indices
from funtree.support.jit import runner

MOST_COLUMNS = 500  # of a design that nobody chose, beyond which features are screened

_PENALTIES = np.append(2.0 ** np.arange(-36, 7), 2.0**60)  # for each row of the node
_ROUNDING = 2.0**-46  # of a sum of squares, when most of it is explained
_SCREENING_ROUNDS = 5


class Path(NamedTuple):
    """The ridge regressions of some rows under each penalty."""

    form: Tridiagonal
    means: Floats  # of the target and then the columns
    squares: Floats  # by penalty: the squared error, with the penalty's own part
    volumes: Floats  # by penalty: what the freedom of the coefficients costs in log-likelihood


class Problem(NamedTuple):
    """The regression of a node's residuals on the columns that its rows use.

    Each row begins with its residual, over `unit`, and ends with a 1 for the intercept.
    """

    used: Indices
    columns: NDArray[np.int32]
    values: Floats
    weight: Floats
    unit: float
    steps: int

    @classmethod
    def of(cls, node: NodeDesign, residual: Floats, steps: int) -> Self:
        is_used = np.bincount(node.columns.ravel(), node.values.ravel() != 0) > 0
        used, unit = np.flatnonzero(is_used), float(np.abs(residual).max()) or 1.0
        ones = np.ones(len(residual), np.int32)
        places = np.cumsum(is_used, dtype=np.int32)[node.columns]
        columns = np.column_stack([0 * ones, places, (len(used) + 1) * ones])
        values = np.column_stack([residual / unit, node.values, ones])
        return cls(used, columns, values, node.weight, unit, steps)

    @property
    def penalties(self) -> Floats:
        return np.asarray(_PENALTIES * len(self.weight))

    def products(self, rows: Indices) -> Floats:
        """The weighted sums of products over some rows, which add up as the rows do."""
        sums = np.zeros((len(self.used) + 2,) * 2)
        runner(add_products, work=self.steps)(rows, self.columns, self.values, self.weight, sums)
        return sums

    def path(self, products: Floats, rows: int) -> Path:
        """The regressions of so many rows, which have these products."""
        totals, weight, upper = products[:-1, -1], products[-1, -1], products[:-1, :-1]
        centred = upper + np.triu(upper, 1).T - totals * totals[:, None] / weight
        form = Tridiagonal(centred, *np.zeros((2, len(totals))))
        squares, volumes = np.empty((2, len(_PENALTIES)))
        runner(ridge_profile, work=self.steps)(form, self.penalties, squares, volumes)
        if rows <= len(totals):  # so few rows can be fitted exactly, whatever their noise
            volumes[self.penalties < 1] = np.inf
        return Path(form, totals / weight, squares.clip(min=_ROUNDING * upper[0, 0]), volumes)

    def likeliest(self, *parts: Path) -> tuple[float, float]:
        """The best penalty for a regression on each part of the rows, and its `deviance`."""
        squares, volumes = sum(p.squares for p in parts), sum(p.volumes for p in parts)
        deviances = self.deviance(squares) + volumes
        best = len(deviances) - 1 - int(deviances[::-1].argmin())  # a tie goes to the simpler
        return float(self.penalties[best]), float(deviances[best])

    def deviance(self, squares: ArrayLike) -> Floats:
        """-2 × the log-likelihood of rows that have this squared error, but for a constant."""
        return np.asarray((len(self.weight) - 1) * np.log(np.maximum(squares, 1e-300)))

    def solution(self, path: Path, penalty: float) -> Floats:
        """-1, the coefficients, and the intercept."""
        found = np.empty(len(path.means))
        runner(ridge_solution, work=self.steps)(path.form, penalty, found)
        return np.append(found, -(found * path.means).sum())

    def misses(self, solution: Floats) -> Floats:
        """Each row's weighted squared error."""
        return np.asarray(self.weight * (solution[self.columns] * self.values).sum(axis=1) ** 2)


class Regression(NamedTuple):
    """A node's model, as a coefficient for each column of the design."""

    node: NodeDesign
    standard: Floats  # for the node's own standard units
    raw: Floats  # for the columns' own units, as children inherit them
    residual: Floats


def regression(design: Design, rows: Indices, inherited: Floats | None = None) -> Regression:
    """The model of some rows, given their parent's `raw` coefficients. No worse than their mean."""
    node = node_design(design, rows)
    numeric = np.flatnonzero([not isinstance(each, Categories) for each in design.features])
    missing, slope = design.starts[numeric], design.starts[numeric] + 1
    mean, spread = node.scales.mean[numeric], node.scales.spread[numeric]

    def residual_of(coefficients: Floats) -> Floats:
        left = centred - node.terms(coefficients).sum(axis=1)
        return np.asarray(left - node.mean(left))

    centred = node.target - node.mean(node.target)
    standard = np.zeros(design.starts[-1]) if inherited is None else inherited.copy()
    standard[missing] -= standard[slope] * mean
    standard[slope] *= spread
    problem = Problem.of(node, residual_of(standard), design.steps())
    path = problem.path(problem.products(np.arange(len(rows))), len(rows))
    penalty, _ = problem.likeliest(path)
    standard[problem.used] += problem.solution(path, penalty)[1:-1] * problem.unit
    if node.mean((residual := residual_of(standard)) ** 2) >= node.mean(centred**2):
        standard, residual = 0 * standard, centred
    raw = standard.copy()
    raw[slope] /= np.where(spread, spread, np.inf)
    raw[missing] += raw[slope] * mean
    return Regression(node, standard, raw, residual)


def screened_design(rows: Training) -> Design:
    """The design of a table. Of a very wide one, only the features that stand out from noise.

    Each round adds those whose own regression on the residuals explains more than the luckiest of
    so many noise columns would, the best first and as far as there is room.
    """
    names = numeric_objective_of(rows.data).equation_features
    design, every = design_of(rows, names), np.arange(len(rows))
    used = np.flatnonzero(np.bincount(design.columns.ravel()))
    if names is not None or len(used) <= MOST_COLUMNS:
        return design
    widths = np.diff(np.searchsorted(used, design.starts))
    node, is_chosen = node_design(design, every), np.zeros(len(widths), bool)
    freedom, weighted = np.maximum(widths - 1, 1), node.values * node.weight[:, None]

    def by_column(amounts: Floats) -> Floats:
        return np.bincount(node.columns.ravel(), amounts.ravel(), design.starts[-1]).astype(float)

    squares = by_column(weighted * node.values).clip(min=1e-100)
    for _ in range(_SCREENING_ROUNDS):
        residual = regression(design.of_features(np.flatnonzero(is_chosen)), every).residual
        saved = by_column(weighted * residual[:, None]) ** 2 / squares
        chi_squares = np.add.reduceat(saved, design.starts[:-1]) / (node.mean(residual**2) or 1)
        excess = np.where(is_chosen, 0, (chi_squares - freedom) / np.sqrt(freedom))
        best = np.argsort(-excess, kind="stable")[: np.count_nonzero(excess > 2 * log(len(widths)))]
        is_chosen[best[np.cumsum(widths[best]) <= MOST_COLUMNS - widths[is_chosen].sum()]] = True
    return design.of_features(np.flatnonzero(is_chosen))
