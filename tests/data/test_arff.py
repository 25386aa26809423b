from datetime import date
from io import BytesIO

import pytest

import funtree as ft
from tests.data.saved import INPUTS, cells, read

DECLARED = """@RELATION kinds
@ATTRIBUTE 'the grade' {1, 2, 3} % a comment
@attribute\tcode string
@attribute day date "yyyy-MM-dd"
@attribute size real
@attribute y {0, 1, 2}
@DATA
1,'12',2024-01-02,1.5,0
% between rows
?,'7',?,?,2
{0 3, 1 '5', 2 2024-01-03, 4 1}
"""


def test_an_arff_file_gives_a_tree():
    data = read(INPUTS / "small.arff")
    assert cells(data)["heat"][:2] == [10, 11]
    assert ft.cart(data).test.feature == "sky"


def test_columns_have_their_declared_kinds():
    data = read(DECLARED)
    assert cells(data) == {
        "the grade": [1, None, 3],
        "code": ["12", "7", "5"],
        "day": [date(2024, 1, 2), None, date(2024, 1, 3)],
        "size": [1.5, None, 0],
        "y": [0, 2, 1],
    }
    assert (data.task, data.features[0].levels) == ("classification", (1, 3))


def test_an_undeclared_category_is_refused_with_its_line():
    with pytest.raises(ft.DataError, match=r"damaged ARFF.*line 8 has '9' for 'y'"):
        read(DECLARED.replace("1.5,0", "1.5,9"))


@pytest.mark.parametrize(("pattern", "month"), [("dd/MM/yyyy", 2), ("MM/dd/yyyy", 1)])
def test_a_declared_date_format_says_which_is_the_day(pattern, month):
    text = f'@relation r\n@attribute d date "{pattern}"\n@attribute y {{a}}\n@data\n01/02/2020,a\n'
    assert cells(read(text.encode()))["d"][0].month == month


@pytest.mark.parametrize(
    ("right", "wrong", "line", "words"),
    [
        ("1.5,0", "1.5", 8, "4 values for 5 attributes"),
        ("1.5,0", "big,0", 8, "no number"),
        ("1.5,0", "1.5,0,{2}", 8, "weight="),
        ("2024-01-02", "02/01/2024", 8, "no date such as yyyy-MM-dd"),
        ("4 1}", "5 1}", 11, "no sparse row"),
        ("yyyy-MM-dd", "yyyy-ww", 4, "has ww"),
        ("size real", "size relational", 5, "flatten"),
        ("size real", "size text", 5, "no type"),
        ("@DATA", "", 8, "declares no attribute"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_line(right, wrong, line, words):
    with pytest.raises(ft.DataError, match=words) as caught:
        read(DECLARED.replace(right, wrong))
    assert caught.value.line == line


def test_listed_cells_are_missing_in_every_kind_of_column():
    found = cells(read(DECLARED, missing=[3, 12, 1.5, "2024-01-02"]))
    assert [found[name][0] for name in ("code", "day", "size")] == [None] * 3
    assert found["the grade"] == [1, None, None]


@pytest.mark.parametrize(("century", "years"), [(None, [2046, 1947]), (1900, [1946, 1947])])
def test_two_digit_years_do_not_follow_the_clock(century, years):
    text = b"@relation r\n@attribute d date yy-MM-dd\n@attribute y {a,b}\n@data\n"
    data = ft.read(BytesIO(text + b"46-01-02,a\n47-01-02,b\n"), century=century)
    assert [day.year for day in data.column("d").cells()] == years
