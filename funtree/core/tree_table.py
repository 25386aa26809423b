"""The one stored form of a tree: arrays, in which a node is named by its position.

The nodes are in preorder: the root is 0, and parents precede children. A subtree therefore takes a
run of positions, and the arities alone determine the whole shape. Builders fill a table, and
pruning, scoring, routing and saving read it. `core.nodes` goes between tables and trees.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, TypeAlias, TypeVar, final

import numpy as np
from attrs import evolve, field, frozen
from numpy.typing import ArrayLike, NDArray

from funtree.core.question_column import QuestionColumn, question_column
from funtree.core.stats import Stats
from funtree.core.stats_column import Positions, StatsColumn, stats_column

Address: TypeAlias = tuple[int, ...]
T = TypeVar("T")

NO_PARENT = -1


def _indices(numbers: ArrayLike) -> Positions:
    return np.asarray(numbers, np.intp)


@final
@frozen(eq=False, repr=False)
class TreeTable:
    """`arities` and `stats` have an entry for every node; `tests` and `defaults` for inner nodes.

    Everything else is worked out when it is first read. No array is ever written to afterwards.

    >>> from funtree import cart, dataset
    >>> from funtree.core.nodes import tree_table
    >>> table = tree_table(cart(dataset({"x": [1, 2, 3, 4], "y": ["a", "b", "c", "c"]})))
    >>> table.arities.tolist(), table.parents.tolist(), table.ends.tolist()
    ([2, 2, 0, 0, 0], [-1, 0, 1, 1, 0], [5, 4, 3, 4, 5])
    """

    arities: Positions = field(converter=_indices)
    stats: StatsColumn = field(converter=stats_column)
    tests: QuestionColumn = field(converter=question_column)
    defaults: Positions = field(converter=_indices)
    _derived: dict[Callable[..., Any], Any] = field(factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.arities)

    def __reduce__(self) -> tuple[Any, ...]:
        """Nothing that is derived, and no more of a column than this table's own part."""
        kind = np.min_scalar_type(self.arities.max())
        arities, defaults = self.arities.astype(kind), self.defaults.astype(kind)
        return TreeTable, (arities, self.stats, self.tests, defaults)

    def derived(self, function: Callable[[Self], T]) -> T:
        """A pure function of this table, such as its layout for routing, worked out only once."""
        if function not in self._derived:
            self._derived[function] = function(self)
        result: T = self._derived[function]
        return result

    def with_stats(self, stats: Iterable[Stats]) -> Self:
        """The same questions under other stats."""
        return evolve(self, stats=stats)

    def subtree(self, position: int) -> Self:
        """The table of the subtree at a position."""
        if not position:
            return self
        nodes = slice(position, self.ends[position])
        inner = slice(*self.inner.searchsorted([nodes.start, nodes.stop]))
        return TreeTable(
            self.arities[nodes],
            self.stats.take(nodes),
            self.tests.take(inner),
            self.defaults[inner],
        )

    def collapsed(self, where: NDArray[np.bool_]) -> Self:
        """The table with the nodes of a mask made leaves, and all that was below them gone."""
        cuts = np.flatnonzero(where & (self.arities > 0))
        if not len(cuts):
            return self
        enclosing = self._enclosing(cuts)
        inner = np.flatnonzero(enclosing[self.inner] == 0)
        arities = np.where(enclosing, 0, self.arities)
        enclosing[cuts] -= 1
        kept = np.flatnonzero(enclosing == 0)
        return TreeTable(
            arities[kept], self.stats.take(kept), self.tests.take(inner), self.defaults[inner]
        )

    @cached_property
    def has_equations(self) -> bool:
        """Whether any node predicts by a linear model, and so not the same for all of its rows."""
        return bool(self.stats.equations())

    @cached_property
    def inner(self) -> Positions:
        """The positions of the nodes that ask a question."""
        return np.flatnonzero(self.arities)

    @cached_property
    def leaves(self) -> Positions:
        """The positions of the leaves, from left to right."""
        return np.flatnonzero(self.arities == 0)

    @cached_property
    def first_edges(self) -> Positions:
        """The edges that leave a node are numbered from its entry up to the next node's."""
        return np.append(0, np.cumsum(self.arities))

    @cached_property
    def heads(self) -> Positions:
        """The child that each edge leads to.

        A walk keeps a stack of nodes to visit, and a node's children take its place and those
        above. So each child is the next node after its parent to be taken from that child's place.
        """
        count, tails = len(self), self._tails
        height = self.first_edges[:-1] - np.arange(count)
        visits = np.sort(height * count + np.arange(count))
        place = (height + self.first_edges[1:] - 1)[tails] - np.arange(count - 1)
        return np.asarray(visits[np.searchsorted(visits, place * count + tails + 1)] % count)

    @property
    def _tails(self) -> Positions:
        return np.repeat(np.arange(len(self)), self.arities)

    @cached_property
    def children(self) -> Sequence[Sequence[int]]:
        """Each node's `heads`, in the form that a Python loop reads fastest."""
        heads = self.heads.tolist()
        return [heads[start:end] for start, end in pairwise(self.first_edges.tolist())]

    def children_of(self, position: int) -> list[int]:
        """One node's `children`, where few nodes' are wanted."""
        start, end = self.first_edges[position : position + 2]
        return list(self.heads[start:end].tolist())

    @cached_property
    def parents(self) -> Positions:
        parents = np.full(len(self), NO_PARENT)
        parents[self.heads] = self._tails
        return parents

    @cached_property
    def ends(self) -> Positions:
        """For each node, the position just past its subtree."""
        last = np.arange(len(self))
        last[self.inner] = self.heads[self.first_edges[self.inner + 1] - 1]
        while self.arities[last].any():  # down the last children, by jumps that double in length
            last = last[last]
        return last + 1

    @cached_property
    def depth(self) -> int:
        return int(self._enclosing(self.inner).max()) if len(self) > 1 else 0

    def totals(self, by_leaf: ArrayLike) -> NDArray[np.float64]:
        """For each node, the sum of its leaves' amounts. Running totals would drown small ones."""
        amounts = np.zeros(len(self))
        amounts[self.leaves] = by_leaf
        sums, parents = amounts.tolist(), self.parents.tolist()
        for node in range(len(self) - 1, 0, -1):
            sums[parents[node]] += sums[node]
        return np.array(sums)

    def below(self, feature: str) -> NDArray[np.bool_]:
        """For each node, whether it or one above it asks about the feature."""
        topics = self.tests.by_topic.items()
        places = [place for topic, at in topics if topic.feature == feature for place in at]
        return self.within(self.inner[places])

    def within(self, positions: Positions) -> NDArray[np.bool_]:
        """For each node, whether it is at or below one of some distinct positions."""
        return self._enclosing(positions) > 0

    def _enclosing(self, positions: Positions) -> Positions:
        """For each node, how many of these distinct positions are at it or above it."""
        change = -np.bincount(self.ends[positions], minlength=len(self) + 1)
        change[positions] += 1
        return np.cumsum(change[:-1])

    def address(self, position: int) -> Address:
        """The child indices that lead from the root to a position."""
        indices = []
        while position:
            parent = self.parents.item(position)
            indices.append(self.children[parent].index(position))
            position = parent
        return tuple(reversed(indices))


def binary_table(
    leaves: Positions, stats: Iterable[Stats], tests: QuestionColumn, defaults: Positions
) -> TreeTable:
    """A binary tree, given each node's number of leaves, from which its shape follows at once."""
    table = TreeTable(2 * (leaves > 1), stats, tests, defaults)
    ends, left = np.arange(len(leaves)) + 2 * leaves - 1, table.inner + 1
    object.__setattr__(table, "ends", ends)
    object.__setattr__(table, "heads", np.stack([left, ends[left]], axis=1).ravel())
    return table
