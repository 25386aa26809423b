"""Laws of a pruning path. The witness is the index of the first step at fault.

`optimal` needs the least loss of any pruning as a function of alpha, and finds it without the
pruning path. Each pruning is a line, cost + alpha * leaves, and the least loss is their lower
envelope. A branch's envelope is the sum of its children's, until it meets the line of the node as
a leaf.
"""

from bisect import bisect_right, insort
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from math import inf
from types import UnionType
from typing import TypeVar

from attrs import frozen

from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import Tree
from funtree.core.stats import Stats
from funtree.core.walk import fold, is_pruning_of, leaf_count
from funtree.costs import Cost, error, exactly, traits
from funtree.laws.trees import Violation
from funtree.pruning.path import Step
from funtree.pruning.penalised import Penalty, penalties
from funtree.stage import stage
from funtree.support.numbers import Exact, exact

T = TypeVar("T")
PathStep = Step[TreeOrModel]
Sizing = Callable[[TreeOrModel], tuple[Fraction, int]]  # gives a tree's cost and leaves

_NO_STEPS = "there are no steps: a path can be read only once, so keep it in a list"


@frozen
class Piece:
    """From `alpha` until the next piece, the smallest minimiser has this cost and these leaves."""

    alpha: Fraction
    cost: Fraction
    leaves: int


# A node's own cost, which is its envelope's last piece, and the rising corners before that piece:
# each an alpha, and how many more leaves are best just below it.
_Envelope = tuple[Fraction, list[tuple[Fraction, int]]]


def nested(steps: Iterable[PathStep | TreeOrModel]) -> Violation | None:
    """Each tree is a pruning of the one before. Takes steps, or their trees or Models."""
    path = _listed(steps, Step | TreeOrModel)
    trees = [each.tree if isinstance(each, Step) else each for each in path]
    for index, (before, tree) in enumerate(pairwise(trees), 1):
        if not is_pruning_of(tree, before):
            return Violation("nested", f"T{index} is not a pruning of T{index - 1}", index)
    return None


def monotone(steps: Iterable[PathStep]) -> Violation | None:
    """Leaves fall, alpha rises and the training cost never falls.

    T0 and T1 may share alpha 0, and only then may the cost fall.
    """
    for index, (before, step) in enumerate(pairwise(_listed(steps, Step)), 1):
        free = index == 1 and before.alpha == step.alpha == 0
        if step.leaves >= before.leaves:
            fault = f"leaves do not fall: {before.leaves}, then {step.leaves}"
        elif step.alpha <= before.alpha and not free:
            fault = f"alpha does not rise: {before.alpha}, then {step.alpha}"
        elif step.cost < before.cost and not free:
            fault = f"the cost falls: {before.cost}, then {step.cost}"
        else:
            continue
        return Violation("monotone", f"from T{index - 1} to T{index} {fault}", index)
    return None


@stage
def optimal(
    steps: Iterable[PathStep], /, *, cost: Cost = error, penalty: Penalty | None = None
) -> Violation | None:
    """The intervals tile [0, ∞), and throughout each its tree is T0's smallest minimiser.

    `cost` and `penalty` are the path's own. Under `entropy`, losses within its rounding are ties.
    """
    path, price = _listed(steps, Step, or_empty=True), exactly(cost)
    if not path:
        return Violation("optimal", _NO_STEPS, 0)
    whole, size = tree_of(path[0].tree), _sizing(price)
    most = leaf_count(whole)
    if penalty is None:
        charges, pieces = {k: Fraction(k) for k in range(1, most + 1)}, envelope(whole, price)
    else:
        charges = penalties(penalty, most)
        pieces = _penalised_envelope(whole, price, charges)
    tolerance = 2 * most * traits(cost).tolerance(whole.stats)
    for index, step in enumerate(path):
        faults = (
            _interval_faults(path, index),
            _tree_faults(path, index, size),
            _loss_faults(step, size, pieces, charges, tolerance),
        )
        for fault in (fault for found in faults for fault in found):
            return Violation("optimal", f"T{index} {fault}", index)
    return None


def envelope(tree: Tree, cost: Callable[[Stats], Fraction]) -> list[Piece]:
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


def least_costs(tree: Tree, cost: Callable[[Tree], Fraction]) -> dict[int, Fraction]:
    """The least cost of any pruning, by its number of leaves. `cost` prices a node as a leaf."""

    def least(node: Tree, below: Sequence[Mapping[int, Fraction]]) -> dict[int, Fraction]:
        together = {0: Fraction(0)} if below else {}
        for child in below:
            sums = ((k + j, a + b) for k, a in together.items() for j, b in child.items())
            together = dict(sorted(sums, reverse=True))  # the last of each size is the least
        return together | {1: cost(node)}

    return fold(tree, least)


def _penalised_envelope(
    tree: Tree, cost: Callable[[Stats], Fraction], penalty: Mapping[int, Fraction]
) -> list[Piece]:
    """The envelope of the lines cost + alpha * penalty[leaves], from one crossing to the next."""
    costs = least_costs(tree, lambda node: cost(node.stats))
    alpha, size = Fraction(0), min(costs, key=lambda k: (costs[k], k))
    pieces = [Piece(alpha, costs[size], size)]
    while size > 1:
        alpha, size = min(
            ((costs[k] - costs[size]) / (penalty[size] - penalty[k]), k) for k in costs if k < size
        )
        pieces.append(Piece(alpha, costs[size], size))
    return pieces


def _interval_faults(path: Sequence[PathStep], index: int) -> Iterator[str]:
    step, start = path[index], path[index - 1].until if index else 0
    if _amount(step.alpha) != _amount(start):
        yield f"starts at alpha {step.alpha}, but should start at {start}"
    if step.until < step.alpha or (index and step.until == step.alpha):
        yield f"has the empty interval [{step.alpha}, {step.until})"
    if index == len(path) - 1 and step.until != inf:
        yield f"is the last step, and leaves alphas from {step.until} uncovered"


def _tree_faults(path: Sequence[PathStep], index: int, size: Sizing) -> Iterator[str]:
    step = path[index]
    # The step before is the quicker one to compare with, as it shares most of its subtrees.
    if index and not any(is_pruning_of(step.tree, path[i].tree) for i in (index - 1, 0)):
        yield "is not a pruning of T0"
    cost, leaves = size(step.tree)
    if step.leaves != leaves:
        yield f"claims {step.leaves} leaves, but its tree has {leaves}"
    if exact(step.cost) != cost:
        yield f"claims the cost {step.cost}, but its tree costs {cost}"


def _loss_faults(
    step: PathStep,
    size: Sizing,
    pieces: Sequence[Piece],
    charges: Mapping[int, Fraction],
    tolerance: Exact,
) -> Iterator[str]:
    """Compare the step with each piece of the envelope that its interval meets."""
    (cost, leaves), until = size(step.tree), _amount(step.until)
    first = bisect_right(pieces, exact(step.alpha), key=lambda piece: piece.alpha) - 1
    for i in range(first, len(pieces)):
        best, alpha = pieces[i], max(exact(step.alpha), pieces[i].alpha)
        if alpha >= until:
            return
        if (cost, leaves) == (best.cost, best.leaves):
            continue
        end = min(until, pieces[i + 1].alpha if i + 1 < len(pieces) else inf)
        own, least = charges[leaves], charges[best.leaves]
        excess = (cost - best.cost + at * (own - least) for at in (alpha, end))
        if not tolerance or max(excess) > tolerance:
            yield (
                f"is not the smallest minimiser at alpha {alpha}: "
                f"its loss is {cost + alpha * own} with leaves = {leaves}, and another "
                f"pruning's is {best.cost + alpha * least} with leaves = {best.leaves}"
            )


def _sizing(cost: Callable[[Stats], Fraction]) -> Sizing:
    """The size of a tree, which works out only once any subtree that several trees share."""
    known: dict[int, tuple[Tree, Fraction, int]] = {}  # holding each tree keeps its id its own

    def size(subject: TreeOrModel) -> tuple[Fraction, int]:
        pending = [tree := tree_of(subject)]
        while pending:
            node = pending[-1]
            if unknown := [child for child in node.children if id(child) not in known]:
                pending += unknown
                continue
            below = [known[id(child)][1:] for child in node.children] or [(cost(node.stats), 1)]
            costs, leaves = zip(*below, strict=True)
            known[id(pending.pop())] = node, sum(costs[1:], costs[0]), sum(leaves)
        return known[id(tree)][1:]

    return size


def _amount(alpha: Fraction | float) -> Fraction | float:
    return inf if alpha == inf else exact(alpha)


def _listed(steps: Iterable[T], kind: type | UnionType, *, or_empty: bool = False) -> list[T]:
    if not isinstance(steps, Iterable):
        raise ValueError(f"expected the steps of a path, not a {type(steps).__name__}")
    found = list(steps)
    if not (found or or_empty):
        raise ValueError(_NO_STEPS)
    for index, step in enumerate(found):
        if not isinstance(step, kind):
            raise ValueError(f"item {index} of the path is {type(step).__name__}, not Step")
    return found
