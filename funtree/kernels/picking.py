"""The end of a search on terms: keeping each node's best candidate, and then splitting by it.

The limits on a leaf's size are checked here, and only for a candidate that would be the best.
"""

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
from funtree.kernels.subsets import find_levels
from funtree.kernels.tally import (
    KNOWN,
    NO_MISSING,
    ROW,
    SUBSET,
    THRESHOLD,
    BestSplit,
    Keys,
    Records,
    Sample,
    Settings,
    WeightLimit,
    count_known,
)
from funtree.kernels.terms import Batch, Candidates, order_levels
from funtree.support.jit import kernel


@kernel
def is_heavy_enough(
    column: Keys, known: int, begin: int, cut: int, missing_left: int, weighed: int,
    limit: WeightLimit | None,
) -> bool:  # fmt: skip
    """Whether both sides of a candidate weigh enough. Its scan has `weighed` up to some key."""
    if limit is None:
        return True
    if not weighed:
        weigh(column, limit, WHOLE)
        weigh(column[known:], limit, MISSING)
    fresh = not weighed or begin > 0 or cut == known
    weigh(column[begin if fresh else weighed : cut], limit, LEVELS)
    move_level(limit, 0, 1, fresh)
    return allows_levels(limit, float(missing_left))


@kernel
def pick_best(
    batch: Batch, sample: Sample, settings: Settings, work: Workspace, listed: Candidates,
    scans: int, rounding: float,
) -> None:  # fmt: skip
    """Let each candidate replace its node's best, if it is allowed and surely loses less."""
    end, losses = 0, listed.losses
    for s in range(scans):
        scan = listed.scans[s]
        node, first, end = batch.nodes[scan["node"]], end, scan["end"]
        bar, start = node["bar"], first
        while start < end and not losses[start & ROW] < bar:
            start += 1
        if start == end:
            continue
        feature, ordering = batch.searches[scan["search"], 0], batch.searches[scan["search"], 1]
        column = sample.keys[feature][node["start"] : node["end"]]
        singly = sample.nominal[feature] and settings.one_against_rest
        if sample.nominal[feature] and not singly:
            scores = batch.scores[ordering][batch.first_level[scan["node"], feature] :]
            order_levels(column, scores, work.levels, work.spare)
            column = work.spare[: len(column)]
        known, weighed, best = count_known(column), 0, (0, 0, 0)
        missing = len(column) - known
        for c in range(start, end):
            if not -np.inf < losses[c & ROW] < bar:
                continue
            place, side = (first + (c - first >> 1), c - first & 1) if missing else (c, 0)
            begin, cut = listed.begin[place] if singly else 0, listed.cut[place]
            rows = cut - begin + missing * (1 - side)
            if min(rows, len(column) - rows) < settings.min_leaf:
                continue
            if is_limited(work.tally.limit):
                before, weighed = weighed, cut
                if not is_heavy_enough(
                    column, known, begin, cut, 1 - side, before, work.tally.limit
                ):
                    continue
            best = int(begin), int(cut), side
            bar = losses[c] - (node["tolerance"] + rounding * abs(losses[c]))
        begin, cut, side = best
        if cut:
            kind = SUBSET if sample.nominal[feature] else THRESHOLD
            node["bar"], node["feature"], node["cut"] = bar, feature, cut - begin
            node["kind"] = KNOWN if cut - begin == known else kind
            node["side"] = side if missing else NO_MISSING
            for i in range(
                known if kind == SUBSET else 0
            ):  # the left rows first, for `split_batch`
                sample.order[node["start"] + i] = column[(begin + i) % known if begin else i] & ROW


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
            for g in range(find_levels(column[:known], work.levels)):
                work.levels.side[g] = work.side[column[work.levels.start[g]] & ROW]
        best = BestSplit(node["feature"], node["kind"], node["cut"], node["side"], 0.0)
        apply_split(start, end, node["depth"], best, sample, work, splits, codes)
        split = work.splits[splits]
        splits, codes = splits + 1, codes + split["left_levels"] + split["right_levels"]
        height = queue_children(split, sample, settings, work, height)
    return height, splits, codes
