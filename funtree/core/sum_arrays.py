"""The `Sums` of all of a tree's nodes, in arrays until one is read."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import repeat
from math import isfinite
from typing import Any, Literal, Self, final

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from funtree.core.bulk import many, trusted
from funtree.core.equations import Equation
from funtree.core.stats_column import Positions, StatsColumn
from funtree.core.sums import Sums
from funtree.core.terms import Floats
from funtree.core.verdicts import Objective, Verdict
from funtree.support.numbers import Exact, nearest, quotient


@final
@frozen(eq=False, repr=False)
class SumArrays(StatsColumn):
    """The weight and then each total, as an array of numerators over one denominator.

    A node has a verdict if its loss is finite.
    """

    numerators: tuple[NDArray[Any], ...]
    denominators: tuple[int, ...]
    predictions: Floats
    losses: Floats
    judge: Objective | None = None
    curves: NDArray[np.object_] | None = None

    @classmethod
    def bare(cls, numerators: Sequence[NDArray[Any]], denominators: Sequence[int]) -> Self:
        """Sums without verdicts."""
        unknown = np.full(len(numerators[0]), np.nan)
        return cls(tuple(numerators), tuple(denominators), unknown, unknown)

    def under(self, objective: Objective, predictions: Floats, losses: Floats) -> Self:
        """The same sums, with these verdicts."""
        return evolve(self, predictions=predictions + 0.0, losses=losses, judge=objective)

    def exact(self) -> list[Iterator[Exact]]:
        """Each sum, node by node."""
        pairs = zip(self.numerators, self.denominators, strict=True)
        return [map(quotient, above.tolist(), repeat(below)) for above, below in pairs]

    def floats(self) -> Floats:
        """The nearest floats to the sums, with a column for each node."""
        return np.array(list(map(_nearest, self.numerators, self.denominators)))

    @property
    def task(self) -> Literal["regression"]:
        return "regression"

    @property
    def objective(self) -> Objective | None:
        return self.judge

    def __len__(self) -> int:
        return len(self.losses)

    def __iter__(self) -> Iterator[Sums]:
        n, *totals = self.exact()
        curves = repeat(None) if self.curves is None else self.curves
        verdicts = map(self._verdict, self.predictions.tolist(), self.losses.tolist(), curves)
        return iter(many(Sums, len(self), n=n, totals=zip(*totals, strict=True), verdict=verdicts))

    def _verdict(self, prediction: float, loss: float, curve: Any) -> Verdict | None:
        if not isfinite(loss):
            return None
        exact = int(loss) if loss.is_integer() else Fraction(loss)
        return trusted(Verdict, prediction, None, self.judge, exact, None, curve)

    def take(self, positions: Positions | slice) -> Self:
        numerators = tuple(each[positions] for each in self.numerators)
        predictions, losses = self.predictions[positions], self.losses[positions]
        curves = None if self.curves is None else self.curves[positions]
        return evolve(
            self, numerators=numerators, predictions=predictions, losses=losses, curves=curves
        )

    def equations(self) -> list[Equation]:
        return []

    def numbers(self) -> Floats:
        return self.predictions

    def as_moments(self) -> None:
        return None

    def _at(self, position: int) -> Sums:
        return next(iter(self.take(np.array([position]))))


def float_sums(nodes: Sequence[Sums]) -> Floats:
    """The nearest floats to the sums of some nodes, with a column for each."""
    if isinstance(nodes, SumArrays):
        return nodes.floats()
    return np.array([list(map(nearest, node.sums)) for node in nodes]).T


def _nearest(above: NDArray[Any], below: int) -> Floats:
    if above.dtype != object and max(np.abs(above).max(initial=0), below) < 2**53:
        return np.asarray(above / below)
    try:  # Python divides integers of any size with a single rounding, which numpy does not
        return np.asarray(above.astype(object, copy=False) / below, float)
    except OverflowError:
        return np.array(list(map(nearest, above.tolist(), repeat(below))))
