"""Text: what one word spells, and a column of words as it was written.

A number has a decimal point or comma, and its digits may be in groups. `dates` knows the words for
dates and times. Nothing is decided here: `notation` decides what a column of text means, and
`parsing` parses it.
"""

import re
from collections.abc import Container, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from enum import IntEnum
from functools import cached_property
from math import isinf
from typing import Any, NoReturn, TypeAlias, final

import numpy as np
from attrs import field, frozen
from toolz import groupby

from funtree.core.schema import unified
from funtree.core.values import Value
from funtree.data.columns import (
    Categories,
    Codes,
    Column,
    Written,
    categories,
    factorised,
    first_row,
    from_codes,
    is_marker,
)
from funtree.data.dates import is_moment
from funtree.errors import DataError, at_row
from funtree.support.threads import thread_count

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
_NARROW = str.maketrans("０１２３４５６７８９．－＋／：", "0123456789.-+/:")
_CODE = re.compile(r"0\d")
_QUANTITY = re.compile(r"[-+]?(?:[$€£¥]\s?-?[\d.,]+|\d[\d.,]*(?:\s?[%$€£¥]|\s[^\d\s]+|[a-z]{2}))")

_SAMPLE = 4096  # cells that show whether a column repeats itself
_SHORT = 10_000  # rows

Strings: TypeAlias = Any  # a chunked Arrow array of text, without nulls


def narrowed(word: str) -> str:
    """A word in which full-width digits, and the marks among them, are the ordinary ones.

    A full-width comma stays, since it parts the items of a list, as in 1，2.
    """
    return word if word.isascii() else word.translate(_NARROW)


def parse_number(word: str, decimal: str = ".") -> int | float | None:
    """The number that a word spells, if it spells one.

    >>> parse_number("1,234.5"), parse_number("1.234,5", ",")
    (1234.5, 1234.5)
    >>> parse_number("12"), parse_number("12 kg")
    (12, None)
    """
    if len(word) > 400 or not _COMPILED[decimal].fullmatch(word := narrowed(word)):
        return None
    plain = word.translate(_PLAIN[decimal])
    if plain.lstrip("+-").isdigit():
        return int(plain)
    value = float(plain)
    return None if isinf(value) and plain[-1].isdigit() else value


def is_number(word: str) -> bool:
    """Whether a word is a number under either decimal mark."""
    return _EITHER.fullmatch(narrowed(word)) is not None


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
    """How a file spells its cells. `None` leaves a matter to each column.

    Cells that leave a matter open are read as a tree's table was `trained`, unless the other
    decimal mark, or the other order of day and month, is proven `elsewhere` in their file.
    """

    missing: frozenset[str] = frozenset()
    decimal: str | None = None
    day_first: bool | None = None
    century: int | None = None
    commas_elsewhere: bool = False  # some column of the file has decimal commas beyond doubt
    semicolons: bool = False  # whether they separate its cells
    trained: Written = field(factory=Written)
    elsewhere: Container[str | bool] = field(default=(), eq=False)
    printed: bool = False  # whether its numbers had a type, and were made text only to be read
    stored_as_text: bool = False  # whether none had that type, in a file whose cells could have

    @property
    def trained_mark(self) -> str | None:
        return None if self.printed else self.trained.decimal_mark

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
        return Categories(self.name, self.codes, tuple(self.dictionary[1].to_pylist()))

    @cached_property
    def dictionary(self) -> tuple[Codes, Strings]:
        """The same of a file's cells, with the words left in Arrow, where numbers are parsed."""
        return dictionary_of(self.cells)

    @property
    def codes(self) -> Codes:
        return self.cells.codes if isinstance(self.cells, Categories) else self.dictionary[0]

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
        """The known words as values are read from them: `narrowed`, and without NA and its like."""
        return {code: narrowed(word) for code, word in self.known.items() if not is_marker(word)}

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

    def as_seen(self) -> Categories:
        """The whole column as categories, of which those that differ only when `unified` are one.

        It takes the plainest of the spellings that occur, so that a user's text stays theirs.
        """
        column = self.as_written()
        if all(map(str.isascii, column.levels)):
            return column
        spellings = groupby(unified, column.levels)
        if len(spellings) == len(column.levels):
            return column
        chosen = {
            word: key if key in own else own[0] for key, own in spellings.items() for word in own
        }
        return categories(self.name, column.codes, map(chosen.get, column.levels))

    def holding(self, values: Mapping[int, Value]) -> Column:
        """The column in which each word is replaced by its value."""
        return from_codes(self.name, self.codes, list(map(values.get, range(len(self.words)))))

    def refuse(self, among: Sequence[int], fault: str) -> NoReturn:
        """Raise an error about the first row that holds one of these words."""
        self.refuse_row(first_row(self.codes, among), fault)

    def refuse_row(self, row: int, fault: str) -> NoReturn:
        """Raise an error about a row, counted from 0."""
        raise refusal(self.name, row, self.words[self.codes[row]], fault)


def threads_for_text(rows: int, columns: int) -> int:
    """Only on long columns is most of the time Arrow's, which threads can share."""
    return thread_count(None, cells=rows * columns * (rows > _SHORT))


def refusal(name: str, row: int, word: str, fault: str) -> DataError:
    """The error about the word in a column's row, which is counted from 0."""
    cell = at_row(row + 1) + f" of column {name!r} holds {word.strip()[:60]!r}, "
    return DataError(cell + fault, column=name)


def text_of(name: str, words: Sequence[str], style: Style) -> Text:
    """Python's words as a column of text."""
    codes, distinct = factorised(words)
    return Text(name, Categories(name, codes, tuple(distinct)), style)


def encoded(cells: Strings) -> tuple[Codes, list[str]]:
    """Each cell's code, and the distinct cells."""
    codes, words = dictionary_of(cells)
    return codes, words.to_pylist()


def dictionary_of(cells: Strings) -> tuple[Codes, Strings]:
    """`encoded`, with the distinct cells as Arrow's."""
    from pyarrow import chunked_array

    chunks = cells.dictionary_encode().chunks  # they share one dictionary
    parts = [np.from_dlpack(chunk.indices) for chunk in chunks if len(chunk)]
    codes = np.concatenate(parts or [np.empty(0)]).astype(np.int32, copy=False)
    return codes, chunked_array([chunk.dictionary for chunk in chunks[-1:]], cells.type)
