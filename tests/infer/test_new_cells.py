import warnings

import pytest

import funtree as ft

DATA = ft.dataset(
    {
        "age": [1, 1, 1, 9, 9, 9, 9, 9],
        "plan": [*"pqqpqpqp"],
        "gappy": [None, 1] * 4,
        "y": [*"abbccccc"],
    }
)
MODEL = ft.model(ft.cart(DATA), data=DATA)  # it asks about the plan only of the young


def notes(predict, rows):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ft.DataWarning)
        predict(rows)
    return [str(each.message) for each in caught]


@pytest.mark.parametrize("times", [1, 40])
@pytest.mark.parametrize("predict", [lambda rows: ft.predict(MODEL, rows), ft.predictor(MODEL)])
def test_one_note_a_column_counts_the_rows_that_took_a_default_branch(predict, times):
    rows = {"age": [1, 1, 9, 1] * times, "plan": [None, "new", "new", "P"] * times}
    (note,) = notes(predict, rows)
    assert note.startswith(f"column 'plan' is missing in {times} row")
    assert "the new category new" in note
    assert note.endswith(f": {2 * times} of {4 * times} rows took a default branch")
    assert notes(predict, {"age": [9] * 3 * times, "plan": ["new"] * 3 * times}) == []


def test_gaps_that_training_had_too_get_no_note():
    data = ft.dataset({"x": [1, 2, None, 9], "y": [*"aaab"]})
    assert notes(ft.predictor(ft.model(ft.cart(data), data=data)), {"x": [None, None]}) == []


def test_a_bare_tree_notes_only_a_column_in_which_it_knows_nothing():
    predict = ft.predictor(MODEL.tree)
    assert notes(predict, {"age": [1, None], "plan": ["p", "new"]}) == []
    assert notes(predict, {"age": [1, 1], "plan": ["u", "v"]}) == [
        "column 'plan' holds 2 new categories, such as u: 2 of 2 rows took a default branch"
    ]


def test_blending_notes_the_cells_and_claims_no_default():
    (note,) = notes(lambda rows: ft.blend(MODEL, rows), {"age": [None], "plan": ["p"]})
    assert "'age' is missing in 1 row" in note and "default" not in note


@pytest.mark.parametrize(
    "use", [ft.predict, ft.score, ft.evaluate, ft.segments, lambda m, rows: ft.predictor(m)(rows)]
)
def test_a_note_points_at_the_callers_line(use):
    with pytest.warns(ft.DataWarning) as caught:
        use(MODEL, ft.dataset({"age": [1, 1], "plan": ["new", "p"], "y": ["a", "z"]}))
    assert {each.filename for each in caught} == {__file__}
