import gc
import json
import os
import subprocess
import sys
from datetime import UTC, time, timedelta, timezone
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree.core.nodes import nodes
from funtree.core.stats import combined
from funtree.export import tree_file
from funtree.strategies import KINDS, trees
from tests import pictures
from tests.export.cases import (
    EAST,
    NOON,
    ORDERED,
    VALUES,
    hostile_text,
    labelled,
    stump,
    valued,
)
from tests.samples import binary, chain, leaf, split

KEPT = Path(__file__).parent / "version1"
any_text = hostile_text | st.text(st.sampled_from("a\0\ud83d\ude00"), max_size=3)


def everything():
    """Every kind of node, test and value."""
    ordered = {
        f"{kind} {i}": stump(ft.AtMost(kind.removeprefix("fine "), value), i % 2)
        for kind in ORDERED
        for i, value in enumerate(VALUES[kind])
    }
    sets = {
        kind: stump(ft.OneOf(f"{kind} set", values[:1], values[1:]))
        for kind, values in VALUES.items()
    }
    known = binary(ft.IsKnown("\ud800"), leaf(Fraction(1, 3), 2**64), leaf(0, 0), 1)
    return split("年龄", {None: known, **ordered, **sets})


def regression():
    return split("x", {i: valued(y) for i, y in enumerate([0, -0.1, 1e308, 5e-324])}, 2)


def reloaded(tree):
    return ft.from_json(ft.to_json(tree))


def document(tree=None):
    return json.loads(ft.to_json(tree or stump(ft.AtMost("x", 1))))


@pytest.mark.parametrize("build", [everything, regression])
def test_version_1_files_still_open(build):
    text = (KEPT / f"{build.__name__}.json").read_text(encoding="ascii")
    assert ft.from_json(text) == build()
    assert ft.to_json(build()) == text


@given(trees(kinds=KINDS, text=any_text))
def test_a_round_trip_gives_an_equal_tree_in_strict_json(tree):
    text = ft.to_json(tree)
    assert ft.from_json(text) == tree
    assert ft.to_json(ft.from_json(text)) == text
    json.dumps(json.loads(text), allow_nan=False, ensure_ascii=False).encode("utf-8")


@pytest.mark.parametrize("kind", VALUES)
def test_labels_of_every_kind(kind):
    tree = labelled(tuple(VALUES[kind]))
    assert reloaded(tree) == tree
    assert len({id(node.stats.labels) for node in nodes(reloaded(tree))}) == 1


@given(st.floats(allow_nan=False) | st.integers() | st.datetimes() | st.timedeltas() | st.times())
def test_any_threshold(threshold):
    assert reloaded(stump(ft.AtMost("x", threshold))).test.threshold == threshold


@pytest.mark.parametrize(
    ("one", "same"),
    [
        (5, 5.0),
        (0, -0.0),
        (2**60, 2.0**60),
        (int(1e300), 1e300),
        (NOON.replace(tzinfo=EAST), NOON.replace(hour=4, tzinfo=UTC)),
        (time(12, tzinfo=EAST), time(4, tzinfo=UTC)),
        (time(1, tzinfo=EAST), time(2, tzinfo=timezone(timedelta(hours=9)))),
        (np.timedelta64(1, "ns"), np.timedelta64(1000, "ps")),
    ],
    ids=range(8),
)
def test_equal_thresholds_give_equal_exports(one, same):
    first, second = stump(ft.AtMost("x", one)), stump(ft.AtMost("x", same))
    assert first == second == reloaded(first)
    exports = [ft.to_json, ft.to_text, ft.to_python, ft.to_dot, ft.to_svg, ft.to_html]
    if not isinstance(one, time):
        exports += [ft.to_sql(dialect="duckdb"), ft.to_sql(dialect="postgres")]
    for export in exports:
        assert export(first) == export(second) == export(reloaded(first))


def test_a_grown_tree_comes_back_with_float_thresholds():
    tree = ft.cart(ft.dataset({"x": [40, 42], "y": ["a", "b"]}))
    assert repr(reloaded(tree)) == repr(tree)


def test_a_leaf_is_not_taken_for_an_earlier_one_that_python_finds_equal():
    damaged = document(binary(ft.AtMost("x", 1), leaf(1, 0), leaf(1, 0)))
    damaged["nodes"][1]["stats"] = [True, 0.0]
    with pytest.raises(ft.TreeError, match="node 1: True is not an integer"):
        ft.from_json(json.dumps(damaged))


def test_sharing_does_not_show():
    twig = leaf(1, 2)
    shared, apart = (split("x", {"p": twig, "q": other}) for other in (twig, leaf(1, 2)))
    assert ft.to_json(shared) == ft.to_json(apart)


def test_the_hash_seed_does_not_show():
    code = "import sys, funtree as f; print(f.to_json(f.from_json(sys.stdin.read())), end='')"
    text = ft.to_json(stump(ft.OneOf("x", set("abcdefg"), set("hijklmn"))))
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    command = [sys.executable, "-c", code]
    assert subprocess.check_output(command, input=text, text=True, env=environment) == text


def test_the_most_extreme_floats_fit():
    table = {"x": [0, 1, 2], "y": [1.7e308, 5e-324, -1e-300], "w": [1e308, 5e-324, 1]}
    tree = ft.cart(ft.dataset(table, target="y", weight="w", task="regression"))
    assert reloaded(tree) == tree


def test_depth():
    assert reloaded(chain(5000)) == chain(5000)


def test_an_editors_marks_do_not_matter():
    assert ft.from_json("\ufeff" + ft.to_json(everything()).replace("\n", "\r\n")) == everything()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid JSON"),
        ('{"format": "funtree",\n"version"', "line 2 column 10"),
        ("[" * 100_000, "nested too deeply"),
        ("[NaN]", "holds NaN"),
        ("9" * 100_000, "not valid JSON"),
        ('{"a": 1, "a": 2}', "repeats a key"),
        ("[]", "not a tree file"),
        ('{"format": "funtree", "version": true}', "version must be"),
        ('{"format": "funtree", "version": 4, "new": 1}', "version 4.*upgrade funtree"),
        (Path("tree.json"), "takes the text"),
    ],
    ids=range(10),
)
def test_what_is_not_a_tree_file(text, message):
    with pytest.raises(ft.TreeError, match=message):
        ft.from_json(text)


@pytest.mark.parametrize(
    ("position", "change", "message"),
    [
        (0, {"stats": [1, 2]}, "not the sum"),
        (0, {"default": 2}, "0 to 1, not 2"),
        (0, {"default": True}, "a child's index"),
        (0, {"threshold": "1"}, "a threshold is"),
        (0, {"threshold": {"date": "2023-02-29"}}, "not a value"),
        (0, {"children": [0, 0]}, "has the keys"),
        (1, {"kind": "twig"}, "kind is one of"),
        (1, {"stats": [1]}, "list of 2 numbers"),
        (2, {"stats": [-1, 1]}, "negative"),
        (2, {"stats": ["1/0", 1]}, "not an integer or a fraction"),
        (2, {"stats": ["1e999999999", 1]}, "not an integer or a fraction"),
        (2, {"stats": ["9" * 4001, 1]}, "not an integer or a fraction"),
    ],
    ids=range(12),
)
def test_damage_is_named_and_placed(position, change, message):
    damaged = document()
    damaged["nodes"][position] |= change
    with pytest.raises(ft.TreeError, match=f"node {position}: .*{message}"):
        ft.from_json(json.dumps(damaged))


@pytest.mark.parametrize("stats", [[0, 0, 0], ["-1/2", 0, 0], ["1/2", "1/3", "1/5"]])
def test_impossible_moments(stats):
    damaged = document(valued(1)) | {"nodes": [{"kind": "leaf", "stats": stats}]}
    with pytest.raises(ft.TreeError, match=r"node 0: .*moments"):
        ft.from_json(json.dumps(damaged))


@pytest.mark.parametrize("labels", [[], ["b", "a"], [1, 1.0], ["a", 1], ["a", None], "ab"])
def test_damaged_labels(labels):
    with pytest.raises(ft.TreeError, match="damaged at its labels"):
        ft.from_json(json.dumps(document() | {"labels": labels}))


def test_nanoseconds_among_coarser_values():
    mixed = [{"duration": "0"}, {"duration": "0.000000001"}]
    loaded = ft.from_json(json.dumps(document() | {"labels": mixed}))
    assert document(loaded)["labels"] == mixed
    damaged = document(stump(ft.OneOf("x", {1}, {2})))
    damaged["nodes"][0] |= {"left": mixed, "right": mixed}
    with pytest.raises(ft.TreeError, match="repeats a category"):
        ft.from_json(json.dumps(damaged))


def test_too_few_or_too_many_nodes():
    whole = document()
    with pytest.raises(ft.TreeError, match="node 0: the list of nodes ends"):
        ft.from_json(json.dumps(whole | {"nodes": whole["nodes"][:2]}))
    with pytest.raises(ft.TreeError, match="node 3: the tree is complete"):
        ft.from_json(json.dumps(whole | {"nodes": whole["nodes"] * 2}))


def test_a_feature_has_one_kind():
    tree = binary(ft.AtMost("x", NOON), stump(ft.AtMost("y", NOON.replace(tzinfo=UTC))), leaf(1, 0))
    with pytest.raises(ft.TreeError, match="'x' as datetime and as zoned datetime"):
        ft.from_json(ft.to_json(tree).replace('"y"', '"x"'))


def test_unrelated_denominators_are_not_summed_for_long():
    leaves = [{"kind": "leaf", "stats": [f"1/{10**999 + i}", 0]} for i in range(3000)]
    root = {"kind": "split", "feature": "x", "values": [*range(3000)], "default": 0}
    with pytest.raises(ft.TreeError, match="at most 4,000 digits"):
        ft.from_json(json.dumps(document() | {"nodes": [root | {"stats": [1, 0]}, *leaves]}))


def under(stats, left, right):
    return ft.Binary(stats, ft.AtMost("x", 1), left, right, 0)


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        (under(leaf(1, 1).stats, leaf(1, 0), leaf(1, 0)), "not the sum"),
        (under(leaf(1, 1).stats, leaf(1, 0), leaf(0, 1, labels="xy")), "labels"),
        (under(leaf(2, 0, 0).stats, leaf(1, 0, 0), valued(0)), "a node below has Moments"),
        (under(ft.Moments(2, 0, 0), valued(0), leaf(1, 0, 0)), "labels"),
        (
            under(leaf(2, 1).stats, leaf(1, 0), stump(ft.OneOf("x", {"p"}, {"q"}))),
            "as number and as text",
        ),
        (leaf(10**4000), "4,000 digits"),
        (stump(ft.AtMost("x", 10**5000)), "4,000 digits"),
        (valued(10**400), "too large for a float"),
        ("tree", "expected a Leaf"),
    ],
    ids=range(9),
)
def test_what_could_not_be_read_is_not_written(tree, message):
    with pytest.raises(ft.TreeError, match=message):
        ft.to_json(tree)


@pytest.mark.parametrize(
    ("limit", "size"), [("MAX_NODES", 19), ("MAX_CHARACTERS", len(ft.to_json(chain(9))))]
)
def test_writing_and_reading_have_the_same_limits(monkeypatch, limit, size):
    monkeypatch.setattr(tree_file, limit, size)
    text = ft.to_json(chain(9))
    assert ft.from_json(text) == chain(9)
    monkeypatch.setattr(tree_file, limit, size - 1)
    for attempt, subject in [(ft.to_json, chain(9)), (ft.from_json, text)]:
        with pytest.raises(ft.TreeError, match=f"at most {size - 1:,}"):
            attempt(subject)


def test_shared_nodes_that_unfold_enormously(monkeypatch):
    monkeypatch.setattr(tree_file, "MAX_NODES", 1000)
    tree = leaf(1, 1)
    for _ in range(100):
        tree = binary(ft.AtMost("x", 1), tree, tree)
    with pytest.raises(ft.TreeError, match="at most 1,000 nodes"):
        ft.to_json(tree)


def places(item):
    """Every (container, key) in a JSON value."""
    keys = item if isinstance(item, dict) else range(len(item)) if isinstance(item, list) else ()
    return [place for key in keys for place in [(item, key), *places(item[key])]]


TAGS = st.sampled_from(["number", "text", "date", "datetime", "time", "duration", "kind"])
PARTS = [json.dumps(c[key]) for c, key in places(document(everything())["nodes"][1:])]
junk = st.recursive(
    st.sampled_from(sorted(set(PARTS))).map(json.loads)
    | st.from_regex(r"(2024-02-29T12:00:00|-?[0-9]{1,20})[./][0-9]{1,20}Z?", fullmatch=True)
    | st.sampled_from([None, True, -1, 10**400, 10**4200, 1e308, "inf", "\ud800"])
    | st.integers()
    | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TAGS, inner, max_size=2),
    max_leaves=3,
)


def lawful_or_refused(text):
    try:
        tree = ft.from_json(text)
    except ft.TreeError as error:
        assert len(str(error)) < 400
        return
    for node in nodes(tree):
        assert not node.children or combined(c.stats for c in node.children) == node.stats
    assert reloaded(tree) == tree
    ft.to_text(tree)
    ft.predictor(tree)


@given(trees(kinds=KINDS, max_leaves=5), st.lists(junk, min_size=10, max_size=10), st.randoms())
def test_fuzzed_documents(tree, replacements, random):
    for replacement in replacements:
        damaged = document(tree)
        container, key = random.choice(places(damaged))
        container[key] = replacement
        lawful_or_refused(json.dumps(damaged))
        del container[key]
        lawful_or_refused(json.dumps(damaged))


@given(trees(kinds=KINDS, max_leaves=5), st.randoms())
def test_fuzzed_text(tree, random):
    text = ft.to_json(tree)
    lines = text.splitlines()
    for _ in range(10):
        at = random.randrange(len(text))
        lawful_or_refused(text[:at] + random.choice('019-e/."[]{} ') + text[at + 1 :])
        lines.insert(random.randrange(len(lines)), lines.pop(random.randrange(len(lines))))
        lawful_or_refused("\n".join(lines))
        lines = text.splitlines()


@pytest.mark.parametrize("classes", [3, None], ids=["classes", "regression"])
def test_saving_and_loading_make_no_nodes(classes):
    data = pictures.noisy(300, classes=classes)

    def leaves_alive():
        return sum(type(each) is ft.Leaf for each in gc.get_objects())

    model, before = ft.model(ft.cart(data), data=data), leaves_alive()
    loaded = tree_file.model_from_json(ft.to_json(model))
    ft.to_sql(loaded), ft.to_python(loaded)
    assert leaves_alive() <= before
    assert loaded == model


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"values": ["p"]}, "at least two children, not 1"),
        ({"values": [1, 1.0]}, "repeats a value"),
        ({"values": ["p", None]}, "which must be its default"),
        ({"values": ["p", "q", "r"]}, "ends before all of its 3 children"),
        ({"feature": 1}, "named by text"),
        ({"default": -1}, "0 to 1, not -1"),
    ],
    ids=range(6),
)
def test_a_file_is_held_to_all_that_a_split_is(change, message):
    damaged = document(split("x", {"p": leaf(1, 0), "q": leaf(0, 1)}))
    damaged["nodes"][0] |= change
    with pytest.raises(ft.TreeError, match=f"node 0: .*{message}"):
        ft.from_json(json.dumps(damaged))


def test_a_file_cannot_send_missing_cells_to_the_known_side():
    damaged = document(stump(ft.IsKnown("x"), 1))
    damaged["nodes"][0]["default"] = 0
    with pytest.raises(ft.TreeError, match=r"node 0: .*its default must be 1"):
        ft.from_json(json.dumps(damaged))
