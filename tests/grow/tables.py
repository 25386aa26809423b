"""Small generated tables, as a dict of columns with the target in "y" and weights in "w"."""

from hypothesis import strategies as st

import funtree as ft

NUMBERS = st.sampled_from([-2.5, 0.0, 0.1, 0.2, 1.0, 2.0, 3.0, 1e9])
LEVELS = st.sampled_from("pqrst")
TARGETS = st.sampled_from([-1.0, 0.0, 0.1, 0.2, 0.3, 2.0, 10.1])
WEIGHTS = st.sampled_from([0, 0.1, 0.5, 1, 2, 3])


@st.composite
def tables(draw, *, regression=None, numeric=True, missing=True, weights=WEIGHTS, max_rows=16):
    size = draw(st.integers(1, max_rows))

    def column(cells):
        return draw(st.lists(cells, min_size=size, max_size=size))

    table = {}
    for i in range(draw(st.integers(1, 3))):
        cells = draw(st.sampled_from([NUMBERS, LEVELS])) if numeric else LEVELS
        known = draw(cells)
        cells = st.one_of(cells, cells, st.none()) if missing and draw(st.booleans()) else cells
        table[f"x{i}"] = [known, *column(cells)[1:]]
    if draw(st.booleans()) if regression is None else regression:
        table["y"] = column(TARGETS)
    else:
        table["y"] = column(st.sampled_from("abcd"[: draw(st.integers(2, 4))]))
    if weights is not None and draw(st.booleans()):
        table["w"] = [draw(weights.filter(bool)), *column(weights)[1:]]
    return table


def as_data(table):
    task = "classification" if isinstance(table["y"][0], str) else "regression"
    return ft.dataset(table, target="y", task=task, weight="w" if "w" in table else None)


def records(table):
    return [dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True)]


def taken(table, order):
    return {name: [cells[i] for i in order] for name, cells in table.items()}


def shuffles(table):
    return st.permutations(range(len(table["y"]))).map(lambda order: taken(table, order))
