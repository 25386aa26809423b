"""Decision trees as immutable values."""

from funtree import costs, measures
from funtree.core.nodes import Binary, Leaf, Split, Tree
from funtree.core.questions import AtMost, IsKnown, OneOf
from funtree.core.stats import Counts, Moments, Stats
from funtree.core.walk import (
    collapse,
    depth,
    fold,
    graft,
    leaf_count,
    leaves,
    subtree_at,
    walk,
    with_children,
)
from funtree.data.model import Dataset
from funtree.errors import DataError, TreeError
from funtree.stage import pipe

__all__ = [
    "AtMost",
    "Binary",
    "Counts",
    "DataError",
    "Dataset",
    "IsKnown",
    "Leaf",
    "Moments",
    "OneOf",
    "Split",
    "Stats",
    "Tree",
    "TreeError",
    "collapse",
    "costs",
    "depth",
    "fold",
    "graft",
    "leaf_count",
    "leaves",
    "measures",
    "pipe",
    "subtree_at",
    "walk",
    "with_children",
]
