"""Proofs about trees with equations, against a search of a grid.

The grid holds every threshold and every end of a range, so a tree's extremes lie on it. Two rows
that break a claim need not, so a witness is checked on its own, and a proof against the grid.
"""

from itertools import combinations
from math import inf, nextafter

import pytest

import funtree as ft
from tests.linear_trees import GRID, LEVELS, linear_model

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

C = ft.Condition
REGIONS = [
    ft.Region([[]]),
    C("a", above=1, at_most=4) & C("c", excluding={"red"}),
    C("a", among=(), missing=True) & C("b", at_most=2.5, missing=True),
    (C("a", among=(), missing=True) & C("b", among=(), missing=True)) | C("c", among={"blue"}),
]
SEEDS = range(16)


def cases(seed):
    model, region = linear_model(seed, fill=seed % 2), REGIONS[seed // 2 % len(REGIONS)]
    rows = [row for row in GRID if region.takes(row)]
    return model, region, rows, ft.predict(model, rows).tolist()


def decided(prover, *trees, **options):
    """A prover's answer, as a list: an empty one if it refuses. Only fillers may make it."""
    try:
        return [prover(*trees, **options)]
    except ft.TreeError as error:
        assert "cannot be decided exactly" in str(error)
        assert any(tree.fillers for tree in trees)
        return []


def whole(witness):
    return GRID[0] | witness


def pairs_along(name, rows, predictions):
    """The pairs of a cell and a prediction, of rows that differ only in it, in the grid's order."""
    groups = {}
    for row, prediction in zip(rows, predictions, strict=True):
        groups.setdefault(tuple((row | {name: None}).values()), []).append((row[name], prediction))
    return [pair for group in groups.values() for pair in combinations(group, 2)]


@pytest.mark.parametrize("seed", SEEDS)
def test_bounds_are_exact_and_the_least_step_inside_them_is_a_violation(seed):
    model, region, _, predictions = cases(seed)
    low, high = ft.bounds(model, where=region)
    assert (low, high) == (min(predictions), max(predictions))
    assert ft.violation(model, where=region, predicts=(low, high)) is None
    for claim, attained in [
        ((nextafter(low, inf), inf), low),
        ((-inf, nextafter(high, -inf)), high),
    ]:
        row = whole(ft.violation(model, where=region, predicts=claim))
        assert region.takes(row) and ft.predict_one(model, row) == attained


@pytest.mark.parametrize("seed", SEEDS)
def test_dependence_and_trends(seed):
    model, region, rows, predictions = cases(seed)

    def check(name, found, is_broken):
        if found is None:
            assert not any(is_broken(*pair) for pair in pairs_along(name, rows, predictions))
            return
        a, b = map(whole, found)
        assert region.takes(a) and region.takes(b) and a | {name: 0} == b | {name: 0}
        assert is_broken(*((row[name], ft.predict_one(model, row)) for row in (a, b)))

    def breaks(sign, order):
        def is_broken(one, other):
            if order and not {one[0], other[0]} <= set(order):
                return False
            return None not in (one[0], other[0]) and sign * (one[1] - other[1]) > 0

        return is_broken

    for name, order in [("b", None), ("c", LEVELS)]:
        options = {"feature": name, "where": region}
        for found in decided(ft.dependence, model, **options):
            check(name, found, lambda one, other: one[1] != other[1])
        for sign in (1, -1):
            options |= {"increasing": sign > 0, "order": order}
            for found in decided(ft.monotonicity_violation, model, **options):
                check(name, found, breaks(sign, order))
                assert found is None or found[0][name] < found[1][name]


@pytest.mark.parametrize("seed", SEEDS)
def test_counterexample_finds_the_greatest_difference_and_proves_a_greater_tolerance(seed):
    model, region, rows, ours = cases(seed)
    assert ft.counterexample(model, model, where=region) is None
    for other in (linear_model(seed + 100, depth=1), ft.Model(model.tree, model.schema)):
        most = max(abs(ft.predict(other, rows) - ours))
        for tolerance in (0, 0.99 * most, 1.01 * most, 1.5 * most):
            for row in decided(ft.counterexample, model, other, where=region, tolerance=tolerance):
                if row is None:
                    assert most <= tolerance
                else:
                    a, b = (ft.predict_one(each, whole(row)) for each in (model, other))
                    assert region.takes(whole(row)) and abs(a - b) > tolerance


@pytest.mark.parametrize("seed", SEEDS)
def test_smaller_trees_and_reasons_keep_the_equations(seed):
    model, region, rows, predictions = cases(seed)
    for smaller in (ft.simplify(model), ft.restrict(model, where=region)):
        assert ft.predict(smaller, rows).tolist() == predictions
    reason = ft.sufficient_reason(model, rows[seed])
    covered = [row for row in GRID[::5] if reason.covers(row)]
    assert {ft.explain(model, row).prediction for row in covered} <= {reason.prediction}
    assert reason.value == predictions[seed]


def line(intercept, slope, low=-inf, high=inf):
    terms = [ft.Slope("x", slope, 0, 10), ft.Slope("z", 0.1, 0, 1)]
    return ft.leaf(ft.Equation(intercept, terms, max(low, -99), min(high, 99)))


def test_a_trend_is_proved_across_a_split_unless_the_prediction_steps_down():
    rising = ft.branch(ft.AtMost("x", 5), line(0, 1), line(-4.99, 2))
    assert ft.monotonicity_violation(rising, feature="x") is None
    stepping = ft.branch(ft.AtMost("x", 5), line(0, 1), line(-5.01, 2))
    low, high = ft.monotonicity_violation(stepping, feature="x")
    assert low["x"] <= 5 < high["x"] < 5.005


def test_a_slope_that_clipping_hides_is_no_dependence():
    capped, large = line(0, 1, high=4), C("x", at_least=4)
    assert ft.dependence(capped, feature="z", where=large) is None
    assert ft.dependence(capped, feature="z") is not None


def test_equations_that_meet_to_within_rounding_are_refused():
    meeting = ft.branch(ft.AtMost("x", 5), line(0, 1), line(-5, 2))
    with pytest.raises(ft.TreeError, match="linear leaves cannot be decided exactly"):
        ft.monotonicity_violation(meeting, feature="x")


def test_a_witness_is_rounded_as_its_columns_are():
    data = ft.dataset({"x": [0, 10], "z": [0, 1], "y": [0.5, 1.5]})
    model = ft.model(ft.branch(ft.AtMost("x", 5.5), line(0, 0), line(20, -1)), data)
    assert ft.violation(model, predicts=(0, 12)) == {"x": 6, "z": 1}


def test_what_has_no_exact_answer_is_refused_by_name():
    assert list(ft.diff(line(0, 1), line(0, 1))) == []
    with pytest.raises(ft.TreeError, match=r"diff needs constant leaves.* on \{x = "):
        ft.diff(line(0, 1), line(0, 2))
    with pytest.raises(ft.TreeError, match="counterfactual needs constant leaves"):
        ft.counterfactual(line(0, 1), {"x": 1, "z": 1})
    with pytest.raises(ft.TreeError, match="only with a regression tree"):
        ft.counterexample(line(0, 1), ft.leaf("a"))


def test_a_trend_that_breaks_only_where_a_filler_changes_the_leaf():
    tree = ft.branch(ft.AtMost("g", 0), line(0, 1), ft.leaf(5.5))
    filler = ft.branch(ft.AtMost("x", 6), ft.leaf(0.0), ft.leaf(1.0))
    data = ft.dataset({"x": [0, 10], "z": [0, 1], "g": [0, 1], "y": [0.5, 1.5]})
    model = ft.Model(tree, data.schema, {"g": filler})
    low, high = ft.monotonicity_violation(model, feature="x")
    assert (low["g"], low["x"] <= 6 < high["x"]) == (None, True)
    assert ft.monotonicity_violation(model, feature="x", missing=False) is None
