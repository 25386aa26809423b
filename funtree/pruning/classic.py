"""The pruners of the early literature, which put no price on leaves.

Esposito, Malerba and Semeraro (1997) compare all but the last. Reduced-error pruning judges a tree
by held-out rows, and the others by the counts in it. Those read weights as cases, and so refuse a
tree whose weights are shares of a case.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from math import lgamma, log, log2
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funtree.core.counted import check_counts
from funtree.core.model import Model, TreeOrModel, as_it_is, lifted, tree_of
from funtree.core.nodes import Binary, Leaf, Split, Tree, check_tree, nodes, tree_from, tree_table
from funtree.core.questions import AtMost, OneOf
from funtree.core.rewards import Rewards
from funtree.core.stats import Stats
from funtree.core.tree_table import TreeTable
from funtree.core.walk import fold, leaves, with_children
from funtree.costs import error
from funtree.data.dataset import Dataset
from funtree.data.digests import having_seen
from funtree.data.weighting import weighed_for
from funtree.errors import NeedsClasses, TreeError
from funtree.infer.holdout import holdout
from funtree.infer.losses import ROUNDING, visits
from funtree.kernels.raising import LENIENCE, Confidence, estimated_errors
from funtree.pruning.optimal import Priced, prune
from funtree.pruning.raising import prune_and_raise
from funtree.routing.router import reach
from funtree.support.numbers import Exact, Number, finite, non_negative, quotient

_HALF = Fraction(1, 2)
_SAME_LENGTH = 1e-9  # in bits: closer code lengths differ only by rounding


@lifted(as_it_is, sees_model=True)
def prune_reduced_error(tree: TreeOrModel, /, data: Any) -> Any:
    """The smallest pruned subtree with the least error on `data`. Predictions stay as trained.

    From the leaves up, a node is collapsed if it loses no more as a leaf than the best prunings of
    its children do together. Floats decide that where they can, and exact losses decide the rest.

    `data` is a Dataset. A Model also takes a plain table that holds its target.
    """
    check_counts(tree, "pruning")
    rows, table = holdout([tree], data).in_memory(), tree_table(tree_of(tree))
    everywhere = visits(tree, np.arange(len(table)), rows, reach(tree, rows.data))
    ((floats,), rounded), losses = everywhere.sums(), np.zeros(len(table), object)
    losses[everywhere.nodes] = floats.integers(floats.finest)
    gains = _gains(table, losses.tolist())
    if rounded:
        # Where the two sides are close, each is within `ROUNDING` of about the node's own loss.
        doubtful = (losses > 0) & (np.abs(gains) * int(1 / (2 * ROUNDING)) <= losses)
        affected = table.within(table.inner[doubtful[table.inner]])
        ratios = everywhere.only(affected[everywhere.nodes]).exact_losses()
        losses[everywhere.nodes] = list(map(quotient, *ratios))
        gains = np.where(affected, _gains(table, losses.tolist()), gains)
    pruned = table.collapsed(gains <= 0)  # a tie goes to the smaller tree
    smaller = tree_of(tree) if pruned is table else tree_from(pruned)
    return having_seen(tree, rows.data).with_tree(smaller) if isinstance(tree, Model) else smaller


def _gains(table: TreeTable, as_leaf: Sequence[Exact]) -> NDArray[Any]:
    """How much less each node loses over its children's best prunings than it does as a leaf."""
    least, gains = list(as_leaf), np.zeros(len(table), object)
    for position in table.inner[::-1].tolist():
        as_branch = sum(least[child] for child in table.children[position])
        gains[position] = as_leaf[position] - as_branch
        least[position] = min(as_leaf[position], as_branch)
    return gains


@lifted(Model.with_tree, sees_model=True)
def prune_pessimistic(
    subject: TreeOrModel, /, data: Dataset | None = None, *, confidence: Number = 0.25
) -> Tree:
    """C4.5's pruning: make a leaf of each subtree that saves no more than 0.1 estimated errors.

    A leaf's errors are estimated by an upper confidence bound, so a lower `confidence` prunes more.
    Given the table that the tree was grown on, a node may also be replaced by its heaviest child,
    which then takes all of its cases. The result is then smaller than the tree, but need not be a
    pruning of it. Weights that are shares of a case are scaled to a mean of 1, which needs `data`.
    """
    tree = tree_of(subject)
    _check_classes(tree, "pessimistic pruning")
    check_counts(tree, "pessimistic pruning")
    if tree.stats.n > 10**100:
        raise TreeError("pessimistic pruning counts weights as cases, and this tree has too many")
    if objective := tree.stats.objective:
        raise TreeError(f"pessimistic pruning counts errors, and cannot honour {objective}")
    if data is not None and any(node.stats.verdict and node.stats.n for node in nodes(tree)):
        raise TreeError("raising counts the rows afresh, and would lose this tree's verdicts")
    bound = _confidence(confidence)
    if data is not None:
        return prune_and_raise(subject, weighed_for(subject, data), bound)
    if _weighs_shares(tree):
        raise TreeError(
            "pessimistic pruning counts weights as cases, and this tree's are shares of a case: "
            "give data=, or grow it with weights that average 1"
        )

    def lightest(node: Tree, below: Sequence[tuple[Tree, float]]) -> tuple[Tree, float]:
        as_leaf = estimated_errors(float(node.stats.n), float(error(node.stats)), bound)
        as_branch = sum(errors for _, errors in below)
        if not below or as_leaf <= as_branch + LENIENCE:
            return Leaf(node.stats), as_leaf
        return with_children(node, [child for child, _ in below]), as_branch

    return fold(tree, lightest)[0]


@lifted(Model.with_tree)
def prune_quinlan(tree: Tree, /) -> Tree:
    """Pessimistic error pruning (Quinlan, 1987, "Simplifying decision trees").

    Every leaf is charged half an error more than it made. From the root down, a node of n cases
    whose subtree is charged e becomes a leaf if the leaf's charge is at most e + √(e(n − e)/n).
    """
    _check_errors(tree, "prune_quinlan")

    def judged(node: Tree, below: Sequence[Priced]) -> Priced:
        n, as_leaf = node.stats.n, error(node.stats) + _HALF
        # The charge passed up is that of the whole subtree: from the root down, nothing is cut yet.
        as_branch = sum(child.loss for child in below) if below else as_leaf
        excess = as_leaf - as_branch
        if excess <= 0 or excess**2 * n <= as_branch * (n - as_branch):
            return Priced(Leaf(node.stats), as_branch)
        return Priced(with_children(node, [child.tree for child in below]), as_branch)

    return fold(tree, judged).tree


@lifted(Model.with_tree)
def prune_minimum_error(tree: Tree, /, *, m: Number | None = None) -> Tree:
    """Minimum error pruning (Niblett and Bratko, 1986; with `m`, Cestnik and Bratko, 1991).

    A class with c of a node's n cases has the probability (c + m·prior) / (n + m), and the node is
    expected to miss all but its likeliest class, or all but its verdict's. The result expects the
    fewest errors. Priors are the root's shares. Without `m` this is Laplace's rule: m classes, with
    equal priors.
    """
    _check_errors(tree, "prune_minimum_error")
    root = tree.stats
    if m is None:
        imagined: list[Exact] = [1] * len(root.mass)
    else:
        imagined = [non_negative("m", m) * Fraction(mass, root.n or 1) for mass in root.mass]

    def expected_errors(stats: Stats) -> Fraction:
        mass = [seen + more for seen, more in zip(stats.mass, imagined, strict=True)]
        right = max(mass) if stats.verdict is None else mass[stats.labels.index(stats.prediction)]
        return stats.n * (1 - Fraction(right, sum(mass) or 1))

    return prune(tree, alpha=0, cost=expected_errors)


def chi_square(node: Tree) -> Fraction:
    """Pearson's statistic for the table of a split's branches against the classes."""
    check_tree(node)
    _check_classes(node, "the chi-square statistic")
    ratios = (
        Fraction(seen**2, child.stats.n * of_class)
        for child in node.children
        for seen, of_class in zip(child.stats.mass, node.stats.mass, strict=True)
        if seen
    )
    return node.stats.n * (sum(ratios, Fraction(0)) - 1)


@lifted(Model.with_tree)
def prune_critical_value(
    tree: Tree, /, *, critical: Number, measure: Callable[[Tree], Number] = chi_square
) -> Tree:
    """Critical value pruning (Mingers, 1987).

    A split stays if it reaches `critical`, or if one below it does. `measure(node)` says how good a
    node's split is. By default that is chi-square, where 3.84 is the 5% point of a 2 × 2 table.
    """
    bar = finite("critical", critical)
    if measure is chi_square:
        _check_cases(tree, "prune_critical_value")

    def judged(node: Tree, below: Sequence[Tree]) -> Tree:
        shielded = any(child.children for child in below)
        if shielded or (below and finite("a split's measure", measure(node)) >= bar):
            return with_children(node, below)
        return Leaf(node.stats)

    return fold(tree, judged)


@lifted(Model.with_tree)
def prune_mdl(tree: Tree, /) -> Tree:
    """The pruning of minimum description length (after Quinlan and Rivest, 1989).

    Every node takes a bit, to say whether it is a leaf. A leaf with cᵢ of its n cases in each of k
    classes takes log₂ C(n + k − 1, k − 1) for the counts and log₂(n! / ∏ cᵢ!) for their order.
    A split names one of the features that the given tree tests, and then one of n − 1 thresholds,
    or one of the 2ᵛ⁻¹ − 1 ways to part v categories in two.
    """
    _check_cases(tree, "prune_mdl")
    features = {node.feature for node in nodes(tree) if not isinstance(node, Leaf)}

    def shortest(node: Tree, below: Sequence[tuple[Tree, float]]) -> tuple[Tree, float]:
        as_leaf = 1 + _class_bits(node.stats.mass)
        if isinstance(node, Leaf):
            return node, as_leaf
        as_branch = 1 + log2(len(features) * _tests_like(node)) + sum(bits for _, bits in below)
        if as_leaf <= as_branch + _SAME_LENGTH:
            return Leaf(node.stats), as_leaf
        return with_children(node, [child for child, _ in below]), as_branch

    return fold(tree, shortest)[0]


def _class_bits(mass: Sequence[Exact]) -> float:
    """log₂ of (n + k − 1)! / ((k − 1)! ∏ cᵢ!), by the gamma function since cases may be shared."""
    k = len(mass)
    return (lgamma(sum(mass) + k) - lgamma(k) - sum(lgamma(c + 1) for c in mass)) / log(2)


def _tests_like(node: Split | Binary) -> Exact:
    """Among how many tests on its feature the node's own was chosen."""
    match node:
        case Binary(test=AtMost()):
            return max(node.stats.n - 1, 1)
        case Binary(test=OneOf(_, left, right)):
            return (1 << len(left | right) - 1) - 1
    return 1


def _check_errors(tree: Tree, method: str) -> None:
    _check_cases(tree, method)
    if objective := tree.stats.objective:
        raise TreeError(f"{method} counts errors, and cannot honour {objective}")


def _check_cases(tree: Tree, method: str) -> None:
    _check_classes(tree, method)
    check_counts(tree, method)
    if _weighs_shares(tree):
        raise TreeError(
            f"{method} counts weights as cases, and this tree's are shares of a case: "
            "grow it with weights that average 1"
        )


def _check_classes(tree: Tree, method: str) -> None:
    if tree.stats.task != "classification":
        raise NeedsClasses(f"{method} needs classes, and this is a regression tree")
    if isinstance(tree.stats, Rewards):
        raise NeedsClasses(f"{method} needs classes, and a policy tree has only rewards")


def _weighs_shares(tree: Tree) -> bool:
    """Whether rows seem to weigh under half a case, for a tree that does not know their number.

    C4.5 leaves slivers of whole cases too, but only in leaves, and they add up at the root.
    """
    masses = sorted(mass for leaf in leaves(tree) for mass in leaf.stats.mass if mass)
    if not tree.children or not masses or 2 * masses[len(masses) // 4] >= 1:
        return False
    splits = (node for node in nodes(tree) if node.children)
    return any(mass % 1 for mass in tree.stats.mass) or any(0 < s.stats.n < 1 for s in splits)


def _confidence(confidence: Number) -> Confidence:
    level = float(finite("confidence", confidence))
    if not 0 < level <= 0.5:
        raise ValueError(f"confidence must be above 0 and at most 0.5, not {confidence}")
    return Confidence(level, -NormalDist().inv_cdf(level))
