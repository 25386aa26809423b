"""The passes over a stored table from which a tree is grown.

The first finds the table's extent. Each level then takes three: a summary of its nodes, their
histograms, and a fetch. Those send a block's rows down the tree as it stands, and add up the rows
that reach the nodes in hand. A row adds the same terms as it does in `kernels.tally`.
"""

from collections.abc import Iterable, Mapping
from functools import partial
from math import frexp, lcm
from operator import add
from typing import Any, NamedTuple, Self, final

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from funtree.core.questions import AtMost, IsKnown, Question
from funtree.core.tree_table import Address, TreeTable
from funtree.data.columns import Numbers, sealed
from funtree.data.decimals import scaled
from funtree.infer.holdout import added
from funtree.kernels.tally import EPSILON, Floats, Ints
from funtree.large.engines import Job
from funtree.large.store import GREATEST_KEY, MISSING_KEY, Block, BlockLayout, Store, is_unordered
from funtree.routing.descend import INTEGER_NAN, Cells, Routes, descend, new_lanes
from funtree.routing.layout import lay_out
from funtree.support.jit import kernel, runner

ROWS, WEIGHT, SLOTS = range(3)  # the channels of a bin. The slots follow the first two


class KeySplit(NamedTuple):
    """A split whose test is about keys, and not yet about the values that they stand for."""

    feature: int
    test: Question
    missing_side: int  # or NO_MISSING


@final
@frozen(eq=False)
class Frontier:
    """Some leaves of a tree whose questions are about keys. They are numbered from 0."""

    routes: Routes
    features: Ints  # the one that each slot of the routes reads
    depth: int
    positions: Mapping[Address, int]  # in preorder
    numbers: Ints  # by position in the tree: the leaf's number, or -1 for any other node
    count: int = 0

    def at(self, leaves: Iterable[Address]) -> Self:
        """The same tree, with these leaves."""
        numbers, chosen = np.full(len(self.positions), -1), [self.positions[a] for a in leaves]
        numbers[chosen] = np.arange(len(chosen))
        return evolve(self, numbers=numbers, count=len(chosen))

    def reached(self, block: Block) -> tuple[Ints, Ints]:
        """The rows of positive weight that reach one of the leaves, and the leaf of each."""
        at = np.zeros(len(block.weight), np.uint32)
        if self.depth:
            routes = Routes._make(array.copy() for array in self.routes)  # Dask's may be read-only
            starts = (self.features * len(at)).astype(np.uint64)
            cells = Cells(sealed(block.keys.ravel()), starts, np.uint64(1))
            run = runner(descend, work=5 * block.end * self.depth)
            run(routes, cells, new_lanes(), at)
        node = self.numbers.take(at)
        rows = np.flatnonzero((node >= 0) & (block.weight > 0))
        return rows, node if len(rows) == len(node) else node[rows]


def frontier_of(top: Mapping[Address, KeySplit], layout: BlockLayout) -> Frontier:
    """The tree of these splits, laid out to read the keys as they are."""
    every = sorted([(), *((*address, side) for address in top for side in (0, 1))])  # in preorder
    splits = [top[address] for address in every if address in top]
    tests, defaults = [each.test for each in splits], [each.missing_side == 1 for each in splits]
    table = TreeTable([2 * (address in top) for address in every], (), tests, defaults)
    asked = {each.test.feature: each.feature for each in splits}
    codes = {
        name: range(len(layout.edges[i]) - 1)
        for name, i in asked.items()
        if is_unordered(layout.codings[i])
    }
    laid_out, limits = lay_out(table, codes), np.full(len(table), GREATEST_KEY)
    for position, test in zip(table.inner.tolist(), tests, strict=True):
        if not isinstance(test, IsKnown):
            limits[position] = test.threshold if isinstance(test, AtMost) else INTEGER_NAN
    features = np.array([asked[slot.feature] for slot in laid_out.slots], np.int64)
    routes = laid_out.routes._replace(limits=limits)
    positions = {address: i for i, address in enumerate(every)}
    return Frontier(routes, features, table.depth, positions, np.full(len(table), -1))


class Extent(NamedTuple):
    """The rows of positive weight: how many, of which classes, and the size of their numbers."""

    rows: int
    by_class: Ints
    per_weight: int  # the common denominator of the weights
    per_target: int
    heaviest: float
    largest: float  # of the targets, in size


def extent_of(store: Store) -> Extent:
    """One pass."""
    return store.sum(partial(_extent, store.layout), _wider)


def _extent(layout: BlockLayout, block: Block) -> Extent:
    rows = block.weight > 0
    target, weight = block.target[rows], block.weight[rows]
    codes = target.astype(np.intp) if layout.labels else np.empty(0, np.intp)
    return Extent(
        len(target),
        np.bincount(codes, minlength=len(layout.labels)),
        1 if layout.weight is None else scaled(Numbers("", weight))[1],
        1 if layout.labels else scaled(Numbers("", target))[1],
        float(weight.max(initial=0)),
        float(np.abs(target).max(initial=0)),
    )


def _wider(a: Extent, b: Extent) -> Extent:
    units = lcm(a.per_weight, b.per_weight), lcm(a.per_target, b.per_target)
    sizes = max(a.heaviest, b.heaviest), max(a.largest, b.largest)
    return Extent(a.rows + b.rows, a.by_class + b.by_class, *units, *sizes)


@final
@frozen(eq=False)
class Units:
    """The units of weights and targets in which splits are chosen.

    Decimals become whole numbers where floats hold those, since their sums then tie exactly.
    Any others are scaled by a power of two.
    """

    per_weight: float  # or 0, if the weights are not made whole
    weight_exponent: int
    class_weights: Floats | None
    per_target: float
    target_exponent: int

    def weights(self, weight: Floats, target: Floats) -> Floats:
        if self.per_weight:
            weight = np.rint(weight * self.per_weight)
        else:
            weight = np.ldexp(weight, -self.weight_exponent).clip(1e-280)
        by_class = self.class_weights
        return weight if by_class is None else weight * by_class[target.astype(np.intp)]

    def targets(self, target: Floats) -> Floats:
        unit = self.per_target
        return np.rint(target * unit) if unit else np.ldexp(target, -self.target_exponent)


def units_for(extent: Extent, class_factors: list[int] | None) -> Units:
    """The units for these rows."""
    class_weights = None
    if class_factors is not None:
        unit = 1 << max(max(class_factors).bit_length() - 53, 0)
        class_weights = np.array([factor / unit for factor in class_factors])

    def whole(denominator: int, size: float) -> float:
        return float(denominator) if denominator <= 10**22 and size * denominator < 1e15 else 0.0

    return Units(
        whole(extent.per_weight, extent.heaviest),
        frexp(extent.heaviest)[1],
        class_weights,
        whole(extent.per_target, extent.largest),
        frexp(extent.largest)[1],
    )


class NodeSummaries(NamedTuple):
    """Each node's size and targets, and its ends in the feature that its parent asks about."""

    rows: Ints
    weight: Floats
    total: Floats
    low: Floats
    high: Floats
    least_key: Ints
    greatest_key: Ints


def node_summaries(store: Store, frontier: Frontier, units: Units, asked: Ints) -> NodeSummaries:
    """One pass. `asked` has the feature of each node's parent, or is empty at the root."""
    return store.sum(partial(_summaries, frontier, units, asked), _both)


def _summaries(frontier: Frontier, units: Units, asked: Ints, block: Block) -> NodeSummaries:
    rows, node = frontier.reached(block)
    weight = units.weights(block.weight[rows], block.target[rows])
    keys = block.keys.take(asked[node] * len(block.weight) + rows) if len(asked) else rows
    starts = 0, 0.0, 0.0, np.inf, -np.inf, GREATEST_KEY, MISSING_KEY
    found = NodeSummaries._make(np.full(frontier.count, start) for start in starts)
    run = runner(add_to_summaries, work=10 * block.end)
    run(node, weight, units.targets(block.target[rows]), keys, found)
    return found


@kernel
def add_to_summaries(
    nodes: Ints, weight: Floats, target: Floats, keys: Ints, found: NodeSummaries
) -> None:
    """Add each row to the summary of its node."""
    for i in range(len(nodes)):
        node, y, key = np.uint64(nodes[i]), target[i], keys[i]
        found.rows[node] += 1
        found.weight[node] += weight[i]
        found.total[node] += weight[i] * y
        found.low[node] = min(found.low[node], y)
        found.high[node] = max(found.high[node], y)
        if key != MISSING_KEY:
            found.least_key[node] = min(found.least_key[node], key)
            found.greatest_key[node] = max(found.greatest_key[node], key)


def _both(a: NodeSummaries, b: NodeSummaries) -> NodeSummaries:
    ways = np.add, np.add, np.add, np.minimum, np.maximum, np.minimum, np.maximum
    return NodeSummaries._make(way(x, y) for way, x, y in zip(ways, a, b, strict=True))


class RowTerms(NamedTuple):
    """What rows add to their bins: a weight, and an amount in one channel."""

    channel: Ints
    amount: Floats
    weight: Floats


@final
@frozen(eq=False)
class NodeGroup:
    """Nodes whose histograms fit in memory together, with all that a worker must know of them."""

    frontier: Frontier
    nodes: NodeSummaries
    units: Units
    offsets: Ints  # where each feature's bins begin
    channels: int
    classes: bool
    weighted: bool

    def terms(self, block: Block, rows: Ints, node: Ints) -> RowTerms:
        """Weights on a grid that makes their sums exact, and targets centred on their node's."""
        nodes, target, weight = self.nodes, block.target[rows], np.ones(len(rows))
        if self.weighted:
            grid = np.ldexp(EPSILON, np.frexp(nodes.weight)[1])[node]
            steps = np.floor(self.units.weights(block.weight[rows], target) / grid + 0.5)
            weight = steps.clip(min=1) * grid.clip(min=EPSILON)
        if self.classes:
            return RowTerms(target.astype(np.int64) + SLOTS, weight, weight)
        centre = (nodes.total / nodes.weight).clip(nodes.low, nodes.high)
        residual = (self.units.targets(target) - centre[node]) / (nodes.high - nodes.low)[node]
        return RowTerms((residual < 0) + SLOTS, weight * residual, weight)


def histograms(store: Store, group: NodeGroup) -> tuple[Floats, Floats]:
    """One pass: the sums by node, bin and channel, and each node's Σ weight · residual²."""
    sums, squares = store.run([Job(partial(_histograms, group), added)])[0]
    return sums, squares


def _histograms(group: NodeGroup, blocks: Iterable[Block]) -> tuple[Floats, Floats]:
    count, width = group.frontier.count, int(group.offsets[-1])
    sums, squares = np.zeros((count * width, group.channels)), np.zeros(count)
    for block in blocks:
        rows, node = group.frontier.reached(block)
        # Node by node, so that the bins in use stay in the cache.
        order = np.argsort(node.astype(np.min_scalar_type(count)), kind="stable")
        rows, node = rows[order], node[order]
        terms, place = group.terms(block, rows, node), node * width
        run = runner(add_to_bins, work=5 * block.end * len(block.bins))
        for bins, offset in zip(block.bins, group.offsets.tolist(), strict=False):
            run(bins, rows, place, *terms, sums[offset:])
        if not group.classes:
            squares += np.bincount(node, terms.amount / terms.weight * terms.amount, count)
    return sums.reshape(count, width, -1), squares


@kernel
def add_to_bins(
    bins: NDArray[Any], rows: Ints, place: Ints, channel: Ints, amount: Floats, weight: Floats,
    sums: Floats,
) -> None:  # fmt: skip
    """Add rows to one feature's histograms. Row `rows[i]` has its node's bins from `place[i]`."""
    for i in range(len(rows)):
        at = np.uint64(place[i] + int(bins[np.uint64(rows[i])]))
        moved, own, term = weight[i], np.uint64(channel[i]), amount[i]
        sums[at, 0] += 1.0
        sums[at, 1] += moved
        sums[at, own] += term


class Fetched(NamedTuple):
    """Cells of one feature, with each one's node and its row's terms."""

    feature: int
    node: NDArray[np.int32]
    keys: Ints
    terms: RowTerms


def fetch(store: Store, group: NodeGroup, wanted: NDArray[np.bool_]) -> list[Fetched]:
    """One pass: the cells in the bins that are `wanted`, by node and bin."""
    packed = np.packbits(wanted, axis=1)
    found: list[Fetched] = store.run([Job(partial(_fetch, group, packed), add)])[0]
    return found


def _fetch(group: NodeGroup, packed: NDArray[np.uint8], blocks: Iterable[Block]) -> list[Fetched]:
    wanted = np.split(np.unpackbits(packed, axis=1).view(bool), group.offsets[1:], axis=1)[:-1]
    tables = {feature: table.copy() for feature, table in enumerate(wanted) if table.any()}
    nodes = {feature: table.any(axis=1) for feature, table in tables.items()}
    found = []
    for block in blocks:
        rows, node = group.frontier.reached(block)
        for feature, table in tables.items():
            near = np.flatnonzero(nodes[feature].take(node))
            cells = node.take(near) * table.shape[1] + block.bins[feature].take(rows.take(near))
            if len(hits := near[table.take(cells)]):
                terms = group.terms(block, rows[hits], node[hits])
                keys = block.keys[feature][rows[hits]]
                found.append(Fetched(feature, node[hits].astype(np.int32), keys, terms))
    return found
