"""The stats of a policy tree, whose rows have a reward for each action in place of a label.

They are sums of terms, as `Sums` are: each action's reward, and each row's best one. But the node
predicts one of its labels, and its loss follows from the sums exactly.
"""

from collections.abc import Iterable
from fractions import Fraction
from operator import add
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Never, NoReturn, final

from attrs import field, frozen

from funtree.core.bulk import trusted
from funtree.core.judged import Judged, check_labelled, label_verdict, pooled_verdict, verdict_repr
from funtree.core.values import Value, category, typed
from funtree.core.verdicts import Verdict, stored_number, stored_numbers
from funtree.errors import NeedsClasses, TreeError
from funtree.support.numbers import Exact, nearest

NO_CLASSES = "this needs the counts or probabilities of classes, and a policy tree has only rewards"


def _actions(actions: Iterable[Value]) -> tuple[Value, ...]:
    return tuple(map(category, actions))


@final
@frozen(weakref_slot=False, repr=False)
class Rewards(Judged):
    """The weight of some rows, and each action's total reward. `labels` are the actions, sorted.

    `best` is the total that the rows would get if each took its own best action.

    >>> stats = Rewards(("call", "skip"), 4, (6, -2), 7)
    >>> stats.prediction, stats.regret, stats.outputs
    ('call', 1, (1.5, -0.5))
    """

    task: ClassVar[Literal["classification"]] = "classification"

    labels: tuple[Value, ...] = field(converter=_actions, eq=typed)
    n: Exact = field(converter=stored_number)
    totals: tuple[Exact, ...] = field(converter=stored_numbers)
    best: Exact = field(converter=stored_number)
    verdict: Verdict | None = None

    if TYPE_CHECKING:  # see Counts
        total: ClassVar[Never]
        squares: ClassVar[Never]
        mean: ClassVar[Never]
        estimate: ClassVar[Never]

    def __attrs_post_init__(self) -> None:
        check_labelled("actions", self.labels, self.totals, "totals")
        if self.n < 0 or (not self.n and any(self.sums)):
            raise TreeError(f"rewards need a positive weight, not {self.n}")
        if self.best < max(self.totals):
            raise TreeError(f"no action's total can exceed the best, as one does in {self!r}")
        self._check_verdict()

    def with_verdict(self, verdict: Verdict | None) -> "Rewards":
        """The same sums, under another verdict."""
        rewards = trusted(Rewards, self.labels, self.n, self.totals, self.best, verdict)
        rewards._check_verdict()
        return rewards

    def _check_verdict(self) -> None:
        if self.verdict is None:
            return
        verdict = label_verdict(self.verdict, self.labels)
        if verdict.shares is not None:
            raise TreeError("a verdict on rewards has no shares")
        if verdict.objective is not None and verdict.objective.actions != self.labels:
            raise TreeError(f"{verdict.objective} is not an objective for {self.labels!r}")

    def __repr__(self) -> str:
        sums = f"n={self.n!r}, totals={self.totals!r}, best={self.best!r}"
        return f"Rewards(labels={self.labels!r}, {sums}{verdict_repr(self.verdict)})"

    def __add__(self, other: object) -> "Rewards":
        if not isinstance(other, Rewards) or typed(other.labels) != typed(self.labels):
            raise TreeError("rewards add only to rewards of the same actions")
        n, *totals, best = stored_numbers(map(add, self.sums, other.sums))
        total = trusted(Rewards, self.labels, n, tuple(totals), best, None)
        if self.verdict or other.verdict:
            return total.with_verdict(pooled_verdict(total, self, other))
        return total

    @property
    def sums(self) -> tuple[Exact, ...]:
        """The amounts that add up from children to parent."""
        return self.n, *self.totals, self.best

    @property
    def means(self) -> dict[Value, Fraction]:
        """Each action's mean reward; nothing, if there are no rows."""
        pairs = zip(self.labels, self.totals, strict=True)
        return {action: Fraction(total, self.n) for action, total in pairs if self.n}

    @property
    def outputs(self) -> tuple[float, ...]:
        """The mean rewards as floats. Without rows they are all 0, which favours no action."""
        return tuple(nearest(Fraction(total, self.n or 1)) for total in self.totals)

    @property
    def leading(self) -> int:
        """The place of the action with the greatest total; the first, on a tie."""
        return self.totals.index(max(self.totals))

    @property
    def predicted(self) -> int:
        """The place of the prediction among the labels."""
        return self.leading if self.verdict is None else self.labels.index(self.verdict.prediction)

    @property
    def prediction(self) -> Value:
        """The verdict's action, or else the leading one."""
        return self.labels[self.predicted]

    @property
    def regret(self) -> Exact:
        """What the rows forgo by the prediction."""
        return self.best - self.totals[self.predicted]

    @property
    def mass(self) -> NoReturn:
        """Whatever would read these stats as `Counts` is refused."""
        raise NeedsClasses(NO_CLASSES)

    odds = shares = mass

    def emptied(self) -> "Rewards":
        """Stats of no rows that predict as these do: those of a child that no row reaches."""
        return no_rewards(self.labels, Verdict(self.prediction, None, self.objective))

    def averaged(self, other: Any) -> Verdict:
        """The action that more weight is given."""
        return Verdict(max(self, other, key=lambda each: each.n).prediction)

    def error_ratio(self) -> tuple[int, int]:
        """The regret, as a numerator and a denominator."""
        return self.regret.as_integer_ratio()


def no_rewards(actions: tuple[Value, ...], verdict: Verdict | None = None) -> Rewards:
    """The stats of no rows."""
    return Rewards(actions, 0, (0,) * len(actions), 0, verdict)
