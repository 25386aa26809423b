"""How much each feature, taken alone, says about the target.

A feature of categories parts the rows by value, and an ordered feature at its best threshold.
Missing cells are a part of their own. The figures describe the rows, whatever their objective.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import TypeVar, cast

import numpy as np
from attrs import evolve, frozen

from funtree import costs
from funtree.core.bulk import trusted
from funtree.core.questions import AtMost
from funtree.core.stats import Counts, Stats
from funtree.core.values import Value
from funtree.costs import ONE
from funtree.data.columns import Categories, Column, is_nominal
from funtree.data.dataset import Dataset
from funtree.data.decimals import Integers
from funtree.errors import whole
from funtree.grow.candidates import Contingency, contingency, value_edges
from funtree.grow.cuts import questions_between
from funtree.grow.gain_table import FeatureGain, GainTable
from funtree.grow.presort import presorted
from funtree.grow.sums import Groups, as_stats, group_sums, weight_of
from funtree.grow.training import Training, blank_tally, float_targets, float_weights, training
from funtree.kernels.binary import Sample, Settings
from funtree.kernels.column import best_cut, bits_by_value
from funtree.kernels.tally import Keys
from funtree.stage import stage
from funtree.support.jit import runner
from funtree.support.numbers import Number, exact, non_negative

__all__ = ["FeatureGain", "GainTable", "gains", "keep_features"]

T = TypeVar("T")

_FEW_VALUES = 32  # up to this many, every cut is weighed exactly; above it, those that scans pick
_EXACT_LOGS = 5000  # an exact logarithm is slow, and only ids under fractional weights need more


@stage
def gains(data: Dataset, /) -> GainTable:
    """Each feature's information gain, split information, gain ratio and Gini indices.

    >>> from funtree.data.read import example
    >>> house = gains(example("loan15"))["有自己的房子"]
    >>> round(house.gain, 6), house.gini["是"]
    (0.419973, Fraction(4, 15))
    """
    study = _Study(training(data))
    entropy = float(study.before / study.root.n) if study.rows.classes else None
    return GainTable(tuple(map(study.figures, data.features)), entropy)


@stage
def keep_features(data: Dataset, /, *, min_gain: Number = 0, top: int | None = None) -> Dataset:
    """The Dataset with only the `top` features whose gain is at least `min_gain`, in their order.

    >>> from funtree.data.read import example
    >>> [column.name for column in keep_features(example("loan15"), top=2).features]
    ['有自己的房子', '信贷情况']
    """
    least = non_negative("min_gain", min_gain)
    most = None if top is None else whole("top", top, least=1)
    gain = [feature.gain for feature in gains(data)]
    strong = [i for i in range(len(gain)) if exact(gain[i]) >= least]
    kept = sorted(sorted(strong, key=lambda i: -gain[i])[:most])
    return evolve(data, features=tuple(data.features[i] for i in kept))


@frozen(eq=False)
class _Study:
    """The rows of positive weight, and their impurity before any split."""

    rows: Training

    @cached_property
    def total(self) -> Integers:
        everything = Groups(np.arange(len(self.rows)), np.array([0, len(self.rows)]))
        return group_sums(self.rows, everything)

    @cached_property
    def root(self) -> Stats:
        return as_stats(self.rows, self.total)[0]

    @cached_property
    def before(self) -> Fraction:
        return (costs.entropy if self.rows.classes else costs.error)(self.root)

    def figures(self, column: Column) -> FeatureGain:
        (keys,) = presorted([column], self.rows.source, threads=1)
        ordered, edges = not is_nominal(column), value_edges(keys)
        if ordered and len(edges) > _FEW_VALUES:
            edges = np.unique([0, *self.likely_cuts(keys, edges[-1]), edges[-1]])
        table = contingency(self.rows, column, keys, edges)
        if ordered:
            threshold, parts, left = self.by_threshold(table)
        else:
            threshold, (parts, left) = None, self.by_level(table)
        if len(parts) > _EXACT_LOGS and self.rows.data.weights is not None:
            bits, spent = map(Fraction, self.scan(bits_by_value, keys, entropy=True))
            classes = self.rows.classes
            gain = (
                max(self.before / self.root.n - bits, Fraction()) if classes else self.gain(parts)
            )
        else:
            gain, spent = self.gain(parts), self.information(parts)
        ratio = gain / spent if spent else 0
        figures = column.name, float(gain), float(spent), float(ratio), ordered, threshold
        return FeatureGain(*figures, *((left, {}) if self.rows.classes else ({}, left)))

    def by_level(self, table: Contingency) -> tuple[Integers, dict[Value, Fraction]]:
        """A part for each level, and the impurity left by setting each apart."""
        column = cast("Categories", table.column)
        values = [column.levels[code] for code in column.codes[table.lowest].tolist()]
        parts = np.vstack([table.sums, table.gaps]) if table.has_gaps else table.sums
        return parts, dict(zip([*values, None], self.set_apart(parts), strict=False))

    def by_threshold(self, table: Contingency) -> tuple[Value, Integers, dict[Value, Fraction]]:
        """The threshold of most gain, its parts, and the impurity left by the best tests."""
        known, gaps = table.sums.sum(axis=0), table.gaps
        missing = {None: self.set_apart(gaps[None])[0]} if table.has_gaps else {}
        below = np.cumsum(table.sums[:-1], axis=0)
        if not len(below):
            return None, np.stack([known, gaps]), missing
        partitions = np.stack([below, known - below, np.broadcast_to(gaps, below.shape)], axis=1)
        best = max(range(len(below)), key=lambda cut: self.gain(partitions[cut]))
        sides = [below, below + gaps] if table.has_gaps else [below]
        least, cut = min(
            (figure, cut) for side in sides for cut, figure in enumerate(self.set_apart(side))
        )
        return _threshold(table, best), partitions[best], {_threshold(table, cut): least} | missing

    def gain(self, parts: Integers) -> Fraction:
        """The information gain of a partition, or the share of the squared error it removes."""
        if not self.before:
            return Fraction()
        cost, unit = (
            (costs.entropy, self.root.n) if self.rows.classes else (costs.error, self.before)
        )
        stats = as_stats(self.rows, parts)
        times, distinct = Counter(map(id, stats)), {id(part): part for part in stats}
        # Each term is rounded, since the denominators of an exact sum would multiply.
        left = sum(cost(part) * (times[key] * ONE) // unit for key, part in distinct.items())
        return max(round(self.before / unit - Fraction(left, ONE), 30), Fraction())

    def information(self, parts: Integers) -> Fraction:
        """The entropy of the partition itself, in bits."""
        weights = weight_of(self.rows, parts).tolist()
        return costs.entropy(trusted(Counts, range(len(weights)), weights, None)) / sum(weights)

    def set_apart(self, parts: Integers) -> Sequence[Fraction]:
        """For each part, the Gini index or the squared error left by parting it from the rest."""
        cost, unit = (costs.gini, self.root.n) if self.rows.classes else (costs.error, 1)
        own, rest = as_stats(self.rows, parts), as_stats(self.rows, self.total - parts)
        distinct = {id(part): (part, others) for part, others in zip(own, rest, strict=True)}
        figures = {key: sum(map(cost, pair)) / Fraction(unit) for key, pair in distinct.items()}
        return [figures[id(part)] for part in own]

    def likely_cuts(self, keys: Keys, known: int) -> list[int]:
        """The cut that gains most among the known cells, and the one that `cart` would make."""
        purest = self.scan(best_cut, keys, entropy=False)
        if self.rows.classes or known < len(keys):
            return [purest, self.scan(best_cut, keys[:known], entropy=True)]
        return [purest]

    def scan(self, kernel: Callable[..., T], keys: Keys, *, entropy: bool) -> T:
        """Run a kernel on one column. A numeric target has no entropy, and uses squared error."""
        rows, classes = self.rows, self.rows.classes
        weighted = rows.data.weights is not None
        settings = Settings(classes, entropy and classes > 0, weighted, False, 1, 2, 1)
        tally, seen = blank_tally(len(rows), classes), np.zeros((2, classes), dtype=np.int64)
        run = runner(kernel, work=4 * len(rows) * len(rows.data.features))
        return run(keys, self.sample, settings, tally, seen)

    @cached_property
    def sample(self) -> Sample:
        rows, unused = self.rows, np.empty(0, dtype=np.int32)
        by_row = rows.label, float_targets(rows), float_weights(rows)
        return Sample(np.empty((0, 0), dtype=np.int64), rows.nominal, *by_row, unused)


def _threshold(table: Contingency, cut: int) -> Value:
    (test,) = questions_between(table.column, table.highest[[cut]], table.lowest[[cut + 1]])
    if isinstance(test, AtMost):
        return test.threshold
    return cast("Categories", table.column).levels[len(test.left) - 1]
