"""How well probabilities order the rows, and how near they are to the rates that come about."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from funtree.support.figures import figure, fixed
from funtree.support.table import Record, Table

Scores: TypeAlias = Mapping[float, list[float]]  # by probability, the weight of misses and of hits


class Point(NamedTuple):
    """A point of the ROC curve: what comes of predicting the label from this probability up."""

    threshold: float
    false_positive_rate: float
    true_positive_rate: float

    def record(self) -> Record:
        return self._asdict()

    def cells(self) -> Record:
        return {name.replace("_", " "): figure(value, 4) for name, value in self._asdict().items()}


class Bin(NamedTuple):
    """The rows given a probability above `low` and up to `high`: its mean, and their true rate."""

    low: float
    high: float
    weight: float
    predicted: float
    observed: float

    def record(self) -> Record:
        return self._asdict()

    def cells(self) -> Record:
        return {
            "probability": f"{figure(self.low, 3)} to {figure(self.high, 3)}",
            "n": figure(self.weight),
            "predicted": fixed(self.predicted),
            "observed": fixed(self.observed),
        }


def scores_of(cases: Iterable[tuple[float, bool, float]]) -> Scores:
    """Cases, each a probability, whether it came true and a weight, by probability."""
    scores: dict[float, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for probability, hit, weight in cases:
        scores[probability][hit] += weight
    return dict(scores)


def roc(scores: Scores) -> Table[Point]:
    """From predicting it for no row to doing so for all; empty unless there are hits and misses."""
    thresholds = sorted(scores, reverse=True)
    running = np.cumsum([[0, 0], *map(scores.__getitem__, thresholds)], axis=0)
    if not running[-1].all():
        return Table(())
    return Table(map(Point, [np.inf, *thresholds], *(running / running[-1]).T.tolist()))


def area(curve: Iterable[Point]) -> float:
    """The area under a curve, in which tied rows count half."""
    return sum((x1 - x0) * (y0 + y1) / 2 for (_, x0, y0), (_, x1, y1) in pairwise(curve))


def calibration(scores: Scores, bins: int) -> Table[Bin]:
    """Bins of equal width, but for those that are empty."""
    edges = [step / bins for step in range(bins + 1)]
    sums = np.zeros((bins, 3))
    for p, (misses, hits) in scores.items():
        sums[bisect_left(edges, p, 1, bins) - 1] += misses + hits, p * (misses + hits), hits
    found = zip(pairwise(edges), sums.tolist(), strict=True)
    return Table(Bin(*span, n, expected / n, hits / n) for span, (n, expected, hits) in found if n)
