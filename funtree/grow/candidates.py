"""The splits of a table that a builder may choose among, each with its children's stats.

A feature's rows are sorted and summed once, a distinct value at a time. The left side of any split
is then a sum of those sums, and the right side is what remains. This is the plain, exact
statement of the thresholds and subsets that `cart`'s kernel searches in floats.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Literal, NamedTuple, TypeAlias, final, get_args

import numpy as np
from attrs import evolve, frozen

from funtree.core.questions import IsKnown, OneOf, Question
from funtree.core.stats import Stats
from funtree.core.values import Value
from funtree.data.columns import Categories, Column, is_nominal
from funtree.data.dataset import Dataset
from funtree.data.decimals import Integers
from funtree.errors import whole
from funtree.grow.cuts import questions_between
from funtree.grow.side_sums import Sides, sides_of
from funtree.grow.training import (
    feature_named,
    has_many_levels,
    level_sizes,
    presorted,
    training,
)
from funtree.kernels.pooling import MIN_LEVEL
from funtree.kernels.tally import MISSING_RANK, ROW, Keys
from funtree.objectives.plain import objective_of
from funtree.routing.spans import Indices, Spans
from funtree.stage import stage
from funtree.support.lazy import Lazy

Grouping: TypeAlias = Literal["subsets", "one"]


@final
@frozen
class Candidate:
    """A test, the child that missing and unseen cells take, and the stats of each child."""

    test: Question
    default: int
    parts: tuple[Stats, ...]


@stage
def candidates(
    data: Dataset,
    /,
    *,
    feature: str | None = None,
    categories: Grouping = "subsets",
    min_level: int = MIN_LEVEL,
) -> Sequence[Candidate]:
    """Every two-way split that `cart` would try, or only those of one `feature`.

    They come by column, and then from the lowest threshold up.

    Where a feature has missing cells, each test comes twice, with those on the left and then on the
    right, and `IsKnown` comes last. Otherwise the default is the heavier child.
    `categories="one"` tests each level against the rest. No child is empty.

    In a column of more than 32 unordered levels, those with fewer than `min_level` of these rows
    stay together, and the default follows them. Part of a Dataset keeps the levels of the whole.
    If none of those is rare in the whole, `cart` pools none in any part, as `min_level=1` does.

    Under an objective that is stated by terms, or by rewards, each child's stats have a verdict,
    and a split is left out if a child's loss is not finite.

    >>> from funtree import dataset
    >>> for split in candidates(dataset({"x": [1, 2, 4], "y": ["a", "b", "b"]})):
    ...     print(split.test, [part.mass for part in split.parts])
    AtMost(feature='x', threshold=1.5) [(1, 0), (0, 2)]
    AtMost(feature='x', threshold=3.0) [(1, 1), (0, 1)]
    """
    rows, one_each = training(data), one_against_rest(categories)
    columns = data.features if feature is None else [feature_named(data, feature)]
    least = whole("min_level", min_level, least=1)
    summing = sides_of(rows)
    tables = tuple(_pooled_contingency(summing, column, least) for column in columns)
    if objective_of(data).term_loss is None:
        return Lazy(_candidates, summing, tables, one_each, count=_count)
    return Lazy(_judged_candidates, summing, tables, one_each, count=_count_judged)


def one_against_rest(categories: Grouping) -> bool:
    """Whether the option asks for one level against the rest."""
    if categories not in get_args(Grouping):
        raise ValueError(f'categories must be "subsets" or "one", not {categories!r}')
    return categories == "one"


class Contingency(NamedTuple):
    """A feature against the target: sums for each run of its values, and for missing cells."""

    column: Column
    lowest: Indices  # for each run, a row of the Dataset that holds its lowest value
    highest: Indices
    sums: Integers
    missing: Integers
    pool: frozenset[Value] = frozenset()  # rare levels, which the last run holds together

    @property
    def has_missing(self) -> bool:
        return bool(self.missing.any())


def contingency(summing: Sides, column: Column, keys: Keys, edges: Indices) -> Contingency:
    """The rows, summed between these edges in a column's sorted keys."""
    rows, order = summing.rows, keys & ROW
    sums = summing.sums(Spans.between(order, np.append(edges, len(keys))))
    lowest, highest = rows.source[order[edges[:-1]]], rows.source[order[edges[1:] - 1]]
    return Contingency(column, lowest, highest, sums[:-1], sums[-1])


def _pooled_contingency(summing: Sides, column: Column, min_level: int) -> Contingency:
    """A run for each value of a column, but one for all the rare levels of a crowded column."""
    rows, searched, pool = summing.rows, column, frozenset[Value]()
    if has_many_levels(column):
        sizes = level_sizes(rows, column)
        rare = np.flatnonzero((sizes > 0) & (sizes < min_level))
        codes = np.where(np.isin(column.codes, rare), np.int32(len(sizes)), column.codes)
        searched, pool = evolve(column, codes=codes), frozenset(column.levels[i] for i in rare)
    (keys,) = presorted([searched], rows.source, threads=1)
    return contingency(summing, column, keys, value_edges(keys))._replace(pool=pool)


def value_edges(keys: Keys) -> Indices:
    """Where each value begins in a column's sorted keys, and last where its missing cells do."""
    known = int(keys.searchsorted(MISSING_RANK << 32))
    return np.append(np.flatnonzero(np.diff(keys[:known] >> 32, prepend=-1)), known)


def _candidates(
    summing: Sides, tables: Sequence[Contingency], one_each: bool
) -> Iterator[Candidate]:
    for table in tables:
        known, missing = table.sums.sum(axis=0), table.missing
        left, tests = _divisions(summing, table, one_each)
        right = known - left
        if not table.has_missing:
            heavier = (summing.weights(right) > summing.weights(left)).astype(int).tolist()
            for test, side, parts in zip(tests, heavier, _pairs(summing, left, right), strict=True):
                if table.pool and isinstance(test, OneOf):
                    yield Candidate(test, int(table.pool <= test.right), parts)
                else:
                    yield Candidate(test, side, parts)
            continue
        placements = _pairs(summing, left + missing, right), _pairs(summing, left, right + missing)
        for test, missing_left, missing_right in zip(tests, *placements, strict=True):
            yield Candidate(test, 0, missing_left)
            yield Candidate(test, 1, missing_right)
        if known.any():
            both = summing.stats(np.stack([known, missing]))
            yield Candidate(IsKnown(table.column.name), 1, tuple(both))


def _judged_candidates(
    summing: Sides, tables: Sequence[Contingency], one_each: bool
) -> Iterator[Candidate]:
    found = _candidates(summing, tables, one_each)
    return (each for each in found if all(part.verdict for part in each.parts))


def _count_judged(summing: Sides, tables: Sequence[Contingency], one_each: bool) -> int:
    return sum(1 for _ in _judged_candidates(summing, tables, one_each))


def _count(summing: Sides, tables: Sequence[Contingency], one_each: bool) -> int:
    def count(table: Contingency) -> int:
        tests = len(_divisions(summing, table, one_each)[0])
        return 2 * tests + bool(len(table.sums)) if table.has_missing else tests

    return sum(map(count, tables))


def _pairs(summing: Sides, left: Integers, right: Integers) -> Iterator[tuple[Stats, Stats]]:
    return zip(summing.stats(left), summing.stats(right), strict=True)


def _divisions(
    summing: Sides, table: Contingency, one_each: bool
) -> tuple[Integers, Iterator[Question]]:
    """The ways to part a feature's known values: the sums on the left, and the tests."""
    column, lowest, highest, sums, _, pool = table
    if len(sums) < 2:
        return sums[:0], iter(())
    if not is_nominal(column):
        # Through `map`, so that counting the tests does not make them.
        tests = map(questions_between, [column], [highest[:-1]], [lowest[1:]])
        return np.cumsum(sums[:-1], axis=0), chain.from_iterable(tests)
    sides: Iterator[Indices]
    if one_each:
        left, sides = sums, iter(np.arange(len(sums))[:, None])
    elif (orders := summing.orderings(sums)) is None:
        subsets = np.arange(1, 2 ** (len(sums) - 1))[:, None] >> np.arange(len(sums)) & 1
        left, sides = subsets @ sums, map(np.flatnonzero, subsets)
    else:
        left = np.concatenate([np.cumsum(sums[order[:-1]], axis=0) for order in orders])
        sides = (order[:size] for order in orders for size in range(1, len(sums)))
    return left, _one_of(column, lowest, pool, sides)


def _one_of(
    column: Categories, examples: Indices, pool: frozenset[Value], sides: Iterator[Indices]
) -> Iterator[OneOf]:
    levels = [column.levels[code] for code in column.codes[examples]]
    for side in sides:
        left = {levels[i] for i in side}
        left |= pool if left & pool else set()  # one example stands for the whole pool
        yield OneOf(column.name, left, pool.union(levels) - left)
