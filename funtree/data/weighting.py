"""Exposure, and later rows weighed as a Model's own table was.

A count over an exposure, such as claims in some years of cover, is learnt as a rate that weighs as
much as its exposure. A node's mean is then its events over its exposure, and its Poisson deviance
is that of the counts.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from attrs import evolve

from funtree.core.model import Model, TreeOrModel, tree_of
from funtree.core.nodes import tree_table
from funtree.core.schema import Schema
from funtree.data.columns import Column, Mask, Numbers
from funtree.data.dataset import (
    Dataset,
    Stored,
    as_weights,
    check_some_weight,
    check_stored_objective,
    the_target,
)
from funtree.data.sources import find_columns
from funtree.errors import DataError, at_row, option, warn

Table = TypeVar("Table", bound=Dataset | Stored)


def as_exposure(column: Column, counts: Column, used: Mask | None) -> Numbers:
    """The column as the exposure of some counts, checked in the rows that are `used`."""
    exposure = as_weights(column, used, "exposure")
    if not isinstance(counts, Numbers):
        raise DataError(
            f"with an exposure, the target is a count or an amount, unlike {counts.name!r}",
            column=counts.name,
        )
    impossible = (exposure.values == 0) & (np.abs(counts.values) > 0)
    if impossible.any():
        raise DataError(
            f"the exposure {column.name!r} is 0 in "
            + at_row(impossible.argmax() + 1)
            + f", but {counts.name!r} is not, so the row has no rate",
            column=column.name,
        )
    check_some_weight(column.name, positive=bool((exposure.values > 0).any()), role="exposure")
    return exposure


def per_exposure(data: Dataset, exposure: Numbers) -> Dataset:
    """A table of counts as one of rates."""
    assert isinstance(data.target, Numbers)
    with np.errstate(over="ignore"):
        rates = data.target.values / np.where(exposure.values > 0, exposure.values, 1)
    if not np.isfinite(rates).all():
        message = f"the exposure {exposure.name!r} is so small that a rate is infinite"
        raise DataError(message, column=exposure.name)
    return evolve(data, target=Numbers(data.target.name, rates), exposure=exposure).weighed(
        data.weights
    )


def counts_as_rates(data: Dataset) -> list[str]:
    """A note where the objective takes the target for a rate, and it looks like a count."""
    target, weights = data.target, data.weights
    if data.objective is None or not data.objective.weights_are_exposure:
        return []
    if data.exposure is not None or weights is None or (weights.values == 1).all():
        return []
    if not isinstance(target, Numbers) or (target.values % 1).any():
        return []
    column = weights.name if weights.name in data.header else None
    return [
        f"{the_target(target.name)} holds whole counts, but with a weight it is taken as a rate: "
        + "if the weights are each count's exposure, give "
        + option("exposure", column)
        + " instead"
    ]


def weight_column(schema: Schema, names: Sequence[str]) -> str | None:
    """Which of some columns has the weights of a Model's table. A note says if none has."""
    if schema.weight is None:
        return None
    if (found := find_columns([schema.weight], names, schema).get(schema.weight)) is None:
        warn(
            f"the tree was grown with the weights in {schema.weight!r}, which these rows lack, "
            "so they count equally"
        )
    return found


def exposure_column(schema: Schema, names: Sequence[str]) -> str | None:
    """Which of some columns has the exposure of a Model's table. Counts mean nothing without it."""
    if schema.exposure is None:
        return None
    if (found := find_columns([schema.exposure], names, schema).get(schema.exposure)) is None:
        raise DataError(
            f"the tree predicts a rate for each unit of {schema.exposure!r}, which these rows "
            "lack: give them their " + option("exposure"),
            column=schema.exposure,
        )
    return found


def weighed_for(subject: TreeOrModel, data: Table) -> Table:
    """Rows under the weights and exposure that a Model's table had, unless they have their own.

    A table that was read without those roles has such columns among its features. So it has
    those that the tree's objective reads, unless it has an objective of its own.
    """
    objective = tree_table(tree_of(subject)).stats.objective
    if objective is not None and objective.columns:
        if isinstance(data, Stored):
            check_stored_objective(objective)
        elif isinstance(data, Dataset) and data.objective is None:
            data = data.carrying(objective)  # type: ignore[assignment]
    if not isinstance(subject, Model):
        return data
    schema = subject.schema
    if isinstance(data, Stored):
        _check_stored(schema, data.schema)
    elif isinstance(data, Dataset):
        return _weighed(schema, data)  # type: ignore[return-value]
    return data


def check_stored_exposure(name: str | None) -> None:
    """Refuse any exposure for a Stored table."""
    if name is not None:
        raise DataError("an exposure needs the rows in memory: load the table with read()")


def _weighed(schema: Schema, data: Dataset) -> Dataset:
    weight = weight_column(schema, data.names) if data.weights in (None, data.exposure) else None
    exposure = exposure_column(schema, data.names) if data.exposure is None else None
    if weight is exposure is None:
        return data
    if weight is not None:
        data = data.weighed(as_weights(data.column(weight), None))
    if exposure is not None:
        data = per_exposure(data, as_exposure(data.column(exposure), data.target, None))
    spent = {weight, exposure} - set(find_columns(schema, data.names, schema).values())
    return evolve(data, features=tuple(c for c in data.features if c.name not in spent)).resettled()


def _check_stored(schema: Schema, stored: Schema) -> None:
    """A Scan's blocks got their weights when it was made."""
    check_stored_exposure(schema.exposure)
    if stored.weight is None and (name := weight_column(schema, list(stored))):
        either = option("weight", name) + ", or to count rows equally, " + option("ignore", name)
        raise DataError(f"the tree was grown with the weights in {name!r}: scan with " + either)
