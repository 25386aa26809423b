"""What a column of text means, decided on all of its cells.

A column is numbers, dates or booleans only if every word is one, or marks a missing cell. One that
is nearly so is refused.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

import numpy as np

from funtree.core.values import Value, category
from funtree.data.columns import Categories, Column, as_categories, categories
from funtree.data.text import Style, Text, text_of
from funtree.data.words import TRUTHS, is_code, is_moment, is_number, is_quantity, number
from funtree.errors import DataError, option

FEW = 10  # so many distinct numbers may be the names of categories

_SWAPPED = str.maketrans(",.", ".,")
_LETTERED = re.compile(r"[A-Za-z].*\d|\d.*[A-Z]")  # as in PC 17599 and 85123A


def understood(text: Text) -> Column:
    """The column as numbers, dates, booleans or else text."""
    aside = f"name {text.name!r} in " + option("categorical") + " or " + option("ignore")
    way_out = ": correct it, list it in " + option("missing") + ", or " + aside
    for fits, read in (_is_amount, partial(as_numbers, codes=False)), (is_moment, as_moments):
        if all(map(fits, text.opening)):
            try:
                if not (column := read(text, way_out)).missing().all():
                    return column
            except DataError:
                if all(map(fits, text.unmarked.values())):
                    raise
    words = text.unmarked
    if not words:
        return as_written(text) if text.known else text.holding({})
    if _are_truths(words):
        return as_booleans(text, way_out)
    if are_codes(words):
        return as_written(text)
    check_strays(text, words, _is_amount, "numbers", way_out)
    check_strays(text, words, is_moment, "dates or times", way_out)
    quantities = [code for code, word in words.items() if is_quantity(word)]
    if len(quantities) > max(2 * FEW, len(words) // 2):
        fault = f"one of {len(quantities):,} numbers with a unit: remove the units, or "
        text.refuse(quantities, fault + aside)
    return as_written(text)


def as_categorical(text: Text) -> Categories:
    """The column as categories: values where those print as they were written, or else text."""
    words = text.unmarked
    if words and _are_truths(words):
        return as_categories(as_booleans(text, ""))
    if text.style.decimal_commas:
        words = {code: word.translate(_SWAPPED) for code, word in words.items()}
    values: dict[int, Value] = {code: number(word) for code, word in words.items()}
    if words and all(map(is_moment, words.values())):
        with suppress(DataError):
            values = dict(zip(words, _moments(list(words.values())), strict=True))
    as_printed = all(v is not None and str(v) == words[code] for code, v in values.items())
    if words and as_printed and len(set(values.values())) == len(set(words.values())):
        return as_categories(text.holding({code: category(v) for code, v in values.items()}))
    return as_written(text)


def as_written(text: Text) -> Categories:
    """The column as text."""
    return categories(text.name, text.codes, map(text.known.get, range(len(text.words))))


def as_booleans(text: Text, why: str) -> Column:
    """The column as booleans. `why` ends the error for a word that is not one."""
    values = {code: TRUTHS.get(word.lower()) for code, word in text.unmarked.items()}
    if unread := [code for code, value in values.items() if value is None]:
        text.refuse(unread, "which is not true or false" + why)
    return text.holding(values)


def as_numbers(text: Text, why: str, *, codes: bool = True) -> Column:
    """The column as numbers. `why` ends the error for a word that is not one."""
    from funtree.data.parsing import numbers

    return numbers(text, why, codes=codes)


def as_moments(text: Text, why: str) -> Column:
    """The column as dates or times. `why` ends the error for a word that is not one."""
    from funtree.data.parsing import moments

    return moments(text, why)


def moment(word: str) -> Value:
    """The date, time or duration that one word spells, with the day first, or `None`.

    >>> moment("01/02/2024"), moment("1:30 pm")
    (datetime.date(2024, 2, 1), datetime.time(13, 30))
    """
    with suppress(DataError):
        return _moments([word])[0] if is_moment(word) else None
    return None


def are_codes(words: Mapping[int, str]) -> bool:
    """Whether some words have leading zeros, and are not slips among numbers of all sizes."""
    codes = sum(map(is_code, words.values()))
    return codes > 0 and (20 * codes > len(words) or len(set(map(len, words.values()))) <= 2)


def check_strays(
    text: Text, words: Mapping[int, str], fits: Callable[[str], bool], what: str, why: str
) -> None:
    """Refuse a column that is numbers or dates but for a few cells."""
    strays = [code for code, word in words.items() if not fits(word)]
    fitting = len(words) - len(strays)
    if not strays or fitting <= len(strays) or _are_serials(words, strays):
        return
    counts = np.bincount(text.codes + 1, minlength=len(text.words) + 1)[1:]
    stray_rows, rows = counts[strays].sum(), counts[list(words)].sum()
    with_units = all(is_quantity(words[code]) for code in strays)
    rare = 3 * stray_rows <= fitting or 20 * stray_rows <= rows
    if fitting > FEW or rare or (with_units and 3 * stray_rows <= rows):
        text.refuse(strays, f"among {what}" + why)


def _are_serials(words: Mapping[int, str], strays: list[int]) -> bool:
    """Whether the words are serial numbers, such as tickets, of which many have letters too."""
    lettered = sum(bool(_LETTERED.match(words[c])) and not is_quantity(words[c]) for c in strays)
    whole = sum(map(str.isdigit, words.values())) == len(words) - len(strays)
    return whole and lettered >= max(3, len(words) / 20)


def _moments(words: list[str]) -> list[Value]:
    return as_moments(text_of("", words, Style(day_first=True)), "").cells()


def _is_amount(word: str) -> bool:
    return is_number(word) and not is_code(word)


def _are_truths(words: Mapping[int, str]) -> bool:
    """Whether the words are true and false, each in one spelling."""
    spellings = set(words.values())
    return len(spellings) == len(TRUTHS.keys() & map(str.lower, spellings))
