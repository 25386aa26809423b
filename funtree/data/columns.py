"""The three forms in which a Dataset holds a column. Their arrays are read-only."""

from typing import Any, Self, TypeAlias, TypeVar, final

import numpy as np
from attrs import evolve, field, frozen
from numpy.typing import NDArray

from funtree.core.values import Value, plain

MISSING = -1  # the code of a missing cell

Rows: TypeAlias = NDArray[np.bool_] | NDArray[np.intp]  # a mask, or row numbers
Array = TypeVar("Array", bound=NDArray[Any])


def sealed(array: Array) -> Array:
    """The same array, made read-only. It must not be one that a user holds."""
    array.flags.writeable = False
    return array


@final
@frozen(eq=False)
class Numbers:
    """Numbers that float64 holds exactly. NaN is missing."""

    name: str
    values: NDArray[np.float64] = field(converter=sealed)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Rows) -> Self:
        return evolve(self, values=self.values[rows])

    def cells(self) -> list[Value]:
        return [None if cell != cell else cell for cell in self.values.tolist()]


@final
@frozen(eq=False)
class Categories:
    """Codes into `levels`, which are sorted, or in their declared order if `ordered`.

    A level need not occur in any row.
    """

    name: str
    codes: NDArray[np.int32] = field(converter=sealed)
    levels: tuple[Value, ...]
    ordered: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Rows) -> Self:
        return evolve(self, codes=self.codes[rows])

    def cells(self) -> list[Value]:
        return _decoded(self.codes, list(self.levels))


@final
@frozen(eq=False)
class Ranks:
    """Ordered values that float64 would round: dates, times, durations and huge integers.

    The codes index `levels`, a sorted array of distinct values.
    """

    name: str
    codes: NDArray[np.int32] = field(converter=sealed)
    levels: NDArray[Any] = field(converter=sealed)

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Rows) -> Self:
        return evolve(self, codes=self.codes[rows])

    def cells(self) -> list[Value]:
        return _decoded(self.codes, list(map(plain, self.levels)))


Column: TypeAlias = Numbers | Categories | Ranks


def _decoded(codes: NDArray[np.int32], levels: list[Value]) -> list[Value]:
    return list(map([*levels, None].__getitem__, codes.tolist()))
