"""Columns of advice within a region, and of limits on a model's size and quality."""

import csv
import json
from itertools import product

import polars as pl

import funtree as ft
from tests.pairs import plain, sums
from tests.pairs.table import close, column
from tests.pairs.test_commands import NO_CODE, weight_option
from tests.pairs.test_proving import a_few, distance, regions

LINEAR = "counterfactual needs constant leaves"


def rivals(kind, row, allowed):
    """The distances of the rows with another prediction whose changed cells the table had."""
    seen = ({row[name], *({r[name] for r in kind.training} - {None})} for name in kind.names)
    near = (dict(zip(kind.names, cells, strict=True)) for cells in product(*seen))
    own = plain.predict(kind.subject, row)
    others = (each for each in filter(allowed, near) if plain.predict(kind.subject, each) != own)
    return [distance(kind, row, each) for each in others]


def measured(kind):
    return [name for name in sorted(plain.needed(kind.subject)) if not kind.is_category(name)]


@column("counterfactual", equations=LINEAR)
def test_counterfactual_within_a_region(kind):
    scale = dict.fromkeys(measured(kind), 1)
    for where, row in product(regions(kind)[1:], a_few(kind)[-2:]):
        others = rivals(kind, row, lambda each, where=where: plain.meets(where, each))
        found = ft.counterfactual(kind.subject, row, where=where, scale=scale)
        assert found or not others
        if found:
            assert plain.meets(where, found.row)
            assert plain.predict(kind.subject, found.row) == found.prediction
            assert found.prediction != plain.predict(kind.subject, row)
            assert found.distance == close(distance(kind, row, found.row))
            assert all(found.distance <= each + 1e-9 for each in others)


@column("funtree counterfactual", equations=LINEAR)
def test_the_command_advises_each_row(kind, command, files):
    """No number or date may fall."""
    names, rows = measured(kind), a_few(kind)[-3:]
    with open(files / "few.csv", "w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    options = "".join(f" --direction {name}=up --scale {name}=1" for name in names)
    lines = json.loads(command(f"counterfactual tree.json few.csv --json{options}"))
    command(f"counterfactual tree.json few.csv -o advice.parquet{options}")
    stored = pl.read_parquet("advice.parquet").drop("changes").to_dicts()
    for row, line, kept in zip(rows, lines, stored, strict=True):

        def never_falls(new, row=row):
            return all(new[n] == row[n] or (row[n] is not None and new[n] > row[n]) for n in names)

        others, changes = rivals(kind, row, never_falls), line.pop("changes")
        assert line == kept and line["prediction"] == plain.predict(kind.subject, row)
        assert changes or not others
        if changes:
            new = row | {name: as_in_table(kind, name, cell) for name, cell in changes.items()}
            assert never_falls(new)
            assert plain.predict(kind.subject, new) == line["new_prediction"] != line["prediction"]
            assert line["distance"] == close(distance(kind, row, new))
            assert all(line["distance"] <= each + 1e-9 for each in others)


def as_in_table(kind, name, cell):
    """JSON has dates and times as text."""
    return type(kind.training[0][name]).fromisoformat(cell) if name in ("day", "at") else cell


def limits_hold(command, files, figures, options=""):
    """Each figure is under a limit just over it, and is not at least that."""
    claims = (
        f"[[claim]]\nmeasure = '{name}'\n{key} = {float(figure) + 1e-6}\n"
        for name, figure in figures.items()
        for key in ["below", "at_least"]
    )
    (files / "limits.toml").write_text("".join(claims))
    line = f"check tree.json --properties limits.toml --json {options}"
    found = json.loads(command(line, status=1))
    assert [each["measured"] for each in found[::2]] == close(list(figures.values()))
    assert [each["holds"] for each in found] == [True, False] * len(figures)


@column("funtree check")
def test_limits_on_size(kind, command, files):
    addresses = [at for at, _ in plain.leaves(kind.tree)]
    limits_hold(command, files, {"leaves": len(addresses), "depth": max(map(len, addresses))})


@column("funtree check", no_rows="counted no rows")
def test_a_limit_on_the_smallest_leaf(kind, command, files):
    sizes = [plain.weight(leaf.stats) for _, leaf in plain.leaves(kind.tree)]
    limits_hold(command, files, {"smallest_leaf": min(sizes)})


@column("funtree check", functions=NO_CODE)
def test_limits_on_held_out_rows(kind, command, files):
    figures = {name: x for name, x in sums.measures(kind).items() if name != "best_action"}
    limits_hold(command, files, figures, f"--data held.csv {weight_option(kind)}")
