"""Which rows are held out together. A row of no weight is in no fold, as if it were not there."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import TypeAlias, TypeVar

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from funtree.core.values import is_missing
from funtree.data.columns import Categories, Column, keys
from funtree.data.dataset import Dataset
from funtree.errors import DataError, whole
from funtree.support.threads import thread_pool

Folds: TypeAlias = int | str | Iterable[Hashable]
Indices: TypeAlias = NDArray[np.intp]

T = TypeVar("T")

NO_FOLD = -1

_MOST_FOLDS = 20  # a column of more values than this holds groups, such as customers
_GROUP_FOLDS = 10


def assign(data: Dataset, folds: Folds, seed: int) -> Indices:
    """Each row's fold, numbered from 0 with none empty."""
    seed = whole("seed", seed, least=0)
    weighty = np.ones(len(data), bool) if data.weights is None else data.weights.values > 0
    assigned = np.full(len(data), NO_FOLD)
    if isinstance(folds, bytes | Mapping | Set):
        raise ValueError(
            "folds must be a count, a column's name or one label per row, "
            f"not a {type(folds).__name__}"
        )
    if isinstance(folds, str):
        assigned[weighty] = _by_column(_fold_column(data, folds).take(weighty), seed)
    elif isinstance(folds, Iterable):
        groups, assigned[weighty] = np.unique(
            _codes(folds, len(data))[weighty], return_inverse=True
        )
        if len(groups) < 2:
            raise DataError("folds needs at least two labels among the rows that have weight")
    else:
        count = whole("folds", folds, least=2)
        assigned[weighty] = _dealt(data if weighty.all() else data.take(weighty), count, seed)
    return assigned


def without_folds(data: Dataset, folds: Folds) -> Dataset:
    """The table without the column that `folds` names, if it names one."""
    if not isinstance(folds, str):
        return data
    column = _fold_column(data, folds)
    return evolve(data, features=tuple(each for each in data.features if each is not column))


def _fold_column(data: Dataset, name: str) -> Column:
    if name == data.target.name:
        raise DataError(f"folds names the target {name!r}, so no fold could learn its own rows")
    if name in data.header and name not in data.names:
        raise DataError(f"folds names {name!r}, which was left out of the table: keep that column")
    return data.column(name)


def _by_column(column: Column, seed: int) -> Indices:
    """A fold for each value; or where values are many, ten folds that keep each value together."""
    if gaps := np.count_nonzero(column.missing()):
        raise DataError(f"every row needs a fold, but {column.name!r} is missing in {gaps:,}")
    _, groups, sizes = np.unique(keys(column), return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise DataError(f"folds needs at least two values in {column.name!r}")
    if len(sizes) <= _MOST_FOLDS:
        return groups
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    return np.argsort(largest_first)[groups] % _GROUP_FOLDS


def _codes(labels: Iterable[Hashable], rows: int) -> Indices:
    seen: dict[Hashable, int] = {}
    codes = []
    for row, label in enumerate(labels):
        if not isinstance(label, Hashable) or is_missing(label):
            raise DataError(f"row {row} needs a fold label, but has {label!r}")
        codes.append(seen.setdefault(label, len(seen)))
    if len(codes) != rows:
        raise DataError(f"folds has {len(codes)} labels, but the table has {rows} rows")
    return np.array(codes)


def _dealt(data: Dataset, count: int, seed: int) -> Indices:
    """Shuffle the rows, gather each class, and deal them round like cards."""
    if count > len(data):
        kind = "" if data.weights is None else " of positive weight"
        raise DataError(f"{count} folds need as many rows{kind}, but the table has {len(data)}")
    order = np.random.default_rng(seed).permutation(_by_content(data))
    if isinstance(data.target, Categories):
        order = order[np.argsort(data.target.codes[order], kind="stable")]
    folds = np.empty(len(data), np.intp)
    folds[order] = np.arange(len(data)) % count
    return folds


def _by_content(data: Dataset) -> Indices:
    """The rows sorted by their cells, so that the order in which they came changes nothing."""
    ranks = np.zeros(len(data), np.intp)
    for column in (*data.features, data.target, *([data.weights] if data.weights else [])):
        refined = ranks * len(data) + np.unique(keys(column), return_inverse=True)[1]
        distinct, ranks = np.unique(refined, return_inverse=True)
        if len(distinct) == len(data):
            break
    return np.argsort(ranks)


@contextmanager
def started(
    trials: Sequence[Callable[[], T]], executor: Executor | None, *, threads: int = 1
) -> Iterator[Iterator[T]]:
    """Each trial's result in turn. An executor or threads start them now; otherwise each waits."""
    if executor is None and threads > 1:
        with thread_pool(threads) as own, started(trials, own) as results:
            yield results
        return
    if executor is None:
        yield (trial() for trial in trials)
        return
    if not hasattr(executor, "submit"):
        raise ValueError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
    # A Dask Client takes equal calls for one task, so that cancelling one would cancel the next.
    pool = executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
    futures = deque(pool.submit(trial) for trial in trials)
    try:
        yield (futures.popleft().result() for _ in trials)  # so that each is freed once read
    finally:
        for future in futures:
            future.cancel()  # after a failure the rest are of no use
