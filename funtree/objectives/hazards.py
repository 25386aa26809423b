"""Censored times, under proportional hazards (LeBlanc and Crowley, 1992).

The whole table gives a baseline: its cumulative hazard H. A row that was followed until t has then
H(t) expected events, and a node's hazard relative to the baseline is its events over those that
were expected. So this is Poisson regression, with H(t) as the exposure.
"""

from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from math import inf
from typing import Any, Self, final

import numpy as np
from attrs import evolve, field, frozen

from funtree.core.curves import events_text, median_text
from funtree.core.sum_arrays import SumArrays
from funtree.core.sums import Sums
from funtree.core.terms import Floats, TermLoss, Totals
from funtree.core.values import Value, plain
from funtree.core.verdicts import Objective
from funtree.core.wording import format_value
from funtree.errors import DataError, at_row
from funtree.objectives.events import event_coding
from funtree.objectives.terms import OnTerms
from funtree.support.figures import ungrouped
from funtree.support.numbers import float_tuple

_MOST_INTERVALS = 1000
_SAME_TIME = 2.0**-52  # of the interquartile range of the events' times


@final
@frozen(repr=False, cache_hash=True)
class Survival(OnTerms):
    """The deviance of a relative hazard. A node's totals begin with its events, and those expected.

    A node predicts as if it had one more event, and one more were expected, so that no hazard is 0.
    Splits are chosen without that.
    """

    title = "survival deviance"
    prediction_title = "relative hazard"
    signed = False
    takes_exposure = False
    why_no_coverage = "a censored time is not known, so no interval can be checked against it"

    event: str
    value: Value = field(default=None, converter=plain)  # the cell of an event
    censored: Value = field(default=None, converter=plain)  # and that of any other row
    # The baseline: straight lines from 0 through these cumulative hazards at these times.
    times: tuple[float, ...] = field(default=(1.0,), converter=float_tuple)
    hazards: tuple[float, ...] = field(default=(1.0,), converter=float_tuple)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.event, str):
            raise ValueError(f"event must be the name of a column, not {self.event!r}")
        if not isinstance(self.value, Hashable) or isinstance(self.value, tuple):
            raise ValueError(f"value must be one cell of the event column, not {self.value!r}")
        rise = all(a < b for a, b in pairwise((0, *self.times, inf)))
        rise = rise and all(a <= b < inf for a, b in pairwise((0, *self.hazards)))
        if not (rise and len(self.times) == len(self.hazards) > 0 < self.hazards[0]):
            raise ValueError("a baseline has a hazard for each time, and both rise from 0")

    def __repr__(self) -> str:
        value = "" if self.value is None else f", value={self.value!r}"
        return f"survival(event={self.event!r}{value})"

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.event,)

    @property
    def term_loss(self) -> TermLoss:
        return _Likelihood(self)

    def predicted_of(self, target: str) -> str:
        return f"the relative hazard of {format_value(self.event)} over {target}"

    def facts(self, stats: Sums) -> tuple[str, ...]:
        events = events_text(stats.totals[0])
        return (events, f"median {median_text(stats.curve)}") if stats.curve else (events,)

    def check_rows(self, cells: Mapping[str, Any], used: Any) -> None:
        (name, times), (_, status) = cells.items()
        if times.dtype != object and len(rows := np.flatnonzero(used & (times < 0))):
            raise DataError(
                f"the time {name!r} is {ungrouped(times[rows[0]])} in "
                + at_row(rows[0] + 1)
                + ", but a time cannot be negative",
                column=name,
            )
        event_coding(self.event, status, used, self.value, self.censored)

    def settled_on(self, weights: Floats, y: Floats, /, *columns: Any) -> Self:
        value, censored = event_coding(self.event, columns[0], True, self.value, self.censored)
        coded, rows = evolve(self, value=value, censored=censored), weights > 0
        events = coded.happened(columns[0])
        if not (events[rows].any() and y[rows].any()):
            return coded
        times, hazards = baseline(np.asarray(y[rows], float), events[rows], weights[rows])
        return evolve(coded, times=times, hazards=hazards)

    def check_training(self, weights: Floats, y: Floats, /, *columns: Any) -> None:
        if not (self.happened(columns[0]) * weights).any():
            raise DataError(f"the objective {self} needs some events, but every time is censored")
        if not y[weights > 0].any():
            raise DataError(f"the objective {self} needs some follow-up, but every time is 0")

    def for_held_out(self, trained: Objective | None) -> Objective:
        return trained if isinstance(trained, Survival) and trained.event == self.event else self

    def happened(self, status: Any) -> Floats:
        """1 for each cell of the event column that is an event, and 0 for the others."""
        return np.asarray(status.astype(object) == self.value, float)

    def expected(self, time: Floats) -> Floats:
        """The baseline's cumulative hazard. After its last time, that rises at its mean rate.

        An event at time 0 would be impossible, so that time stands for half of the first interval.
        """
        time = np.where(time > 0, time, self.times[0] / 2)
        within = np.interp(time, (0, *self.times), (0, *self.hazards))
        return within * np.maximum(time / self.times[-1], 1)

    def terms(self, y: Any, /, *columns: Any) -> Sequence[Floats]:
        events, expected = self.happened(columns[0]), self.expected(np.asarray(y, float))
        return events, expected, events * np.log(expected)

    def best(self, n: Floats, totals: Totals, /) -> Floats:
        events, expected, _ = totals
        return (events + 1) / (expected + 1)

    def total_loss(self, n: Floats, totals: Totals, prediction: Floats, /) -> Floats:
        events, expected, logs = totals
        return np.maximum(_misfit(events, expected, prediction) - 2 * logs, 0)

    def judged(self, nodes: Sequence[Any], rows: Any = None) -> Sequence[Any]:
        """A node's Kaplan–Meier curve does not follow from its sums, so its verdict carries it."""
        judged = super().judged(nodes)
        assert isinstance(judged, SumArrays)
        return judged if rows is None else evolve(judged, curves=rows.curves(self))

    def predicting(
        self, nodes: Sequence[Sums], predictions: Sequence[float], rows: object = None
    ) -> list[Sums]:
        moved = super().predicting(nodes, predictions)
        return [
            new.with_verdict(evolve(new.verdict, curve=old.curve)) if new.verdict else new
            for old, new in zip(nodes, moved, strict=True)
        ]


@frozen
class _Likelihood(TermLoss):
    """What splits lower: the deviance of plain ratios, less the part that no split changes."""

    objective: Survival

    @property
    def columns(self) -> tuple[str, ...]:
        return self.objective.columns

    def terms(self, y: Any, /, *columns: Any) -> Sequence[Floats]:
        return self.objective.terms(y, *columns)[:2]

    def best(self, n: Floats, totals: Totals, /) -> Floats:
        events, expected = totals
        return events / expected

    def total_loss(self, n: Floats, totals: Totals, prediction: Floats, /) -> Floats:
        events, expected = totals
        return _misfit(events, expected, prediction)


def _misfit(events: Floats, expected: Floats, hazard: Floats) -> Floats:
    return 2 * (hazard * expected - events - events * np.log(np.where(events, hazard, 1)))


def baseline(time: Floats, events: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Some times, and the cumulative hazard up to each: Nelson and Aalen's, without its jumps.

    Each interval ends at the time of an event, and the last with the follow-up. Within it the
    hazard is constant, at its events over the time that rows spent in it. So the rows have just as
    many events as are expected of them.
    """
    order = np.lexsort((weight, events, time))  # so that no sum depends on the rows' order
    time, events, weight = time[order], events[order], weight[order] / weight.max()
    ends = np.append(_distinct(time[(events > 0) & (time > 0)])[:-1], time[-1])
    time = np.where(time > 0, time, ends[0] / 2)
    starts, place = np.append(0, ends[:-1]), np.searchsorted(ends, time)

    def by_interval(amounts: Floats | float) -> Floats:
        return np.asarray(np.bincount(place, amounts * weight, len(ends)), float)

    outlasting = np.append(np.cumsum(by_interval(1)[:0:-1])[::-1], 0)
    at_risk = outlasting + by_interval((time - starts[place]) / (ends - starts)[place])
    return ends, np.cumsum(by_interval(events) / at_risk)


def _distinct(times: Floats) -> Floats:
    """Sorted times, less those that differ only by rounding; their quantiles, if they are many."""
    times = np.unique(times)
    if len(times) > 1:
        spread = times[3 * len(times) // 4] - times[len(times) // 4]
        times = times[np.diff(times, prepend=-inf) > _SAME_TIME * spread]
    if len(times) <= _MOST_INTERVALS:
        return times
    return np.unique(np.quantile(times, np.linspace(0, 1, _MOST_INTERVALS + 1)))


def survival(event: str, *, value: Value = None) -> Survival:
    """The target is a time that ended in an event or was censored. Trees predict relative hazard.

    The column `event` says which. It may hold 1 and 0, booleans, yes and no, or R's 2 and 1, and
    otherwise `value` must name the cell that means an event.

    >>> from funtree import cart, dataset, predict
    >>> table = {"age": [40, 40, 80, 80], "days": [9, 7, 1, 2], "died": [0, 1, 1, 1]}
    >>> tree = cart(dataset(table, target="days", objective=survival(event="died")))
    >>> predict(tree, {"age": [40, 80]}).round(2).tolist()
    [0.63, 1.64]
    """
    return Survival(event, value)


def survival_objective(objective: Objective | None) -> Survival | None:
    """The objective, if its target is a censored time."""
    return objective if isinstance(objective, Survival) else None
