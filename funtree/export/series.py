"""Trees from large to small, with whatever scores they have: a pruning path, or a family by size.

The explorer and the plots take a tree, a family or scores alike, by making each into a `Series`.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from math import nan
from typing import TypeAlias, cast

from attrs import evolve, frozen

from funtree.core.model import Model, TreeOrModel, tree_of
from funtree.core.nodes import Tree
from funtree.core.schema import Schema
from funtree.core.stats import Stats, is_squared
from funtree.costs import Cost, cost_title, error
from funtree.errors import TreeError
from funtree.grow.builders import Family
from funtree.objectives.plain import objective_of
from funtree.pruning.path import Step, path_of
from funtree.pruning.schedule import Schedule, schedule
from funtree.selection import Scored, chosen
from funtree.selection.scores import steps_of
from funtree.support.figures import figure
from funtree.support.numbers import Number, nearest, non_negative, root_mean
from funtree.support.table import printable

Subject: TypeAlias = TreeOrModel | Family | Iterable[Scored]


@frozen
class Series:
    """Every step, and the score of each step that has one. A family has no schedule.

    `trees` are those that the steps are cut from: a path's T0, or every tree of a family. They are
    Models if the subject held Models. `cost` is `None` for scores that have lost their cost
    function by being pickled.
    """

    trees: Sequence[TreeOrModel]
    schedule: Schedule | None
    cost: Cost | None
    steps: list[Step]
    scores: list[Scored | None]

    @property
    def root(self) -> Stats:
        return tree_of(self.trees[0]).stats

    @property
    def cost_name(self) -> str:
        return printable(cost_title(self.cost, self.root))

    @cached_property
    def costs(self) -> list[float]:
        """Each step's cost as a float. The exact ones may each be as long as the tree."""
        return [cast("float", step.record()["cost"]) for step in self.steps]

    @property
    def is_scored(self) -> bool:
        return any(self.scores)

    @property
    def error_name(self) -> str:
        """What the figure that `errors` gives is called."""
        return objective_of(self.root).score_title

    def with_schema(self, schema: Schema) -> "Series":
        """The same, with every tree as a Model of this schema."""
        models = [
            evolve(tree, schema=schema) if isinstance(tree, Model) else Model(tree, schema)
            for tree in self.trees
        ]
        return evolve(self, trees=models)

    def errors(self) -> tuple[list[float], list[float]]:
        """Each step's error and its standard error, as they are drawn; NaN without a score."""
        pairs = [self._drawn(each.error, each.se) if each else (nan, nan) for each in self.scores]
        return [mean for mean, _ in pairs], [se for _, se in pairs]

    def selected(self, within_se: Number) -> int:
        """The step that `select` chooses."""
        best = chosen(filter(None, self.scores), within_se=within_se)
        return next(index for index, score in enumerate(self.scores) if score is best)

    def limit(self, within_se: Number) -> tuple[float, str]:
        """The line at the least error plus so many standard errors, or else one, and its name."""
        reach, best = non_negative("within_se", within_se) or 1, chosen(filter(None, self.scores))
        height, _ = self._drawn(best.error + nearest(reach) * best.se, 0)
        return height, f"least + {figure(reach)} SE"

    def _drawn(self, mean: float, se: float) -> tuple[float, float]:
        """A squared error is drawn as its root, which is in the target's unit."""
        return root_mean(mean, se) if is_squared(self.root) else (mean, se)


def series_of(subject: Subject, cost: Cost | None) -> Series:
    """A tree's path or a family under a cost, by default `error`; or what scores came from."""
    if isinstance(subject, Tree | Model):
        return _path(subject, schedule(tree_of(subject), error if cost is None else cost), [])
    if isinstance(subject, Mapping):
        return _family(subject, cost, [])
    scores = _scores(subject)
    first = scores[0].step
    if first.schedule is None:
        return _family({score.step.leaves: score.step.tree for score in scores}, cost, scores)
    plan = first.schedule if cost is None else schedule(first.schedule.tree, cost)
    return _path(first.model.with_tree(plan.tree) if first.model else plan.tree, plan, scores)


def _path(tree: TreeOrModel, plan: Schedule, scores: list[Scored]) -> Series:
    steps = list(path_of(plan))
    placed: list[Scored | None] = [None] * len(steps)
    index = {(step.leaves, step.until): i for i, step in enumerate(steps)} if scores else {}
    for score in scores:
        if (at := index.get((score.step.leaves, score.step.until))) is None:
            raise ValueError("the scores are not all steps of one path under this cost")
        placed[at] = score
    return Series([tree], plan, plan.cost, steps, placed)


def _family(family: Family, cost: Cost | None, scores: list[Scored]) -> Series:
    cost = error if cost is None else cost
    steps = list(steps_of(family, cost))
    by_size = {score.step.leaves: score for score in scores}
    placed = [by_size.get(step.leaves) for step in steps]
    return Series([step.tree for step in steps], None, cost, steps, placed)


def _scores(subject: object) -> list[Scored]:
    scores = list(subject) if isinstance(subject, Iterable) else []
    if not scores or not all(isinstance(score, Scored) for score in scores):
        raise TreeError(
            "expected a tree, or one or more scores as validate and cross_validate give, "
            f"or trees by size, not this {type(subject).__name__}"
        )
    return scores
