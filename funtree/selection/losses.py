"""The held-out loss of every step of a path, without predicting with any of its trees.

A node is a leaf for one run of consecutive steps, so its sums enter a running total at its own
fall and leave at its parent's. Exact sums of squared errors would need a denominator as long as the
tree, so each node's is cut off far below the data's last decimal, and the rest is in integers.
"""

import sys
from collections.abc import Iterable, Sequence
from math import inf, isqrt, nextafter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from funtree.core.nodes import Tree, tree_table
from funtree.core.tree_table import TreeTable
from funtree.errors import DataError
from funtree.pruning.holdout import Holdout, Integers, Sum, node_sums
from funtree.pruning.links import Ratios
from funtree.pruning.schedule import Schedule
from funtree.support.numbers import nearest

_BITS = 192  # kept below the unit
_GUARD = 64  # the last of them, which hold what cutting off has added up to
_SUMS = Sum(weights=1, losses=1), Sum(weights=2, losses=1), Sum(weights=2, losses=2)


class Totals(NamedTuple):
    """Σ w and Σ w² over all the rows, and what a target of 1 is in their sums."""

    weight: int
    squares: int
    unit: int


def totals(held: Holdout) -> Totals:
    """What turns sums over these rows into means."""
    return Totals(held.weights.sum(), (held.weights**2).sum(), held.unit)


def step_sums(plan: Schedule, held: Holdout) -> Integers:
    """Σ we, Σ w²e and Σ w²e² over rows of weight w and loss e: a row of three for each step."""
    steps, falls = len(plan.alphas), plan.collapse_steps
    gone = np.append(falls, steps)[plan.table.parents]  # the root never goes
    positions = np.flatnonzero(falls < gone)

    def running(sums: Ratios) -> Integers:
        losing, change = np.flatnonzero(sums.above), np.zeros(steps + 1, object)
        amounts = (sums.above[losing] << _BITS) // sums.below[losing]
        np.add.at(change, falls[positions[losing]], amounts)
        np.subtract.at(change, gone[positions[losing]], amounts)
        return np.cumsum(change[:steps])

    first, cross, second = node_sums(plan.table, positions, held, _SUMS)
    losses = running(first)
    return np.stack([losses, losses if cross is first else running(cross), running(second)], axis=1)


def tree_sums(trees: Iterable[Tree], held: Holdout) -> Integers:
    """The same three sums for each of some trees, which need have nothing in common."""

    def of_leaves(table: TreeTable) -> list[int]:
        leaves = np.flatnonzero(table.arities == 0)
        sums = node_sums(table, leaves, held, _SUMS)
        return [((above << _BITS) // below).sum() for above, below in sums]

    return np.array([of_leaves(tree_table(tree)) for tree in trees], object)


def estimates(sums: Integers, whole: Totals) -> tuple[list[float], list[float]]:
    """Each step's mean loss m = Σ we / Σ w, and its standard error √(Σ w²(e - m)²) / Σ w."""
    weight, squares, unit, bits = whole.weight, whole.squares, whole.unit**2, _BITS - _GUARD
    first, cross, second = (sums.T + (1 << _GUARD - 1)) >> _GUARD
    # Σ w²(e - m)², times (Σ w)² and the square of the fixed point's scale
    spread = ((second * weight - 2 * (first * cross >> bits)) * weight << bits) + first**2 * squares
    errors = _kept_apart(first.tolist(), weight * unit << bits)
    below = weight**2 * unit << bits
    return errors, [nearest(isqrt(max(s, 0)), below) for s in spread]


def mean_losses(sums: Integers, weight: int, whole: Totals) -> NDArray[np.float64]:
    """Each step's mean loss over some of the rows, which have this weight."""
    changed = np.append(True, sums[1:, 0] != sums[:-1, 0])  # most cuts meet none of a fold's rows
    first = (sums[changed, 0] + (1 << _GUARD - 1)) >> _GUARD
    below = weight * whole.unit**2 << _BITS - _GUARD
    means = np.array([nearest(amount, below) for amount in first.tolist()])
    return np.asarray(means[np.cumsum(changed) - 1])


def _kept_apart(amounts: Sequence[int], below: int) -> list[float]:
    """Each amount / below as a float, moved up to the next where it would tie with a lesser one."""
    floats, previous = {}, -inf
    for amount in sorted(set(amounts)):
        close = nearest(amount, below)
        if amount and not sys.float_info.min <= close < inf:
            raise DataError("the squared errors are beyond the range of floats: rescale the target")
        floats[amount] = previous = max(close, nextafter(previous, inf))
    return [floats[amount] for amount in amounts]
