"""The least loss of any pruning as a function of alpha, found without the pruning path.

Each pruning is a line, cost + alpha * leaves, and the least loss is their lower envelope. A
branch's envelope is the sum of its children's, until it meets the line of the node as a leaf.
"""

from bisect import insort
from collections.abc import Sequence
from fractions import Fraction

from attrs import frozen

from funtree.core.nodes import Tree
from funtree.core.walk import fold
from funtree.costs import Cost


@frozen
class Piece:
    """From `alpha` until the next piece, the smallest minimiser has this cost and these leaves."""

    alpha: Fraction
    cost: Fraction
    leaves: int


# A node's own cost, which is its envelope's last piece, and the rising corners before that piece:
# each an alpha, and how many more leaves are best just below it.
_Envelope = tuple[Fraction, list[tuple[Fraction, int]]]


def envelope(tree: Tree, cost: Cost) -> list[Piece]:
    """The pieces of the envelope over [0, ∞), in order."""

    def lower(node: Tree, below: Sequence[_Envelope]) -> _Envelope:
        own = cost(node.stats)
        if not below:
            return own, []
        corners, *others = sorted((corners for _, corners in below), key=len, reverse=True)
        for other in others:
            for corner in other:
                insort(corners, corner)
        branch, leaves = sum(last for last, _ in below), len(below)
        # The leaf wins at every large alpha. Walk down the corners until the branch does.
        while corners and own + corners[-1][0] <= branch + corners[-1][0] * leaves:
            alpha, more = corners.pop()
            branch, leaves = branch - alpha * more, leaves + more
        corners.append(((own - branch) / (leaves - 1), leaves - 1))
        return own, corners

    total, corners = fold(tree, lower)
    pieces, leaves = list[Piece](), 1
    while corners and corners[-1][0] > 0:
        alpha, more = corners.pop()
        if not pieces or alpha < pieces[-1].alpha:
            pieces.append(Piece(alpha, total, leaves))
        total, leaves = total - alpha * more, leaves + more
    return [Piece(Fraction(0), total, leaves), *reversed(pieces)]
