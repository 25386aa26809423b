"""Weka's ARFF: declarations that name and type the columns, and then a row on each line.

Words are found as Weka finds them. Spaces and commas part them, either kind of quote joins them,
and outside quotes `%` starts a comment and `?` is a missing cell. The declarations leave nothing
to be decided from the cells, so any stretch of lines can be read by itself.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from functools import partial
from typing import NamedTuple

import numpy as np

from funtree.core.values import Value
from funtree.data.columns import (
    Column,
    Numbers,
    categories,
    factorised,
    first_row,
    from_codes,
    spread,
)
from funtree.data.notation import as_categorical
from funtree.data.sources import RawTable, without_listed
from funtree.data.text import Style, Text, text_of
from funtree.errors import DataError, at_line, option

ARFF = re.compile(rb"(?i)(?:\s|%[^\n]*)*+@relation\s")

_WORD = re.compile(rb"""'(?:\\.|[^'\\])*+'?|"(?:\\.|[^"\\])*+"?|%.*|[{}]|[^\s,%{}'"]+""")
_SPECIAL = re.compile(rb"""['"%{}]""")
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[0-7]{1,2}|.)")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_FIELD = re.compile(r"([a-zA-Z])\1*|'((?:[^']|'')*)'|.")
# Java's pattern letters as strptime has them. A longer run of one means what the longest here does.
_FIELDS = {
    **{"y": "%Y", "yy": "%y", "yyy": "%Y", "M": "%m", "MMM": "%b", "d": "%d"},
    **{"D": "%j", "E": "%a", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S"},
    **{"S": "%f", "z": "%z", "Z": "%z", "X": "%z"},
}
_CENTURY = 1947  # where Java put two-digit years in 2026; it follows the clock, as no result may


class _Attribute(NamedTuple):
    """A column's declaration. `read` gives a word's value, and fails if that is not `expected`."""

    name: str
    kind: str
    read: Callable[[str], Value]
    expected: str = ""
    omitted: Value = None  # what a sparse row that leaves the column out holds


def arff_tables(texts: Iterable[tuple[int, bytes]], style: Style) -> Iterator[RawTable]:
    """A table for each stretch of a file's rows. Each text comes with the lines before it."""
    attributes, in_data = list[_Attribute](), False
    for before, text in texts:
        lines = enumerate(map(_words, text.split(b"\n")), before + 1)
        filled = ((line, words) for line, words in lines if words)
        for line, words in () if in_data else filled:
            keyword, *rest = map(_unquoted, words)
            if in_data := keyword.lower() == "@data" and bool(attributes):
                break
            if keyword.lower() == "@attribute" and len(rest) > 1:
                attributes.append(_attribute(line, style.century or _CENTURY, *rest))
            elif keyword.lower() != "@relation":
                raise _damaged(line, "declares no attribute")
        if in_data:
            yield _table(attributes, dict(filled), style)
    if not in_data:
        raise DataError("it is a damaged ARFF file: it has no line @data")


def _words(line: bytes) -> list[bytes]:
    """A line's words, still in their quotes."""
    if not _SPECIAL.search(line):
        return line.replace(b",", b" ").split()
    words = _WORD.findall(line)
    return words[:-1] if words[-1].startswith(b"%") else words


def _unquoted(word: bytes) -> str:
    r"""The text that a word stands for.

    >>> _unquoted(rb"'it\'s 5\%'"), _unquoted(rb"C:\new")
    ("it's 5%", 'C:\\new')
    """

    def unescaped(found: re.Match[str]) -> str:
        code = found[1]
        return chr(int(code, 8)) if code[0] in "01234567" else _CONTROLS.get(code, code)

    text = word.decode()
    return _ESCAPE.sub(unescaped, text[1:].removesuffix(text[0])) if text[0] in "'\"" else text


def _attribute(line: int, century: int, name: str, declared: str, *more: str) -> _Attribute:
    match declared.lower(), more:
        case "numeric" | "real" | "integer", _:
            return _Attribute(name, "number", float, "number", 0)
        case "string", _:
            return _Attribute(name, "text", lambda word: word.strip() or None)
        case "date", ():
            return _Attribute(name, "date as text", str, omitted="1970-01-01")
        case "date", (pattern,):
            read = partial(_moment, _strptime_format(line, pattern), century)
            return _Attribute(name, "date", read, f"date such as {pattern}", date(1970, 1, 1))
        case "{", (*words, "}"):
            levels = _levels(words)
            first = next(iter(levels.values()), None)
            return _Attribute(name, "category", levels.__getitem__, "declared value", first)
        case "relational", _:
            raise DataError(at_line(line) + " declares a table in each cell: flatten it in Weka")
    raise _damaged(line, f"gives {name!r} no type that Weka knows")


def _levels(words: Sequence[str]) -> dict[str, Value]:
    """Declared words as numbers, dates or booleans if all print as such, and otherwise as text."""
    values = as_categorical(text_of("", words, Style())).cells()
    if len(set(values) - {None}) < len(set(words)):  # NA is a category like any other
        return {word: word or None for word in words}
    return dict(zip(words, values, strict=True))


def _strptime_format(line: int, pattern: str) -> str:
    """A pattern of Java's SimpleDateFormat, in Python's letters.

    >>> _strptime_format(1, "yyyy-dd-MM'T'HH:mm")
    '%Y-%d-%mT%H:%M'
    """

    def field(found: re.Match[str]) -> str:
        run, quoted = found[0], found[2]
        if not found[1]:
            return (run if quoted is None else quoted or "'").replace("''", "'").replace("%", "%%")
        if run[0] not in _FIELDS:
            raise DataError(at_line(line) + f" has {run} in a date's pattern: use yyyy-MM-dd")
        return _FIELDS[max(filter(run.startswith, _FIELDS), key=len)]

    return _FIELD.sub(field, pattern)


def _moment(form: str, century: int, word: str) -> date | time:
    """A date, a time of day or both, as the format has fields for them."""
    if "%a" in form or "%b" in form:  # Java takes a name in full too
        word = re.sub(r"(?i)\b([a-z]{3})[a-z]+", r"\1", word)
    if "%z" in form:
        word = re.sub(r"(UTC|GMT)(?=[-+])", "", word).replace("UTC", "Z").replace("GMT", "Z")
    if form.endswith(".%f"):  # Java counts milliseconds, so .5 is .005
        whole, _, milliseconds = word.rpartition(".")
        word = f"{whole}.{milliseconds:0>3}"
    dated = re.search("%[Yy]", form)
    found = datetime.strptime(*((word, form) if dated else (f"1970 {word}", f"%Y {form}")))
    if "%y" in form:
        found = found.replace(year=century + (found.year - century) % 100)
    if "%z" in form:
        return found
    if not re.search("%[HIMSf]", form):
        return found.date()
    return found if re.search("%[Yymbdj]", form) else found.time()


def _table(
    attributes: Sequence[_Attribute], rows: Mapping[int, list[bytes]], style: Style
) -> RawTable:
    """The rows, which come by their lines."""
    dense = [_dense(line, words, len(attributes)) for line, words in rows.items()]
    cells, lines = zip(*dense, strict=True) if dense else [()] * len(attributes), list(rows)
    columns = [_column(*pair, lines, style) for pair in zip(attributes, cells, strict=True)]
    return RawTable(len(rows), tuple(each.name for each in attributes), columns.__getitem__)


def _dense(line: int, words: list[bytes], width: int) -> list[bytes]:
    """A word for each column. It is empty where a sparse row, such as {0 a, 3 b}, has none."""
    if words[-1] == b"}" and len(words) > 3 and words[-3] == b"{":
        if words[-2] not in (b"1", b"1.0"):
            advice = "make the weights an attribute, and name it in " + option("weight")
            raise DataError(at_line(line) + " ends in a weight: " + advice)
        words = words[:-3]
    if words[0] != b"{":
        if len(words) != width:
            raise _damaged(line, f"has {len(words)} values for {width} attributes")
        return words
    dense, places = [b""] * width, words[1:-1:2]
    if (
        words[-1] != b"}"
        or len(words) % 2
        or not all(p.isdigit() and int(p) < width for p in places)
    ):
        raise _damaged(line, "is no sparse row of these attributes")
    for place, word in zip(places, words[2::2], strict=True):
        dense[int(place)] = word
    return dense


def _column(
    attribute: _Attribute, cells: Sequence[bytes], lines: Sequence[int], style: Style
) -> Column | Text:
    name, kind, read, expected, omitted = attribute
    codes, words = factorised(cells)
    values: list[Value] = []
    try:
        for word in words:
            values.append(None if word == b"?" else read(_unquoted(word)) if word else omitted)
    except (ValueError, KeyError, re.error):
        line, word = lines[first_row(codes, [len(values)])], words[len(values)]
        fault = f"has {_unquoted(word)[:60]!r} for {name!r}, which is no {expected}"
        raise _damaged(line, fault, column=name) from None
    if kind == "date as text":  # Weka takes only ISO 8601 here, which is one of the usual forms
        return Text(name, categories(name, codes, (value or "" for value in values)), style)
    column: Column
    if kind == "number":
        column = spread(Numbers(name, np.array(values, np.float64)), codes)
    else:
        column = (from_codes if kind == "date" else categories)(name, codes, values)
    return without_listed(name, column, style) if style.missing else column


def _damaged(line: int, fault: str, column: str | None = None) -> DataError:
    return DataError("it is a damaged ARFF file: " + at_line(line) + " " + fault, column=column)
