"""The columns of a table in memory that are no features, each given by name or as values.

They are the target, the weights, the exposure, and whatever an objective reads.
"""

from collections.abc import Collection, Iterable, Mapping
from numbers import Number
from typing import Any

import numpy as np
from attrs import evolve

from funtree.core.schema import Task
from funtree.core.verdicts import Objective
from funtree.data.auxiliary import columns_read_by
from funtree.data.columns import Column, keys
from funtree.data.dataset import Unnamed
from funtree.data.leaks import is_recoding
from funtree.data.plan import outcome_column
from funtree.data.sources import RawTable, is_name, paired, resolve, table_of
from funtree.errors import DataError, option
from funtree.objectives.regret import regret
from funtree.support.figures import counted, figure


def auxiliary_in(
    table: RawTable, objective: Objective | None, rewards: Any, target: Any
) -> tuple[Objective | None, tuple[Column, ...], Collection[str]]:
    """The objective or that of the rewards, its columns, and their names in the table."""
    if rewards is not None:
        check_beside_rewards(objective=objective)
        return _rewards_in(table, rewards if isinstance(rewards, Mapping) else {})
    read = columns_read_by(objective, table.names, target=target)
    task: Task | None = "regression" if objective is not None and objective.actions else None
    columns = (outcome_column(own, table.source(own), task) for own in read.values())
    named = (evolve(column, name=name) for column, name in zip(columns, read, strict=True))
    return objective, tuple(named), read.values()


def _rewards_in(
    table: RawTable, rewards: Mapping[Any, Any]
) -> tuple[Objective, tuple[Column, ...], Collection[str]]:
    numbered = [action for action, given in rewards.items() if isinstance(given, Number)]
    if 0 < len(numbered) < len(rewards):  # then it is no column's place, but meant as a constant
        raise DataError(f"the reward of {numbered[0]!r} is one number: give a column of it")
    names, columns, own = {}, {}, set()
    for action, given in rewards.items():
        column, is_own = outcome_in("rewards", given, table, "regression")
        names[action] = name = column.name if is_own else f"(reward of {action})"
        columns[name] = evolve(column, name=name)
        own |= {name} if is_own else set()
    objective = regret(names)
    return objective, tuple(columns[name] for name in dict.fromkeys(objective.columns)), own


def check_beside_rewards(**options: object) -> None:
    """Refuse any of these options that was given."""
    for name in (name for name, value in options.items() if value is not None):
        why = " stand for the target and its loss, and cannot be combined with "
        raise DataError("the columns of " + option("rewards") + why + option(name))


def amounts_in(role: str, given: Any, table: RawTable) -> tuple[Column | None, str | None]:
    """The weights or the exposure, if any, and their name if they are a column of the table."""
    if given is None:
        return None, None
    column, is_own = outcome_in(role, given, table, "regression")
    if is_own:
        return column, column.name
    # A Model would take another column of the same name for these.
    return evolve(column, name=f"({role})") if column.name in table.names else column, None


def outcome_in(role: str, given: Any, table: RawTable, task: Task | None) -> tuple[Column, bool]:
    """The target or the weights, and whether that is the table's own column of the same name."""
    if is_name(given):
        name = resolve(role, given, table.names)
        return outcome_column(name, table.source(name), task), True
    if not hasattr(given, "__len__"):
        given = list(given) if isinstance(given, Iterable) else np.asarray(given)
    name = _label(given, table) or f"({role})"
    if role == "target":
        _check_one_target(given, table)
    column = outcome_column(name, paired(name, given, table.index), task)
    if len(column) != table.rows:
        raise DataError(
            f"the table has {figure(table.rows)} rows, but "
            + option(role)
            + f" has {counted(len(column), 'value')}: give one for each row, or a column's name"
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


def _check_one_target(given: Any, table: RawTable) -> None:
    """Refuse a list of names, as in `frame[["y"]]`, and several columns of values."""
    shape: Any = getattr(given, "shape", ())
    each = "grow a tree for each"
    if len(shape) == 2 and shape[0] == table.rows and shape[1] > 1:
        raise DataError(f"a tree has one target, but {shape[1]} columns were given: {each}")
    if not isinstance(given, list | tuple) or not given:
        return
    if len(given) != table.rows and all(is_name(n) and n in table.places for n in given):
        others = f", and {each} of the others" * (len(given) > 1)
        raise DataError(
            "a tree has one target, and a list is taken for its values: give "
            + option("target", given[0])
            + f", without a list{others}"
        )
    if isinstance(given[0], list | tuple | set):
        raise DataError(
            "the target holds lists, but a row has one label or number: take one from each list, "
            f"or make a column for each item and {each}"
        )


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
