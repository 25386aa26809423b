"""A large tree's path, proposed in floats and then proved.

Call a node's *part* the node with all below it that are collapsed in the same step, and a part's
*rate* the cost that it saves for each leaf that it adds. The steps are the true ones if and only
if, in each, the highest nodes' parts all have one rate, which is the step's alpha; no other part of
that step has a lower rate; and the alphas rise. No saving here is negative, so a float rate has a
small relative error, and floats prove most of this. What they leave open is checked in integers.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from funtree.core.stats_column import Positions
from funtree.core.tree_table import TreeTable
from funtree.kernels.tally import EPSILON, Floats, Ints
from funtree.pruning.links import Collapses, Ratios, plus
from funtree.support.jit import kernel, runner
from funtree.support.lazy import Tabulated

SLACK = 2.0**-30  # the greatest relative error of a float alpha
SAFE = 1e-280, 1e280  # a saving in this range can be added up without underflow or overflow
_STEPS_PER_SPLIT = 60
EMPTY = -1  # a heap with no link in it


class Heaps(NamedTuple):
    """Skew heaps of links, with the greatest alpha on top. A link is named by its highest node."""

    alpha: Floats
    left: Ints
    right: Ints
    below: Ints  # by node: the heap of the links under it


def screened(table: TreeTable, saved: Ratios) -> Collapses | None:
    """The steps of a tree with splits, or `None` if floats could not find them."""
    amounts = _as_floats(saved)
    if amounts is None:
        return None
    count, adds = len(table.inner), table.arities[table.inner] - 1
    parents = np.searchsorted(table.inner, table.parents[table.inner])  # the root is its own
    heaps = Heaps(np.zeros(count), *np.full((3, count), EMPTY))
    work = count * _STEPS_PER_SPLIT
    runner(find_alphas, work=work)(parents, amounts.copy(), adds.astype(float), heaps)

    alphas, which, sizes = np.unique(heaps.alpha, return_inverse=True, return_counts=True)
    error = (sizes.max() + 8) * 2 * EPSILON  # a rate is a sum of that many floats
    starts = np.append(True, alphas[1:] > alphas[:-1] * (1 + 4 * error))
    steps = np.cumsum(starts)[which]
    joined = np.append(False, steps[1:] == steps[parents[1:]])
    leaves = adds.astype(float)
    runner(add_upwards, work=work)(parents, np.flatnonzero(joined)[::-1].copy(), amounts, leaves)

    rates, tops = amounts / leaves, np.flatnonzero(~joined)
    leader = np.zeros(steps.max() + 1, np.intp)  # for each step, one of its highest nodes
    leader[steps[tops]] = tops
    alphas, error = rates[leader[1:]], (np.bincount(steps).max() + 8) * 2 * EPSILON
    if error > SLACK or (alphas[1:] <= alphas[:-1] * (1 + error)).any():
        return None
    clear = np.where(joined, rates > alphas[steps - 1] * (1 + error), False)
    clear[leader[1:]] = True
    undecided = np.flatnonzero(np.isin(steps, steps[~clear]))
    if not _hold(saved, leaves, parents, joined, undecided, leader[steps[undecided]]):
        return None
    return _collapses(saved, adds, steps, np.append(0.0, alphas))


def _collapses(saved: Ratios, adds: Positions, steps: Positions, float_alphas: Floats) -> Collapses:
    """A step's rise is what its nodes save, and its alpha is that for each leaf that they add.

    Reducing those fractions would take longer than all the rest, so each waits until it is read.
    """
    order = np.argsort(steps)
    edges = np.append(0, np.cumsum(np.bincount(steps))).tolist()
    added = np.bincount(steps, adds).astype(int).tolist()
    above, below = saved.above[order].tolist(), saved.below[order].tolist()

    def rise(step: int, per: int = 1) -> Fraction:
        a, b = 0, 1
        for i in range(edges[step], edges[step + 1]):
            a, b = plus(a, b, above[i], below[i]) if a else (above[i], below[i])
        return Fraction(a, b * per)

    alphas = Tabulated(lambda step: rise(step, added[step] or 1), len(added))
    return Collapses(alphas, float_alphas, Tabulated(rise, len(added)), steps)


def _as_floats(saved: Ratios) -> Floats | None:
    try:
        amounts = (saved.above / saved.below).astype(float)
    except OverflowError:
        return None
    unsafe = (amounts < SAFE[0]) | (amounts > SAFE[1])
    return None if saved.above[unsafe].any() else amounts


def _hold(
    saved: Ratios,
    leaves: Floats,
    parents: Positions,
    joined: np.typing.NDArray[np.bool_],
    nodes: Positions,
    leaders: Positions,
) -> bool:
    """Whether these nodes, which make up whole steps, have the right rates beside their leaders."""
    above, below = saved.above.copy(), saved.below.copy()
    lower = nodes[joined[nodes]][::-1]
    for node, up in zip(lower.tolist(), parents[lower].tolist(), strict=True):
        above[up], below[up] = plus(above[up], below[up], above[node], below[node])
    below[nodes] *= leaves[nodes].astype(np.int64).astype(object)
    own, theirs = above[nodes] * below[leaders], above[leaders] * below[nodes]
    return bool(np.where(joined[nodes], own >= theirs, own == theirs).all())


# The compiled twin of `pruning.links`, in floats. Its nodes are a tree's splits, parents first.


@kernel
def meld(a: int, b: int, heaps: Heaps) -> int:
    """One heap of two."""
    if a == EMPTY or b == EMPTY:
        return max(a, b)
    if heaps.alpha[a] < heaps.alpha[b]:
        a, b = b, a
    top = a
    while b != EMPTY:
        other, heaps.right[a] = heaps.right[a], heaps.left[a]
        if other == EMPTY or heaps.alpha[other] < heaps.alpha[b]:
            other, b = b, other
        heaps.left[a] = other
        a = other
    return top


@kernel
def find_alphas(parents: Ints, saved: Floats, added: Floats, heaps: Heaps) -> None:
    """Write to `heaps.alpha` the alpha at which each node is cut. The other arrays are used up."""
    for node in range(len(parents) - 1, -1, -1):
        top = heaps.below[node]
        while top != EMPTY and heaps.alpha[top] * added[node] >= saved[node]:
            saved[node] += saved[top]
            added[node] += added[top]
            top = meld(heaps.left[top], heaps.right[top], heaps)
        heaps.alpha[node] = saved[node] / added[node]
        if node:
            own = meld(top, node, heaps)
            heaps.below[parents[node]] = meld(heaps.below[parents[node]], own, heaps)
    for node in range(1, len(parents)):
        heaps.alpha[node] = min(heaps.alpha[node], heaps.alpha[parents[node]])


@kernel
def add_upwards(parents: Ints, joined: Ints, saved: Floats, added: Floats) -> None:
    """Add each of the `joined` nodes, which come children first, to its parent."""
    for node in joined:
        saved[parents[node]] += saved[node]
        added[parents[node]] += added[node]
