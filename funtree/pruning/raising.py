"""Pessimistic pruning with subtree raising, which has to send the training cases down again.

To try a branch in its parent's place, only its siblings' rows are sent down it: its own are there
already. A row is among the lighter siblings at most log₂ n times, however deep the tree is.

A *place* is the end of a branch, or the root. A `Split` has a branch for every level of its
feature, since raising may bring it levels that it has not met.
"""

from collections.abc import Generator, Iterable, Mapping, Sequence
from itertools import pairwise
from math import isnan
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from funtree.core.bulk import trusted
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import Leaf, Tree, inner_node, tree_table
from funtree.core.questions import AtMost, Multiway, OneOf, Question
from funtree.core.stats import Counts, combined
from funtree.core.stats_column import Positions
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value
from funtree.data.columns import as_categories, is_nominal
from funtree.data.dataset import Dataset
from funtree.data.decimals import wide_enough
from funtree.data.rows import labels_for
from funtree.errors import DataError
from funtree.grow.multiway import as_cases, case_counts, grid_for
from funtree.grow.training import training
from funtree.kernels import raising as kernels
from funtree.kernels.multiway import SLACK, WHOLE
from funtree.kernels.raising import FRACTION, LEAF, LENIENCE, ROW, Branching, Confidence, Flow
from funtree.kernels.tally import Ints
from funtree.routing.descend import DEFAULT, SLOT
from funtree.routing.layout import Layout, lay_out
from funtree.routing.router import complete_columns, packed, route
from funtree.support.jit import runner
from funtree.support.numbers import quotient

T = TypeVar("T")
Recursion: TypeAlias = Generator[Any, T, T]  # yields its recursive calls, and is sent their results

NO_CASES = np.empty((0, 2), np.int64)


class _CaseCounter(NamedTuple):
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


class _Start(NamedTuple):
    """Where raising begins: every row that can settle has reached its leaf."""

    flow: Flow
    counter: _CaseCounter
    places: Positions  # by node
    levels: Mapping[int, Sequence[Value]]  # by Split: the value of each branch
    settled: Sequence[Ints]  # by node: a leaf's cases
    loose: Ints  # the cases that wait at the root


class _Subtree(NamedTuple):
    """What stands at a place. Only a leaf holds cases."""

    node: int
    branches: Mapping[int, "_Subtree"]  # by place
    settled: Ints = NO_CASES
    loose: Ints = NO_CASES
    weight: float = 0.0
    errors: float = 0.0
    settled_errors: float = 0.0  # without the loose cases
    final: bool = False  # pruned, and with no loose cases: it stays so unless more arrive


def prune_and_raise(subject: TreeOrModel, data: Dataset, bound: Confidence) -> Tree:
    """Prune children first, and let the heaviest replace its parent where that does as well."""
    if isinstance(tree := tree_of(subject), Leaf):
        _weighed(tree.stats, data)  # which refuses any other table
        return tree
    raiser = _Raiser(subject, data, bound)
    pruned = _run(raiser.pruned(0, raiser.unpruned(), raiser.start.loose))
    return _run(raiser.counted(pruned))


class _Raiser:
    def __init__(self, tree: TreeOrModel, data: Dataset, bound: Confidence) -> None:
        self.table = tree_table(tree_of(tree))
        self.tests = dict(zip(self.table.inner.tolist(), self.table.tests, strict=True))
        self.start = _start(tree, data, bound)
        self.flow, self.stack = self.start.flow, np.empty((2 * len(data) + 8, 2), np.int64)
        self.any_loose = len(self.start.loose) > 0
        work = 8 * self.table.depth * (len(data) + self.table.depth * len(self.start.loose))
        self.as_leaf = runner(kernels.as_leaf, work=work)
        self.divide = runner(kernels.divide, work=work)
        self.added_errors = runner(kernels.added_errors, work=work)

    def unpruned(self) -> _Subtree:
        places, made = self.start.places.tolist(), dict[int, _Subtree]()
        for node, children in reversed(list(enumerate(self.table.children))):
            branches = {places[child]: made.pop(child) for child in children}
            made[node] = _Subtree(node if children else LEAF, branches, self.start.settled[node])
        return made[0]

    def pruned(self, place: int, tree: _Subtree, arriving: Ints) -> Recursion[_Subtree]:
        """The best subtree for a place, once more cases have arrived there."""
        weight, as_leaf, settled_errors = self.as_leaf(place, arriving, self.flow, True)
        settling, loose = self.by_looseness(arriving)
        if tree.node == LEAF:
            tree = _Subtree(LEAF, {}, _joined([tree.settled, settling]))
        while tree.node != LEAF:
            parts, branches = self.parts(tree.node, arriving), {}
            arriving = settling = NO_CASES  # or a deep tree would hold them once for each level
            for end in sorted(tree.branches.keys() | parts.keys()):
                child = tree.branches.get(end) or _Subtree(LEAF, {})
                if end in parts or not child.final:
                    child = yield self.pruned(end, child, parts.pop(end, NO_CASES))
                if child.weight:
                    branches[end] = child
            tree = _Subtree(tree.node, branches)
            as_is, heaviest = sum(child.errors for child in branches.values()), _heaviest(branches)
            raised = as_leaf
            if branches and branches[heaviest].node != LEAF:
                others = (child for end, child in branches.items() if end != heaviest)
                arriving = _joined([*_settled(others), loose])
                raised = branches[heaviest].settled_errors + self.added(heaviest, arriving)
            if as_leaf <= min(as_is, raised) + LENIENCE:
                break
            if raised > as_is + LENIENCE:
                self.flow.asker[place] = tree.node
                errors = as_is, sum(child.settled_errors for child in branches.values())
                return _Subtree(*tree[:4], weight, *errors, final=not len(loose))
            tree = branches[heaviest]
        self.flow.asker[place] = LEAF
        cases = _joined(_settled([tree])), loose
        return _Subtree(LEAF, {}, *cases, weight, as_leaf, settled_errors, final=not len(loose))

    def counted(self, tree: _Subtree) -> Recursion[Tree]:
        """The subtree as nodes, with exact stats."""
        if tree.node == LEAF:
            return Leaf(self.start.counter.counts(_joined([tree.settled, tree.loose])))
        children = []
        for child in tree.branches.values():
            children.append((yield self.counted(child)))
        branching, test = self.flow.branching, self.tests[tree.node]
        first = branching.first.item(tree.node)
        branches = [end - first for end in tree.branches]
        if isinstance(test, Multiway):
            values = self.start.levels[tree.node]
            test = Multiway(test.feature, tuple(values[branch] for branch in branches))
        if not branching.shares[tree.node] and branching.default[tree.node] in branches:
            default = branches.index(branching.default[tree.node])  # missing cells went that way
        else:
            weights = [child.stats.n for child in children]
            default = weights.index(max(weights))
        return inner_node(combined(child.stats for child in children), test, default, children)

    def by_looseness(self, cases: Ints) -> tuple[Ints, Ints]:
        """The cases that settle, and the loose ones."""
        if not self.any_loose:
            return cases, NO_CASES
        loose = self.flow.loose[cases[:, ROW]]
        return cases[~loose], cases[loose]

    def parts(self, node: int, cases: Ints) -> dict[int, Ints]:
        """The cases that a node sends to each place."""
        parts: dict[int, Ints] = {}
        if not len(cases):
            return parts
        while (top := self.divide(node, cases, self.flow, self.stack)) > len(self.stack):
            self.stack = np.empty((2 * top, 2), np.int64)
        while top:
            size, place = self.stack[top - 1].tolist()
            top -= size + 1
            parts[place] = self.stack[top : top + size].copy()
        return parts

    def added(self, place: int, cases: Ints) -> float:
        """What these cases would add to the errors of the subtree at a place."""
        size = len(cases)
        while True:
            self.stack[:size], self.stack[size] = cases, (size, place)
            if not isnan(errors := self.added_errors(self.stack, size + 1, self.flow)):
                return errors
            self.stack = np.empty((2 * len(self.stack), 2), np.int64)


def _start(subject: TreeOrModel, data: Dataset, bound: Confidence) -> _Start:
    table = tree_table(tree_of(subject))
    counter, source, weight = _weighed(table.stats[0], data)
    count, columns = complete_columns(subject, data)
    split_on = {feature for kind, feature in table.tests.by_topic if kind is Multiway}
    layout = lay_out(table, {name: as_categories(columns[name]).levels for name in split_on})
    readings, reached = layout.read(columns), route(layout, count, columns)
    missing = {name: column.missing() & (weight > 0) for name, column in columns.items()}

    shares, loose = np.zeros(len(table), bool), np.zeros(count, bool)
    if not _sent_whole(table, missing, reached, source, counter):
        nominal = {column.name for column in data.features if is_nominal(column)}
        shares[table.inner] = [_can_share(test, nominal) for test in table.tests]
        loose = np.logical_or.reduce(list(missing.values()))
    branching, places, levels = _branching(table, layout, shares)
    asker = np.full(branching.first[-1], LEAF, np.int32)
    asker[places[table.inner]] = table.inner

    grid, rows = grid_for(weight[source]), source[~loose[source]]
    sums = np.zeros((len(table) + 1, len(counter.labels)))
    on_grid = np.floor(weight[rows] / grid + 0.5).clip(min=1) * grid  # as `weigh` rounds
    np.add.at(sums, (reached[rows] + 1, counter.label[rows]), on_grid)
    sums, settled = sums.cumsum(axis=0), np.zeros((len(asker), len(counter.labels)))
    settled[places] = sums[table.ends] - sums[:-1]

    widest = int(np.diff(branching.first).max()) + 1
    flow = Flow(
        *(layout.routes, branching, packed(readings), counter.label, weight, loose, grid, bound),
        asker=asker,
        settled=settled,
        mass=np.zeros(len(counter.labels)),
        before=np.zeros(widest),
        cursors=np.zeros(widest, np.int64),
        branch=np.zeros(count, np.int32),
    )
    by_leaf = _by_node(rows, reached, len(table))
    return _Start(flow, counter, places, levels, by_leaf, _whole(np.flatnonzero(loose)))


def _weighed(root: Any, data: Dataset) -> tuple[_CaseCounter, Positions, NDArray[np.float64]]:
    """The rows weighed as the tree's stats weigh them, those that count, and each in cases."""
    given = training(data)
    if given.classes and (label := labels_for(data, root))[given.source].min() >= 0:
        cases, weight = as_cases(given), np.zeros(len(data))
        weight[cases.source] = case_counts(cases)
        for rows in cases, given:
            exact = wide_enough(rows.weight, bound=int(rows.weight.sum()) * WHOLE)
            by_row = np.zeros(len(data), exact.dtype)
            by_row[rows.source] = exact
            counter = _CaseCounter(root.labels, label.astype(np.int32), by_row, rows.denominator)
            if counter.counts(_whole(rows.source)) == root:
                return counter, rows.source, weight
    raise DataError(
        "subtree raising needs the table that the tree was grown on, "
        "and the classes in this one do not add up to the tree's"
    )


def _sent_whole(
    table: TreeTable,
    missing: Mapping[str, NDArray[np.bool_]],
    reached: Positions,
    rows: Positions,
    counter: _CaseCounter,
) -> bool:
    """Whether the stats show that the builder sent a row with a missing cell down one branch."""
    if not any(at.any() and table.below(name)[reached[at]].any() for name, at in missing.items()):
        return False
    found = zip(table.arities, table.stats, _by_node(rows, reached, len(table)), strict=True)
    return all(arity or stats.bare == counter.counts(cases) for arity, stats, cases in found)


def _can_share(test: Question | Multiway, nominal: set[str]) -> bool:
    """Whether C4.5 has a rule for a missing cell at this test."""
    if isinstance(test, Multiway):
        return None not in test.values
    return isinstance(test, AtMost) or (isinstance(test, OneOf) and test.feature not in nominal)


def _branching(
    table: TreeTable, layout: Layout, shares: NDArray[np.bool_]
) -> tuple[Branching, Positions, dict[int, Sequence[Value]]]:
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
    return (
        Branching(first, by_level, branch[layout.routes.links[:, DEFAULT]], shares),
        places,
        levels,
    )


def _by_node(rows: Positions, reached: Positions, count: int) -> list[Ints]:
    """The cases that end at each node."""
    rows = rows[np.argsort(reached[rows])]
    cases, edges = _whole(rows), np.searchsorted(reached[rows], np.arange(count + 1)).tolist()
    return [cases[low:high] for low, high in pairwise(edges)]


def _whole(rows: Positions) -> Ints:
    return np.stack([rows, np.full(len(rows), WHOLE)], axis=1)


def _heaviest(branches: Mapping[int, _Subtree]) -> int:
    """The place of the heaviest branch; the last, on a tie."""
    heaviest, most = LEAF, 0.0
    for place, child in branches.items():
        if child.weight > most - SLACK:
            heaviest, most = place, child.weight
    return heaviest


def _settled(trees: Iterable[_Subtree]) -> list[Ints]:
    """The settled cases of every leaf of some subtrees."""
    pending, found = list(trees), []
    while pending:
        tree = pending.pop()
        pending += tree.branches.values()
        found.append(tree.settled)
    return found


def _joined(groups: list[Ints]) -> Ints:
    groups = [group for group in groups if len(group)] or [NO_CASES]
    return groups[0] if len(groups) == 1 else np.concatenate(groups)


def _run(call: Recursion[T]) -> T:
    """Run a recursion on a list instead of the call stack, so that depth is no limit."""
    calls = [call]
    result: Any = None
    while calls:
        try:
            calls.append(calls[-1].send(result))
            result = None
        except StopIteration as finished:
            calls.pop()
            result = finished.value
    return result  # type: ignore[no-any-return]
