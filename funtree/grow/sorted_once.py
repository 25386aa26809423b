"""A table that is sorted once, for growing trees on many subsets of its rows.

Leaving rows out changes neither the canonical order of the others, nor their order in any column.
So a subset's keys are the table's, less some, with the rows numbered afresh. A Dataset carries
that fact as its `sorting`, which `attrs.evolve` drops, so that it cannot outlive its columns.
"""

from typing import NamedTuple

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from funtree.data.columns import Column, Mask, Numbers
from funtree.data.dataset import Dataset
from funtree.data.decimals import scaled_digits
from funtree.grow.training import SHORT, sorted_features, training
from funtree.kernels.tally import ROW, Ints, Keys
from funtree.support.jit import kernel, runner
from funtree.support.threads import thread_count


class _Sorting(NamedTuple):
    source: NDArray[np.intp]  # the Dataset's own rows, in canonical order
    table_keys: Keys
    kept: Mask  # which of the table's canonical rows those are

    def keys(self) -> Keys:
        """Each feature's keys in order, in an array of their own."""
        shifts = np.where(self.kept, -np.cumsum(~self.kept, dtype=np.int64), 1)
        keys = np.empty(len(self.table_keys) * len(self.source) + 1, np.int64)
        runner(_filter_keys, work=10 * len(keys))(self.table_keys.ravel(), shifts, keys)
        return keys[:-1].reshape(len(self.table_keys), len(self.source))


def sorted_once(data: Dataset) -> Dataset:
    """An equal Dataset, with the work done that growing on each `subset` of it would repeat."""
    if len(data) <= SHORT:
        return data
    rows, target = training(data), data.target
    keys = sorted_features(rows, thread_count(None, cells=len(data) * len(data.features) // 4))
    if isinstance(target, Numbers):
        target = evolve(target, scaled=scaled_digits(target))
    data = evolve(data, features=tuple(map(_contiguous, data.features)), target=target)
    return _with_sorting(data, _Sorting(rows.source, keys, np.ones(len(rows), bool)))


def subset(data: Dataset, rows: Mask) -> Dataset:
    """`data.take(rows)`, which stays sorted if the table was."""
    taken, whole = data.take(np.flatnonzero(rows)), data.sorting
    if whole is None:
        return taken
    kept = whole.kept.copy()
    kept[whole.kept] = inside = rows[whole.source]
    source = (np.cumsum(rows) - 1)[whole.source[inside]]
    return _with_sorting(taken, _Sorting(source, whole.table_keys, kept))


def _with_sorting(new: Dataset, sorting: _Sorting) -> Dataset:
    object.__setattr__(new, "sorting", sorting)
    return new


def _contiguous(column: Column) -> Column:
    """A column of a matrix would have each subset read the whole matrix."""
    if not isinstance(column, Numbers):
        return column
    return evolve(column, values=np.ascontiguousarray(column.values))


@kernel
def _filter_keys(keys: Ints, shifts: Ints, kept: Ints) -> None:
    """Add each row's shift to its keys, or leave them out if it is 1. `kept` has a spare place."""
    count = np.uint64(0)
    for key in keys:
        shift = shifts[key & ROW]
        kept[count] = key + shift
        count += np.uint64(shift != 1)
