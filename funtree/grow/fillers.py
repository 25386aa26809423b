"""Small trees that predict one feature from the others, for when its cell is missing."""

from collections.abc import Collection, Sequence

import numpy as np

from funtree.core.nodes import Leaf, Tree
from funtree.core.walk import fold, with_children
from funtree.data.columns import Categories, Column, Numbers, as_categories, categories, is_nominal
from funtree.data.dataset import Dataset
from funtree.grow.cart import cart
from funtree.grow.training import weighty

_MOST_LABELS = 64


def filler(data: Dataset, name: str, unread: Collection[str] = ()) -> Tree:
    """The filler of a feature that has no gaps in this table. It never sees the target."""
    data = weighty(data)
    column = data.column(name)
    others = tuple(c for c in data.features if c.name != name and c.name not in unread)
    if isinstance(column, Numbers) and np.isfinite(column.values).all():
        table = Dataset(others, column, data.weights)
    else:
        labels = _few_labels(column)
        table = Dataset(others, labels, data.weights).take(~labels.missing())
    return fold(cart(table, max_depth=6, min_leaf=5), _merged)


def _merged(node: Tree, below: Sequence[Tree]) -> Tree:
    """A question whose every answer gives the node's own prediction need not be asked."""
    said = node.stats.prediction
    idle = all(not child.children and child.stats.prediction == said for child in below)
    return Leaf(node.stats) if idle else with_children(node, below)


def _few_labels(column: Column) -> Categories:
    """The commonest of unordered levels; or ordered values, each moved to a nearby quantile."""
    found = as_categories(column)
    counts = np.bincount(found.codes, minlength=len(found.levels))
    codes = np.flatnonzero(counts)
    meant = dict(zip(codes.tolist(), codes.tolist(), strict=True))
    if is_nominal(column):
        commonest = np.argsort(-counts, kind="stable")[: min(len(codes), _MOST_LABELS)].tolist()
        meant = {code: code for code in commonest}
    elif len(codes) > _MOST_LABELS:
        running = np.cumsum(counts)
        groups = (running[codes] - 1) * _MOST_LABELS // len(found)
        middles = np.searchsorted(running, (groups + 0.5) * len(found) / _MOST_LABELS)
        meant = dict(zip(codes.tolist(), middles.tolist(), strict=True))
    values = (found.levels[meant[code]] if code in meant else None for code in range(len(counts)))
    return categories(column.name, found.codes, values)
