"""A column as it was written, and the ways in which it may be written.

Nothing is decided here. `plan.notation` decides what the text means, and `parsing` parses it.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any, NoReturn, TypeAlias, final

import numpy as np
from attrs import frozen

from funtree.core.values import Value
from funtree.data.arrays import from_codes
from funtree.data.columns import Categories, Codes, Column, categories, factorised, first_row
from funtree.data.words import TRUTHS, is_code, is_marker, is_moment, is_number, parse_number
from funtree.errors import DataError, at_row

_OPENING = 4096  # cells that show whether a column repeats itself

Strings: TypeAlias = Any  # a chunked Arrow array of text, without nulls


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
    moment: str  # one of `words.KINDS`, if the cells are dates or times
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
        opening = self.cells[:_OPENING]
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
