from datetime import date, datetime
from math import inf

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import funtree as ft
from funtree import Condition
from funtree.core.verdicts import Verdict
from tests import grids
from tests.samples import binary, chain, leaf, split
from tests.verify.searching import cases, closed, lies_in

A, B = leaf(1, 0), leaf(0, 1)
LOANS = binary(ft.AtMost("income", 30), A, split("job", {"none": A, "paid": B}))


def amount(tree, row):
    stats = ft.explain(tree, row).stats
    return float(stats.shares[1]) if isinstance(stats, ft.Counts) else stats.prediction


@given(cases(), st.data())
def test_claims_agree_with_exhaustive_search(case, data):
    _, tree, subject, where, _, inside = case
    if not inside:
        with pytest.raises(ft.DataError, match="no possible row"):
            ft.bounds(subject, where=where)
        return
    amounts = [amount(tree, row) for row in inside]
    assert ft.bounds(subject, where=where) == (min(amounts), max(amounts))

    said = ft.predict_one(tree, data.draw(st.sampled_from(inside)))
    wrong = [row for row in inside if ft.predict_one(tree, row) != said]
    found = ft.violation(subject, where=where, predicts=said)
    assert (found is not None) == bool(wrong)
    if wrong:
        assert lies_in(case, found)
        assert ft.predict_one(subject, found) != said
        assert (None in found.values()) == all(None in row.values() for row in wrong)


@given(cases(), st.sampled_from([0, 1]), st.data())
def test_differences_within_a_region_agree_with_exhaustive_search(case, tolerance, data):
    assume(case.inside)
    classes = isinstance(case.tree.stats, ft.Counts)
    other = data.draw(grids.trees_over(case.features, grids.CLASSES if classes else grids.MEANS))
    options = {"where": case.where, "tolerance": 0 if classes else tolerance}

    def differs(row):
        a, b = ft.predict_one(case.tree, row), ft.predict_one(other, row)
        return lies_in(case, row) and (a != b if classes else abs(a - b) > tolerance)

    regions = list(ft.diff(case.subject, other, **options))
    expected = list(map(differs, case.rows))
    assert [sum(each.covers(row) for each in regions) for row in case.rows] == expected
    found = ft.counterexample(case.subject, other, **options)
    assert differs(found) if any(expected) else found is None


@given(cases())
def test_dependence_agrees_with_exhaustive_search(case):
    feature, answers = case.features[0], {}
    assume(len({repr(row | {feature: 0}) for row in case.inside}) < len(case.inside))
    for row in case.inside:
        others = repr(row | {feature: 0})
        answers.setdefault(others, set()).add(ft.predict_one(case.tree, row))
    found = ft.dependence(case.subject, feature=feature, where=case.where)
    assert (found is not None) == any(len(each) > 1 for each in answers.values())
    if found:
        one, other = found
        assert lies_in(case, one) and lies_in(case, other)
        assert one | {feature: 0} == other | {feature: 0}
        assert ft.predict_one(case.subject, one) != ft.predict_one(case.subject, other)


def test_only_the_narrow_scope_keeps_to_the_levels_of_a_model():
    tree = binary(ft.IsKnown("word"), split("word", {"p": B, "q": A}, 1), B, 1)
    where = Condition("word", excluding={"q"})
    assert ft.violation(tree, where=where, predicts="b") == {"word": "unseen"}
    assert ft.violation(closed(tree), where=where, predicts="b") == {"word": "unseen"}
    assert ft.violation(closed(tree), where=where, predicts="b", scope="seen") is None


def test_ranges_of_amounts_and_probabilities():
    tree = binary(ft.AtMost("x", 1), leaf(1, 3), leaf(1, 1))
    assert ft.violation(tree, predicts=(0.5, 1), label="b") is None
    assert ft.violation(tree, predicts=(0.6, inf), label="b") == {"x": 2}
    assert ft.violation(tree, predicts={"a", "b"}) is None
    for wanted in "b", (1, 0), (0, 1, 2), (0, float("nan")):
        with pytest.raises(ValueError, match="low, high"):
            ft.violation(tree, predicts=wanted, label="b")


def test_verdicts_count_and_masses_do_not():
    overruled = ft.Leaf(ft.Counts(("a", "b"), (9, 1), Verdict("b", (0.25, 0.75))))
    tree = binary(ft.AtMost("x", 1), overruled, B)
    assert ft.violation(tree, predicts="b") is None
    assert ft.bounds(tree) == (0.75, 1)
    assert ft.dependence(tree, feature="x") is None
    assert ft.counterexample(ft.simplify(tree), B) is None
    assert ft.restrict(tree, where=Condition("x", below=0)) == overruled


PROVERS = [
    lambda where: ft.violation(LOANS, where=where, predicts="a"),
    lambda where: ft.bounds(LOANS, where=where),
    lambda where: ft.restrict(LOANS, where=where),
    lambda where: ft.dependence(LOANS, feature="job", where=where),
    lambda where: ft.monotonicity_violation(LOANS, feature="income", where=where),
    lambda where: ft.counterexample(LOANS, LOANS, where=where),
    lambda where: ft.diff(LOANS, LOANS, where=where),
]


@pytest.mark.parametrize("prove", PROVERS)
@pytest.mark.parametrize(
    ("where", "message"),
    [
        (Condition("incme", above=1), r"no column 'incme' \(is it 'income'\?\)"),
        (Condition("job", among={"payd"}), "'job' has no category 'payd'"),
        (~Condition("job", among={"payd"}), "'job' has no category 'payd'"),
        (Condition("job", above=3), "cannot be compared with the number 3"),
        ([Condition("income", above=2), Condition("INCOME", below=1)], "no possible row"),
        ({"income": 3}, "where= is a Condition"),
    ],
)
def test_no_proof_passes_on_a_region_that_cannot_be_meant(prove, where, message):
    with pytest.raises(ft.DataError, match=message):
        prove(where)


def test_no_proof_passes_on_a_misspelt_feature_or_label():
    row = {"income": 1, "job": "paid"}
    for prove in (
        lambda: ft.dependence(LOANS, feature="jbo"),
        lambda: ft.monotonicity_violation(LOANS, feature="incme"),
        lambda: ft.counterfactual(LOANS, row, fixed=["jbo"]),
        lambda: ft.counterfactual(LOANS, row, scale={"incme": 2}),
        lambda: ft.counterfactual(LOANS, row, to="c"),
        lambda: ft.violation(LOANS, predicts=["a", "b", "c"]),
        lambda: ft.bounds(LOANS, label="c"),
    ):
        with pytest.raises(ft.DataError, match=r"no column|label must be"):
            prove()


def test_names_match_in_any_letter_case():
    where = [Condition("Income", above=30), Condition("JOB", among={"Paid"})]
    assert ft.bounds(LOANS, where=where) == (1, 1)
    assert ft.monotonicity_violation(LOANS, feature="Income", increasing=False) is not None


def test_a_model_knows_the_columns_that_its_tree_ignores():
    data = ft.dataset({"x": [1, 2, 3, 4], "sex": list("fmfm"), "y": list("aabb")})
    model = ft.model(ft.cart(data), data=data)
    assert ft.dependence(model, feature="sex") is None
    assert ft.violation(model, where=Condition("sex", among={"m"}), predicts="a")["sex"] == "m"
    with pytest.raises(ft.DataError, match="a Model its whole table"):
        ft.dependence(model.tree, feature="sex")


def test_a_rule_of_a_larger_tree_is_a_region():
    stump = ft.collapse(LOANS, (1,))
    assert ft.bounds(stump, where=ft.rules(LOANS)[2]) == (0.5, 0.5)


def test_a_day_bounds_all_its_instants():
    tree = binary(ft.AtMost("t", datetime(2024, 1, 1, 12)), A, B)
    assert ft.bounds(tree, where=Condition("t", at_most=date(2024, 1, 1))) == (0, 1)
    assert ft.bounds(tree, where=Condition("t", below=date(2024, 1, 1))) == (0, 0)


def test_a_tolerance_is_an_amount():
    with pytest.raises(ValueError, match="for regression"):
        ft.diff(A, B, tolerance=0.5)
    with pytest.raises(ValueError, match="0 or more"):
        ft.counterexample(A, B, tolerance=float("nan"))


def test_deep_trees():
    deep, far = chain(5000), Condition("x", above=4998.5)
    assert ft.leaf_count(ft.restrict(deep, where=far)) == 2
    assert ft.violation(deep, where=far, predicts="b") == {"x": 5000}
    assert ft.dependence(deep, feature="x", where=far) == ({"x": 4999.5}, {"x": 5000})
    assert str(ft.sufficient_reason(deep, {"x": 6000})) == "if x > 4999.5 or missing then a"
    assert ft.counterfactual(deep, {"x": 6000}).distance == 1000.5
