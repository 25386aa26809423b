"""Notes on cells that training never met: missing ones, new categories, and values out of range.

They are written from counts that add up, so rows that are read in batches get the notes that they
would get all at once.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, reduce
from itertools import compress
from math import isnan
from operator import add
from typing import TypeAlias, TypeVar, final

import numpy as np
from attrs import field, frozen
from toolz import merge_with

from funtree.core.model import TreeOrModel, needs, tree_of
from funtree.core.nodes import tree_table
from funtree.core.schema import Feature
from funtree.core.values import Value, plain, sort_key
from funtree.core.wording import format_value
from funtree.data.columns import Categories, Column, Mask, Numbers, Ranks, Rows
from funtree.errors import warn
from funtree.routing.equations import equation_arrays
from funtree.routing.router import surely_complete
from funtree.support.figures import counted, figure

Asked: TypeAlias = Callable[[str, Mask], int]  # how many of some rows were asked about a feature
T = TypeVar("T")

_MOST_CATEGORIES = 1000  # that are remembered, or a column of ids would fill the memory
_SAMPLE = 256  # cells


def _first(categories: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(categories))[: _MOST_CATEGORIES + 1])


@final
@frozen
class _Counts:
    """Of the cells of one column."""

    feature: Feature
    filled: int
    missing: int  # and not filled
    outside: int  # the training range
    categories: tuple[str, ...] = field(converter=_first)  # new ones, as they are printed
    new: int  # the cells that hold those, and those missing where training had none
    defaulted: int | None  # of the new cells; `None` where rows take no one branch

    def __add__(self, other: "_Counts") -> "_Counts":
        return _Counts(
            self.feature,
            self.filled + other.filled,
            self.missing + other.missing,
            self.outside + other.outside,
            self.categories + other.categories,
            self.new + other.new,
            None if self.defaulted is None else self.defaulted + (other.defaulted or 0),
        )


@final
@frozen
class Novelty:
    """What is new to a tree in so many rows, by column."""

    rows: int = 0
    columns: Mapping[str, _Counts] = field(factory=dict)

    def __add__(self, other: "Novelty") -> "Novelty":
        columns = merge_with(lambda each: reduce(add, each), self.columns, other.columns)
        return Novelty(self.rows + other.rows, columns)

    def note(self) -> None:
        for name, counts in self.columns.items():
            for note in _notes(counts, self.rows):
                warn(f"column {name!r} {note}")


def novelty(
    subject: TreeOrModel,
    rows: int,
    given: Mapping[str, Column],
    filled: Mapping[str, Column],
    asked: Asked | None,
    is_batch: bool,
) -> Novelty:
    """What is new in the columns that a tree reads, as they were given and after any filling.

    Unless the rows are a batch of more, cells that are too few for a note may go uncounted.
    """
    table = tree_table(tree_of(subject))
    # A new cell that an equation reads matters whether or not its row takes a default branch.
    in_terms = {s.feature for s in equation_arrays(table).slots} if table.has_equations else ()
    features = {
        name: feature
        for name, feature in needs(subject).items()
        # A bare tree's only note is on a column that is all new, so this spares a pass.
        if feature.gaps is not None or not _starts_with_a_number(filled[name])
    }
    complete, columns = surely_complete(map(filled.__getitem__, features)), {}
    for name, feature in features.items():
        column, own = filled[name], None if name in in_terms else asked
        is_full = complete and isinstance(column, Numbers)
        missing = np.zeros(len(column), bool) if is_full else column.missing()
        columns[name] = _counts(feature, given[name], column, missing, own, is_batch)
    return Novelty(rows, columns)


def noted(batches: Iterable[tuple[T, Novelty]]) -> Iterator[T]:
    """The answers for each batch, and after the last of them the notes on all."""
    total = Novelty()
    for answers, new in batches:
        total += new
        yield answers
    total.note()


def _starts_with_a_number(column: Column) -> bool:
    return isinstance(column, Numbers) and len(column) > 0 and not isnan(column.values[0])


def _counts(
    feature: Feature,
    given: Column,
    column: Column,
    missing: Mask,
    asked: Asked | None,
    is_batch: bool,
) -> _Counts:
    new = missing if feature.kind is not None and not feature.gaps else np.zeros_like(missing)
    categories: Iterable[str] = ()
    if feature.levels and isinstance(column, Categories):
        unseen = np.array([*(level not in feature.categories for level in column.levels), False])
        if unseen.any():
            new = new | unseen[column.codes]
            met = np.bincount(column.codes[~missing], minlength=len(unseen)) > 0
            categories = map(format_value, compress(column.levels, unseen & met))
    count = _count(new)
    return _Counts(
        feature,
        filled=0 if column is given else _count(given.missing()),
        missing=_count(missing),
        outside=_outside(feature, column, is_batch),
        categories=categories,
        new=count,
        defaulted=None if asked is None else count and asked(feature.name, new),
    )


def _count(cells: Mask) -> int:
    return int(np.count_nonzero(cells))


def _outside(feature: Feature, column: Column, is_batch: bool) -> int:
    if feature.gaps is None or feature.range is None or isinstance(column, Categories):
        return 0  # the range of a bare tree's feature is only that of its thresholds
    if column.kind != feature.kind:
        return 0  # a column without any cell is held as numbers, whatever the feature is
    if not is_batch and len(column) > 16 * _SAMPLE:  # a sample clears nearly every column
        sample = column.take(_sampled(len(column)))
        known = _SAMPLE - _count(sample.missing())
        if 4 * _beyond(feature.range, sample) < known and 2 * known > _SAMPLE:
            return 0
    return _beyond(feature.range, column)


@lru_cache(1)
def _sampled(rows: int) -> Rows:
    return np.random.default_rng(0).integers(rows, size=_SAMPLE)


def _beyond(ends: tuple[Value, Value], column: Numbers | Ranks) -> int:
    if isinstance(column, Numbers):
        low, high = ends
        return _count((column.values < low) | (column.values > high))
    low, high = (
        search(column.levels, sort_key(end), key=lambda level: sort_key(plain(level)))
        for search, end in zip((bisect_left, bisect_right), ends, strict=True)
    )
    codes = column.codes[column.codes >= 0]
    return _count((codes < low) | (codes >= high))


def _notes(counts: _Counts, rows: int) -> Iterator[str]:
    feature = counts.feature
    if counts.filled:
        yield f"is missing in {counted(counts.filled, 'row')}, and was filled in"
    if feature.range and 2 * counts.outside > rows - counts.missing:  # as in another unit
        span = " to ".join(map(format_value, feature.range))
        yield (
            f"is outside its training range, {span}, in {figure(counts.outside)} of "
            f"{counted(rows, 'row')}, and the tree takes such a cell for the nearer end"
        )
    # A bare tree cannot tell what training met, but it met something.
    is_news = counts.new == rows > 1 if feature.gaps is None else counts.new
    if is_news and counts.defaulted is None:
        yield " and ".join(_new_cells(counts))
    elif is_news and counts.defaulted:
        defaults = f"{figure(counts.defaulted)} of {counted(rows, 'row')} took a default branch"
        yield f"{' and '.join(_new_cells(counts))}: {defaults}"


def _new_cells(counts: _Counts) -> Iterator[str]:
    feature, categories = counts.feature, counts.categories
    if counts.missing and feature.kind is not None and not feature.gaps:
        unlike = "" if feature.gaps is None else ", though it was in none in training"
        yield f"is missing in {counted(counts.missing, 'row')}{unlike}"
    if len(categories) == 1:
        yield f"holds the new category {categories[0][:60]}"
    elif categories:
        over = "over " * (len(categories) > _MOST_CATEGORIES)
        number = figure(min(len(categories), _MOST_CATEGORIES))
        yield f"holds {over}{number} new categories, such as {categories[0][:60]}"
