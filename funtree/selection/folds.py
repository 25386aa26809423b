"""Which rows are held out together. A row of no weight is in no fold, as if it were not there."""

import reprlib
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias, TypeGuard, TypeVar, cast

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from funtree.core.schema import folded, namesakes
from funtree.core.stats_column import Positions
from funtree.core.values import is_missing
from funtree.data.columns import Categories, Column, Numbers, keys
from funtree.data.dataset import Dataset, Stored, check_dataset, scaled_weights
from funtree.errors import DataError, option, whole
from funtree.grow.sorted_once import sorted_once, subset
from funtree.infer.holdout import Census, Holdout, census_of
from funtree.objectives.plain import objective_of
from funtree.selection.splitters import (
    NEITHER,
    TEST,
    Forward,
    Pair,
    Sides,
    Splitter,
    as_given,
    check_known,
    forward_sides,
    has_weight,
    is_pair,
    sides_of,
    split_by,
)
from funtree.support.figures import figure
from funtree.support.threads import thread_pool

Folds: TypeAlias = int | str | Iterable[Hashable] | Iterable[Pair] | Splitter | Forward
Groups: TypeAlias = str | Iterable[Hashable] | None

T = TypeVar("T")

NO_FOLD = NEITHER

_MOST_FOLDS = 20  # a column of more values than this holds groups, such as customers
_GROUP_FOLDS = 10


class Fold(NamedTuple):
    """One fold of a table. Its rows are taken only when it runs, perhaps in another process."""

    rows: Callable[[bool], Any]  # those that are held out, or else those to train on
    whole: Census
    unused: Fraction = Fraction(0)  # the share of the weight that is on neither side
    repeats: float = 1  # how many of the table's folds test a row that is tested, on average

    def training(self) -> Any:
        return self.rows(False)

    def held_out(self) -> Holdout:
        """The fold's own rows, under the table's objective and in its unit of weight."""
        rows = self.rows(True)
        return Holdout(rows, census_of(rows)._replace(unit=self.whole.unit), objective_of(rows))

    def share_of(self, held: Holdout) -> Fraction:
        """The part of the table's weight that some held-out rows have."""
        return held.census.weight / self.whole.weight

    def training_share(self, held: Holdout) -> Fraction:
        """The part that the training rows have, given the fold's held-out rows."""
        return 1 - self.unused - self.share_of(held)


def divided(
    data: Dataset | Stored, folds: Folds, seed: int, groups: Groups = None
) -> tuple[Dataset | Stored, list[Fold]]:
    """The table to grow trees on, and its folds."""
    seed = whole("seed", seed, least=0)
    if isinstance(data, Stored):
        if groups is not None or isinstance(folds, Iterable | Forward) or _is_splitter(folds):
            raise DataError(
                "for a Scan, " + option("folds") + " is a count, and not labels, groups, dates, "
                "pairs or a splitter"
            )
        count, census = whole("folds", folds, least=2), census_of(data)
        _check_count(count, int(census.by_class.sum()))
        return data, [Fold(partial(data.fold, k, count, seed), census) for k in range(count)]
    check_dataset(data)
    folds = _read_once(folds)
    table, census = without_folds(without_folds(data, folds), groups), census_of(data)
    if groups is not None and not (isinstance(folds, Integral) or _is_splitter(folds)):
        raise ValueError("groups goes with a count of folds or a splitter, such as GroupKFold()")
    table = sorted_once(table)
    if (sides := _sides(data, folds, groups)) is not None:
        return table, _of_sides(table, list(sides), census)
    assigned = assign(data, cast("int | str | Iterable[Hashable]", folds), seed, groups)
    numbers = range(assigned.max() + 1)
    return table, [Fold(partial(_rows_of, table, assigned, k), census) for k in numbers]


def reads_as_it_is(data: Dataset | Stored) -> bool:
    """Whether no level could be read as another, or as missing, by a tree that does not name it."""
    if isinstance(data, Stored):
        return False
    texts = (c.levels for c in data.features if isinstance(c, Categories) and c.kind == "text")
    return all(len(set(map(folded, levels)) - {""}) == len(levels) for levels in texts)


def _is_splitter(folds: object) -> TypeGuard[Splitter]:
    return callable(getattr(folds, "split", None)) and not isinstance(folds, Iterable)


def _read_once(folds: Folds) -> Folds:
    """Labels or pairs as a list."""
    if isinstance(folds, bytes | Mapping | Set):
        raise ValueError(
            "folds must be a count, a column's name, a splitter, (train, test) pairs or one "
            f"label per row, not a {type(folds).__name__}"
        )
    if isinstance(folds, str) or not isinstance(folds, Iterable):
        return folds
    if not (items := list(folds)):
        raise DataError("folds is empty. A generator gives its folds only once: keep a list")
    return items


def _sides(data: Dataset, folds: Folds, groups: Groups) -> Iterator[Sides] | None:
    """Each fold's two sides; `None` for folds that divide the rows among them."""
    if isinstance(folds, Forward):
        return forward_sides(data, _fold_column(data, folds.column), folds.folds)
    if _is_splitter(folds):
        numbers = None if groups is None else _group_numbers(data, groups)
        return sides_of(split_by(folds, data, numbers), data)
    return sides_of(folds, data) if isinstance(folds, list) and is_pair(folds[0]) else None


def _of_sides(table: Dataset, by_fold: Sequence[Sides], census: Census) -> list[Fold]:
    """A row that is tested c times counts c times, and at worst its c losses are all alike.

    The variance of a mean over the tests is then Σ w²c² / Σ w²c times that of separate rows.
    """
    weights, _ = scaled_weights(table)
    tests = sum((sides == TEST for sides in by_fold), np.zeros(len(table)))
    own, tests = weights[tests > 0], tests[tests > 0]
    squares = np.asarray(own / own.max(), float) ** 2 * tests
    repeats, total = float(np.average(tests, weights=squares)), int(weights.sum())
    unused = (Fraction(int(weights[sides == NEITHER].sum()), total) for sides in by_fold)
    return [
        Fold(partial(_rows_of, table, sides, TEST), census, share, repeats)
        for sides, share in zip(by_fold, unused, strict=True)
    ]


def _rows_of(data: Dataset, assigned: Positions | Sides, fold: int, held_out: bool) -> Dataset:
    """A fold's tree knows only its own rows, but all the folds are scored by one measure."""
    rows = ((assigned == fold) == held_out) & (assigned != NO_FOLD)
    return data.part(np.flatnonzero(rows)) if held_out else subset(data, rows)


def _check_count(folds: int, rows: int, kind: str = "") -> None:
    if folds > rows:
        raise DataError(f"{folds} folds need as many rows{kind}, but the table has {figure(rows)}")


def assign(
    data: Dataset, folds: int | str | Iterable[Hashable], seed: int, groups: Groups = None
) -> Positions:
    """Each row's fold, numbered from 0 with none empty."""
    counted, assigned = has_weight(data), np.full(len(data), NO_FOLD)
    if isinstance(folds, str):
        assigned[counted] = _by_column(row_groups(data, folds)[counted], folds, seed)
    elif isinstance(folds, Iterable):
        codes = _labels_kept(data, _codes(folds, "fold"), "folds")
        labels, assigned[counted] = np.unique(codes[counted], return_inverse=True)
        if len(labels) < 2:
            raise DataError("folds needs at least two labels among the rows that have weight")
    elif groups is not None:
        cells = row_groups(data, groups)[counted]
        assigned[counted] = _dealt_whole(cells, whole("folds", folds, least=2), seed)
    else:
        count = whole("folds", folds, least=2)
        assigned[counted] = _dealt(data if counted.all() else data.part(counted), count, seed)
    return assigned


def without_folds(data: Dataset, folds: Folds | Groups) -> Dataset:
    """The table without the column of folds, groups or dates that is named, if one is."""
    name = folds.column if isinstance(folds, Forward) else folds
    if not isinstance(name, str):
        return data
    column = _fold_column(data, name)
    return evolve(data, features=tuple(each for each in data.features if each is not column))


def _fold_column(data: Dataset, name: str) -> Column:
    alike = namesakes(name, [*data.header, *data.names])
    name = alike[0] if len(alike) == 1 else name
    if name == data.target.name:
        raise DataError(f"folds names the target {name!r}, so no fold could learn its own rows")
    if name in data.header and name not in data.names:
        raise DataError(f"folds names {name!r}, which was left out of the table: keep that column")
    return data.column(name)


def row_groups(data: Dataset, groups: str | Iterable[Hashable]) -> NDArray[Any]:
    """A number for the group of each of the table's rows."""
    return _labels_kept(data, _group_numbers(data, groups), "groups")


def _group_numbers(data: Dataset, groups: str | Iterable[Hashable]) -> NDArray[Any]:
    """The groups as they were given, but as numbers in their own order, by which splitters go."""
    if isinstance(groups, str):
        column = _fold_column(data, groups)
        check_known(data, column, "a fold")
        cells = keys(column)
        return np.where(column.missing(), cells[has_weight(data)][0], cells)
    if not isinstance(groups, Iterable):
        raise ValueError(f"groups must be a column's name or one label per row, not {groups!r}")
    labels = list(groups)
    codes = _codes(labels, "group")
    _labels_kept(data, codes, "groups")
    distinct = list(dict.fromkeys(labels))
    with suppress(TypeError):  # labels of several kinds have no order
        return np.argsort(sorted(range(len(distinct)), key=distinct.__getitem__))[codes]  # type: ignore[arg-type]
    return codes


def _by_column(cells: NDArray[Any], name: str, seed: int) -> Positions:
    """A fold for each value; or where values are many, ten folds that keep each value together."""
    values, places = np.unique(cells, return_inverse=True)
    if len(values) < 2:
        raise DataError(f"folds needs at least two values in {name!r}")
    return places if len(values) <= _MOST_FOLDS else _dealt_whole(places, _GROUP_FOLDS, seed)


def _dealt_whole(cells: NDArray[Any], count: int, seed: int) -> Positions:
    """Deal groups round, the largest first."""
    _, groups, sizes = np.unique(cells, return_inverse=True, return_counts=True)
    if count > len(sizes):
        raise DataError(f"{count} folds need as many groups, but there are {figure(len(sizes))}")
    order = np.random.default_rng(seed).permutation(len(sizes))
    largest_first = order[np.argsort(-sizes[order], kind="stable")]
    return np.argsort(largest_first)[groups] % count


def _codes(labels: Iterable[Hashable], what: str) -> Positions:
    seen: dict[Hashable, int] = {}
    codes = []
    for row, label in enumerate(labels):
        if not isinstance(label, Hashable) or is_missing(label):
            raise DataError(f"row {row} needs a {what} label, but has {reprlib.repr(label)}")
        codes.append(seen.setdefault(label, len(seen)))
    return np.array(codes)


def _labels_kept(data: Dataset, labels: NDArray[Any], name: str) -> NDArray[Any]:
    """The labels of a table's rows, given theirs or those of all the rows that the user gave."""
    if len(labels) == len(given := as_given(data)):
        return np.asarray(labels[given])
    if len(labels) != len(data):
        raise DataError(f"{name} has {len(labels)} labels, but the table has {len(data)} rows")
    return labels


def _dealt(data: Dataset, count: int, seed: int) -> Positions:
    """Shuffle the rows, gather each class, and deal them round like cards."""
    _check_count(count, len(data), "" if data.weights is None else " of positive weight")
    order = shuffled(data, seed)
    if isinstance(data.target, Categories):
        order = order[np.argsort(data.target.codes[order], kind="stable")]
    folds = np.empty(len(data), np.intp)
    folds[order] = np.arange(len(data)) % count
    return folds


def shuffled(data: Dataset, seed: int | np.random.Generator) -> Positions:
    """The rows in an order that depends on their cells and the seed alone."""
    return np.random.default_rng(seed).permutation(_by_content(data))


def _by_content(data: Dataset) -> Positions:
    """The rows sorted by their cells, so that the order in which they came changes nothing."""
    ranks = content_ranks(contents_of(data))
    return np.argsort(ranks, kind="stable")  # or the order of equal rows would vary with the CPU


def contents_of(data: Dataset) -> tuple[Column, ...]:
    """All the columns in which two rows can differ."""
    return *data.features, data.target, *([data.weights] if data.weights else []), *data.auxiliary


def content_ranks(columns: Sequence[Column]) -> Positions:
    """Each row's place among the distinct rows of some columns, when those are sorted."""
    ranks, bound = np.zeros(count := len(columns[0]), np.intp), 1
    for column in columns:
        is_coded = not isinstance(column, Numbers)
        places = keys(column) + 1 if is_coded else np.unique(keys(column), return_inverse=True)[1]
        width = int(places.max()) + 1
        if bound * width >= 2**63 or width > count // 2:  # no more fit, or few more may be needed
            distinct, ranks = np.unique(ranks, return_inverse=True)
            if (bound := len(distinct)) == count:
                return ranks
        ranks, bound = ranks * width + places, bound * width
    return np.unique(ranks, return_inverse=True)[1]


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
