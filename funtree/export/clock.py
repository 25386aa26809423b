"""Instants and durations as exact seconds, whichever of Python's or numpy's types holds them."""

from datetime import UTC, datetime, timedelta
from fractions import Fraction

import numpy as np

from funtree.core.values import Value
from funtree.errors import TreeError

EPOCH = datetime(1970, 1, 1)

_UNITS = {"us": 10**6, "ns": 10**9, "ps": 10**12, "fs": 10**15, "as": 10**18}


def seconds(value: Value) -> Fraction:
    """The length of a duration, or the time from 1970 to an instant.

    >>> seconds(np.datetime64("1970-01-01T00:00:01.000000001"))
    Fraction(1000000001, 1000000000)
    """
    if isinstance(value, datetime):
        value -= EPOCH if value.utcoffset() is None else EPOCH.replace(tzinfo=UTC)
    if isinstance(value, timedelta):
        return Fraction(value // timedelta(microseconds=1), 10**6)
    unit, step = np.datetime_data(value.dtype)
    return Fraction(int(value.view(np.int64)) * step, _UNITS[unit])


def duration(length: Fraction) -> Value:
    """The duration of so many seconds: Python's own if it is whole microseconds."""
    return np.timedelta64(*_ticks(length)) if length * 10**6 % 1 else _delta(length)


def instant(elapsed: Fraction) -> Value:
    """The instant so many seconds after 1970 began, with no time zone."""
    return np.datetime64(*_ticks(elapsed)) if elapsed * 10**6 % 1 else EPOCH + _delta(elapsed)


def decimals(amount: Fraction) -> str:
    """The point and the digits after it, for seconds that are not negative.

    >>> decimals(Fraction(5, 4)), decimals(Fraction(5))
    ('.25', '')
    """
    return f".{int(amount % 1 * 10**18):018}".rstrip("0").rstrip(".")


def timestamp(elapsed: Fraction, separator: str) -> str:
    """An instant in ISO 8601, with as many decimals as it needs."""
    try:
        return (EPOCH + timedelta(seconds=elapsed // 1)).isoformat(separator) + decimals(elapsed)
    except OverflowError:
        raise TreeError("the tree holds an instant outside the years 1 to 9999 in UTC") from None


def _delta(length: Fraction) -> timedelta:
    return timedelta(microseconds=int(length * 10**6))


def _ticks(length: Fraction) -> tuple[int, Value]:
    unit = next(unit for unit, rate in _UNITS.items() if not length * rate % 1)
    return int(length * _UNITS[unit]), unit
