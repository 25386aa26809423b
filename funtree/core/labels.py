"""Trees made fit to be parts of one, whose stats add up only over the same labels.

A policy names only the labels that it predicts, and its whole numbers may be labels or amounts.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from attrs import evolve

from funtree.core.model import Held, Model, tree_of
from funtree.core.nodes import Tree, tree_from, tree_table
from funtree.core.rewards import Rewards, no_rewards
from funtree.core.stats import Counts, Moments, Stats
from funtree.core.values import Value, check_alike, in_order
from funtree.core.verdicts import Verdict
from funtree.errors import TreeError


def alike(one: Tree, other: Tree) -> tuple[Tree, Tree]:
    """Two trees in forms that can be parts of one: with the same labels, or both numeric."""
    for root in one.stats, other.stats:
        if isinstance(root, Rewards):
            return _with_actions(one, root), _with_actions(other, root)
    if one.stats.task == "classification" and other.stats.task == "classification":
        labels = all_labels(one.stats.labels, other.stats.labels)
        return with_labels(one, labels), with_labels(other, labels)
    return _as_numeric(one), _as_numeric(other)


def with_more_labels(tree: Tree, labels: Iterable[Value]) -> Tree:
    """The same tree, over these labels as well as its own."""
    return with_labels(tree, all_labels(tree.stats.labels, labels))


def all_labels(some: Iterable[Value], more: Iterable[Value]) -> tuple[Value, ...]:
    """Both sets of labels, in order."""
    labels = [*some, *more]
    check_alike("labels", labels)
    return tuple(in_order(set(labels)))


def with_labels(tree: Tree, labels: tuple[Value, ...]) -> Tree:
    """The same tree over more labels, of which the new ones have no weight."""
    own = tree.stats.labels
    if own == labels:
        return tree

    def padded(amounts: Sequence[Value]) -> list[Value]:
        by_label = dict(zip(own, amounts, strict=True))
        return [by_label.get(label, 0) for label in labels]

    def widened(stats: Counts) -> Counts:
        verdict = stats.verdict
        if verdict is not None and verdict.shares is not None:
            verdict = evolve(verdict, shares=padded(verdict.shares))
        return Counts(labels, padded(stats.mass), verdict)

    return _with_each(tree, widened)


def _with_actions(tree: Tree, like: Rewards) -> Tree:
    """A policy tree as it is, or a tree without rows as one. No reward can be made up."""
    root, actions, aim = tree.stats, like.labels, like.objective
    if isinstance(root, Rewards) and root.labels == actions:
        return tree
    if root.n or root.task != "classification" or not set(root.labels) <= set(actions):
        raise TreeError(f"one tree cannot have the rewards of {actions!r}, and other stats too")
    return _with_each(tree, lambda stats: no_rewards(actions, Verdict(stats.prediction, None, aim)))


def for_table(subject: Held, data: object) -> Held:
    """A tree as it is, unless it is a policy of whole numbers and the table is for regression."""
    if isinstance(subject, Model) or getattr(data, "task", None) != "regression":
        return subject
    return _as_numeric(subject) if _may_be_amounts(tree_of(subject)) else subject


def _may_be_amounts(tree: Tree) -> bool:
    root = tree.stats
    return root.task == "classification" and not root.n and type(root.prediction) is int


def _as_numeric(tree: Tree) -> Tree:
    """Beside a regression tree, the whole numbers of a policy are amounts and not labels."""
    if tree.stats.task == "regression":
        return tree
    if not _may_be_amounts(tree):
        raise TreeError(
            f"one tree cannot predict both numbers and labels, such as {tree.stats.prediction!r}"
        )
    return _with_each(tree, lambda stats: Moments(0, 0, 0, Verdict(float(stats.prediction))))


def _with_each(tree: Tree, function: Callable[[Any], Stats]) -> Tree:
    table = tree_table(tree)
    return tree_from(table.with_stats(table.stats.each(function)))
