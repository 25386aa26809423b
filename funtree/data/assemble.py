"""From a table in memory to a Dataset.

The table is a single batch: its columns are typed and summarised, and the plan that follows from
the summaries is applied to them.

Only here can the target be given as values of its own, or the columns lack names. So only here are
the target's source and a nameless counter looked for.
"""

import sys
import warnings
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from attrs import evolve

from funtree.core.schema import Task
from funtree.core.verdicts import Objective
from funtree.data.auxiliary import best_actions, check_cells, columns_read_by
from funtree.data.columns import Categories, Column, Numbers, keys, sealed, tidied
from funtree.data.dataset import (
    Dataset,
    Unnamed,
    as_weights,
    check_some_weight,
    check_targets,
    task_for,
)
from funtree.data.ids import is_counter
from funtree.data.leaks import giveaway_notes, is_recoding, sources_of
from funtree.data.plan import (
    Roles,
    as_classes,
    as_target,
    feature_column,
    labels_from,
    outcome_column,
    plan_from,
    roles_for,
)
from funtree.data.sources import Names, RawTable, by_columns, is_name, paired, resolve, table_of
from funtree.data.summaries import TableSummary, summarise_feature, summarise_target
from funtree.data.text import Text
from funtree.data.weighting import as_exposure, counts_as_rates, per_exposure
from funtree.errors import DataError, DataWarning, option
from funtree.objectives.deviances import poisson
from funtree.objectives.regret import Regret, regret
from funtree.stage import stage
from funtree.support.figures import figure
from funtree.support.threads import mapped, thread_count

_SHORT = 10_000  # rows. Only on longer columns is most of the time Arrow's, which threads can share


@stage
def dataset(
    table: Any,
    /,
    *,
    target: Any = None,
    task: Task | None = None,
    categorical: Names = (),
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

    Two kinds of column are left out with a note, unless `keep` or `categorical` names them, or no
    other feature is there. An *id* has nine distinct cells in ten: text in ten rows or more, or
    text or whole numbers under a name such as `id`, `row_no` or `编号`. In a table that has no
    names and holds its target, it may also be a counter. The *source* of a target that is given as
    values is the column that shares its name or its cells or, in 20 rows or more, holds them in
    another form, such as their logarithms or codes.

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
    weights, weight_name = _amounts("weight", weight, table)
    exposures, exposure_name = _amounts("exposure", exposure, table)
    if rewards is None:
        read = columns_read_by(objective, table.names, target=target)
        kind = "regression" if objective is not None and objective.actions else None
        auxiliary = [
            evolve(outcome_column(own, table.source(own), kind), name=name)
            for name, own in read.items()
        ]
    else:
        _check_beside_rewards(objective=objective)
        objective, auxiliary, read = _rewards(rewards, table)
    if policy := objective if objective is not None and objective.actions else None:
        _check_beside_rewards(target=target, exposure=exposure, task=task == "regression" or None)
        target = best_actions(policy, auxiliary)
        if not drop_unlabelled:
            check_cells(policy, target, auxiliary, None)
    roles = roles_for(
        table.names,
        target=target,
        task=task if exposure is None else "regression",
        categorical=categorical,
        ignore=ignore,
        keep=keep,
        weight=weight_name,
        exposure=exposure_name,
        auxiliary=read.values(),
        drop_unlabelled=drop_unlabelled,
    )
    sources = {name: table.source(name) for name in roles.features}

    given = target if roles.target is None else roles.target
    outcome, is_own = (target, False) if policy else _outcome("target", given, table, roles.task)
    if is_own:
        roles = evolve(roles, features=tuple(n for n in roles.features if n != outcome.name))
    elif outcome.name in roles.kept:
        outcome = evolve(outcome, name="(target)")
    outcome = as_target(outcome, roles.task)
    target_summary = summarise_target(outcome, roles.task)
    labels = labels_from(target_summary, roles)
    outcome = (
        outcome if policy else as_classes(outcome, labels)
    )  # even an action that is never best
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

    texts = sum(isinstance(each, Text) for each in sources.values())
    threads = thread_count(None, cells=table.rows * texts * (table.rows > _SHORT))
    features = mapped(partial(_feature, sources, roles, copied), roles.features, threads)
    data = Dataset(
        tuple(features),
        outcome,
        weights,
        header=table.names,
        objective=policy,
        auxiliary=tuple(auxiliary),
    )
    if labelled is not None:
        data = data.part(labelled)
        data = evolve(data, features=tuple(map(tidied, data.features)), labelled=sealed(labelled))
        data = evolve(data, auxiliary=tuple(map(tidied, data.auxiliary)))

    summaries = {
        column.name: summarise_feature(column, labelled, limit=sys.maxsize)
        for column in features
        if roles.needs_summary(column.name, is_measure=not isinstance(column, Categories))
    }
    declared = roles.kept | (roles.categorical - {outcome.name})
    free = [column for column in data.features if column.name not in declared]
    # Without names, and beside a target of its own, a table is scikit-learn's X: all features.
    counters = [c.name for c in free if is_counter(c)] if is_own and not roles.named else []
    leaks = [] if is_own or policy else sources_of(data.target, free, named=roles.named)
    summary = TableSummary(target_summary, summaries)
    plan = plan_from(summary, roles, sources, counters=counters, leaks=leaks)
    planned = set(plan.features)
    features = [column for column in data.features if column.name in planned]
    notes = [*table.notes, *plan.notes]
    if len(features) > 1 and (is_own or roles.named) and not policy:
        notes += giveaway_notes(data.target, [c for c in features if c.name not in roles.kept])
    data = evolve(data, features=tuple(features), notes=tuple(notes))
    if exposures is None:
        return data
    return per_exposure(data, exposures if labelled is None else exposures.take(labelled))


def _feature(sources: Mapping[str, Any], roles: Roles, copied: bool, name: str) -> Column:
    """A feature. One of an array that has been `copied` as a whole need not be copied again."""
    values = sources[name]
    if copied and values.dtype.kind == "f" and name not in roles.categorical:
        return Numbers(name, values.astype(np.float64, copy=False))
    return feature_column(name, values, roles)


def _check_beside_rewards(**options: object) -> None:
    for name in (name for name, value in options.items() if value is not None):
        why = " stand for the target and its loss, and cannot be combined with "
        raise DataError("the columns of " + option("rewards") + why + option(name))


def _rewards(given: Any, table: RawTable) -> tuple[Regret, list[Column], dict[str, str]]:
    """The objective of some rewards, their columns, and which of those are the table's own."""
    names, columns, own = {}, {}, {}
    for action, values in given.items() if isinstance(given, Mapping) else ():
        column, is_own = _outcome("rewards", values, table, "regression")
        names[action] = name = column.name if is_own else f"(reward of {action})"
        columns[name] = evolve(column, name=name)
        own |= {name: name} if is_own else {}
    objective = regret(names)
    return objective, [columns[name] for name in dict.fromkeys(objective.columns)], own


def _amounts(role: str, given: Any, table: RawTable) -> tuple[Column | None, str | None]:
    """The weights or the exposure, if any, and their name if they are a column of the table."""
    if given is None:
        return None, None
    column, is_own = _outcome(role, given, table, "regression")
    if is_own:
        return column, column.name
    # A Model would take another column of the same name for these.
    return evolve(column, name=f"({role})") if column.name in table.names else column, None


def _outcome(role: str, given: Any, table: RawTable, task: Task | None) -> tuple[Column, bool]:
    """The target or the weights, and whether that is the table's own column of the same name."""
    if is_name(given):
        name = resolve(role, given, table.names)
        return outcome_column(name, table.source(name), task), True
    if not hasattr(given, "__len__"):
        given = list(given) if isinstance(given, Iterable) else np.asarray(given)
    name = _label(given, table) or f"({role})"
    column = outcome_column(name, paired(name, given, table.index), task)
    if len(column) != table.rows:
        raise DataError(
            f"the table has {figure(table.rows)} rows, but "
            + option(role)
            + f" has {figure(len(column))} values"
        )
    if name not in table.places:
        return column, False
    try:
        namesake = outcome_column(name, table.source(name), task)
    except DataError:  # such as words, from which the amounts were derived
        return column, False
    if namesake == column:
        return column, True
    # An index shows that a recoding, such as `~y`, is no shuffle. Nothing else does.
    indexed = table.index is not None and hasattr(given, "iloc")
    if _sorted(namesake) == _sorted(column) and not (indexed and is_recoding(namesake, column)):
        raise DataError(
            option(role)
            + f" holds the values of column {name!r} in another order: give "
            + option(role, name)
            + " for the table's own, or pair them by position with .to_numpy()",
            column=name,
        )
    return column, False


def _label(values: Any, table: RawTable) -> str | None:
    """The name that a series, or a frame of one column, brings along."""
    label = getattr(values, "name", None)
    if len(getattr(values, "shape", ())) == 2 and hasattr(values, "columns"):
        label = next(iter(table_of(values).names), None)
    elif hasattr(values, "num_chunks"):
        label = getattr(values, "_name", None)  # Arrow has no public word for it
    elif isinstance(label, int | np.integer) and isinstance(table.names, Unnamed):
        label = f"x{label}" if f"x{label}" in table.places else None
    return label if isinstance(label, str) else None


def _sorted(column: Column) -> Column:
    return column.take(keys(column).argsort())
