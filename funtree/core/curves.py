"""A survival curve: the share of some rows that are still without their event at each time."""

from bisect import bisect_right
from fractions import Fraction
from itertools import pairwise
from math import isfinite
from typing import final

from attrs import field, frozen

from funtree.errors import TreeError
from funtree.support.figures import counted, figure
from funtree.support.numbers import float_tuple

HALF_TOLERANCE = 1e-9  # a product of fractions that is this near a half is taken to be one


@final
@frozen(weakref_slot=False, repr=False)
class SurvivalCurve:
    """A staircase from 1, which falls to each of `shares` at its time. Follow-up stops at `end`.

    >>> curve = SurvivalCurve((2, 5, 6), (0.75, 0.5, 0.25), end=9)
    >>> curve(1), curve(5), curve.median
    (1.0, 0.5, 5.5)
    """

    times: tuple[float, ...] = field(converter=float_tuple)
    shares: tuple[float, ...] = field(converter=float_tuple)
    end: float = field(converter=float)

    def __attrs_post_init__(self) -> None:
        rises = all(a <= b for a, b in pairwise((0, *self.times, self.end)))
        falls = all(a >= b for a, b in pairwise((1, *self.shares, 0)))
        if not (rises and falls and isfinite(self.end) and len(self.times) == len(self.shares)):
            raise TreeError(
                "a survival curve has a share for each time: its times rise from 0 to its end, "
                "and its shares fall from 1 to no less than 0"
            )

    def __repr__(self) -> str:
        return (
            f"<a survival curve of {counted(len(self.times), 'step')}, median {median_text(self)}>"
        )

    def __call__(self, time: float) -> float:
        """The share that outlasts a time."""
        return (1.0, *self.shares)[bisect_right(self.times, time)]

    @property
    def median(self) -> float | None:
        """When the curve reaches a half, if it does; the midpoint of a step that is at a half."""
        for step, share in enumerate(self.shares):
            if share <= 0.5 + HALF_TOLERANCE:
                ends = self.times[step : step + 1 + (share >= 0.5 - HALF_TOLERANCE)]
                return ends[0] + (ends[-1] - ends[0]) / 2
        return None


def median_text(curve: SurvivalCurve) -> str:
    """The median time. One that was not reached lies beyond the follow-up.

    >>> median_text(SurvivalCurve((2,), (0.75,), end=9))
    '> 9'
    """
    return f"> {figure(curve.end, 4)}" if curve.median is None else figure(curve.median, 4)


def events_text(events: Fraction | float) -> str:
    """A weight of events, in words."""
    return f"{figure(events)} event{'s' * (events != 1)}"
