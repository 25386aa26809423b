"""Growing: crowded columns, monotone labels, limits, interruption, and trees of one leaf."""

import numpy as np
import pytest

import funtree as ft
from tests.large.folders import both, written


def job_titles(rows, seed, *, effect=0):
    """Titles drawn from 2,000 by Zipf's law, beside a noisy target that follows some numbers."""
    random = np.random.default_rng(seed)
    chances = 1 / np.arange(1, 2001)
    title, x = random.choice(2000, rows, p=chances / chances.sum()), random.normal(size=(3, rows))
    y = x[0] + 0.7 * (x[1] > 0) + 0.5 * x[2] * (x[0] > 0) + 2 * random.normal(size=rows)
    y += effect * random.normal(size=2000)[title]
    numbers = {f"x{i}": x[i].round(2) for i in range(3)}
    return numbers | {"title": np.char.mod("t%d", title), "y": y.round(3)}


def held_out_score(table, **options):
    data, tested = ft.dataset(table, **options), np.arange(len(table["y"])) >= 3000
    scores = ft.cross_validate(data.take(~tested), grow=ft.cart(min_leaf=5), folds=5)
    return ft.score(ft.select(scores), data.take(tested))


def test_titles_cost_less_than_a_standard_error_and_are_used_if_they_matter():
    tables = [job_titles(4000, seed) for seed in range(6)]
    without = [held_out_score(table, ignore="title") for table in tables]
    error = np.std(without, ddof=1) / len(without) ** 0.5
    assert np.mean([held_out_score(table) for table in tables]) > np.mean(without) - error
    table = job_titles(4000, 0, effect=2)
    assert held_out_score(table) > held_out_score(table, ignore="title") + 0.1


def test_titles_cost_the_search_little():
    data, tested = job_titles(6000, 0), np.arange(6000) >= 3000
    with_titles, without = (
        ft.score(ft.search(each.take(~tested), max_leaves=16, taught=False)[16], each.take(tested))
        for each in (ft.dataset(data), ft.dataset(data, ignore="title"))
    )
    assert with_titles > without - 0.025


@pytest.mark.parametrize(("stalls", "leaves"), [(1, 2), (0, 4)])
def test_a_column_with_rare_levels_is_pooled_at_each_node(tmp_path, stalls, leaves):
    # Each shop has eight rows, but only four on either side of the first split. A stall has one.
    shop = np.append(np.arange(320) % 40, 40 + np.arange(stalls))
    wet = np.arange(len(shop)) >= 160
    table = {"wet": wet, "shop": np.char.mod("s%d", shop), "y": 100.5 * wet + shop % 2}
    for data in both(written(tmp_path, table, [100]), 4000):
        assert ft.leaf_count(ft.cart(data)) == leaves
        assert ft.leaf_count(ft.cart(data, min_level=1)) == 4
