"""From the survey of a table to its columns, ids and notes: the decisions that `read` makes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from attrs import evolve
from toolz import mapcat

from funtree.core.schema import Feature
from funtree.data.arrays import from_cells
from funtree.data.assemble import check_not_numbers
from funtree.data.columns import Categories, Column, categories, feature_of
from funtree.data.leaks import ID_ROWS, NEARLY_ALL, says_id
from funtree.data.notes import left_out, numbers_as_text, twins
from funtree.data.targets import MAX_CLASSES, as_target
from funtree.data.words import is_number
from funtree.errors import DataError, option
from funtree.kernels.tally import Ints
from funtree.large.blocks import Layout
from funtree.large.budget import Budget
from funtree.large.codings import GAP, TOP, CategoryCoding, Coding, IntegerCoding, measure_for
from funtree.large.distinct import distinct_count
from funtree.large.roles import Roles
from funtree.large.survey import Levels, Span, Survey


class Understanding(NamedTuple):
    layout: Layout
    features: tuple[Feature, ...]
    missing: tuple[int, ...]  # cells of each feature
    notes: tuple[str, ...]


def understand(survey: Survey, roles: Roles, schema: Any, budget: Budget) -> Understanding:
    """How a table is to be held, and what is worth saying about it."""
    if not survey.rows:
        labelled = f" with a target {roles.target!r}" if roles.drop_unlabelled else ""
        raise DataError(f"the table has no rows{labelled}")
    target, seen = _target(survey, roles), survey.columns
    suspects = [name for name in seen if name not in roles.kept | roles.nominal]
    ids = [name for name in suspects if _is_id(name, seen[name], survey.rows, budget.levels)]
    ids = ids if len(ids) < len(seen) else []  # nothing else is there to learn from
    listed = {
        name: _coding(name, each, schema.field(name).type, budget)
        for name, each in seen.items()
        if name not in ids or each.hashes is None
    }
    digests = {name: coding.column(_digest(seen[name], coding)) for name, coding in listed.items()}
    for name, digest in digests.items():
        if name not in roles.nominal and not pa.types.is_dictionary(schema.field(name).type):
            _check_text(digest)
    names = [name for name in seen if name not in ids]
    notes = (
        *(left_out(name, "it looks like an id") for name in ids),
        *mapcat(twins, [*map(digests.__getitem__, names), target]),
        *mapcat(numbers_as_text, (digests[name] for name in digests if name not in roles.nominal)),
    )
    labels = target.levels if isinstance(target, Categories) else ()
    bins = budget.bins(len(names), channels=2 + (len(labels) or 2))
    edges = tuple(_edges(seen[name], listed[name], bins) for name in names)
    layout = Layout(
        tuple(listed[name] for name in names), edges, roles.target, labels, roles.weight
    )
    missing = tuple(survey.rows - seen[name].known for name in names)
    return Understanding(layout, tuple(_features(names, digests, missing)), missing, notes)


def _target(survey: Survey, roles: Roles) -> Column:
    distinct = from_cells(roles.target, list(survey.outcomes))
    if len(distinct) > MAX_CLASSES and roles.task == "classification":
        raise DataError(
            f"the target {roles.target!r} has more classes than the limit of {MAX_CLASSES:,}: "
            "name another target, or give " + option("task", "regression") + " if it holds amounts"
        )
    return as_target(distinct, roles.task)


def _is_id(name: str, seen: Span | Levels, rows: int, most: int) -> bool:
    if isinstance(seen, Span):
        if seen.hashes is None:
            return False
        needed = max(2, NEARLY_ALL * seen.known)
    else:
        text = seen.order is None and isinstance(next(iter(seen.counts), None), str)
        if not text or seen.known < (2 if says_id(name) else ID_ROWS):
            return False
        needed = max(rows / 3, NEARLY_ALL * seen.known)
        if seen.hashes is None:
            return len(seen.counts) >= needed
    low, high = distinct_count(seen.hashes, most)
    if low < needed <= high:
        raise DataError(
            f"column {name!r} has so many distinct cells that it may be an id: name it in "
            + option("ignore")
            + " or "
            + option("keep")
        )
    return low >= needed


def _coding(name: str, seen: Span | Levels, arrow_type: Any, budget: Budget) -> Coding:
    if isinstance(seen, Span):
        coding = measure_for(name, arrow_type)
        return (
            evolve(coding, huge=coding.is_huge(seen.ends))
            if type(coding) is IntegerCoding
            else coding
        )
    if seen.hashes is not None:
        raise DataError(
            f"column {name!r} has over {budget.levels:,} categories: name it in "
            + option("ignore")
            + ", or give more "
            + option("memory")
        )
    if seen.order is not None:
        return CategoryCoding(name, seen.order, ordered=True)
    return CategoryCoding(name, categories(name, np.empty(0, np.intp), seen.counts).levels)


def _digest(seen: Span | Levels, coding: Coding) -> Ints:
    """The keys of a few cells that show all of a column's kind, levels and range."""
    if isinstance(seen, Span):
        return seen.ends
    assert isinstance(coding, CategoryCoding)
    return np.arange(len(coding.levels))


def _edges(seen: Span | Levels, coding: Coding, bins: int) -> Ints:
    if isinstance(seen, Span):
        return quantile_edges(seen.sample, bins)
    return np.append(GAP, _digest(seen, coding))


def _features(
    names: list[str], digests: dict[str, Column], missing: tuple[int, ...]
) -> Iterator[Feature]:
    for name, gaps in zip(names, missing, strict=True):
        yield evolve(feature_of(digests[name]), gaps=gaps > 0)


def _check_text(digest: Column) -> None:
    """Refuse numbers with a few strays. The digest's row of a stray means nothing to a user."""
    if isinstance(digest, Categories) and digest.kind == "text":
        try:
            check_not_numbers(digest, None)
        except DataError:
            stray = next(word for word in digest.levels if not is_number(word.strip()))
            raise DataError(
                f"column {digest.name!r} holds {stray[:60]!r} among numbers written as text: "
                "convert the column, or name it in "
                + option("categorical")
                + " or "
                + option("ignore")
            ) from None


def quantile_edges(sample: Ints, bins: int) -> Ints:
    """Edges that divide a sample evenly. A key that fills more than a bin gets one to itself."""
    known = np.sort(sample[sample != GAP])
    picks = known[np.arange(bins) * len(known) // bins] if len(known) else known
    keys, times = np.unique(picks, return_counts=True)
    return np.unique(np.concatenate([[GAP, TOP], keys, keys[times > 1] - 1]))
