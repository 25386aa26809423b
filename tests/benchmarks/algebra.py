"""Several trees made one."""

from functools import partial
from statistics import mode

import numpy as np

import funtree as ft
from tests.benchmarks.timing import timed

ROWS = 5_000


def _table(features):
    """Numbers and a category, with a target to which every column adds something."""
    random = np.random.default_rng(0)
    table = {f"x{i}": random.normal(size=ROWS) for i in range(features - 1)}
    y = sum(np.sin(column) / (1 + i) ** 0.5 for i, column in enumerate(table.values()))
    table["town"] = random.choice(list("abcdef"), ROWS)
    return table, y + table["x0"] * table["x1"] + (table["town"] < "c") + random.normal(size=ROWS)


def _bagged(table, y):
    data, random = ft.dataset(table, target=y > 0), np.random.default_rng(1)
    return [ft.cart(data.take(random.integers(ROWS, size=ROWS)), max_depth=4) for _ in range(5)]


def _boosted(table, residuals):
    for _ in range(10):
        grown = ft.cart(ft.dataset(table, target=residuals), max_depth=3)
        yield (tree := ft.map_leaves(grown, using=lambda amount: 0.3 * amount))
        residuals = residuals - ft.predict(tree, table)


def _too_many():
    stumps = [ft.branch(ft.AtMost(f"x{i}", 0), ft.leaf(0.0), ft.leaf(2.0**i)) for i in range(40)]
    try:
        ft.combine(stumps, using=sum)
    except ft.laws.BudgetExceeded:
        return


def combining():
    """A vote of five bagged trees of depth 4, and a sum of ten boosted trees of depth 3"""
    for features in 8, 20:
        table, y = _table(features)
        cases = {"vote": (_bagged(table, y), mode), "sum": (list(_boosted(table, y)), sum)}
        for name, (trees, using) in cases.items():
            work = partial(ft.combine, trees, using=using)
            yield str(timed(f"{name}, {features} features", work, ft.leaf_count))
    yield str(timed("40 stumps, to the end of the budget", _too_many))


BENCHMARKS = [combining]
