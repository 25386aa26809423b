"""What each column of a scan is for, and a batch's target and weights."""

from typing import Any, NamedTuple, final

import numpy as np
import pyarrow as pa
from attrs import frozen
from numpy.typing import NDArray

from funtree.core.schema import Task
from funtree.data.columns import Column, Numbers
from funtree.data.dataset import as_weights
from funtree.data.files.parquet import parquet_table
from funtree.data.roles import check_task_name, column_for, named_in, target_in
from funtree.data.sources import Names, is_name, resolve
from funtree.data.targets import as_target, labelled_rows
from funtree.data.text import Style
from funtree.errors import DataError, option
from funtree.kernels.tally import Floats
from funtree.large.codings import is_measure


class Labelled(NamedTuple):
    """The rows of a batch that have a target."""

    table: Any
    target: Column
    weight: Floats | None


@final
@frozen
class Roles:
    """The options of `dataset`, as columns of one schema. Some features may prove to be ids."""

    features: tuple[str, ...]
    target: str
    weight: str | None
    task: Task | None
    nominal: frozenset[str]
    kept: frozenset[str]
    drop_unlabelled: bool

    def within(self, schema: Any) -> Any:
        """The part of a schema that is read."""
        used = {*self.features, self.target, self.weight}
        return pa.schema(field for field in schema if field.name in used)

    def labelled(self, arrow: Any) -> Labelled:
        """A batch's rows, once its target and weights have been checked."""
        table = parquet_table(arrow, Style())
        target = column_for("target", self.target, table, self.task)[0]
        if not self.drop_unlabelled:
            labelled_rows(target, drop=False)
        if isinstance(target, Numbers):
            as_target(target, "regression")  # refuses infinity
        used, weight = ~target.missing(), None
        if self.weight is not None:
            weight = _weights(column_for("weight", self.weight, table, "regression")[0], used)
        if used.all():
            return Labelled(arrow, target, weight)
        return Labelled(arrow.filter(used), target.take(used), weight)


def roles_in(
    schema: Any,
    target: Any,
    task: Task | None,
    categorical: Names,
    ignore: Names,
    keep: Names,
    weight: Any,
    drop_unlabelled: bool,
) -> Roles:
    """The roles that these options give."""
    check_task_name(task)
    for role, given in ("target", target), ("weight", weight):
        if given is not None and not is_name(given):
            raise DataError("for a scan, " + option(role) + " is a column's name, and not values")
    table = parquet_table(schema.empty_table(), Style())
    ignored, nominal, kept = named_in(table.names, ignore, categorical, keep)
    weight = None if weight is None else resolve("weight", weight, table.names)
    target = target_in(table.names, target, ignored, weight)
    if target in nominal or not is_measure(schema.field(target).type):
        task = task or "classification"
    others = ({*ignored, weight} - kept) | {target}
    features = tuple(name for name in table.names if name not in others)
    for name in features:
        table.source(name)  # refuses a repeated name, and pandas' periods
    return Roles(
        features, target, weight, task, frozenset(nominal), frozenset(kept), drop_unlabelled
    )


def floats_of(column: Column) -> Floats:
    """A numeric target or weights, which a block holds as floats."""
    if not isinstance(column, Numbers) or column.exact is not None:
        raise DataError(
            f"column {column.name!r} has more digits than a float holds: for a scan, round it"
        )
    return column.values


def _weights(column: Column, used: NDArray[np.bool_]) -> Floats:
    """One batch may well have no positive weight, which `as_weights` asks of a whole table."""
    if column.kind in ("number", "boolean"):
        values = column.values if isinstance(column, Numbers) else np.array(column.cells(), float)
        if not values[used].any():
            return values[used]
    return floats_of(as_weights(column, used))[used]
