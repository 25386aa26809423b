"""`funtree export`, `check` and `diff`."""

import json
from datetime import date
from pathlib import Path

import pytest

import funtree as ft
from funtree.export.text import rule_lines
from tests.cli.files import noisy, saved, write, write_tree
from tests.samples import binary, chain, leaf

FORMATS = ("text", "rules", "dot", "svg", "html", "sql", "python")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("text", ft.to_text),
        ("text --max-depth 1", ft.to_text(max_depth=1)),
        ("rules", lambda tree: "\n".join(rule_lines(tree, width=None))),
        ("rules --full", lambda tree: "\n".join(rule.in_full() for rule in ft.rules(tree))),
        ("dot", ft.to_dot),
        ("dot --max-depth 1", ft.to_dot(max_depth=1)),
        ("svg", ft.to_svg),
        ("svg --all", ft.to_svg(max_depth=None)),
        ("svg --label a", ft.to_svg(label="a")),
        ("dot --label b", ft.to_dot(label="b")),
        ("svg --max-depth 0", ft.to_svg(max_depth=0)),
        ("html --cost gini", lambda _: ft.to_html(ft.load("tree.json"), cost=ft.costs.gini)),
        ("sql", ft.to_sql),
        ("sql --dialect postgres", ft.to_sql(dialect="postgres")),
        ("sql --dialect mysql", ft.to_sql(dialect="mysql")),
        ("sql --dialect spark", ft.to_sql(dialect="spark")),
        ("python", ft.to_python),
    ],
)
def test_exports_are_the_library_s(cli, options, expected):
    write_tree("tree.json", ft.cart(noisy()))
    text = expected(saved()).removesuffix("\n") + "\n"
    assert cli.out(f"export tree.json --to {options}") == text
    assert cli.out(f"export tree.json --output out --to {options}") == ""
    assert Path("out").read_text(encoding="utf-8") == text


def test_only_text_and_rules_are_shortened_on_a_screen(cli):
    write_tree("tree.json", chain(100))
    for form in FORMATS:
        line = f"export tree.json --to {form}"
        assert (cli.out(line, screen=True) != cli.out(line)) == (form in ("text", "rules"))
    assert len(cli.out("export tree.json --to rules --all", screen=True).splitlines()) == 102


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "required: --to"),
        ("--to text --dialect duckdb", "--dialect is for --to sql"),
        ("--to python --max-depth 2", "--max-depth is for"),
        ("--to svg --output tree.json", "would overwrite an input"),
    ],
)
def test_export_refuses_bad_options(cli, options, words):
    write_tree("tree.json", leaf(1, 2))
    assert words in cli.error(f"export tree.json {options}")


@pytest.mark.parametrize("depth", [0, 1500])
def test_every_command_takes_a_root_alone_and_a_deep_chain(cli, depth):
    write_tree("tree.json", chain(depth))
    exports = [f"export {{}} --to {form}" for form in FORMATS]
    for line in ["check {}", "path {}", "diff {} {}", "predict {} steps.csv", *exports]:
        assert cli.out(line.replace("{}", "tree.json"))


def test_check_runs_every_law(cli):
    write_tree("tree.json", ft.c45(noisy()))
    verdicts = {row["law"]: row["holds"] for row in cli.json("check tree.json --cost entropy")}
    laws = ["additive", "exclusive_and_complete", "nested", "monotone", "optimal"]
    assert verdicts == dict.fromkeys(laws, True)


def test_stats_that_do_not_add_up_are_a_finding(cli):
    document = json.loads(ft.to_json(chain(2)))
    document["nodes"][0]["stats"][0] += 1
    write("tree.json", json.dumps(document))
    status, out, _ = cli("check tree.json")
    assert status == 1 and "additive" in out and "broken" in out and "node 0" in out


def test_a_wrong_path_is_a_finding(cli, monkeypatch):
    tree = write_tree("tree.json", ft.cart(ft.example("steps")))
    steps = list(ft.pruning_path(tree))
    monkeypatch.setattr("funtree.pruning_path", lambda *_, **__: steps[:-1])
    (broken,) = (row for row in cli.json("check tree.json", status=1) if not row["holds"])
    assert (broken["law"], broken["witness"]) == ("optimal", 8)


def test_diff_prints_regions_with_rows_that_prove_them(cli):
    data = noisy()
    a, b = write_tree("a.json", ft.cart(data)), write_tree("b.json", ft.c45(data))
    assert cli("diff a.json b.json") == (1, "".join(f"{d}\n" for d in ft.diff(a, b)), "")
    for region in cli.json("diff a.json b.json", status=1):
        answers = [ft.predict_one(tree, region["row"]) for tree in (a, b)]
        assert answers == [region["a"], region["b"]] and region["a"] != region["b"]


def test_diff_of_trees_that_predict_alike(cli):
    write_tree("a.json", leaf(1, 3))
    write_tree("b.json", binary(ft.AtMost("x", 0), leaf(0, 1), leaf(1, 2)))
    assert "the same" in cli.out("diff a.json b.json")
    assert cli.json("diff a.json b.json") == []


def test_diff_writes_dates_as_text(cli):
    write_tree("a.json", leaf(1, 3))
    write_tree("b.json", binary(ft.AtMost("day", date(2024, 1, 1)), leaf(1, 0), leaf(0, 3), 1))
    (region,) = cli.json("diff a.json b.json", status=1)
    assert date.fromisoformat(region["row"]["day"]) <= date(2024, 1, 1)


@pytest.mark.parametrize("line", ["check a.json", "diff a.json b.json"])
def test_running_out_of_budget_is_an_error_and_no_verdict(cli, line):
    write_tree("a.json", chain(30)), write_tree("b.json", chain(31))
    assert "budget" in cli.error(f"{line} --budget 1")


def test_diff_passes_over_amounts_within_a_tolerance(cli):
    for name, mean in ("a.json", 1), ("b.json", 3):
        write_tree(name, ft.Leaf(ft.Moments(1, mean, mean**2)))
    assert "the same, to within 2, for" in cli.out("diff a.json b.json --tolerance 2")
    assert cli("diff a.json b.json --tolerance 1.5")[:2] == (1, "always 1 becomes 3\n")
