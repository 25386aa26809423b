"""Pruning a tree, by the loss C_α(T) = C(T) + α·|T|.

Algorithm 5.4 finds the subtree of least loss at a given alpha. CART's algorithm 5.7 finds those of
every alpha, by cutting the weakest links, again and again, down to the root.
"""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import reduce
from itertools import takewhile
from math import inf
from typing import Any

from attrs import evolve
from toolz import iterate, valfilter

from funtree.core.lifting import lifted
from funtree.core.model import Model
from funtree.core.nodes import Leaf, Tree
from funtree.core.tree_table import Address
from funtree.core.walk import collapse, fold, leaf_count, leaves, walk, with_children
from funtree.costs import Cost, error, exactly
from funtree.pruning.path import Step
from funtree.support.lazy import Lazy
from funtree.support.numbers import Number, non_negative


def C(T: Tree, cost: Cost) -> Fraction:
    """C(T): the cost of a tree's leaves. Under `costs.entropy` it is the chapter's Σ N_t·H_t(T)."""
    return sum((exactly(cost)(t.stats) for t in leaves(T)), Fraction(0))


@lifted(Model.with_tree)
def prune(tree: Tree, /, *, alpha: Number, cost: Cost = error) -> Tree:
    """The smallest subtree of least loss, by the dynamic programme that the chapter suggests.

    Retracting only parents of leaves can stop short of it: that is `funtree.prune_bottom_up`.
    """
    price = non_negative("alpha", alpha)

    def loss(T: Tree) -> Fraction:
        # (1) Every node knows its own cost as a leaf, from its stats.
        return C(T, cost) + price * leaf_count(T)

    def retract(t: Tree, pruned_children: Sequence[Tree]) -> Tree:
        # (2) Draw the leaves back into their parent, unless that raises the loss. The rest of the
        # tree is the same before and after, so it can be left out of the comparison.
        before, after = with_children(t, pruned_children), Leaf(t.stats)
        return after if loss(after) <= loss(before) else before

    # (3) Go on in this way from the leaves up to the root.
    return fold(tree, retract)


def g(T: Tree, cost: Cost) -> dict[Address, Fraction]:
    """For each inner node t, g(t) = (C(t) − C(T_t)) / (|T_t| − 1): the alpha that cuts it."""
    return {
        t: (C(Leaf(T_t.stats), cost) - C(T_t, cost)) / (leaf_count(T_t) - 1)
        for t, T_t in walk(T)
        if T_t.children
    }


def _steps(T0: Tree, cost: Cost) -> Iterator[Step]:
    def step(T: Tree, alpha: Fraction, cut: tuple[Address, ...]) -> Step:
        # (2), (3) T is the best subtree until alpha reaches the least g(t).
        until = min(g(T, cost).values(), default=inf)
        if until < 0:
            raise ValueError("the chapter needs a cost that no split raises: use ft.pruning_path")
        return Step(alpha, until, C(T, cost), leaf_count(T), cut, T)

    def following(last: Step) -> Step | None:
        T, alpha = last.tree, last.until
        # (6) Stop when only the root is left.
        if not T.children:
            return None
        # (4) Cut each node whose g(t) is that alpha; any such node below it goes with it.
        weakest = valfilter(lambda g_t: g_t == alpha, g(T, cost))
        cut = tuple(t for t in weakest if not any(t[:k] in weakest for k in range(len(t))))
        # (5) What is left is the next tree.
        return step(reduce(collapse, cut, T), Fraction(alpha), cut)

    # (1) Begin with the whole tree. Step (7), choosing among them all, is `cross_validate`.
    return takewhile(bool, iterate(following, step(T0, Fraction(0), ())))


def _in_models(model: Model, path: Iterable[Step[Any]]) -> Iterator[Step[Model]]:
    return (evolve(step, tree=model.with_tree(step.tree)) for step in path)


@lifted(lambda model, path: Lazy(_in_models, model, path))
def pruning_path(tree: Tree, /, *, cost: Cost = error) -> Lazy[Step]:
    """T0, T1, …, Tn with their alphas. A step is computed only when it is asked for."""
    return Lazy(_steps, tree, cost)
