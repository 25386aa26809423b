"""How much each feature, taken alone, says about the target.

A feature of categories parts the rows by value, and an ordered feature at its best threshold.
Missing cells are a part of their own. The figures describe the rows, whatever their objective.

Every figure comes from `costs`, on the exact sums of the parts. Where there are too many cuts or
parts for that, the builders' own kernels pick the cuts or add up the bits.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from heapq import nsmallest
from typing import Any, TypeVar, cast, final, overload

import numpy as np
from attrs import evolve, field, frozen

from funtree import costs
from funtree.core.bulk import trusted
from funtree.core.questions import AtMost
from funtree.core.stats import Counts, Stats
from funtree.core.values import Value
from funtree.core.wording import format_value
from funtree.costs import ONE
from funtree.data.columns import Categories, Column, is_nominal
from funtree.data.dataset import Dataset
from funtree.data.decimals import Integers
from funtree.errors import DataError, whole
from funtree.grow.candidates import Contingency, contingency, value_edges
from funtree.grow.cuts import questions_between
from funtree.grow.side_sums import PlainSides
from funtree.grow.sums import as_stats, span_sums, weight_of_sums
from funtree.grow.training import (
    Training,
    kernel_sample,
    kernel_targets,
    kernel_weights,
    presorted,
    training,
)
from funtree.kernels.binary import cut_of_column
from funtree.kernels.multiway import bits_by_value
from funtree.kernels.tally import Keys, Sample, Settings, blank_tally
from funtree.objectives.plain import objective_of
from funtree.objectives.terms import predicts_target
from funtree.routing.spans import Spans
from funtree.stage import stage
from funtree.support.figures import figure, fixed
from funtree.support.jit import runner
from funtree.support.numbers import Number, exact, nearest, non_negative
from funtree.support.table import aligned, html_table

T = TypeVar("T")

_FEW_VALUES = 32  # up to this many, every cut is weighed exactly; above it, those that scans pick
_EXACT_LOGS = 5000  # an exact logarithm is slow, and only ids under fractional weights need more
_SHOWN = 4  # tests per feature in a printed table


@final
@frozen
class FeatureGain:
    """One feature's figures. For regression, `gain` is the share of squared error removed.

    `threshold` is where an ordered feature has that gain. `gini` maps each value `a` to the Gini
    index left by asking "is it a?", or an ordered feature's best threshold to the index left by
    asking "is it at most that?". The key `None` asks "is it missing?". For regression,
    `squared_error` takes the place of `gini`.
    """

    feature: str
    gain: float
    split_information: float
    gain_ratio: float
    ordered: bool
    threshold: Value
    gini: Mapping[Value, Fraction] = field(factory=dict, hash=False)
    squared_error: Mapping[Value, Fraction] = field(factory=dict, hash=False)


@final
@frozen(repr=False)
class GainTable(Sequence[FeatureGain]):
    """A `FeatureGain` per feature, by position or name. `entropy` is H(D); `None` for numbers."""

    rows: tuple[FeatureGain, ...]
    entropy: float | None

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[FeatureGain]:
        return iter(self.rows)

    def __contains__(self, item: object) -> bool:
        return any(item in (row, row.feature) for row in self.rows)

    @overload
    def __getitem__(self, key: int | str) -> FeatureGain: ...
    @overload
    def __getitem__(self, key: slice) -> Sequence[FeatureGain]: ...
    def __getitem__(self, key: int | str | slice) -> FeatureGain | Sequence[FeatureGain]:
        if isinstance(key, str):
            return {row.feature: row for row in self.rows}[key]
        return self.rows[key]

    def __repr__(self) -> str:
        lines, title = self._shown()
        return f"{title}\n{aligned(lines)}"

    def _repr_html_(self) -> str:
        return html_table(*self._shown())

    def _shown(self) -> tuple[list[dict[str, Any]], str]:
        title = (
            "gain is the share of the squared error removed"
            if self.entropy is None
            else f"H(D) = {fixed(self.entropy, 6)} bits"
        )
        lines = [
            {"feature": row.feature}
            | {name: Decimal(fixed(bits, 6)) for name, bits in _figures(row).items()}
            | ({"threshold": _threshold_text(row)} if any(r.ordered for r in self) else {})
            | {self._impurity: _summary(row)}
            for row in self.rows
        ]
        return lines, title

    def records(self) -> list[dict[str, Any]]:
        """Flat rows of floats and text, for a DataFrame or JSON, with each best two-way test."""
        return [
            {"feature": row.feature, **_figures(row), "threshold": _threshold_text(row)}
            | dict(zip(("test", self._impurity), _best(row), strict=True))
            for row in self.rows
        ]

    @property
    def _impurity(self) -> str:
        return "squared_error" if self.entropy is None else "gini"


def _figures(row: FeatureGain) -> dict[str, float]:
    return {name: getattr(row, name) for name in ("gain", "split_information", "gain_ratio")}


def _threshold_text(row: FeatureGain) -> str | None:
    return None if row.threshold is None else format_value(row.threshold)


def _tests(row: FeatureGain, most: int) -> list[tuple[str, Fraction]]:
    """The two-way tests that leave the least impurity, best first."""
    left = row.gini or row.squared_error
    sign = "<=" if row.ordered else "="
    return [
        ("is missing" if value is None else f"{sign} {format_value(value)}", left[value])
        for value in nsmallest(most, left, key=left.__getitem__)
    ]


def _best(row: FeatureGain) -> tuple[str | None, float | None]:
    rounded = ((test, nearest(left)) for test, left in _tests(row, 1))
    return next(rounded, (None, None))


def _summary(row: FeatureGain) -> str:
    more = len(row.gini or row.squared_error) - _SHOWN
    shown = (
        f"{test}: {left if row.gini and left.denominator < 1000 else figure(left)}"
        for test, left in _tests(row, _SHOWN)
    )
    return ", ".join(shown) + (f", and {figure(more)} more" if more > 0 else "")


@stage
def gains(data: Dataset, /) -> GainTable:
    """Each feature's information gain, split information, gain ratio and Gini indices.

    >>> from funtree.data.read import example
    >>> house = gains(example("loan15"))["有自己的房子"]
    >>> round(house.gain, 6), house.gini["是"]
    (0.419973, Fraction(4, 15))
    """
    rows = training(data)
    if objective_of(data).actions:
        raise DataError("gains are of a target's classes or amounts, and rewards have neither")
    if not predicts_target(data.objective):
        raise DataError(
            f"gains are of the target as it stands, which {data.objective} does not predict: "
            "use the importances of a tree"
        )
    root = _Root(rows)
    entropy = float(root.impurity / root.stats.n) if root.rows.classes else None
    return GainTable(tuple(map(root.figures, data.features)), entropy)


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
class _Root:
    """The rows of positive weight, as one node whose splits are measured."""

    rows: Training

    @cached_property
    def total(self) -> Integers:
        return span_sums(self.rows, Spans.of_all(len(self.rows)))

    @cached_property
    def stats(self) -> Stats:
        return as_stats(self.rows, self.total)[0]

    @cached_property
    def impurity(self) -> Fraction:
        return (costs.entropy if self.rows.classes else costs.error)(self.stats)

    def figures(self, column: Column) -> FeatureGain:
        (keys,) = presorted([column], self.rows.source, threads=1)
        ordered, edges = not is_nominal(column), value_edges(keys)
        if ordered and len(edges) > _FEW_VALUES:
            edges = np.unique([0, *self.likely_cuts(keys, edges[-1]), edges[-1]])
        table = contingency(PlainSides(self.rows), column, keys, edges)
        if ordered:
            threshold, parts, left = self.by_threshold(table)
        else:
            threshold, (parts, left) = None, self.by_level(table)
        if len(parts) > _EXACT_LOGS and self.rows.data.weights is not None:
            bits, spent = map(Fraction, self.scan(bits_by_value, keys, entropy=True))
            gained = max(self.impurity / self.stats.n - bits, Fraction())
            gain = gained if self.rows.classes else self.gain(parts)
        else:
            gain, spent = self.gain(parts), self.information(parts)
        ratio = gain / spent if spent else 0
        figures = column.name, float(gain), float(spent), float(ratio), ordered, threshold
        return FeatureGain(*figures, *((left, {}) if self.rows.classes else ({}, left)))

    def by_level(self, table: Contingency) -> tuple[Integers, dict[Value, Fraction]]:
        """A part for each level, and the impurity left by setting each apart."""
        column = cast("Categories", table.column)
        values = [column.levels[code] for code in column.codes[table.lowest].tolist()]
        parts = np.vstack([table.sums, table.missing]) if table.has_missing else table.sums
        return parts, dict(zip([*values, None], self.set_apart(parts), strict=False))

    def by_threshold(self, table: Contingency) -> tuple[Value, Integers, dict[Value, Fraction]]:
        """The threshold of most gain, its parts, and the impurity left by the best tests."""
        known, missing = table.sums.sum(axis=0), table.missing
        of_missing = {None: self.set_apart(missing[None])[0]} if table.has_missing else {}
        below = np.cumsum(table.sums[:-1], axis=0)
        if not len(below):
            return None, np.stack([known, missing]), of_missing
        partitions = np.stack([below, known - below, np.broadcast_to(missing, below.shape)], axis=1)
        best = max(range(len(below)), key=lambda cut: self.gain(partitions[cut]))
        sides = [below, below + missing] if table.has_missing else [below]
        least, cut = min(
            (figure, cut) for side in sides for cut, figure in enumerate(self.set_apart(side))
        )
        return (
            _threshold(table, best),
            partitions[best],
            {_threshold(table, cut): least} | of_missing,
        )

    def gain(self, parts: Integers) -> Fraction:
        """The information gain of a partition, or the share of the squared error it removes."""
        if not self.impurity:
            return Fraction()
        cost, unit = (
            (costs.entropy, self.stats.n) if self.rows.classes else (costs.error, self.impurity)
        )
        stats = as_stats(self.rows, parts)
        times, distinct = Counter(map(id, stats)), {id(part): part for part in stats}
        # Each term is rounded, since the denominators of an exact sum would multiply.
        left = sum(cost(part) * (times[key] * ONE) // unit for key, part in distinct.items())
        return max(round(self.impurity / unit - Fraction(left, ONE), 30), Fraction())

    def information(self, parts: Integers) -> Fraction:
        """The entropy of the partition itself, in bits."""
        weights = weight_of_sums(self.rows, parts).tolist()
        return costs.entropy(trusted(Counts, range(len(weights)), weights, None)) / sum(weights)

    def set_apart(self, parts: Integers) -> Sequence[Fraction]:
        """For each part, the Gini index or the squared error left by parting it from the rest."""
        cost, unit = (costs.gini, self.stats.n) if self.rows.classes else (costs.error, 1)
        own, rest = as_stats(self.rows, parts), as_stats(self.rows, self.total - parts)
        distinct = {id(part): (part, others) for part, others in zip(own, rest, strict=True)}
        figures = {key: sum(map(cost, pair)) / Fraction(unit) for key, pair in distinct.items()}
        return [figures[id(part)] for part in own]

    def likely_cuts(self, keys: Keys, known: int) -> list[int]:
        """The cut that gains most among the known cells, and the one that `cart` would make."""
        purest = self.scan(cut_of_column, keys, entropy=False)
        if self.rows.classes or known < len(keys):
            return [purest, self.scan(cut_of_column, keys[:known], entropy=True)]
        return [purest]

    def scan(self, kernel: Callable[..., T], keys: Keys, *, entropy: bool) -> T:
        """Run a kernel on one column. A numeric target has no entropy, and uses squared error."""
        rows, classes = self.rows, self.rows.classes
        weighted = rows.data.weights is not None
        settings = Settings(classes, entropy and classes > 0, weighted, False, 1, 2, 1, 1)
        tally, seen = blank_tally(len(rows), classes), np.zeros((2, classes), dtype=np.int64)
        run = runner(kernel, work=4 * len(rows) * len(rows.data.features))
        return run(keys, self.sample, settings, tally, seen)

    @cached_property
    def sample(self) -> Sample:
        rows, no_keys = self.rows, np.empty((0, 0), dtype=np.int64)
        return kernel_sample(rows, no_keys, kernel_targets(rows), kernel_weights(rows))


def _threshold(table: Contingency, cut: int) -> Value:
    (test,) = questions_between(table.column, table.highest[[cut]], table.lowest[[cut + 1]])
    if isinstance(test, AtMost):
        return test.threshold
    return cast("Categories", table.column).levels[len(test.left) - 1]
