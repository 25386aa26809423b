"""What a node predicts, where that is not simply its heaviest label or its mean.

A `Verdict` is such a prediction, and an `Objective` is what it was chosen to minimise. Code that
holds an objective never tests which one it is: it asks the questions that are declared here, or
those of `OnClasses` and `OnNumbers` in `funtree.objectives.plain`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, ClassVar, Literal, Self, final

from attrs import field, frozen

from funtree.core.bulk import opens_older_pickles
from funtree.core.curves import SurvivalCurve
from funtree.core.equations import Equation
from funtree.core.terms import TermLoss
from funtree.core.values import Value, plain
from funtree.errors import TreeError
from funtree.support.numbers import Exact, Number, compact, exact


class Objective(ABC):
    """What a tree's predictions are meant to minimise. `funtree.objectives` has them all."""

    # Each objective works on one kind of stats, so the stats here are typed as `Any`.
    __slots__ = ()
    task: ClassVar[Literal["classification", "regression"]]
    title: ClassVar[str]  # what its loss is called

    # The value that cart's `criterion` has by default.
    criterion: ClassVar[Literal["gini", "entropy", "squared_error"]]
    # Whether a node's best prediction follows from sums over its rows, as a quantile does not.
    additive: ClassVar[bool] = True
    # Whether a node predicts by an equation of a row's cells, and not one value for all its rows.
    fits_equations: ClassVar[bool] = False
    # Whether the loss depends on the predicted label alone, and so on no probability or number.
    judges_labels: ClassVar[bool] = False
    # Whether a loss may be negative, as one that leaves out a constant may.
    signed: ClassVar[bool] = False
    # Whether `check` and `settled` read a table's totals. If not, nobody need count them.
    needs_totals: ClassVar[bool] = True
    # Whether weights have a unit, such as years at risk, and so must never be rescaled.
    weights_are_exposure: ClassVar[bool] = False
    # Whether the target may be a count over an exposure.
    takes_exposure: ClassVar[bool] = True
    # Whether the class weights turn the table into the population that every figure should be of.
    states_population: ClassVar[bool] = False
    # Why no interval or set can promise to hold a row's target, if none can.
    why_no_coverage: ClassVar[str | None] = None

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads beside the target, such as an event. They are no features."""
        return ()

    @property
    def actions(self) -> tuple[Value, ...]:
        """The actions, if `columns` hold their rewards. The rows then have no other target."""
        return ()

    @property
    def split_loss(self) -> str:
        """The name of the loss that splits lower by default: a criterion, deviance or pinball."""
        return self.criterion

    @property
    def term_loss(self) -> TermLoss | None:
        """The loss that splits lower by default, if it is stated by terms and is no kernel's."""
        return None

    @property
    def portable(self) -> Self:
        """An equal objective that can be pickled, for a tree to take with it."""
        return self

    @property
    def total_title(self) -> str:
        """What the loss is called when it is summed over rows, as on the axis of a pruning path."""
        return self.title

    @property
    def score_title(self) -> str:
        """What a tree's score on a table is called, such as RMSE."""
        return f"mean {self.title}"

    @property
    def prediction_title(self) -> str:
        """What the number that a verdict predicts is called, such as median."""
        return "value"

    @property
    def recorded(self) -> Self | None:
        """What a verdict or a table holds as its `objective`, which is `None` for a plain one."""
        return self

    def predicted_of(self, target: str) -> str:
        """What is predicted, in words, given those for the target."""
        return target

    def facts(self, stats: Any) -> tuple[str, ...]:
        """What a reader should know of a node beside its weight, in a few words each."""
        return ()

    def price_list(self, labels: Sequence[Value]) -> list[str]:
        """What mistakes cost, a phrase for each price, unless they all cost the same."""
        return []

    def check_targets(self, name: str, targets: Any, used: Any) -> None:  # noqa: B027
        """Refuse a numeric target that has an impossible value in a row of the mask `used`."""

    def check_rows(self, cells: Mapping[str, Any], used: Any) -> None:  # noqa: B027
        """Refuse an impossible cell, by its row, if the objective has `columns`.

        `cells` has an array for the target and then for each of `columns`, by name. Only the rows
        of the mask `used` count, and none of those has a missing cell.
        """

    def check(self, totals: Any) -> None:  # noqa: B027
        """Refuse a table, given the stats of all its rows, that this objective cannot suit."""

    def settled(self, totals: Any, rows: int) -> Self:
        """The objective with what it needs to know of a whole table, such as its class shares."""
        return self

    def for_held_out(self, trained: "Objective | None") -> "Objective":
        """The objective that scores its rows on a tree that was trained under another."""
        return self

    def class_weights(self, labels: Sequence[Value]) -> list[Exact]:
        """How much a row of each label counts in the choice of a split."""
        return [1] * len(labels)

    def population_weights(self, labels: Sequence[Value]) -> list[Exact]:
        """How much a row of each label counts in a rate or an accuracy."""
        return self.class_weights(labels) if self.states_population else [1] * len(labels)

    @abstractmethod
    def judged(self, nodes: Sequence[Any], rows: Any) -> Sequence[Any]:
        """The stats of some nodes, each with its best verdict. A node without rows gets none.

        `rows` are the nodes' rows, as `NodeRows`. An objective on classes does not read them.
        """

    @abstractmethod
    def verdict_at(self, stats: Any, outputs: Sequence[float]) -> "Verdict":
        """The verdict of a node that is made to predict these probabilities, or this one number."""

    @abstractmethod
    def loss(self, stats: Any) -> Exact:
        """What the rows of these stats lose by the prediction of these stats."""

    @abstractmethod
    def pooled(self, total: Any, one: Any, other: Any) -> "Verdict":
        """The verdict on the rows of two nodes together, whose bare sum is `total`."""


def stored_number(number: Number) -> Exact:
    """A number as stats hold it."""
    try:
        return compact(number)
    except ValueError:
        raise TreeError(f"stats hold finite numbers, not {number!r}") from None


def stored_numbers(numbers: Iterable[Number]) -> tuple[Exact, ...]:
    """Some numbers as stats hold them."""
    return tuple(map(stored_number, numbers))


def _shares(numbers: Iterable[Number] | None) -> tuple[Fraction, ...] | None:
    if numbers is None:
        return None
    shares = tuple(exact(stored_number(number)) for number in numbers)
    if sum(shares) != 1 or min(shares) < 0:
        listed = ", ".join(map(str, shares))
        raise TreeError(f"a verdict's shares must be 0 or more and add up to 1, unlike {listed}")
    return shares


def _loss(number: Number | None) -> Exact | None:
    return None if number is None else stored_number(number)


@final
@opens_older_pickles
@frozen(weakref_slot=False, repr=False)
class Verdict:
    """A node's prediction, perhaps with a probability for each label and the objective behind it.

    Without `shares`, the probabilities are the node's own counts. `loss` is what the node's rows
    lose under an objective whose loss does not follow from their sums, such as absolute error.
    Where an edit has left that unknown, asking for the node's cost is an error until a `refit`.
    With an `equation`, that is what predicts each row, and `prediction` is only the node's mean.
    A node of a survival tree has the Kaplan–Meier `curve` of its rows.

    >>> from funtree import Counts
    >>> Counts(("approve", "deny"), (9, 1), Verdict("deny")).prediction
    'deny'
    """

    prediction: Value = field(converter=plain)
    shares: tuple[Fraction, ...] | None = field(default=None, converter=_shares)
    objective: Objective | None = None
    loss: Exact | None = field(default=None, converter=_loss)
    equation: Equation | None = None
    curve: SurvivalCurve | None = None

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.objective, Objective | None):
            raise TreeError(f"an objective is one of funtree.objectives, not {self.objective!r}")
        may_be_negative = self.objective is not None and self.objective.signed
        if self.loss is not None and not (may_be_negative or (self.objective and self.loss >= 0)):
            raise TreeError("a verdict's loss needs an objective, and cannot be negative")
        if not isinstance(self.curve, SurvivalCurve | None):
            raise TreeError(f"a verdict's curve is a SurvivalCurve, not {self.curve!r}")
        if not isinstance(self.equation, Equation | None):
            raise TreeError(f"a verdict's equation is an Equation, not {self.equation!r}")
        if self.equation is not None and not (self.objective and self.objective.fits_equations):
            raise TreeError("a verdict's equation needs the objective objectives.linear()")

    def __repr__(self) -> str:
        given = {name: getattr(self, name) for name in self.__match_args__[1:]}
        rest = (f", {name}={value!r}" for name, value in given.items() if value is not None)
        return f"Verdict({self.prediction!r}{''.join(rest)})"
