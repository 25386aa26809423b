"""Presorting, and the sums that are put off."""

from fractions import Fraction
from math import inf, nan

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree.data.columns import Numbers
from funtree.grow import sums, training
from funtree.grow.sorted_once import sorted_once, subset
from funtree.kernels.tally import MISSING_RANK, ROW


@pytest.mark.parametrize(
    "cells",
    [
        [0.5, -0.25, 3e200, -1e-320, 1e-320],
        [0.0, -0.0, inf, -inf, nan, -nan, 0.5],
        1 + np.arange(5000) * 2.0**-52,  # which differ only in the bits that a row takes over
        -1 - np.arange(5000) * 2.0**-52,
        [3, -7, nan],
        [-1, 0, 1e-20],  # whose distances from the least are whole numbers
        [2.0**60, 2.0**60 + 256],
        [1, 2, inf],
        [nan],
    ],
)
@pytest.mark.parametrize("rows", [100, 2047, 2048])
def test_keys_are_in_order_of_value_and_then_of_row(cells, rows):
    values = np.random.default_rng(0).choice(cells, rows).astype(float)
    (keys,) = training.presorted([Numbers("x", values)], np.arange(rows), threads=1)
    order = np.argsort(values, kind="stable")
    assert (keys & ROW).tolist() == order.tolist()
    ranks, known = keys >> 32, values[order][~np.isnan(values[order])]
    assert (ranks[len(known) :] == MISSING_RANK).all()
    assert np.sign(np.diff(ranks[: len(known)])).tolist() == (known[1:] > known[:-1]).tolist()


TARGETS = st.floats(-1e30, 1e30) | st.sampled_from([0.1, 1 / 3, -0.0, 1e23, 1000000.1])


@given(st.lists(TARGETS, min_size=1, max_size=12), st.integers(1, 3), st.booleans())
def test_every_prediction_is_the_exact_mean_rounded_once(y, min_leaf, weighted):
    weight = [0.1 + row / 7 for row in range(len(y))] if weighted else [1] * len(y)
    data = ft.dataset({"x": range(len(y))}, target=y, task="regression")
    tree = ft.cart(data.with_weights(weight if weighted else None), min_leaf=min_leaf)
    predicted, leaves = ft.predict(tree, data).tolist(), ft.leaf_ids(tree, data)
    for row, leaf in enumerate(leaves):
        own = [
            (Fraction(repr(weight[i])), Fraction(repr(y[i])))
            for i in np.flatnonzero(leaves == leaf)
        ]
        mean = sum(w * target for w, target in own) / sum(w for w, _ in own)
        assert repr(predicted[row]) == repr(float(mean))


def test_a_full_tree_predicts_without_scaling_its_long_decimals(monkeypatch):
    sizes = []

    def counting(scale):
        return lambda column: sizes.append(len(column)) or scale(column)

    monkeypatch.setattr(training, "scaled", counting(training.scaled))
    monkeypatch.setattr(sums, "scaled_digits", counting(sums.scaled_digits))
    y = np.random.default_rng(0).normal(size=50) * 100
    data = ft.dataset({"x": range(50)}, target=y)
    tree = ft.cart(data)
    assert ft.predict(tree, data).tolist() == y.tolist()
    assert 50 not in sizes
    assert tree.stats.total == sum(Fraction(repr(each)) for each in y.tolist())
    assert ft.laws.additive(tree) is None
    assert sizes.count(50) == 1


@pytest.mark.parametrize(("long", "weighted"), [(slice(None), True), (slice(1), False)])
def test_work_shared_among_subsets_changes_none_of_their_trees(long, weighted, monkeypatch):
    monkeypatch.setattr(training, "is_loaded", lambda: True)
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=2400), rng.integers(9, size=2400), np.full(2400, nan)])
    x[rng.random(x.shape) < 0.1] = nan
    y = 1000000 + rng.integers(3, size=2400) / 10
    y[long] += rng.random(2400)[long]
    data = ft.dataset(x, target=y).with_weights(rng.integers(3, size=2400) if weighted else None)
    rows, again = np.arange(2400) % 2 == 1, rng.random(1200) < 0.9
    shared, plain = subset(subset(sorted_once(data), rows), again), data.take(rows).take(again)
    assert shared == plain
    assert evolve(shared).sorting is None
    assert shared.target.scaled is not None
    assert (
        training.kernel_targets(training.training(shared))
        == training.kernel_targets(training.training(plain))
    ).all()
    own = training.training(shared)
    found, expected = shared.sorting.keys(), training.presorted(plain.features, own.source, 1)
    assert (found & ROW == expected & ROW).all()
    assert ft.cart(shared, max_depth=6) == ft.cart(plain, max_depth=6)
