"""What a batch of rows shows of its columns, in values that merge.

Merging the summaries of consecutive batches gives the summary of all their rows, however the rows
were divided. Memory is bounded by a `limit` on the distinct cells that are kept of one column,
and by a size `within` which those of all the columns stay.
"""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from itertools import compress, count, islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from funtree.core.schema import Task
from funtree.core.values import Value, category, kind
from funtree.data.columns import MISSING, Categories, Column, Mask, Numbers, Ranks, compacted
from funtree.errors import DataError

Hashes: TypeAlias = NDArray[np.uint64]

AMBIGUOUS = range(3, 21)  # so many distinct whole numbers in a target may be classes or amounts

_LEVEL = 100  # bytes of a level and its counts, apart from its text
_STEP = 1 << 14  # rows that are counted at a time, so that they stay in the cache


class LevelCounts(NamedTuple):
    """A column of categories: its levels, and three numbers for each."""

    name: str
    rows: int
    levels: tuple[Value, ...]
    ordered: bool
    counts: NDArray[np.intp]  # of the rows that hold it
    labelled: NDArray[np.intp]  # of those of them that have a target
    first_rows: NDArray[np.intp]  # counted from 0, if it is in any

    @property
    def known(self) -> int:
        """How many labelled rows have a cell here."""
        return int(self.labelled.sum())

    @property
    def size(self) -> int:
        """About how many bytes it takes."""
        text = sum(map(len, self.levels)) if self.kind == "text" else 0
        return text + _LEVEL * len(self.levels)

    @property
    def kind(self) -> str | None:
        return kind(self.levels[0]) if self.levels else None

    @property
    def categorical(self) -> bool:
        """False only if no cell has shown what the column holds."""
        return bool(self.levels)

    @property
    def may_be_id(self) -> bool:
        return self.kind in ("text", None) and not self.ordered

    def distinct(self) -> tuple[float, float]:
        """The number of distinct cells in labelled rows, as both of a `Sketch`'s bounds."""
        found = int(np.count_nonzero(self.labelled))
        return found, found

    def held(self) -> Sequence[Value]:
        """The levels that a Dataset would hold: those in labelled rows, or all of an order."""
        if self.ordered or self.labelled.all():
            return self.levels
        return list(compress(self.levels, self.labelled.tolist()))


class Sketch(NamedTuple):
    """A column whose cells are too many to list, or need not be: the least of their hashes.

    Below `limit` cells, these give an exact count of the distinct ones. Above, the greatest shows
    how densely the hashes lie, to within about 1 / √limit.
    """

    name: str
    known: int
    hashes: Hashes
    limit: int
    may_be_id: bool  # whether all the cells are text in no order, or all are whole numbers
    categorical: bool

    def distinct(self) -> tuple[float, float]:
        """Bounds on the number of distinct cells, which hold but for one chance in a billion."""
        if len(self.hashes) < self.limit:
            return len(self.hashes), len(self.hashes)
        estimate, margin = self.limit * 2.0**64 / float(self.hashes[-1]), 6.2 / self.limit**0.5
        return estimate * (1 - margin), estimate * (1 + margin)


FeatureSummary: TypeAlias = LevelCounts | Sketch


class TargetSummary(NamedTuple):
    """A target. Of its `distinct` cells, only as many are kept as its task may depend on."""

    name: str
    rows: int
    missing: int
    first_missing: int  # a row, counted from 0, if any is missing
    kind: str | None
    categorical: bool
    fractional: bool
    distinct: frozenset[Value]
    cut_short: bool = False  # whether the `limit` left some of them out


class TableSummary(NamedTuple):
    """The target, and those features on which a decision depends."""

    target: TargetSummary
    features: Mapping[str, FeatureSummary]


def summarise_target(column: Column, task: Task | None) -> TargetSummary:
    """The summary of a target, for a task that may yet have to be inferred."""
    missing = column.missing()
    count, fractional = int(np.count_nonzero(missing)), False
    distinct: Iterable[Any] = ()
    if task == "regression":
        pass  # no cell is in question
    elif isinstance(column, Categories):
        distinct = compacted(column).levels
    else:
        if isinstance(column, Ranks):
            cells = column.levels[np.unique(column.codes[~missing])]
        else:
            cells = column.values[~missing]
            fractional = not _are_whole(cells)
        if task is not None or not fractional:
            distinct = map(category, np.unique(cells)[: None if task else AMBIGUOUS.stop])
    return TargetSummary(
        column.name,
        rows=len(column),
        missing=count,
        first_missing=int(missing.argmax()) if count else 0,
        kind=column.kind if count < len(column) else None,
        categorical=isinstance(column, Categories),
        fractional=fractional,
        distinct=frozenset(distinct),
    )


def summarise_feature(column: Column, labelled: Mask | None, limit: int) -> FeatureSummary:
    """The summary of a feature. `labelled` marks the rows that have a target, unless all do."""
    if isinstance(column, Categories):
        return level_counts(column, labelled)
    known = ~column.missing()
    if not known.any():  # the batch cannot show what the column holds
        return level_counts(Categories(column.name, np.full(len(column), MISSING, np.int32), ()))
    cells = column.take(known if labelled is None else known & labelled)
    whole = cells.kind == "number" and (isinstance(cells, Ranks) or _are_whole(cells.values))
    hashes = least(_whole_hashes(cells), limit=limit) if whole else np.empty(0, np.uint64)
    return Sketch(column.name, len(cells), hashes, limit, may_be_id=whole, categorical=False)


def level_counts(column: Categories, labelled: Mask | None = None) -> LevelCounts:
    """The summary of a column of categories."""
    rows, size = len(column), len(column.levels) + 1
    counts, first_rows = np.zeros(size, np.intp), np.full(size, rows)
    step = max(_STEP, size)
    for start in range(0, rows, step):
        codes = np.add(column.codes[start : start + step], 1, dtype=np.intp)  # 0 is missing
        here = np.bincount(codes, minlength=size)
        if (fresh := (here > 0) & (counts == 0)).any():
            at = np.flatnonzero(fresh.take(codes))
            np.minimum.at(first_rows, codes[at], start + at)
        counts += here
    among = counts if labelled is None else np.bincount(column.codes[labelled] + 1, minlength=size)
    return LevelCounts(
        column.name, rows, column.levels, column.ordered, counts[1:], among[1:], first_rows[1:]
    )


def merge_summaries(limit: int, a: TableSummary, b: TableSummary) -> TableSummary:
    """The summary of the rows of `a`, followed by those of `b`."""
    features = {name: _features(limit, own, b.features[name]) for name, own in a.features.items()}
    return TableSummary(_targets(limit, a.target, b.target), features)


def within(summary: TableSummary, size: int, limit: int) -> TableSummary:
    """The summary with its bulkiest columns sketched, until all the levels fit so many bytes."""
    features = dict(summary.features)
    sizes = {name: each.size for name, each in features.items() if isinstance(each, LevelCounts)}
    excess = sum(sizes.values()) - size
    for name in sorted(sizes, key=sizes.__getitem__, reverse=True):
        if excess > 0:
            features[name] = _sketch(features[name], limit)
        excess -= sizes[name]
    return summary._replace(features=features)


def scrambled(numbers: NDArray[Any]) -> Hashes:
    """A hash of 64-bit integers under which no two collide: SplitMix64's finaliser."""
    bits = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray(bits ^ bits >> np.uint64(31))


def least(*hashes: Hashes, limit: int) -> Hashes:
    """The least distinct hashes among these, in order."""
    ordered = np.sort(np.concatenate(hashes))
    return np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])[:limit]


def _targets(limit: int, a: TargetSummary, b: TargetSummary) -> TargetSummary:
    distinct = a.distinct | b.distinct
    return TargetSummary(
        a.name,
        rows=a.rows + b.rows,
        missing=a.missing + b.missing,
        first_missing=a.first_missing if a.missing else a.rows + b.first_missing,
        kind=a.kind or b.kind,
        categorical=a.categorical or b.categorical,
        fractional=a.fractional or b.fractional,
        distinct=frozenset(islice(distinct, limit)),
        cut_short=a.cut_short or b.cut_short or len(distinct) > limit,
    )


def _features(limit: int, a: FeatureSummary, b: FeatureSummary) -> FeatureSummary:
    if isinstance(a, LevelCounts) and isinstance(b, LevelCounts):
        both = _levels(a, b)
        return both if np.count_nonzero(both.labelled) <= limit else _sketch(both, limit)
    a, b = _sketch(a, limit), _sketch(b, limit)
    return Sketch(
        a.name,
        a.known + b.known,
        least(a.hashes, b.hashes, limit=limit),
        limit,
        may_be_id=a.may_be_id and b.may_be_id,
        categorical=a.categorical or b.categorical,
    )


def _levels(a: LevelCounts, b: LevelCounts) -> LevelCounts:
    ordered = a.ordered or b.ordered
    places = dict(zip(_common_order(a, b) if ordered else a.levels, count()))
    ours = [places[level] for level in a.levels] if ordered else slice(len(a.levels))
    theirs = [places.setdefault(level, len(places)) for level in b.levels]
    counts, labelled, first_rows = np.zeros((3, len(places)), np.intp)
    counts[ours], labelled[ours], first_rows[ours] = a.counts, a.labelled, a.first_rows
    first_rows[theirs] = np.where(counts[theirs], first_rows[theirs], a.rows + b.first_rows)
    counts[theirs] += b.counts
    labelled[theirs] += b.labelled
    rows = a.rows + b.rows
    return LevelCounts(a.name, rows, tuple(places), ordered, counts, labelled, first_rows)


def _common_order(a: LevelCounts, b: LevelCounts) -> tuple[Value, ...]:
    """The fuller of two declared orders. The other's levels must all be in it, in their order."""
    other, fuller = sorted([a, b], key=lambda each: (each.ordered, len(each.levels)))
    remaining = iter(fuller.levels) if other.ordered else set(fuller.levels)
    if not all(level in remaining for level in other.levels):
        raise DataError(
            f"column {a.name!r} is ordered, but its parts declare different orders: "
            "give them one dictionary",
            column=a.name,
        )
    return fuller.levels


def _sketch(summary: FeatureSummary, limit: int) -> Sketch:
    if isinstance(summary, Sketch):
        return summary
    hashes = least(_hashes(summary.held()), limit=limit)
    return Sketch(
        summary.name, summary.known, hashes, limit, summary.may_be_id, summary.categorical
    )


def _hashes(values: Iterable[Value]) -> Hashes:
    """A hash of each value that is the same in every process."""
    digests = (blake2b(repr(value).encode(), digest_size=8).digest() for value in values)
    return np.frombuffer(b"".join(digests), np.uint64)


def _whole_hashes(column: Numbers | Ranks) -> Hashes:
    """A hash of each whole number, whether its batch holds it as a float or as an integer."""
    if isinstance(column, Ranks):
        numbers = column.levels[column.codes]
        return _hashes(numbers) if numbers.dtype == object else scrambled(numbers)
    fits = abs(column.values) < 2.0**63
    integers = np.where(fits, column.values, 0).astype(np.int64)
    return scrambled(np.where(fits, integers, column.values.view(np.int64)))


def _are_whole(values: NDArray[np.float64]) -> bool:
    return bool((values == np.floor(values)).all())
