"""What holds for every builder."""

import gc
import weakref
from functools import wraps

import numpy as np
import pytest

import funtree as ft
from funtree import objectives
from funtree.core.nodes import stored_table
from funtree.data.columns import keys
from funtree.grow.builders import is_thread_safe, on_one_thread


def table(target, objective=None, categorical=None):
    rng = np.random.default_rng(0)
    x = rng.integers(4, size=(40, 3)).astype(float)
    y = x[:, 0] + rng.random(40)
    y = y if target == "numbers" else np.where(y > 2, "high", "low")
    return ft.dataset(x, target=y, objective=objective, categorical=categorical or ())


BUILDERS = {
    "cart": (ft.cart, ("classes",)),
    "regression": (ft.cart, ("numbers",)),
    "min_impurity": (ft.cart(min_impurity=0.1), ("numbers",)),
    "monotone": (ft.cart(monotone={"x0": 1}), ("numbers",)),
    "median": (ft.cart, ("numbers", objectives.absolute)),
    "subsets": (ft.cart, ("classes", objectives.balanced, ["x0", "x1"])),
    "id3": (ft.id3, ("classes", None, ["x0", "x1", "x2"])),
    "c45": (ft.c45, ("classes",)),
    "unfold": (ft.unfold(choose=lambda rows: "x0"), ("numbers",)),
    "refit": (lambda data: ft.refit(ft.cart(data), data), ("numbers",)),
}
OTHERS = {
    "regrow": (lambda data: ft.regrow(ft.cart(data, max_depth=1), data, at=(0,)), ("numbers",)),
    "model": (lambda data: ft.model(ft.cart(data), data, fill=True), ("numbers",)),
    "search": (lambda data: ft.search(data, max_leaves=3)[3], ("numbers",)),
    "optimal_tree": (lambda data: ft.optimal_tree(data, max_depth=2).tree, ("numbers",)),
}


@pytest.mark.parametrize("name", BUILDERS | OTHERS)
def test_a_tree_does_not_keep_its_training_features_alive(name):
    grow, arguments = (BUILDERS | OTHERS)[name]
    data = table(*arguments)
    arrays = [keys(column) for column in data.features]
    held = [weakref.ref(each) for a in arrays for each in (a, a.base) if each is not None]
    tree = grow(data)
    del data, arrays
    gc.collect()
    assert not any(each() is not None for each in held)
    assert ft.leaf_count(tree) > 1
    assert tree == grow(table(*arguments))


def test_a_tree_does_not_keep_the_levels_of_a_feature_that_it_never_asks_about():
    data = ft.dataset({"a": list("ppqq"), "b": list("uvuv"), "y": list("nnyy")})
    assert stored_table(ft.cart(data)).tests.subsets.levels.keys() == {"a"}


@pytest.mark.parametrize("name", BUILDERS)
def test_a_builder_fills_a_table(name):
    grow, arguments = BUILDERS[name]
    assert stored_table(grow(table(*arguments))) is not None


def test_only_a_builder_that_says_so_is_run_on_threads():
    @wraps(ft.cart)
    def wrapper(data):
        return ft.cart(data)

    assert is_thread_safe(ft.cart)
    assert not is_thread_safe(wrapper)
    assert on_one_thread(wrapper, cells=10**9) == (wrapper, 1)
    assert on_one_thread(ft.cart(min_leaf=3, threads=5), cells=1) == (
        ft.cart(min_leaf=3, threads=1),
        5,
    )
