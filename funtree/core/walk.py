"""Visiting, measuring and editing trees, at any depth.

A position in a tree is an address: the child indices that lead to it from the root.
"""

from collections.abc import Callable, Iterator, Sequence
from operator import is_
from typing import Any, TypeVar, overload

import numpy as np
from attrs import evolve

from funtree.core.labels import alike
from funtree.core.model import Model, TreeOrModel, as_it_is, joined, lifted, tree_of
from funtree.core.nodes import (
    Leaf,
    Tree,
    check_tree,
    inner_node,
    nodes,
    question_of,
    stored_table,
)
from funtree.core.stats import combined, is_like
from funtree.core.tree_table import Address
from funtree.errors import TreeError
from funtree.stage import stage
from funtree.support.lazy import Lazy

T = TypeVar("T")


def walk(tree: TreeOrModel) -> Lazy[tuple[Address, Tree]]:
    """Every node with its address, parents before children and left before right."""
    return Lazy(_addressed, tree_of(tree), count=_node_count)


def _node_count(tree: Tree) -> int:
    return sum(1 for _ in nodes(tree))


def _addressed(tree: Tree) -> Iterator[tuple[Address, Tree]]:
    pending: list[tuple[Address, Tree]] = [((), tree)]
    while pending:
        address, node = pending.pop()
        yield address, node
        pending += reversed([((*address, i), child) for i, child in enumerate(node.children)])


def fold(tree: TreeOrModel, combine: Callable[[Tree, Sequence[T]], T]) -> T:
    """Reduce a tree from its leaves up: `combine(node, its children's results)`."""
    results: list[T] = []
    for node in reversed(list(nodes(tree_of(tree)))):
        results.append(combine(node, [results.pop() for _ in node.children]))
    return results[0]


@overload
def with_children(node: Tree, children: Sequence[Tree]) -> Tree: ...
@overload
def with_children(node: Model, children: Sequence[TreeOrModel]) -> Model: ...
def with_children(node: TreeOrModel, children: Sequence[Any]) -> TreeOrModel:
    """The same question and stats over other children; the node itself if they are its own."""
    if isinstance(node, Model):  # not `lifted`, since folds call this at every node
        return joined(node, with_children(node.tree, list(map(tree_of, children))), children)
    if len(children) != len(node.children):
        raise TreeError(f"a node with {len(node.children)} children cannot take {len(children)}")
    if isinstance(node, Leaf) or all(map(is_, children, node.children)):
        return node
    for child in children:
        check_tree(child)
    return inner_node(node.stats, question_of(node), node.default, children)


@lifted(Model.with_tree)
def subtree_at(tree: Tree, address: Sequence[int]) -> Tree:
    """The node at `address`, which is a tuple of child indices such as `walk` gives."""
    return _trail(tree, address)[-1]


@lifted(as_it_is, sees_model=True)
def graft(tree: TreeOrModel, address: Sequence[int], subtree: TreeOrModel) -> Any:
    """The tree with `subtree` at an address. Its ancestors' stats follow, to stay sums.

    An ancestor whose rows change gets the verdict of its children's sum. The subtree may be any
    tree, such as `leaf("deny")`, and a Model takes in the fillers that come with it.
    """
    return joined(tree, _grafted(tree_of(tree), address, tree_of(subtree)), [subtree])


def _grafted(tree: Tree, address: Sequence[int], subtree: Tree) -> Tree:
    if address and not is_like(subtree.stats, tree.stats):
        tree, subtree = alike(tree, subtree)
    *ancestors, old = _trail(tree, address)
    aims = old.stats.objective, subtree.stats.objective
    if ancestors and subtree.stats.n and old.stats.n and aims[0] != aims[1]:
        there, here = (aim or "plain error" for aim in aims)
        other = " of another table" * (str(here) == str(there))
        raise TreeError(
            f"a subtree under {here} cannot join a tree under {there}{other}: "
            "refit both on the same rows first"
        )
    same_rows = subtree.stats.bare == old.stats.bare
    for parent, index in zip(reversed(ancestors), reversed(address), strict=True):
        children = (*parent.children[:index], subtree, *parent.children[index + 1 :])
        subtree = with_children(parent, children)
        if not same_rows:
            subtree = evolve(subtree, stats=combined(child.stats for child in children))
    return subtree


@lifted(Model.with_tree)
def collapse(tree: Tree, address: Sequence[int] = ()) -> Tree:
    """The tree with the node at `address` made a leaf.

    An address is a tuple of child indices: `()` is the root, and `(1, 0)` is the first child of its
    second child.
    """
    return _grafted(tree, address, Leaf(subtree_at(tree, address).stats))


@stage
def is_pruning_of(small: TreeOrModel, big: TreeOrModel) -> bool:
    """Whether collapsing some nodes of `big`, or none, gives `small`. Stats must match too."""
    pairs = [(tree_of(small), tree_of(big))]
    while pairs:
        part, full = pairs.pop()
        if part is full or (isinstance(part, Leaf) and part.stats == full.stats):
            continue
        if len(part.children) != len(full.children) or with_children(part, full.children) != full:
            return False
        pairs += zip(part.children, full.children, strict=True)
    return True


@stage
def leaves(tree: TreeOrModel, /) -> Lazy[Leaf]:
    """The leaves, from left to right."""
    return Lazy(_leaves, tree_of(tree), count=leaf_count)


def _leaves(tree: Tree) -> Iterator[Leaf]:
    return (node for node in nodes(tree) if isinstance(node, Leaf))


@stage
def leaf_count(tree: TreeOrModel, /) -> int:
    """How many leaves there are."""
    table = stored_table(root := tree_of(tree))
    if table is None:
        return sum(1 for _ in _leaves(root))
    return len(table) - int(np.count_nonzero(table.arities))  # `table.leaves` would be kept


@stage
def depth(tree: TreeOrModel, /) -> int:
    """The most questions that any row is asked. A leaf has depth 0."""
    if (table := stored_table(tree_of(tree))) is not None:
        return table.depth
    return fold(tree, lambda _, below: max(below, default=-1) + 1)


def _trail(tree: Tree, address: Sequence[int]) -> list[Tree]:
    trail = [tree]
    for index in address:
        if not 0 <= index < len(trail[-1].children):
            above = tuple(address[: len(trail) - 1])
            raise TreeError(f"the node at {above} has no child {index}")
        trail.append(trail[-1].children[index])
    return trail
