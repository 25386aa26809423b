"""An equation in words: what is printed can be worked out by hand, and says what it leaves out."""

import re
from xml.etree import ElementTree

import pytest

import funtree as ft
from funtree.cli.output import print_tree
from tests.linear_trees import long_equation

AREA = ft.Slope("area", 1 / 3, low=10, high=90, missing=12, size=2)
TOWN = ft.Effects("town", {"Leeds": -5, "York": 12.5}, other=1, missing=2, size=3)
PRICE = ft.Equation(50, [AREA, TOWN], low=0, high=100)
TREE = ft.branch(
    ft.AtMost("rooms", 2),
    ft.Leaf(ft.Moments(2, 130, 8500, ft.Verdict(65, None, ft.objectives.linear(), 0, PRICE))),
    ft.Leaf(ft.Moments(1, 90, 8100, ft.Verdict(90, None, ft.objectives.linear()))),
)


def test_the_outline_puts_the_largest_term_first():
    assert ft.to_text(TREE).splitlines()[1:4] == [
        "├─ rooms <= 2*  [n = 2, mean 65]",
        "│  → 50 + town {York: 12.5, Leeds: -5, else 1} + 0.3333 × area",
        "└─ rooms > 2 → 90  [n = 1]",
    ]


def test_the_full_outline_has_all_that_a_prediction_takes():
    assert ft.to_text(TREE, full=True).splitlines()[2:6] == [
        "│  → 50",
        "│    + town {York: 12.5, Leeds: -5, else 1} (add 2 if missing)",
        "│    + 0.3333333333333333 × area (clipped to [10, 90]; add 12 if missing)",
        "│    all clipped to [0, 100]",
    ]


def test_a_rule_predicts_the_equation_and_never_the_mean():
    rule = ft.explain(TREE, {"rooms": 1, "area": 900, "town": "York"})
    assert (rule.prediction, rule.value) == (PRICE, 92.5)
    assert str(rule).endswith("+ 0.3333 × area  [n = 2] (this row gets 92.5)")
    assert rule == ft.rules(TREE)[0]
    assert ft.segments(TREE).records()[0]["prediction"] == rule.record()["then"]
    assert rule.record()["then"].endswith("all clipped to [0, 100]")


def test_large_terms_that_cancel_keep_their_digits():
    tree = ft.leaf(ft.Equation(-2469.1357, [ft.Slope("year", 1.2345678, 2000, 2004)], 0, 5))
    intercept, slope = re.search(r"→ (\S+) \+ (\S+)", ft.to_text(tree).replace(",", "")).groups()
    by_hand = float(intercept) + float(slope) * 2003
    assert by_hand == pytest.approx(ft.predict_one(tree, {"year": 2003}), abs=0.005)


@pytest.mark.parametrize("name", ["a + b", "2 × c", "x: 1", "-", "7", "… 3 more terms"])
def test_a_name_cannot_pass_for_arithmetic(name):
    assert f'× "{name}"' in ft.to_text(ft.leaf(long_equation(1, [name])))


def in_box(tree):
    texts = ElementTree.fromstring(ft.to_svg(tree)).findall(".//{*}text")
    return "\n".join(each.text for each in texts)


@pytest.mark.parametrize("show", [ft.to_text, ft.to_dot, in_box, lambda t: str(ft.rules(t))])
def test_the_terms_that_are_left_out_are_counted(show):
    text = show(ft.leaf(long_equation(200, ["面积"])))
    assert text.count("×") + int(re.search(r"… (\d+) more terms", text)[1]) == 200
    assert "× 面积" in text and len(text) < 1500


def test_some_outputs_have_every_term():
    tree = ft.leaf(long_equation(200))
    tooltip = ElementTree.fromstring(ft.to_svg(tree)).findtext(".//{*}title")
    for text in (ft.to_text(tree, width=None), ft.rules(tree)[0].in_full(), tooltip):
        assert text.count("×") == 200


def test_equations_shorten_so_that_every_leaf_fits_the_screen(capsys):
    tree = ft.leaf(long_equation(50))
    for x in range(4):
        tree = ft.branch(ft.AtMost("x0", 9 - x), tree, tree)
    print_tree(tree, short=True)
    lines = capsys.readouterr().out.splitlines()
    assert sum("→" in line for line in lines) == 16
    assert lines[-1].startswith("… shortened")
