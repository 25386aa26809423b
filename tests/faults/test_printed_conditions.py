"""A condition that is printed beside a count is true of the rows counted."""

import csv
import operator
import re
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import funtree as ft
from tests.samples import binary, leaf, split

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

CABINS = Path(__file__).parents[1] / "inputs" / "cabins.csv"
SIGNS = {"<=": operator.le, "<": operator.lt, ">": operator.gt}


def holds(phrase, row):
    """Read a printed condition as a person would."""
    first, *others = phrase.strip("()").split(" or ")
    if between := re.fullmatch(r"(\S+) < (\w+) <= (\S+)", first):
        low, name, high = between.groups()
        ends = f"{name} > {low}", f"{name} <= {high}"
        return all(holds(" or ".join([end, *others]), row) for end in ends)
    name, sign, rest = re.fullmatch(r"(\w+) (not in|\S+) (.*)", first).groups()
    if pd.isna(cell := row[name]):
        return "missing" in [rest, *others]
    if sign in SIGNS:
        return SIGNS[sign](cell, float(rest))
    if sign == "is":
        return rest == "known"
    return (cell in rest.strip("{}").split(", ")) == (sign in ("=", "in"))


def count(premises, table):
    rows = table.to_dict("records")
    return sum(all(holds(each, row) for each in premises.split(" and ")) for row in rows)


def assert_true_counts(rules, table):
    for rule in rules:
        premises, n = re.fullmatch(r"if (.*) then .*\[n = (\d+).*", str(rule)).groups()
        assert count(premises, table) == int(n), rule


def passengers(seed, rows=150):
    random = np.random.default_rng(seed)
    age, port = random.integers(1, 70, rows).astype(float), random.choice(list("abcdef"), rows)
    saved = (age < 20) ^ (port < "c") ^ (random.random(rows) < 0.1)
    age[random.random(rows) < 0.2] = np.nan
    port = np.where(random.random(rows) < 0.1, None, port)
    return pd.DataFrame({"age": age, "port": port, "saved": np.where(saved, "yes", "no")})


def test_a_bare_tree_s_rules_are_true_of_the_rows_that_they_count():
    table = passengers(0)
    assert_true_counts(ft.rules(ft.cart(ft.dataset(table), max_depth=3)), table)


@pytest.fixture
def unnamed():
    """The tree of the cabins as older files hold it: the rare ones follow B, and are not named."""
    labels = ("no", "yes")
    ends = leaf(60, 0, labels=labels), leaf(0, 110, labels=labels)
    return ft.model(binary(ft.OneOf("cabin", {"A"}, {"B"}), *ends, 1), data=ft.read(CABINS))


def test_the_rule_of_pooled_levels_covers_them():
    tree = ft.cart(ft.read(CABINS))
    assert str(ft.rules(tree)[1]) == "if cabin != A or missing then yes  [n = 110, 100%]"
    assert ft.segments(tree)[1].cells()["rule"] == "cabin != A or missing"


@pytest.mark.parametrize(
    "show",
    [
        ft.rules,
        ft.segments,
        ft.to_text,
        ft.to_text(full=True),
        ft.to_svg,
        ft.to_dot,
        lambda model: ft.rules(model)[1].in_full(),
        lambda model: ft.rules(model)[1].record(),
        lambda model: ft.segments(model)[1].record(),
        lambda model: ft.explain(model, {"cabin": "B"}),
    ],
)
def test_a_model_accounts_for_levels_that_its_question_does_not_name(unnamed, show):
    shown = str(show(unnamed))
    assert "= B" not in shown
    assert "!= A" in shown or "≠ A" in shown


def test_the_commands_account_for_them_too(cli, unnamed):
    ft.save(unnamed, path="tree.json")
    for line in "export tree.json --to rules", f"score tree.json {CABINS} --segments":
        assert "cabin != A" in cli.out(line)


def test_a_few_unnamed_levels_are_listed_only_where_they_can_arrive():
    inner = split("c", {"b": leaf(1, 0), "c": leaf(0, 1)}, 1)
    tree = binary(ft.OneOf("c", {"a", "e"}, {"b", "c"}), leaf(1, 0), inner, 1)
    table = pd.DataFrame({"c": list("abcdde"), "y": list("aabbba")})
    model = ft.refit(ft.model(tree, data=ft.dataset(table)), data=ft.dataset(table))
    assert_true_counts(ft.rules(model), table)
    assert "└─ c in {b, c, d}*  [a: 1, b: 3]\n" in ft.to_text(model)
    assert "└─ c in {c, d}* → b  [3 of 3]\n" in ft.to_text(model)
    assert 'label=" c, d "' in ft.to_dot(model)


@pytest.mark.parametrize("seed", range(3))
def test_a_models_rules_count_missing_cells_and_the_levels_of_a_refit(seed):
    few, many = passengers(seed, 25), passengers(seed + 9)
    model = ft.model(ft.cart(ft.dataset(few)), data=ft.dataset(few))
    assert_true_counts(ft.rules(model), few)
    refitted = ft.refit(model, data=ft.dataset(many))
    assert_true_counts((rule for rule in ft.rules(refitted) if rule.stats.n), many)


@pytest.mark.parametrize("bare", [False, True])
def test_segments_are_worded_for_the_rows_that_they_count(bare):
    whole, held = passengers(0).dropna(), passengers(1)
    model = ft.model(ft.cart(ft.dataset(whole), max_depth=5), data=ft.dataset(whole))
    subject = model.tree if bare else model
    assert ("missing" in str(ft.segments(subject))) == bare  # which cannot know that none were
    for segment in ft.segments(subject, data=ft.dataset(held)):
        assert count(segment.cells()["rule"], held) == segment.size
    strangers = ft.dataset(whole.assign(port="z"))
    counted = [each for each in ft.segments(subject, data=strangers) if each.size]
    assert all("or unseen" in each.cells()["rule"] for each in counted)


def test_the_rule_beside_a_prediction_is_true_of_its_row(cli):
    Path("old.csv").write_text("port,y\n" + "a,no\nb,yes\nb,yes\n" * 5)
    Path("new.csv").write_text("id,port\n1,a\n2,b\n3,\n4,z\n")
    cli.out("fit old.csv --no-prune --save tree.json")
    rows = csv.DictReader(StringIO(cli.out("predict tree.json new.csv --rule")))
    expected = ["port = a", "port = b", "port = b or missing", "port = b or unseen"]
    assert [row["rule"] for row in rows] == expected


def test_fit_prints_the_tree_as_export_does(cli):
    passengers(0).to_csv("t.csv", index=False)
    printed = cli.out("fit t.csv --no-prune --save tree.json")
    assert cli.out("export tree.json --to text") in printed
    assert ft.to_text(ft.load("tree.json").tree) not in printed  # which leaves levels unnamed
