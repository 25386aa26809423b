import pickle
from inspect import signature
from pathlib import Path

import attrs
import pytest
from numpy.testing import assert_equal

import funtree as ft


def test_a_configured_stage_is_a_frozen_picklable_function():
    grow, data = ft.cart(min_leaf=3, max_depth=2), ft.example("loan15")
    assert pickle.loads(pickle.dumps(grow)) == grow == ft.cart(max_depth=2, min_leaf=3)
    assert ft.pipe(data, grow, ft.depth) == ft.depth(ft.cart(data, min_leaf=3, max_depth=2))
    assert repr(grow) == "cart(max_depth=2, min_leaf=3)"
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        grow.options = ()


def test_a_configured_stage_takes_more_options():
    grow, data = ft.cart(min_leaf=3, max_depth=2), ft.example("loan15")
    assert grow(max_depth=1) == ft.cart(min_leaf=3, max_depth=1)
    assert grow(data, max_depth=1) == ft.cart(data, min_leaf=3, max_depth=1) != grow(data)
    with pytest.raises(TypeError, match=r"cart.*depht"):
        grow(depht=1)


@pytest.mark.parametrize(
    ("function", "name"),
    [(f, "rows") for f in (ft.predict, ft.proba, ft.blend)]
    + [(ft.predict_one, "row"), (ft.explain, "row"), (ft.score, "data")]
    + [(ft.counterexample, "b"), (ft.diff, "b"), (ft.is_pruning_of, "big")],
)
def test_a_function_of_a_tree_and_one_other_thing_can_wait(function, name):
    data = ft.example("loan15")
    tree, row = ft.cart(data), {column.name: column.cells()[0] for column in data.features}
    other = {"rows": data, "data": data, "row": row}.get(name, ft.collapse(tree))
    expected, subject = function(tree, other), next(iter(signature(function).parameters))
    assert_equal(ft.pipe(tree, function(**{name: other})), expected)
    assert_equal(function(**{subject: tree, name: other}), expected)


def test_a_misspelt_or_missing_option_raises_at_once():
    with pytest.raises(TypeError, match=r"prune.*alfa"):
        ft.prune(alfa=1)
    with pytest.raises(TypeError, match=r"prune.*alpha"):
        ft.prune()


@pytest.mark.slow
def test_mypy_follows_options_and_subjects_through_stages(tmp_path):
    from mypy import api

    usage = Path(__file__).with_name("typed_use.py")
    report, _, status = api.run(["--follow-imports=silent", f"--cache-dir={tmp_path}", str(usage)])
    assert status == 0, report
