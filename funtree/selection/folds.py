"""Which rows are held out together. A row of no weight is in no fold, as if it were not there."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from concurrent.futures import Executor
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from attrs import evolve

from funtree.core.stats_column import Positions
from funtree.core.values import is_missing
from funtree.data.columns import Categories, Column, keys
from funtree.data.dataset import Dataset, Stored, check_dataset
from funtree.errors import DataError, option, whole
from funtree.grow.training import with_ranks
from funtree.infer.holdout import Census, Holdout, census_of
from funtree.objectives.plain import objective_of
from funtree.support.figures import figure
from funtree.support.threads import thread_pool

Folds: TypeAlias = int | str | Iterable[Hashable]

T = TypeVar("T")

NO_FOLD = -1

_MOST_FOLDS = 20  # a column of more values than this holds groups, such as customers
_GROUP_FOLDS = 10


class Fold(NamedTuple):
    """One fold of a table. Its rows are taken only when it runs, perhaps in another process."""

    rows: Callable[[bool], Any]  # those that are held out, or else all the others
    whole: Census

    def training(self) -> Any:
        return self.rows(False)

    def held_out(self) -> Holdout:
        """The fold's own rows, under the table's objective and in its unit of weight."""
        rows = self.rows(True)
        return Holdout(rows, census_of(rows)._replace(unit=self.whole.unit), objective_of(rows))

    def share_of(self, held: Holdout) -> Fraction:
        """The part of the table's weight that some held-out rows have."""
        return held.census.weight / self.whole.weight


def divided(data: Dataset | Stored, folds: Folds, seed: int) -> tuple[Dataset | Stored, list[Fold]]:
    """The table to grow trees on, and its folds."""
    if isinstance(data, Stored):
        if hasattr(folds, "__iter__"):
            raise DataError("for a Scan, " + option("folds") + " is a count, and not labels")
        count, seed = whole("folds", folds, least=2), whole("seed", seed, least=0)
        census = census_of(data)
        _check_count(count, int(census.by_class.sum()))
        return data, [Fold(partial(data.fold, k, count, seed), census) for k in range(count)]
    check_dataset(data)
    data = with_ranks(data)
    table, census, assigned = without_folds(data, folds), census_of(data), assign(data, folds, seed)
    numbers = range(assigned.max() + 1)
    return table, [Fold(partial(_rows_of, table, assigned, k), census) for k in numbers]


def _rows_of(data: Dataset, assigned: Positions, fold: int, held_out: bool) -> Dataset:
    """A fold's tree knows only its own rows, but all the folds are scored by one measure."""
    rows = np.flatnonzero(((assigned == fold) == held_out) & (assigned != NO_FOLD))
    return data.part(rows) if held_out else data.take(rows)


def _check_count(folds: int, rows: int, kind: str = "") -> None:
    if folds > rows:
        raise DataError(f"{folds} folds need as many rows{kind}, but the table has {figure(rows)}")


def assign(data: Dataset, folds: Folds, seed: int) -> Positions:
    """Each row's fold, numbered from 0 with none empty."""
    seed = whole("seed", seed, least=0)
    counted = np.ones(len(data), bool) if data.weights is None else data.weights.values > 0
    assigned = np.full(len(data), NO_FOLD)
    if isinstance(folds, bytes | Mapping | Set):
        raise ValueError(
            "folds must be a count, a column's name or one label per row, "
            f"not a {type(folds).__name__}"
        )
    if isinstance(folds, str):
        assigned[counted] = _by_column(_fold_column(data, folds).take(counted), seed)
    elif isinstance(folds, Iterable):
        groups, assigned[counted] = np.unique(
            _codes(folds, len(data))[counted], return_inverse=True
        )
        if len(groups) < 2:
            raise DataError("folds needs at least two labels among the rows that have weight")
    else:
        count = whole("folds", folds, least=2)
        assigned[counted] = _dealt(data if counted.all() else data.part(counted), count, seed)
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


def _by_column(column: Column, seed: int) -> Positions:
    """A fold for each value; or where values are many, ten folds that keep each value together."""
    if missing := int(column.missing().sum()):
        raise DataError(
            f"every row needs a fold, but {column.name!r} is missing in {figure(missing)}"
        )
    _, groups, sizes = np.unique(keys(column), return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise DataError(f"folds needs at least two values in {column.name!r}")
    if len(sizes) <= _MOST_FOLDS:
        return groups
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    return np.argsort(largest_first)[groups] % _GROUP_FOLDS


def _codes(labels: Iterable[Hashable], rows: int) -> Positions:
    seen: dict[Hashable, int] = {}
    codes = []
    for row, label in enumerate(labels):
        if not isinstance(label, Hashable) or is_missing(label):
            raise DataError(f"row {row} needs a fold label, but has {label!r}")
        codes.append(seen.setdefault(label, len(seen)))
    if len(codes) != rows:
        raise DataError(f"folds has {len(codes)} labels, but the table has {rows} rows")
    return np.array(codes)


def _dealt(data: Dataset, count: int, seed: int) -> Positions:
    """Shuffle the rows, gather each class, and deal them round like cards."""
    _check_count(count, len(data), "" if data.weights is None else " of positive weight")
    order = np.random.default_rng(seed).permutation(_by_content(data))
    if isinstance(data.target, Categories):
        order = order[np.argsort(data.target.codes[order], kind="stable")]
    folds = np.empty(len(data), np.intp)
    folds[order] = np.arange(len(data)) % count
    return folds


def _by_content(data: Dataset) -> Positions:
    """The rows sorted by their cells, so that the order in which they came changes nothing."""
    ranks = np.zeros(len(data), np.intp)
    for column in (*data.features, data.target, *([data.weights] if data.weights else [])):
        refined = ranks * len(data) + np.unique(keys(column), return_inverse=True)[1]
        distinct, ranks = np.unique(refined, return_inverse=True)
        if len(distinct) == len(data):
            break
    return np.argsort(ranks, kind="stable")  # or the order of equal rows would vary with the CPU


@contextmanager
def started(
    tasks: Sequence[Callable[[], T]], executor: Executor | None, *, threads: int = 1
) -> Iterator[Iterator[T]]:
    """Each task's result in turn. An executor or threads start them now; otherwise each waits."""
    if executor is None and threads > 1:
        with thread_pool(threads) as own, started(tasks, own) as results:
            yield results
        return
    if executor is None:
        yield (task() for task in tasks)
        return
    if not hasattr(executor, "submit"):
        raise ValueError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
    # A Dask Client takes equal calls for one task, so that cancelling one would cancel the next.
    pool = executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
    futures = deque(pool.submit(task) for task in tasks)
    try:
        yield (futures.popleft().result() for _ in tasks)  # so that each is freed once read
    finally:
        for future in futures:
            future.cancel()  # after a failure the rest are of no use
