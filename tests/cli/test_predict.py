"""`funtree predict`: one row out for each row in, safe to open in a spreadsheet."""

import csv
import io
from datetime import date
from pathlib import Path

import pytest

import funtree as ft
from tests.cli.files import noisy, write, write_tree
from tests.samples import leaf


def table(out):
    return list(csv.reader(io.StringIO(out, newline="")))


def answering(*labels, task="classification"):
    """Save a tree that gives the labels for x = 0, 1, …, and a table of those rows."""
    xs = list(range(len(labels)))
    write_tree("tree.json", ft.cart(ft.dataset({"x": xs, "y": list(labels)}, task=task)))
    write("rows.csv", "\n".join(["x", *map(str, xs)]))


def test_predictions_are_the_library_s(cli):
    data = noisy()
    tree = write_tree("tree.json", ft.cart(data, min_leaf=4))
    expected = ["prediction", *ft.predict(tree, data)]
    assert cli.out("predict tree.json noisy.csv").splitlines() == expected
    assert cli.out("predict tree.json -", stdin=Path("noisy.csv").read_bytes()).split() == expected


@pytest.mark.parametrize(("flag", "shares"), [("--proba", ft.proba), ("--blend", ft.blend)])
def test_probabilities_lose_no_digit(cli, flag, shares):
    data = noisy()
    tree = write_tree("tree.json", ft.cart(data, min_leaf=4))
    header, *rows = table(cli.out(f"predict tree.json noisy.csv {flag}"))
    expected = shares(tree, data).tolist()
    assert header == ["prediction", "p_a", "p_b"]
    assert [[float(a), float(b)] for _, a, b in rows] == expected
    assert [row[0] for row in rows] == ["ab"[b > a] for a, b in expected]


def test_regression_loses_no_digit_and_has_no_probabilities(cli):
    answering(-2.5, 1 / 3, -1e-30, task="regression")
    assert cli.out("predict tree.json rows.csv").split()[1:] == ["-2.5", repr(1 / 3), "-1e-30"]
    assert "--proba needs classes" in cli.error("predict tree.json rows.csv --proba")


@pytest.mark.parametrize("rows", ["x,z\n0,q\n,\n1,q\n", "x\n0\n\n1\n"])
def test_a_row_of_empty_cells_keeps_its_place(cli, rows):
    answering("a", "b")
    write("rows.csv", rows)
    assert cli.out("predict tree.json rows.csv").split() == ["prediction", "a", "a", "b"]


def test_a_header_alone_gives_a_header_alone(cli):
    answering("a", "b")
    assert cli.out("predict tree.json -", stdin=b"x,z\n") == "prediction\n"
    assert cli.json("predict tree.json -", stdin=b"x,z\n") == []


def test_a_root_only_tree_answers_every_row(cli):
    write_tree("tree.json", leaf(1, 2))
    assert cli.out("predict tree.json loan15.csv").split() == ["prediction"] + ["b"] * 15


def test_formulas_stay_text_and_numbers_stay_numbers(cli):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(1)", "\t=1", " =1", "\r=1"]
    harmless = ["-1", "-2.5e3", "+", "-", "a,b", 'say "hi"', "two\nlines", "a;=1"]
    answering(*formulas, *harmless)
    out = cli.out("predict tree.json rows.csv")
    assert [cell for (cell,) in table(out)[1:]] == [f"'{text}" for text in formulas] + harmless
    assert '"a;=1"' in out
    records = cli.json("predict tree.json rows.csv")
    assert [record["prediction"] for record in records] == formulas + harmless


def test_kept_columns_are_as_written_and_safe_too(cli):
    answering("a", "b")
    write("rows.csv", "id,x,prediction,=h\n007,0.0,old,=1+1\n012,1.0,old,-3\n")
    assert table(cli.out("predict tree.json rows.csv --keep-all")) == [
        ["id", "x", "input_prediction", "'=h", "prediction"],
        ["007", "0.0", "old", "'=1+1", "a"],
        ["012", "1.0", "old", "-3", "b"],
    ]
    assert cli.out("predict tree.json rows.csv --keep x,ID").split()[1] == "0.0,007,a"
    assert "for --keep, there is no column 'z'" in cli.error("predict tree.json rows.csv --keep z")


def test_labels_that_json_has_no_word_for_are_text(cli):
    answering(date(2024, 1, 1), date(2024, 2, 1))
    assert cli.json("predict tree.json rows.csv")[1] == {"prediction": "2024-02-01"}


def test_categories_that_look_like_numbers_still_match(cli):
    write("train.csv", "code,y\n007,a\n12,b\nA1,c\n")
    cli.out("fit train.csv --no-prune --save tree.json")
    assert cli.out("predict tree.json -", stdin=b"code\n12\n007\n").split()[1:] == ["b", "a"]


def test_columns_that_cannot_match_are_named(cli):
    answering("a", "b")
    assert "no column 'x'" in cli.error("predict tree.json -", stdin=b"z,w\n1,2\n")
    message = cli.error("predict tree.json -", stdin=b"x,z\n1,2\nheavy,2\n")
    assert "standard input: row 2 of column 'x' holds 'heavy'" in message
