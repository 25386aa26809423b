"""Sequences whose items are made only when they are read."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from typing import Any, TypeVar, final, overload

from funtree.support.table import printable

T = TypeVar("T", covariant=True)
U = TypeVar("U")

_SHOWN = 20  # the items that are printed


@final
class Lazy(Sequence[T]):
    """The items of `make(*arguments)` as an immutable value: each reading starts from the first.

    `make` is a pure function. There is a `len` if `count(*arguments)` can give it without making
    the items. Iterating keeps nothing; indexing keeps the items up to the one asked for.

    >>> letters = Lazy(reversed, "abc", count=len)
    >>> list(letters), list(letters), len(letters), letters[1], letters == ("c", "b", "a")
    (['c', 'b', 'a'], ['c', 'b', 'a'], 3, 'b', True)
    """

    __slots__ = ("_arguments", "_count", "_kept", "_length", "_make")

    def __init__(
        self,
        make: Callable[..., Iterable[T]],
        /,
        *arguments: Any,
        count: Callable[..., int] | None = None,
    ) -> None:
        self._make, self._arguments, self._count = make, arguments, count
        self._kept: tuple[T, ...] = ()
        self._length: int | None = None

    def __iter__(self) -> Iterator[T]:
        return iter(self._make(*self._arguments))

    def map(self, function: Callable[[T], U]) -> "Lazy[U]":
        """A pure function of each item, as lazily."""
        return Lazy(map, function, self, count=self._count and _length_of_second)

    def __reversed__(self) -> Iterator[T]:
        return reversed(tuple(self))

    def __bool__(self) -> bool:
        return any(True for _ in self)

    def __len__(self) -> int:
        if self._count is None:  # `list` asks too, and counting would make it do its work twice
            raise TypeError("the length is unknown until every item is made: take len(list(...))")
        if self._length is None:
            self._length = self._count(*self._arguments)
        if self._length > sys.maxsize:
            raise OverflowError("there are too many items to hold: take the first few, as in [:10]")
        return self._length

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[T, ...]: ...
    def __getitem__(self, index: int | slice) -> T | tuple[T, ...]:
        if not isinstance(index, slice):
            return self._first(index + 1 if index >= 0 else None)[index]
        forwards = min(index.start or 0, index.stop or 0, index.step or 1) >= 0
        return self._first(index.stop if forwards else None)[index]

    def _first(self, count: int | None) -> tuple[T, ...]:
        """At least so many items, or all. Doubling keeps a loop over the indices linear."""
        kept = self._kept
        if len(kept) != self._length and (count is None or count > len(kept)):
            kept = tuple(self if count is None else islice(self, max(count, 2 * len(kept))))
            if count is None or count > len(kept):
                self._length = len(kept)
            self._kept = kept
        return kept

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Lazy | tuple | list):
            return NotImplemented
        if isinstance(other, Lazy) and self._recipe == other._recipe:
            return True
        return all(a == b for a, b in zip_longest(self, other, fillvalue=object()))

    @property
    def _recipe(self) -> tuple[Any, ...]:
        return self._make, self._arguments

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        lines = [printable(str(item)) for item in islice(self, _SHOWN + 1)]
        return "\n".join(lines[:_SHOWN] + ["…"] * (len(lines) > _SHOWN)) or "(none)"


def _length_of_second(_: object, items: Sequence[Any]) -> int:
    return len(items)


@final
class Tabulated(Sequence[T]):
    """`make(0)`, `make(1)` and so on, each worked out once, when it is first read."""

    __slots__ = ("_known", "_length", "_make")

    def __init__(self, make: Callable[[int], T], length: int) -> None:
        self._make, self._length = make, length
        self._known: dict[int, T] = {}

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[T, ...]: ...
    def __getitem__(self, index: int | slice) -> T | tuple[T, ...]:
        if isinstance(index, slice):
            return tuple(map(self.__getitem__, range(self._length)[index]))
        index = range(self._length)[index]
        if index not in self._known:
            self._known[index] = self._make(index)
        return self._known[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tabulated | tuple) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)
