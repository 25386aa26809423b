"""The scorer against losses in fractions, a row at a time, on tables made to defeat floats."""

from datetime import date
from fractions import Fraction
from itertools import product
from math import inf, sqrt

import numpy as np
import pytest
from attrs import evolve

import funtree as ft
from funtree import objectives
from funtree.routing import spans
from tests import oracle
from tests.infer.blocks import Blocks
from tests.pruning.cases import grown

PRICES = {("a", "b"): Fraction(1, 10), ("b", "a"): Fraction(3, 10), ("c", "a"): Fraction(2, 10)}
NUMBERS = {
    "small": lambda rng, n: rng.integers(3, size=n),
    "tenths": lambda rng, n: rng.integers(4, size=n) / 10,
    "long": lambda rng, n: rng.normal(size=n),
    "offset": lambda rng, n: (1e10 + rng.integers(4, size=n)) / 10,
    "huge": lambda rng, n: [2**70 + k for k in rng.integers(3, size=n).tolist()],
    "outlier": lambda rng, n: np.where(rng.random(n) < 0.1, 1e30, rng.integers(3, size=n)),
    "two scales": lambda rng, n: rng.integers(3, size=n) + 1e14 * (rng.random(n) < 0.5),
    "tiny": lambda rng, n: rng.choice([0, 1e-120, 2e-120], n),
}
LOSSES = {  # an objective, and its loss in fractions
    "squared": (None, lambda y, node: (y - node.estimate) ** 2),
    "absolute": (objectives.absolute, lambda y, node: abs(y - node.estimate)),
    "quantile": (
        objectives.quantile(0.7),
        lambda y, node: max(7 * (y - node.estimate), 3 * (node.estimate - y)) / 10,
    ),
    "error": (None, lambda y, node: int(y != node.prediction)),
    "matrix": (
        objectives.matrix(PRICES),
        lambda y, node: PRICES.get((y, node.prediction), int(y != node.prediction)),
    ),
    "brier": (
        objectives.brier,
        lambda y, node: sum((p - (k == y)) ** 2 for k, p in zip("abc", node.shares, strict=True)),
    ),
}
WEIGHTS = [
    lambda rng, n: None,
    lambda rng, n: rng.integers(1, 4, n) * 3 / 10,
    lambda rng, n: rng.choice([1 / 3, 2 / 3, 1e-25], n),
]
CASES = [
    *product(NUMBERS, ["squared"]),
    *product(["tenths", "offset", "outlier"], ["absolute", "quantile"]),
    *product(["labels"], ["error", "matrix", "brier"]),
]
cases = pytest.mark.parametrize(("target", "loss"), CASES)


def table(target, loss, seed, rows):
    rng = np.random.default_rng(seed)
    labels = [*"abc", *rng.choice(list("abc"), rows - 3).tolist()]
    return ft.dataset(
        {"x": rng.integers(8, size=rows), "z": rng.integers(3, size=rows)},
        target=labels if target == "labels" else NUMBERS[target](rng, rows),
        task="classification" if target == "labels" else "regression",
        weight=WEIGHTS[seed % 3](rng, rows),
        objective=LOSSES[loss][0],
    )


def losses(tree, data, loss):
    """Each row's weight and loss."""
    weights = [1] * len(data) if data.weights is None else data.weights.cells()
    found = []
    for row, weight in zip(data.rows(), weights, strict=True):
        y = row[data.target.name]
        y = y if isinstance(y, str) else Fraction(str(y))
        found.append((Fraction(str(weight)), LOSSES[loss][1](y, oracle.leaf_for(tree, row).stats)))
    return found


def mean(lost):
    return sum(w * e for w, e in lost) / sum(w for w, _ in lost)


def check(scores, lost_by_step):
    """The figures are close, and the errors are in exactly the order of the true ones."""
    errors, means = [score.error for score in scores], list(map(mean, lost_by_step))
    assert errors == pytest.approx(means, rel=1e-12, abs=0)
    assert list(map(sorted(errors).index, errors)) == list(map(sorted(means).index, means))
    for score, lost, m in zip(scores, lost_by_step, means, strict=True):
        relative = m and sum((w * (e / m - 1)) ** 2 for w, e in lost) / sum(w for w, _ in lost) ** 2
        assert score.se == pytest.approx(float(m) * sqrt(relative), abs=1e-12 * float(m))


@cases
def test_validated_errors_are_ordered_and_tied_as_the_true_ones_are(target, loss):
    for seed in range(9):
        tree, held = ft.cart(table(target, loss, seed, 20)), table(target, loss, seed + 9, 7)
        for subject in tree, ft.best_by_size(tree, max_leaves=5):
            scores = ft.validate(subject, held)
            check(scores, [losses(score.step.tree, held, loss) for score in scores])


@cases
def test_so_are_cross_validated_errors(target, loss):
    folds = np.arange(12) % 3
    for seed in range(6):
        data = table(target, loss, seed, 12)
        scores, weight = ft.cross_validate(data, folds=folds), ft.stats_of(data).n
        lost = [[] for _ in scores]
        for k in range(3):
            path = ft.pruning_path(ft.cart(data.take(folds != k)))
            share = Fraction(path[0].tree.stats.n) / weight
            for step, own in zip((score.step for score in scores), lost, strict=True):
                square = inf if step.until == inf else step.alpha * step.until * share**2
                *_, stand_in = (each.tree for each in path if each.alpha**2 <= square)
                own += losses(stand_in, data.take(folds == k), loss)
        check(scores, lost)


@cases
def test_reduced_error_pruning_is_exact(target, loss):
    for seed in range(6):
        tree, held = ft.cart(table(target, loss, seed, 9)), table(target, loss, seed + 6, 6)
        best = min(
            oracle.subtrees(tree), key=lambda t: (mean(losses(t, held, loss)), ft.leaf_count(t))
        )
        assert ft.prune_reduced_error(tree, held) == best


@cases
def test_blocks_batches_and_row_order_change_no_bit(target, loss, monkeypatch):
    for seed in range(3):
        tree, held = ft.cart(table(target, loss, seed, 20)), table(target, loss, seed + 3, 12)
        stages = [ft.validate, ft.evaluate, ft.score, ft.segments]
        expected = [stage(tree, held) for stage in stages]
        blocks = Blocks([held.part(rows) for rows in ([11], [9, 2, 4, 0], [1, 3, 5, 6, 7, 8, 10])])
        assert [stage(tree, blocks) for stage in stages] == expected
        with monkeypatch.context() as patch:
            patch.setattr(spans, "_BATCH", 4)
            assert [stage(tree, held.take(slice(None, None, -1))) for stage in stages] == expected


@pytest.mark.parametrize("factor", [3, 0.007, 1e200])
def test_scaling_the_weights_changes_no_bit(factor):
    tree, held = ft.cart(table("long", "squared", 0, 20)), table("long", "squared", 3, 12)
    weights = np.arange(12) % 4
    scaled = [float(Fraction(str(factor)) * weight) for weight in weights.tolist()]
    for stage in ft.validate, ft.evaluate:
        assert stage(tree, held.with_weights(scaled)) == stage(tree, held.with_weights(weights))


def test_a_difference_that_every_float_loss_drops_still_decides():
    tree = grown([0, 1], [0, 2])
    for y, leaves in (1e100, 2), (-1e100, 1):  # the leaf predicts 2, and the root 1
        held = ft.dataset({"x": [1], "y": [y]}, task="regression")
        assert ft.leaf_count(ft.select(ft.validate(tree, held))) == leaves
        assert ft.leaf_count(ft.prune_reduced_error(tree, held)) == leaves


def test_the_rows_are_read_again_only_to_settle_a_near_tie():
    def passes(tree, data):
        ft.validate(tree, blocks := Blocks([data]))
        return blocks.passes

    for target, loss in ("long", "squared"), ("labels", "error"):
        assert passes(ft.cart(table(target, loss, 0, 99)), table(target, loss, 3, 99)) == 2
    tie = ft.dataset({"x": [0], "y": [0.5]}, task="regression")
    assert passes(grown([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1]), tie) == 3


def test_methods_that_tie_exactly_differ_by_nothing():
    data = ft.dataset({"x": range(4), "y": [0.3] * 4}, task="regression")
    methods = {"low": lambda _: ft.leaf(0.2), "high": lambda _: ft.leaf(0.4)}
    assert ft.compare(data, methods=methods, folds=2)[1].difference == 0


def test_a_poisson_tie_goes_to_the_smaller_tree():
    data = ft.dataset({"x": [0, 1], "y": [1, 3]}, objective=objectives.poisson)
    tree = ft.cart(data)
    alike = ft.Binary(tree.stats, tree.test, ft.Leaf(tree.stats), ft.Leaf(tree.stats), 0)
    held = ft.dataset({"x": [0, 1, 1], "y": [0.3, 7, 0]}, weight=[0.1, 0.7, 1 / 3])
    assert len({score.error for score in ft.validate(alike, held)}) == 1
    assert ft.prune_reduced_error(alike, held) == ft.Leaf(tree.stats)


@pytest.mark.parametrize("stage", [ft.score, ft.validate, ft.evaluate, ft.prune_reduced_error])
def test_a_malformed_tree_is_refused(stage):
    data = ft.dataset({"x": [0, 2], "y": ["a", "b"]})
    tree, foreign = ft.cart(data), ft.Leaf(ft.Counts(("c", "d"), (0, 1)))
    with pytest.raises(ft.TreeError, match="a node below has"):
        stage(evolve(tree, right=foreign), data)
    by_date = evolve(tree, test=ft.AtMost("x", date(2020, 1, 1)))
    with pytest.raises(ft.TreeError, match="as date and as number"):
        stage(evolve(tree, left=by_date), data)


def test_a_residual_beyond_the_floats_is_still_scored():
    train, held = (
        ft.dataset({"x": [0, 1], "y": [y, -y]}, task="regression") for y in (1.5e308, -1.5e308)
    )
    assert ft.score(ft.cart(train), held) == pytest.approx(-3)
