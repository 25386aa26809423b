"""Dates, times and durations as people write them."""

import re
from datetime import date, datetime, time, timedelta

import numpy as np

from funtree.core.values import Value

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)
}

_NANOSECOND_YEARS = range(1678, 2262)  # numpy wraps round outside them

_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d{1,9}))?)?"
    r"(?:\s?(?P<half>[ap])m)?"
)
_ZONE = r"(?:\s?(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?))?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAYS = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<year>\d{4})年(?P<month>\d\d?)月(?P<day>\d\d?)日",
    r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark)(?P<year>\d{4})",
    r"(?P<first>\d\d?)/(?P<other>\d\d?)/(?P<year>\d\d)",
    r"(?P<first>\d\d)\.(?P<other>\d\d)\.(?P<year>\d\d)",
    rf"(?P<day>\d\d?)(?:st|nd|rd|th)?[- ](?P<month>[a-z]{{3,9}})[.,]?[- ]{_YEAR}",
    r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
)
_DATES = [re.compile(rf"{day}(?:(?:T|,? +){_CLOCK}{_ZONE})?", re.I) for day in _DAYS]
_OPENING = re.compile(r"-?\d+\D|[a-z]{3,9}\.? \d", re.I)  # rules out most text at a glance
_TIME = re.compile(_CLOCK, re.I)
_DURATION = re.compile(rf"(?P<days>-?\d{{1,5}}) days?(?:,? \+?{_CLOCK})?")


def moment(word: str, *, day_first: bool) -> Value:
    """The date, time or duration that a word spells, or `None`.

    >>> moment("01/02/2024", day_first=True), moment("1:30 pm", day_first=True)
    (datetime.date(2024, 2, 1), datetime.time(13, 30))
    """
    try:
        for pattern in _DATES:
            if found := pattern.fullmatch(word):
                return _dated(found.groupdict(), day_first)
        if found := _TIME.fullmatch(word):
            clock, nanoseconds = _clock(found.groupdict())
            return None if nanoseconds else clock
        if (found := _DURATION.fullmatch(word)) and found["hour"]:
            clock, nanoseconds = _clock(found.groupdict())
            span = timedelta(int(found["days"])) + (
                datetime.combine(date.min, clock) - datetime.min
            )
            return (
                np.timedelta64(span, "ns") + np.timedelta64(nanoseconds, "ns")
                if nanoseconds
                else span
            )
    except (ValueError, KeyError):  # no such day, hour or month
        pass
    return None


def is_moment(word: str) -> bool:
    """Whether a word is a date, time or duration, with the day or the month first."""
    if not _OPENING.match(word):
        return False
    return any(moment(word, day_first=first) is not None for first in (True, False))


def _dated(parts: dict[str, str], day_first: bool) -> Value:
    if "first" not in parts:
        day, month = parts["day"], parts["month"]
    elif day_first:
        day, month = parts["first"], parts["other"]
    else:
        month, day = parts["first"], parts["other"]
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # as POSIX has it
    on = date(year, int(month) if month.isdigit() else _MONTH_NUMBERS[month.lower()], int(day))
    if not parts["hour"]:
        return on
    clock, nanoseconds = _clock(parts)
    instant = datetime.combine(on, clock)
    if zone := parts["zone"]:
        return datetime.fromisoformat(instant.isoformat() + ("Z" if zone.isalpha() else zone))
    if nanoseconds and year not in _NANOSECOND_YEARS:
        return None
    if nanoseconds:
        return np.datetime64(instant, "ns") + np.timedelta64(nanoseconds, "ns")
    return instant


def _clock(parts: dict[str, str]) -> tuple[time, int]:
    """The time of day, and the nanoseconds that it cannot hold."""
    hour = int(parts["hour"])
    if parts["half"] and hour <= 12:
        hour = hour % 12 + (12 if parts["half"] in "pP" else 0)
    microseconds, nanoseconds = divmod(int((parts["part"] or "").ljust(9, "0")), 1000)
    return time(hour, int(parts["minute"]), int(parts["second"] or 0), microseconds), nanoseconds
