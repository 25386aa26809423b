"""A tree while it grows, and the rows of a block that are at its open nodes.

Nodes are numbered as they are made, so that the root is 0 and two children are neighbours.
"""

from collections.abc import Mapping, Sequence
from math import frexp
from typing import NamedTuple, Self, final

import numpy as np
from attrs import evolve, frozen

from funtree.core.verdicts import Objective
from funtree.kernels.binary import KNOWN, NO_GAPS, SUBSET
from funtree.kernels.tally import Floats, Ints
from funtree.large.counting import Extent
from funtree.large.kernels import ORDERED, Forks, follow
from funtree.large.store import TOP, Block, Layout
from funtree.support.jit import runner
from funtree.support.numbers import over_one

_NO_CODES: Ints = np.empty(0, np.int64)


class Fork(NamedTuple):
    """A split in terms of keys. Its `kind` and `gap_side` are those of `kernels.binary`."""

    feature: int
    kind: int
    gap_side: int = NO_GAPS
    limit: int = TOP  # for a threshold, greater keys go right; for a subset, the last code
    left: Ints = _NO_CODES  # for a subset: the codes on either side
    right: Ints = _NO_CODES


@final
@frozen(eq=False)
class Scale:
    """Weights and targets in the units in which splits are chosen.

    Decimals become whole numbers where floats hold those, since their sums then tie exactly.
    """

    per_weight: float
    exponent: int  # of the weights, if they are not made whole
    emphasis: Floats | None  # by class
    per_target: float
    magnitude: int  # the exponent of the targets, likewise

    def weights(self, weight: Floats, target: Floats) -> Floats:
        unit = self.per_weight
        weight = np.rint(weight * unit) if unit else np.ldexp(weight, -self.exponent).clip(1e-280)
        return weight if self.emphasis is None else weight * self.emphasis[target.astype(np.intp)]

    def targets(self, target: Floats) -> Floats:
        unit = self.per_target
        return np.rint(target * unit) if unit else np.ldexp(target, -self.magnitude)


def scale_for(extent: Extent, layout: Layout, objective: Objective | None) -> Scale:
    """The units for these rows."""
    emphasis = None
    if objective is not None and len(set(each := objective.class_weights(layout.labels))) > 1:
        *factors, _ = over_one(each)
        unit = 1 << max(max(factors).bit_length() - 53, 0)
        emphasis = np.array([factor / unit for factor in factors])

    def whole(denominator: int, size: float) -> float:
        return float(denominator) if denominator <= 10**22 and size * denominator < 1e15 else 0.0

    return Scale(
        whole(extent.per_weight, extent.heaviest),
        frexp(extent.heaviest)[1],
        emphasis,
        whole(extent.per_target, extent.largest),
        frexp(extent.largest)[1],
    )


@final
@frozen(eq=False)
class Frontier:
    """Some leaves of a growing tree. A leaf's `slot` is its place among them, or else -1."""

    forks: Forks
    depth: int
    slot: Ints  # by node
    count: int = 0

    def at(self, nodes: Sequence[int]) -> Self:
        """The same tree, with these leaves."""
        slot = np.full(len(self.slot), -1)
        slot[list(nodes)] = np.arange(len(nodes))
        return evolve(self, slot=slot, count=len(nodes))

    def reached(self, block: Block) -> tuple[Ints, Ints]:
        """The rows of positive weight that reach one of the leaves, and the slot of each."""
        node = np.zeros(len(block.weight), np.uint32)
        if self.depth:
            forks = Forks._make(array.copy() for array in self.forks)  # Dask's may be read-only
            runner(follow, work=5 * block.end * self.depth)(forks, self.depth, block.keys, node)
        slot = self.slot.take(node)
        rows = np.flatnonzero((slot >= 0) & (block.weight > 0))
        return rows, slot if len(rows) == len(slot) else slot[rows]


def frontier_of(forks: Mapping[int, Fork], depth: int) -> Frontier:
    """The tree of these forks, by node. The i-th of them has the children 2i + 1 and 2i + 2."""
    count = 2 * len(forks) + 1
    feature, gap_side = np.zeros((2, count), np.int64)
    limit, first, table = np.full(count, TOP), np.arange(count), np.full(count, ORDERED)
    sides, used = [np.empty(0, np.uint8)], 0
    for i, (node, fork) in enumerate(forks.items()):
        feature[node], limit[node], first[node] = fork.feature, fork.limit, 2 * i + 1
        gap_side[node] = fork.kind == KNOWN or fork.gap_side == 1
        if fork.kind == SUBSET:
            # Rows of no weight are routed too, and may hold any code.
            sides.append(np.isin(np.arange(fork.limit + 1), fork.right).astype(np.uint8))
            table[node], used = used, used + len(sides[-1])
    arrays = Forks(feature, limit, gap_side, first, table, np.concatenate(sides))
    return Frontier(arrays, depth, np.full(count, -1))
