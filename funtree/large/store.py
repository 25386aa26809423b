"""The form in which a scan keeps its table, and passes over it.

Each cell is a *key*: a 64-bit integer that is equal, and in order, as the cells are in every part.
A coding turns one column's cells into keys and back. Rows are kept in blocks, which also say which
quantile bin each key is in, and the store has all the blocks, wherever its engine keeps them.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property, partial, reduce
from math import ceil
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar, final

import numpy as np
import pyarrow as pa
from attrs import evolve, field, frozen
from numpy.typing import NDArray

from funtree.core.values import Value
from funtree.core.verdicts import Objective
from funtree.data.columns import (
    EXACT,
    MISSING,
    Categories,
    Column,
    Numbers,
    Ranks,
    Rows,
    as_categories,
    ranked,
    sealed,
    spread,
    tidied,
)
from funtree.data.dataset import Dataset
from funtree.data.sources import cells_of, column_of
from funtree.data.strings import to_numpy
from funtree.data.summaries import scrambled
from funtree.errors import DataError, option, whole
from funtree.kernels.tally import Floats, Ints
from funtree.large.engines import Budget, Engine, Job, Shard, Threads
from funtree.routing.descend import INTEGER_NAN
from funtree.support.figures import counted, figure

T = TypeVar("T")

MISSING_KEY = INTEGER_NAN  # the key of a missing cell
GREATEST_KEY = 2**63 - 1

_SEARCH_COPIES = 4  # of a node's histograms, which merging and searching them take


def is_measure(arrow_type: Any) -> bool:
    """Whether cells of this type are numbers, dates, times or durations."""
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_temporal
    return any(fits(arrow_type) for fits in kinds)


def typed_column(name: str, cells: Any) -> Column:
    """Arrow's cells as `read` would hold them."""
    return tidied(column_of(name, cells_of(name, cells)))


@final
@frozen
class FloatCoding:
    """A float's bits, with those of a negative one reversed."""

    name: str

    def keys(self, cells: Any) -> Ints:
        if pa.types.is_floating(cells.type) and not cells.null_count:
            values = to_numpy(cells.cast(pa.float64()))
        elif isinstance(column := typed_column(self.name, cells), Numbers):
            values = column.values
        else:
            raise _too_large(self.name)
        keys = _mirrored((values + 0.0).view(np.int64))  # -0.0 becomes 0.0
        keys[np.isnan(values)] = MISSING_KEY
        return keys

    def column(self, keys: Ints) -> Column:
        return Numbers(self.name, _mirrored(keys).view(np.float64))  # MISSING_KEY becomes a NaN


@final
@frozen
class IntegerCoding:
    """Whole numbers, or the units that a date, time or duration counts.

    Numbers are `huge` if the table has any that a float would round.
    """

    name: str
    type: Any
    huge: bool = False

    def keys(self, cells: Any) -> Ints:
        counts = cells.cast(self._counter)
        keys = to_numpy(counts.fill_null(0) if cells.null_count else counts).astype(np.int64)
        keys -= self._origin
        if (keys == MISSING_KEY).any():
            raise _too_large(self.name)
        if cells.null_count:
            keys[to_numpy(cells.is_null())] = MISSING_KEY
        return keys

    def column(self, keys: Ints) -> Column:
        missing = keys == MISSING_KEY
        counts = (keys + self._origin).astype(str(self._counter))
        if not pa.types.is_integer(self.type):
            return typed_column(self.name, pa.array(counts, mask=missing).cast(self.type))
        if not self.huge:
            return Numbers(self.name, np.where(missing, np.nan, counts))
        known = Ranks(self.name, *ranked(counts[~missing]))
        return spread(known, np.where(missing, MISSING, np.cumsum(~missing) - 1))

    def is_huge(self, ends: Ints) -> bool:
        """Whether a float could round a number between these keys."""
        return any(abs(key + self._origin) > EXACT for key in ends.tolist())

    @property
    def _counter(self) -> Any:
        if pa.types.is_integer(self.type):
            return self.type
        return pa.int32() if self.type.bit_width == 32 else pa.int64()

    @property
    def _origin(self) -> int:
        return GREATEST_KEY if self.type == pa.uint64() else 0


@final
@frozen
class CategoryCoding:
    """Each category's place among the levels of the whole table."""

    name: str
    levels: tuple[Value, ...] = field(repr=False)
    ordered: bool = False

    def keys(self, cells: Any) -> Ints:
        own = as_categories(typed_column(self.name, cells))
        if not self._places.keys() >= set(own.levels):
            raise changed(self.name)
        return np.array([*map(self._places.__getitem__, own.levels), MISSING_KEY])[own.codes]

    def column(self, keys: Ints) -> Categories:
        codes = np.maximum(keys, MISSING).astype(np.int32)
        return Categories(self.name, codes, self.levels, self.ordered)

    @cached_property
    def _places(self) -> dict[Value, int]:
        return {level: place for place, level in enumerate(self.levels)}


Coding: TypeAlias = FloatCoding | IntegerCoding | CategoryCoding


def measure_for(name: str, arrow_type: Any) -> FloatCoding | IntegerCoding:
    """The coding of a type that `is_measure`."""
    real = pa.types.is_floating(arrow_type) or pa.types.is_decimal(arrow_type)
    return FloatCoding(name) if real else IntegerCoding(name, arrow_type)


def is_unordered(coding: Coding) -> bool:
    """Whether a column is split into subsets, and not at a threshold."""
    return isinstance(coding, CategoryCoding) and not coding.ordered


def changed(name: str) -> DataError:
    """The error for a column in which the second pass finds what the first did not."""
    return DataError(f"column {name!r} changed while it was being read", column=name)


class Block(NamedTuple):
    """Consecutive rows, of which the first is row `start` of the table."""

    keys: Ints  # feature by row
    bins: NDArray[np.unsignedinteger]  # likewise
    target: Floats  # a number, or the place of a label
    weight: Floats
    start: int = 0

    @property
    def end(self) -> int:
        """The table's rows so far. Compiling is decided by these, as small blocks add up."""
        return self.start + len(self.weight)


@final
@frozen(eq=False)
class BlockLayout:
    """What the keys and bins of a table stand for.

    Bin b of a feature holds the keys above `edges[b - 1]`, up to `edges[b]`. So bin 0 holds the
    missing cells, and a category's bin is one more than its code.
    """

    codings: tuple[Coding, ...]
    edges: tuple[Ints, ...] = field(repr=False)
    target: str
    labels: tuple[Value, ...]  # none for regression
    weight: str | None

    @property
    def offsets(self) -> Ints:
        """Where each feature's bins begin when all are side by side, and where the last end."""
        return np.cumsum([0, *map(len, self.edges)])

    @property
    def channels(self) -> int:
        """The sums in a bin: rows, weight, and each class, or the residuals of either sign."""
        return 2 + (len(self.labels) or 2)

    @property
    def histogram_bytes(self) -> int:
        """The size of one node's histograms."""
        return 8 * self.channels * int(self.offsets[-1])

    def dataset(self, block: Block, rows: Rows, names: Collection[str] | None = None) -> Dataset:
        """Some rows of a block in memory, with all the features or those named."""
        wanted = ((i, c) for i, c in enumerate(self.codings) if names is None or c.name in names)
        features = tuple(coding.column(block.keys[i][rows]) for i, coding in wanted)
        weights = None if self.weight is None else Numbers(self.weight, block.weight[rows])
        if not self.labels:
            return Dataset(features, Numbers(self.target, block.target[rows]), weights)
        codes = block.target[rows].astype(np.int32)
        return Dataset(features, Categories(self.target, codes, self.labels), weights)

    def specimen(self, objective: Objective | None) -> Dataset:
        """A Dataset of these columns that has a blank row for each label, to try things on."""
        count = len(self.labels) or 1
        keys, target = np.full((len(self.codings), count), MISSING_KEY), np.arange(float(count))
        block = Block(keys, np.empty(0, np.uint16), target, np.ones(count))
        return evolve(self.dataset(block, np.arange(count)), objective=objective)


class FoldFilter(NamedTuple):
    """The rows of one fold among `count` if `held_out`, and otherwise those of all the others."""

    number: int
    among: int
    seed: int
    held_out: bool


def dealt(rows: Ints, folds: int, seed: int) -> Ints:
    """The fold of each row number. Each round of the deal starts at a random fold."""
    salt = scrambled(np.array([seed % 2**63]))
    starts = scrambled(scrambled(rows // folds) ^ salt) % np.uint64(folds)
    return (rows + starts.astype(np.int64)) % folds


@final
@frozen(eq=False)
class Store:
    """A table's blocks. The rows outside `folds` count as having no weight."""

    layout: BlockLayout
    budget: Budget
    engine: Engine = field(repr=False)
    shards: Sequence[Shard] = field(repr=False)
    folds: tuple[FoldFilter, ...] = ()

    def within(self, fold: FoldFilter) -> Self:
        """Those of the rows that a fold selects."""
        return evolve(self, folds=(*self.folds, fold))

    def on_threads(self, threads: int | None) -> Self:
        """The same rows, with passes on at most so many of this process's threads."""
        if threads is None or not isinstance(self.engine, Threads):
            return self
        width = min(whole("threads", threads, least=1), self.engine.width)
        return evolve(self, engine=evolve(self.engine, width=width))

    def for_histograms(self) -> Self:
        """The same rows, on as many threads as have room for a node's histograms."""
        layout, size = self.layout, self.layout.histogram_bytes
        if (threads := self.budget.copies(size) - _SEARCH_COPIES) > 0:
            return self.on_threads(threads)
        bins = {each.name: len(own) for each, own in zip(layout.codings, layout.edges, strict=True)}
        name = max(bins, key=bins.__getitem__)
        needed = ceil(2 * _SEARCH_COPIES * size / 1e6)  # more memory gives numbers more bins
        cause, column = counted(len(bins), "feature"), None
        if 2 * bins[name] > sum(bins.values()):
            cause, column = f"the {figure(bins[name] - 1)} levels of column {name!r}", name
        classes = f" in {figure(len(layout.labels))} classes" if layout.labels else ""
        way_out = option("memory", f"{needed}MB") + ", or name a column in " + option("ignore")
        message = f"there is no room to count {cause}{classes}: give " + way_out
        raise DataError(message, column=column)

    def run(self, jobs: Sequence[Job]) -> list[Any]:
        """One pass for each job, whose work is a function of a shard's blocks."""
        own = [job._replace(work=partial(_on_rows, job.work, self.folds)) for job in jobs]
        return self.engine.run(own, self.shards)

    def sum(self, summary: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        """One pass, which merges a summary of each block."""
        result: T = self.run([Job(partial(_summed, summary, merge), merge)])[0]
        return result


def _summed(
    summary: Callable[[Block], T], merge: Callable[[T, T], T], blocks: Iterable[Block]
) -> T:
    return reduce(merge, map(summary, blocks))


def _on_rows(work: Callable[[Any], T], folds: Sequence[FoldFilter], blocks: Iterable[Block]) -> T:
    return work(_selected(block, folds) for block in blocks)


def _selected(block: Block, folds: Sequence[FoldFilter]) -> Block:
    weight = block.weight
    for number, among, seed, held_out in folds:
        rows = np.arange(block.start, block.start + len(weight))
        weight = weight * ((dealt(rows, among, seed) == number) == held_out)
    # All read-only, or each kernel would be compiled for both kinds of array.
    return block._replace(keys=sealed(block.keys), bins=sealed(block.bins), weight=weight)


def _mirrored(bits: Ints) -> Ints:
    return bits ^ (bits >> 63 & GREATEST_KEY)


def _too_large(name: str) -> DataError:
    return DataError(
        f"column {name!r} holds a number too large for a scan: convert it to floats, or name it in "
        + option("ignore"),
        column=name,
    )
