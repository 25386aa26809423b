"""Reading files, predicting, and starting up."""

import csv
import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import funtree as ft
from tests.benchmarks import tables
from tests.benchmarks.timing import against, python, timed


def predict():
    """Predicting 100,000 rows with a full tree: synthetic, and then regression"""
    for (x, y), peer in (
        (tables.synthetic(100_000), DecisionTreeClassifier()),
        (tables.regression(100_000), DecisionTreeRegressor()),
    ):
        peer.fit(x, y)
        yield from _predicting("array", x, y, peer)
        frame = pd.DataFrame(x).add_prefix("x")
        peer.feature_names_in_ = frame.columns.to_numpy()  # as a second fit would leave it
        yield from _predicting("frame", frame, y, peer)


def _predicting(form, x, y, theirs):
    data = ft.dataset(x, target=y)
    tree = ft.cart(data)
    peer = timed("scikit-learn", partial(theirs.predict, x), lambda _: theirs.get_n_leaves())
    for name, work, fresh in (
        ("predictor", partial(ft.predictor(tree), x), None),
        ("a Model's predictor", partial(ft.predictor(ft.model(tree, data)), x), None),
        ("predict, first call", ft.predict(rows=x), partial(ft.cart, data)),
    ):
        ours = timed(f"{name}, {form}", work, lambda _: ft.leaf_count(tree), fresh=fresh)
        yield from against(ours, lambda: peer)


def single_rows():
    """Predicting one row, and ten, with the full synthetic tree"""
    x, y = tables.synthetic(100_000)
    tree, theirs = ft.cart(ft.dataset(x, target=y)), DecisionTreeClassifier().fit(x, y)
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


def read_others():
    """Other ordinary files to a Dataset"""
    x, y = tables.regression(100_000, 10)
    floats, flights = pd.DataFrame(x[:, :5]).add_prefix("x").assign(y=y), tables.flights()
    text = flights[["carrier", "origin", "dest", "late"]]
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, table, options in (
            ("100,000 × 6 floats", floats, {}),
            ("the flights' text", text, {}),
            ("the flights, text quoted", flights, {"quoting": csv.QUOTE_NONNUMERIC}),
        ):
            table.to_csv(path, index=False, **options)
            yield from against(
                timed(name, partial(ft.read, path)),
                lambda: timed("pandas.read_csv", partial(pd.read_csv, path)),
            )


def demo():
    """The whole process of funtree demo, with nothing compiled"""
    with TemporaryDirectory() as cache:
        run = partial(python, env=os.environ | {"NUMBA_CACHE_DIR": cache})
        yield from against(
            timed("funtree demo", partial(run, "-m", "funtree", "demo")),
            lambda: timed("import sklearn.tree", partial(run, "-c", "import sklearn.tree")),
        )


BENCHMARKS = predict, single_rows, small_batches, read, read_others, demo
