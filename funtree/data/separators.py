"""Which mark separates the cells of a text file, as its first lines show."""

import re
from collections.abc import Collection, Sequence

from funtree.data.dates import is_moment
from funtree.data.layout import OPENING_ROWS
from funtree.data.sources import listed
from funtree.data.strings import blank, selected
from funtree.data.text import Strings, is_number
from funtree.errors import DataError, option

QUOTED = rb'"(?:[^"]++|"")*+"'

_TYPED = re.compile(r"[A-Za-z0-9]+|-?(?:0|[1-9][0-9]*)\.[0-9]+")  # some of CleverCSV's known types
_ONE_COLUMN = "\x1f"  # a separator that occurs in no text


def separator_of(data: bytes, names: Collection[str] = ()) -> str:
    r"""The separator of the first lines. A first line that is the only name heads one column.

    >>> separator_of(b"a;b\n1,5;2,5\n"), separator_of(b"a  b\tc\n1  2\t3\n")
    (';', ' ')
    """
    if list(names) == [data[: after_lines(data, 1)].decode().strip().strip('"')]:
        return _ONE_COLUMN
    # What is quoted has no say, even where these lines end before it does.
    text = re.sub(rb"(?<!\w)%s?" % QUOTED, b"q", first_lines(data, 60, 1 << 13)).decode()[:100_000]
    lines = [line for line in text.split("\n") if line.strip()]
    if _are_aligned(lines):
        return " "
    # Spaces are common inside cells, so they are offered only if few lines have anything better.
    marked = sum(bool(re.search(r"[;\t|]|\D,|,\D", line)) for line in lines)
    marks = [mark for mark in ",;\t|" + " " * (2 * marked <= len(lines)) if mark in "".join(lines)]
    best = _likeliest(lines, marks)
    if len(best) > 1:
        ways = listed(best)
        raise DataError(
            f"its cells could be separated by any of {ways}: give " + option("separator")
        )
    return best[0] or _ONE_COLUMN


def check_unsplit(column: Strings) -> None:
    """Refuse a lone column that looks like several: one mark is in its name and its cells."""
    top, *below = selected(column, ~blank(column))[:OPENING_ROWS].to_pylist()
    marks = [mark for mark in top if not mark.isalnum() and all(mark in cell for cell in below)]
    if marks and below and not (is_number(top) or is_moment(top)):
        advice = option("separator", marks[0]) + ", and otherwise " + option("separator", ",")
        raise DataError(f"its only column is {top[:60]!r}: if that is several, give " + advice)


def first_lines(data: bytes, lines: int, size: int) -> bytes:
    """The first lines, or as many as fill `size` bytes if that is fewer, but at least a few."""
    start = next((found.start() for found in re.finditer(rb"\S", data)), 0)
    few, many = after_lines(data, 5, start), after_lines(data, lines, start)
    return data[: min(many, max(few, after_lines(data, 1, size)))]


def after_lines(data: bytes, lines: int, start: int = 0) -> int:
    """Where the text goes on after so many lines."""
    for _ in range(lines):
        start = data.find(b"\n", start) + 1 or len(data)
    return start


def _likeliest(lines: Sequence[str], marks: Sequence[str]) -> list[str]:
    """The marks, or "" for none, that score best by CleverCSV.

    A score is that of the rows' pattern, times the share of cells that have a known type. A mark
    that parts all lines alike gets at least a half for its pattern, and any other hardly more than
    the share of lines that hold it. That settles most files without loading the library.
    """
    for mark in marks:
        if len({line.count(mark) for line in lines}) == 1:
            cells = mark.join(lines).split(mark)
            typed = sum(map(bool, map(_TYPED.fullmatch, cells))) / len(cells)
            rivals = (sum(other in line for line in lines) for other in marks if other != mark)
            if typed / 2 > max(rivals, default=0) / len(lines) + 0.01:
                return [mark]
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    sniffer, dialects = ConsistencyDetector(), [SimpleDialect(m, "", "") for m in ("", *marks)]
    scores = sniffer.compute_consistency_scores("\n".join(lines), dialects)
    return [dialect.delimiter or "" for dialect in sniffer.get_best_dialects(scores)]


def _are_aligned(lines: list[str]) -> bool:
    """Whether the lines have tabs that are doubled or mixed with spaces, to line words up."""
    tabs = [line.strip().count("\t") for line in lines]
    padded = sum(bool(re.search(r"\S  +\S", line)) for line in lines)
    return (
        2 * sum(map(bool, tabs)) > len(lines)
        and not any(re.search(r"[,;|]\s", line) for line in lines)
        and len({len(line.split()) for line in lines}) == 1
        and (len(set(tabs)) > 1 or 2 * padded > len(lines))
    )
