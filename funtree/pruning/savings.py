"""What each split saves: the cost of its node as a leaf, less that of its children as leaves."""

from math import gcd
from typing import NamedTuple

import numpy as np

from funtree.core.bulk import once_each
from funtree.costs import Cost, in_integers, traits
from funtree.data.decimals import Integers
from funtree.flat.columns import MomentColumns, moment_columns
from funtree.flat.tree import FlatTree


class Ratios(NamedTuple):
    """Fractions as arrays of Python's integers. They need not be in lowest terms."""

    above: Integers
    below: Integers


def savings(flat: FlatTree, cost: Cost) -> Ratios:
    """The saving of each inner node, in order."""
    binary = (flat.arities[flat.inner] == 2).all()
    if traits(cost).is_loss and binary and (columns := moment_columns(flat.stats)):
        return _between_means(flat, columns)
    costs = np.array(once_each(in_integers(cost), flat.stats), object)
    above, below = costs[flat.inner].T
    first, arities = flat.first_edges[flat.inner], flat.arities[flat.inner]
    at = np.arange(len(first))
    for child in range(flat.arities.max()):
        at = at[arities[at] > child]
        theirs, under = costs[flat.heads[first[at] + child]].T
        common = np.lcm(below[at], under)
        above[at], below[at] = (
            above[at] * (common // below[at]) - theirs * (common // under),
            common,
        )
    return Ratios(above, below)


def _between_means(flat: FlatTree, columns: MomentColumns) -> Ratios:
    """Two children of weights l and r save l·r / (l + r) times the squared gap of their means."""
    left, right = flat.heads[::2], flat.heads[1::2]
    n, total = columns.n.astype(object, copy=False), columns.total.astype(object, copy=False)
    gap = total[left] * n[right] - total[right] * n[left]
    unit = columns.per_weight * columns.per_target**2
    return Ratios(gap * gap, n[left] * n[right] * n[flat.inner] * unit)


def plus(a: int, b: int, c: int, d: int) -> tuple[int, int]:
    """a/b + c/d over the lcm of b and d, several times quicker than in `Fraction`s."""
    if b == d:
        return a + c, b
    shared = gcd(b, d)
    return a * (d // shared) + c * (b // shared), b // shared * d
