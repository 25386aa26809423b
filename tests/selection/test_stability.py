"""`stability`, against the very trees that a watched builder gave."""

from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from datetime import date, timedelta
from itertools import permutations
from multiprocessing import get_context

import numpy as np
import pytest
from sklearn.model_selection import KFold

import funtree as ft
from funtree.core.nodes import nodes

ROWS = 48
_random = np.random.default_rng(1)
X, Z = _random.permutation(ROWS), _random.integers(3, size=ROWS)
AMOUNT = (X > 20) * 2 + Z + _random.normal(size=ROWS).round(1)
TABLE = {"x": X, "z": Z, "same": np.zeros(ROWS)}
CLASSES = ft.dataset(TABLE, target=AMOUNT > 2)
WEIGHTS = _random.integers(1, 4, ROWS)
small = ft.cart(max_depth=2, min_leaf=4)


def watched(data, grow=small, **options):
    """The result, and each half with its tree."""
    seen = []

    def spy(rows):
        seen.append((rows, grow(rows)))
        return seen[-1][1]

    return ft.stability(data, grow=spy, repeats=6, **options), seen


def xs(rows):
    return rows.column("x").cells()


def paired_predictions(seen):
    """Both predictions and the weight, for each ordered pair of trees and row that neither saw."""
    trees = [(set(xs(rows)), ft.predict(tree, TABLE)) for rows, tree in seen]
    return np.transpose(
        [
            (a[row], b[row], WEIGHTS[row])
            for (saw_a, a), (saw_b, b) in permutations(trees, 2)
            for row in range(ROWS)
            if X[row] not in saw_a | saw_b
        ]
    )


def test_uses_and_thresholds_are_those_of_the_trees():
    found, seen = watched(CLASSES)
    trees = [tree for _, tree in seen]
    assert found.leaves == tuple(map(ft.leaf_count, trees))
    for use in found.features:
        asking = [[n for n in nodes(t) if n.children and n.feature == use.feature] for t in trees]
        cuts = sorted(max(own, key=lambda n: n.stats.n).test.threshold for own in asking if own)
        assert use.used == len(cuts) / 6 and list(use.thresholds) == cuts
        assert use.at_root == sum(tree.feature == use.feature for tree in trees) / 6
        if cuts:
            cells = TABLE[use.feature]
            assert use.between == pytest.approx(((cells > cuts[0]) & (cells <= cuts[-1])).mean())
    assert [use.feature for use in found.features] == ["x", "z", "same"]


def test_labels_agree_on_the_rows_that_neither_tree_saw():
    found, seen = watched(CLASSES.with_weights(WEIGHTS))
    a, b, weights = paired_predictions(seen)
    assert found.agreement == pytest.approx(np.average(a == b, weights=weights))
    assert 0 < found.agreement < 1 and found.spread is None


def test_numbers_have_a_correlation_and_a_spread():
    found, seen = watched(ft.dataset(TABLE, target=AMOUNT + 1e6, weight=WEIGHTS))
    a, b, weights = paired_predictions(seen)
    covariance = np.cov(a, b, aweights=weights)
    assert found.agreement == pytest.approx(covariance[0, 1] / covariance[0, 0])
    assert found.spread**2 == pytest.approx(np.average((a - b) ** 2 / 2, weights=weights))


def test_thresholds_on_dates_are_dates():
    days = [date(2024, 1, 1) + timedelta(int(x)) for x in X]
    (use,) = ft.stability(
        ft.dataset({"day": days}, target=X > 20), grow=ft.cart, repeats=4
    ).features
    assert date(2024, 1, 15) < use.low <= use.threshold <= use.high < date(2024, 1, 28)
    assert use.between == pytest.approx((use.high - use.low).days / ROWS)


def test_no_row_is_there_twice_to_cross_a_fold_or_to_fill_a_leaf():
    parts = []

    def nested(rows):
        for folds in 3, KFold(3, shuffle=True, random_state=0):
            parts.clear()
            ft.compare(
                rows, methods={"spy": lambda d: parts.append(xs(d)) or small(d)}, folds=folds
            )
            assert [sum(x in part for part in parts) for x in xs(rows)] == [2] * len(rows)
        answers = ft.honest(rows, grow=lambda d: parts.append(xs(d)) or small(d)).tree.stats
        assert answers.n == len(set(xs(rows)) - set(parts[-1])) == len(rows) / 2
        return small(rows)

    _, seen = watched(CLASSES, nested)
    for rows, tree in seen:
        assert rows.weights is None and len(set(xs(rows))) == len(rows) == ROWS / 2
        assert xs(rows) == [x for x in X if x in xs(rows)]
        assert min(leaf.stats.n for leaf in ft.leaves(tree)) >= 4
    assert len({tuple(xs(rows)) for rows, _ in seen}) == 6


def test_groups_are_drawn_whole():
    found, seen = watched(ft.dataset(TABLE | {"site": X // 4}, target=AMOUNT), groups="site")
    assert "site" not in [use.feature for use in found.features]
    for rows, _ in seen:
        assert np.unique(np.array(xs(rows)) // 4, return_counts=True)[1].tolist() == [4] * 6


def test_the_result_depends_on_the_seed_alone():
    data = ft.dataset(TABLE, target=AMOUNT, weight=WEIGHTS / 10)
    measure, reports = ft.stability(grow=small, repeats=4), []
    expected = measure(data, progress=reports.append)
    assert [report.done for report in reports] == [0.25, 0.5, 0.75, 1]
    assert measure(data.take(slice(None, None, -1))) == expected != measure(data, seed=1)
    for pool in ThreadPoolExecutor(2), ProcessPoolExecutor(1, get_context("spawn")):
        with pool:
            assert measure(data, executor=pool) == expected


def test_the_default_builder_prunes_and_the_plot_shows_the_figures():
    found = ft.stability(CLASSES, repeats=2)
    assert max(found.leaves) < min(ft.stability(CLASSES, grow=ft.cart, repeats=2).leaves)
    uses, cuts = ft.plot.stability(found).axes
    assert [bar.get_width() for bar in uses.containers[0]] == [f.used for f in found.features]
    ticks = [start[0] for start, _ in cuts.collections[0].get_segments()]
    assert tuple(ticks) == found.features[0].positions


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"repeats": 1}, "repeats must be a whole number of at least 2"),
        ({"grow": 3}, "grow must be a builder"),
        ({"grow": len}, "grow gave int, not a tree"),
        ({"progress": True}, "progress must be a function"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ft.stability(CLASSES, **options)


def test_copies_of_a_row_are_drawn_together():
    x = np.arange(60).repeat(2)
    _, seen = watched(ft.dataset({"x": x, "y": x % 3 == 0}))
    assert all(xs(rows)[::2] == xs(rows)[1::2] for rows, _ in seen)
