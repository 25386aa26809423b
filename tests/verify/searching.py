"""Trees, Models and regions, with the rows that an exhaustive search goes through."""

from itertools import product
from random import Random
from typing import Any, NamedTuple

from attrs import evolve
from hypothesis import strategies as st

import funtree as ft
from funtree.core.schema import implied_schema
from tests import grids


class Case(NamedTuple):
    features: list
    tree: ft.Tree
    subject: Any  # the tree, or a Model of it
    where: Any
    rows: list  # all that the subject can be given
    inside: list


def closed(tree):
    """A Model whose table had just the categories that the tree names."""
    schema = implied_schema(tree)
    features = (evolve(f, gaps=True) if f.name == "word" else f for f in schema.values())
    return ft.Model(tree, evolve(schema, features=features))


@st.composite
def cases(draw, names=grids.names, leaves=(grids.CLASSES, grids.MEANS)):
    features = draw(names)
    tree = draw(grids.trees_over(features, draw(st.sampled_from(leaves))))
    subject = tree = grids.asking(features, tree)
    rows = grids.grid(features)
    if "word" in features and draw(st.booleans()):
        subject = closed(tree)
    where, takes = draw(grids.regions_over(features))
    return Case(features, tree, subject, where, rows, list(filter(takes, rows)))


def lies_in(case, row):
    return ft.Region(case.where.parts).takes(row)


def filling(task="classification"):
    """A table of related columns, and a Model of it that fills two of them from the others."""
    random = Random(3)
    sizes = [random.randrange(10) for _ in range(120)]
    table = {
        "size": sizes,
        "weight": [2 * size + random.randrange(6) for size in sizes],
        "colour": ["pqr"[(size + random.randrange(3)) // 4] for size in sizes],
    }
    y = [(s > 4) + (w % 7 > 3) + (c == "q") for s, w, c in zip(*table.values(), strict=True)]
    data = ft.dataset(table, target=y, task=task)
    return data, ft.model(ft.cart(data, max_depth=4), data=data, fill=True)


INCOMPLETE_ROWS = [
    {"size": size, "weight": weight, "colour": colour}
    for size, weight, colour in product([None, 0, 3, 5, 9], [None, 1, 6, 11, 19], [None, *"pqr"])
]
