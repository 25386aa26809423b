"""How a table becomes rows to learn from: the decisions, and how a batch applies them.

The options give each column its role. The summaries of the whole table then give the target's task
and classes, the levels of each column of categories, the features to leave out, and the notes.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import starmap
from typing import Any, final
from unicodedata import normalize

import numpy as np
from attrs import frozen
from toolz import groupby, mapcat

from funtree.core.schema import Task
from funtree.core.values import Value, in_order, sort_key
from funtree.data.columns import (
    MISSING,
    Categories,
    Column,
    Numbers,
    as_categories,
    compacted,
    from_array,
    from_codes,
    tidied,
)
from funtree.data.dataset import the_target
from funtree.data.decimals import unrounded
from funtree.data.ids import is_id, says_id
from funtree.data.notation import as_categorical, as_numbers, check_not_numbers, inferred
from funtree.data.orders import in_declared_order
from funtree.data.roles import Roles
from funtree.data.sources import (
    cells_of,
    column_of,
    listed,
)
from funtree.data.summaries import (
    AMBIGUOUS,
    FeatureSummary,
    LevelCounts,
    TableSummary,
    TargetSummary,
)
from funtree.data.text import FEW, Text, is_amount, is_number
from funtree.errors import DataError, at_row, option
from funtree.support.figures import figure

MAX_CLASSES = 5_000  # every node holds a mass for each

_OPENING = 4 * MAX_CLASSES


@final
@frozen
class Plan:
    """The features that are learnt from, and what is worth saying about the table.

    `labels` are the target's classes, and there are none for regression. `categories` has a column
    with its levels and no row for each feature that holds categories.
    """

    features: tuple[str, ...]
    labels: tuple[Value, ...]
    categories: Mapping[str, Categories]
    notes: tuple[str, ...]


def labels_from(target: TargetSummary, roles: Roles) -> tuple[Value, ...]:
    """The target's classes, in order; none if it holds amounts."""
    name = target.name
    if target.missing == target.rows:
        raise DataError(
            f"{the_target(name)} is missing in all {figure(target.rows)} rows", column=name
        )
    if target.missing and not roles.drop_unlabelled:
        rows = "1 row has" if target.missing == 1 else f"{figure(target.missing)} rows have"
        raise DataError(
            f"{rows} no {the_target(name).removeprefix('the ')}, the first being "
            + at_row(target.first_missing + 1)
            + ": fill it in, or leave such rows out with "
            + option("drop_unlabelled", True),
            column=name,
        )
    if (roles.task or _task_of(target)) == "regression":
        if target.kind != "number":
            raise DataError(
                f"regression needs numbers, but {the_target(name)} holds {target.kind} values",
                column=name,
            )
        return ()
    if len(target.distinct) > MAX_CLASSES:
        raise _too_many_classes(name, len(target.distinct), more=target.cut_short)
    return tuple(in_order(target.distinct))


def check_opening_classes(target: TargetSummary) -> None:
    """Refuse a target of text as soon as some of its rows hold far too many classes."""
    if target.kind == "text" and len(target.distinct) > 2 * MAX_CLASSES:
        raise _too_many_classes(target.name, 2 * MAX_CLASSES, more=True)


def plan_from(
    summary: TableSummary,
    roles: Roles,
    sources: Mapping[str, Any],
    *,
    counters: Sequence[str] = (),
    leaks: Sequence[str] = (),
) -> Plan:
    """The plan, given the summary of all the rows.

    `sources` are the features as their table holds them, of which only the types matter.
    `counters` and `leaks` are features to leave out, of kinds that only a table in memory can have.
    """
    target, summaries = summary.target, summary.features
    labels = labels_from(target, roles)
    undeclared = [each for name, each in summaries.items() if name not in roles.categorical]
    for each in undeclared:
        _check_text(each, sources[each.name])

    rows = target.rows - target.missing
    ids = [each.name for each in undeclared if each.name not in roles.kept and is_id(each, rows)]
    reasons = dict.fromkeys([*ids, *counters], "it looks like an id")
    reasons |= dict.fromkeys(leaks, "the target seems to be made from it")
    if len(reasons) == len(roles.features):  # nothing else is there to learn from
        reasons = {}
    if target.name in roles.features and target.name not in roles.kept:
        reasons[target.name] = "the target has its name, and so seems to be made from it"

    categories = {
        name: _levels(each)
        for name, each in summaries.items()
        if name not in reasons and each.categorical
    }
    for name in filter(roles.features.__contains__, roles.orders):
        met = categories.get(name, Categories(name, np.empty(0, np.int32), ()))
        categories[name] = in_declared_order(met, roles.orders[name])
    classes = Categories(target.name, np.empty(0, np.int32), labels)
    notes = (
        *starmap(_left_out, reasons.items()),
        *_id_as_target(target, roles, labels),
        *mapcat(_twins, [*categories.values(), classes]),
        *mapcat(_numbers_as_text, undeclared),
    )
    return Plan(
        tuple(name for name in roles.features if name not in reasons), labels, categories, notes
    )


def feature_column(name: str, values: Any, roles: Roles) -> Column:
    """A batch of a feature. It shares no array with the caller's table."""
    cells = cells_of(name, values)
    if isinstance(cells, Text):
        return as_categorical(cells) if name in roles.categorical else inferred(cells)
    if isinstance(cells, np.ndarray) and cells.dtype == np.float64:
        cells = cells.copy()
    column = tidied(column_of(name, cells))
    return as_categories(column) if name in roles.categorical else column


def outcome_column(name: str, values: Any, task: Task | None) -> Column:
    """A batch of a target or of weights. A narrow float stands for the decimal that prints it."""
    if task != "regression":
        _check_opening(name, values)
    cells = cells_of(name, values)
    if isinstance(cells, Text):
        if task == "regression":
            return as_numbers(cells, ": correct it, or list it in " + option("missing"))
        return as_categorical(cells) if task else inferred(cells)
    if isinstance(cells, np.ndarray) and cells.dtype.kind == "f":
        if cells.itemsize < 8:
            distinct, codes = np.unique(cells, return_inverse=True)
            return Numbers(name, distinct.astype(str).astype(np.float64)[codes])
        cells = cells.copy()
    column = tidied(column_of(name, cells))
    return column if task == "classification" else unrounded(column, values)


def as_target(column: Column, task: Task | None) -> Column:
    """An `outcome_column` as a target: finite, and for regression as numbers where it can be."""
    name, numeric = column.name, column.kind in ("number", "boolean")
    if task == "regression" and numeric and isinstance(column, Categories):
        column = from_codes(name, column.codes, [+level for level in column.levels])
    if isinstance(column, Numbers) and (infinite := np.isinf(column.values)).any():
        where = at_row(infinite.argmax() + 1)
        raise DataError(f"{the_target(name)} is infinite in " + where, column=name)
    return column


def as_classes(target: Column, labels: tuple[Value, ...], *, ordered: bool = False) -> Column:
    """A batch of the target, or of an `ordered` feature, under the whole table's levels, if any."""
    if not labels:
        return target
    own = as_categories(target)
    if own.levels == labels:
        return Categories(own.name, own.codes, labels, ordered)
    places = {label: place for place, label in enumerate(labels)}
    recode = np.array([*(places.get(level, MISSING) for level in own.levels), MISSING], np.int32)
    return Categories(own.name, recode.take(own.codes), labels, ordered)


def _task_of(target: TargetSummary) -> Task:
    name, distinct = target.name, len(target.distinct)
    if target.categorical:
        return "classification"
    if target.kind != "number":
        raise DataError(
            f"{the_target(name)} holds {target.kind} values: name another target, "
            "or give " + option("task", "classification") + " to make each a class",
            column=name,
        )
    if target.fractional or distinct >= AMBIGUOUS.stop:
        return "regression"
    if distinct in AMBIGUOUS:
        either = option("task", "classification") + " or " + option("task", "regression")
        raise DataError(
            f"{the_target(name)} holds {distinct} distinct whole numbers, which may be "
            "classes or amounts: give " + either,
            column=name,
        )
    return "classification"


def _check_opening(name: str, values: Any) -> None:
    """Refuse a long text target whose first cells already hold too many classes, before sorting."""
    cells = values.cells if isinstance(values, Text) else values
    if isinstance(cells, Mapping) or not hasattr(cells, "__getitem__") or len(cells) <= _OPENING:
        return
    head = cells[:_OPENING]
    opening = Text(name, head).encoded if isinstance(values, Text) else cells_of(name, head)
    if isinstance(opening, np.ndarray) and opening.dtype.kind in "OUT":
        opening = from_array(name, opening)
    if isinstance(opening, Categories) and opening.kind == "text":
        words = list(dict.fromkeys(map(str.strip, compacted(opening).levels)))
        if len(words) > 2 * MAX_CLASSES and sum(map(is_number, words[::100])) < len(words) / 200:
            raise _too_many_classes(name, 2 * MAX_CLASSES, more=True)


def _too_many_classes(name: str, count: int, *, more: bool) -> DataError:
    return DataError(
        f"{the_target(name)} has {'over ' * more}{figure(count)} classes, and the limit is "
        f"{figure(MAX_CLASSES)}: name another target, or give "
        + option("task", "regression")
        + " if it holds amounts",
        column=name,
    )


def _check_text(summary: FeatureSummary, source: Any) -> None:
    """Look for numbers in text that has a type. That of a text file has been `inferred` already."""

    def is_declared() -> bool:
        from funtree.data.frames import is_categorical

        return is_categorical(source)

    if isinstance(summary, LevelCounts) and summary.kind == "text" and not isinstance(source, Text):
        check_not_numbers(summary, is_declared)


def _levels(summary: FeatureSummary) -> Categories:
    """A feature of categories, with its levels in order and no row."""
    name = summary.name
    if not isinstance(summary, LevelCounts):
        way_out = option("ignore") + ", or give more " + option("memory")
        count = "over " * (len(summary.hashes) == summary.limit) + figure(len(summary.hashes))
        message = f"column {name!r} has {count} categories, which do not fit: name it in "
        raise DataError(message + way_out, column=name)
    levels = summary.held()
    if not summary.ordered:
        levels = sorted(levels, key=None if summary.kind == "text" else _words_last)
    return Categories(name, np.empty(0, np.int32), tuple(levels), summary.ordered)


def _words_last(level: Value) -> tuple[bool, Any]:
    """The order of levels among which, in held-out rows, there may be words beside the codes."""
    return isinstance(level, str), sort_key(level)


def _left_out(name: str, reason: str) -> str:
    """The note on a column that is no feature, though no option said so."""
    return f"column {name!r} is left out, as {reason}: to use it, give " + option("keep", name)


def _id_as_target(target: TargetSummary, roles: Roles, labels: Sequence[Value]) -> Iterator[str]:
    """A note on an id that was taken for amounts, as it is if it happens to be the last column."""
    if not (roles.task or labels or target.fractional) and says_id(target.name):
        yield f"{the_target(target.name)} looks like an id: name another with " + option("target")


def _twins(column: Categories) -> Iterator[str]:
    """Notes on categories that differ only in letter case, in their last mark, or invisibly."""
    if column.kind != "text":
        return
    for how, key in _SLIGHT_DIFFERENCES:
        if len(set(map(key, column.levels))) < len(column.levels):
            groups = groupby(key, column.levels).values()
            alike = [level for group in groups if len(group) > 1 for level in group]
            yield (
                f"column {column.name!r} has categories that differ only in {how}, "
                f"and they are kept apart: {listed(alike)}"
            )


def _numbers_as_text(column: FeatureSummary) -> Iterator[str]:
    """A note on text that is probably numbers."""
    if not isinstance(column, LevelCounts) or column.kind != "text":
        return
    levels = column.held()
    if len(levels) > FEW and all(map(is_amount, levels)):
        yield (
            f"column {column.name!r} holds numbers as text, so each of the {figure(len(levels))} "
            "is a category: convert it to numbers, or name it in " + option("categorical")
        )


def _as_seen(word: str) -> str:
    return " ".join(normalize("NFC", word).split())


def _unpunctuated(word: str) -> str:
    return word.rstrip(".。,，;；") or word


_SLIGHT_DIFFERENCES: tuple[tuple[str, Callable[[str], str]], ...] = (
    ("letter case", str.casefold),
    ("spaces or Unicode form", _as_seen),
    ("the punctuation that ends them", _unpunctuated),
)
