"""How often conformal intervals and sets hold the target, and how large they are."""

import warnings
from math import ceil

import numpy as np

import funtree as ft
from funtree.selection.holding_back import hold_back
from tests.benchmarks.tables import public_tables, splits
from tests.benchmarks.timing import optional

LEVEL = 0.9
TREES = {
    "4 leaves": lambda data: _largest(ft.best_by_size(ft.cart(data), max_leaves=4)),
    "cross-validated": lambda data: ft.select(ft.cross_validate(data, folds=5)),
    "fully grown": ft.cart,
}
LINEAR = {
    "linear, depth 2": lambda data: ft.cart(
        data.with_objective(ft.objectives.linear()), max_depth=2
    )
}


def covering():
    """90% sets and intervals on the public tables. A quarter of the training rows calibrate."""
    tables = public_tables()
    for task, trees in ("classification", TREES), ("regression", TREES | LINEAR):
        chosen = {name: data for name, data in tables.items() if data.task == task}
        for title, grow in trees.items():
            with warnings.catch_warnings(action="ignore", category=ft.DataWarning):
                found = [[_figures(grow, *two) for two in splits(data)] for data in chosen.values()]
            means = np.array([np.mean(each, axis=0) for each in found])
            line = _sets_line if task == "classification" else _intervals_line
            yield line(f"{task}, {title}", *means.mean(axis=0))
            if task == "classification":
                needed = means[:, 2] < LEVEL
                yield line(f"  the {needed.sum()} under 90% accuracy", *means[needed].mean(axis=0))
            if title == "cross-validated":
                yield from (line(f"  {n}", *row) for n, row in zip(chosen, means, strict=True))


def noisy_leaves():
    """Against crepes' one width for all, where noise differs by leaf: 100 draws of 1,000 rows."""
    crepes = optional("crepes")
    for ratio in 1, 2, 5:
        found = np.mean([_draw(crepes, seed, ratio) for seed in range(100)], axis=0)
        yield (
            f"noise of 1 and {ratio}: covers {found[0]:.1%}, {found[1]:.2f} wide; "
            f"crepes covers {found[2]:.1%}, {found[3]:.2f} wide"
        )


def _largest(by_size):
    return by_size[max(by_size)]


def _figures(grow, training, test):
    """The coverage, the mean size, and the accuracy or else the size of one width for all."""
    kept, held = hold_back(training, 0.25, seed=0, by_class=False)
    tree = grow(kept)
    found = ft.evaluate(ft.conformal(tree, data=held, level=LEVEL), test)
    if found.labels:
        return found.coverage, found.mean_size, found.accuracy
    residuals = np.sort(np.abs(held.target.values - ft.predict(tree, held)))
    one_width = 2 * residuals[ceil((len(held) + 1) * LEVEL) - 1]
    return found.coverage, found.mean_size / test.target.values.std(), found.mean_size / one_width


def _sets_line(name, coverage, size, accuracy):
    return f"{name:34} covers {coverage:.1%}  {size:5.2f} labels  accuracy {accuracy:.1%}"


def _intervals_line(name, coverage, size, share):
    return f"{name:34} covers {coverage:.1%}  {size:5.2f} sd wide  {share:.1%} of one width"


def _draw(crepes, seed, ratio):
    random = np.random.default_rng(seed)

    def rows():
        x = random.random((1000, 2))
        noise = random.normal(size=1000) * np.where(x[:, 0] > 0.5, ratio, 1)
        return ft.dataset(x, target=20 * (x[:, 0] > 0.5) + 10 * (x[:, 1] > 0.5) + noise)

    tree, held, test = ft.cart(rows(), max_depth=2), rows(), rows()
    found = ft.evaluate(ft.conformal(tree, data=held, level=LEVEL), test)
    peer = crepes.ConformalRegressor().fit(held.target.values - ft.predict(tree, held))
    low, high = peer.predict_int(ft.predict(tree, test), confidence=LEVEL).T
    inside = (low <= test.target.values) & (test.target.values <= high)
    return found.coverage, found.mean_size, inside.mean(), (high - low).mean()


BENCHMARKS = covering, noisy_leaves
