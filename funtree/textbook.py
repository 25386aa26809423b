"""Chapter 5 of Li Hang's *Statistical Learning Methods*, an algorithm to a screen.

These are for reading and for changing. Each follows the chapter's steps, with no thought of speed,
and the tests hold the fast functions equal to them:

    textbook.id3             funtree.id3
    textbook.c45             funtree.id3(score=measures.gain_ratio)
    textbook.cart            funtree.cart(categories="one")
    textbook.prune           funtree.prune
    textbook.pruning_path    funtree.pruning_path
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import reduce
from itertools import takewhile
from math import inf
from typing import Any

from attrs import evolve
from toolz import iterate, valfilter

from funtree.core.counted import check_counts
from funtree.core.model import Model, lifted
from funtree.core.nodes import Leaf, Tree
from funtree.core.stats import Counts
from funtree.core.tree_table import Address
from funtree.core.walk import collapse, fold, leaf_count, leaves, walk, with_children
from funtree.costs import Cost, entropy, error, exactly, gini
from funtree.data.dataset import Dataset, check_dataset
from funtree.errors import DataError, whole
from funtree.grow.candidates import Candidate, candidates
from funtree.grow.custom import partition, unfold
from funtree.grow.multiway import classes_of
from funtree.grow.refit import stats_of
from funtree.pruning.path import Step
from funtree.stage import stage
from funtree.support.lazy import Lazy
from funtree.support.numbers import Number, non_negative

__all__ = ["c45", "cart", "id3", "prune", "pruning_path"]

# Growing a tree. D is the rows at a node, and A is a feature.
#
# ID3 and C4.5 (algorithms 5.2 and 5.3) read every feature as categories, and make a branch for each
# value of the best one. CART (5.5 and 5.6) asks the yes-or-no question that leaves the least
# impurity. Its two algorithms differ only in that: squared error for numbers, and Gini for classes.


def gain(D: Dataset, A: str) -> Fraction:
    """g(D, A) = H(D) − H(D | A). The cost `entropy` is |D| · H(D)."""
    whole, parts = stats_of(D), map(stats_of, partition(D, test=A))
    return (entropy(whole) - sum(map(entropy, parts))) / whole.n


def gain_ratio(D: Dataset, A: str) -> Fraction:
    """g(D, A) / H_A(D), where H_A(D) is the entropy of the sizes of A's branches."""
    sizes = [stats_of(part).n for part in partition(D, test=A)]
    return gain(D, A) / (entropy(Counts(tuple(range(len(sizes))), sizes)) / sum(sizes))


def _multiway(data: Dataset, score: Callable[[Dataset, str], Fraction], min_gain: Number) -> Tree:
    """The steps that both algorithms take. The chapter calls `min_gain` ε."""
    classes_of(data, "the textbook's ID3 or C4.5")
    epsilon = non_negative("min_gain", min_gain)

    def choose(D: Dataset) -> str | None:
        # (1) If all the rows are of one class, this is a leaf.
        if len(set(D.target.cells())) == 1:
            return None
        # (2) So it is if no feature is left. One that was asked above has a single value here.
        features = [A for A in D.names if len(partition(D, test=A)) > 1]
        if not features:
            return None
        # (3) Take the feature of the highest score, (4) unless that is below the threshold.
        best = max(features, key=lambda A: score(D, A))
        return None if score(D, best) < epsilon else best

    # (5) Make a child for each of its values, and (6) treat each child's rows in the same way.
    return unfold(data, choose=choose)


@stage
def id3(data: Dataset, /, *, min_gain: Number = 0) -> Tree:
    """Algorithm 5.2: split by information gain, unless the best is below `min_gain` (ε)."""
    return _multiway(data, gain, min_gain)


@stage
def c45(data: Dataset, /, *, min_gain: Number = 0) -> Tree:
    """Algorithm 5.3: split by gain ratio. `funtree.c45` is Quinlan's program, which does more."""
    return _multiway(data, gain_ratio, min_gain)


@stage
def cart(data: Dataset, /, *, min_split: int = 2, min_impurity: Number = 0) -> Tree:
    """Split until a node has under `min_split` rows, or an impurity of at most `min_impurity`."""
    check_dataset(data)
    if data.objective is not None:
        raise DataError(f"the chapter's CART cannot honour {data.objective}: use funtree.cart")
    fewest = whole("min_split", min_split, least=1)
    purest = non_negative("min_impurity", min_impurity)
    impurity = gini if data.task == "classification" else error  # each is a total over the rows

    def choose(D: Dataset) -> Candidate | None:
        # Stop where the rows are too few, or pure enough.
        here = stats_of(D)
        if len(D) < fewest or impurity(here) / here.n <= purest:
            return None
        # (1) Each "A = a?" or "x ≤ s?" parts D into D1 and D2.
        questions = candidates(D, categories="one", min_level=1)
        # (2) Ask the one whose parts have the least impurity between them, if any is left.
        return min(questions, key=lambda each: sum(map(impurity, each.parts)), default=None)

    # (3) Treat both parts in the same way, and (4) that is the tree.
    return unfold(data, choose=choose)


# Pruning a tree, by the loss C_α(T) = C(T) + α·|T|.
#
# Algorithm 5.4 finds the subtree of least loss at a given alpha. CART's algorithm 5.7 finds those
# of every alpha, by cutting the weakest links, again and again, down to the root.


def C(T: Tree, cost: Cost) -> Fraction:
    """C(T): the cost of a tree's leaves. Under `costs.entropy` it is the chapter's Σ N_t·H_t(T)."""
    return sum((exactly(cost)(t.stats) for t in leaves(T)), Fraction(0))


@lifted(Model.with_tree)
def prune(tree: Tree, /, *, alpha: Number, cost: Cost = error) -> Tree:
    """The smallest subtree of least loss, by the dynamic programme that the chapter suggests.

    Retracting only parents of leaves can stop short of it: that is `funtree.prune_bottom_up`.
    """
    check_counts(tree, "pruning")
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
    check_counts(tree, "pruning")
    return Lazy(_steps, tree, cost)
