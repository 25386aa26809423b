"""How far a leaf's figure can be believed: the bias that honesty removes, and its intervals."""

import warnings

import numpy as np

import funtree as ft
from funtree.grow.builders import tree_built
from funtree.selection.cross_validation import pruned_cart
from tests.benchmarks.tables import public_tables, splits

WAYS = "usual", "honest"
SIDE = 8  # of a grid of cells, each with its own truth
GRID = {"a": np.arange(SIDE**2) // SIDE, "b": np.arange(SIDE**2) % SIDE}
SIMULATIONS = 300


def honesty():
    """Accuracy or R² in points, as leaves claim it and on held-out rows of the public tables."""
    tables = public_tables()
    for task in "classification", "regression":
        for name, grow in {"pruned": pruned_cart, "16 leaves": _sixteen_leaves}.items():
            found = [
                np.mean([_claimed_and_found(grow, *each) for each in splits(data)], axis=0)
                for data in tables.values()
                if data.task == task
            ]
            yield f"{task}, {name}: " + "; ".join(
                f"{way} claims {claimed:.1f} and scores {scored:.1f} ({claimed - scored:+.1f})"
                for way, (claimed, scored) in zip(WAYS, 100 * np.mean(found, axis=0), strict=True)
            )


def _sixteen_leaves(rows):
    return ft.best_by_size(ft.cart(rows), max_leaves=16)


def _claimed_and_found(grow, training, held_out):
    with warnings.catch_warnings(action="ignore", category=ft.DataWarning):
        trees = tree_built(grow(training)), ft.honest(training, grow=grow).tree
        return [(_claimed(tree), ft.score(tree, held_out)) for tree in trees]


def _claimed(tree):
    whole = tree.stats.n if tree.stats.task == "classification" else ft.costs.error(tree.stats)
    return float(1 - ft.loss(tree) / whole)


def leaf_intervals():
    """How often a 95% interval holds its leaf's true figure, in seeded simulations."""
    for case in CASES:
        found = np.concatenate([coverage(case, seed) for seed in range(SIMULATIONS)])
        large = found[:, 0] >= 50
        yield f"{case}: " + ", ".join(
            f"{found[which, 1].mean():.1%} of {which.sum():,} leaves of {words} effective rows"
            for words, which in [("50 or more", large), ("fewer", ~large)]
            if which.any()
        )


def coverage(case, seed, rows=2000):
    """For each leaf with an interval, its effective size and whether that holds the truth."""
    random = np.random.default_rng(seed)
    truths, table, roles = CASES[case](random, cells := random.integers(0, SIDE**2, rows))
    table = {name: each[cells] for name, each in GRID.items()} | table
    data = ft.dataset(table, target="y", **roles)
    model = ft.honest(data, grow=ft.cart(max_depth=1 + seed % 5, min_leaf=10), seed=seed)
    leaf, (held,) = ft.leaf_ids(model, GRID), model.guarantees.held
    return [
        (size, each.low <= truths[leaf == each.leaf].mean() <= each.high)
        for each, size in zip(ft.segments(model), held.effective_sizes, strict=True)
        if each.low is not None
    ]


def _rates(low, high):
    def case(random, cells):
        truths = np.linspace(low, high, SIDE**2)
        return truths, {"y": random.random(len(cells)) < truths[cells]}, {}

    return case


def _means(noise):
    def case(random, cells):
        truths = np.linspace(0, 2, SIDE**2)
        return truths, {"y": truths[cells] + noise(random, len(cells))}, {}

    return case


def _weighted(plain):
    def case(random, cells):
        truths, table, _ = plain(random, cells)
        return truths, table | {"w": random.lognormal(0, 0.7, len(cells))}, {"weight": "w"}

    return case


def _oversampled(random, cells):
    """Each yes stands for five, so that the weights depend on the outcome."""
    seen, table, _ = _rates(0.1, 0.1)(random, cells)
    return 5 * seen / (1 + 4 * seen), table | {"w": 1 + 4 * table["y"]}, {"weight": "w"}


def _claims(random, cells):
    truths, years = np.linspace(0.1, 0.9, SIDE**2), random.uniform(0.05, 2, len(cells))
    table = {"y": random.poisson(truths[cells] * years), "years": years}
    return truths, table, {"exposure": "years"}


_NORMAL = _means(lambda random, rows: random.normal(size=rows))
CASES = {
    "rates from 0.1 to 0.9": _rates(0.1, 0.9),
    "the same, weighted": _weighted(_rates(0.1, 0.9)),
    "normal noise": _NORMAL,
    "normal noise, weighted": _weighted(_NORMAL),
    "counts over an exposure": _claims,
    "rates under 0.02": _rates(0.001, 0.02),
    "lognormal noise": _means(lambda random, rows: random.lognormal(0, 1.5, rows) - np.exp(1.125)),
    "weights that depend on the outcome": _oversampled,
}


def noise_importance():
    """A noise column of 20 levels against a weak real one: 400 training rows, 200 samples."""

    def drawn(random, rows):
        real, noise = random.integers(0, 2, rows), random.integers(0, 20, rows)
        table = {"real": real, "noise": noise, "y": random.random(rows) < 0.42 + 0.16 * real}
        return ft.dataset(table, categorical="noise")

    found = []
    with warnings.catch_warnings(action="ignore", category=ft.DataWarning):
        for random in map(np.random.default_rng, range(200)):
            tree = ft.cart(drawn(random, 400), max_depth=2)
            both = ft.importances(tree), ft.importances(tree, data=drawn(random, 2000))
            firsts = [next(iter(each)) == "noise" for each in both]
            figures = [each.get(name, 0) for each in both for name in ("noise", "real")]
            found.append([tree.feature == "noise", *firsts, *figures])
    root, trained, held, *means = np.mean(found, axis=0)
    yield f"noise is the root in {root:.0%}; first in {trained:.0%} trained, {held:.0%} held out"
    yield "mean for noise and real: {:.3f}, {:.3f} in training; {:.4f}, {:.4f} held out".format(
        *means
    )


BENCHMARKS = honesty, leaf_intervals, noise_importance
