"""From the user's array or frame to a tree that has predicted those rows once."""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd

import funtree as ft
from tests.benchmarks import peers, tables
from tests.benchmarks.timing import against, peak_megabytes, python, timed, used


def grow(x, y, builder=ft.cart, **options):
    task = "regression" if np.asarray(y).dtype.kind == "f" else "classification"
    return builder(ft.dataset(x, target=y, task=task), **options)


def ours(x, *arguments, name="funtree", **options):
    return timed(name, lambda: used(grow(x, *arguments, **options), x), ft.leaf_count)


def pruned_c45(data):
    return ft.prune_pessimistic(ft.c45(data), data=data)


def full():
    """Full Gini tree, synthetic 100,000"""
    x, y = tables.synthetic(100_000)
    yield from against(ours(x, y), lambda: peers.scikit_learn(x, y), lambda: peers.xgboost(x, y))


def million():
    """Full Gini tree, synthetic 1,000,000"""
    x, y = tables.synthetic(1_000_000)
    yield from against(ours(x, y), lambda: peers.scikit_learn(x, y))
    peak = peak_megabytes(lambda: grow(x, y))
    yield f"extra peak memory {peak:.0f} MB, {peak * 1e6 / x.nbytes:.2f}× the input"


def thousand():
    """Full Gini tree, synthetic 1,000"""
    x, y = tables.synthetic(1000)
    yield from against(ours(x, y), lambda: peers.scikit_learn(x, y))


def shallow():
    """Depth 8, synthetic 100,000"""
    x, y = tables.synthetic(100_000)
    yield from against(
        ours(x, y, max_depth=8),
        lambda: peers.scikit_learn(x, y, max_depth=8),
        lambda: peers.lightgbm(x, y, 8),
    )


def flights():
    """Full tree, flights; scikit-learn is given integer codes for the text"""
    table = tables.flights()
    codes = table.assign(**{c: pd.factorize(table[c])[0] for c in ("carrier", "origin", "dest")})
    x, y = codes[tables.FEATURES].to_numpy(), table.late.to_numpy()
    yield from against(ours(table, "late"), lambda: peers.scikit_learn(x, y))


def regression():
    """Regression, 100,000, min_leaf=5"""
    x, y = tables.regression(100_000)
    yield from against(ours(x, y, min_leaf=5), lambda: peers.scikit_learn(x, y, min_samples_leaf=5))


def full_regression():
    """Full tree, regression 100,000; then its walks and its path"""
    x, y = tables.regression(100_000)
    yield from against(ours(x, y), lambda: peers.scikit_learn(x, y))
    tree, walk = grow(x, y), partial(ft.fold, combine=lambda node, below: node.stats)
    yield str(timed("a first walk of every node", walk, fresh=partial(grow, x, y)))
    yield str(timed("a later walk", partial(walk, tree)))
    yield str(timed("its path", partial(ft.pruning_path, tree), lambda path: path[0].leaves))
    yield str(timed("its path, and every alpha", lambda: [s.alpha for s in ft.pruning_path(tree)]))


def ten_classes():
    """Full tree, synthetic 100,000 in ten classes"""
    x, y = tables.synthetic(100_000, n_classes=10)
    yield from against(ours(x, y), lambda: peers.scikit_learn(x, y))


def weights():
    """Full tree, synthetic 100,000 with random float weights"""
    x, y = tables.synthetic(100_000)
    weight = np.random.default_rng(0).random(len(y))
    weighted = timed(
        "funtree", lambda: used(ft.cart(ft.dataset(x, target=y, weight=weight)), x), ft.leaf_count
    )
    yield from against(weighted, lambda: peers.scikit_learn(x, y, weight))


def wide():
    """Full tree, synthetic 200 × 20,000"""
    x, y = tables.synthetic(200, 20_000)
    yield from against(ours(x, y), lambda: peers.scikit_learn(x, y))


def id3():
    """ID3, synthetic 100,000 cut into four levels a column; scikit-learn grows a binary tree"""
    x, y = tables.synthetic(100_000)
    codes = np.digitize(x, [-1, 0, 1])
    frame = pd.DataFrame(codes).add_prefix("x").astype("category")
    yield from against(
        ours(frame, y, ft.id3), lambda: peers.scikit_learn(codes, y, criterion="entropy")
    )


def c45():
    """C4.5 grown and pruned with subtree raising, synthetic 100,000"""
    x, y = tables.synthetic(100_000)
    yield from against(ours(x, y, pruned_c45), lambda: peers.j48(x, y))


def c45_gaps():
    """C4.5 grown and pruned, synthetic with a fifth of the cells missing"""
    for rows in (10_000, 100_000):
        x, y = tables.synthetic(rows)
        x = tables.gappy(x, 0.2)
        peak = peak_megabytes(partial(grow, x, y, pruned_c45))
        yield f"{ours(x, y, pruned_c45, name=f'{rows:,} rows')}{peak:>9.0f} MB"


JOBS = {
    "cart": "ft.cart(data)",
    "a default fit": "ft.select(ft.cross_validate(data))",
    "c45 with raising": "pruned_c45(data)",
    "monotone cart": "ft.cart(data, monotone={'x0': 1})",
    "search": "ft.search(data)",
    "optimal_tree": "ft.optimal_tree(data, max_depth=2)",
}


def first_compile():
    """The first large job of a process: with an empty cache, and then a filled one"""
    for name, job in JOBS.items():
        script = (
            "import time, numpy, funtree as ft; x = numpy.random.default_rng(0).random((5000, 6));"
            f"data = ft.dataset(x[:, :5], target=x[:, 5]{' > 0.5' * ('c45' in name)});"
            "pruned_c45 = lambda data: ft.prune_pessimistic(ft.c45(data), data=data);"
            f"start = time.perf_counter(); {job}; print(time.perf_counter() - start)"
        )
        with TemporaryDirectory() as cache:
            run = partial(python, "-c", script, env=os.environ | {"NUMBA_CACHE_DIR": cache})
            yield f"{name}: {float(run()):.1f} s, and then {float(run()):.1f} s"


def first_fit():
    """The whole of `funtree fit`, on 20,000 rows with text, missing values and weights"""
    random = np.random.default_rng(0)
    x = random.random((20_000, 5))
    table = pd.DataFrame(tables.gappy(x[:, :3], 0.1), columns=list("abc"))
    table = table.assign(text=np.char.mod("t%d", x[:, 3] * 50), w=x[:, 4].round(2) + 1)
    y = x[:, 0] + x[:, 3] + random.normal(0, 0.3, len(x))
    for name, target in {"regression": y, "classes": np.char.mod("c%d", 2 * y)}.items():
        with TemporaryDirectory() as cache:
            table.assign(y=target).to_csv(path := Path(cache, "table.csv"), index=False)
            command, seconds = ("-m", "funtree", "fit", path, "--weight", "w"), []
            for _ in range(2):
                start = perf_counter()
                python(*command, env=os.environ | {"NUMBA_CACHE_DIR": cache})
                seconds.append(perf_counter() - start)
            yield "{}: {:.1f} s with an empty cache, and then {:.1f} s".format(name, *seconds)


BENCHMARKS = (
    full,
    million,
    thousand,
    shallow,
    flights,
    regression,
    full_regression,
    ten_classes,
    weights,
    wide,
    id3,
    c45,
    c45_gaps,
    first_compile,
    first_fit,
)
