"""How much of a tree's work each feature does."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from math import fsum
from typing import TypeAlias

from funtree.core.equations import Equation
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import tree_table
from funtree.core.stats import Stats
from funtree.core.tree_table import TreeTable
from funtree.core.verdicts import Verdict
from funtree.costs import Cost, exactly, impurity
from funtree.stage import stage

NodeCosts: TypeAlias = Callable[[TreeTable], Sequence[Fraction]]
Savings: TypeAlias = Iterator[tuple[str, Fraction]]


@stage
def importances(tree: TreeOrModel, /, *, cost: Cost | None = None) -> dict[str, float]:
    """Each tested feature's share of the cost that the splits save, the largest first.

    The cost is by default what `cart`'s splits lower under the tree's objective: for a plain tree,
    Gini or squared error. A tree does not record another criterion, so give `costs.entropy` for
    one that was grown by entropy. The shares sum to 1, or are all 0 if the tree saves nothing.
    What an equation saves over its node's mean goes to its terms, by the squares of their sizes.
    """
    tree = tree_of(tree)
    price = exactly(impurity(tree.stats) if cost is None else cost)
    savings: defaultdict[str, list[Fraction]] = defaultdict(list)
    for feature, saved in _savings(tree_table(tree), lambda table: list(map(price, table.stats))):
        savings[feature].append(saved)
    # Exact sums have enormous denominators, and unscaled squared errors can overflow a float.
    unit = max((abs(saved) for each in savings.values() for saved in each), default=0) or 1
    totals = {name: fsum(saved / unit for saved in each) for name, each in savings.items()}
    whole = fsum(totals.values())
    ranked = sorted(totals, key=totals.__getitem__, reverse=True)
    return {name: totals[name] / whole if whole else 0.0 for name in ranked}


def _savings(table: TreeTable, costs_of: NodeCosts) -> Savings:
    """Amounts that add up to what the tree saves over one constant, each with its feature.

    Splits and equations can do each other's work. So each gets the mean of its due if the root's
    equation comes first and then the splits, and if the splits do and then the leaves' equations.
    """
    costs = costs_of(table)
    if not table.has_equations:
        yield from _of_splits(table, costs)
        return
    of_means = costs_of(table.with_stats(map(_constant, table.stats)))
    dues = [*_of_splits(table, costs), *_of_splits(table, of_means)]
    for position in 0, *table.leaves.tolist():
        if equation := table.stats[position].equation:
            dues += _of_terms(equation, of_means[position] - costs[position])
    yield from ((feature, due / 2) for feature, due in dues)


def _constant(stats: Stats) -> Stats:
    return stats.with_verdict(Verdict(stats.prediction, None, stats.objective))


def _of_splits(table: TreeTable, costs: Sequence[Fraction]) -> Savings:
    for position, test in zip(table.inner.tolist(), table.tests, strict=True):
        yield test.feature, costs[position] - sum(costs[c] for c in table.children[position])


def _of_terms(equation: Equation, saved: Fraction) -> Savings:
    squares = [Fraction(term.size) ** 2 for term in equation.terms]
    whole = sum(squares)
    for feature, square in zip(equation.features, squares, strict=True):
        yield feature, saved * square / whole if whole else saved / len(squares)
