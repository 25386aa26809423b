"""From a source to a Scan, in two passes: one to understand its columns, and one to encode them."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from funtree.core.schema import Schema, Task
from funtree.data.targets import as_target
from funtree.errors import DataError
from funtree.large.blocks import Block, Layout
from funtree.large.budget import Budget
from funtree.large.codings import CategoryCoding
from funtree.large.counting import extent_of
from funtree.large.engines import Job, engine_for
from funtree.large.kernels import find_bins
from funtree.large.pieces import Reader, source_of
from funtree.large.roles import Roles, floats_of, roles_in
from funtree.large.store import Store
from funtree.large.survey import merged, surveyed
from funtree.large.table import Scan
from funtree.large.understanding import understand
from funtree.support.jit import runner


def loaded(source: Any, executor: Any, budget: Budget, **options: Any) -> Scan:
    """The work of `scan`, without its objective and warnings. `options` give the columns' roles."""
    engine, found = engine_for(executor, budget), source_of(source, budget.block)
    roles = roles_in(found.schema, **options)
    if not (shards := found.shards(engine)):
        raise DataError(f"{found.name}: the table has no rows")

    reader = Reader(roles.within(found.schema), budget.block(len(roles.features)))
    job = Job(partial(surveyed, reader, roles, budget), partial(merged, budget))
    (survey,) = engine.run([job], shards)
    layout, features, missing, notes = understand(survey, roles, found.schema, budget)

    spans = (range(*ends) for ends in pairwise(accumulate(survey.by_shard, initial=0)))
    filled = [(rows, shard) for rows, shard in zip(spans, shards, strict=True) if rows]
    works = [partial(encoded, reader, roles, layout, rows) for rows, _ in filled]
    store = Store(layout, budget, engine, engine.keep(works, [shard for _, shard in filled]))
    if not extent_of(store).rows:  # which also waits for a cluster, and so raises its errors now
        raise DataError(f"the weights {roles.weight!r} are all zero: at least one must be positive")

    pa.default_memory_pool().release_unused()  # Arrow would keep the room that reading took

    header, used = found.schema.names, {roles.target, *(each.name for each in features)}
    task: Task = "classification" if layout.labels else "regression"
    schema = Schema(features, roles.target, task, header, (n for n in header if n not in used))
    return Scan(store, schema, survey.rows, missing, notes)


def encoded(
    reader: Reader, roles: Roles, layout: Layout, rows: range, pieces: Iterable[Any]
) -> Iterator[Block]:
    """The blocks of one shard, in which the survey found these rows of the table."""
    start = rows.start
    for block in reader.map(partial(_block, roles, layout, rows.stop), pieces):
        if len(block.target):
            yield block._replace(start=start)
        start += len(block.target)
    if start != rows.stop:
        raise DataError("the table changed while it was being read")


def _block(roles: Roles, layout: Layout, rows: int, arrow: Any) -> Block:
    table, target, weight = roles.labelled(arrow)
    shape = len(layout.codings), len(target)
    narrow = max(map(len, layout.edges), default=0) <= 1 << 16
    keys, bins = np.empty(shape, np.int64), np.empty(shape, np.uint16 if narrow else np.uint32)
    for i, (coding, edges) in enumerate(zip(layout.codings, layout.edges, strict=True)):
        keys[i] = coding.keys(table[coding.name])
        if isinstance(coding, CategoryCoding):
            bins[i] = np.maximum(keys[i], -1) + 1
        else:
            with np.errstate(over="ignore"):
                runner(find_bins, work=20 * len(keys) * rows)(keys[i], edges.copy(), bins[i])
    if layout.labels:
        values = CategoryCoding(layout.target, layout.labels).coded(target).astype(np.float64)
    else:
        values = floats_of(as_target(target, "regression")) if len(target) else np.empty(0)
    return Block(keys, bins, values.copy(), np.ones(len(target)) if weight is None else weight)
