"""Steps with their held-out error, and the rule that picks one.

The steps are those of a pruning path, or the trees of a family by size, such as `search` and
`best_by_size` give. Those run from the largest tree to the smallest too, but need not be nested.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import count, repeat
from math import inf, isnan, sqrt, ulp
from typing import TYPE_CHECKING, Any, Generic, Protocol, cast, final, overload

from attrs import field, frozen

from funtree.core.bulk import blanks, fill, opens_older_pickles
from funtree.core.counted import has_counts
from funtree.core.labels import for_table
from funtree.core.model import Held, Held_co, TreeOrModel, tree_of
from funtree.core.stats import is_squared
from funtree.core.walk import leaf_count
from funtree.costs import Cost, error
from funtree.data.digests import having_seen
from funtree.grow.builders import Family, distinct_sizes
from funtree.infer.holdout import holdout
from funtree.infer.scorer import (
    Measured,
    along_path,
    mean_losses,
    measured,
    one_step_each,
    standard_errors,
)
from funtree.pruning.optimal import loss
from funtree.pruning.path import Step, path_of, tree_alone
from funtree.pruning.schedule import schedule
from funtree.stage import stage
from funtree.support.numbers import Number, nearest, non_negative, root_mean
from funtree.support.table import Ranked, Record, Table


class _FromFolds(Ranked):
    """What a score has from the folds waits until it is read, as a path can be very long."""

    __slots__ = ("_extras", "_index")

    if not TYPE_CHECKING:  # a checker that saw this would accept any attribute

        def __getattr__(self, name):
            if name not in ("fold_errors", "importances", "_concordance"):
                raise AttributeError(f"'Scored' object has no attribute {name!r}")
            if name in self._extras:
                object.__setattr__(self, name, self._extras[name](self._index))
                return getattr(self, name)
            return () if name == "fold_errors" else None


@final
@opens_older_pickles
@frozen(weakref_slot=False)
class Scored(_FromFolds, Generic[Held_co]):
    """A step, its weighted mean loss per held-out row, and the standard error of that mean.

    After cross-validation, `fold_errors` has the mean loss in each fold. If `importances` were
    asked for, they have what each feature saves on the folds' held-out rows, and `concordance`
    is known too.
    """

    step: Step[Held_co]
    error: float
    se: float
    fold_errors: tuple[float, ...] = field(default=(), repr=False)
    importances: Mapping[str, float] | None = field(default=None, eq=False, repr=False)
    _concordance: Callable[[], float | None] | None = field(default=None, eq=False, repr=False)

    @property
    def concordance(self) -> float | None:
        """The folds' mean AUC for two classes, or Harrell's C for censored times; else `None`."""
        return self._concordance() if self._concordance else None

    @property
    def rank(self) -> tuple[float, int]:
        """The best score has the least error, and on a tie the smaller tree."""
        return self.error, self.step.leaves

    def record(self) -> Record:
        return self.step.record() | {"error": self.error, "se": self.se}

    def cells(self) -> Record:
        plan = self.step.schedule
        root = plan.table.stats[0] if plan else tree_of(self.step.tree).stats
        heading = self.step.heading() if plan else {"leaves": self.step.leaves}
        if is_squared(root):
            return heading | dict(zip(["rmse", "se"], root_mean(self.error, self.se), strict=True))
        return heading | {"error": self.error, "se": self.se}


# The types of three stages. `Stage` cannot say that Models come out where Models went in.
class _Validate(Protocol):
    @overload
    def __call__(
        self, tree: Held | Mapping[int, Held], /, data: Any, *, cost: Cost = ...
    ) -> Table[Scored[Held]]: ...
    @overload
    def __call__(self, *, data: Any, cost: Cost = ...) -> "_Validating": ...


class _Validating(Protocol):
    def __call__(
        self, tree: Held | Mapping[int, Held], /, **options: Any
    ) -> Table[Scored[Held]]: ...


class _Select(Protocol):
    @overload
    def __call__(self, scores: Iterable[Scored[Held]], /, *, within_se: Number = ...) -> Held: ...
    @overload
    def __call__(self, *, within_se: Number = ...) -> "_Select": ...


@cast("Callable[..., _Validate]", stage)
def validate(tree: TreeOrModel | Family, /, data: Any, *, cost: Cost = error) -> Table[Scored[Any]]:
    """Every step of the path under `cost`, with its mean loss on `data`.

    The loss is the objective's, the data's or else the tree's; or the error rate or squared error.
    A mapping from sizes to trees, as `search` and `best_by_size` give, has a step for each tree.
    A tree without counts has no path, and is its own one step.
    `data` is a Dataset or a Scan. A Model also takes a plain table that holds its target, and its
    steps hold Models, which count `data` among the tables that they have learnt from.

    Scaling all weights changes nothing. If two unequal errors would round to the same float, the
    larger is raised to the next float, so that `select` sees only real ties.
    """
    if not isinstance(tree, Mapping) and not has_counts(tree):
        tree = {leaf_count(tree): for_table(tree, data)}
    if isinstance(tree, Mapping):
        family = distinct_sizes(tree)
        held = holdout(subjects := list(family.values()), data)
        steps = steps_of({k: having_seen(each, held.data) for k, each in family.items()}, cost)
        return scored(steps, measured(one_step_each(subjects), held))
    plan, held = schedule(tree_of(tree), cost), holdout([tree], data)
    found = measured(along_path(tree, plan.collapse_steps), held)
    return scored(path_of(plan, having_seen(tree, held.data)), found)


@cast("Callable[..., _Select]", stage)
def select(scores: Iterable[Scored[Any]], /, *, within_se: Number = 0) -> Any:
    """The best tree among the scores that `cross_validate` or `validate` gave.

    That is the smallest tree whose error is within `within_se` standard errors of the least error.
    `within_se=1` is the 1-SE rule. The result is a Model if the steps hold Models.
    """
    return tree_alone(chosen(scores, within_se=within_se).step)


@stage
def chosen(scores: Iterable[Scored[Any]], /, *, within_se: Number = 0) -> Scored[Any]:
    """The score of the tree that `select` gives."""
    reach = non_negative("within_se", within_se)
    scores = list(scores) if isinstance(scores, Iterable) else []
    if not scores or not all(isinstance(score, Scored) for score in scores):
        raise ValueError("select needs one or more scores, as validate and cross_validate give")
    errors = [score.error for score in scores]
    if any(map(isnan, errors)) or any(isnan(score.se) for score in scores):
        raise ValueError("select cannot compare scores whose error or se is NaN")
    least = min(errors)
    best = min((score for score in scores if score.error == least), key=lambda score: score.rank)
    limit = best.error
    if reach and best.se:
        limit += nearest(reach) * best.se
        limit += 4 * ulp(limit)  # an error exactly on the limit is within it, however both round
    return min((s for s in scores if s.error <= limit), key=lambda s: (s.step.leaves, s.error))


def scored(
    steps: Sequence[Step[Any]], found: Measured, repeats: float = 1, **extras: Callable[[int], Any]
) -> Table[Scored[Any]]:
    """The steps, given what was measured of them, on rows that were each tested `repeats` times.

    The `extras` give any further fields, from a step's number.
    """
    errors = mean_losses(found)
    spreads = standard_errors(found.sums, errors) * sqrt(repeats)
    scores = fill(Scored, blanks(Scored, len(steps)), _extras=repeat(extras), _index=count())
    return Table(fill(Scored, scores, step=steps, error=errors.tolist(), se=spreads.tolist()))


def steps_of(family: Family, cost: Cost = error) -> Table[Step[Any]]:
    """One step for each distinct tree of a family. None has a `schedule` or lists what it cut.

    Each has the interval of alpha, which may be empty, in which it has the least cost + alpha *
    leaves of the family.
    """
    trees = list(distinct_sizes(family).values())
    costs, leaves = [loss(tree, cost=cost) for tree in trees], list(map(leaf_count, trees))
    alphas = _takeovers(costs, leaves)
    untils: list[Fraction | float] = [*alphas[1:], inf]
    return Table(map(Step, alphas, untils, costs, leaves, [()] * len(trees), trees))


def _takeovers(costs: Sequence[Fraction], leaves: Sequence[int]) -> list[Fraction]:
    """For each tree, the least alpha at which it or a smaller one is the cheapest."""
    alphas = [Fraction(0)]
    while (best := len(alphas) - 1) < len(costs) - 1:
        smaller = range(len(costs) - 1, best, -1)  # a tie goes to the smallest
        slopes = {i: (costs[i] - costs[best]) / (leaves[best] - leaves[i]) for i in smaller}
        successor = min(slopes, key=slopes.__getitem__)
        alphas += [max(slopes[successor], alphas[-1])] * (successor - best)
    return alphas
