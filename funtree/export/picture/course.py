"""Trees from large to small, with whatever scores they have: a pruning path, or a family."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TypeAlias, cast

from attrs import frozen

from funtree import costs
from funtree.core.model import Model, TreeOrModel
from funtree.core.nodes import Tree
from funtree.core.stats import Stats, is_squared
from funtree.costs import Cost, cost_title
from funtree.errors import TreeError
from funtree.pruning.path import Step, path_of
from funtree.pruning.schedule import Schedule, schedule
from funtree.selection import Scored, chosen
from funtree.selection.sizes import Family, steps_of
from funtree.support.numbers import Number, nearest, non_negative, root_mean
from funtree.support.tabular import printable

Subject: TypeAlias = TreeOrModel | Family | Iterable[Scored]


@frozen
class Course:
    """Every step, and the score of each step that has one. A family has no schedule.

    `cost` is `None` for scores that have lost their cost function by being pickled.
    """

    schedule: Schedule | None
    cost: Cost | None
    steps: tuple[Step, ...]
    scores: dict[int, Scored]

    @property
    def root(self) -> Stats:
        return (self.schedule or self.steps[0]).tree.stats

    @property
    def cost_name(self) -> str:
        return printable(cost_title(self.cost, self.root))

    @cached_property
    def totals(self) -> list[float]:
        """Each step's cost as a float. The exact ones may each be as long as the tree."""
        return [cast("float", step.record()["cost"]) for step in self.steps]

    @property
    def baseline(self) -> float | None:
        """The error of the root alone, if that is among the scores."""
        last = self.scores.get(len(self.steps) - 1)
        return last.error if last and last.step.leaves == 1 else None

    def plotted(self, error: float, se: float = 0) -> tuple[float, float]:
        """An error and its standard error, in the unit that `accuracy.loss_name` names."""
        return root_mean(error, se) if is_squared(self.root) else (error, se)

    def selected(self, within_se: Number) -> int:
        """The step that `select` chooses."""
        best = chosen(self.scores.values(), within_se=within_se)
        return next(index for index, score in self.scores.items() if score is best)

    def limit(self, within_se: Number) -> float:
        """The least error plus so many of its standard errors, as it is plotted."""
        best = chosen(self.scores.values())
        return self.plotted(best.error + nearest(non_negative("within_se", within_se)) * best.se)[0]


def course(subject: Subject, cost: Cost | None) -> Course:
    """A tree's path or a family under a cost, by default `error`; or what scores came from."""
    subject = subject.tree if isinstance(subject, Model) else subject
    if isinstance(subject, Tree):
        cost = costs.error if cost is None else cost
        return _path(schedule(subject, cost), cost, [])
    if isinstance(subject, Mapping):
        return _family(subject, cost, [])
    scores = _scores(subject)
    plan = scores[0].step.schedule
    if plan is None:
        return _family({score.step.leaves: score.step.tree for score in scores}, cost, scores)
    if cost is None:
        return _path(plan, plan.cost, scores)
    return _path(schedule(plan.tree, cost), cost, scores)


def _path(plan: Schedule, cost: Cost | None, scores: list[Scored]) -> Course:
    steps = tuple(path_of(plan))
    index = {(step.leaves, step.until): i for i, step in enumerate(steps)} if scores else {}
    try:
        placed = {index[score.step.leaves, score.step.until]: score for score in scores}
    except KeyError:
        raise ValueError("the scores are not all steps of one path under this cost") from None
    return Course(plan, cost, steps, dict(sorted(placed.items())))


def _family(family: Family, cost: Cost | None, scores: list[Scored]) -> Course:
    cost = costs.error if cost is None else cost
    steps = tuple(steps_of(family, cost))
    by_size = {score.step.leaves: score for score in scores}
    placed = {i: by_size[step.leaves] for i, step in enumerate(steps) if step.leaves in by_size}
    return Course(None, cost, steps, placed)


def _scores(subject: object) -> list[Scored]:
    scores = list(subject) if isinstance(subject, Iterable) else []
    if not scores or not all(isinstance(score, Scored) for score in scores):
        raise TreeError(
            "expected a tree, or one or more scores as validate and cross_validate give, "
            f"or trees by size, not this {type(subject).__name__}"
        )
    return scores
