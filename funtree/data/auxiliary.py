"""The columns that an objective reads beside the target, such as an event or the rewards.

A table of rewards has no target of its own. Each row's best action stands in that place.
"""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from math import lcm

import numpy as np

from funtree.core.schema import namesakes
from funtree.core.stats import Stats
from funtree.core.verdicts import Objective
from funtree.data.columns import MISSING, Categories, Column, Mask, Numbers, Ranks, as_array
from funtree.data.decimals import Integers, magnitude, scaled, wide_enough
from funtree.errors import DataError, at_row, option

BEST_ACTION = "best action"


def columns_read_by(
    objective: Objective | None, names: Sequence[str], *, target: object = None
) -> dict[str, str]:
    """Which of a table's columns is each of those that an objective reads."""
    found = {}
    for name in () if objective is None else objective.columns:
        alike = namesakes(name, names)
        if isinstance(target, str) and target in (alike or namesakes(name, [target])):
            raise DataError(
                f"the objective {objective} reads the column {name!r}, so that cannot be the "
                "target: name another with " + option("target"),
                column=name,
            )
        if len(alike) != 1:
            likely = alike or get_close_matches(name, names, n=1, cutoff=0.5)
            hint = f": did you mean {likely[0]!r}?" if likely else ""
            message = f"the objective {objective} reads the column {name!r}, which these rows lack"
            raise DataError(message + hint, column=name)
        found[name] = alike[0]
    return found


def read_by(objective: Objective, auxiliary: Iterable[Column]) -> list[Column]:
    """An objective's columns, in its own order."""
    by_name = {column.name: column for column in auxiliary}
    return [by_name[name] for name in objective.columns]


def check_cells(
    objective: Objective, target: Column, auxiliary: Iterable[Column], used: Mask | None
) -> None:
    """Refuse, by its row, a cell of the columns of an objective that is missing or unsuitable."""
    if not objective.columns:
        return
    used = np.ones(len(target), bool) if used is None else used
    read = read_by(objective, auxiliary)
    for column in read:
        if (missing := column.missing() & used).any():
            why = f", but the objective {objective} reads it in every row"
            if objective.actions:
                why = ": fill it in, or leave such rows out with " + option("drop_unlabelled", True)
            raise DataError(
                f"the {'reward' if objective.actions else 'column'} {column.name!r} is missing in "
                + at_row(missing.argmax() + 1)
                + why,
                column=column.name,
            )
    objective.check_rows({column.name: as_array(column) for column in (target, *read)}, used)


def best_actions(objective: Objective, auxiliary: Iterable[Column]) -> Categories:
    """Each row's best action; the first, on a tie. It is missing where any reward is."""
    columns = read_by(objective, auxiliary)
    for each in columns:
        if each.kind not in ("number", "boolean", None):
            message = f"the rewards {each.name!r} must be numbers, not {each.kind} values"
            raise DataError(message, column=each.name)
        if isinstance(each, Ranks):  # greedy splits, which are found in floats, would be blind
            message = f"the rewards {each.name!r} have more digits than a float: rescale them"
            raise DataError(message, column=each.name)
    rewards = np.array([as_array(column) for column in columns], float)
    codes = np.where(np.isnan(rewards).any(axis=0), MISSING, rewards.argmax(axis=0))
    return Categories(BEST_ACTION, codes.astype(np.int32), objective.actions)


def check_actions(root: Stats, objective: Objective) -> None:
    """Refuse a tree that may predict something for which the rows have no reward."""
    if root.task != "classification":
        raise DataError("rewards are for a tree that predicts actions, and this predicts numbers")
    for label in root.labels:
        if label not in objective.actions:
            raise DataError(f"the tree has the action {label!r}, which {objective} lacks")


def scaled_rewards(columns: Sequence[Column]) -> tuple[Integers, int]:
    """Rewards exactly, row by action: numerators that can be subtracted, and their denominator."""
    parts = [
        scaled(c if isinstance(c, Numbers) else Numbers(c.name, as_array(c).astype(float)))
        for c in columns
    ]
    unit = lcm(*(below for _, below in parts))
    bound = 2 * max(max(magnitude(above), 1) * (unit // below) for above, below in parts)
    rewards = [wide_enough(above, bound=bound) * (unit // below) for above, below in parts]
    return np.stack(rewards, axis=1), unit
