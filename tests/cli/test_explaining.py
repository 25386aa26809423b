"""`funtree predict --shapley` and `--reasons`."""

import polars as pl
import pytest

import funtree as ft
from tests.cli.files import write, write_tree
from tests.samples import binary, leaf


@pytest.fixture(autouse=True)
def tree(folder):
    write_tree("tree.json", binary(ft.AtMost("base", 1), leaf(3, 1), leaf(1, 3)))
    write("rows.csv", "base,base_value,reason_1\n0,u,v\n2,w,x\n")


def test_columns_of_the_input_make_way(cli):
    assert cli.out("predict tree.json rows.csv --keep-all --shapley --reasons 2 --label b") == (
        "base,input_base_value,input_reason_1,prediction,base_value,shapley_base,reason_1,reason_2\n"
        "0,u,v,a,0.5,-0.25,base is at most 1,\n"
        "2,w,x,b,0.5,0.25,,\n"
    )


def test_a_decision(cli):
    found = cli.json("predict tree.json rows.csv --shapley --decision --label a")
    assert [row["shapley_base"] for row in found] == [0.5, -0.5]


def test_a_default_label_is_named(cli):
    assert "of the probability of b" in cli("predict tree.json rows.csv --shapley")[2]


def test_a_direction_is_for_the_reasons_alone(cli):
    write_tree("tree.json", ft.cart(ft.dataset({"base": [0, 2], "y": [0.5, 2.5]})))
    found = cli.json("predict tree.json rows.csv --shapley --reasons 1 --label low")
    expected = [(-1, None), (1, "base is more than 1")]
    assert [(row["shapley_base"], row["reason_1"]) for row in found] == expected
    assert "--label is for classes" in cli.error("predict tree.json rows.csv --shapley --label low")


def test_batches_keep_their_types_though_the_first_has_no_reason(cli, monkeypatch):
    monkeypatch.setattr("funtree.large.predicting.BATCH", 64)
    write("rows.csv", "base\n" + "2\n" * 100 + "0\n")
    cli.out("predict tree.json rows.csv --shapley --reasons 1 --label b -o out.parquet")
    expected = [("b", 0.5, 0.25, None)] * 100 + [("a", 0.5, -0.25, "base is at most 1")]
    assert pl.read_parquet("out.parquet").rows() == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--reasons 2", "give --label as one of a, b"),
        ("--reasons 2 --label c", "'c' is no label"),
        ("--reasons 101 --label a", "at most 100"),
        ("--label a", "--label needs --shapley or --reasons"),
        ("--decision", "--decision needs --shapley"),
        ("--shapley --blend", "has no --blend"),
    ],
)
def test_refusals(cli, options, message):
    assert message in cli.error(f"predict tree.json rows.csv {options}")
