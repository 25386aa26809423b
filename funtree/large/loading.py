"""From a source to a store of blocks, in two passes.

The first summarises each batch, for the plan that `read` would follow too, and samples the numbers
and dates, for the edges of their bins. The second applies the plan, and encodes each batch.
"""

from collections.abc import Iterable, Iterator, Sequence, Set
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, final
from zlib import crc32

import numpy as np
import pyarrow as pa
from attrs import evolve, frozen
from numpy.typing import NDArray

from funtree.core.schema import Feature, Schema, Task
from funtree.data.columns import (
    Categories,
    Column,
    Mask,
    Numbers,
    decimals_of,
    feature_of,
    keys,
    most_decimals,
)
from funtree.data.dataset import as_weights, check_some_weight
from funtree.data.leaks import Evidence, evidence_in, links_of, merge_evidence, notes_from
from funtree.data.parquet import parquet_table
from funtree.data.plan import (
    Plan,
    as_classes,
    as_target,
    check_opening_classes,
    feature_column,
    outcome_column,
    plan_from,
)
from funtree.data.roles import Roles, roles_for
from funtree.data.sources import is_name
from funtree.data.summaries import (
    TableSummary,
    merge_summaries,
    summarise_feature,
    summarise_target,
    within,
)
from funtree.data.text import Style
from funtree.errors import DataError, option
from funtree.kernels.tally import Floats, Ints
from funtree.large.batches import BatchReader, source_of
from funtree.large.engines import Budget, Job, engine_for
from funtree.large.passes import extent_of
from funtree.large.store import (
    GREATEST_KEY,
    MISSING_KEY,
    Block,
    BlockLayout,
    CategoryCoding,
    Coding,
    FloatCoding,
    IntegerCoding,
    Store,
    changed,
    is_measure,
    is_unordered,
    measure_for,
    typed_column,
)
from funtree.support.jit import kernel, runner

_SAMPLED_PER_BIN = 32
_LANES = 512  # searches that advance together, so that the processor overlaps them


class Loaded(NamedTuple):
    """What a Scan is made of."""

    store: Store
    schema: Schema
    rows: int
    missing: tuple[int, ...]  # cells of each feature
    notes: tuple[str, ...]


class _Measures(NamedTuple):
    """The keys of the numbers and dates in some labelled rows. Arrays have a row for each column.

    Every row of the table draws a random priority, and those that drew the least are the sample.
    """

    known: Ints
    least: Ints
    greatest: Ints
    sample: Ints
    priorities: Floats
    decimals: tuple[int | None, ...]


class _Findings(NamedTuple):
    """What the first pass finds in some of the table."""

    summary: TableSummary
    measures: _Measures
    by_shard: tuple[int, ...] = ()  # labelled rows


def loaded(source: Any, executor: Any, budget: Budget, **options: Any) -> Loaded:
    """The work of `scan`, without its objective and warnings. `options` give the columns' roles."""
    engine, found = engine_for(executor, budget), source_of(source, budget.block)
    for role in "target", "weight":
        if options[role] is not None and not is_name(options[role]):
            raise DataError("for a scan, " + option(role) + " is one column's name, and no list")
    empty = parquet_table(found.schema.empty_table(), Style())
    roles = roles_for(empty.names, **options)
    sources = {name: empty.source(name) for name in roles.features}
    used = {*roles.features, roles.target, roles.weight}
    reader = found.reader(used, budget.block(len(roles.features)), budget)
    engine = found.engine_within(reader, engine)
    shards = found.computed(reader, engine).shards(engine)

    types = {name: cells.type for name, cells in sources.items() if name not in roles.categorical}
    measures = [measure_for(name, each) for name, each in types.items() if is_measure(each)]
    first = _FirstPass(reader, roles, measures, budget)
    (findings,) = engine.run([Job(first.of_shard, first.merge)], shards)
    if not findings.summary.target.rows:
        raise DataError("the table has no rows")
    with found.naming_parts():
        plan = plan_from(findings.summary, roles, sources)
    layout, features, missing = _laid_out(plan, first, findings)

    spans = (range(*ends) for ends in pairwise(accumulate(findings.by_shard, initial=0)))
    filled = [(rows, shard) for rows, shard in zip(spans, shards, strict=True) if rows]
    works = [partial(_blocks, reader, roles, layout, rows) for rows, _ in filled]
    store = Store(layout, budget, engine, engine.keep(works, [shard for _, shard in filled]))
    # Counting also waits for a cluster, and so raises its errors now.
    check_some_weight(str(roles.weight), positive=extent_of(store).rows > 0)
    pa.default_memory_pool().release_unused()  # Arrow would keep the room that reading took

    task: Task = "classification" if plan.labels else "regression"
    learnt = {roles.target, *plan.features}
    ignored = (name for name in empty.names if name not in learnt)
    schema = Schema(features, roles.target, task, found.schema.names, ignored, weight=roles.weight)
    rows = sum(findings.by_shard)
    notes = (*plan.notes, *_giveaway_notes(store, roles.kept, rows))
    return Loaded(store, schema, rows, missing, notes)


def _giveaway_notes(store: Store, kept: Set[str], rows: int) -> Iterable[str]:
    """The note on features that settle the target. The only feature gets none."""
    if len(store.layout.codings) < 2:
        return ()
    classes = bool(store.layout.labels)
    job = Job(partial(_evidence, store.layout, kept), partial(merge_evidence, classes=classes))
    return notes_from(store.run([job])[0], rows, classes=classes)


def _evidence(layout: BlockLayout, kept: Set[str], blocks: Iterable[Block]) -> Evidence:
    """What a shard shows. Its first block nearly always refutes every link, and ends the pass."""
    names, classes = [coding.name for coding in layout.codings], bool(layout.labels)
    free = (coding for coding in layout.codings if coding.name not in kept)
    links = [link for each in free for link in links_of(each.name, nominal=is_unordered(each))]
    found: Evidence = {}
    for block in blocks:
        columns = dict(zip(names, block.keys, strict=True))
        here = evidence_in(
            columns, block.target, found or links, lambda keys: keys == MISSING_KEY, classes=classes
        )
        if not (found := merge_evidence(found, here, classes=classes) if found else here):
            break
    return found


@final
@frozen
class _FirstPass:
    reader: BatchReader
    roles: Roles
    measures: Sequence[FloatCoding | IntegerCoding]
    budget: Budget

    def of_shard(self, pieces: Iterable[Any]) -> _Findings:
        nothing = self._of_batch(self.reader.schema.empty_table())
        findings = reduce(self.merge, self.reader.map(self._of_batch, pieces), nothing)
        target = findings.summary.target
        return findings._replace(by_shard=(target.rows - target.missing,))

    def merge(self, a: _Findings, b: _Findings) -> _Findings:
        ours, theirs = a.measures, b.measures
        priorities = np.append(ours.priorities, theirs.priorities)
        drawn = self._drawn(priorities)
        measures = _Measures(
            ours.known + theirs.known,
            np.minimum(ours.least, theirs.least),
            np.maximum(ours.greatest, theirs.greatest),
            np.hstack([ours.sample, theirs.sample]).take(drawn, axis=1),
            priorities[drawn],
            tuple(map(most_decimals, ours.decimals, theirs.decimals)),
        )
        summary = merge_summaries(self.budget.levels, a.summary, b.summary)
        check_opening_classes(summary.target)
        return _Findings(
            within(summary, self.budget.words, self.budget.levels),
            measures,
            a.by_shard + b.by_shard,
        )

    def _of_batch(self, arrow: Any) -> _Findings:
        roles, measured = self.roles, {coding.name for coding in self.measures}
        target, labelled, _ = _outcomes(roles, arrow)
        features = {
            name: summarise_feature(
                feature_column(name, arrow[name], roles), labelled, self.budget.levels
            )
            for name in roles.features
            if roles.needs_summary(name, is_measure=name in measured)
        }
        summary = TableSummary(summarise_target(target, roles.task), features)
        return _Findings(summary, self._measured(arrow, labelled))

    def _measured(self, arrow: Any, labelled: Mask | None) -> _Measures:
        seed = crc32(str(arrow.slice(0, 3)).encode())  # so that batches draw different rows
        rows = arrow.num_rows if labelled is None else np.count_nonzero(labelled)
        priorities = np.random.default_rng(seed).random(rows)
        drawn = self._drawn(priorities)
        known, least, greatest = np.empty((3, len(self.measures)), np.int64)
        sample = np.empty((len(self.measures), len(drawn)), np.int64)
        decimals = []
        for i, coding in enumerate(self.measures):
            cells = _checked_keys(coding, arrow[coding.name])
            cells = cells if labelled is None else cells[labelled]
            sample[i], present = cells[drawn], cells != MISSING_KEY
            known[i], greatest[i] = np.count_nonzero(present), cells.max(initial=MISSING_KEY)
            least[i] = (cells if known[i] == rows else cells[present]).min(initial=GREATEST_KEY)
            is_float = isinstance(coding, FloatCoding)
            decimals.append(decimals_of(coding.column(cells)) if is_float else 0)
        return _Measures(known, least, greatest, sample, priorities[drawn], tuple(decimals))

    def _drawn(self, priorities: Floats) -> Ints:
        size = _SAMPLED_PER_BIN * self.budget.bins(len(self.roles.features), 2 * _SAMPLED_PER_BIN)
        if len(priorities) <= size:
            return np.arange(len(priorities))
        return np.argpartition(priorities, size)[:size]


def _outcomes(roles: Roles, arrow: Any) -> tuple[Column, Mask | None, Floats | None]:
    """A batch's target, the rows that have one unless all do, and those rows' weights."""
    assert roles.target is not None
    table = parquet_table(arrow, Style())
    target = outcome_column(roles.target, table.source(roles.target), roles.task)
    target, used, weight = as_target(target, roles.task), ~target.missing(), None
    if roles.weight is not None:
        weights = outcome_column(roles.weight, table.source(roles.weight), "regression")
        weight = _floats(as_weights(weights, used))[used]
    return target, None if used.all() else used, weight


def _floats(column: Column) -> Floats:
    """A numeric target or weights, which a block holds as floats."""
    if not isinstance(column, Numbers) or column.exact is not None:
        message = f"column {column.name!r} has more digits than a float holds: for a scan, round it"
        raise DataError(message, column=column.name)
    return column.values


def _checked_keys(coding: FloatCoding | IntegerCoding, cells: Any) -> Ints:
    """The keys of cells that `read` would take. Their two ends show if any date is out of range."""
    found = coding.keys(cells)
    if pa.types.is_temporal(cells.type) and len(known := found[found != MISSING_KEY]):
        try:
            coding.column(np.array([known.min(), known.max()]))
        except DataError:
            typed_column(coding.name, cells)  # raises the same error, but with the right row
            raise
    return found


def _laid_out(
    plan: Plan, first: _FirstPass, findings: _Findings
) -> tuple[BlockLayout, list[Feature], tuple[int, ...]]:
    """How the features are to be held, what a schema keeps of them, and their missing cells."""
    measures, rows = findings.measures, sum(findings.by_shard)
    places = {coding.name: i for i, coding in enumerate(first.measures)}
    bins = first.budget.bins(len(plan.features), channels=2 + (len(plan.labels) or 2))
    codings, edges, features, missing = [], [], [], []
    for name in plan.features:
        coding: Coding
        if (i := places.get(name)) is not None:
            coding, known = first.measures[i], int(measures.known[i])
            shown = np.array([measures.least[i], measures.greatest[i]])[: 2 if known else 0]
            if isinstance(coding, IntegerCoding):
                coding = evolve(coding, huge=coding.is_huge(shown))
            edges.append(_quantile_edges(measures.sample[i], bins))
        else:
            column = plan.categories.get(name, Categories(name, np.empty(0, np.int32), ()))
            coding = CategoryCoding(name, column.levels, column.ordered)
            known, shown = findings.summary.features[name].known, np.arange(len(column.levels))
            edges.append(np.append(MISSING_KEY, shown))
        codings.append(coding)
        feature = evolve(feature_of(coding.column(shown)), gaps=known < rows)
        if i is not None and feature.kind == "number":
            feature = evolve(feature, decimals=measures.decimals[i])
        features.append(feature)
        missing.append(rows - known)
    target = findings.summary.target.name
    layout = BlockLayout(tuple(codings), tuple(edges), target, plan.labels, first.roles.weight)
    return layout, features, tuple(missing)


def _quantile_edges(sample: Ints, bins: int) -> Ints:
    """Edges that divide a sample evenly. A key that fills more than a bin gets one to itself."""
    known = np.sort(sample[sample != MISSING_KEY])
    picks = known[np.arange(bins) * len(known) // bins] if len(known) else known
    keys, times = np.unique(picks, return_counts=True)
    return np.unique(np.concatenate([[MISSING_KEY, GREATEST_KEY], keys, keys[times > 1] - 1]))


def _blocks(
    reader: BatchReader, roles: Roles, layout: BlockLayout, rows: range, pieces: Iterable[Any]
) -> Iterator[Block]:
    """The blocks of one shard, in which the first pass found these rows of the table."""
    start = rows.start
    for block in reader.map(partial(_block, roles, layout, rows.stop), pieces):
        if len(block.target):
            yield block._replace(start=start)
        start += len(block.target)
    if start != rows.stop:
        raise DataError("the table changed while it was being read")


def _block(roles: Roles, layout: BlockLayout, rows: int, arrow: Any) -> Block:
    """One batch of a table that has at least so many `rows`, which decide whether to compile."""
    target, labelled, weight = _outcomes(roles, arrow)
    if labelled is not None:
        arrow, target = arrow.filter(labelled), target.take(labelled)
    target = as_classes(target, layout.labels)
    if target.missing().any():
        raise changed(target.name)
    shape = len(layout.codings), len(target)
    narrow = max(map(len, layout.edges), default=0) <= 1 << 16
    cells, bins = np.empty(shape, np.int64), np.empty(shape, np.uint16 if narrow else np.uint32)
    for i, (coding, edges) in enumerate(zip(layout.codings, layout.edges, strict=True)):
        cells[i] = coding.keys(arrow[coding.name])
        if isinstance(coding, CategoryCoding):
            bins[i] = np.maximum(cells[i], -1) + 1
        else:
            with np.errstate(over="ignore"):
                runner(find_bins, work=20 * len(cells) * rows)(cells[i], edges.copy(), bins[i])
    values = keys(target) if layout.labels or not len(target) else _floats(target)
    weight = np.ones(len(target)) if weight is None else weight
    return Block(cells, bins, values.astype(np.float64), weight)


@kernel
def find_bins(keys: Ints, edges: Ints, bins: NDArray[Any]) -> None:
    """Write to `bins` how many edges lie below each key. The last edge lies below none."""
    for start in range(0, len(keys), _LANES):
        some, found = keys[start : start + _LANES], bins[start : start + _LANES]
        for i in range(len(some)):
            found[i] = 0
        size = len(edges)
        while size > 1:
            half = size >> 1
            upper = edges[half - 1 :]
            for i in range(len(some)):
                # The sign of edge - key, even on overflow. A comparison would compile to a branch.
                edge, key = upper[np.uint64(found[i])], some[i]
                less = edge - key
                found[i] += half & (less ^ (edge ^ key) & (less ^ edge)) >> 63
            size -= half
