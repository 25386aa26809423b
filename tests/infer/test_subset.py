import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree import strategies
from funtree.core.conditions import Condition
from funtree.strategies.drawing import quiet_dataset
from tests import grids

DATA = ft.dataset({"x": [1, 2, 3], "w": [0, 1, 2], "y": ["a", "b", "a"]}, weight="w")


def check_rows(tree, columns, count):
    data = quiet_dataset(columns, list(range(count)), task="regression")
    rows = [{name: cells[i] for name, cells in columns.items()} for i in range(count)]
    for rule in ft.rules(tree):
        expected = [i for i, row in enumerate(rows) if rule.covers(row)]
        assert ft.subset(data, where=rule).target.cells() == expected


@given(grids.cases())
def test_a_rule_selects_the_rows_that_it_covers(case):
    features, tree = case
    rows = grids.grid(features)
    check_rows(tree, {name: [row[name] for row in rows] for name in features}, len(rows))


@given(strategies.trees(kinds=strategies.KINDS, max_leaves=6), st.data())
def test_on_every_kind_of_column(tree, data):
    rows = data.draw(st.lists(strategies.rows_for(tree), min_size=1, max_size=6))
    check_rows(tree, {name: [row[name] for row in rows] for name in rows[0]}, len(rows))


def test_a_leaf_gets_back_its_training_rows():
    data = ft.example("loan15")
    for rule in ft.rules(ft.id3(data)):
        assert ft.cart(ft.subset(data, where=rule), max_depth=0).stats == rule.stats


@pytest.mark.parametrize(
    "form", [list, pd.Series, pl.Series, lambda m: pd.Series(m, dtype="boolean")]
)
def test_masks(form):
    chosen = ft.subset(where=form([False, True, True]))(DATA)
    assert (chosen.target.cells(), chosen.weights.cells()) == (["b", "a"], [1, 2])


@pytest.mark.parametrize("mask", [[False, False, False], [True, False, False]])
def test_a_subset_without_weight_is_refused_where_it_is_used(mask):
    chosen = ft.subset(DATA, where=mask)
    assert len(chosen) == sum(mask)
    for use in (ft.gains, ft.cart):
        with pytest.raises(ft.DataError, match="no rows"):
            use(chosen)


def test_a_condition_alone():
    assert ft.subset(DATA, where=Condition("x", above=2)).target.cells() == ["a"]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ([True], "3 rows"),
        ([0, 1, 2], "only True and False"),
        ([True, None, False], "only True and False"),
        ("x > 1", "not this str"),
        (Condition("z"), "'z'"),
    ],
)
def test_refusals(where, message):
    with pytest.raises(ft.DataError, match=message):
        ft.subset(DATA, where=where)


def test_an_empty_subset_takes_an_empty_mask():
    empty = ft.subset(ft.example("lenses"), where=[False] * 24)
    assert ft.subset(empty, where=[]) == empty


def test_regions_and_lists_of_conditions():
    data = ft.dataset({"x": [1, 2, 3, None], "c": ["a", "b", "a", "b"], "y": [1.5, 2, 3, 4]})
    middle, a = Condition("x", at_least=2, below=3), Condition("c", among={"a"})
    for where, rows in (middle, 1), (~middle, 3), (middle | a, 3), ([~middle, a], 2), (a & ~a, 0):
        assert len(ft.subset(data, where=where)) == rows


def test_a_condition_tells_apart_levels_that_differ_in_case():
    with pytest.warns(ft.DataWarning):
        data = ft.dataset({"c": ["a", "A", "b"], "y": [1.5, 2, 3]})
    assert len(ft.subset(data, where=Condition("c", among={"a"}))) == 1
