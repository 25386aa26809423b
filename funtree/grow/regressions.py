"""The equations of some nodes, from their rows."""

from collections.abc import Sequence

import numpy as np

from funtree.core.equations import Effects, Equation, Slope, Term
from funtree.data.columns import Categories, Numbers
from funtree.data.decimals import scaled
from funtree.grow.training import Training
from funtree.routing.equations import EquationArrays
from funtree.routing.spans import Indices, Spans
from funtree.support.numbers import Exact, quotient


def node_equations(
    rows: Training, spans: Spans, features: Sequence[str] | None
) -> list[tuple[Equation, Exact] | None]:
    """Each node's ridge regression, and its exact squared error."""
    return [_fit(rows, np.sort(own), features) if len(own) > 9 else None for own in spans.each()]


def _fit(rows: Training, own: Indices, names: Sequence[str] | None) -> tuple[Equation, Exact]:
    columns = [c.take(rows.source[own]) for c in rows.data.features if not names or c.name in names]
    y = left = (rows.target[own] / rows.scale).astype(float)
    intercept, terms = y.mean(), list[Term]()
    for c in columns:
        left = left - left.mean()
        if isinstance(c, Numbers) and np.isfinite(x := c.values).all() and x.std():
            b = (x - x.mean()) @ left / (x.var() * (len(x) + 3))
            terms.append(Slope(c.name, b, x.min(), x.max(), b * x.mean(), abs(b) * x.std()))
            intercept, left = intercept - b * x.mean(), left - b * x
        elif isinstance(c, Categories) and c.codes.min() >= 0:
            by = np.bincount(c.codes, left) / (np.bincount(c.codes) + 3)
            amounts = dict(zip(c.levels, by, strict=False))
            terms.append(Effects(c.name, amounts, 0, 0, by[c.codes].std()))
            left = left - by[c.codes]
    equation = Equation(intercept, terms, y.min(), y.max())
    arrays, each = EquationArrays.of([equation]), np.arange(len(own))
    found = arrays.values(arrays.read({c.name: c for c in columns}), each * 0, each)
    above, below = scaled(Numbers("", found))
    miss = rows.target[own].astype(object) * below - above.astype(object) * rows.scale
    total = (miss * miss * rows.weight[own].astype(object)).sum()
    return equation, quotient(total, rows.denominator * (below * rows.scale) ** 2)
