"""The rare levels of a crowded column are pooled at each node, by every search."""

import numpy as np
import pytest

import funtree as ft
from funtree import objectives
from funtree.support.jit import forcing
from tests.grow import splits
from tests.grow.tables import as_data, records


def crowded(classes, seed, *, gaps=False, weighted=False, rows=130):
    """Four common levels among about fifty rare ones, beside a number."""
    random = np.random.default_rng(seed)
    level = np.where(
        random.random(rows) < 0.5, random.integers(4, size=rows), 4 + np.arange(rows) % 60
    )
    x = random.integers(8, size=rows)
    y = x // 3 + level % 3 + random.integers(3, size=rows)
    names = [None if gaps and i % 11 == 0 else f"v{each * 7 % 67}" for i, each in enumerate(level)]
    table = {"x0": x.tolist(), "x1": names}
    table |= {"w": random.choice([1, 2, 5], rows).tolist()} if weighted else {}
    return table | {"y": ["abc"[each % classes] if classes else each + 0.5 for each in y.tolist()]}


def assert_pooled(tree, table):
    """Each question names the levels at its node, and keeps the rare ones together."""
    pools = 0
    for node, rows in splits.populated(tree, records(table)):
        if node.children and isinstance(node.test, ft.OneOf):
            sides, cells = (node.test.left, node.test.right), [row["x1"] for row in rows]
            assert sides[0] | sides[1] == set(cells) - {None}
            if rare := {cell for cell in cells if cells.count(cell) < 5} - {None}:
                pools += 1
                assert rare <= sides[node.default] or (
                    None in cells and rare <= sides[1 - node.default]
                )
    assert pools


@pytest.mark.parametrize("categories", ["subsets", "one"])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_each_split_is_the_best_with_the_rare_levels_of_its_node_as_one(classes, categories):
    table = crowded(classes, classes, gaps=categories == "one", weighted=classes == 2)
    tree = ft.cart(as_data(table), categories=categories, max_depth=4)
    labels, cost = tuple("abc"[:classes]), ft.costs.gini if classes else ft.costs.error
    assert_pooled(tree, table)
    for node, rows in splits.populated(tree, records(table)):
        if node.children:
            offers = splits.candidates(rows, labels, singly=categories == "one", min_level=5)
            least = min(sum(cost(splits.stats(s, labels)) for s in sides) for _, *sides in offers)
            assert cost(node.left.stats) + cost(node.right.stats) == least


@pytest.mark.parametrize("gaps", [False, True])
def test_unfolding_the_candidates_pools_as_cart_does(gaps):
    def purest(rows):
        found = ft.candidates(rows) if ft.costs.error(ft.stats_of(rows)) else ()
        return min(found, key=lambda split: sum(map(ft.costs.error, split.parts)), default=None)

    data = as_data(crowded(0, 5, gaps=gaps))
    assert ft.unfold(data, choose=purest) == ft.cart(data)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("objective", "options"),
    [(objectives.absolute, {}), (objectives.poisson, {}), (None, {"monotone": {"x0": +1}})],
)
def test_other_losses_split_a_node_as_if_its_pool_were_one_level(objective, options, weighted):
    def grown(table, **more):
        return ft.cart(as_data(table).with_objective(objective), **options, **more)

    table = crowded(0, 7, gaps=weighted, weighted=weighted)
    tree = grown(table, max_depth=3)
    assert_pooled(tree, table)
    nodes = list(splits.populated(tree, records(table)))
    for node, rows in nodes[:1] if options else nodes:  # bounds would be lost on the way down
        if node.children:
            own = {name: [row[name] for row in rows] for name in table}
            own["x1"] = [
                cell and (cell if own["x1"].count(cell) >= 5 else "w") for cell in own["x1"]
            ]
            stump = grown(own, max_depth=1, min_level=1)
            assert ft.loss(stump) == sum(ft.costs.error(child.stats) for child in node.children)


def test_pooling_depends_on_neither_the_order_of_rows_nor_compiling_nor_threads():
    data = as_data(crowded(0, 3, gaps=True, weighted=True, rows=300))
    with forcing(compiled=False):
        tree = ft.cart(data)
    with forcing(compiled=True):
        assert ft.cart(data.take(np.random.default_rng(0).permutation(300)), threads=2) == tree
