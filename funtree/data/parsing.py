"""A column of text as numbers or as dates, in Arrow, without a Python step per cell.

A cell may have two readings, by its decimal mark or by the order of day and month. A parser counts
the rows that have only one of them, as `votes` for the plan, and then gives the column under the
readings that the plan leaves. Each reading is worked out once.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from typing import Any, Generic, NoReturn, TypeVar, final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from funtree.data.columns import (
    EXACT,
    MISSING,
    Categories,
    Column,
    Mask,
    first_row,
    from_array,
    from_cells,
    is_marker,
    spread,
    zoned,
)
from funtree.data.dates import (
    EARLIER_CENTURY,
    KINDS,
    PARTS,
    USUAL_CENTURY,
    Day,
    clock_of,
    day_of,
    is_moment,
)
from funtree.data.strings import (
    byte_at,
    is_plain,
    matching,
    may_contain,
    satisfying,
    selected,
    strings,
    stripped,
    to_numpy,
)
from funtree.data.text import (
    GRAMMARS,
    GROUP_MARKS,
    Strings,
    Text,
    encoded,
    is_number,
    narrowed,
    parse_number,
)
from funtree.errors import option

Way = TypeVar("Way", str, bool)  # of reading: a decimal mark, or whether the day is first

_EPOCH = date(1970, 1, 1)
_DAY = 86_400 * 10**6  # in microseconds
_KINDS = list(KINDS.values())
_FULL_WIDTH = "０".encode()[:2]  # the bytes with which full-width digits and marks begin


class _ColumnParser(ABC, Generic[Way]):
    """`cells` are the words to parse: each only once if they repeat, stripped, and empty if they
    are listed as missing.
    """

    def __init__(self, text: Text) -> None:
        if isinstance(text.cells, Categories):
            cells = strings(text.words)
        else:
            cells = text.dictionary[1] if text.is_repetitive else text.cells
        if not (plain := is_plain(cells)):
            cells = stripped(cells)
        if text.style.missing:
            listed = pc.is_in(cells, value_set=strings(text.style.missing))
            cells = pc.if_else(listed, _empty(), cells)
        if not plain and may_contain(cells, _FULL_WIDTH):
            cells = strings(map(narrowed, cells.to_pylist()))
        self.text, self.cells = text, cells
        self._readings: dict[Way, NDArray[np.float64]] = {}

    def votes(self, one: Way, other: Way) -> Counter[Way]:
        """For each of two ways of reading, the rows that only it can read."""
        first, second = ~np.isnan(self._reading(one)), ~np.isnan(self._reading(other))
        return Counter({one: self._rows_of(first & ~second), other: self._rows_of(second & ~first)})

    @abstractmethod
    def _read(self, way: Way) -> NDArray[np.float64]:
        """A number for each cell, or NaN for one that cannot be read this way."""

    def _reading(self, way: Way) -> NDArray[np.float64]:
        if way not in self._readings:
            self._readings[way] = self._read(way)
        return self._readings[way]

    def _agreed(
        self, ways: Sequence[Way], fault: Callable[[str], str], ambiguity: str
    ) -> NDArray[np.float64]:
        """The numbers on which all these ways agree. Only a missing cell may have none."""
        values, *others = map(self._reading, ways)
        unread = np.isnan(values)
        missing = unread.copy()
        if unread.any():
            missing[unread] = satisfying(selected(self.cells, unread), is_marker)
        if (wrong := unread & ~missing).any():
            self._refuse(wrong, fault(self.cells[int(wrong.argmax())].as_py()))
        for other in others:
            if (differing := (other != values) & ~missing).any():
                self._refuse(differing, ambiguity)
        return values

    def _rows_of(self, cells: Mask) -> int:
        """How many rows hold these cells."""
        if not self.text.is_repetitive or not cells.any():
            return int(np.count_nonzero(cells))
        return int(np.count_nonzero(np.append(cells, False)[self.text.codes]))

    def _by_row(self, column: Column, known: Mask | None = None) -> Column:
        """The values of the cells, or of the known ones among them, spread over the rows."""
        if known is not None:
            column = spread(column, np.where(known, known.cumsum() - 1, MISSING))
        return spread(column, self.text.codes) if self.text.is_repetitive else column

    def _refuse(self, cells: Mask, fault: str) -> NoReturn:
        text, places = self.text, np.flatnonzero(cells).tolist()
        text.refuse_row(first_row(text.codes, places) if text.is_repetitive else places[0], fault)


@final
class NumberParser(_ColumnParser[str]):
    """Reads numbers under a decimal mark."""

    def has_commas(self) -> bool:
        return may_contain(self.cells, ",")

    def has_points(self) -> bool:
        return may_contain(self.cells, ".")

    def by_point(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The numbers that a point makes differ under the two marks, and the others."""
        values = self._reading(".")
        alike = values == self._reading(",")
        return values[~alike & ~np.isnan(values)], values[alike]

    def readable(self, mark: str) -> NDArray[np.float64]:
        """Each row's number under this mark, or NaN if it has none."""
        values = self._reading(mark)
        return values[self.text.codes] if self.text.is_repetitive else values

    def refuse_codes(self, why: str) -> None:
        """Refuse a word such as 007."""
        if (padded := (byte_at(self.cells, 0) == ord("0")) & _are_digits(self.cells, 1)).any():
            self._refuse(padded, "which starts with a zero" + why)

    def column(self, marks: Sequence[str], why: str) -> Column:
        """The numbers, correctly rounded, or exact if they are huge integers.

        `why` ends the error for a word that is no number.
        """

        def fault(word: str) -> str:
            marked = " with the same " + option("decimal") + " mark as the rest"
            return "which is not a number" + (marked if is_number(word) else "") + why

        either = option("decimal", ".") + " or " + option("decimal", ",")
        ambiguity = "which reads two ways: give " + either + " to say which is the decimal mark"
        name, values = self.text.name, self._agreed(marks, fault, ambiguity)
        if listed := [
            n for n in self.text.style.missing_numbers if isinstance(n, float) or abs(n) < EXACT
        ]:
            values = np.where(np.isin(values, listed), np.nan, values)
        huge = abs(values) >= EXACT
        if not huge.any() or not matching(self._plain(huge, marks[0]), r"-?\d+").any():
            return self._by_row(from_array(name, values))
        known = ~np.isnan(values)
        words = self._plain(known, marks[0])
        try:
            column = from_array(name, to_numpy(words.cast(pa.int64())))
        except pa.ArrowInvalid:
            exact = [int(w) if w.lstrip("-").isdigit() else float(w) for w in words.to_pylist()]
            column = from_cells(name, exact)
        return self._by_row(column, known)

    def _read(self, way: str) -> NDArray[np.float64]:
        cells = self.cells
        # Matching the grammar costs more than the cast, which vouches for most cells by itself.
        valid = _are_digits(cells, -1)
        if not valid.all():
            others = selected(cells, ~valid)
            valid[~valid] = satisfying(others, lambda word: parse_number(word, way) is not None)
        some = selected(cells, valid)
        if way == ",":  # a point then parts groups, and must fail the cast
            some = pc.replace_substring(pc.replace_substring(some, ".", "'"), ",", ".")
        try:
            values = to_numpy(some.cast(pa.float64()))
        except pa.ArrowInvalid:
            valid = matching(cells, GRAMMARS[way])
            values = to_numpy(self._plain(valid, way).cast(pa.float64()))
        if len(values) < len(cells):
            known, values = values, np.full(len(cells), np.nan)
            values[valid] = known
        if (infinite := np.isinf(values)).any():
            values[infinite & _are_digits(cells, -1)] = np.nan  # as 1e999 overflows
        return values

    def _plain(self, cells: Mask, mark: str) -> Strings:
        """Some numbers as Arrow casts them: with a decimal point, and without group marks."""
        unwanted = rf"^\+|[{'.,'.replace(mark, '')}{GROUP_MARKS}]"
        bare = pc.replace_substring_regex(selected(self.cells, cells), unwanted, "")
        return pc.replace_substring(pc.replace_substring(bare, "−", "-"), ",", ".")


@final
class MomentParser(_ColumnParser[bool]):
    """Reads dates, times and durations, with the day first or the month.

    Timestamps are many, but their days and their times to the minute are few, and are read once.
    """

    def __init__(self, text: Text) -> None:
        super().__init__(text)
        parts = pc.extract_regex(self.cells, PARTS).flatten()
        day, clock, self._second, self._fraction, suffix = parts
        self._day_codes, self._days = encoded(day)
        self._clock_codes, clocks = encoded(pc.binary_join_element_wise(clock, suffix, _empty()))
        self._clocks = list(map(clock_of, clocks))
        self._century = text.style.century or text.style.trained.century
        self._kinds: dict[bool, NDArray[Any]] = {}  # of each reading: places in _KINDS, or -1

    def kinds(self, orders: Sequence[bool]) -> Counter[str]:
        """The rows of each kind of moment, in whichever of these orders they can be read."""
        for order in orders:
            self._reading(order)
        places = np.maximum.reduce([self._kinds[order] for order in orders])
        return Counter({kind: self._rows_of(places == at) for at, kind in enumerate(_KINDS)})

    def column(self, orders: Sequence[bool], kind: str, why: str) -> Column:
        """The moments, which must be of this kind. `why` ends the error for one that is not."""

        def fault(word: str) -> str:
            order = " in the same order as the rest" if is_moment(word) else ""
            return f"which is not a date or time{order}" + why

        either = option("day_first", True) + " or " + option("day_first", False)
        ambiguity = "and no row shows whether the day or the month is first: give " + either
        days = self._agreed(orders, fault, ambiguity)
        known = ~np.isnan(days)
        if self._century is None:
            self._check_century(days, orders[0])
        allowed = [kind, "date"] if kind == "timestamp" else [kind]
        if (
            odd := known & ~np.isin(self._kinds[orders[0]], list(map(_KINDS.index, allowed)))
        ).any():
            self._refuse(odd, f"where the other rows each hold a {kind}" + why)
        if not known.any():
            return self.text.holding({})
        return self._by_row(_typed(self.text.name, self._ticks(days, kind)[known], kind), known)

    def _check_century(self, days: NDArray[np.float64], order: bool) -> None:
        """Refuse a two-digit year that the usual century puts far in the future."""
        far = np.unique(self._day_codes[days >= _day_count(date(EARLIER_CENTURY + 100, 1, 1))])
        words = {code: self._days[code] for code in far.tolist()}
        doubtful = [
            c
            for c, word in words.items()
            if day_of(word, order, EARLIER_CENTURY) != day_of(word, order)
        ]
        if doubtful:
            self._refuse(
                np.isin(self._day_codes, doubtful),
                "whose century is in doubt: give "
                + option("century", 1930)
                + " if two-digit years lie in 1930 to 2029, "
                + option("century", 2000)
                + " for 2000 to 2099, or the first of any other hundred years",
            )

    def _read(self, way: bool) -> NDArray[np.float64]:
        """Each cell's days since 1970."""
        days = [day_of(word, way, self._century or USUAL_CENTURY) for word in self._days]
        clocks = np.array([sort for _, sort in self._clocks], dtype=object)
        kinds = self._kinds[way] = np.full(len(self.cells), -1, np.int8)
        for place, (form, clock) in enumerate(KINDS):
            fits = np.array([type(day) is form for day in days], dtype=bool)
            kinds[fits[self._day_codes] & (clocks == clock)[self._clock_codes]] = place
        return np.where(kinds < 0, np.nan, np.take(list(map(_day_count, days)), self._day_codes))

    def _ticks(self, days: NDArray[np.float64], kind: str) -> NDArray[Any]:
        """Each cell's time since 1970, or since midnight: in microseconds, if those hold it."""
        minutes = np.array([minutes for minutes, _ in self._clocks], np.int64)[self._clock_codes]
        seconds = 60 * minutes + to_numpy(pc.ascii_lpad(self._second, 1, "0").cast(pa.int64()))
        fractions = to_numpy(pc.ascii_rpad(self._fraction, 9, "0").cast(pa.int64()))
        micro, nano = np.divmod(fractions, 1000)
        micro += np.nan_to_num(days).astype(np.int64) * _DAY + seconds * 10**6
        if not nano.any():
            return np.asarray(micro.view("m8[us]"))
        if (coarse := (abs(micro) >= 2**63 // 1000) | (kind == "time")).any():
            fault = "which cannot be held to the nanosecond: round the column"
            self._refuse(coarse & ~np.isnan(days), fault)
        return np.asarray((micro * 1000 + nano).view("m8[ns]"))


def _are_digits(cells: Strings, place: int) -> Mask:
    return byte_at(cells, place) - np.uint8(ord("0")) < 10


def _empty() -> Any:
    return strings([""])[0]


def _day_count(day: Day) -> int:
    span = day - _EPOCH if isinstance(day, date) else day
    return span.days if isinstance(span, timedelta) else 0


def _typed(name: str, ticks: NDArray[Any], kind: str) -> Column:
    """Durations since 1970, or since midnight, as a column of that kind."""
    instants = np.datetime64(_EPOCH) + ticks
    match kind:
        case "duration":
            return from_array(name, ticks)
        case "time":
            distinct, codes = np.unique(instants, return_inverse=True)
            return spread(from_cells(name, list(map(datetime.time, distinct.tolist()))), codes)
        case "date" | "timestamp":
            return from_array(name, instants.astype("M8[D]") if kind == "date" else instants)
        case _:
            return zoned(name, instants)
