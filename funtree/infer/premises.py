"""A rule's conditions in words that are true of the rows that the rule is said of.

A default branch takes cells that its question does not name. To say so everywhere would bury every
rule in "or missing or unseen", so a premise says it only of the features in which the rows may have
such cells. A Model knows that of its table, and rows that are at hand are looked at.
"""

from collections.abc import Iterable, Mapping
from itertools import count
from typing import Self, TypeAlias, final

import numpy as np
from attrs import evolve, field, frozen

from funtree.core.conditions import CategorySet, Condition, alternatives, concise, joined, naming
from funtree.core.counted import has_counts
from funtree.core.model import Model, TreeOrModel, needs
from funtree.core.wording import ROOM, Order
from funtree.data.columns import Column, Mask, as_categories

Levels: TypeAlias = Mapping[str, CategorySet]  # by feature
Orders: TypeAlias = Mapping[str, Order]
Irregular: TypeAlias = tuple[str, str]  # a feature, and "missing" or "unseen"


@final
@frozen
class KnownCells:
    """What some rows may hold: these `levels`, some with `orders`, and `irregular` cells."""

    levels: Levels = field(factory=dict)
    irregular: frozenset[Irregular] = frozenset()
    orders: Orders = field(factory=dict)

    def besides(self, irregular: Iterable[Irregular]) -> Self:
        """The same rows, with more kinds of irregular cell."""
        return evolve(self, irregular=self.irregular.union(irregular))

    def named(self, condition: Condition) -> Condition:
        """The same condition, which calls none of the rows' levels unseen."""
        return naming(condition, self.levels.get(condition.feature, frozenset()))

    def premises(self, conditions: Iterable[Condition], room: int | None = ROOM) -> str:
        """Conditions joined by "and", in words that each of the rows which meets them bears out.

        >>> young = Condition("age", at_most=20, missing=True)
        >>> KnownCells().premises([young])
        'age <= 20'
        >>> KnownCells().besides([("age", "missing")]).premises([young])
        'age <= 20 or missing'
        """
        return joined(self._alternatives(each, room) for each in conditions)

    def in_full(self, conditions: Iterable[Condition]) -> str:
        """Conditions joined by "and", in words that say exactly which cells they take."""
        named = map(self.named, conditions)
        return joined(alternatives(each, None, self.orders.get(each.feature)) for each in named)

    def _alternatives(self, condition: Condition, room: int | None) -> list[str]:
        order = self.orders.get(condition.feature)
        first, *others = alternatives(concise(self.named(condition)), room, order)
        return [first, *(word for word in others if (condition.feature, word) in self.irregular)]


def table_cells(tree: TreeOrModel) -> KnownCells:
    """What a Model's table held in the features that it asks about.

    A bare tree does not know, so the rows that it counted may have lacked any of them.
    """
    features = needs(tree).features if isinstance(tree, Model) or has_counts(tree) else ()
    gaps = frozenset((each.name, "missing") for each in features if each.gaps is not False)
    return KnownCells(levels_of(tree) if isinstance(tree, Model) else {}, gaps, orders_of(tree))


def orders_of(tree: TreeOrModel) -> Orders:
    """The declared order of each ordinal feature, which only a Model knows."""
    features = needs(tree).features if isinstance(tree, Model) else ()
    ordinal = (each for each in features if each.ordered and each.levels)
    return {each.name: dict(zip(each.levels, count())) for each in ordinal}


def levels_of(tree: TreeOrModel) -> Levels:
    """The levels that are not unseen: those of a Model's table, or that a bare tree names."""
    return {name: each.categories for name, each in needs(tree).items() if each.levels}


def irregular_rows(tree: TreeOrModel, columns: Mapping[str, Column]) -> dict[Irregular, Mask]:
    """For each kind of irregular cell that some of the rows have, which of them have it."""
    levels, found = levels_of(tree), {}
    for name, column in columns.items():
        found[name, "missing"] = column.missing()
        if name in levels:
            cells = as_categories(column)
            is_unseen = [level not in levels[name] for level in cells.levels]
            found[name, "unseen"] = np.array([*is_unseen, False])[cells.codes]
    return {kind: mask for kind, mask in found.items() if mask.any()}
