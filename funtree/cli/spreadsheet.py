"""CSV in which no text can become a formula when a spreadsheet opens it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from funtree.core.values import Value
from funtree.data.words import cell_text

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_HARMLESS = re.compile(r" *[+-](?:[.,]?[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?%?)? *")
# In some locales an unquoted semicolon or tab would start a new cell, and perhaps a formula.
_NEEDS_QUOTES = re.compile(r'^$|[",;\t\r\n]')


def cell(value: Value) -> str:
    """One cell. An apostrophe keeps text from being a formula; numbers and lone signs need none.

    >>> print(*map(cell, ["=1+1", "-2+3", -2.5, "-2.5", "+", "a, b", 1.0]))
    '=1+1 '-2+3 -2.5 -2.5 + "a, b" 1
    """
    text = cell_text(value)
    if _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def csv_lines(columns: Mapping[str, Iterable[Value]]) -> Iterator[str]:
    """The header, and then each row."""
    yield ",".join(map(cell, columns))
    spell = lru_cache(maxsize=None, typed=True)(cell)  # a tree has few answers
    yield from map(",".join, zip(*(map(spell, cells) for cells in columns.values()), strict=True))
