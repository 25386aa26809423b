"""CART's pruning (algorithm 5.7): cut the weakest links, again and again, down to the root."""

from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from itertools import takewhile
from math import inf

from toolz import iterate, valfilter

from funtree.core.nodes import Leaf, Tree, check_tree
from funtree.core.tree_table import Address
from funtree.core.walk import collapse, leaf_count, walk
from funtree.costs import Cost, error
from funtree.pruning.path import Step
from funtree.stage import stage
from funtree.support.lazy import Lazy
from funtree.textbook.pruning import C


def g(T: Tree, cost: Cost) -> dict[Address, Fraction]:
    """For each inner node t, g(t) = (C(t) − C(T_t)) / (|T_t| − 1): the alpha at which it falls."""
    return {
        t: (C(Leaf(T_t.stats), cost) - C(T_t, cost)) / (leaf_count(T_t) - 1)
        for t, T_t in walk(T)
        if T_t.children
    }


def steps(T0: Tree, cost: Cost) -> Iterator[Step]:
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


@stage
def pruning_path(tree: Tree, /, *, cost: Cost = error) -> Lazy[Step]:
    """T0, T1, …, Tn with their alphas. A step is computed only when it is asked for."""
    check_tree(tree)
    return Lazy(steps, tree, cost)
