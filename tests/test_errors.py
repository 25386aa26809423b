"""An error knows where it is, and keeps that knowledge when it is named, moved or pickled."""

import pickle
from io import BytesIO

import pytest

import funtree as ft
from funtree.errors import at_line, at_row, counting_from, message_of, naming, option, parts_of


def raised(work):
    with pytest.raises(ft.DataError) as caught:
        work()
    return caught.value


@pytest.mark.parametrize(
    ("text", "options", "place"),
    [
        ("x,y\n1,a\n2,b,c\n", {}, (None, 3, None)),
        ('x,y\n1,a\n2,"b\n', {}, (None, 3, None)),
        ("x,y\n1,a\n2,\n", {}, (2, None, "y")),
        ("x,y\n1,a\n-2,b\n", {"weight": "x"}, (2, None, "x")),
        ("x,y\n1,a\nrow 9,b\n", {"numeric": "x"}, (2, None, "x")),
        ("x,y\n1,a\n", {"target": "z"}, (None, None, "z")),
        ("", {}, (None, None, None)),
    ],
)
def test_the_row_line_and_column_are_fields_that_survive_pickling(text, options, place):
    error = raised(lambda: ft.read(BytesIO(text.encode()), **options))
    copy = pickle.loads(pickle.dumps(error))
    assert (error.row, error.line, error.column) == (copy.row, copy.line, copy.column) == place
    assert (str(copy), parts_of(copy.args[0])) == (str(error), parts_of(error.args[0]))


def test_only_the_places_that_a_message_mentions_are_renumbered():
    def work():
        with naming("row 1.csv"), counting_from(rows=100, lines=200):
            words = at_row(2) + " on " + at_line(3) + " holds 'row 2': give " + option("ignore")
            raise ft.DataError(words, column="x")

    error = raised(work)
    assert str(error) == "row 1.csv: row 102 on line 203 holds 'row 2': give ignore="
    assert (error.row, error.line, error.column) == (102, 203, "x")
    assert ("ignore", None) in message_of(error).parts
