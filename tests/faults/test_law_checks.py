"""The checks and strategies reach verdicts, objectives, Models, fillers, regions and dates."""

from datetime import date

import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

import funtree as ft
from funtree import costs, strategies
from funtree.strategies import LawBroken, NotChecked, check_builder, check_pruner

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")


@pytest.fixture
def unshrunk(monkeypatch):
    """Shrinking takes most of a failing check's time, and has tests of its own."""
    original = settings.__init__

    def without_shrinking(self, *parent, **options):
        original(self, *parent, **options | {"phases": [Phase.generate]})

    monkeypatch.setattr(settings, "__init__", without_shrinking)


def blind_to_verdicts(tree, alpha):
    return ft.prune(tree, alpha=alpha, cost=lambda stats: costs.error(stats.bare))


def blind_to_stated_verdicts(tree, alpha):
    return ft.prune(tree, alpha=alpha, cost=lambda s: costs.error(s if s.objective else s.bare))


def plain_path(tree):
    return ft.pruning_path(tree, cost=lambda stats: costs.error(stats.bare))


def plain_held_out_error(tree, data):
    held = data.with_objective(ft.objectives.matrix({})) if data.task == "classification" else data
    return ft.prune_reduced_error(tree, data=held)


def without_fillers(tree, alpha):
    small = ft.prune(tree, alpha=alpha)
    return ft.Model(small.tree, small.schema) if isinstance(small, ft.Model) else small


FAULTY = [
    (blind_to_verdicts, None, "optimal"),
    (blind_to_verdicts, "regression", "optimal"),
    (blind_to_stated_verdicts, None, "optimal"),
    (plain_path, None, "optimal"),
    (plain_held_out_error, "classification", "optimal"),
    (without_fillers, None, "model"),
]


@pytest.mark.usefixtures("unshrunk")
@pytest.mark.parametrize(("pruner", "task", "law"), FAULTY)
def test_a_pruner_that_overlooks_something_is_caught(pruner, task, law):
    with pytest.raises(LawBroken) as caught:
        check_pruner(pruner, optimal=True, task=task, max_examples=100)
    assert caught.value.violation.law == law


@pytest.mark.usefixtures("unshrunk")
def test_a_builder_that_overlooks_objectives_or_dates_is_caught():
    def without_dates(data):
        if any(isinstance(cell, date) for column in data.features for cell in column.cells()):
            raise TypeError("a date is no float")
        return ft.cart(data)

    with pytest.raises(LawBroken, match="objective: the table's objective is"):
        check_builder(lambda data: ft.cart(data.with_objective(None)))
    with pytest.raises(TypeError, match="a date"):
        check_builder(without_dates)


def test_a_pruner_is_not_given_what_it_refuses_or_cannot_take():
    def for_plain_trees(tree):
        return ft.prune_quinlan(ft.with_children(tree, tree.children))  # a Model has no children

    with pytest.warns(NotChecked, match="the objective balanced .*cannot honour"):
        check_pruner(for_plain_trees, max_examples=20)


@pytest.mark.parametrize(
    "wanted",
    [
        lambda model: model.tree.stats.objective == ft.objectives.absolute,
        lambda model: "priors" in str(model.tree.stats.objective),
        lambda model: model.tree.stats.verdict and not model.tree.stats.objective,
        lambda model: any(filler.children for filler in model.fillers.values()),
        lambda model: any(feature.kind == "date" for feature in model.needs.values()),
    ],
)
def test_models_reach_every_feature_of_a_model(wanted):
    searching = settings(max_examples=1000, phases=[Phase.generate])
    find(strategies.models(max_leaves=4), wanted, settings=searching)


@given(data=st.data())
def test_a_drawn_model_is_saved_whole_and_answers_alike_in_a_region(tmp_path_factory, data):
    model = data.draw(strategies.models(max_leaves=6))
    region, row = data.draw(strategies.regions_for(model)), data.draw(strategies.rows_for(model))
    ft.save(model, path=(path := tmp_path_factory.getbasetemp() / "drawn.json"))
    assert ft.load(path) == model
    inside = ft.restrict(model, where=region)
    if region.takes(row):
        assert ft.predict_one(inside, row) == ft.predict_one(model, row)


def test_objectives_suit_their_table():
    rates = ft.dataset({"x": [1, 2], "y": [0.5, 0.0]})
    signed = ft.dataset({"x": [1, 2], "y": [0.5, -0.1]})
    assert find(strategies.objectives_for(rates), lambda each: each == ft.objectives.poisson)
    assert strategies.objectives_for(signed, among=["poisson"]).is_empty
    with pytest.raises(ValueError, match="objectives must be"):
        strategies.trees(objectives=["gini"])
