"""Each objective by its definition, a row at a time, sharing no code with the package."""

from fractions import Fraction
from math import log

import numpy as np

import funtree as ft
from funtree import objectives

LABELS = ("a", "b", "c")
PRICES = {("a", "b"): 10, ("c", "a"): Fraction(1, 2), ("b", "b"): Fraction(1, 4), ("c", "b"): 3}
PRIORS = {"a": Fraction(1, 10), "b": Fraction(7, 10), "c": Fraction(2, 10)}
ON_CLASSES = {
    "matrix": objectives.matrix(PRICES),
    "balanced": objectives.balanced,
    "priors": objectives.priors(PRIORS),
    "brier": objectives.brier,
    "log_loss": objectives.log_loss,
}
ON_NUMBERS = {
    "poisson": objectives.poisson,
    "absolute": objectives.absolute,
    "quantile": objectives.quantile(0.8),
}
EVERY = ON_CLASSES | ON_NUMBERS


def table(name, seed, size=24):
    """A small weighted Dataset, and its rows as (cells, target, exact weight)."""
    rng = np.random.default_rng(seed)
    x = rng.integers(5, size=(size, 2))
    if name in ON_CLASSES:
        y = [*LABELS, *(LABELS[k] for k in (x[3:, 0] // 2 + (rng.random(size - 3) < 0.3)) % 3)]
    else:
        y = (rng.poisson(x[:, 0] + 0.2) / 10).tolist()
    weights = (rng.integers(2, 7, size) / 2 if seed % 2 else np.ones(size)).tolist()
    data = ft.dataset(x, target=y, weight=weights if seed % 2 else None, objective=EVERY[name])
    cells = [{"x0": a, "x1": b} for a, b in x.tolist()]
    exact = [each if name in ON_CLASSES else Fraction(str(each)) for each in y]
    return data, list(zip(cells, exact, map(Fraction, weights), strict=True))


def nodes_with_rows(tree, rows):
    """Each node, and the rows that reach it."""
    yield tree, rows
    if tree.children:
        left = [row for row in rows if row[0][tree.feature] <= tree.test.threshold]
        yield from nodes_with_rows(tree.left, left)
        yield from nodes_with_rows(tree.right, [row for row in rows if row not in left])


def mass(rows, label=None):
    return sum(weight for _, y, weight in rows if label in (None, y))


def loss(name, everyone, truth, predicted, shares=None):
    """What a row loses. `everyone` is the whole table."""
    if name == "matrix":
        return PRICES.get((truth, predicted), int(truth != predicted))
    if name in ("balanced", "priors"):
        prior = PRIORS[truth] if name == "priors" else Fraction(1, 3)
        return (truth != predicted) * prior * mass(everyone) / mass(everyone, truth)
    if name == "brier":
        return sum((p - (label == truth)) ** 2 for label, p in zip(LABELS, shares, strict=True))
    if name == "log_loss":
        return -log(shares[LABELS.index(truth)])
    predicted = Fraction(str(predicted))
    if name == "poisson":
        return 2 * ((truth * log(truth / predicted) if truth else 0) - truth + predicted)
    if name == "gamma":
        return 2 * (log(predicted / truth) + truth / predicted - 1)
    if name == "tweedie":  # of the power 1.5
        return 4 * (predicted**0.5 - truth**0.5) ** 2 / predicted**0.5
    if name == "absolute":
        return abs(truth - predicted)
    return max(Fraction(4, 5) * (truth - predicted), Fraction(1, 5) * (predicted - truth))


def losses(name, everyone, tree, rows):
    """Each row's weight, and its loss by the leaf that it reaches."""
    return [
        (w, loss(name, everyone, y, node.stats.prediction, getattr(node.stats, "shares", None)))
        for node, reaching in nodes_with_rows(tree, rows)
        if not node.children
        for _, y, w in reaching
    ]


def total(name, everyone, tree, rows):
    return sum(weight * lost for weight, lost in losses(name, everyone, tree, rows))
