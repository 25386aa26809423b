"""Objectives that add up. A node holds `Sums`, from which a prediction and a loss are read."""

from collections.abc import Sequence
from fractions import Fraction
from math import isfinite
from typing import Any, ClassVar, Self

import numpy as np

from funtree.core.sum_arrays import SumArrays, float_sums
from funtree.core.sums import Sums
from funtree.core.terms import Floats, TermLoss
from funtree.core.verdicts import Objective, Verdict
from funtree.errors import TreeError
from funtree.support.numbers import Exact, compact


class OnTerms(TermLoss, Objective):
    """An objective of regression that `terms`, `best` and `total_loss` state.

    Each verdict carries its loss, so that a tree is pruned without calling any of them.
    """

    __slots__ = ()
    task = "regression"
    criterion = "squared_error"
    split_loss = "terms"
    needs_totals = False
    signed = True
    why_no_coverage: ClassVar[str | None] = "what it predicts need not be a row's target"
    degree: ClassVar[None] = None
    level: ClassVar[None] = None

    @property
    def term_loss(self) -> TermLoss:
        return self

    def settled_on(self, weights: Floats, y: Floats, /, *columns: Any) -> Self:
        """The objective with what it needs to know of a table's rows, such as a baseline hazard."""
        return self

    def check_training(self, weights: Floats, y: Floats, /, *columns: Any) -> None:
        """Refuse a table that nothing can be learnt from, once the objective has settled on it."""

    def judged(self, nodes: Sequence[Any], rows: object = None) -> Sequence[Any]:
        """A node whose prediction or loss is not finite gets no verdict."""
        assert isinstance(nodes, SumArrays)
        return nodes.under(self, *self.judge(nodes.floats()), self.formula(len(nodes.numerators)))

    def predicting(
        self, nodes: Sequence[Sums], predictions: Sequence[float], rows: object = None
    ) -> list[Sums]:
        """The stats of some nodes, under these predictions. A node without rows stays as it is."""
        losses = self.losses_at(float_sums(nodes), np.array(predictions, float)).tolist()
        return [
            node.with_verdict(self._verdict(prediction, loss)) if node.n else node
            for node, prediction, loss in zip(nodes, predictions, losses, strict=True)
        ]

    def verdict_at(self, stats: Sums, outputs: Sequence[float]) -> Verdict:
        verdict = self.predicting([stats], outputs)[0].verdict if stats.n else None
        return verdict or Verdict(outputs[0], None, self)

    def pooled(self, total: Sums, one: Sums, other: Sums) -> Verdict:
        best = self.judged(SumArrays.of(total))[0].verdict
        return best or self.verdict_at(total, [one.averaged(other).prediction])

    def _verdict(self, prediction: float, loss: float) -> Verdict:
        # A loss is the float's own value: its shortest decimal would take far longer to find.
        return Verdict(prediction, None, self, compact(Fraction(loss)) if isfinite(loss) else None)

    def loss(self, stats: Sums) -> Exact:
        if stats.verdict is None or stats.verdict.loss is None:
            raise TreeError(
                f"a node's loss under {self} is not known, or is undefined for its prediction: "
                "refit the tree, without keep_predictions"
            )
        return stats.verdict.loss


def predicts_target(objective: Objective | None) -> bool:
    """Whether predictions can be compared with targets, as an effect or a hazard cannot.

    An objective of terms that reads other columns is taken to predict something else.
    """
    return not (isinstance(objective, OnTerms) and objective.columns)


def terms_objective(objective: Objective | None) -> OnTerms | None:
    """The objective, if it is one whose nodes hold `Sums`."""
    return objective if isinstance(objective, OnTerms) else None
