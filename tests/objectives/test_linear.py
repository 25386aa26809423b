"""Growing, refitting and judging trees whose nodes hold ridge regressions."""

from datetime import date, timedelta
from fractions import Fraction

import numpy as np
import pytest

import funtree as ft
from funtree.grow import ridge
from funtree.kernels.ridge import Tridiagonal, ridge_profile, ridge_solution
from funtree.support.jit import forcing
from tests.pairs import plain

LINEAR = ft.objectives.linear()
ROWS = 120

_random = np.random.default_rng(0)
X, Z, JUNK, NOISE = _random.normal(size=(4, ROWS))
COLOUR = _random.choice(["red", "green", "blue", "grey"], ROWS)
PLANES = np.where(X > 0, 3 * Z + 1, -2 * Z) + 2 * (COLOUR == "red")
TABLE = {"x": X, "z": Z, "colour": COLOUR, "y": PLANES + NOISE / 10}


def table(objective=LINEAR, **changes):
    columns = {name: cells for name, cells in (TABLE | changes).items() if cells is not None}
    weight = "w" if "w" in columns else None
    kept = [name for name in columns if name not in ("y", "w")]
    return ft.dataset(columns, target="y", weight=weight, objective=objective, keep=kept)


def gappy(cells, every):
    return [None if row % every == 0 else cell for row, cell in enumerate(cells.tolist())]


def slopes(node):
    terms = node.stats.equation.terms
    return {term.feature: term.coefficient for term in terms if isinstance(term, ft.Slope)}


def test_the_kernel_agrees_with_linear_algebra():
    design = np.column_stack([X, Z, X + Z, 0 * X, JUNK])
    whole, penalties = np.column_stack([PLANES, design]), np.array([0.01, 1, 100])
    form, (squares, volumes) = Tridiagonal(whole.T @ whole, *np.zeros((2, 6))), np.zeros((2, 3))
    ridge_profile(form, penalties, squares, volumes)
    for penalty, square, volume in zip(penalties, squares, volumes, strict=True):
        system, found = design.T @ design + penalty * np.eye(5), np.zeros(6)
        expected = np.linalg.solve(system, design.T @ PLANES)
        ridge_solution(form, penalty, found)
        assert found[1:] == pytest.approx(expected)
        misses = PLANES - design @ expected
        assert square == pytest.approx(misses @ misses + penalty * expected @ expected)
        assert volume == pytest.approx(np.linalg.slogdet(system / penalty)[1])


def test_without_noise_the_planes_come_out_exactly():
    tree = ft.cart(table(y=PLANES, junk=JUNK))
    assert X[X <= 0].max() < tree.test.threshold < X[X > 0].min()
    assert list(map(slopes, ft.leaves(tree))) == [{"z": -2}, {"z": 3}]


def test_a_little_noise_does_not_shrink_the_slopes():
    tree = ft.cart(table(y=PLANES + NOISE / 1000))
    assert [slopes(leaf)["z"] for leaf in tree.children] == pytest.approx([-2, 3], abs=5e-4)


def test_one_plane_and_pure_noise_are_not_split():
    assert ft.leaf_count(ft.cart(table(y=X - Z + NOISE))) == 1
    assert ft.leaf_count(noise := ft.cart(table(y=NOISE))) == 1
    assert np.ptp(ft.predict(noise, TABLE)) < np.ptp(NOISE) / 4


@pytest.mark.parametrize("categories", ["subsets", "one"])
def test_levels_are_grouped_by_their_slopes(categories):
    rising = np.isin(COLOUR, ["red", "grey"] if categories == "subsets" else ["grey"])
    tree = ft.cart(table(y=np.where(rising, Z, -Z) + NOISE / 10), categories=categories)
    assert set(COLOUR[rising]) in (tree.test.left, tree.test.right)


def test_whether_a_cell_is_missing_can_be_the_question():
    cells = np.where(X > 0, np.nan, JUNK)
    assert ft.cart(table(x=cells)).test == ft.IsKnown("x")


AWKWARD = {
    "gaps": {"x": gappy(X, 7), "z": gappy(Z, 5), "colour": gappy(COLOUR, 6)},
    "weights": {"w": np.abs(JUNK).round(1)},
    "ties": {"x": X.round(), "z": Z.round(), "y": PLANES.round() / 2},
    "infinities": {"z": np.append([np.inf, -np.inf, 1e308], Z[3:])},
    "constant and collinear": {"one": np.ones(ROWS), "none": [None] * ROWS, "twice": 2 * Z},
    "dates": {"x": [date(2024, 1, 1) + timedelta(int(100 * x)) for x in X]},
    "rare levels": {"id": [f"k{row % 50 if row % 2 else 0}{row % 7}" for row in range(ROWS)]},
    "offsets": {"z": Z + 1e8, "y": PLANES + NOISE / 10 + 1e10},
}


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
@pytest.mark.parametrize("changes", AWKWARD.values(), ids=AWKWARD)
def test_awkward_tables_give_exact_and_lawful_trees(changes):
    data = table(**changes)
    tree = ft.cart(data, max_depth=2)
    assert ft.score(tree, data) > ft.score(ft.Leaf(tree.stats), data) + 0.3
    assert ft.cart(data.take(np.argsort(JUNK)), max_depth=2) == ft.refit(tree, data) == tree
    weights = data.weights.cells() if data.weights else [1] * ROWS
    rows = list(zip(data.rows(), weights, strict=True))
    for address, node in plain.nodes(tree):
        own = [(row, w) for row, w in rows if plain.route(tree, row)[0][: len(address)] == address]
        cases = ((row["y"], plain.predict(ft.Leaf(node.stats), row), w) for row, w in own)
        exact = (map(Fraction, map(str, case)) for case in cases)
        assert ft.costs.error(node.stats) == sum(w * (y - p) ** 2 for y, p, w in exact)
        assert ft.costs.error(node.stats) >= sum(ft.costs.error(c.stats) for c in node.children)


def test_no_split_is_harmful_whoever_chose_it():
    constant = ft.cart(table(None), max_depth=5)
    tree = ft.refit(constant, table(y=2 * Z + NOISE / 10))
    assert slopes(tree)["z"] == pytest.approx(2, abs=0.05)
    assert min(link.g for link in ft.weakest_links(tree)) >= 0


def test_compiled_and_interpreted_kernels_and_scaled_weights_give_one_tree():
    data = table(**AWKWARD["gaps"], w=np.abs(JUNK).round(1))
    with forcing(compiled=False):
        tree = ft.cart(data, max_depth=1)
    with forcing(compiled=True):
        heavier = ft.cart(data.with_weights(4 * data.weights.values), max_depth=1)
    assert [n.stats.equation for _, n in ft.walk(tree)] == [
        n.stats.equation for _, n in ft.walk(heavier)
    ]


def test_the_limits_on_a_leaf_hold():
    data = table(y=X**3 + np.abs(Z), w=np.abs(JUNK).round(1) + 0.5)
    sizes = [np.bincount(ft.leaf_ids(ft.cart(data, min_leaf=n), data)).min() for n in (4, None, 40)]
    assert 4 <= sizes[0] < 12 <= sizes[1] < 40 <= sizes[2]
    assert 45 <= min(leaf.stats.n for leaf in ft.leaves(ft.cart(data, min_weight=45))) < 80


def test_equations_read_only_the_named_features():
    model = ft.cart(table(ft.objectives.linear(["z"])))
    assert {f for _, node in ft.walk(model) for f in node.stats.equation.features} == {"z"}
    assert ft.from_json(ft.to_json(model)).stats.objective == ft.objectives.linear("z")


def test_a_wide_table_is_screened(monkeypatch):
    monkeypatch.setattr(ridge, "MOST_COLUMNS", 8)
    junk = {f"j{i}": np.roll(JUNK, i) for i in range(10)}
    tree = ft.cart(table(**junk, y=5 * X + Z / 2 + NOISE / 2), max_depth=0)
    assert slopes(tree) == pytest.approx({"x": 5, "z": 0.5}, abs=0.15)


def test_a_model_is_refitted_on_its_own_features_and_filled_cells():
    data = table()
    model = ft.model(ft.cart(data, max_depth=1), data, fill=True)
    later = table(z=gappy(Z, 3), leak=PLANES + 0.1)
    rows = [plain.filled(model, row) for row in later.rows()]
    expected = ft.refit(model.tree, table(z=[row["z"] for row in rows]))
    assert ft.refit(model, later).tree == expected


def test_new_cells_that_only_an_equation_reads_are_noted():
    model = ft.model(ft.cart(table(), max_depth=1), table())
    with pytest.warns(ft.DataWarning) as notes:
        ft.predict(model, {"x": [1, 1], "z": [None, 0], "colour": ["red", "pink"]})
    assert sorted(str(note.message) for note in notes) == [
        "column 'colour' holds the new category pink",
        "column 'z' is missing in 1 row, though it was in none in training",
    ]


def test_importance_reaches_features_that_only_equations_read():
    found = ft.importances(ft.cart(table(junk=JUNK), max_depth=1))
    assert min(found["x"], found["z"], found["colour"]) > 0.05 > 10 * found.get("junk", 0)
    assert sum(found.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ft.objectives.linear([1]), "list of columns' names"),
        (lambda: ft.cart(table(ft.objectives.linear(["color"]))), "did you mean 'colour'"),
        (lambda: ft.cart(table(ft.objectives.linear(["y"]))), "is the target"),
        (lambda: ft.cart(table(ft.objectives.linear(["x"]), **AWKWARD["dates"])), "holds date"),
        (lambda: ft.cart(table(y=PLANES * 1e200)), "rescale it"),
        (lambda: ft.cart(table(), monotone={"x": 1}), r"monotone.*linear\(\)"),
        (lambda: ft.search(table()), r"search.*linear\(\)"),
        (lambda: ft.optimal_tree(table(), max_depth=1), r"optimal_tree.*linear\(\)"),
        (
            lambda: ft.refit(
                ft.cart(table()), table(ft.objectives.absolute), keep_predictions=True
            ),
            "kept only under objectives.linear",
        ),
    ],
)
def test_refusals(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_levels_of_a_few_rows_get_their_own_amounts_but_names_do_not():
    effects, shop = np.random.default_rng(0).normal(size=36), np.arange(108) % 36
    table = {"shop": [f"s{each}" for each in shop], "name": [f"n{row}" for row in range(108)]}
    data = ft.dataset(table, target=effects[shop], keep="name", objective=ft.objectives.linear())
    root = ft.cart(data, max_depth=0)
    assert [term.feature for term in root.stats.equation.terms] == ["shop"]
    assert ft.predict(root, table) == pytest.approx(effects[shop], abs=1e-3)
