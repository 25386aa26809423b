"""Long columns of numbers and timestamps, read without a Python step per cell.

A cast gives just what reading each word would. It gives `None` for a column with anything unusual
in it, which is then read word by word, so that the cell at fault can be named.
"""

from collections.abc import Callable
from datetime import UTC

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from attrs import evolve

from funtree.data.arrays import EXACT, from_array, is_marker, spread, zoned
from funtree.data.columns import MISSING, Column, Ranks
from funtree.data.text.column import Strings, Style, Text
from funtree.data.text.dates import is_moment, moment
from funtree.data.text.numerals import is_number
from funtree.data.text.strings import encoded, ends, may_hold, selected, strings, to_numpy

_ISO = r"^[1-9]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?$"
_TIMESTAMP = (
    r"(?i)^(?P<day>[^:]*\d日?)(?:T|,? +)(?P<clock>\d\d?:\d\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d{1,6})?))?(?P<rest>[^:.,\d].*)?$"
)


def cast_numbers(text: Text) -> Column | None:
    """A column of plain numbers, correctly rounded, or exact if they are huge integers."""
    if text.is_repetitive:
        column = _numbers(text.name, strings(text.words), text.style)
        return None if column is None else spread(column, text.codes)
    return _numbers(text.name, text.cells, text.style)


def cast_moments(text: Text, read_days: Callable[[Text], Column]) -> Column | None:
    """A column of ISO dates, or of timestamps whose days `read_days` understands."""
    words = text.unmarked
    if not is_moment(next(iter(words.values()), "")):
        return None
    cells = strings(words.values())
    try:
        if pc.all(pc.match_substring_regex(cells, _ISO)).as_py():
            column = from_array(text.name, np.array(list(words.values()), dtype="M8"))
        else:
            column = _timestamps(Text(text.name, cells, text.style), read_days)
    except ValueError:  # no such day or hour, or a doubt
        return None
    positions = np.full(len(text.words) + 1, MISSING)
    positions[list(words)] = np.arange(len(words))
    return spread(column, positions[text.codes])


def _numbers(name: str, cells: Strings, style: Style) -> Column | None:
    if not all(is_number(w.strip()) or _is_gap(w, style) for w in cells[:20].to_pylist()):
        return None
    if may_hold(cells, " "):
        cells = pc.ascii_trim_whitespace(cells)
    first, second, last = ends(cells) - np.uint8(ord("0"))  # a digit is now below 10
    known = last < 10  # the few cells that end otherwise are looked at one by one
    if not known.any() or ((first == 0) & (second < 10)).any():
        return None
    if not known.all():
        if not all(_is_gap(word, style) for word in selected(cells, ~known).unique().to_pylist()):
            return None
        cells = selected(cells, known)
    if style.decimal_commas:
        if _any(cells, r"\."):
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        values = to_numpy(cells.cast(pa.float64()))
        if not np.isfinite(values).all():
            return None
        if (huge := abs(values) >= EXACT).any() and _any(selected(cells, huge), r"^[-+]?\d+$"):
            values = to_numpy(cells.cast(pa.int64()))
    except pa.ArrowInvalid:
        return None
    if style.missing:
        listed = np.isin(values, list(style.figures))
        if huge.any() or listed.all() or any("," in word for word in style.missing):
            return None
        values[listed] = np.nan
    column = from_array(name, values)
    return column if known.all() else spread(column, np.where(known, known.cumsum() - 1, MISSING))


def _is_gap(word: str, style: Style) -> bool:
    return is_marker(word) or word.strip() in style.missing


def _any(cells: Strings, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _timestamps(text: Text, read_days: Callable[[Text], Column]) -> Column:
    """Timestamps are many, but their days and their times to the minute are few."""
    parts = pc.extract_regex(text.cells, _TIMESTAMP)
    if parts.null_count:
        raise ValueError("a cell is no timestamp")
    day, clock, seconds, rest = parts.flatten()
    days = read_days(Text(text.name, day, evolve(text.style, missing=frozenset())))
    if not isinstance(days, Ranks) or days.kind != "date" or days.missing().any():
        raise ValueError("a cell has no day")
    codes, clocks = encoded(pc.binary_join_element_wise(clock, rest, strings([""])[0]))
    times = [moment(f"1970-01-01 {clock}", day_first=True) for clock in clocks]
    if None in times or len(zones := {time.tzinfo is None for time in times}) > 1:
        raise ValueError("a cell has no time of day, or only some have a zone")
    minutes = [time.replace(tzinfo=time.tzinfo or UTC).timestamp() for time in times]
    figures = to_numpy(pc.ascii_lpad(seconds, 1, "0").cast(pa.float64()))
    since_midnight = np.rint((np.take(minutes, codes) + figures) * 1e6).astype("m8[us]")
    instants = days.levels[days.codes] + since_midnight
    return from_array(text.name, instants) if zones == {True} else zoned(text.name, instants)
