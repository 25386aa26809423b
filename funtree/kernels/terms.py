"""The start of a search whose loss is stated by terms: the sums that the loss is to read.

`list_candidates` writes the sums on either side of many candidates, in the order in which ties are
settled. Those become losses, among which `kernels.picking` chooses. A *scan* is one pass over one
column of one node; a category has one for each ordering of its levels.

Each row's amounts are whole numbers, in units that suit its node. So every sum is exact, and a side
that has none of something has exactly 0 of it.
"""

from math import frexp, ldexp
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from funtree.kernels.binary import Workspace
from funtree.kernels.pooling import pool_node
from funtree.kernels.subsets import LEVEL, LevelArrays, find_levels, ordering_key
from funtree.kernels.tally import (
    ROW,
    Floats,
    Ints,
    Keys,
    Records,
    Sample,
    Settings,
    count_known,
    is_constant,
    record,
    run_end,
    sort,
)
from funtree.support.jit import inlined, kernel

# A node in hand, and its best split so far. A later one must lose less than `bar`.
NODE = np.dtype(
    [
        *record("start", "end", "depth", "listed_by").descr,  # the column that lists its rows
        *record("feature", "kind", "cut", "side").descr,
        ("bar", float),
        ("tolerance", float),
    ]
)
SCAN = record("node", "search", "end")  # its candidates end where those of the next begin
PURE = -np.inf  # the bar of a node that is not searched


class Batch(NamedTuple):
    """Some nodes that are searched together."""

    nodes: Records  # NODE
    amounts: Ints  # row by sum: the weight, and then each weighted term
    totals: Ints  # sum by node
    units: Floats  # sum by node: what an amount of 1 stands for
    searches: Ints  # each is a feature and an ordering
    first_level: Ints  # node by feature: where its levels begin among the scores
    scores: Floats  # ordering by level


class Candidates(NamedTuple):
    """One thread's list. A candidate sends left the keys of a column from `begin` up to `cut`.

    Where cells are missing, candidates come in pairs: with those on the left, and on the right.
    """

    scans: Records  # SCAN
    begin: NDArray[np.int32]  # written only for a single level against the rest, and otherwise 0
    cut: NDArray[np.int32]  # a pair shares these two, which run on from its scan's first place
    running: Ints  # one sum, up to each key of the column in hand
    missing: Ints  # by sum, over the missing cells of the column in hand
    sums: Floats  # side by sum by candidate
    losses: Floats  # of both sides together


@kernel
def round_amounts(
    batch: Batch, sample: Sample, weighted: bool, terms: Floats, spare: Floats
) -> None:
    """Give each node the finest units in which its sums fit an integer, and add up its rows.

    Weights are rounded first, so that a term of 0 or 1 adds up to just the weight of its rows.
    """
    amounts = batch.amounts
    for at in range(len(batch.nodes)):
        node = batch.nodes[at]
        keys = sample.keys[node["listed_by"]][node["start"] : node["end"]]
        for k in range(len(batch.totals)):
            largest, total = 0.0, 0
            for i in range(len(keys)):
                row = keys[i] & ROW
                amount = terms[row, k - 1] if k else 1.0
                if weighted:
                    amount *= amounts[row, 0] * batch.units[0, at] if k else sample.weight[row]
                spare[i], largest = amount, abs(amount) if abs(amount) > largest else largest
            unit = ldexp(1.0, max(frexp(largest)[1] + frexp(float(len(keys)))[1] - 62, -1022))
            per_unit = 1 / unit
            for i in range(len(keys)):
                whole = int(np.rint(spare[i] * per_unit))
                amounts[keys[i] & ROW, k] = whole = whole if k else max(whole, 1)
                total += whole
            batch.totals[k, at], batch.units[k, at] = total, unit


@kernel
def add_up(keys: Keys, amounts: Ints) -> int:
    total = 0
    for i in range(len(keys)):
        total += amounts[keys[i] & ROW]
    return total


@kernel
def sum_levels(
    batch: Batch, sample: Sample, settings: Settings, work: Workspace, sums: Floats
) -> int:
    """Pool each node's rare levels, write the sums of the levels that it has, and count those."""
    count = 0
    for at in range(len(batch.nodes)):
        start, end = batch.nodes[at]["start"], batch.nodes[at]["end"]
        pool_node(start, end, sample, settings.min_level, work.spare, work.side)
        for feature in range(len(sample.keys)):
            column = sample.keys[feature][start:end]
            if not sample.nominal[feature] or is_constant(column):
                continue
            batch.first_level[at, feature] = count
            for g in range(find_levels(column[: count_known(column)], work.levels)):
                keys = column[work.levels.start[g] : work.levels.start[g + 1]]
                for k in range(len(batch.totals)):
                    sums[k, count] = add_up(keys, batch.amounts[:, k]) * batch.units[k, at]
                count += 1
    return count


@kernel
def order_levels(column: Keys, scores: Floats, levels: LevelArrays, ordered: Keys) -> None:
    """Copy a column with its levels in order of score. One without a score stands midway."""
    known = count_known(column)
    count, low, high = find_levels(column[:known], levels), np.inf, -np.inf
    for g in range(count):
        if abs(scores[g]) < np.inf:
            low, high = min(low, scores[g] / 2), max(high, scores[g] / 2)
    span = max(high - low, max(-low, high) / 256)  # so that scores that differ by rounding tie
    for g in range(count):
        is_scored = abs(scores[g]) < np.inf and span > 0
        levels.order[g] = ordering_key((scores[g] / 2 - low) / span if is_scored else 0.5, g)
    sort(levels.order[:count])
    place = 0
    for turn in range(count):
        g = levels.order[turn] & LEVEL
        for i in range(levels.start[g], levels.start[g + 1]):
            ordered[place & ROW] = column[i & ROW]
            place += 1
    for i in range(known, len(column)):
        ordered[i] = column[i]


@inlined
def list_cuts(column: Keys, last: int, cuts: NDArray[np.int32]) -> int:
    """Write the cuts up to `last` that lie between unequal cells, and count them."""
    count = 0
    for i in range(last):
        count += 1 if column[i] ^ column[i + 1] > ROW else 0
    if count == last:
        for i in range(last):
            cuts[i] = i + 1
        return count
    count = 0
    for i in range(last):  # each row writes to the next place, and only a cut moves on from it
        cuts[count & ROW] = i + 1
        count += 1 if column[i] ^ column[i + 1] > ROW else 0
    return count


@inlined
def list_prefixes(
    column: Keys, known: int, at: int, batch: Batch, weighted: bool, listed: Candidates, first: int
) -> int:
    """List every cut between unequal cells, from the place `first` on. Returns where they end."""
    last, cuts, running = min(known, len(column) - 1), listed.cut[first:], listed.running
    count = list_cuts(column, last, cuts)
    for k in range(len(batch.totals)):
        total, unit = batch.totals[k, at], batch.units[k, at]
        left, right = listed.sums[0, k][first:], listed.sums[1, k][first:]
        amount = 0
        if k or weighted:
            for i in range(len(column)):
                amount += batch.amounts[column[i] & ROW, k & ROW]
                running[i] = amount
        else:
            total, unit = len(column), 1.0
            for i in range(len(column)):
                running[i] = i + 1
        if known < len(column):
            missing = total - running[known - 1]
            for c in range(count):
                amount = running[cuts[c] - 1 & ROW]
                left[2 * c], right[2 * c] = (
                    (amount + missing) * unit,
                    (total - amount - missing) * unit,
                )
                left[2 * c + 1], right[2 * c + 1] = amount * unit, (total - amount) * unit
            continue
        for c in range(count if count < last else 0):
            running[c] = running[cuts[c] - 1 & ROW]
        for c in range(count):
            left[c], right[c] = running[c] * unit, (total - running[c]) * unit
    return first + count * (2 if known < len(column) else 1)


@kernel
def list_singly(
    column: Keys, known: int, at: int, batch: Batch, listed: Candidates, first: int
) -> int:
    """List each level against the rest, and then any missing cells against the known ones."""
    stride, cut, end = 2 if known < len(column) else 1, 0, first
    while cut < len(column):
        place = first + (end - first) // stride
        listed.begin[place] = begin = cut if cut < known else 0
        cut = run_end(column, cut)
        listed.cut[place] = min(cut, known)
        for k in range(len(batch.totals)):
            amounts, total, unit = batch.amounts[:, k], batch.totals[k, at], batch.units[k, at]
            amount = add_up(column[begin : min(cut, known)], amounts)
            listed.sums[0, k, end + stride - 1] = amount * unit
            listed.sums[1, k, end + stride - 1] = (total - amount) * unit
            if stride == 2:
                if end == first:
                    listed.missing[k] = add_up(column[known:], amounts)
                listed.sums[0, k, end] = (amount + listed.missing[k]) * unit
                listed.sums[1, k, end] = (total - amount - listed.missing[k]) * unit
        end += stride
    return end


@kernel
def list_candidates(
    batch: Batch, sample: Sample, settings: Settings, work: Workspace, listed: Candidates,
    done: int, enough: int,
) -> tuple[int, int, int]:  # fmt: skip
    """Go on from `done` scans until there are `enough` candidates, or no more.

    Returns the scans done in all, those listed now, and their candidates.
    """
    scans, count, width = 0, 0, len(batch.searches)
    at, search = done // width, done % width
    while count < enough and at < len(batch.nodes):
        node, feature, ordering = (
            batch.nodes[at],
            batch.searches[search, 0],
            batch.searches[search, 1],
        )
        column, is_last = sample.keys[feature][node["start"] : node["end"]], node["bar"] == PURE
        if not is_last and not is_constant(column):
            known = count_known(column)
            if sample.nominal[feature] and settings.one_against_rest:
                count = list_singly(column, known, at, batch, listed, count)
            else:
                if sample.nominal[feature]:
                    scores = batch.scores[ordering][batch.first_level[at, feature] :]
                    order_levels(column, scores, work.levels, work.spare)
                    column = work.spare[: len(column)]
                count = list_prefixes(column, known, at, batch, settings.weighted, listed, count)
            scan = listed.scans[scans]
            scan["node"], scan["search"], scan["end"] = at, search, count
            scans, is_last = scans + 1, len(column) == 2  # two rows part in only one way
        at, search = (at + 1, 0) if is_last or search + 1 == width else (at, search + 1)
    return at * width + search, scans, count
