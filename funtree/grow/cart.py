"""CART: binary splits, chosen for the least Gini, entropy or squared error.

At each node, unless it is pure or a limit stops it, take the candidate whose two children have the
least impurity between them, and do the same for each child. That is all of the algorithm:

>>> from funtree import candidates, costs, example, stats_of, unfold
>>> def purest(rows):
...     splits = candidates(rows) if costs.gini(stats_of(rows)) else ()
...     return min(splits, key=lambda split: sum(map(costs.gini, split.parts)), default=None)
>>> cart(example("points")) == unfold(example("points"), choose=purest)
True

`cart_table` gets there sooner, in three steps. It sorts each column once. `kernels.binary` finds
each split in one pass over the sorted columns, in floats, and partitions them in place. The records
of those splits then fill a table, whose stats are summed exactly.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from math import inf, log2
from threading import local
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from funtree.core.nodes import Tree, tree_from
from funtree.core.stats import Stats
from funtree.core.stats_column import CountArrays, MomentArrays
from funtree.core.tree_table import TreeTable, binary_table
from funtree.core.values import Value
from funtree.data.dataset import Dataset, Stored
from funtree.data.decimals import Integers
from funtree.grow.builders import thread_safe
from funtree.grow.candidates import Grouping
from funtree.grow.cart_options import CartOptions, Criterion
from funtree.grow.cuts import questions_of
from funtree.grow.linear import linear_table
from funtree.grow.monotone import note_contrary, trends_of, within_bounds
from funtree.grow.sums import node_stats
from funtree.grow.term_search import Grown, splits_on_terms
from funtree.grow.totals import completed
from funtree.grow.training import (
    Training,
    crowded_features,
    kernel_sample,
    kernel_targets,
    kernel_weights,
    least_weight,
    presorted,
    sorted_features,
    training,
    weight_digits,
    with_class_weights,
)
from funtree.kernels.binary import SPLIT, Workspace, split_bounded, split_plain, workspace
from funtree.kernels.bounded import BoundedWork, bounded_work
from funtree.kernels.limits import weight_limit
from funtree.kernels.losses import ENTROPY, PINBALL, POISSON, SQUARED, TWEEDIE, Loss
from funtree.kernels.pooling import MIN_LEVEL
from funtree.kernels.subsets import EXHAUSTIVE
from funtree.kernels.tally import NO_MISSING, Floats, Ints, Records, Sample, Settings
from funtree.objectives.plain import numeric_objective_of, objective_of
from funtree.routing.spans import Indices, Spans
from funtree.stage import stage
from funtree.support.jit import SMALL_WORK, runner
from funtree.support.numbers import Number
from funtree.support.threads import (
    needs_pool,
    out_of_turn,
    stop_if_abandoned,
    thread_count,
    thread_pool,
)

Pending: TypeAlias = tuple[float, ...]  # the fields of a PENDING record

_STEPS_PER_CALL = 30_000_000  # a few hundredths of a second


@thread_safe
@stage
def cart(
    data: Dataset | Stored,
    /,
    *,
    criterion: Criterion | None = None,
    max_depth: int | None = None,
    min_split: int = 2,
    min_leaf: Number | None = None,
    min_weight: Number = 0,
    min_impurity: Number = 0,
    categories: Grouping = "subsets",
    min_level: int = MIN_LEVEL,
    monotone: Mapping[str, int] | None = None,
    label: Value = None,
    threads: int | None = None,
) -> Tree:
    """A binary tree, split until its leaves are pure or a limit stops it.

    `criterion` defaults to "gini" for classes and "squared_error" for regression. A node is left
    whole at `max_depth`, with fewer than `min_split` rows, or with an impurity (Gini index,
    entropy in bits, or variance) of at most `min_impurity`. No leaf has fewer than `min_leaf`
    rows, which is a share of the table if it is below 1, and none weighs less than `min_weight`,
    in the unit of the table's weights or exposure. `categories="one"` tests one level against the
    rest. If a column has more than 32 unordered levels, and some have fewer than `min_level` rows,
    then at each node those with so few there are searched as one, and unseen levels follow them.
    `threads` defaults to every core, and never changes the tree.

    An objective that prices labels weighs each class in the impurity by what can be lost on it,
    for splits and `min_impurity` alike, and `log_loss` makes entropy the default. Under an
    objective on numbers, splits lower that objective's own loss, unless a `criterion` is given,
    and `min_impurity` is still a variance; under one that is stated by terms, it is the mean loss.

    `min_leaf` is 1 by default. Under `objectives.linear` it is a tenth of the table, but from 3 to
    20, and a node is split only where its rows are likelier under two equations than under one.

    `monotone={"age": +1, "debt": -1}` makes the prediction never fall with age and never rise with
    debt, in the tree and all its prunings. For two classes that is the probability of `label`, by
    default the second in sorted order. A `DataWarning` names any trend that the rows run against.
    If they bear out none, labels such as approve and deny are an error that asks for `label`.
    """
    options = CartOptions(
        criterion,
        max_depth,
        min_split,
        min_leaf,
        min_weight,
        min_impurity,
        categories,
        min_level,
        monotone,
        label,
        threads,
    )
    if isinstance(data, Stored):
        return data.cart(options)
    rows = training(data)
    settings = options.settings(data, len(rows), np.bincount(rows.label) if rows.classes else [])
    crowded = crowded_features(rows, settings.min_level)
    if objective_of(data).fits_equations and criterion is None:
        table = linear_table(rows, settings, least_weight(rows, min_weight), crowded)
    else:
        table = cart_table(rows, options, settings, crowded)
    return tree_from(options.stopped(table, data))


def cart_table(
    rows: Training, options: CartOptions, settings: Settings, crowded: Sequence[int]
) -> TreeTable:
    """The tree of these rows. Part of a larger table has its `settings` and `crowded` features."""
    data, order = rows.data, np.arange(len(rows), dtype=np.int32)
    threads = thread_count(options.threads, cells=len(rows) * len(data.features))
    trends = trends_of(options.monotone, data, options.label)
    loss = _loss(data, options.criterion, trends)
    on_terms = None if options.criterion else objective_of(data).term_loss
    calls: Sequence[_Call | Grown] = []
    impure = on_terms or rows.label[0] != rows.label[-1]
    if impure and data.features and settings.max_depth and len(rows) >= settings.min_split:
        keys = sorted_features(rows, threads)
        if loss is not None and loss.kind == PINBALL:  # to keep a node's rows in order of target
            keys = np.vstack([keys, presorted([data.target], rows.source, 1)])
        by_row = _targets(rows, loss), kernel_weights(with_class_weights(rows))
        sample = kernel_sample(rows, keys, *by_row, crowded)
        note_contrary(data, sample, trends, options.label)
        digits = weight_digits(rows, 0 if data.weights is None else options.min_weight)
        if on_terms:
            calls = list(splits_on_terms(rows, sample, settings, on_terms, digits, threads))
        else:
            calls = list(_kernel_calls(rows, sample, settings, loss, digits, threads))
        order = sample.order
        del sample, keys  # they are as large as the data, and the table is about to need the room

    splits, codes = _all_splits(calls, len(rows))
    leaves, spans = _nodes_of(splits, order)
    tests, missing_side = questions_of(rows, splits, codes), splits["missing_side"]
    stats = node_stats(rows, spans)
    inner, weight = np.flatnonzero(leaves > 1), _node_weights(rows, spans, stats)
    heavier = weight[inner + 1] < weight[inner] - weight[inner + 1]  # doubling could overflow
    defaults = np.where(missing_side == NO_MISSING, heavier, missing_side)
    table = binary_table(leaves, stats, tests, defaults)
    table = completed(table, rows)
    return within_bounds(table, rows, spans, trends) if trends else table


def _node_weights(rows: Training, spans: Spans, stats: Sequence[Stats]) -> Integers:
    """The scaled weight of each node. Its stats may spare adding up long integers again."""
    if isinstance(stats, CountArrays):
        return np.asarray(stats.masses.sum(axis=1)[stats.codes])
    return stats.n if isinstance(stats, MomentArrays) else spans.sums(rows.weight)


def _loss(data: Dataset, criterion: str | None, trends: Mapping[str, int]) -> Loss | None:
    """The criterion's loss, or else the objective's. `None` if the plain kernel can lower it."""
    name = criterion or objective_of(data).split_loss
    by_feature = np.array([trends.get(feature, 0) for feature in data.names], dtype=np.int64)
    if name == "pinball":
        level = numeric_objective_of(data).level
        return Loss(PINBALL, max(float(level or 0), 1e-100), by_feature)
    if name == "deviance":
        power = float(numeric_objective_of(data).power)
        return Loss(POISSON if power == 1 else TWEEDIE, power, by_feature)
    return Loss(ENTROPY if name == "entropy" else SQUARED, 0.0, by_feature) if trends else None


def _targets(rows: Training, loss: Loss | None) -> Floats:
    """The targets as floats. Under a `Loss`, in a unit that keeps their squares in range."""
    if loss is None:
        return kernel_targets(rows)
    if rows.classes:
        return rows.label.astype(np.float64)
    if loss.kind in (POISSON, TWEEDIE):
        return np.asarray(rows.target / int(rows.target[-1]), dtype=np.float64)
    targets = kernel_targets(rows)
    return np.asarray(np.ldexp(targets, -np.frexp(np.abs(targets).max())[1]))


class _Call(NamedTuple):
    """What one call of the kernel did."""

    splits: Records
    codes: Ints
    unfinished: list[Pending]
    rows: int


def _kernel_calls(
    rows: Training,
    sample: Sample,
    settings: Settings,
    loss: Loss | None,
    digits: tuple[Floats, Floats],
    threads: int,
) -> Iterator[_Call]:
    """Split the root, and every node below it that can be split.

    Each call does a bounded amount of work, and hands back the nodes that it did not reach. Those
    own disjoint stretches of the columns, so any thread may take any of them, in any order.
    """
    entry: Callable[..., tuple[int, int, int, int]] = split_plain if loss is None else split_bounded
    (features, size), levels = sample.keys.shape, rows.levels
    budget = max(size // 2, 20_000 // features)
    steps = 3 * features + (2 ** min(levels, EXHAUSTIVE) // 8 if settings.classes > 2 else 0)
    expected = size * min(log2(size), settings.max_depth)
    if threads == 1 and steps * expected > SMALL_WORK:  # no work to share out, so fewer calls
        budget = max(budget, _STEPS_PER_CALL // steps)
    entropy = settings.entropy and loss is None
    own, kernel_for = local(), partial(runner, entry, usual_types=not (len(digits[1]) or entropy))

    def arrays(rows_held: int) -> tuple[Workspace, Ints | BoundedWork]:
        seen = np.zeros((2, rows.classes), dtype=np.int64)
        search = seen if loss is None else bounded_work(loss, rows_held)
        limit = weight_limit(*digits, levels)
        return workspace(rows_held, rows.classes, levels, limit, entropy=entropy), search

    def call(kernel: Callable[..., tuple[int, int, int, int]], node: Pending) -> _Call:
        if not hasattr(own, "arrays"):
            own.arrays = arrays(size)
        work, search = own.arrays
        work.stack[0] = node
        with out_of_turn():
            height, splits, codes, spent = kernel(sample, settings, work, budget, search)
        stop_if_abandoned()
        unfinished = work.stack[:height].tolist()
        return _Call(work.splits[:splits].copy(), work.codes[:codes].copy(), unfinished, spent)

    root: Pending = (0, size, 0, 0, -inf, inf)
    if not needs_pool(threads, cells=size * features):
        pending, spent = [root], 0
        while pending:  # a tree that proves deeper than expected may earn the compiled kernel
            yield (done := call(kernel_for(work=steps * max(expected, spent)), pending.pop()))
            pending += done.unfinished
            spent += done.rows
        return
    kernel, (unused, search) = kernel_for(work=steps * expected), arrays(1)
    kernel(sample, settings, unused, -1, search)  # no work, but compiled where Ctrl-C is heard
    with thread_pool(threads) as pool:

        def call_and_share(node: Pending) -> tuple[_Call, list[Future[Any]]]:
            done = call(kernel, node)  # a thread that waited for the caller to share would idle
            return done, [pool.submit(call_and_share, below) for below in done.unfinished]

        running = [pool.submit(call_and_share, root)]
        while running:
            done, more = running.pop().result()
            running += more
            yield done


def _all_splits(calls: Sequence[_Call | Grown], rows: int) -> tuple[Records, Ints]:
    """The splits in preorder (by where their rows start, the longest first), and their codes."""
    splits, codes, written = [np.empty(0, SPLIT)], [np.empty(0, np.int64)], 0
    for call in calls:
        call.splits["first_code"] += written
        splits.append(call.splits)
        codes.append(call.codes)
        written += len(call.codes)
    # numpy would copy records a field at a time.
    joined = np.concatenate([each.view(np.int64) for each in splits]).view(SPLIT)
    return joined.take(np.argsort(joined["start"] * rows - joined["end"])), np.concatenate(codes)


def _nodes_of(splits: Records, order: NDArray[np.int32]) -> tuple[Indices, Spans]:
    """Each node's number of leaves, and its rows. The nodes are in preorder, as the splits are."""
    start, middle, end = splits["start"], splits["middle"], splits["end"]
    leaves_before = np.cumsum(np.bincount(np.append(middle, len(order))))
    left = np.arange(len(splits)) + leaves_before[start] + 1
    right = left + 2 * (leaves_before[middle] - leaves_before[start]) - 1
    first, last = bounds = np.zeros((2, 2 * len(splits) + 1), np.intp)
    first[left], first[right] = start, middle
    last[left], last[right], last[0] = middle, end, len(order)
    return leaves_before[last] - leaves_before[first], Spans(order.astype(np.intp), bounds)
