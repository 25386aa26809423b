"""Counting rows on questions that have already been chosen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import evolve

from funtree.core.nodes import Tree, check_tree, nodes, tree_from, tree_table
from funtree.core.stats import Counts, Moments, Stats
from funtree.core.verdicts import Objective, Verdict
from funtree.data.columns import MISSING, Categories
from funtree.data.dataset import Dataset, check_dataset
from funtree.data.rows import check_task, labels_for
from funtree.data.stored import Stored
from funtree.grow.policy import all_labels, as_numeric, with_labels
from funtree.grow.sums import node_stats, predicting
from funtree.grow.training import training, without_zero_weights
from funtree.routing.router import reach
from funtree.routing.spans import Spans
from funtree.stage import stage


@stage
def stats_of(data: Dataset | Stored, /) -> Stats:
    """The exact stats of all the rows: what a leaf that held them would know.

    >>> from funtree import dataset
    >>> stats_of(dataset({"x": [1, 2, 4], "y": ["a", "b", "b"]}))
    Counts(labels=('a', 'b'), mass=(1, 2))
    """
    if isinstance(data, Stored):
        return data.stats()
    if not len(without_zero_weights(data)):
        if isinstance(data.target, Categories):
            return Counts(data.target.levels, [0] * len(data.target.levels))
        return Moments(0, 0, 0)
    rows = training(data)
    return node_stats(rows, Spans.between(np.arange(len(rows)), np.array([0, len(rows)])))[0]


@stage
def refit(tree: Tree, /, *, data: Dataset | Stored, keep_predictions: bool = False) -> Tree:
    """The same questions, with the stats of these rows. Each row takes its one route.

    A node predicts from its new rows, or as its parent does if none reaches it. With
    `keep_predictions` every row is predicted as before, which is how to count data on a policy.
    The labels are those of the tree and of the data together, and the objective is the data's, or
    else the tree's.
    """
    check_tree(tree)
    if isinstance(data, Stored):
        return data.refit(tree, keep_predictions=keep_predictions)
    check_dataset(data)
    tree, data = in_common(tree, data)
    rows, table = training(data.under(tree.stats.objective)), tree_table(tree)
    count, every = len(table), list(nodes(tree))
    spans = Spans.of(reach(tree, data)[rows.source], np.stack([np.arange(count), table.ends]))
    counted: Sequence[Any] = list(node_stats(rows, spans))
    kept = counted
    if keep_predictions and data.task == "regression":
        said = [node.stats.prediction for node in every]
        kept = predicting(counted, said, rows, spans)
    stats: list[Stats] = []
    for node, parent, new, same in zip(every, table.parents, counted, kept, strict=True):
        # The inner nodes of a policy never had a prediction of their own.
        if keep_predictions and (node.stats.n or not node.children):
            stats.append(_predicting_as(node.stats, same, rows.data.objective))
        else:
            stats.append(new if new.n else stats[parent].emptied())
    return tree_from(table.with_stats(stats))


def in_common(tree: Tree, data: Dataset) -> tuple[Tree, Dataset]:
    """The tree and the table over one set of labels, spelt as the tree spells them."""
    if isinstance(tree.stats, Counts) and isinstance(data.target, Categories):
        own, target = tree.stats.labels, data.target
        if own == target.levels:
            return tree, data
        place = labels_for(data, own)
        names = dict(enumerate(target.levels))
        matches = set(zip(target.codes.tolist(), place.tolist(), strict=True))
        names |= {code: own[i] for code, i in matches if i != MISSING}
        labels = all_labels(own, (names[code] for code, _ in matches))
        index = {label: i for i, label in enumerate(labels)}
        recode = np.array([index.get(name, MISSING) for name in names.values()], dtype=np.int32)
        relabelled = Categories(target.name, recode[target.codes], labels)
        return with_labels(tree, labels), evolve(data, target=relabelled)
    if data.task == "regression" and not tree.stats.n:
        return as_numeric(tree), data
    check_task(tree, data)
    return tree, data


def _predicting_as(old: Stats, new: Stats, objective: Objective | None) -> Stats:
    if isinstance(new, Moments) and new.n:
        return new
    stated = old.verdict.shares if old.verdict else None
    if isinstance(old, Counts) and old.n and not new.n:
        stated = old.shares
    return new.with_verdict(Verdict(old.prediction, stated, objective))
