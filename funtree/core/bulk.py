"""Making frozen values without their constructors' checks.

For code that builds a value from parts already known to be valid. Checking every node of a
large tree would take longer than growing it.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Any, TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
R = TypeVar("R")

_set = object.__setattr__


def trusted(cls: type[T], *fields: Any) -> T:
    """One instance of an attrs class, from its fields in order."""
    value = object.__new__(cls)
    for name, content in zip(cls.__match_args__, fields, strict=True):  # type: ignore[attr-defined]
        _set(value, name, content)
    return value


def blanks(cls: type[T], count: int) -> list[T]:
    """Instances with no field set yet, to be completed with `fill` before anyone sees them."""
    return list(map(object.__new__, repeat(cls, count)))


def fill(cls: type[T], values: list[T], **columns: Iterable[Any]) -> list[T]:
    """Set fields on blank instances, a column at a time."""
    for name, column in columns.items():
        deque(map(getattr(cls, name).__set__, values, column), maxlen=0)
    return values


def many(cls: type[T], count: int, **columns: Iterable[Any]) -> list[T]:
    """`count` instances of an attrs class, from one column per field but the optional ones."""
    every = attrs.fields(cls)  # type: ignore[arg-type]
    absent: dict[str, Iterable[Any]] = {f.name: repeat(None) for f in every if f.default is None}
    return fill(cls, blanks(cls, count), **absent | columns)


def once_each(function: Callable[[T], R], values: Sequence[T]) -> list[R]:
    """`map`, with one call for each distinct object. A builder makes equal counts one object."""
    distinct = dict(zip(map(id, values), values, strict=True))
    results = dict(zip(distinct, map(function, distinct.values()), strict=True))
    return list(map(results.__getitem__, map(id, values)))


def renumbered(codes: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The codes that are in use, and each code's place among those."""
    is_used = np.bincount(codes) > 0
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[codes]


def opens_older_pickles(cls: type[T]) -> type[T]:
    """Let a value that was pickled before one of its optional fields existed open without it."""
    attributes: Any = cls
    restore = attributes.__setstate__
    every = attrs.fields(attributes)
    absent = {each.name: each.default for each in every if each.default in (None, ())}
    attributes.__setstate__ = lambda self, state: restore(self, absent | state)
    return cls
