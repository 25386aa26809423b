"""One tree of a random forest. It is not kept: the rows to predict go down it as it grows."""

from funtree.kernels.histograms import (
    BestSplits,
    BinnedRows,
    LeafCost,
    RowNumbers,
    best_split,
    fill_histograms,
    partition_rows,
)
from funtree.kernels.tally import Floats, Ints, Records, record
from funtree.support.jit import kernel

# A node yet to be split: its run of the rows that it learns from, and of those to predict.
PENDING = record("start", "end", "first_query", "end_query")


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
            fill_histograms(table, own, batch, histogram, sums[leaves])
            best = best_split(table, cost, histogram, sums[leaves], batch, splits)[0]
        if best < 0:
            fill_histograms(table, own, features[:0], histogram, sums[leaves])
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
