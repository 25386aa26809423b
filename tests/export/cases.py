"""Awkward text, values and shapes that every export must survive."""

from datetime import UTC, date, datetime, time, timedelta, timezone
from math import inf

import numpy as np
from hypothesis import strategies as st

import funtree as ft
from funtree.strategies import KINDS, rows_for, trees
from funtree.support.numbers import exact
from tests.samples import binary, leaf, split

HOSTILE = [
    *["R&D <5", "C:\\new", '12" pipe', "O'Hara", "\\", "\\'", "100%", "%s", "%(x)s", "?", "$1"],
    *["`", "[x]", "{x}", "--", "/*", "*/", ";", "'''", '"""', "a\nb", "a\r\nb", "\t", " ", "\xa0"],
    *["年龄", "😀", "select", "true", "NULL", "NaN", "missing", "007", "row", "cell", "\x1b[2J"],
]
hostile_text = st.sampled_from(HOSTILE) | st.text(
    st.characters(codec="utf-8", min_codepoint=1, exclude_categories=["Lu"]), min_size=1, max_size=4
)

EAST = timezone(timedelta(hours=8))
NOON = datetime(2024, 2, 29, 12)
TICK = np.timedelta64(1, "ns")

# Each kind's values, in order.
VALUES = {
    "text": ["", "a", "年"],
    "boolean": [False, True],
    "number": [-inf, -(2**63) - 1, 0, 5e-324, 0.1, 5, 2**53 + 1, 2**60, 1e308, 10**400, inf],
    "date": [date.min, date(2024, 2, 29), date.max],
    "datetime": [datetime(1969, 12, 31, 23, 59, 59, 999999), NOON, NOON.replace(microsecond=10)],
    "fine datetime": [np.datetime64(-1, "ns"), np.datetime64(NOON) + TICK],
    "zoned datetime": [NOON.replace(tzinfo=EAST), NOON.replace(microsecond=999600, tzinfo=UTC)],
    "time": [time(0), time(10, 30), time(10, 30, 0, 500000), time.max],
    "zoned time": [time(1, tzinfo=EAST), time(12, tzinfo=EAST), time(12, tzinfo=UTC)],
    "duration": [timedelta(-40, 1, 1), -timedelta(hours=1), timedelta(0), timedelta(400, 0, 1)],
    "fine duration": [-TICK, 1500 * TICK],
}
ORDERED = [kind for kind in VALUES if kind not in ("text", "boolean")]


@st.composite
def trees_with_rows(draw, kinds=KINDS):
    tree = draw(trees(kinds=kinds, text=hostile_text))
    return tree, draw(st.lists(rows_for(tree), min_size=8, max_size=16))


def stump(test, default=0):
    """A tree that says a on the left and b on the right."""
    return binary(test, leaf(1, 0), leaf(0, 1), default)


def stays_text(engine, texts, **options):
    """Each text serves in SQL as a category and a label, and as a name if it can be one."""
    names = [text if engine.names(text) else f"name {i}" for i, text in enumerate(texts)]
    cells, written = dict(zip(names, texts, strict=True)), []
    for name, text in cells.items():
        labels = tuple(sorted([text, "other"]))
        sides = {y: ft.Leaf(ft.Counts(labels, [int(k == y) for k in labels])) for y in labels}
        tree = split(name, sides, labels.index("other"))
        written.append(ft.to_sql(tree, dialect=engine.dialect, **options))
    engine.load(dict.fromkeys(names, "text"), [cells, {k: v + "x" for k, v in cells.items()}])
    assert engine.select_each(written) == [[text, "other"] for text in texts]


def labelled(labels):
    """A tree that predicts label number x."""
    leaves = [ft.Leaf(ft.Counts(labels, row)) for row in np.eye(len(labels), dtype=int).tolist()]
    return comb(leaves)


def valued(y):
    return ft.Leaf(ft.Moments(1, y, exact(y) ** 2))


def comb(leaves):
    """A tree that sends x to leaf number x, and a missing x to the first."""
    tree = leaves[-1]
    for x in reversed(range(len(leaves) - 1)):
        tree = binary(ft.AtMost("x", x), leaves[x], tree)
    return tree


def balanced(depth, start=0):
    """A complete tree that predicts x, for x below 2**depth."""
    if not depth:
        return valued(start)
    middle = start + 2 ** (depth - 1)
    halves = balanced(depth - 1, start), balanced(depth - 1, middle)
    return binary(ft.AtMost("x", middle - 1), *halves, default=depth % 2)
