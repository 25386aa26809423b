"""A table as linear models see it: its design matrix, and that of one node's rows.

Each feature has a block of columns, and each row has a value in just one column of the block:

| Column | Of a number | Of a category |
|---|---|---|
| first | 1 if the cell is missing | the same |
| second | the number | 1 for a rare level |
| others | | 1 for a level of its own |

So a row is stored as one column and one value for each feature, however many levels there are.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from funtree.core.values import Value
from funtree.data.columns import Categories, Column, keys
from funtree.data.dataset import Dataset
from funtree.errors import DataError
from funtree.grow.training import Training, feature_named, is_crowded, kernel_weights
from funtree.kernels.tally import Floats
from funtree.routing.equations import as_floats
from funtree.routing.spans import Indices

MOST_LEVELS = 250  # of one feature that have a column of their own

_LARGEST = 1e100  # of numbers, whose products must stay within the range of floats
_LEAST_SPREAD = 1e-12  # of a number's size. Below it, slope × number would be mostly rounding
_LIGHTEST = 1e-9  # of the heaviest weight, so that no side of a split loses its own to rounding


class Design(NamedTuple):
    """Rows are in an order that depends on their cells alone, and so are all sums of them."""

    order: Indices  # each row's number in the `Training`
    target: Floats
    weight: Floats
    features: Sequence[Column]
    levels: Sequence[Sequence[Value]]  # by feature: those that have a column of their own
    starts: Indices  # by feature, and one more: its first column
    columns: NDArray[np.int32]  # row by feature
    numbers: Floats  # row by feature; NaN if the cell is missing or a category

    def of_features(self, chosen: Indices) -> "Design":
        """The same rows, with some of the features."""
        return _laid_out(self.order, self.target, self.weight, [self.features[i] for i in chosen])

    def steps(self) -> int:
        """A rough count of the innermost steps that kernels take to grow a tree."""
        rows, features = self.columns.shape
        return int(10 * (rows * (features + 2) ** 2 + self.starts[-1] ** 3))


def design_of(rows: Training, names: Sequence[str] | None) -> Design:
    """The design of the named features, or else of every number and category."""
    data = rows.data
    order, weight = np.arange(len(rows)), kernel_weights(rows)
    if (rows.label[1:] == rows.label[:-1]).any():  # rows of one target differ in what they add
        order = np.lexsort((*(keys(c)[rows.source] for c in data.features), weight, rows.label))
    source = rows.source[order]
    target = as_floats(data.target.take(source))
    if (largest := np.abs(target).max()) and not 1 / _LARGEST < largest < _LARGEST:
        raise DataError(
            f"linear leaves need a target between 1e-100 and 1e100 in size, and "
            f"{data.target.name!r} reaches {largest:g}: rescale it",
            column=data.target.name,
        )
    features = [column.take(source) for column in _readable(data, names)]
    return _laid_out(order, target, weight[order], features)


def _readable(data: Dataset, names: Sequence[str] | None) -> list[Column]:
    usable = {c.name: c for c in data.features if isinstance(c, Categories) or c.kind == "number"}
    for name in names or ():
        if (kind := feature_named(data, name).kind) and name not in usable:
            raise DataError(
                f"an equation reads numbers and categories, and {name!r} holds {kind} values: "
                "leave it to the splits, or turn it into a number",
                column=name,
            )
    return [column for name, column in usable.items() if names is None or name in names]


def _laid_out(order: Indices, target: Floats, weight: Floats, features: Sequence[Column]) -> Design:
    shape = len(order), len(features)
    columns, numbers = np.empty(shape, np.int32), np.full(shape, np.nan)
    levels, starts = list[Sequence[Value]](), [0]
    for place, column in enumerate(features):
        if isinstance(column, Categories):
            own = _common_levels(column)
            by_code = np.append(np.ones(len(column.levels), np.intp), 0)
            by_code[own] = 2 + np.arange(len(own))
            columns[:, place] = starts[-1] + by_code[column.codes]
            levels.append([column.levels[code] for code in own.tolist()])
        else:
            columns[:, place] = starts[-1] + ~column.missing()
            numbers[:, place] = as_floats(column)
            levels.append(())
        starts.append(starts[-1] + 2 + len(levels[-1]))
    return Design(order, target, weight, features, levels, np.array(starts), columns, numbers)


def _common_levels(column: Categories) -> Indices:
    """The levels that get a column. A few rows are enough, since the penalty shrinks its amount."""
    sizes = np.bincount(column.codes + 1, minlength=len(column.levels) + 1)[1:]
    enough, repeated = np.count_nonzero(sizes), np.count_nonzero(sizes > 1)
    if is_crowded(sizes, 2) and 2 * repeated < enough:  # like names, most of which never come again
        enough = repeated
    return np.sort(np.argsort(-sizes, kind="stable")[: min(enough, MOST_LEVELS)])


class Scales(NamedTuple):
    """Each number among a node's rows. `spread` is 0 where it cannot have a slope."""

    low: Floats  # the range of the finite cells, to which the others are clipped
    high: Floats
    mean: Floats
    spread: Floats  # the standard deviation


class NodeDesign(NamedTuple):
    """Some rows of a design, with weights of mean 1 and numbers in standard units."""

    target: Floats
    weight: Floats
    columns: NDArray[np.int32]
    values: Floats
    scales: Scales

    def terms(self, coefficients: Floats) -> Floats:
        """Row by feature: its term, given a coefficient for each column."""
        return np.asarray(coefficients[self.columns] * self.values)

    def mean(self, by_row: Floats) -> Floats:
        """The weighted mean of a vector, or of each column of a matrix."""
        return np.asarray((by_row.T * self.weight).sum(axis=-1) / len(self.weight))


def node_design(design: Design, rows: Indices) -> NodeDesign:
    """The design of some rows, which are in rising order."""
    numbers, weight = design.numbers[rows], design.weight[rows]
    weight = np.maximum(weight / weight.max(), _LIGHTEST)
    weight /= weight.mean()
    known, finite = numbers == numbers, np.abs(numbers) < _LARGEST
    low = np.where(finite, numbers, _LARGEST).min(axis=0) * finite.any(axis=0)
    high = np.maximum(np.where(finite, numbers, -_LARGEST).max(axis=0), low)
    shares = known * weight[:, None]
    shares /= shares.sum(axis=0).clip(min=_LIGHTEST)
    numbers = np.where(known, numbers.clip(low, high), 0.0)
    mean = (shares * numbers).sum(axis=0)
    numbers -= mean
    spread = np.sqrt((shares * numbers * numbers).sum(axis=0))
    spread *= high - low > np.maximum(_LEAST_SPREAD * np.abs(high), 1 / _LARGEST)
    values = np.where(known, numbers / np.where(spread, spread, np.inf), 1.0)
    scales = Scales(low, high, mean, spread)
    return NodeDesign(design.target[rows], weight, design.columns[rows], values, scales)
