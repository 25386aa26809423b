"""Sequences of steps, scores or links that print in columns and turn into records."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, TypeAlias, TypeVar, final, overload

from funtree.support.figures import figure
from funtree.support.tabular import aligned, html_table, numbered, worth_showing

Record: TypeAlias = dict[str, object]


class Row(Protocol):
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


R = TypeVar("R", bound=Row, covariant=True)


@final
class Table(Sequence[R]):
    """An immutable sequence of steps, scores or links, which shows as a table, in notebooks too.

    Among scores, the one that `select` takes by default is marked as chosen. A long table shows
    its ends and the rows around that one; `text()` has them all.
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
        return aligned(lines) or note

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
        if hidden := len(self) - len(lines):
            share = f"{figure(hidden)} of {figure(len(self))}"
            note = f"{share} rows are hidden: print(table.text()) shows all"
            return numbered("row", lines), note
        return list(lines.values()), "" if lines else "(no rows)"


def _cells(row: Row) -> Record:
    return row.cells() if hasattr(row, "cells") else {"item": row}


def _chosen(rows: Sequence[Row]) -> int | None:
    """The place of the best row; `None` if these rows do not compete."""
    ranks = [row.rank for row in rows if isinstance(row, Ranked)]
    return ranks.index(min(ranks)) if ranks and len(ranks) == len(rows) else None
