"""From the binary kernel's records to a flat tree with exact stats.

Sorted by position, split i lies between leaves i and i + 1, and every node covers a run of leaves.
Ordering the runs by their starts, the longest first, puts the nodes in the order of a flat tree.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import repeat
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from funtree.core.bulk import many
from funtree.core.questions import AtMost, IsKnown, OneOf, Question, QuestionColumn, Topic
from funtree.core.tree_table import TreeTable, binary_table
from funtree.core.values import Value
from funtree.data.columns import Categories, Numbers, is_nominal
from funtree.grow import sums
from funtree.grow.cuts import midpoints, questions_between
from funtree.grow.rare import Mask, meeting_rare, unpooled
from funtree.grow.training import Training
from funtree.kernels.binary import KNOWN, NO_GAPS
from funtree.kernels.tally import Ints, Records


def freeze(
    rows: Training, order: NDArray[np.int32], splits: Records, codes: Ints, rare: Mapping[int, Mask]
) -> TreeTable:
    """The tree whose leaves hold the rows in `order`. `rare` marks each feature's pooled levels."""
    count, edges = len(splits), np.concatenate([[0], np.sort(splits["middle"]), [len(rows)]])
    leaf_at = np.empty(len(rows) + 1, np.intp)
    leaf_at[edges] = np.arange(count + 2)
    first = np.append(leaf_at[splits["start"]], np.arange(count + 1))
    end = np.append(leaf_at[splits["end"]], np.arange(1, count + 2))
    walk = np.argsort(first * (count + 2) - end)
    stats, weight = sums.node_stats(rows, sums.Groups(order, edges), first[walk], end[walk])

    code_ends = np.cumsum(splits["left_levels"] + splits["right_levels"])
    splits, code_ends = splits[walk[walk < count]], code_ends[walk[walk < count]]
    tests, gap_side = _tests(rows, splits, codes, code_ends), splits["gap_side"].copy()
    for feature, levels in rare.items():
        for i in meeting_rare(rows, order, splits, feature, levels):
            tests.objects[i], gap_side[i] = unpooled(rows, order, splits[i], levels)

    inner = np.flatnonzero(walk < count)
    heavier = weight[inner + 1] < weight[inner] - weight[inner + 1]  # doubling could overflow
    defaults = np.where(gap_side == NO_GAPS, heavier, gap_side)
    return binary_table((end - first)[walk], stats, tests, defaults)


def _tests(rows: Training, splits: Records, codes: Ints, ends: Ints) -> QuestionColumn:
    """The question of each split, made for all the splits of a feature at once."""
    feature, known = splits["feature"], splits["kind"] == KNOWN
    middles = ends - splits["right_levels"]
    topics, topic_of = list[Topic](), np.empty(len(splits), np.intp)
    thresholds, objects = np.full(len(splits), np.nan), np.empty(len(splits), dtype=object)
    groups = feature * 2 + known
    by_group = np.argsort(groups.astype(np.min_scalar_type(groups.max(initial=0))), kind="stable")
    each = np.split(by_group, np.flatnonzero(np.diff(groups[by_group])) + 1)[: len(splits)]
    for at in sorted(each, key=itemgetter(0)):
        column = rows.data.features[feature[at[0]]]
        topic_of[at] = len(topics)
        made: Sequence[Question]
        if known[at[0]]:
            made = [IsKnown(column.name)] * len(at)
        elif is_nominal(column):
            starts = middles[at] - splits["left_levels"][at]
            made = _subsets(column, codes, starts, middles[at], ends[at])
        else:
            below, above = (rows.source[splits[side][at]] for side in ("row_below", "row_above"))
            if isinstance(column, Numbers):
                thresholds[at] = midpoints(column.values[below], column.values[above])
                topics.append(Topic(AtMost, column.name))
                continue
            made = questions_between(column, below, above)
        objects[at] = np.fromiter(made, dtype=object, count=len(at))
        topics.append(Topic(type(made[0]), column.name))
    return QuestionColumn(tuple(topics), topic_of, thresholds, objects)


def _subsets(column: Categories, codes: Ints, start: Ints, middle: Ints, end: Ints) -> list[OneOf]:
    packed, size = codes.tobytes(), codes.itemsize

    @cache
    def side(chunk: bytes) -> frozenset[Value]:
        return frozenset(map(column.levels.__getitem__, memoryview(chunk).cast("q")))

    def sides(low: Ints, high: Ints) -> list[frozenset[Value]]:
        spans = map(slice, (low * size).tolist(), (high * size).tolist())
        return list(map(side, map(packed.__getitem__, spans)))

    left, right = sides(start, middle), sides(middle, end)
    return many(OneOf, len(left), feature=repeat(column.name), left=left, right=right)
