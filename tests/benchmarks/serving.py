"""Reading files, predicting, and starting up."""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import funtree as ft
from tests.benchmarks import tables
from tests.benchmarks.timing import against, python, timed


def predict():
    """Predicting 100,000 rows, and one, with the full synthetic tree"""
    x, y = tables.synthetic(100_000)
    tree, theirs = ft.cart(ft.dataset(x, target=y)), DecisionTreeClassifier().fit(x, y)
    peer = timed("scikit-learn", partial(theirs.predict, x), lambda _: theirs.get_n_leaves())
    leaves = ft.leaf_count(tree)
    for name, work in ("predictor", ft.predictor(tree)), ("predict", partial(ft.predict, tree)):
        yield from against(timed(name, partial(work, x), lambda _: leaves), lambda: peer)
    new_tree = partial(ft.cart, ft.dataset(x, target=y))
    first = timed("predict, a tree's first call", ft.predict(rows=x), fresh=new_tree)
    yield from against(first, lambda: peer)
    rows = [{f"x{i}": cell for i, cell in enumerate(row)} for row in x[:1000].tolist()]
    yield from against(
        timed("predict_one × 1,000", lambda: [ft.predict_one(tree, row) for row in rows]),
        lambda: timed("scikit-learn", lambda: [theirs.predict(row[None]) for row in x[:1000]]),
    )
    yield str(timed("predict, 10 rows", partial(ft.predict, tree, x[:10]), batch=10))


def small_batches():
    """Predicting 100 rows again and again, with a regression tree of 50,000 leaves"""
    x, y = tables.regression(50_000)
    tree = ft.cart(ft.dataset(x, target=y))
    yield from against(
        timed("predictor", partial(ft.predictor(tree), x[:100]), batch=10),
        lambda: timed("predict", partial(ft.predict, tree, x[:100]), batch=10),
    )


def read():
    """The flights CSV to a Dataset"""
    table = tables.flights()
    with TemporaryDirectory() as folder:
        small, large = Path(folder) / "small.csv", Path(folder) / "large.csv"
        table.to_csv(small, index=False)
        pd.concat([table] * 10).to_csv(large, index=False)
        yield from against(
            timed("funtree", partial(ft.read, small)),
            lambda: timed("pandas.read_csv", partial(pd.read_csv, small)),
            lambda: timed("funtree, ten times the rows", partial(ft.read, large)),
        )
        # Arrow's memory is not Python's, so this asks the operating system.
        script = (
            "import re, sys, funtree; funtree.read(sys.argv[1]);"
            "print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
        )
        if Path("/proc/self/status").exists():
            peaks = [int(python("-c", script, path)) // 1000 for path in (small, large)]
            yield "peak memory of the process: {} MB, and {} MB".format(*peaks)


def demo():
    """The whole process of funtree demo, with nothing compiled"""
    with TemporaryDirectory() as cache:
        run = partial(python, env=os.environ | {"NUMBA_CACHE_DIR": cache})
        yield from against(
            timed("funtree demo", partial(run, "-m", "funtree", "demo")),
            lambda: timed("import sklearn.tree", partial(run, "-c", "import sklearn.tree")),
        )


BENCHMARKS = predict, small_batches, read, demo
