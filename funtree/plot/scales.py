"""One feature laid along an axis, so that every cell has a place and every question a cut.

Numbers stand at their values. Dates, times and huge integers stand at their ranks, and categories
side by side. Missing cells get a band of their own at the far end.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from attrs import evolve, frozen
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from funtree.core.nodes import Binary, Split
from funtree.core.questions import AtMost, IsKnown
from funtree.core.route import branch
from funtree.core.schema import Feature
from funtree.core.values import Value
from funtree.core.wording import spell
from funtree.data.columns import Categories, Column, Numbers

_MOST_NAMES = 24
_MOST_RANKS = 5


@frozen
class Span:
    """A stretch of an axis: a range of ordered values, or the band of one `cell`."""

    low: float
    high: float
    cell: Value = None
    is_range: bool = False


@frozen(eq=False)
class Scale:
    """The whole axis, and each row's place on it. `ranked` holds the values that stand at ranks."""

    feature: str
    spans: tuple[Span, ...]
    places: NDArray[np.float64]
    ticks: dict[float, str]
    ranked: Sequence[Value] | None = None

    def divided(self, node: Split | Binary, spans: Iterable[Span]) -> Iterator[tuple[int, Span]]:
        """The parts of these spans, each with the child that it takes."""
        for span in spans:
            match node:
                case Binary(test=AtMost(threshold=threshold)) if span.is_range:
                    cut = self._place(threshold)
                    if cut >= span.low:
                        yield 0, evolve(span, high=min(cut, span.high))
                    if cut < span.high:
                        yield 1, evolve(span, low=max(cut, span.low))
                case Binary(test=IsKnown()) if span.is_range:
                    yield 0, span
                case _:
                    yield branch(node, span.cell), span

    def _place(self, threshold: Value) -> float:
        return threshold if self.ranked is None else bisect_right(self.ranked, threshold) - 0.5


def scale(column: Column, feature: Feature | None) -> Scale:
    """The axis for a column. One that the tree tests for categories is shown as categories."""
    cells = column.cells()
    missing = np.array([cell is None for cell in cells])
    by_category = isinstance(column, Categories) or bool(feature and feature.levels) or all(missing)
    if isinstance(column, Numbers) and not by_category:
        known = _numbers(column)
    else:
        known = _levels(column, cells, by_category)
    if not missing.any():
        return known
    start, end = (known.spans[0].low, known.spans[-1].high) if known.spans else (0, 0)
    width = 1 if by_category else (end - start) / 8
    middle = end + width / 2
    return evolve(
        known,
        spans=(*known.spans, Span(end, end + width)),
        places=np.where(missing, middle, known.places),
        ticks={at: name for at, name in known.ticks.items() if at <= end - width / 2}
        | {middle: "missing"},
    )


def _numbers(column: Numbers) -> Scale:
    finite = column.values[np.isfinite(column.values)]
    least, most = (float(finite.min()), float(finite.max())) if len(finite) else (0, 0)
    margin = (most - least) / 20 or abs(most) / 20 or 0.5
    low, high = least - margin, most + margin
    values = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low, high)
    ticks = {value: f"{value:.12g}" for value in values if low <= value <= high}
    return Scale(
        column.name, (Span(low, high, is_range=True),), column.values.clip(low, high), ticks
    )


def _levels(column: Column, cells: list[Value], by_category: bool) -> Scale:
    present = set(cells) - {None}
    order = column.levels if isinstance(column, Categories) else sorted(present)
    levels = [level for level in order if level in present]
    rank = {level: index for index, level in enumerate(levels)}
    places = np.array([rank.get(cell, np.nan) for cell in cells], dtype=np.float64)
    stride = 1 + (len(levels) - 1) // (_MOST_NAMES if by_category else _MOST_RANKS) or 1
    ticks = {float(index): spell(levels[index]) for index in range(0, len(levels), stride)}
    if by_category:
        spans = tuple(Span(index - 0.5, index + 0.5, level) for level, index in rank.items())
        return Scale(column.name, spans, places, ticks)
    return Scale(
        column.name, (Span(-0.5, len(levels) - 0.5, is_range=True),), places, ticks, levels
    )
