"""What a table that stays on disk or on a cluster does in place of the stages that take it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from funtree.core.model import TreeOrModel
from funtree.core.nodes import Tree
from funtree.core.schema import Schema, Task
from funtree.core.stats import Stats
from funtree.core.verdicts import Objective

T = TypeVar("T")


class Stored(ABC):
    """The face of a `Scan` for the layers below it."""

    __slots__ = ()
    objective: Objective | None

    @property
    @abstractmethod
    def task(self) -> Task:
        """What kind of target it has."""

    @property
    @abstractmethod
    def schema(self) -> Schema:
        """What a Model keeps of this table."""

    @abstractmethod
    def stats(self) -> Stats:
        """`stats_of`."""

    @abstractmethod
    def cart(self, options: Any) -> Tree:
        """`cart`, given its `CartOptions`."""

    @abstractmethod
    def refit(self, tree: TreeOrModel, *, keep_predictions: bool) -> Tree:
        """`refit`."""

    @abstractmethod
    def sum_blocks(
        self,
        trees: Sequence[TreeOrModel],
        measure: Callable[[Any], T],
        merge: Callable[[T, T], T],
    ) -> T:
        """One pass, which merges a measure of each block's rows of positive weight.

        `measure` is given them as a Dataset, with the features that these trees ask about.
        """

    @abstractmethod
    def fold(self, number: int, among: int, seed: int, held_out: bool) -> "Stored":
        """The rows of one fold if `held_out`, and otherwise those of all the others."""


NO_ROWS = "there are no rows of positive weight to score"
NEEDS_ROWS = (
    "this needs the rows in memory, and a Scan works only with cart, refit, stats_of, validate, "
    "cross_validate, evaluate, score, segments, model and predict_into: load the table with read()"
)
