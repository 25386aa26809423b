"""Where the table is in a file: what separates its cells, and how many title rows lie above it.

Both are judged on the first rows, and every later row is then held to the result. General
sniffers take a header for a title, or a ragged file for one column, where this refuses the file.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from io import StringIO
from itertools import islice

from funtree.data.arrays import is_marker
from funtree.data.dates import is_moment
from funtree.data.numerals import is_number

Row = Sequence[str]

SAMPLE = 200  # rows
_TITLES = 30  # the most rows above a header
_SEPARATORS = "\t;|,"  # on a tie the earlier wins, since the later is likelier inside a cell


def separator_of(head: str) -> str:
    r"""The separator under which most of the first rows have the same number of cells.

    >>> separator_of("a;b\n1,5;2,5\n"), separator_of("a  b\n1 2\n")
    (';', ' ')
    """
    lines = len(_sample(head, ","))
    agreeing = {mark: _agreeing(_sample(head, mark)) for mark in _SEPARATORS + " "}
    best = max(_SEPARATORS, key=agreeing.__getitem__)
    if agreeing[" "] <= agreeing[best] or 2 * agreeing[" "] < lines:
        return best if agreeing[best] else ","
    # Spaces are common inside cells, so they separate only where nothing else can.
    decimal_commas = best == "," and not re.search(r"\D,|,\D", head)
    return " " if 2 * agreeing[best] < lines or decimal_commas else best


def title_rows(rows: Sequence[Row]) -> int:
    """How many of the first rows lie above the table.

    >>> title_rows([["Sales"], [], ["a", "b"], ["1", "2"]])
    2
    """
    rows = [[cell.strip() for cell in row] for row in rows[:SAMPLE]]
    width = _commonest(filter(None, map(extent, rows)))
    filled = [i for i, row in enumerate(rows) if any(row)][:_TITLES]
    start = next((i for i in filled if not _is_caption(rows, i, width)), min(filled, default=0))
    for i in filled:
        if i > start and extent(rows[i]) >= width:
            if _heads(rows, start, i, width):
                return i
            if any(rows[i - 1]) and extent(rows[i - 1]) == width:
                break
    return start


def extent(row: Row) -> int:
    """The length of a row without its trailing empty cells."""
    return next((n for n in range(len(row), 0, -1) if row[n - 1].strip()), 0)


def _sample(head: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    reader = csv.reader(StringIO(head), delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # the whole file is read strictly later, and the fault named
        rows.extend(islice(filter(extent, reader), SAMPLE))
    return rows


def _agreeing(rows: Sequence[Row]) -> int:
    tallies = (Counter(n for n in map(size, rows) if n > 1) for size in (len, extent))
    return max(max(tally.values(), default=0) for tally in tallies)


def _commonest(widths: Iterable[int]) -> int:
    tally = Counter(widths)
    wide = [width for width in tally if width > 1]
    return max(wide, key=lambda width: (tally[width], width), default=1)


def _below(rows: Sequence[Row], i: int, column: int) -> list[str]:
    return [row[column] for row in rows[i + 1 :] if column < len(row) and row[column]]


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_moment(cell)


def _is_caption(rows: Sequence[Row], i: int, width: int) -> bool:
    """Whether a row is one cell above a wider table, and no row of it."""
    if width == 1 or extent(rows[i]) != 1:
        return False
    first, *padding = rows[i]
    return not padding or not (_is_value(first) or first in _below(rows, i, 0))


def _heads(rows: Sequence[Row], start: int, i: int, width: int) -> bool:
    """Whether row `i` is the header, and the rows from `start` to it are notes."""
    names = [(name, _below(rows, i, at)) for at, name in enumerate(rows[i]) if name]
    if not all(rows[i][1:width]):
        return False
    if any(_is_value(name) or is_marker(name) or name in below for name, below in names):
        return False
    over_values = any(below and all(map(_is_value, below)) for _, below in names)
    notes = [row for row in rows[start:i] if any(row)]
    set_apart = not any(rows[i - 1]) or all(row[0].startswith("#") for row in notes)
    widest = max(map(extent, notes))
    if over_values:
        return set_apart or all(extent(row) < width or len(row) > len(rows[i]) for row in notes)
    over_repeats = all(len(set(below)) < len(below) for _, below in names)
    return widest < width and (set_apart or over_repeats or 2 * widest <= width)
