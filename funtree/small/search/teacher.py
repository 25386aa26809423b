"""A random forest, and the rows that it makes up and labels for a small tree to learn from.

Low in a tree few rows are left, and a search fits their noise. A forest is steadier there. Rows
that it puts close together swap half of their cells, which gives new rows that could have been
real, and it labels those with its probabilities.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from funtree.core.stats import Counts, Moments
from funtree.core.verdicts import Verdict
from funtree.grow.judging import predicting
from funtree.grow.training import Training
from funtree.kernels.histograms import AMOUNTS, Binned, Rows
from funtree.kernels.tally import Floats, Ints
from funtree.routing.spans import Spans
from funtree.small.search.binning import Sample, real_values
from funtree.small.search.coding import Coded
from funtree.small.search.forest import Forest

_MATCHMAKERS = 10  # trees that say what is close
_REACH = 30  # how far apart two rows may be, in the order of a tree's leaves
_FAINT = 0.1  # a smaller share of one of many classes is rounded at random, to this or to nothing
_SHARP = 3  # the power to which shares of the votes are raised, among many classes
_STRENGTH = 20  # a node of this many rows goes half way to the teacher


class Lessons(NamedTuple):
    """The made-up rows' number and weight, as multiples of the real rows'."""

    rows: int
    weight: float


# Among many classes a small tree is short of leaves more than of rows. It has less to learn from a
# teacher, and more to gain from the search that fewer rows leave time for.
_USUAL, _AMONG_MANY = Lessons(3, 4), Lessons(1, 1.5)


def counts_errors(rows: Training) -> bool:
    """Whether there are classes, and no objective but to name the right one."""
    return bool(rows.classes) and rows.data.objective is None


def with_lessons(table: Coded, real: Sample, seed: int) -> Sample:
    """The real rows, and after them the made-up ones."""
    random, count = np.random.default_rng(seed), len(real.weight)
    many = table.rows.classes > 2
    lessons = _AMONG_MANY if many else _USUAL
    made = min(max(6_000, lessons.rows * count), 40_000, 100 * count)
    parents = np.sort(np.resize(random.permutation(count), made))
    partners = _partners(Forest(table, real, random), parents, random)
    swapped = random.random((len(real.ranks), made)) < 0.5
    ranks = np.hstack(
        [real.ranks, np.where(swapped, real.ranks[:, partners], real.ranks[:, parents])]
    )
    shares = Forest(table, real, random, ranks).predictions(np.arange(count, count + made))
    if counts_errors(table.rows):  # any other objective needs honest probabilities
        shares = _sharpened(shares)
    if many:
        shares = _thinned(shares, random)
    row, slot = np.nonzero(shares if many else np.ones_like(shares))
    weight = real.weight[parents] * (
        lessons.weight * real.weight.sum() / real.weight[parents].sum()
    )
    return Sample(
        ranks,
        np.append(real.weight, weight),
        np.append(real.row, row + count),
        np.append(real.slot, slot),
        np.append(real.value, shares[row, slot]),
    )


def _partners(forest: Forest, parents: Ints, random: np.random.Generator) -> Rows:
    lineups = np.array([forest.lineup() for _ in range(_MATCHMAKERS)])
    tree = random.integers(_MATCHMAKERS, size=len(parents))
    distance = random.integers(1, _REACH + 1, len(parents)) * random.choice([-1, 1], len(parents))
    place, last = lineups.argsort(axis=1)[tree, parents] + distance, lineups.shape[1] - 1
    return np.asarray(lineups[tree, (last - np.abs(last - np.abs(place))).clip(min=0)])


def _sharpened(shares: Floats) -> Floats:
    """A forest scatters votes over classes that are not in doubt, which would blur the search."""
    if shares.shape[1] == 1:  # that of the second of two classes
        return np.asarray(shares**2 / (shares**2 + (1 - shares) ** 2))
    raised = shares**_SHARP
    return np.asarray(raised / raised.sum(axis=1, keepdims=True))


def drawn_to_teacher(
    stats: Sequence[Moments], sets: Sequence[Rows], real: Spans, rows: Training, table: Binned
) -> list[Moments]:
    """Shrink each node's mean towards that of its made-up rows, the more if its own are few."""
    ends = real_values(rows)[[0, -1]]
    low, high = (int(target) / rows.scale for target in rows.target[[0, -1]])
    strength = Fraction(_STRENGTH * int(rows.weight.sum()), rows.denominator * len(rows))

    def said(own: Moments, among: Rows) -> float:
        if not len(made := among[among >= len(rows)]):
            return float(own.prediction)
        mean = table.amount.take(made).sum() / table.weight.take(made).sum()
        place, trust = np.interp(mean, ends, [0, 1]), float(own.n / (own.n + strength))
        return float(trust * own.prediction + (1 - trust) * ((1 - place) * low + place * high))

    return predicting(stats, list(map(said, stats, sets)), rows, real)


def votes(sets: Sequence[Rows], table: Binned, classes: int) -> list[Floats]:
    """The weight of each class in each set of rows, real and made up together."""
    if classes == 2:
        sums = ((table.weight.take(rows).sum(), table.amount.take(rows).sum()) for rows in sets)
        return [np.array([weight - second, second]) for weight, second in sums]
    firsts = table.first_entry.astype(np.int64)

    def summed(rows: Rows) -> Floats:
        ends, counts = firsts[rows + 1], firsts[rows + 1] - firsts[rows]
        own = (ends - counts.cumsum()).repeat(counts) + np.arange(counts.sum())  # their entries
        return np.asarray(np.bincount(table.place[own] - AMOUNTS, table.amount[own], classes))

    return list(map(summed, sets))


def overruled(own: Counts, votes: Floats) -> Counts:
    """A node's few real rows may favour a class by luck. It says the one with most votes."""
    if votes[own.heaviest] == votes.max():
        return own
    shares = [Fraction(int(each), int(votes.sum())) for each in votes]
    return own.with_verdict(Verdict(own.labels[int(votes.argmax())], shares))


def _thinned(shares: Floats, random: np.random.Generator) -> Floats:
    """Round faint shares without bias, so that each row has few entries."""
    faint = np.where(shares < _FAINT, shares, 0)
    grains = np.floor(np.cumsum(faint, axis=1) / _FAINT + random.random((len(shares), 1)))
    rounded = shares - faint + np.diff(grains, axis=1, prepend=0) * _FAINT
    return np.asarray(rounded / rounded.sum(axis=1, keepdims=True))
