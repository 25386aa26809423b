"""The three passes that grow one level: a census of its nodes, their histograms, and a fetch."""

from collections.abc import Iterable
from functools import partial
from operator import add
from typing import NamedTuple, final

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from funtree.kernels.tally import EPSILON, Floats, Ints
from funtree.large.engines import Job
from funtree.large.frontier import Frontier, Scale
from funtree.large.kernels import Census, add_to_bins, count_rows
from funtree.large.store import GAP, TOP, Block, Layout, Store
from funtree.support.jit import runner

ROWS, WEIGHT, SLOTS = range(3)  # the channels of a bin. The slots follow the first two


def census(store: Store, frontier: Frontier, scale: Scale, asked: Ints) -> Census:
    """One pass. `asked` has the feature of each node's parent, or is empty at the root."""
    return store.sum(partial(_census, frontier, scale, asked), _both)


def _census(frontier: Frontier, scale: Scale, asked: Ints, block: Block) -> Census:
    rows, slot = frontier.reached(block)
    weight = scale.weights(block.weight[rows], block.target[rows])
    keys = block.keys.take(asked[slot] * len(block.weight) + rows) if len(asked) else rows
    starts = 0, 0.0, 0.0, np.inf, -np.inf, TOP, GAP
    found = Census._make(np.full(frontier.count, start) for start in starts)
    run = runner(count_rows, work=10 * block.end)
    run(slot, weight, scale.targets(block.target[rows]), keys, found)
    return found


def _both(a: Census, b: Census) -> Census:
    ways = np.add, np.add, np.add, np.minimum, np.maximum, np.minimum, np.maximum
    return Census._make(way(x, y) for way, x, y in zip(ways, a, b, strict=True))


class Terms(NamedTuple):
    """What rows add to their bins: a weight, and an amount in one channel."""

    channel: Ints
    amount: Floats
    weight: Floats


@final
@frozen(eq=False)
class Batch:
    """Nodes whose histograms fit in memory together."""

    frontier: Frontier
    census: Census
    scale: Scale
    offsets: Ints
    channels: int
    classes: bool
    weighted: bool

    def terms(self, block: Block, rows: Ints, slot: Ints) -> Terms:
        """As in `kernels.tally`: weights on a grid that makes their sums exact, targets centred."""
        nodes, target, weight = self.census, block.target[rows], np.ones(len(rows))
        if self.weighted:
            grid = np.ldexp(EPSILON, np.frexp(nodes.weight)[1])[slot]
            steps = np.floor(self.scale.weights(block.weight[rows], target) / grid + 0.5)
            weight = steps.clip(min=1) * grid.clip(min=EPSILON)
        if self.classes:
            return Terms(target.astype(np.int64) + SLOTS, weight, weight)
        centre = (nodes.total / nodes.weight).clip(nodes.low, nodes.high)
        residual = (self.scale.targets(target) - centre[slot]) / (nodes.high - nodes.low)[slot]
        return Terms((residual < 0) + SLOTS, weight * residual, weight)


def batch_of(layout: Layout, frontier: Frontier, nodes: Census, scale: Scale) -> Batch:
    """All that a worker needs to know of these nodes."""
    weighted = layout.weight is not None or scale.emphasis is not None
    classes = bool(layout.labels)
    return Batch(frontier, nodes, scale, layout.offsets, layout.channels, classes, weighted)


def histograms(store: Store, batch: Batch) -> tuple[Floats, Floats]:
    """One pass: the sums by node, bin and channel, and each node's Σ weight · residual²."""
    sums, squares = store.run([Job(partial(_histograms, batch), _summed)])[0]
    return sums, squares


def _histograms(batch: Batch, blocks: Iterable[Block]) -> tuple[Floats, Floats]:
    count, width = batch.frontier.count, int(batch.offsets[-1])
    sums, squares = np.zeros((count * width, batch.channels)), np.zeros(count)
    for block in blocks:
        rows, slot = batch.frontier.reached(block)
        # Node by node, so that the bins in use stay in the cache.
        order = np.argsort(slot.astype(np.min_scalar_type(count)), kind="stable")
        rows, slot = rows[order], slot[order]
        terms, place = batch.terms(block, rows, slot), slot * width
        run = runner(add_to_bins, work=5 * block.end * len(block.bins))
        for bins, offset in zip(block.bins, batch.offsets.tolist(), strict=False):
            run(bins, rows, place, *terms, sums[offset:])
        if not batch.classes:
            squares += np.bincount(slot, terms.amount / terms.weight * terms.amount, count)
    return sums.reshape(count, width, -1), squares


def _summed(a: tuple[Floats, Floats], b: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    return a[0] + b[0], a[1] + b[1]


class Fetched(NamedTuple):
    """Cells of one feature, with the slot of each one's node, and their rows' terms."""

    feature: int
    slot: NDArray[np.int32]
    keys: Ints
    terms: Terms


def fetch(store: Store, batch: Batch, wanted: NDArray[np.bool_]) -> list[Fetched]:
    """One pass: the cells in the bins that are `wanted`, by node and bin."""
    packed = np.packbits(wanted, axis=1)
    found: list[Fetched] = store.run([Job(partial(_fetch, batch, packed), add)])[0]
    return found


def _fetch(batch: Batch, packed: NDArray[np.uint8], blocks: Iterable[Block]) -> list[Fetched]:
    wanted = np.split(np.unpackbits(packed, axis=1).view(bool), batch.offsets[1:], axis=1)[:-1]
    tables = {feature: table.copy() for feature, table in enumerate(wanted) if table.any()}
    nodes = {feature: table.any(axis=1) for feature, table in tables.items()}
    found = []
    for block in blocks:
        rows, slot = batch.frontier.reached(block)
        for feature, table in tables.items():
            near = np.flatnonzero(nodes[feature].take(slot))
            cells = slot.take(near) * table.shape[1] + block.bins[feature].take(rows.take(near))
            if len(hits := near[table.take(cells)]):
                terms = batch.terms(block, rows[hits], slot[hits])
                keys = block.keys[feature][rows[hits]]
                found.append(Fetched(feature, slot[hits].astype(np.int32), keys, terms))
    return found
