"""Objectives that put a price on each wrong label: a cost matrix, priors and balanced classes."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from operator import mul
from typing import Any, Self, TypeAlias, final

from attrs import evolve, field, frozen

from funtree.core.stats import Counts
from funtree.core.values import Value, category
from funtree.core.verdicts import Verdict
from funtree.core.wording import format_value
from funtree.errors import DataError
from funtree.objectives.plain import OnLabels, normalised
from funtree.support.figures import figure
from funtree.support.numbers import Exact, Number, compact, exact, finite, non_negative

Pair: TypeAlias = tuple[Value, Value]
ByLabel: TypeAlias = tuple[tuple[Value, Exact], ...]


def _items(given: Any, example: str) -> list[tuple[Any, Any]]:
    """A mapping's items, in an order that does not depend on how it was written."""
    if not isinstance(given, Mapping | tuple):
        raise ValueError(f"expected a mapping such as {example}, not {given!r}")
    return sorted(dict(given).items(), key=lambda item: str(item[0]))


def _prices(given: Any) -> tuple[tuple[Pair, Exact], ...]:
    prices = {}
    for pair, price in _items(given, '{("yes", "no"): 10}'):
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise ValueError(f"a price is for a pair (truth, predicted), not for {pair!r}")
        truth, predicted = map(category, pair)
        name = f"the price of predicting {predicted!r} for {truth!r}"
        prices[truth, predicted] = compact(non_negative(name, price))
    return tuple(_items(prices, ""))


def _priors(given: Any) -> ByLabel:
    shares = {}
    for label, share in _items(given, '{"fraud": 0.01}'):
        if finite(f"the prior of {label!r}", share) <= 0:
            raise ValueError(f"the prior of {label!r} must be positive, but is {share}")
        shares[category(label)] = compact(share)
    return tuple(_items(shares, ""))


def _check_known(what: str, named: Iterable[Value], labels: tuple[Value, ...]) -> None:
    for label in named:
        if label not in labels:
            known = ", ".join(map(repr, labels[:8])) + ", …" * (len(labels) > 8)
            raise DataError(f"{what} the label {label!r}, but the target has only {known}")


@final
@frozen(repr=False)
class Matrix(OnLabels):
    """A price for each pair of a true label and a predicted one."""

    title = "cost"
    mistakes_differ = True
    total_title = "priced mistakes"

    entries: tuple[tuple[Pair, Exact], ...] = field(converter=_prices)

    def __repr__(self) -> str:
        return f"matrix({dict(self.entries)!r})"

    @cached_property
    def _table(self) -> dict[Pair, Exact]:
        return dict(self.entries)

    def price(self, truth: Value, predicted: Value) -> Exact:
        return self._table.get((truth, predicted), int(truth != predicted))

    def price_list(self, labels: Sequence[Value]) -> list[str]:
        mistakes = sum(truth != predicted for truth, predicted in self._table)
        return [
            f"predicting {format_value(predicted)} when the truth is {format_value(truth)} "
            f"costs {figure(price)}"
            for (truth, predicted), price in self.entries
        ] + ["any other mistake costs 1"] * (mistakes < len(labels) * (len(labels) - 1))

    def check(self, totals: Counts) -> None:
        named = (label for pair, _ in self.entries for label in pair)
        _check_known("the cost matrix names", named, totals.labels)

    def best(self, labels: tuple[Value, ...], odds: Sequence[Exact]) -> Value:
        present = [(truth, each) for truth, each in zip(labels, odds, strict=True) if each]
        return min(labels, key=lambda label: sum(m * self.price(t, label) for t, m in present))

    def class_weights(self, labels: Sequence[Value]) -> list[Exact]:
        """Breiman's altered priors: all that can be lost on a label, beyond the least."""
        return [sum(row) - len(row) * min(row) for row in self.price_matrix(labels, labels)]


@frozen(repr=False)
class _Reweighted(OnLabels):
    """A miss costs its true label's weight: that label's prior over its share of the table."""

    weights: ByLabel = field(default=(), kw_only=True)

    @cached_property
    def _table(self) -> dict[Value, Exact]:
        return dict(self.weights)

    def _towards(self, priors: Sequence[Exact], totals: Counts) -> Self:
        present = [prior if mass else 0 for prior, mass in zip(priors, totals.mass, strict=True)]
        rows = zip(totals.labels, normalised(present), totals.mass, strict=True)
        weights = ((label, compact(prior * totals.n / mass)) for label, prior, mass in rows if mass)
        return evolve(self, weights=tuple(weights))

    def class_weights(self, labels: Sequence[Value]) -> list[Exact]:
        return [self._table.get(label, 1) for label in labels]

    def price(self, truth: Value, predicted: Value) -> Exact:
        return 0 if truth == predicted else self._table.get(truth, 1)

    def price_list(self, labels: Sequence[Value]) -> list[str]:
        return [
            f"a mistake costs {figure(weight, 4)} when the truth is {format_value(truth)}"
            for truth, weight in self.weights
        ]


@final
@frozen(repr=False)
class Balanced(_Reweighted):
    """Class weights that make every class count the same, however rare it is.

    This is scikit-learn's `class_weight="balanced"`, but probabilities stay the nodes' class
    shares.
    """

    title = "balanced error"

    def __repr__(self) -> str:
        return "balanced"

    def settled(self, totals: Counts, rows: int) -> Self:
        return self._towards([1] * len(totals.labels), totals)

    def best(self, labels: tuple[Value, ...], odds: Sequence[Exact]) -> Value:
        return super().best(labels, list(map(mul, odds, self.class_weights(labels))))


@final
@frozen(repr=False)
class Priors(_Reweighted):
    """The labels' shares in the population that the tree is for."""

    title = "error under the priors"
    states_population = True
    why_no_coverage = "the held-out rows are no sample of the population that priors describe"

    shares: ByLabel = field(converter=_priors)

    def __repr__(self) -> str:
        shown = {label: float(share) for label, share in self.shares}
        return f"priors({shown!r})"

    def check(self, totals: Counts) -> None:
        named = dict(self.shares)
        _check_known("the priors name", named, totals.labels)
        others = [label for label in totals.labels if label not in named]
        if others and sum(named.values()) >= 1:
            raise DataError(f"the priors add up to 1 or more, and leave nothing for {others[0]!r}")

    def settled(self, totals: Counts, rows: int) -> Self:
        named, masses = dict(self.shares), dict(zip(totals.labels, totals.mass, strict=True))
        rest = sum(mass for label, mass in masses.items() if label not in named)
        each = exact(max(1 - sum(named.values()), 0)) / (rest or 1)
        return self._towards([named.get(label, each * m) for label, m in masses.items()], totals)

    def verdict(self, counts: Counts) -> Verdict:
        weighted = list(map(mul, counts.mass, self.class_weights(counts.labels)))
        return self.verdict_with(counts.labels, normalised(weighted))

    def decision_weights(self, labels: Sequence[Value]) -> list[Exact]:
        return [1] * len(labels)


balanced = Balanced()


def matrix(prices: Mapping[tuple[Value, Value], Number]) -> Matrix:
    """A cost matrix: `prices` maps each pair `(truth, predicted)` to what that outcome costs.

    A pair that is left out costs 1, or 0 if its two labels are the same.

    A node predicts the label of the least total price. Its probabilities stay its own class shares.
    """
    return Matrix(prices)


def priors(shares: Mapping[Value, Number]) -> Priors:
    """The error rate where the labels have these shares, whatever their shares in the table.

    Labels left out divide the remainder as they do in the table. Probabilities are those of the
    population that has these priors.
    """
    return Priors(shares)
