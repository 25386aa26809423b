"""Values and exact numbers as JSON: one spelling each, which no JSON parser rounds or refuses.

What JSON has no safe word for is an object with one key, which names its kind.
"""

import re
from datetime import UTC, date, datetime, time
from fractions import Fraction
from math import isfinite
from reprlib import repr as brief
from typing import Any

from funtree.core import clock
from funtree.core.values import Value, canonical, kind
from funtree.errors import TreeError
from funtree.support.numbers import Exact, quotient

MAX_DIGITS = 4000  # Python itself refuses to read integers of over 4,300

_TOO_LONG = 10**MAX_DIGITS
_SAFE = 2**53  # JavaScript rounds integers beyond this
_DIGITS = rf"[0-9]{{1,{MAX_DIGITS}}}"
_INTEGER = re.compile(rf"-?{_DIGITS}")
_RATIO = re.compile(rf"(-?{_DIGITS})(?:/(?!0)({_DIGITS}))?")
_SECONDS = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,18})?")
_INSTANT = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8})(\.[0-9]{1,18})?(Z?)")
_SURROGATE = re.compile("[\ud800-\udfff]")


def check_digits(number: Exact) -> None:
    """Refuse a number too long for a tree file."""
    if abs(number.numerator) >= _TOO_LONG or number.denominator >= _TOO_LONG:
        raise TreeError(f"a tree file holds numbers of at most {MAX_DIGITS:,} digits")


def write_exact(number: Exact) -> int | str:
    """A weight or a sum.

    >>> write_exact(3), write_exact(Fraction(1, 3))
    (3, '1/3')
    """
    if number.denominator == 1 and -_SAFE <= number.numerator <= _SAFE:
        return number.numerator
    check_digits(number)
    return str(number)


def read_exact(item: Any) -> Exact:
    """The inverse of `write_exact`."""
    if type(item) is int:
        check_digits(item)
        return item
    if type(item) is str and (parts := _RATIO.fullmatch(item)):
        return quotient(int(parts[1]), int(parts[2] or 1))
    raise TreeError(f'{brief(item)} is not an integer or a fraction such as "1/3"')


def write_value(value: Value) -> Any:
    """A name, label, category or threshold. Equal values are written alike.

    >>> write_value(5.0), write_value(date(2024, 2, 29))
    (5, {'date': '2024-02-29'})
    """
    match kind(value):
        case "number":
            return _write_number(value)
        case "text" if _SURROGATE.search(value):
            return {"text": list(map(ord, value))}
        case "date" | "time" as tag:
            return {tag: value.isoformat()}
        case "zoned time":
            return {"time": canonical(value).isoformat()}
        case "datetime":
            return {"datetime": clock.timestamp(clock.nanoseconds(value), "T")}
        case "zoned datetime":
            return {"datetime": clock.timestamp(clock.nanoseconds(value), "T") + "Z"}
        case "duration":
            length = clock.nanoseconds(value)
            sign, size = "-" * (length < 0), abs(length)
            return {"duration": f"{sign}{size // clock.SECOND}{clock.decimals(size)}"}
    return value


def read_value(item: Any) -> Value:
    """The inverse of `write_value`."""
    if item is None or type(item) in (str, bool) or (type(item) is float and isfinite(item)):
        return item
    if type(item) is int:
        return read_exact(item)
    try:
        ((tag, content),) = item.items()
        return _read_tagged(tag, content)
    except (AttributeError, OverflowError, TypeError, ValueError):
        raise TreeError(f"{brief(item)} is not a value that a tree can hold") from None


def read_threshold(item: Any) -> Value:
    """As `read_value`, but a whole number is again the float that a builder made it."""
    return float(item) if type(item) is int and abs(item) <= _SAFE else read_value(item)


def _write_number(number: float) -> Any:
    number = canonical(number)
    if isinstance(number, float):
        return number if isfinite(number) else {"number": repr(number)}
    return number if abs(number) <= _SAFE else {"number": write_exact(number)}


def _read_tagged(tag: str, content: Any) -> Value:
    match tag:
        case "number" if content in ("inf", "-inf"):
            return float(content)
        case "number" if _INTEGER.fullmatch(content):
            return int(content)
        case "text" if type(content) is list:
            return "".join(map(chr, content))
        case "date":
            return date.fromisoformat(content)
        case "time":
            return time.fromisoformat(content)
        case "duration" if _SECONDS.fullmatch(content):
            return clock.duration(Fraction(content) * clock.SECOND)
        case "datetime" if parts := _INSTANT.fullmatch(content):
            whole = clock.nanoseconds(datetime.fromisoformat(parts[1]))
            moment = clock.instant(whole + Fraction(parts[2] or 0) * clock.SECOND)
            return moment.replace(tzinfo=UTC) if parts[3] else moment
    raise ValueError(tag)
