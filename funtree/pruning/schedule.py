"""The step at which each node falls: the whole pruning path, without making a tree.

A link is a connected set of splits that fall together, at the alpha where the cost that they save
equals the price of the leaves that they add. Each node starts a link of its own split. A link
below it cannot outlast it, so the node absorbs the strongest such link, again and again, until
all that remain are weaker than its own. Every subtree keeps its links in a heap, and the smaller
heap is poured into the larger, so that a tree of any shape takes O(n log² n) comparisons.
"""

from collections.abc import Sequence
from fractions import Fraction
from heapq import heappop, heappush
from math import gcd
from typing import TypeAlias, final

from attrs import field, frozen

from funtree.core.nodes import Tree
from funtree.costs import Cost, error
from funtree.pruning.outline import Outline
from funtree.pruning.pricing import exactly, nearest

# Minus alpha as a float, minus alpha exactly, the top node's position, and the leaves added.
# The least tuple is the strongest link, and the float settles all but the closest comparisons.
Link: TypeAlias = tuple[float, Fraction, int, int]


@final
@frozen
class Schedule:
    """All that the path of a tree depends on.

    `alphas` and `leaves` have one entry per step. `costs` and `falls` have one per node, in the
    order of `nodes(tree)`. A node splits in the steps before its fall, so a leaf's fall is 0 and
    no node falls later than its parent. It is a leaf from its own fall until its parent's.
    """

    outline: Outline = field(repr=False)
    alphas: tuple[Fraction, ...]
    leaves: tuple[int, ...]
    costs: tuple[Fraction, ...] = field(repr=False)
    falls: tuple[int, ...] = field(repr=False)

    @property
    def tree(self) -> Tree:
        """T0."""
        return self.outline.tree


def schedule(tree: Tree, cost: Cost = error) -> Schedule:
    """The collapse schedule of a tree under a cost."""
    outline, cost = Outline(tree), exactly(cost)
    costs = tuple(cost(node.stats) for node in outline.nodes)
    links = sorted(_links(outline.parents, costs), reverse=True)

    alphas, leaves = [Fraction(0)], [1 + sum(added for *_, added in links)]
    falls = [0] * len(costs)
    previous = None
    for _, minus_alpha, position, added in links:
        # Links that save nothing, or less than nothing, all fall at alpha 0.
        if previous is None or (minus_alpha is not previous and minus_alpha.numerator < 0):
            alphas.append(-minus_alpha if minus_alpha.numerator < 0 else Fraction(0))
            leaves.append(leaves[-1])
        previous = minus_alpha
        leaves[-1] -= added
        falls[position] = len(alphas) - 1

    for position, (node, parent) in enumerate(zip(outline.nodes, outline.parents, strict=True)):
        if not falls[position] and node.children:  # absorbed, so it falls with its parent
            falls[position] = falls[parent]
    return Schedule(outline, tuple(alphas), tuple(leaves), costs, tuple(falls))


def _links(parents: Sequence[int], costs: Sequence[Fraction]) -> list[Link]:
    """The links that no ancestor absorbs. Equal alphas among them are one object."""
    # Per node, and for the root's missing parent: minus the saving of its link as a ratio of
    # integers, its children so far, and the links below it.
    aboves = [*(-cost.numerator for cost in costs), 0]
    belows = [*(cost.denominator for cost in costs), 1]
    arities = [0] * len(aboves)
    heaps: dict[int, list[Link]] = {}
    known: dict[tuple[int, int], Fraction] = {}

    for position in reversed(range(len(costs))):
        parent = parents[position]
        if arities[position]:
            heap = heaps.pop(position, [])
            above, below, added = _absorb(
                heap, aboves[position], belows[position], arities[position] - 1
            )
            minus_alpha = Fraction(above, below * added)
            # A tie between one object and itself costs a tuple comparison nothing.
            minus_alpha = known.setdefault(minus_alpha.as_integer_ratio(), minus_alpha)
            heappush(heap, (nearest(above, below * added), minus_alpha, position, added))
            heaps[parent] = _merged(heap, heaps[parent]) if parent in heaps else heap
        arities[parent] += 1
        aboves[parent], belows[parent] = _plus(
            aboves[parent], belows[parent], *costs[position].as_integer_ratio()
        )
    return heaps.get(parents[0], [])


def _absorb(heap: list[Link], above: int, below: int, added: int) -> tuple[int, int, int]:
    """Move into a link every link of the heap that is at least as strong as it has become."""
    while heap:
        their_above, their_below = heap[0][1].as_integer_ratio()
        if their_above * below * added > above * their_below:
            break
        more = heappop(heap)[3]
        above, below = _plus(above, below, their_above * more, their_below)
        added += more
    return above, below, added


def _plus(a: int, b: int, c: int, d: int) -> tuple[int, int]:
    """a/b + c/d over the least common denominator, several times quicker than in `Fraction`s."""
    if b == d:
        return a + c, b
    shared = gcd(b, d)
    return a * (d // shared) + c * (b // shared), b // shared * d


def _merged(a: list[Link], b: list[Link]) -> list[Link]:
    small, large = (a, b) if len(a) < len(b) else (b, a)
    for link in small:
        heappush(large, link)
    return large
