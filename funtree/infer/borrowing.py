"""How noisy each leaf is, and how likely each label, with small leaves borrowing from ancestors.

A leaf of a few rows always looks quiet and pure. So each node counts `strength` more rows, which
are like its parent. Only the tree's own stats are read, and never the rows that it is calibrated
on, so a poor estimate here costs width and not coverage.
"""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from funtree.core.stats import Counts, Moments, Stats
from funtree.core.tree_table import TreeTable
from funtree.core.verdicts import Verdict
from funtree.infer.predict import proportions
from funtree.support.numbers import nearest

T = TypeVar("T", float, NDArray[np.float64])

_NOISE_STRENGTH = 60
_SHARE_STRENGTH = 10
_LEAST_SCALE = 1e-9  # of the root's, since scores are divided by a scale


def leaf_shares(table: TreeTable) -> Iterator[NDArray[np.float64]]:
    """Each leaf's probability of each label."""

    def own(counts: Counts) -> NDArray[np.float64]:
        return np.array(proportions(counts.mass if counts.n else counts.odds))

    n = table.stats.each(lambda counts: nearest(counts.n), np.float64)
    return _borrowed(table, n, table.stats.each(own), _SHARE_STRENGTH)


def leaf_scales(table: TreeTable) -> NDArray[np.float64]:
    """The standard deviation of each leaf's residuals, as a share of the root's.

    A node lends the noise that its leaves leave, and not the differences between them. Each leaf
    fits one row exactly, so for each leaf one more row counts at the node's whole variance.
    """
    nodes = list(table.stats)
    total, unit = _squared_error(nodes[0])
    if not total:
        return np.ones(len(table.leaves))
    whole = np.array([nearest(a * unit, b * total) for a, b in map(_squared_error, nodes)])
    n = np.array([nearest(each.n) for each in nodes])
    left, leaves = table.totals(whole[table.leaves]), table.totals(1)
    with np.errstate(invalid="ignore", divide="ignore"):
        noise = np.where(n, (left + whole * np.minimum(leaves / n, 1)) * n[0] / n, 0)
    scales = list(_borrowed(table, n, np.sqrt(noise).tolist(), _NOISE_STRENGTH))
    return np.maximum(scales, _LEAST_SCALE)


def _squared_error(stats: Stats) -> tuple[int, int]:
    """Of a node's own prediction, whatever objective chose it, as an exact ratio."""
    if stats.objective is not None and stats.equation is None and isinstance(stats, Moments):
        stats = stats.with_verdict(Verdict(stats.prediction))
    return stats.error_ratio()


def _borrowed(
    table: TreeTable, n: NDArray[np.float64], estimates: Iterable[T], strength: int
) -> Iterator[T]:
    """The leaves' estimates, after each node's has been drawn towards its parent's."""
    trust = n / (n + strength)
    parents: list[T] = []  # one for each node that is still to be visited
    for arity, kept, own in zip(table.arities.tolist(), trust.tolist(), estimates, strict=True):
        estimate = kept * own + (1 - kept) * parents.pop() if parents else own
        parents += [estimate] * arity
        if not arity:
            yield estimate
