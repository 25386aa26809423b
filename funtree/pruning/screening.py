"""A large tree's path, proposed in floats and then proved.

Call a node's *part* the node with all below it that are collapsed in the same step, and a part's
*rate* the cost that it saves for each leaf that it adds. The steps are the true ones if and only
if, in each, the highest nodes' parts all have one rate, which is the step's alpha; no other part of
that step has a lower rate; and the alphas rise. No saving here is negative, so a float rate has a
small relative error, and floats prove most of this. What they leave open is checked in integers.
"""

from fractions import Fraction
from functools import cache
from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from funtree.core.stats_column import Positions
from funtree.core.tree_table import TreeTable
from funtree.kernels.tally import EPSILON, Floats, Ints
from funtree.pruning.links import Collapses, plus
from funtree.support.jit import is_loaded, kernel, runner
from funtree.support.lazy import Tabulated
from funtree.support.ratios import Ratios

SLACK = 2.0**-30  # the greatest relative error of a float alpha
SAFE = 1e-280, 1e280  # a saving in this range can be added up without underflow or overflow
_STEPS_PER_SPLIT = 60
_BLOCK = 128  # steps whose exact rises are worked out together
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
    parents = np.append(0, np.cumsum(table.arities > 0)[table.parents[table.inner[1:]]] - 1)
    heaps = Heaps(np.zeros(count), *np.full((3, count), EMPTY))
    work = inf if is_loaded() else count * _STEPS_PER_SPLIT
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
    unclear = np.flatnonzero(np.bincount(steps[~clear], minlength=len(leader))[steps])
    ups, leaders = np.searchsorted(unclear, [parents[unclear], leader[steps[unclear]]])
    if not _hold(saved.take(unclear), leaves[unclear], ups, joined[unclear], leaders):
        return None
    return _collapses(saved, adds, steps, np.append(0.0, alphas))


def _collapses(saved: Ratios, adds: Positions, steps: Positions, float_alphas: Floats) -> Collapses:
    """A step's rise is what its nodes save, and its alpha is that for each leaf that they add.

    Those fractions would take longer than all the rest, so each waits until it is read.
    """
    order, edges = np.argsort(steps), np.append(0, np.cumsum(np.bincount(steps)))
    added = np.bincount(steps, adds).astype(int)

    @cache
    def rises(block: int) -> list[tuple[int, int]]:
        own = edges[block * _BLOCK : (block + 1) * _BLOCK + 1]
        above, below = (each.tolist() for each in saved.take(order[own[0] : own[-1]]).exact())
        found = []
        for start, end in pairwise((own - own[0]).tolist()):
            a, b = 0, 1
            for i in range(start, end):
                a, b = plus(a, b, above[i], below[i]) if a else (above[i], below[i])
            found.append((a, b))
        return found

    def rise(step: int, per: int = 1) -> Fraction:
        a, b = rises(step // _BLOCK)[step % _BLOCK]
        return Fraction(a, b * per)

    alphas = Tabulated(lambda step: rise(step, added.item(step) or 1), len(added))
    return Collapses(alphas, float_alphas, Tabulated(rise, len(added)), steps)


def _as_floats(saved: Ratios) -> Floats | None:
    amounts = saved.nearest()
    unsafe = np.flatnonzero((amounts < SAFE[0]) | (amounts > SAFE[1]))
    return None if len(unsafe) and saved.take(unsafe).exact()[0].any() else amounts


def _hold(
    saved: Ratios, leaves: Floats, parents: Positions, joined: NDArray[np.bool_], leaders: Positions
) -> bool:
    """Whether some nodes, which make up whole steps, have the right rates beside their leaders."""
    above, below = saved.exact()
    lower = np.flatnonzero(joined)[::-1]
    for node, up in zip(lower.tolist(), parents[lower].tolist(), strict=True):
        above[up], below[up] = plus(above[up], below[up], above[node], below[node])
    below *= leaves.astype(np.int64).astype(object)
    own, theirs = above * below[leaders], above[leaders] * below
    return bool(np.where(joined, own >= theirs, own == theirs).all())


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
