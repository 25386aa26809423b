from datetime import date, datetime, time, timedelta
from math import inf, nextafter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from tests import grids
from tests.samples import binary, leaf, split
from tests.verify.searching import cases

A, B = leaf(1, 0), leaf(0, 1)
BOTH = binary(ft.AtMost("x", 10), A, binary(ft.AtMost("y", 1), A, B))

# Every cell that can be nearest: each mark, and the floats on both sides of it.
SMALL = sorted({-1, 3, *(n for m in (0, 1, 2.5) for n in (m, nextafter(m, -9), nextafter(m, 9)))})
MEASURED = st.lists(
    st.sampled_from(["small", "day", "word", "flag"]), min_size=1, max_size=2, unique=True
)


@given(cases(), st.data())
def test_a_reason_is_sufficient_and_minimal(case, data):
    row = data.draw(st.sampled_from(case.rows))
    reason, said = ft.sufficient_reason(case.subject, row), ft.predict_one(case.tree, row)
    others = [each for each in case.rows if ft.predict_one(case.tree, each) != said]

    def forces(conditions):
        return not any(all(c.takes(each[c.feature]) for c in conditions) for each in others)

    conditions = set(reason.conditions)
    assert reason.prediction == said
    assert conditions <= set(ft.explain(case.tree, row).conditions)
    assert forces(conditions)
    assert not any(forces(conditions - {each}) for each in conditions)


def test_a_reason_leaves_out_what_the_route_asked_in_vain():
    assert str(ft.sufficient_reason(BOTH, {"x": 20, "y": 0})) == "if y <= 1 or missing then a"
    assert str(ft.sufficient_reason(binary(ft.AtMost("x", 1), A, A), {"x": None})) == "always a"


@given(cases(MEASURED), st.booleans(), st.booleans(), st.data())
def test_no_row_is_nearer_than_the_counterfactual(case, missing, holding, data):
    row = data.draw(st.sampled_from(grids.grid(case.features)))
    fixed, said = case.features[:holding], ft.predict_one(case.tree, row)
    scale = {name: 2 for name in case.features if name == "small"}

    def change(name, cell):
        if cell == row[name]:
            return 0
        if name in fixed or (cell is None and not missing):
            return inf
        if None in (cell, row[name]) or name in grids.UNORDERED:
            return 1
        return abs(cell - row[name]) / (2 if name == "small" else timedelta(1))

    def distance(other):
        return sum(change(name, other[name]) for name in case.features)

    rows = [*case.rows, *(each | {n: row[n]} for each in case.rows for n in case.features)]
    for name, cells in ("small", SMALL), ("day", [date.max - timedelta(1)]):
        rows += [each | {name: cell} for each in rows for cell in cells if name in row]
    rows = {repr(each): each for each in rows}.values()
    least = min((distance(r) for r in rows if ft.predict_one(case.tree, r) != said), default=inf)
    found = ft.counterfactual(case.subject, row, scale=scale, fixed=fixed, missing=missing)
    assert (found is None) == (least == inf)
    if found:
        assert found.prediction == ft.predict_one(case.subject, found.row) != said
        assert found.distance == pytest.approx(least) == distance(found.row)
        assert found.row == row | found.changes


def test_a_counterfactual_keeps_the_rest_of_the_row():
    found = ft.counterfactual(BOTH, {"name": "Li", "x": 14, "y": 2})
    assert (found.row, found.distance, str(found)) == (
        {"name": "Li", "x": 14, "y": 1},
        1,
        "a if y = 1",
    )
    assert ft.counterfactual(BOTH, {"x": 14, "y": 2}, scale={"x": 8}).changes == {"x": 10}
    assert ft.counterfactual(BOTH, {"x": 14, "y": 2}, fixed="y").distance == 4
    assert str(ft.counterfactual(BOTH, {"x": 14, "y": 2}, to="b")) == "b as it is"
    assert ft.counterfactual(BOTH, {"x": 11, "y": 0}).changes == {"y": nextafter(1, 2)}


def test_a_counterfactual_aims_at_a_label_or_a_range():
    three = split("c", {"p": leaf(1, 0, 0), "q": leaf(0, 1, 0), "r": leaf(0, 0, 1)})
    assert ft.counterfactual(three, {"c": "p"}, to="c").row == {"c": "r"}
    data = ft.dataset({"x": [0, 1, 2, 10], "y": [0.5, 1.5, 2.5, 9.5]})
    assert ft.counterfactual(ft.cart(data), {"x": 10}, to=(-inf, 2)).row == {"x": 1.5}
    model = ft.model(ft.cart(data), data=data)
    assert ft.counterfactual(model, {"x": 10}).distance == 0.4  # 4 of a range of 10


@pytest.mark.parametrize(
    ("cut", "cell", "days"),
    [
        (datetime(2024, 1, 1), datetime(2024, 1, 2, 12), 1.5),
        (time(6), time(12), 0.25),
        (timedelta(1), timedelta(3), 2),
        (0, inf, inf),
    ],
)
def test_times_are_measured_in_days(cut, cell, days):
    tree = binary(ft.AtMost("t", cut), A, B)
    assert ft.counterfactual(tree, {"t": cell}).distance == days
    assert (
        ft.counterfactual(tree, {"t": cell}, scale={"t": timedelta(hours=12)}).distance == 2 * days
    )


@pytest.mark.parametrize("scale", [0, -1, inf, float("nan"), "2", None])
def test_a_scale_is_a_positive_amount(scale):
    with pytest.raises(ValueError, match="scale of 'x'"):
        ft.counterfactual(BOTH, {"x": 1, "y": 1}, scale={"x": scale})
