"""What a user's function of predictions gives, made into the stats and schema of a new tree.

As with `leaf`, a float is an amount and anything else is a label, but whole numbers that meet a
regression tree are amounts: `round` and `max(y, 0)` must not make a classifier of one.
"""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import repeat
from math import isinf
from typing import Any

import numpy as np
from attrs import evolve

from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import tree_table
from funtree.core.schema import Schema, Task
from funtree.core.stats import Counts, Moments, Stats, with_predictions
from funtree.core.values import Value, check_alike, in_order, is_missing, kind, kind_of, plain
from funtree.core.verdicts import Verdict
from funtree.errors import TreeError


def check_operands(purpose: str, trees: Iterable[TreeOrModel], using: object) -> None:
    """Refuse what is no function, and trees whose leaves have no one prediction to give it."""
    if not callable(using):
        raise ValueError(f"using must be a function of predictions, not {using!r}")
    if any(tree_table(tree_of(each)).has_equations for each in trees):
        raise TreeError(
            f"{purpose} needs constant leaves: a linear leaf predicts differently for each row"
        )


def result_of(using: Callable[[Any], Any], given: Any) -> Value:
    """What the function gives, if a leaf can predict that."""
    found = using(given)
    found = plain(found[()] if isinstance(found, np.ndarray) else found)  # as np.where gives
    result = float(found) if type(found) in (Fraction, Decimal) else found
    if kind_of(result) is None or is_missing(result) or (type(result) is float and isinf(result)):
        raise TreeError(
            f"using gave {found!r} for {given!r}, but a leaf predicts a label or a finite number"
        )
    return result


def task_for(results: Sequence[Value], *, from_amounts: bool = False) -> Task:
    """Whether some results are labels or amounts. They must be of one kind.

    Just 0 and 1, as from `int(score > 0)`, are labels wherever they come from.
    """
    by_type = {type(each): each for each in results}
    check_alike("the results of using", by_type.values())
    are_amounts = float in by_type or (from_amounts and int in by_type and set(results) != {0, 1})
    return "regression" if are_amounts else "classification"


def uncounted(
    results: Sequence[Value], arities: Sequence[int], sources: Sequence[Stats]
) -> list[Stats]:
    """Stats of no rows for each node of a tree, given what its leaves predict from left to right.

    As in `branch`, an inner node has the stats of its first child. If the results are among the
    labels of one of the `sources`, its others stay too: a vote knows a class that never wins it.
    """
    own, made = set(results), list[Stats]()
    known = [each.labels for each in sources if each.task == "classification"]
    fuller = [each for each in known if kind(each[0]) == kind(results[0]) and own <= set(each)]
    if task_for(results, from_amounts=len(known) < len(sources) and not fuller) == "regression":
        made += with_predictions([Moments(0, 0, 0)] * len(own), map(float, own), None, repeat(None))
    else:
        labels = max(fuller, key=len, default=tuple(in_order(own)))
        made += map(Counts(labels, [0] * len(labels)).with_verdict, map(Verdict, own))
    stats = dict(zip(own, made, strict=True))
    is_leaf = np.equal(arities, 0)
    leaves_before = np.cumsum(is_leaf) - is_leaf
    return [stats[results[place]] for place in leaves_before.tolist()]


def for_task(schema: Schema, task: Task) -> Schema:
    """The schema for a tree of this task. One of another task does not predict its target."""
    return schema if schema.task in (None, task) else without_target(schema, task)


def without_target(schema: Schema, task: Task) -> Schema:
    """The schema for a tree that predicts no column of the table."""
    ignored = (*schema.ignored, *filter(None, [schema.target]))
    return evolve(schema, target=None, task=task, ignored=ignored)
