"""What `conformal` adds to a Model: a margin for each leaf, or a set of labels for each.

Both are results, and not recipes. Whoever predicts from them, in whatever language, needs neither
the scores nor the seed that they came from.
"""

from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property
from math import inf
from typing import ClassVar, NamedTuple, TypeAlias, final

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from funtree.core.guarantees import Guarantee
from funtree.core.nodes import Tree, tree_table
from funtree.core.questions import AtMost, OneOf, Question
from funtree.core.schema import Feature, implied_schema, task_of
from funtree.core.stats_column import Positions
from funtree.core.values import kind
from funtree.errors import TreeError
from funtree.support.figures import counted, figure
from funtree.support.numbers import float_tuple

Places: TypeAlias = tuple[int, ...]  # of some labels, among the tree's


def level_text(level: Fraction) -> str:
    """A level as a percentage, which is not rounded as a measured share would be.

    >>> level_text(Fraction("0.975"))
    '97.5%'
    """
    return f"{figure(100 * level, 9)}%"


@frozen(repr=False)
class Calibration(Guarantee):
    """At least `level` of new rows are covered, by the evidence of so many held-out `rows`."""

    level: Fraction
    rows: int

    task: ClassVar[str]
    noun: ClassVar[str]
    ended = "its calibration has ended: call conformal last, on rows that played no part in it"

    @property
    def title(self) -> str:
        return f"{level_text(self.level)} {self.noun}"

    def __repr__(self) -> str:
        return f"<{self.title}, calibrated on {counted(self.rows, 'row')}>"

    @property
    def leaves(self) -> int:
        raise NotImplementedError

    def check(self, tree: Tree) -> None:
        if not 0 < self.level <= Fraction(self.rows, max(self.rows, 0) + 1):
            raise TreeError("a calibration has a level between 0 and 1, and enough rows for it")
        if task_of(tree) != self.task or self.leaves != len(tree_table(tree).leaves):
            raise TreeError(f"{self.noun} are for a {self.task} tree, with one entry for each leaf")


@final
@frozen(repr=False)
class Margins(Calibration):
    """A row's interval reaches as far as its leaf's margin on each side of its prediction."""

    margins: tuple[float, ...] = field(converter=float_tuple)

    task = "regression"
    noun = "intervals"

    @cached_property
    def array(self) -> NDArray[np.float64]:
        return np.array(self.margins)

    @property
    def leaves(self) -> int:
        return len(self.margins)

    def check(self, tree: Tree) -> None:
        super().check(tree)
        if not all(0 <= margin < inf for margin in self.margins):
            raise TreeError("the margin of an interval must be finite, and not negative")


class Exit(NamedTuple):
    """A row that takes this side of a question is in, or out. Missing cells are asked as usual."""

    question: Question
    side: int
    is_in: bool


class Tie(NamedTuple):
    """In one leaf, the first exit that a row takes says whether one more label is in its set.

    For a row that takes none, it is.
    """

    leaf: int
    place: int
    exits: tuple[Exit, ...]


def _sets(sets: Iterable[Iterable[int]]) -> tuple[Places, ...]:
    shared: dict[Places, Places] = {}
    return tuple(shared.setdefault(each, each) for each in map(tuple, map(sorted, sets)))


@final
@frozen(repr=False)
class LabelSets(Calibration):
    """A row's set is that of its leaf, and perhaps the label of the `tie`."""

    sets: tuple[Places, ...] = field(converter=_sets)
    tie: Tie | None = None

    task = "classification"
    noun = "sets"

    @cached_property
    def coded(self) -> tuple[list[Places], Positions]:
        """The distinct sets, and which is each leaf's. Last comes that of a row that is tied in."""
        tie = self.tie
        every = self.sets + _sets([(*self.sets[tie.leaf], tie.place)] if tie else [])
        codes = {each: code for code, each in enumerate(dict.fromkeys(every))}
        return list(codes), np.array([codes[each] for each in every])

    @property
    def leaves(self) -> int:
        return len(self.sets)

    def check(self, tree: Tree) -> None:
        super().check(tree)
        places = set(range(len(tree.stats.labels)))
        if not all(0 < len(each) == len(places.intersection(each)) for each in set(self.sets)):
            raise TreeError("a set holds some of the tree's labels, each once")
        if self.tie is None:
            return
        leaf, place, exits = self.tie
        if leaf not in range(len(self.sets)) or place not in places.difference(self.sets[leaf]):
            raise TreeError("a tie is about a leaf, and a label that is not in its set")
        for question, _, _ in exits:
            if not _suits(question, implied_schema(tree).get(question.feature)):
                raise TreeError(f"a tie asks about {question.feature!r} as the tree does not")


def _suits(question: Question, feature: Feature | None) -> bool:
    match question:
        case AtMost(threshold=threshold) if feature:
            return feature.ordered and kind(threshold) == feature.kind
        case OneOf(left=left) if feature:
            return kind(next(iter(left))) == feature.kind
    return feature is not None
