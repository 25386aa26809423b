"""Rows in columns that line up, on a terminal or in a notebook, wide characters included.

`aligned` and `html_table` lay out any records. A `Table` is a sequence of steps, scores or links
that shows itself through them.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from html import escape
from numbers import Number
from typing import Protocol, TypeAlias, TypeVar, final, overload

from funtree.support.figures import figure

Record: TypeAlias = dict[str, object]

SCREENFUL = 50  # lines


class TableRow(Protocol):
    def record(self) -> Record:
        """The row in values that any DataFrame can hold."""

    def cells(self) -> Record:
        """The row as it is printed."""


class Ranked(ABC):
    """A row that competes with the others of its table, as a score does."""

    __slots__ = ()

    @property
    @abstractmethod
    def rank(self) -> tuple[float, ...]:
        """The row with the least rank is the one that is chosen."""


R = TypeVar("R", bound=TableRow, covariant=True)


@final
class Table(Sequence[R]):
    """An immutable sequence of steps, scores or links, which shows as a table, in notebooks too.

    Among scores, the one that `select` takes by default is marked as chosen. A long table shows
    its ends and the rows around that one; `text()` has them all. A row's `footnote` goes below.
    """

    __slots__ = ("_rows",)

    def __init__(self, rows: Iterable[R]) -> None:
        self._rows = tuple(rows)

    @overload
    def __getitem__(self, index: int) -> R: ...
    @overload
    def __getitem__(self, index: slice) -> "Table[R]": ...
    def __getitem__(self, index: int | slice) -> "R | Table[R]":
        return Table(self._rows[index]) if isinstance(index, slice) else self._rows[index]

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[R]:
        return iter(self._rows)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Table | tuple | list):
            return NotImplemented
        return self._rows == tuple(other)

    def __hash__(self) -> int:
        return hash(self._rows)

    def __repr__(self) -> str:
        lines, note = self._shown(short=True)
        return "\n".join(filter(None, [aligned(lines), note]))

    def _repr_html_(self) -> str:
        return html_table(*self._shown(short=True))

    def text(self) -> str:
        """Every row, in aligned columns."""
        lines, note = self._shown(short=False)
        return "\n".join(filter(None, [aligned(lines), note]))

    def records(self) -> list[Record]:
        """One dict per row, for a DataFrame."""
        return [row.record() for row in self]

    def _shown(self, *, short: bool) -> tuple[list[Record], str]:
        """The rows to print, and a note on any that are not among them."""
        best = _chosen(self._rows)
        shown = worth_showing(len(self), best) if short else range(len(self))
        lines = {
            index: _cells(self._rows[index])
            | ({} if best is None else {"chosen": "*" * (index == best)})
            for index in shown
        }
        footnote = getattr(self._rows[0], "footnote", "") if lines else "(no rows)"
        if hidden := len(self) - len(lines):
            share = f"{figure(hidden)} of {figure(len(self))}"
            note = f"{share} rows are hidden: print(table.text()) shows all"
            return numbered("row", lines), "\n".join(filter(None, [note, footnote]))
        return list(lines.values()), footnote


def _cells(row: TableRow) -> Record:
    return row.cells() if hasattr(row, "cells") else {"item": row}


def _chosen(rows: Sequence[TableRow]) -> int | None:
    """The place of the best row; `None` if these rows do not compete."""
    ranks = [row.rank for row in rows if isinstance(row, Ranked)]
    return ranks.index(min(ranks)) if ranks and len(ranks) == len(rows) else None


def printable(text: str) -> str:
    r"""Text on one line, with control characters escaped so that a terminal cannot obey them.

    >>> print(printable("a\nb"))
    a\nb
    """
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def width(text: str) -> int:
    """How many terminal cells printable text takes.

    >>> width("年龄")
    4
    """
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return int(wcswidth(text))


def aligned(records: Iterable[Mapping[str, object]]) -> str:
    """Records as a table under their keys: numbers to the right, text to the left.

    >>> print(aligned([{"name": "a", "alpha": Fraction(1, 2)}, {"name": "bc", "alpha": 10}]))
    name  alpha
    a       1/2
    bc       10
    """
    columns = [_padded(name, values) for name, values in _columns(records).items()]
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def html_table(records: Iterable[Mapping[str, object]], note: str = "") -> str:
    """The same table for a notebook, with a note under it."""
    columns = [
        [
            f'<{tag} style="text-align: {side}">{escape(_cell(value))}</{tag}>'
            for tag, value in [("th", name), *(("td", value) for value in values)]
        ]
        for name, values in _columns(records).items()
        for side in ["right" if _is_numeric(values) else "left"]
    ]
    rows = [f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True)]
    table = f"<table><thead>{''.join(rows[:1])}</thead><tbody>{''.join(rows[1:])}</tbody></table>"
    return table + (f"<p>{escape(note)}</p>" if note else "")


def worth_showing(rows: int, best: int | None) -> Sequence[int]:
    """All the rows if they fit a screen; else those at each end, and around the `best`."""
    if rows <= SCREENFUL:
        return range(rows)
    near = range(0) if best is None else range(max(best - 5, 0), min(best + 6, rows))
    return sorted({*range(5), *near, *range(rows - 25, rows)})


def numbered(name: str, records: Mapping[int, dict[str, object]]) -> list[dict[str, object]]:
    """Records under their numbers, in a column of this name, with "…" where some are skipped."""
    lines: list[dict[str, object]] = []
    for index, record in records.items():
        if index and index - 1 not in records:
            lines.append({name: "…"})
        lines.append({name: index, **record})
    return lines


def _columns(records: Iterable[Mapping[str, object]]) -> dict[str, list[object]]:
    rows = list(records)
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def _is_numeric(values: list[object]) -> bool:
    return any(isinstance(value, Number) and not isinstance(value, bool) for value in values)


def _padded(name: str, values: list[object]) -> list[str]:
    cells = [printable(name), *map(_cell, values)]
    widest = max(map(width, cells))
    if _is_numeric(values):
        return [" " * (widest - width(cell)) + cell for cell in cells]
    return [cell + " " * (widest - width(cell)) for cell in cells]


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case float():
            return figure(value)
        case int() | Fraction():
            return str(value)
        case _:
            return printable(str(value))
