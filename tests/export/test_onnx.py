"""`to_onnx`, on onnxruntime. Every kind of model is in the table of pairs."""

import json
import sys
from datetime import datetime, timedelta
from itertools import product
from math import inf, nextafter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import funtree as ft
from funtree.cli import main
from tests.export import cases
from tests.export.cases import HOSTILE, VALUES, comb, labelled, stump, trees_with_rows, valued
from tests.export.onnx_runs import outputs, session_of, ticks
from tests.processes import printed
from tests.samples import binary, chain, leaf, split

pytest.importorskip("onnx")
pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

HELD = {
    **{kind: VALUES[kind] for kind in ("boolean", "date", "zoned datetime", "time", "duration")},
    "text": [" ", "a", "年"],
    "number": [-inf, 0, 5e-324, 0.1, 5, 2**60, 1e308, inf],
    "datetime": [*VALUES["datetime"], datetime.max - timedelta(microseconds=1), datetime.max],
}


def agrees(tree, cells, name="x"):
    rows = [{name: cell} for cell in cells]
    found = outputs(ft.to_onnx(tree), rows)
    assert found["leaf"] == ft.leaf_ids(tree, rows).tolist()
    assert found["prediction"] == ft.predict(tree, rows).tolist()


@pytest.mark.slow
@given(trees_with_rows(kinds=["text", "boolean", "date"]))
def test_the_model_agrees_with_predict(case):
    tree, rows = case
    asked = ft.needs(tree)
    if asked and all(feature.kind for feature in asked.values()):
        assert outputs(ft.to_onnx(tree), rows)["leaf"] == ft.leaf_ids(tree, rows).tolist()


@pytest.mark.parametrize("kind", HELD)
def test_every_kind_of_value(kind):
    first, *others = values = HELD[kind]
    cells = [*values, None, *[-0.0, nextafter(0.1, 1)] * (kind == "number")]
    for default in 0, 1:
        by_level = stump(ft.OneOf("x", {first}, others), default)
        agrees(by_level, cells)
        tree = binary(ft.IsKnown("x"), by_level, leaf(0, 1), 1)
        for value in values if kind in cases.ORDERED else ():
            tree = binary(ft.AtMost("x", value), tree, leaf(1, 0), default)
        agrees(tree, cells)


def test_float32_cells_are_widened_and_no_threshold_is_narrowed():
    cells = np.array([0.1, nextafter(0.1, 1) + 1e-8, 0.3], np.float32)
    model = ft.model(ft.cart(data := ft.dataset({"x": cells, "y": ["a", "b", "c"]})), data)
    assert outputs(ft.to_onnx(model), [{"x": x} for x in cells])["prediction"] == ["a", "b", "c"]
    assert outputs(ft.to_onnx(stump(ft.AtMost("x", 0.1))), [{"x": cells[0]}])["prediction"] == ["b"]


def test_a_level_is_found_in_any_case_spacing_width_and_form():
    levels = ["New York", "Zürich", "Straße", "ＡＢ-1", "ガス", "北京", "a.c", "x", "X", " y", "Y"]
    tree = split("x", {level: valued(y) for y, level in enumerate([*levels, "other"])}, 0)
    words = [*levels, "new \u3000york", "Newyork", "Zu\u0308rich", "Zurich", "ab－１", "ｶﾞｽ", "ｶｽ"]
    words += ["abc", "北 京", "y", "", "\0", "\u200b"]
    cased = [change(word) for word in words for change in (str, str.upper, str.lower)]
    cells = [f"{a}{word}{b}" for word, a, b in product(cased, ["", " ", "\xa0\t"], ["", "\n"])]
    agrees(binary(ft.IsKnown("x"), tree, valued(-1), 1), cells)


def test_every_kind_of_white_space_is_blank():
    spaces = [letter for letter in map(chr, range(0x3001)) if letter.isspace()]
    known = binary(ft.IsKnown("x"), stump(ft.OneOf("x", {"a"}, {"b"})), leaf(0, 1), 1)
    agrees(known, [*spaces, "\u180e", "\ufeff"])


@pytest.mark.parametrize("kind", HELD)
def test_labels_of_every_kind(kind):
    labels = tuple(HELD[kind])
    found = outputs(ft.to_onnx(labelled(labels)), [{"x": x} for x in range(len(labels))])
    is_plain = kind in ("text", "boolean", "number")
    assert found["prediction"] == list(labels if is_plain else map(ticks, labels))
    assert found["probabilities"] == np.eye(len(labels)).tolist()


@pytest.mark.parametrize("labels", [(False, True), (-(2**63), 2**53 + 1), (0.5, inf), ("否", "是")])
def test_labels_keep_their_type_and_are_listed(labels):
    model = ft.to_onnx(labelled(labels))
    assert repr(outputs(model, [{"x": 0}, {"x": 1}])["prediction"]) == repr(list(labels))
    listed = json.loads(session_of(model).get_modelmeta().custom_metadata_map["labels"])
    assert listed == ([0.5, "inf"] if inf in labels else list(labels))


def test_the_units_of_dates_and_times_are_listed():
    by_instant = stump(ft.AtMost("at", VALUES["datetime"][1]))
    model = ft.to_onnx(binary(ft.AtMost("day", VALUES["date"][1]), by_instant, leaf(0, 1)))
    units = json.loads(session_of(model).get_modelmeta().custom_metadata_map["units"])
    assert units == {"day": "days since 1970", "at": "microseconds since 1970"}


def test_the_description_says_what_a_number_stands_for():
    table = {"day": VALUES["date"][:2], "years": [1, 2], "claims": [0, 4]}
    data = ft.dataset(table, exposure="years", keep="day")
    lines = session_of(ft.to_onnx(ft.model(ft.cart(data), data))).get_modelmeta().description
    assert lines.splitlines()[:2] == [
        "Predicting claims per years",
        "Input 'day': days since 1970; -9223372036854775808 is missing",
    ]


def test_users_text_stays_text():
    names = [*HOSTILE, "_0", "_1", "_7", "rows", "step", "leaf", "output_leaf", "probabilities"]
    tree = ft.leaf("none")
    for name in names:
        tree = ft.branch(ft.OneOf(name, {name}, {"other"}), ft.leaf(name), tree, default=1)
    found = outputs(ft.to_onnx(tree), [dict.fromkeys(names) | {name: name} for name in names])
    assert list(found) == ["prediction", "output_probabilities", "output_output_leaf"]
    assert found["prediction"] == names


@pytest.mark.parametrize(
    "shape",
    [
        pytest.param(lambda: chain(5000), marks=pytest.mark.slow),
        lambda: comb([valued(y) for y in range(500)]),
        lambda: split("x", {x: valued(x) for x in range(5000)}, 7),
    ],
    ids=["chain", "shallow defaults", "wide split"],
)
def test_large_trees(shape):
    agrees(shape(), [*range(-1, 5002, 97), 4999, 5000, inf, None])


def test_many_levels_of_text():
    levels = [f"k{n}" for n in range(600)]
    tree = split("x", {level: valued(y) for y, level in enumerate(levels)}, 7)
    agrees(tree, [*levels, *map(str.upper, levels), "k600", None])


@pytest.mark.parametrize(("level", "leaves"), [("a", [1, 1, 1, 0]), ("none", [0, 1, 1, 0])])
def test_pythons_nulls_are_missing_text_unless_they_name_a_category(level, leaves):
    data = ft.dataset({"x": [level, "b", None] * 2, "y": [*"ppq"] * 2})
    model = ft.model(ft.branch(ft.IsKnown("x"), ft.leaf("p"), ft.leaf("q")), data)
    feed = {"x": np.array([None, np.nan, pd.NA, "new"], object)}
    assert session_of(ft.to_onnx(model)).run(["leaf"], feed)[0].tolist() == leaves


def test_a_level_too_long_for_a_pattern():
    essay = "long text " * 10_000
    agrees(stump(ft.OneOf("x", {essay}, {"b"}), 1), [essay, "B", "new"])


def test_a_lone_leaf_counts_the_rows_if_it_knows_a_feature():
    model = ft.model(ft.leaf("a"), ft.dataset({"x": ["p", "q"], "y": ["a", "b"]}))
    assert outputs(ft.to_onnx(model), [{"x": "p"}] * 3)["prediction"] == ["a"] * 3
    assert outputs(ft.to_onnx(model.tree), [])["prediction"] == ["a"]


def test_no_rows():
    data = ft.example("loan15")
    model = ft.to_onnx(ft.model(ft.cart(data), data, fill=True))
    assert outputs(model, []) == {"prediction": [], "probabilities": [], "leaf": []}


@pytest.mark.parametrize(
    ("tree", "words"),
    [
        (stump(ft.AtMost("prediction", 1)), "input 'prediction'"),
        (stump(ft.AtMost("", 1)), "input ''"),
        (stump(ft.AtMost("a\0b", 1)), "input 'a"),
        (stump(ft.AtMost("\ud800", 1)), "UTF-8"),
        (stump(ft.OneOf("x", {"\ud800"}, {"a"})), "UTF-8"),
        (stump(ft.OneOf("x", {""}, {"a"})), "'x' has the empty text"),
        (stump(ft.AtMost("x", 2**53 + 1)), "'x' .* round 9007199254740993"),
        (stump(ft.OneOf("x", {10**400}, {1})), "'x' .* round 1"),
        (stump(ft.AtMost("x", VALUES["fine datetime"][1])), "'x' .* microsecond"),
        (stump(ft.AtMost("x", VALUES["zoned time"][0])), "'x' .* zone"),
        (labelled((1, 2**64 + 1)), "the labels .* round"),
    ],
)
def test_what_onnx_cannot_hold_is_refused(tree, words):
    with pytest.raises(ft.TreeError, match=words):
        ft.to_onnx(tree)


@pytest.mark.slow
def test_the_bytes_do_not_depend_on_the_process():
    script = """
        import funtree as ft
        data = ft.dataset({"x": list("abcdefgh") * 2, "y": list("pqrpqrpq") * 2})
        print(ft.to_onnx(ft.cart(data)).hex())
    """
    assert len({printed(script, PYTHONHASHSEED=seed) for seed in "12"}) == 1


def test_the_command_writes_to_a_pipe(folder, capsysbinary):
    ft.save(tree := stump(ft.AtMost("x", 1)), path="tree.json")
    assert main(["export", "tree.json", "--to", "onnx"]) == 0
    assert capsysbinary.readouterr().out == ft.to_onnx(tree)


def test_the_command_spares_a_terminal_and_names_the_extra(cli, monkeypatch):
    ft.save(stump(ft.AtMost("x", 1)), path="tree.json")
    assert "give --output" in cli.error("export tree.json --to onnx", screen=True)
    assert "--gives is for" in cli.error("export tree.json --to onnx --gives proba")
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "needs funtree's onnx extra" in cli.error("export tree.json --to onnx -o tree.onnx")
