"""The textbook's working: each node's g(t), and every pruned subtree."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import prod
from typing import final

from attrs import field, frozen

from funtree.core.counted import check_counts
from funtree.core.model import Model, TreeOrModel, lifted, tree_of
from funtree.core.nodes import Binary, Leaf, Split, Tree
from funtree.core.tree_table import Address
from funtree.core.walk import fold, walk, with_children
from funtree.costs import Cost, error, exactly, traits
from funtree.stage import stage
from funtree.support.figures import figure, legible
from funtree.support.lazy import Lazy
from funtree.support.numbers import nearest
from funtree.support.table import Record, Table


def _brief(cost: Fraction) -> str:
    return str(legible(cost, digits=6))


@final
@frozen
class Link:
    """An inner node t: `cost` is C(t), `subtree_cost` is C(T_t) and `leaves` counts its leaves."""

    address: Address
    feature: str
    cost: Fraction = field(repr=_brief)
    subtree_cost: Fraction = field(repr=_brief)
    leaves: int

    @property
    def g(self) -> Fraction:
        """The cost that the subtree saves for each leaf that it adds."""
        return (self.cost - self.subtree_cost) / (self.leaves - 1)

    def record(self) -> Record:
        return {
            "address": self.address,
            "feature": self.feature,
            "cost": nearest(self.cost),
            "subtree_cost": nearest(self.subtree_cost),
            "leaves": self.leaves,
            "g": nearest(self.g),
        }

    def cells(self) -> Record:
        return {
            "t": str(self.address) if self.address else "root",
            "feature": self.feature,
            "C(t)": nearest(self.cost),
            "C(T_t)": nearest(self.subtree_cost),
            "|T_t|": self.leaves,
            "g(t)": legible(self.g, digits=6),
        }


@stage
def weakest_links(tree: TreeOrModel, /, *, cost: Cost = error) -> Table[Link]:
    """A `Link` for each split, with g(t): the `cost` that its subtree saves for each added leaf.

    The links are in the order of `walk`. Pruning cuts those with the least `g` first.
    """
    check_counts(tree, "pruning")
    tolerance, cost = traits(cost).tolerance(tree_of(tree).stats), exactly(cost)
    measured: list[tuple[Fraction, int]] = []

    def measure(node: Tree, below: Sequence[tuple[Fraction, int]]) -> tuple[Fraction, int]:
        if not below:
            return cost(node.stats), 1
        costs, leaves = zip(*below, strict=True)
        measured.append((sum(costs, Fraction(0)), sum(leaves)))
        return measured[-1]

    def link(address: Address, node: Split | Binary) -> Link:
        own, (of_subtree, leaves) = cost(node.stats), measured.pop()
        saves_nothing = abs(own - of_subtree) <= tolerance
        return Link(address, node.feature, own, own if saves_nothing else of_subtree, leaves)

    fold(tree, measure)  # it meets the nodes in the reverse of walk's order
    return Table(link(address, node) for address, node in walk(tree) if not isinstance(node, Leaf))


class _Vast(int):
    """An exact count that prints rounded, since Python will not write thousands of digits."""

    def __repr__(self) -> str:
        return f"about {figure(self, 4)}"

    def __format__(self, spec: str) -> str:
        return repr(self)


@stage
def count_pruned_subtrees(tree: TreeOrModel, /) -> int:
    """How many pruned subtrees there are, the tree itself and its root alone included.

    The count is exact. Beyond 4,000 digits it is rounded when printed.
    """
    count: int = fold(tree, lambda _, below: 1 + prod(below) if below else 1)
    return count if count < 10**4000 else _Vast(count)


def _each_a_model(model: Model, trees: Lazy[Tree]) -> Lazy[Model]:
    return trees.map(model.with_tree)


@lifted(_each_a_model)
def pruned_subtrees(tree: Tree, /) -> Lazy[Tree]:
    """Every pruned subtree once, lazily, from the tree itself to its root alone."""
    return Lazy(_countdown, tree, count=count_pruned_subtrees)


def _countdown(whole: Tree) -> Iterator[Tree]:
    tree = whole
    yield tree
    while tree.children:
        tree = _successor(tree, whole)
        yield tree


def _successor(tree: Tree, whole: Tree) -> Tree:
    """As an odometer turns: cut the last split, and restore everything to the right of it."""
    trail = []
    while splits := [i for i, child in enumerate(tree.children) if child.children]:
        last = splits[-1]
        trail.append((whole, tree.children[:last], whole.children[last + 1 :]))
        tree, whole = tree.children[last], whole.children[last]
    tree = Leaf(tree.stats)
    for parent, kept, restored in reversed(trail):
        tree = with_children(parent, (*kept, tree, *restored))
    return tree
