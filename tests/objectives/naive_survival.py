"""Survival by its definitions, in fractions, sharing no code with the package.

A row is (time, event, weight), and its event is 1 or 0.
"""

from fractions import Fraction
from itertools import pairwise, product
from math import log


def baseline(rows):
    """The function from a time to its cumulative hazard."""
    last = max(time for time, *_ in rows)
    ends = [*sorted({time for time, event, _ in rows if event and time})[:-1], last]
    rows = [(time or Fraction(ends[0]) / 2, event, weight) for time, event, weight in rows]

    def spent(time, start, end):
        return max(min(time, end) - start, 0)

    def rate(start, end):
        events = sum(weight * event for time, event, weight in rows if start < time <= end)
        return Fraction(events) / sum(weight * spent(time, start, end) for time, _, weight in rows)

    rates = {span: rate(*span) for span in pairwise([0, *ends])}

    def hazard(time):
        time = time or Fraction(ends[0]) / 2
        within = sum(rate * spent(time, *span) for span, rate in rates.items())
        return within * max(Fraction(time) / last, 1)

    return hazard


def relative_hazard(rows, hazard, extra=1):
    events = sum(weight * event for _, event, weight in rows)
    return (events + extra) / (sum(weight * hazard(time) for time, _, weight in rows) + extra)


def deviance(row, hazard, predicted):
    """What one unit of a row's weight loses."""
    time, event, _ = row
    expected = predicted * hazard(time)
    return 2 * (expected - event - (log(expected) if event else 0))


def kaplan_meier(rows):
    """The share that outlasts the time of each event."""
    curve, share = {}, Fraction(1)
    for now in sorted({time for time, event, _ in rows if event}):
        lost = sum(weight for time, event, weight in rows if event and time == now)
        share *= 1 - Fraction(lost) / sum(weight for time, _, weight in rows if time >= now)
        curve[now] = share
    return curve


def median(rows):
    curve = kaplan_meier(rows).items()
    reached = min((time for time, share in curve if share <= 0.5), default=None)
    passed = min((time for time, share in curve if share < 0.5), default=reached)
    return None if reached is None else (reached + passed) / 2


def concordance(rows, risks):
    pairs = [
        (w * v, (risk > other) + Fraction(risk == other, 2))
        for ((t, event, w), risk), ((u, also, v), other) in product(
            zip(rows, risks, strict=True), repeat=2
        )
        if event and (t < u or (t == u and not also))
    ]
    return sum(w * right for w, right in pairs) / sum(w for w, _ in pairs) if pairs else None
