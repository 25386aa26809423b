import pickle
from datetime import date

import numpy as np
import pandas as pd
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree import strategies
from funtree.core.conditions import Condition
from tests import grids, pictures
from tests.samples import binary, chain, leaf, split

A, B = leaf(1, 0), leaf(0, 1)


def words(tree):
    return [rule.in_full() for rule in ft.rules(tree)]


@given(grids.cases())
def test_each_row_has_the_one_rule_of_its_leaf(case):
    features, tree = case
    rules = list(ft.rules(tree))
    assert [rule.stats for rule in rules] == [each.stats for each in ft.leaves(tree)]
    reached = set()
    for row in grids.grid(features):
        (index,) = (i for i, rule in enumerate(rules) if rule.covers(row))
        assert rules[index] == ft.explain(tree, row)
        assert rules[index].prediction == ft.predict_one(tree, row)
        reached.add(index)
    assert reached == {i for i, rule in enumerate(rules) if "impossible" not in str(rule)}


@given(grids.cases())
def test_conditions_are_merged_and_list_only_what_can_arrive(case):
    for rule in ft.rules(case[1]):
        assert len({each.feature for each in rule.conditions}) == len(rule.conditions)
        assert all(each.takes(value) for each in rule.conditions for value in each.among or ())


@given(strategies.trees(kinds=strategies.KINDS, text=st.text(max_size=3)), st.data())
def test_explain_agrees_with_predict_one_on_every_kind(tree, data):
    row = data.draw(strategies.rows_for(tree))
    rule = ft.explain(tree, row)
    assert [each for each in ft.rules(tree) if each.covers(row)] == [rule]
    assert rule.prediction == ft.predict_one(tree, row)
    assert str(rule).isprintable()


def test_bounds_merge():
    middle = binary(ft.AtMost("age", 20), A, B)
    tree = binary(ft.AtMost("age", 50), binary(ft.AtMost("age", 35), middle, A), B, 1)
    assert words(tree) == [
        "if age <= 20 then a",
        "if 20 < age <= 35 then b",
        "if 35 < age <= 50 then a",
        "if age > 50 or missing then b",
    ]


def test_categories_merge():
    inner = binary(ft.OneOf("c", {"p", "s"}, {"q"}), A, binary(ft.IsKnown("x"), B, A, 1))
    assert words(binary(ft.OneOf("c", {"p", "q", "r"}, {"s"}), inner, B)) == [
        "if c in {p, r} or missing or unseen then a",
        "if c = q and x is known then b",
        "if c = q and x is missing then a",
        "if c = s then b",
    ]


def test_a_boolean_has_no_unseen_value():
    tree = split("ok", {True: A, None: binary(ft.AtMost("x", 1), A, B, 1)}, 1)
    assert words(tree)[:2] == [
        "if ok = True then a",
        "if (ok = False or missing) and x <= 1 then a",
    ]


def test_a_root_alone():
    assert words(A) == ["always a"]
    assert ft.explain(A, {}).covers({"x": 1})


def test_explain_says_when_the_default_was_taken():
    tree = ft.cart(ft.dataset({"colour": ["r", "r", "g"], "y": ["a", "a", "b"]}))
    assert str(ft.explain(tree, {"colour": "blue"})) == (
        "if colour = r or missing then a  [n = 2, 100%] "
        "(the default was taken, as colour = blue is unseen)"
    )
    assert str(ft.explain(tree, {"colour": None})).endswith("as colour is missing)")
    assert "default" not in str(ft.explain(tree, {"colour": "r"}))


def test_explain_says_what_was_filled_in():
    assert str(ft.explain(pictures.filling(), {"x": None, "z": 5})) == (
        "if x > 1 and z > 1 then b  [n = 9, 100%] (x was missing, and was filled in as 1.33333)"
    )


def test_the_printed_threshold_is_the_model():
    tree = ft.cart(ft.dataset({"x": [0.001, 0.003], "y": ["a", "b"]}))
    assert words(tree)[1] == "if x > 0.002 then b"


def test_cells_are_read_as_the_tree_reads_them():
    tree = split("zip", {"007": A, "A1": binary(ft.AtMost("on", date(2024, 1, 1)), B, A)})
    for row in ({"zip": 7, "on": None}, pd.Series({"zip": "A1", "on": "2023-05-06"})):
        (rule,) = (rule for rule in ft.rules(tree) if rule.covers(row))
        assert rule.prediction == ft.predict_one(tree, row)
    unnamed = binary(ft.AtMost("x1", 1), A, B)
    assert ft.explain(unnamed, np.array([0.0, 2.0])).covers([0, 2])


def test_a_row_needs_only_the_cells_on_its_route():
    tree = binary(ft.AtMost("x", 1), A, binary(ft.AtMost("z", 1), A, B))
    assert [rule.covers({"x": 0}) for rule in ft.rules(tree)] == [True, False, False]
    assert dict(ft.explain(tree, {"x": 0}).needs) == dict(ft.rules(tree)[0].needs)


def test_rules_are_values():
    rule = ft.rules(chain(2))[0]
    assert rule == ft.Rule([Condition("x", at_most=0.5)], "a", A.stats)
    assert {rule} == {pickle.loads(pickle.dumps(rule))}
    narrower = evolve(rule, conditions=[*rule.conditions, Condition("c", among={"p"})])
    assert narrower.covers({"x": 0, "c": "p"})
    assert not narrower.covers({"x": 0, "c": "q"})


def test_bad_rows_and_rules_are_refused():
    rule = ft.rules(chain(1))[0]
    for read in (rule.covers, lambda row: ft.explain(chain(1), row)):
        with pytest.raises(ft.DataError, match="'x'"):
            read({"z": 1})
        with pytest.raises(ft.DataError, match="'x'"):
            read({"x": "tall"})
    with pytest.raises(ft.TreeError, match="Conditions"):
        ft.Rule(["x > 1"], "a")
    with pytest.raises(ft.TreeError, match="as number and as text"):
        ft.Rule([Condition("x", above=1), Condition("x", among={"p"})], "a").covers({"x": 2})
    with pytest.raises(ft.TreeError, match="expected a Leaf"):
        ft.rules("tree")


def test_a_deep_chain():
    tree = chain(5000)
    assert len(words(tree)) == 5001
    assert str(ft.explain(tree, {"x": 4999})) == "if 4998.5 < x <= 4999.5 then b  [n = 1, 100%]"


def test_a_deep_chain_of_categories():
    tree = A
    for i in reversed(range(2000)):
        tree = binary(ft.OneOf("c", {f"c{i}"}, {f"c{i + 1}"}), B, tree, 1)
    *others, last = ft.rules(tree)
    assert [rule.conditions[0].among for rule in others] == [{f"c{i}"} for i in range(2000)]
    assert last == ft.explain(tree, {"c": "new"})
    assert [last.covers({"c": c}) for c in ("c0", "c1999", "c2000")] == [False, False, True]
