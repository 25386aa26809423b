"""The fast functions equal the chapter's statement of them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import funtree as ft
from funtree import costs, textbook
from tests.grow.tables import as_data, tables
from tests.pruning.cases import alphas, class_trees, erratic, priced_trees, regression_trees
from tests.samples import leaf, split
from tests.verify.searching import filling

categorical = tables(regression=False, numeric=False).map(as_data)
thresholds = st.sampled_from([0, 0, 0.1, 0.5, 1])


@given(categorical, thresholds)
def test_id3(data, epsilon):
    assert ft.id3(data, min_gain=epsilon) == textbook.id3(data, min_gain=epsilon)


@given(categorical, thresholds)
def test_c45(data, epsilon):
    fast = ft.id3(data, score=ft.measures.gain_ratio, min_gain=epsilon)
    assert fast == textbook.c45(data, min_gain=epsilon)


@settings(max_examples=100)
@given(tables().map(as_data), st.sampled_from([2, 2, 5]), st.sampled_from([0, 0, 0.375]))
def test_cart(data, min_split, min_impurity):
    limits = {"min_split": min_split, "min_impurity": min_impurity}
    assert ft.cart(data, categories="one", **limits) == textbook.cart(data, **limits)


@given(priced_trees, alphas)
def test_prune(case, alpha):
    tree, cost = case
    assert ft.prune(tree, alpha=alpha, cost=cost) == textbook.prune(tree, alpha=alpha, cost=cost)


@given(
    st.tuples(class_trees, st.sampled_from([costs.error, costs.gini, costs.entropy]))
    | st.tuples(regression_trees, st.just(costs.error))
)
def test_pruning_path(case):
    tree, cost = case
    assert list(ft.pruning_path(tree, cost=cost)) == list(textbook.pruning_path(tree, cost=cost))


def test_the_ratio_and_the_gain_can_choose_differently():
    data = ft.dataset({"many": list("ppqrss"), "two": list("vvvwww"), "y": list("aaabbb")})
    assert (textbook.id3(data).feature, textbook.c45(data).feature) == ("many", "two")


def test_a_step_is_computed_only_when_asked_for():
    asked = []

    def cost(stats):
        asked.append(stats)
        return costs.error(stats)

    path = textbook.pruning_path(ft.cart(ft.example("steps")), cost=cost)
    steps, work = iter(path), []
    for _ in range(10):
        before = len(asked)
        next(steps)
        work.append(len(asked) - before)
    assert min(work[1:]) > 0
    asked.clear()
    assert textbook.pruning_path(leaf(1, 1), cost=cost) is not None
    assert not asked
    assert list(path) == list(path)


def test_what_the_chapter_does_not_cover_is_refused():
    with pytest.raises(ft.DataError, match="needs classes"):
        textbook.id3(ft.example("steps"))
    with pytest.raises(ValueError, match="no split raises"):
        textbook.pruning_path(split("x", {"p": leaf(2, 0), "q": leaf(0, 2)}), cost=erratic)[0]


def test_a_model_gives_models():
    _, model = filling()
    assert textbook.prune(model, alpha=2) == ft.prune(model, alpha=2)
    assert isinstance(textbook.prune(model, alpha=2), ft.Model)
    path = textbook.pruning_path(model)
    assert list(path) == list(path) == list(ft.pruning_path(model))
    assert path[0].tree == model
