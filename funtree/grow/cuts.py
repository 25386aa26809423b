"""From the splits that a kernel finds among ranks and codes, to questions about values.

A threshold lies midway between two neighbouring values. A subset names the levels on each side.

A column such as a name or an id has so many levels that some subset of them fits any target. It
then wins every split, and says nothing about new rows. So `cart` pools its rare levels under one
code, which leaves the common ones to compete fairly, and the question is put in their terms again.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from fractions import Fraction
from functools import cache
from itertools import repeat
from math import inf
from typing import Any, TypeAlias, cast

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from funtree.core.bulk import many, trusted
from funtree.core.questions import AtMost, IsKnown, OneOf, QuestionColumn, Topic
from funtree.core.values import Value, plain, sort_key
from funtree.data.columns import MISSING, Categories, Codes, Column, Numbers, is_nominal
from funtree.data.decimals import POWERS
from funtree.grow.training import Training
from funtree.kernels.tally import KNOWN, NO_MISSING, Ints, Records
from funtree.routing.spans import Indices

Mask: TypeAlias = NDArray[np.bool_]

MANY_LEVELS = 32


def questions_of(
    rows: Training, order: Indices, splits: Records, codes: Ints, rare: Mapping[int, Mask]
) -> tuple[QuestionColumn, Ints]:
    """The question of each of the kernel's splits, and its side for missing cells.

    `order` lists the rows by leaf, `codes` are the subsets' levels, and `rare` is by feature.
    """
    features = rows.data.features
    topic_keys = splits["feature"] * 2 + (splits["kind"] == KNOWN)
    used = np.bincount(topic_keys) > 0
    topics = tuple(_topic(features[key // 2], key % 2) for key in np.flatnonzero(used).tolist())
    thresholds, objects = np.full(len(splits), np.nan), np.empty(len(splits), dtype=object)
    tests = QuestionColumn(topics, (np.cumsum(used) - 1)[topic_keys], thresholds, objects)
    below, above = rows.source[splits["row_below"]], rows.source[splits["row_above"]]
    low, high = np.full((2, len(splits)), np.nan)
    for topic, at in tests.by_topic.items():
        column = features[splits["feature"][at[0]]]
        if topic.kind is IsKnown:
            objects[at] = IsKnown(column.name)
        elif isinstance(column, Numbers):
            low[at], high[at] = column.values[below[at]], column.values[above[at]]
        elif is_nominal(column):
            objects[at] = _subsets(column, codes, splits[at])
        else:
            objects[at] = questions_between(column, below[at], above[at])
    numeric = ~np.isnan(low)
    thresholds[numeric] = midpoints(low[numeric], high[numeric])

    missing_side = splits["missing_side"].copy()
    for feature, levels in rare.items():
        column = cast("Categories", features[feature])
        for i, sides in _sides_with_rare(column.codes[rows.source[order]], splits, feature, levels):
            objects[i], missing_side[i] = pooled_test(column, sides, missing_side[i], levels)
    return tests, missing_side


def _topic(column: Column, is_known: int) -> Topic:
    kind = IsKnown if is_known else OneOf if isinstance(column, Categories) else AtMost
    return Topic(kind, column.name)


def _subsets(column: Categories, codes: Ints, splits: Records) -> list[OneOf]:
    """The tests of some splits on one column. Equal sides are one object."""
    packed, size = codes.tobytes(), codes.itemsize

    @cache
    def side(chunk: bytes) -> frozenset[Value]:
        return frozenset(map(column.levels.__getitem__, memoryview(chunk).cast("q")))

    def sides(start: Ints, count: Ints) -> list[frozenset[Value]]:
        spans = map(slice, (start * size).tolist(), ((start + count) * size).tolist())
        return list(map(side, map(packed.__getitem__, spans)))

    left = sides(splits["first_code"], splits["left_levels"])
    right = sides(splits["first_code"] + splits["left_levels"], splits["right_levels"])
    return many(OneOf, len(left), feature=repeat(column.name), left=left, right=right)


def midpoints(low: NDArray[np.float64], high: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each pair a < b, their midpoint, or a where that would round to b.

    Short decimals are halved as decimals, so that the threshold reads as they do.

    >>> midpoints(np.array([0.1, 1e308]), np.array([0.2, 1.7e308])).tolist()
    [0.15, 1.35e+308]
    """
    with np.errstate(all="ignore"):
        digits = np.floor(np.log10(np.maximum(np.abs(low), np.abs(high))))
        power = POWERS[np.clip(13 - digits, 0, 22).astype(np.intp)]
        a, b = np.rint(low * power), np.rint(high * power)
        short = (a / power == low) & (b / power == high)
        middle = np.where(short, (a + b) / 2 / power, (low + high) / 2)
        middle = np.where(np.isfinite(middle), middle, low / 2 + high / 2)
    return np.where((low <= middle) & (middle < high), middle, low) + 0.0


def questions_between(
    column: Column, low: NDArray[np.intp], high: NDArray[np.intp]
) -> list[AtMost] | list[OneOf]:
    """For each pair of rows, the test that cuts an ordered column midway between their cells."""
    if isinstance(column, Numbers):
        return at_most(column, midpoints(column.values[low], column.values[high]).tolist())
    a, b = column.codes[low], column.codes[high]
    if isinstance(column, Categories):
        return up_to_levels(column, ((a + b) // 2).tolist())
    return at_most(column, map(midway, column.levels[a], column.levels[b]))


def at_most(column: Column, thresholds: Iterable[Value]) -> list[AtMost]:
    """One test on the column for each threshold. Equal ones are one object."""
    values = list(thresholds)
    distinct = set(values)
    made = many(AtMost, len(distinct), feature=repeat(column.name), threshold=distinct)
    return list(map(dict(zip(distinct, made, strict=True)).__getitem__, values))


def up_to_levels(column: Categories, codes: list[int]) -> list[OneOf]:
    """For each code, the test that sends the declared levels up to that one left."""
    levels = column.levels
    tests = {c: OneOf(column.name, levels[: c + 1], levels[c + 1 :]) for c in set(codes)}
    return [tests[code] for code in codes]


def midway(a: Value, b: Value) -> Value:
    """The midpoint of two numbers, dates, times or durations, rounded down, and not below `a`.

    It depends on the values alone, and not on the unit in which a frame happened to store them.
    """
    a, b = plain(a), plain(b)
    if isinstance(a, np.generic) or isinstance(b, np.generic):
        form = np.timedelta64 if isinstance(a, np.timedelta64 | timedelta) else np.datetime64
        middle = (sort_key(a) + sort_key(b)) // 2
        return plain(form(middle, "ns")) if middle >= sort_key(a) else a
    if isinstance(a, time):
        today = (datetime.combine(date.min, moment) for moment in (a, b))
        return midway(*today).timetz()
    if isinstance(a, float) or isinstance(b, float):  # beside integers that a float would round
        return a if a == -inf or b == inf else max(a, (Fraction(a) + Fraction(b)) // 2)
    return a + (b - a) // 2


def rare_levels(rows: Training, min_level: int) -> dict[int, Mask]:
    """`rare_among` the levels of a table's unordered columns."""
    sizes = {}
    for feature, column in enumerate(rows.data.features):
        if is_nominal(column) and len(column.levels) > MANY_LEVELS:
            codes = column.codes[rows.source]
            sizes[feature] = np.bincount(codes[codes != MISSING], minlength=len(column.levels))
    return rare_among(sizes, min_level)


def rare_among(sizes: Mapping[int, Ints], min_level: int) -> dict[int, Mask]:
    """By feature, the levels to pool, given the rows of each level.

    They are those of fewer than `min_level` rows, where more than `MANY_LEVELS` have any.
    """
    crowded = {f: rows for f, rows in sizes.items() if np.count_nonzero(rows) > MANY_LEVELS}
    rare = {feature: (rows > 0) & (rows < min_level) for feature, rows in crowded.items()}
    return {feature: levels for feature, levels in rare.items() if levels.any()}


def rare_as_one(column: Column, rare: Mask | None) -> Column:
    """The column with all its rare levels under the code of the first."""
    if rare is None:
        return column
    assert isinstance(column, Categories)
    is_rare = np.append(rare, False)[column.codes]
    return evolve(column, codes=np.where(is_rare, np.int32(rare.argmax()), column.codes))


def pooled_test(
    column: Categories, sides: Sequence[NDArray[Any]], missing_side: int, rare: Mask
) -> tuple[OneOf, int]:
    """The test and the side for missing cells, given the distinct codes on each side.

    Unseen levels follow the rare ones, unless the node's missing cells go the other way. A test
    names its rare levels only where they would not otherwise reach their side.
    """
    default, named = missing_side, []
    for side, codes in enumerate(sides):
        listed = codes
        if rare[codes].any() and default in (NO_MISSING, side):
            default = side
            listed = codes if rare[codes].all() else codes[~rare[codes]]
        named.append(frozenset(map(column.levels.__getitem__, listed.tolist())))
    return trusted(OneOf, column.name, *named), default


def _sides_with_rare(
    codes: Codes, splits: Records, feature: int, rare: Mask
) -> Iterator[tuple[int, list[Codes]]]:
    """Each split on a feature whose node holds rare levels, with the codes on its two sides.

    `codes` are those of the rows in order of leaf, before pooling.
    """
    running = np.append(0, np.cumsum(np.append(rare, False)[codes]))
    asking = (splits["feature"] == feature) & (splits["kind"] != KNOWN)
    for i in np.flatnonzero(asking & (running[splits["end"]] > running[splits["start"]])).tolist():
        start, middle, end = (splits[name][i] for name in ("start", "middle", "end"))
        sides = np.unique(codes[start:middle]), np.unique(codes[middle:end])
        yield i, [side[side != MISSING] for side in sides]
