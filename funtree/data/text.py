"""What a column of text means, decided on all of its cells.

Each distinct word is read once. A column is numbers, dates or booleans only if every word is one,
or marks a missing cell. One that is nearly so, or that reads two ways, is refused.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NoReturn, final

import numpy as np
from attrs import frozen

from funtree.core.values import Value, category
from funtree.data.arrays import (
    as_categories,
    categories,
    first_row,
    from_array,
    from_codes,
    is_marker,
    spread,
)
from funtree.data.columns import Categories, Codes, Column, Numbers
from funtree.data.dates import is_moment, moment
from funtree.data.numerals import is_code, is_number, is_quantity, number
from funtree.errors import DataError

TRUTHS = {"true": True, "false": False}
FEW = 10  # so many distinct numbers may be the names of categories

# Too short to lose a digit or overflow, and with no leading zero.
_PLAIN_LINES = re.compile(
    r"(?:(?:-?(?:[1-9][0-9]{0,14}+|0)(?:\.[0-9]++)?+(?:[eE][-+]?[0-9]{1,2})?+|NA)?+\n)*+"
)
_ISO_LINES = re.compile(
    r"(?:(?:[1-9]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?+)?+)?+)?+\n)*+", re.ASCII
)
_SWAPPED = str.maketrans(",.", ".,")
_GAPS = {"": "nan", "NA": "nan"}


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


@final
@frozen(eq=False)
class Text:
    """A column as it was written: codes into `words`."""

    name: str
    codes: Codes
    words: Sequence[str]
    style: Style = Style()

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def known(self) -> dict[int, str]:
        """The words by their codes, stripped, without those that are empty or listed as missing."""
        absent = self.style.missing | {""}
        figures = {number(word) for word in absent} - {None}
        words = enumerate(map(str.strip, self.words))
        return {
            code: word
            for code, word in words
            if word not in absent and not (figures and number(word) in figures)
        }

    @cached_property
    def unmarked(self) -> dict[int, str]:
        """The known words, without NA and its like."""
        return {code: word for code, word in self.known.items() if not is_marker(word)}

    def holding(self, values: Mapping[int, Value]) -> Column:
        """The column in which each word is replaced by its value."""
        return from_codes(self.name, self.codes, list(map(values.get, range(len(self.words)))))

    def refuse(self, among: Sequence[int], fault: str) -> NoReturn:
        """Raise an error about the first row that holds one of these words."""
        row = first_row(self.codes, among)
        word = self.words[self.codes[row]].strip()
        raise DataError(f"row {row + 1} of column {self.name!r} holds {word[:60]!r}, {fault}")


def understood(text: Text) -> Column:
    """The column as numbers, dates, booleans or else text."""
    for usual in (_plain_numbers, _iso_dates):
        if (column := usual(text)) is not None:
            return column
    words = text.unmarked
    way_out = f": correct it, list it in missing=, or name {text.name!r} in categorical= or ignore="
    if not words:
        return as_written(text) if text.known else text.holding({})
    if _are_truths(words):
        return as_booleans(text, way_out)
    if _are_codes(words):
        return as_written(text)
    if all(map(_is_amount, words.values())):
        return as_numbers(text, way_out)
    if all(map(is_moment, words.values())):
        return as_moments(text, way_out)
    check_strays(text, words, _is_amount, "numbers", way_out)
    check_strays(text, words, is_moment, "dates or times", way_out)
    quantities = [code for code, word in words.items() if is_quantity(word)]
    if len(quantities) > max(2 * FEW, len(words) // 2):
        text.refuse(
            quantities,
            f"one of {len(quantities):,} numbers with a unit: remove the units, "
            f"or name {text.name!r} in categorical= or ignore=",
        )
    return as_written(text)


def as_categorical(text: Text) -> Categories:
    """The column as categories: values where those print as they were written, or else text."""
    words = text.unmarked
    if words and _are_truths(words):
        return as_categories(as_booleans(text, ""))
    if text.style.decimal_commas:
        words = {code: word.translate(_SWAPPED) for code, word in words.items()}
    for read in (number, partial(moment, day_first=True)):
        if words and all(_respelt(word, read) is not None for word in words.values()):
            values = {code: _respelt(word, read) for code, word in words.items()}
            if len(set(values.values())) == len(set(words.values())):
                return as_categories(text.holding(values))
    return as_written(text)


def as_written(text: Text) -> Categories:
    """The column as text."""
    return categories(text.name, text.codes, map(text.known.get, range(len(text.words))))


def as_booleans(text: Text, why: str) -> Column:
    """The column as booleans. `why` ends the error for a word that is not one."""
    values = {code: TRUTHS.get(word.lower()) for code, word in text.unmarked.items()}
    return text.holding(_complete(text, values, f"which is not true or false{why}"))


def as_numbers(text: Text, why: str) -> Column:
    """The column as numbers. `why` ends the error for a word that is not one."""
    if (plain := _plain_numbers(text)) is not None:
        return plain
    words, style = text.unmarked, text.style
    has_commas = any("," in word for word in words.values())
    if style.decimal is not None:
        marks = style.decimal
    elif has_commas:
        marks = ".,"
    else:
        marks = ".," if style.commas_elsewhere else "."
    readings = [{code: number(word, mark) for code, word in words.items()} for mark in marks]
    if has_commas and style.commas_elsewhere and None not in readings[-1].values():
        readings = readings[-1:]
    fits = all(any(number(word, mark) is not None for mark in ".,") for word in words.values())
    marked = " with the same decimal= mark as the rest" if fits else ""
    doubt = "which reads two ways: give decimal='.' or decimal=',' to say which is the decimal mark"
    return text.holding(_settled(text, readings, f"which is not a number{marked}{why}", doubt))


def as_moments(text: Text, why: str) -> Column:
    """The column as dates or times. `why` ends the error for a word that is not one."""
    if (usual := _iso_dates(text)) is not None:
        return usual
    words, given = text.unmarked, text.style.day_first
    readings = [
        {code: moment(word, day_first=first) for code, word in words.items()}
        for first in ((True, False) if given is None else (given,))
    ]
    doubt = "and no row shows whether the day or the month is first: give day_first=True or False"
    order = " in the same order as the rest" if all(map(is_moment, words.values())) else ""
    fault = f"which is not a date or time{order}{why}"
    return text.holding(_settled(text, readings, fault, doubt))


def check_strays(
    text: Text, words: Mapping[int, str], fits: Callable[[str], bool], what: str, why: str
) -> None:
    """Refuse a column that is numbers or dates but for a few cells."""
    strays = [code for code, word in words.items() if not fits(word)]
    fitting = len(words) - len(strays)
    if not strays or fitting <= len(strays):
        return
    counts = np.bincount(text.codes + 1, minlength=len(text.words) + 1)[1:]
    stray_rows, rows = counts[strays].sum(), counts[list(words)].sum()
    with_units = all(is_quantity(words[code]) for code in strays)
    rare = 3 * stray_rows <= fitting or 20 * stray_rows <= rows
    if fitting > FEW or rare or (with_units and 3 * stray_rows <= rows):
        text.refuse(strays, f"among {what}{why}")


def _plain_numbers(text: Text) -> Column | None:
    """The usual column of numbers, read without a Python step per word; `None` for any other."""
    style = text.style
    words = text.words
    if style.decimal_commas:
        words = [word.translate(_SWAPPED) for word in words]
    if style.missing or not _all_match(_PLAIN_LINES, words):
        return None
    values = np.fromiter(map(float, map(_GAPS.get, words, words)), np.float64)
    if np.isnan(values).all():
        return None
    return spread(Numbers(text.name, values), text.codes)


def _iso_dates(text: Text) -> Column | None:
    """The usual column of dates or timestamps, likewise."""
    if text.style.missing or not _all_match(_ISO_LINES, text.words) or not any(text.words):
        return None
    try:
        return spread(from_array(text.name, np.array(text.words, dtype="M8")), text.codes)
    except ValueError:  # no such day
        return None


def _all_match(pattern: re.Pattern[str], words: Sequence[str]) -> bool:
    lines = "\n".join(words) + "\n"
    return lines.count("\n") == len(words) and pattern.fullmatch(lines) is not None


def _is_amount(word: str) -> bool:
    return is_number(word) and not is_code(word)


def _are_codes(words: Mapping[int, str]) -> bool:
    """Whether some words have leading zeros, and are not slips among numbers of all sizes."""
    codes = sum(map(is_code, words.values()))
    return codes > 0 and (20 * codes > len(words) or len(set(map(len, words.values()))) <= 2)


def _are_truths(words: Mapping[int, str]) -> bool:
    """Whether the words are true and false, each in one spelling."""
    spellings = set(words.values())
    return len(spellings) == len(TRUTHS.keys() & map(str.lower, spellings))


def _respelt(word: str, read: Callable[[str], Value]) -> Value:
    value = read(word)
    return category(value) if value is not None and str(value) == word else None


def _complete(text: Text, values: dict[int, Any], fault: str) -> dict[int, Any]:
    if unread := [code for code, value in values.items() if value is None]:
        text.refuse(unread, fault)
    return values


def _settled(text: Text, readings: list[dict[int, Any]], fault: str, doubt: str) -> dict[int, Any]:
    """The one reading under which every word has a value."""
    unread = [sum(value is None for value in reading.values()) for reading in readings]
    best = _complete(text, readings[unread.index(min(unread))], fault)
    if unread == [0, 0] and (differing := [c for c in best if best[c] != readings[1][c]]):
        text.refuse(differing, doubt)
    return best
