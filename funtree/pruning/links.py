"""The weakest links of a tree, in the order in which they are cut, in exact arithmetic.

A link is a connected set of splits that are collapsed together, at the alpha where the cost that
they save equals the price of the leaves that they add. Each node starts a link of its own split. A
link below it cannot outlast it, so the node absorbs the strongest such link, again and again, until
all that remain are weaker than its own. Every subtree keeps its links in a heap, and the smaller
heap is poured into the larger, so that a tree of any shape takes O(n log² n) comparisons.
"""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from heapq import heappop, heappush
from itertools import groupby, takewhile
from math import gcd
from operator import itemgetter
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from funtree.core.stats_column import Positions
from funtree.core.tree_table import NO_PARENT, TreeTable
from funtree.costs import Cost, in_integers, traits
from funtree.infer.savings import between_means
from funtree.support.numbers import Exact, nearest, total
from funtree.support.ratios import Ratios

# Minus alpha as a float, minus alpha exactly, the top node's position, and the leaves added.
# The least tuple is the strongest link, and the float settles all but the closest comparisons.
_Entry: TypeAlias = tuple[float, Fraction, int, int]
_Tie: TypeAlias = tuple[Fraction, Fraction, list[_Entry]]  # a step's alpha, rise and links


class Collapses(NamedTuple):
    """Each step's alpha and rise in cost, and the step at which each inner node is collapsed."""

    alphas: Sequence[Fraction]
    float_alphas: NDArray[np.float64]
    rises: Sequence[Fraction]
    steps: Positions


def savings(table: TreeTable, cost: Cost) -> Ratios:
    """What each split saves: its node's cost as a leaf, less that of its children as leaves."""
    if traits(cost).is_loss and (saved := between_means(table)):
        return saved
    if traits(cost).is_loss:
        costs = np.array(table.stats.error_ratios(), object)
    else:
        costs = np.array(table.stats.each(in_integers(cost)).tolist(), object)
    above, below = costs[table.inner].T
    first, arities = table.first_edges[table.inner], table.arities[table.inner]
    at = np.arange(len(first))
    for child in range(table.arities.max()):
        at = at[arities[at] > child]
        theirs, under = costs[table.heads[first[at] + child]].T
        common = np.lcm(below[at], under)
        above[at], below[at] = (
            above[at] * (common // below[at]) - theirs * (common // under),
            common,
        )
    return Ratios.of(above, below)


def plus(a: int, b: int, c: int, d: int) -> tuple[int, int]:
    """a/b + c/d over the lcm of b and d, several times quicker than in `Fraction`s."""
    if b == d:
        return a + c, b
    shared = gcd(b, d)
    return a * (d // shared) + c * (b // shared), b // shared * d


def exact_collapses(table: TreeTable, saved: Ratios, tolerance: Exact) -> Collapses:
    """The steps of a path, given what each split saves. Alphas within `tolerance` are tied."""
    ties: Iterable[_Tie] = _ties(sorted(_links(table, saved), reverse=True))
    alphas, rises, steps = [Fraction(0)], [Fraction(0)], [0] * len(table)
    for step, (alpha, rise, tied) in enumerate(
        _near_ties(ties, tolerance) if tolerance else ties, 1
    ):
        alphas.append(alpha)
        rises.append(rise)
        for _, _, position, _ in tied:
            steps[position] = step
    for position, parent in zip(
        table.inner.tolist(), table.parents[table.inner].tolist(), strict=True
    ):
        steps[position] = steps[position] or steps[parent]  # absorbed, it goes with its parent
    floats = np.array(list(map(nearest, alphas)))
    return Collapses(tuple(alphas), floats, tuple(rises), np.array(steps)[table.inner])


def _ties(links: list[_Entry]) -> Iterator[_Tie]:
    """Each step after T0, from links that run weakest first."""
    # Links that save nothing, or less than nothing, are all cut at alpha 0.
    idle = list(takewhile(lambda link: link[1].numerator >= 0, links))
    if idle:
        yield Fraction(0), -total(link[1] * link[3] for link in idle if link[1]), idle
    for (_, minus_alpha), group in groupby(links[len(idle) :], itemgetter(0, 1)):
        alpha, tied = -minus_alpha, list(group)
        added = sum(map(itemgetter(3), tied))
        yield alpha, alpha if added == 1 else alpha * added, tied


def _near_ties(steps: Iterable[_Tie], tolerance: Exact) -> list[_Tie]:
    """Join the steps that only rounding parts: at 0, or else at the last of their alphas."""
    joined: list[_Tie] = []
    for alpha, rise, tied in steps:
        start = alpha if alpha > tolerance else Fraction(0)
        if joined and start - joined[-1][0] <= tolerance:
            _, earlier, links = joined.pop()
            links += tied
            rise, tied = earlier + rise, links
        joined.append((start, rise, tied))
    return joined


def _links(table: TreeTable, saved: Ratios) -> list[_Entry]:
    """The links that no ancestor absorbs."""
    latest: dict[float, Fraction] = {}
    heaps: dict[int, list[_Entry]] = {}  # the links below each node, as far as they are known
    inner = table.inner[::-1]
    columns = inner, table.parents[inner], table.arities[inner], *(e[::-1] for e in saved.exact())
    for position, parent, arity, above, below in zip(*(c.tolist() for c in columns), strict=True):
        heap = heaps.pop(position, [])
        above, below, added = _absorb(heap, -above, below, arity - 1)
        heappush(heap, (*_rank(above, below * added, latest), position, added))
        heaps[parent] = _merged(heaps.get(parent, []), heap)
    return heaps.get(NO_PARENT, [])


def _rank(above: int, below: int, latest: dict[float, Fraction]) -> tuple[float, Fraction]:
    """A ratio as a float and a fraction. Ties reuse one object, which tuples compare for free."""
    close = nearest(above, below)
    twin = latest.get(close)
    if twin is None or twin.numerator * below != above * twin.denominator:
        twin = latest[close] = Fraction(above, below)
    return close, twin


def _absorb(heap: list[_Entry], above: int, below: int, added: int) -> tuple[int, int, int]:
    """Move into a link every link of the heap that is at least as strong as it has become."""
    while heap:
        their_above, their_below = heap[0][1].as_integer_ratio()
        if their_above * below * added > above * their_below:
            break
        more = heappop(heap)[3]
        above, below = plus(above, below, their_above * more, their_below)
        added += more
    return above, below, added


def _merged(a: list[_Entry], b: list[_Entry]) -> list[_Entry]:
    small, large = (a, b) if len(a) < len(b) else (b, a)
    for link in small:
        heappush(large, link)
    return large
