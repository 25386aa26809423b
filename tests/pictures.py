"""Trees that are hard to draw, and a real browser to draw them in."""

import shutil
from contextlib import contextmanager
from itertools import combinations

import numpy as np
import pytest
from hypothesis import strategies as st

import funtree as ft
from tests.samples import binary, leaf, split

MARKUP = [
    "R&D <5",
    r"C:\new",
    '12" pipe',
    "O'Hara",
    "&amp; &#60;",
    r"\N \G \l",
    "ends\\",
    "]]> -->",
    "</script>",
    "<!--<script>",
    "<b>bold</b>",
    "$title $x^$",
    "_under",
    "年龄 😀",
]
UNPRINTABLE = ["a\x00b", "two\nlines", "\ud800", "\uffff", "\u202eback", "", " "]
any_text = st.sampled_from(MARKUP + UNPRINTABLE) | st.text(st.characters(), max_size=30)

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def worded(text):
    """A tree with this text as a feature, a category and a label."""
    labels = sorted([text, "other"])
    branches = {text: leaf(3, 1, labels=labels), "other": leaf(0, 2, labels=labels)}
    return split(text, branches)


def crowded():
    """Fourteen classes, long names in several scripts, a big set and every kind of question."""
    labels = sorted(["W" * 70, "非常长的类别名称" * 9, *(f"class {i}" for i in range(12))])
    ends = [
        ft.Leaf(ft.Counts(labels, [9 * (i == j) + j % 2 for j in range(14)])) for i in range(14)
    ]
    known = binary(ft.IsKnown("Широкий ЩИТ 😀"), ends[3], ends[4], 1)
    cities = ft.OneOf("a very long name " * 9, [f"city {i}" for i in range(90)], MARKUP)
    return binary(
        cities,
        binary(ft.AtMost("mmm_WWW_@@@_%%%", 0.1 + 0.2), ends[0], ends[1]),
        split(
            "信贷情况" * 8, {"iiillljjj" * 9: ends[2], None: ends[13], "مرحبا بالعالم": known}, 1
        ),
    )


def noisy(rows, *, classes=None, seed=0):
    """Two features and a target that a full tree needs very many leaves for."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 2)).round(3)
    y = (3 * x[:, 0] + np.sin(2 * x[:, 1]) + random.normal(size=rows)).round(3)
    return ft.dataset(x, target=y if classes is None else [f"c{int(v) % classes}" for v in y])


def filling():
    """A Model that fills in both its features, of which the first pruning drops z."""
    tree = binary(ft.AtMost("x", 1), leaf(9, 0), binary(ft.AtMost("z", 1), leaf(1, 0), leaf(0, 9)))
    schema = ft.dataset({"x": [0, 2], "z": [0, 2], "y": ["a", "b"]}).schema
    return ft.Model(tree, schema, dict.fromkeys("xz", ft.Leaf(ft.Moments(3, 4, 6))))


def balanced(depth):
    """A full binary tree, whose equal subtrees are shared."""
    tree = leaf(2, 1)
    for level in range(depth):
        tree = binary(ft.AtMost(f"x{level}", 0.5), tree, tree)
    return tree


def overlapping(rectangles):
    """The pairs of a browser's rectangles that share any area."""
    return [
        (a, b)
        for a, b in combinations(rectangles, 2)
        if min(a["right"], b["right"]) - max(a["left"], b["left"]) > 0.5
        and min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) > 0.5
    ]


def within(inner, outer):
    starts = all(inner[side] >= outer[side] - 0.5 for side in ("left", "top"))
    return starts and all(inner[side] <= outer[side] + 0.5 for side in ("right", "bottom"))


@contextmanager
def chromium():
    """The system's Chromium, or a skip."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=_FLAGS)
        yield browser
        browser.close()


def texts(page, selector):
    return page.locator(selector).all_text_contents()


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
