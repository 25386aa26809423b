"""Paths, families and scores of Models are shown as those of their trees, with their schema."""

import base64
import json
import re
import zlib

import pytest

import funtree as ft
from funtree import plot
from tests import pictures

DATA = ft.dataset(
    {
        "x": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12],
        "z": [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8],
        "won": [*"aabaabbbabbb"],
    }
)


def grown(data):
    return ft.model(ft.cart(data), data=data)


def in_sizes(tree):
    return ft.best_by_size(tree, max_leaves=4)


# Each makes a subject with the builder that it is given.
SUBJECTS = {
    "tree": lambda grow: grow(DATA),
    "family": lambda grow: in_sizes(grow(DATA)),
    "scores": lambda grow: ft.validate(grow(DATA), data=DATA),
    "some scores": lambda grow: ft.validate(grow(DATA), data=DATA)[1:],
    "scores of a family": lambda grow: ft.validate(in_sizes(grow(DATA)), data=DATA),
    "cross-validation": lambda grow: ft.cross_validate(DATA, grow=grow, folds=3),
}
each_subject = pytest.mark.parametrize("subject", SUBJECTS.values(), ids=SUBJECTS)


def payload(page):
    (packed,) = re.findall(r'octet-stream">(.*?)</script>', page)
    return json.loads(zlib.decompress(base64.b64decode(packed)))


def curves(figure):
    return repr([line.get_xydata().tolist() for axes in figure.axes for line in axes.lines])


@each_subject
def test_the_explorer_takes_its_schema_from_the_models(subject):
    page = ft.to_html(subject(lambda data: ft.Model(ft.cart(data), data.schema)))
    assert "Predicting won" in page
    assert page == ft.to_html(subject(ft.cart), schema=DATA.schema)


@each_subject
def test_models_give_the_curves_of_their_trees(subject):
    assert curves(plot.pruning(subject(grown))) == curves(plot.pruning(subject(ft.cart)))


def test_each_tree_of_a_family_keeps_its_own_fillers():
    family = ft.best_by_size(pictures.filling(), max_leaves=3)
    for schema in (None, pictures.filling().schema):
        page = ft.to_html(family, schema=schema)
        fillers = [[name for name, _ in tree["fillers"]] for tree in payload(page)["trees"]]
        assert fillers == [["x", "z"], ["x"], []]
        assert "missing values are first filled in for x, z" in page


def test_scores_keep_the_fillers_of_their_model():
    model = pictures.filling()
    scores = ft.validate(model, data=ft.dataset({"x": [0, 2], "z": [0, 2], "y": ["a", "b"]}))
    assert payload(ft.to_html(scores[1:]))["trees"] == payload(ft.to_html(model))["trees"]


@pytest.mark.parametrize(
    "export", [ft.to_text, ft.to_dot, ft.to_svg, ft.to_json, ft.to_sql, ft.to_python, ft.to_html]
)
def test_every_export_takes_the_model_of_a_step(export):
    model = pictures.filling()
    for step, bare in zip(ft.pruning_path(model), ft.pruning_path(model.tree), strict=True):
        assert export(step.tree) == export(model.with_tree(bare.tree))


def test_regions_takes_a_model_and_its_data_by_position():
    patches = plot.regions(grown(DATA), DATA).axes[0].collections[-1]
    assert len(patches.get_paths()) == ft.leaf_count(ft.cart(DATA))
