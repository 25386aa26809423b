import pickle
from fractions import Fraction
from math import inf
from xml.etree import ElementTree

import pandas as pd
import polars as pl
import pytest
from attrs import evolve
from hypothesis import given

import funtree as ft
from funtree.support.figures import legible, rounded_up
from funtree.support.table import Table
from tests.pruning.cases import priced_trees, staircase
from tests.samples import leaf, split

LOANS = split("年龄", {"老": leaf(0, 3), "青": split("job", {"no": leaf(4, 0), "yes": leaf(0, 1)})})


def test_a_path_prints_its_steps_and_keeps_them():
    path = ft.pruning_path(staircase(2))
    assert repr(path).splitlines() == [
        "alpha    cp  leaves  cost",
        "    0     0       3     0",
        "  1/2  0.25       2   0.5",
        "  3/2  0.75       1     2",
    ]
    assert path[1:].records() == [
        {"alpha": 0.5, "until": 1.5, "leaves": 2, "cost": 0.5},
        {"alpha": 1.5, "until": inf, "leaves": 1, "cost": 2.0},
    ]
    assert list(map(repr, path[1:])) == [
        "Step(alpha=1/2, until=3/2, cost=0.5, leaves=2)",
        "Step(alpha=3/2, until=inf, cost=2.0, leaves=1)",
    ]
    assert repr(path[3:]) == "(no rows)"


def test_links_line_up_under_wide_names():
    links = ft.weakest_links(LOANS)
    assert str(links).splitlines() == [
        "t     feature  C(t)  C(T_t)  |T_t|  g(t)",
        "root  年龄        4       0      3     2",
        "(1,)  job         1       0      2     1",
    ]
    assert links.records()[1] == {
        "address": (1,),
        "feature": "job",
        "cost": 1.0,
        "subtree_cost": 0.0,
        "leaves": 2,
        "g": 1.0,
    }


def test_a_table_is_a_sequence_and_a_value():
    steps = list(ft.pruning_path(staircase(3)))
    table = Table(steps)
    assert (len(table), table[-1], table[1:]) == (4, steps[-1], steps[1:])
    assert table != steps[1:]
    assert table != 4
    assert len(repr(table[1:]).splitlines()) == 4
    assert {table, pickle.loads(pickle.dumps(table))} == {table}


def test_records_make_numeric_frames():
    records = ft.pruning_path(LOANS).records()
    assert {dtype.kind for dtype in pd.DataFrame(records).dtypes} == {"f", "i"}
    assert pl.DataFrame(records)["leaves"].to_list() == [3, 2, 1]
    assert pl.DataFrame(ft.weakest_links(LOANS).records())["g"].to_list() == [2, 1]


@given(priced_trees)
def test_printed_and_recorded_alphas_select_their_own_step(case):
    tree, cost = case
    for step in ft.pruning_path(tree, cost=cost):
        if step.alpha < step.until:
            assert str(step.record()["cost"]) == str(float(step.cost))
            assert evolve(step).record() == step.record()
            shown, cp = (step.cells()[name] for name in ("alpha", "cp"))
            typed = [Fraction(str(shown)), float(shown)]  # at the command line, and in Python
            typed += [Fraction(cp) * step.schedule.root_cost] if cp else []
            for alpha in (step.record()["alpha"], *typed):
                assert ft.prune(tree, alpha=alpha, cost=cost) == step.tree


@pytest.mark.parametrize(
    ("alpha", "until", "text"),
    [
        (Fraction(8, 625), 1, "8/625"),
        (Fraction(491401, 300000), 1.7, "1.639"),
        (Fraction(18770000123, 1000), 18790000, "18780000"),
        (Fraction(1, 3), 0.5, "0.3334"),  # Python reads 1/3 as a float below a third
        (Fraction("24.270001"), 50, "24.28"),
        (Fraction("24.270001"), 24.275, "24.271"),
        (Fraction(1, 10**12), inf, "1E-12"),
        (Fraction(10**400), inf, "1E+400"),
    ],
)
def test_an_alpha_is_a_short_fraction_or_a_decimal_that_looks_like_it(alpha, until, text):
    assert str(legible(alpha, until)) == text


def test_a_float_is_rounded_up_no_further_than_it_must_be():
    assert rounded_up(Fraction(5, 7)) == 5 / 7


def test_a_step_that_no_alpha_selects_shows_none():
    idle = split("x", {"p": leaf(2, 1), "q": leaf(1, 0)})
    assert repr(ft.pruning_path(idle)).splitlines()[1].split() == ["-", "-", "2", "1"]


def test_a_long_table_shows_its_ends_and_the_chosen_score():
    path = ft.pruning_path(staircase(99))
    scores = Table(ft.Scored(step, abs(index - 40), 0.5) for index, step in enumerate(path))
    lines = repr(scores).splitlines()
    assert [line.split()[0] for line in lines if line.endswith("*")] == ["40"]
    assert lines[-1] == "59 of 100 rows are hidden: print(table.text()) shows all"
    assert (len(lines), len(scores.text().splitlines())) == (45, 101)


def test_a_notebook_gets_html_in_which_text_stays_text():
    page = Table(ft.rules(split("<b>", {"p": leaf(3, 1), "q": leaf(0, 1)})))._repr_html_()
    rows = [[cell.text for cell in row] for row in ElementTree.fromstring(page).iter("tr")]
    assert rows[:2] == [["if", "then", "rows"], ["<b> = p or missing", "a", "n = 4, 75%"]]


def test_fractions_too_long_for_python_to_print_still_show():
    def cost(stats):
        return stats.n**2 + 1 / Fraction(7**6000 + stats.n)

    step = list(ft.pruning_path(LOANS, cost=cost))[1]
    assert "leaves=2" in repr(step)
    assert "leaves=(3, 2, 1)" in repr(step.schedule)
    assert "leaves=3" in repr(ft.weakest_links(LOANS, cost=cost)[0])
