"""The cheapest pruned subtree of every size: a knapsack over the tree.

Each node gets a table from leaf count to least cost, by convolving its children's tables one after
another. Only the choices are kept, and a tree is put together from them when it is looked up.
"""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from math import lcm
from typing import TypeAlias, final

import numpy as np
from attrs import frozen

from funtree.core.counted import check_counts
from funtree.core.model import Model, lifted
from funtree.core.nodes import Leaf, Tree, tree_table
from funtree.core.tree_table import TreeTable
from funtree.core.walk import with_children
from funtree.costs import Cost, error, exactly
from funtree.errors import whole
from funtree.support.numbers import Exact

Cheapest: TypeAlias = dict[int, Exact]  # the least cost of each leaf count
Shares: TypeAlias = Sequence[int]  # by leaf count: how many go to the latest child

# Past a common denominator of this many bits, integers are no quicker than fractions.
_WIDEST = 4096


@final
@frozen(eq=False, repr=False)
class BySize(Mapping[int, Tree]):
    """Leaf counts in rising order, each with a cheapest pruned subtree of that size."""

    _tree: Tree
    _sizes: Cheapest
    _unit: int  # what a cost of 1 is in `_sizes`
    _shares: dict[int, list[Shares]]

    def __iter__(self) -> Iterator[int]:
        return iter(self._sizes)

    def __len__(self) -> int:
        return len(self._sizes)

    def __repr__(self) -> str:
        return f"<the cheapest subtrees with {list(self)} leaves>"

    def cost(self, size: int) -> Fraction:
        """The cost of the subtree of this size, without making it."""
        return Fraction(self._sizes[size], self._unit)

    def __getitem__(self, size: int) -> Tree:
        if size not in self._sizes:
            raise KeyError(size)
        children = tree_table(self._tree).children
        wanted, at = [(0, int(size))], {0: self._tree}
        for position, left in wanted:  # the list grows as each node's leaves are dealt out
            if left > 1:
                at |= zip(children[position], at[position].children, strict=True)
                for child, shares in zip(
                    reversed(children[position]), reversed(self._shares[position]), strict=True
                ):
                    wanted.append((child, shares[left]))
                    left -= shares[left]
        made: dict[int, Tree] = {}
        for position, leaves in reversed(wanted):
            node = at[position]
            if leaves == 1 and node.children:
                made[position] = Leaf(node.stats)
            else:
                made[position] = with_children(node, [made[child] for child in children[position]])
        return made[0]


@final
@frozen(eq=False, repr=False)
class _Models(Mapping[int, Model]):
    """Trees by size, each put in a Model when it is looked up."""

    _model: Model
    _trees: Mapping[int, Tree]

    def __iter__(self) -> Iterator[int]:
        return iter(self._trees)

    def __len__(self) -> int:
        return len(self._trees)

    def __repr__(self) -> str:
        return repr(self._trees)

    def __getitem__(self, size: int) -> Model:
        return self._model.with_tree(self._trees[size])


def _models(model: Model, trees: Mapping[int, Tree]) -> Mapping[int, Model]:
    return _Models(model, trees)


@lifted(_models)
def best_by_size(tree: Tree, /, *, max_leaves: int, cost: Cost = error) -> Mapping[int, Tree]:
    """A mapping from each number of leaves, up to `max_leaves`, to the best pruning of that size.

    The best is the one of least `cost`, which is as for `prune`. A multiway tree may have no
    pruning of some sizes. The time is at most in proportion to nodes × max_leaves, and each tree is
    made when it is looked up.
    """
    return cheapest_by_size(tree, whole("max_leaves", max_leaves, least=1), cost)


def cheapest_by_size(tree: Tree, max_leaves: int, cost: Cost) -> BySize:
    check_counts(tree, "pruning")
    table, cost = tree_table(tree), exactly(cost)
    budgets = _budgets(table, max_leaves)
    stats = table.stats.take(np.fromiter(budgets, np.intp))
    costs, unit = _whole_multiples(dict(zip(budgets, stats.each(cost), strict=True)))

    tables: dict[int, Cheapest] = {}
    shares: dict[int, list[Shares]] = {}
    for position, budget in reversed(budgets.items()):
        below = [tables.pop(child) for child in table.children[position] if child in tables]
        cheapest: Cheapest = {}
        if below:
            cheapest, shares[position] = _dealt(below, budget)
        tables[position] = {1: costs[position]} | cheapest
    return BySize(tree, tables[0], unit, shares)


def _budgets(table: TreeTable, max_leaves: int) -> dict[int, int]:
    """The most leaves that each node can have, for those that a small enough subtree holds."""
    budgets = {0: max_leaves}
    for position, children in enumerate(table.children):
        if budgets.get(position, 0) >= len(children) > 0:
            budgets |= dict.fromkeys(children, budgets[position] - len(children) + 1)
    return budgets


def _whole_multiples(costs: dict[int, Fraction]) -> tuple[Mapping[int, Exact], int]:
    """Costs times a unit that makes them integers, where those are quicker to add; and the unit."""
    unit = 1
    for cost in costs.values():
        unit = lcm(unit, cost.denominator)
        if unit.bit_length() > _WIDEST:
            return costs, 1
    return {p: cost.numerator * (unit // cost.denominator) for p, cost in costs.items()}, unit


def _dealt(children: Sequence[Cheapest], budget: int) -> tuple[Cheapest, list[Shares]]:
    """The least cost of these siblings together, by size, and each one's share of the leaves."""
    table = children[0]
    shares: list[Shares] = [range(budget + 1)]  # the first child takes what the others leave
    for dealt, child in enumerate(children[1:], 2):
        waiting = len(children) - dealt  # each of them needs a leaf
        table, share = _convolved(table, child, budget - waiting)
        shares.append(share)
    return table, shares


def _convolved(earlier: Cheapest, latest: Cheapest, budget: int) -> tuple[Cheapest, Shares]:
    """Min-plus convolution of tables in rising order. A tie gives the latest child fewer leaves."""
    table: Cheapest = {}
    shares = array("I", [0]) * (min(budget, max(earlier) + max(latest)) + 1)
    for share, own in latest.items():
        for others, theirs in earlier.items():
            size = share + others
            if size > budget:
                break
            cost = own + theirs
            if size not in table or cost < table[size]:
                table[size], shares[size] = cost, share
    return {size: table[size] for size in sorted(table)}, shares
