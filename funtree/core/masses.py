"""How `Counts` hold their masses: all of them, or of very many labels just those present.

A tree has about as many nodes as rows, and most nodes have few rows. With thousands of classes, a
full tuple for each node would take gigabytes. So a builder may fill `_sparse` and leave `mass`
empty, to be made afresh when it is read. No caller can tell the two kinds apart.
"""

from array import array
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from funtree.core.judged import Judged
from funtree.core.values import Value
from funtree.support.numbers import Exact

MANY_LABELS = 64  # only counts of more are ever sparse


class Places(array):  # type: ignore[type-arg]  # only later Pythons let it be subscripted
    """Places among the labels, which are never changed. A tuple would take four times the room."""

    __slots__ = ()

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self.tobytes())


class Masses(Judged):
    """The part of `Counts` that knows of both kinds."""

    __slots__ = ("_sparse",)
    _sparse: tuple[Places, tuple[Exact, ...]]  # places, in order, and their masses

    if TYPE_CHECKING:  # a checker that saw `__getattr__` would accept any attribute
        labels: tuple[Value, ...]
        mass: tuple[Exact, ...]
    else:

        def __getattr__(self, name):
            """Python comes here for a slot that is empty."""
            if name == "mass":
                return _full(len(self.labels), *self._sparse)
            return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        held = "_sparse" if self._is_sparse() else "mass"
        state = {"labels": self.labels, held: getattr(self, held)}
        return state if self.verdict is None else state | {"verdict": self.verdict}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, content in ({"verdict": None} | state).items():
            object.__setattr__(self, name, content)

    @property
    def n(self) -> Exact:
        """The total weight."""
        return sum(self._amounts())

    @property
    def heaviest(self) -> int:
        """The place of the heaviest label; the first, on a tie."""
        place = (amounts := self._amounts()).index(max(amounts))
        return self._sparse[0][place] if self._is_sparse() else place

    def _amounts(self) -> tuple[Exact, ...]:
        """The masses, perhaps without those that are 0."""
        return self._sparse[1] if self._is_sparse() else self.mass

    def _is_sparse(self) -> bool:
        return len(self.labels) > MANY_LABELS and hasattr(self, "_sparse")


@lru_cache(maxsize=8)
def _full(labels: int, places: Places, amounts: tuple[Exact, ...]) -> tuple[Exact, ...]:
    mass: list[Exact] = [0] * labels
    for place, amount in zip(places, amounts, strict=True):
        mass[place] = amount
    return tuple(mass)
