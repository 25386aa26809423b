"""Choosing one tree from the pruning path, by its error on rows that it was not grown on."""

from funtree.selection.comparison import Compared, compare
from funtree.selection.cross_validation import cross_validate
from funtree.selection.scores import Scored, chosen, select, validate
from funtree.selection.splitters import Forward

__all__ = [
    "Compared",
    "Forward",
    "Scored",
    "chosen",
    "compare",
    "cross_validate",
    "select",
    "validate",
]
