"""What a Model knows of the rows behind it.

A `Digest` says which table it has learnt from, and stays true however the tree is edited. A
`Guarantee` is a statistical claim about one tree and its fillers, and ends when either changes.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from math import isfinite
from typing import ClassVar, NamedTuple, final

from attrs import field, frozen

from funtree.core.nodes import Tree, stored_table, tree_table
from funtree.errors import TreeError, warn
from funtree.support.numbers import float_tuple


class FeatureDigest(NamedTuple):
    name: str
    checksum: int
    missing: int  # cells


class Digest(NamedTuple):
    """A table's size and checksums, which the order of its rows does not affect.

    One is of the target, and one of each feature beside the target, in order of their names. So a
    table can be recognised by whichever of its columns are at hand.
    """

    target: int
    rows: int
    features: tuple[FeatureDigest, ...]


class Guarantee(ABC):
    """A claim that holds of one tree with its fillers. A Model has at most one of each class."""

    __slots__ = ()
    ended: ClassVar[str]  # what no longer holds after a change, and how to get it back

    @abstractmethod
    def check(self, tree: Tree) -> None:
        """Raise a `TreeError` if this cannot be about the tree, as in a damaged file."""


@final
@frozen
class Honesty(Guarantee):
    """The tree's counts are of rows that played no part in choosing its questions.

    `effective_sizes` has, for each leaf, the number of unweighted rows that its own are worth.
    `skewnesses` has the skewness that the interval of its mean allows for.
    """

    effective_sizes: tuple[float, ...] = field(converter=float_tuple)
    skewnesses: tuple[float, ...] = field(converter=float_tuple)

    ended = "its counts are no longer honest: prune and edit within the grow= of honest()"

    def check(self, tree: Tree) -> None:
        sizes = self.effective_sizes
        if len(sizes) != len(tree_table(tree).leaves):
            raise TreeError("an honest tree has one effective size for each leaf")
        if not all(isfinite(size) and size >= 0 for size in sizes):
            raise TreeError("an effective size is a finite number, and not negative")


@final
@frozen(repr=False)
class Guarantees:
    """Some guarantees, with the tree and the fillers that they were given for."""

    held: frozenset[Guarantee]
    tree: Tree = field(eq=False)
    fillers: Mapping[str, Tree] = field(eq=False)

    def carried_to(self, tree: Tree, fillers: Mapping[str, Tree]) -> "Guarantees | None":
        """The one rule: they hold of an equal tree with equal fillers, and else end with a note."""
        if not _is_same(self.tree, tree):
            change = "the Model's tree has changed"
        elif self.fillers != fillers:
            change = "the Model's fillers have changed"
        else:
            return Guarantees(self.held, tree, fillers)
        note_ended(self.held, change)
        return None


def note_ended(guarantees: Iterable[Guarantee], change: str) -> None:
    """Say what no longer holds after a change."""
    for ended in sorted(each.ended for each in guarantees):
        warn(f"{change}, so {ended}")


def _is_same(one: Tree, other: Tree) -> bool:
    """Two trees of one table are equal, without a walk over their nodes."""
    table = stored_table(one)
    return (table is not None and table is stored_table(other)) or one == other
