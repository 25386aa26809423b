"""Whether new rows fall into a tree's leaves as its training rows did, and if not, where and why.

The population stability index of leaves with shares p before and q now is Σ (q − p) ln(q / p). A
leaf's share is the product of the shares of the branches on the way to it, so the logarithm is a
sum over those. The index thus divides exactly among the splits, and a split gets a part only if it
sends its own rows in new proportions. That is where a shift enters.

Two samples of one population differ too, the more if leaves are many or rows are few. So the index
comes with the figure that sampling alone reaches, and a leaf or a split has moved only if a test
says so, which allows for the number of tests.
"""

from collections.abc import Callable, Iterator
from operator import attrgetter
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from funtree.core.branches import branch_conditions, path_finder
from funtree.core.counted import check_counts
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import tree_table
from funtree.core.stats_column import Positions
from funtree.core.tree_table import TreeTable
from funtree.data.digests import missing_share
from funtree.errors import DataError, TreeError, option
from funtree.infer.arrivals import Arrivals, arrivals, weight_unit
from funtree.infer.drift_report import ColumnDrift, Drift, LeafDrift, SplitDrift
from funtree.infer.novelty import Novelty
from funtree.infer.premises import table_cells
from funtree.objectives.plain import Floats
from funtree.stage import stage
from funtree.support.numbers import nearest
from funtree.support.table import Table

_CHANCE = 0.01  # of a false alarm, among all the leaves or all the splits
_DRAWS, _FEWEST_DRAWS, _DRAWN_LEAVES = 1000, 20, 1_000_000


@stage
def drift(tree: TreeOrModel, /, data: Any, *, baseline: Any = None) -> Drift:
    """How new rows differ from the training rows, by the population stability index over leaves.

    `data` is anything that `predict` takes, or a Scan, and needs no target. If a Model was trained
    with a column of weights, the new rows are weighted by that column too. `baseline` gives other
    rows to compare with, in place of the tree's own counts. All rows then count equally.

    >>> from funtree import cart, dataset
    >>> tree = cart(dataset({"x": [1, 9] * 50, "y": ["a", "b"] * 50}))
    >>> found = drift(tree, {"x": [1] * 90 + [9] * 10})
    >>> round(found.psi, 3), found.drifted, found.splits[0].branch
    (0.879, True, 'x <= 5 or missing')
    """
    check_comparable(tree, has_baseline=baseline is not None)
    before = None if baseline is None else arrivals(tree, baseline, weighed=False)
    return drift_from(tree, arrivals(tree, data, weighed=baseline is None), before)


def check_comparable(subject: TreeOrModel, *, has_baseline: bool) -> None:
    """Refuse a tree that cannot tell rows apart, or has nothing to compare them with."""
    if not has_baseline:
        instead = "give rows to compare with as " + option("baseline")
        check_counts(subject, "drift", instead=instead)
    if not tree_of(subject).children:
        raise TreeError(
            "drift compares the leaves' shares of the rows, and a tree of one leaf has them all, "
            "whatever they are: watch these rows with a tree that has splits"
        )


class _Flow(NamedTuple):
    """The weight through each node, and its share of the whole once no leaf is empty."""

    weights: Floats
    shares: Floats


def drift_from(subject: TreeOrModel, found: Arrivals, baseline: Arrivals | None) -> Drift:
    """`drift`, once all the rows have been counted."""
    table = tree_table(tree_of(subject))
    leaves = table.leaves
    if baseline is None:
        counted = table.stats.take(leaves).each(lambda stats: nearest(stats.n), float)
    elif not (counted := baseline.weights[leaves]).any():
        raise DataError("the baseline has no rows")
    unit, squares = weight_unit(subject), _settled(found.squares[leaves])
    counted, arrived = _settled(counted) / unit, _settled(found.weights[leaves]) / unit
    if not arrived.any():
        raise DataError("there are no rows of positive weight to compare")
    units_by_node = _row_weights(table.totals(arrived), table.totals(squares))
    units = units_by_node[leaves]
    before, now = (
        _Flow(table.totals(weights), table.totals(shares))
        for weights, shares in zip(
            (counted, arrived), _shares(counted, arrived, units), strict=True
        )
    )
    words = _wording(subject, found)
    return Drift(
        found.novelty.rows,
        float(_index(counted, arrived, units)),
        _noise(counted, arrived, units),
        Table(_leaves(table, before, now, units_by_node, words)),
        Table(sorted(_splits(table, before, now, units_by_node, words), key=lambda s: -s.psi)),
        Table(
            _columns(subject, found.novelty, baseline and baseline.novelty, (counted / units).sum())
        ),
    )


def _settled(totals: Floats) -> Floats:
    """Sums of floats without the last digits, which depend on the order of the rows."""
    return np.array([float(f"{total:.11g}") for total in totals.tolist()])


def _row_weights(weights: Floats, squares: Floats) -> Floats:
    """The weight of one effective row in each node: Σ w² / Σ w, with one usual row added."""
    usual = squares[0] / weights[0]
    return np.asarray((squares + usual**2) / (weights + usual))


def _shares(before: Floats, now: Floats, units: Floats) -> tuple[Floats, Floats]:
    """The leaves' shares. An empty leaf counts half a row, unless it was due less than that."""
    totals = [np.maximum(each.sum(-1, keepdims=True), 1e-300) for each in (before, now)]
    p, q = before / totals[0], now / totals[1]
    half_p, half_q = (units / 2 / total for total in totals)
    return np.where(p > 0, p, np.minimum(q, half_p)), np.where(q > 0, q, np.minimum(p, half_q))


def _log_ratio(q: Floats, p: Floats) -> Floats:
    return np.asarray(np.log(np.divide(q, p, out=np.ones(q.shape), where=(p > 0) & (q > 0))))


def _index(before: Floats, now: Floats, units: Floats) -> Any:
    p, q = _shares(before, now, units)
    return ((q - p) * _log_ratio(q, p)).sum(-1)


def _noise(counted: Floats, arrived: Floats, units: Floats) -> float:
    """The index that as many new rows of the same population exceed with the chance `_CHANCE`.

    The tree's counts are a sample too, so each draw first takes true shares that could give them.
    """
    random = np.random.default_rng(0)
    draws = max(min(_DRAWS, _DRAWN_LEAVES // len(counted)), _FEWEST_DRAWS)
    true = random.gamma(np.maximum(counted / units, 0.5), size=(draws, len(counted)))
    rows = max(round((arrived / units).sum()), 1)
    drawn = random.multinomial(rows, true / true.sum(axis=1, keepdims=True))
    return float(np.quantile(_index(counted, drawn * units, units), 1 - _CHANCE))


def _moved(
    before: Floats, now: Floats, units: Floats, parts: Positions, wholes: Positions, tests: int
) -> Any:
    """Whether each part's share of its whole has changed, by the G-test with Bonferroni's bound."""
    inside = np.stack([before[parts], now[parts]])
    outside = (np.stack([before[wholes], now[wholes]]) - inside).clip(min=0)
    observed = np.stack([inside, outside])
    total = np.maximum(observed.sum((0, 1)), 1e-300)
    expected = observed.sum(0, keepdims=True) * (observed.sum(1, keepdims=True) / total)
    g = 2 * (observed * _log_ratio(observed, expected)).sum((0, 1))
    critical = NormalDist().inv_cdf(_CHANCE / 2 / max(tests, 1)) ** 2
    return g / np.maximum(units[parts], units[wholes]) > critical


class _Words(NamedTuple):
    """By position, the conditions on the way to a node, and the last of them."""

    rule: Callable[[int], str]
    branch: Callable[[int], str]


def _wording(subject: TreeOrModel, found: Arrivals) -> _Words:
    table, known = tree_table(tree_of(subject)), table_cells(subject).besides(found.irregular)
    conditions = branch_conditions(table)
    path_to = path_finder(table, conditions)
    return _Words(
        lambda node: known.premises(path_to(node).values()) or "all rows",
        lambda node: known.premises([conditions[node]]),
    )


def _leaves(
    table: TreeTable, before: _Flow, now: _Flow, units: Floats, words: _Words
) -> Iterator[LeafDrift]:
    leaves = table.leaves
    moved = _moved(before.weights, now.weights, units, leaves, 0 * leaves, len(leaves))
    parts = (now.shares - before.shares) * _log_ratio(now.shares, before.shares)
    for leaf, node in enumerate(leaves.tolist()):
        p, q = (float(each.weights[node] / each.weights[0]) for each in (before, now))
        yield LeafDrift(leaf, words.rule(node), p, q, float(parts[node]), bool(moved[leaf]))


def _splits(
    table: TreeTable, before: _Flow, now: _Flow, units: Floats, words: _Words
) -> Iterator[SplitDrift]:
    """Those that moved. The two branches of a binary split are one test."""
    children, parents = table.heads, table.parents[table.heads]
    tests = len(children) - int(np.count_nonzero(table.arities == 2))
    moved = _moved(before.weights, now.weights, units, children, parents, tests)
    ratios = _log_ratio(now.shares, before.shares)
    by_branch = (now.shares - before.shares)[children] * (ratios[children] - ratios[parents])
    parts = np.bincount(parents, by_branch, len(table))
    features = dict(zip(table.inner.tolist(), map(attrgetter("feature"), table.tests), strict=True))
    for node in np.unique(parents[moved]).tolist():
        below = table.children_of(node)
        p, q = (each.weights[below] / each.weights[node] for each in (before, now))
        gained = int((q - p).argmax())
        where = table.address(node), features[node], words.rule(node), words.branch(below[gained])
        yield SplitDrift(*where, float(p[gained]), float(q[gained]), float(parts[node]))


def _columns(
    subject: TreeOrModel, new: Novelty, baseline: Novelty | None, size: float
) -> Iterator[ColumnDrift]:
    """Those with news. `size` is the effective number of the rows that these are compared with."""
    for name, counts in new.columns.items():
        feature, missing = counts.feature, counts.filled + counts.missing
        if feature.gaps is None and counts.new < new.rows:
            continue  # a bare tree does not know what training met, but it met something
        unseen = counts.new - (counts.missing if feature.kind and not feature.gaps else 0)
        usual = missing_share(subject, name) if feature.gaps else None
        if feature.gaps and baseline:
            usual = (baseline.columns[name].filled + baseline.columns[name].missing) / baseline.rows
        if feature.gaps and missing < new.rows:
            missing *= usual is not None and _rose(usual, size, missing, new.rows, len(new.columns))
        if missing or unseen or counts.outside:
            span = feature.range if feature.gaps is not None else None
            cells = missing, unseen, counts.outside, counts.categories
            yield ColumnDrift(name, *cells, span, usual)


def _rose(share: float, size: float, count: int, rows: int, tests: int) -> bool:
    """Whether a count among some rows is more than a share, which was seen in `size`, explains."""
    before, now = np.array([share * size, size]), np.array([count, rows], float)
    part, whole = np.array([[0], [1]])
    return count > share * rows and bool(_moved(before, now, np.ones(2), part, whole, tests)[0])
