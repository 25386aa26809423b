"""Quinlan's blend: where a cell is missing, a row goes down every branch at once.

Each branch counts for its share of the node's training weight, or under priors, of the node's part
of that population. A row that no question stops takes one route, and gets exactly what `proba`
gives, or for regression `predict`.
"""

from collections.abc import Mapping
from operator import attrgetter, mul
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from funtree.core.model import TreeOrModel, needs, tree_of
from funtree.core.nodes import tree_table
from funtree.core.questions import IsKnown, Multiway, Question
from funtree.core.stats import Counts
from funtree.core.tree_table import TreeTable
from funtree.data.columns import Column
from funtree.data.rows import columns_for
from funtree.infer.novelty import Novelty, novelty
from funtree.infer.predict import proportions, shares
from funtree.objectives.plain import objective_of
from funtree.routing.descend import NOWHERE, Array, Cells, Routes, cell_at, look_up, step
from funtree.routing.equations import equation_arrays
from funtree.routing.layout import layout_of
from funtree.routing.router import Blocks, filled, share_out
from funtree.stage import stage
from funtree.support.jit import kernel, runner

_PARTS = 1 << 22  # of rows at nodes, that are held at once


class Mixing(NamedTuple):
    """How nodes share out a row whose cell is missing."""

    mixes: Array  # by node
    first_edges: Array
    heads: Array
    portions: Array  # by edge


@stage
def blend(tree: TreeOrModel, rows: Any) -> NDArray[np.float64]:
    """Predictions that average over a node's branches where its feature is missing, as C4.5 does.

    The result is class probabilities, with columns in the order of `tree.stats.labels`, or for
    regression numbers. A node that has a branch for missing values uses that. A category that a
    node never saw gets the node's own prediction. A Model's fillers are applied first.

    >>> from funtree import cart, dataset
    >>> tree = cart(dataset({"x": [1, 2, 3, 9], "y": ["a", "a", "a", "b"]}))
    >>> blend(tree, {"x": [9, None]}).tolist()
    [[0.0, 1.0], [0.75, 0.25]]
    """
    mixed, new = blended(tree, rows)
    new.note()
    return mixed


def blended(tree: TreeOrModel, rows: Any) -> tuple[NDArray[np.float64], Novelty]:
    """`blend` for a batch of rows, whose notes wait for the rest."""
    count, given = columns_for(rows, needs(tree))
    columns = filled(tree, given)
    new = novelty(tree, count, given, columns, asked=None, is_batch=True)
    table = tree_table(tree_of(tree))
    if table.has_equations:
        return _mixed_equations(table, count, columns), new
    mixed = _mixed(table, count, columns, table.derived(_outcomes))
    if table.stats.task == "regression":
        return mixed.ravel(), new
    return np.minimum(mixed, 1, out=mixed), new  # a sum of rounded parts can come to just over 1


def _mixed_equations(table: TreeTable, count: int, columns: Mapping[str, Column]) -> Array:
    """Wherever a part of a row stops, that node's equation is worked out for the row."""
    equations, mixed, size = equation_arrays(table), np.zeros(count), _PARTS // len(table) + 1
    for start in range(0, count, size):
        block = np.arange(start, min(start + size, count))
        own = {name: column.take(block) for name, column in columns.items()}
        parts = _mixed(table, len(block), own, np.empty((len(table), 0)))
        rows, nodes = parts.nonzero()
        values = equations.values(equations.read(own), nodes, rows)
        mixed[block] = np.bincount(rows, parts[rows, nodes] * values)
    return mixed


def _mixed(table: TreeTable, count: int, columns: Mapping[str, Column], outcomes: Array) -> Array:
    """Each row's mixture of the nodes' outcomes; if those are empty, its part at each node."""
    layout, mixing = layout_of(table), table.derived(population_mixing)
    missing = sum(int(np.count_nonzero(column.missing())) for column in columns.values())
    work = count * (layout.depth + outcomes.shape[1]) + min(missing, count) * len(table)
    run = runner(_mix, work=work)
    mixed = np.zeros((count, outcomes.shape[1] or len(table)))

    def serve(blocks: Blocks) -> None:
        stack = np.empty(len(table), np.intp), np.empty(len(table))
        for span, cells in blocks:
            run(layout.routes, cells, mixing, outcomes, stack, mixed[span])

    share_out(serve, layout, count, columns, work=work)
    return mixed


def _outcomes(table: TreeTable) -> NDArray[np.float64]:
    """A row for each node: its class shares, or the one number that it predicts."""
    if table.stats.task == "regression":
        return table.stats.numbers().reshape(-1, 1)
    return shares(cast("Counts", table.stats[0]), table.stats)


def population_mixing(table: TreeTable) -> Mixing:
    """Each node shares out a row as it does the population that the tree is for."""
    return mixing_of(table, _weights(table))


def mixing_of(table: TreeTable, weights: NDArray[Any]) -> Mixing:
    """Each node shares out a row in proportion to these weights of its children."""
    portions = [part for below in table.children for part in proportions(weights[below].tolist())]
    mixes = np.zeros(len(table), bool)
    mixes[table.inner] = list(map(_mixes, table.tests))
    return Mixing(mixes, table.first_edges, table.heads, np.array(portions))


def _weights(table: TreeTable) -> NDArray[Any]:
    """Each node's weight in the population that its probabilities are for."""
    root: Any = table.stats[0]
    if not objective_of(root).states_population:
        return table.stats.each(attrgetter("n"))
    factors = objective_of(root).population_weights(root.labels)
    return table.stats.each(lambda counts: sum(map(mul, cast("Counts", counts).mass, factors)))


def _mixes(test: Question | Multiway) -> bool:
    """Whether a missing cell has no branch of its own here."""
    return None not in test.values if isinstance(test, Multiway) else not isinstance(test, IsKnown)


@kernel
def _mix(
    routes: Routes,
    cells: Cells,
    mixing: Mixing,
    outcomes: Array,
    stack: tuple[Array, Array],
    mixed: Array,
) -> None:
    """Add to each row of `mixed` the outcome of every node where a part of that row stops."""
    mixes, first, heads, portions = mixing
    pending, parts = stack
    for row in range(len(mixed)):
        pending[0], parts[0], top = 0, 1.0, 1
        while top:
            top -= 1
            node, part = pending[top], parts[top]
            leaf = first[node] == first[node + 1]
            cell = 0.0 if leaf else cell_at(node, row, routes, cells)
            named = cell == cell and np.isnan(routes.limits[node])  # a category, where one is due
            if cell != cell and mixes[node]:
                for edge in range(first[node], first[node + 1]):
                    pending[top], parts[top] = heads[edge], part * portions[edge]
                    top += 1
            elif leaf or (named and look_up(node, cell, routes) == NOWHERE):
                if not outcomes.shape[1]:
                    mixed[row, node] = part
                for label in range(outcomes.shape[1]):
                    mixed[row, label] += part * outcomes[node, label]
            else:
                pending[top] = step(node, cell, routes)
                top += 1
