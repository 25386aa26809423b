"""Columns of `conformal`, and of all that gives its intervals and sets.

Each kind is calibrated here. What a row should be given is read from the tree file, by the
manual's page on the format.
"""

import csv
import json
import pickle
from functools import cache

import polars as pl

import funtree as ft
from tests.pairs import plain, printed
from tests.pairs.table import close, column
from tests.pairs.test_exporting import engine  # noqa: F401

LEVEL, RANK = 0.9, 37  # among 40 rows
REFUSED = {
    "priors": "coverage under priors",
    "rewards": "cannot promise coverage",
    "sums": "cannot promise coverage",
    "exposure": "coverage under the exposure",
    "weights": "coverage by the weights",
    "one_leaf": "a label that the tree does not know",
}


@cache
def calibrated(kind):
    return ft.conformal(kind.subject, data=kind.held_data, level=LEVEL)


def answers(kind, rows):
    """Each row's interval as a pair, or its set as a sorted list."""
    model = calibrated(kind)
    guarantees = json.loads(ft.to_json(model))["guarantees"]
    pairs = list(zip(rows, plain.leaf_ids(model, rows), strict=True))
    if kind.labels:
        return [labels_of(kind, guarantees["sets"], *pair) for pair in pairs]
    margins = guarantees["intervals"]["margins"]
    least = 0 if kind.objective in ("poisson", "gamma", "tweedie") else -float("inf")
    around = [(plain.predict(model, row), margins[leaf]) for row, leaf in pairs]
    return [(max(y - margin, least), y + margin) for y, margin in around]


def labels_of(kind, sets, row, leaf):
    places, tie = sets["labels"][leaf], sets["tie"]
    if tie and tie["leaf"] == leaf:
        cells = plain.filled(kind.subject, row)
        taken = (
            each for each in tie["exits"] if side(each, cells[each["feature"]]) == each["side"]
        )
        places = places + [tie["label"]] * next(taken, {"in": True})["in"]
    return [kind.labels[place] for place in sorted(places)]


def side(question, cell):
    if question["kind"] == "is_known":
        return int(cell is None)
    if question["kind"] == "one_of":
        return int(cell in printed.decoded(question["right"]))
    return int(cell is not None and cell > printed.decoded(question["threshold"]))


def given(kind, model, rows):
    if kind.labels:
        return list(map(sorted, ft.predict_set(model, rows)))
    return list(zip(*ft.predict_interval(model, rows), strict=True))


def in_columns(kind, records):
    return [row["set"] if kind.labels else (row["low"], row["high"]) for row in records]


@column("conformal", "predict_interval", "predict_set", **REFUSED)
def test_conformal(kind):
    model = calibrated(kind)
    assert (model.tree, dict(model.fillers)) == (kind.tree, plain.fillers_of(kind.subject))
    assert model == pickle.loads(pickle.dumps(model))
    expected = answers(kind, kind.grid)
    assert given(kind, model, kind.grid) == given(kind, model, kind.frame(kind.grid)) == expected
    assert all(map(holds, expected, kind.predictions))


def holds(answer, truth):
    return truth in answer if isinstance(answer, list) else answer[0] <= truth <= answer[1]


@column("conformal", "evaluate", **REFUSED)
def test_coverage(kind):
    expected = answers(kind, kind.held_out)
    hits = sum(map(holds, expected, (row[kind.target] for row in kind.held_out)))
    sizes = [len(each) if kind.labels else each[1] - each[0] for each in expected]
    found = ft.evaluate(calibrated(kind), kind.held_data)
    assert [found.level, found.coverage, found.mean_size] == close(
        [LEVEL, hits / 40, sum(sizes) / 40]
    )
    assert hits >= RANK


@column("funtree predict", "funtree score", "predict_into", **REFUSED)
def test_files_of_predictions(kind, files, command):
    ft.save(calibrated(kind), path=files / "calibrated.json")
    assert ft.load(files / "calibrated.json") == calibrated(kind)
    expected = answers(kind, kind.grid)
    lines = csv.DictReader(command("predict calibrated.json grid.csv").splitlines())
    names = ["set"] if kind.labels else ["low", "high"]
    assert in_columns(kind, ({n: json.loads(line[n]) for n in names} for line in lines)) == expected
    command("predict calibrated.json grid.parquet -o covered.parquet")
    ft.predict_into(calibrated(kind), source=files / "grid.parquet", folder=files / "covered")
    for name in "covered.parquet", "covered/*.parquet":
        assert in_columns(kind, pl.read_parquet(files / name).to_dicts()) == expected
    assert json.loads(command("score calibrated.json held.csv --json"))["coverage"] >= RANK / 40


@column("to_python", **REFUSED)
def test_python(kind):
    def check(expected, **options):
        printed.check_python(kind, ft.to_python(calibrated(kind), **options), expected)

    expected = answers(kind, kind.grid)
    if kind.labels:
        check(list(map(frozenset, expected)), output="set")
        check([kind.last_label in each for each in expected], output="set", label=kind.last_label)
    else:
        check(expected, output="interval")
        check([low for low, _ in expected], output="low")


@column("to_sql", **REFUSED)
def test_sql(kind, engine):  # noqa: F811
    def run(*forms):
        """The exact answers, and then the readable ones."""
        both = [each | {"readable": readable} for readable in (False, True) for each in forms]
        return engine.run(calibrated(kind), both)

    expected = answers(kind, kind.grid)
    printed.load_grid(kind, engine)
    if kind.labels:
        found = run({"output": "set"}, {"output": "set", "label": kind.last_label})
        assert [list(map(json.loads, sets)) for sets in found[::2]] == [expected] * 2
        assert found[1::2] == [[kind.last_label in each for each in expected]] * 2
    else:
        ends = [list(map(float, each)) for each in run({"output": "low"}, {"output": "high"})]
        assert list(zip(*ends[:2], strict=True)) == expected
        assert list(zip(*ends[2:], strict=True)) == close(expected)
