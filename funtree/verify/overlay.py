"""The one walk of all the provers: two trees laid over each other, within a box of rows.

It finds where a leaf of one meets a leaf of the other. A claim about a single tree lays it over a
lone leaf, and a claim about two rows lays it over itself.

Each tree is first redrawn as a decision diagram: a binary tree of tests on atoms, in which every
node knows the range of the outcomes below it. The two diagrams are then descended together. A
question that both ask is split on once, and two subtrees whose ranges settle the claim are skipped.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from attrs import define

from funtree.core.nodes import Tree, tree_table
from funtree.core.stats import Stats
from funtree.core.values import kind_of
from funtree.infer.rules import predicted_by
from funtree.support.budget import StepBudget
from funtree.verify.space import Atoms, Box


# No node is changed once it is made, but frozen ones would take longer to make.
@define(eq=False)
class Terminal:
    """The leaf at a position of its tree's table. Only an equation's `low` and `high` differ."""

    low: float
    high: float
    position: int
    size = 1


@define(eq=False, repr=False)
class Decision:
    """`atoms` of the feature go left, and all others right. `size` counts the terminals."""

    low: float
    high: float
    size: int
    feature: str
    atoms: Atoms
    left: "Diagram"
    right: "Diagram"


Diagram: TypeAlias = Terminal | Decision
Side: TypeAlias = tuple[Atoms, Diagram]  # a child of a split, and the atoms that go to it
Outcome: TypeAlias = Callable[[Stats], float]  # the number that a claim reads from a leaf


def prediction_number(*trees: Tree) -> Outcome:
    """An outcome that gives equal predictions, and only those, the same number.

    Where all the trees predict constant amounts, it is the amount itself. An equation counts as one
    prediction, which equals only the same equation.
    """
    if all(t.stats.task == "regression" and not tree_table(t).has_equations for t in trees):
        return lambda stats: stats.prediction
    numbers: dict[object, int] = {}

    def number(stats: Stats) -> int:
        label = predicted_by(stats)
        return numbers.setdefault((label, kind_of(label)), len(numbers))  # True is not the label 1

    return number


def balanced(feature: str, sides: Sequence[Side]) -> Diagram:
    """A split as a balanced tree of decisions, in which any one of many sides is quick to find."""
    while len(sides) > 1:
        pairs = list[Side]()
        for (these, a), (those, b) in zip(sides[::2], sides[1::2], strict=False):
            low, high = min(a.low, b.low), max(a.high, b.high)
            node = Decision(low, high, a.size + b.size, feature, these, a, b)
            pairs.append((these | those, node))
        sides = [*pairs, *sides[2 * len(pairs) :]]
    return sides[0][1]


def overlay(
    a: Diagram,
    b: Diagram,
    box: Box,
    worthwhile: Callable[[Diagram, Diagram, Box], bool],
    budget: StepBudget,
) -> Iterator[tuple[Terminal, Terminal, Box]]:
    """Each pair of leaves that share rows of a box, with those rows, lazily.

    The box names every feature. A pair of subtrees that is not `worthwhile` is passed over.
    """
    pending = [(a, b, box)]
    while pending:
        a, b, box = pending.pop()
        a, b = settled(a, box, budget), settled(b, box, budget)
        if not worthwhile(a, b, box):
            continue
        if isinstance(a, Terminal) and isinstance(b, Terminal):
            yield a, b, box
        # Splitting the larger keeps the two alike in size, so neither is descended many times.
        elif isinstance(a, Decision) and a.size >= b.size:
            pending += [(child, b, part) for child, part in parts(a, box)]
        elif isinstance(b, Decision):
            pending += [(a, child, part) for child, part in parts(b, box)]


def any_true(node: Diagram, _: Box) -> bool:
    """Of an outcome that is true or false, whether it is true of some leaf below."""
    return node.high > 0


def may_differ(a: Diagram, b: Diagram, *_: object, tolerance: float = 0) -> bool:
    """False only if no outcome of one is further than the tolerance from any of the other."""
    return b.high - a.low > tolerance or a.high - b.low > tolerance


def settled(node: Diagram, box: Box, budget: StepBudget) -> Diagram:
    """The first node below whose question the box does not already answer."""
    steps = 1
    while isinstance(node, Decision):
        atoms = box[node.feature]
        going_left = atoms & node.atoms
        if going_left and going_left != atoms:
            break
        node = node.left if going_left else node.right
        steps += 1
    budget.spend(steps)
    return node


def parts(node: Decision, box: Box) -> list[tuple[Diagram, Box]]:
    """Each side with its rows. The right comes first, so that a stack gives the left first."""
    atoms = box[node.feature]
    return [
        (node.right, {**box, node.feature: atoms & ~node.atoms}),
        (node.left, {**box, node.feature: atoms & node.atoms}),
    ]
