"""The Dataset: a table whose columns are understood, and that never changes.

A table that is too large to be one is `Stored`, and does the work of a few stages itself.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from fractions import Fraction
from typing import Any, Self, TypeVar, final

import numpy as np
from attrs import evolve, field, frozen
from numpy.typing import ArrayLike, NDArray

from funtree.core.bulk import opens_older_pickles
from funtree.core.model import TreeOrModel
from funtree.core.nodes import Tree
from funtree.core.schema import Schema, Task
from funtree.core.stats import Counts, Moments, Stats
from funtree.core.terms import TermLoss
from funtree.core.values import Value
from funtree.core.verdicts import Objective
from funtree.data.auxiliary import (
    best_actions,
    check_cells,
    columns_read_by,
    read_by,
    scaled_rewards,
)
from funtree.data.columns import (
    Categories,
    Column,
    Mask,
    Numbers,
    Ranks,
    Rows,
    as_array,
    feature_of,
)
from funtree.data.decimals import Integers, scaled, summable, unrounded
from funtree.data.native import NativeType
from funtree.errors import DataError, at_row, option
from funtree.objectives.plain import objective_of
from funtree.objectives.terms import terms_objective
from funtree.support.figures import counted, figure, ungrouped
from funtree.support.lazy import Lazy
from funtree.support.table import aligned, printable

T = TypeVar("T")

NO_ROWS = "there are no rows of positive weight to score"
NEEDS_ROWS = (
    "this needs the rows in memory, and a Scan works only with cart, refit, stats_of, validate, "
    "cross_validate, evaluate, score, segments, model and predict_into: load the table with read()"
)

NAMELESS = "(target)"  # the name of a target that was given as bare values
_SHOWN = 5  # levels of each column in a printed Dataset


class Unnamed(tuple[str, ...]):
    """x0, x1 and so on, as names that a table was given because it had none."""

    __slots__ = ()


@final
@opens_older_pickles
@frozen(repr=False)
class Dataset:
    """Features, a target with no missing cell, and perhaps weights. Made by `dataset` or `read`.

    A target of classes is `Categories`, whose sorted levels are the tree's labels. A regression
    target is finite `Numbers`, or `Ranks` of integers too large for those. Weights are finite and
    not negative. `notes` say what looked doubtful in the table, and `header` holds the names of
    all its columns, in order. `objective` is what trees grown on it minimise. With an `exposure`,
    the target holds each row's rate, and the weights have been multiplied by the exposure.
    `auxiliary` columns are those that an objective reads, such as an event. They are no features.
    If rows without a target were dropped, `labelled` marks the others among all that were given.
    `native_types` say how a frame held the features, so that a teacher can be given such a frame.

    >>> from funtree import dataset
    >>> data = dataset({"size": [1, None, 9], "kind": ["a", "a", "b"]})
    >>> data.names, data.column("size").cells()
    (('size',), [1.0, None, 9.0])
    >>> list(data.take([2, 0]).rows())
    [{'size': 9.0, 'kind': 'b'}, {'size': 1.0, 'kind': 'a'}]
    """

    features: tuple[Column, ...]
    target: Categories | Numbers | Ranks
    weights: Numbers | None = None
    notes: tuple[str, ...] = field(default=(), eq=False)
    header: tuple[str, ...] = field(default=(), eq=False, kw_only=True)
    objective: Objective | None = field(default=None, kw_only=True)
    exposure: Numbers | None = field(default=None, kw_only=True)
    auxiliary: tuple[Column, ...] = field(default=(), kw_only=True)
    labelled: Mask | None = field(default=None, eq=False, kw_only=True)
    native_types: tuple[NativeType, ...] = field(default=(), eq=False, kw_only=True)
    sorting: Any = field(default=None, init=False, eq=False)  # see `grow.sorted_once`

    def __len__(self) -> int:
        return len(self.target)

    def __repr__(self) -> str:
        roles = [(column, "") for column in self.features] + [(self.target, "target")]
        roles += [(column, "objective") for column in self.auxiliary]
        roles += [] if self.exposure is None else [(self.exposure, "exposure")]
        roles += [] if self.weights in (None, self.exposure) else [(self.weights, "weight")]
        table = aligned(_described(column, role) for column, role in roles)
        notes = (f"note: {printable(note)}" for note in self.notes)
        return "\n".join([self.summary, table, *notes])

    @property
    def summary(self) -> str:
        """The size, target and task, on one line."""
        return self.summary_for(len(self))

    def summary_for(self, rows: int) -> str:
        """The `summary` of a table that has these columns, and so many rows."""
        task: str = self.task
        if actions := objective_of(self).actions:
            task = counted(len(actions), "action")
        elif isinstance(self.target, Categories):
            task += f", {counted(len(self.target.levels), 'class', 'classes')}"
        if self.objective is not None:
            task += f", {printable(repr(self.objective))}"
        name = printable(self.target.name)
        target = "an unnamed target" if name == NAMELESS else f"target {name}"
        features = counted(len(self.features), "feature")
        return f"{counted(rows, 'row')}, {features}, {target} ({task})"

    @property
    def task(self) -> Task:
        return "classification" if isinstance(self.target, Categories) else "regression"

    @property
    def names(self) -> tuple[str, ...]:
        """The features' names, in order."""
        return tuple(column.name for column in self.features)

    def column(self, name: str) -> Column:
        """A feature, the target or an auxiliary column. Its `cells()` are plain values, or None."""
        for column in (*self.features, self.target, *self.auxiliary):
            if column.name == name:
                return column
        likely = get_close_matches(str(name), self.names, n=1, cutoff=0.5)
        hint = f": did you mean {likely[0]!r}?" if likely else ""
        raise DataError(f"the table has no column {name!r}{hint}", column=name)

    def arrays(self, names: Iterable[str]) -> list[NDArray[Any]]:
        """Some columns, such as those that an objective reads, each `as_array`."""
        return [as_array(self.column(name)) for name in names]

    def row_numbers(self) -> NDArray[np.intp]:
        """Each row's number, from 1, among all that were given, with or without a target."""
        return (np.arange(len(self)) if self.labelled is None else self.labelled.nonzero()[0]) + 1

    def terms(self, loss: TermLoss) -> NDArray[np.float64]:
        """The terms of a loss, with a column for each row. They are finite where it has weight."""
        arrays = self.arrays([self.target.name, *loss.columns])
        with np.errstate(all="ignore"):
            given = loss.terms(*(each.copy() for each in arrays))
        terms = np.array([np.broadcast_to(term, len(self)) for term in given], np.float64)
        used = True if self.weights is None else self.weights.values > 0
        if (bad := ~np.isfinite(terms) & used).any():
            row, term = np.argwhere(bad.T)[0]
            raise DataError(
                f"term {term + 1} of the objective {loss} is {terms[term, row]} in "
                + at_row(self.row_numbers()[row])
                + ", but terms must be finite"
            )
        return terms

    def rewards(self) -> tuple[Integers, int]:
        """A policy's rewards exactly: numerators by row and action, and their denominator."""
        return scaled_rewards(read_by(objective_of(self), self.auxiliary))

    def rows(self) -> Sequence[dict[str, Value]]:
        """Each row's features, target and auxiliary cells, by name."""
        return Lazy(_rows, self, count=len)

    @property
    def schema(self) -> Schema:
        """What a Model keeps of this table."""
        target = self.target.name
        used = {target, *self.names}
        weight = None if self.weights in (None, self.exposure) else self.weights.name
        counts_alike = self.weights is None or np.isin(self.weights.values, (0, 1)).all()
        numbers = (c for c in (self.target, self.weights, self.exposure) if isinstance(c, Numbers))
        return Schema(
            map(feature_of, self.features),
            None if target == NAMELESS else target,
            self.task,
            self.header,
            (name for name in self.header if name not in used),
            named=not isinstance(self.header, Unnamed),
            decimal_mark=next(filter(None, (each.written.decimal_mark for each in numbers)), None),
            weight=weight if weight in self.header else None,
            exposure=None if self.exposure is None else self.exposure.name,
            unnamed_weights=None if counts_alike or weight in (None, *self.header) else True,
        )

    def take(self, rows: Rows | Sequence[int] | slice) -> Self:
        """Some of the rows: by number, which may repeat, by mask or by slice. Levels are kept.

        They are a table of their own: an objective such as `balanced` goes by their class shares.
        """
        return self.part(rows).resettled()

    def part(self, rows: Rows | Sequence[int] | slice) -> Self:
        """`take`, for a node's rows or held-out ones: they keep the whole table's objective."""
        chosen = np.arange(len(self))[rows] if isinstance(rows, slice) else np.asarray(rows)
        if not chosen.size:
            chosen = np.empty(0, dtype=np.intp)
        if chosen.ndim != 1 or chosen.dtype.kind not in "biu":
            raise DataError("take needs a list of row numbers, a boolean for each row, or a slice")
        return evolve(
            self,
            features=tuple(column.take(chosen) for column in self.features),
            target=self.target.take(chosen),
            weights=None if self.weights is None else self.weights.take(chosen),
            exposure=None if self.exposure is None else self.exposure.take(chosen),
            auxiliary=tuple(column.take(chosen) for column in self.auxiliary),
            labelled=None,
        )

    def with_weights(self, weights: ArrayLike | None) -> Self:
        """The same rows under new weights, one for each; `None` weighs them all alike."""
        if weights is None:
            return self.weighed(None).resettled()
        values = np.array(weights, dtype=np.float64)
        if values.shape != (len(self),):
            raise DataError(
                f"the table has {figure(len(self))} rows, but {figure(values.size)} weights"
            )
        column = as_weights(unrounded(Numbers("(weight)", values), weights), None)
        return self.weighed(column).with_objective(self.objective)

    def weighed(self, weights: Numbers | None) -> Self:
        """The rows under weights that have been checked, times any exposure."""
        if weights is not None and self.exposure is not None:
            weights = as_weights(Numbers(weights.name, weights.values * self.exposure.values), None)
        if weights is not None:
            check_some_weight(weights.name, positive=bool(weights.values.any()))
        return evolve(self, weights=self.exposure if weights is None else weights)

    def with_objective(self, objective: Objective | None) -> Self:
        """The same rows under one of `funtree.objectives`, or under plain error for `None`.

        What an objective needs of the whole table, such as its class shares, is counted now. The
        parts that `partition` gives keep it, so that all of a tree's nodes have one aim. Features
        that the objective reads become `auxiliary`, and stay so under any later objective.
        """
        if objective is None:
            return evolve(self, objective=None)
        data = self.carrying(objective)
        check_cells(objective, data.target, data.auxiliary, None)
        return evolve(data, objective=_settled(objective, data, checked=True))

    def resettled(self) -> Self:
        """The rows with what their objective needs of a table counted on them alone."""
        return evolve(self, objective=None).under(self.objective) if self.objective else self

    def under(self, objective: Objective | None) -> Self:
        """The rows under their own objective, or if they have none, under this one of a tree's."""
        if self.objective is not None or objective is None:
            return self
        data = self.carrying(objective)
        return evolve(data, objective=_settled(objective, data, checked=False))

    def carrying(self, objective: Objective | None) -> Self:
        """The rows with the columns that an objective reads as `auxiliary`, and not as features.

        If those are rewards, each row's best action becomes its target, under that objective.
        """
        task_for(objective)  # which refuses anything else
        held = {column.name for column in self.auxiliary}
        if objective is None or (held.issuperset(objective.columns) and not objective.actions):
            return self
        found = columns_read_by(objective, [*self.names, *held], target=self.target.name)
        moved = [evolve(self.column(own), name=n) for n, own in found.items() if n not in held]
        features = tuple(column for column in self.features if column.name not in found.values())
        data = evolve(self, features=features, auxiliary=(*self.auxiliary, *moved))
        if objective.actions:
            data = evolve(data, target=best_actions(objective, data.auxiliary), objective=objective)
        check_cells(objective, data.target, data.auxiliary, None)
        return data


class Stored(ABC):
    """A table that stays on disk or on a cluster: the face of a `Scan` for the layers below it."""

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
        trees: Sequence[TreeOrModel] | None,
        measure: Callable[[Dataset], T],
        merge: Callable[[T, T], T],
    ) -> T:
        """One pass, which merges a measure of each block's rows of positive weight.

        `measure` is given them as a Dataset, with the features that these trees ask about, or all.
        """

    @abstractmethod
    def fold(self, number: int, among: int, seed: int, held_out: bool) -> "Stored":
        """The `part` that is one fold if `held_out`, and otherwise a `take` of all the others."""


def check_dataset(data: object) -> None:
    """Refuse anything but a Dataset."""
    if isinstance(data, Stored):
        raise DataError(NEEDS_ROWS)
    if not isinstance(data, Dataset):
        raise DataError(
            f"expected a Dataset, not {type(data).__name__}: make one with dataset() or read()"
        )


def task_for(objective: Objective | None) -> Task | None:
    """The task that an objective implies."""
    if not isinstance(objective, Objective | None):
        raise ValueError(
            "objective must be one of funtree.objectives, such as objectives.log_loss or "
            f"objectives.quantile(0.9), not {objective!r}"
        )
    return None if objective is None else objective.task


def the_target(name: str) -> str:
    """A target as a message calls it."""
    return "the target" if name == NAMELESS else f"the target {name!r}"


def check_targets(
    objective: Objective, target: Column, *weights: Numbers | None, used: Mask | None = None
) -> None:
    """Refuse, by its row, a number that the objective rules out. Rows of no weight are spared."""
    if objective.task == "regression" and not isinstance(target, Categories):
        used = np.ones(len(target), bool) if used is None else used
        for factor in weights:
            used = used if factor is None else used & (factor.values > 0)
        objective.check_targets(target.name, as_array(target), used)


def check_amounts(objective: Objective, data: Dataset) -> None:
    """`check_targets` for a Dataset: its counts first, so that an error quotes the table's cell."""
    target = data.target
    if data.exposure is not None and isinstance(target, Numbers):
        counts = Numbers(target.name, target.values * data.exposure.values)
        check_targets(objective, counts, data.weights)
    check_targets(objective, target, data.weights)


def check_stored_objective(objective: Objective | None) -> None:
    """Refuse, for a Stored table, an objective that needs more than the counts of classes."""
    if task_for(objective) == "regression" or (objective is not None and objective.columns):
        raise DataError(f"{objective} needs the rows in memory: load the table with read()")


def as_weights(column: Column, used: NDArray[np.bool_] | None, role: str = "weight") -> Numbers:
    """The column as weights or exposures, checked in the rows that are `used`."""
    name = column.name
    if column.kind not in ("number", "boolean", None):  # a batch may have no cell to show a kind
        message = f"the {role}s {name!r} must be numbers, not {column.kind} values"
        raise DataError(message, column=name)
    values = column.values if isinstance(column, Numbers) else np.array(column.cells(), float)
    bad = ~(np.isfinite(values) & (values >= 0)) & (True if used is None else used)
    if bad.any():
        value = values[bad.argmax()]
        raise DataError(
            f"the {role} {name!r} is {'missing' if np.isnan(value) else ungrouped(value)} in "
            + at_row(bad.argmax() + 1)
            + f", but {role}s must be finite and not negative",
            column=name,
        )
    return column if isinstance(column, Numbers) else Numbers(name, values)


def check_some_weight(name: str, *, positive: bool, role: str = "weight") -> None:
    """Refuse a table in which no weight is positive. One batch of it may well have none."""
    if not positive:
        message = f"the {role}s {name!r} are all zero: at least one must be positive"
        raise DataError(message, column=name)


def scaled_weights(data: Dataset) -> tuple[Integers, int]:
    """The weights, 1 by default, in a type that can hold their sum, and their denominator."""
    if data.weights is None:
        return np.ones(len(data), dtype=np.int64), 1
    weight, denominator = scaled(data.weights)
    return summable(weight), denominator


def _rows(data: Dataset) -> Iterator[dict[str, Value]]:
    columns = {column.name: column.cells() for column in (*data.features, data.target)}
    columns |= {column.name: column.cells() for column in data.auxiliary}
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _settled(objective: Objective, data: Dataset, *, checked: bool) -> Objective:
    """The objective for these rows. Unless `checked`, they may lack labels that it names."""
    if task_for(objective) != data.task:
        raise DataError(
            f"the objective {objective} is for {objective.task}, but {data.target.name!r} was "
            f"read for {data.task}: give " + option("task", objective.task)
        )
    if data.exposure is not None and not objective.takes_exposure:
        raise DataError(option("exposure") + f" does not work with the objective {objective}")
    if of_terms := terms_objective(objective):
        weights = np.ones(len(data)) if data.weights is None else data.weights.values
        arrays = data.arrays([data.target.name, *of_terms.columns])
        objective = of_terms = of_terms.settled_on(weights, *arrays)
        if checked:
            of_terms.check_training(weights, *arrays)
    if checked and objective.term_loss is not None:
        data.terms(objective.term_loss)
    if not objective.needs_totals:
        return objective
    weight, per_weight = scaled_weights(data)
    totals: Stats
    if isinstance(data.target, Categories):
        mass = np.zeros(len(data.target.levels), weight.dtype)
        np.add.at(mass, data.target.codes, weight)
        totals = Counts(data.target.levels, [Fraction(m, per_weight) for m in mass.tolist()])
    else:
        y, per_target = scaled(data.target)
        check_amounts(objective, data)
        powers = ((weight * y.astype(object) ** k).sum() for k in range(3))
        n, total, squares = (Fraction(s, per_weight * per_target**k) for k, s in enumerate(powers))
        totals = Moments(n, total, squares)
    if checked:
        objective.check(totals)
    return objective.settled(totals, int(np.count_nonzero(weight)))


def _described(column: Column, role: str) -> dict[str, object]:
    kind, levels = column.kind or "empty", None
    if isinstance(column, Categories):
        levels = len(column.levels)
        kind = "ordered" if column.ordered else kind if kind in ("boolean", "empty") else "category"
        shown = [str(level)[:24] for level in column.levels[:_SHOWN]] + ["…"] * (levels > _SHOWN)
        values = (" < " if column.ordered else ", ").join(shown)
    elif ends := feature_of(column).range:
        values = " to ".join(str(end).removesuffix(".0") for end in ends)
    else:
        kind, values = "empty", ""
    return {
        "column": "(unnamed)" if column.name == NAMELESS else column.name,
        "kind": f"{kind} ({role})" if role else kind,
        "levels": levels,
        "missing": int(column.missing().sum()),
        "values": values,
    }
