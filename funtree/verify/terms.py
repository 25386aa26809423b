"""What the terms of a leaf's equation can be, within a box of rows.

A term is linear between the ends of its range, and constant beyond them or on a category. So over
a stretch of cells it is settled by a few: the ends of the stretch, and those of the range.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import final

from attrs import frozen

from funtree.core.equations import Equation, Slope, Term, constant_equation
from funtree.core.model import needs
from funtree.core.nodes import tree_table
from funtree.core.stats import Stats
from funtree.core.values import Value
from funtree.data.rows import cell_for
from funtree.verify.domain import Domain
from funtree.verify.filled import Reader
from funtree.verify.overlay import Terminal
from funtree.verify.space import Atoms, Box, Row, Space


def least(stats: Stats) -> float:
    """The least that a leaf predicts for any cells at all."""
    own = _equation(stats)
    return own.of_terms(term.extremes[0] for term in own.terms)


def greatest(stats: Stats) -> float:
    """The greatest that a leaf predicts for any cells at all."""
    own = _equation(stats)
    return own.of_terms(term.extremes[1] for term in own.terms)


def corners(*terms: Term | None) -> frozenset[float]:
    """The cells at which some terms bend."""
    return frozenset(end for t in terms if isinstance(t, Slope) for end in (t.low, t.high))


@final
@frozen
class TermReader:
    """How the equations of one of a domain's trees read one row from a box."""

    domain: Domain
    side: int
    reader: Reader

    def equation(self, leaf: Terminal) -> Equation:
        """A leaf's equation. That of a constant has no terms."""
        return _equation(tree_table(self.domain.trees[self.side]).stats[leaf.position])

    def atoms(self, name: str, box: Box) -> Atoms:
        """The row's own cells, less the known ones that the tree has sent another way."""
        atoms = box[self.reader.moved.get(name, name)]
        if name not in self.reader.fillers:
            return atoms
        return atoms & (box[self.reader.entries[name]] | self.domain.space.axes[name].missing)

    def fills(self, name: str, box: Box) -> list[Value]:
        """All that the tree may see in place of a missing cell, and perhaps some more."""
        if (filler := self.reader.fillers.get(name)) is None:
            return [None]
        reached, pending = 0, [0]
        while pending:
            children = filler.children[position := pending.pop()]
            reached |= 0 if children else filler.gives[position]
            pending += (at for at in children if box[filler.steps[at][0]] & filler.steps[at][1])
        reached &= filler.wanted(box[self.reader.entries[name]].__and__)
        values = self.domain.fillers[self.side][name].values
        return [value for place, value in enumerate(values) if reached >> place & 1]

    def value(self, term: Term | None, cell: Value) -> float:
        """A term's value for a cell as the tree reads it; 0 if the equation has no such term."""
        if term is None:
            return 0.0
        return term(cell_for(needs(self.domain.subjects[self.side])[term.feature], cell))


def plainer(space: Space, rows: Sequence[Row], will_do: Callable[..., bool]) -> Sequence[Row]:
    """A witness with its cells rounded as their columns are, wherever it then still is one."""
    for name, axis in space.axes.items():
        for cell in dict.fromkeys(row[name] for row in rows):
            tries: Iterable[list[Row]] = (
                [row | {name: rounded} if row[name] == cell else row for row in rows]
                for rounded in axis.plain_near(cell)
            )
            rows = next((each for each in tries if each == rows or will_do(*each)), rows)
    return rows


def _equation(stats: Stats) -> Equation:
    return stats.equation or constant_equation(stats.prediction)
