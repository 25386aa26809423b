"""A limit on the steps of a search that could otherwise run for ever."""

from funtree.errors import whole
from funtree.support.figures import figure

DEFAULT_BUDGET = 100_000_000


class BudgetExceeded(RuntimeError):
    """A prover ran out of steps before it had an answer."""


class StepBudget:
    """The steps left to one search. A prover that runs out of them raises, and never guesses."""

    def __init__(self, steps: int) -> None:
        self._steps = self._left = whole("budget", steps, least=1)

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise BudgetExceeded(
                f"the search passed its budget of {figure(self._steps)} steps without an answer: "
                "give it a larger budget"
            )
