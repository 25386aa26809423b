"""Growing from the root down, by a rule of your own: the dual of `fold`."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import pairwise
from math import inf
from typing import NamedTuple, TypeAlias

import numpy as np

from funtree.core.nodes import Binary, Leaf, Split, Tree, tree_table
from funtree.core.questions import IsKnown, Question
from funtree.core.walk import graft, subtree_at
from funtree.data.columns import MISSING, as_categories
from funtree.data.dataset import Dataset, check_dataset, scaled_weights
from funtree.errors import TreeError, whole
from funtree.grow.candidates import Candidate
from funtree.grow.cart import cart
from funtree.grow.policy import alike, leaf, rebuilt
from funtree.grow.refit import in_common, refit, stats_of
from funtree.grow.sums import Indices, grouped
from funtree.grow.training import feature_named, weighty
from funtree.routing.router import reach
from funtree.stage import stage
from funtree.support.jit import SMALL_WORK, forcing

Test: TypeAlias = Candidate | Question | str

_BLANK = leaf(0.0)  # stands for a child while only the questions are known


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
    asked: list[Tree] = []
    pending, routed = [(weighty(data), 0)], 0
    while pending:
        rows, depth = pending.pop()
        test = choose(rows) if len(rows) and depth < limit else None
        routed += len(rows)
        # Each routing may be too small to earn the compiled router, though together they do.
        with forcing(compiled=True) if routed > SMALL_WORK else nullcontext():
            node, parts = _Division(_BLANK, ()) if test is None else _divide(rows, test)
        if sum(map(bool, map(len, parts))) < 2:
            node, parts = _BLANK, ()
        asked.append(node)
        pending += [(part, depth + 1) for part in reversed(parts)]
    blank = stats_of(data)  # for the labels alone, until `refit` counts the rows
    built: list[Tree] = []
    for node in reversed(asked):
        below = [built.pop() for _ in node.children]
        built.append(rebuilt(node, blank, below))
    return refit(built[0], data=data)


@stage
def partition(data: Dataset, /, *, test: Test) -> tuple[Dataset, ...]:
    """The rows that each branch of a test takes, in their order. A part may be empty.

    A `Candidate` sends missing and unseen cells to its default, and a bare question sends them to
    its heavier side. A feature's name gives a part for each value that occurs, in order, and a
    last one for gaps if there are any.

    >>> from funtree import AtMost, dataset
    >>> data = dataset({"x": [1, None, 4, 5], "y": ["a", "a", "b", "b"]})
    >>> [part.column("x").cells() for part in partition(data, test=AtMost("x", 3))]
    [[1.0], [None, 4.0, 5.0]]
    """
    check_dataset(data)
    return _divide(data, test).parts


@stage
def regrow(
    tree: Tree, /, *, data: Dataset, at: Sequence[int] = (), grow: Callable[[Dataset], Tree] = cart
) -> Tree:
    """The tree with the node at an address grown afresh, on the rows that reach it.

    Its ancestors' stats follow. If no row reaches it, it is a leaf that predicts as its parent.
    """
    subtree_at(tree, at)
    check_dataset(data)
    tree, data = in_common(tree, data)
    table, position = tree_table(tree), 0
    for index in at:
        position = table.children[position][index]
    reached = reach(tree, data)
    rows = data.take((position <= reached) & (reached < table.ends[position]))
    if at and not len(weighty(rows)):
        return graft(tree, at, Leaf(subtree_at(tree, at[:-1]).stats.emptied()))
    tree, subtree = alike(tree, grow(rows))
    return graft(tree, at, subtree)


class _Division(NamedTuple):
    node: Tree  # the question, over blank children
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
    node = _stump(question, default)
    return _Division(node, _parts(data, _sides(node, data), 2))


def _by_value(data: Dataset, feature: str) -> _Division:
    column = as_categories(feature_named(data, feature))
    cells = np.where(column.codes == MISSING, len(column.levels), column.codes)
    codes, child = np.unique(cells, return_inverse=True)
    values = [column.levels[code] if code < len(column.levels) else None for code in codes]
    parts = _parts(data, child, len(values))
    if len(parts) < 2:
        return _Division(_BLANK, parts)
    default = len(values) - 1 if values[-1] is None else _heaviest(data, child, len(values))
    return _Division(Split(_BLANK.stats, feature, values, [_BLANK] * len(values), default), parts)


def _stump(question: Question, default: int) -> Binary:
    return Binary(_BLANK.stats, question, _BLANK, _BLANK, default)


def _sides(stump: Binary, data: Dataset) -> Indices:
    return reach(stump, data) - 1  # its leaves are at positions 1 and 2


def _heavier_side(data: Dataset, question: Question) -> int:
    """Of the rows that the question answers, which are those that no default moves."""
    if isinstance(question, IsKnown):
        return 1
    one, other = (_sides(_stump(question, default), data) for default in (0, 1))
    return _heaviest(data, np.where(one == other, one, 2), 2)


def _heaviest(data: Dataset, child: Indices, count: int) -> int:
    """The first of `count` children that has the most weight. Rows of child `count` abstain."""
    weight, _ = scaled_weights(data)
    mass = np.zeros(count + 1, dtype=weight.dtype)
    np.add.at(mass, child, weight)
    return int(mass[:count].argmax())


def _parts(data: Dataset, child: Indices, count: int) -> tuple[Dataset, ...]:
    order, edges = grouped(child, count)
    return tuple(data.take(order[start:end]) for start, end in pairwise(edges))
