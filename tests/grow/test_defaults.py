"""Default settings on tables and weights that would mislead a naive builder."""

from fractions import Fraction
from math import inf
from pathlib import Path

import numpy as np
import pytest

import funtree as ft
from funtree.support.jit import runner

NEAR_ID = Path(__file__).parents[1] / "inputs" / "near-id.csv"


def held_out_r2(data, grow=ft.cart):
    tested = np.arange(len(data)) % 3 == 0
    return ft.score(ft.select(ft.cross_validate(data.take(~tested), grow=grow)), data.take(tested))


def test_a_column_of_nearly_unique_names_does_not_drown_the_others():
    data = ft.read(NEAR_ID)
    (crowded,) = (each.name for each in data.schema.values() if len(each.levels) > 32)
    without = held_out_r2(ft.read(NEAR_ID, ignore=crowded))
    assert held_out_r2(data) > without - 0.05 > held_out_r2(data, ft.cart(min_level=1))


def test_common_levels_of_a_crowded_column_still_count():
    common = [f"shop {i}" for i in range(10) for _ in range(20)]
    rare = [f"stall {i}" for i in range(40)]
    labels = ["odd" if int(name[-1]) % 2 else "even" for name in common] + ["even"] * 40
    tree = ft.cart(ft.dataset({"place": common + rare, "y": labels}))
    assert (ft.leaf_count(tree), ft.loss(tree)) == (2, 0)
    assert ft.predict_one(tree, {"place": "new"}) == "even"


def test_c45_takes_heavy_rows_as_the_rows_repeated():
    table = {"x": range(1, 7), "y": list("aaabbb")}
    heavy = ft.c45(ft.dataset(table, weight=[1000] * 6))
    assert heavy == ft.c45(ft.dataset(table).take(np.arange(6).repeat(1000)))
    assert ft.leaf_count(heavy) == 2


@pytest.mark.parametrize("total", [1, 5, 40])
def test_weights_that_are_shares_are_not_read_as_cases(total):
    random = np.random.default_rng(0)
    x = random.random((400, 2))
    plain = ft.dataset(x, target=(x[:, 0] > 0.5) ^ (random.random(400) < 0.1))
    shares = plain.with_weights([total / 400] * 400)
    for method in (
        lambda data: ft.prune_pessimistic(ft.c45(data), data=data),
        lambda data: ft.prune_pessimistic(ft.cart(data), data=data),
    ):
        expected = method(plain)
        assert ft.leaf_count(expected) > 1
        assert ft.counterexample(method(shares), expected) is None
    with pytest.raises(ValueError, match="data="):
        ft.prune_pessimistic(ft.cart(shares))


@pytest.mark.parametrize("builder", [ft.cart, ft.c45(min_cases=Fraction(1, 2))])
@pytest.mark.parametrize(("x", "y"), [([1, 2**60 + 1, inf], "aab"), ([-inf, 2**60 + 1, 3], "baa")])
def test_a_threshold_beside_infinity_separates_and_saves(builder, x, y):
    table = {"x": x * 4, "y": list(y) * 4}
    tree = builder(ft.dataset(table))
    assert ft.predict(ft.from_json(ft.to_json(tree)), table).tolist() == table["y"]


def test_weights_that_average_a_case_need_no_table_to_be_pruned():
    random = np.random.default_rng(0)
    x = random.random((400, 2))
    y = (x[:, 0] > 0.5) ^ (random.random(400) < 0.1)
    tree = ft.cart(ft.dataset(x, target=y, weight=2 * random.random(400)))
    assert 1 < ft.leaf_count(ft.prune_pessimistic(tree)) < ft.leaf_count(tree)


@pytest.mark.parametrize("builder", [ft.cart(threads=1), ft.c45])
def test_a_deep_tree_is_grown_in_calls_between_which_ctrl_c_is_heard(builder, monkeypatch):
    calls = []

    def interrupted(kernel, **options):
        def run(*arguments):
            calls.append(kernel)
            if len(calls) == 3:
                raise KeyboardInterrupt
            return runner(kernel, **options)(*arguments)

        return run

    for module in ("cart", "multiway"):
        monkeypatch.setattr(f"funtree.grow.{module}.runner", interrupted)
    x = np.arange(60_000)
    with pytest.raises(KeyboardInterrupt):
        builder(ft.dataset({"x": x, "y": x // 30 % 2 == 0}))
