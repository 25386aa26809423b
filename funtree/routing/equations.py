"""The equations of a tree's nodes on many rows at once, exactly as `core.equations` has each one.

Each feature is read once as floats: a number as itself, and a category by its code. The first terms
of all the rows' equations are then added together, then the second terms, and so on.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from funtree.core.equations import Effects, Equation, Slope, constant_equation
from funtree.core.stats_column import Positions
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value
from funtree.data.columns import Column, Numbers
from funtree.routing.layout import CodedSlot, Floats
from funtree.support.numbers import nearest

_BLOCK = 1 << 12  # rows, few enough for their sums to stay in the cache


def as_floats(column: Column) -> Floats:
    """The float nearest to each of a column's numbers, and NaN for a missing one."""
    if isinstance(column, Numbers):
        return column.values
    return np.array([*map(nearest, column.levels), np.nan]).take(column.codes)


class NumberSlot(NamedTuple):
    """A feature that has slopes."""

    feature: str

    def read(self, column: Column) -> Floats:
        return as_floats(column)


class EquationArrays(NamedTuple):
    """Some nodes' equations. Node i has the terms from `starts[i]` up to `starts[i + 1]`.

    A node without an equation has one without terms, which gives its prediction.
    """

    slots: tuple[NumberSlot | CodedSlot, ...]
    starts: Positions
    by_node: Floats  # intercept, low, high
    slot: Positions  # of each term
    by_term: Floats  # coefficient, low, high, missing; of effects, the first is `other`
    keys: Positions  # sorted, one for each level that a term names: term × `codes` + code
    amounts: Floats
    codes: int
    coded: NDArray[np.bool_]  # for each term, whether it is of a category

    @classmethod
    def of(cls, nodes: Sequence[Equation | float]) -> Self:
        equations = [e if isinstance(e, Equation) else constant_equation(e) for e in nodes]
        terms = [term for each in equations for term in each.terms]
        topics: dict[tuple[str, bool], dict[Value, int]] = {}
        named, by_term = [], []
        for number, term in enumerate(terms):
            codes = topics.setdefault((term.feature, isinstance(term, Effects)), {})
            if isinstance(term, Slope):
                by_term.append((term.coefficient, term.low, term.high, term.missing))
            else:
                by_term.append((term.other, 0.0, 0.0, term.missing))
                named += [(number, codes.setdefault(v, len(codes)), a) for v, a in term.amounts]
        places = {topic: place for place, topic in enumerate(topics)}
        width = max(map(len, topics.values()), default=0) + 1  # an unseen level's code is -1
        keyed = sorted((number * width + code, amount) for number, code, amount in named)
        coded = [isinstance(term, Effects) for term in terms]
        return cls(
            tuple(CodedSlot(f, codes) if c else NumberSlot(f) for (f, c), codes in topics.items()),
            np.cumsum([0, *(len(each.terms) for each in equations)]),
            np.array([(e.intercept, e.low, e.high) for e in equations]).reshape(-1, 3).T.copy(),
            np.array([places[t.feature, c] for t, c in zip(terms, coded, strict=True)], np.intp),
            np.array(by_term).reshape(-1, 4).T.copy(),
            np.array([key for key, _ in keyed], np.intp),
            np.array([amount for _, amount in keyed]),
            width,
            np.array(coded, bool),
        )

    def read(self, columns: Mapping[str, Column]) -> list[Floats]:
        """Each slot's reading of its column."""
        return [slot.read(columns[slot.feature]) for slot in self.slots]

    def values(self, readings: Sequence[Floats], nodes: Positions, rows: Positions) -> Floats:
        """What the equation of `nodes[i]` gives for `rows[i]`."""
        values = np.empty(len(rows))
        for start in range(0, len(rows), _BLOCK):
            block = slice(start, start + _BLOCK)
            cells = np.array([each[rows[block]] for each in readings])  # `take` would copy a view
            values[block] = self._of_block(cells, nodes[block])
        return values

    def _of_block(self, cells: Floats, nodes: Positions) -> Floats:
        total, low, high = self.by_node.take(nodes, axis=1)
        rows, terms, ends = np.arange(len(nodes)), self.starts[nodes], self.starts[nodes + 1]
        while (more := terms < ends).any():
            if not more.all():
                rows, terms, ends = rows[more], terms[more], ends[more]
            total[rows] += self._terms(terms, cells.take(self.slot[terms] * len(nodes) + rows))
            terms += 1
        return np.asarray(np.minimum(np.maximum(total, low), high))

    def _terms(self, terms: Positions, cells: Floats) -> Floats:
        coefficient, low, high, missing = self.by_term.take(terms, axis=1)
        values, unknown = coefficient * np.minimum(np.maximum(cells, low), high), np.isnan(cells)
        if len(at := np.flatnonzero(self.coded[terms] & ~unknown)):
            keys = terms[at] * self.codes + cells[at].astype(np.intp)
            found = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
            values[at] = np.where(self.keys[found] == keys, self.amounts[found], coefficient[at])
        return np.asarray(np.where(unknown, missing, values))


def equation_arrays(table: TreeTable) -> EquationArrays:
    """The equations of all of a regression tree's nodes, which are kept with its table."""
    return table.derived(_equation_arrays)


def _equation_arrays(table: TreeTable) -> EquationArrays:
    return EquationArrays.of([stats.equation or stats.prediction for stats in table.stats])


def equation_values(table: TreeTable, columns: Mapping[str, Column], nodes: Positions) -> Floats:
    """What the node at `nodes[i]` predicts for row i of some columns, which are already filled."""
    arrays = equation_arrays(table)
    return arrays.values(arrays.read(columns), nodes, np.arange(len(nodes)))
