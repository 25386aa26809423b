"""Cells in ONNX: the inputs of a graph, and their readings by the slots of `routing.layout`.

Text is a string, a date or time is an int64 that counts days or microseconds, and any other cell is
a double. ONNX has no null, so each of the three types has a value that stands for a missing cell.
"""

from collections.abc import Iterable, Sequence
from datetime import date
from fractions import Fraction
from math import isqrt, nan
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from funtree.core import clock
from funtree.core.schema import Feature
from funtree.core.values import Value, in_order
from funtree.errors import TreeError
from funtree.export.onnx_graph import Graph, Tensor
from funtree.export.spellings import padded, pattern_of
from funtree.routing.equations import NumberSlot
from funtree.routing.layout import UNSEEN, CodedSlot, KnownSlot, RankedSlot, Slot
from funtree.support.numbers import nearest

AnySlot: TypeAlias = Slot | NumberSlot

NOT_A_TIME = -(2**63)  # as in numpy
_NULLS = "None", "nan", "<NA>"  # what onnxruntime makes of Python's missing values in text
_EPOCH = date(1970, 1, 1)
UNITS: dict[str | None, str] = {
    "date": "days since 1970",
    "datetime": "microseconds since 1970",
    "zoned datetime": "microseconds since 1970 in UTC",
    "time": "microseconds since midnight",
    "duration": "microseconds",
}


def exact_array(values: Sequence[Value], kind: str | None, owner: str) -> NDArray[Any]:
    """Values of one kind in the type of that kind's cells, provided that it holds them exactly."""
    if kind == "text":
        return np.array(values, object)
    if kind == "zoned time":
        raise TreeError(f"{owner} cannot go into ONNX, which has no time of day with a zone")
    if kind in UNITS:
        ticks = list(map(_ticks, values))
        if any(each % 1 for each in ticks):
            raise TreeError(f"{owner} cannot go into ONNX, where times stop at the microsecond")
        return np.array(list(map(int, ticks)), np.int64)
    if rounded := next((each for each in values if nearest(each) != each), None):
        raise TreeError(f"{owner} cannot go into ONNX, where a double would round {rounded}")
    return np.array(values, float)


def _ticks(value: Value) -> Any:
    """A count of days or microseconds. An instant or duration may come as its `sort_key`."""
    if type(value) is date:
        return (value - _EPOCH).days
    is_counted = isinstance(value, int | Fraction)
    return Fraction(value if is_counted else clock.nanoseconds(value), clock.MICROSECOND)


@final
class Input:
    """The input of one feature. `levels` are all of its categories that any slot names."""

    def __init__(self, graph: Graph, feature: Feature, levels: Iterable[Value]) -> None:
        self._graph, self._feature, self._levels = graph, feature, in_order(set(levels))
        name, kind, keys = feature.name, feature.kind, self._array(self._levels)
        if kind == "text":
            self._cells = graph.input(name, object, "text; the empty string is missing")
            self._places = self._places_of_text(keys)
            self._missing = graph("Equal", self._places, len(keys) + 1)
            return
        if kind in UNITS:
            self._cells = graph.input(name, np.int64, f"{UNITS[kind]}; {NOT_A_TIME} is missing")
            self._missing = graph("Equal", self._cells, NOT_A_TIME)
        else:
            meaning = "1 for true and 0 for false" if kind == "boolean" else "a number"
            self._cells = graph.input(name, float, f"{meaning}; NaN is missing")
            self._missing = graph("IsNaN", self._cells)
        if len(keys):
            self._places = graph.look_up(self._cells, keys, np.arange(1, len(keys) + 1), 0)

    def read(self, slot: AnySlot) -> Tensor:
        """The graph's twin of `slot.read`."""
        known: Any
        match slot:
            case KnownSlot():
                known = 0.0
            case CodedSlot(codes=codes):
                by_place = [UNSEEN, *(codes.get(level, UNSEEN) for level in self._levels), nan]
                known = self._graph("Gather", by_place, self._places)
            case RankedSlot(thresholds=thresholds):
                known = self._graph.cast(self._ranks(self._array(thresholds)), float)
            case _:
                return self._cells
        return self._graph("Where", self._missing, nan, known)

    def _array(self, values: Sequence[Value]) -> NDArray[Any]:
        return exact_array(values, self._feature.kind, f"the feature {self._feature.name!r}")

    def _ranks(self, thresholds: NDArray[Any]) -> Tensor:
        """How many thresholds lie below each cell, by a binary search. Above all, maybe more."""
        graph, bits = self._graph, len(thresholds).bit_length()
        limits = graph.constant(np.pad(thresholds, (1, 2**bits - 1 - len(thresholds)), "edge"))
        ranks = graph.constant(0)
        for bit in reversed(range(bits)):
            tried = graph("Add", ranks, 1 << bit)
            is_below = graph("Less", graph("Gather", limits, tried), self._cells)
            ranks = graph("Where", is_below, tried, ranks)
        return ranks

    def _places_of_text(self, keys: NDArray[Any]) -> Tensor:
        """Each cell's place among the levels, from 1. An unseen one has 0, and a blank the next.

        A word for a null is a blank, unless it names a category.

        The distinct words that are not spelt as a level are tried against the levels' patterns.
        These are set out in a square, so that one test finds a word's row, and one its column.
        """
        if "" in self._feature.categories:
            raise TreeError(
                f"{self._feature.name!r} has the empty text as a category, and in ONNX that stands "
                "for a missing cell"
            )
        graph, side = self._graph, isqrt(len(keys)) + 1
        words, _, of_row = graph.results(3, "Unique", self._cells)
        feature = self._feature
        blanks = ["", *(w for w in _NULLS if feature.level_meant(w) not in feature.categories)]
        known = np.append(keys, blanks)
        places = graph.look_up(words, known, np.arange(len(known)).clip(max=len(keys)) + 1, 0)
        odd = graph("Squeeze", graph("NonZero", graph("Equal", places, 0)), [0])
        others, found = graph("Gather", words, odd), graph("Gather", places, odd)
        patterns = [*(pattern_of(self._feature, level) for level in self._levels), ""]
        lines: dict[int, list[str]] = {}
        for place, pattern in enumerate(patterns, 1):
            for share in (place % side, place - place % side):
                if share and pattern is not None:
                    lines.setdefault(share, []).append(pattern)
        for share, line in lines.items():
            for pattern in padded(line):
                fits = graph("RegexFullMatch", others, pattern=pattern)
                found = graph("Add", found, graph("Where", fits, share, 0))
        return graph("Gather", graph("ScatterElements", places, odd, found), of_row)
