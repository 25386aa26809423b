"""A tree and its training table, set out for the kernels of subtree raising.

A *place* is the end of a branch, or the root. A `Split` has a branch for every level of its
feature, since raising may bring it levels that it has not met.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from funtree.core.bulk import trusted
from funtree.core.nodes import tree_from
from funtree.core.questions import AtMost, Multiway, OneOf, Question
from funtree.core.schema import implied_schema
from funtree.core.stats import Counts
from funtree.core.stats_column import Positions
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value
from funtree.data.columns import as_categories, is_nominal
from funtree.data.dataset import Dataset
from funtree.data.decimals import wide_enough
from funtree.data.rows import columns_for, labels_for
from funtree.errors import DataError
from funtree.grow.c45 import case_counts
from funtree.grow.multiway import grid_for
from funtree.grow.training import as_cases, training
from funtree.kernels.cases import WHOLE
from funtree.kernels.raising import FRACTION, LEAF, ROW, Bound, Flow, Forks
from funtree.kernels.tally import Ints
from funtree.routing.descend import DEFAULT, SLOT
from funtree.routing.layout import Layout, lay_out
from funtree.routing.router import packed, route
from funtree.support.numbers import quotient


class Ledger(NamedTuple):
    """Exact counting of cases."""

    labels: tuple[Value, ...]
    label: NDArray[np.int32]  # by row
    weight: NDArray[Any]  # by row, in units of 1 / denominator
    denominator: int

    def counts(self, cases: Ints) -> Counts:
        row, mass = cases[:, ROW], np.zeros(len(self.labels), self.weight.dtype)
        np.add.at(mass, self.label[row], self.weight[row] * cases[:, FRACTION])
        unit = self.denominator * WHOLE
        return trusted(Counts, self.labels, tuple(quotient(m, unit) for m in mass.tolist()), None)


class Start(NamedTuple):
    """Where raising begins: every row that can settle has reached its leaf."""

    flow: Flow
    ledger: Ledger
    places: Positions  # by node
    levels: Mapping[int, Sequence[Value]]  # by Split: the value of each branch
    settled: Sequence[Ints]  # by node: a leaf's cases
    loose: Ints  # the cases that wait at the root


def start(table: TreeTable, data: Dataset, bound: Bound) -> Start:
    ledger, source, weight = weighed(table.stats[0], data)
    count, columns = columns_for(data, implied_schema(tree_from(table)))
    split_on = {feature for kind, feature in table.tests.by_topic if kind is Multiway}
    layout = lay_out(table, {name: as_categories(columns[name]).levels for name in split_on})
    readings, reached = layout.read(columns), route(layout, count, columns)
    gaps = {name: column.missing() & (weight > 0) for name, column in columns.items()}

    shares, loose = np.zeros(len(table), bool), np.zeros(count, bool)
    if not _sent_whole(table, gaps, reached, source, ledger):
        nominal = {column.name for column in data.features if is_nominal(column)}
        shares[table.inner] = [_can_share(test, nominal) for test in table.tests]
        loose = np.logical_or.reduce(list(gaps.values()))
    forks, places, levels = _forks(table, layout, shares)
    asker = np.full(forks.first[-1], LEAF, np.int32)
    asker[places[table.inner]] = table.inner

    grid, rows = grid_for(weight[source]), source[~loose[source]]
    sums = np.zeros((len(table) + 1, len(ledger.labels)))
    on_grid = np.floor(weight[rows] / grid + 0.5).clip(min=1) * grid  # as `weigh` rounds
    np.add.at(sums, (reached[rows] + 1, ledger.label[rows]), on_grid)
    sums, settled = sums.cumsum(axis=0), np.zeros((len(asker), len(ledger.labels)))
    settled[places] = sums[table.ends] - sums[:-1]

    widest = int(np.diff(forks.first).max()) + 1
    flow = Flow(
        *(layout.routes, forks, packed(readings), ledger.label, weight, loose, grid, bound),
        asker=asker,
        settled=settled,
        mass=np.zeros(len(ledger.labels)),
        before=np.zeros(widest),
        cursors=np.zeros(widest, np.int64),
        branch=np.zeros(count, np.int32),
    )
    by_leaf = _by_node(rows, reached, len(table))
    return Start(flow, ledger, places, levels, by_leaf, _whole(np.flatnonzero(loose)))


def weighed(root: Any, data: Dataset) -> tuple[Ledger, Positions, NDArray[np.float64]]:
    """The rows weighed as the tree's stats weigh them, those that count, and each in cases."""
    given = training(data)
    if given.classes and (label := labels_for(data, root.labels))[given.source].min() >= 0:
        cases, weight = as_cases(given), np.zeros(len(data))
        weight[cases.source] = case_counts(cases)
        for rows in cases, given:
            exact = wide_enough(rows.weight, bound=int(rows.weight.sum()) * WHOLE)
            by_row = np.zeros(len(data), exact.dtype)
            by_row[rows.source] = exact
            ledger = Ledger(root.labels, label.astype(np.int32), by_row, rows.denominator)
            if ledger.counts(_whole(rows.source)) == root:
                return ledger, rows.source, weight
    raise DataError(
        "subtree raising needs the table that the tree was grown on, "
        "and the classes in this one do not add up to the tree's"
    )


def _sent_whole(
    table: TreeTable,
    gaps: Mapping[str, NDArray[np.bool_]],
    reached: Positions,
    rows: Positions,
    ledger: Ledger,
) -> bool:
    """Whether the stats show that the builder sent a row with a missing cell down one branch."""
    if not any(gap.any() and table.below(name)[reached[gap]].any() for name, gap in gaps.items()):
        return False
    found = zip(table.arities, table.stats, _by_node(rows, reached, len(table)), strict=True)
    return all(arity or stats.bare == ledger.counts(cases) for arity, stats, cases in found)


def _can_share(test: Question | Multiway, nominal: set[str]) -> bool:
    """Whether C4.5 has a rule for a missing cell at this test."""
    if isinstance(test, Multiway):
        return None not in test.values
    return isinstance(test, AtMost) or (isinstance(test, OneOf) and test.feature not in nominal)


def _forks(
    table: TreeTable, layout: Layout, shares: NDArray[np.bool_]
) -> tuple[Forks, Positions, dict[int, Sequence[Value]]]:
    """The branches of every node, each node's place, and the values of each Split's branches."""
    codes: list[Any] = [getattr(slot, "codes", ()) for slot in layout.slots]
    values = list(map(tuple, codes))
    ways, branch = table.arities.copy(), np.zeros(len(table), np.intp)
    branch[table.heads[table.first_edges[table.inner] + 1]] = 1
    levels: dict[int, Sequence[Value]] = {}
    for node, test in zip(table.inner.tolist(), table.tests, strict=True):
        if isinstance(test, Multiway):
            slot = layout.routes.links[node, SLOT]
            levels[node], ways[node] = values[slot], len(values[slot])
            branch[table.children[node]] = [codes[slot][value] for value in test.values]
    first = np.cumsum([1, *ways.tolist()])
    by_level = np.isin(np.arange(len(table)), list(levels))
    places = np.append(0, first[table.parents[1:]] + branch[1:])
    return Forks(first, by_level, branch[layout.routes.links[:, DEFAULT]], shares), places, levels


def _by_node(rows: Positions, reached: Positions, count: int) -> list[Ints]:
    """The cases that end at each node."""
    rows = rows[np.argsort(reached[rows])]
    cases, edges = _whole(rows), np.searchsorted(reached[rows], np.arange(count + 1)).tolist()
    return [cases[low:high] for low, high in pairwise(edges)]


def _whole(rows: Positions) -> Ints:
    return np.stack([rows, np.full(len(rows), WHOLE)], axis=1)
