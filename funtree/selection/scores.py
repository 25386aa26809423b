"""Steps with their estimated error, and the rule that picks one."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from math import isnan, ulp
from typing import cast, final

from attrs import field, frozen

from funtree.core.bulk import many
from funtree.core.nodes import Tree
from funtree.core.stats import is_squared
from funtree.costs import Cost, error
from funtree.data.dataset import Dataset
from funtree.data.stored import Stored
from funtree.kernels.tally import Floats
from funtree.pruning.holdout import Integers, holdout
from funtree.pruning.path import Step, path_of
from funtree.pruning.schedule import schedule
from funtree.selection.losses import Totals, estimates, step_sums, totals, tree_sums
from funtree.selection.sizes import Family, steps_of
from funtree.stage import stage
from funtree.support.numbers import Number, nearest, non_negative, root_mean
from funtree.support.table import Ranked, Record, Table


@final
@frozen(weakref_slot=False)
class Scored(Ranked):
    """A step, its weighted mean loss per held-out row, and the standard error of that mean.

    After cross-validation, `fold_errors` has the mean loss in each fold.
    """

    step: Step
    error: float
    se: float
    fold_errors: tuple[float, ...] = field(default=(), repr=False)

    @property
    def rank(self) -> tuple[float, int]:
        """The best score has the least error, and on a tie the smaller tree."""
        return self.error, self.step.leaves

    def record(self) -> Record:
        return self.step.record() | {"error": self.error, "se": self.se}

    def cells(self) -> Record:
        plan = self.step.schedule
        root = plan.table.stats[0] if plan else self.step.tree.stats
        heading = self.step.heading() if plan else {"leaves": self.step.leaves}
        if is_squared(root):
            return heading | dict(zip(["rmse", "se"], root_mean(self.error, self.se), strict=True))
        return heading | {"error": self.error, "se": self.se}


def scored(
    steps: Sequence[Step], sums: Integers, whole: Totals, by_fold: Sequence[Floats] = ()
) -> Table[Scored]:
    """The steps, given their sums over all the rows."""
    errors, ses = estimates(sums, whole)
    folds = zip(*(each.tolist() for each in by_fold), strict=True) if by_fold else repeat(())
    return Table(many(Scored, len(steps), step=steps, error=errors, se=ses, fold_errors=folds))


@stage
def validate(
    tree: Tree | Family, /, *, data: Dataset | Stored, cost: Cost = error
) -> Table[Scored]:
    """Every step of the path under `cost`, with its mean loss on `data`.

    The loss is the objective's, the data's or else the tree's; or the error rate or squared error.
    A mapping from sizes to trees, as `search` and `best_by_size` give, has a step for each tree.
    Scaling all weights changes nothing. An error that would round to the same float as a smaller
    one is moved up, so that `select` sees only real ties.
    """
    if isinstance(data, Stored):
        return cast("Table[Scored]", data.validate(tree, cost=cost))
    if isinstance(tree, Mapping):
        steps = steps_of(tree, cost)
        root = steps[0].tree.stats
        held = holdout(data, root.objective).as_fine_as(root)
        return scored(steps, tree_sums((step.tree for step in steps), held), totals(held))
    plan = schedule(tree, cost)
    held = holdout(data, tree.stats.objective).as_fine_as(tree.stats)
    return scored(path_of(plan), step_sums(plan, held), totals(held))


@stage
def select(scores: Iterable[Scored], /, *, within_se: Number = 0) -> Tree:
    """The smallest tree whose error is within that many standard errors of the least."""
    return chosen(scores, within_se=within_se).step.tree


@stage
def chosen(scores: Iterable[Scored], /, *, within_se: Number = 0) -> Scored:
    """The score of the tree that `select` gives."""
    reach = non_negative("within_se", within_se)
    scores = list(scores) if isinstance(scores, Iterable) else []
    if not scores or not all(isinstance(score, Scored) for score in scores):
        raise ValueError("select needs one or more scores, as validate and cross_validate give")
    if any(isnan(score.error) or isnan(score.se) for score in scores):
        raise ValueError("select cannot compare scores whose error or se is NaN")
    best = min(scores, key=lambda score: score.rank)
    limit = best.error
    if reach and best.se:
        limit += nearest(reach) * best.se
        limit += 4 * ulp(limit)  # an error exactly on the limit is within it, however both round
    return min((s for s in scores if s.error <= limit), key=lambda s: (s.step.leaves, s.error))
