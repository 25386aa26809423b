"""Instants and durations as exact nanoseconds, and back.

Python's own types stop at the microsecond, and numpy's, which go finer, do not compare with them.
Whatever orders, halves or writes a time therefore counts it here first.
"""

from datetime import UTC, datetime, time, timedelta
from typing import Any

import numpy as np

from funtree.errors import TreeError
from funtree.support.numbers import Exact, quotient

MICROSECOND = 10**3
SECOND = 10**9
DAY = 24 * 3600 * SECOND

_EPOCH = datetime(1970, 1, 1)
_PER_NANOSECOND = {"ns": 1, "ps": 10**3, "fs": 10**6, "as": 10**9}


def nanoseconds(value: Any) -> Any:
    """The length of a duration, or the time from 1970 to an instant; or those of an array.

    A time of day counts as that instant of the first day.

    >>> nanoseconds(np.datetime64("1970-01-01T00:00:01.000000001"))
    1000000001
    """
    if isinstance(value, time):
        value = datetime.combine(_EPOCH, value)
    if isinstance(value, datetime):
        value -= _EPOCH if value.utcoffset() is None else _EPOCH.replace(tzinfo=UTC)
    if isinstance(value, timedelta):
        return value // timedelta(microseconds=1) * MICROSECOND
    return value.view(np.int64).astype(object) * _tick(value.dtype)


def duration(length: Exact) -> Any:
    """The duration of so many nanoseconds: Python's own if it is whole microseconds."""
    if length % MICROSECOND:
        return np.timedelta64(*_ticks(length))
    return timedelta(microseconds=length // MICROSECOND)


def instant(elapsed: Exact) -> Any:
    """The instant so many nanoseconds after 1970 began, with no time zone."""
    return np.datetime64(*_ticks(elapsed)) if elapsed % MICROSECOND else _EPOCH + duration(elapsed)


def like(value: Any, count: Exact) -> Any:
    """So many nanoseconds as a duration if `value` is one, and otherwise as an instant."""
    return duration(count) if isinstance(value, timedelta | np.timedelta64) else instant(count)


def decimals(count: Exact) -> str:
    """The point and the digits after the whole seconds, in a count that is not negative.

    >>> decimals(1_250_000_000), decimals(5 * SECOND)
    ('.25', '')
    """
    return f".{int(count % SECOND * 10**9):018}".rstrip("0").rstrip(".")


def timestamp(elapsed: Exact, separator: str) -> str:
    """An instant in ISO 8601, with as many decimals as it needs."""
    try:
        whole = _EPOCH + timedelta(seconds=elapsed // SECOND)
    except OverflowError:
        raise TreeError("the tree holds an instant outside the years 1 to 9999 in UTC") from None
    return whole.isoformat(separator) + decimals(elapsed)


def _tick(dtype: np.dtype[Any]) -> Exact:
    unit, count = np.datetime_data(dtype)
    if unit in _PER_NANOSECOND:
        return quotient(count, _PER_NANOSECOND[unit])
    return int(np.timedelta64(count, unit) // np.timedelta64(1, "ns"))  # type: ignore[call-overload]


def _ticks(count: Exact) -> tuple[int, Any]:
    """The count in the coarsest of numpy's units that holds it."""
    unit = next(unit for unit, rate in _PER_NANOSECOND.items() if not count * rate % 1)
    return int(count * _PER_NANOSECOND[unit]), unit
