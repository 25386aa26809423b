"""Smaller trees that predict the same: on the rows of a region, or on every row.

Both come down to choosing leaves to remove. `restrict` removes those that no row reaches.
`simplify` then goes from the leaves up, and a node gives way to one child if that child already
predicts what the others do for their rows. Each leaf that goes this way leaves its stats to an
heir, a leaf that takes over its rows. The two predict the same, and their sum does too, so the
result is additive and still predicts as before.
"""

from collections.abc import Mapping, Sequence

from funtree.core.model import Model, TreeOrModel, lifted, tree_of, unguaranteed
from funtree.core.nodes import Tree, tree_from, tree_table
from funtree.core.questions import Multiway, Question
from funtree.core.stats import Stats, resummed
from funtree.core.tree_table import TreeTable
from funtree.infer.rules import predicted_by
from funtree.infer.selectors import Scope, Where
from funtree.support.budget import DEFAULT_BUDGET, StepBudget
from funtree.verify.domain import Domain
from funtree.verify.equivalence import uniform_subtrees
from funtree.verify.filled import as_seen, by_entry
from funtree.verify.overlay import (
    Diagram,
    Side,
    Terminal,
    balanced,
    may_differ,
    overlay,
    prediction_number,
)
from funtree.verify.space import Box


@lifted(Model.with_tree, sees_model=True)
def restrict(
    tree: TreeOrModel, /, *, where: Where, scope: Scope = "all", budget: int = DEFAULT_BUDGET
) -> Tree:
    """The tree without the branches that no row of `where` reaches.

    Rows inside `where` reach the same leaves as before. Do not use it for other rows. A leaf keeps
    its stats, so they may count rows outside the region; a parent's are the sum of those that stay.
    A Model gives a Model, with the fillers of the features that it still asks about. `scope` and
    `budget` are as for `violation`.
    """
    return _reached(Domain([tree], where, scope), StepBudget(budget))


@lifted(Model.with_tree, sees_model=True)
def simplify(tree: TreeOrModel, /, *, scope: Scope = "all", budget: int = DEFAULT_BUDGET) -> Tree:
    """A tree that predicts the same for every row, without the tests that make no difference.

    A Model gives a Model, with the fillers of the features that it still asks about.

    Probabilities may change, since leaves that predict the same label are merged. `scope` and
    `budget` are as for `violation`.
    """

    own = unguaranteed(tree)

    def domain_of(smaller: Tree) -> Domain:
        return Domain([own.with_tree(smaller) if isinstance(own, Model) else smaller], (), scope)

    steps, whole = StepBudget(budget), tree_of(tree)
    table = tree_table(whole)
    coarse = table.collapsed(uniform_subtrees(whole))
    reached = _reached(domain_of(whole if coarse is table else tree_from(coarse)), steps)
    return _without_leaves(reached, _heirs(domain_of(reached), steps))


def _reached(domain: Domain, budget: StepBudget) -> Tree:
    """The tree without the leaves that no row of the domain reaches."""
    (tree,) = domain.trees
    idle = dict.fromkeys(tree_table(tree).leaves.tolist())

    def is_new(node: Diagram, _: Box) -> bool:
        return not isinstance(node, Terminal) or node.position in idle

    for leaf, _ in domain.reachable(domain.diagram(lambda _: 0), domain.boxes, is_new, budget):
        del idle[leaf.position]
    return _without_leaves(tree, idle)


def _heirs(domain: Domain, budget: StepBudget) -> dict[int, int]:
    """The leaves that can go, in the order that they go, each with its heir."""
    (tree,), (reader,) = domain.trees, domain.readers
    parents, seen = tree_table(tree).parents.tolist(), as_seen(domain.universe, by_entry([reader]))
    heirs: dict[int, int] = {}
    # The rows that reach each node, as the tree sees them once they are filled in.
    boxes = {0: {name: seen[reader.entries.get(name, name)] for name in domain.universe}}
    for position, branch in domain.branches[0].items():
        name, box = branch.feature, boxes[parents[position]]
        boxes[position] = box | {name: box[name] & domain.space.axes[name].atoms(branch)}

    def simplified(position: int, name: str, sides: Sequence[Side]) -> Diagram:
        box = boxes[position]
        children = [(child, box | {name: box[name] & atoms}) for atoms, child in sides]
        if (survivor := _stand_in(children, budget)) is None:
            return balanced(name, sides)
        for child, rows in children:
            if child is not survivor:
                for leaf, heir, _ in overlay(child, survivor, rows, lambda *_: True, budget):
                    heirs.setdefault(leaf.position, heir.position)
        return survivor

    domain.diagram(prediction_number(tree), join=simplified)
    return heirs


def _stand_in(children: Sequence[tuple[Diagram, Box]], budget: StepBudget) -> Diagram | None:
    """The first child that predicts what its siblings do for their rows, if any does."""
    low, high = min(child.low for child, _ in children), max(child.high for child, _ in children)
    for candidate, _ in children:
        if (candidate.low, candidate.high) == (low, high) and not any(
            any(overlay(sibling, candidate, rows, may_differ, budget))
            for sibling, rows in children
            if sibling is not candidate
        ):
            return candidate
    return None


def _without_leaves(tree: Tree, heirs: Mapping[int, int | None]) -> Tree:
    """The tree without some leaves. A node that is left with one child gives way to it."""
    if not heirs:
        return tree
    table = tree_table(tree)
    before = list(table.stats)
    stats = {leaf: before[leaf] for leaf in table.leaves.tolist()}  # of each subtree that stays
    for leaf, heir in heirs.items():
        gone = stats.pop(leaf)
        if heir is not None:
            stats[heir] = _summed(stats[heir], gone)

    arities, tests, defaults = dict.fromkeys(stats, 0), list[Question | Multiway](), list[int]()
    inner = zip(table.inner.tolist(), table.tests, table.defaults.tolist(), strict=True)
    for position, test, default in reversed(list(inner)):
        children = table.children[position]
        kept = [index for index, child in enumerate(children) if child in stats]
        below = [stats[children[index]] for index in kept]
        if len(kept) == 1:
            stats[position] = below[0]
        elif kept:
            same = below == [before[child] for child in children]
            stats[position] = before[position] if same else resummed(before[position], below)
            if isinstance(test, Multiway):
                test = Multiway(test.feature, tuple(test.values[index] for index in kept))
            arities[position] = len(kept)
            tests.append(test)
            # If the default branch is gone, then no row needs one.
            defaults.append(kept.index(default) if default in kept else 0)
    order = sorted(arities)  # removing nodes keeps the others in preorder
    columns = [arities[each] for each in order], [stats[each] for each in order]
    return tree_from(TreeTable(*columns, tests[::-1], defaults[::-1]))


def _summed(heir: Stats, old: Stats) -> Stats:
    """The sum of two leaves that predict alike. Judged afresh, it could predict something else."""
    total = heir + old
    return total if predicted_by(total) == predicted_by(heir) else total.with_verdict(heir.verdict)
