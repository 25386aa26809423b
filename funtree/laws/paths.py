"""Laws of a pruning path. The witness is the index of the first step at fault."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from math import inf
from types import UnionType
from typing import TypeVar

from funtree.core.nodes import Tree, check_tree
from funtree.core.stats import Stats
from funtree.core.walk import leaf_count
from funtree.costs import Cost, error, exactly, traits
from funtree.laws.envelope import Piece, envelope, penalised_envelope
from funtree.laws.violation import Violation
from funtree.pruning.path import Step
from funtree.pruning.penalised import Penalty, penalties
from funtree.stage import stage
from funtree.support.numbers import Exact, exact
from funtree.verify.equivalence import is_pruning_of

T = TypeVar("T")
Size = tuple[Fraction, int]  # a tree's cost and leaves

_NO_STEPS = "there are no steps: a path can be read only once, so keep it in a list"


def nested(steps: Iterable[Step | Tree]) -> Violation | None:
    """Each tree is a pruning of the one before. Takes steps, or the trees themselves."""
    trees = [step if isinstance(step, Tree) else step.tree for step in _some(steps, Step | Tree)]
    for index, (before, tree) in enumerate(pairwise(trees), 1):
        if not is_pruning_of(tree, before):
            return Violation("nested", f"T{index} is not a pruning of T{index - 1}", index)
    return None


def monotone(steps: Iterable[Step]) -> Violation | None:
    """Leaves fall, alpha rises and the training cost never falls.

    T0 and T1 may share alpha 0, and only then may the cost fall.
    """
    for index, (before, step) in enumerate(pairwise(_some(steps, Step)), 1):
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
    steps: Iterable[Step], /, *, cost: Cost = error, penalty: Penalty | None = None
) -> Violation | None:
    """The intervals tile [0, ∞), and throughout each its tree is T0's smallest minimiser.

    `cost` and `penalty` are the path's own. Under `entropy`, losses within its rounding are ties.
    """
    path, price = _listed(steps, Step), exactly(cost)
    if not path:
        return Violation("optimal", _NO_STEPS, 0)
    whole, size = path[0].tree, _sizing(price)
    most = leaf_count(whole)
    if penalty is None:
        charges, pieces = {k: Fraction(k) for k in range(1, most + 1)}, envelope(whole, price)
    else:
        charges = penalties(penalty, most)
        pieces = penalised_envelope(whole, price, charges)
    doubt = 2 * most * traits(cost).tolerance(whole.stats)
    for index, step in enumerate(path):
        faults = (
            _interval_faults(path, index),
            _tree_faults(path, index, size),
            _loss_faults(step, size, pieces, charges, doubt),
        )
        for fault in (fault for found in faults for fault in found):
            return Violation("optimal", f"T{index} {fault}", index)
    return None


def _interval_faults(path: Sequence[Step], index: int) -> Iterator[str]:
    step, start = path[index], path[index - 1].until if index else 0
    if _amount(step.alpha) != _amount(start):
        yield f"starts at alpha {step.alpha}, but should start at {start}"
    if step.until < step.alpha or (index and step.until == step.alpha):
        yield f"has the empty interval [{step.alpha}, {step.until})"
    if index == len(path) - 1 and step.until != inf:
        yield f"is the last step, and leaves alphas from {step.until} uncovered"


def _tree_faults(path: Sequence[Step], index: int, size: Callable[[Tree], Size]) -> Iterator[str]:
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
    step: Step,
    size: Callable[[Tree], Size],
    pieces: Sequence[Piece],
    charges: Mapping[int, Fraction],
    doubt: Exact,
) -> Iterator[str]:
    """Compare the step with each piece of the envelope that its interval meets."""
    (cost, leaves), until = size(step.tree), _amount(step.until)
    first = bisect_right(pieces, exact(step.alpha), key=lambda piece: piece.alpha) - 1
    for i in range(first, len(pieces)):
        best, alpha = pieces[i], max(exact(step.alpha), pieces[i].alpha)
        if alpha >= until:
            return
        end = min(until, pieces[i + 1].alpha if i + 1 < len(pieces) else inf)
        own, least = charges[leaves], charges[best.leaves]
        excess = (cost - best.cost + at * (own - least) for at in (alpha, end))
        if (cost, leaves) != (best.cost, best.leaves) and not (doubt and max(excess) <= doubt):
            yield (
                f"is not the smallest minimiser at alpha {alpha}: "
                f"its loss is {cost + alpha * own} with leaves = {leaves}, and another "
                f"pruning's is {best.cost + alpha * least} with leaves = {best.leaves}"
            )


def _sizing(cost: Callable[[Stats], Fraction]) -> Callable[[Tree], Size]:
    """The size of a tree, which works out only once any subtree that several trees share."""
    known: dict[int, tuple[Tree, Fraction, int]] = {}  # holding each tree keeps its id its own

    def size(tree: Tree) -> Size:
        check_tree(tree)
        pending = [tree]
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


def _some(steps: Iterable[T], kind: type | UnionType) -> list[T]:
    found = _listed(steps, kind)
    if not found:
        raise ValueError(_NO_STEPS)
    return found


def _listed(steps: Iterable[T], kind: type | UnionType) -> list[T]:
    if not isinstance(steps, Iterable):
        raise ValueError(f"expected the steps of a path, not a {type(steps).__name__}")
    found = list(steps)
    for index, step in enumerate(found):
        if not isinstance(step, kind):
            raise ValueError(f"item {index} of the path is {type(step).__name__}, not Step")
    return found
