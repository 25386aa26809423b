"""The plain values that trees hold: labels, categories and thresholds."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from sys import float_info
from typing import Any, TypeAlias

import numpy as np

from funtree.core.clock import like, nanoseconds
from funtree.errors import TreeError

# A str, bool, int, float, date, datetime, time or timedelta. Instants and durations finer than a
# microsecond, which Python's own types cannot hold, are numpy's datetime64 and timedelta64.
Value: TypeAlias = Any

_KINDS: tuple[tuple[type | tuple[type, ...], str], ...] = (
    (str, "text"),
    (bool, "boolean"),
    ((timedelta, np.timedelta64), "duration"),
    ((int, float), "number"),
    ((datetime, np.datetime64), "datetime"),
    (date, "date"),
    (time, "time"),
)
_COUNTED = (datetime, timedelta, np.datetime64, np.timedelta64)
_NUMBERS = frozenset({int, float})  # by far the commonest, so they are asked for first
_PLAIN = frozenset({str, bool, int, float, date, datetime, time, timedelta})


def is_missing(cell: object) -> bool:
    """Whether a cell is `None`, NaN, NaT or `pandas.NA`."""
    if cell is None:
        return True
    try:
        return bool(cell != cell)
    except TypeError:  # pandas.NA has no truth value
        return True


def kind_of(value: Value) -> str | None:
    """One of text, boolean, number, date, datetime, time and duration; else `None`."""
    if type(value) in _NUMBERS:
        return "number"
    if type(value) is str:
        return "text"
    return next((kind for types, kind in _KINDS if isinstance(value, types)), None)


def kind(value: Value) -> str | None:
    """The kind of a value. Those with a time zone are apart, as they compare with no others."""
    name = kind_of(value)
    return f"zoned {name}" if getattr(value, "tzinfo", None) is not None else name


def kinds_among(values: Sequence[Value]) -> set[str | None]:
    """The kinds of those values that are not `None`."""
    samples = dict(zip(map(type, values), values, strict=True))
    zones_matter = any(issubclass(each, datetime | time) for each in samples)
    return {kind(v) for v in (values if zones_matter else samples.values()) if v is not None}


def plain(value: Any) -> Value:
    """A numpy or pandas scalar as the Python value that equals it, where there is one."""
    if type(value) in _PLAIN:
        return value
    if kind_of(value) in ("datetime", "duration") and hasattr(value, "to_numpy"):
        if getattr(value, "tzinfo", None) is not None:
            return value.to_pydatetime()
        value = value.to_numpy()
    if isinstance(value, np.datetime64 | np.timedelta64):
        if isinstance(value, np.datetime64) and np.datetime_data(value.dtype)[0] in "YMWD":
            return value.item()
        coarse = value.astype(f"{value.dtype.kind}8[us]")
        return coarse.item() if coarse == value else value
    return value.item() if isinstance(value, np.generic) else value


def category(value: Any) -> Value:
    """A label or category in its one spelling: 1.0 is 1, whichever frame it came through."""
    value = plain(value)
    return int(value) if type(value) is float and value.is_integer() else value


def canonical(value: Value) -> Value:
    """The value that stands for all those equal to it, so that equal trees give equal exports.

    >>> canonical(41.0), canonical(2.0**60), canonical(int(1e300))
    (41, 1152921504606846976, 1e+300)
    """
    if value is None:
        return None
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < 2**64 else value
    if type(value) is int and 2**64 <= abs(value) <= float_info.max and float(value) == value:
        return float(value)
    if isinstance(value, datetime) and value.tzinfo is not None:
        with suppress(OverflowError):  # in the first and last day that Python can hold
            return value.astimezone(UTC)
    if isinstance(value, time) and value.tzinfo is not None:
        return _nearest_to_utc(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return like(value, nanoseconds(value))
    return value


def _nearest_to_utc(value: time) -> time:
    """The equal time with the least offset. Python's times do not wrap around at midnight."""
    midnight = datetime(2000, 1, 1, tzinfo=UTC)
    moment = datetime.combine(midnight, value)
    elapsed = (moment - midnight) // timedelta(seconds=1)
    offset = timedelta(seconds=min(max(elapsed, 0), 24 * 3600 - 1) - elapsed)
    return moment.astimezone(timezone(offset)).timetz()


def sort_key(value: Value) -> Any:
    """A value that Python can order among others of its kind.

    numpy's nanoseconds cannot be compared with Python's datetimes, so both become nanoseconds.
    """
    if type(value) in _NUMBERS or type(value) is str:
        return value
    if isinstance(value, _COUNTED) and getattr(value, "tzinfo", None) is None:
        return nanoseconds(value)
    return value


def in_order(values: Iterable[Value]) -> list[Value]:
    """Values of one kind, sorted."""
    return sorted(values, key=sort_key)


def check_alike(what: str, values: Iterable[Value]) -> None:
    """Refuse values that are missing, of no known kind, or of several kinds."""
    seen: dict[str | None, Value] = {}
    for value in values:
        if kind_of(value) is None or is_missing(value):
            raise TreeError(f"{what} cannot include {value!r}")
        seen.setdefault(kind(value), value)
    if len(seen) > 1:
        raise TreeError(f"{what} mix kinds of value, such as {tuple(seen.values())!r}")


def typed(values: Iterable[Value]) -> tuple[Iterable[Value], bool]:
    """A comparison key under which `(False, True)` differs from `(0, 1)`."""
    return values, bool in map(type, values)
