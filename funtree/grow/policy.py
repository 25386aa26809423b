"""Trees written by hand. They hold no rows, and predict by their verdicts."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, overload

from attrs import evolve

from funtree.core.model import Model, TreeOrModel, tree_of
from funtree.core.nodes import Binary, Leaf, Tree, tree_from, tree_table
from funtree.core.questions import IsKnown, Question
from funtree.core.stats import Counts, Moments, Stats
from funtree.core.values import Value, check_alike, in_order, is_missing, plain
from funtree.core.verdicts import Verdict
from funtree.errors import TreeError
from funtree.grow.model import joined_model


def leaf(prediction: Value) -> Leaf:
    """A leaf of no rows that predicts a number, if given a float, and otherwise a label."""
    predicted = plain(prediction)
    if is_missing(predicted):
        raise TreeError(f"a leaf predicts a label or a number, not {prediction!r}")
    if isinstance(predicted, float):
        return Leaf(Moments(0, 0, 0, Verdict(predicted)))
    return Leaf(Counts((predicted,), (0,), Verdict(predicted)))


@overload
def branch(test: Question, left: Tree, right: Tree, default: int = 0) -> Binary: ...
@overload
def branch(test: Question, left: Model, right: TreeOrModel, default: int = 0) -> Model: ...
@overload
def branch(test: Question, left: Tree, right: Model, default: int = 0) -> Model: ...
def branch(
    test: Question, left: TreeOrModel, right: TreeOrModel, default: int = 0
) -> Binary | Model:
    """The tree that asks `test`, and goes `left` on a yes. Either side may be any tree.

    Missing and unseen cells take child `default`, except that `IsKnown` sends missing ones right.
    If either side is a Model then so is the result, with the features and fillers of both.

    >>> from funtree import AtMost, predict_one
    >>> policy = branch(AtMost("income", 30), leaf("deny"), leaf("approve"))
    >>> predict_one(policy, {"income": 45}), policy.stats.labels
    ('approve', ('approve', 'deny'))
    """
    one, other = alike(tree_of(left), tree_of(right))
    tree = Binary(
        one.stats + other.stats, test, one, other, 1 if isinstance(test, IsKnown) else default
    )
    if isinstance(left, Model) or isinstance(right, Model):
        return joined_model(tree, left, right)
    return tree


def alike(one: Tree, other: Tree) -> tuple[Tree, Tree]:
    """Two trees in forms that can be parts of one: with the same labels, or both numeric."""
    if one.stats.task == "classification" and other.stats.task == "classification":
        labels = all_labels(one.stats.labels, other.stats.labels)
        return with_labels(one, labels), with_labels(other, labels)
    return as_numeric(one), as_numeric(other)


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


def as_numeric(tree: Tree) -> Tree:
    """Beside a regression tree, the whole numbers of a policy are amounts and not labels."""
    if tree.stats.task == "regression":
        return tree
    if tree.stats.n or type(tree.stats.prediction) is not int:
        raise TreeError(
            f"one tree cannot predict both numbers and labels, such as {tree.stats.prediction!r}"
        )
    return _with_each(tree, lambda stats: leaf(float(stats.prediction)).stats)


def _with_each(tree: Tree, function: Callable[[Any], Stats]) -> Tree:
    table = tree_table(tree)
    return tree_from(table.with_stats(table.stats.each(function)))
