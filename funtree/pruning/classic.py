"""Four pruners from the early literature, which need nothing but the counts in the tree.

Esposito, Malerba and Semeraro (1997) compare the first three. Each reads weights as cases, and so
refuses a tree whose weights are shares of a case.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from math import lgamma, log, log2
from typing import cast

from funtree.core.lifting import lifted
from funtree.core.model import Model
from funtree.core.nodes import Binary, Leaf, Split, Tree, check_tree, nodes
from funtree.core.questions import AtMost, OneOf
from funtree.core.stats import Counts, Stats
from funtree.core.walk import fold, with_children
from funtree.costs import error
from funtree.errors import NeedsClasses, TreeError
from funtree.pruning.optimal import Priced, prune
from funtree.pruning.pessimistic import weighs_shares
from funtree.support.numbers import Exact, Number, finite, non_negative

_HALF = Fraction(1, 2)
_SAME_LENGTH = 1e-9  # in bits: closer code lengths differ only by rounding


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
    expected to miss all but its likeliest class. The result expects the fewest errors. Priors are
    the root's shares. Without `m` this is Laplace's rule: m classes, with equal priors.
    """
    _check_errors(tree, "prune_minimum_error")
    root = cast("Counts", tree.stats)
    if m is None:
        imagined: list[Exact] = [1] * len(root.mass)
    else:
        imagined = [non_negative("m", m) * Fraction(mass, root.n or 1) for mass in root.mass]

    def expected_errors(stats: Stats) -> Fraction:
        mass = [seen + more for seen, more in zip(_mass(stats), imagined, strict=True)]
        return stats.n * (1 - Fraction(max(mass), sum(mass) or 1))

    return prune(tree, alpha=0, cost=expected_errors)


def chi_square(node: Tree) -> Fraction:
    """Pearson's statistic for the table of a split's branches against the classes."""
    _check_classes(node, "the chi-square statistic")
    ratios = (
        Fraction(seen**2, child.stats.n * of_class)
        for child in node.children
        for seen, of_class in zip(_mass(child.stats), _mass(node.stats), strict=True)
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
        as_leaf = 1 + _class_bits(_mass(node.stats))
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


def _mass(stats: Stats) -> Sequence[Exact]:
    return cast("Counts", stats).mass


def _check_errors(tree: Tree, method: str) -> None:
    _check_cases(tree, method)
    if objective := tree.stats.objective:
        raise TreeError(f"{method} counts errors, and cannot honour {objective}")


def _check_cases(tree: Tree, method: str) -> None:
    _check_classes(tree, method)
    if weighs_shares(tree):
        raise TreeError(
            f"{method} counts weights as cases, and this tree's are shares of a case: "
            "grow it with weights that average 1"
        )


def _check_classes(tree: Tree, method: str) -> None:
    check_tree(tree)
    if not isinstance(tree.stats, Counts):
        raise NeedsClasses(f"{method} needs classes, and this is a regression tree")
