"""The cells that a feature can hold, and a few that stand for all of them.

Thresholds and categories cut a feature's values into finitely many classes that no question tells
apart. Some classes that seem to exist do not: no date lies between two successive days, no number
above infinity, and no third boolean. Others exist against expectation, such as the integers
between two adjacent floats.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from itertools import count
from math import ceil, floor, inf, nextafter
from sys import float_info

import numpy as np

from funtree.core import clock
from funtree.core.schema import Feature, folded
from funtree.core.values import Value, in_order, kind, plain, sort_key

EXAMPLES: dict[str | None, Value] = {
    None: 0,
    "number": 0,
    "text": "unseen",
    "boolean": False,
    "date": date(2000, 1, 1),
    "datetime": datetime(2000, 1, 1),
    "zoned datetime": datetime(2000, 1, 1, tzinfo=UTC),
    "time": time(),
    "zoned time": time(tzinfo=UTC),
    "duration": timedelta(),
}
_STEPS = (timedelta(days=1), timedelta(seconds=1), timedelta(microseconds=1))


def samples(thresholds: Collection[Value], categories: Collection[Value]) -> list[Value]:
    """One known cell from each class, in rising order. Unseen text comes last.

    >>> samples([2.5], []), samples([], {"a"}), samples([2], {1, inf})
    ([2.5, 3], ['a', 'unseen'], [0, 1, 2, 3, inf])
    """
    points = in_order({*thresholds, *categories})
    if not points:
        return [0]
    if isinstance(points[0], bool):
        return [False, True]
    if isinstance(points[0], str):
        spare = (f"unseen{n or ''}" for n in count())
        taken = set(map(folded, points))  # rows are read in any letter case
        return [*points, next(text for text in spare if text not in taken)]
    found: list[Value] = []
    for previous, point in zip([None, *points], points, strict=False):
        # A threshold stands for the values just below it, but a category only for itself.
        found += [between(previous, point), point] if point in categories else [point]
    return [value for value in [*found, between(points[-1], None)] if value is not None]


def between(low: Value, high: Value) -> Value:
    """A plain value strictly between two, or `None` if there is none. One end may be `None`.

    >>> between(1.0, nextafter(1.0, 2)), between(2.0**53, 2.0**53 + 2)
    (None, 9007199254740993)
    """
    ends = [(end, sign) for end, sign in ((low, 1), (high, -1)) if end is not None]
    for value in (value for end, sign in ends for value in _beside(end, sign)):
        key = sort_key(value)
        if (low is None or sort_key(low) < key) and (high is None or key < sort_key(high)):
            return value
    return None


def beside(value: Value) -> list[Value]:
    """Values on both sides of an ordered one, the very nearest among them."""
    return [*_beside(value, 1), *_beside(value, -1)]


def precision(feature: Feature) -> int | None:
    """The decimal places of a column's cells in its table, or `None` if they are not known.

    Times have none if the first and last of them are whole seconds.
    """
    if feature.kind in ("number", "date") or feature.gaps is None or feature.range is None:
        return feature.decimals
    return 0 if all(len(rounded(end, 0)) == 1 for end in feature.range) else None


def rounded(value: Value, decimals: int) -> list[Value]:
    """A number rounded down and up to some decimal places, or a time to whole seconds.

    >>> rounded(55.5, 0), rounded(0.125, 2), rounded(0.3, 1), rounded(inf, 0)
    ([55, 56], [0.12, 0.13], [0.3], [])
    """
    if kind(value) != "number":
        return list(_whole_seconds(value))
    if not abs(value) < 2**52:
        return [value] if abs(value) < inf else []
    near = round(value, decimals)
    other = round(near + (1 if near < value else -1) * 10**-decimals, decimals)
    ends = [near] if near == value else sorted([near, other])
    return [end + 0.0 if decimals else int(end) for end in ends]  # -0.0 becomes 0.0


def _whole_seconds(value: Value) -> Iterator[Value]:
    if isinstance(value, datetime | time):
        past = value.microsecond
    else:
        past = sort_key(value) % clock.SECOND // clock.MICROSECOND
    with suppress(OverflowError):
        yield (earlier := _moved(value, -timedelta(microseconds=past)))
        if sort_key(earlier) != sort_key(value):
            yield _moved(earlier, timedelta(seconds=1))


def _beside(value: Value, sign: int) -> Iterator[Value]:
    """Values in one direction, the plainest first. They include the nearest, if there is one."""
    if kind(value) == "number":
        yield from _numbers_beside(value, sign)
        return
    for step in _STEPS:
        with suppress(OverflowError):
            yield _moved(value, sign * step)
    if kind(value) in ("datetime", "duration"):
        nanoseconds = _whole_beside(sort_key(value), sign)
        if abs(nanoseconds) < 2**63:
            yield clock.like(value, nanoseconds)


def _numbers_beside(number: float, sign: int) -> list[float]:
    if abs(number) == inf:
        return [0]
    whole = _whole_beside(number, sign)
    near = float(min(max(number, -float_info.max), float_info.max))
    nearest = (
        near if (near > number if sign > 0 else near < number) else nextafter(near, sign * inf)
    )
    return [whole, number + sign / 2, nearest] if abs(number) < 2**52 else [nearest, whole]


def _whole_beside(number: float, sign: int) -> int:
    return floor(number) + 1 if sign > 0 else ceil(number) - 1


def _moved(value: Value, step: timedelta) -> Value:
    if isinstance(value, time):
        return (datetime.combine(date(2000, 1, 2), value) + step).timetz()
    if isinstance(value, np.datetime64 | np.timedelta64):
        return plain(value.astype(f"{value.dtype.kind}8[us]")) + step
    return value + step
