"""`refit`, `regrow` and `branch` take Models, and then give them."""

import pandas as pd
import pytest

import funtree as ft

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

# `echo` follows `x`, so that a filler can tell one from the other.
OLD = ft.dataset(
    {
        "x": [1] * 10 + [9] * 6,
        "echo": [2] * 10 + [8] * 6,
        "shop": ["p", "q"] * 8,
        "y": ["a"] * 10 + ["b"] * 6,
    }
)
NEW = ft.dataset(
    {
        "x": [0, None, None, 12],
        "echo": [2, 8, 8, 7],
        "shop": ["p", None, "m", "m"],
        "y": list("abba"),
    }
)
PLAIN, FILLING = ft.model(ft.cart(OLD), OLD), ft.model(ft.cart(OLD), OLD, fill=True)


def masses(tree):
    return [leaf.stats.mass for leaf in ft.leaves(tree)]


def test_data_may_be_given_by_position_or_by_name():
    tree = ft.cart(OLD)
    assert ft.refit(tree, NEW) == ft.refit(tree, data=NEW) == ft.refit(data=NEW)(tree)
    assert ft.regrow(tree, NEW, at=(0,)) == ft.regrow(data=NEW, at=(0,))(tree)


def test_refitting_a_model_on_its_own_table_changes_nothing():
    assert ft.refit(FILLING, OLD) == FILLING
    assert ft.regrow(FILLING, OLD) == FILLING


def test_rows_pass_through_the_fillers_before_they_are_counted():
    assert ft.refit(PLAIN, NEW).tree == ft.refit(PLAIN.tree, NEW)
    assert masses(ft.refit(PLAIN, NEW)) == [(1, 2), (1, 0)]
    assert masses(ft.refit(FILLING, NEW)) == [(1, 0), (1, 2)]
    assert ft.refit(FILLING, NEW).fillers == FILLING.fillers


@pytest.mark.parametrize("function", [ft.refit, ft.regrow])
def test_the_schema_widens_to_the_new_rows(function):
    schema = function(PLAIN, NEW).schema
    assert (schema["x"].range, schema["x"].gaps) == ((0, 12), True)
    assert (schema["echo"].range, schema["echo"].gaps) == ((2, 8), False)
    assert (schema["shop"].levels, schema["shop"].gaps) == (("m", "p", "q"), True)
    assert (schema.columns, schema.target) == (OLD.schema.columns, "y")


def test_levels_widen_as_the_model_reads_them():
    data = ft.dataset({"zip": [7, 7, 9], "y": list("aab")}, categorical="zip")
    numbers = ft.dataset({"ZIP": [7, 8, 9], "y": list("aab")})
    feature = ft.refit(ft.model(ft.cart(data), data), numbers).schema["zip"]
    assert (feature.levels, feature.range, feature.ordered) == ((7, 8, 9), None, False)


def test_a_declared_order_is_kept_and_an_empty_column_takes_a_kind():
    size = pd.Categorical(["small", "large"], ["small", "large"], ordered=True)
    data = ft.dataset({"size": size, "later": [None, None], "y": ["a", "b"]})
    more = ft.dataset({"size": ["huge", "small"], "later": [3, 4], "y": ["b", "a"]})
    schema = ft.refit(ft.model(ft.cart(data), data), more).schema
    assert (schema["size"].levels, schema["size"].ordered) == (("small", "large", "huge"), True)
    assert (schema["later"].range, schema["later"].gaps) == ((3, 4), True)


def test_a_node_is_regrown_on_the_rows_as_they_are_filled():
    regrown = ft.regrow(FILLING, NEW, at=(1,))
    assert regrown.tree.right.test == ft.AtMost("x", 10.5)  # between a filled 9 and the 12
    assert ft.predict(regrown, NEW).tolist() == list("abba")


@pytest.mark.parametrize("model", [PLAIN, FILLING])
def test_a_regrown_node_asks_under_the_models_names(model):
    columns = {"x": [1, 1, 8, 9], "echo": [2] * 4, "y": list("aabc")}
    capitals = ft.dataset({name.upper(): cells for name, cells in columns.items()})
    assert ft.regrow(model, capitals, at=(1,)) == ft.regrow(model, ft.dataset(columns), at=(1,))


def test_a_filled_column_keeps_its_declared_order():
    def sizes(cells):
        return pd.Categorical(cells, ["small", "medium", "large"], ordered=True)

    cells = ["small"] * 6 + ["large"] * 6
    data = ft.dataset({"size": sizes(cells), "echo": cells, "y": ["a"] * 6 + ["b"] * 6})
    more = {"size": sizes(["small", "medium", None]), "echo": ["small", "small", "large"]}
    seen = []

    def grow(rows):
        seen.append(rows.column("size"))
        return ft.cart(rows)

    ft.regrow(
        ft.model(ft.cart(data), data, fill=True), ft.dataset(more, target=list("aab")), grow=grow
    )
    assert seen[0].ordered
    assert seen[0].cells() == list(seen[0].levels) == ["small", "medium", "large"]


@pytest.mark.parametrize(
    "grow",
    [
        lambda rows: ft.model(ft.cart(rows), rows),
        lambda rows: ft.best_by_size(ft.cart(rows), max_leaves=4),
        ft.search(max_leaves=3),
        ft.optimal_tree(max_depth=1),
        ft.c45,
    ],
)
def test_regrow_takes_any_builder(grow):
    assert masses(ft.regrow(ft.collapse(PLAIN.tree), OLD, grow=grow)) == [(10, 0), (0, 6)]


def test_regrow_refuses_what_it_cannot_graft():
    with pytest.raises(ft.TreeError, match="Model with fillers"):
        ft.regrow(PLAIN, OLD, grow=lambda rows: FILLING)
    with pytest.raises(ft.TreeError, match="grow gave int"):
        ft.regrow(PLAIN, OLD, grow=len)


def test_a_branch_over_a_model_is_a_model():
    test = ft.AtMost("age", 17)
    policy = ft.branch(test, ft.leaf("minor"), FILLING)
    assert policy.tree == ft.branch(test, ft.leaf("minor"), FILLING.tree)
    rows = {"age": [9, 30, 30], "x": [1, 1, None], "echo": [2, 2, 8]}
    assert ft.predict(policy, rows).tolist() == ["minor", "a", "b"]


def test_a_branch_over_two_models_knows_both_tables():
    both = ft.branch(ft.IsKnown("shop"), PLAIN, ft.model(ft.cart(NEW), NEW))
    assert (both.schema["x"].range, both.schema["shop"].levels) == ((0, 12), ("m", "p", "q"))


@pytest.mark.parametrize(
    ("test", "other"), [(ft.IsKnown("x"), ft.leaf("a")), (ft.IsKnown("shop"), PLAIN)]
)
def test_a_branch_refuses_a_filler_that_would_reach_beyond_its_side(test, other):
    with pytest.raises(ft.TreeError, match="fills in 'x'"):
        ft.branch(test, FILLING, other)
