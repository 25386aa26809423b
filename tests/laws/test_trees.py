from datetime import date
from math import inf

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree import laws, strategies
from funtree.core.conditions import Condition
from funtree.laws import trees as tree_laws
from tests import grids
from tests.samples import binary, chain, leaf, split

A, B = leaf(1, 0), leaf(0, 1)


def check_against(features, rules):
    def covering(row):
        return sum(rule.covers(row) for rule in rules)

    counts = set(map(covering, grids.grid(features)))
    violation = laws.exclusive_and_complete(iter(rules))
    assert (violation is None) == (counts == {1})
    if violation:
        assert covering(violation.witness) != 1
        assert ("no rule covers" in violation.message) == (covering(violation.witness) == 0)


def rules_of(*conditions):
    return [ft.Rule([condition], "a") for condition in conditions]


@given(strategies.trees(kinds=strategies.KINDS, reachable=False))
def test_drawn_trees_are_lawful(tree):
    assert laws.additive(tree) is None
    assert laws.exclusive_and_complete(ft.rules(tree)) is None


@given(grids.cases(), st.data())
def test_edited_rules_agree_with_exhaustive_search(case, data):
    features, tree = case
    rules = list(ft.rules(tree))
    assert laws.exclusive_and_complete(rules) is None
    rule = rules.pop(data.draw(st.integers(0, len(rules) - 1)))
    narrower = evolve(rule, conditions=[*rule.conditions, data.draw(grids.conditions_on(features))])
    wider = evolve(rule, conditions=rule.conditions[1:])
    for edited in ([], [narrower], [wider], [rule, narrower]):
        check_against(features, rules + edited)


@given(grids.names, st.data())
def test_any_rules_agree_with_exhaustive_search(features, data):
    rule = st.builds(ft.Rule, st.lists(grids.conditions_on(features), max_size=3), st.just("a"))
    check_against(features, data.draw(st.lists(rule, max_size=4)))


def test_a_pinwheel_that_no_tree_gives():
    boxes = [
        (None, 2, None, 1),
        (2, None, None, 2),
        (1, None, 2, None),
        (None, 1, 1, None),
        (1, 2, 1, 2),
    ]
    rules = [
        ft.Rule(
            [Condition("x", a, b, missing=a is None), Condition("y", c, d, missing=c is None)], 0
        )
        for a, b, c, d in boxes
    ]
    assert laws.exclusive_and_complete(rules) is None
    assert laws.exclusive_and_complete(rules[:4]).message == "no rule covers {x = 2, y = 2}"


def test_the_tree_accepts_a_witness_on_features_that_the_rules_have_lost():
    tree = binary(
        ft.IsKnown("day"), binary(ft.AtMost("day", date.min), A, split("c", {"p": A, "q": B})), B, 1
    )
    last = list(ft.rules(tree))[-1]
    witness = laws.exclusive_and_complete([last]).witness
    assert ft.explain(tree, witness) != last


def test_findings_in_words():
    low, high = Condition("x", at_most=2), Condition("x", above=1)
    assert str(laws.exclusive_and_complete(rules_of(low, high))) == (
        "exclusive_and_complete: rules 0 and 1 both cover {x = 2}: "
        "if x <= 2 then a; if x > 1 then a"
    )
    violation = laws.exclusive_and_complete(rules_of(low, evolve(high, above=2)))
    assert (violation.message, violation.witness) == ("no rule covers {x is missing}", {"x": None})
    assert laws.exclusive_and_complete([]).witness == {}


def test_what_is_and_is_not_left_over():
    def left_over(*conditions):
        violation = laws.exclusive_and_complete(
            rules_of(*conditions, Condition("x", among=(), missing=True))
        )
        return violation and violation.witness["x"]

    assert left_over(Condition("x", among={"p"})) == "unseen"
    assert left_over(Condition("x", among={False, True})) is None
    assert left_over(Condition("x", at_most=inf)) is None
    assert left_over(Condition("x", above=-inf)) == -inf
    first, second = date(2024, 1, 1), date(2024, 1, 2)
    ends = Condition("x", at_most=first), Condition("x", above=second)
    assert left_over(*ends, Condition("x", among={second})) is None


def test_overlaps_are_found_across_blocks(monkeypatch):
    monkeypatch.setattr(tree_laws, "INDEX_SIZE", 3)
    rules = [*rules_of(Condition("x", among=())), *ft.rules(chain(7))]
    assert laws.exclusive_and_complete(rules) is None
    for first in range(1, len(rules)):
        for second in range(first + 1, len(rules) + 1):
            doubled = [*rules[:second], rules[first], *rules[second:]]
            assert f"rules {first} and {second} " in laws.exclusive_and_complete(doubled).message


def test_a_later_block_may_have_features_of_its_own(monkeypatch):
    monkeypatch.setattr(tree_laws, "INDEX_SIZE", 1)
    rules = rules_of(Condition("x", above=0), Condition("z", above=0))
    assert laws.exclusive_and_complete(rules).witness == {"x": 1, "z": 1}


def test_a_gap_too_small_for_floats_to_notice():
    tree = A
    for i in range(60):
        tree = binary(ft.AtMost(f"x{i}", 0), B, tree)
    *rules, last = ft.rules(tree)
    assert laws.exclusive_and_complete([*rules, last]) is None
    assert last.covers(laws.exclusive_and_complete(rules).witness)


def test_a_feature_takes_its_kind_from_any_tree_that_knows_it():
    dated = binary(ft.IsKnown("x"), binary(ft.AtMost("x", date.min), A, B), B, 1)
    vague = binary(ft.IsKnown("x"), A, B, 1)
    rules = [list(ft.rules(dated))[-1], *[ft.rules(vague)[0]] * 2]
    assert isinstance(laws.exclusive_and_complete(rules).witness["x"], date)


def test_a_large_tree_within_a_small_budget():
    random = np.random.default_rng(0)
    tree = ft.cart(ft.dataset(random.random((1500, 20)), target=random.random(1500)))
    rules = list(ft.rules(tree))
    assert laws.exclusive_and_complete(rules, budget=1_000_000) is None
    dropped = rules.pop(700)
    assert ft.explain(tree, laws.exclusive_and_complete(rules).witness) == dropped
    with pytest.raises(laws.BudgetExceeded):
        laws.exclusive_and_complete(rules, budget=1000)


def test_a_deep_chain():
    assert laws.exclusive_and_complete(ft.rules(chain(5000))) is None
    assert laws.additive(chain(5000)) is None


def test_a_chain_of_distinct_features_takes_a_step_per_condition():
    tree = A
    for i in range(300):
        tree = binary(ft.AtMost(f"x{i}", 0), B, tree)
    rules = list(ft.rules(tree))
    steps = sum(1 + len(rule.conditions) for rule in rules)
    assert laws.exclusive_and_complete(rules, budget=steps) is None


def test_rules_in_any_order_and_with_one_repeated():
    random = np.random.default_rng(0)
    tree = ft.cart(ft.dataset(random.random((200, 5)), target=random.random(200)))
    rules = list(ft.rules(tree))
    shuffled = [rules[i] for i in random.permutation(len(rules))]
    assert laws.exclusive_and_complete(shuffled) is None
    violation = laws.exclusive_and_complete([*rules, rules[77]])
    assert "rules 77 and 200 " in violation.message
    assert rules[77].covers(violation.witness)


def test_only_rules_are_taken():
    with pytest.raises(ft.TreeError, match=r"pass rules\(tree\)"):
        laws.exclusive_and_complete(chain(1))
    with pytest.raises(ft.TreeError, match="not Condition"):
        laws.exclusive_and_complete([Condition("x")])


def test_additive_names_the_parent_at_fault():
    wrong = ft.Binary(leaf(1, 2).stats, ft.AtMost("x", 1), A, B, 0)
    assert laws.additive(split("c", {"p": A, "q": B, "r": wrong})) == laws.Violation(
        "additive",
        "the node at (2,) holds {a: 1, b: 2}, but its children hold {a: 1, b: 0} + {a: 0, b: 1}",
        (2,),
    )


@pytest.mark.parametrize("child", [leaf(0, 1, labels="xy"), ft.Leaf(ft.Moments(1, 2, 5))])
def test_children_of_another_kind_do_not_add_up(child):
    violation = laws.additive(evolve(binary(ft.AtMost("x", 1), A, B), right=child))
    assert violation.witness == ()
    assert violation.message.startswith("the root holds")
    assert violation.message.endswith(("{x: 0, y: 1}", "{n: 1, total: 2, squares: 5}"))
