"""The compiled twin of `pruning.links`, in floats. Its nodes are a tree's splits, parents first."""

from typing import NamedTuple

from funtree.kernels.tally import Floats, Ints
from funtree.support.jit import kernel

EMPTY = -1


class Heaps(NamedTuple):
    """Skew heaps of links, with the greatest alpha on top. A link is named by its highest node."""

    alpha: Floats
    left: Ints
    right: Ints
    below: Ints  # by node: the heap of the links under it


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
