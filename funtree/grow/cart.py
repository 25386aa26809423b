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
from concurrent.futures import FIRST_COMPLETED, wait
from decimal import Decimal
from math import ceil, inf, log2
from numbers import Integral, Real
from operator import mul
from threading import local
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from funtree import costs
from funtree.core.nodes import Tree, tree_from
from funtree.core.questions import IsKnown
from funtree.core.stats import Stats
from funtree.core.tree_table import TreeTable, binary_table
from funtree.data.columns import Categories, is_nominal
from funtree.data.dataset import Dataset, Stored
from funtree.errors import DataError, whole
from funtree.grow.builders import thread_safe
from funtree.grow.candidates import Grouping, one_against_rest
from funtree.grow.cuts import questions_of
from funtree.grow.sums import node_stats, predicting
from funtree.grow.training import (
    NO_LIMIT,
    Training,
    class_factors,
    crowded_features,
    depth_limit,
    feature_named,
    kernel_sample,
    kernel_targets,
    kernel_weights,
    presorted,
    training,
    with_class_weights,
)
from funtree.kernels.binary import SPLIT, split_bounded, split_plain, workspace
from funtree.kernels.bounded import bounded_work
from funtree.kernels.losses import ENTROPY, PINBALL, POISSON, SQUARED, Loss
from funtree.kernels.pooling import MIN_LEVEL
from funtree.kernels.subsets import EXHAUSTIVE
from funtree.kernels.tally import NO_MISSING, Floats, Ints, Records, Sample, Settings
from funtree.objectives.plain import class_objective_of, numeric_objective_of, objective_of
from funtree.routing.spans import Indices, Spans
from funtree.stage import stage
from funtree.support.jit import SMALL_WORK, runner
from funtree.support.numbers import Number, exact, non_negative
from funtree.support.threads import thread_count, thread_pool

Criterion: TypeAlias = Literal["gini", "entropy", "squared_error"]
Pending: TypeAlias = tuple[float, ...]  # the fields of a PENDING record

_COSTS = {"gini": costs.gini, "entropy": costs.entropy, "squared_error": costs.error}
_STEPS_PER_CALL = 30_000_000  # a few hundredths of a second, after which Ctrl-C is heard


@thread_safe
@stage
def cart(
    data: Dataset | Stored,
    /,
    *,
    criterion: Criterion | None = None,
    max_depth: int | None = None,
    min_split: int = 2,
    min_leaf: Number = 1,
    min_impurity: Number = 0,
    categories: Grouping = "subsets",
    min_level: int = MIN_LEVEL,
    monotone: Mapping[str, int] | None = None,
    threads: int | None = None,
) -> Tree:
    """A binary tree, split until its leaves are pure or a limit stops it.

    `criterion` defaults to "gini" for classes and "squared_error" for regression. A node is left
    whole at `max_depth`, with fewer than `min_split` rows, or with an impurity (Gini index,
    entropy in bits, or variance) of at most `min_impurity`. No leaf has fewer than `min_leaf`
    rows, which is a share of the table if it is below 1. `categories="one"` tests one level
    against the rest. If a column has more than 32 unordered levels, and some have fewer than
    `min_level` rows, then at each node those with so few there are searched as one, and unseen
    levels follow them. `threads` defaults to every core, and never changes the tree.

    An objective that prices labels weighs each class in the impurity by what can be lost on it,
    and `log_loss` makes entropy the default. Under an objective on numbers, splits lower that
    objective's own loss, unless a `criterion` is given.

    `monotone={"age": +1, "debt": -1}` makes the prediction, or the probability of the second of
    two labels, never fall with age and never rise with debt, in the tree and all its prunings.
    """
    options = CartOptions(
        criterion,
        max_depth,
        min_split,
        min_leaf,
        min_impurity,
        categories,
        min_level,
        monotone,
        threads,
    )
    if isinstance(data, Stored):
        return data.cart(options)
    rows = training(data)
    settings = options.settings(data, len(rows), np.bincount(rows.label) if rows.classes else [])
    table = cart_table(rows, options, settings, crowded_features(rows, settings.min_level))
    return tree_from(options.stopped(table, data))


class CartOptions(NamedTuple):
    """The options of `cart`, as they were given."""

    criterion: Criterion | None
    max_depth: int | None
    min_split: int
    min_leaf: Number
    min_impurity: Number
    categories: Grouping
    min_level: int
    monotone: Mapping[str, int] | None
    threads: int | None

    def settings(self, data: Dataset, rows: int, by_class: ArrayLike) -> Settings:
        """Check the options, and state them for a table like `data` that has so many rows."""
        criterion = self.criterion_for(data)
        non_negative("min_impurity", self.min_impurity)
        thread_count(self.threads, cells=0)
        trends_of(self.monotone, data)
        return Settings(
            classes=int(np.count_nonzero(by_class)),
            entropy=criterion == "entropy",
            weighted=data.weights is not None or class_factors(data) is not None,
            one_against_rest=one_against_rest(self.categories),
            max_depth=depth_limit(self.max_depth),
            min_split=min(whole("min_split", self.min_split, least=1), NO_LIMIT),
            min_leaf=leaf_size(self.min_leaf, rows),
            min_level=min(whole("min_level", self.min_level, least=1), NO_LIMIT),
        )

    def criterion_for(self, data: Dataset) -> str:
        """The criterion that was asked for, or else the one that suits the table."""
        criterion = self.criterion
        suitable = ("gini", "entropy") if data.task == "classification" else ("squared_error",)
        if criterion is None:
            return objective_of(data).criterion
        if criterion not in _COSTS:
            raise ValueError(f"criterion must be one of {', '.join(_COSTS)}, not {criterion!r}")
        if criterion not in suitable:
            raise DataError(
                f"the criterion {criterion} does not suit {data.task} on "
                f"{data.target.name!r}: use {' or '.join(suitable)}"
            )
        return criterion

    def stopped(self, table: TreeTable, data: Dataset) -> TreeTable:
        """The tree under `min_impurity`, which is compared exactly and so not in the kernel."""
        if not (floor := exact(self.min_impurity)):
            return table
        cost, stops = _COSTS[self.criterion_for(data)], np.zeros(len(table), bool)
        inner = table.stats.take(table.inner)
        stops[table.inner] = inner.each(lambda stats: cost(stats) <= floor * stats.n, bool)
        return table.collapsed(stops)


def leaf_size(min_leaf: Number, rows: int) -> int:
    """`min_leaf` as a number of rows."""
    if isinstance(min_leaf, Integral) or not isinstance(min_leaf, Real | Decimal):
        return min(whole("min_leaf", min_leaf, least=1), rows)
    if not 0 < min_leaf < 1:
        raise ValueError(
            f"min_leaf must be a whole number of at least 1, or a share below 1, not {min_leaf!r}"
        )
    return ceil(exact(min_leaf) * rows)


def trends_of(monotone: Mapping[str, int] | None, data: Dataset) -> dict[str, int]:
    """The features that are constrained, each with +1 or -1."""
    if not isinstance(monotone, Mapping | None):
        raise ValueError(f'monotone must be a mapping such as {{"age": +1}}, not {monotone!r}')
    trends = {}
    for name, trend in (monotone or {}).items():
        column = feature_named(data, name)
        if isinstance(trend, bool) or trend not in (-1, 0, 1):
            raise ValueError(f"the trend of {name!r} must be +1, -1 or 0, not {trend!r}")
        if trend and is_nominal(column) and column.kind not in ("boolean", None):
            raise DataError(f"{name!r} cannot be monotone, as its categories have no order")
        if trend:
            trends[name] = int(trend)
    if trends and isinstance(data.target, Categories) and len(data.target.levels) > 2:
        raise DataError(
            f"a monotone tree needs numbers or two classes, and {data.target.name!r} has "
            f"{len(data.target.levels)} classes"
        )
    return trends


def cart_table(
    rows: Training, options: CartOptions, settings: Settings, crowded: Sequence[int]
) -> TreeTable:
    """The tree of these rows. Part of a larger table has its `settings` and `crowded` features."""
    data, order = rows.data, np.arange(len(rows), dtype=np.int32)
    threads = thread_count(options.threads, cells=len(rows) * len(data.features))
    trends = trends_of(options.monotone, data)
    loss, calls = _loss(data, options.criterion, trends), []
    impure = rows.label[0] != rows.label[-1]
    if impure and data.features and settings.max_depth and len(rows) >= settings.min_split:
        columns = list(data.features)
        if loss is not None and loss.kind == PINBALL:
            columns.append(data.target)  # which keeps each node's rows in order of target
        by_row = _targets(rows, loss), kernel_weights(with_class_weights(rows))
        sample = kernel_sample(rows, presorted(columns, rows.source, threads), *by_row, crowded)
        calls, order = list(_kernel_calls(rows, sample, settings, loss, threads)), sample.order
        del sample  # its keys are as large as the data, and the table is about to need the room

    splits, codes = _all_splits(calls, len(rows))
    leaves, spans = _nodes_of(splits, order)
    tests, missing_side = questions_of(rows, splits, codes), splits["missing_side"]
    inner, weight = np.flatnonzero(leaves > 1), spans.sums(rows.weight)
    heavier = weight[inner + 1] < weight[inner] - weight[inner + 1]  # doubling could overflow
    defaults = np.where(missing_side == NO_MISSING, heavier, missing_side)
    table = binary_table(leaves, node_stats(rows, spans), tests, defaults)
    return _within_bounds(table, rows, spans, trends) if trends else table


def _loss(data: Dataset, criterion: str | None, trends: Mapping[str, int]) -> Loss | None:
    """The criterion's loss, or else the objective's. `None` if the plain kernel can lower it."""
    name = criterion or objective_of(data).split_loss
    by_feature = np.array([trends.get(feature, 0) for feature in data.names], dtype=np.int64)
    if name == "pinball":
        level = numeric_objective_of(data).level
        return Loss(PINBALL, max(float(level or 0), 1e-100), by_feature)
    if name == "poisson":
        return Loss(POISSON, 0.0, by_feature)
    return Loss(ENTROPY if name == "entropy" else SQUARED, 0.0, by_feature) if trends else None


def _targets(rows: Training, loss: Loss | None) -> Floats:
    """The targets as floats. Under a `Loss`, in a unit that keeps their squares in range."""
    if loss is None:
        return kernel_targets(rows)
    if rows.classes:
        return rows.label.astype(np.float64)
    if loss.kind == POISSON:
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
    rows: Training, sample: Sample, settings: Settings, loss: Loss | None, threads: int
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
    own = local()

    def call(kernel: Callable[..., tuple[int, int, int, int]], node: Pending) -> _Call:
        if not hasattr(own, "work"):
            own.work = workspace(size, rows.classes, levels)
            seen = np.zeros((2, rows.classes), dtype=np.int64)
            own.search = seen if loss is None else bounded_work(loss, size)
        work = own.work
        work.stack[0] = node
        height, splits, codes, spent = kernel(sample, settings, work, budget, own.search)
        unfinished = work.stack[:height].tolist()
        return _Call(work.splits[:splits].copy(), work.codes[:codes].copy(), unfinished, spent)

    root: Pending = (0, size, 0, 0, -inf, inf)
    if threads == 1:
        pending, spent = [root], 0
        while pending:  # a tree that proves deeper than expected may earn the compiled kernel
            yield (done := call(runner(entry, work=steps * max(expected, spent)), pending.pop()))
            pending += done.unfinished
            spent += done.rows
        return
    kernel = runner(entry, work=steps * expected)
    with thread_pool(threads) as pool:
        running = {pool.submit(call, kernel, root)}
        while running:
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            for future in finished:
                yield (done := future.result())
                running |= {pool.submit(call, kernel, node) for node in done.unfinished}


def _all_splits(calls: list[_Call], rows: int) -> tuple[Records, Ints]:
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


def _within_bounds(
    table: TreeTable, rows: Training, spans: Spans, trends: Mapping[str, int]
) -> TreeTable:
    """The tree made monotone: a verdict holds each node within bounds that its ancestors set.

    At a split on a constrained feature, a boundary between the children's predictions becomes the
    upper bound of all on one side and the lower bound of all on the other. It divides their
    difference as the split divides the weight, which is where a straight line would cross. Inner
    nodes keep to their bounds as leaves do, so every pruning is monotone too.

    The kernel follows such bounds to choose its splits. They are worked out again here from the
    nodes' own stats, so the guarantee does not depend on its rounding.
    """
    stats = list(table.stats)
    outcomes = _clipped(table, stats, trends) if len(table) > 1 else {}
    if not (held := list(outcomes)):
        return table
    own: list[Any] = [stats[position] for position in held]
    if rows.classes:
        objective, labels = class_objective_of(rows.data), own[0].labels
        shares = {p: (1 - exact(p), exact(p)) for p in outcomes.values()}
        verdicts = {p: objective.verdict_with(labels, both) for p, both in shares.items()}
        moved = [stats[position].with_verdict(verdicts[p]) for position, p in outcomes.items()]
    else:
        their_rows = Spans(spans.order, spans.bounds[:, held])
        moved = list(predicting(own, list(outcomes.values()), rows, their_rows))
    for position, each in zip(held, moved, strict=True):
        stats[position] = each
    return table.with_stats(stats)


def _outcome(stats: Stats) -> float:
    """What a trend constrains: the prediction, or the probability of the second label."""
    if stats.task == "classification":
        first, second = stats.odds
        return float(second / (first + second))
    return float(stats.prediction)


def _clipped(
    table: TreeTable, stats: Sequence[Stats], trends: Mapping[str, int]
) -> dict[int, float]:
    """By position, the outcome of each node that is held to one of its bounds."""
    outcomes = list(map(_outcome, stats))
    bounds = [(-inf, inf)] * len(table)
    below = table.heads.reshape(-1, 2).tolist()
    for parent, test, (a, b) in zip(table.inner.tolist(), table.tests, below, strict=True):
        low, high = bounds[a] = bounds[b] = bounds[parent]
        outcomes[a] = min(max(outcomes[a], low), high)
        outcomes[b] = min(max(outcomes[b], low), high)
        if (trend := trends.get(test.feature)) and not isinstance(test, IsKnown):
            lower, upper = (a, b) if trend > 0 else (b, a)
            middle = _boundary(outcomes[a], outcomes[b], stats[a], stats[parent])
            middle = min(max(middle, low), high)
            bounds[lower], bounds[upper] = (low, middle), (middle, high)
            outcomes[lower] = min(outcomes[lower], middle)
            outcomes[upper] = max(outcomes[upper], middle)
    # An exact share may be just past a bound that its float is on, so that one is held too.
    return {position: own for position, own in enumerate(outcomes) if own in bounds[position]}


def _boundary(a: float, b: float, left: Stats, both: Stats) -> float:
    """The boundary between two outcomes, on the scale on which the split was chosen."""
    objective = both.objective
    weighted = objective is not None and both.task == "classification"
    if not weighted or not all(weights := objective_of(both).class_weights(both.labels)):
        share = float(left.n / both.n)
        return a * (1 - share) + b * share
    share = sum(map(mul, left.mass, weights)) / sum(map(mul, both.mass, weights))
    first, second = class_objective_of(both).decision_weights(both.labels)
    stakes = float(second / first)
    a, b = (stakes * p / (stakes * p + 1 - p) for p in (a, b))
    middle = float(a + (b - a) * share)
    return middle / (middle + stakes * (1 - middle))
