"""The stats of an objective that adds up: the weighted total of each term that it gives a row."""

from fractions import Fraction
from operator import add
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Never, final

from attrs import evolve, field, frozen

from funtree.core.judged import Judged, mean_verdict, numeric_verdict, pooled_verdict, verdict_repr
from funtree.core.verdicts import Verdict, stored_number, stored_numbers
from funtree.errors import TreeError
from funtree.support.numbers import Exact, exact


def _verdict(verdict: Verdict | None) -> Verdict | None:
    return None if verdict is None else numeric_verdict(verdict)


@final
@frozen(weakref_slot=False, repr=False)
class Sums(Judged):
    """The weight, and the weighted total of each term. Only a verdict says what they predict.

    >>> Sums(2, (3, 0.5)) + Sums(1, (1, 0.25))
    Sums(n=3, totals=(4, Fraction(3, 4)))
    """

    task: ClassVar[Literal["regression"]] = "regression"

    n: Exact = field(converter=stored_number)
    totals: tuple[Exact, ...] = field(converter=stored_numbers)
    verdict: Verdict | None = field(default=None, converter=_verdict)

    if TYPE_CHECKING:  # see Counts
        labels: ClassVar[Never]
        mass: ClassVar[Never]
        shares: ClassVar[Never]
        total: ClassVar[Never]
        squares: ClassVar[Never]
        mean: ClassVar[Never]

    def __attrs_post_init__(self) -> None:
        if not self.totals:
            raise TreeError("sums need the total of at least one term")
        if self.n < 0 or (not self.n and any(self.totals)):
            raise TreeError(f"sums need a positive weight, not {self.n}")

    def with_verdict(self, verdict: Verdict | None) -> "Sums":
        """The same sums, under another verdict."""
        return Sums(self.n, self.totals, verdict)

    def __repr__(self) -> str:
        return f"Sums(n={self.n!r}, totals={self.totals!r}{verdict_repr(self.verdict)})"

    def __reduce__(self) -> tuple[Any, ...]:
        verdict = self.verdict
        if verdict and verdict.objective and verdict.objective.portable is not verdict.objective:
            verdict = evolve(verdict, objective=verdict.objective.portable)
        return Sums, (self.n, self.totals, verdict)

    def __deepcopy__(self, memo: object) -> "Sums":
        return self  # it never changes, and a copy by way of `__reduce__` could lose functions

    def __add__(self, other: Any) -> "Sums":
        if getattr(other, "task", None) == self.task and not other.n:
            return self
        if not isinstance(other, Sums) or len(other.totals) != len(self.totals):
            raise TreeError("sums add only to sums of the same terms")
        total = Sums(self.n + other.n, map(add, self.totals, other.totals))
        if self.verdict or other.verdict:
            return total.with_verdict(pooled_verdict(total, self, other))
        return total

    @property
    def sums(self) -> tuple[Exact, ...]:
        """The amounts that add up from children to parent."""
        return self.n, *self.totals

    @property
    def prediction(self) -> float:
        """The verdict's number."""
        if self.verdict is None:
            raise TreeError("sums predict only by a verdict")
        return float(self.verdict.prediction)

    @property
    def estimate(self) -> Fraction:
        """The prediction's shortest decimal."""
        return exact(self.prediction)

    @property
    def outputs(self) -> tuple[float, ...]:
        """What the node predicts, as floats that can be averaged: the one number."""
        return (self.prediction,)

    def emptied(self) -> "Sums":
        """Stats of no rows that predict as these do: those of a child that no row reaches."""
        return Sums(0, (0,) * len(self.totals), Verdict(self.prediction, None, self.objective))

    averaged = mean_verdict

    def error_ratio(self) -> tuple[int, int]:
        """The objective's loss, as a numerator and a denominator."""
        if not self.n:
            return 0, 1
        if self.objective is None:
            raise TreeError("sums have a loss only under an objective")
        return self.objective.loss(self).as_integer_ratio()
