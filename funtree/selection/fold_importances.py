"""Importances from cross-validation, for any step, once the trees of the folds are gone."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, final

from attrs import frozen

from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import tree_table
from funtree.core.stats_column import Positions
from funtree.infer.holdout import Holdout
from funtree.infer.savings import HeldSavings, held_savings, impurity_loss, shares_saved, unpruned
from funtree.selection.folds import Fold


class FoldSavings(NamedTuple):
    """A fold's share of the weight, and the savings along its path or of each of its sizes."""

    weight: float
    trees: Sequence[HeldSavings]

    def at(self, step: int) -> tuple[float, HeldSavings, int]:
        is_path = len(self.trees) == 1
        return (self.weight, self.trees[0], step) if is_path else (self.weight, self.trees[step], 0)


def of_path(tree: TreeOrModel, collapse_steps: Positions, fold: Fold, held: Holdout) -> FoldSavings:
    """What a fold's tree saves on its held-out rows."""
    return _of_trees([(tree, collapse_steps)], fold, held)


def of_family(trees: Sequence[TreeOrModel], fold: Fold, held: Holdout) -> FoldSavings:
    """The same for each of its trees by size."""
    return _of_trees([(each, unpruned(tree_table(tree_of(each)))) for each in trees], fold, held)


def _of_trees(
    trees: Sequence[tuple[TreeOrModel, Positions]], fold: Fold, held: Holdout
) -> FoldSavings:
    held = held._replace(objective=impurity_loss(held.objective))
    weight = float(held.census.weight / fold.whole.weight)
    return FoldSavings(weight, [held_savings(tree, held, steps) for tree, steps in trees])


@final
@frozen(eq=False, repr=False)
class FoldImportances(Mapping[str, float]):
    """Each feature's share at one step, pooled over the folds when it is first read."""

    _folds: Sequence[tuple[FoldSavings, Positions]]  # each with its stand-in for every step
    _step: int

    @cached_property
    def _shares(self) -> dict[str, float]:
        return shares_saved(found.at(stand_ins[self._step]) for found, stand_ins in self._folds)

    def __getitem__(self, feature: str) -> float:
        return self._shares[feature]

    def __iter__(self) -> Iterator[str]:
        return iter(self._shares)

    def __len__(self) -> int:
        return len(self._shares)

    def __repr__(self) -> str:
        return repr(self._shares)
