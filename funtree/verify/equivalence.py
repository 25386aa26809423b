"""Where two trees predict differently, decided over every possible row."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, TypeAlias, final

from attrs import field, frozen

from funtree.core.branches import branches
from funtree.core.conditions import Condition
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import Leaf, Tree
from funtree.core.schema import Feature
from funtree.core.stats import Counts, Stats
from funtree.core.values import Value, kind_of
from funtree.core.walk import fold, with_children
from funtree.core.wording import spell
from funtree.infer.rules import Path, meets, narrowed, premise
from funtree.infer.subset import Where
from funtree.stage import stage
from funtree.support.lazy import Lazy
from funtree.verify.budget import DEFAULT_BUDGET, Budget
from funtree.verify.overlay import End, Outcome, may_differ, overlay
from funtree.verify.readings import Restate
from funtree.verify.space import Box, Row
from funtree.verify.survey import Survey

Conditions: TypeAlias = tuple[Condition, ...]

_REMEMBERED = 4096  # pairs of conditions; neighbouring regions merge mostly the same ones


@final
@frozen
class Difference:
    """A region in which one tree predicts `a` and the other `b`. `row` is one of its rows."""

    conditions: Conditions
    a: Value
    b: Value
    row: Row = field(eq=False)
    needs: Mapping[str, Feature] = field(factory=dict, eq=False, repr=False)

    def covers(self, row: Any) -> bool:
        """Whether a row lies in the region."""
        return meets(self, row)

    def __str__(self) -> str:
        return f"{premise(self.conditions)} {spell(self.a)} becomes {spell(self.b)}"


@stage
def counterexample(
    a: TreeOrModel,
    b: TreeOrModel,
    *,
    where: Where | None = None,
    tolerance: float = 0,
    budget: int = DEFAULT_BUDGET,
) -> Row | None:
    """A row of `where` for which the trees predict differently, or `None` if there is none.

    Amounts differ if they are more than `tolerance` apart. Two leaves that differ give the empty
    row, so test the result with `is None`.
    """
    steps, survey = Budget(budget), Survey([a, b], where)
    _check_tolerance(survey.trees, tolerance)
    found = _disagreements(survey, list(map(coarsened, survey.trees)), tolerance, steps)
    return next((survey.space.row(box) for *_, box in found), None)


@stage
def diff(
    a: TreeOrModel,
    b: TreeOrModel,
    *,
    where: Where | None = None,
    tolerance: float = 0,
    budget: int = DEFAULT_BUDGET,
) -> Lazy[Difference]:
    """Disjoint regions that hold exactly the rows that `counterexample` could give, lazily."""
    Budget(budget)
    survey = Survey([a, b], where, disjoint=True)
    _check_tolerance(survey.trees, tolerance)
    return Lazy(_differences, survey, tolerance, budget)


@stage
def is_pruning_of(small: TreeOrModel, big: TreeOrModel) -> bool:
    """Whether collapsing some nodes of `big`, or none, gives `small`. Stats must match too."""
    pairs = [(tree_of(small), tree_of(big))]
    while pairs:
        part, full = pairs.pop()
        if part is full or (isinstance(part, Leaf) and part.stats == full.stats):
            continue
        if len(part.children) != len(full.children) or with_children(part, full.children) != full:
            return False
        pairs += zip(part.children, full.children, strict=True)
    return True


def numbering(*trees: Tree) -> Outcome:
    """An outcome that gives equal predictions, and only those, the same number.

    Where all the trees predict amounts, it is the amount itself.
    """
    if not any(isinstance(tree.stats, Counts) for tree in trees):
        return lambda stats: stats.prediction
    numbers: dict[object, int] = {}
    return lambda stats: numbers.setdefault(_said(stats), len(numbers))


def coarsened(tree: Tree) -> Tree:
    """The tree with a leaf for each branch that predicts one thing throughout."""

    def coarsen(node: Tree, below: Sequence[Tree]) -> Tree:
        if not below:
            return node
        if any(child.children for child in below):
            return with_children(node, below)
        uniform = len({_said(each.stats) for each in (node, *below)}) == 1
        return Leaf(node.stats) if uniform else with_children(node, below)

    return fold(tree, coarsen)


class _Paths:
    """A tree's leaves and their conditions by number. Only the paths asked for are worked out."""

    def __init__(self, tree: Tree, restate: Restate) -> None:
        self._restate = restate
        self._nodes: list[tuple[Tree, int, int]] = []  # with the parent's place, and which child
        pending = [(tree, -1, 0)]
        while pending:
            self._nodes.append(entry := pending.pop())
            place, children = len(self._nodes) - 1, entry[0].children
            pending += [(children[i], place, i) for i in reversed(range(len(children)))]
        self._leaves = [place for place, (node, *_) in enumerate(self._nodes) if not node.children]
        self._paths: dict[int, Path] = {0: {}}
        self._ways: dict[int, list[Condition]] = {}

    def __getitem__(self, number: int) -> tuple[Tree, Conditions]:
        trail = [leaf := self._leaves[number]]
        while trail[-1] not in self._paths:
            trail.append(self._nodes[trail[-1]][1])
        for place in reversed(trail[:-1]):
            _, parent, index = self._nodes[place]
            if parent not in self._ways:
                self._ways[parent] = branches(self._nodes[parent][0])  # type: ignore[arg-type]
            way, path = self._restate(self._ways[parent][index]), self._paths[parent]
            self._paths[place] = {**path, way.feature: narrowed(path, way)}
        return self._nodes[leaf][0], tuple(self._paths[leaf].values())


def _both(these: Conditions, those: Conditions, meet: Callable[..., Condition]) -> Conditions:
    """Two paths as one, with one condition per feature."""
    found = {each.feature: each for each in these}
    for each in those:
        earlier = found.get(each.feature)
        found[each.feature] = each if earlier is None or earlier == each else meet(earlier, each)
    return tuple(found.values())


def _said(stats: Stats) -> object:
    prediction = stats.prediction
    return prediction, kind_of(prediction)  # True is not the label 1


def _check_tolerance(trees: Sequence[Tree], tolerance: float) -> None:
    if not tolerance >= 0:
        raise ValueError(f"tolerance must be 0 or more, not {tolerance!r}")
    if tolerance and any(isinstance(tree.stats, Counts) for tree in trees):
        raise ValueError("a tolerance is for regression trees: labels are the same or they are not")


def _disagreements(
    survey: Survey, coarse: Sequence[Tree], tolerance: float, budget: Budget
) -> Iterator[tuple[Conditions, End, End, Box]]:
    """In each part of the region, the leaves of the coarsened trees that meet and differ."""
    outcome, apart = numbering(*coarse), partial(may_differ, tolerance=tolerance)
    ours, theirs = (survey.chart(outcome, side, tree=tree) for side, tree in enumerate(coarse))
    for part, box in survey.parts.items():
        yield from ((part, *found) for found in overlay(ours, theirs, box, apart, budget))


def _differences(survey: Survey, tolerance: float, budget: int) -> Iterator[Difference]:
    coarse = list(map(coarsened, survey.trees))
    ours, theirs = map(_Paths, coarse, survey.restates)
    meet = lru_cache(_REMEMBERED)(Condition.meet)
    for part, x, y, box in _disagreements(survey, coarse, tolerance, Budget(budget)):
        (old, these), (new, those) = ours[x.number], theirs[y.number]
        conditions, row = _both(these, those + part, meet), survey.space.row(box)
        yield Difference(
            conditions, old.stats.prediction, new.stats.prediction, row, survey.features
        )
