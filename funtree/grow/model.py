"""From a tree and its table to a Model: the table's schema, and perhaps fillers.

A filler is a small tree that predicts one feature from the others, for when its cell is missing.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from funtree.core.model import Model, TreeOrModel, needs, tree_of
from funtree.core.nodes import Leaf, Tree
from funtree.core.walk import fold, with_children
from funtree.data.columns import Categories, Column, Numbers, as_categories, categories, is_nominal
from funtree.data.dataset import Dataset, check_dataset
from funtree.data.stored import Stored
from funtree.grow.cart import cart
from funtree.grow.monotone import trends_of
from funtree.grow.training import without_zero_weights
from funtree.stage import stage

_MOST_LABELS = 64


@stage
def model(
    tree: TreeOrModel,
    /,
    data: Dataset | Stored,
    *,
    fill: bool = False,
    monotone: Mapping[str, int] | None = None,
) -> Model:
    """The tree with the schema of the table that it was grown on.

    The tree learnt nothing about missing cells in a column that had none. With `fill=True`, each
    such column that it asks about gets a filler, which predicts it from the other features.
    Give `monotone` as it was given to `cart`. No filler then reads those features, so their trends
    hold for rows with missing cells too.

    >>> from funtree import cart, dataset
    >>> data = dataset({"x": [1, 2, 9], "y": ["a", "a", "b"]})
    >>> model(cart(data), data=data)
    <Model of 'y' that asks about ['x']>
    """
    if isinstance(data, Stored) and not fill:
        return Model(tree_of(tree), data.schema)
    check_dataset(data)
    assert isinstance(data, Dataset)
    plain = Model(tree_of(tree), data.schema)
    if not fill:
        return plain
    unread = trends_of(monotone, data)
    complete = (name for name, feature in needs(plain).items() if not feature.gaps)
    fillers = {name: _filler(data, name, unread) for name in complete}
    return Model(plain.tree, plain.schema, fillers)


def _filler(data: Dataset, name: str, unread: Collection[str] = ()) -> Tree:
    """The filler of a feature that is never missing in this table. It never sees the target."""
    data = without_zero_weights(data)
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
    predicted = node.stats.prediction
    idle = all(not child.children and child.stats.prediction == predicted for child in below)
    return Leaf(node.stats) if idle else with_children(node, below)


def _few_labels(column: Column) -> Categories:
    """The commonest of unordered levels; or ordered values, each moved to a nearby quantile."""
    found = as_categories(column)
    counts = np.bincount(found.codes, minlength=len(found.levels))
    codes = np.flatnonzero(counts)
    recoded = dict(zip(codes.tolist(), codes.tolist(), strict=True))
    if is_nominal(column):
        commonest = np.argsort(-counts, kind="stable")[: min(len(codes), _MOST_LABELS)].tolist()
        recoded = {code: code for code in commonest}
    elif len(codes) > _MOST_LABELS:
        running = np.cumsum(counts)
        groups = (running[codes] - 1) * _MOST_LABELS // len(found)
        middles = np.searchsorted(running, (groups + 0.5) * len(found) / _MOST_LABELS)
        recoded = dict(zip(codes.tolist(), middles.tolist(), strict=True))
    values = (
        found.levels[recoded[code]] if code in recoded else None for code in range(len(counts))
    )
    return categories(column.name, found.codes, values)
