import re
from fractions import Fraction

import pytest
from hypothesis import given

import funtree as ft
from funtree.core.nodes import question_of
from funtree.core.questions import Multiway
from funtree.core.wording import outcome
from funtree.export.captions import branches_of
from funtree.export.text import rule_lines
from funtree.strategies import KINDS, trees
from funtree.support.figures import figure
from tests import pictures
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
    assert ft.to_text(MIXED, full=True).splitlines() == [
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


def test_a_default_is_marked_unless_it_takes_nothing_more():
    known = binary(ft.IsKnown("x"), leaf(0, 6), leaf(2, 0), 1)
    assert "*" not in ft.to_text(known)
    assert ft.to_text(split("grade", {"A*": known, "B": leaf(1200, 1)}, 1)).splitlines() == [
        "all rows  [a: 1,202, b: 7]",
        '├─ grade = "A*"  [a: 2, b: 6]',
        "│  ├─ x is known → b  [6 of 6]",
        "│  └─ x is missing → a  [2 of 2]",
        "└─ grade = B* → a  [1,200 of 1,201]",
        "* also takes missing and unseen values",
    ]


def test_a_long_list_is_cut_and_counted():
    tree = stump(ft.OneOf("id", {f"k{i:04}" for i in range(5000)}, {"z"}))
    assert "id in {k0000, k0001, … 4,998 more}*" in ft.to_text(tree, width=12)
    assert max(map(len, [*ft.to_text(tree).splitlines(), *map(str, ft.rules(tree))])) < 180
    assert "k4999" in ft.to_text(tree, width=None)
    assert "k4999" in ft.to_text(tree, full=True)


def test_rules_are_listed_with_marks_sizes_and_rates():
    assert list(rule_lines(binary(ft.AtMost("x", 1), leaf(7, 1), leaf(1, 2999)))) == [
        "if x <= 1* then a  [n = 8, 88%]",
        "if x > 1 then b  [n = 3,000, 99.97%]",
        "* also takes missing and unseen values",
    ]


def test_a_rule_rounds_its_mean_unless_it_is_asked_for_in_full():
    (rule,) = ft.rules(ft.Leaf(ft.Moments(31, 4443352, 7 * 10**11)))
    assert str(rule) == "always 143,334  [n = 31]"
    assert rule.in_full() == "always 143333.93548387097"


def test_a_verdict_shows_with_what_it_rests_on():
    counts = ft.Counts(("a", "b"), (9, 1))
    costly = ft.Leaf(counts.with_verdict(ft.Verdict("b")))
    shrunk = ft.Leaf(counts.with_verdict(ft.Verdict("a", (0.75, 0.25))))
    assert [ft.to_text(end) for end in (costly, shrunk, ft.Leaf(counts.emptied()))] == [
        "all rows → b  [1 of 10]",
        "all rows → a  [9 of 10, probability 75%]",
        "all rows → a",
    ]
    assert str(ft.rules(costly)[0]) == "always b  [n = 10, 10%]"


@pytest.mark.parametrize("show", [ft.to_text, ft.to_svg, ft.to_dot, lambda m: list(rule_lines(m))])
def test_a_model_says_which_gaps_take_no_default(show):
    model = pictures.filling()
    assert "missing values are first filled in for x, z" in show(model)
    assert "filled in" not in str(show(model.tree))


def test_answers():
    inner = [branches_of(question_of(n), n.default, {}) for _, n in ft.walk(MIXED) if n.children]
    assert [tuple(way.answer() for way in ways) for ways in inner] == [
        ("= 红", "missing"),
        ("≤ 20.5", "> 20.5"),
        ("g, r", "= b"),
        ("known", "missing"),
    ]


def test_no_truth_value_is_unseen():
    assert branches_of(ft.OneOf("x", {False}, {True}), 0, {})[0].others == "missing"
    assert branches_of(Multiway("x", (True, None)), 1, {})[1].others == "unseen"


def test_a_root_alone():
    assert ft.to_text(leaf(1, 3)) == "all rows → b  [3 of 4]"
    assert ft.to_text(valued(2.5), max_depth=0) == "all rows → 2.5  [n = 1]"


def test_max_depth_says_what_is_hidden():
    assert ft.to_text(max_depth=1)(MIXED).splitlines()[1:] == [
        "├─ 颜色 = 红 … 3 leaves hidden  [a: 6, b: 2]",
        "└─ 颜色 is missing* … 2 leaves hidden  [a: 0.333333, b: 6]",
        "* also takes missing and unseen values",
    ]
    assert "… 4,951 leaves hidden" in ft.to_text(chain(5000), max_depth=50)
    with pytest.raises(ValueError, match="max_depth"):
        ft.to_text(MIXED, max_depth=-1)


@pytest.mark.parametrize("x", [[0.001, 0.003], [1e-9, 3e-9], [0.1, 0.1 + 2**-56], [1e308, 1.7e308]])
def test_the_printed_threshold_is_the_models(x):
    tree = ft.cart(ft.dataset({"x": x, "y": ["a", "b"]}))
    printed = float(re.search(r"x <= ([^* ]+)", ft.to_text(tree))[1])
    assert x[0] <= printed == tree.test.threshold < x[1]


def test_close_means_stay_apart():
    pairs = [(1_700_000_000 + y, 1_700_000_001 + y) for y in (0, 30)]
    shown = [outcome(valued(a).stats + valued(b).stats) for a, b in pairs]
    assert shown == ["1,700,000,000.5", "1,700,000,030.5"]


def test_weights_beyond_floats():
    assert figure(Fraction(2001, 2)) == "1,000.5"
    assert figure(Fraction(1, 10**400)) == "1e-400"
    assert figure(Fraction(10**400, 3)) == "3.33333e+399"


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
        assert f"{text} = {text}* " in ft.to_text(split(text, {text: leaf(1), "z": leaf(1)}))


def test_nanoseconds_sort_among_coarser_instants():
    test = ft.OneOf("x", {NOON, VALUES["fine datetime"][1]}, {VALUES["datetime"][0]})
    assert "x in {2024-02-29 12:00:00, 2024-02-29 12:00:00.000000001}" in ft.to_text(stump(test))


@given(trees(kinds=KINDS, text=hostile_text))
def test_one_printable_line_for_each_node(tree):
    lines = ft.to_text(tree, full=True).split("\n")
    assert len(lines) == len(list(ft.walk(tree)))
    assert all(map(str.isprintable, lines))


def test_a_quantile_is_named():
    data = ft.dataset({"x": [0, 0, 1, 1], "y": [1, 2, 7, 9]}, objective=ft.objectives.quantile(0.9))
    assert ft.to_text(ft.cart(data)).splitlines()[0] == "all rows  [n = 4, 0.9-quantile 9]"


def test_ordinal_levels_are_listed_in_their_order_and_only_where_they_can_arrive():
    sizes = ["tiny", "small", "medium", "large", "huge"]
    table = {"size": sizes * 2, "y": [0.5, 0.5, 2.5, 9.5, 9.5] * 2}
    data = ft.dataset(table, ordered={"size": sizes})
    model = ft.model(ft.cart(data), data)
    assert re.findall("size [^*→[]*[^*→[ ]", ft.to_text(model)) == [
        "size in {tiny, small, medium}",
        "size in {tiny, small}",
        "size = medium",
        "size in {large, huge}",
    ]
    rules, held = ft.rules(model), ft.segments(model, data={"size": sizes, "y": [1.5] * 5})
    said = [rules, list(rule_lines(model)), [each.in_full() for each in rules], held]
    said += [[each.record() for each in held], ft.to_svg(model), ft.to_dot(model)]
    assert all("large, huge" in str(each) and "small, tiny" not in str(each) for each in said)
