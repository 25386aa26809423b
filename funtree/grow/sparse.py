"""Nodes' counts where classes are many, made a node at a time.

Each `Counts` holds a mass for every class. An array of them all beforehand, with its running sums,
would take several times the memory of the tree itself.
"""

from itertools import repeat

import numpy as np

from funtree.core.bulk import many
from funtree.core.stats import Counts
from funtree.data.columns import Categories
from funtree.grow.training import Training
from funtree.routing.spans import Spans
from funtree.support.numbers import Exact, quotient

MANY_CLASSES = 64


def sparse_counts(rows: Training, spans: Spans) -> list[Counts]:
    """Each node's counts, from its own rows. Equal ones are one object."""
    assert isinstance(rows.data.target, Categories)
    label, weight = rows.label[spans.order], rows.weight[spans.order]
    sums = np.zeros(rows.classes, weight.dtype)
    blank: list[Exact] = [0] * rows.classes
    places: dict[int, list[int]] = {}  # by the hash of the classes present and their weights
    masses: list[tuple[Exact, ...]] = []
    which = []
    for start, end in spans.bounds.T.tolist():
        np.add.at(sums, label[start:end], weight[start:end])
        few = 32 * (end - start) < rows.classes
        classes = sorted(set(label[start:end].tolist())) if few else sums.nonzero()[0].tolist()
        amounts = sums[classes].tolist()
        sums[classes], own = 0, blank.copy()
        if rows.denominator != 1:
            amounts = list(map(quotient, amounts, repeat(rows.denominator)))
        for k, amount in zip(classes, amounts, strict=True):
            own[k] = amount
        mass, alike = tuple(own), places.setdefault(hash((*classes, *amounts)), [])
        which.append(next((i for i in alike if masses[i] == mass), len(masses)))
        if which[-1] == len(masses):
            alike.append(len(masses))
            masses.append(mass)
    made = many(Counts, len(masses), labels=repeat(rows.data.target.levels), mass=masses)
    return [made[i] for i in which]
