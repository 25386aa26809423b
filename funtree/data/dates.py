"""The date, time or duration that one word spells.

A *moment* is a day, a time of day or both, or a span of days with a time. A month, a quarter or a
week stands for its first day. A year of two digits lies in a *century*, which is any hundred years
and is named by its first.
"""

import re
from collections.abc import Collection, Mapping
from datetime import date, timedelta
from typing import TypeAlias
from unicodedata import numeric

Day: TypeAlias = date | timedelta | str | None

# POSIX reads two-digit years in the first of these centuries. A year that the second puts elsewhere
# is far in the future, and as likely a birth. Neither follows the clock, as no result may.
USUAL_CENTURY, EARLIER_CENTURY = 1969, 1936

# Python and Arrow both read this pattern. It matches any word, in which all but `day` may be empty.
PARTS = (
    r"(?is)^(?P<day>[^:]*?|.*)(?:(?:^|T|,? +\+?)(?P<clock>\d\d?:\d\d)"
    r"(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,9}))?)?(?P<suffix>[^:.,\d].*)?)?$"
)
# What a word is, by the type of its day and by its time of day.
KINDS = {
    (date, "none"): "date",
    (date, "local"): "timestamp",
    (date, "zoned"): "timestamp with a time zone",
    (str, "local"): "time",
    (timedelta, "local"): "duration",
}
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)
}
_YEAR = r"(?P<year>(?:1[7-9]|20)\d\d)"  # where no day shows that four digits are a year
_DAYS = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<year>\d{4})年(?P<month>\d\d?)月(?P<day>\d\d?)日",
    r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark)(?P<year>\d{4})",
    r"(?P<first>\d\d?)/(?P<other>\d\d?)/(?P<year>\d\d)",
    r"(?P<first>\d\d)\.(?P<other>\d\d)\.(?P<year>\d\d)",
    r"(?P<day>\d\d?)(?:st|nd|rd|th)?[-/ ]?(?P<month>[a-z]{3,9})[.,]?[-/ ]?(?P<year>\d{4}|\d\d)",
    r"(?P<month>[a-z]{3,9})\.?[- ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[- ](?P<year>\d{4})",
    _YEAR + r"[-/m](?P<month>\d\d?)",
    _YEAR + r"[-/ ]?(?P<month>[a-z]{3,9})(?:[-/ ](?P<day>\d\d?))?",
    r"(?P<year>\d{4}|\d\d)年(?P<month>\d\d?)月份?",
    r"(?P<month>\d\d?)[-/]" + _YEAR,
    r"(?P<month>\d\d)\." + _YEAR,
    r"(?P<month>[a-z]{3,9})[.,]?[-/ ]?" + _YEAR,
    r"(?P<month>[a-z]{3,9})(?:[-/]| ?['’])(?P<year>\d\d)",
    _YEAR + r"(?:[- ]?q|年第?)(?P<quarter>[1-4一二三四])(?:季度)?",
    r"q(?P<quarter>[1-4])[-/ ]" + _YEAR,
    _YEAR + r"-?w(?P<week>\d\d)",
)
_DAY_FORMS = [re.compile(day, re.I) for day in _DAYS]
_SPAN = re.compile(r"(-?\d{1,5}) days?")
_CLOCK = re.compile(
    r"([01]?\d|2[0-3]):([0-5]\d)(?:\s?([ap])m)?"
    r"(?:\s?(z|utc|gmt|([-+])([01]\d|2[0-3])(?::?([0-5]\d))?))?",
    re.I,
)
_PARTS = re.compile(PARTS, re.A)
_MONTH_STARTS = "|".join(name[:3] for name in _MONTHS.split())
# This rules out most text at a glance.
_MOMENT_START = re.compile(rf"-?\d+\D|(?:q|(?:{_MONTH_STARTS})[a-z]*[-/.,'’ ]*)\d", re.I)
_NUMBERED = re.compile(r"(\d{4})[-/](\d\d?)|\d\d?[-/]\d{4}")
_NAMED = re.compile(r"[a-z]{3,9}[-/]\d\d", re.I)


def is_moment(word: str) -> bool:
    """Whether a word is a date, time or duration, with the day or the month first.

    >>> is_moment("13/02/2024 1:30 pm"), is_moment("30/02/2024")
    (True, False)
    """
    if not (_MOMENT_START.match(word) and (parts := _PARTS.match(word))):
        return False
    _, clock = clock_of((parts["clock"] or "") + (parts["suffix"] or ""))
    return any((type(day_of(parts["day"], first)), clock) in KINDS for first in (True, False))


def day_of(word: str, day_first: bool, century: int = USUAL_CENTURY) -> Day:
    """The date or the span of days that a word spells: `None` if neither, and "" if it is empty.

    >>> day_of("01/02/2024", True), day_of("Mar-58", True, 1900), day_of("2 days", True)
    (datetime.date(2024, 2, 1), datetime.date(1958, 3, 1), datetime.timedelta(days=2))
    """
    found = next(filter(None, (form.fullmatch(word) for form in _DAY_FORMS)), None)
    if not found:
        span = _SPAN.fullmatch(word)
        return timedelta(int(span[1])) if span else None if word else ""
    year = int(found["year"])
    if len(found["year"]) == 2:
        year = century + (year - century) % 100
    try:
        return _day_in(year, found.groupdict(), day_first)
    except (ValueError, KeyError):  # no such day or month
        return None


def _day_in(year: int, parts: Mapping[str, str], day_first: bool) -> date:
    if "week" in parts:
        return date.fromisocalendar(year, int(parts["week"]), 1)
    if "quarter" in parts:
        return date(year, 3 * int(numeric(parts["quarter"])) - 2, 1)
    if "first" in parts:
        day, month = (parts["first"], parts["other"])[:: 1 if day_first else -1]
    else:
        day, month = parts.get("day") or "1", parts["month"]
    return date(year, int(month) if month.isdigit() else _MONTH_NUMBERS[month.lower()], int(day))


def may_be_no_month(word: str) -> bool:
    """Whether a word has the form of a month, but so do other things: see `are_no_months`."""
    return bool(_NUMBERED.fullmatch(word) or _NAMED.fullmatch(word))


def are_no_months(words: Collection[str]) -> bool:
    """Whether a column's words only look like months.

    They may be seasons, cases that are numbered within a year, or days that have no year.

    >>> are_no_months(["2010-11", "2011-12"]), are_no_months(["2021-12", "2021-13"])
    (True, True)
    >>> are_no_months(["Jan-31", "Feb-01"]), are_no_months(["2010-11", "2010-12"])
    (True, False)
    """
    numbered = list(filter(None, map(_NUMBERED.fullmatch, words)))
    if 2 * len(numbered) > len(words):
        seasons = all(each[1] and (int(each[1]) + 1) % 100 == int(each[2]) for each in numbered)
        return seasons or not all(is_moment(each[0]) for each in numbered)
    named = [day_of(word, True) for word in words if _NAMED.fullmatch(word)]
    parts = [(each.month, each.year % 100) for each in named if isinstance(each, date)]
    return 2 * len(parts) > len(words) and _are_days(parts)


def _are_days(parts: Collection[tuple[int, int]]) -> bool:
    """Whether the numbers beside these months are days rather than years.

    They are if they run through a whole month, or if they lie closer together as days.
    """
    numbers = [number for _, number in parts]
    if min(numbers) < 1 or max(numbers) > 31:
        return False
    days = [31 * month + number for month, number in parts]
    months = [12 * number + month for month, number in parts]
    fill_a_month = min(numbers) == 1 and max(numbers) >= 28
    return fill_a_month or max(days) - min(days) < max(months) - min(months)


def clock_of(word: str) -> tuple[int, str]:
    """The minutes since midnight, in UTC if a zone is given, and what sort of time that is.

    >>> clock_of("1:30 pm"), clock_of("00:30+01:00"), clock_of(""), clock_of("25:00")
    ((810, 'local'), (-30, 'zoned'), (0, 'none'), (0, 'invalid'))
    """
    if not (found := _CLOCK.fullmatch(word)):
        return 0, "invalid" if word else "none"
    hours, minutes, half, zone, sign, zone_hours, zone_minutes = found.groups("")
    hour = int(hours)
    if half and hour <= 12:
        hour = hour % 12 + (12 if half in "pP" else 0)
    ahead = (60 * int(zone_hours or 0) + int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    return 60 * hour + int(minutes) - ahead, "zoned" if zone else "local"
