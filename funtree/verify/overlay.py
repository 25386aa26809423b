"""The one walk of all the provers: two trees laid over each other, within a box of rows.

It finds where a leaf of one meets a leaf of the other. A claim about a single tree lays it over a
lone leaf, and a claim about two rows lays it over itself.

Each tree is first redrawn as a chart: a binary tree of tests on atoms, in which every node knows
the range of the outcomes below it. The two charts are then descended together, so that a question
which both ask is split on once, and a pair of subtrees whose ranges settle the matter is skipped.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import TypeAlias

from attrs import frozen
from toolz import identity

from funtree.core.branches import branches
from funtree.core.conditions import Condition
from funtree.core.nodes import Leaf, Tree, nodes
from funtree.core.stats import Stats
from funtree.core.walk import fold
from funtree.verify.budget import DEFAULT_BUDGET, Budget
from funtree.verify.readings import Restate
from funtree.verify.space import Atoms, Box, Space


@frozen(eq=False)
class End:
    """A leaf. `number` counts the tree's leaves from the left."""

    least: float
    most: float
    number: int
    size = 1


@frozen(eq=False, repr=False)
class Fork:
    """`atoms` of the feature go left, and all others right. `size` counts the leaves."""

    least: float
    most: float
    size: int
    feature: str
    atoms: Atoms
    left: "Chart"
    right: "Chart"


Chart: TypeAlias = End | Fork
Side: TypeAlias = tuple[Atoms, Chart]
Outcome: TypeAlias = Callable[[Stats], float]


def asked(tree: Tree) -> list[Condition]:
    """The condition of every branch."""
    return [each for node in nodes(tree) if not isinstance(node, Leaf) for each in branches(node)]


def chart(tree: Tree, space: Space, outcome: Outcome, restate: Restate = identity) -> Chart:
    """A tree as tests on atoms. `restate` puts each of its conditions in the space's terms."""
    numbers = count(sum(isinstance(node, Leaf) for node in nodes(tree)) - 1, -1)

    def redraw(node: Tree, below: Sequence[Chart]) -> Chart:
        if isinstance(node, Leaf):  # fold meets the leaves from right to left
            value = outcome(node.stats)
            return End(value, value, next(numbers))
        conditions = list(map(restate, branches(node)))
        feature = conditions[0].feature
        atoms = map(space.axes[feature].atoms, conditions)
        if len(below) == 2:
            return _fork(feature, next(atoms), *below)
        return joined(feature, list(zip(atoms, below, strict=True)))

    return fold(tree, redraw)


def joined(feature: str, sides: Sequence[Side]) -> Chart:
    """A choice among many sides as a balanced tree of forks, in which one is quick to find."""
    while len(sides) > 1:
        pairs = zip(sides[::2], sides[1::2], strict=False)
        forks = [(these | those, _fork(feature, these, a, b)) for (these, a), (those, b) in pairs]
        sides = [*forks, *sides[2 * len(forks) :]]
    return sides[0][1]


def overlay(
    a: Chart,
    b: Chart,
    box: Box,
    worthwhile: Callable[[Chart, Chart, Box], bool],
    budget: Budget,
) -> Iterator[tuple[End, End, Box]]:
    """Each pair of leaves that share rows of a box, with those rows, lazily.

    The box names every feature. A pair of subtrees that is not `worthwhile` is passed over.
    """
    pending = [(a, b, box)]
    while pending:
        a, b, box = pending.pop()
        a, b = _settled(a, box, budget), _settled(b, box, budget)
        if not worthwhile(a, b, box):
            continue
        if isinstance(a, End) and isinstance(b, End):
            yield a, b, box
        # Splitting the larger keeps the two abreast, so that neither is descended many times.
        elif isinstance(a, Fork) and a.size >= b.size:
            pending += [(child, b, part) for child, part in _parts(a, box)]
        elif isinstance(b, Fork):
            pending += [(a, child, part) for child, part in _parts(b, box)]


def reached(
    tree: Chart, boxes: Iterable[Box], worthwhile: Callable[[Chart, Box], bool] = lambda *_: True
) -> Iterator[tuple[End, Box]]:
    """Each leaf that rows of a box reach, with those rows, lazily. No node is visited twice."""
    for box in boxes:
        pairs = overlay(
            tree, End(0, 0, 0), box, lambda a, _, part: worthwhile(a, part), Budget(DEFAULT_BUDGET)
        )
        yield from ((end, part) for end, _, part in pairs)


def may_differ(a: Chart, b: Chart, _: Box, tolerance: float = 0) -> bool:
    """False only if no outcome of one is further than the tolerance from any of the other."""
    return b.most - a.least > tolerance or a.most - b.least > tolerance


def renamed(tree: Chart, old: str, new: str) -> Chart:
    """The chart that asks of the feature `new` what this one asks of `old`."""
    order = [tree]
    for node in order:
        order += (node.left, node.right) if isinstance(node, Fork) else ()
    copies: dict[Chart, Chart] = {}
    for node in reversed(order):
        if isinstance(node, Fork):
            left, right = (copies.get(child, child) for child in (node.left, node.right))
            copies[node] = _fork(
                new if node.feature == old else node.feature, node.atoms, left, right
            )
    return copies.get(tree, tree)


def _fork(feature: str, atoms: Atoms, left: Chart, right: Chart) -> Chart:
    least, most = min(left.least, right.least), max(left.most, right.most)
    return Fork(least, most, left.size + right.size, feature, atoms, left, right)


def _settled(node: Chart, box: Box, budget: Budget) -> Chart:
    """The first node below whose question the box does not already answer."""
    steps = 1
    while isinstance(node, Fork):
        atoms = box[node.feature]
        going_left = atoms & node.atoms
        if going_left and going_left != atoms:
            break
        node = node.left if going_left else node.right
        steps += 1
    budget.spend(steps)
    return node


def _parts(fork: Fork, box: Box) -> list[tuple[Chart, Box]]:
    """Right before left, so that a stack gives the left first."""
    atoms = box[fork.feature]
    return [
        (fork.right, {**box, fork.feature: atoms & ~fork.atoms}),
        (fork.left, {**box, fork.feature: atoms & fork.atoms}),
    ]
