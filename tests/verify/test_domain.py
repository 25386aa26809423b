"""Proofs about a Model that fills gaps are true of its predictions, or refused."""

import pytest

import funtree as ft

TABLE = {
    "income": [10, 20, 30, 40] * 10,
    "group": ["u", "u", "v", "v"] * 10,
    "loan": ["deny", "deny", "approve", "approve"] * 10,
}
DATA = ft.dataset(TABLE)
PLAIN, FILLING = (ft.model(ft.cart(DATA), data=DATA, fill=fill) for fill in (False, True))


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
def test_a_column_that_acts_only_through_a_filler_is_not_proved_idle():
    rows = {"income": [None, None], "group": ["u", "v"]}
    assert ft.predict(FILLING, rows).tolist() == ["deny", "approve"]
    assert ft.dependence(PLAIN, feature="group") is None
    with pytest.raises(ft.TreeError, match="fills gaps in 'income' from 'group'"):
        ft.dependence(FILLING, feature="group")


def test_claims_that_filling_cannot_change_are_proved():
    rich = ft.Condition("income", above=25)
    assert ft.violation(FILLING, where=rich, predicts="approve") is None
    assert ft.violation(FILLING, predicts="approve")["income"] <= 25
    assert ft.monotonicity_violation(FILLING, feature="income", label="approve") is None
    assert ft.counterexample(FILLING, FILLING) is None


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
@pytest.mark.parametrize(
    "ask",
    [
        lambda: ft.counterexample(PLAIN, FILLING),
        lambda: ft.bounds(FILLING, where=ft.Condition("income", at_most=25, missing=True)),
        lambda: ft.counterfactual(FILLING, {"income": None, "group": "u"}),
    ],
)
def test_claims_that_turn_on_the_filling_are_refused(ask):
    with pytest.raises(ft.TreeError, match="without its fillers"):
        ask()
