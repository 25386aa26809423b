"""A loss that is read from totals: each row has a few terms, and a node adds them up by weight.

Everything here is asked of many nodes at once, in floats. Their *sums* are an array with a column
for each node, which holds its weight and then its total of each term.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from funtree.core.formulas import Formula

Floats: TypeAlias = NDArray[np.float64]
Totals: TypeAlias = tuple[Floats, ...]

TOLERANCE = 2.0**-50  # of a loss's magnitude: four roundings
_STEP = 2.0**-17  # of a sum, by which it is moved to find a slope


class TermLoss(ABC):
    """Three functions in plain arithmetic state a loss. The other methods follow from those."""

    __slots__ = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that `terms` is given, after the target."""
        return ()

    @abstractmethod
    def terms(self, y: Any, /, *columns: Any) -> Sequence[ArrayLike]:
        """An array for each term, with a cell for each row."""

    @abstractmethod
    def best(self, n: Floats, totals: Totals, /) -> ArrayLike:
        """What nodes of this weight and these totals should predict."""

    @abstractmethod
    def total_loss(self, n: Floats, totals: Totals, prediction: Floats, /) -> ArrayLike:
        """What the rows of such nodes lose by a prediction, in all."""

    def orderings(self, n: Floats, totals: Totals, /) -> Sequence[ArrayLike]:
        """Scores for the levels of a category. A split takes a prefix, in the order of one."""
        return [self.best(n, totals)]

    def formula(self, sums: int, *, guarded: bool = False) -> Formula | None:
        """The loss of the best prediction, if it follows from so many sums by plain arithmetic.

        If `guarded`, its float is not finite unless that of the prediction is.
        """
        return None

    def judge(self, sums: Floats) -> tuple[Floats, Floats]:
        """Each node's best prediction and its loss, which is not finite unless both are."""
        with np.errstate(all="ignore"):
            predictions = _floats(self.best(*_apart(sums)), sums)
        losses = self.losses_at(sums, predictions)
        finite = np.isfinite(predictions)
        return predictions, losses if finite.all() else np.where(finite, losses, np.nan)

    def losses_at(self, sums: Floats, predictions: Floats) -> Floats:
        """Each node's loss by a given prediction."""
        with np.errstate(all="ignore"):
            return _floats(self.total_loss(*_apart(sums), _read_only(predictions)), sums)

    def level_scores(self, sums: Floats) -> Floats:
        """A row of scores for each of the `orderings`."""
        with np.errstate(all="ignore"):
            return np.array([_floats(each, sums) for each in self.orderings(*_apart(sums))])

    def slopes(self, sums: Floats, predictions: Floats, sizes: Floats) -> Floats:
        """How fast each loss changes with each sum, whose size is given. It is 0 if undefined."""
        slopes = slopes_of(lambda moved: self.losses_at(moved, predictions), sums, sizes)
        return np.where(np.isfinite(slopes), slopes, 0.0)

    def tolerances(self, sums: Floats, predictions: Floats, losses: Floats) -> Floats:
        """How far rounding may have moved each loss, which may be a difference of large parts."""
        parts = np.abs(self.slopes(sums, predictions, np.abs(sums)) * (TOLERANCE * sums))
        return np.asarray(TOLERANCE * np.abs(losses) + parts.sum(axis=0))


def slopes_of(losses: Callable[[Floats], Floats], sums: Floats, sizes: Floats) -> Floats:
    """How fast some function of each node's sums changes with each sum, whose size is given."""
    slopes = np.zeros(sums.shape)
    with np.errstate(all="ignore"):
        for place, step in enumerate(sizes * _STEP):
            above, below = sums.copy(), sums.copy()
            above[place] += step
            below[place] -= step
            slopes[place] = (losses(above) - losses(below)) / (above[place] - below[place])
    return slopes


def _read_only(array: Floats) -> Floats:
    view = array.view()
    view.flags.writeable = False
    return view


def _apart(sums: Floats) -> tuple[Floats, Totals]:
    n, *totals = _read_only(sums)
    return n, tuple(totals)


def _floats(result: ArrayLike, sums: Floats) -> Floats:
    floats = np.asarray(result, np.float64)
    return floats if floats.shape == sums.shape[1:] else np.full(sums.shape[1:], floats)
