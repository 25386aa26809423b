"""One seeded division of a table in two, for methods that need rows which a tree has not seen."""

from fractions import Fraction
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funtree.core.stats_column import Positions
from funtree.data.columns import Categories, Mask, keys
from funtree.data.dataset import Dataset, check_dataset
from funtree.errors import DataError, whole
from funtree.selection.copies import copies_in
from funtree.selection.folds import shuffled
from funtree.selection.splitters import has_weight
from funtree.support.figures import counted
from funtree.support.numbers import Number, proportion

_FEW = 5  # a class is rare if the smaller part would expect fewer of its rows than this


def hold_back(
    data: Dataset,
    share: Number,
    seed: int,
    groups: Positions | None = None,
    *,
    by_class: bool = True,
) -> tuple[Dataset, Dataset]:
    """The rows that are kept, and a `share` of them that is held back. Both keep their order.

    The draw depends on the seed and on what the rows hold, and not on their order. Rows of no
    weight are in neither part. Given a number for each row, as `groups`, whole groups are drawn.
    Otherwise a row's copies go with it.

    It is a simple random sample, as intervals assume: matching the two parts' class shares would
    tie each to the other. Only a rare class is divided on its own, so that both parts have it, and
    without `by_class` not even that is.

    >>> from funtree import example
    >>> [len(part) for part in hold_back(example("lenses"), 0.25, seed=0)]
    [18, 6]
    """
    kept, held = rows_held_back(data, share, seed, groups, by_class=by_class)
    return data.take(kept), data.take(held)


def rows_held_back(
    data: Dataset, share: Number, seed: int, groups: Positions | None, *, by_class: bool = True
) -> tuple[Positions, Positions]:
    """The numbers of the rows in those two parts."""
    check_dataset(data)
    fraction, seed = proportion("share", share), whole("seed", seed, least=0)
    rows, random = np.flatnonzero(has_weight(data)), np.random.default_rng(seed)
    if groups is not None:
        held = groups_drawn(groups[rows], fraction, random)
    elif (copies := copies_in(data)) is None:
        held = rows_drawn(data.part(rows), fraction, random, by_class=by_class)
    else:
        _, first, places = np.unique(copies[rows], return_index=True, return_inverse=True)
        held = rows_drawn(data.part(rows[first]), fraction, random, by_class=by_class)[places]
    return rows[~held], rows[held]


def hold_back_latest(
    data: Dataset, share: Fraction, dates: NDArray[Any]
) -> tuple[Dataset, Dataset]:
    """`hold_back` of the latest rows: as few whole dates as make up the share, but never all."""
    used = has_weight(data)
    known = np.sort(dates[used])
    start = max(known[-ceil(share * len(known))], known[known > known[0]][0])
    return data.take(used & (dates < start)), data.take(used & (dates >= start))


def rows_drawn(
    data: Dataset, share: Fraction, random: np.random.Generator, *, by_class: bool = True
) -> Mask:
    """The rows that `hold_back` takes of a table in which all have weight."""
    order = shuffled(data, random)
    strata = np.zeros(len(data), np.intp)
    if by_class and isinstance(data.target, Categories):
        codes = keys(data.target)
        is_rare = np.bincount(codes) * float(min(share, 1 - share)) < _FEW
        strata = np.where(is_rare[codes], codes + 1, 0)
    held = np.empty(len(data), bool)
    held[order[np.argsort(strata[order], kind="stable")]] = _spread(len(data), share, "row")
    return held


def groups_drawn(groups: Positions, share: Fraction, random: np.random.Generator) -> Mask:
    """The same, given a number for each row's group."""
    distinct, places = np.unique(groups, return_inverse=True)
    return random.permutation(_spread(len(distinct), share, "group"))[places]


def _spread(count: int, share: Fraction, unit: str) -> Mask:
    """That share of so many places, evenly spaced. At least one is taken, and one is left."""
    if count < 2:
        raise DataError(f"the table has {counted(count, unit)}, so none can be held back")
    taken = min(max(round(count * share), 1), count - 1)
    return np.diff(np.arange(count + 1) * taken // count) > 0
