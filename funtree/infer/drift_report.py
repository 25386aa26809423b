"""What `drift` finds, and how it is printed."""

from collections.abc import Iterator, Sequence
from typing import final

from attrs import asdict, field, frozen

from funtree.core.tree_table import Address
from funtree.core.values import Value
from funtree.core.wording import format_value
from funtree.support.figures import counted, figure, fixed, percent
from funtree.support.table import Record, Table, TableRow, aligned

MARGIN = 0.1  # by custom, a smaller index is no shift that matters

_LISTED = 10  # rows of each table, in short
_CATEGORIES = 3


@final
@frozen
class LeafDrift:
    """A leaf's share of the rows `before` and `now`, and its part of the index."""

    leaf: int
    rule: str
    before: float
    now: float
    psi: float
    moved: bool  # by more than sampling explains

    def record(self) -> Record:
        return asdict(self)

    def cells(self) -> Record:
        moved = {"moved": "*" * self.moved}
        return {"leaf": self.leaf, **_figures(self), **moved, "rule": self.rule}


@final
@frozen
class SplitDrift:
    """A split that sends the rows which meet `rule` in new proportions, and its part of the index.

    `branch` gained the most. `before` and `now` are its shares of the split's own rows.
    """

    address: Address
    feature: str
    rule: str
    branch: str
    before: float
    now: float
    psi: float

    def record(self) -> Record:
        return asdict(self)

    def cells(self) -> Record:
        return _figures(self) | {"branch": self.branch, "among": self.rule}


def _figures(row: LeafDrift | SplitDrift) -> Record:
    return {"before": percent(row.before), "now": percent(row.now), "psi": fixed(row.psi)}


@final
@frozen
class ColumnDrift:
    """How many cells of a column are newly `missing`, `unseen`, or `outside` the training `range`.

    `categories` are the unseen ones as they are printed, up to about a thousand. A column that had
    missing cells before, in a share `missing_before` of the rows, counts them only if that rose.
    """

    feature: str
    missing: int
    unseen: int
    outside: int
    categories: tuple[str, ...] = field(repr=False)
    range: tuple[Value, Value] | None = field(repr=False)
    missing_before: float | None = field(repr=False)

    def record(self) -> Record:
        return asdict(self)

    def cells(self) -> Record:
        shown = [each[:30] for each in self.categories[:_CATEGORIES]]
        details = []
        if self.missing and self.missing_before is not None:
            details.append(f"was missing in {percent(self.missing_before)}")
        if self.unseen:
            details.append("new: " + ", ".join(shown + ["…"] * (len(shown) < len(self.categories))))
        elif self.outside:
            details.append("was " + " to ".join(map(format_value, self.range or ())))
        counts = {"missing": self.missing, "unseen": self.unseen, "outside": self.outside}
        return {"column": self.feature, **counts, "values": "; ".join(details)}


@final
@frozen(repr=False)
class Drift:
    """The population stability index `psi` of some `rows`, and where it comes from.

    Rows of the training population exceed `noise` once in a hundred times. `leaves` has every leaf,
    `splits` those that moved, the largest first, and `columns` those that have new kinds of cell.
    """

    rows: int
    psi: float
    noise: float
    leaves: Table[LeafDrift]
    splits: Table[SplitDrift]
    columns: Table[ColumnDrift]

    @property
    def limit(self) -> float:
        """The customary 0.1, on top of what sampling alone can give."""
        return self.noise + MARGIN

    @property
    def drifted(self) -> bool:
        return self.psi > self.limit

    def __repr__(self) -> str:
        return self.text(short=True)

    def text(self, *, limit: float | None = None, short: bool = False) -> str:
        """The report, against this limit or the default; if `short`, with the largest moves."""
        limit = self.limit if limit is None else limit
        verdict = "Drifted" if self.psi > limit else "Within the limit"
        size = f"{counted(self.rows, 'row')} in {counted(len(self.leaves), 'leaf', 'leaves')}"
        moved = sorted((each for each in self.leaves if each.moved), key=lambda each: -each.psi)
        heading = (
            f"{verdict}: the population stability index is {figure(self.psi, 3)}, "
            f"against a limit of {figure(limit, 3)}.\n"
            f"With {size}, sampling alone can give {figure(self.noise, 3)}."
        )
        sections = [
            *_section("Splits that moved", self.splits, short),
            *_section("Leaves that moved", moved, short),
            *_section("Cells unlike those in training", self.columns, short),
        ]
        return "\n\n".join([heading, *sections])

    def record(self) -> Record:
        """All of it, in plain values."""
        names, tables = (
            ("rows", "psi", "noise", "limit", "drifted"),
            ("leaves", "splits", "columns"),
        )
        figures: Record = {name: getattr(self, name) for name in names}
        return figures | {name: getattr(self, name).records() for name in tables}


def _section(title: str, rows: Sequence[TableRow], short: bool) -> Iterator[str]:
    shown = rows[:_LISTED] if short else rows
    more = f"\n… and {figure(len(rows) - len(shown))} more" if len(shown) < len(rows) else ""
    cells = ({k: v for k, v in row.cells().items() if k != "moved"} for row in shown)
    if rows:
        yield f"{title}:\n{aligned(cells)}{more}"
