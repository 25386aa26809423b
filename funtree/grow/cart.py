"""CART: binary splits, chosen for the least Gini, entropy or squared error.

At each node, unless it is pure or a limit stops it, take the candidate whose two children have the
least impurity between them, and do the same for each child. That is all of the algorithm:

>>> from funtree import candidates, costs, example, stats_of, unfold
>>> def purest(rows):
...     splits = candidates(rows) if costs.gini(stats_of(rows)) else ()
...     return min(splits, key=lambda split: sum(map(costs.gini, split.parts)), default=None)
>>> cart(example("points")) == unfold(example("points"), choose=purest)
True

`cart` gets there sooner, in three steps. `presort` sorts each column once. `kernels.binary` finds
each split in one pass over the sorted columns, in floats, and partitions them in place. `freeze`
turns the records of those splits into a tree, whose stats it sums exactly.
"""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from math import ceil
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np

from funtree import costs
from funtree.core.nodes import Leaf, Tree, tree_from
from funtree.core.tree_table import TreeTable
from funtree.core.walk import fold, with_children
from funtree.data.dataset import Dataset
from funtree.data.stored import Stored
from funtree.errors import DataError, whole
from funtree.grow.builders import thread_safe
from funtree.grow.candidates import Grouping, one_against_rest
from funtree.grow.freeze import freeze
from funtree.grow.judging import steered
from funtree.grow.losses import loss_for, targets_for
from funtree.grow.monotone import bounded, trends_of
from funtree.grow.presort import presorted
from funtree.grow.rare import Mask, pooled, rare_levels
from funtree.grow.schedule import grow_all
from funtree.grow.training import Training, depth_limit, float_targets, float_weights, training
from funtree.kernels.binary import SPLIT, Sample, Settings
from funtree.kernels.losses import PINBALL, Loss
from funtree.kernels.tally import Floats
from funtree.objectives.plain import objective_of
from funtree.stage import stage
from funtree.support.numbers import Number, exact, non_negative
from funtree.support.threads import thread_count

Criterion: TypeAlias = Literal["gini", "entropy", "squared_error"]

_COSTS = {"gini": costs.gini, "entropy": costs.entropy, "squared_error": costs.error}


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
    min_level: int = 5,
    monotone: Mapping[str, int] | None = None,
    threads: int | None = None,
) -> Tree:
    """A binary tree, split until its leaves are pure or a limit stops it.

    `criterion` defaults to "gini" for classes and "squared_error" for regression. A node is left
    whole at `max_depth`, with fewer than `min_split` rows, or with an impurity (Gini index,
    entropy in bits, or variance) of at most `min_impurity`. No leaf has fewer than `min_leaf`
    rows, which is a share of the table if it is below 1. `categories="one"` tests one level
    against the rest. In a column of more than 32 unordered levels, those with fewer than
    `min_level` rows are searched as one, and unseen levels follow them. `threads` defaults to
    every core, and never changes the tree.

    An objective that prices labels weighs each class in the impurity by what can be lost on it,
    and `log_loss` makes entropy the default. Under an objective on numbers, splits lower that
    objective's own loss, unless a `criterion` is given.

    `monotone={"age": +1, "debt": -1}` makes the prediction, or the probability of the second of
    two labels, never fall with age and never rise with debt, in the tree and all its prunings.
    """
    options: dict[str, Any] = {
        "criterion": criterion,
        "max_depth": max_depth,
        "min_split": min_split,
        "min_leaf": min_leaf,
        "min_impurity": min_impurity,
        "categories": categories,
        "min_level": min_level,
        "monotone": monotone,
        "threads": threads,
    }
    return data.cart(**options) if isinstance(data, Stored) else grown(data, **options)


def grown(
    data: Dataset,
    *,
    criterion: str | None,
    max_depth: int | None,
    min_split: int,
    min_leaf: Number,
    min_impurity: Number,
    categories: Grouping,
    min_level: int,
    monotone: Mapping[str, int] | None,
    threads: int | None,
    classes: int | None = None,
    rare: Mapping[int, Mask] | None = None,
) -> Tree:
    """`cart` in memory. A part of a larger table is given the `classes` and `rare` of the whole."""
    rows = training(data)
    steering = steered(rows)
    name = criterion_for(criterion, rows)
    floor = non_negative("min_impurity", min_impurity)
    settings = Settings(
        classes=classes or (rows.classes and int(np.count_nonzero(np.bincount(rows.label)))),
        entropy=name == "entropy",
        weighted=data.weights is not None or steering is not rows,
        one_against_rest=one_against_rest(categories),
        max_depth=depth_limit(max_depth, rows),
        min_split=min(whole("min_split", min_split, least=1), len(rows) + 1),
        min_leaf=leaf_size(min_leaf, len(rows)),
    )
    if rare is None:
        rare = rare_levels(rows, whole("min_level", min_level, least=1))
    threads = thread_count(threads, cells=len(rows) * len(data.features))
    trends = trends_of(monotone, data)
    loss = loss_for(rows, name if criterion or rows.classes else None, trends)
    table = _grow(rows, float_weights(steering), settings, loss, rare, threads)
    tree = tree_from(bounded(table, rows, trends) if trends else table)
    return stop_at(floor, name, tree) if floor else tree


def criterion_for(criterion: str | None, rows: Training) -> str:
    """The criterion that was asked for, or else the one that suits the table."""
    suitable = ("gini", "entropy") if rows.classes else ("squared_error",)
    if criterion is None:
        return objective_of(rows.data).criterion
    if criterion not in _COSTS:
        raise ValueError(f"criterion must be one of {', '.join(_COSTS)}, not {criterion!r}")
    if criterion not in suitable:
        raise DataError(
            f"the criterion {criterion} does not suit {rows.data.task} on "
            f"{rows.data.target.name!r}: use {' or '.join(suitable)}"
        )
    return criterion


def leaf_size(min_leaf: Number, rows: int) -> int:
    """`min_leaf` as a number of rows."""
    if isinstance(min_leaf, Integral) or not isinstance(min_leaf, Real | Decimal):
        return min(whole("min_leaf", min_leaf, least=1), rows)
    if not 0 < min_leaf < 1:
        raise ValueError(
            f"min_leaf must be a whole number of at least 1, or a share below 1, not {min_leaf!r}"
        )
    return ceil(exact(min_leaf) * rows)


def _grow(
    rows: Training,
    weight: Floats,
    settings: Settings,
    loss: Loss | None,
    rare: Mapping[int, Mask],
    threads: int,
) -> TreeTable:
    order = np.arange(len(rows), dtype=np.int32)
    splits, codes = [np.empty(0, dtype=SPLIT)], [np.empty(0, dtype=np.int64)]
    impure = rows.label[0] != rows.label[-1]
    if impure and rows.data.features and settings.max_depth and len(rows) >= settings.min_split:
        columns = [pooled(column, rare.get(i)) for i, column in enumerate(rows.data.features)]
        if loss is not None and loss.kind == PINBALL:
            columns.append(rows.data.target)  # which keeps each node's rows in order of target
        keys = presorted(columns, rows.source, threads)
        target = float_targets(rows) if loss is None else targets_for(rows, loss)
        sample = Sample(keys, rows.nominal, rows.label, target, weight, order)
        for batch in grow_all(sample, settings, loss, rows.classes, rows.levels, threads):
            splits.append(batch.splits)
            codes.append(batch.codes)
        del keys, sample  # they are as large as the data, and nodes are about to need the room
    return freeze(rows, order, np.concatenate(splits, dtype=SPLIT), np.concatenate(codes), rare)


def stop_at(floor: Fraction, criterion: str, tree: Tree) -> Tree:
    """Impurity is compared exactly, and so on frozen stats and not in the kernel."""

    def stop(node: Tree, below: Sequence[Tree]) -> Tree:
        pure_enough = below and _COSTS[criterion](node.stats) <= floor * node.stats.n
        return Leaf(node.stats) if pure_enough else with_children(node, below)

    return fold(tree, stop)
