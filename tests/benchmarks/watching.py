"""How often `drift` raises a false alarm, and how near `stability` comes to fresh tables."""

from itertools import combinations
from statistics import fmean, stdev

import numpy as np

import funtree as ft
from funtree.support.table import aligned

TRIALS = 100
SMALL = ft.cart(max_depth=3, min_leaf=20)


def table(random, rows, *, shift=0.0, gaps=0.0):
    """Five normal features, of which two bear on the label. Weights rise with the first."""
    x = random.normal(size=(5, rows))
    x[0] += shift
    y = x[0] + (x[1] > 0.5) + random.normal(size=rows) > 0
    weights = np.exp(x[0] / 2 + random.normal(size=rows) / 2).round(2) + 0.01
    x[random.random(x.shape) < gaps] = np.nan
    return {**{f"x{i}": column for i, column in enumerate(x)}, "w": weights, "y": y}


def alarms(name, grow, rows, *, weighted=False, gaps=0.0):
    random, same, shifted = np.random.default_rng(0), [], []
    role = {"weight" if weighted else "ignore": "w"}
    for _ in range(TRIALS):
        data = ft.dataset(table(random, 2000, gaps=gaps), target="y", **role)
        model = ft.model(grow(data), data)
        same.append(ft.drift(model, table(random, rows, gaps=gaps)))
        shifted.append(ft.drift(model, table(random, rows, gaps=gaps, shift=0.75)))
    return {
        "tree": name,
        "leaves": round(fmean(len(each.leaves) for each in same)),
        "new rows": rows,
        "psi > 0.1": sum(each.psi > 0.1 for each in same),
        "psi > noise": sum(each.psi > each.noise for each in same),
        "drifted": sum(each.drifted for each in same),
        "a split moved": sum(bool(each.splits) for each in same),
        "a leaf moved": sum(any(leaf.moved for leaf in each.leaves) for each in same),
        "shift found": sum(each.drifted for each in shifted),
    }


def against_fresh_tables(name, grow, rows):
    def drawn(count=rows):
        return ft.dataset(table(random, count), target="y", ignore="w")

    random = np.random.default_rng(0)
    trees, test = [grow(drawn()) for _ in range(60)], drawn(2000)
    predictions = [ft.predict(tree, test) for tree in trees]
    found = [ft.stability(drawn(), grow=grow) for _ in range(10)]
    cuts = ([use.thresholds for use in each.features if use.feature == "x0"] for each in found)
    return {
        "tree": name,
        "rows": rows,
        "agreement, fresh": fmean((a == b).mean() for a, b in combinations(predictions, 2)),
        "by halves": fmean(each.agreement for each in found),
        "sd of the threshold, fresh": stdev(t.test.threshold for t in trees if t.feature == "x0"),
        "of halves": fmean(stdev(thresholds) for (thresholds,) in cuts),
    }


def drift():
    """Alarms in 100 trials with no shift, and with one of 0.75 sd; trees of 2,000 rows"""
    cases = [
        alarms("depth 3", SMALL, 2000),
        alarms("depth 3", SMALL, 50),
        alarms("unpruned", ft.cart, 2000),
        alarms("unpruned", ft.cart, 200),
        alarms("depth 3, weighted", SMALL, 500, weighted=True),
        alarms("c45, 20% missing", ft.c45(max_depth=3), 2000, gaps=0.2),
    ]
    yield from aligned(cases).splitlines()


def stability():
    """Halves of ten tables, against trees on 60 fresh tables of 1,000 rows"""
    builders = {"depth 1": ft.cart(max_depth=1), "depth 3": SMALL, "unpruned": ft.cart}
    cases = (against_fresh_tables(name, grow, 1000) for name, grow in builders.items())
    yield from aligned(cases).splitlines()


BENCHMARKS = drift, stability
