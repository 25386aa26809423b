"""From the splits that a kernel finds among ranks and codes, to questions about values.

A threshold lies midway between two neighbouring values. A subset names the levels on each side.
"""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from fractions import Fraction
from itertools import repeat
from math import inf

import numpy as np
from numpy.typing import NDArray

from funtree.core.bulk import many, renumbered
from funtree.core.question_column import QuestionColumn, Subsets, Topic
from funtree.core.questions import AtMost, IsKnown, OneOf
from funtree.core.values import Value, plain, sort_key
from funtree.data.columns import Categories, Column, Numbers, is_nominal
from funtree.data.decimals import POWERS
from funtree.grow.training import Training
from funtree.kernels.tally import KNOWN, Ints, Records


def questions_of(rows: Training, splits: Records, codes: Ints) -> QuestionColumn:
    """The question of each of the kernel's splits. `codes` are the subsets' levels."""
    features = rows.data.features
    used, topic_codes = renumbered(splits["feature"] * 2 + (splits["kind"] == KNOWN))
    topics = tuple(_topic(features[key // 2], key % 2) for key in used.tolist())
    thresholds, objects = np.full(len(splits), np.nan), np.empty(len(splits), dtype=object)
    subsets = _subsets([features[key // 2] for key in used], splits, codes) if len(codes) else None
    tests = QuestionColumn(topics, topic_codes, thresholds, objects, subsets)
    below, above = rows.source[splits["row_below"]], rows.source[splits["row_above"]]
    low, high = np.full((2, len(splits)), np.nan)
    for topic, at in tests.by_topic.items():
        column = features[splits["feature"][at[0]]]
        if topic.kind is IsKnown:
            objects[at] = IsKnown(column.name)
        elif isinstance(column, Numbers):
            low[at], high[at] = column.values[below[at]], column.values[above[at]]
        elif not is_nominal(column):
            objects[at] = questions_between(column, below[at], above[at])
    numeric = ~np.isnan(low)
    thresholds[numeric] = midpoints(low[numeric], high[numeric])
    return tests


def _topic(column: Column, is_known: int) -> Topic:
    kind = IsKnown if is_known else OneOf if isinstance(column, Categories) else AtMost
    return Topic(kind, column.name)


def _subsets(asked: Sequence[Column], splits: Records, codes: Ints) -> Subsets:
    levels = {column.name: column.levels for column in asked if is_nominal(column)}
    sizes = [splits[field] for field in ("first_code", "left_levels", "right_levels")]
    return Subsets(levels, codes.astype(np.int32), np.cumsum(sizes, axis=0).T)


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
