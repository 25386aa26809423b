"""A table as ranks, which is all that the searches look at, and the way back to questions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias, final

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from funtree.core.questions import IsKnown, Question
from funtree.core.values import Value
from funtree.data.columns import Categories, is_nominal, keys
from funtree.grow.cuts import Mask, pooled_test, questions_between, rare_as_one
from funtree.grow.training import Training
from funtree.kernels.tally import NO_MISSING

Ranks: TypeAlias = NDArray[np.int32]


class Separator(NamedTuple):
    """A question that separates two sets of rows, and its default child."""

    test: Question
    default: int
    swapped: bool = False  # whether its first child holds the rows that were given as `right`


@final
@frozen(eq=False)
class RankedRows:
    """Each cell's rank among its feature's values, from 1. A missing cell has rank 0."""

    rows: Training
    ranks: Ranks  # feature by row
    examples: Sequence[NDArray[np.intp]]  # by feature and rank less one: a row of the Dataset
    rare: Mapping[int, Mask]  # by feature: the levels that share one rank

    def separator(self, feature: int, left: Ranks, right: Ranks, heavier: int) -> Separator:
        """The question that parts these ranks from those. Unseen cells take the heavier side."""
        column, examples = self.rows.data.features[feature], self.examples[feature]
        missing_side = 0 if not left.all() else 1 if not right.all() else NO_MISSING
        left, right = left[left > 0], right[right > 0]
        if not len(left) or not len(right):
            return Separator(IsKnown(column.name), 1, not len(left))
        if is_nominal(column):
            rare = self.rare.get(feature, np.zeros(len(column.levels), bool))
            sides = [column.codes[examples[np.unique(side) - 1]] for side in (left, right)]
            # One example stands for all the rare levels.
            sides = [np.union1d(s, np.flatnonzero(rare)) if rare[s].any() else s for s in sides]
            subset, default = pooled_test(column, sides, missing_side, rare)
            return Separator(subset, heavier if default == NO_MISSING else default)
        swapped = bool(left[0] > right[0])
        low, high = (right, left) if swapped else (left, right)
        (test,) = questions_between(column, examples[[low.max() - 1]], examples[[high.min() - 1]])
        default = heavier if missing_side == NO_MISSING else missing_side
        return Separator(test, default ^ swapped, swapped)


def ranked_rows(rows: Training, rare: Mapping[int, Mask]) -> RankedRows:
    """The rows as ranks.

    Rows of one target and weight are put in the order of their cells, so that nothing which is
    drawn at random, or decided by a row's number, depends on the order of the table.
    """
    ranks, examples = np.zeros((len(rows.data.features), len(rows)), np.int32), []
    for feature, column in enumerate(rows.data.features):
        known = np.flatnonzero(~column.missing()[rows.source])
        cells = keys(rare_as_one(column, rare.get(feature)))[rows.source[known]]
        _, first, inverse = np.unique(cells, return_index=True, return_inverse=True)
        ranks[feature, known] = inverse + 1
        examples.append(rows.source[known[first]])
    ties = (np.diff(rows.label) == 0) & (rows.weight[1:] == rows.weight[:-1])
    order = np.lexsort((*ranks, np.append(0, np.cumsum(~ties))))
    ordered = evolve(rows, source=rows.source[order])
    return RankedRows(ordered, np.ascontiguousarray(ranks[:, order]), examples, rare)


def labels_of(rows: Training) -> tuple[Value, ...]:
    """The labels of the classes; none for a numeric target."""
    return rows.data.target.levels if isinstance(rows.data.target, Categories) else ()
