"""From any table to a Dataset: give each column its role, then understand it."""

import warnings
from collections.abc import Set
from itertools import starmap
from typing import Any

import numpy as np
from attrs import evolve
from toolz import mapcat

from funtree.core.schema import Task
from funtree.core.verdicts import Objective
from funtree.data.columns import Categories, Column, Numbers, as_categories, tidied
from funtree.data.dataset import Dataset, Unnamed, as_weights, task_for
from funtree.data.leaks import deciders, ids, is_source, is_suspect
from funtree.data.notes import left_out, numbers_as_text, suspect, twins
from funtree.data.plan.notation import FEW, as_categorical, check_strays, understood
from funtree.data.roles import check_task_name, column_for, named_in, target_in
from funtree.data.sources import (
    Names,
    by_columns,
    cells_of,
    column_of,
    is_name,
    table_of,
)
from funtree.data.targets import as_target, labelled_rows
from funtree.data.text import Text
from funtree.data.words import is_code, is_number, is_quantity
from funtree.errors import DataError, DataWarning, option
from funtree.stage import stage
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
    drop_unlabelled: bool = False,
    objective: Objective | None = None,
) -> Dataset:
    """A DataFrame, mapping of columns, list of rows or 2-D array as a Dataset.

    `target` and `weight` are each a column's name or the values themselves. The target is by
    default the last column that has no other role. pandas series are paired with the rows by their
    index, and anything else by position.

    Two kinds of column are left out with a note, unless `keep` or `categorical` names them, or no
    other feature is there. An *id* has nine distinct cells in ten: text in ten rows or more, or
    text or whole numbers under a name such as `id`, `row_no` or `编号`. The *source* of a target
    that is given as values is the column that shares its name or its cells or, in 20 rows or more,
    holds them in another form, such as their logarithms or codes. A nameless array of `price > 100`
    may be a true rule, so `price` stays, with a note. Nothing shows where one of `price / area`
    came from, so `ignore` such columns yourself.

    `objective` is one of `funtree.objectives`, and settles the task if that is not given.

    >>> data = dataset({"size": [1, 2, 9], "kind": ["a", "a", "b"]})
    >>> len(data), data.target.name, data.task
    (3, 'kind', 'classification')
    """
    task = task or task_for(objective)
    data = assemble(table, target, task, categorical, ignore, weight, drop_unlabelled, keep)
    return announced(data.with_objective(objective))


def announced(data: Dataset) -> Dataset:
    """The Dataset, once its notes have reached the caller of a stage as warnings."""
    for note in data.notes:
        warnings.warn(note, DataWarning, stacklevel=4)
    return data


def assemble(
    source: Any,
    target: Any,
    task: Task | None,
    categorical: Names,
    ignore: Names,
    weight: Any,
    drop_unlabelled: bool,
    keep: Names = (),
) -> Dataset:
    """The work of `dataset`, without the warnings."""
    check_task_name(task)
    if isinstance(source, Dataset):
        raise DataError("this is already a Dataset: dataset() takes the table that it came from")
    copied = type(source) is np.ndarray and source.ndim == 2
    table = table_of(by_columns(source) if copied else source)
    if not table.rows:
        raise DataError("the table has no rows")
    ignored, nominal, kept = named_in(table.names, ignore, categorical, keep)
    weights, weight_name = None, None
    if weight is not None:
        weights, own = column_for("weight", weight, table, "regression")
        weight_name = weights.name if own else None
    free = [name for name in table.names if name not in ignored and name != weight_name]
    if target is None or is_name(target):
        target = target_in(table.names, target, ignored, weight_name)
        task = task or ("classification" if target in nominal else None)
    columns = {name: table.source(name) for name in free}
    if weight_name in kept:
        columns = {n: table.source(n) for n in table.names if n in columns or n == weight_name}
    texts = [values for values in columns.values() if isinstance(values, Text)]
    threads = thread_count(None, cells=table.rows * len(texts) * (table.rows > _SHORT))
    mapped(lambda text: text.is_repetitive and text.encoded, texts, threads)  # each keeps its own
    outcome, own = column_for("target", target, table, task)
    if own:
        columns.pop(outcome.name, None)
    elif outcome.name in kept:
        outcome = evolve(outcome, name="(target)")
    labelled = labelled_rows(outcome, drop=drop_unlabelled)
    outcome = as_target(outcome, task)
    weights = None if weights is None else as_weights(weights, labelled)
    features = mapped(
        lambda name: _feature(name, columns[name], nominal=name in nominal, copied=copied),
        columns,
        threads,
    )
    data = Dataset(tuple(features), outcome, weights, header=table.names)
    if labelled is not None:
        data = data.take(labelled)
        data = evolve(data, features=tuple(map(tidied, data.features)))
    reasons, suspects = _giveaways(data, derived=not own, kept=kept | (nominal - {outcome.name}))
    features = [column for column in data.features if column.name not in reasons]
    worded = [column for column in data.features if isinstance(column, Categories)]
    notes = [
        *table.notes,
        *starmap(left_out, reasons.items()),
        *map(suspect, suspects),
        *mapcat(twins, [*(c for c in worded if c.name not in reasons), outcome]),
        *mapcat(numbers_as_text, (c for c in worded if c.name not in nominal)),
    ]
    return evolve(data, features=tuple(features), notes=tuple(notes))


def _giveaways(data: Dataset, *, derived: bool, kept: Set[str]) -> tuple[dict[str, str], list[str]]:
    """The features to leave out, and why; and those that stay, but are suspect.

    A `derived` target was given as values of its own.
    """
    target, named = data.target, not isinstance(data.header, Unnamed)
    features = [column for column in data.features if column.name not in kept]
    reasons = dict.fromkeys(ids(features, named=named), "it looks like an id")
    suspects = []
    for column in deciders(target, features) if derived else ():
        if is_source(target, column, named=named):
            reasons[column.name] = "the target seems to be made from it"
        elif named and len(data.features) > 1 and is_suspect(target, column):
            suspects.append(column.name)
    if len(reasons) == len(data.features):  # nothing else is there to learn from
        reasons = {}
    if any(column.name == target.name for column in features):
        reasons[target.name] = "the target has its name, and so seems to be made from it"
    return reasons, [name for name in suspects if name not in reasons]


def _feature(name: str, values: Any, *, nominal: bool, copied: bool) -> Column:
    if copied and not nominal and values.dtype.kind == "f":  # a wide array has thousands of these
        return Numbers(name, values.astype(np.float64, copy=False))
    cells = cells_of(name, values)
    if isinstance(cells, Text):
        return as_categorical(cells) if nominal else understood(cells)
    if isinstance(cells, np.ndarray) and cells.dtype == np.float64 and not copied:
        cells = cells.copy()
    column = tidied(column_of(name, cells))
    if nominal:
        return as_categories(column)
    if isinstance(column, Categories) and column.kind == "text":
        check_not_numbers(column, values)
    return column


def check_not_numbers(column: Categories, source: object) -> None:
    """Refuse numbers that a frame holds as text because of a few stray cells."""
    words = dict(enumerate(map(str.strip, column.levels)))
    numbers = sum(map(is_number, words.values()))
    if 2 * numbers <= len(words) or any(map(is_code, words.values())):
        return
    if numbers <= 2 * FEW and not any(map(is_quantity, words.values())):
        return  # the frame says that this is text, and it may well be
    from funtree.data.frames import is_categorical

    if not is_categorical(source):
        either = option("categorical") + " or " + option("ignore")
        way_out = f": convert the column, or name {column.name!r} in " + either
        text = Text(column.name, column)
        check_strays(text, words, is_number, "numbers written as text", way_out)
