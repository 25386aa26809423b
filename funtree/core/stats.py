"""What a node knows about the training rows that reached it, exactly.

`Counts` are the stats of classes, `Moments` those of a number, `Sums` those of an objective's
terms, and `Rewards` those of actions. Only code that makes or reads one kind should name it. The
rest use what every kind has:

- `task`, on which a type checker narrows as it does on `isinstance`
- `n`, `sums` and `+`; `bare` and `with_verdict`; `emptied`
- `prediction`, `outputs`, `verdict`, `objective` and `equation`; `error_ratio`
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import reduce
from itertools import repeat
from math import lcm
from operator import add, attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Never, TypeAlias, final

from attrs import field, frozen

from funtree.core.bulk import many, trusted
from funtree.core.judged import (
    Judged,
    check_labelled,
    label_verdict,
    mean_verdict,
    numeric_verdict,
    pooled_verdict,
    verdict_repr,
)
from funtree.core.masses import Masses
from funtree.core.rewards import Rewards
from funtree.core.sums import Sums
from funtree.core.values import Value, category, typed
from funtree.core.verdicts import Objective, Verdict, stored_number, stored_numbers
from funtree.errors import TreeError
from funtree.support.numbers import Exact, Number, exact, quotient


def _labels(labels: Iterable[Value]) -> tuple[Value, ...]:
    if type(labels) is tuple and all(category(label) is label for label in labels):
        return labels  # the same object, so that a tree can share it
    return tuple(map(category, labels))


@final
@frozen(weakref_slot=False, repr=False, getstate_setstate=False)
class Counts(Masses):
    """The weight of each class. `labels` is sorted, and is the same throughout a tree.

    >>> Counts(("no", "yes"), (1, 3)).prediction
    'yes'
    """

    task: ClassVar[Literal["classification"]] = "classification"

    labels: tuple[Value, ...] = field(converter=_labels, eq=typed)
    mass: tuple[Exact, ...] = field(converter=stored_numbers)
    verdict: Verdict | None = None

    if TYPE_CHECKING:
        # A tree's type does not say which kind of stats it has. Declaring what the other kind has
        # as `Never` lets `tree.stats.mean` check, with the type that it has where it exists.
        total: ClassVar[Never]
        squares: ClassVar[Never]
        mean: ClassVar[Never]
        estimate: ClassVar[Never]

    def __attrs_post_init__(self) -> None:
        check_labelled("labels", self.labels, self.mass, "masses")
        if min(self.mass) < 0:
            raise TreeError(f"a mass cannot be negative, as {min(self.mass)} is")
        self._check_verdict()

    def with_verdict(self, verdict: Verdict | None) -> "Counts":
        """The same counts, under another verdict."""
        counts = object.__new__(Counts)
        counts.__setstate__(self.__getstate__() | {"verdict": verdict})
        counts._check_verdict()
        return counts

    def _check_verdict(self) -> None:
        if self.verdict is None:
            return
        verdict = label_verdict(self.verdict, self.labels)
        if verdict.shares is not None and len(verdict.shares) != len(self.labels):
            raise TreeError(f"{len(self.labels)} labels cannot have {len(verdict.shares)} shares")

    def __repr__(self) -> str:
        return f"Counts(labels={self.labels!r}, mass={self.mass!r}{verdict_repr(self.verdict)})"

    def __add__(self, other: "Stats") -> "Counts":
        if not isinstance(other, Counts) or typed(other.labels) != typed(self.labels):
            raise TreeError("class counts add only to counts of the same labels")
        total = trusted(Counts, self.labels, stored_numbers(map(add, self.mass, other.mass)), None)
        if self.verdict or other.verdict:
            return total.with_verdict(pooled_verdict(total, self, other))
        return total

    @property
    def sums(self) -> tuple[Exact, ...]:
        """The amounts that add up from children to parent: each label's mass."""
        return self.mass

    @property
    def outputs(self) -> tuple[float, ...]:
        """What the node predicts, as floats that can be averaged: each label's probability."""
        return tuple(map(float, self.shares))

    @property
    def predicted(self) -> int:
        """The place of the prediction among the labels."""
        if self.verdict is None:
            return self.heaviest
        return self.labels.index(self.verdict.prediction)

    @property
    def prediction(self) -> Value:
        """The verdict's label, or else the heaviest."""
        return self.labels[self.predicted]

    @property
    def odds(self) -> tuple[Exact, ...]:
        """Amounts in proportion to `shares`, which spare making fractions of the masses."""
        if self.verdict is not None and self.verdict.shares is not None:
            return self.verdict.shares
        if any(self.mass):
            return self.mass
        return tuple(int(not self.verdict or label == self.prediction) for label in self.labels)

    def odds_by_place(self) -> tuple[Sequence[int], tuple[Exact, ...]]:
        """The places of some labels, and their `odds`. Those of any other label are 0."""
        if self._is_sparse() and self.n and not (self.verdict and self.verdict.shares):
            return self._sparse
        return range(len(self.labels)), self.odds

    @property
    def shares(self) -> tuple[Fraction, ...]:
        """Each label's probability: the verdict's, or else its share of the weight.

        Without weight, a verdict's label is certain, and otherwise all are equally likely.
        """
        odds = self.odds
        total = sum(odds)
        return tuple(Fraction(each, total) for each in odds)

    def emptied(self) -> "Counts":
        """Stats of no rows that predict as these do: those of a child that no row reaches."""
        verdict = Verdict(self.prediction, self.shares, self.objective)
        return trusted(Counts, self.labels, (0,) * len(self.labels), verdict)

    def averaged(self, other: "Counts") -> Verdict:
        """The label that more weight is given, or the likeliest by the mean of stated shares."""
        if not any(each.verdict and each.verdict.shares for each in (self, other)):
            return Verdict(max(self, other, key=lambda each: each.n).prediction)
        pairs = zip(self.shares, other.shares, strict=True)
        shares = [(self.n * a + other.n * b) / (self.n + other.n) for a, b in pairs]
        return Verdict(self.labels[shares.index(max(shares))], shares)

    def error_ratio(self) -> tuple[int, int]:
        """The objective's loss or the misclassified weight, as a numerator and a denominator."""
        if self.verdict is None:
            return (sum(amounts := self._amounts()) - max(amounts)).as_integer_ratio()
        if self.objective is not None:
            return self.objective.loss(self).as_integer_ratio()
        return (self.n - self.mass[self.predicted]).as_integer_ratio()


@final
@frozen(
    these={name: field() for name in ("n", "total", "squares", "verdict")},
    slots=False,
    init=False,
    repr=False,
)
class Moments(Judged):
    """The weight, weighted sum and weighted sum of squares of a numeric target.

    >>> Moments(2, 3, 5).prediction
    1.5
    """

    task: ClassVar[Literal["regression"]] = "regression"

    # Sums of integer weights and targets, and the denominators of those. Builders have the sums
    # in this form, and reducing two fractions for every node would take as long as growing.
    __slots__ = ("_n", "_per_target", "_per_weight", "_squares", "_total", "verdict")
    _n: int
    _total: int
    _squares: int
    _per_weight: int
    _per_target: int

    if TYPE_CHECKING:  # see Counts
        labels: ClassVar[Never]
        mass: ClassVar[Never]
        shares: ClassVar[Never]

    def __init__(
        self, n: Number, total: Number, squares: Number, verdict: Verdict | None = None
    ) -> None:
        weight, first, second = stored_number(n), stored_number(total), stored_number(squares)
        w, t = weight.denominator, lcm(first.denominator, second.denominator)
        parts = {
            "_n": weight.numerator,
            "_total": first.numerator * w * (t // first.denominator),
            "_squares": second.numerator * w * t * (t // second.denominator),
            "_per_weight": w,
            "_per_target": t,
            "verdict": verdict,
        }
        for name, part in parts.items():
            object.__setattr__(self, name, part)
        if self._n < 0 or (not self._n and (first or second)):
            raise TreeError(f"moments need a positive weight, not {weight}")
        if self._squares * self._n < self._total**2:
            raise TreeError(f"no numbers have these moments: {self!r}")
        if verdict is not None:
            object.__setattr__(self, "verdict", numeric_verdict(verdict))

    def with_verdict(self, verdict: Verdict | None) -> "Moments":
        """The same sums, under another verdict."""
        sums = (getattr(self, slot) for slot in Moments.__slots__[:-1])
        return _moments(*sums, None if verdict is None else numeric_verdict(verdict))

    def __repr__(self) -> str:
        sums = f"n={self.n!r}, total={self.total!r}, squares={self.squares!r}"
        return f"Moments({sums}{verdict_repr(self.verdict)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _moments, tuple(getattr(self, slot) for slot in Moments.__slots__)

    def __add__(self, other: "Stats") -> "Moments | Sums":
        if isinstance(other, Sums) and not (self.n and other.n):
            return self if self.n else other + self
        if not isinstance(other, Moments):
            raise TreeError("moments add only to moments")
        total = Moments(self.n + other.n, self.total + other.total, self.squares + other.squares)
        if self.verdict or other.verdict:
            return total.with_verdict(pooled_verdict(total, self, other))
        return total

    @property
    def n(self) -> Exact:
        return quotient(self._n, self._per_weight)

    @property
    def total(self) -> Exact:
        return quotient(self._total, self._per_weight * self._per_target)

    @property
    def squares(self) -> Exact:
        return quotient(self._squares, self._per_weight * self._per_target**2)

    @property
    def sums(self) -> tuple[Exact, ...]:
        """The amounts that add up from children to parent."""
        return self.n, self.total, self.squares

    @property
    def outputs(self) -> tuple[float, ...]:
        """What the node predicts, as floats that can be averaged: the one number."""
        return (self.prediction,)

    @property
    def mean(self) -> Fraction:
        """The exact weighted mean."""
        return Fraction(self._total, self._divisor())

    @property
    def estimate(self) -> Fraction:
        """The prediction, exactly: the verdict's shortest decimal, or else the mean."""
        return self.mean if self.verdict is None else exact(self.prediction)

    @property
    def prediction(self) -> float:
        """The verdict's number, or else the float nearest to the mean."""
        if self.verdict is None:
            return self._total / self._divisor()
        return float(self.verdict.prediction)

    def _divisor(self) -> int:
        if not self._n:
            raise TreeError("moments of no rows have no mean, and predict only by a verdict")
        return self._n * self._per_target

    def emptied(self) -> "Moments":
        """Stats of no rows that predict as these do: those of a child that no row reaches."""
        return Moments(0, 0, 0, Verdict(self.prediction, None, self.objective, None, self.equation))

    averaged = mean_verdict

    def error_ratio(self) -> tuple[int, int]:
        """The objective's loss or the squared error, as a fraction that may not be reduced."""
        if not self._n:
            return 0, 1
        if self.verdict is None:
            below = self._n * self._per_weight * self._per_target**2
            return self._squares * self._n - self._total**2, below
        if self.objective is not None:
            return self.objective.loss(self).as_integer_ratio()
        predicted = self.estimate
        return (self.squares - predicted * (2 * self.total - predicted * self.n)).as_integer_ratio()


def _moments(*slots: Any) -> Moments:
    moments = object.__new__(Moments)
    for name, content in zip(Moments.__slots__, slots, strict=True):
        object.__setattr__(moments, name, content)
    return moments


def many_moments(
    n: list[int], total: list[int], squares: list[int], *, per_weight: int, per_target: int
) -> list[Moments]:
    """`Moments` from sums over weights and targets that were scaled to integers."""
    units = {"_per_weight": repeat(per_weight), "_per_target": repeat(per_target)}
    return many(
        Moments, len(n), _n=n, _total=total, _squares=squares, verdict=repeat(None), **units
    )


def with_predictions(
    stats: Sequence[Moments],
    predictions: Iterable[float],
    objective: Objective | None,
    losses: Iterable[Exact | None],
) -> list[Moments]:
    """`with_verdict` for many nodes, whose predictions are finite floats."""
    count = len(stats)
    verdicts = many(
        Verdict, count, prediction=predictions, objective=repeat(objective), loss=losses
    )
    sums = {slot: map(attrgetter(slot), stats) for slot in Moments.__slots__ if slot != "verdict"}
    return many(Moments, count, **sums, verdict=verdicts)


Stats: TypeAlias = Counts | Moments | Sums | Rewards


def scaled_sums(stats: Sequence[Stats]) -> tuple[list[int], list[int], list[int], int, int] | None:
    """The arguments from which `many_moments` makes these stats, if it could have."""

    def column(name: str) -> list[Any]:
        return list(map(attrgetter(name), stats))

    if not isinstance(stats[0], Moments) or any(column("verdict")) or not all(n := column("_n")):
        return None
    (per_weight, *others), (per_target, *more) = map(
        set, map(column, ["_per_weight", "_per_target"])
    )
    if others or more:
        return None
    return n, column("_total"), column("_squares"), per_weight, per_target


def is_squared(root: Stats) -> bool:
    """Whether a tree with this root is judged by its squared error."""
    return isinstance(root, Moments) and (root.objective is None or root.objective.fits_equations)


def is_like(stats: Stats, other: Stats) -> bool:
    """Whether two stats can be in one tree: they are of one kind, and of the same labels.

    A numeric node without rows, such as a hand-written leaf, is like any other numeric node.
    """
    if stats.task == "classification" and other.task == "classification":
        same = stats.labels is other.labels or typed(stats.labels) == typed(other.labels)
        return same and type(stats) is type(other)
    if stats.task != other.task:
        return False
    if isinstance(stats, Sums) and isinstance(other, Sums):
        return len(stats.totals) == len(other.totals)
    return type(stats) is type(other) or not (stats.n and other.n)


def combined(parts: Iterable[Stats]) -> Stats:
    """The stats of the rows of all these parts together."""
    return reduce(add, parts)


def resummed(old: Stats, parts: Iterable[Stats]) -> Stats:
    """A node's stats over these children. It keeps its verdict if its rows are the same."""
    total = combined(parts)
    return old if total.bare == old.bare else total
