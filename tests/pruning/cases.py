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
class_trees = shaped(st.builds(leaf, masses, masses, masses))
regression_trees = shaped(targets.map(lambda ys: holding(*ys)))
any_costs = [costs.error, erratic, squared_weight]
priced_trees = st.tuples(
    class_trees, st.sampled_from([*any_costs, costs.gini, costs.entropy])
) | st.tuples(regression_trees, st.sampled_from(any_costs))
alphas = st.fractions(0, 6, max_denominator=6)
