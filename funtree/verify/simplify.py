"""Removing the tests that cannot change a prediction.

From the leaves up, a node loses the children that no row reaches. It then gives way to one child,
if that child already predicts what the others do for their rows. Each leaf that goes this way
leaves its stats to a leaf that takes over its rows. The two predict the same, and their sum
does too, so the result is additive and still predicts as before.
"""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from attrs import evolve, frozen

from funtree.core.branches import branches
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import Leaf, Tree
from funtree.core.stats import Stats, resummed
from funtree.core.walk import with_children
from funtree.stage import stage
from funtree.verify.budget import DEFAULT_BUDGET, Budget
from funtree.verify.equivalence import coarsened, numbering
from funtree.verify.overlay import Chart, End, asked, joined, may_differ, overlay
from funtree.verify.restrict import restrict
from funtree.verify.space import Atoms, Box, Space

Part: TypeAlias = tuple[Chart, Box]


@frozen
class _Visit:
    """A node that the rows of `box` reach."""

    node: Tree
    box: Box
    ways: list[Atoms]  # what the node sends to each child, from anywhere


@stage
def simplify(tree: TreeOrModel, /, *, budget: int = DEFAULT_BUDGET) -> Tree:
    """A tree that predicts the same for every row, without the tests that make no difference.

    That includes rows with categories outside a Model's levels, which `restrict` leaves out.
    """
    tree = tree_of(tree)
    space, steps, outcome = Space(asked(tree)), Budget(budget), numbering(tree)
    visits = list(_visits(restrict(coarsened(tree), where=()), space))[::-1]
    holdings: dict[int, Stats] = {}
    winners: dict[int, int] = {}
    charts: list[Chart] = []
    for number, visit in enumerate(visits):
        node, box = visit.node, visit.box
        if isinstance(node, Leaf):
            holdings[number] = node.stats
            charts.append(End(outcome(node.stats), outcome(node.stats), number))
            continue
        name, sides = node.feature, [(atoms, charts.pop()) for atoms in visit.ways]
        parts = [(child, {**box, name: box[name] & atoms}) for atoms, child in sides]
        winner = _stand_in(parts, steps)
        if winner is None:
            charts.append(joined(name, sides))
            continue
        winners[number] = winner
        charts.append(parts.pop(winner)[0])
        for child, rows in parts:
            for old, heir, _ in overlay(child, charts[-1], rows, lambda *_: True, steps):
                if old.number in holdings:
                    holdings[heir.number] = _merged(holdings[heir.number], holdings.pop(old.number))
    return _rebuilt([visit.node for visit in visits], winners, holdings)


def _merged(heir: Stats, old: Stats) -> Stats:
    """The sum of two leaves that predict alike. Judged afresh, it could say something else."""
    total = heir + old
    return total if total.prediction == heir.prediction else total.with_verdict(heir.verdict)


def _visits(tree: Tree, space: Space) -> Iterator[_Visit]:
    """The nodes with their rows, parents first."""
    pending: list[tuple[Tree, Box]] = [(tree, space.whole())]
    while pending:
        node, box = pending.pop()
        if isinstance(node, Leaf):
            yield _Visit(node, box, [])
            continue
        name, axis = node.feature, space.axes[node.feature]
        ways = list(map(axis.atoms, branches(node)))
        yield _Visit(node, box, ways)
        below = [{**box, name: box[name] & atoms} for atoms in ways]
        pending += reversed(list(zip(node.children, below, strict=True)))


def _stand_in(parts: Sequence[Part], budget: Budget) -> int | None:
    """The first child that predicts what its siblings do for their rows, if any does."""
    least, most = min(child.least for child, _ in parts), max(child.most for child, _ in parts)
    for index, (candidate, _) in enumerate(parts):
        if (candidate.least, candidate.most) == (least, most) and not any(
            any(overlay(sibling, candidate, rows, may_differ, budget))
            for sibling, rows in parts
            if sibling is not candidate
        ):
            return index
    return None


def _rebuilt(upwards: Sequence[Tree], winners: dict[int, int], holdings: dict[int, Stats]) -> Tree:
    """The tree of the nodes that stay, each with the stats of the leaves now below it."""
    built: list[Tree] = []
    for number, node in enumerate(upwards):
        below = [built.pop() for _ in node.children]
        if number in winners:
            built.append(below[winners[number]])
            continue
        stats = resummed(node.stats, (c.stats for c in below)) if below else holdings.get(number)
        node = with_children(node, below)
        built.append(node if stats in (None, node.stats) else evolve(node, stats=stats))
    return built[0]
