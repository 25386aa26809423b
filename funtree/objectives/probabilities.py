"""Objectives that judge a node's probabilities: the Brier score and log loss.

A node's shares alone would call a label impossible because a few rows lacked it. So each node
counts one more case, divided among the labels as the whole table is, and never predicts 0 or 1.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import gcd, log
from sys import float_info
from typing import Self, final

from attrs import evolve, frozen

from funtree.core.stats import Counts
from funtree.core.values import Value
from funtree.core.verdicts import Verdict
from funtree.objectives.plain import OnClasses, normalised
from funtree.support.numbers import Exact, with_common_denominator


@frozen(repr=False)
class _Smoothed(OnClasses):
    extra: tuple[tuple[Value, Exact], ...] = ()  # each label's part of the one more case

    def settled(self, totals: Counts, rows: int) -> Self:
        # Weights that average less than 1 are shares, beside which a whole case would be huge.
        case = min(Fraction(totals.n, rows) if totals.n else Fraction(1), Fraction(1))
        parts = (case * share for share in normalised([mass + case for mass in totals.mass]))
        return evolve(self, extra=tuple(zip(totals.labels, parts, strict=True)))

    def verdict(self, counts: Counts) -> Verdict:
        extra, even = dict(self.extra), Fraction(1, len(counts.labels))
        pairs = zip(counts.labels, counts.mass, strict=True)
        return self.verdict_with(
            counts.labels, normalised([m + extra.get(k, even) for k, m in pairs])
        )


@final
@frozen(repr=False)
class Brier(_Smoothed):
    """The squared error of the probabilities, summed over the labels; halved if there are two."""

    title = "Brier score"

    def __repr__(self) -> str:
        return "brier"

    def prices(self, truths: Sequence[Value], node: Counts) -> list[Exact]:
        *numerators, below = self.whole_prices(truths, node)
        return [Fraction(above, below) for above in numerators]

    def whole_prices(self, truths: Sequence[Value], node: Counts) -> list[int]:
        """1 + Σp² - 2p, in integers, where each p is a label's odds over their total n."""
        odds = _whole_odds(node)
        n, parts = sum(odds.values()), 2 if len(node.labels) == 2 else 1
        squares = n * n + sum(each * each for each in odds.values())
        found = [squares - 2 * n * odds.get(truth, 0) for truth in truths] + [parts * n * n]
        common = gcd(*found)
        return [each // common for each in found]


@final
@frozen(repr=False)
class LogLoss(_Smoothed):
    """Minus the natural logarithm of the true label's probability, to a float's precision.

    A label that a tree holds impossible costs 36.04, as if its probability were 2⁻⁵².
    """

    title = "log loss"
    criterion = "entropy"

    def __repr__(self) -> str:
        return "log_loss"

    def prices(self, truths: Sequence[Value], node: Counts) -> list[Exact]:
        n = sum((odds := _whole_odds(node)).values())
        return [Fraction(-log(odds.get(truth, 0) / n or float_info.epsilon)) for truth in truths]


def _whole_odds(node: Counts) -> dict[Value, int]:
    """The node's odds by label, as integers. A label that is left out has none."""
    places, amounts = node.odds_by_place()
    labels = map(node.labels.__getitem__, places)
    return dict(zip(labels, with_common_denominator(amounts), strict=False))


brier = Brier()
log_loss = LogLoss()
