"""An exported model on onnxruntime."""

from functools import partial

import numpy as np

import funtree as ft
from tests.benchmarks import tables
from tests.benchmarks.timing import against, optional, timed


def onnx():
    """Exporting a synthetic tree of depth 8, and running it on 100,000 rows and on one"""
    optional("onnx")
    x, y = tables.synthetic(100_000)
    tree = ft.cart(ft.dataset(x, target=y), max_depth=8)
    yield str(timed("to_onnx", partial(ft.to_onnx, tree), lambda _: ft.leaf_count(tree)))
    session = optional("onnxruntime").InferenceSession(ft.to_onnx(tree))
    feed = {name: np.array(x[:, int(name[1:])], float) for name in ft.needs(tree)}
    yield from against(
        timed("onnxruntime", partial(session.run, ["prediction"], feed)),
        lambda: timed("predict", partial(ft.predict, tree, x)),
    )
    row = {name: cells[:1] for name, cells in feed.items()}
    yield str(timed("onnxruntime, one row", partial(session.run, ["prediction"], row), batch=100))


BENCHMARKS = (onnx,)
