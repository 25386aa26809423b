"""Growth under objectives on numbers, and under monotone constraints."""

from fractions import Fraction
from itertools import combinations
from math import log

import numpy as np
import pandas as pd
import pytest

import funtree as ft
from funtree import objectives
from funtree.support.jit import forcing
from tests.objectives.naive import ON_NUMBERS

FOR_TWO = {
    "plain": None,
    "matrix": objectives.matrix({(True, False): 10}),
    "balanced": objectives.balanced,
    "priors": objectives.priors({True: 0.2}),
    "brier": objectives.brier,
    "log_loss": objectives.log_loss,
}
TRENDS = {"x": +1, "grade": -1, "flag": +1}


def mixed(seed, size=30):
    """Incomplete columns of every kind, a count that follows them loosely, and perhaps weights."""
    rng = np.random.default_rng(seed)
    x, kind, grade = rng.integers(7, size=size), *rng.integers(4, size=(2, size))
    missing = rng.random((3, size)) < 0.15
    frame = pd.DataFrame(
        {
            "x": np.where(missing[0], np.nan, x),
            "kind": np.where(missing[1], None, np.array(list("abcd"), object)[kind]),
            "grade": pd.Categorical.from_codes(np.where(missing[2], -1, grade), list("zyxw"), True),
            "flag": rng.random(size) < 0.5,
        }
    )
    y = rng.poisson(1 + x % 5 + 2 * (kind % 2) + (3 - grade) % 3) / 10
    return frame, y, rng.integers(1, 30, size) / 4 if seed % 2 else None


def least_loss(name, rows):
    """What (target, weight) rows lose by the best constant, less what no split could change."""
    if name == "poisson":
        n, events = sum(w for _, w in rows), sum(w * y for y, w in rows)
        return -events * log(events / n) if events else 0
    q = 0.5 if name == "absolute" else 0.8
    return min(sum(w * max(q * (y - p), (q - 1) * (y - p)) for y, w in rows) for p, _ in rows)


def divisions(data, categories):
    """Every allowed way to send rows left, as a mask."""
    for name in data.names:
        cells = data.column(name).cells()
        order = "zyxw".index if name == "grade" else None
        seen = sorted(set(cells) - {None}, key=order)
        groups = [seen[:k] for k in range(1, len(seen))]
        if name == "kind":
            sizes = range(1, min(2, len(seen)) if categories == "one" else len(seen))
            groups = [group for k in sizes for group in combinations(seen, k)]
        for group in [seen, *groups, *([None, *group] for group in groups)]:
            yield np.array([cell in group for cell in cells])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", ON_NUMBERS)
def test_each_split_leaves_the_least_loss(name, seed):
    frame, y, weight = mixed(seed)
    data = ft.dataset(frame, target=y, weight=weight, objective=ON_NUMBERS[name])
    least, categories = 1 + seed // 2, "one" if seed % 3 == 2 else "subsets"

    def lost(part):
        weights = [1] * len(part) if weight is None else part.weights.cells()
        return least_loss(name, list(zip(part.target.cells(), weights, strict=True)))

    pending = [(ft.cart(data, min_leaf=least, categories=categories), data)]
    while pending:
        node, part = pending.pop()
        ways = [
            way for way in divisions(part, categories) if least <= way.sum() <= len(way) - least
        ]
        assert bool(node.children) == bool(ways and len(set(part.target.cells())) > 1)
        if node.children:
            stump = ft.with_children(node, [ft.Leaf(child.stats) for child in node.children])
            went = np.array(
                [ft.explain(stump, row).stats is node.left.stats for row in part.rows()]
            )
            sides = part.take(went), part.take(~went)
            best = min(lost(part.take(way)) + lost(part.take(~way)) for way in ways)
            assert sum(map(lost, sides)) == pytest.approx(best, abs=1e-9)
            pending += zip(node.children, sides, strict=True)


def test_mostly_equal_targets_do_not_make_a_chain():
    x = np.arange(200.0)
    data = ft.dataset({"x": x, "y": (x % 50 > 46) * (x > 100)}, task="regression")
    tree = ft.cart(data.with_objective(objectives.absolute))
    assert ft.loss(tree) == 0 and ft.depth(tree) < 5


def test_a_criterion_chooses_the_splits_and_the_objective_the_verdicts():
    frame, y, _ = mixed(0)
    data = ft.dataset(frame, target=y, objective=objectives.absolute)
    plain = ft.cart(data.with_objective(None))
    assert ft.cart(data, criterion="squared_error") == ft.refit(plain, data=data) != ft.cart(data)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", [*FOR_TWO, "squared", *ON_NUMBERS])
def test_every_tree_on_the_path_is_monotone(name, seed):
    frame, y, weight = mixed(seed, size=70)
    target, objective = (y > 0.4, FOR_TWO[name]) if name in FOR_TWO else (y, ON_NUMBERS.get(name))
    data = ft.dataset(frame, target=target, weight=weight, objective=objective)

    def broken(tree, **options):
        shipped = ft.model(tree, data=data)
        return any(
            ft.monotonicity_violation(shipped, feature=f, increasing=t > 0, missing=True, **options)
            for f, t in TRENDS.items()
        )

    tree = ft.cart(data, monotone=TRENDS)
    assert broken(ft.cart(data)) and ft.loss(tree) < ft.costs.error(tree.stats)
    assert not any(broken(step.tree) for step in ft.pruning_path(tree))
    assert name not in FOR_TWO or not broken(tree, decision=True)
    assert ft.laws.optimal(ft.pruning_path(tree)) is None
    assert ft.laws.additive(tree) is None and ft.from_json(ft.to_json(tree)) == tree
    assert ft.loss(ft.refit(tree, data=data, keep_predictions=True)) == pytest.approx(ft.loss(tree))


@pytest.mark.parametrize("seed", range(4))
def test_a_monotone_split_is_the_best_that_keeps_to_its_trend_and_bounds(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(8, size=(60, 2))
    y = x[:, 0] + 3 * np.sin(x[:, 1]) + 2 * rng.normal(size=60)

    def check(node, at, low, high):
        assert node.stats.prediction == pytest.approx(np.clip(y[at].mean(), low, high))
        if not node.children:
            return
        errors = {}
        for f, cut in ((k, cut) for k in range(2) for cut in np.unique(x[at, k])[:-1]):
            left, right = y[at & (x[:, f] <= cut)], y[at & (x[:, f] > cut)]
            if f or low <= left.mean() <= right.mean() <= high:
                errors[f, cut] = left.var() * len(left) + right.var() * len(right)
        assert sum(ft.costs.error(c.stats.bare) for c in node.children) == pytest.approx(
            min(errors.values())
        )
        went = x[:, int(node.feature[1])] <= node.test.threshold
        a, b = (child.stats.prediction for child in node.children)
        edge = a + (b - a) * went[at].mean()
        check(node.left, at & went, low, edge if node.feature == "x0" else high)
        check(node.right, at & ~went, edge if node.feature == "x0" else low, high)

    tree = ft.cart(ft.dataset(x, target=y), monotone={"x0": +1})
    assert any(leaf.stats.verdict for leaf in ft.leaves(tree))
    check(tree, np.ones(60, bool), -np.inf, np.inf)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", ["squared", *ON_NUMBERS])
def test_compiling_threads_and_row_order_change_nothing(name, seed):
    frame, y, weight = mixed(seed, size=120)
    data = ft.dataset(frame, target=y, weight=weight, objective=ON_NUMBERS.get(name))
    shuffled = data.take(np.random.default_rng(0).permutation(len(data)))
    with forcing(compiled=False):
        tree = ft.cart(data, monotone=TRENDS)
    with forcing(compiled=True):
        assert ft.cart(shuffled, monotone=TRENDS, threads=2) == tree


def test_min_leaf_may_be_a_share_of_the_rows():
    frame, y, _ = mixed(0, size=70)
    data = ft.dataset(frame, target=y)
    assert ft.cart(data, min_leaf=0.1) == ft.cart(data, min_leaf=7) != ft.cart(data, min_leaf=8)
    assert ft.cart(data, min_leaf=Fraction(1, 9)) == ft.cart(data, min_leaf=8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"kind": 1}}, "'kind' cannot be monotone, as its categories have no order"),
        ({"monotone": {"grades": 1}}, "did you mean 'grade'"),
        ({"monotone": {"x": "up"}}, "trend of 'x' must be"),
        ({"monotone": [1, 0]}, "must be a mapping"),
        ({"monotone": {"x": 1}}, "numbers or two classes"),
        ({"min_leaf": 1.5}, "or a share below 1"),
    ],
)
def test_what_cannot_be_grown_is_refused(options, message):
    frame, y, _ = mixed(0)
    with pytest.raises(ValueError, match=message):
        ft.cart(ft.dataset(frame, target=y, task="classification"), **options)
