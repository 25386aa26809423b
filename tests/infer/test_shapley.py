"""Shapley values against their definition, a brute force in fractions, and the shap package."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings

import funtree as ft
from funtree.infer.shapley import by_definition
from funtree.support.jit import forcing
from tests.pairs.coalitions import brute_force
from tests.routes import trees_with_rows
from tests.samples import binary, chain, leaf, split

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")


def number(value, n=1):
    return ft.Leaf(ft.Moments(n, n * Fraction(value), n * Fraction(value) ** 2))


def by_feature(found):
    return [dict(zip(found.features, row, strict=True)) for row in found.values.tolist()]


@settings(max_examples=25)
@given(trees_with_rows("regression"))
def test_the_kernel_equals_the_definition_and_a_brute_force(case):
    tree, rows = case
    found, scale = ft.shapley(tree, rows), max(abs(n.stats.prediction) for n in ft.leaves(tree))
    for row, values in zip(rows[:3], by_feature(found), strict=False):
        base, expected = brute_force(tree, row)
        assert found.base == pytest.approx(base, abs=1e-12 * scale)
        assert values == pytest.approx(expected, abs=1e-12 * scale)
        assert by_definition(tree, row) == pytest.approx(expected, abs=1e-12 * scale)


def test_empty_branches_count_only_for_the_rows_that_take_them():
    a, b = (ft.Leaf(ft.Counts(("a", "b"), (0, 0), ft.Verdict(label))) for label in "ab")
    nobody = binary(ft.AtMost("x", 5), a, b)
    tree = split("kind", {"u": binary(ft.AtMost("x", 1), leaf(3, 1), leaf(1, 1)), "v": nobody})
    rows = [{"kind": kind, "x": x} for kind in ("u", "v", "new", None) for x in (0, 3, 9, None)]
    expected = [pytest.approx(brute_force(tree, row, "b")[1]) for row in rows]
    assert by_feature(ft.shapley(tree, rows)) == expected


def test_a_feature_that_changes_nothing_gets_exactly_zero():
    def by_z(n):
        return binary(ft.AtMost("z", 0), number("0.1", 3 * n), number("0.7", 4 * n))

    found = ft.shapley(binary(ft.AtMost("x", 0), by_z(1), by_z(10)), {"x": [0, 1], "z": [0, 1]})
    assert found.values[:, 0].tolist() == [0, 0]


def test_an_offset_does_not_drown_the_values():
    def values(offset):
        low = binary(ft.AtMost("z", 0), number(offset, 3), number(offset + 1, 4))
        return ft.shapley(binary(ft.AtMost("x", 0), low, number(offset + 5, 6)), [{"x": 0, "z": 1}])

    assert values(10**15).values == pytest.approx(values(0).values, rel=1e-12)


def test_a_tree_of_depth_5000():
    with forcing(compiled=False):
        found = ft.shapley(chain(5000), {"x": [4999, 4998]})
    assert (found.base + found.values[:, 0]).tolist() == pytest.approx([1, 0], abs=1e-12)


def test_symmetric_features_on_one_long_path_get_equal_values():
    """The tree is the conjunction of 150 features, which each hold for half of the rows."""
    names, tree = [f"x{i}" for i in range(150)], number(1)
    for name in names:
        tree = binary(ft.AtMost(name, 0), number(0, tree.stats.n), tree)
    with forcing(compiled=False):
        found = ft.shapley(tree, [dict.fromkeys(names, 1)])
    assert found.values[0].tolist() == pytest.approx([1 / 150] * 150, rel=1e-10)


def test_a_decision_adds_up_to_0_or_1():
    tree = binary(ft.AtMost("x", 0), leaf(3, 1), leaf(5, 7))
    found = ft.shapley(tree, {"x": [0, 1]}, decision=True)
    assert (found.base, found.values.tolist()) == (0.75, [[-0.75], [0.25]])
    assert repr(found) == (
        "<Contributions of ['x'] to the decision for b in 2 rows, from a base of 0.75>"
    )


def test_no_rows_and_no_features():
    assert ft.shapley(chain(2), {"x": []}).values.shape == (0, 1)
    found = ft.shapley(leaf(1, 3), {"x": [1, 2]})
    assert (found.base, found.features, found.values.shape) == (0.75, (), (2, 0))


def test_the_result_is_a_value():
    cells = np.array([0.0, 1.0])
    found = ft.shapley(chain(2), {"x": cells})
    cells[0] = 9
    copy = pickle.loads(pickle.dumps(found))
    assert (copy, hash(copy), copy.columns[0].cells()) == (found, hash(found), [0, 1])
    assert copy != ft.shapley(chain(2), {"x": [1, 0]})
    assert not (found.values.flags.writeable or copy.values.flags.writeable)


@pytest.mark.parametrize(
    ("tree", "options", "message"),
    [
        (leaf(1, 1, 1), {}, "more than two labels: give label= as one of a, b, c"),
        (leaf(1, 1), {"label": "z"}, "'z' is no label"),
        (number(1), {"label": "a"}, "label= is for classes"),
        (number(1), {"decision": True}, "decision= is for classes"),
        (number(1.7e308), {}, "would overflow"),
        (ft.leaf("a"), {}, r"shapley needs counts.*keep_predictions=True"),
    ],
)
def test_refusals(tree, options, message):
    with pytest.raises(ValueError, match=message):
        ft.shapley(tree, [], **options)


def noisy(rows):
    random = np.random.default_rng(0)
    x = random.integers(0, 50, (rows, 12)).astype(float)
    return x, x[:, 0] * x[:, 1] / 50 + x[:, 2:].mean(axis=1) + random.normal(0, 5, rows)


@pytest.mark.slow
def test_compiled_and_in_any_batch_the_values_are_the_same_floats():
    x, y = noisy(40_000)
    x[::7, 0] = np.nan
    tree = ft.cart(ft.dataset(x, target=y), max_depth=6)
    with forcing(compiled=False):
        some = ft.shapley(tree, x[::-997])
    with forcing(compiled=True):
        assert np.array_equal(ft.shapley(tree, x).values[::-997], some.values)


@pytest.mark.slow
@pytest.mark.parametrize("depth", [1, 8, None])
@pytest.mark.parametrize("classes", [None, 3])
def test_the_values_are_those_of_the_shap_package(depth, classes):
    shap = pytest.importorskip("shap")
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    x, y = noisy(1500)
    x[::9, 1] = np.nan
    fitted = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(
        max_depth=depth, random_state=0
    )
    fitted.fit(x, np.digitize(y, [30, 42]) if classes else y, 1 + np.arange(len(y)) % 3)
    theirs = shap.TreeExplainer(fitted, feature_perturbation="tree_path_dependent")
    expected, base = theirs.shap_values(x[:300]), np.ravel(theirs.expected_value)[-1]
    found = ft.shapley(ft.sklearn.from_sklearn(fitted), x[:300], label=classes and classes - 1)
    values = np.zeros((300, 12))
    values[:, [int(name[1:]) for name in found.features]] = found.values
    assert found.base == pytest.approx(base)
    assert values == pytest.approx(expected[..., -1] if classes else expected, abs=1e-9)
