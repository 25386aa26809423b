"""A tree's questions, restated for the routing kernel as questions about floats.

A *slot* is one reading of one feature as floats that answer the tree's questions exactly as its
cells do. A feature has several slots if it is asked several kinds of question. Slots depend on the
tree alone, so a tree is laid out once for any rows.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias, final

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from funtree.core.clock import nanoseconds
from funtree.core.question_column import Topic
from funtree.core.questions import AtMost, IsKnown
from funtree.core.stats_column import Positions
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value, plain, sort_key
from funtree.data.columns import Categories, Column, Numbers, Ranks
from funtree.routing.descend import DEFAULT, HIGH, LOW, SLOT, Routes
from funtree.support.numbers import float_below

Floats: TypeAlias = NDArray[np.float64]

UNSEEN = -1  # the reading of a category that is nowhere in the tree

_PADDING = 32  # the most places that a node's stretch has for each of its categories


@final
@frozen
class KnownSlot:
    """Zero for every known cell."""

    feature: str

    def read(self, column: Column) -> Floats:
        return np.where(column.missing(), np.nan, 0.0)


@final
@frozen
class CodedSlot:
    """Each category's number."""

    feature: str
    codes: Mapping[Value, int]

    def read(self, column: Column) -> Floats:
        levels, codes = _factored(column)
        values = levels if isinstance(levels, tuple) else map(plain, levels)
        return _spread([self.codes.get(value, UNSEEN) for value in values], codes)


@final
@frozen
class RankedSlot:
    """How many of the sorted `thresholds` lie below the cell. Numbers are compared exactly."""

    feature: str
    thresholds: Sequence[Value]

    def read(self, column: Column) -> Floats:
        if isinstance(column, Numbers) and all(type(t) is float for t in self.thresholds):
            ranks = np.searchsorted(self.thresholds, column.values)
            return np.where(column.missing(), np.nan, ranks)
        levels, codes = _factored(column)
        return _spread(np.searchsorted(_keys(self.thresholds), _keys(levels)), codes)


@final
@frozen
class RoundedSlot:
    """The least float that is not below the cell, for thresholds that are all floats."""

    feature: str

    def read(self, column: Column) -> Floats:
        if isinstance(column, Numbers):
            return column.values
        return _spread([-float_below(-level) for level in _keys(column.levels)], column.codes)


Slot: TypeAlias = KnownSlot | CodedSlot | RankedSlot | RoundedSlot


@final
@frozen(eq=False)
class Layout:
    """All that routing needs of a tree. It holds no nodes, so it is cheap to send to a worker."""

    slots: tuple[Slot, ...]
    routes: Routes
    depth: int

    def read(self, columns: Mapping[str, Column]) -> list[Floats]:
        """Each slot's reading of its column."""
        return [slot.read(columns[slot.feature]) for slot in self.slots]


def layout_of(table: TreeTable) -> Layout:
    """The layout of a tree, which is kept with its table between calls."""
    return table.derived(lay_out)


def lay_out(table: TreeTable, levels: Mapping[str, Sequence[Value]] | None = None) -> Layout:
    """The layout of a tree. Its size is in proportion to the tree's.

    A feature's `levels` take the first codes, whether or not the tree names them.
    """
    first, heads = table.first_edges[table.inner], table.heads
    links = np.zeros((len(table), 4), np.uint32)
    links[:, LOW:] = np.arange(len(table))[:, None]
    for column, index in ((LOW, 0), (HIGH, 1), (DEFAULT, table.defaults)):
        links[table.inner, column] = heads[first + index]

    tests, named = table.tests, table.tests.categories
    limits = np.zeros(len(table))
    limits[table.inner] = tests.thresholds
    slots: dict[Topic, Slot] = {}
    numbers: dict[Topic, dict[Value, int]] = {}
    for topic, places in tests.by_topic.items():
        kind, feature = topic
        if topic in tests.float_ranges:
            slots[topic] = RoundedSlot(feature)
        elif kind is AtMost:
            slots[topic], limits[table.inner[places]] = _ordered(feature, tests.limits(places))
        elif kind is IsKnown:
            slots[topic], limits[table.inner[places]] = KnownSlot(feature), 0
        else:
            numbers[topic] = _numbered(chain((levels or {}).get(feature, ()), named.values[topic]))
            slots[topic] = CodedSlot(feature, numbers[topic])
    slot_of = _numbered(slots)
    links[table.inner, SLOT] = np.array([slot_of.get(each, 0) for each in tests.topics])[
        tests.codes
    ]

    codes = (map(numbers[topic].__getitem__, values) for topic, values in named.values.items())
    code = np.fromiter(chain.from_iterable(codes), np.intp)[named.value]
    _, order = np.unique(named.question.astype(np.intp) << 32 | code, return_index=True)
    nodes, code = table.inner[named.question[order]], code[order]
    targets = heads[table.first_edges[nodes] + named.child[order]]
    routes = _with_stretches(links, limits, nodes, code, targets)
    return Layout(tuple(slots.values()), routes, table.depth)


def _with_stretches(
    links: NDArray[np.uint32], limits: Floats, nodes: Positions, code: Positions, target: Positions
) -> Routes:
    """The routes, given each node's codes in order. Unless they are sparse, they are padded."""
    firsts = np.flatnonzero(np.diff(nodes, prepend=-1))
    counts = np.diff(firsts, append=len(nodes))
    spans = code[firsts + counts - 1] + 1
    padded = spans <= _PADDING * counts
    sizes = np.where(padded, spans, counts)
    starts = np.cumsum(sizes) - sizes
    links[nodes[firsts], LOW], links[nodes[firsts], HIGH] = starts, starts + sizes
    turns = np.arange(len(nodes)) - firsts.repeat(counts)
    places = starts.repeat(counts) + np.where(padded.repeat(counts), code, turns)
    codes = np.arange(0.5, sizes.sum()) - starts.astype(np.uint32).repeat(sizes)
    targets = np.zeros(len(codes), np.uint32)
    codes[places], targets[places] = code, target
    return Routes(links, limits, codes, targets)


def _ordered(feature: str, thresholds: NDArray[Any]) -> tuple[Slot, Any]:
    """The slot for these thresholds, and each one's limit on its scale."""
    if all(type(t) is float or (type(t) is int and abs(t) <= 2**53) for t in thresholds):
        return RoundedSlot(feature), thresholds
    keys = list(map(sort_key, thresholds))
    rank = _numbered(sorted(set(keys)))
    return RankedSlot(feature, tuple(rank)), [rank[key] for key in keys]


def _numbered(values: Iterable[Value]) -> dict[Value, int]:
    return {value: number for number, value in enumerate(dict.fromkeys(values))}


def _keys(values: Sequence[Value] | NDArray[Any]) -> NDArray[np.object_]:
    if not isinstance(values, np.ndarray) or values.dtype == object:
        return np.fromiter(map(sort_key, values), object, len(values))
    if values.dtype.kind in "mM" and values.dtype != "M8[D]":
        return np.asarray(nanoseconds(values))
    return values.astype(object)


def _factored(column: Column) -> tuple[tuple[Value, ...] | NDArray[Any], NDArray[Any]]:
    if isinstance(column, Categories | Ranks):
        return column.levels, column.codes
    levels, codes = np.unique(column.values, return_inverse=True)
    return levels[~np.isnan(levels)], np.where(np.isnan(column.values), -1, codes)


def _spread(readings: Sequence[float] | NDArray[Any], codes: NDArray[Any]) -> Floats:
    """The reading of each row's level. The code of a missing cell, -1, picks the NaN."""
    return np.append(np.asarray(readings, np.float64), np.nan).take(codes)
