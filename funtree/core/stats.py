"""What a node knows about the training rows that reached it, exactly."""

from collections.abc import Iterable
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from operator import add
from typing import TypeAlias, final

from attrs import field, frozen

from funtree.core.bulk import trusted
from funtree.core.numbers import Exact, Number, compact
from funtree.core.values import Value, category, check_alike, typed
from funtree.errors import TreeError


def _amount(number: Number) -> Exact:
    try:
        return compact(number)
    except ValueError:
        raise TreeError(f"stats hold finite numbers, not {number!r}") from None


def _masses(numbers: Iterable[Number]) -> tuple[Exact, ...]:
    return tuple(map(_amount, numbers))


def _labels(labels: Iterable[Value]) -> tuple[Value, ...]:
    if type(labels) is tuple and all(category(label) is label for label in labels):
        return labels  # the same object, so that a tree can share it
    return tuple(map(category, labels))


@final
@frozen(weakref_slot=False)
class Counts:
    """The weight of each class. `labels` is sorted, and is the same throughout a tree.

    >>> Counts(("no", "yes"), (1, 3)).prediction
    'yes'
    """

    labels: tuple[Value, ...] = field(converter=_labels, eq=typed)
    mass: tuple[Exact, ...] = field(converter=_masses)

    def __attrs_post_init__(self) -> None:
        check_alike("labels", self.labels)
        if not self.labels or len(self.labels) != len(self.mass):
            raise TreeError(f"{len(self.labels)} labels cannot have {len(self.mass)} masses")
        if not all(a < b for a, b in pairwise(self.labels)):
            raise TreeError(f"labels must be sorted and distinct, unlike {self.labels!r}")
        if min(self.mass) < 0:
            raise TreeError(f"a mass cannot be negative, as {min(self.mass)} is")

    def __add__(self, other: "Stats") -> "Counts":
        if not isinstance(other, Counts) or typed(other.labels) != typed(self.labels):
            raise TreeError("class counts add only to counts of the same labels")
        return trusted(Counts, self.labels, _masses(map(add, self.mass, other.mass)))

    @property
    def n(self) -> Exact:
        """The total weight."""
        return sum(self.mass)

    @property
    def prediction(self) -> Value:
        """The heaviest label; the first, on a tie."""
        return self.labels[self.mass.index(max(self.mass))]

    @property
    def shares(self) -> tuple[Fraction, ...]:
        """Each label's share of the weight; equal shares where there is no weight."""
        n = self.n
        return tuple(Fraction(m, n) if n else Fraction(1, len(self.mass)) for m in self.mass)


@final
@frozen(weakref_slot=False)
class Moments:
    """The weight, weighted sum and weighted sum of squares of a numeric target.

    >>> Moments(2, 3, 5).prediction
    1.5
    """

    n: Exact = field(converter=_amount)
    total: Exact = field(converter=_amount)
    squares: Exact = field(converter=_amount)

    def __attrs_post_init__(self) -> None:
        if self.n <= 0:
            raise TreeError(f"moments need a positive weight, not {self.n}")
        if self.squares * self.n < self.total**2:
            raise TreeError(f"no numbers have these moments: {self!r}")

    def __add__(self, other: "Stats") -> "Moments":
        if not isinstance(other, Moments):
            raise TreeError("moments add only to moments")
        sums = self.n + other.n, self.total + other.total, self.squares + other.squares
        return trusted(Moments, *map(compact, sums))

    @property
    def mean(self) -> Fraction:
        """The exact weighted mean."""
        return Fraction(self.total, self.n)

    @property
    def prediction(self) -> float:
        """The float nearest to the mean."""
        total, n = self.total, self.n
        return (total.numerator * n.denominator) / (total.denominator * n.numerator)


Stats: TypeAlias = Counts | Moments


def combined(parts: Iterable[Stats]) -> Stats:
    """The stats of the rows of all these parts together."""
    return reduce(add, parts)
