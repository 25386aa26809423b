"""The provers on a large tree, and the checker on a long path."""

from functools import partial
from math import inf

import numpy as np

import funtree as ft
from funtree.verify.certificates import checker
from tests.benchmarks import tables
from tests.benchmarks.timing import timed

LEAVES = 5_000


def _model(name):
    """A Model of just over 5,000 leaves, and a row of its table."""
    random, rows = np.random.default_rng(0), 2 * LEAVES if name == "amounts" else 8 * LEAVES
    table = {f"x{i}": random.normal(size=rows) for i in range(8)}
    table["x7"] = tables.gappy(table["x7"], 0.1)
    table["town"] = random.choice(list("abcdefghijkl"), rows)
    y = table["x0"] + table["x1"] * table["x2"] + random.normal(size=rows)
    data = ft.dataset(table, target=y if name == "amounts" else y > 0)
    large = (step for step in reversed(ft.pruning_path(ft.cart(data))) if step.leaves >= LEAVES)
    return ft.model(next(large).tree, data=data), data.rows()[0]


def _questions(model, row):
    """Claims that hold take longest, since no witness ends the search."""
    region = ft.Condition("x0", above=-2) & ft.Condition("x1", below=2)
    anything = (-inf, inf) if model.schema.task == "regression" else [False, True]
    twin = ft.from_json(ft.to_json(model))
    smaller = ft.pruning_path(model.tree)[3].tree
    return {
        "restrict": partial(ft.restrict, where=region),
        "violation, none": partial(ft.violation, where=region, predicts=anything),
        "bounds": partial(ft.bounds, where=region),
        "dependence": partial(ft.dependence, feature="town"),
        "monotonicity_violation": partial(ft.monotonicity_violation, feature="x0"),
        "counterexample, none": partial(ft.counterexample, twin),
        "diff from a pruning": lambda model: list(ft.diff(model, smaller)),
        "sufficient_reason": lambda model: ft.sufficient_reason(model, row),
        "counterfactual": lambda model: ft.counterfactual(model, row),
        "simplify": lambda model: ft.simplify(model.tree),
    }


def provers():
    """Each prover on trees of 5,000 leaves, with numbers, gaps and categories"""
    for name in "classes", "amounts":
        model, row = _model(name)
        yield f"{name}: {ft.leaf_count(model):,} leaves"
        for question, ask in _questions(model, row).items():
            yield str(timed(question, partial(ask, model)))


def certificates():
    """Writing and checking the certificate of the full flights tree's path"""
    tree = ft.cart(ft.dataset(tables.flights()))
    for name in "error", "gini":
        write = partial(ft.certificate, tree, cost=getattr(ft.costs, name))
        yield str(timed(f"write, {name}", write)._replace(leaves=ft.leaf_count(tree)))
        yield str(timed(f"check, {name}", partial(checker.check, write())))
        against = partial(checker.check, write(), ft.to_json(tree))
        yield str(timed(f"check against the tree, {name}", against))


BENCHMARKS = [provers, certificates]
