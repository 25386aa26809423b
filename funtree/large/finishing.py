"""From forks to a tree: subtrees grown in memory, leaves counted exactly, and questions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np
from attrs import evolve
from toolz import concat

from funtree.core.nodes import Binary, Leaf, Tree
from funtree.core.questions import IsKnown, OneOf, Question
from funtree.core.stats import Stats
from funtree.core.verdicts import Objective
from funtree.grow.cuts import questions_between
from funtree.grow.judging import with_verdict
from funtree.grow.rare import Mask, pooled_test
from funtree.grow.sums import grouped
from funtree.kernels.binary import KNOWN, NO_GAPS, THRESHOLD
from funtree.kernels.tally import Ints
from funtree.large.counting import added, group_stats
from funtree.large.engines import Job
from funtree.large.frontier import Fork, Frontier
from funtree.large.store import Block, CategoryCoding, Coding, Layout, Store


class Small(NamedTuple):
    """A node that fits in memory, and how many more levels it may grow."""

    node: int
    rows: int
    below: int | None


def subtrees_at(
    store: Store,
    frontier: Frontier,
    nodes: Sequence[Small],
    objective: Objective | None,
    grow: Callable[..., Tree],
) -> dict[int, Tree]:
    """One pass for each budget's worth of rows. On a cluster those go from worker to worker."""
    jobs = [
        Job(
            partial(_gather, frontier.at([each.node for each in some])),
            add,
            partial(_grow_each, store.layout, objective, grow, some),
        )
        for some in _packed(nodes, store.budget.gathered(len(store.layout.codings)))
    ]
    return dict(zip((each.node for each in nodes), concat(store.run(jobs)), strict=True))


def _packed(nodes: Sequence[Small], most: int) -> Iterator[Sequence[Small]]:
    start = rows = 0
    for i, each in enumerate(nodes):
        if rows + each.rows > most:
            yield nodes[start:i]
            start, rows = i, 0
        rows += each.rows
    if nodes:
        yield nodes[start:]


def _gather(frontier: Frontier, blocks: Iterable[Block]) -> list[tuple[Ints, Block]]:
    found = []
    for block in blocks:
        rows, slot = frontier.reached(block)
        keys, no_bins = block.keys.take(rows, axis=1), np.empty(0, np.uint16)
        found.append((slot, Block(keys, no_bins, block.target[rows], block.weight[rows])))
    return found


def _grow_each(
    layout: Layout,
    objective: Objective | None,
    grow: Callable[..., Tree],
    nodes: Sequence[Small],
    found: list[tuple[Ints, Block]],
) -> list[Tree]:
    groups = [(grouped(slot, len(nodes)), block) for slot, block in found if len(slot)]

    def subtree(i: int) -> Tree:
        parts = [(order[edges[i] : edges[i + 1]], block) for (order, edges), block in groups]
        keys, target, weight = (
            np.concatenate([getattr(block, name).take(rows, axis=-1) for rows, block in parts], -1)
            for name in ("keys", "target", "weight")
        )
        data = layout.dataset(Block(keys, parts[0][1].bins, target, weight), np.arange(len(target)))
        del keys  # the kernel is about to need the room
        return grow(evolve(data, objective=objective), max_depth=nodes[i].below)

    return list(map(subtree, range(len(nodes))))


def leaves_at(
    store: Store, frontier: Frontier, nodes: Sequence[int], objective: Objective | None
) -> dict[int, Tree]:
    """One pass, if there are any."""
    stats = store.sum(partial(_counted, store.layout, frontier.at(nodes)), added) if nodes else []
    pairs = zip(nodes, stats, strict=True)
    return {node: Leaf(with_verdict(each, objective)) for node, each in pairs}


def _counted(layout: Layout, frontier: Frontier, block: Block) -> list[Stats]:
    return group_stats(layout, block, *frontier.reached(block), frontier.count)


def assembled(
    layout: Layout,
    forks: Mapping[int, Fork],
    ends: Mapping[int, tuple[int, int]],
    below: Mapping[int, Tree],
    rare: Mapping[int, Mask],
) -> Tree:
    """The tree of these forks, over the subtrees `below` them."""
    trees = dict(below)
    for i, (node, fork) in reversed(list(enumerate(forks.items()))):
        left, right = trees[2 * i + 1], trees[2 * i + 2]
        neighbours = np.array([ends[2 * i + 1][1], ends[2 * i + 2][0]])
        test, side = _test(layout.codings[fork.feature], fork, neighbours, rare.get(fork.feature))
        default = int(right.stats.n > left.stats.n) if side == NO_GAPS else side
        trees[node] = Binary(left.stats + right.stats, test, left, right, default)
    return trees[0]


def _test(coding: Coding, fork: Fork, neighbours: Ints, rare: Mask | None) -> tuple[Question, int]:
    """The question and the side for gaps. `neighbours` are the keys on either side of a cut."""
    if fork.kind == KNOWN:
        return IsKnown(coding.name), fork.gap_side
    if fork.kind == THRESHOLD:
        (test,) = questions_between(coding.column(neighbours), np.array([0]), np.array([1]))
        return test, fork.gap_side
    assert isinstance(coding, CategoryCoding)
    sides = fork.left, fork.right
    if rare is not None:
        return pooled_test(coding.column(fork.left), sides, fork.gap_side, rare)
    return OneOf(coding.name, *(coding.column(side).cells() for side in sides)), fork.gap_side
