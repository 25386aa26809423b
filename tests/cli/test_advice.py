"""`funtree counterfactual`."""

from datetime import date

import pytest

import funtree as ft
from tests.cli.files import write

ADVISE = "counterfactual model.json"
ROW = f"{ADVISE} --row 年龄=32,pay=10 --row since=2024-01-01,town=York"


@pytest.fixture(autouse=True)
def model(cli):
    """Approved are the young, and those who earn over 50."""
    table = {
        "年龄": [20, 20, 40, 40],
        "pay": [10, 90, 10, 90],
        "since": [date(2024, 1, 1)] * 2 + [date(2024, 1, 11)] * 2,
        "town": ["York", "Leeds", "Leeds", "York"],
        "loan": ["yes", "yes", "no", "yes"],
    }
    by_pay = ft.branch(ft.AtMost("pay", 50), ft.leaf("no"), ft.leaf("yes"))
    tree = ft.branch(ft.AtMost("年龄", 30), ft.leaf("yes"), by_pay, default=1)
    ft.save(ft.model(tree, ft.dataset(table)), path="model.json")


@pytest.mark.parametrize(
    ("options", "changes"),
    [
        ("", {"年龄": 30}),
        ("--to NO", {}),
        ("--direction 年龄=up", {"pay": 51}),
        ("--fixed 年龄,town", {"pay": 51}),
        ("--scale pay=1000", {"pay": 51}),
        ("--within 年龄=1 --within PAY=410% --direction pay=up", {"pay": 51}),
        ("--within 年龄=1 --within PAY=409% --direction pay=up", None),
        ("--where '年龄>30'", {"pay": 51}),
        ("--where '年龄 >= 31' --where 'pay<51'", None),
        ("--where '年龄>=30' --where 'pay<=51'", {"年龄": 30}),
        ("--where PAY=60", {"pay": 60}),
        ("--where 'town=leeds, York'", {"年龄": 30}),
        ("--where town!=York --scope seen", {"年龄": 30, "town": "Leeds"}),
        ("--where 'since>=2024-01-03'", {"年龄": 30, "since": "2024-01-03"}),
        ("--where 'since>=2024-01-03' --within since=1", None),
    ],
)
def test_one_row(cli, options, changes):
    found = cli.json(f"{ROW} {options}", status=int(changes is None))
    assert (found["prediction"], found["changes"]) == ("no", changes)


def test_each_row_has_its_own_limits(cli):
    write("rows.csv", "id,年龄,pay\na,32,47\nb,32,40\nc,,\nd,25,10\n")
    status, out, err = cli(
        f"{ADVISE} --to yes rows.csv --keep id --direction 年龄=up --within pay=4"
    )
    assert (status, out.splitlines()) == (
        0,
        [
            "id,prediction,new_prediction,distance,changes",
            "a,no,yes,0.05,pay = 51",
            "b,no,,,",
            "c,no,,,",
            'd,yes,yes,0,""',
        ],
    )
    assert "for 2 rows, no change" in err


def test_an_amount_is_aimed_at(cli):
    data = ft.dataset({"x": [0, 2, 4], "y": [0.5, 1.5, 2.5]})
    ft.save(ft.model(ft.cart(data), data), path="model.json")
    assert cli.json(f"{ADVISE} --row x=0 --at-least 2")["changes"] == {"x": 4}
    assert cli.json(f"{ADVISE} --row x=4 --at-most 1")["changes"] == {"x": 1}
    assert "--to is for labels" in cli.error(f"{ADVISE} --row x=0 --to 2")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (ADVISE, "a FILE of rows or one --row"),
        (f"{ROW} rows.csv", "a FILE of rows or one --row"),
        (f"{ADVISE} --row 32", "such as age=30"),
        (f"{ADVISE} --row 年龄=32", "no column 'pay'"),
        (f"{ROW} --row pay=20", "--row names 'pay' twice"),
        (f"{ROW} --keep pay", "--keep is for a FILE"),
        (f"{ROW} --to maybe", "label must be one of no, yes"),
        (f"{ROW} --at-least 1", "--at-least is for amounts"),
        (f"{ROW} --direction pai=up", "no column 'pai'"),
        (f"{ROW} --direction pay=up,Pay=down", "names 'pay' twice"),
        (f"{ROW} --direction town=up", "'town' holds categories"),
        (f"{ROW} --within since=5%", "is in days"),
        (f"{ROW} --where pay", "such as 'age>=18'"),
        (f"{ROW} --where 'pai>3'", "no column 'pai'"),
        (f"{ROW} --where 'pay>much'", "'much'"),
        (f"{ROW} --where 'pay>NA'", "compares a number or time"),
        (f"{ROW} --where 'town>York'", "compares a number or time"),
        (f"{ROW} --where town=Hull", "has no category 'Hull'"),
        (f"{ROW} --scale pay=0", "positive amount, not 0"),
    ],
)
def test_what_cannot_be_meant_is_an_error(cli, line, message):
    assert message in cli.error(line)
