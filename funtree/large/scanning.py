"""The Scan: a table that stays where it is, and does the work of a few stages there.

It imports what it needs only when called, because that loads Arrow.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self, TypeVar, final

from attrs import evolve, field, frozen

from funtree.core.model import TreeOrModel
from funtree.core.nodes import Tree
from funtree.core.schema import Schema, Task
from funtree.core.stats import Stats
from funtree.core.values import Value
from funtree.core.verdicts import Objective
from funtree.data.dataset import Dataset, Stored, check_stored_objective, task_for
from funtree.data.orders import Orders
from funtree.data.sources import Names
from funtree.data.weighting import check_stored_exposure
from funtree.errors import DataError, DataWarning
from funtree.grow.cart_options import CartOptions
from funtree.large.engines import MEMORY, Budget
from funtree.objectives.plain import objective_of
from funtree.objectives.regret import regret
from funtree.stage import stage
from funtree.support.table import aligned, printable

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

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise DataError(
            "a Scan cannot be pickled, since its rows stay with the process or cluster that "
            "scanned them: send the source instead, and call scan() where it is needed"
        )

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
        from funtree.large.measuring import settled_on

        check_stored_objective(objective)
        return evolve(self, objective=objective and settled_on(self._store, objective))

    def stats(self) -> Stats:
        from funtree.large.measuring import total_stats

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
        trees: Sequence[TreeOrModel] | None,
        measure: Callable[[Dataset], T],
        merge: Callable[[T, T], T],
    ) -> T:
        from funtree.large.measuring import sum_blocks

        return sum_blocks(self._store, trees, measure, merge)

    def fold(self, number: int, among: int, seed: int, held_out: bool) -> Self:
        from funtree.large.measuring import total_stats
        from funtree.large.passes import extent_of
        from funtree.large.store import FoldFilter

        store = self._store.within(FoldFilter(number, among, seed, held_out))
        rows, objective = extent_of(store).rows, self.objective
        if objective is not None and not held_out:
            objective = objective.settled(total_stats(store), rows)
        return evolve(self, store=store, rows=rows, objective=objective)


@stage
def scan(
    source: Any,
    /,
    *,
    target: str | None = None,
    task: Task | None = None,
    categorical: Names = (),
    ordered: Orders = None,
    ignore: Names = (),
    keep: Names = (),
    weight: str | None = None,
    exposure: str | None = None,
    rewards: Mapping[Any, str] | None = None,
    drop_unlabelled: bool = False,
    objective: Objective | None = None,
    executor: Any = None,
    memory: int | str = MEMORY,
) -> Scan:
    """A folder, pattern or list of Parquet files, or a Dask DataFrame, without loading it.

    The options before `executor` are those of `dataset`, and the columns are understood as `read`
    understands them. With a Dask `Client` for `executor`, the table stays on its workers. Without
    one it waits in a temporary file, at about 10 bytes a cell, for as long as the Scan is in use.
    `memory` is what one process may work in, as bytes or as a size such as "500MB".
    """
    from funtree.large.loading import loaded  # this loads Arrow

    check_stored_objective(objective)
    check_stored_objective(None if rewards is None else regret(rewards))
    check_stored_exposure(exposure)
    parts = loaded(
        source,
        executor,
        Budget(memory),
        target=target,
        task=task or task_for(objective),
        categorical=categorical,
        ordered=ordered,
        ignore=ignore,
        keep=keep,
        weight=weight,
        drop_unlabelled=drop_unlabelled,
    )
    data = Scan(*parts).with_objective(objective)
    for note in data.notes:
        warnings.warn(note, DataWarning, stacklevel=3)
    return data
