"""The first pass: what each batch shows of its columns, in summaries that add up."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial, reduce
from itertools import islice
from typing import Any, NamedTuple, final
from zlib import crc32

import numpy as np
from attrs import evolve, frozen

from funtree.core.values import Value
from funtree.data.columns import Categories, Column, Numbers, as_categories
from funtree.data.leaks import says_id
from funtree.data.targets import MAX_CLASSES
from funtree.errors import DataError
from funtree.kernels.tally import Floats, Ints
from funtree.large.budget import Budget
from funtree.large.codings import (
    GAP,
    FloatCoding,
    IntegerCoding,
    is_measure,
    measure_for,
    understood,
)
from funtree.large.distinct import Hashes, hashed, least, scrambled
from funtree.large.pieces import Reader
from funtree.large.roles import Roles

_SAMPLED_PER_BIN = 32


class Span(NamedTuple):
    """A column of numbers, dates or times. `hashes` are kept only while it may be an id."""

    known: int
    ends: Ints  # the least and greatest key, or none
    sample: Ints
    hashes: Hashes | None


class Levels(NamedTuple):
    """A column of categories: the rows of each level, or `hashes` if there are too many."""

    known: int
    counts: Mapping[Value, int]
    order: tuple[Value, ...] | None  # if one is declared
    hashes: Hashes | None = None


@final
@frozen(eq=False)
class Survey:
    """Some of a table. The rows that drew the least `lots` are its sample."""

    rows: int
    columns: Mapping[str, Span | Levels]
    outcomes: frozenset[Value]  # the target's distinct cells, up to one more than MAX_CLASSES
    lots: Floats
    by_shard: tuple[int, ...] = ()  # rows


def surveyed(reader: Reader, roles: Roles, budget: Budget, pieces: Iterable[Any]) -> Survey:
    """The survey of one shard."""
    each = reader.map(partial(_of_batch, roles, budget), pieces)
    blank = Survey(0, {}, frozenset(), np.empty(0))
    survey = reduce(partial(merged, budget), each, blank)
    return evolve(survey, by_shard=(survey.rows,))


def merged(budget: Budget, a: Survey, b: Survey) -> Survey:
    """The survey of the rows of both."""
    by_shard = a.by_shard + b.by_shard
    if not a.rows or not b.rows:
        return evolve(a if a.rows else b, by_shard=by_shard)
    lots = np.append(a.lots, b.lots)
    drawn = _drawn(lots, budget, len(a.columns))

    def both(name: str, one: Any, other: Any) -> Span | Levels:
        if isinstance(one, Span):
            return _joined_spans(one, other, drawn, budget.levels)
        return _joined_levels(name, one, other, budget.levels)

    columns = {name: both(name, seen, b.columns[name]) for name, seen in a.columns.items()}
    outcomes = frozenset(islice(a.outcomes | b.outcomes, MAX_CLASSES + 1))
    return Survey(a.rows + b.rows, columns, outcomes, lots[drawn], by_shard)


def _of_batch(roles: Roles, budget: Budget, arrow: Any) -> Survey:
    table, target, _ = roles.labelled(arrow)
    seed = crc32(str(arrow.slice(0, 3)).encode())  # so that batches draw different rows
    lots = np.random.default_rng(seed).random(len(target))
    drawn = _drawn(lots, budget, len(roles.features))

    def seen(name: str) -> Span | Levels:
        cells = table[name]
        if name in roles.nominal or not is_measure(cells.type):
            return _levels(as_categories(understood(name, cells)))
        suspect = says_id(name) and name not in roles.kept
        return _span(measure_for(name, cells.type), cells, drawn, budget.levels * suspect)

    columns = {name: seen(name) for name in roles.features}
    return Survey(len(target), columns, _outcomes(target), lots[drawn])


def _drawn(lots: Floats, budget: Budget, columns: int) -> Ints:
    size = _SAMPLED_PER_BIN * budget.bins(columns, _SAMPLED_PER_BIN * 2)
    return np.arange(len(lots)) if len(lots) <= size else np.argpartition(lots, size)[:size]


def _span(coding: FloatCoding | IntegerCoding, cells: Any, drawn: Ints, hashes: int) -> Span:
    keys = coding.keys(cells)
    known = keys[keys != GAP] if keys.min(initial=0) == GAP else keys
    ends = _ends(known)
    try:
        numeric = coding.column(ends).kind in ("number", None)
    except DataError:
        understood(coding.name, cells)  # raises the same error, but with the right row
        raise
    if (
        hashes
        and numeric
        and (isinstance(coding, IntegerCoding) or _is_whole(coding.column(known)))
    ):
        return Span(len(known), ends, keys[drawn], least(scrambled(known), most=hashes))
    return Span(len(known), ends, keys[drawn], None)


def _is_whole(column: Any) -> bool:
    return bool((column.values == np.floor(column.values)).all())


def _ends(keys: Ints) -> Ints:
    return np.array([keys.min(), keys.max()]) if len(keys) else keys[:0].copy()


def _joined_spans(a: Span, b: Span, drawn: Ints, most: int) -> Span:
    hashes = None if a.hashes is None or b.hashes is None else least(a.hashes, b.hashes, most=most)
    ends, sample = np.append(a.ends, b.ends), np.append(a.sample, b.sample)
    return Span(a.known + b.known, _ends(ends), sample[drawn], hashes)


def _levels(column: Categories) -> Levels:
    rows = np.bincount(column.codes + 1, minlength=len(column.levels) + 1)[1:].tolist()
    counts = {level: count for level, count in zip(column.levels, rows, strict=True) if count}
    return Levels(sum(rows), counts, column.levels if column.ordered else None)


def _joined_levels(name: str, a: Levels, b: Levels, most: int) -> Levels:
    counts = Counter(a.counts)
    counts.update(b.counts)
    hashes = [each.hashes for each in (a, b) if each.hashes is not None]
    if hashes or len(counts) > most:
        one = dict(islice(counts.items(), 1)) or a.counts  # which shows the column's kind
        return Levels(a.known + b.known, one, None, least(hashed(counts), *hashes, most=most))
    if a.order is None and b.order is None:
        return Levels(a.known + b.known, counts, None)
    fewer, fuller = sorted([a.order or (), b.order or ()], key=len)
    remaining = iter(fuller)
    if not all(level in remaining for level in fewer) or not counts.keys() <= set(fuller):
        raise DataError(
            f"column {name!r} is ordered, but its parts declare different orders: "
            "give them one dictionary"
        )
    return Levels(a.known + b.known, counts, fuller)


def _outcomes(target: Column) -> frozenset[Value]:
    if isinstance(target, Numbers):
        return frozenset(np.unique(target.values)[: MAX_CLASSES + 1].tolist())
    rows = np.unique(target.codes, return_index=True)[1]
    return frozenset(target.take(rows[: MAX_CLASSES + 1]).cells())
