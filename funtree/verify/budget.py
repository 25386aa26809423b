"""A bound on a prover's work. A prover that passes it raises, and never guesses."""

from funtree.errors import whole

DEFAULT_BUDGET = 100_000_000


class BudgetExceeded(RuntimeError):
    """A prover ran out of steps before it had an answer."""


class Budget:
    """The steps left to one search."""

    def __init__(self, steps: int) -> None:
        self._steps = self._left = whole("budget", steps, least=1)

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise BudgetExceeded(
                f"the search passed its budget of {self._steps:,} steps without an answer: "
                "give it a larger budget"
            )
