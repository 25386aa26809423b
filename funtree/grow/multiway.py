"""Running the multiway kernel, and freezing what it grows. ID3 and C4.5 share this."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from math import frexp, ldexp, log2
from threading import local
from typing import Any, NamedTuple, TypeVar

import numpy as np

from funtree.core.bulk import many, trusted
from funtree.core.nodes import Binary, Leaf, Split, Tree
from funtree.core.questions import Question
from funtree.data.columns import Categories, Column
from funtree.data.dataset import Dataset, check_dataset
from funtree.data.decimals import Integers, wide_enough
from funtree.errors import DataError, option
from funtree.grow import sums
from funtree.grow.presort import presorted
from funtree.grow.training import Training, blank_tally
from funtree.kernels.cases import WHOLE
from funtree.kernels.information import Scores, Settings
from funtree.kernels.multiway import CASE, NODE, PENDING, Workspace, grow
from funtree.kernels.tally import GAP, Floats, Ints, Records
from funtree.support.jit import runner
from funtree.support.threads import thread_count, thread_pool

N = TypeVar("N")
T = TypeVar("T")

_BUDGET = 1 << 21  # cells for one call of the kernel; Ctrl-C is heard only between calls


def classes_of(data: Dataset, builder: str) -> Categories:
    """The target, provided that it is classes under no objective."""
    check_dataset(data)
    target = data.target
    if not isinstance(target, Categories):
        raise DataError(
            f"{builder} needs classes, but {target.name!r} is a regression target: "
            "use cart, or give " + option("task", "classification")
        )
    if data.objective is not None:
        raise DataError(f"{builder} cannot honour the objective {data.objective}: use cart")
    return target


def grid_for(weight: Floats) -> float:
    """The finest power of two in which every sum of these weights is exact."""
    return ldexp(1.0, max(frexp(float(weight.sum()))[1], 0) - 52)


def grow_records(
    rows: Training, settings: Settings, weight: Floats, nominal: list[bool], averaged: list[bool]
) -> tuple[Records, Integers]:
    """The nodes' records, parents first, and the leaves' masses in 1 / (denominator · WHOLE)."""
    size, features = len(rows), len(nominal)
    threads = thread_count(None, cells=size * features)
    block = np.empty((features + 2, size), dtype=np.int64)
    block[:-2] = presorted(rows.data.features, rows.source, threads)
    block[-2], block[-1] = np.arange(size), WHOLE
    exact = wide_enough(rows.weight, bound=int(rows.weight.sum()) * WHOLE)
    kernel = runner(grow, work=4 * features * size * log2(size))
    kinds, own = np.array([nominal, averaged], dtype=bool), local()

    def visit(node: _Waiting) -> tuple[tuple[Records, Integers], list[_Waiting]]:
        """Grow from a node for one budget, and hand back the nodes that still wait, in order."""
        if not hasattr(own, "work"):
            gain, ratio = np.zeros((2, features))
            scores = Scores(kinds[0], kinds[1], gain, ratio, np.zeros(features, dtype=np.int64))
            own.work = _workspace(rows, weight), scores, blank_tally(size, rows.classes)
            own.stack = np.empty(0, dtype=np.int64)
        (work, scores, tally), top, needed = own.work, len(node.block), 2 * len(node.block)
        work.pending[0], height, nodes = node.pending, 1, 0
        while not nodes:
            if needed > len(own.stack):
                own.stack = np.empty(
                    5 * needed // 4 + (features + 2) * min(size, 1 << 14), np.int64
                )
            own.stack[:top] = node.block
            top, height, nodes, settled, needed = kernel(
                own.stack, top, height, settings, work, scores, tally, _BUDGET
            )
        cases, pending = work.cases[:settled], work.pending[:height]
        label, mass = rows.label[cases["row"]], exact[cases["row"]] * cases["fraction"]
        masses = sums.class_masses(cases["leaf"], label, mass, (nodes, rows.classes))
        blocks = np.split(own.stack[:top].copy(), np.cumsum(pending["size"]) * (features + 2))
        waiting = list(map(_Waiting, pending.tolist(), blocks))[::-1]
        return (work.nodes[:nodes].copy(), masses), waiting

    records, masses = zip(
        *_in_preorder(visit, _Waiting((size, 0, 0), block.ravel()), threads), strict=True
    )
    return np.concatenate(records), np.concatenate(masses)


class _Waiting(NamedTuple):
    pending: tuple[int, ...]  # the fields of a PENDING record
    block: Ints


def _in_preorder(visit: Callable[[N], tuple[T, list[N]]], root: N, threads: int) -> Iterator[T]:
    """What visiting each node gives, parents first. Threads take the next few nodes early.

    No more than that are begun, since a whole level of shared cases may not fit in memory.
    """
    waiting: list[Any] = [root]
    with thread_pool(threads) as pool:
        while waiting:
            for i in range(max(len(waiting) - 2 * threads, 0), len(waiting))[::-1]:
                if threads > 1 and not isinstance(waiting[i], Future):
                    waiting[i] = pool.submit(visit, waiting[i])
            result, below = waiting.pop().result() if threads > 1 else visit(waiting.pop())
            waiting += reversed(below)
            yield result


def freeze(
    rows: Training,
    records: Records,
    masses: Integers,
    tests: dict[int, Question],
    keep: Callable[[int, int], bool],
) -> Tree:
    """The tree of these records. `tests` holds the question of each binary node.

    `keep(errors as a leaf, errors of the subtree)` says whether a split stays.
    """
    children, masses, subtree_errors = _sum_up(records, masses)
    stats = sums.counts(
        classes_of(rows.data, "a multiway tree").levels, masses, rows.denominator * WHOLE
    )
    weights = masses.sum(axis=1)
    errors, weight = (weights - masses.max(axis=1)).tolist(), weights.tolist()
    value, feature = records["value"].tolist(), records["feature"].tolist()
    built: list[Tree] = [*many(Leaf, len(stats), stats=stats)]
    for i, below in reversed(list(enumerate(children))):
        if not below or not keep(errors[i], subtree_errors[i]):
            continue
        subtrees = tuple(map(built.__getitem__, below))
        default = below.index(max(below, key=weight.__getitem__))
        if i in tests:
            built[i] = trusted(Binary, stats[i], tests[i], *subtrees, default)
        else:
            column = rows.data.features[feature[i]]
            values = _values(column, [value[child] for child in below])
            default = len(values) - 1 if values[-1] is None else default
            built[i] = trusted(Split, stats[i], column.name, values, subtrees, default)
    return built[0]


def _values(column: Column, codes: list[int]) -> tuple[object, ...]:
    assert isinstance(column, Categories)
    levels = column.levels
    return tuple([None if code == GAP else levels[code] for code in codes])


def _sum_up(records: Records, masses: Integers) -> tuple[list[list[int]], Integers, list[int]]:
    """Each node's children, its masses, and the errors of the leaves below it."""
    counts = records["children"].tolist()
    children: list[list[int]] = [[]] * len(counts)
    ends = list(range(1, len(counts) + 1))
    waiting: list[int] = []
    for i in reversed(range(len(counts))):
        if counts[i]:
            children[i] = [waiting.pop() for _ in range(counts[i])]
            ends[i] = ends[children[i][-1]]
        waiting.append(i)
    runs = np.arange(len(counts)), np.array(ends)
    errors = sums.over_runs(masses.sum(axis=1) - masses.max(axis=1), *runs)
    return children, sums.over_runs(masses, *runs), errors.tolist()


def _workspace(rows: Training, weight: Floats) -> Workspace:
    size, branches = len(rows), rows.levels + 3
    return Workspace(
        rows.label,
        weight,
        grid_for(weight),
        seen=np.zeros((2, rows.classes), dtype=np.int64),
        branch=np.empty(size, dtype=np.int32),
        starts=np.zeros(branches, dtype=np.int64),
        before=np.zeros(branches),
        cursors=np.zeros(branches, dtype=np.int64),
        pending=np.zeros(size, dtype=PENDING),  # each has a row that no later one has
        nodes=np.zeros(min(2 * size, 1 << 12), dtype=NODE),
        cases=np.empty(size, dtype=CASE),
    )
