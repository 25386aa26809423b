"""The Scan: a table that stays where it is.

Its methods import what they need, because that loads Arrow and `import funtree` should not.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Self, TypeVar, final

from attrs import evolve, field, frozen

from funtree.core.model import TreeOrModel
from funtree.core.nodes import Tree
from funtree.core.schema import Schema, Task
from funtree.core.stats import Stats
from funtree.core.values import Value
from funtree.core.verdicts import Objective
from funtree.data.dataset import Dataset, task_for
from funtree.data.stored import Stored
from funtree.errors import DataError
from funtree.grow.cart import CartOptions
from funtree.objectives.plain import objective_of
from funtree.support.tabular import aligned, printable

if TYPE_CHECKING:
    from funtree.large.store import Store

T = TypeVar("T")


@final
@frozen(eq=False, repr=False)
class Scan(Stored):
    """A table too large to load, made by `scan`.

    `cart`, `refit`, `stats_of`, `validate`, `cross_validate`, `evaluate`, `score`, `segments` and
    `model` take it in place of a Dataset. `missing` has each feature's number of missing cells.
    """

    _store: "Store"
    _schema: Schema
    _rows: int
    missing: tuple[int, ...]
    notes: tuple[str, ...]
    objective: Objective | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return self._rows

    def __repr__(self) -> str:
        table = aligned(
            {"column": each.name, "kind": each.kind or "empty", "levels": len(each.levels) or None}
            | {"missing": missing}
            for each, missing in zip(self.schema.features, self.missing, strict=True)
        )
        return "\n".join([self.summary, table, *(f"note: {printable(n)}" for n in self.notes)])

    @property
    def summary(self) -> str:
        """The size, target and task, on one line."""
        return self._store.layout.specimen(self.objective).summary_for(len(self))

    @property
    def schema(self) -> Schema:
        """What a Model keeps of this table."""
        return self._schema

    @property
    def task(self) -> Task:
        return "classification" if self.labels else "regression"

    @property
    def labels(self) -> tuple[Value, ...]:
        """The target's classes, in order; none for regression."""
        return self._store.layout.labels

    @property
    def weight(self) -> str | None:
        """The column of weights, if there is one."""
        return self._store.layout.weight

    @property
    def names(self) -> tuple[str, ...]:
        """The features' names, in order."""
        return tuple(self.schema)

    def with_objective(self, objective: Objective | None) -> Self:
        """The same rows under an objective on classes, or under plain error for `None`."""
        from funtree.large.counting import settled_on

        check_objective(objective)
        return evolve(self, objective=objective and settled_on(self._store, objective))

    def stats(self) -> Stats:
        from funtree.large.counting import total_stats

        stats: Stats = objective_of(self).judged([total_stats(self._store)], None)[0]
        return stats

    def cart(self, options: CartOptions) -> Tree:
        from funtree.large.growing import cart_on

        return cart_on(self._store.on_threads(options.threads), self.objective, options)

    def refit(self, tree: TreeOrModel, *, keep_predictions: bool) -> Tree:
        from funtree.large.measuring import refitted

        return refitted(tree, self, self._store.layout.specimen(None), keep_predictions)

    def sum_blocks(
        self,
        trees: Sequence[TreeOrModel],
        measure: Callable[[Dataset], T],
        merge: Callable[[T, T], T],
    ) -> T:
        from funtree.large.measuring import sum_blocks

        return sum_blocks(self._store, trees, measure, merge)

    def fold(self, number: int, among: int, seed: int, held_out: bool) -> Self:
        from funtree.large.counting import extent_of
        from funtree.large.store import Fold

        store = self._store.within(Fold(number, among, seed, held_out))
        return evolve(self, store=store, rows=extent_of(store).rows)


def check_objective(objective: Objective | None) -> None:
    """Refuse an objective whose loss does not follow from sums."""
    if task_for(objective) == "regression":
        raise DataError(f"{objective} needs the rows in memory: load the table with read()")
