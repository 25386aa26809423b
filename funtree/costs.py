"""What a node costs as a leaf: a total over its rows, not a mean.

A cost is any function from a node's stats to a number. A split may lose under one. What else is
known of a cost is in its `traits`, so that no other module need test which cost it holds.
"""

from collections.abc import Callable
from decimal import Context
from fractions import Fraction
from functools import lru_cache
from math import gcd, lcm, prod
from operator import mul
from typing import Any, NamedTuple, TypeAlias

from funtree.core.stats import Counts, Stats
from funtree.errors import NeedsClasses
from funtree.objectives.plain import objective_of
from funtree.support.numbers import Exact, Number, exact

__all__ = ["Cost", "entropy", "error", "gini"]

# A cost may be written for one kind of stats, and a tree's type does not say which kind it has.
Cost: TypeAlias = Callable[[Any], Number]

ONE = 1 << 128  # one bit, in the units of `log2`
_DIGITS = Context(prec=50)
_SCALE = _DIGITS.divide(ONE, _DIGITS.ln(2))
_COMPOSITES = {m for p in range(2, 64) for m in range(p * p, 4096, p)}
_PRIMES = [p for p in range(2, 4096) if p not in _COMPOSITES]
_PRIMORIAL = prod(_PRIMES)


def error(stats: Stats) -> Fraction:
    """The default cost: a node's misclassified weight, or its sum of squared errors.

    Under an objective, it is that objective's loss on the node's rows.

    >>> from funtree import Counts, Moments
    >>> error(Counts(("a", "b"), (7, 2))), error(Moments(2, 1, 1))
    (Fraction(2, 1), Fraction(1, 2))
    """
    return Fraction(*stats.error_ratio())


def gini(stats: Stats) -> Fraction:
    """The weight times the Gini index.

    >>> from funtree import Counts
    >>> gini(Counts(("a", "b"), (3, 1)))
    Fraction(3, 2)
    """
    mass = _mass(stats, "gini")
    n = sum(mass)
    return Fraction(n * n - sum(m * m for m in mass), n or 1)


def entropy(stats: Stats) -> Fraction:
    """The weight times the entropy in bits, to about 38 digits. Equal entropies tie exactly.

    In pruning, savings and alphas within 2⁻¹¹⁶ of the tree's weight are ties.

    >>> from funtree import Counts
    >>> entropy(Counts(("a", "b"), (3, 3)))
    Fraction(6, 1)
    """
    mass = [m for m in _mass(stats, "entropy") if m]
    if len(mass) < 2:
        return Fraction(0)
    # Counting in the masses' common unit makes the cost exactly proportional to the weight.
    above, below = gcd(*(m.numerator for m in mass)), lcm(*(m.denominator for m in mass))
    counts = [m.numerator // above * (below // m.denominator) for m in mass]
    n = sum(counts)
    return Fraction((n * log2(n) - sum(c * log2(c) for c in counts)) * above, below * ONE)


@lru_cache(maxsize=1 << 16)
def log2(n: int) -> int:
    """log2(n) in units of 1/ONE, for a positive whole number.

    Each prime gets one fixed-point logarithm, and other numbers get sums of those, so log(ab) is
    exactly log(a) + log(b). Entropies that are equal in the reals are then equal here. Factors are
    sought below 4,096, which fully factors every count below 16 million; a larger remainder is
    treated as one prime.

    >>> log2(8) == 3 * ONE and log2(15) == log2(3) + log2(5)
    True
    """
    total = 0
    small = gcd(n, _PRIMORIAL)
    for prime in _PRIMES:
        if small == 1:
            break
        if small % prime == 0:
            small //= prime
            while n % prime == 0:
                n //= prime
                total += _prime_log2(prime)
    return total + _prime_log2(n)


@lru_cache(maxsize=1 << 16)
def _prime_log2(prime: int) -> int:
    return round(_DIGITS.multiply(_DIGITS.ln(prime), _SCALE))


def _mass(stats: Stats, cost: str) -> tuple[Exact, ...]:
    if stats.task != "classification":
        raise NeedsClasses(
            f"the {cost} cost needs classes, and this is a regression tree: use error"
        )
    return stats.mass


def impurity(root: Stats, criterion: str | None = None) -> Cost:
    """The cost that splits lower in a tree with this root, by a criterion or by its objective.

    Classes have the objective's weights. A verdict, such as a shrunk mean, changes no impurity.
    """
    objective = objective_of(root)
    name = criterion or objective.split_loss
    if objective.term_loss is not None:
        return error
    if root.task != "classification":
        of_means = name == "squared_error" and not objective.fits_equations
        return (lambda stats: error(stats.bare)) if of_means else error
    cost, weights = entropy if name == "entropy" else gini, objective.class_weights(root.labels)
    if set(weights) == {1}:
        return cost
    return lambda stats: cost(Counts(stats.labels, tuple(map(mul, stats.mass, weights))))


class Traits(NamedTuple):
    """What is known of a cost, besides its values. The defaults are those of any function."""

    name: str | None = None  # of a built-in cost
    title: str | None = None  # on an axis
    is_loss: bool = False  # it is the loss of the tree's objective, and goes by that one's title
    thread_safe: bool = False  # a user's function is only ever called on one thread
    # Rational costs are exact, and tie only when equal. Entropy is made of rounded logarithms,
    # which add up exactly only for counts that can be factored, and long weights give others.
    rounding_per_weight: Exact = 0

    def tolerance(self, root: Stats) -> Exact:
        """A bound on the rounding error in what any part of a tree with this root saves."""
        return self.rounding_per_weight and root.n * self.rounding_per_weight


_BUILT_IN = (
    (error, Traits("error", is_loss=True, thread_safe=True)),
    (gini, Traits("gini", "N·Gini", thread_safe=True)),
    # A logarithm is out by half a unit for each prime factor. This covers counts of 300 digits.
    (
        entropy,
        Traits("entropy", "N·entropy", thread_safe=True, rounding_per_weight=Fraction(4096, ONE)),
    ),
)


def traits(cost: Cost | None) -> Traits:
    """What is known of a cost. A function that wraps a built-in cost is not taken for that one."""
    return next((known for built_in, known in _BUILT_IN if cost is built_in), Traits())


def cost_title(cost: Cost | None, root: Stats) -> str:
    """What a cost is called on an axis, for a tree with this root."""
    known = traits(cost)
    if known.is_loss:
        return objective_of(root).total_title
    return known.title or str(getattr(cost, "__name__", "custom"))


def exactly(cost: Cost) -> Callable[[Stats], Fraction]:
    """The same cost, always as a fraction. A float stands for its shortest decimal."""
    if not callable(cost):
        raise ValueError(f"cost must be a function, such as funtree.costs.gini, not {cost!r}")

    def exact_cost(stats: Stats) -> Fraction:
        amount = cost(stats)
        try:
            return exact(amount)
        except ValueError:
            raise ValueError(f"the cost of {stats} is {amount!r}, not a finite number") from None

    return exact_cost


def in_integers(cost: Cost) -> Callable[[Stats], tuple[int, int]]:
    """The same cost as a numerator and a positive denominator, not always in lowest terms."""
    if cost is error:  # making a Fraction for every node would be half the work of a path
        return lambda stats: stats.error_ratio()
    exact_cost = exactly(cost)
    return lambda stats: exact_cost(stats).as_integer_ratio()
