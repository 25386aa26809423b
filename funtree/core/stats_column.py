"""The stats of all of a tree's nodes, stored so that no object is made until one is read.

Any kind of stats can be stored as `DistinctStats`. A kind that is worth keeping in arrays adds a
class of its own, as `CountArrays` and `MomentArrays` do.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import repeat
from operator import attrgetter, methodcaller
from typing import Any, Literal, Self, TypeAlias, final, overload

import numpy as np
from attrs import astuple, evolve, field, frozen
from numpy.typing import DTypeLike, NDArray

from funtree.core.bulk import many, renumbered
from funtree.core.equations import Equation
from funtree.core.stats import Counts, Moments, Stats, many_moments, scaled_sums
from funtree.core.values import Value
from funtree.core.verdicts import Objective
from funtree.support.digits import Digits
from funtree.support.numbers import quotient
from funtree.support.ratios import Ratios

Positions: TypeAlias = NDArray[np.intp]


class StatsColumn(Sequence[Stats]):
    """One `Stats` for each node. Reading many at once is much quicker than reading each."""

    __slots__ = ()

    @property
    def task(self) -> Literal["classification", "regression"]:
        return self[0].task

    @property
    def objective(self) -> Objective | None:
        """The objective of the first node, which is the tree's."""
        return self[0].objective

    @property
    def has_counts(self) -> bool:
        """Whether the first node has counted any rows."""
        return bool(self[0].n)

    @abstractmethod
    def take(self, positions: Positions | slice) -> Self:
        """The stats at some positions."""

    def detached(self) -> "StatsColumn":
        """The same stats, holding nothing of any others that they were taken from."""
        return stats_column(iter(self))

    def rescaled(self) -> "StatsColumn":
        """Stats that predict as these do, in whichever unit of weight is the quickest to read."""
        return self

    def each(self, function: Callable[[Any], Any], dtype: DTypeLike = object) -> NDArray[Any]:
        """A function of each node's stats, as an array."""
        return np.fromiter(map(function, self), dtype, len(self))

    def error_ratios(self) -> list[tuple[int, int]]:
        """Each node's `error_ratio`."""
        return list(self.each(methodcaller("error_ratio")).tolist())

    def equations(self) -> list[Equation]:
        """The equations of those nodes that have one."""
        found = self.each(attrgetter("equation")) if self.task == "regression" else ()
        return list(filter(None, found))

    def predicted(self) -> Positions:
        """The place among the labels of what each node of a tree of classes predicts."""
        return self.each(attrgetter("predicted"), np.intp)

    def numbers(self) -> NDArray[np.float64]:
        """What each node of a regression tree predicts, or its mean if it has an equation."""
        return self.each(attrgetter("prediction"), np.float64)

    def estimates(self) -> Ratios:
        """`numbers` exactly."""
        ratios = self.each(lambda stats: stats.estimate.as_integer_ratio())
        return Ratios.of(*np.array(ratios.tolist(), object).T)

    def as_moments(self) -> "MomentArrays | None":
        """These stats in arrays, if they are `Moments` in the same units, without verdicts."""
        if self.task != "regression" or (found := scaled_sums(list(self))) is None:
            return None
        n, total, squares = (np.array(sums, object) for sums in found[:3])
        per_weight, per_target = found[3:]
        sums = cache(lambda power: (Digits.of(total if power == 1 else squares), per_target))
        return MomentArrays(n, per_weight, np.full(len(n), np.nan), sums, np.arange(len(n)))

    @overload
    def __getitem__(self, index: int) -> Stats: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Stats | Self:
        return self.take(index) if isinstance(index, slice) else self._at(index)

    @abstractmethod
    def _at(self, position: int) -> Stats: ...


@final
@frozen(eq=False, repr=False)
class DistinctStats(StatsColumn):
    """Node i has `distinct[codes[i]]`. In a large tree of classes, most counts are repeats."""

    distinct: NDArray[np.object_]
    codes: Positions

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[Stats]:
        return iter(self.distinct[self.codes])

    def __reduce__(self) -> tuple[Any, ...]:
        used, codes = renumbered(self.codes)
        return DistinctStats, (self.distinct[used], codes)

    def take(self, positions: Positions | slice) -> Self:
        return evolve(self, codes=self.codes[positions])

    def each(self, function: Callable[[Any], Any], dtype: DTypeLike = object) -> NDArray[Any]:
        used = np.flatnonzero(np.bincount(self.codes))
        results = np.empty(len(self.distinct), dtype)
        results[used] = np.fromiter(map(function, self.distinct[used].tolist()), dtype, len(used))
        return results[self.codes]

    def _at(self, position: int) -> Stats:
        stats: Stats = self.distinct[self.codes[position]]
        return stats


@final
@frozen(eq=False, repr=False)
class CountArrays(StatsColumn):
    """Node i has `masses[codes[i]]`, in units of 1 / per_weight, and no verdict.

    Under weights of many digits, making the fractions takes as long as growing the tree does. So
    a row of masses becomes `Counts` when it is first read, and that one object serves from then on.
    """

    labels: tuple[Value, ...]
    masses: NDArray[Any]
    per_weight: int
    codes: Positions
    _made: NDArray[np.object_] = field()  # by row of masses; `None` until it is read

    @_made.default
    def _none_made(self) -> NDArray[np.object_]:
        return np.empty(len(self.masses), object)

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[Stats]:
        return iter(self._objects())

    def __reduce__(self) -> tuple[Any, ...]:
        used, codes = renumbered(self.codes)
        return CountArrays, (self.labels, self.masses[used], self.per_weight, codes)

    def take(self, positions: Positions | slice) -> Self:
        return evolve(self, codes=self.codes[positions])

    def each(self, function: Callable[[Any], Any], dtype: DTypeLike = object) -> NDArray[Any]:
        return self._objects().each(function, dtype)

    def rescaled(self) -> "CountArrays":
        return (
            self if self.per_weight == 1 else CountArrays(self.labels, self.masses, 1, self.codes)
        )

    def error_ratios(self) -> list[tuple[int, int]]:
        errors = (self.masses.sum(axis=1) - self.masses.max(axis=1))[self.codes]
        return list(zip(errors.tolist(), repeat(self.per_weight)))

    def predicted(self) -> Positions:
        return np.asarray(self.masses.argmax(axis=1)[self.codes])

    def _at(self, position: int) -> Stats:
        stats: Stats | None = self._made[self.codes[position]]
        return self.take(np.array([position]))._objects()[0] if stats is None else stats

    def _objects(self) -> DistinctStats:
        if len(new := np.unique(self.codes[~self._made[self.codes].astype(bool)])):
            columns = self.masses[new].T.tolist()
            if self.per_weight != 1:
                columns = [list(map(quotient, each, repeat(self.per_weight))) for each in columns]
            mass = zip(*columns, strict=True)
            made = many(Counts, len(new), labels=repeat(self.labels), mass=mass)
            self._made[new] = np.fromiter(made, object, len(made))
        return DistinctStats(self._made, self.codes)


@final
@frozen(eq=False, repr=False)
class MomentArrays(StatsColumn):
    """Integer sums, of weights in units of 1 / per_weight and of targets in 1 / per_target.

    Targets of 17 digits have sums too long for an int64. So each sum waits until it is needed:
    alphas need no squares, and a node whose targets are all one number predicts that number. The
    function that gives the sums should cache them, and must not keep the training features alive.
    """

    n: NDArray[Any]
    per_weight: int
    constants: NDArray[np.float64]  # a node's only target, or NaN if it is not known to have one
    _sums: Callable[[int], tuple[Digits, int]]  # of the targets to a power, with `per_target`
    _places: Positions  # of these nodes, in the arrays that it gives

    @property
    def total(self) -> Digits:
        return self._sums(1)[0][self._places]

    @property
    def squares(self) -> Digits:
        return self._sums(2)[0][self._places]

    @property
    def per_target(self) -> int:
        return self._sums(1)[1]

    @property
    def task(self) -> Literal["regression"]:
        return "regression"

    @property
    def objective(self) -> None:
        return None

    @property
    def has_counts(self) -> bool:
        return bool(self.n[0])

    def __len__(self) -> int:
        return len(self.n)

    def __iter__(self) -> Iterator[Moments]:
        sums = self.n.tolist(), self.total.integers().tolist(), self.squares.integers().tolist()
        return iter(many_moments(*sums, per_weight=self.per_weight, per_target=self.per_target))

    def __reduce__(self) -> tuple[Any, ...]:
        return MomentArrays, astuple(self.detached(), recurse=False)

    def take(self, positions: Positions | slice) -> Self:
        n, constants = self.n[positions], self.constants[positions]
        return evolve(self, n=n, constants=constants, places=self._places[positions])

    def detached(self) -> Self:
        sums = {1: (self.total, self.per_target), 2: (self.squares, self.per_target)}
        return evolve(self, sums=sums.__getitem__, places=np.arange(len(self)))

    def numbers(self) -> NDArray[np.float64]:
        means, mixed = self.constants.copy(), np.flatnonzero(np.isnan(self.constants))
        if len(some := self.take(mixed)):
            means[mixed] = some.estimates().nearest()
        return means

    def equations(self) -> list[Equation]:
        return []

    def as_moments(self) -> Self:
        return self

    def estimates(self) -> Ratios:
        return Ratios(partial(_mean, self.per_target), (self.total, self.n))

    def _at(self, position: int) -> Stats:
        return next(iter(self.take(np.array([position]))))


def _mean(per_target: int, total: Any, n: Any) -> tuple[Any, Any]:
    return total, n * per_target


def stats_column(stats: Iterable[Stats]) -> StatsColumn:
    """Any stats as a column. Those that are one object are stored once."""
    if isinstance(stats, StatsColumn):
        return stats
    objects = np.fromiter(stats, object)
    identities = np.fromiter(map(id, objects), np.intp, len(objects))
    _, first, codes = np.unique(identities, return_index=True, return_inverse=True)
    return DistinctStats(objects[first], codes)
