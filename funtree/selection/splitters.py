"""Folds that are given as pairs of training and test rows: by a splitter, a list, or dates.

Such folds need not divide the table. A row may be tested in several of them, or in none.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Protocol, TypeAlias, final

import numpy as np
from attrs import field, frozen
from numpy.typing import ArrayLike, NDArray

from funtree.data.columns import Categories, Column, Mask, is_nominal, keys
from funtree.data.dataset import Dataset
from funtree.errors import DataError, at_row, warn, whole
from funtree.support.figures import counted, figure

Pair: TypeAlias = tuple[ArrayLike, ArrayLike]
Sides: TypeAlias = NDArray[np.int8]  # for each row of a table, one of these three:
NEITHER, TEST, TRAIN = -1, 0, 1

_FORWARD_FOLDS = 5


class Splitter(Protocol):
    """What scikit-learn's splitters have in common."""

    def split(self, X: Any, y: Any, groups: Any, /) -> Iterable[Pair]: ...


@final
@frozen
class Forward:
    """Folds that test later rows with trees of earlier ones. The `column` of dates is no feature.

    The rows are cut into `folds` + 1 periods of about equal size, never between equal dates. Each
    period but the first is tested by a tree that is grown on all before it. By default there
    are five folds, or as many as the dates allow.

    >>> from funtree import compare, cart, dataset
    >>> data = dataset({"year": [2021, 2022, 2023, 2023], "x": [1, 2, 1, 2], "y": [0.5, 2.5] * 2})
    >>> compare(data, methods={"cart": cart}, folds=Forward("year"))[0].fold_errors
    (4.0, 0.0)
    """

    column: str
    folds: int | None = field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.column, str):
            raise ValueError(f"Forward needs the name of a column of dates, not {self.column!r}")
        if self.folds is not None:
            whole("folds", self.folds, least=1)


def forward_sides(data: Dataset, dates: Column, folds: int | None) -> Iterator[Sides]:
    """The folds of `Forward`."""
    used = has_weight(data)
    if is_nominal(dates):
        raise DataError(
            f"forward folds need dates, times or numbers, but {dates.name!r} holds categories",
            column=dates.name,
        )
    check_known(data, dates, "a date")
    _, places, sizes = np.unique(keys(dates)[used], return_inverse=True, return_counts=True)
    folds = folds or min(max(len(sizes) - 1, 1), _FORWARD_FOLDS)
    if len(sizes) <= folds:
        raise DataError(
            f"{dates.name!r} needs {folds + 1} different dates for "
            f"{counted(folds, 'forward fold')}, but has {figure(len(sizes))}",
            column=dates.name,
        )
    periods = _periods(sizes, folds + 1)[places]
    for period in range(1, folds + 1):
        sides = np.full(len(data), NEITHER, np.int8)
        sides[used] = np.select([periods < period, periods == period], [TRAIN, TEST], NEITHER)
        yield sides


def _periods(sizes: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """For each date, its period. Each has a date or more, and a fair share of the rows left."""
    ends, periods, start = np.cumsum(sizes), np.zeros(len(sizes), np.intp), 0
    for left in range(count, 1, -1):
        done = ends[start] - sizes[start]
        candidates = ends[start : len(sizes) - left + 1]
        start += 1 + int(np.abs(candidates - done - (ends[-1] - done) / left).argmin())
        periods[start:] += 1
    return periods


def has_weight(data: Dataset) -> Mask:
    """The rows that folds are made of."""
    return np.ones(len(data), bool) if data.weights is None else data.weights.values > 0


def as_given(data: Dataset) -> Mask:
    """For each row that the user gave, whether the table has it."""
    return np.ones(len(data), bool) if data.labelled is None else data.labelled


def check_known(data: Dataset, column: Column, what: str) -> None:
    """Refuse a column that makes folds if some row of weight has no cell in it."""
    if len(rows := np.flatnonzero(as_given(data))[column.missing() & has_weight(data)]):
        raise DataError(
            f"every row needs {what}, but {column.name!r} is missing in "
            + at_row(rows[0] + 1)
            + (f" and {figure(len(rows) - 1)} more" if len(rows) > 1 else ""),
            column=column.name,
        )


def is_pair(item: object) -> bool:
    """Whether an item of `folds` is rows, and not one row's label, which may be a tuple too."""
    if isinstance(item, np.ndarray | range):
        return True
    return isinstance(item, tuple | list) and any(
        isinstance(part, Iterable) and not isinstance(part, str | bytes) for part in item
    )


def split_by(splitter: Splitter, data: Dataset, groups: NDArray[Any] | None) -> Iterable[Pair]:
    """A splitter's pairs. It is shown all the rows that the user gave, and no feature."""
    if isinstance(splitter, type):
        raise ValueError(f"folds needs a splitter, and not its class: write {splitter.__name__}()")
    given, y = as_given(data), keys(data.target)
    usual = np.bincount(y).argmax() if isinstance(data.target, Categories) else y[0]

    def padded(cells: NDArray[Any], stand_in: Any) -> NDArray[Any]:
        """A dropped row joins a class and a group that exist, and is taken out again later."""
        full = np.full(len(given), stand_in, cells.dtype)
        full[given] = cells
        return full

    if groups is not None and len(groups) < len(given):
        groups = padded(groups, groups[0])
    return splitter.split(np.zeros((len(given), 1)), padded(y, usual), groups)


def sides_of(pairs: Iterable[Any], data: Dataset) -> Iterator[Sides]:
    """The pairs, checked. One whose test rows were all dropped or weigh nothing is no fold."""
    given, used = as_given(data), has_weight(data)
    named, found = np.zeros(len(given), bool), 0
    for number, pair in enumerate(pairs):
        if not is_pair(pair) or len(pair) != 2:
            raise DataError(f"fold {number} must be a pair, as in folds=[(train, test), …]")
        train = _mask(pair[0], len(given), f"the training rows of fold {number}")
        test = _mask(pair[1], len(given), f"the test rows of fold {number}")
        if (both := train & test).any():
            raise DataError(
                f"fold {number} both trains and tests on {counted(int(both.sum()), 'row')}, "
                f"such as index {both.argmax()}"
            )
        named |= train | test
        train, test = train[given] & used, test[given] & used
        if test.any() and not train.any():
            raise DataError(f"no training row of fold {number} has a target and a weight above 0")
        if test.any():
            found += 1
            yield np.select([train, test], [TRAIN, TEST], NEITHER).astype(np.int8)
    if not found:
        raise DataError("no fold tests a row that has a target and a weight above 0")
    if given[len(data) :].any() and named[len(data) - 1] and not named[len(data) :].any():
        warn(
            f"the folds name only the first {figure(len(data))} rows, but indices count all "
            f"{figure(len(given))} that were given, those without a target too"
        )


def _mask(indices: Any, rows: int, what: str) -> Mask:
    found = np.asarray(list(indices) if isinstance(indices, Iterator) else indices)
    if found.dtype == bool and found.shape == (rows,):
        found = np.flatnonzero(found)
    if not found.size:
        raise DataError(f"{what} are empty")
    if found.ndim != 1 or found.dtype.kind not in "iu":
        raise DataError(
            f"{what} must be a list of whole numbers, or a boolean for each of {figure(rows)} rows"
        )
    if len(beyond := found[(found < 0) | (found >= rows)]):
        raise DataError(f"{what} hold the index {beyond[0]}, but the table's are 0 to {rows - 1}")
    times = np.bincount(found.astype(np.intp), minlength=rows)
    if times.max() > 1:
        raise DataError(f"{what} hold the index {times.argmax()} more than once")
    return times > 0
