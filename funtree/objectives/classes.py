"""What every objective on classes answers. Its verdicts and losses follow from a node's counts."""

from abc import abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from operator import mul
from typing import ClassVar, Literal, TypeAlias

from funtree.core.bulk import once_each
from funtree.core.stats import Counts
from funtree.core.values import Value
from funtree.core.verdicts import Objective, Verdict
from funtree.support.numbers import Exact, compact, exact

Prices: TypeAlias = list[list[Exact]]


class OnClasses(Objective):
    """An objective of classification."""

    __slots__ = ()
    task = "classification"
    criterion: ClassVar[Literal["gini", "entropy"]] = "gini"
    # Whether two wrong labels can cost a row different amounts, which no class weight can express.
    mistakes_differ: ClassVar[bool] = False

    @abstractmethod
    def verdict(self, counts: Counts) -> Verdict:
        """The best prediction for a node with these counts."""

    @abstractmethod
    def prices(self, truths: Sequence[Value], node: Counts) -> list[Exact]:
        """What a row of each true label loses by what the node predicts, exactly."""

    def price_matrix(self, truths: Sequence[Value], labels: Sequence[Value]) -> Prices | None:
        """What each truth loses by each predicted label; `None` if probabilities are judged."""
        return None

    def decision_weights(self, labels: Sequence[Value]) -> list[Exact]:
        """The class weights, but for any that a verdict's probabilities hold already."""
        return self.class_weights(labels)

    def best(self, labels: tuple[Value, ...], odds: Sequence[Exact]) -> Value:
        """The label to predict, where the labels' probabilities are in proportion to `odds`."""
        return labels[odds.index(max(odds))]

    def verdict_with(self, labels: tuple[Value, ...], shares: Sequence[Fraction]) -> Verdict:
        """The verdict that states these probabilities."""
        return Verdict(self.best(labels, shares), shares, self.recorded)

    def verdict_at(self, stats: Counts, outputs: Sequence[float]) -> Verdict:
        return self.verdict_with(stats.labels, normalised(list(map(exact, outputs))))

    def judged(self, nodes: Sequence[Counts], rows: object = None) -> Sequence[Counts]:
        def with_best(counts: Counts) -> Counts:
            return counts.with_verdict(self.verdict(counts)) if counts.n else counts

        return once_each(with_best, nodes)

    def loss(self, stats: Counts) -> Exact:
        present = [label for label, mass in zip(stats.labels, stats.mass, strict=True) if mass]
        return compact(sum(map(mul, filter(None, stats.mass), self.prices(present, stats))))

    def pooled(self, total: Counts, one: Counts, other: Counts) -> Verdict:
        return self.verdict(total)


class OnLabels(OnClasses):
    """An objective that judges only the predicted label, and not the probabilities."""

    __slots__ = ()
    judges_labels = True

    @abstractmethod
    def price(self, truth: Value, predicted: Value) -> Exact:
        """What one row loses."""

    def verdict(self, counts: Counts) -> Verdict:
        return Verdict(self.best(counts.labels, counts.mass), None, self.recorded)

    def prices(self, truths: Sequence[Value], node: Counts) -> list[Exact]:
        predicted = node.prediction
        return [self.price(truth, predicted) for truth in truths]

    def price_matrix(self, truths: Sequence[Value], labels: Sequence[Value]) -> Prices:
        return [[self.price(truth, predicted) for predicted in labels] for truth in truths]


def normalised(amounts: Sequence[Exact]) -> list[Fraction]:
    """Each amount's share of their sum; equal shares if that is 0."""
    total = sum(amounts)
    return [exact(each) / total if total else Fraction(1, len(amounts)) for each in amounts]
