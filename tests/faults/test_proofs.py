"""No proof or explanation is false of a row that `predict` answers."""

import csv
import io
import json
from datetime import date, datetime, timedelta
from itertools import product

import pytest
from hypothesis import find, settings

import funtree as ft
from funtree import Condition
from tests.cli.files import write
from tests.samples import binary

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

CHECK = "check model.json --properties claims.toml"
ROWS = [{"x": x, "z": z} for x, z in product([0, 0.5, 1, None], repeat=2)]
GAP = {"x": None, "z": 1}


def fitted(table, fill=False, **options):
    data = ft.dataset(table, **options)
    return ft.model(ft.cart(data), data=data, fill=fill)


def claiming(model, claim, top=""):
    ft.save(model, path="model.json")
    write("claims.toml", f"{top}\n[[claim]]\n{claim}")


@pytest.fixture(scope="module")
def policy():
    """It denies a fraud, of which its table had none."""
    approve, deny = (ft.Leaf(ft.Counts(("approve", "deny"), mass)) for mass in [(1, 0), (0, 1)])
    data = ft.dataset({"fraud": [False] * 2, "income": [1, 2], "loan": ["approve", "deny"]})
    return ft.model(binary(ft.OneOf("fraud", {False}, {True}), approve, deny), data=data)


@pytest.fixture(scope="module")
def filling():
    """It asks only about x, which it fills in from z."""
    return fitted({"x": [0, 0, 1, 1] * 3, "z": [0, 0, 1, 1] * 3, "y": list("aabb") * 3}, fill=True)


def test_a_proof_covers_a_value_that_the_table_never_had(policy):
    assert ft.predict_one(policy, {"fraud": True}) == "deny"
    assert ft.violation(policy, predicts="approve") == {"fraud": True}
    assert ft.dependence(policy, feature="fraud") == ({"fraud": False}, {"fraud": True})
    assert ft.bounds(policy, label="deny") == (0, 1)
    assert ft.predict_one(ft.simplify(policy), {"fraud": True}) == "deny"
    assert ft.counterfactual(policy, {"fraud": False}).changes == {"fraud": True}
    assert ft.violation(policy, predicts="approve", scope="seen") is None


@pytest.mark.parametrize(
    ("top", "own", "flag", "scope"),
    [
        ("", "", "", "all"),
        ("", "scope = 'seen'", "", "seen"),
        ("scope = 'seen'", "", "", "seen"),
        ("", "", "--scope seen", "seen"),
        ("scope = 'seen'", "scope = 'all'", "--scope seen", "all"),
    ],
)
def test_a_verdict_states_its_scope(cli, policy, top, own, flag, scope):
    claiming(policy, f"predicts = 'approve'\n{own}", top)
    status, out, _ = cli(f"{CHECK} {flag}")
    assert status == (scope == "all")
    assert f"(scope {scope}: " in out
    assert cli.json(f"{CHECK} {flag}", status=status)[0]["scope"] == scope


def test_the_command_compares_models_within_a_scope(cli, policy):
    ft.save(policy, path="a.json")
    ft.save(policy.with_tree(policy.tree.left), path="b.json")
    assert "scope seen" in cli.out("diff a.json b.json --scope seen")
    status, out, err = cli("diff a.json b.json", screen=True)
    assert (status, out) == (1, "if fraud = True then deny becomes approve\n")
    assert "scope all" in err


def test_the_narrow_scope_needs_a_table(cli, policy):
    with pytest.raises(ft.TreeError, match="needs a Model"):
        ft.violation(policy.tree, predicts="approve", scope="seen")
    claiming(policy.tree, "predicts = 'approve'\nscope = 'seen'")
    assert "needs a Model" in cli.error(CHECK)
    claiming(policy, "predicts = 'approve'\nscope = 'some'")
    assert "'all' or 'seen'" in cli.error(CHECK)


@pytest.mark.parametrize(
    "where",
    [Condition("c", excluding={"a"}), Condition("c", among={"b"}, excluding={"a"}, unseen=True)],
    ids=str,
)
def test_a_proof_covers_new_categories(where):
    model = fitted({"c": list("aaab"), "y": ["no", "no", "no", "yes"]})
    witness = ft.violation(model, where=where, predicts="yes")
    assert witness is not None and ft.predict_one(model, witness) == "no"
    assert ft.violation(model, where=where, predicts="yes", scope="seen") is None


def test_a_trend_is_proved_of_rows_with_missing_cells_too(cli):
    tree = fitted({"x": [1, 2, 1, 2], "g": [0, 0, None, None], "y": [1.5, 2, 9, 5.5]}).tree
    found = ft.monotonicity_violation(tree, feature="x")
    assert found is not None and ft.predict(tree, list(found)).tolist() == [9, 5.5]
    claiming(tree, "increasing = 'x'")
    assert cli.json(CHECK, status=1)[0]["witness"] == list(found)

    assert ft.monotonicity_violation(tree, feature="x", missing=False) is None
    claiming(tree, "increasing = 'x'\nmissing = false")
    assert "every complete row" in cli.out(CHECK)


def test_smaller_models_keep_their_fillers(filling):
    assert ft.predict_one(ft.simplify(filling), GAP) == "b"
    for where in Condition("z", above=0.5), Condition("x", among=(), missing=True):
        assert ft.predict_one(ft.restrict(filling, where=where), GAP) == "b"


def test_rules_see_through_fillers(filling):
    data = ft.dataset(ROWS, target=ft.predict(filling, ROWS).tolist())
    for row in ROWS:
        (rule,) = (each for each in ft.rules(filling) if each.covers(row))
        assert rule.prediction == ft.predict_one(filling, row)
    for rule in ft.rules(filling):
        assert set(ft.subset(data, where=rule).target.cells()) == {rule.prediction}


def test_the_commands_give_rules_of_rows_as_they_come(cli, filling):
    ft.save(filling, path="model.json")
    assert "if x is missing and z > 0.5 then b" in cli.out("export model.json --to rules --full")
    assert "if x is missing and z > 0.5 then b" in cli.out("export model.json --to rules")
    write("rows.csv", "x,z\n,1\n1,0\n,0\n")
    _, *rows = csv.reader(io.StringIO(cli.out("predict model.json rows.csv --rule")))
    assert rows == [
        ["b", "x is missing and z > 0.5"],
        ["b", "x > 0.5"],
        ["a", "x is missing and z <= 0.5"],
    ]


def test_a_segment_has_the_rules_of_its_filled_rows(filling):
    data = ft.dataset([GAP, {"x": 1, "z": 0}, {"x": 0, "z": 0}], target=list("bba"))
    for segment in ft.segments(filling, data=data):
        assert segment.record()["rule"].endswith("(after filling)")
        assert sum(len(ft.subset(data, where=rule)) for rule in segment.rules) == segment.size


def test_a_plot_of_regions_shows_where_fillers_lead(filling):
    from funtree import plot

    data = ft.dataset([{"x": 0, "z": 0}, {"x": 1, "z": 1}, GAP], target=list("abb"))
    axes = plot.regions(filling, data=data, x="x", y="z").axes[0]
    patches, band = axes.collections[-1], axes.get_xticks()[-1]

    def colour(*point):
        (place,) = (i for i, path in enumerate(patches.get_paths()) if path.contains_point(point))
        return tuple(patches.get_facecolor()[place])

    assert colour(band, 0) == colour(0, 0) != colour(1, 1) == colour(band, 1)


def test_a_plot_of_regions_takes_fillers_that_read_a_third_feature():
    from funtree import plot

    columns = {"x": [0, 0, 1, 1] * 5, "w": [0, 1, 0, 1] * 5, "z": [0, 0, 1, 1] * 5}
    data = ft.dataset(columns, target=list("aaab") * 5)
    model = ft.model(ft.cart(data), data=data, fill=True)
    assert len(ft.needs(model)) == 3
    assert len(plot.regions(model, data=data).axes[0].collections[-1].get_paths()) == 3


def test_drawn_rows_reach_every_rule(filling):
    from funtree.strategies import rows_for

    rules, seeded = ft.rules(filling), settings(derandomize=True, database=None)
    found = [find(rows_for(filling), rule.covers, settings=seeded) for rule in rules]
    assert [ft.explain(filling, row) for row in found] == list(rules)
    assert len(found) == 4


@pytest.mark.parametrize("row", [{"x": 0, "z": 1}, GAP, {"x": None, "z": None}], ids=str)
@pytest.mark.parametrize("explaining", [ft.sufficient_reason, ft.explain])
def test_a_reason_is_true_of_every_row_that_it_covers(filling, explaining, row):
    reason = explaining(filling, row)
    assert reason.covers(row)
    assert {ft.predict_one(filling, each) for each in ROWS if reason.covers(each)} == {
        reason.prediction
    }


def test_questions_that_turn_on_a_filler_are_answered(cli, filling):
    assert list(map(str, ft.diff(filling, filling.tree))) == [
        "if x is missing and z > 0.5 then b becomes a"
    ]
    assert ft.counterfactual(filling, GAP, fixed=["x"]).changes == {"z": 0}
    assert ft.dependence(filling, feature="z") == ({"x": None, "z": 0}, GAP)
    claiming(filling, "predicts = 'b'\nwhere = {x = {missing = true}, z = {above = 0.5}}")
    assert cli(CHECK).status == 0


def test_the_command_compares_models_with_their_fillers(cli, filling):
    ft.save(filling, path="a.json")
    ft.save(filling.tree, path="b.json")
    assert [each["row"] for each in cli.json("diff a.json b.json", status=1)] == [GAP]


def test_a_search_through_fillers_has_a_budget(cli, filling):
    with pytest.raises(ft.BudgetExceeded):
        list(ft.rules(filling, budget=1))
    with pytest.raises(ft.BudgetExceeded):
        ft.violation(filling, predicts="a", budget=1)
    claiming(filling, "name = 'blind'\nindependent_of = 'z'")
    assert "claim 1 (blind): the search passed its budget" in cli.error(f"{CHECK} --budget 1")
    assert "passed its budget" in cli.error("export model.json --to rules --budget 1")


@pytest.mark.parametrize(
    ("name", "pin"),
    [
        ("income", "{at_least = 5, at_most = 5}"),
        ("day", "{above = 2024-01-01, below = 2024-01-03}"),
        ("owner", "{excluding = [true]}"),
    ],
)
@pytest.mark.parametrize("kind", ["increasing", "independent_of"])
def test_a_claim_with_no_pair_of_rows_is_an_error(cli, kind, name, pin):
    days = [date(2024, 1, 1), date(2024, 2, 1)]
    model = fitted({"income": [1, 9], "day": days, "owner": [False, True], "y": ["a", "b"]})
    claiming(model, f"{kind} = '{name}'\nwhere.{name} = {pin}")
    assert "no pair of rows" in cli.error(CHECK)


def test_dependence_on_a_pinned_feature_is_an_error():
    model = fitted({"x": [1, 9], "y": ["a", "b"]})
    with pytest.raises(ft.DataError, match="no pair of rows"):
        ft.dependence(model, feature="x", where=Condition("x", among={5}))


@pytest.mark.parametrize(
    ("cells", "raised", "lowered"),
    [
        ([1, 2, 3, 4], "3", "2"),
        ([-4, -3, 0, 1], "-1", "-2"),
        ([1.25, 2.5, 2.75, 4], "2.63", "2.62"),
        ([timedelta(hours=n) for n in range(4)], "1:30:01", "1:30:00"),
        ([datetime(2024, 1, 1, n) for n in range(4)], "2024-01-01 01:30:01", "2024-01-01 01:30:00"),
    ],
)
def test_a_counterfactual_keeps_to_the_precision_of_its_column(folder, cells, raised, lowered):
    ft.save(fitted({"kids": cells, "y": list("aabb")}), path="model.json")
    model = ft.load("model.json")
    assert str(ft.counterfactual(model, {"kids": cells[0]})) == f"b if kids = {raised}"
    assert str(ft.counterfactual(model, {"kids": cells[3]})) == f"a if kids = {lowered}"


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("predicts = " + "[" * 3000 + "]" * 3000, "nested more deeply"),
        ("predicts = 'a'\nwhere" + ".x" * 1200 + " = 1", "nested more deeply"),
        (f"between = [0, {'9' * 400}]", "beyond the range of floats"),
        (f"between = [0, {'9' * 5000}]", "beyond the range of floats"),
        (f"predicts = 'a'\nwhere.x.above = 0x{'f' * 5000}", "beyond the range of floats"),
    ],
    ids=["lists", "keys", "long", "longer", "hexadecimal"],
)
def test_an_outlandish_properties_file_gets_a_short_error(cli, claim, message):
    claiming(fitted({"x": [1, 9], "y": ["a", "b"]}), claim)
    assert message in cli.error(CHECK)


@pytest.mark.parametrize("cell", [date(2024, 1, 1), datetime(2024, 1, 1, 3), timedelta(1)], ids=str)
def test_a_counterfactual_can_empty_a_time(cell):
    a, b = (ft.Leaf(ft.Counts(("a", "b"), mass)) for mass in [(1, 0), (0, 1)])
    found = ft.counterfactual(binary(ft.IsKnown("t"), a, b, 1), {"t": cell}, missing=True)
    assert (found.changes, found.distance) == ({"t": None}, 1)


def test_a_certificate_with_a_huge_number_is_rejected_unread(cli):
    proof = json.loads(ft.certificate(fitted({"x": [1, 9], "y": ["a", "b"]})))
    write("proof.json", json.dumps(proof | {"root_cost": "7" * 60_000}))
    (found,) = cli.json("check proof.json", status=1)
    assert "60,000 digits" in found["message"]


def test_a_certificate_whose_numbers_add_up_to_a_huge_one_is_rejected_early(cli):
    proof = json.loads(ft.certificate(fitted({"x": [1, 9], "y": ["a", "b"]})))
    tiny = [f"1/1{'0' * 45_000}{last}" for last in (1, 3, 7, 9)]
    leaves = [{"children": 0, "stats": [each], "cost": "0"} for each in tiny]
    root = {"children": len(leaves), "stats": ["1"], "cost": "0"}
    write("proof.json", json.dumps(proof | {"nodes": [root, *leaves]}))
    (found,) = cli.json("check proof.json", status=1)
    assert "a sum has too many digits" in found["message"]


@pytest.mark.parametrize("role", [{"ignore": ["sex"]}, {"weight": "sex"}], ids=str)
def test_a_model_is_independent_of_a_column_that_was_no_feature(cli, role):
    model = fitted({"x": [1, 2, 3, 4], "sex": [1, 2, 1, 2], "y": list("aabb")}, **role)
    claiming(model, "independent_of = 'sex'")
    assert cli.out(CHECK).startswith("holds")
    assert ft.dependence(model, feature="Sex") is None
    assert ft.violation(model, where=Condition("sex", among={1}), predicts="a")["x"] == 3


def test_a_column_that_only_one_model_reads_may_have_changed_its_kind():
    old = fitted({"x": [1, 2, 3, 4], "y": list("aabb")})
    new = fitted({"x": list("pqpq"), "z": [1, 2, 3, 4], "y": list("aabb")})
    assert ft.counterexample(new, old) == {"x": 3, "z": 2}
