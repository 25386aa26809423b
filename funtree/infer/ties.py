"""Which of the rows that share a leaf and a score come first.

A tree of few leaves has few scores, and taking in all the rows of one could carry the coverage far
past its level. So such rows are put in order by their cells: by one feature, then by the next, as
in a dictionary. A seed fixes that order before any row is seen, so it is simply a finer score.
"Among the first so many" then takes a few plain questions, which every export can write.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from math import inf, nextafter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from funtree.core.calibration import Exit, Tie
from funtree.core.model import Model
from funtree.core.nodes import Tree
from funtree.core.questions import AtMost, IsKnown, OneOf, Question
from funtree.core.schema import implied_schema
from funtree.core.values import Value, in_order
from funtree.data.columns import Categories, Column, keys
from funtree.grow.custom import branch, leaf

_MOST_FEATURES = 12


class _Order(NamedTuple):
    """One feature's part in the order. Rows of a higher rank come first."""

    ranks: NDArray[np.intp]
    cells: Sequence[Value]
    # The question, and the side of it, that takes whatever ranks above a cell, if anything can.
    above: Callable[[Value], tuple[Question, int] | None]


def first_rows(
    count: int, model: Model, columns: Mapping[str, Column], random: np.random.Generator
) -> tuple[Exit, ...]:
    """Exits that keep in the first `count` of some rows, and any row that would precede one."""
    exits, rows = list[Exit](), None
    for ranks, cells, above in _orders(model, columns, random):
        rows = np.argsort(-ranks) if rows is None else rows[np.argsort(-ranks[rows])]
        if count == len(rows):
            break
        last = rows[count - 1]
        start, end = (
            int(np.searchsorted(-ranks[rows], -ranks[last], s)) for s in ("left", "right")
        )
        if end < len(rows):
            is_alone = (
                end - start == 1 and type(cells[last]) is float and 0 < abs(cells[last]) < inf
            )
            below = above(nextafter(cells[last], -inf) if is_alone else cells[rows[end]])
            exits += [Exit(below[0], 1 - below[1], False)] if below else []
        if ahead := above(cells[last]):
            exits.append(Exit(*ahead, True))
        count, rows = count - start, rows[start:end]
    while exits and exits[-1].is_in:  # as are the rows that take no exit
        exits.pop()
    return tuple(exits)


def tie_tree(tie: Tie) -> Tree:
    """The tree that predicts whether a row of the tie's leaf has its label."""
    tree: Tree = leaf(True)
    for question, side, is_in in reversed(tie.exits):
        tree = branch(question, *((tree, leaf(is_in)) if side else (leaf(is_in), tree)))
    return tree


def _orders(
    model: Model, columns: Mapping[str, Column], random: np.random.Generator
) -> Iterator[_Order]:
    """Numbers and dates, by size, and then levels, at random. A missing cell ranks lowest."""
    asked = implied_schema(model.tree)
    shuffled = [asked.features[i] for i in random.permutation(len(asked))]
    for feature in sorted(shuffled, key=lambda each: not each.ordered)[:_MOST_FEATURES]:
        name, column = feature.name, columns[feature.name]
        cells = column.cells()
        if feature.ordered:
            ranks = np.unique(keys(column), return_inverse=True)[1]
            yield _Order(np.where(column.missing(), -1, ranks), cells, partial(_larger, name))
        elif feature.levels and isinstance(column, Categories):
            known = in_order(model.needs[name].levels)
            places = {known[i]: place for place, i in enumerate(random.permutation(len(known)))}
            ranks = np.array([places.get(cell, 0) for cell in cells])
            yield _Order(ranks, cells, partial(_later_level, name, places))


def _larger(name: str, cell: Value) -> tuple[Question, int]:
    return (IsKnown(name), 0) if cell is None else (AtMost(name, cell), 1)


def _later_level(name: str, places: Mapping[Value, int], cell: Value) -> tuple[OneOf, int] | None:
    levels, cut = list(places), places.get(cell, 0) + 1
    return (OneOf(name, levels[:cut], levels[cut:]), 1) if levels[cut:] else None
