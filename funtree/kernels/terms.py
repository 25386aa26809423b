"""The two ends of a search whose loss only Python can work out.

`list_candidates` writes the sums on either side of many candidates, in the order in which ties are
settled. Python turns those into losses, and `pick_best` keeps each node's best so far. A *scan* is
one pass over one column of one node; a category has one for each ordering of its levels.

Each row's amounts are whole numbers, in units that suit its node. So every sum is exact, and a side
that has none of something has exactly 0 of it.
"""

from typing import Any, NamedTuple

import numpy as np

from funtree.kernels.binary import Workspace, apply_split, queue_children, settle
from funtree.kernels.limits import (
    LEVELS,
    MISSING,
    WHOLE,
    allows_levels,
    is_limited,
    move_level,
    weigh,
)
from funtree.kernels.pooling import pool_node
from funtree.kernels.subsets import LEVEL, LevelArrays, find_levels, ordering_key
from funtree.kernels.tally import (
    KNOWN,
    NO_MISSING,
    ROW,
    SUBSET,
    THRESHOLD,
    BestSplit,
    Floats,
    Ints,
    Keys,
    Records,
    Sample,
    Settings,
    WeightLimit,
    count_known,
    is_constant,
    record,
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


class Batch(NamedTuple):
    """Some nodes that are searched together."""

    nodes: Records  # NODE
    amounts: Ints  # sum by row
    units: Floats  # sum by node: what an amount of 1 stands for
    searches: Ints  # each is a feature and an ordering
    first_level: Ints  # node by feature: where its levels begin among the scores
    scores: Floats  # ordering by level


class Candidates(NamedTuple):
    """One thread's list. A candidate sends left a stretch of a column, and perhaps its missing."""

    scans: Records  # SCAN
    begin: Ints
    cut: Ints
    missing_left: Ints
    running: Ints  # by position in the column in hand
    sums: Floats  # side by sum by candidate
    losses: Floats  # side by candidate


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
            for g in range(find_levels(column[: count_known(column)], None, work.levels)):
                for k in range(len(batch.amounts)):
                    total = 0
                    for i in range(work.levels.start[g], work.levels.start[g + 1]):
                        total += batch.amounts[k, column[i] & ROW]
                    sums[k, count] = total * batch.units[k, at]
                count += 1
    return count


@kernel
def order_levels(column: Keys, scores: Floats, levels: LevelArrays, ordered: Keys) -> None:
    """Copy a column with its levels in order of score. One without a score stands midway."""
    known = count_known(column)
    count, low, high = find_levels(column[:known], None, levels), np.inf, -np.inf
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
            ordered[place] = column[i]
            place += 1
    for i in range(known, len(column)):
        ordered[i] = column[i]


@inlined
def scanned_column(
    at: int, search: int, batch: Batch, sample: Sample, settings: Settings, work: Workspace
) -> Any:
    """A node's keys, in the order in which a search cuts them."""
    feature, ordering = batch.searches[search, 0], batch.searches[search, 1]
    column = sample.keys[feature][batch.nodes[at]["start"] : batch.nodes[at]["end"]]
    if not sample.nominal[feature] or settings.one_against_rest or is_constant(column):
        return column
    scores = batch.scores[ordering][batch.first_level[at, feature] :]
    order_levels(column, scores, work.levels, work.spare)
    return work.spare[: len(column)]


@inlined
def list_cuts(
    column: Keys, known: int, one_each: bool, min_leaf: int, listed: Candidates, count: int
) -> int:
    """Add a column's candidates to a list of `count`, and return its new length."""
    missing, most, begin = len(column) - known, len(column) - min_leaf, 0
    for cut in range(1, known + int(one_each)):
        if cut < known and column[cut] >> 32 == column[cut - 1] >> 32:
            continue
        for turn in range(0 if missing else 1, 2):
            if min_leaf <= cut - begin + missing * (1 - turn) <= most and cut - begin < known:
                listed.begin[count], listed.cut[count] = begin, cut
                listed.missing_left[count] = 1 - turn
                count += 1
        begin = cut if one_each else 0
    if min_leaf <= missing <= most:  # the known cells against the missing ones
        listed.begin[count], listed.cut[count], listed.missing_left[count] = 0, known, 0
        count += 1
    return count


@kernel
def keep_heavy(
    column: Keys, known: int, limit: WeightLimit, listed: Candidates, first: int, end: int
) -> int:
    """Strike out the candidates from `first` on that have too light a side. Returns the new end."""
    weigh(column, limit, WHOLE)
    weigh(column[known:], limit, MISSING)
    count, weighed_from, weighed_to = first, -1, 0
    for c in range(first, end):
        begin, cut, fresh = listed.begin[c], listed.cut[c], listed.begin[c] != weighed_from
        weigh(column[begin if fresh else weighed_to : cut], limit, LEVELS)
        move_level(limit, 0, 1, fresh)
        weighed_from, weighed_to = begin, cut
        if allows_levels(limit, float(listed.missing_left[c])):
            listed.begin[count], listed.cut[count] = begin, cut
            listed.missing_left[count] = listed.missing_left[c]
            count += 1
    return count


@inlined
def sum_sides(
    column: Keys, known: int, amounts: Ints, unit: float, listed: Candidates, first: int, end: int,
    left: Floats, right: Floats,
) -> None:  # fmt: skip
    """Write one sum, on either side of the candidates from `first` to `end`."""
    running, total = listed.running, 0
    for i in range(len(column)):
        total += amounts[column[i] & ROW]
        running[i + 1] = total
    missing = total - running[known]
    for c in range(first, end):
        amount = running[listed.cut[c] & ROW] - running[listed.begin[c] & ROW]
        amount += missing * listed.missing_left[c]
        left[c], right[c] = amount * unit, (total - amount) * unit


@kernel
def list_candidates(
    batch: Batch, sample: Sample, settings: Settings, work: Workspace, listed: Candidates,
    done: int, enough: int,
) -> tuple[int, int, int]:  # fmt: skip
    """Go on from `done` scans until there are `enough` candidates, or no more.

    Returns the scans done in all, those listed now, and their candidates.
    """
    scans, count, width = 0, 0, len(batch.searches)
    while count < enough and done < len(batch.nodes) * width:
        at, search = done // width, done % width
        done += 1
        column = scanned_column(at, search, batch, sample, settings, work)
        if is_constant(column):
            continue
        one_each = settings.one_against_rest and sample.nominal[batch.searches[search, 0]]
        known, first = count_known(column), count
        count = list_cuts(column, known, one_each, settings.min_leaf, listed, first)
        if is_limited(work.tally.limit):
            count = keep_heavy(column, known, work.tally.limit, listed, first, count)
        if count == first:
            continue
        for k in range(len(batch.amounts)):
            amounts, unit = batch.amounts[k], batch.units[k, at]
            left, right = listed.sums[0, k], listed.sums[1, k]
            sum_sides(column, known, amounts, unit, listed, first, count, left, right)
        scan = listed.scans[scans]
        scan["node"], scan["search"], scan["end"] = at, search, count
        scans += 1
        if len(column) == 2:  # they part in one way, so all other columns tie
            done = (at + 1) * width
    return done, scans, count


@kernel
def pick_best(
    batch: Batch, sample: Sample, settings: Settings, work: Workspace, listed: Candidates,
    scans: int, rounding: float,
) -> None:  # fmt: skip
    """Let each candidate whose loss is finite, and surely less, replace its node's best."""
    first, on_left, on_right = 0, listed.losses[0], listed.losses[1]
    for s in range(scans):
        scan = listed.scans[s]
        node, best = batch.nodes[scan["node"]], -1
        bar = node["bar"]
        for c in range(first, scan["end"]):
            left, right = on_left[c & ROW], on_right[c & ROW]
            if left + right < bar and left + right > -np.inf:
                tolerance = node["tolerance"] + rounding * abs(left) + rounding * abs(right)
                best, bar = c, left + right - tolerance
        first = scan["end"]
        if best < 0:
            continue
        column = scanned_column(scan["node"], scan["search"], batch, sample, settings, work)
        feature, known = batch.searches[scan["search"], 0], count_known(column)
        begin, cut = listed.begin[best], listed.cut[best]
        kind = KNOWN if cut - begin == known else SUBSET if sample.nominal[feature] else THRESHOLD
        node["bar"], node["feature"], node["kind"] = bar, feature, kind
        node["cut"] = cut - begin
        node["side"] = 1 - listed.missing_left[best] if known < len(column) else NO_MISSING
        for i in range(known if kind == SUBSET else 0):  # the left rows first, for `split_batch`
            sample.order[node["start"] + i] = column[(begin + i) % known] & ROW


@kernel
def split_batch(
    nodes: Records, sample: Sample, settings: Settings, work: Workspace
) -> tuple[int, int, int]:
    """Apply each node's best split. Returns the children stacked, and splits and codes written."""
    height, splits, codes = 0, 0, 0
    for at in range(len(nodes)):
        node = nodes[at]
        start, end = node["start"], node["end"]
        if node["feature"] < 0:
            settle(sample.keys[node["listed_by"]][start:end], sample.order[start:end])
            continue
        if node["kind"] == SUBSET:
            column = sample.keys[node["feature"]][start:end]
            known = count_known(column)
            for i in range(known):
                work.side[sample.order[start + i]] = i >= node["cut"]
            for g in range(find_levels(column[:known], None, work.levels)):
                work.levels.side[g] = work.side[column[work.levels.start[g]] & ROW]
        best = BestSplit(node["feature"], node["kind"], node["cut"], node["side"], 0.0)
        apply_split(start, end, node["depth"], best, sample, work, splits, codes)
        split = work.splits[splits]
        splits, codes = splits + 1, codes + split["left_levels"] + split["right_levels"]
        height = queue_children(split, sample, settings, work, height)
    return height, splits, codes
