"""The options of each command, their help, and the manual that lists them."""

import re
import shlex
from pathlib import Path

import pytest
from toolz import concat

from funtree.cli.arguments import LEARNERS
from funtree.cli.grammar import parse
from funtree.cli.reading import FORMAT, ROLES, SCANNING

OPERANDS = {
    "demo": "",
    "fit": "t.csv",
    "predict": "t.json t.csv",
    "score": "t.json t.csv",
    "counterfactual": "t.json t.csv",
    "path": "t.csv",
    "gains": "t.csv",
    "stability": "t.csv",
    "drift": "t.json t.csv",
    "export": "t.json --to text",
    "check": "t.json",
    "diff": "a.json b.json --tolerance 1",
}
COMMANDS = tuple(OPERANDS)
PROJECT = Path(__file__).parents[2]


def examples_in(text):
    lines = re.findall(r"^(?:.*\| | *|\$ )funtree ([a-z][^>#\n]*)", text, re.MULTILINE)
    return [shlex.split(line) for line in lines if "--help" not in line]


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_examples_that_parse(cli, command):
    examples = examples_in(cli.out(f"{command} --help").partition("examples:")[2])
    assert examples and all(parse(example).run for example in examples)


def test_the_manual_names_every_option(cli):
    manual = (PROJECT / "docs" / "command-line.md").read_text(encoding="utf-8")
    for command in COMMANDS:
        for option in re.findall(r"--[a-z][a-z-]+", cli.out(f"{command} --help")):
            assert option in manual


@pytest.mark.parametrize("command", COMMANDS)
def test_an_option_that_is_not_given_is_none(command):
    args = parse([command, *OPERANDS[command].split()])
    typed = {"file", "tree", "a", "b", "to", "tolerance", "run", "parser"}
    assert set(args.given(*vars(args))) <= typed


def test_every_option_that_fit_passes_on_by_name_can_be_typed():
    passed_on = {*ROLES, *FORMAT, *SCANNING, *concat(LEARNERS.values())}
    assert passed_on <= set(vars(parse(["fit", "t.csv"])))


@pytest.mark.parametrize(
    ("options", "name", "value"),
    [
        ("--no-prune", "no_prune", True),
        ("--no-header", "header", False),
        ("--day-first", "day_first", True),
        ("--month-first", "day_first", False),
        ("--shrink", "shrink", 10),
        ("--max-depth 0", "max_depth", 0),
        ("--separator tab", "separator", "\t"),
        ("--ignore a --ignore b,c", "ignore", ["a", "b,c"]),
        ("--monotone a=up --monotone b=down", "monotone", [("a", 1), ("b", -1)]),
    ],
)
def test_each_kind_of_option_is_given_even_if_it_is_false(options, name, value):
    assert parse(["fit", "t.csv", *options.split()]).given(name) == {name: value}


@pytest.mark.parametrize(
    "line",
    [
        "fit t.csv --day-first --month-first",
        "fit t.csv --objective brier --quantile 0.5",
        "predict t.json t.csv --keep a --keep-all",
        "export t.json --to svg --all --max-depth 1",
    ],
)
def test_options_that_exclude_each_other(cli, line):
    assert "not allowed with" in cli.error(line)
