"""Columns of the commands that run a saved model on a table. Each runs in this process."""

import csv
import json
import re
from fractions import Fraction

import polars as pl
import pytest

from tests import oracle
from tests.pairs import plain, printed, sums
from tests.pairs.table import NO_COUNTS, close, column

NO_CODE = "needs the functions of the objective"


def weight_option(kind):
    """Only a Model knows which column holds the weights."""
    return f"--weight {kind.weight}" if kind.weight and "no_target" in kind.traits else ""


@column("funtree predict")
def test_predict(kind, command):
    output = command("predict tree.json grid.csv --leaf --rule" + " --proba" * kind.has_shares)
    found, ids = csv.DictReader(output.splitlines()), plain.leaf_ids(kind.subject, kind.grid)
    for line, row, prediction, leaf in zip(found, kind.grid, kind.predictions, ids, strict=True):
        assert printed.value_like(prediction, line["prediction"]) == prediction
        assert int(line["leaf"]) == leaf
        if kind.has_shares:
            shares = [float(line[name]) for name in line if name.startswith("p_")]
            assert shares == close(plain.shares(plain.leaf_stats(kind.subject, row)))
        assert printed.premise_holds(line["rule"], row) is not False, row


@column("funtree predict")
def test_predict_into_parquet(kind, command):
    command("predict tree.json grid.parquet --keep-all -o answers.parquet")
    expected = [row | {"prediction": y} for row, y in zip(kind.grid, kind.predictions, strict=True)]
    assert pl.read_parquet("answers.parquet").drop(kind.covering).to_dicts() == expected


@column("funtree predict", rewards="only rewards")
def test_predict_with_blend(kind, command):
    found = json.loads(command("predict tree.json grid.parquet --blend --json"))
    names = [name for name in found[0] if name.startswith("p_")] or ["prediction"]
    for line, row, prediction in zip(found, kind.grid, kind.predictions, strict=True):
        expected = plain.blend(kind.tree, plain.filled(kind.subject, row))
        assert [line[name] for name in names] == close(expected)
        if plain.takes_no_default(kind.subject, row):
            assert line["prediction"] == prediction


@column("funtree score", functions=NO_CODE)
def test_score(kind, command):
    found = json.loads(command(f"score tree.json held.csv --segments --json {weight_option(kind)}"))
    expected, reaching = sums.measures(kind), sums.rows_by_node(kind.subject, kind.held_out)
    assert {name: found[name] for name in expected} == close(expected)
    sizes = [sum(map(kind.row_weight, reaching[at])) for at, _ in plain.leaves(kind.tree)]
    assert [segment["size"] for segment in found["segments"]] == close(sizes)


@column("funtree path", functions=NO_CODE, **NO_COUNTS)
def test_path(kind, command):
    steps = json.loads(command(f"path tree.json --validate held.csv --json {weight_option(kind)}"))
    expected = [(alpha, oracle.size(tree)) for alpha, _, tree in sums.path(kind)]
    assert [(Fraction(step["alpha"]), step["leaves"]) for step in steps] == expected
    assert [(step["error"], step["se"]) for step in steps] == close(sums.validation(kind))


@column("funtree score", functions=NO_CODE)
def test_score_in_words(kind, command):
    text = command(f"score tree.json held.parquet --segments {weight_option(kind)}")
    name = "mae" if kind.measure == "r2" else kind.measure
    shown = re.search(rf"(?i){name} ([\d.]*\d)", text)[1]
    assert float(shown) == pytest.approx(sums.measures(kind)[name], rel=1e-3)


@column("funtree path", "funtree check", functions=NO_CODE, **NO_COUNTS)
def test_path_in_words_and_its_certificate(kind, command):
    """The chosen step is marked, and each alpha that is printed lies within its step."""
    text = command(
        f"path tree.json --validate held.parquet --certificate proof {weight_option(kind)}"
    )
    lines, errors = text.splitlines()[1:], [error for error, _ in sums.validation(kind)]
    for line, (start, until, _) in zip(lines, sums.path(kind), strict=True):
        _, alpha, *_ = line.replace(",", "").split()
        assert alpha == "-" if start == until else start <= Fraction(alpha) < until
    best = max(step for step, error in enumerate(errors) if error == min(errors))
    assert [step for step, line in enumerate(lines) if line.endswith("*")] == [best]
    assert command("check proof").startswith("holds")
    assert command("check tree.json --certificate proof").startswith("holds")
