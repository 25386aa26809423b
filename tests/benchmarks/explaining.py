"""Shapley values beside the shap package's, on the very same trees."""

import os
from contextlib import contextmanager
from functools import partial

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import funtree as ft
from tests.benchmarks import tables
from tests.benchmarks.timing import against, optional, timed


def shapley():
    """Shapley values of 100,000 rows at depth 8, and of 1,000 rows in a full tree"""
    shap = optional("shap")
    classes, numbers = tables.synthetic(100_000), tables.regression(100_000)
    for title, fitted, (x, y), rows in [
        ("regression", DecisionTreeRegressor(max_depth=8, random_state=0), numbers, 100_000),
        ("two classes", DecisionTreeClassifier(max_depth=8, random_state=0), classes, 100_000),
        ("full tree", DecisionTreeClassifier(random_state=0), classes, 1000),
    ]:
        tree, x = ft.sklearn.from_sklearn(fitted.fit(x, y)), x[:rows]
        theirs = partial(shap.TreeExplainer(fitted).shap_values, check_additivity=False)
        yield f"{title}: {ft.leaf_count(tree):,} leaves, {_gap(tree, theirs, x[:1000]):.1g} apart"
        with _one_core():
            ours = timed("funtree, one core", partial(ft.shapley, tree, x))
        yield from against(ours, partial(timed, "shap.TreeExplainer", partial(theirs, x)))
        yield str(timed("funtree, every core", partial(ft.shapley, tree, x)))
        label = getattr(fitted, "classes_", [None])[-1]
        yield str(timed("funtree, four reasons", partial(ft.reasons, tree, x, label=label)))


def _gap(tree, theirs, x):
    """The largest difference between a value of ours and theirs."""
    found, expected = ft.shapley(tree, x), np.atleast_3d(theirs(x))[..., -1]
    expected[:, [int(name[1:]) for name in found.features]] -= found.values
    return np.abs(expected).max()


@contextmanager
def _one_core():
    """As shap works on one."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


BENCHMARKS = (shapley,)
