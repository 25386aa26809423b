"""Counterfactuals within a region or a reach, against a search of every row."""

from datetime import date, timedelta
from fractions import Fraction
from itertools import product
from math import inf, nextafter
from random import Random

import pytest

import funtree as ft
from funtree import Condition
from funtree.verify.counterfactual import CounterfactualSearch
from funtree.verify.moves import Reach

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

DAYS = [date(2024, 2, 27) + timedelta(n) for n in range(6)]
# The table has neither end of the ordered cells, so that no nearer row lies beyond them.
CELLS = {"kids": [*range(6)], "day": DAYS, "town": ["p", "q", "r"], "idle": [0, 1, 2, 3]}
UNITS = {"kids": 2, "day": timedelta(3), "idle": 4}


def grown(random, fill):
    kids = [random.randint(1, 4) for _ in range(40)]
    table = {
        "kids": kids,
        "day": [DAYS[min(n + random.randrange(2), 4)] for n in kids],
        "town": ["pqr"[(n + random.randrange(3)) // 3] for n in kids],
        "idle": [1] * 40,
    }
    data = ft.dataset(table, target=random.choices("ab", k=40), keep=["idle"])
    return ft.model(ft.cart(data, max_depth=3), data, fill=fill)


def drawn_condition(random):
    name = random.choice(list(CELLS))
    keys = ["among", "excluding"] + ["above", "at_least", "at_most", "below"] * (name != "town")
    key, cell = random.choice(keys), random.choice(CELLS[name][1:-1])
    value = {cell} if key in ("among", "excluding") else cell
    return Condition(name, missing=random.random() < 0.3, **{key: value})


def distance(row, other):
    def change(name, a, b):
        if a == b or None in (a, b) or name == "town":
            return a != b
        return abs(a - b) / UNITS[name]

    return sum(change(name, row[name], other[name]) for name in CELLS)


@pytest.fixture(scope="module", params=range(4))
def searched(request):
    """A Model, with fillers or without, and every row with its prediction."""
    model = grown(random := Random(request.param), fill=bool(request.param % 2))
    every = product(*([*cells, None] for cells in CELLS.values()))
    rows = [dict(zip(CELLS, cells, strict=True)) for cells in every]
    return random, model, [(row, ft.predict_one(model, row)) for row in rows]


def check_nearest(found, row, rivals):
    assert (found is None) == (not rivals)
    if found:
        assert found.row in rivals and found.row == row | found.changes
        assert found.distance == pytest.approx(distance(row, found.row))
        assert found.distance == pytest.approx(min(distance(row, each) for each in rivals))


def test_no_row_of_the_region_is_nearer(searched):
    random, model, rows = searched
    for _ in range(25):
        (row, own), missing = random.choice(rows), random.random() < 0.3
        a, b, c = (drawn_condition(random) for _ in range(3))
        region = ft.Region(random.choice([a, a & b, a | b, (a & b) | c, ~a & b]).parts)
        if region.is_empty:
            continue
        fixed = random.sample(list(CELLS), random.randrange(2))
        rivals = [
            each
            for each, prediction in rows
            if prediction != own and region.takes(each)
            if all(each[name] == row[name] for name in fixed)
            if missing or all(row[name] is None for name in each if each[name] is None)
        ]
        options = {"fixed": fixed, "missing": missing, "scale": UNITS, "scope": "seen"}
        check_nearest(ft.counterfactual(model, row, where=region, **options), row, rivals)


def test_no_row_within_reach_is_nearer(searched):
    random, model, rows = searched
    reach = {"kids": Reach(0, Fraction(1, 2), is_share=True), "day": Reach(1, Fraction(2))}
    search = CounterfactualSearch(model, reach=reach, scale=UNITS, scope="seen")

    def in_reach(row, new):
        kids, day = row["kids"], row["day"]
        return (
            all((row[name] is None) == (new[name] is None) for name in reach)
            and all(row[name] is None for name in new if new[name] is None)
            and (kids is None or kids / 2 <= new["kids"] <= kids * 1.5)
            and (day is None or day <= new["day"] <= day + timedelta(2))
        )

    for row, own in random.sample(rows, 20):
        rivals = [each for each, prediction in rows if prediction != own and in_reach(row, each)]
        check_nearest(search(row), row, rivals)


DATA = ft.dataset({"kids": [1, 2, 3, 4], "note": [5, 1, 9, 2], "y": list("aabb")}, ignore="note")
MODEL = ft.model(ft.cart(DATA), DATA)


def test_a_region_forces_no_finer_cell_unless_it_admits_no_other():
    under_three = Condition("kids", below=3)
    assert ft.counterfactual(MODEL, {"kids": 1}, where=under_three) is None
    bare = ft.counterfactual(MODEL.tree, {"kids": 1}, where=under_three)
    assert bare.changes == {"kids": nextafter(2.5, inf)}
    finer = under_three & Condition("kids", at_least=2.75)
    assert ft.counterfactual(MODEL, {"kids": 1}, where=finer).changes == {"kids": 2.75}
    assert not ft.counterfactual(MODEL, {"kids": 2.75}, where=under_three, to="b").changes


@pytest.mark.parametrize("subject", [MODEL, MODEL.tree], ids=["model", "bare"])
def test_a_region_may_name_any_column_of_the_row(subject):
    row = {"kids": 3, "Note": "4", "home": "York"}
    where = [Condition("note", at_least=7), Condition("home", among={"york"})]
    found = ft.counterfactual(subject, row, where=iter(where), to="b")
    assert (found.row, found.distance) == (row | {"Note": 7}, 3)
    assert ft.counterfactual(subject, row, where=where, fixed="note") is None
    with pytest.raises(ft.DataError, match="no column 'hme'"):
        ft.counterfactual(subject, row, where=Condition("hme", among={"York"}))


def test_a_rule_is_a_region():
    _, second = ft.rules(MODEL)
    assert ft.counterfactual(MODEL, {"kids": 1}, where=second).changes == {"kids": 3}
    assert ft.counterfactual(MODEL, {"kids": 4}, where=second) is None


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (Condition("note", above=1), "limits 'note', which the row lacks"),
        (Condition("kids", above=3, below=2), "no possible row"),
        (Condition("kids", above=DAYS[0]), "cannot be compared"),
        ("kids > 1", "where= is a Condition"),
    ],
)
def test_a_region_that_cannot_be_meant(where, message):
    with pytest.raises(ft.DataError, match=message):
        ft.counterfactual(MODEL, {"kids": 1}, where=where)
