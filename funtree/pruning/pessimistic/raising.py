"""Pessimistic pruning with subtree raising, which has to send the training cases down again.

To try a branch in its parent's place, only its siblings' rows are sent down it: its own are there
already. A row is among the lighter siblings at most log₂ n times, however deep the tree is.
"""

from collections.abc import Generator, Iterable, Mapping
from math import isnan
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from funtree.core.nodes import Leaf, Tree, inner_node, tree_table
from funtree.core.questions import Multiway
from funtree.core.stats import combined
from funtree.data.dataset import Dataset
from funtree.kernels import raising as kernels
from funtree.kernels.cases import SLACK
from funtree.kernels.raising import LEAF, LENIENCE, ROW, Bound
from funtree.kernels.tally import Ints
from funtree.pruning.pessimistic.flow import start, weighed
from funtree.support.jit import runner

T = TypeVar("T")
Recursion: TypeAlias = Generator[Any, T, T]  # yields its recursive calls, and is sent their results

NO_CASES = np.empty((0, 2), np.int64)


class Subtree(NamedTuple):
    """What stands at a place. Only a leaf holds cases."""

    node: int
    branches: Mapping[int, "Subtree"]  # by place
    settled: Ints = NO_CASES
    loose: Ints = NO_CASES
    weight: float = 0.0
    errors: float = 0.0
    settled_errors: float = 0.0  # without the loose cases
    final: bool = False  # pruned, and with no loose cases: it stays so unless more arrive


def prune_and_raise(tree: Tree, data: Dataset, bound: Bound) -> Tree:
    """Prune children first, and let the heaviest replace its parent where that does as well."""
    if isinstance(tree, Leaf):
        weighed(tree.stats, data)  # which refuses any other table
        return tree
    raiser = _Raiser(tree, data, bound)
    pruned = _run(raiser.pruned(0, raiser.unpruned(), raiser.start.loose))
    return _run(raiser.counted(pruned))


class _Raiser:
    def __init__(self, tree: Tree, data: Dataset, bound: Bound) -> None:
        self.table = tree_table(tree)
        self.tests = dict(zip(self.table.inner.tolist(), self.table.tests, strict=True))
        self.start = start(self.table, data, bound)
        self.flow, self.stack = self.start.flow, np.empty((2 * len(data) + 8, 2), np.int64)
        self.any_loose = len(self.start.loose) > 0
        work = 8 * self.table.depth * (len(data) + self.table.depth * len(self.start.loose))
        self.as_leaf = runner(kernels.as_leaf, work=work)
        self.divide = runner(kernels.divide, work=work)
        self.added_errors = runner(kernels.added_errors, work=work)

    def unpruned(self) -> Subtree:
        places, made = self.start.places.tolist(), dict[int, Subtree]()
        for node, children in reversed(list(enumerate(self.table.children))):
            branches = {places[child]: made.pop(child) for child in children}
            made[node] = Subtree(node if children else LEAF, branches, self.start.settled[node])
        return made[0]

    def pruned(self, place: int, tree: Subtree, arriving: Ints) -> Recursion[Subtree]:
        """The best subtree for a place, once more cases have arrived there."""
        weight, as_leaf, settled_errors = self.as_leaf(place, arriving, self.flow, True)
        settling, loose = self.sorted_out(arriving)
        if tree.node == LEAF:
            tree = Subtree(LEAF, {}, _joined([tree.settled, settling]))
        while tree.node != LEAF:
            parts, branches = self.parts(tree.node, arriving), {}
            arriving = settling = NO_CASES  # or a deep tree would hold them once for each level
            for end in sorted(tree.branches.keys() | parts.keys()):
                child = tree.branches.get(end) or Subtree(LEAF, {})
                if end in parts or not child.final:
                    child = yield self.pruned(end, child, parts.pop(end, NO_CASES))
                if child.weight:
                    branches[end] = child
            tree = Subtree(tree.node, branches)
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
                return Subtree(*tree[:4], weight, *errors, final=not len(loose))
            tree = branches[heaviest]
        self.flow.asker[place] = LEAF
        cases = _joined(_settled([tree])), loose
        return Subtree(LEAF, {}, *cases, weight, as_leaf, settled_errors, final=not len(loose))

    def counted(self, tree: Subtree) -> Recursion[Tree]:
        """The subtree as nodes, with exact stats."""
        if tree.node == LEAF:
            return Leaf(self.start.ledger.counts(_joined([tree.settled, tree.loose])))
        children = []
        for child in tree.branches.values():
            children.append((yield self.counted(child)))
        forks, test = self.flow.forks, self.tests[tree.node]
        first = forks.first.item(tree.node)
        branches = [end - first for end in tree.branches]
        if isinstance(test, Multiway):
            values = self.start.levels[tree.node]
            test = Multiway(test.feature, tuple(values[branch] for branch in branches))
        if not forks.shares[tree.node] and forks.default[tree.node] in branches:
            default = branches.index(forks.default[tree.node])  # missing cells went that way
        else:
            weights = [child.stats.n for child in children]
            default = weights.index(max(weights))
        return inner_node(combined(child.stats for child in children), test, default, children)

    def sorted_out(self, cases: Ints) -> tuple[Ints, Ints]:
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


def _heaviest(branches: Mapping[int, Subtree]) -> int:
    """The place of the heaviest branch; the last, on a tie."""
    heaviest, most = LEAF, 0.0
    for place, child in branches.items():
        if child.weight > most - SLACK:
            heaviest, most = place, child.weight
    return heaviest


def _settled(trees: Iterable[Subtree]) -> list[Ints]:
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
