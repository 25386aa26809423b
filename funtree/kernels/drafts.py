"""Trees that are grown from histograms, used once and thrown away.

A local search tries out drafts by the thousand. A draft tests ranks and has no stats, and it grows
best first, so it cannot be in preorder as a `TreeTable` is. A tree of the teacher's random forest
is not stored at all: the rows that it is to predict go down it as it grows.
"""

from typing import NamedTuple

import numpy as np

from funtree.kernels.histograms import (
    CUT,
    FEATURE,
    REAL,
    SIDES,
    WEIGHT,
    BestSplits,
    BinnedRows,
    LeafCost,
    RankTest,
    RowNumbers,
    best_split,
    fill_bins,
    leaf_cost,
    partition_rows,
    side_of,
)
from funtree.kernels.tally import ROW, Floats, Ints, Records, record
from funtree.support.jit import kernel

# A node's run of the rows, the place of its histogram, and the hash of its set of rows.
EXTENT = record("start", "end", "histogram", "key")
# A node of a random tree: its run of the rows that it learns from, and of those to predict.
RANDOM_NODE = record("start", "end", "first_query", "end_query")

_NUDGE = 2.0**-20  # of a leaf's weight


class Draft(NamedTuple):
    """The tests of a tree, parents first."""

    tests: RankTest  # by node
    left: Ints  # by node: its left child, which the right one follows; 0 in a leaf


class DraftArrays(NamedTuple):
    """Working arrays. What a kernel finds out about a draft's nodes is left here."""

    rows: RowNumbers
    spare: RowNumbers
    features: RowNumbers  # all of them
    tags: Ints  # by row: random bits, whose XOR is the hash of a set of rows
    extents: Records  # by node: EXTENT
    sums: Floats  # by node
    cost: Floats  # by node, as a leaf
    gain: Floats  # by node, of the split that it waits to make
    cheapest: Floats  # node by leaves less one
    histograms: Floats
    splits: BestSplits


@kernel
def split_rows(table: BinnedRows, draft: Draft, node: int, arrays: DraftArrays) -> int:
    """Give a node's rows to its children, and return the child that has fewer."""
    start, end = arrays.extents[node]["start"], arrays.extents[node]["end"]
    middle = start + partition_rows(table, draft.tests[node], arrays.rows[start:end], arrays.spare)
    left = int(draft.left[node])
    arrays.extents[left]["start"], arrays.extents[left]["end"] = start, middle
    arrays.extents[left + 1]["start"], arrays.extents[left + 1]["end"] = middle, end
    return left + int(end - middle < middle - start)


@kernel
def complete(
    table: BinnedRows, cost: LeafCost, draft: Draft, arrays: DraftArrays, count: int, leaves: int
) -> tuple[int, int]:
    """Take the draft's first test on `count` rows, and go on by splitting the leaf that gains most.

    A call with `leaves` of 1 must come first: it makes the rows' histogram and each feature's
    best split. Returns the nodes and the steps, and puts the cost of each size in `cheapest[0]`.
    """
    extents, histograms, splits = arrays.extents, arrays.histograms, arrays.splits
    extents[0]["start"], extents[0]["end"], extents[0]["histogram"] = 0, count, 0
    if leaves == 1:
        steps = fill_bins(
            table, arrays.rows[:count], arrays.features, histograms[0], arrays.sums[0]
        )
        best_split(table, cost, histograms[0], arrays.sums[0], arrays.features, splits)
        return 1, steps
    nodes = steps = node = 0
    while not nodes or (node and nodes < 2 * leaves - 2):
        draft.left[node], nodes = nodes + 1, nodes + 2
        small = split_rows(table, draft, node, arrays)
        large, last = 2 * nodes - 1 - small, nodes == 2 * leaves - 2
        parent = extents[node]["histogram"]
        extents[small]["histogram"], extents[large]["histogram"] = nodes // 2 + 1, max(parent, 1)
        rows = arrays.rows[extents[small]["start"] : extents[small]["end"]]
        features = arrays.features[: 0 if last else len(arrays.features)]
        steps += fill_bins(table, rows, features, histograms[nodes // 2 + 1], arrays.sums[small])
        steps += 3 * (extents[node]["end"] - extents[node]["start"])
        subtract(arrays.sums[node : node + 1], arrays.sums[small:], arrays.sums[large:])
        if not last:
            subtract(histograms[parent], histograms[nodes // 2 + 1], histograms[max(parent, 1)])
        arrays.gain[node] = 0.0
        for child in range(nodes - 1, nodes + 1):
            sums, draft.left[child], arrays.gain[child] = arrays.sums[child], 0, 0.0
            if not last and sums[REAL] >= 2 * cost.min_leaf:
                own = histograms[extents[child]["histogram"]]
                best, arrays.gain[child] = best_split(table, cost, own, sums, features, splits)
                steps += 2 * own.size
                for i in range(draft.tests.shape[1]):
                    draft.tests[child, i] = splits.tests[best, i]
        node = arrays.gain[0] = 0
        for other in range(1, nodes + 1):
            node = other if arrays.gain[other] > arrays.gain[node] else node
    cost_by_size(cost, draft, arrays, nodes + 1)
    return nodes + 1, steps


@kernel
def subtract(whole: Floats, part: Floats, rest: Floats) -> None:
    a, b, c = whole.flat, part.flat, rest.flat
    for i in range(whole.size):
        c[i] = a[i] - b[i]


@kernel
def cost_by_size(cost: LeafCost, draft: Draft, arrays: DraftArrays, nodes: int) -> None:
    """Each node's least cost with each number of leaves. `key` is borrowed for how many it has."""
    for node in range(nodes - 1, -1, -1):
        left, own = draft.left[node], arrays.cheapest[node]
        on_left = arrays.extents[left]["key"] if left else 0
        on_right = arrays.extents[left + 1]["key"] if left else 1
        arrays.extents[node]["key"] = on_left + on_right
        own[0] = leaf_cost(arrays.sums[node], cost)
        for size in range(1, on_left + on_right):
            own[size] = np.inf
        for i in range(on_left):
            for j in range(on_right):
                both = arrays.cheapest[left, i] + arrays.cheapest[left + 1, j]
                own[i + j + 1] = min(own[i + j + 1], both)


@kernel
def send_rows(
    table: BinnedRows,
    cost: LeafCost,
    draft: Draft,
    arrays: DraftArrays,
    count: int,
    savings: Floats,
) -> None:
    """Send `count` rows through a draft, and note each node's sums, cost and key.

    If `savings` has room, it gets what each row would save by going left at the root and not right,
    with all else as it is, and `splits.score` the most that a test on each feature could save.
    """
    extents = arrays.extents
    extents[0]["start"], extents[0]["end"] = 0, count
    for node in range(len(draft.left)):
        if draft.left[node]:
            split_rows(table, draft, node, arrays)
    for node in range(len(draft.left) - 1, -1, -1):
        left, sums, key = draft.left[node], arrays.sums[node], 0
        if left:
            key = extents[left]["key"] ^ extents[left + 1]["key"]
            for k in range(len(sums)):
                sums[k] = arrays.sums[left, k] + arrays.sums[left + 1, k]
        else:
            rows = arrays.rows[extents[node]["start"] : extents[node]["end"]]
            fill_bins(table, rows, arrays.features[:0], arrays.histograms[0], sums)
            for row in rows:
                key ^= arrays.tags[row]
        extents[node]["key"] = key
        arrays.cost[node] = leaf_cost(sums, cost) if sums[WEIGHT] else 0.0
    if len(savings):
        for node in range(len(draft.left)):
            if not draft.left[node]:
                to_gradient(arrays.sums[node], cost, arrays.splits.left)
        row_savings(table, draft, arrays, count, savings)
        feature_savings(table, arrays, count, savings)


@kernel
def to_gradient(sums: Floats, cost: LeafCost, spare: Floats) -> None:
    """Replace a leaf's sums by what it would pay for a unit more of each: its cost's gradient."""
    own, nudge = leaf_cost(sums, cost), sums[WEIGHT] * _NUDGE
    for k in range(WEIGHT, len(sums)):
        before = sums[k]
        sums[k] += nudge
        spare[k], sums[k] = (leaf_cost(sums, cost) - own) / nudge, before
    for k in range(WEIGHT, len(sums)):
        sums[k] = spare[k]


@kernel
def row_savings(
    table: BinnedRows, draft: Draft, arrays: DraftArrays, count: int, savings: Floats
) -> None:
    """Send each row down both subtrees of the root, and price it by each leaf's gradient."""
    for row in arrays.rows[:count]:
        saving = 0.0
        for side in range(2):
            node = draft.left[0] + side
            while draft.left[node & ROW]:
                test = draft.tests[node & ROW]
                feature = test[FEATURE] & ROW
                rank, nominal = table.ranks[feature, row], table.nominal[feature]
                node = draft.left[node & ROW] + side_of(rank, nominal, test[CUT], test[SIDES:])
            paid = table.weight[row] * arrays.sums[node, WEIGHT]
            for entry in range(table.first_entry[row], table.first_entry[row + 1]):
                paid += table.amount[entry] * arrays.sums[node, table.place[entry]]
            saving = paid - saving
        savings[row] = saving


@kernel
def feature_savings(table: BinnedRows, arrays: DraftArrays, count: int, savings: Floats) -> None:
    """The most that a test between the bins of each feature could save."""
    by_bin = arrays.histograms[0]
    for at in range(len(by_bin)):
        by_bin[at, 0] = 0.0
    for row in arrays.rows[:count]:
        for at in table.bins[row]:
            by_bin[at, 0] += savings[row]
    for feature in range(len(table.nominal)):
        first, end = table.first_bin[feature], table.first_bin[feature + 1]
        running = highest = lowest = 0.0
        for at in range(first + 1, end):
            running += max(by_bin[at, 0], 0.0) if table.nominal[feature] else by_bin[at, 0]
            highest, lowest = max(highest, running), min(lowest, running)
        arrays.splits.score[feature] = max(highest, running - lowest) + max(by_bin[first, 0], 0.0)


@kernel
def share_leaves(
    left: Floats, right: Floats, tolerance: float, costs: Floats, shares: Ints, splits: Ints,
    split: int,
) -> bool:  # fmt: skip
    """Lower `costs` wherever this split is cheaper, and note it and its left side's leaves there.

    A table's cell i is for i + 1 leaves. A size that is no cheaper than the one before takes that
    one's cost, and a share of 0.
    """
    improved = False
    for size in range(1, len(costs)):
        if costs[size] >= costs[size - 1] - tolerance:
            costs[size], shares[size] = costs[size - 1], 0
        for i in range(max(0, size - len(right)), min(size, len(left))):
            both = left[i] + right[size - 1 - i]
            if both < costs[size] - tolerance:
                costs[size], shares[size], splits[size], improved = both, i + 1, split, True
    return improved


@kernel
def shuffle(features: RowNumbers, start: int, end: int, state: int) -> int:
    """Draw the features for these places from those not drawn yet, by Lehmer's generator."""
    for i in range(start, end):
        state = state * 48271 % 2147483647
        other = i + state % (len(features) - i)
        features[i], features[other] = features[other], features[i]
    return state


@kernel
def is_pure(rows: RowNumbers, label: Ints) -> bool:
    for row in rows:  # noqa: SIM110
        if label[row] != label[rows[0]]:
            return False
    return True


@kernel
def random_tree(
    table: BinnedRows, cost: LeafCost, label: Ints, rows: RowNumbers, queries: RowNumbers,
    spare: RowNumbers, features: RowNumbers, max_features: int, state: int, histogram: Floats,
    splits: BestSplits, stack: Records, sums: Floats, leaf_of: Ints,
) -> int:  # fmt: skip
    """Split each node on the best of `max_features` random features, or of more if none gains.

    Returns the number of leaves. `sums` gets a row for each, and `leaf_of` each query's leaf. The
    queries end up in the order of their leaves.
    """
    root, height, leaves = stack[0], 1, 0
    root["start"], root["end"] = 0, len(rows)
    root["first_query"], root["end_query"] = 0, len(queries)
    while height:
        node = stack[height - 1]
        own = rows[node["start"] : node["end"]]
        asked = queries[node["first_query"] : node["end_query"]]
        may_split = len(own) >= 2 * cost.min_leaf and not is_pure(own, label)
        best, drawn = -1, 0
        while may_split and best < 0 and drawn < len(features):
            end = min(drawn + max_features, len(features))
            state = shuffle(features, drawn, end, state)
            batch, drawn = features[drawn:end], end
            fill_bins(table, own, batch, histogram, sums[leaves])
            best = best_split(table, cost, histogram, sums[leaves], batch, splits)[0]
        if best < 0:
            fill_bins(table, own, features[:0], histogram, sums[leaves])
            for row in asked:
                leaf_of[row] = leaves
            height, leaves = height - 1, leaves + 1
            continue
        test, left = splits.tests[best], stack[height]
        left["start"], left["first_query"] = node["start"], node["first_query"]
        node["start"] += partition_rows(table, test, own, spare)
        node["first_query"] += partition_rows(table, test, asked, spare)
        left["end"], left["end_query"], height = node["start"], node["first_query"], height + 1
    return leaves
