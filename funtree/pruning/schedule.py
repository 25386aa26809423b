"""The whole pruning path as one array: the step at which each node is collapsed.

`schedule` finds that array without making a tree. A `Replay` then plays it forwards or backwards,
to give the tree, cost or cuts of any step.
"""

import pickle
from bisect import bisect_left
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from itertools import accumulate
from operator import sub
from threading import Lock
from typing import Any, final
from weakref import ref

import numpy as np
from attrs import cmp_using, field, frozen
from numpy.typing import NDArray

from funtree.core.counted import check_counts
from funtree.core.nodes import Leaf, Tree, backed_by, tree_table
from funtree.core.stats_column import Positions
from funtree.core.tree_table import Address, TreeTable
from funtree.core.walk import with_children
from funtree.costs import Cost, error, exactly, traits
from funtree.pruning.links import Collapses, exact_collapses, savings
from funtree.pruning.screening import screened
from funtree.support.jit import is_loaded
from funtree.support.numbers import nearest, total

MANY_SPLITS = 1700  # with fewer, exact arithmetic is done before a kernel would have loaded
_ONCE_LOADED = 25  # or that many times fewer, once numba has been paid for

_BITS = 1200  # well below the smallest float
_TABLES_KEPT = 4  # of a path's steps. Keeping them all would take memory as steps × nodes.


@final
@frozen(getstate_setstate=False)
class Schedule:
    """All that the path of `tree` depends on.

    `alphas`, `leaves` and `rises` have one entry per step; a rise is the cost that the step adds to
    the one before. `float_alphas` are within `screening.SLACK` of the alphas, for comparisons that
    are not close.

    `collapse_steps` has one entry per node of `table`. A node splits in the steps before its own,
    so a leaf's is 0 and none is later than its parent's. It is a leaf from its own step until its
    parent's.

    `cost` is `None` only after pickling one that cannot be pickled, such as a lambda.
    """

    tree: Tree = field(repr=False)
    alphas: Sequence[Fraction] = field(repr=False)
    leaves: tuple[int, ...]
    rises: Sequence[Fraction] = field(repr=False)
    collapse_steps: Positions = field(repr=False, eq=cmp_using(eq=np.array_equal), hash=False)
    float_alphas: NDArray[np.float64] = field(repr=False, eq=False)
    cost: Cost | None = field(repr=False, eq=False)
    cost_name: str = field(repr=False, eq=False)

    @cached_property
    def table(self) -> TreeTable:
        return tree_table(self.tree)

    @cached_property
    def root_cost(self) -> Fraction:
        """The cost of the last step. A fold's is never read, and may take a pass over its rows."""
        assert self.cost is not None
        return exactly(self.cost)(self.table.stats[0])

    def __getstate__(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in (*self.__match_args__, "root_cost")}
        try:
            pickle.dumps(self.cost)
        except (pickle.PicklingError, AttributeError, TypeError):
            state["cost"] = None
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            object.__setattr__(self, name, value)


def schedule(tree: Tree, cost: Cost = error) -> Schedule:
    """The collapse schedule of a tree under a cost."""
    check_counts(tree, "pruning")
    table = tree_table(tree)
    saved = savings(table, cost)
    tolerance = traits(cost).rounding_per_weight and traits(cost).tolerance(tree.stats)
    found: Collapses | None = None
    if len(table.inner) * (_ONCE_LOADED if is_loaded() else 1) >= MANY_SPLITS and not tolerance:
        found = screened(table, saved)
    alphas, float_alphas, rises, steps = found or exact_collapses(table, saved, tolerance)

    lost = np.bincount(steps, table.arities[table.inner] - 1, 1).astype(int)
    leaves = tuple((len(table.leaves) - np.cumsum(lost)).tolist())
    collapse_steps = np.zeros(len(table), np.intp)
    collapse_steps[table.inner] = steps
    collapse_steps.flags.writeable = float_alphas.flags.writeable = False
    name = getattr(cost, "__name__", "custom")
    return Schedule(tree, alphas, leaves, rises, collapse_steps, float_alphas, cost, name)


class Replay:
    """The steps of one schedule, made on demand. No answer depends on what was asked before.

    A replay remembers where it last stood, and redoes only the nodes that differ from there. So the
    work for a whole path is that of its changes, and each tree shares all else with the one before.
    """

    def __init__(self, schedule: Schedule) -> None:
        self.schedule, self.alphas, self.leaves = schedule, schedule.alphas, schedule.leaves
        self._lock = Lock()
        self._tree_step = 0
        self._as_split: dict[int, Tree] = {}  # by position: the subtree when that node last split
        self._as_leaf: dict[int, Tree] = {}  # one object, however many steps hold it
        self._latest_cost: tuple[int, Fraction] | None = None
        self._table_at = lru_cache(_TABLES_KEPT)(
            partial(_table_at, schedule.table, schedule.collapse_steps)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Replay, (self.schedule,)

    def tree(self, step: int) -> Tree:
        """The tree of one step."""
        if not step:
            return self.schedule.tree
        table, collapse_steps = self.schedule.table, self.schedule.collapse_steps
        with self._lock:
            changed = self._between(self._tree_step, step)

            def has_changed(position: int) -> bool:
                first = bisect_left(changed, position)
                return first < len(changed) and changed[first] < table.ends.item(position)

            def subtree(position: int, node: Tree) -> Tree:
                if collapse_steps.item(position) > step or not node.children:
                    return self._as_split.get(position, node)
                if position not in self._as_leaf:
                    self._as_leaf[position] = Leaf(node.stats)
                return self._as_leaf[position]

            pending, stale = [(0, self.schedule.tree)], []
            while pending:
                position, node = pending.pop()
                if collapse_steps.item(position) > step and has_changed(position):
                    below = list(zip(table.children_of(position), node.children, strict=True))
                    stale.append((position, node, below))
                    pending += below
            for position, node, below in reversed(stale):
                self._as_split[position] = with_children(node, [subtree(*each) for each in below])
            self._tree_step = step
            source = partial(_table_if_kept, ref(self._table_at), step)
            return backed_by(subtree(0, self.schedule.tree), source)

    def cost(self, step: int) -> Fraction:
        """The exact cost of one step's tree."""
        start, cost = self._latest_cost or (len(self.leaves) - 1, self.schedule.root_cost)
        rise = total(self.schedule.rises[min(start, step) + 1 : max(start, step) + 1])
        cost = cost + rise if start < step else cost - rise
        self._latest_cost = step, cost
        return cost

    def collapsed(self, step: int) -> tuple[Address, ...]:
        """The addresses of the highest nodes that one step collapses."""
        table, cut = self.schedule.table, self._between(max(step - 1, 0), step)
        among = set(cut)
        return tuple(table.address(p) for p in cut if table.parents.item(p) not in among)

    @cached_property
    def float_costs(self) -> list[float]:
        """Every step's cost. Under irregular weights each exact one is as long as the tree."""
        amounts = (self.schedule.root_cost, *reversed(self.schedule.rises[1:]))
        fixed = ((amount.numerator << _BITS) // amount.denominator for amount in amounts)
        costs = [nearest(cost, 1 << _BITS) or 0.0 for cost in accumulate(fixed, sub)]  # never -0.0
        return costs[::-1]

    @cached_property
    def _by_step(self) -> tuple[Positions, Positions]:
        """The positions in the order of their collapse, and how many are collapsed by each step."""
        steps = self.schedule.collapse_steps
        return np.argsort(steps), np.cumsum(np.bincount(steps))

    def _between(self, a: int, b: int) -> list[int]:
        """The positions that split in just one of two steps, in order."""
        positions, collapsed = self._by_step
        return list(np.sort(positions[collapsed[min(a, b)] : collapsed[max(a, b)]]).tolist())


def _table_at(table: TreeTable, collapse_steps: Positions, step: int) -> TreeTable:
    return table.collapsed(collapse_steps <= step)


def _table_if_kept(tables: ref[Callable[[int], TreeTable]], step: int) -> TreeTable | None:
    """A step's table while its path is alive. A selected tree must not keep the whole one."""
    table_at = tables()
    return None if table_at is None else table_at(step)
