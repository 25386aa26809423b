from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given

import funtree as ft
from funtree.core.route import answer
from funtree.support.jit import forcing
from tests.routes import trees_with_rows
from tests.samples import binary, chain, leaf, split


def slowly(node, row):
    if isinstance(node, ft.Leaf):
        return np.array(node.stats.shares)
    cell = row[node.feature]
    if (index := answer(node, cell)) is not None:
        return slowly(node.children[index], row)
    if cell is not None:
        return np.array(node.stats.shares)
    return sum(Fraction(c.stats.n, node.stats.n) * slowly(c, row) for c in node.children)


@pytest.mark.parametrize("compiled", [False, True])
@given(trees_with_rows("classification"))
def test_blend_is_quinlans_mixture(compiled, case):
    tree, rows = case
    with forcing(compiled=compiled):
        mixed = ft.blend(tree, rows)
    assert mixed == pytest.approx(np.array([slowly(tree, row) for row in rows], float))
    assert mixed.sum(axis=1) == pytest.approx(1)


@given(trees_with_rows("classification", missing=False, unseen=False))
def test_blend_is_proba_where_every_question_has_an_answer(case):
    tree, rows = case
    inner = [node for _, node in ft.walk(tree) if node.children]
    rows = [row for row in rows if all(answer(n, row[n.feature]) is not None for n in inner)]
    assert ft.blend(tree, rows).tolist() == ft.proba(tree, rows).tolist()


def test_a_branch_for_missing_cells_is_followed():
    a, b, rows = leaf(3, 0), leaf(0, 1), [{"x": None}, {"x": "new"}]
    assert ft.blend(split("x", {"p": a, None: b}, 1), rows).tolist() == [[0, 1], [0.75, 0.25]]
    assert ft.blend(binary(ft.IsKnown("x"), a, b, 1), rows).tolist() == [[0, 1], [1, 0]]


def test_weightless_branches_mix_equally():
    tree = binary(ft.AtMost("x", 0), leaf(0, 0), leaf(0, 0))
    assert ft.blend(tree, [{"x": None}]).tolist() == [[0.5, 0.5]]


def test_a_deep_chain_over_several_blocks():
    mixed = ft.blend(chain(5000), {"x": [0, 1, 4999, None] * 1500})
    assert mixed[:, 0] == pytest.approx(np.tile([1, 0, 0, 2501 / 5001], 1500))


def test_a_regression_tree_mixes_its_predictions():
    tree = ft.cart(ft.dataset({"x": [1, 2, 3, 9], "z": [0, 0, 1, 0], "y": [0.5, 0.5, 2, 40]}))
    rows = {"x": [9, None, None], "z": [0, 0, None]}
    assert ft.blend(tree, {"x": [9, None], "z": [0, None]}) == pytest.approx([40, 43 / 4])
    assert ft.blend(tree, rows).shape == (3,)
