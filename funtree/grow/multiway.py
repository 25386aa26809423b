"""ID3 and C4.5: trees with a branch for each value of the most informative feature.

Both run `kernels.multiway`, which gives a record for each node and the cases that reach each leaf.
The records fill a table, and the cases are summed exactly for its stats.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from fractions import Fraction
from functools import partial
from math import frexp, gcd, ldexp, log2
from threading import local
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np
from attrs import evolve

from funtree import measures
from funtree.core.nodes import Tree, tree_from
from funtree.core.questions import Multiway, Question
from funtree.core.tree_table import TreeTable
from funtree.core.values import plain
from funtree.data.columns import MISSING, Categories, Column, Numbers, is_nominal
from funtree.data.dataset import Dataset, check_dataset
from funtree.data.decimals import Integers, wide_enough
from funtree.errors import DataError, option
from funtree.grow.builders import splits_by_entropy
from funtree.grow.custom import unfold
from funtree.grow.cuts import at_most, midpoints, midway, up_to_levels
from funtree.grow.sums import class_masses, counts
from funtree.grow.training import Training, depth_limit, kernel_weights, sorted_features, training
from funtree.kernels.multiway import (
    BLOCK,
    C45,
    CASE,
    GAIN,
    NODE,
    RATIO,
    WHOLE,
    FeatureScores,
    MultiwaySettings,
    MultiwayWork,
    split_blocks,
)
from funtree.kernels.tally import MISSING_RANK, Floats, Ints, Records, Tally, blank_tally
from funtree.stage import stage
from funtree.support.digits import Digits
from funtree.support.jit import runner
from funtree.support.numbers import Number, finite, non_negative
from funtree.support.threads import needs_pool, stop_flag, thread_count, thread_pool

N = TypeVar("N")
T = TypeVar("T")
Score: TypeAlias = Callable[..., Number]

_BUDGET = 1 << 21  # cells for one call of the kernel


@splits_by_entropy
@stage
def id3(
    data: Dataset,
    /,
    *,
    score: Score = measures.gain,
    min_gain: Number = 0,
    max_depth: int | None = None,
) -> Tree:
    """A multiway tree on categorical features. A missing cell is a value of its own.

    A node stays a leaf when it is pure, when no feature varies in it, or when the best score is
    below `min_gain`. `score=measures.gain_ratio` gives the textbook's C4.5. Any other function of
    `(values, labels)` will do, at Python's speed; on weighted data it also gets `weights=`.
    Higher is better, and a negative score never splits.
    """
    classes_of(data, "id3")
    columns = list(map(_categorical, data.features))
    data = evolve(data, features=tuple(columns))
    rows = training(data)
    if not callable(score):
        raise ValueError(f"score must be a function, such as measures.gain, not {score!r}")
    floor, limit = non_negative("min_gain", min_gain), depth_limit(max_depth)
    if score is not measures.gain and score is not measures.gain_ratio:
        # In canonical order, so that a score which adds floats ignores the order of the rows.
        choose = partial(_best_feature, score=score, floor=floor)
        return unfold(data.part(rows.source), choose=choose, max_depth=limit)
    method = GAIN if score is measures.gain else RATIO
    settings = MultiwaySettings(
        method, rows.classes, data.weights is not None, limit, float(floor), 0.0
    )
    every = [True] * len(columns)
    records, masses = _grow_records(rows, settings, kernel_weights(rows), every, every)
    table, _ = _table(rows, records, masses, thresholds={})
    return tree_from(table)


def _best_feature(data: Dataset, *, score: Score, floor: Fraction) -> str | None:
    """The first of the highest score, among the features that vary in an impure node."""
    labels = data.target.cells()
    if len(set(labels)) < 2:
        return None
    options = {} if data.weights is None else {"weights": data.weights.cells()}
    scores = {
        column.name: finite(f"the score of {column.name!r}", score(cells, labels, **options))
        for column in data.features
        if len(set(cells := column.cells())) > 1
    }
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best is not None and scores[best] >= floor else None


def _categorical(column: Column) -> Categories:
    if isinstance(column, Categories):
        return column
    if column.missing().all():
        return Categories(column.name, np.full(len(column), MISSING, dtype=np.int32), ())
    raise DataError(
        f"id3 splits only on categories, and the column {column.name!r} is numeric: "
        "list it in "
        + option("categorical")
        + ", or use "
        + option("learner", "c45", python="c45")
        + " or "
        + option("learner", "cart", python="cart")
    )


@splits_by_entropy
@stage
def c45(data: Dataset, /, *, min_cases: Number = 2, max_depth: int | None = None) -> Tree:
    """An unpruned C4.5 tree: multiway on categories, binary on numbers.

    A split needs two branches with `min_cases` of known weight each. Weights count cases; if they
    average less than a half they are first scaled to a mean of 1, and the tree's stats with them.
    A case with a missing cell is shared among the branches. Follow it with `prune_pessimistic`.

    The split has the highest gain ratio among features of at least average gain, less 0.001.
    Features with 0.3 levels a row or more do not count towards that average, unless all are such.
    A side of a threshold needs a tenth of the known weight per class, at least `min_cases` and
    otherwise at most 25, and the node needs twice that many rows. A threshold's gain is reduced by
    log2(possible cuts) / weight, and it lies at the table's largest value that is not above the
    midpoint. Subtrees that save no more than 0.001 of a training error are collapsed.
    """
    rows = as_cases(training(data))
    classes_of(data, "c45")
    least = non_negative("min_cases", min_cases)
    if not least:
        raise ValueError("min_cases must be above 0")
    weighted, limit = data.weights is not None, depth_limit(max_depth)
    settings = MultiwaySettings(C45, rows.classes, weighted, limit, 0.0, float(least))
    nominal = [is_nominal(column) for column in data.features]
    records, masses = _grow_records(rows, settings, case_counts(rows), nominal, _averaged(rows))
    table, saved = _table(rows, records, masses, _thresholds(rows, records))
    return tree_from(table.collapsed(saved <= rows.denominator * WHOLE // 1000))


def as_cases(rows: Training) -> Training:
    """The rows with weights that count cases, for methods whose rules are stated in cases.

    Weights that average less than half a case are shares and not counts, so they are scaled to a
    mean of 1. Any others are taken as they are.
    """
    total = int(rows.weight.sum())
    if total > 10**100 * rows.denominator:
        raise DataError("C4.5 counts weights as cases, and more than 1e100 are too many")
    if 2 * total >= len(rows) * rows.denominator:
        return rows
    weight = rows.weight // np.gcd.reduce(rows.weight)
    total = int(weight.sum())
    common = gcd(total, len(rows))
    weight = wide_enough(weight, bound=total * len(rows)) * (len(rows) // common)
    return evolve(rows, scaled_weight=Digits.of(weight), denominator=total // common)


def case_counts(rows: Training) -> Floats:
    """The weights in full, since C4.5's rules are in cases and not in shares."""
    weight = wide_enough(rows.weight, bound=max(int(rows.weight.sum()), rows.denominator) << 10)
    return np.asarray(weight / rows.denominator, dtype=np.float64)


def _averaged(rows: Training) -> list[bool]:
    """Features with very many levels gain by chance, and are left out of the average gain."""
    cases = Fraction(int(rows.weight.sum()), rows.denominator)
    few = [not is_nominal(c) or 10 * len(c.levels) < 3 * cases for c in rows.data.features]
    return few if any(few) else [True] * len(few)


def _thresholds(rows: Training, records: Records) -> dict[int, Question]:
    tests: dict[int, Question] = {}
    for feature, column in enumerate(rows.data.features):
        at = np.flatnonzero(records["feature"] == feature)
        if len(at) and not is_nominal(column):
            low, high = records["row_below"][at], records["row_above"][at]
            made = _at_training_values(column.take(rows.source), low, high)
            tests.update(zip(at.tolist(), made, strict=True))
    return tests


def _at_training_values(column: Column, low: Ints, high: Ints) -> Sequence[Question]:
    """Tests at the largest value in the whole table that is not above each pair's midpoint."""
    if isinstance(column, Numbers):
        values, middles = np.sort(column.values), midpoints(column.values[low], column.values[high])
        return at_most(column, (values[values.searchsorted(middles, "right") - 1] + 0.0).tolist())
    codes, a, b = np.unique(column.codes), column.codes[low], column.codes[high]
    if isinstance(column, Categories):
        return up_to_levels(column, codes[codes.searchsorted((a + b) // 2, "right") - 1].tolist())
    levels = column.levels
    middles = np.array(list(map(midway, levels[a], levels[b])), dtype=levels.dtype)
    below = levels.searchsorted(middles, "right") - 1
    return at_most(column, map(plain, levels[codes[codes.searchsorted(below, "right") - 1]]))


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


def _grow_records(
    rows: Training,
    settings: MultiwaySettings,
    weight: Floats,
    nominal: list[bool],
    averaged: list[bool],
) -> tuple[Records, Integers]:
    """The nodes' records, parents first, and the leaves' masses in 1 / (denominator · WHOLE)."""
    size, features = len(rows), len(nominal)
    threads = thread_count(None, cells=size * features)
    block = np.empty((features + 2, size), dtype=np.int64)
    block[:-2] = sorted_features(rows, threads)
    block[-2], block[-1] = np.arange(size), WHOLE
    exact = wide_enough(rows.weight, bound=int(rows.weight.sum()) * WHOLE)
    kernel = runner(split_blocks, work=4 * features * size * log2(size))
    kinds, own = np.array([nominal, averaged], dtype=bool), local()

    def arrays() -> tuple[MultiwayWork, FeatureScores, Tally]:
        gain, ratio = np.zeros((2, features))
        scores = FeatureScores(kinds[0], kinds[1], gain, ratio, np.zeros(features, dtype=np.int64))
        return _workspace(rows, weight), scores, blank_tally(size, rows.classes)

    def visit(node: _PendingBlock) -> tuple[tuple[Records, Integers], list[_PendingBlock]]:
        """Grow from a node for one budget, and hand back the nodes that still wait, in order."""
        if not hasattr(own, "work"):
            own.work, own.stack = arrays(), np.empty(0, dtype=np.int64)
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
        masses = class_masses(cases["leaf"], label, mass, (nodes, rows.classes))
        blocks = np.split(own.stack[:top].copy(), np.cumsum(pending["size"]) * (features + 2))
        waiting = list(map(_PendingBlock, pending.tolist(), blocks))[::-1]
        return (work.nodes[:nodes].copy(), masses), waiting

    if pooled := needs_pool(threads, cells=size * features):
        kernel(block.ravel(), 0, 0, settings, *arrays(), 0)  # compiles it where Ctrl-C is heard
    root = _PendingBlock((size, 0, 0), block.ravel())
    records, masses = zip(*_in_preorder(visit, root, threads if pooled else 0), strict=True)
    return np.concatenate(records), np.concatenate(masses)


class _PendingBlock(NamedTuple):
    """A node that waits to be split, with its part of the kernel's stack."""

    pending: tuple[int, ...]  # the fields of a BLOCK record
    block: Ints


def _in_preorder(visit: Callable[[N], tuple[T, list[N]]], root: N, threads: int) -> Iterator[T]:
    """What visiting each node gives, parents first. Threads take the next few nodes early.

    No more than that are begun, since a whole level of shared cases may not fit in memory. With
    no threads, the caller visits them all.
    """
    waiting: list[Any] = [root]
    with thread_pool(threads or 1) as pool:
        while waiting:
            for i in range(max(len(waiting) - 2 * threads, 0), len(waiting))[::-1]:
                if not isinstance(waiting[i], Future):
                    waiting[i] = pool.submit(visit, waiting[i])
            result, below = waiting.pop().result() if threads else visit(waiting.pop())
            waiting += reversed(below)
            yield result


def _workspace(rows: Training, weight: Floats) -> MultiwayWork:
    size, branches = len(rows), rows.levels + 3
    return MultiwayWork(
        rows.label,
        weight,
        grid_for(weight),
        seen=np.zeros((2, rows.classes), dtype=np.int64),
        branch=np.empty(size, dtype=np.int32),
        starts=np.zeros(branches, dtype=np.int64),
        before=np.zeros(branches),
        cursors=np.zeros(branches, dtype=np.int64),
        pending=np.zeros(size, dtype=BLOCK),  # each has a row that no later one has
        nodes=np.zeros(min(2 * size, 1 << 12), dtype=NODE),
        cases=np.empty(size, dtype=CASE),
        stop=stop_flag(),
    )


def _table(
    rows: Training, records: Records, masses: Integers, thresholds: Mapping[int, Question]
) -> tuple[TreeTable, Integers]:
    """The tree of these records, and the training errors that each node's subtree saves.

    `thresholds` has the question of each binary node, by position.
    """
    shape = TreeTable(records["children"], (), (), ())

    def over_subtrees(by_leaf: Integers) -> Integers:
        running = np.cumsum(np.concatenate([by_leaf[:1] * 0, by_leaf]), axis=0)
        return np.asarray(running[shape.ends] - running[:-1])

    errors_below = over_subtrees(masses.sum(axis=1) - masses.max(axis=1))
    masses = over_subtrees(masses)
    weights = masses.sum(axis=1)
    weight, code, feature = weights.tolist(), records["value"].tolist(), records["feature"].tolist()
    tests, defaults = list[Question | Multiway](), []
    for position in shape.inner.tolist():
        below = shape.children[position]
        default = below.index(max(below, key=weight.__getitem__))
        if position in thresholds:
            tests.append(thresholds[position])
        else:
            column = cast("Categories", rows.data.features[feature[position]])
            values = [None if code[i] == MISSING_RANK else column.levels[code[i]] for i in below]
            tests.append(Multiway(column.name, tuple(values)))
            default = len(values) - 1 if values[-1] is None else default
        defaults.append(default)
    stats = counts(rows.data, masses, rows.denominator * WHOLE)
    table = TreeTable(shape.arities, stats, tests, defaults)
    return table, weights - masses.max(axis=1) - errors_below
