import subprocess
import sys
from datetime import date
from fractions import Fraction
from math import inf, nextafter

import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

import funtree as ft
from funtree import strategies
from tests.samples import binary, chain, leaf, split
from tests.verify.searching import filling

MIXED = split("c", {"p": binary(ft.AtMost("x", 1.5), leaf(2, 0), leaf(0, 1)), "q": leaf(0, 5)})
SHRINKING = settings(phases=[Phase.generate, Phase.shrink])


def reaches(strategy, wanted):
    """Raise unless the strategy draws such a case."""
    find(strategy, wanted, settings=settings(max_examples=1000, phases=[Phase.generate]))


@given(st.integers(1, 9), st.integers(0, 4), st.data())
def test_trees_keep_their_bounds_and_reach_every_leaf(leaves, depth, data):
    tree = data.draw(strategies.trees(task="regression", max_leaves=leaves, max_depth=depth))
    assert ft.leaf_count(tree) <= leaves
    assert ft.depth(tree) <= depth
    assert isinstance(tree.stats, ft.Moments)
    assert not any("impossible" in str(rule) for rule in ft.rules(tree))


@pytest.mark.parametrize(
    "wanted",
    [
        lambda tree: len({type(node) for _, node in ft.walk(tree)}) == 3,
        lambda tree: ft.leaf_count(tree) == 12,
        lambda tree: ft.pruning_path(tree)[0].until == 0,
        lambda tree: any(len(step.collapsed) > 1 for step in ft.pruning_path(tree)),
        lambda tree: None in getattr(tree, "values", ()),
        lambda tree: isinstance(getattr(tree, "test", None), ft.IsKnown),
    ],
)
def test_trees_reach_the_awkward_cases(wanted):
    reaches(strategies.trees(), wanted)


@pytest.mark.slow
def test_cases_shrink():
    tree = find(strategies.trees(), lambda tree: ft.depth(tree) > 1, settings=SHRINKING)
    assert ft.leaf_count(tree) == 3
    data = find(
        strategies.datasets(), lambda data: len(set(data.target.cells())) > 1, settings=SHRINKING
    )
    assert (len(data), len(data.features)) == (2, 1)


@pytest.mark.parametrize(
    ("name", "cell"),
    [("c", None), ("c", "unseen"), *(("x", x) for x in (1.5, nextafter(1.5, 2), -inf, None))],
)
def test_rows_reach_the_edges(name, cell):
    reaches(strategies.rows_for(MIXED), lambda row: row[name] == cell)


@given(strategies.rows_for(MIXED, missing=False, unseen=False, infinite=False))
def test_rows_can_be_kept_plain(row):
    assert row["c"] in ("p", "q")
    assert abs(row["x"]) < inf


def test_every_pruning_is_reached():
    for pruning in ft.pruned_subtrees(MIXED):
        reaches(strategies.prunings_of(MIXED), pruning.__eq__)


@given(strategies.trees(), st.integers(1, 6), st.data())
def test_prunings_keep_their_bound(tree, most, data):
    pruning = data.draw(strategies.prunings_of(tree, max_leaves=most))
    assert ft.is_pruning_of(pruning, tree)
    assert ft.leaf_count(pruning) <= most


def test_alphas_reach_breakpoints_and_their_sides():
    for step in list(ft.pruning_path(MIXED))[1:]:
        for sign in (-1, 0, 1):

            def near(alpha, at=step.alpha, sign=sign):
                return abs(alpha - at) < Fraction(1, 10**9) and (alpha > at) - (alpha < at) == sign

            reaches(strategies.alphas_for(MIXED), near)


@given(strategies.alphas_for(MIXED, min_alpha=0.5, max_alpha=1.25))
def test_alphas_keep_their_bounds(alpha):
    assert 0.5 <= alpha <= 1.25


@given(
    strategies.datasets(
        min_rows=2, max_rows=5, kinds=strategies.KINDS, text=st.text(), missing=False, weights=False
    )
)
def test_datasets_keep_their_bounds(data):
    assert 2 <= len(data) <= 5
    assert data.weights is None
    assert not any(None in column.cells() for column in data.features)


def test_datasets_reach_gaps_and_weightless_rows():
    reaches(strategies.datasets(), lambda data: None in data.features[0].cells())
    reaches(strategies.datasets(), lambda data: data.weights and 0 in data.weights.cells())
    reaches(strategies.datasets(), lambda data: ft.leaf_count(ft.cart(data)) > 5)


def test_a_deep_chain():
    deep = chain(5000)
    reaches(strategies.rows_for(deep), lambda row: (row["x"] or 0) > 1000)
    reaches(strategies.prunings_of(deep), lambda tree: 2 < ft.leaf_count(tree) < 5001)


@pytest.mark.parametrize(
    "call",
    [
        lambda: strategies.trees(task="ranking"),
        lambda: strategies.trees(max_leaves=0),
        lambda: strategies.trees(kinds=["colour"]),
        lambda: strategies.datasets(min_rows=5, max_rows=4),
        lambda: strategies.alphas_for(MIXED, min_alpha=2, max_alpha=1),
    ],
)
def test_bad_bounds_are_refused_at_once(call):
    with pytest.raises(ValueError, match=r"must be|is below"):
        call()


def test_only_the_strategies_need_hypothesis():
    code = "import sys; sys.modules['hypothesis'] = None; import funtree.laws, funtree.strategies"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "funtree.strategies needs funtree's hypothesis extra" in run.stderr


def test_rows_can_be_wider_than_hypothesis_would_draw():
    tree = leaf(1, 0)
    for i in range(5000):
        tree = binary(ft.AtMost(f"x{i}", 0), leaf(0, 1), tree)
    reaches(strategies.rows_for(tree), lambda row: len(row) == 5000)


def test_prunings_can_have_more_cuts_than_hypothesis_would_draw():
    stump = binary(ft.AtMost("x", 0), leaf(0, 1), leaf(1, 0))
    tree = split("c", dict.fromkeys(range(5000), stump))
    reaches(strategies.prunings_of(tree).map(ft.leaf_count), lambda leaves: 6000 < leaves < 10_000)


DATED = ft.dataset({"day": [date(2024, 1, 1), None], "y": ["a", "b"]})
MODELS = [
    filling()[1],
    filling("regression")[1].with_tree(ft.prune(filling("regression")[1].tree, alpha=15)),
    ft.model(binary(ft.IsKnown("day"), leaf(1, 0), leaf(0, 1), 1), data=DATED),
]


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
@given(st.sampled_from(MODELS), st.data())
def test_what_is_drawn_for_a_model_suits_it(model, data):
    row = data.draw(strategies.rows_for(model))
    assert list(row) == list(model.needs)
    assert ft.predict_one(model, row) is not None
    table = data.draw(strategies.datasets_for(model))
    assert len(ft.predict(model, table)) == len(table)
    pruning = data.draw(strategies.prunings_of(model))
    assert pruning.schema == model.schema
    assert ft.is_pruning_of(pruning, model)
    assert data.draw(strategies.alphas_for(model)) >= 0
