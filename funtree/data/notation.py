"""What a column of text means, and how it is written, decided on all of its cells.

A column is numbers, dates or booleans only if every word is one, or marks a missing cell. One that
is nearly so is refused. That follows from the counts of its words. How its numbers or dates are
written, its `Notation`, follows from `Clues`. Both add up over the batches of a source. A tree's
schema says what its columns are, so for new rows only their notation is in question.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import compress, islice
from operator import not_
from typing import TYPE_CHECKING, Any, final

import numpy as np
from attrs import evolve, field, frozen
from toolz import groupby

from funtree.core.values import Value, category
from funtree.data.columns import Categories, Column, Written, as_categories
from funtree.data.dates import KINDS, are_no_months, is_moment, may_be_no_month
from funtree.data.sources import RawTable
from funtree.data.summaries import LevelCounts, level_counts
from funtree.data.text import (
    FEW,
    TRUTHS,
    Notation,
    Style,
    Text,
    Words,
    decimal_mark,
    is_amount,
    is_code,
    is_number,
    is_quantity,
    parse_number,
    refusal,
    text_of,
)
from funtree.errors import DataError, option
from funtree.support.figures import figure

if TYPE_CHECKING:  # `parsing` loads Arrow, which a table in memory seldom needs
    from funtree.data.parsing import MomentParser, NumberParser

_MARKS, _ORDERS = (".", ","), (True, False)
_POINTED = 5  # numbers that all have three decimals, and no leading zero, seldom do so by chance
_SWAPPED = str.maketrans(",.", ".,")
_LETTERED = re.compile(r"[A-Za-z].*\d|\d.*[A-Z]")  # as in PC 17599 and 85123A


@final
@frozen
class Clues:
    """What some cells of a column show of its notation."""

    style: Style
    commas: bool = False  # whether a cell that should be a number has one
    votes: Counter[Any] = field(factory=Counter)  # rows that only one mark, or one order, can read
    moments: Counter[str] = field(factory=Counter)  # rows of each kind
    words: Words = Words.NONE
    # Where no cell proves a mark: a few of the numbers that have a point, and the greatest without.
    pointed: frozenset[float] = frozenset()
    greatest_whole: float = 0

    def __add__(self, other: "Clues") -> "Clues":
        return Clues(
            self.style,
            self.commas or other.commas,
            self.votes + other.votes,
            self.moments + other.moments,
            max(self.words, other.words),
            frozenset(sorted(self.pointed | other.pointed)[:_POINTED]),
            max(self.greatest_whole, other.greatest_whole),
        )

    @property
    def may_be_thousands(self) -> bool:
        """Whether there is reason to think that 5.043 is five thousand, though no comma shows it.

        Every point is followed by three digits, and either hundreds stand among them, or there are
        several in a file of semicolons, which go with decimal commas.
        """
        if not self.pointed or self.votes.total() or self.greatest_whole >= 1000:
            return False
        several = self.style.semicolons and len(self.pointed) == _POINTED
        return (several or self.greatest_whole >= 100) and not self.style.printed

    def notation(self) -> Notation:
        """The notation of the column, if these are the clues in all of its cells.

        The decimal mark or order that reads more rows wins, and the rows that it cannot read will
        be errors.
        """
        moments = self.moments.copy()
        if moments["timestamp"]:  # among which a date stands for its midnight
            moments["timestamp"] += moments.pop("date", 0)
        common = max(KINDS.values(), key=moments.__getitem__)
        return Notation(self._marks(), self._orders(), common, self.words)

    def _marks(self) -> tuple[str, ...]:
        """Without a comma in sight, here or in training, the mark is nearly always a point."""
        style, trained = self.style, self.style.trained_mark
        if style.decimal is not None:
            return (style.decimal,)
        if not self.commas and not _expects_commas(style):
            doubtful = self.may_be_thousands and not trained and "." not in style.elsewhere
            return _MARKS if doubtful else (".",)
        if self.votes.total():
            return _most_voted(_MARKS, self.votes)
        if style.commas_elsewhere:
            return (",",) if self.commas or trained == "," else _MARKS
        if trained == "," and "." in style.elsewhere:
            return _MARKS if self.commas else (".",)
        return (trained,) if trained else _MARKS

    def _orders(self) -> tuple[bool, ...]:
        orders, trained = _most_voted(_orders(self.style), self.votes), self.style.trained.day_first
        if len(orders) == 1 or trained is None or (not trained) in self.style.elsewhere:
            return orders
        return (trained,)


@final
class ProvenWays:
    """The decimal marks, and orders of day and month, that alone can read some cell of a file.

    That takes a pass over the file, which is put off until a column leaves its own way open.
    """

    def __init__(self, batches: Iterable[RawTable]) -> None:
        self._batches = batches
        self._known: dict[object, bool] = {}

    def __contains__(self, way: object) -> bool:
        if way not in self._known:
            self._known[way] = any(clues.votes[way] for clues in self._clues(way in _MARKS))
        return self._known[way]

    def _clues(self, of_numbers: bool) -> Iterator[Clues]:
        kind, fits = ("number", is_number) if of_numbers else ("date", is_moment)
        first = next(iter(self._batches))
        places = [i for i in range(len(first.names)) if all(map(fits, first.at(i).opening))]
        return (clues_in(batch.at(i), kind) for batch in self._batches for i in places)


def clues_in(text: Text, kind: str | None) -> Clues:
    """The clues in one batch of a column that is to be read as this kind of feature."""
    if kind in ("text", "boolean", None):
        return Clues(text.style, words=text.word_class())
    if kind == "number":
        return _number_clues(_number_parser(text), alone=False)
    return _moment_clues(_moment_parser(text))


def merge_clues(a: Mapping[str, Clues], b: Mapping[str, Clues]) -> dict[str, Clues]:
    """The clues in two runs of rows, by column."""
    return {**a, **b} | {name: a[name] + b[name] for name in a if name in b}


def has_decimal_commas(batches: Iterable[RawTable], places: Iterable[int]) -> bool:
    """Whether one of these columns of a file is all numbers, and has decimal commas beyond doubt.

    The other columns then follow it, where their own cells leave the mark open.
    """
    numeric, proven = set(places), set()
    for batch in batches if numeric else ():
        for place in sorted(numeric):
            words = batch.at(place).unmarked.values()
            if not all(map(is_number, words)):
                numeric.remove(place)
            elif place not in proven and "," in map(decimal_mark, words):
                proven.add(place)
        if not numeric:
            break
    return not numeric.isdisjoint(proven)


def kind_from(text: Text, counts: Callable[[], LevelCounts]) -> str | None:
    """Whether the words of a whole column are each a number, moment or boolean, or else text.

    It is `None` if every cell is missing. Only a column that has stray words needs their `counts`.
    """
    if not (words := text.unmarked):
        return "text" if text.known else None
    if _are_truths(words):
        return "boolean"
    if are_codes(words) or are_no_months(words.values()):
        return "text"
    for kind, fits, among in (
        ("number", is_amount, "among numbers"),
        ("moment", is_moment, "among dates or times"),
    ):
        if not (strays := _strays(words, fits)):
            return kind
        if _are_slips(words, strays):
            _check_strays(counts(), words, strays, among + _way_out(text.name))
    quantities = list(compress(words, map(is_quantity, words.values())))
    if len(quantities) > max(2 * FEW, len(words) // 2):
        fault = f"one of {figure(len(quantities))} numbers with a unit: remove the units, or "
        raise _first_refused(counts(), quantities, fault + _set_aside(text.name))
    return "text"


def inferred(text: Text) -> Column:
    """A whole column as the kind that `kind_from` finds it to be."""
    if text.style.printed and _are_names(text):
        return text.as_seen()
    # Parsing first spares numbers and dates the cost of listing their distinct words.
    for fits, read in (is_amount, partial(as_numbers, codes=False)), (_is_plain_moment, as_moments):
        with suppress(DataError):
            if all(map(fits, text.opening)) and not (column := read(text, "")).missing().all():
                return column
    if (kind := kind_from(text, partial(level_counts, text.encoded))) is None:
        return text.holding({})
    return text.as_seen() if kind == "text" else parsed(text, kind, _way_out(text.name))


def as_categorical(text: Text) -> Categories:
    """The column as categories: values where those print as they were written, or else text."""
    words = text.unmarked
    if words and _are_truths(words):
        return as_categories(parsed(text, "boolean", ""))
    if text.style.decimal_commas:
        words = {code: word.translate(_SWAPPED) for code, word in words.items()}
    values: dict[int, Value] = {code: parse_number(word) for code, word in words.items()}
    if words and all(map(is_moment, words.values())):
        with suppress(DataError):
            values = dict(zip(words, _moments(list(words.values())), strict=True))
    as_printed = all(v is not None and str(v) == words[code] for code, v in values.items())
    if words and as_printed and len(set(values.values())) == len(set(words.values())):
        return as_categories(text.holding({code: category(v) for code, v in values.items()}))
    return text.as_seen()


def parsed(text: Text, kind: str | None, why: str, notation: Notation | None = None) -> Column:
    """The column as numbers, booleans, or moments of any other kind. See `as_numbers`."""
    if kind != "boolean":
        return (as_numbers if kind == "number" else as_moments)(text, why, notation)
    values = {code: TRUTHS.get(word.lower()) for code, word in text.unmarked.items()}
    if unread := [code for code, value in values.items() if value is None]:
        text.refuse(unread, "which is not true or false" + why)
    return text.holding(values)


def as_numbers(
    text: Text, why: str, notation: Notation | None = None, *, codes: bool = True
) -> Column:
    """The column as numbers. Without a `notation`, these are all of its cells, and decide it.

    `why` ends the error for a word that is no number. Without `codes`, nor is a word such as 007.
    """
    parser = _number_parser(text)
    if not codes:
        parser.refuse_codes(why)
    if notation is not None:
        return parser.column(notation.marks, why)
    clues = _number_clues(parser, alone=True)
    marks = clues.notation().marks
    column, style = parser.column(marks, why), text.style
    shown = clues.votes.total() or clues.may_be_thousands
    mark = marks[0] if shown else "," if style.decimal_commas else style.decimal
    return column if style.printed else _written(column, Written(mark))


def as_moments(text: Text, why: str, notation: Notation | None = None) -> Column:
    """The column as dates, times or durations. The arguments are those of `as_numbers`."""
    parser = _moment_parser(text)
    notation = notation or _moment_clues(parser).notation()
    column = parser.column(notation.orders, notation.moment, why)
    if notation.moment in ("time", "duration"):
        return column
    day_first = notation.orders[0] if len(notation.orders) == 1 else None
    return _written(column, Written(None, day_first, text.style.century))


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


def check_not_numbers(column: LevelCounts, is_declared: Callable[[], bool]) -> None:
    """Refuse numbers that a frame or Parquet file holds as text because of a few stray cells.

    Text that `is_declared` to be categories is let through. That is costly to ask, so it is last.
    """
    words = dict(enumerate(map(str.strip, column.levels)))
    strays = _strays(words, is_number)
    if not _are_slips(words, strays) or any(map(is_code, words.values())):
        return
    if len(words) - len(strays) <= 2 * FEW and not any(map(is_quantity, words.values())):
        return  # the frame says that this is text, and it may well be
    if not is_declared():
        fault = "among numbers written as text: convert the column, or " + _set_aside(column.name)
        _check_strays(column, words, strays, fault)


def _number_parser(text: Text) -> "NumberParser":
    from funtree.data.parsing import NumberParser

    return NumberParser(text)


def _moment_parser(text: Text) -> "MomentParser":
    from funtree.data.parsing import MomentParser

    return MomentParser(text)


def _number_clues(parser: "NumberParser", *, alone: bool) -> Clues:
    """A vote costs a second reading. Cells that are `alone` and have no comma seldom need it."""
    text, commas = parser.text, parser.has_commas()
    if text.style.decimal is not None:
        return Clues(text.style, commas)
    if alone and not commas and not _expects_commas(text.style):
        if "." in map(decimal_mark, text.opening):
            return Clues(text.style, votes=Counter("."))
        if not parser.has_points():
            return Clues(text.style)
    if (votes := parser.votes(*_MARKS)).total() or commas:
        return Clues(text.style, commas, votes)
    pointed, whole = parser.by_point()
    least = frozenset(np.unique(pointed)[:_POINTED].tolist())
    return Clues(text.style, pointed=least, greatest_whole=float(abs(whole).max(initial=0)))


def _expects_commas(style: Style) -> bool:
    return style.commas_elsewhere or style.trained_mark == ","


def _written(column: Column, written: Written) -> Column:
    return column if isinstance(column, Categories) else evolve(column, written=written)


def _is_plain_moment(word: str) -> bool:
    return is_moment(word) and not may_be_no_month(word)


def _moment_clues(parser: "MomentParser") -> Clues:
    orders = _orders(parser.text.style)
    votes = parser.votes(*orders) if len(orders) > 1 else Counter()
    return Clues(parser.text.style, votes=votes, moments=parser.kinds(orders))


def _orders(style: Style) -> tuple[bool, ...]:
    return _ORDERS if style.day_first is None else (style.day_first,)


def _most_voted(ways: tuple[Any, ...], votes: Counter[Any]) -> tuple[Any, ...]:
    """The way of reading that has the most votes, or all of them if none has any."""
    best = max(ways, key=votes.__getitem__)
    return (best,) if votes[best] else ways


def _are_names(text: Text) -> bool:
    """Whether a workbook's numbers name things, as the versions 1.1, 1.2 and 1.10 do.

    Only a text cell can spell a number in a second way, or pad one as no format pads a column.
    """
    words, mark = text.unmarked, "," if text.style.decimal_commas else "."
    numbers = {word: parse_number(word, mark) for word in words.values()}
    if None in numbers.values() or any(map(is_code, numbers)):
        return False
    twins = [alike for alike in groupby(numbers.get, numbers).values() if len(alike) > 1]
    if text.style.stored_as_text:
        fractions = {word.partition(mark)[2] for word in numbers}
        padded = any(len(each) > 1 and each.endswith("0") for each in fractions)
        return bool(twins) or (padded and len(set(map(len, fractions - {""}))) > 1)
    if twins and len(numbers) > FEW:
        short, *_, long = sorted(twins[0], key=len)
        either = option("numeric") + " or " + option("categorical")
        fault = f"as text, and another row holds {short}: name {text.name!r} in " + either
        text.refuse([code for code, word in words.items() if word == long], fault)
    return bool(twins)


def _strays(words: Mapping[int, str], fits: Callable[[str], bool]) -> list[int]:
    """The codes of the words that do not fit, until they are too many to be slips."""
    strays = compress(words, map(not_, map(fits, words.values())))
    return list(islice(strays, len(words) // 2 + 1))


def _are_slips(words: Mapping[int, str], strays: Sequence[int]) -> bool:
    """Whether the words that do not fit are the fewer, and no serial numbers among others.

    Of serial numbers, such as tickets, many have letters too.
    """
    if not 0 < 2 * len(strays) < len(words):
        return False
    lettered = sum(bool(_LETTERED.match(words[c])) and not is_quantity(words[c]) for c in strays)
    whole = sum(map(str.isdigit, words.values())) == len(words) - len(strays)
    return not whole or lettered < max(3, len(words) / 20)


def _check_strays(
    column: LevelCounts, words: Mapping[int, str], strays: Sequence[int], fault: str
) -> None:
    """Refuse a column that is numbers or dates but for a few cells."""
    fitting = len(words) - len(strays)
    stray_rows, rows = column.counts[strays].sum(), column.counts[list(words)].sum()
    with_units = all(is_quantity(words[code]) for code in strays)
    rare = 3 * stray_rows <= fitting or 20 * stray_rows <= rows
    if fitting > FEW or rare or (with_units and 3 * stray_rows <= rows):
        raise _first_refused(column, strays, fault)


def _first_refused(column: LevelCounts, codes: Sequence[int], fault: str) -> DataError:
    first = min(codes, key=column.first_rows.__getitem__)
    return refusal(column.name, int(column.first_rows[first]), column.levels[first], fault)


def _way_out(name: str) -> str:
    return ": correct it, list it in " + option("missing") + ", or " + _set_aside(name)


def _set_aside(name: str) -> str:
    return f"name {name!r} in " + option("categorical") + " or " + option("ignore")


def _moments(words: list[str]) -> list[Value]:
    return as_moments(text_of("", words, Style(day_first=True)), "").cells()


def _are_truths(words: Mapping[int, str]) -> bool:
    """Whether the words are true and false, each in one spelling."""
    spellings = set(words.values())
    return len(spellings) == len(TRUTHS.keys() & map(str.lower, spellings))
