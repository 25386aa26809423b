"""The `Sums` of all of a tree's nodes, in arrays until one is read."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from math import isfinite
from typing import Any, Literal, Self, final

import numpy as np
from attrs import astuple, evolve, frozen
from numpy.typing import NDArray

from funtree.core.bulk import many, trusted
from funtree.core.equations import Equation
from funtree.core.formulas import Formula
from funtree.core.stats_column import Positions, StatsColumn
from funtree.core.sums import Sums
from funtree.core.terms import Floats
from funtree.core.verdicts import Objective, Verdict
from funtree.support.numbers import Exact, nearest, quotient


@final
@frozen(eq=False, repr=False)
class SumArrays(StatsColumn):
    """The weight and then each total, as an array of numerators over one denominator.

    A node has a verdict if its float loss is finite. The verdict's loss is that float, unless there
    is a `formula` of the sums that gives it exactly.
    """

    numerators: tuple[NDArray[Any], ...]
    denominators: tuple[int, ...]
    predictions: Floats
    losses: Floats
    judge: Objective | None = None
    formula: Formula | None = None
    curves: NDArray[np.object_] | None = None

    @classmethod
    def bare(cls, numerators: Sequence[NDArray[Any]], denominators: Sequence[int]) -> Self:
        """Sums without verdicts."""
        unknown = np.full(len(numerators[0]), np.nan)
        return cls(tuple(numerators), tuple(denominators), unknown, unknown)

    @classmethod
    def of(cls, node: Sums) -> Self:
        """The sums of one node, without its verdict."""
        above, below = zip(*(each.as_integer_ratio() for each in node.sums), strict=True)
        return cls.bare([np.array([each], object) for each in above], below)

    def under(
        self, objective: Objective, predictions: Floats, losses: Floats, formula: Formula | None
    ) -> Self:
        """The same sums, with these verdicts."""
        predictions = predictions + 0.0  # -0.0 becomes 0.0
        return evolve(
            self, predictions=predictions, losses=losses, judge=objective, formula=formula
        )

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
        losses = (quotient(above, below) if below else None for above, below in self._losses())
        verdicts = map(self._verdict, self.predictions.tolist(), losses, curves)
        return iter(many(Sums, len(self), n=n, totals=zip(*totals, strict=True), verdict=verdicts))

    def __reduce__(self) -> tuple[Any, ...]:
        portable = evolve(self, judge=self.judge and self.judge.portable)
        return SumArrays, astuple(portable, recurse=False)

    def _verdict(self, prediction: float, loss: Exact | None, curve: Any) -> Verdict | None:
        if loss is None:
            return None
        return trusted(Verdict, prediction, None, self.judge, loss, None, curve)

    def _losses(self) -> Iterator[tuple[int, int]]:
        """Each loss as a numerator and a denominator, which is 0 if there is no verdict."""
        exact: Any = repeat(0), repeat(0)
        if self.formula is not None:
            exact = self.formula.at(list(zip(self.numerators, self.denominators, strict=True)))
        for loss, above, below in zip(self.losses.tolist(), *exact, strict=False):
            if not isfinite(loss):
                yield 0, 0
            else:
                yield (above, below) if below else loss.as_integer_ratio()

    def error_ratios(self) -> list[tuple[int, int]]:
        return list(self._losses()) if np.isfinite(self.losses).all() else super().error_ratios()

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
