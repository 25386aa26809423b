"""A column of text as numbers or as dates, in Arrow, without a Python step per cell."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, timedelta
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from funtree.data.arrays import EXACT, from_array, from_cells, zoned
from funtree.data.columns import MISSING, Column, first_row, spread
from funtree.data.text import Strings, Text, encoded
from funtree.data.words import (
    GRAMMARS,
    GROUP_MARKS,
    KINDS,
    PARTS,
    clock_of,
    day_of,
    is_marker,
    is_moment,
    is_number,
    number,
)
from funtree.errors import option

Mask: TypeAlias = NDArray[np.bool_]
_EPOCH = date(1970, 1, 1)
_DAY = 86_400 * 10**6  # in microseconds


def numbers(text: Text, why: str, *, codes: bool = True) -> Column:
    """The column as numbers, correctly rounded, or exact if they are huge integers.

    `why` ends the error for a word that is none. Without `codes`, nor is a word such as 007.
    """
    cells, style = _cells(text), text.style
    commas = may_hold(cells, ",")
    marks = style.decimal or (".," if commas or style.commas_elsewhere else ".")
    readings = [_floats(cells, mark) for mark in marks]
    gaps = _gaps(cells, np.logical_and.reduce(np.isnan(readings)))
    if commas and style.commas_elsewhere and (gaps | ~np.isnan(readings[-1])).all():
        marks, readings = marks[-1:], readings[-1:]
    if not codes and (padded := (byte_at(cells, 0) == ord("0")) & _are_digits(cells, 1)).any():
        _refuse(text, padded, "which starts with a zero" + why)

    def fault(word: str) -> str:
        marked = " with the same " + option("decimal") + " mark as the rest"
        return "which is not a number" + (marked if is_number(word) else "") + why

    doubt = "which reads two ways: give " + option("decimal", ".") + " or " + option("decimal", ",")
    best = _settled(text, cells, readings, gaps, fault, doubt + " to say which is the decimal mark")
    values = readings[best]
    if listed := [n for n in style.figures if isinstance(n, float) or abs(n) < EXACT]:
        values[np.isin(values, listed)] = np.nan
    known, huge = ~np.isnan(values), abs(values) >= EXACT
    if not (huge.any() and matching(_plain(selected(cells, huge), marks[best]), r"-?\d+").any()):
        return _rows(text, from_array(text.name, values))
    words = _plain(selected(cells, known), marks[best])
    try:
        column = from_array(text.name, to_numpy(words.cast(pa.int64())))
    except pa.ArrowInvalid:
        exact = [int(w) if w.lstrip("-").isdigit() else float(w) for w in words.to_pylist()]
        column = from_cells(text.name, exact)
    return _rows(text, column, known)


def moments(text: Text, why: str) -> Column:
    """The column as dates, times or durations. `why` ends the error for a word that is none.

    Timestamps are many, but their days and their times to the minute are few, and are read once.
    """
    cells, given = _cells(text), text.style.day_first
    day, clock, second, fraction, suffix = pc.extract_regex(cells, PARTS).flatten()
    day_codes, day_words = encoded(day)
    clock_codes, clock_words = encoded(pc.binary_join_element_wise(clock, suffix, _empty()))
    clocks = list(map(clock_of, clock_words))
    sorts = np.array([sort for _, sort in clocks], dtype=object)

    def reading(day_first: bool) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each cell's days since 1970, and its place in KINDS or -1."""
        days = [day_of(word, day_first) for word in day_words]
        kinds = np.full(len(cells), -1)
        for place, (form, sort) in enumerate(KINDS):
            fits = np.array([type(found) is form for found in days], dtype=bool)
            kinds[fits[day_codes] & (sorts == sort)[clock_codes]] = place
        return np.where(kinds < 0, np.nan, np.take(list(map(_count, days)), day_codes)), kinds

    def fault(word: str) -> str:
        order = " in the same order as the rest" if is_moment(word) else ""
        return f"which is not a date or time{order}" + why

    counts, kinds = zip(*map(reading, (True, False) if given is None else (given,)), strict=True)
    doubt = "and no row shows whether the day or the month is first: give "
    doubt += option("day_first", True) + " or " + option("day_first", False)
    gaps = _gaps(cells, np.isnan(counts).all(axis=0))
    best = _settled(text, cells, counts, gaps, fault, doubt)
    minutes = np.array([minutes for minutes, _ in clocks], dtype=np.int64)[clock_codes]
    seconds = 60 * minutes + to_numpy(pc.ascii_lpad(second, 1, "0").cast(pa.int64()))
    micro, nano = np.divmod(to_numpy(pc.ascii_rpad(fraction, 9, "0").cast(pa.int64())), 1000)
    micro += np.nan_to_num(counts[best]).astype(np.int64) * _DAY + seconds * 10**6
    kind = _common_kind(text, kinds[best], why)
    if nano.any() and (coarse := (abs(micro) >= 2**63 // 1000) | (kind == "time")).any():
        _refuse(text, coarse & ~gaps, "which cannot be held to the nanosecond: round the column")
    ticks = (micro * 1000 + nano).view("m8[ns]") if nano.any() else micro.view("m8[us]")
    if gaps.all():
        return text.holding({})
    return _rows(text, _typed(text.name, ticks[~gaps], kind), ~gaps)


def _cells(text: Text) -> Strings:
    """The words to read, each once if they repeat: stripped, and empty if listed as missing."""
    cells = pc.utf8_trim_whitespace(strings(text.words) if text.is_repetitive else text.cells)
    if not text.style.missing:
        return cells
    return pc.if_else(pc.is_in(cells, value_set=strings(text.style.missing)), _empty(), cells)


def _rows(text: Text, column: Column, known: Mask | None = None) -> Column:
    """The values of `_cells`, or of the known ones among them, spread over the text's rows."""
    if known is not None:
        column = spread(column, np.where(known, known.cumsum() - 1, MISSING))
    return spread(column, text.codes) if text.is_repetitive else column


def _refuse(text: Text, where: Mask, fault: str) -> NoReturn:
    places = np.flatnonzero(where).tolist()
    text.refuse_row(first_row(text.codes, places) if text.is_repetitive else places[0], fault)


def _gaps(cells: Strings, unread: Mask) -> Mask:
    """Which of the cells that have no value are empty, or NA and its like."""
    gaps = unread.copy()
    if unread.any():
        gaps[unread] = satisfying(selected(cells, unread), is_marker)
    return gaps


def _settled(
    text: Text,
    cells: Strings,
    readings: Sequence[NDArray[np.float64]],
    gaps: Mask,
    fault: Callable[[str], str],
    doubt: str,
) -> int:
    """The place of the one reading under which every cell has a value. NaN is no value."""
    unread = np.isnan(readings) & ~gaps
    best = int(unread.sum(axis=1).argmin())
    if unread[best].any():
        _refuse(text, unread[best], fault(cells[int(unread[best].argmax())].as_py()))
    if (
        len(readings) > 1
        and not unread.any()
        and (odd := (readings[0] != readings[1]) & ~gaps).any()
    ):
        _refuse(text, odd, doubt)
    return best


def _floats(cells: Strings, mark: str) -> NDArray[np.float64]:
    """Each cell's number under this decimal mark, or NaN."""
    # Matching the grammar costs more than the cast, which vouches for most cells by itself.
    valid = _are_digits(cells, -1)
    if not valid.all():
        valid[~valid] = satisfying(selected(cells, ~valid), lambda w: number(w, mark) is not None)
    values = np.full(len(cells), np.nan)
    some = selected(cells, valid)
    if mark == ",":  # a point then parts groups, and must fail the cast
        some = pc.replace_substring(pc.replace_substring(some, ".", "'"), ",", ".")
    try:
        values[valid] = to_numpy(some.cast(pa.float64()))
    except pa.ArrowInvalid:
        valid = matching(cells, GRAMMARS[mark])
        values[valid] = to_numpy(_plain(selected(cells, valid), mark).cast(pa.float64()))
    if (infinite := np.isinf(values)).any():
        values[infinite & _are_digits(cells, -1)] = np.nan  # as 1e999 overflows
    return values


def _plain(cells: Strings, mark: str) -> Strings:
    """Numbers as Arrow casts them: with a decimal point, and without group marks."""
    cells = pc.replace_substring_regex(cells, rf"^\+|[{'.,'.replace(mark, '')}{GROUP_MARKS}]", "")
    return pc.replace_substring(pc.replace_substring(cells, "−", "-"), ",", ".")


def _are_digits(cells: Strings, place: int) -> Mask:
    return byte_at(cells, place) - np.uint8(ord("0")) < 10


def _empty() -> Any:
    return strings([""])[0]


def _count(day: date | timedelta | str | None) -> int:
    span = day - _EPOCH if isinstance(day, date) else day
    return span.days if isinstance(span, timedelta) else 0


def _common_kind(text: Text, places: NDArray[Any], why: str) -> str:
    """The kind that the cells share, given by their places in KINDS. Dates join timestamps."""
    names = list(KINDS.values())
    if (places == names.index("timestamp")).any():
        places = np.where(places == names.index("date"), names.index("timestamp"), places)
    common = int(np.bincount(places[places >= 0], minlength=1).argmax())
    if (odd := (places >= 0) & (places != common)).any():
        _refuse(text, odd, f"where the other rows each hold a {names[common]}" + why)
    return names[common]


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


def strings(words: Iterable[str]) -> Strings:
    """Python's text as Arrow's."""
    parts = [word.encode(errors="replace") for word in words]
    bounds = np.cumsum([0, *map(len, parts)], dtype=np.int32)
    buffers = pa.py_buffer(bounds), pa.py_buffer(b"".join(parts))
    return pa.chunked_array([pa.StringArray.from_buffers(len(parts), *buffers)])


def to_numpy(array: Any) -> NDArray[Any]:
    """A chunked Arrow array of numbers or booleans, without nulls, as a new numpy array."""
    if array.type == pa.bool_():
        return to_numpy(array.cast(pa.uint8())).view(np.bool_)
    parts = [np.from_dlpack(chunk) for chunk in array.chunks if len(chunk)]
    return np.concatenate(parts or [np.empty(0, dtype=str(array.type))])


def selected(cells: Strings, mask: NDArray[np.bool_]) -> Strings:
    """The cells at which the mask holds."""
    if mask.all():
        return cells
    bits = pa.py_buffer(np.packbits(mask, bitorder="little"))
    return cells.filter(pa.Array.from_buffers(pa.bool_(), len(mask), [None, bits]))


def may_hold(cells: Strings, text: str) -> bool:
    """False only if no cell holds the text. Searching the bytes behind them costs very little."""
    buffers = (chunk.buffers()[2] for chunk in cells.chunks if len(chunk))
    return any(text.encode() in bytes(buffer or b"") for buffer in buffers)


def byte_at(cells: Strings, place: int) -> NDArray[np.uint8]:
    """One byte of every cell, counting from its end if negative. It is zero in a cell too short."""
    found = [np.empty(0, np.uint8)]
    for chunk in filter(len, cells.chunks):
        _, offsets, data = chunk.buffers()
        bounds = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
        at = place + (bounds[1:] if place < 0 else bounds[:-1])
        text = np.frombuffer(data or b"\0", np.uint8)
        found.append(text.take(at, mode="clip") * (np.diff(bounds) > max(place, ~place)))
    return np.concatenate(found)


def matching(cells: Strings, pattern: str) -> NDArray[np.bool_]:
    """Which cells match a pattern in full, in any letter case."""
    return to_numpy(pc.match_substring_regex(cells, f"^(?:{pattern})$", ignore_case=True))


def satisfying(cells: Strings, test: Callable[[str], bool]) -> NDArray[np.bool_]:
    """Which cells pass a test, which is run once for each distinct cell."""
    codes, words = encoded(cells)
    return np.array(list(map(test, words)), dtype=bool)[codes]


def holds(cells: Strings, word: str) -> bool:
    """Whether some cell is this word, spaces around it aside."""
    return may_hold(cells, word) and any(among(some, [word]).any() for some in (cells[:999], cells))


def among(cells: Strings, words: Iterable[str]) -> NDArray[np.bool_]:
    """Which cells are one of these words, spaces around them aside."""
    return to_numpy(pc.is_in(pc.utf8_trim_whitespace(cells), value_set=strings(words)))


def blank(cells: Strings) -> NDArray[np.bool_]:
    """Which cells are empty, or only spaces."""
    return np.where(to_numpy(pc.binary_length(cells)), to_numpy(pc.utf8_is_space(cells)), True)
