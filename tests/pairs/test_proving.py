"""Columns that speak of every possible row, against a search of the grid.

The grid has a row of each class that a model tells apart, and the regions here add no class. So a
claim holds just when it holds on the grid, and any witness must break it by the plain router.
"""

import json
from itertools import combinations, product
from numbers import Real

import funtree as ft
from tests import oracle
from tests.pairs import plain, printed, sums
from tests.pairs.table import close, column


def whole(kind, witness):
    """A witness may leave out the cells that make no difference."""
    return kind.grid[0] | witness


def regions(kind):
    """Conditions on the root's feature: that it is missing, or takes the first branch, or not."""
    root = kind.tree
    if not root.children:
        return [[]]
    match getattr(root, "test", None):
        case ft.AtMost(name, threshold):
            sides = [{"at_most": threshold}, {"above": threshold, "missing": True}]
        case ft.IsKnown(name):
            sides = [{}]
        case ft.OneOf(name, left):
            sides = [{"among": left}, {"excluding": left}]
        case None:
            name, first = root.feature, {root.values[root.values[0] is None]}
            sides = [{"among": first}, {"excluding": first}]
    return [[], *([ft.Condition(name, **s)] for s in [*sides, {"among": (), "missing": True}])]


def rows_in(kind, where, scope="all"):
    rows = [row for row in kind.grid if plain.meets(where, row)]
    return rows if scope == "all" else [row for row in rows if is_seen(kind, row)]


def is_seen(kind, row):
    """Whether a row has only the categories and the missing cells that the table had."""

    def seen(name, cell):
        is_amount = cell is not None and not kind.is_category(name)
        return is_amount or any(cell == each[name] for each in kind.training)

    return all(seen(name, row[name]) for name in kind.names)


def scopes(kind):
    return ["all"] if "no_target" in kind.traits else ["all", "seen"]


def claims(kind):
    """Each region under each scope, with its rows and the options that state it."""
    for where, scope in product(regions(kind), scopes(kind)):
        if rows := rows_in(kind, where, scope):
            yield rows, {"where": where} | ({} if scope == "all" else {"scope": scope})


def check_within(kind, witness, options):
    row = (kind.training[0] if "scope" in options else kind.grid[0]) | witness
    assert plain.meets(options["where"], row)
    assert "scope" not in options or is_seen(kind, row)
    return row


def amount(kind, row):
    """The prediction, or the probability of the last label."""
    return float(plain.outputs(plain.leaf_stats(kind.subject, row))[-1])


def stats_at(kind, row):
    return plain.route(kind.subject, row)[1].stats


def promised(kind, row):
    return printed.promised(stats_at(kind, row))


def label_option(kind):
    return {"label": kind.last_label} if kind.labels else {}


def trend_options(kind):
    return label_option(kind) | ({"decision": True} if kind.rewards else {})


@column("bounds", rewards="only rewards")
def test_bounds(kind):
    for rows, options in claims(kind):
        amounts = [amount(kind, row) for row in rows]
        found = ft.bounds(kind.subject, **options, **label_option(kind))
        assert found == close((min(amounts), max(amounts)))


@column("violation")
def test_violation(kind):
    """The claim that allows just what the region gets holds. One that leaves any out does not."""
    for rows, options in claims(kind):
        given = sorted({plain.predict(kind.subject, row) for row in rows})
        allowing = list if kind.labels else lambda numbers: (numbers[0], numbers[-1])
        assert ft.violation(kind.subject, predicts=allowing(given), **options) is None
        for rest, left_out in [(given[1:], given[0]), (given[:-1], given[-1])] * (len(given) > 1):
            witness = ft.violation(kind.subject, predicts=allowing(rest), **options)
            assert plain.predict(kind.subject, check_within(kind, witness, options)) == left_out


def pairs_along(name, rows):
    """The pairs of rows that differ only in one cell. If both have it, the lower comes first."""
    groups = {}
    for row in rows:
        groups.setdefault(tuple((row | {name: None}).values()), []).append(row)
    return [pair for group in groups.values() for pair in combinations(group, 2)]


def depends(kind, name, rows):
    pairs = pairs_along(name, rows)
    return any(len({plain.predict(kind.subject, row) for row in pair}) > 1 for pair in pairs)


def others(kind):
    """The features that the subject needs, but for the one that the regions may pin."""
    return sorted(plain.needed(kind.subject) - set(plain.asked(kind.tree)[:1]))


@column("dependence")
def test_dependence(kind):
    for (rows, options), name in product(claims(kind), others(kind)):
        found = ft.dependence(kind.subject, feature=name, **options)
        assert (found is not None) == depends(kind, name, rows)
        if found is not None:
            a, b = (check_within(kind, witness, options) for witness in found)
            assert a | {name: None} == b | {name: None}
            assert plain.predict(kind.subject, a) != plain.predict(kind.subject, b)


def breaks_trend(kind, name, low, high, sign):
    known = low[name] is not None and high[name] is not None
    return known and sign * (amount(kind, high) - amount(kind, low)) < 0


@column("monotonicity_violation")
def test_monotonicity_violation(kind):
    for name, sign in product(sorted(plain.needed(kind.subject)), (1, -1)):
        order = [cell for cell in kind.cells[name][:-1] if cell not in ("new", 99999)]
        options = trend_options(kind) | ({"order": order} if kind.is_category(name) else {})
        rows = [row for row in kind.grid if row[name] in order]
        broken = any(breaks_trend(kind, name, *pair, sign) for pair in pairs_along(name, rows))
        found = ft.monotonicity_violation(
            kind.subject, feature=name, increasing=sign > 0, **options
        )
        assert (found is not None) == broken
        if broken:
            low, high = (whole(kind, witness) for witness in found)
            assert low | {name: None} == high | {name: None} and low[name] < high[name]
            assert breaks_trend(kind, name, low, high, sign)


def rivals(kind):
    """The subject itself, its tree without any fillers, and a pruning."""
    return [kind.subject, kind.tree, kind.like(sums.path(kind)[-2:][0][-1])]


@column("counterexample")
def test_counterexample(kind):
    for other in rivals(kind):
        witness = ft.counterexample(kind.subject, other)
        assert (witness is None) == (
            [plain.predict(other, r) for r in kind.grid] == kind.predictions
        )
        if witness is not None:
            row = whole(kind, witness)
            assert plain.predict(kind.subject, row) != plain.predict(other, row)


def compared(kind):
    """Trees with equations are refused only if they differ, as a constant one does."""
    return rivals(kind) + [ft.leaf(0.0)] * ("equations" in kind.traits)


@column("diff", equations="diff needs constant leaves")
def test_differences(kind):
    for other in compared(kind):
        found = list(ft.diff(kind.subject, other))
        for row, ours in zip(kind.grid, kind.predictions, strict=True):
            theirs = plain.predict(other, row)
            covering = [(each.a, each.b) for each in found if plain.meets(each.conditions, row)]
            assert covering == [(ours, theirs)] * (ours != theirs)
        for row in [each.row for each in found]:
            row = whole(kind, row)
            assert plain.predict(kind.subject, row) != plain.predict(other, row)


@column("simplify")
def test_simplify(kind):
    found = ft.simplify(kind.subject)
    assert type(found) is ft.Model if "model" in kind.traits else isinstance(found, ft.Tree)
    assert [plain.predict(found, row) for row in kind.grid] == kind.predictions
    for _, node in plain.inner_nodes(found):
        assert len({plain.prediction(leaf.stats) for _, leaf in plain.leaves(node)}) > 1


@column("simplify", "restrict", "counterexample", "sufficient_reason", no_target="needs a Model")
def test_the_narrower_scope(kind):
    """What is proved of rows like the table's holds of them all, and a witness is one of them."""
    rows = rows_in(kind, [], "seen")
    expected = [plain.predict(kind.subject, row) for row in rows]
    smaller = (
        ft.simplify(kind.subject, scope="seen"),
        ft.restrict(kind.subject, where=[], scope="seen"),
    )
    for found in smaller:
        assert [plain.predict(found, row) for row in rows] == expected
        assert ft.counterexample(kind.subject, found, scope="seen") is None
    other = rivals(kind)[-1]
    witness = ft.counterexample(kind.subject, other, scope="seen")
    assert (witness is None) == ([plain.predict(other, row) for row in rows] == expected)
    assert is_seen(kind, kind.training[0] | (witness or {}))
    reason = ft.sufficient_reason(kind.subject, rows[0], scope="seen")
    covered = rows_in(kind, reason.conditions, "seen")
    assert {promised(kind, row) for row in covered} == {promised(kind, rows[0])}


@column("restrict")
def test_restrict(kind):
    for where in regions(kind):
        found, rows = ft.restrict(kind.subject, where=where), rows_in(kind, where)
        assert isinstance(found, ft.Model) == ("model" in kind.traits)
        assert all(plain.route(found, row)[1] == plain.route(kind.subject, row)[1] for row in rows)
        assert len(set(plain.leaf_ids(found, rows))) == oracle.size(plain.tree_of(found))


@column("rules", "laws.exclusive_and_complete")
def test_rules(kind):
    found = list(ft.rules(kind.subject))
    for row in kind.grid:
        (rule,) = (each for each in found if plain.meets(each.conditions, row))
        assert (rule.prediction, rule.stats) == (promised(kind, row), stats_at(kind, row))
        assert rule.covers(row)
    assert ft.laws.exclusive_and_complete(found) is None
    gap = ft.laws.exclusive_and_complete(found[1:]).witness
    assert not any(plain.meets(rule.conditions, whole(kind, gap)) for rule in found[1:])


@column("subset")
def test_subset(kind):
    found = (ft.subset(kind.held_data, where=rule) for rule in ft.rules(kind.subject))
    parts = list(zip(ft.rules(kind.subject), found, strict=True))
    assert sum(len(part) for _, part in parts) == len(kind.held_out)
    for rule, part in parts:
        assert all(stats_at(kind, row) == rule.stats for row in part.rows())


def a_few(kind):
    """A row for each leaf, and the row with no cell at all."""
    by_leaf = dict(zip(plain.leaf_ids(kind.subject, kind.grid), kind.grid, strict=True))
    return [*by_leaf.values(), kind.grid[0]]


def forces(kind, conditions, prediction):
    return all(promised(kind, row) == prediction for row in rows_in(kind, conditions))


@column("explain")
def test_explain(kind):
    for row in a_few(kind):
        rule = ft.explain(kind.subject, row)
        assert (rule.stats, rule.value) == (stats_at(kind, row), plain.predict(kind.subject, row))
        assert plain.meets(rule.conditions, row)
        assert forces(kind, rule.conditions, rule.prediction)
        assert row | rule.filled == row | {
            k: plain.filled(kind.subject, row)[k] for k in rule.filled
        }


@column("sufficient_reason")
def test_sufficient_reason(kind):
    for row in a_few(kind):
        reason = ft.sufficient_reason(kind.subject, row)
        assert plain.meets(reason.conditions, row)
        assert forces(kind, reason.conditions, reason.prediction)
        for fewer in combinations(reason.conditions, max(len(reason.conditions) - 1, 0)):
            assert not reason.conditions or not forces(kind, fewer, reason.prediction)


def distance(kind, row, other):
    """With a scale of 1 for each ordered column, and times in days."""

    def change(name):
        a, b = row[name], other[name]
        if a == b or None in (a, b) or kind.is_category(name):
            return a != b
        return abs(a - b) if isinstance(a, Real) else abs(a - b).total_seconds() / 86400

    return sum(map(change, kind.names))


@column("counterfactual", equations="counterfactual needs constant leaves")
def test_counterfactual(kind):
    """No row is nearer whose changed cells are as the table or the grid's categories have them."""
    scale = {name: 1 for name in plain.needed(kind.subject) if not kind.is_category(name)}
    seen = {n: {r[n] for r in kind.training} - {None} for n in kind.names}
    for row in a_few(kind)[-3:]:
        own = plain.predict(kind.subject, row)
        choices = product(*({row[name], *seen[name]} for name in kind.names))
        near = (dict(zip(kind.names, cells, strict=True)) for cells in choices)
        rivals = [distance(kind, row, r) for r in near if plain.predict(kind.subject, r) != own]
        found = ft.counterfactual(kind.subject, row, scale=scale)
        assert found or not rivals
        if found:
            assert plain.predict(kind.subject, row | found.row) == found.prediction != own
            assert found.distance == close(distance(kind, row, row | found.row))
            assert all(found.distance <= each + 1e-9 for each in rivals)


@column("funtree check")
def test_the_command_checks_the_laws(kind, command):
    """Three of them are of the pruning path, which needs counts."""
    holds = [law["holds"] for law in json.loads(command("check tree.json --json"))]
    assert holds == [True] * (2 if "no_rows" in kind.traits else 5)


def stated_claims(kind, rows):
    """Claims of every sort, as the keys of a properties file, each with whether it holds."""
    amounts, given = [amount(kind, r) for r in rows], {plain.predict(kind.subject, r) for r in rows}
    low, high, label = min(amounts), max(amounts), label_option(kind)
    if not kind.rewards:
        yield {"between": [low, high], **label}, True
    if low < high and not kind.rewards:
        yield {"between": [low + 1e-9, high], **label}, False
    for left_out in kind.labels[: 3 * (len(kind.labels) > 1)]:
        yield {"predicts": [y for y in kind.labels if y != left_out]}, left_out not in given
    for name in sorted(plain.needed(kind.subject)):
        yield {"independent_of": name}, not depends(kind, name, rows)
        for word, sign in [("increasing", 1), ("decreasing", -1)] * (not kind.is_category(name)):
            broken = any(breaks_trend(kind, name, *pair, sign) for pair in pairs_along(name, rows))
            yield {word: name, **trend_options(kind)}, not broken


@column("funtree check")
def test_the_command_checks_claims(kind, command, files):
    tables, expected = [], []
    for scope in scopes(kind):
        for claim, holds in stated_claims(kind, rows_in(kind, [], scope)):
            keys = (f"{key} = {json.dumps(value)}" for key, value in claim.items())
            tables.append("\n".join(["[[claim]]", f"scope = '{scope}'", *keys]))
            expected.append(holds)
    (files / "claims.toml").write_text("\n".join(tables))
    output = command("check tree.json --properties claims.toml --json", status=1 - all(expected))
    assert [claim["holds"] for claim in json.loads(output)] == expected


@column("funtree diff", equations="diff needs constant leaves")
def test_the_command_shows_differences(kind, command, files):
    other = kind.tree if "fillers" in kind.traits else compared(kind)[-1]
    ft.save(other, path=files / "other.json")
    pairs = ((plain.predict(kind.subject, row), plain.predict(other, row)) for row in kind.grid)
    expected = {(ours, theirs) for ours, theirs in pairs if ours != theirs}
    found = json.loads(command("diff tree.json other.json --json", status=int(bool(expected))))
    assert {(region["a"], region["b"]) for region in found} == expected
