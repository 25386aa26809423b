"""Trees whose questions you choose: written out with `branch`, or grown by a rule with `unfold`.

A tree that is written out holds no rows, and predicts by its verdicts. `unfold` grows from the root
down, and is the dual of `fold`.
"""

from collections.abc import Callable
from contextlib import nullcontext
from math import inf
from typing import NamedTuple, TypeAlias, overload

import numpy as np

from funtree.core.equations import Equation
from funtree.core.labels import alike
from funtree.core.model import Model, TreeOrModel, tree_of
from funtree.core.nodes import Binary, Leaf, Tree, tree_from
from funtree.core.questions import IsKnown, Multiway, Question
from funtree.core.stats import Counts, Moments
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value, category, is_missing, plain
from funtree.core.verdicts import Verdict
from funtree.data.columns import MISSING, as_categories
from funtree.data.dataset import Dataset, check_dataset, scaled_weights
from funtree.errors import TreeError, whole
from funtree.grow.candidates import Candidate
from funtree.grow.model import joined_model
from funtree.grow.refit import refit, stats_of
from funtree.grow.training import feature_named, without_zero_weights
from funtree.objectives import linear
from funtree.routing.router import reach
from funtree.routing.spans import Indices, Spans
from funtree.stage import stage
from funtree.support.jit import SMALL_WORK, forcing

Test: TypeAlias = Candidate | Question | str


def leaf(prediction: Value) -> Leaf:
    """A leaf for a tree that is written by hand. It has counted no rows.

    A float makes a regression leaf, an `Equation` a linear leaf, and any other value is a label.
    """
    if isinstance(prediction, Equation):
        blank = prediction(dict.fromkeys(prediction.features))  # it has no rows to give a mean
        return Leaf(Moments(0, 0, 0, Verdict(blank, objective=linear(), equation=prediction)))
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


@stage
def unfold(
    data: Dataset, /, *, choose: Callable[[Dataset], Test | None], max_depth: int | None = None
) -> Tree:
    """The tree that asks, at each node, what `choose` says of the rows that reach it.

    `choose` returns anything that `partition` takes, or `None` for a leaf. It sees only rows of
    positive weight. A node is also a leaf at `max_depth`, and where its test would send every row
    the same way, so growing always ends.

    >>> from funtree import example, leaf_count
    >>> leaf_count(unfold(example("lenses"), choose=lambda rows: "tears"))
    2
    """
    if not callable(choose):
        raise ValueError(f"choose must be a function of a Dataset, not {choose!r}")
    limit = inf if max_depth is None else whole("max_depth", max_depth, least=0)
    arities, tests, defaults = [], [], []
    pending, routed = [(without_zero_weights(data), 0)], 0
    while pending:
        rows, depth = pending.pop()
        test = choose(rows) if len(rows) and depth < limit else None
        routed += len(rows)
        # Each routing may be too small to earn the compiled router, though together they do.
        with forcing(compiled=True) if routed > SMALL_WORK else nullcontext():
            division = None if test is None else _divide(rows, test)
        if division is None or sum(map(bool, map(len, division.parts))) < 2:
            arities.append(0)
            continue
        arities.append(len(division.parts))
        tests.append(division.test)
        defaults.append(division.default)
        pending += [(part, depth + 1) for part in reversed(division.parts)]
    blank = [stats_of(data)] * len(arities)  # for the labels alone, until `refit` counts the rows
    return refit(tree_from(TreeTable(arities, blank, tests, defaults)), data=data)


@stage
def partition(data: Dataset, /, *, test: Test) -> tuple[Dataset, ...]:
    """The rows that each branch of a test takes, in their order. A part may be empty.

    A `Candidate` sends missing and unseen cells to its default, and a bare question sends them to
    its heavier side. A feature's name gives a part for each value that occurs, in order, and a
    last one for missing cells if there are any.

    >>> from funtree import AtMost, dataset
    >>> data = dataset({"x": [1, None, 4, 5], "y": ["a", "a", "b", "b"]})
    >>> [part.column("x").cells() for part in partition(data, test=AtMost("x", 3))]
    [[1.0], [None, 4.0, 5.0]]
    """
    check_dataset(data)
    return _divide(data, test).parts


class _Division(NamedTuple):
    test: Question | Multiway
    default: int
    parts: tuple[Dataset, ...]


def _divide(data: Dataset, test: Test) -> _Division:
    if isinstance(test, str):
        return _by_value(data, test)
    if not isinstance(test, Candidate | Question):
        raise TreeError(
            f"a test is a Candidate, AtMost, OneOf, IsKnown or a feature's name, not {test!r}"
        )
    question = test.test if isinstance(test, Candidate) else test
    feature_named(data, question.feature)
    default = test.default if isinstance(test, Candidate) else _heavier_side(data, question)
    return _Division(question, int(default), _parts(data, _sides(data, question, default), 2))


def _by_value(data: Dataset, feature: str) -> _Division:
    column = as_categories(feature_named(data, feature))
    cells = np.where(column.codes == MISSING, len(column.levels), column.codes)
    codes, child = np.unique(cells, return_inverse=True)
    values = [column.levels[code] if code < len(column.levels) else None for code in codes]
    count = len(values)
    default = count - 1 if None in values or not count else _heaviest(data, child, count)
    test = Multiway(column.name, tuple(map(category, values)))
    return _Division(test, default, _parts(data, child, count))


def _sides(data: Dataset, question: Question, default: int) -> Indices:
    """The side that each row takes, as the router finds it in a tree of this one question."""
    blank = leaf(0.0)
    return reach(Binary(blank.stats, question, blank, blank, default), data) - 1


def _heavier_side(data: Dataset, question: Question) -> int:
    """Of the rows that the question answers, which are those that no default moves."""
    if isinstance(question, IsKnown):
        return 1
    one, other = (_sides(data, question, default) for default in (0, 1))
    return _heaviest(data, np.where(one == other, one, 2), 2)


def _heaviest(data: Dataset, child: Indices, count: int) -> int:
    """The first of `count` children that has the most weight. Rows of child `count` abstain."""
    weight, _ = scaled_weights(data)
    return int(Spans.grouped(child, count + 1).sums(weight)[:count].argmax())


def _parts(data: Dataset, child: Indices, count: int) -> tuple[Dataset, ...]:
    return tuple(map(data.part, Spans.grouped(child, count).each()))
