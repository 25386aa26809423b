"""Rows that are copies of one another, as a careless join or a bootstrap leaves them.

A copy tells nothing new, so it must not judge its twin. But in a table of a few coarse columns,
different cases often look alike, and those are separate evidence. Equal rows are taken for copies
only where chance would hardly give them: where half of the columns already tell most rows apart.
"""

import numpy as np

from funtree.core.stats_column import Positions
from funtree.data.dataset import Dataset
from funtree.selection.folds import content_ranks, contents_of
from funtree.selection.splitters import has_weight

_MOST_COPIES = 10  # a row that is there more often is a common kind of case, such as all zeros
_FEWEST_ROWS = 50  # distinct ones, below which any column may tell them apart
_NEARLY_ALL = 0.9


def copies_in(data: Dataset) -> Positions | None:
    """A number for each row, which only its copies share; or `None` if no row has a copy."""
    rows = np.flatnonzero(has_weight(data))
    columns = contents_of(data.part(rows))
    ranks = content_ranks(columns)
    counts = np.bincount(ranks)
    if len(counts) < _FEWEST_ROWS or not ((counts > 1) & (counts <= _MOST_COPIES)).any():
        return None
    halves = filter(None, (columns[::2], columns[1::2]))
    if max(content_ranks(half).max() + 1 for half in halves) < _NEARLY_ALL * len(counts):
        return None
    order = np.argsort(ranks, kind="stable")
    is_new = (np.diff(ranks[order], prepend=-1) > 0) | (counts[ranks[order]] > _MOST_COPIES)
    numbers = np.zeros(len(data), np.intp)
    numbers[rows[order]] = np.cumsum(is_new)
    return numbers
