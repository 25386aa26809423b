"""The path under any increasing penalty Φ: the subtrees that minimise cost + alpha · Φ(leaves).

They are the corners of the lower convex hull of the points (Φ(k), the least cost with k leaves).
A concave Φ lies below its tangents, so whatever it selects some price per leaf selects too (Scott,
2005, "Tree pruning with subadditive penalties"). Then only the usual path's trees need a look, and
the result is nested. Any other Φ needs the cheapest subtree of every size.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, NamedTuple, TypeAlias, final

from attrs import frozen

from funtree.core.nodes import Tree
from funtree.core.tree_table import Address
from funtree.core.walk import leaf_count
from funtree.costs import Cost
from funtree.pruning.by_size import cheapest_by_size
from funtree.pruning.schedule import Replay, schedule
from funtree.support.numbers import Number, finite, nearest

Penalty: TypeAlias = Callable[[int], Number]


class Corner(NamedTuple):
    """A subtree that is best from `alpha` on. `key` is what it is looked up by."""

    leaves: int
    cost: Fraction
    key: int
    alpha: Fraction = Fraction(0)


@final
@frozen(eq=False)
class Hull:
    """The steps of a penalised path, made on demand as a `Replay` makes those of the usual one."""

    schedule: ClassVar[None] = None  # a schedule describes a price per leaf
    _first: Tree
    _corners: Sequence[Corner]
    _look_up: Callable[[int], Tree]

    @cached_property
    def alphas(self) -> Sequence[Fraction]:
        return [corner.alpha for corner in self._corners]

    @cached_property
    def leaves(self) -> Sequence[int]:
        return [corner.leaves for corner in self._corners]

    @cached_property
    def float_costs(self) -> Sequence[float]:
        return [nearest(corner.cost) for corner in self._corners]

    def cost(self, step: int) -> Fraction:
        return self._corners[step].cost

    def tree(self, step: int) -> Tree:
        return self._look_up(self._corners[step].key) if step else self._first

    def collapsed(self, step: int) -> tuple[Address, ...]:
        """The leaves of this step's tree that were splits in the one before."""
        found = []
        pending: list[tuple[Address, Tree, Tree]] = [
            ((), self.tree(max(step - 1, 0)), self.tree(step))
        ]
        while pending:
            address, old, new = pending.pop()
            if old.children and not new.children:
                found.append(address)
            elif old.children and old is not new:
                pairs = enumerate(zip(old.children, new.children, strict=True))
                pending += [((*address, i), *pair) for i, pair in pairs]
        return tuple(sorted(found))


def penalties(penalty: Penalty, most: int) -> dict[int, Fraction]:
    """The penalty on each leaf count from 1 to `most`, provided that it rises."""
    if not callable(penalty):
        raise ValueError(f"penalty must be a function, such as math.sqrt, not {penalty!r}")
    amounts = {k: finite(f"penalty({k})", penalty(k)) for k in range(1, most + 1)}
    for k in range(1, most):
        if amounts[k + 1] <= amounts[k]:
            raise ValueError(
                f"penalty must rise with the leaves, but penalty({k}) is {penalty(k)} "
                f"and penalty({k + 1}) is {penalty(k + 1)}"
            )
    return amounts


def hull(tree: Tree, cost: Cost, penalty: Penalty) -> Hull:
    """T0, then each smaller subtree that is the smallest minimiser for some alpha."""
    size = leaf_count(tree)
    amounts = penalties(penalty, size)
    rises = [b - a for a, b in pairwise(amounts.values())]
    look_up: Callable[[int], Tree]
    if all(a >= b for a, b in pairwise(rises)):
        replay = Replay(schedule(tree, cost))
        points = [Corner(k, replay.cost(i), i) for i, k in enumerate(replay.leaves)]
        look_up = replay.tree
    else:
        by_size = cheapest_by_size(tree, size, cost)
        points = [Corner(k, by_size.cost(k), k) for k in sorted(by_size, reverse=True)]
        look_up = by_size.__getitem__

    whole, *_ = points
    corners: list[Corner] = []
    for point in points:
        alpha = Fraction(0)
        while corners:
            last = corners[-1]
            alpha = (point.cost - last.cost) / (amounts[last.leaves] - amounts[point.leaves])
            if alpha > last.alpha:
                break
            corners.pop()  # this smaller tree has overtaken it before its turn came
        corners.append(point._replace(alpha=alpha) if corners else point)
    return Hull(tree, corners if corners[0] == whole else [whole, *corners], look_up)
