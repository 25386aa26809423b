import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings

import funtree as ft
from funtree import strategies
from funtree.core.nodes import question_of
from funtree.core.wording import format_value
from funtree.export.captions import branches_of
from tests import pictures
from tests.samples import binary, chain, leaf

pytestmark = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def graphviz(source, *command):
    done = subprocess.run(command, input=source.encode(), capture_output=True, check=True)
    assert done.stderr == b""
    return done.stdout


def shown(tree, **options):
    picture = ElementTree.fromstring(graphviz(ft.to_dot(tree, **options), "dot", "-Tsvg"))
    return [text.text.strip() for text in picture.findall(".//{*}text")]


@pytest.mark.parametrize("text", pictures.MARKUP)
def test_graphviz_shows_text_literally(text):
    words = shown(pictures.worded(text))
    assert (words.count(text), words.count(f"= {text}")) == (2, 1)  # question and leaf; branch


@pytest.mark.parametrize("text", pictures.UNPRINTABLE)
def test_unprintable_text_is_spelt_out(text):
    words = shown(pictures.worded(text))
    assert (words.count(format_value(text)), words.count(f"= {format_value(text)}")) == (2, 1)


@settings(max_examples=15)
@given(strategies.trees(text=pictures.any_text, kinds=strategies.KINDS))
def test_graphviz_reads_the_same_tree(tree):
    picture = ElementTree.fromstring(graphviz(ft.to_dot(tree), "dot", "-Tsvg"))
    drawn = {
        edge.find("{*}title").text: (
            "".join("".join(text.text for text in edge.findall("{*}text")).split()),
            edge.find("{*}path").get("stroke-width") == "2",
        )
        for edge in picture.findall(".//{*}g[@class='edge']")
    }
    number = {address: i for i, (address, _) in enumerate(ft.walk(tree))}
    assert drawn == {
        f"n{number[address]}->n{number[*address, i]}": (
            "".join(way.answer().split()),
            i == node.default,
        )
        for address, node in ft.walk(tree)
        if node.children
        for i, way in enumerate(branches_of(question_of(node), node.default, {}))
    }


def test_a_huge_set_of_categories_loses_none():
    cities = [f"城市{i}" for i in range(2500)]
    tree = binary(ft.OneOf("city", cities, ["home"]), leaf(1, 0), leaf(0, 1))
    (edge, _) = json.loads(graphviz(ft.to_dot(tree), "dot", "-Tdot_json"))["edges"]
    assert edge["label"].replace("\\n", "").replace(",", "").split() == sorted(cities)


def test_shares_means_and_the_default_are_spelt_out():
    assert {"a: 3 (75%)", "b: 1 (25%)"} <= set(shown(leaf(3, 1)))
    words = shown(ft.cart(ft.example("steps")), max_depth=1)
    assert {
        "x",
        "≤ 5.5",
        "> 5.5",
        "mean 6.618",
        "10 of 10 leaves are hidden in folded boxes",
    } <= set(words)
    assert any("default" in line and "missing" in line for line in words)


def test_a_deep_tree_is_written_whole():
    assert graphviz(ft.to_dot(chain(5000)), "gc", "-n", "-e").split()[:2] == [b"10001", b"10000"]
