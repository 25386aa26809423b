"""The form in which a scan keeps its table: blocks of keys, each with the bin that it is in."""

from collections.abc import Collection
from typing import NamedTuple, final

import numpy as np
from attrs import evolve, field, frozen
from numpy.typing import NDArray

from funtree.core.values import Value
from funtree.core.verdicts import Objective
from funtree.data.columns import Categories, Numbers, Rows
from funtree.data.dataset import Dataset
from funtree.kernels.tally import Floats, Ints
from funtree.large.codings import GAP, Coding


class Block(NamedTuple):
    """Consecutive rows, of which the first is row `start` of the table."""

    keys: Ints  # feature by row
    bins: NDArray[np.unsignedinteger]  # likewise
    target: Floats  # a number, or the place of a label
    weight: Floats
    start: int = 0

    @property
    def end(self) -> int:
        """The table's rows so far. Compiling is decided by these, as small blocks add up."""
        return self.start + len(self.weight)


@final
@frozen(eq=False)
class Layout:
    """What the keys and bins of a table stand for.

    Bin b of a feature holds the keys above `edges[b - 1]`, up to `edges[b]`. So bin 0 holds the
    gaps, and a category's bin is one more than its code.
    """

    codings: tuple[Coding, ...]
    edges: tuple[Ints, ...] = field(repr=False)
    target: str
    labels: tuple[Value, ...]  # none for regression
    weight: str | None

    @property
    def offsets(self) -> Ints:
        """Where each feature's bins begin when all are side by side, and where the last end."""
        return np.cumsum([0, *map(len, self.edges)])

    @property
    def channels(self) -> int:
        """The sums in a bin: rows, weight, and each class, or the residuals of either sign."""
        return 2 + (len(self.labels) or 2)

    def dataset(self, block: Block, rows: Rows, names: Collection[str] | None = None) -> Dataset:
        """Some rows of a block in memory, with all the features or those named."""
        wanted = ((i, c) for i, c in enumerate(self.codings) if names is None or c.name in names)
        features = tuple(coding.column(block.keys[i][rows]) for i, coding in wanted)
        weights = None if self.weight is None else Numbers(self.weight, block.weight[rows])
        if not self.labels:
            return Dataset(features, Numbers(self.target, block.target[rows]), weights)
        codes = block.target[rows].astype(np.int32)
        return Dataset(features, Categories(self.target, codes, self.labels), weights)

    def specimen(self, objective: Objective | None) -> Dataset:
        """A Dataset of these columns that has a blank row for each label, to try things on."""
        count = len(self.labels) or 1
        keys, target = np.full((len(self.codings), count), GAP), np.arange(float(count))
        block = Block(keys, np.empty(0, np.uint16), target, np.ones(count))
        return evolve(self.dataset(block, np.arange(count)), objective=objective)
