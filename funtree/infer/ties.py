"""Which of the rows that share a leaf and a score come first.

A tree of few leaves has few scores, and taking in all the rows of one could carry the coverage far
past its level. So such rows are put in order by their cells: by one feature, then by the next, as
in a dictionary. The tree and a seed fix that order before any row is seen, so it is simply a finer
score. "Among the first so many" then takes a few plain questions, which every export can write.
Where no question can draw just that line, one that keeps more rows in is always safe.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import inf, isfinite, nextafter
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from funtree.core.calibration import Exit, Tie
from funtree.core.model import Model
from funtree.core.nodes import Binary, Tree, tree_table
from funtree.core.questions import AtMost, IsKnown, OneOf
from funtree.core.schema import implied_schema
from funtree.core.values import Value, in_order
from funtree.data.columns import Categories, Column, keys
from funtree.grow.custom import branch, leaf

# For the rows that come after a cell, and for those before it; `None` if they have no question.
Exits: TypeAlias = tuple[list[Exit], list[Exit] | None]

_MOST_FEATURES = 12
_BELOW_ZERO = -1e-30  # SQL engines cannot be trusted with the very next float


class _BySize(NamedTuple):
    """The order of a number or a date. A missing cell is the smallest."""

    name: str
    largest_first: bool

    def turns(self, column: Column) -> NDArray[np.intp]:
        ranks = np.where(column.missing(), -1, np.unique(keys(column), return_inverse=True)[1])
        return -ranks if self.largest_first else ranks

    def around(self, cell: Value, following: Sequence[Value]) -> Exits:
        larger = [self._exit(cell, larger=True)]
        if cell is None:
            smaller = []
        elif type(cell) is float and isfinite(cell):
            smaller = [self._exit(nextafter(cell, -inf) if cell else _BELOW_ZERO, larger=False)]
        elif self.largest_first:  # a date has no next value, but the next row's will do
            smaller = [self._exit(each, larger=False) for each in following]
        else:
            return larger, None
        return (smaller, larger) if self.largest_first else (larger, smaller)

    def _exit(self, cell: Value, *, larger: bool) -> Exit:
        """For the rows that are larger than a cell, or else for those that are not."""
        is_in = larger == self.largest_first
        if cell is None:
            return Exit(IsKnown(self.name), int(not larger), is_in)
        return Exit(AtMost(self.name, cell), int(larger), is_in)


class _ByLevel(NamedTuple):
    """The order of some levels. Missing and unseen cells go with the last."""

    name: str
    levels: list[Value]

    def turns(self, column: Column) -> NDArray[np.intp]:
        places = {level: place for place, level in enumerate(self.levels)}
        return np.array([places.get(cell, len(places) - 1) for cell in column.cells()])

    def around(self, cell: Value, following: Sequence[Value]) -> Exits:
        place = self.levels.index(cell) if cell in self.levels else len(self.levels) - 1
        return self._exits(place + 1, is_in=False), self._exits(place, is_in=True)

    def _exits(self, cut: int, *, is_in: bool) -> list[Exit]:
        first, last = self.levels[:cut], self.levels[cut:]
        return [Exit(OneOf(self.name, last, first), int(is_in), is_in)] if first and last else []


def tie_for(
    model: Model, at: int, place: int, count: int, columns: Mapping[str, Column], seed: int
) -> Tie | None:
    """What gives a label to the first `count` of leaf `at`'s rows, and to any that precede one."""
    exits: list[Exit] = []
    for order in _orders(model, at, place, columns, seed):
        column = columns[order.name]
        if count == len(column):
            break
        turns, cells = order.turns(column), column.cells()
        rows = np.argsort(turns)
        last = rows[count - 1]
        start, end = np.searchsorted(turns[rows], [turns[last], turns[last] + 1]).tolist()
        after, before = order.around(cells[last], [cells[row] for row in rows[end : end + 1]])
        exits += [*after, *(before or ())]
        if before is None:
            break
        count -= start
        columns = {name: each.take(rows[start:end]) for name, each in columns.items()}
    while exits and exits[-1].is_in:  # as are the rows that take no exit
        exits.pop()
    return Tie(at, place, tuple(exits)) if exits else None


def tie_tree(tie: Tie) -> Tree:
    """The tree that predicts whether a row of the tie's leaf has its label."""
    tree: Tree = leaf(True)
    for question, side, is_in in reversed(tie.exits):
        tree = branch(question, *((tree, leaf(is_in)) if side else (leaf(is_in), tree)))
    return tree


def _orders(
    model: Model, at: int, place: int, columns: Mapping[str, Column], seed: int
) -> Iterator[_BySize | _ByLevel]:
    """Numbers and dates, from the end where the label is likelier; and then levels, at random."""
    asked, random = implied_schema(model.tree).features, np.random.default_rng([seed, 1])
    trends = _trends(model.tree, at, place)
    shuffled = [asked[i] for i in random.permutation(len(asked))]
    shuffled.sort(key=lambda feature: (not feature.ordered, -abs(trends[feature.name])))
    for feature in shuffled[:_MOST_FEATURES]:
        if feature.ordered:
            yield _BySize(feature.name, largest_first=trends[feature.name] >= 0)
        elif feature.levels and isinstance(columns[feature.name], Categories):
            known = in_order(model.needs[feature.name].levels)
            yield _ByLevel(feature.name, [known[i] for i in random.permutation(len(known))])


def _trends(tree: Tree, at: int, place: int) -> dict[str, float]:
    """By feature, how much a label's share rises across the thresholds on the way to a leaf."""
    table, trends = tree_table(tree), defaultdict[str, float](float)
    for index in table.address(table.leaves.item(at)):
        if isinstance(tree, Binary) and isinstance(tree.test, AtMost):
            left, right = (child.stats.outputs[place] for child in tree.children)
            trends[tree.feature] += right - left
        tree = tree.children[index]
    return trends
