"""Text: what one word spells, and a column of words as it was written.

A number has a decimal point or comma, and its digits may be in groups. A *moment* is a day, a time
of day or both, or a span of days with a time. Nothing is decided here: `notation` decides what a
column of text means, and `parsing` parses it.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from enum import IntEnum
from functools import cached_property
from math import isinf
from typing import Any, NoReturn, TypeAlias, final

import numpy as np
from attrs import frozen

from funtree.core.values import Value
from funtree.data.columns import (
    Categories,
    Codes,
    Column,
    categories,
    factorised,
    first_row,
    from_codes,
    is_marker,
)
from funtree.errors import DataError, at_row

FEW = 10  # so many distinct numbers may be the names of categories
TRUTHS = {"true": True, "false": False}
GROUP_MARKS = " '’\u00a0\u202f"  # besides the point or comma that is not the decimal mark


def _grammar(point: str, group: str) -> str:
    # Each group mark has a pattern of its own, so that one number cannot mix them.
    groups = "|".join(rf"(?:[{mark}]\d{{3}})+" for mark in group + GROUP_MARKS)
    digits = rf"(?:\d{{1,300}}|[1-9]\d{{0,2}}(?:{groups}))(?:[{point}]\d*)?|[{point}]\d+"
    return rf"[-+−]?(?:(?:{digits})(?:e[-+]?\d{{1,3}})?|inf(?:inity)?)"


GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}  # by decimal mark
_COMPILED = {mark: re.compile(grammar, re.I | re.A) for mark, grammar in GRAMMARS.items()}
_EITHER = re.compile("|".join(GRAMMARS.values()), re.I | re.A)
_PLAIN = {
    ".": str.maketrans("−", "-", "," + GROUP_MARKS),
    ",": str.maketrans("−,", "-.", "." + GROUP_MARKS),
}
_CODE = re.compile(r"0\d")
_QUANTITY = re.compile(r"[-+]?(?:[$€£¥]\s?-?[\d.,]+|\d[\d.,]*(?:\s?[%$€£¥]|\s[^\d\s]+|[a-z]{2}))")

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
_DAYS = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<year>\d{4})年(?P<month>\d\d?)月(?P<day>\d\d?)日",
    r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark)(?P<year>\d{4})",
    r"(?P<first>\d\d?)/(?P<other>\d\d?)/(?P<year>\d\d)",
    r"(?P<first>\d\d)\.(?P<other>\d\d)\.(?P<year>\d\d)",
    r"(?P<day>\d\d?)(?:st|nd|rd|th)?[- ](?P<month>[a-z]{3,9})[.,]?[- ](?P<year>\d{4}|\d\d)",
    r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
)
_DAY_FORMS = [re.compile(day, re.I) for day in _DAYS]
_SPAN = re.compile(r"(-?\d{1,5}) days?")
_CLOCK = re.compile(
    r"([01]?\d|2[0-3]):([0-5]\d)(?:\s?([ap])m)?"
    r"(?:\s?(z|utc|gmt|([-+])([01]\d|2[0-3])(?::?([0-5]\d))?))?",
    re.I,
)
_PARTS = re.compile(PARTS, re.A)
_MOMENT_START = re.compile(r"-?\d+\D|[a-z]{3,9}\.? \d", re.I)  # rules out most text at a glance
_SAMPLE = 4096  # cells that show whether a column repeats itself

Strings: TypeAlias = Any  # a chunked Arrow array of text, without nulls


def parse_number(word: str, decimal: str = ".") -> int | float | None:
    """The number that a word spells, if it spells one.

    >>> parse_number("1,234.5"), parse_number("1.234,5", ",")
    (1234.5, 1234.5)
    >>> parse_number("12"), parse_number("12 kg")
    (12, None)
    """
    if len(word) > 400 or not _COMPILED[decimal].fullmatch(word):
        return None
    plain = word.translate(_PLAIN[decimal])
    if plain.lstrip("+-").isdigit():
        return int(plain)
    value = float(plain)
    return None if isinf(value) and plain[-1].isdigit() else value


def is_number(word: str) -> bool:
    """Whether a word is a number under either decimal mark."""
    return _EITHER.fullmatch(word) is not None


def is_code(word: str) -> bool:
    """Whether a word is a number with a leading zero, such as 007."""
    return _CODE.match(word) is not None and is_number(word)


def is_amount(word: str) -> bool:
    """Whether a word is a number, and no code."""
    return is_number(word) and not is_code(word)


def is_quantity(word: str) -> bool:
    """Whether a word is a number with a unit, such as 12 kg, $5 or 30%."""
    return _QUANTITY.fullmatch(word) is not None


def decimal_mark(word: str) -> str | None:
    """The decimal mark that a word proves, by being a number under that one alone."""
    marks = [mark for mark in GRAMMARS if parse_number(word, mark) is not None]
    return marks[0] if len(marks) == 1 else None


def is_moment(word: str) -> bool:
    """Whether a word is a date, time or duration, with the day or the month first.

    >>> is_moment("13/02/2024 1:30 pm"), is_moment("30/02/2024")
    (True, False)
    """
    if not (_MOMENT_START.match(word) and (parts := _PARTS.match(word))):
        return False
    _, clock = clock_of((parts["clock"] or "") + (parts["suffix"] or ""))
    return any((type(day_of(parts["day"], first)), clock) in KINDS for first in (True, False))


def day_of(word: str, day_first: bool) -> date | timedelta | str | None:
    """The date or the span of days that a word spells: `None` if neither, and "" if it is empty.

    >>> day_of("01/02/2024", True), day_of("2 days", True)
    (datetime.date(2024, 2, 1), datetime.timedelta(days=2))
    """
    found = next(filter(None, (form.fullmatch(word) for form in _DAY_FORMS)), None)
    if not found:
        span = _SPAN.fullmatch(word)
        return timedelta(int(span[1])) if span else None if word else ""
    if "first" not in found.re.groupindex:
        day, month = found.group("day", "month")
    else:
        day, month = found.group("first", "other")[:: 1 if day_first else -1]
    year = int(found["year"])
    if len(found["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # as POSIX has it
    try:
        return date(
            year, int(month) if month.isdigit() else _MONTH_NUMBERS[month.lower()], int(day)
        )
    except (ValueError, KeyError):  # no such day or month
        return None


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


def cell_text(cell: Value, decimal: str = ".") -> str:
    """A typed cell as text that reads back as the same value."""
    match cell:
        case None:
            return ""
        case float():
            return repr(cell).removesuffix(".0").replace(".", decimal)
        case timedelta():
            clock = datetime.combine(date.min, time()) + cell % timedelta(days=1)
            return f"{cell.days} days {clock.time()}"
        case _:
            return str(cell)


@final
@frozen
class Style:
    """How a file spells its cells. `None` leaves a matter to each column."""

    missing: frozenset[str] = frozenset()
    decimal: str | None = None
    day_first: bool | None = None
    commas_elsewhere: bool = False  # some column of the file has decimal commas beyond doubt

    @property
    def decimal_commas(self) -> bool:
        return self.commas_elsewhere if self.decimal is None else self.decimal == ","

    @property
    def missing_numbers(self) -> set[float]:
        """The numbers that are listed as missing, however a cell spells them."""
        return {found for found in map(parse_number, self.missing) if found is not None}


class Words(IntEnum):
    """The narrowest class that holds all the words of a column. Each includes those before it."""

    NONE = 0
    AMOUNTS = 1
    NUMBERS = 2  # codes such as 007 too
    VALUES = 3  # dates, times and booleans too
    TEXT = 4


@final
@frozen
class Notation:
    """How one column of text is written, as all of its cells show.

    If no cell tells two decimal marks, or two orders of day and month, apart, both are left. Every
    cell must then mean the same under both.
    """

    marks: tuple[str, ...]
    orders: tuple[bool, ...]  # whether the day is first
    moment: str  # one of `KINDS`, if the cells are dates or times
    words: Words


@final
@frozen(eq=False)
class Text:
    """Cells of text. Those of a file are told apart only on demand, since numbers need not be."""

    name: str
    cells: Categories | Any  # or `Strings`
    style: Style = Style()

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def is_repetitive(self) -> bool:
        """Whether the distinct words are few, or are known already."""
        if isinstance(self.cells, Categories):
            return True
        opening = self.cells[:_SAMPLE]
        return len(opening.unique()) <= max(100, len(opening) // 2)

    @cached_property
    def encoded(self) -> Categories:
        """The cells as codes into their distinct words, which are in no order."""
        if isinstance(self.cells, Categories):
            return self.cells
        return Categories(self.name, *encoded(self.cells))

    @property
    def codes(self) -> Codes:
        return self.encoded.codes

    @property
    def words(self) -> Sequence[str]:
        return self.encoded.levels

    @cached_property
    def known(self) -> dict[int, str]:
        """The words by their codes, stripped, without those that are empty or listed as missing."""
        absent, numbers = self.style.missing | {""}, self.style.missing_numbers
        mark = "," if self.style.decimal_commas else "."
        return {
            code: word
            for code, word in enumerate(map(str.strip, self.words))
            if word not in absent and not (numbers and parse_number(word, mark) in numbers)
        }

    @cached_property
    def unmarked(self) -> dict[int, str]:
        """The known words, without NA and its like."""
        return {code: word for code, word in self.known.items() if not is_marker(word)}

    @cached_property
    def opening(self) -> list[str]:
        """The first few of the unmarked words, without a look at the rest."""
        cells = self.cells
        words = cells.levels[:20] if isinstance(cells, Categories) else cells[:20].to_pylist()
        return list(text_of(self.name, words, self.style).unmarked.values())

    def word_class(self) -> Words:
        """What the unmarked words have in common."""
        words = self.unmarked.values()
        if not words:
            return Words.NONE
        if all(map(is_number, words)):
            return Words.NUMBERS if any(map(is_code, words)) else Words.AMOUNTS
        typed = (is_number(word) or is_moment(word) or word.lower() in TRUTHS for word in words)
        return Words.VALUES if all(typed) else Words.TEXT

    def as_written(self) -> Categories:
        """The column as categories of text."""
        return categories(self.name, self.codes, map(self.known.get, range(len(self.words))))

    def holding(self, values: Mapping[int, Value]) -> Column:
        """The column in which each word is replaced by its value."""
        return from_codes(self.name, self.codes, list(map(values.get, range(len(self.words)))))

    def refuse(self, among: Sequence[int], fault: str) -> NoReturn:
        """Raise an error about the first row that holds one of these words."""
        self.refuse_row(first_row(self.codes, among), fault)

    def refuse_row(self, row: int, fault: str) -> NoReturn:
        """Raise an error about a row, counted from 0."""
        raise refusal(self.name, row, self.words[self.codes[row]], fault)


def refusal(name: str, row: int, word: str, fault: str) -> DataError:
    """The error about the word in a column's row, which is counted from 0."""
    cell = at_row(row + 1) + f" of column {name!r} holds {word.strip()[:60]!r}, "
    return DataError(cell + fault, column=name)


def text_of(name: str, words: Sequence[str], style: Style) -> Text:
    """Python's words as a column of text."""
    codes, distinct = factorised(words)
    return Text(name, Categories(name, codes, tuple(distinct)), style)


def encoded(cells: Strings) -> tuple[Codes, tuple[str, ...]]:
    """Each cell's code, and the distinct cells."""
    chunks = cells.dictionary_encode().chunks  # they share one dictionary
    parts = [np.from_dlpack(chunk.indices) for chunk in chunks if len(chunk)]
    codes = np.concatenate(parts or [np.empty(0)]).astype(np.int32, copy=False)
    return codes, tuple(chunks[-1].dictionary.to_pylist() if chunks else ())
