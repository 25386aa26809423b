import re
from fractions import Fraction

import pytest
from hypothesis import given

import funtree as ft
from funtree.export.wording import amount, answers, conditions, outcome, strays
from funtree.strategies import KINDS, trees
from tests.export.cases import HOSTILE, NOON, VALUES, hostile_text, labelled, stump, valued
from tests.samples import binary, chain, leaf, split

MIXED = split(
    "颜色",
    {
        "红": binary(
            ft.AtMost("age", 20.5), leaf(5, 1), stump(ft.OneOf("c", {"r", "g"}, {"b"})), 1
        ),
        None: binary(ft.IsKnown("x"), leaf(0, 6), leaf(Fraction(1, 3), 0), 1),
    },
    1,
)


def test_every_kind_of_branch():
    assert ft.to_text(MIXED).splitlines() == [
        "all rows  [a: 6.33333, b: 8]",
        "├─ 颜色 = 红  [a: 6, b: 2]",
        "│  ├─ age <= 20.5 → a  [5 of 6]",
        "│  └─ age > 20.5 (or missing)  [a: 1, b: 1]",
        "│     ├─ c in {g, r} (or missing or unseen) → a  [1 of 1]",
        "│     └─ c = b → b  [1 of 1]",
        "└─ 颜色 is missing (or unseen)  [a: 0.333333, b: 6]",
        "   ├─ x is known → b  [6 of 6]",
        "   └─ x is missing → a  [0.333333 of 0.333333]",
    ]


def test_answers():
    inner = [node for _, node in ft.walk(MIXED) if node.children]
    assert list(map(answers, inner)) == [
        ("红", "missing"),
        ("yes", "no"),
        ("g, r", "b"),
        ("yes", "no"),
    ]


def test_no_truth_value_is_unseen():
    assert strays(binary(ft.OneOf("x", {False}, {True}), leaf(1, 0), leaf(0, 1))) == "missing"
    assert strays(split("x", {True: leaf(1, 0), None: leaf(0, 1)}, 1)) == "unseen"


def test_a_root_alone():
    assert ft.to_text(leaf(1, 3)) == "all rows → b  [3 of 4]"
    assert ft.to_text(valued(2.5), max_depth=0) == "all rows → 2.5  [n = 1]"


def test_max_depth_says_what_is_hidden():
    assert ft.to_text(max_depth=1)(MIXED).splitlines()[1:] == [
        "├─ 颜色 = 红 … 3 leaves hidden  [a: 6, b: 2]",
        "└─ 颜色 is missing (or unseen) … 2 leaves hidden  [a: 0.333333, b: 6]",
    ]
    assert "… 4,951 leaves hidden" in ft.to_text(chain(5000), max_depth=50)
    with pytest.raises(ValueError, match="max_depth"):
        ft.to_text(MIXED, max_depth=-1)


@pytest.mark.parametrize("x", [[0.001, 0.003], [1e-9, 3e-9], [0.1, 0.1 + 2**-56], [1e308, 1.7e308]])
def test_the_printed_threshold_is_the_models(x):
    tree = ft.cart(ft.dataset({"x": x, "y": ["a", "b"]}))
    printed = float(re.search(r"x <= (\S+)", ft.to_text(tree))[1])
    assert x[0] <= printed == tree.test.threshold < x[1]


def test_close_means_stay_apart():
    pairs = [(1_700_000_000 + y, 1_700_000_001 + y) for y in (0, 30)]
    shown = [outcome(valued(a).stats + valued(b).stats) for a, b in pairs]
    assert shown == ["1700000000.5", "1700000030.5"]


def test_weights_beyond_floats():
    assert amount(Fraction(2001, 2)) == "1000.5"
    assert amount(Fraction(1, 10**400)) == "1e-400"
    assert amount(Fraction(10**400, 3)) == "3.33333e+399"


def test_many_classes_are_counted_and_not_listed():
    assert ft.to_text(labelled(tuple(range(11)))).startswith("all rows  [n = 11, 11 classes]\n")


def test_a_deep_tree_continues_in_parts():
    text = ft.to_text(chain(5000))
    assert text.count("→") == 5001
    assert re.findall(r"x <= (\d+)\.5", text) == list(map(str, range(5000)))
    assert re.findall(r"see part (\d+)", text) == re.findall(r"(?m)^part (\d+)", text) != []
    assert max(map(len, text.splitlines())) < 160


def test_users_text_is_shown_as_it_is():
    for text in HOSTILE[:4]:
        assert f"{text} = {text} " in ft.to_text(split(text, {text: leaf(1), "z": leaf(1)}))


def test_nanoseconds_sort_among_coarser_instants():
    test = ft.OneOf("x", {NOON, VALUES["fine datetime"][1]}, {VALUES["datetime"][0]})
    assert conditions(stump(test))[0] == "x in {2024-02-29 12:00:00, 2024-02-29 12:00:00.000000001}"


@given(trees(kinds=KINDS, text=hostile_text))
def test_one_printable_line_for_each_node(tree):
    lines = ft.to_text(tree).split("\n")
    assert len(lines) == len(list(ft.walk(tree)))
    assert all(map(str.isprintable, lines))
