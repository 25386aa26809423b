"""The Dataset: a table whose columns are understood, and that never changes."""

from typing import Literal, Self, TypeAlias, final

from attrs import evolve, frozen

from funtree.data.columns import Categories, Column, Numbers, Ranks, Rows
from funtree.errors import DataError

Task: TypeAlias = Literal["classification", "regression"]


@final
@frozen(eq=False)
class Dataset:
    """Features, a target with no missing cell, and perhaps weights. Made by `dataset` or `read`.

    A target of classes is `Categories`, whose sorted levels are the tree's labels. A regression
    target is finite `Numbers`, or `Ranks` of integers too large for those. Weights are finite and
    not negative, and at least one is positive.
    """

    features: tuple[Column, ...]
    target: Categories | Numbers | Ranks
    weights: Numbers | None = None

    def __len__(self) -> int:
        return len(self.target)

    @property
    def task(self) -> Task:
        return "classification" if isinstance(self.target, Categories) else "regression"

    def take(self, rows: Rows) -> Self:
        """Some of the rows, with every column's levels kept."""
        return evolve(
            self,
            features=tuple(column.take(rows) for column in self.features),
            target=self.target.take(rows),
            weights=None if self.weights is None else self.weights.take(rows),
        )


def check_dataset(data: object) -> None:
    """Refuse anything but a Dataset."""
    if not isinstance(data, Dataset):
        raise DataError(
            f"expected a Dataset, not {type(data).__name__}: make one with dataset() or read()"
        )
