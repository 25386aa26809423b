"""Small trees with many ties, and costs of every temper, for the pruning properties."""

from fractions import Fraction

from hypothesis import strategies as st

import funtree as ft
from funtree import costs
from tests.samples import binary, leaf, split


def erratic(stats):
    """A cost under which a split can lose, and that returns floats."""
    return (int(stats.n * 7) % 5 - 1) / 10 + float(stats.n) / 4


def squared_weight(stats):
    return stats.n**2


def holding(*targets):
    """A regression leaf of these targets."""
    exact = [Fraction(str(y)) for y in targets]
    return ft.Leaf(ft.Moments(len(exact), sum(exact), sum(y * y for y in exact)))


def joined(children):
    if len(children) == 2:
        return binary(ft.AtMost("x", 0), *children)
    return split("c", dict(enumerate(children)))


@st.composite
def shaped(draw, leaves):
    """A tree of binary and multiway nodes, made by joining neighbours."""
    forest = draw(st.lists(leaves, min_size=(size := draw(st.integers(1, 11))), max_size=size))
    while len(forest) > 1:
        arity = min(len(forest), draw(st.sampled_from([2, 2, 2, 3])))
        at = draw(st.integers(0, len(forest) - arity))
        forest[at : at + arity] = [joined(forest[at : at + arity])]
    return forest[0]


masses = st.sampled_from([0, 0, 1, 1, 2, 3, 7, Fraction(1, 2), Fraction(4, 3)])
targets = st.lists(st.sampled_from([0, 1, 2, 0.1, 0.2, -3, 10]), min_size=1, max_size=3)
class_trees = shaped(st.builds(leaf, masses, masses, masses)).filter(lambda tree: tree.stats.n)
regression_trees = shaped(targets.map(lambda ys: holding(*ys)))
any_costs = [costs.error, erratic, squared_weight]
priced_trees = st.tuples(
    class_trees, st.sampled_from([*any_costs, costs.gini, costs.entropy])
) | st.tuples(regression_trees, st.sampled_from(any_costs))
alphas = st.fractions(0, 6, max_denominator=6)


def grown(x, y, **options):
    task = "classification" if isinstance(y[0], str) else "regression"
    return ft.cart(ft.dataset({"x": list(x), "y": list(y)}, task=task), **options)


def staircase(depth):
    """A regression chain whose every split falls in a step of its own."""
    tree = holding(0)
    for x in range(1, depth + 1):
        tree = binary(ft.AtMost("x", x - 0.5), tree, holding(x))
    return tree


@st.composite
def tables(draw, task, *, min_rows=1, max_rows=10, labels="abc"):
    """A Dataset with gaps, ties and perhaps weights, some of which are 0."""
    rows = draw(st.integers(min_rows, max_rows))

    def column(*values):
        return draw(st.lists(st.sampled_from(values), min_size=rows, max_size=rows))

    table = {
        "x": [0.0, *column(0.0, 1.0, 2.0, 3.0, 4.0, None)[1:]],
        "c": ["p", *column("p", "q", "r", None)[1:]],
        "y": column(*labels) if task == "classification" else column(0, 1, 2, 0.1, 0.2, -3, 10),
    }
    if draw(st.booleans()):
        return ft.dataset(table, target="y", task=task)
    table["w"] = [1, 0.5, *column(0, 1, 1, 2, 0.3)][:rows]
    return ft.dataset(table, target="y", task=task, weight="w")


tasks = st.sampled_from(["classification", "regression"])


@st.composite
def held_out(draw):
    """A small grown tree, and other rows for it, up to half of whose labels it has never seen."""
    task = draw(tasks)
    tree = ft.cart(draw(tables(task, min_rows=4)))
    rows = tables(task, labels=[*getattr(tree.stats, "labels", ()), "d"])
    return tree, draw(rows.filter(lambda data: 2 * data.target.cells().count("d") <= len(data)))
