"""How much of some rows arrives at each leaf, counted as the tree's own rows were.

The counts add up over batches. Rows need no target, but they need the columns of weights and
exposure that a Model's table had, since its leaves hold weights and not numbers of rows.
"""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from math import frexp
from operator import add, attrgetter
from typing import Any, NamedTuple, cast

import numpy as np
from attrs import evolve

from funtree.core.model import TreeOrModel, needs, tree_of
from funtree.core.nodes import tree_table
from funtree.core.schema import Feature, Schema
from funtree.core.tree_table import TreeTable
from funtree.data.columns import Column
from funtree.data.dataset import Dataset, Stored, as_weights
from funtree.data.rows import columns_for
from funtree.data.sources import find_columns, table_of
from funtree.errors import DataError, option
from funtree.infer.blend import Mixing, mixing_of
from funtree.infer.holdout import added
from funtree.infer.novelty import Novelty
from funtree.infer.predict import routed
from funtree.infer.premises import Irregular, irregular_rows
from funtree.objectives.plain import Floats
from funtree.routing.descend import Array, Cells, Routes, cell_at, step
from funtree.routing.layout import layout_of
from funtree.routing.router import Blocks, filled, share_out
from funtree.support.digits import BITS, shifted
from funtree.support.jit import kernel, runner
from funtree.support.numbers import nearest


class Arrivals(NamedTuple):
    """Sums over rows of weight w. The arrays go by position in the tree's table."""

    weights: Floats  # Σ w; a row with a missing cell is shared among branches if the tree's were
    squares: Floats  # Σ w², with w in the `weight_unit`, at the leaf that predicts the row
    novelty: Novelty
    irregular: Counter[Irregular]

    def __add__(self, other: Any) -> "Arrivals":
        return Arrivals(*added(self, other))


def arrivals(subject: TreeOrModel, rows: Any, *, weighed: bool) -> Arrivals:
    """Any rows, a batch of more, or a Scan. Unless they are `weighed`, they count equally."""
    if isinstance(rows, Stored):
        of_block = partial(arrivals, subject, weighed=weighed)
        return cast("Arrivals", rows.sum_blocks([subject], of_block, add))
    table = rows if isinstance(rows, Dataset) else table_of(rows)
    found = routed(subject, table)
    own = _weights(subject, table) if weighed else None
    weights = np.ones(len(found.positions)) if own is None else own
    order = slice(None) if own is None else np.argsort(own)  # so any row order rounds alike
    totals, squares = (
        np.bincount(found.positions[order], each[order], len(found.table)).astype(float)
        for each in (weights, (weights / weight_unit(subject)) ** 2)
    )
    irregular = irregular_rows(subject, found.columns)
    has_gaps = any(kind == "missing" for _, kind in irregular)
    if weighed and has_gaps and has_divided_rows(found.table, is_weighted=own is not None):
        totals = _divided(subject, filled(subject, dict(found.columns)), weights)
    return Arrivals(totals, squares, found.novelty, Counter(irregular.keys()))


def weight_unit(subject: TreeOrModel) -> float:
    """A weight by which others can be divided, so that their squares are within a float's range."""
    return nearest(tree_of(subject).stats.n) or 1.0


def with_amounts(schema: Schema) -> Schema:
    """What is read of new rows: some features, and any weights and exposure."""
    names = (name for name in (schema.weight, schema.exposure) if name and name not in schema)
    amounts = (Feature(name, "number", True, decimal_mark=schema.decimal_mark) for name in names)
    return evolve(schema, features=(*schema.features, *amounts))


def lacking(name: str | None) -> DataError:
    """The error for rows that cannot be weighed as the tree's were."""
    totals = "weights" if name is None else repr(name)
    remedy = "give a Dataset with weights" if name is None else "give them that column"
    return DataError(
        f"the tree's leaves hold totals of {totals}, which these rows lack: {remedy}, "
        "or to compare numbers of rows, give the training rows as " + option("baseline"),
        column=name,
    )


def _weights(subject: TreeOrModel, rows: Any) -> Floats | None:
    """Each row's weight times its exposure, if any. A Dataset may have either already."""
    schema = needs(subject)
    table, columns = table_of(rows), {"weight": schema.weight, "exposure": schema.exposure}
    weights = np.ones(table.rows)
    has_own = isinstance(rows, Dataset) and rows.weights not in (None, rows.exposure)
    if schema.unnamed_weights and not has_own:
        raise lacking(None)
    if isinstance(rows, Dataset) and rows.weights is not None:
        weights = rows.weights.values
        columns["weight"] = None if has_own else schema.weight
        columns["exposure"] = schema.exposure if rows.exposure is None else None
    elif not any(columns.values()):
        if _shows_weights(subject):
            raise lacking(None)
        return None
    wanted = with_amounts(schema)
    for role, name in columns.items():
        if name is not None:
            if not find_columns([name], table.names, wanted):
                raise lacking(name)
            _, found = columns_for(table, evolve(wanted, features=[wanted[name]]))
            weights = weights * as_weights(found[name], None, role).values
    return weights


def _shows_weights(subject: TreeOrModel) -> bool:
    """Whether a tree has fractions that are not C4.5's, which are binary and sum to whole rows."""
    denominators = tree_table(tree := tree_of(subject)).derived(_denominators)
    return bool(tree.stats.n % 1) or any(each.bit_count() > 1 for each in denominators)


def has_divided_rows(table: TreeTable, *, is_weighted: bool) -> bool:
    """Whole rows add up to whole numbers, and their weights to decimals.

    C4.5's parts of a row are binary fractions of 40 places, which no weight's 17 digits can spell.
    """
    denominators = table.derived(_denominators)
    if is_weighted:
        return any(each % 2**32 == 0 and each % 5**24 for each in denominators)
    return max(denominators) > 1


def _denominators(table: TreeTable) -> frozenset[int]:
    return frozenset(stats.n.denominator for stats in table.stats.take(table.leaves))


def _divided(subject: TreeOrModel, columns: Mapping[str, Column], weights: Floats) -> Floats:
    """Only a feature that was missing in training can have divided the training rows."""
    table, features = tree_table(tree_of(subject)), needs(subject)
    layout, mixing = layout_of(table), mixing_of(table, table.stats.each(attrgetter("n")))
    mixing.mixes[table.inner] &= [features[test.feature].gaps is not False for test in table.tests]
    missing = sum(int(np.count_nonzero(column.missing())) for column in columns.values())
    work = len(weights) * layout.depth + min(missing, len(weights)) * len(table)
    run, totals = runner(_share_rows, work=work), []
    unit = frexp(weights.max())[1] + len(weights).bit_length() - 62  # no total overflows

    def serve(blocks: Blocks) -> None:
        stack = np.empty(len(table), np.intp), np.empty(len(table))
        own = np.zeros((len(table), 2), np.int64)
        for span, cells in blocks:
            run(layout.routes, cells, mixing, shifted(weights[span], -unit), stack, own)
        totals.append(own)

    share_out(serve, layout, len(weights), columns, work=work)
    whole, fraction = np.sum(totals, axis=0).T
    return shifted(whole + fraction / 2**BITS, unit)


@kernel
def _share_rows(
    routes: Routes,
    cells: Cells,
    mixing: Mixing,
    weights: Array,
    stack: tuple[Array, Array],
    totals: Array,
) -> None:
    """Add to each leaf's total the parts of the rows' weights that reach it.

    A total is a whole number and `BITS` binary places, as integers add up alike in any order.
    """
    mixes, first, heads, portions = mixing
    pending, parts = stack
    for row in range(len(weights)):
        pending[0], parts[0], top = 0, weights[row], 1
        while top:
            top -= 1
            node, part = pending[top], parts[top]
            if first[node] == first[node + 1]:
                totals[node, 0] += int(part)
                totals[node, 1] += int((part - int(part)) * (1 << BITS))
                continue
            cell = cell_at(node, row, routes, cells)
            if cell == cell or not mixes[node]:
                pending[top] = step(node, cell, routes)
                top += 1
                continue
            for edge in range(first[node], first[node + 1]):
                pending[top], parts[top] = heads[edge], part * portions[edge]
                top += 1
