"""What a leaf's rows are worth as evidence: their effective size, and how skewed they are.

Weighted rows count as Kish's effective size, (Σw)² / Σw². That assumes that the weights are
unrelated to the target. The size by design assumes nothing: it is whichever gives the mean the
standard error that the rows show, √Σw²(y - m)² / Σw. A leaf takes the smaller. Under an exposure
it takes the second, since a longer exposure gives a steadier rate.

A leaf's interval misses chiefly when its rows lack a heavy label or a long tail, and then they do
not show what they lack. So a leaf also goes by what the others show.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from fractions import Fraction
from math import fsum, sqrt
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from funtree.core.stats import Moments
from funtree.core.stats_column import Positions
from funtree.data.columns import Categories
from funtree.data.decimals import Integers, scaled
from funtree.infer.holdout import HeldRows, added, weights_by
from funtree.support.numbers import Exact, nearest

_EVIDENT = 3  # standard errors, beyond which a skewness is not put down to chance


class Sample(NamedTuple):
    """A leaf's rows: their effective size, and for a numeric target, their moments and skewness."""

    size: float
    moments: Moments | None = None
    skewness: float = 0.0


class PowerSums(NamedTuple):
    """Sums over rows of weight w and target y, which add up over blocks."""

    by_leaf: Integers  # Σw, Σw²; for numbers also Σw³, Σwy, Σw²y, Σw³y, and so on for y² and y³
    by_label: Counter[tuple[int, int, int]]  # Σw and Σw², by leaf, label and power

    def __add__(self, other: Any) -> "PowerSums":
        return PowerSums(*added(self, other))


def power_sums(rows: HeldRows, leaf: Positions, count: int) -> PowerSums:
    """Those of some rows, given the leaf of each and the number of leaves."""
    w = rows.weights if rows.float_weights is None else rows.weights.astype(object)
    if isinstance(target := rows.data.target, Categories):
        cells, cell = np.unique(target.codes.astype(int) * count + leaf, return_inverse=True)
        by_label = {
            (key % count, key // count, power): total
            for power in (1, 2)
            for key, total in zip(
                cells.tolist(), weights_by(cell, w**power, len(cells)), strict=True
            )
        }
        return PowerSums(
            np.stack([weights_by(leaf, w**k, count) for k in (1, 2)]), Counter(by_label)
        )
    numerators, unit = scaled(target)
    y, powers = numerators.astype(object), [w, w**2, w**3]
    sums = [weights_by(leaf, each, count) for each in powers]
    for k in (1, 2, 3):
        powers = [each * y for each in powers[-1 if k == 3 else 0 :]]
        sums += (weights_by(leaf, each, count) / Fraction(unit**k) for each in powers)
    return PowerSums(np.stack(sums), Counter())


def samples_of(sums: PowerSums, *, is_rate: bool = False) -> list[Sample]:
    """Each leaf's sample. If the target `is_rate`, the weights are exposures."""
    leaves = sums.by_leaf.T.tolist()
    if len(sums.by_leaf) == 2:
        return [Sample(float(size)) for size in _class_sizes(leaves, sums.by_label)]
    samples, scatters = zip(*(_of_numbers(each, is_rate) for each in leaves), strict=True)
    return _with_evident_skewness(samples, scatters)


def _class_sizes(
    leaves: Sequence[Sequence[int]], by_label: Counter[tuple[int, int, int]]
) -> list[Fraction]:
    """The least size for the rate of any of a leaf's labels.

    Let a label have the share p, and let its Σw² / Σw be r times that of the other rows. The size
    by design is then Kish's times (pr + 1 - p) / (r - pr + p). A leaf of one label takes the median
    r of the leaves that show one.
    """
    kish = [Fraction(weight**2, squares or 1) for weight, squares in leaves]
    if all(weight == squares for weight, squares in leaves):
        return kish
    shares, ratios = {}, defaultdict[int, dict[int, Fraction]](dict)
    for (leaf, label, power), own in by_label.items():
        if power == 1:
            (weight, squares), own_squares = leaves[leaf], by_label[leaf, label, 2]
            shares[leaf, label] = Fraction(own, weight)
            if rest := weight - own:
                ratios[label][leaf] = Fraction(own_squares * rest, own * (squares - own_squares))
    usual, sizes = {label: median(each.values()) for label, each in ratios.items()}, kish.copy()
    for (leaf, label), p in shares.items():
        r = ratios[label].get(leaf, usual.get(label, Fraction(1)))
        sizes[leaf] = min(sizes[leaf], kish[leaf] * (p * r + 1 - p) / (r - p * r + p))
    return sizes


def _of_numbers(sums: Sequence[Exact], is_rate: bool) -> tuple[Sample, Exact]:
    """A leaf's sample with its own skewness, and Σw²(y - m)²."""
    w, w2, w3, wy, w2y, w3y, wy2, w2y2, w3y2, w3y3 = sums
    moments, m = Moments(w, wy, wy2), Fraction(wy, w or 1)
    kish, scatter = Fraction(w**2, w2 or 1), w2y2 - m * (2 * w2y - m * w2)
    if not scatter:
        return Sample(float(kish), moments), 0
    by_design, cubes = (wy2 - m * wy) * w / scatter, w3y3 - m * (3 * w3y2 - m * (3 * w3y - m * w3))
    size = by_design if is_rate else min(kish, by_design)
    skewness = sqrt(size * cubes**2 / scatter**3)
    return Sample(float(size), moments, -skewness if cubes < 0 else skewness), scatter


def _with_evident_skewness(samples: Sequence[Sample], scatters: Sequence[Exact]) -> list[Sample]:
    """Each leaf takes its own skewness or that of all together, whichever evident one is larger."""

    def evident(skewness: float, size: float) -> float:
        return skewness if skewness**2 * size > 6 * _EVIDENT**2 else 0.0  # its variance is 6 / size

    most = max(scatters) or 1
    parts = [  # of the sum of the residuals' cubes, for each unit of skewness
        (nearest(scatter / most) ** 1.5 / sqrt(each.size), each)
        for scatter, each in zip(scatters, samples, strict=True)
        if scatter
    ]
    pooled = 0.0
    if whole := fsum(part for part, _ in parts):
        pooled = evident(
            fsum(part * each.skewness for part, each in parts) / whole,
            whole**2 / fsum(part**2 / each.size for part, each in parts),
        )
    return [
        each._replace(skewness=max(evident(each.skewness, each.size), pooled, key=abs))
        for each in samples
    ]
