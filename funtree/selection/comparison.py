"""Several methods on the same folds, and how sure their differences are.

Folds share most of their training rows, so their errors are correlated, and the usual s²/k makes
differences look surer than they are. Nadeau and Bengio (2003, "Inference for the generalization
error") add s² times the held-out rows over the training rows, which for k folds is s²/(k − 1).
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from fractions import Fraction
from functools import partial
from math import fsum, hypot, sqrt
from statistics import fmean
from typing import NamedTuple, final

import numpy as np
from attrs import field, frozen

from funtree.core.model import Model, TreeOrModel, fillers_of
from funtree.core.nodes import Tree, tree_table
from funtree.data.dataset import Dataset, check_dataset
from funtree.errors import TreeError
from funtree.grow.training import with_ranks
from funtree.pruning.holdout import Holdout, Sum, holdout, node_sums
from funtree.selection.folds import NO_FOLD, Folds, Indices, assign, started, without_folds
from funtree.stage import stage
from funtree.support.numbers import nearest
from funtree.support.table import Record, Table

Methods = Mapping[str, Callable[[Dataset], TreeOrModel]]


class Estimate(NamedTuple):
    """A mean over folds, and its standard error."""

    mean: float
    se: float


@final
@frozen
class Compared:
    """A method's mean held-out loss and size, and the figures of each fold.

    `difference` is its error less that of the first method, and `difference_se` the standard error
    of that, from the folds in pairs. A fold counts by its share of the weight, in `fold_shares`.
    """

    method: str
    error: float
    se: float
    leaves: float
    difference: float
    difference_se: float
    fold_errors: tuple[float, ...] = field(repr=False)
    fold_leaves: tuple[int, ...] = field(repr=False)
    fold_shares: tuple[float, ...] = field(repr=False)

    def versus(self, other: "Compared") -> Estimate:
        """This method's error less that of any other in the same comparison."""
        if other.fold_shares != self.fold_shares:
            raise ValueError(f"{self.method!r} and {other.method!r} did not have the same folds")
        return _paired(self.fold_errors, other.fold_errors, self.fold_shares)

    def cells(self) -> Record:
        names = "method", "error", "se", "leaves", "difference", "difference_se"
        return {name: getattr(self, name) for name in names}

    def record(self) -> Record:
        folds = {"fold_errors": list(self.fold_errors), "fold_leaves": list(self.fold_leaves)}
        return self.cells() | folds


@stage
def compare(
    data: Dataset,
    /,
    *,
    methods: Methods,
    folds: Folds = 10,
    seed: int = 0,
    executor: Executor | None = None,
) -> Table[Compared]:
    """Cross-validate named functions from a Dataset to a tree, each against the first.

    The folds and the loss are those of `cross_validate`. A method sees only its fold's training
    rows, so any choosing that it does among them is paid for. Standard errors allow for the overlap
    of the training sets.
    """
    if not isinstance(methods, Mapping) or not methods or not all(map(callable, methods.values())):
        raise ValueError(
            'methods must name functions from a Dataset to a tree, as in {"cart": cart}, '
            f"not {methods!r}"
        )
    check_dataset(data)
    held, assigned = holdout(with_ranks(without_folds(data, folds))), assign(data, folds, seed)
    each_fold = range(assigned.max() + 1)
    shares = tuple(held.weights[assigned == k].sum() / held.weights.sum() for k in each_fold)
    trials = [partial(_trial, held, assigned, k, dict(methods)) for k in each_fold]
    with started(trials, executor) as results:
        by_method = [tuple(zip(*found, strict=True)) for found in zip(*results, strict=True)]
    baseline, _ = by_method[0]
    return Table(
        Compared(
            name,
            *_estimate(errors, shares),
            fmean(leaves),
            *_paired(errors, baseline, shares),
            errors,
            leaves,
            shares,
        )
        for name, (errors, leaves) in zip(methods, by_method, strict=True)
    )


def _trial(
    held: Holdout, assigned: Indices, fold: int, methods: Methods
) -> list[tuple[float, int]]:
    """Each method's error and leaves in one fold."""
    training = held.data.take(np.flatnonzero((assigned != fold) & (assigned != NO_FOLD)))
    rows, found = held.take(np.flatnonzero(assigned == fold)), []
    for name, method in methods.items():
        tree = method(training)
        if isinstance(tree, Model):
            if fillers_of(tree):
                raise TreeError(f"the method {name!r} fills gaps, which compare cannot score")
            tree = tree.tree
        if not isinstance(tree, Tree):
            raise TreeError(f"the method {name!r} gave {type(tree).__name__}, not a tree")
        table = tree_table(tree)
        leaves = np.flatnonzero(table.arities == 0)
        (losses,) = node_sums(table, leaves, rows, [Sum(weights=1, losses=1)])
        unit = rows.weights.sum() * rows.unit**2
        found.append((_total(list(losses.above), list(losses.below * unit)), len(leaves)))
    return found


def _total(above: Sequence[int], below: Sequence[int]) -> float:
    """A sum of ratios, rounded once where that is cheap, so that equal counts of errors tie."""
    if len(set(below)) == 1:
        return nearest(Fraction(sum(above), below[0]))
    return fsum(map(nearest, above, below))


def _paired(a: Sequence[float], b: Sequence[float], shares: Sequence[float]) -> Estimate:
    return _estimate([x - y for x, y in zip(a, b, strict=True)], shares)


def _estimate(values: Sequence[float], shares: Sequence[float]) -> Estimate:
    k, mean = len(values), fmean(values, shares)
    spread = hypot(*(sqrt(p) * (x - mean) for x, p in zip(values, shares, strict=True)))
    return Estimate(mean, spread * sqrt(k / (k - 1) * (1 / k + 1 / (k - 1))))
