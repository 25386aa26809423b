"""Quinlan's C4.5, by the rules of Weka's J48."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from funtree.core.nodes import Tree
from funtree.core.questions import Question
from funtree.core.values import plain
from funtree.data.columns import Categories, Column, Numbers, is_nominal
from funtree.data.dataset import Dataset
from funtree.data.decimals import wide_enough
from funtree.grow.cuts import at_most, midpoints, midway, up_to_levels
from funtree.grow.multiway import classes_of, freeze, grow_records
from funtree.grow.training import Training, as_cases, depth_limit, training
from funtree.kernels.cases import WHOLE
from funtree.kernels.information import C45, Settings
from funtree.kernels.tally import Floats, Ints, Records
from funtree.stage import stage
from funtree.support.numbers import Number, non_negative


@stage
def c45(data: Dataset, /, *, min_cases: Number = 2, max_depth: int | None = None) -> Tree:
    """An unpruned C4.5 tree: multiway on categories, binary on numbers.

    A split needs two branches with `min_cases` of known weight each. Weights count cases; if they
    average less than a half they are first scaled to a mean of 1, and the tree's stats with them.
    A case with a missing cell is shared among the branches. Follow it with `prune_pessimistic`.

    The split has the highest gain ratio among features of at least average gain, less 0.001.
    Features with 0.3 levels a row or more do not count towards that average, unless all are such.
    A side of a threshold needs a tenth of the known weight per class, at least `min_cases` and
    otherwise at most 25, and the node needs twice that many rows. A threshold's gain is reduced by
    log2(possible cuts) / weight, and it lies at the table's largest value that is not above the
    midpoint. Subtrees that save no more than 0.001 of a training error are collapsed.
    """
    rows = as_cases(training(data))
    classes_of(data, "c45")
    least = non_negative("min_cases", min_cases)
    if not least:
        raise ValueError("min_cases must be above 0")
    weighted, limit = data.weights is not None, depth_limit(max_depth, rows)
    settings = Settings(C45, rows.classes, weighted, limit, 0.0, float(least))
    nominal = [is_nominal(column) for column in data.features]
    records, masses = grow_records(rows, settings, case_counts(rows), nominal, _averaged(rows))
    unit = rows.denominator * WHOLE

    def saves_errors(as_leaf: int, as_subtree: int) -> bool:
        return 1000 * (as_leaf - as_subtree) > unit

    return freeze(rows, records, masses, _thresholds(rows, records), keep=saves_errors)


def case_counts(rows: Training) -> Floats:
    """The weights in full, since C4.5's rules are in cases and not in shares."""
    weight = wide_enough(rows.weight, bound=max(int(rows.weight.sum()), rows.denominator) << 10)
    return np.asarray(weight / rows.denominator, dtype=np.float64)


def _averaged(rows: Training) -> list[bool]:
    """Features with very many levels gain by chance, and are left out of the average gain."""
    cases = Fraction(int(rows.weight.sum()), rows.denominator)
    few = [not is_nominal(c) or 10 * len(c.levels) < 3 * cases for c in rows.data.features]
    return few if any(few) else [True] * len(few)


def _thresholds(rows: Training, records: Records) -> dict[int, Question]:
    tests: dict[int, Question] = {}
    for feature, column in enumerate(rows.data.features):
        at = np.flatnonzero(records["feature"] == feature)
        if len(at) and not is_nominal(column):
            low, high = records["row_below"][at], records["row_above"][at]
            made = _at_training_values(column.take(rows.source), low, high)
            tests.update(zip(at.tolist(), made, strict=True))
    return tests


def _at_training_values(column: Column, low: Ints, high: Ints) -> Sequence[Question]:
    """Tests at the largest value in the whole table that is not above each pair's midpoint."""
    if isinstance(column, Numbers):
        values, middles = np.sort(column.values), midpoints(column.values[low], column.values[high])
        return at_most(column, (values[values.searchsorted(middles, "right") - 1] + 0.0).tolist())
    codes, a, b = np.unique(column.codes), column.codes[low], column.codes[high]
    if isinstance(column, Categories):
        return up_to_levels(column, codes[codes.searchsorted((a + b) // 2, "right") - 1].tolist())
    levels = column.levels
    middles = np.array(list(map(midway, levels[a], levels[b])), dtype=levels.dtype)
    below = levels.searchsorted(middles, "right") - 1
    return at_most(column, map(plain, levels[codes[codes.searchsorted(below, "right") - 1]]))
