"""From a table in memory to a Dataset.

The table is a single batch: its columns are typed and summarised, and the plan that follows from
the summaries is applied to them.

Only here can the target be given as values of its own, or the columns lack names. So only here are
the target's source and a nameless counter looked for.
"""

import sys
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from attrs import evolve

from funtree.core.schema import Task
from funtree.core.verdicts import Objective
from funtree.data.auxiliary import best_actions, check_cells
from funtree.data.columns import Categories, Column, Numbers, sealed, tidied
from funtree.data.dataset import (
    NAMELESS,
    Dataset,
    as_weights,
    check_some_weight,
    check_targets,
    task_for,
)
from funtree.data.ids import is_counter
from funtree.data.leaks import giveaway_notes, sources_of
from funtree.data.native import native_types
from funtree.data.orders import Orders
from funtree.data.outcomes import amounts_in, auxiliary_in, check_beside_rewards, outcome_in
from funtree.data.plan import (
    as_classes,
    as_target,
    feature_column,
    labels_from,
    plan_from,
)
from funtree.data.roles import Roles, roles_for
from funtree.data.sources import Names, by_columns, table_of
from funtree.data.summaries import TableSummary, summarise_feature, summarise_target
from funtree.data.text import Text, threads_for_text
from funtree.data.weighting import as_exposure, counts_as_rates, per_exposure
from funtree.errors import DataError, DataWarning, option
from funtree.objectives.numbers import poisson
from funtree.stage import stage
from funtree.support.threads import started


@stage
def dataset(
    table: Any,
    /,
    *,
    target: Any = None,
    task: Task | None = None,
    categorical: Names = (),
    ordered: Orders = None,
    ignore: Names = (),
    keep: Names = (),
    weight: Any = None,
    exposure: Any = None,
    rewards: Mapping[Any, Any] | None = None,
    drop_unlabelled: bool = False,
    objective: Objective | None = None,
) -> Dataset:
    """A DataFrame, mapping of columns, list of rows or 2-D array as a Dataset.

    `target`, `weight` and `exposure` are each a column's name or the values themselves. The target
    is by default the last column that has no other role. pandas series are paired with the rows by
    their index, and anything else by position.

    `task` is "classification" or "regression", and is otherwise judged from the target.
    `categorical` names columns to treat as categories, and `ignore` columns to leave out. A row
    without a target is an error, unless `drop_unlabelled` is true.

    `ordered` maps a feature's name to all its levels in order, as `{"size": ["low", "high"]}` does.

    Two kinds of column are left out with a note, unless `keep` or `categorical` names them, or no
    other feature is there. An *id* has nine distinct cells in ten: text in ten rows or more, or
    text or whole numbers under a name such as `id`, `row_no` or `编号`. In a table that has no
    names and holds its target, it may also be a counter. The *source* of a target that is given
    as values is the column that shares its name or its cells or, in 20 rows or more, holds them
    in another form, such as their logarithms or codes.

    Any other column that alone settles the target may be a true rule, as `price` is for
    `price > 100`, so it stays, with a note. Nothing shows where a nameless `price / area` came
    from, so `ignore` such columns yourself.

    `objective` is one of `funtree.objectives`, and settles the task if that is not given. With an
    `exposure`, such as years of cover, the target is a count: trees predict its rate, and the
    objective is by default `poisson`. Columns that an objective reads are no features.

    `rewards` take the place of a target. They map each action to a column's name or to values: what
    each row would gain by that action. Trees then predict an action, and their loss is regret.

    >>> data = dataset({"size": [1, 2, 9], "kind": ["a", "a", "b"]})
    >>> len(data), data.target.name, data.task
    (3, 'kind', 'classification')
    """
    task = task or task_for(objective)
    data = assemble(
        table,
        target,
        task,
        categorical,
        ignore,
        weight,
        drop_unlabelled,
        keep,
        exposure,
        objective,
        rewards,
        ordered,
    )
    return announced(aimed(data, objective))


def aimed(data: Dataset, objective: Objective | None) -> Dataset:
    """A new table under the objective that was asked for, or else the one that it implies."""
    implied = data.objective if data.exposure is None else poisson
    data = data.with_objective(objective or implied)
    return evolve(data, notes=(*data.notes, *counts_as_rates(data)))


def announced(data: Dataset) -> Dataset:
    """The Dataset, once its notes have reached the caller of a stage as warnings."""
    for note in data.notes:
        warnings.warn(note, DataWarning, stacklevel=4)
    return data


def assemble(
    source: Any,
    target: Any = None,
    task: Task | None = None,
    categorical: Names = (),
    ignore: Names = (),
    weight: Any = None,
    drop_unlabelled: bool = False,
    keep: Names = (),
    exposure: Any = None,
    objective: Objective | None = None,
    rewards: Mapping[Any, Any] | None = None,
    ordered: Orders = None,
) -> Dataset:
    """The work of `dataset`, without the warnings. Of the objective, it reads only the columns."""
    if isinstance(source, Dataset):
        raise DataError("this is already a Dataset: dataset() takes the table that it came from")
    copied = type(source) is np.ndarray and source.ndim == 2
    table = table_of(by_columns(source) if copied else source)
    if not table.rows:
        raise DataError("the table has no rows")
    if exposure is not None and task == "classification":
        raise DataError(option("exposure") + " is for a count, and the task is classification")
    weights, weight_name = amounts_in("weight", weight, table)
    exposures, exposure_name = amounts_in("exposure", exposure, table)
    objective, auxiliary, read = auxiliary_in(table, objective, rewards, target)
    if policy := objective if objective is not None and objective.actions else None:
        check_beside_rewards(target=target, exposure=exposure, task=task == "regression" or None)
        target = best_actions(policy, auxiliary)
        if not drop_unlabelled:
            check_cells(policy, target, auxiliary, None)
    roles = roles_for(
        table.names,
        target=target,
        task=task if exposure is None else "regression",
        categorical=categorical,
        ordered=ordered,
        ignore=ignore,
        keep=keep,
        weight=weight_name,
        exposure=exposure_name,
        auxiliary=read,
        drop_unlabelled=drop_unlabelled,
    )
    sources = {name: table.source(name) for name in roles.features}

    threads = threads_for_text(table.rows, sum(map(_is_text, sources.values())))
    with started(partial(_feature, sources, roles, copied), roles.features, threads) as feature:
        given = target if roles.target is None else roles.target
        outcome, is_own = (
            (target, False) if policy else outcome_in("target", given, table, roles.task)
        )
        if is_own:
            roles = evolve(roles, features=tuple(n for n in roles.features if n != outcome.name))
        elif outcome.name in roles.kept:
            outcome = evolve(outcome, name=NAMELESS)
        outcome = as_target(outcome, roles.task)
        target_summary = summarise_target(outcome, roles.task)
        labels = labels_from(target_summary, roles)
        if not policy:  # which keeps even an action that is never the best
            outcome = as_classes(outcome, labels)
        labelled = ~outcome.missing() if target_summary.missing else None
        if weights is not None:
            weights = as_weights(weights, labelled)
            used = weights.values if labelled is None else weights.values[labelled]
            check_some_weight(weights.name, positive=bool(used.any()))
        if exposures is not None:
            exposures = as_exposure(exposures, outcome, labelled)
        if objective is not None:  # while the rows still have the table's numbers
            check_cells(objective, outcome, auxiliary, labelled)
            check_targets(objective, outcome, weights, exposures, used=labelled)

        features, summaries = [], {}
        for column in map(feature, roles.features):
            features.append(column)
            if roles.needs_summary(column.name, is_measure=not isinstance(column, Categories)):
                summaries[column.name] = summarise_feature(column, labelled, limit=sys.maxsize)

    data = Dataset(tuple(features), outcome, weights, header=table.names)
    data = evolve(data, objective=policy, auxiliary=auxiliary)
    if labelled is not None:
        data = data.part(labelled)
        data = evolve(data, features=tuple(map(tidied, data.features)), labelled=sealed(labelled))
        data = evolve(data, auxiliary=tuple(map(tidied, data.auxiliary)))

    declared = roles.kept | (roles.categorical - {outcome.name})
    free = [column for column in data.features if column.name not in declared]
    # Without names, and beside a target of its own, a table is scikit-learn's X: all features.
    counters = [c.name for c in free if is_counter(c)] if is_own and not roles.named else []
    leaks = [] if is_own or policy else sources_of(data.target, free, named=roles.named)
    summary = TableSummary(target_summary, summaries)
    plan = plan_from(summary, roles, sources, counters=counters, leaks=leaks)
    planned = set(plan.features)
    types = native_types([column for column in features if column.name in planned], sources)
    features = [
        as_classes(c, plan.categories[c.name].levels, ordered=True) if c.name in roles.orders else c
        for c in data.features
        if c.name in planned
    ]
    notes = [*table.notes, *plan.notes]
    if len(features) > 1 and (is_own or roles.named) and not policy:
        notes += giveaway_notes(data.target, [c for c in features if c.name not in roles.kept])
    data = evolve(data, features=tuple(features), notes=tuple(notes), native_types=types)
    if exposures is None:
        return data
    return per_exposure(data, exposures if labelled is None else exposures.take(labelled))


def _feature(sources: Mapping[str, Any], roles: Roles, copied: bool, name: str) -> Column:
    """A feature. One of an array that has been `copied` as a whole need not be copied again."""
    values = sources[name]
    if copied and values.dtype.kind == "f" and name not in roles.categorical:
        return Numbers(name, values.astype(np.float64, copy=False))
    return feature_column(name, values, roles)


def _is_text(source: Any) -> bool:
    """Whether a column is a file's text, or is declared as text by a frame's library."""
    declared = getattr(source, "dtype", getattr(source, "type", None))
    return isinstance(source, Text) or (
        not isinstance(declared, np.dtype) and "str" in str(declared).lower()
    )
