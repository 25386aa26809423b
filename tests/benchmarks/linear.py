"""The quality and speed of linear leaves, on the public tables and on made-up ones."""

from time import process_time

import numpy as np

import funtree as ft
from funtree.data.columns import is_nominal
from tests.benchmarks.tables import public_tables, splits
from tests.benchmarks.timing import optional

LINEAR = ft.objectives.linear()
COLUMNS = "8 constant", "one ridge", "the root", "4 leaves", "8 leaves", "selected", "its leaves"


def linear_leaves():
    """Held-out R² in points. The last column is the selected tree's gain over one ridge."""
    tables = {name: data for name, data in public_tables().items() if data.task == "regression"}
    yield from _report(tables)


def linear_elsewhere():
    """The same on scikit-learn's bundled and made-up tables."""
    sets = optional("sklearn.datasets")
    drawn = {
        "diabetes": sets.load_diabetes(return_X_y=True),
        "friedman1": sets.make_friedman1(2000, 15, noise=1, random_state=0),
        "friedman2": sets.make_friedman2(1000, noise=100, random_state=0),
        "friedman3": sets.make_friedman3(1000, noise=0.1, random_state=0),
        "plain linear": sets.make_regression(500, 40, noise=100, random_state=0),
        "three planes": _planes(2000, noise=0.01),
    }
    yield from _report(
        {name: ft.dataset(x, target=y, task="regression") for name, (x, y) in drawn.items()}
    )


def linear_speed():
    """CPU seconds of a default `cart` under `objectives.linear`."""
    friedman = optional("sklearn.datasets").make_friedman1
    tables = {
        "loading the kernels": _planes(1000, noise=1),
        "three planes, 10,000 × 20": _planes(10_000, noise=0.1),
        "friedman1, 10,000 × 20": friedman(10_000, 20, noise=1, random_state=0),
        "the same without noise": friedman(10_000, 20, random_state=0),
        "friedman1, 100,000 × 20": friedman(100_000, 20, noise=1, random_state=0),
        "three planes, 2,000 × 1,000": _planes(2000, noise=0.1, features=1000),
    }
    for name, (x, y) in tables.items():
        data, start = ft.dataset(x, target=y, objective=LINEAR), process_time()
        leaves = ft.leaf_count(ft.cart(data))
        yield f"{name:<30}{process_time() - start:6.2f} s{leaves:6} leaves"


def _planes(rows, noise, features=20):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, features))
    lower = np.where(x[:, 1] > 0, 2 * x[:, 2], x[:, 3] - 1)
    y = np.where(x[:, 0] > 0.3, x[:, 2:8] @ [3, -2, 1, 1, -1, 0.5], lower)
    return x, y + noise * random.normal(size=rows)


def _report(tables):
    yield f"{'':<14}" + "".join(f"{title:>12}" for title in COLUMNS)
    means = []
    for name, data in tables.items():
        scores = np.array([_scores(*pair) for pair in splits(data)])
        gains = scores[:, COLUMNS.index("selected")] - scores[:, COLUMNS.index("one ridge")]
        means.append(scores.mean(axis=0))
        gain = f"{gains.mean():+8.2f} ± {gains.std(ddof=1) / np.sqrt(len(gains)):.2f}"
        yield _line(name, means[-1]) + gain
    yield _line("mean", np.mean(means, axis=0))


def _line(name, figures):
    return f"{name:<14}" + "".join(f"{each:12.2f}" for each in figures)


def _scores(training, held):
    def within(tree, most):
        return min(ft.best_by_size(tree, max_leaves=most).values(), key=ft.loss)

    scores = ft.cross_validate(training.with_objective(LINEAR))
    grown, selected = scores[0].step.tree, ft.select(scores)
    trees = [within(grown, 1), within(grown, 4), within(grown, 8), selected]
    rivals = [ft.score(within(ft.cart(training), 8), held), _ridge(training, held)]
    points = [100 * each for each in (*rivals, *(ft.score(tree, held) for tree in trees))]
    return [*points, ft.leaf_count(selected)]


def _ridge(training, held):
    """scikit-learn's, on standardised numbers and a column for each level, tuned by itself."""

    def matrix(data):
        columns = []
        for column, known in zip(data.features, training.features, strict=True):
            if is_nominal(column):
                columns += [column.codes == code for code in np.unique(known.codes)]
            else:
                centred = column.values - np.nanmean(known.values)
                columns.append(np.nan_to_num(centred / (np.nanstd(known.values) or 1)))
        return np.array(columns, float).T

    ridge = optional("sklearn.linear_model").RidgeCV(np.logspace(-3, 4, 15))
    return ridge.fit(matrix(training), training.target.values).score(
        matrix(held), held.target.values
    )


BENCHMARKS = linear_leaves, linear_elsewhere, linear_speed
