"""The weakest-link sequence T0 … Tn, with the exact alpha at which each tree takes over."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import repeat
from math import inf
from typing import TYPE_CHECKING, Any, final

from attrs import field, frozen

from funtree.core.nodes import Tree
from funtree.core.walk import Address
from funtree.costs import Cost, error
from funtree.pruning.replay import Replay
from funtree.pruning.schedule import Schedule, schedule
from funtree.stage import stage

_DEFERRED = ("cost", "collapsed", "tree")


@final
@frozen(weakref_slot=False, getstate_setstate=False)
class Step:
    """`tree` is the smallest optimal subtree for every alpha in `[alpha, until)`.

    `collapsed` holds the addresses cut since the step before, from left to right. A step of a
    path works out `cost`, `collapsed` and `tree` when they are first read.
    """

    alpha: Fraction
    until: Fraction | float
    cost: Fraction = field(hash=False)
    leaves: int
    collapsed: tuple[Address, ...] = field(hash=False, repr=False)
    tree: Tree = field(hash=False, repr=False)
    _source: tuple[Replay, int] | None = field(default=None, init=False, eq=False, repr=False)

    @property
    def schedule(self) -> Schedule | None:
        """The schedule of the whole path; `None` for a step that was built or evolved by hand."""
        return self._source[0].schedule if self._source else None

    def __reduce__(self) -> tuple[Any, ...]:
        if self._source:
            return _step, self._source
        return Step, (self.alpha, self.until, self.cost, self.leaves, self.collapsed, self.tree)

    if not TYPE_CHECKING:  # a checker that saw this would accept any attribute

        def __getattr__(self, name):
            if name not in _DEFERRED:
                raise AttributeError(f"'Step' object has no attribute {name!r}")
            replay, index = self._source
            value = getattr(replay, name)(index)
            object.__setattr__(self, name, value)
            return value


@stage
def pruning_path(tree: Tree, /, *, cost: Cost = error) -> Iterator[Step]:
    """The tree itself at alpha 0, then each smaller optimal subtree, down to the root alone."""
    return steps(schedule(tree, cost))


def steps(plan: Schedule) -> Iterator[Step]:
    """The path that a schedule describes."""
    return map(_step, repeat(Replay(plan)), range(len(plan.alphas)))


def _step(replay: Replay, index: int) -> Step:
    alphas, step = replay.schedule.alphas, object.__new__(Step)
    object.__setattr__(step, "alpha", alphas[index])
    object.__setattr__(step, "until", alphas[index + 1] if index + 1 < len(alphas) else inf)
    object.__setattr__(step, "leaves", replay.schedule.leaves[index])
    object.__setattr__(step, "_source", (replay, index))
    return step
