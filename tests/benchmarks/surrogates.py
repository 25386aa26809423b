"""How closely a small tree follows a boosted model, on public tables beside the project."""

from itertools import islice

import numpy as np

import funtree as ft
from funtree.data.native import as_frame
from tests.benchmarks.small_trees import SIZES, _gains, _greedy, _line
from tests.benchmarks.tables import public_tables, splits
from tests.benchmarks.timing import optional

SPLITS = 2  # of each table


def surrogates():
    """Points of agreement or R² with LightGBM over CART on its answers, on rows that none saw."""
    tables = public_tables()
    for task in "classification", "regression":
        chosen = {name: data for name, data in tables.items() if data.task == task}
        found = [
            [_imitated(*parts) for parts in islice(splits(data), SPLITS)]
            for data in chosen.values()
        ]
        baseline, searched, reported = 100 * np.mean(found, axis=1).swapaxes(0, 1)
        yield _line(f"{task}, {len(chosen)} tables", map(str, SIZES))
        yield _line("cart", (f"{score:.2f}" for score in baseline.mean(axis=0)))
        yield _gains("search", searched - baseline)
        for name, gains in zip(chosen, searched - baseline, strict=True):
            yield _line(f"  {name}", (f"{gain:+.2f}" for gain in gains))
        yield _gains("reported less measured", reported - searched)


def _imitated(training, held):
    """By size: the agreement of CART, that of `search`, and what `search` reports of itself."""
    lightgbm = optional("lightgbm")
    learner = lightgbm.LGBMRegressor if training.task == "regression" else lightgbm.LGBMClassifier
    boosted = learner(n_jobs=1, verbose=-1, random_state=0)
    boosted.fit(_frame(training), training.target.cells())
    found = ft.search(training, teacher=boosted.predict)
    taught, asked = (
        ft.dataset(x, target=boosted.predict(x), task=training.task, keep=training.names)
        for x in map(_frame, (training, held))
    )
    scores = [ft.score(found[size], asked) for size in SIZES]
    return _greedy(taught, asked), scores, [found.agreement[size] for size in SIZES]


def _frame(data):
    return as_frame(data.features, ())


BENCHMARKS = [surrogates]
