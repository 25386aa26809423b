"""Provers and rules of Models with fillers, under both scopes, against a search of every row."""

from datetime import timedelta
from itertools import combinations, product
from math import inf
from typing import Any, NamedTuple

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import funtree as ft
from funtree.core.schema import implied_schema
from funtree.infer.predict import routed
from funtree.infer.row_rules import rules_met
from tests import grids, routes

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

NAMES = st.lists(
    st.sampled_from(["small", "word", "flag", "day"]), min_size=2, max_size=3, unique=True
)


class Case(NamedTuple):
    model: ft.Model
    scope: str
    rows: list  # every row
    scoped: list
    where: Any
    inside: list

    @property
    def options(self):
        return {"where": self.where, "scope": self.scope}

    def whole(self, witness):
        """A witness may leave out the cells that make no difference."""
        return self.scoped[0] | witness

    def checked(self, witness):
        row = self.whole(witness)
        assert self.scope == "all" or is_seen(self.model.schema, row)
        assert ft.Region(self.where.parts).takes(row)
        return row


def features(name):
    match name:
        case "word":
            shape = {"kind": st.just("text"), "levels": st.just(grids.FEATURES[name][0])}
        case "flag":
            levels = st.sampled_from([(False,), (False, True)])
            shape = {"kind": st.just("boolean"), "levels": levels}
        case _:
            kind, cells = "date" if name == "day" else "number", grids.FEATURES[name][1]
            span = st.just((cells[0], cells[4]))
            shape = {"kind": st.just(kind), "ordered": st.just(True), "range": span}
            shape |= {"decimals": st.just(0 if name == "small" else None)}
    return st.builds(ft.Feature, st.just(name), gaps=st.booleans(), **shape)


def fillers_for(name, names):
    """Trees that give any cell of the grid, even a category that the table never had."""
    cells = tuple(grids.FEATURES[name][1])
    leaves = [ft.Leaf(ft.Counts(cells, [each == cell for each in cells])) for cell in cells]
    return grids.trees_over(names, st.sampled_from(leaves), levels=2)


@st.composite
def models(draw, schema, leaves):
    tree = draw(grids.trees_over(list(schema), leaves).filter(lambda tree: tree.children))
    filled = (name for name in implied_schema(tree) if draw(st.integers(0, 3)) < 3)
    return ft.Model(tree, schema, {name: draw(fillers_for(name, list(schema))) for name in filled})


@st.composite
def cases(draw, leaves=(grids.CLASSES, grids.MEANS)):
    names = draw(NAMES)
    schema = ft.Schema([draw(features(name)) for name in names])
    model, rows = draw(models(schema, draw(st.sampled_from(leaves)))), grids.grid(names)
    scope = draw(st.sampled_from(["all", "seen"]))
    scoped = [row for row in rows if scope == "all" or is_seen(schema, row)]
    where, takes = draw(grids.regions_over(names))
    if not (inside := list(filter(takes, scoped))) or draw(st.booleans()):
        where, inside = ft.Region([()]), scoped
    return Case(model, scope, rows, scoped, where, inside)


def is_seen(schema, row):
    return all(
        each.gaps if row[name] is None else row[name] in (each.levels or [row[name]])
        for name, each in schema.items()
    )


def address(model, row):
    gaps = {name: filler for name, filler in model.fillers.items() if row[name] is None}
    filled = {name: routes.leaf_of(filler, row).stats.prediction for name, filler in gaps.items()}
    return routes.address_of(model.tree, row | filled)


def stats(model, row):
    return ft.subtree_at(model.tree, address(model, row)).stats


def predicted(model, row):
    return stats(model, row).prediction


def amount(model, row):
    found = stats(model, row)
    return float(found.shares[1]) if isinstance(found, ft.Counts) else found.prediction


def meets(conditions, row):
    return all(each.takes(row[each.feature]) for each in conditions)


def pairs_along(name, rows):
    lines = {}
    for row in rows:
        lines.setdefault(tuple((row | {name: None}).values()), []).append(row)
    return [pair for line in lines.values() for pair in combinations(line, 2)]


@given(cases(), st.data())
def test_violations_and_bounds(case, data):
    model, amounts = case.model, [amount(case.model, row) for row in case.inside]
    assert ft.bounds(model, **case.options) == (min(amounts), max(amounts))

    claimed = predicted(model, data.draw(st.sampled_from(case.inside)))
    wrong = [row for row in case.inside if predicted(model, row) != claimed]
    found = ft.violation(model, predicts=claimed, **case.options)
    assert (found is not None) == bool(wrong)
    if wrong:
        assert ft.predict_one(model, found) == predicted(model, case.checked(found)) != claimed
        assert (None in found.values()) == all(None in map(row.get, found) for row in wrong)


@given(cases(), st.data())
def test_dependence(case, data):
    model, name = case.model, data.draw(st.sampled_from(list(case.model.schema)))
    pairs = pairs_along(name, case.inside)
    try:
        found = ft.dependence(model, feature=name, **case.options)
    except ft.DataError as error:
        assert not pairs and "no pair of rows" in str(error)
        return
    assert (found is not None) == any(predicted(model, a) != predicted(model, b) for a, b in pairs)
    if found:
        a, b = map(case.checked, found)
        assert a | {name: None} == b | {name: None}
        assert predicted(model, a) != predicted(model, b)


@given(cases(), st.sampled_from([1, -1]), st.sampled_from([None, False]), st.data())
def test_trends(case, sign, missing, data):
    model = case.model
    name = data.draw(st.sampled_from([name for name in model.schema if name != "word"]))
    rows = [row for row in case.inside if row[name] is not None]
    pairs = pairs_along(name, [row for row in rows if missing is None or None not in row.values()])
    assume(pairs)

    def falls(low, high):
        return sign * amount(model, low) > sign * amount(model, high)

    found = ft.monotonicity_violation(
        model, feature=name, increasing=sign > 0, missing=missing, **case.options
    )
    assert (found is not None) == any(falls(*pair) for pair in pairs)
    if found:
        low, high = map(case.checked, found)
        assert low | {name: None} == high | {name: None} and low[name] < high[name]
        assert falls(low, high)


@given(cases([grids.CLASSES]), st.data())
def test_differences(case, data):
    model = case.model
    drawn = data.draw(models(model.schema, grids.CLASSES))
    refilled = {name: drawn.fillers[name] for name in drawn.fillers if name in model.fillers}
    others = [
        drawn,
        model.with_tree(drawn.tree),
        ft.Model(model.tree, model.schema, refilled),
        ft.Model(model.tree, model.schema, {**model.fillers, **refilled}),
    ]
    other = data.draw(st.sampled_from(others))
    regions = list(ft.diff(model, other, **case.options))
    for row in case.rows:
        pair = predicted(model, row), predicted(other, row)
        covering = [(each.a, each.b) for each in regions if meets(each.conditions, row)]
        assert covering in ([], [pair])
        if row in case.scoped:
            assert bool(covering) == (row in case.inside and pair[0] != pair[1])
    assert all(meets(each.conditions, case.checked(each.row)) for each in regions)

    found = ft.counterexample(model, other, **case.options)
    assert (found is not None) == bool(regions)
    if regions:
        assert predicted(model, case.checked(found)) != predicted(other, case.whole(found))


@given(cases())
def test_smaller_models_predict_the_same(case):
    model = case.model
    simple, part = ft.simplify(model, scope=case.scope), ft.restrict(model, **case.options)
    assert all(predicted(simple, row) == predicted(model, row) for row in case.scoped)
    assert all(stats(part, row) == stats(model, row) for row in case.inside)
    assert len({address(part, row) for row in case.inside}) == ft.leaf_count(part)


@given(cases())
def test_each_row_has_one_rule(case):
    model, rules = case.model, list(ft.rules(case.model))
    met, places = rules_met(model, routed(model, case.rows))
    for row, place in zip(case.rows, places, strict=True):
        (rule,) = (each for each in rules if meets(each.conditions, row))
        assert rule.stats == stats(model, row)
        assert rule == met[place] == ft.explain(model, row)
    assert len(ft.rules(model)) == len(rules)
    assert ft.laws.exclusive_and_complete(rules) is None


@given(cases([grids.CLASSES]))
def test_a_segment_counts_the_rows_of_its_rules(case):
    columns = {name: [row[name] for row in case.rows] for name in case.model.schema}
    data = ft.dataset(columns, target=["ab"[i % 2] for i in range(len(case.rows))])
    found = ft.segments(case.model, data=data)
    assert len(found) == ft.leaf_count(case.model)
    for segment in found:
        assert sum(len(ft.subset(data, where=rule)) for rule in segment.rules) == segment.size
        direct = [row for row in case.rows if segment.rule.covers(row)]
        assert set(ft.leaf_ids(case.model, direct).tolist()) <= {segment.leaf}


@given(cases(), st.data())
def test_a_reason_is_sufficient_and_minimal(case, data):
    model, row = case.model, data.draw(st.sampled_from(case.scoped))
    reason = ft.sufficient_reason(model, row, scope=case.scope)
    others = [each for each in case.scoped if predicted(model, each) != predicted(model, row)]
    conditions = set(reason.conditions)
    assert reason.prediction == predicted(model, row) and meets(conditions, row)
    assert not any(meets(conditions, each) for each in others)
    assert all(any(meets(conditions - {one}, each) for each in others) for one in conditions)


@given(cases(), st.booleans(), st.data())
def test_no_row_of_whole_numbers_is_nearer_than_the_counterfactual(case, missing, data):
    model, row, schema = case.model, data.draw(st.sampled_from(case.scoped)), case.model.schema
    fixed = data.draw(st.lists(st.sampled_from(list(schema)), max_size=1))

    def change(name, cell):
        if cell == row[name]:
            return 0
        if name in fixed or (cell is None and not missing):
            return inf
        if None in (cell, row[name]) or name in grids.UNORDERED:
            return 1
        return abs(cell - row[name]) / (2 if name == "small" else timedelta(2))

    def distance(other):
        return sum(change(name, other[name]) for name in schema)

    def choices(name):
        cells = {each[name] for each in case.scoped} | {None}
        last_days = {grids.date.max - timedelta(1)} if name == "day" else set()
        return (cells | last_days) - {0.5, 2.5} | {row[name]}

    near = (dict(zip(schema, cells, strict=True)) for cells in product(*map(choices, schema)))
    rivals = (each for each in near if predicted(model, each) != predicted(model, row))
    least = min(map(distance, rivals), default=inf)
    scale = {name: 2 for name in schema if name not in grids.UNORDERED}
    found = ft.counterfactual(
        model, row, scale=scale, fixed=fixed, missing=missing, scope=case.scope
    )
    assert found is not None or least == inf
    if found:
        assert found.prediction == predicted(model, found.row) != predicted(model, row)
        assert found.distance == pytest.approx(distance(found.row))
        assert least == inf or found.distance == pytest.approx(least)
