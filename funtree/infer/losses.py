"""What each row loses by a tree's prediction for it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from funtree.core.nodes import Tree, check_tree, nodes
from funtree.core.values import Value
from funtree.data.columns import Categories
from funtree.data.dataset import Dataset, check_dataset
from funtree.data.rows import check_task, labels_for
from funtree.objectives.classes import OnClasses
from funtree.objectives.decisions import Matrix
from funtree.objectives.numbers import OnNumbers
from funtree.routing.router import reach


def row_losses(tree: Tree, data: Dataset) -> NDArray[np.float64]:
    """Each row's loss, unweighted, under the objective of the table or else of the tree.

    Without either it is 0 or 1 for classes, and the squared error for numbers.

    >>> from funtree import Leaf, Moments, dataset, objectives
    >>> data = dataset({"x": [0, 0, 0], "y": [1, 2, 6]}, objective=objectives.absolute)
    >>> row_losses(Leaf(Moments(1, 2, 4)), data).tolist()
    [1.0, 0.0, 4.0]
    """
    check_tree(tree)
    check_dataset(data)
    check_task(tree, data)
    objective, flat = data.under(tree.stats.objective).objective, list(nodes(tree))
    positions, leaf = np.unique(reach(tree, data), return_inverse=True)
    stats: list[Any] = [flat[position].stats for position in positions.tolist()]
    if data.task == "regression":
        truth = np.array(data.target.cells(), float)
        said = np.array([each.prediction for each in stats], float)[leaf]
        if isinstance(objective, OnNumbers):
            return objective.losses(truth, said)
        return np.asarray(np.square(truth - said))
    truths, which = truths_for(data, tree.stats.labels)
    pricing = objective if isinstance(objective, OnClasses) else Matrix({})
    prices = np.array([pricing.prices(truths, each) for each in stats], float)
    return prices.reshape(len(stats), len(truths))[leaf, which]


def truths_for(data: Dataset, labels: tuple[Value, ...]) -> tuple[list[Value], NDArray[np.intp]]:
    """The labels that occur, spelt as a tree spells them, and the place of each row's."""
    assert isinstance(data.target, Categories)
    codes, first, which = np.unique(data.target.codes, return_index=True, return_inverse=True)
    places, levels = labels_for(data, labels)[first].tolist(), data.target.levels
    pairs = zip(codes.tolist(), places, strict=True)
    return [levels[code] if place < 0 else labels[place] for code, place in pairs], which
