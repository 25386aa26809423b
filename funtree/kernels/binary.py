"""Growing a binary tree in place: a node is the same stretch of every sorted column.

`split_nodes` takes a node from a stack, pools its rare levels, tallies its rows, and asks each
column for its best split. It then partitions the columns, and stacks the children. A later split
wins only if it is better by more than the node's tolerance, so ties go to the first column and the
lowest threshold.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from funtree.kernels.bounded import BoundedWork, bound_children, choose_bounded
from funtree.kernels.limits import allows_cut
from funtree.kernels.pooling import POOL, has_pool, list_pool, pool_node
from funtree.kernels.subsets import LevelArrays, best_subset, blank_levels
from funtree.kernels.tally import (
    KNOWN,
    NO_MISSING,
    NOTHING,
    ROW,
    SUBSET,
    THRESHOLD,
    BestSplit,
    Ints,
    Keys,
    OpenNode,
    Records,
    Sample,
    Settings,
    Tally,
    WeightLimit,
    add_missing,
    blank_tally,
    clear,
    count_higher,
    count_known,
    count_targets,
    is_constant,
    record,
    round_weights,
    rows_before,
    run_end,
    split_score,
    tally_classes,
    tally_targets,
    weigh_classes,
)
from funtree.kernels.thresholds import best_threshold
from funtree.support.jit import inlined, kernel
from funtree.support.threads import Flag, stop_flag

# A split. Its node is the stretch `start:end`, and its right child begins at `middle`.
SPLIT = record(
    "start", "middle", "end", "depth", "feature", "kind",
    "missing_side",  # the child that missing cells take, or else the pool's, or else NO_MISSING
    "row_below", "row_above",  # for a threshold: rows that hold the values on either side of it
    "first_code", "left_levels", "right_levels",  # for a subset: its stretch of `codes`
)  # fmt: skip
# A node that waits to be split. The column of `feature` lists its rows. Under a monotone
# constraint it predicts no less than `low` and no more than `high`.
PENDING = np.dtype(
    [*record("start", "end", "depth", "feature").descr, ("low", float), ("high", float)]
)


class Workspace(NamedTuple):
    """One thread's working arrays, and its output."""

    tally: Tally
    levels: LevelArrays
    side: NDArray[np.uint8]  # by row
    spare: Keys  # for `partition_keys`
    stack: Records  # PENDING
    splits: Records  # SPLIT
    codes: Ints  # the levels of each subset split in turn, the left ones first
    stop: Flag  # once it is raised, the output is not wanted


def workspace(
    rows: int, classes: int, levels: int, limit: WeightLimit | None, *, entropy: bool = False
) -> Workspace:
    """A workspace for a table of this size, in which no column has more than so many levels."""
    return Workspace(
        blank_tally(rows, classes, limit, entropy=entropy),
        blank_levels(levels, classes),
        side=np.empty(rows, dtype=np.uint8),
        spare=np.empty(rows, dtype=np.int64),
        stack=np.empty(64, dtype=PENDING),
        splits=np.empty(min(rows, 1 << 14), dtype=SPLIT),
        codes=np.empty(rows + (1 << 16), dtype=np.int64),
        stop=stop_flag(),
    )


@inlined
def open_node(keys: Keys, sample: Sample, settings: Settings, tally: Tally, seen: Ints) -> OpenNode:
    """Tally a node's rows, in one slot wherever that will do."""
    if settings.weighted:
        round_weights(keys, sample.weight, tally)
    if settings.classes > 2 or settings.entropy:
        width = tally_classes(keys, sample.label, tally, seen)
        if width > 2 or settings.entropy:
            return weigh_classes(len(keys), width, settings.entropy, settings.weighted, tally)
    if sample.boundary and not settings.weighted:
        return count_targets(keys, sample.boundary, tally)
    return tally_targets(keys, sample.target, settings.weighted, tally)


@inlined
def search_column(
    column: Keys, counts: Ints | None, feature: int, nominal: bool, settings: Settings,
    tally: Tally, levels: LevelArrays, node: OpenNode, best: BestSplit,
) -> BestSplit:  # fmt: skip
    """The best split of a column if it beats `best`, and otherwise that."""
    known, min_leaf = count_known(column), settings.min_leaf
    missing = add_missing(column[known:], node.rows - rows_before(known, counts), tally, node)
    if nominal:
        kind, cut = SUBSET, 0
        found, side = best_subset(
            column, counts, known, missing, settings, levels, tally, node, best.bar
        )
    else:
        kind = THRESHOLD
        found, cut, side = best_threshold(
            column, counts, known, missing, min_leaf, tally, node, best.bar
        )
    if found > NOTHING:
        side = side if missing.rows else NO_MISSING
        best = BestSplit(feature, kind, cut, side, found + node.tolerance)
    if min_leaf <= missing.rows <= node.rows - min_leaf:
        clear(tally.left, node.width)
        found = split_score(tally, node, missing.weight, 1.0)
        if found > best.bar and allows_cut(column, known, tally.limit):
            best = BestSplit(feature, KNOWN, known, 1, found + node.tolerance)
    return best


@kernel
def search_bins(
    column: Keys, counts: Ints, feature: int, nominal: bool, settings: Settings, tally: Tally,
    levels: LevelArrays, node: OpenNode, best: BestSplit,
) -> tuple[int, int, int, int, float]:  # fmt: skip
    """`search_column` on a histogram, with a result that Python can take."""
    best = search_column(column, counts, feature, nominal, settings, tally, levels, node, best)
    return best.feature, best.kind, best.cut, best.missing_side, best.bar


@inlined
def choose_plain(
    pending: Any, sample: Sample, settings: Settings, work: Workspace, seen: Ints
) -> BestSplit:
    """The best split of a pending node, by Gini, entropy or squared error."""
    start, end, tally = pending["start"], pending["end"], work.tally
    node = open_node(sample.keys[pending["feature"]][start:end], sample, settings, tally, seen)
    best = BestSplit(-1, 0, 0, 0, NOTHING)
    for feature in range(len(sample.keys)):
        column, nominal = sample.keys[feature][start:end], sample.nominal[feature]
        if is_constant(column) or work.stop[0]:
            continue
        best = search_column(
            column, None, feature, nominal, settings, tally, work.levels, node, best
        )
        if node.rows == 2 and not node.weighted:  # they part in one way, so all other columns tie
            break
    return best


@kernel
def cut_of_column(
    column: Keys, sample: Sample, settings: Settings, tally: Tally, seen: Ints
) -> int:
    """How many rows lie below the best threshold of one column, taken alone."""
    node, known = open_node(column, sample, settings, tally, seen), count_known(column)
    if node.entropy and node.width == 1:  # one class, so that every cut ties
        return run_end(column, 0)
    missing = add_missing(column[known:], len(column) - known, tally, node)
    _, cut, _ = best_threshold(column, None, known, missing, 1, tally, node, NOTHING)
    return cut


@kernel
def mark_sides(column: Keys, best: BestSplit, sides: Ints, side: NDArray[np.uint8]) -> int:
    """Note which way each row goes, and return how many go left."""
    known, start, level, left = count_known(column), 0, 0, 0
    while start < len(column):
        if start == known:
            end, way = len(column), best.missing_side
        elif best.kind == SUBSET:
            end, way = run_end(column, start), sides[level]
        else:
            end, way = (best.cut, 0) if start < best.cut else (known, 1)
        for i in range(start, end):
            side[column[i & ROW] & ROW] = way
        left += (end - start) * (1 - way)
        start, level = end, level + 1
    return left


@kernel
def list_levels(column: Keys, feature: int, sample: Sample, codes: Ints) -> int:
    """Write the codes of the levels in a column, and return how many there are."""
    known, start, count = count_known(column), 0, 0
    while start < known:
        if column[start] >> 32 == POOL:
            return count + list_pool(column[start:known], feature, sample, codes[count:])
        codes[count] = column[start] >> 32
        start, count = run_end(column, start), count + 1
    return count


@inlined
def partition_keys(column: Keys, side: NDArray[np.uint8], spare: Keys) -> None:
    """Move the rows that go left to the front, keeping their order, without branching."""
    left = right = 0  # they only grow, so the compiler knows that neither index is negative
    for i in range(len(column)):
        column[left] = spare[right] = key = column[i]
        way = int(side[key & ROW])
        left, right = left + (way ^ 1), right + way
    rest = column[left:]
    for i in range(len(rest)):
        rest[i] = spare[i]


@inlined
def may_split(keys: Keys, depth: int, sample: Sample, settings: Settings) -> bool:
    if depth < settings.max_depth and len(keys) >= max(settings.min_split, 2 * settings.min_leaf):
        if sample.boundary:
            return 0 < count_higher(keys, sample.boundary) < len(keys)
        for i in range(len(keys) - 1, 0, -1):  # equal cells are in order of target
            if sample.label[keys[i] & ROW] != sample.label[keys[0] & ROW]:
                return True
    return False


@kernel
def settle(keys: Keys, order: NDArray[np.int32]) -> None:
    """Note the rows of a leaf."""
    for i in range(len(keys)):
        order[i] = keys[i] & ROW


@inlined
def apply_split(
    start: int, end: int, depth: int, best: BestSplit, sample: Sample, work: Workspace,
    splits: int, codes: int,
) -> None:  # fmt: skip
    """Partition the chosen column, and write the record that follows `splits` and `codes`."""
    column, split = sample.keys[best.feature][start:end], work.splits[splits]
    split["row_below"] = column[best.cut - 1] & ROW
    split["row_above"] = column[best.cut] & ROW
    left = mark_sides(column, best, work.levels.side, work.side)
    partition_keys(column, work.side, work.spare)
    on_left, on_right, default = 0, 0, best.missing_side
    if best.kind == SUBSET:
        on_left = list_levels(column[:left], best.feature, sample, work.codes[codes:])
        on_right = list_levels(column[left:], best.feature, sample, work.codes[codes + on_left :])
        if default == NO_MISSING:  # an unseen level is a rare one, so it follows the pool
            default = 0 if has_pool(column[:left]) else 1 if has_pool(column) else NO_MISSING
    split["start"], split["middle"], split["end"], split["depth"] = start, start + left, end, depth
    split["feature"], split["kind"] = best.feature, best.kind
    split["missing_side"] = default
    split["first_code"], split["left_levels"], split["right_levels"] = codes, on_left, on_right


@inlined
def queue_children(
    split: Any, sample: Sample, settings: Settings, work: Workspace, top: int
) -> int:
    """Stack from `top` up the children that may be split, and return the stack's new height."""
    start, middle, end, height = split["start"], split["middle"], split["end"], top
    for turn in range(2):  # the smaller child goes on top, which keeps the stack short
        right = (end - middle > middle - start) != (turn == 1)
        first, last = (middle, end) if right else (start, middle)
        rows = sample.keys[split["feature"]][first:last]
        if may_split(rows, split["depth"] + 1, sample, settings):
            child = work.stack[height]
            child["start"], child["end"] = first, last
            child["depth"], child["feature"] = split["depth"] + 1, split["feature"]
            height += 1
        else:
            settle(rows, sample.order[first:last])
    # A column that is constant at a node stays so below it, and need not be kept in step.
    for feature in range(len(sample.keys) if height > top else 0):
        column = sample.keys[feature][start:end]
        if feature != split["feature"] and not is_constant(column):
            partition_keys(column, work.side, work.spare)
    return height


@inlined
def has_room(work: Workspace, splits: int, codes: int) -> bool:
    """Whether the output can take another split."""
    return splits < len(work.splits) and codes + len(work.side) <= len(work.codes)


@kernel
def split_nodes(
    sample: Sample, settings: Settings, work: Workspace, budget: int, seen: Ints | None,
    bounded: BoundedWork | None,
) -> tuple[int, int, int, int]:  # fmt: skip
    """Split the node in `stack[0]` and those below it, until the budget or the output is used up.

    Either `seen` is given, for the plain search, or `bounded`. numba leaves out a branch whose
    argument is `None`, so neither search waits for the other to be compiled.

    Returns how many nodes are left on the stack, splits and codes written, and rows handled.
    """
    height, splits, codes, spent = 1, 0, 0, 0
    while height and spent <= budget and has_room(work, splits, codes) and not work.stop[0]:
        height -= 1
        pending = work.stack[height]
        start, end, depth = pending["start"], pending["end"], pending["depth"]
        spent += end - start
        if len(sample.crowded):
            pool_node(start, end, sample, settings.min_level, work.spare, work.side)
        if seen is not None:
            best = choose_plain(pending, sample, settings, work, seen)
        if bounded is not None:
            best, node = choose_bounded(pending, sample, settings, work.tally, work.levels, bounded)
        if best.feature < 0:
            settle(sample.keys[pending["feature"]][start:end], sample.order[start:end])
            continue
        apply_split(start, end, depth, best, sample, work, splits, codes)
        split, below = work.splits[splits], height
        splits, codes = splits + 1, codes + split["left_levels"] + split["right_levels"]
        height = queue_children(split, sample, settings, work, below)
        if bounded is not None:
            bound_children(split, work.stack[below:height], sample, work.tally, bounded.loss, node)
    return height, splits, codes, spent


# `runner` keeps to the compiled form of a kernel once it has one. Under a single name, a large
# plain tree would make the next tiny monotone tree wait for all the losses to be compiled.
@kernel
def split_plain(
    sample: Sample, settings: Settings, work: Workspace, budget: int, seen: Ints
) -> tuple[int, int, int, int]:
    return split_nodes(sample, settings, work, budget, seen, None)


@kernel
def split_bounded(
    sample: Sample, settings: Settings, work: Workspace, budget: int, bounded: BoundedWork
) -> tuple[int, int, int, int]:
    return split_nodes(sample, settings, work, budget, None, bounded)
