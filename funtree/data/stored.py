"""What a table that stays on disk or on a cluster does in place of the stages that take it."""

from abc import ABC, abstractmethod
from typing import Any

from funtree.core.nodes import Tree
from funtree.core.schema import Schema
from funtree.core.stats import Stats


class Stored(ABC):
    """The face of a `Scan` for the layers below it. Each method takes its stage's options."""

    __slots__ = ()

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
    def refit(self, tree: Tree, *, keep_predictions: bool) -> Tree:
        """`refit`."""

    @abstractmethod
    def evaluate(self, tree: Any) -> Any:
        """`evaluate`."""

    @abstractmethod
    def validate(self, tree: Any, *, cost: Any) -> Any:
        """`validate`."""

    @abstractmethod
    def cross_validate(self, **options: Any) -> Any:
        """`cross_validate`."""


NEEDS_ROWS = (
    "this needs the rows in memory, and a Scan works only with cart, refit, stats_of, validate, "
    "cross_validate, evaluate, model and predict_into: load the table with read()"
)
