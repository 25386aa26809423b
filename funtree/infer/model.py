"""From a tree and its table to a Model."""

from collections.abc import Mapping

from funtree.core.model import Model, TreeOrModel, needs, tree_of
from funtree.data.dataset import Dataset, check_dataset
from funtree.data.stored import Stored
from funtree.grow.fillers import filler
from funtree.grow.monotone import trends_of
from funtree.stage import stage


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

    The tree learnt nothing about gaps in a column that had none. With `fill=True` each such column
    that it asks about gets a filler: a small tree that predicts it from the other features.
    Give `monotone` as it was given to `cart`. No filler then reads those features, so their trends
    hold for rows with gaps too.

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
    fillers = {name: filler(data, name, unread) for name in complete}
    return Model(plain.tree, plain.schema, fillers)
