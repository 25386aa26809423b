"""The best split of a node whose children will each have a linear model.

A regression on both sides of every cut would take too long, so the search narrows in three steps:

1. Every cut of every feature is scored by the best line in any one column, on each side.
2. The few features with the best such cuts get a whole ridge regression on each side.
3. The winner's cut moves to where those two regressions fit best, and they are fitted again, for as
   long as that helps.

Splits are compared by their marginal likelihood, with every feature as likely beforehand as any
other, and so with each of its cuts. A node is split only if that beats leaving it whole.
"""

from collections.abc import Iterator
from heapq import nlargest
from itertools import pairwise
from math import log
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from funtree.data.decimals import Integers
from funtree.grow.design import Design
from funtree.grow.ridge import Path, Problem, Regression
from funtree.kernels.ridge import add_line_gains
from funtree.kernels.tally import MISSING_RANK, ROW, Floats, Keys, Settings
from funtree.routing.spans import Indices
from funtree.support.jit import runner

_FINALISTS = 4
_MOST_LINES = 32  # the features in which lines are tried, those with the largest terms first
_MOST_MOVES = 10


class Limits(NamedTuple):
    """What each side of a split must hold."""

    rows: int
    weight: int
    weights: Integers  # of the node's rows

    def allow(self, order: Indices, cuts: Indices) -> Indices:
        cuts = cuts[(self.rows <= cuts) & (cuts <= len(order) - self.rows)]
        if not self.weight:
            return cuts
        running = np.cumsum(self.weights[order])
        lighter = np.minimum(running[cuts - 1], running[-1] - running[cuts - 1])
        return np.asarray(cuts[lighter >= self.weight])


class Ordering(NamedTuple):
    """A node's rows in some order of a feature's cells, and where they may be cut."""

    feature: int
    order: Indices
    cuts: Indices
    log_choices: float  # how many splits the feature offers
    groups: Indices | None = None  # of levels that may come in any order: the edges between them


class Cut(NamedTuple):
    """The first `place` rows of an ordering go one way. A higher `score` is better."""

    ordering: Ordering
    place: int
    score: float


class _Fitted(NamedTuple):
    cut: Cut
    paths: tuple[Path, Path]
    penalty: float


class Search(NamedTuple):
    """The search at one node. `keys` has each feature's rows in order, numbered within the node."""

    design: Design
    fit: Regression
    keys: Keys
    nominal: list[bool]
    min_levels: list[int]  # by feature: a level with fewer rows goes with the missing cells
    settings: Settings
    limits: Limits

    def best(self) -> Cut | None:
        problem = Problem.of(self.fit.node, self.fit.residual, self.design.steps())
        residual, lines = problem.values[:, 0].copy(), self._lines()
        proposed = (self._proposed(feature, lines, residual) for feature in range(len(self.keys)))
        if not (cuts := [cut for cut in proposed if cut]):
            return None
        whole = problem.products(np.arange(len(residual)))
        finalists = nlargest(_FINALISTS, cuts, key=attrgetter("score"))
        best = max((_fitted(problem, whole, cut) for cut in finalists), key=lambda f: f.cut.score)
        for _ in range(_MOST_MOVES):
            moved = self._moved(problem, best)
            if (
                moved is None
                or (found := _fitted(problem, whole, moved)).cut.score <= best.cut.score
            ):
                break
            best = found
        odds = best.cut.score + problem.deviance(whole[0, 0]) - 2 * log(len(cuts))
        return best.cut if odds > 0 else None

    def _lines(self) -> Floats:
        """A column in standard units for each feature. A category is stood for by its term."""
        node, terms = self.fit.node, self.fit.node.terms(self.fit.standard)
        sizes = node.mean((terms - node.mean(terms)) ** 2)
        # Levels whose effects cancel exactly may still differ within each side of a split.
        levels = np.where(np.ptp(terms, axis=0) > 0, terms, node.columns - node.columns[0])
        is_known = node.columns != self.design.starts[:-1]
        lines = np.where(node.scales.spread > 0, node.values * is_known, levels)
        lines = lines[:, np.argsort(-sizes, kind="stable")[:_MOST_LINES]]
        lines -= node.mean(lines)
        spreads = np.sqrt(node.mean(lines**2))
        return np.ascontiguousarray(lines / np.where(spreads, spreads, np.inf))

    def _proposed(self, feature: int, lines: Floats, residual: Floats) -> Cut | None:
        """A feature's best cut, by what a line on each side saves in units of the variance."""
        weight, add = self.fit.node.weight, runner(add_line_gains, work=self.design.steps())
        variance, best = self.fit.node.mean(residual**2), None
        for ordering in self._orderings(feature, lines, residual):
            if not len(cuts := ordering.cuts):
                continue
            left, right = np.zeros((2, len(cuts)))
            backwards = ordering.order[::-1].copy(), len(residual) - cuts[::-1]
            for (order, wanted), gains in ((ordering.order, cuts), left), (backwards, right):
                add(order, wanted, lines, residual, weight, np.zeros((4, lines.shape[1])), gains)
            gains = left + right[::-1]
            score = gains.max() / variance - 2 * ordering.log_choices
            if best is None or score > best.score:
                best = Cut(ordering, int(cuts[gains.argmax()]), score)
        return best

    def _orderings(self, feature: int, lines: Floats, residual: Floats) -> Iterator[Ordering]:
        order, ranks = self.keys[feature] & ROW, self.keys[feature] >> 32
        if ranks[0] == ranks[-1]:
            return
        cuts = np.flatnonzero(ranks[1:] != ranks[:-1]) + 1
        if self.nominal[feature]:
            yield from self._of_levels(feature, order, cuts, lines, residual)
            return
        allowed, missing = self.limits.allow, len(order) - cuts[-1]
        ways = [(order, cuts)]
        if ranks[-1] == MISSING_RANK:  # those rows may go with the least cells too
            ways.append((np.roll(order, missing), cuts[:-1] + missing))
        choices = log(sum(len(each) for _, each in ways))
        yield from (Ordering(feature, way[0], allowed(*way), choices) for way in ways)

    def _of_levels(
        self, feature: int, order: Indices, cuts: Indices, lines: Floats, residual: Floats
    ) -> Iterator[Ordering]:
        """Levels by their mean residual, and by their slope in the column where slopes differ."""
        edges = np.concatenate([[0], cuts, [len(order)]])
        is_pooled = np.diff(edges) < self.min_levels[feature]
        if is_pooled.any():
            is_pooled[-1] |= self.keys[feature][-1] >> 32 == MISSING_RANK
            order = order[np.argsort(np.repeat(is_pooled, np.diff(edges)), kind="stable")]
            edges = np.cumsum([0, *np.diff(edges)[~is_pooled], np.diff(edges)[is_pooled].sum()])
        if (count := len(edges) - 1) < 2:
            return
        if self.settings.one_against_rest or count == 2:
            for start, end in list(pairwise(edges.tolist()))[count == 2 :]:
                if end - start >= self.limits.rows:
                    first = np.roll(order, -start)
                    allowed = self.limits.allow(first, np.array([end - start]))
                    yield Ordering(feature, first, allowed, log(count))
            return
        levels = Ordering(feature, order, edges[1:-1], (count - 1) * log(2), edges)
        w, r, z = self.fit.node.weight[order, None], residual[order, None], lines[order]
        weighted = w * z
        n, missed, total, squares, products = (
            np.add.reduceat(each, edges[:-1])
            for each in (w, w * r, weighted, weighted * z, weighted * r)
        )
        yield self._sorted(levels, (missed / n).ravel())
        if z.size:
            covariances, variances = products - total * missed / n, squares - total**2 / n + 1
            column = (covariances**2 / variances).sum(axis=0).argmax()
            yield self._sorted(levels, covariances[:, column] / variances[:, column])

    def _sorted(self, levels: Ordering, by_group: Floats) -> Ordering:
        assert levels.groups is not None
        turns, sizes = np.argsort(by_group, kind="stable"), np.diff(levels.groups)
        edges = np.append(0, np.cumsum(sizes[turns]))
        shifts = np.repeat(levels.groups[turns] - edges[:-1], sizes[turns])
        order = levels.order[np.arange(len(shifts)) + shifts]
        return levels._replace(
            order=order, cuts=self.limits.allow(order, edges[1:-1]), groups=edges
        )

    def _moved(self, problem: Problem, best: _Fitted) -> Cut | None:
        """The cut of the same feature that best suits the two sides' regressions, if it is new."""
        left, right = (problem.misses(problem.solution(each, best.penalty)) for each in best.paths)
        ordering, dearer = best.cut.ordering, left - right
        if (edges := ordering.groups) is not None:
            by_group = np.add.reduceat(dearer[ordering.order], edges[:-1])
            ordering = self._sorted(ordering, by_group / np.diff(edges))
        if not len(ordering.cuts):
            return None
        place = ordering.cuts[np.cumsum(dearer[ordering.order])[ordering.cuts - 1].argmin()]
        return None if edges is None and place == best.cut.place else Cut(ordering, int(place), 0)


def _fitted(problem: Problem, whole: Floats, cut: Cut) -> _Fitted:
    """The cut with a regression on each side. Its score is 2 × its log-likelihood and prior."""
    left, right = np.split(cut.ordering.order, [cut.place])
    smaller = problem.products(np.sort(left if len(left) <= len(right) else right))
    sums = (smaller, whole - smaller)[:: 1 if len(left) <= len(right) else -1]
    paths = problem.path(sums[0], len(left)), problem.path(sums[1], len(right))
    penalty, deviance = problem.likeliest(*paths)
    return _Fitted(cut._replace(score=-deviance - 2 * cut.ordering.log_choices), paths, penalty)
